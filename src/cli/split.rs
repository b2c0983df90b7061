use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Format, Status, print, print_json};
use crate::config::Config;
use crate::cycle::Policy;
use crate::engine::Engine;
use crate::finding::{Finding, Rule};
use crate::gates::hook;
use crate::git::Repo;
use crate::report::{self, progress, text};
use crate::split::{self, Absorption, Input, Options, Outcome, Progress, Split};
use crate::workflow::{Reply, team};
use crate::{limit, store};

/// Split the uncommitted work, or the commits of a range, into atomic commits that each pass the tests
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd split                     show the plan\n  \
    git stdd split --apply --tdd       test each commit, then make them all\n  \
    git stdd split --edit --apply      regroup and reword them first\n  \
    git stdd split main..HEAD --apply  regroup the commits of this branch\n  \
    git stdd split --absorb --apply    fold fixes into the commits that they belong to")]
pub(super) struct Arguments {
    /// Commits of this branch to regroup, or with --absorb to fold fixes into
    range: Option<String>,
    /// Fold uncommitted fixes into the branch's commits that they belong to
    #[arg(long, conflicts_with_all = ["tdd", "plan", "edit"])]
    absorb: bool,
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
    #[arg(long, conflicts_with_all = ["range", "absorb", "staged", "worktree", "apply", "tdd", "plan", "edit"])]
    undo: bool,
    /// How many sandboxes to use at once
    #[arg(long, short, default_value = "1")]
    jobs: NonZeroUsize,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    if arguments.undo || arguments.apply {
        repo.require_writable()?;
    }
    if arguments.undo {
        return print("split", format, undo(&repo)?);
    }
    let (config, role, progress) =
        (Config::load(&repo.root)?, team::commit::author(&repo)?, progress::start());
    let engine = &mut Engine::new(&repo, &config, &progress);
    let options = Options {
        tdd: arguments.tdd,
        applies: arguments.apply,
        jobs: arguments.jobs.get(),
        reuse: super::reuse(arguments.fresh),
        is_gated: repo.launcher().exists() && !hook::is_suspended(&repo),
        trailer: role.map(|role| (team::commit::TRAILER, role.name())),
        audit: team::commit::audit,
    };
    let fence = |(base, tip)| -> Result<Option<Reply>> {
        let breaches =
            Policy::new(&config).finish(team::commit::breaches(&repo, role.as_slice(), base, tip)?)?;
        let line = "refused: stage this role's own work, and add --staged";
        Ok(breaches.iter().any(Finding::is_error).then(|| Reply::new(line, json!({})).with(breaches)))
    };
    let (hunks, outcome) = if arguments.absorb {
        let mut absorption = Absorption::plan(engine, arguments.range.as_deref(), arguments.staged)?;
        if let Some(refusal) = fence(absorption.ends())? {
            return print("split", format, refusal);
        }
        let mut outcome = absorption.untested(engine)?;
        if arguments.apply {
            announce(&outcome.findings);
            outcome = absorption.carry_out(engine, &options)?;
        }
        (absorption.hunks(), outcome)
    } else {
        let input = match (&arguments.range, arguments.staged) {
            (Some(_), staged) if staged || arguments.worktree => {
                bail!("a range is committed already, so --staged and --worktree go with it only for --absorb")
            }
            (Some(range), _) => Input::Range(range),
            (None, true) => Input::Staged,
            (None, false) => Input::Worktree,
        };
        let mut split = Split::plan(engine, input, arguments.plan.as_deref(), options.reuse)?;
        if let Some(refusal) = arguments.range.is_none().then(|| fence(split.ends())).transpose()?.flatten() {
            return print("split", format, refusal);
        }
        (split.hunks(), regroup(arguments, engine, &mut split, &options)?)
    };
    let holds = !outcome.findings.iter().any(Finding::is_error);
    match format {
        Format::Text => text::print(&report::split::as_text(&hunks, &outcome, arguments.absorb)),
        _ => {
            let (verified, applied) =
                (outcome.progress >= Progress::Tested, outcome.progress == Progress::Applied);
            let own = json!({"hunks": hunks, "commits": outcome.commits, "reach": outcome.has_reach, "verified": verified, "applied": applied});
            print_json("split", holds, &outcome.findings, own);
        }
    }
    Ok(Status::of(holds))
}

/// Lets the user regroup the plan if they asked to, and then takes it as far as they asked.
fn regroup(
    arguments: &Arguments,
    engine: &mut Engine<'_>,
    split: &mut Split,
    options: &Options,
) -> Result<Outcome> {
    if let Some(path) = &arguments.plan {
        let written = if path == "-" { super::piped()? } else { limit::DOCUMENT.read(path)? };
        split.adopt(&written, path)?;
    } else if arguments.edit {
        split.study(engine, options.reuse)?;
    } else if !arguments.apply && !arguments.tdd {
        return Ok(split.untested());
    }
    let (base, tip) = split.ends();
    let edited = (arguments.edit && base != tip)
        .then(|| split.edit(engine.repo, arguments.plan.is_none()))
        .transpose()?;
    if arguments.apply {
        announce(split.cautions());
    }
    let outcome = split.carry_out(engine, options);
    match edited {
        Some(path) if outcome.as_ref().is_ok_and(|it| it.progress > Progress::Tested) => {
            store::remove(&path)?
        }
        Some(path) => {
            let path = text::plain(&shlex::try_quote(&path.to_string_lossy())?);
            text::print_to_stderr(&format!(
                "Your plan is kept: --edit opens it again, and --plan {path} uses it.\n"
            ));
        }
        None => {}
    }
    outcome
}

/// Says that pushed commits are to be rewritten, while there is still time to stop.
fn announce(cautions: &[Finding]) {
    for pushed in cautions.iter().filter(|it| it.rule == Rule::AlreadyPushed) {
        text::print_to_stderr(&format!("git stdd: {}\n", text::plain(&pushed.message)));
    }
}

fn undo(repo: &Repo) -> Result<Reply> {
    let (undone, notes) = split::undo(repo)?;
    let result = if undone.was_rewrite {
        "the branch has its old commits again"
    } else {
        "the work is uncommitted again"
    };
    let undone: Vec<String> = undone.commits.iter().map(|commit| commit.id.to_string()).collect();
    let line = format!("undone: {}; {result}", text::counted(undone.len(), "commit"));
    Ok(Reply::of_lines([line], json!({"undone": undone})).with(notes))
}
