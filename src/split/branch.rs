//! The commits of the current branch that a split rewrites.

use anyhow::{Result, bail, ensure};

use crate::change::Span;
use crate::finding::{Finding, Rule};
use crate::gates::history::Range;
use crate::git::{Commit, Repo};

pub(super) struct Branch {
    /// What the new commits stand on. `None` below a root commit.
    pub(super) base: Option<Commit>,
    /// The commits of the range, oldest first.
    pub(super) commits: Vec<Commit>,
    /// The commits from the end of the range up to `HEAD`.
    pub(super) later: Vec<Commit>,
}

impl Branch {
    /// Reads `A..B`, or a name of the last commit. `B` must be on the current branch.
    pub(super) fn named(repo: &Repo, name: &str) -> Result<Self> {
        let (head, range) = (repo.resolve("HEAD")?, Range::resolve(repo, Some(name))?);
        // Other commands take one name for one commit, but `git rebase` takes it for all that follows.
        ensure!(
            range.tip.id == head.id || Span::ends(repo, name)?.is_some(),
            "`{name}` is not the last commit; name a range: `{name}..HEAD` for all that follows it, \
             or `{name}~..{name}` for it alone"
        );
        ensure!(
            repo.commits_between(Some(&head), &range.tip)?.is_empty(),
            "`{name}` does not end on the current branch; first `git switch` to the branch that has it"
        );
        let commits = repo.commits_between(range.base.as_ref(), &range.tip)?;
        let later = repo.commits_between(Some(&range.tip), &head)?;
        if let Some(merge) = commits.iter().chain(&later).rfind(|commit| commit.parents.len() > 1) {
            let id = merge.short_id();
            bail!(
                "{id} \"{}\" is a merge, which cannot be rewritten; name what follows it with `{id}..HEAD`, \
                 or first straighten the branch with `git rebase`",
                merge.subject()
            );
        }
        Ok(Self { base: range.base, commits, later })
    }

    /// The commits since the default branch, or since the last merge among them.
    pub(super) fn current(repo: &Repo) -> Result<Self> {
        let range = Range::resolve(repo, None)?;
        let own = repo.commits_between(range.base.as_ref(), &range.tip)?;
        let is_own = |commit: &Commit| commit.parents.len() <= 1 && own.iter().any(|it| it.id == commit.id);
        let mut commits = Vec::from_iter(repo.first_parents(&range.tip).take_while(is_own));
        commits.reverse();
        Ok(Self { base: repo.first_parents(&range.tip).nth(commits.len()), commits, later: Vec::new() })
    }
}

/// A note for each remote branch that has `oldest`, the first commit to be replaced.
pub(super) fn already_pushed(repo: &Repo, oldest: &Commit) -> Result<Vec<Finding>> {
    let note = |remote: String| {
        let message =
            format!("{remote} has {} \"{}\", which this rewrites", oldest.short_id(), oldest.subject());
        let next =
            "if nobody has built on it, push with --force-with-lease; otherwise leave it out of the range";
        Finding::new(Rule::AlreadyPushed, message, next)
    };
    Ok(repo.remote_branches_with(oldest.id)?.into_iter().map(note).collect())
}
