//! Making the commits in a sandbox, and only then moving the branch.

use anyhow::{Context, Result, bail};

use super::{Verified, undo};
use crate::engine::Engine;
use crate::finding::{Finding, Rule};
use crate::gates::hook::OFF_SWITCH;
use crate::git::{Commit, Position};
use crate::runner::{Suite, last_lines};
use crate::{process, store};

pub(super) enum Applied {
    Made(Vec<Commit>),
    RefusedByHook(Finding),
}

pub(super) fn apply(
    engine: &mut Engine<'_>,
    start: &Position,
    commits: &[Verified],
    trailer: Option<(&str, &str)>,
) -> Result<Applied> {
    let mut made: Vec<Commit> = Vec::new();
    for commit in commits {
        engine.repo.require_unmoved(start)?;
        match make(engine, start.branch.as_deref(), made.last().or(start.head.as_ref()), commit, trailer)? {
            _ if process::interrupted() => bail!("interrupted"),
            Ok(commit) => made.push(commit),
            Err(complaint) => {
                let subject = commit.message.lines().next().unwrap_or_default();
                let message = format!("git would not commit \"{subject}\": {}", last_lines(&complaint));
                let next = "mend what it names, or regroup or reword with --edit. Hooks see one commit at a time, in a sandbox: \
                    name the ignored files that they need under `borrow` in .stdd.toml";
                return Ok(Applied::RefusedByHook(Finding::new(Rule::HookRefused, message, next)));
            }
        }
    }
    let (repo, tip) = (engine.repo, made.last().context("there is nothing to commit")?);
    {
        // Two splits at once can make the very same commits, and the loser must leave the winner's record alone.
        let _turn = undo::take_turn(repo)?;
        repo.require_unmoved(start)?;
        repo.bring_back(start.head.as_ref(), &made)?;
        let index = repo.index_at(start, tip.tree)?;
        let record = undo::remember(repo, start, tip)?;
        let moved = repo.move_branch(start, Some(tip), index.as_ref(), "stdd split");
        if moved.is_err() && repo.head()?.is_none_or(|head| head.id != tip.id) {
            store::remove(&record)?;
        }
        moved?;
    }
    repo.run_post_commit_hook()?;
    Ok(Applied::Made(made))
}

/// Commits in a sandbox, where the hooks find the commit's own files and the dependencies that tests would have.
fn make(
    engine: &mut Engine<'_>,
    branch: Option<&str>,
    parent: Option<&Commit>,
    commit: &Verified,
    trailer: Option<(&str, &str)>,
) -> Result<Result<Commit, String>> {
    let mut message = commit.message.clone().into_bytes();
    if let Some((key, value)) = trailer {
        message = engine.repo.with_trailer(&message, key, value)?;
    }
    let (repo, suite) = (engine.repo, suite_for(engine, commit)?);
    let made = engine.with_sandbox(&suite, commit.tree, "hooks, to commit", |run| {
        // Our own gate has already judged this commit, with no limit on its time.
        if repo.launcher().exists() {
            store::write_derived(&run.root.join(OFF_SWITCH), b"")?;
        }
        repo.commit_in_sandbox(run.root, branch, parent.map(|it| it.id), commit.tree, &message)
    })?;
    made.context("cannot prepare a sandbox to commit in")
}

/// Chooses the suite whose dependencies the sandbox gets.
fn suite_for(engine: &Engine<'_>, commit: &Verified) -> Result<Suite> {
    let files = engine.repo.files(commit.tree)?;
    let mut suites = engine.suites(commit.tree)?;
    suites.retain(|suite| files.paths().any(|path| path.starts_with(suite.dir())));
    if suites.is_empty() {
        suites = engine.idle_suites(commit.tree)?;
    }
    let mut suite = suites.into_iter().next().context("there is no suite to make a sandbox for")?;
    suite.settings.build = None;
    Ok(suite)
}
