use anyhow::Result;

use super::{Format, Status};
use crate::config::Config;
use crate::cycle::Policy;
use crate::engine::Engine;
use crate::finding::Finding;
use crate::gates::hook::{self, Blocks, OFF_SWITCH, Pending, Verdict};
use crate::git::{Repo, noted_tree};
use crate::install;
use crate::report::{progress, text};
use crate::workflow::{Reply, team};

/// The pre-commit hook: test the tree being committed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git add -A && git stdd gate")]
pub(super) struct Arguments {
    /// Block on any failing test, not only on one that starts failing
    #[arg(long, conflicts_with = "allow_red")]
    all: bool,
    /// Leave failures to the commit-msg hook, which judges them by the label
    #[arg(long)]
    allow_red: bool,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
    /// The prepare-commit-msg hook: only note the tree, for commit-msg to judge
    #[arg(long, hide = true)]
    note_tree: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    if arguments.note_tree {
        return noted_tree::note(&repo).map(|()| Status::Holds);
    }
    if !hook::is_suspended(&repo) {
        noted_tree::begin(&repo)?;
    }
    let blocks = match arguments {
        Arguments { all: true, .. } => Blocks::AnyFailure,
        Arguments { allow_red: true, .. } => Blocks::Nothing,
        _ => Blocks::NewFailures,
    };
    as_hook("gate", &repo, arguments.fresh, format, |pending, engine| {
        let (mut verdict, (base, tip)) = (pending.gate(engine, blocks)?, pending.trees());
        // Where commit-msg follows, the fence waits for the waivers in the message.
        if blocks != Blocks::Nothing {
            let role = team::commit::author(engine.repo)?;
            verdict.findings.extend(team::commit::breaches(engine.repo, role.as_slice(), base, tip)?);
            verdict.findings =
                Policy::in_trees(engine.config, engine.classifier(), &[tip]).finish(verdict.findings)?;
        } else {
            verdict.findings.extend(install::lost_commit_msg(engine.repo));
        }
        Ok(verdict)
    })
}

/// Runs `judge` as a git hook, unless the off switch is set, and prints its verdict.
pub(super) fn as_hook(
    name: &str,
    repo: &Repo,
    fresh: bool,
    format: Format,
    judge: impl for<'a> FnOnce(&Pending<'a>, &mut Engine<'a>) -> Result<Verdict>,
) -> Result<Status> {
    let Verdict { findings, summary } = if hook::is_suspended(repo) {
        Verdict { findings: Vec::new(), summary: format!("suspended by {OFF_SWITCH}") }
    } else {
        let (config, progress) = (Config::load(&repo.root)?, progress::start());
        let mut engine = Engine::new(repo, &config, &progress);
        judge(&Pending::read(&engine, super::reuse(fresh))?, &mut engine)?
    };
    if format != Format::Text {
        return super::print(
            name,
            format,
            Reply::new("", serde_json::json!({"summary": summary})).with(findings),
        );
    }
    let holds = !findings.iter().any(Finding::is_error);
    let word = if holds { text::paint(text::GOOD, "ok") } else { text::paint(text::BAD, "refused") };
    text::print(&format!("git stdd {name}: {word} ({summary})\n{}", text::findings(&findings)));
    Ok(Status::of(holds))
}
