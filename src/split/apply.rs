//! Making the commits in a sandbox, and only then moving the branch.

use anyhow::{Context, Result, bail};

use super::outcome::{Outcome, Progress};
use super::undo;
use crate::engine::Engine;
use crate::finding::{Finding, Rule};
use crate::gates::hook::OFF_SWITCH;
use crate::git::{Author, Commit, Draft, Making, Oid, Position};
use crate::runner::{Suite, last_lines};
use crate::{process, store};

/// A commit that is ready to be made.
pub(super) struct Verified {
    pub(super) message: String,
    pub(super) tree: Oid,
    pub(super) origin: Origin,
}

pub(super) enum Origin {
    /// With no author, it is the user's.
    New(Option<Author>),
    /// It has this commit's message and author, byte for byte.
    Old(Commit),
}

/// What becomes of the index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Staging {
    /// It gets the files of the last commit.
    Replaced,
    /// It gets what the branch gains, and keeps its own changes.
    Merged {
        working: Oid,
    },
    Kept,
}

/// Where new commits go.
pub(super) struct Landing<'l> {
    pub(super) start: &'l Position,
    pub(super) parent: Option<&'l Commit>,
    pub(super) staging: Staging,
    /// A key and a value for every new message.
    pub(super) trailer: Option<(&'l str, &'l str)>,
}

impl Landing<'_> {
    /// Makes the commits, moves the branch to the last, and says in `outcome` how that went.
    pub(super) fn apply(
        &self,
        engine: &mut Engine<'_>,
        commits: &[Verified],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let made = match self.make_all(engine, commits, Making::ForGood)? {
            Ok(made) => made,
            Err(refusal) => {
                outcome.findings.insert(0, refusal);
                return Ok(());
            }
        };
        let (repo, tip) = (engine.repo, made.last().context("there is nothing to commit")?);
        outcome.progress = Progress::Unchanged;
        if self.start.head.as_ref().is_none_or(|head| head.id != tip.id) {
            self.move_branch(engine, &made, tip)?;
            repo.run_post_commit_hook()?;
            outcome.progress = Progress::Applied;
        }
        for (view, commit) in outcome.commits.iter_mut().zip(made) {
            (view.commit, view.message) = (Some(commit.id.to_string()), commit.message.trim_end().to_owned());
        }
        Ok(())
    }

    /// Shows the messages to the hooks that judge messages, and returns their refusal. No test runs.
    pub(super) fn rehearse(&self, engine: &mut Engine<'_>, commits: &[Verified]) -> Result<Option<Finding>> {
        Ok(self.make_all(engine, commits, Making::ToTryTheMessage)?.err())
    }

    fn move_branch(&self, engine: &Engine<'_>, made: &[Commit], tip: &Commit) -> Result<()> {
        let (repo, start) = (engine.repo, self.start);
        // Two splits at once can make the very same commits, and the loser must leave the winner's record alone.
        let _turn = undo::take_turn(repo)?;
        repo.require_unmoved(start)?;
        repo.bring_back(self.parent, made)?;
        let staged = match self.staging {
            Staging::Replaced => Some(tip.tree),
            Staging::Merged { working } => Some(repo.staged_after(
                [repo.tree_of(start.head.as_ref())?, tip.tree],
                start.staged,
                working,
            )?),
            Staging::Kept => None,
        };
        let index = staged.map(|tree| repo.index_at(start, tree)).transpose()?.flatten();
        let record = undo::remember(repo, start, tip, staged, self.staging != Staging::Replaced)?;
        let moved = repo.move_branch(start, Some(tip), index.as_ref(), "stdd split");
        if moved.is_err() && repo.head()?.is_none_or(|head| head.id != tip.id) {
            store::remove(&record)?;
        }
        moved
    }

    fn make_all(
        &self,
        engine: &mut Engine<'_>,
        commits: &[Verified],
        making: Making,
    ) -> Result<Result<Vec<Commit>, Finding>> {
        let mut made: Vec<Commit> = Vec::new();
        for commit in commits {
            engine.repo.require_unmoved(self.start)?;
            match self.make(engine, made.last().or(self.parent), commit, making)? {
                _ if process::interrupted() => bail!("interrupted"),
                Ok(commit) => made.push(commit),
                Err(complaint) => {
                    let subject = commit.message.lines().next().unwrap_or_default();
                    let message = format!("git would not commit \"{subject}\": {}", last_lines(&complaint));
                    let next = "mend what it names, or regroup or reword with --edit. Hooks see one commit at a time, in a sandbox: \
                        name the ignored files that they need under `borrow` in .stdd.toml";
                    return Ok(Err(Finding::new(Rule::HookRefused, message, next)));
                }
            }
        }
        Ok(Ok(made))
    }

    /// Commits in a sandbox, where the hooks find the commit's own files and the dependencies that tests would have.
    fn make(
        &self,
        engine: &mut Engine<'_>,
        parent: Option<&Commit>,
        commit: &Verified,
        making: Making,
    ) -> Result<Result<Commit, String>> {
        let (repo, parent, mut message) =
            (engine.repo, parent.map(|it| it.id), commit.message.clone().into_bytes());
        if let Some((key, value)) = self.trailer {
            message = repo.with_trailer(&message, key, value)?;
        }
        let draft = match &commit.origin {
            Origin::Old(old) if old.tree == commit.tree && old.parents == Vec::from_iter(parent) => {
                return Ok(Ok(old.clone()));
            }
            Origin::Old(old) => Draft::Like(old),
            Origin::New(author) => Draft::New { message: &message, author: author.as_ref(), making },
        };
        let suite = suite_for(engine, commit.tree)?;
        let made = engine.with_sandbox(&suite, commit.tree, "hooks, to commit", |run| {
            // Our own gate judges this commit apart, with no limit on its time.
            if repo.launcher().exists() {
                store::write_derived(&run.root.join(OFF_SWITCH), b"")?;
            }
            repo.commit_in_sandbox(run.root, self.start.branch.as_deref(), parent, commit.tree, draft)
        })?;
        made.context("cannot prepare a sandbox to commit in")
    }
}

/// Chooses the suite whose dependencies the sandbox gets.
fn suite_for(engine: &Engine<'_>, tree: Oid) -> Result<Suite> {
    let files = engine.repo.files(tree)?;
    let mut suites = engine.suites(tree)?;
    suites.retain(|suite| files.paths().any(|path| path.starts_with(suite.dir())));
    if suites.is_empty() {
        suites = engine.idle_suites(tree)?;
    }
    let mut suite = suites.into_iter().next().context("there is no suite to make a sandbox for")?;
    suite.settings.build = None;
    Ok(suite)
}
