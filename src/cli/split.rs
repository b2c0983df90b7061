use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Format, Status, print, print_json};
use crate::config::Config;
use crate::cycle::Policy;
use crate::engine::Engine;
use crate::finding::Finding;
use crate::gates::hook;
use crate::git::Repo;
use crate::report::{self, progress, text};
use crate::split::{self, Options, Split};
use crate::workflow::{Reply, team};
use crate::{limit, store};

/// Split the uncommitted work into atomic commits that each pass the tests
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd split                 show the plan\n  \
    git stdd split --apply --tdd   test each commit, then make them all\n  \
    git stdd split --edit --apply  regroup and reword them first")]
pub(super) struct Arguments {
    /// Only what is staged
    #[arg(long, conflicts_with = "worktree")]
    staged: bool,
    /// The working files, untracked ones included [default]
    #[arg(long)]
    worktree: bool,
    /// Test every commit, make them, and move the branch
    #[arg(long)]
    apply: bool,
    /// Make a red: and a green: wherever the tests fail on behaviour without the code
    #[arg(long)]
    tdd: bool,
    /// Test this plan in place of ours: what --json or --edit gave, regrouped (- for stdin)
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Open the plan in git's editor, and test the result
    #[arg(long)]
    edit: bool,
    /// Put the branch and the index back as they were before the last split
    #[arg(long, conflicts_with_all = ["staged", "worktree", "apply", "tdd", "plan", "edit"])]
    undo: bool,
    /// How many sandboxes to use at once
    #[arg(long, short, default_value = "1")]
    jobs: NonZeroUsize,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover_writable()?;
    if arguments.undo {
        return print("split", format, undo(&repo)?);
    }
    let config = Config::load(&repo.root)?;
    let mut split = Split::plan(&repo, &config, arguments.staged, arguments.plan.as_deref())?;
    let (role, (base, tip)) = (team::commit::author(&repo)?, split.trees());
    let breaches = Policy::new(&config).finish(team::commit::breaches(&repo, role.as_slice(), base, tip)?)?;
    if breaches.iter().any(Finding::is_error) {
        let line = "refused: stage this role's own work, and add --staged";
        return print("split", format, Reply::new(line, json!({})).with(breaches));
    }
    if let Some(path) = &arguments.plan {
        let written = if path == "-" { super::piped()? } else { limit::DOCUMENT.read(path)? };
        split.adopt(&written, path)?;
    }
    let hunks = split.hunks();
    let edited = (arguments.edit && !hunks.is_empty())
        .then(|| split.edit(&repo, arguments.plan.is_none()))
        .transpose()?;
    let options = Options {
        tdd: arguments.tdd,
        applies: arguments.apply,
        jobs: arguments.jobs.get(),
        reuse: super::reuse(arguments.fresh),
        is_gated: repo.launcher().exists() && !hook::is_suspended(&repo),
        trailer: role.map(|role| (team::commit::TRAILER, role.name())),
    };
    let outcome = if arguments.apply || arguments.tdd || arguments.edit || arguments.plan.is_some() {
        split.carry_out(&mut Engine::new(&repo, &config, &progress::start()), &options)
    } else {
        Ok(split.untested())
    };
    match edited {
        Some(path) if outcome.as_ref().is_ok_and(|outcome| outcome.is_applied) => store::remove(&path)?,
        Some(path) => {
            let path = text::plain(&shlex::try_quote(&path.to_string_lossy())?);
            text::print_to_stderr(&format!(
                "Your plan is kept: --edit opens it again, and --plan {path} uses it.\n"
            ));
        }
        None => {}
    }
    let outcome = outcome?;
    let holds = !outcome.findings.iter().any(Finding::is_error);
    match format {
        Format::Text => text::print(&report::split::as_text(&hunks, &outcome)),
        _ => {
            let own = json!({"hunks": hunks, "commits": outcome.commits, "verified": outcome.is_verified, "applied": outcome.is_applied});
            print_json("split", holds, &outcome.findings, own);
        }
    }
    Ok(Status::of(holds))
}

fn undo(repo: &Repo) -> Result<Reply> {
    let (undone, notes) = split::undo(repo)?;
    let undone: Vec<String> = undone.iter().map(|commit| commit.id.to_string()).collect();
    let line = format!("undone: {}; the work is uncommitted again", text::counted(undone.len(), "commit"));
    Ok(Reply::of_lines([line], json!({"undone": undone})).with(notes))
}
