//! From what the user typed as `CHANGE` to two trees.

use anyhow::Result;

use crate::git::{Commit, Oid, Repo};

pub(crate) enum Request {
    /// The uncommitted work if there is any, else `HEAD`.
    Default,
    Staged,
    Worktree,
    /// The working files, as if all were new.
    Everything,
    /// `REV` or `A..B`.
    Named(String),
}

pub(crate) struct Span {
    pub(crate) base: Oid,
    pub(crate) tip: Oid,
    /// Says which change this is, for the output.
    pub(crate) title: String,
    /// The tip, where it is a commit.
    pub(crate) commit: Option<Commit>,
    /// Where a range starts.
    start: Option<Commit>,
}

impl Span {
    pub(crate) fn resolve(repo: &Repo, request: &Request) -> Result<Self> {
        let uncommitted = |tip: Oid, title: &str| -> Result<Self> {
            let base = repo.tree_of(repo.head()?.as_ref())?;
            Ok(Self { base, tip, title: title.to_owned(), commit: None, start: None })
        };
        match request {
            Request::Staged => uncommitted(repo.staged_tree()?, "the staged changes"),
            Request::Worktree => uncommitted(repo.working_tree()?, "the uncommitted work"),
            Request::Everything => Ok(Self {
                base: repo.empty_tree()?,
                ..uncommitted(repo.working_tree()?, "the working files")?
            }),
            Request::Default => match Self::resolve(repo, &Request::Worktree)? {
                work if work.base != work.tip => Ok(work),
                _ => Self::of_commit(repo, "HEAD"),
            },
            Request::Named(name) => match Self::ends(repo, name)? {
                Some((target, tip)) => {
                    let base = repo.merge_base(&target, &tip)?;
                    Ok(Self {
                        base: base.tree,
                        tip: tip.tree,
                        title: name.clone(),
                        commit: Some(tip),
                        start: Some(base),
                    })
                }
                None => Self::of_commit(repo, name),
            },
        }
    }

    /// Work that ends in the working files, and may take in the commits from `start` to `head`.
    pub(crate) fn of_work(base: Oid, tip: Oid, start: Option<Commit>, head: Option<Commit>) -> Self {
        Self { base, tip, title: "the work".to_owned(), commit: head.filter(|_| start.is_some()), start }
    }

    pub(crate) fn commits(&self, repo: &Repo) -> Result<Vec<Commit>> {
        match (&self.start, &self.commit) {
            (Some(start), Some(tip)) => repo.commits_between(Some(start), tip),
            _ => Ok(Vec::from_iter(self.commit.clone())),
        }
    }

    /// The messages of its commits, one after another.
    pub(crate) fn messages(&self, repo: &Repo) -> Result<String> {
        Ok(self.commits(repo)?.iter().flat_map(|commit| [&commit.message, "\n"]).collect())
    }

    /// The two ends of `A..B`; `None` if `name` is no range.
    pub(crate) fn ends(repo: &Repo, name: &str) -> Result<Option<(Commit, Commit)>> {
        let Some((from, to)) = name.split_once("...").or(name.split_once("..")) else {
            return Ok(None);
        };
        let resolve = |name: &str| repo.resolve(if name.is_empty() { "HEAD" } else { name });
        Ok(Some((resolve(from)?, resolve(to)?)))
    }

    fn of_commit(repo: &Repo, name: &str) -> Result<Self> {
        let commit = repo.resolve(name)?;
        let is_id = commit.id.to_string().starts_with(name);
        let name = if is_id { String::new() } else { format!("{name}, ") };
        Ok(Self {
            base: repo.parent_tree(&commit)?,
            tip: commit.tree,
            title: format!("{name}{} \"{}\"", commit.short_id(), commit.subject()),
            commit: Some(commit),
            start: None,
        })
    }
}
