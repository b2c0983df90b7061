//! Which commits `check` judges, and under whose settings.

use anyhow::{Context, Result, bail};

use crate::change::Span;
use crate::config::Config;
use crate::git::{Commit, Oid, Repo};
use crate::runner;

pub(crate) struct Range {
    /// `None` below a root commit.
    pub(crate) base: Option<Commit>,
    /// The branch that the range is to be merged into, as it is now. The policy is its.
    pub(crate) target: Option<Commit>,
    pub(crate) tip: Commit,
    /// The uncommitted work, as if it were a commit on `tip`. Its id is its tree's.
    pub(crate) work: Option<Commit>,
    /// Says which range this is, for the output.
    pub(crate) title: String,
}

impl Range {
    pub(crate) fn resolve(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let Some(name) = name else { return Self::of_branch(repo)?.with_context(|| no_branch(repo)) };
        if let Some((target, tip)) = Span::ends(repo, name)? {
            return Self::onto(repo, target, tip, name.to_owned());
        }
        let tip = repo.resolve(name)?;
        Ok(Self::since(repo.parents(&tip)?.into_iter().next(), tip, name.to_owned()))
    }

    /// The branch with its uncommitted work. On the default branch itself, that work alone.
    pub(crate) fn with_work(repo: &Repo) -> Result<Self> {
        let head = repo.head()?.context("there is no commit yet to compare the work with; make one first")?;
        let tree = repo.working_tree()?;
        let message = "the uncommitted work".to_owned();
        let work = Commit { id: tree, tree, parents: vec![head.id], message, time: head.time };
        match (Self::of_branch(repo)?, tree != head.tree) {
            (Some(range), false) => Ok(range),
            (Some(range), true) => Ok(Self {
                title: format!("{}, with {}", range.title, work.message),
                work: Some(work),
                ..range
            }),
            (None, true) if !repo.is_shallow() => {
                let range = Self::since(Some(head.clone()), head, work.message.clone());
                Ok(Self { work: Some(work), ..range })
            }
            (None, _) => bail!(no_branch(repo)),
        }
    }

    /// The tree that it ends with.
    pub(crate) fn end(&self) -> Oid {
        self.work.as_ref().unwrap_or(&self.tip).tree
    }

    /// For a base that is an ancestor of the tip.
    pub(crate) fn since(base: Option<Commit>, tip: Commit, title: String) -> Self {
        Self { target: base.clone(), base, tip, work: None, title }
    }

    fn onto(repo: &Repo, target: Commit, tip: Commit, title: String) -> Result<Self> {
        Ok(Self { base: Some(repo.merge_base(&target, &tip)?), target: Some(target), tip, work: None, title })
    }

    fn of_branch(repo: &Repo) -> Result<Option<Self>> {
        let tip = repo.resolve("HEAD")?;
        if let Some(upstream) = repo.upstream_default_branch()? {
            return Self::onto(repo, repo.resolve(&upstream)?, tip, format!("since {upstream}")).map(Some);
        }
        for name in ["main", "master"] {
            if let Some(branch) =
                repo.try_resolve(&format!("refs/heads/{name}"))?.filter(|branch| branch.id != tip.id)
            {
                let title = format!("since the local {name}");
                return Self::onto(repo, branch, tip, title).map(Some);
            }
        }
        Ok(None)
    }

    /// The settings of the target, so that a branch cannot choose how it is judged, even by forking early.
    ///
    /// How to run the tests depends on the files, so that comes from where the branch forked. Only if nothing
    /// there says so does the target, or else the checkout.
    pub(crate) fn policy(&self, repo: &Repo) -> Result<Config> {
        let (base, target) = (repo.tree_of(self.base.as_ref())?, repo.tree_of(self.target.as_ref())?);
        let settings = Config::in_tree(repo, target).context("at the base of the range")?;
        let running = match Config::in_tree(repo, base) {
            Ok(Some(forked)) => Some(forked),
            Ok(None) if !runner::suites(repo, base, &[])?.is_empty() => Some(Config::default()),
            _ if settings.is_some() => None,
            _ => Some(Config::load(&repo.root)?),
        };
        let mut config = settings.unwrap_or_default();
        if let Some(running) = running {
            (config.suites, config.borrow) = (running.suites, running.borrow);
        }
        Ok(config)
    }
}

fn no_branch(repo: &Repo) -> &'static str {
    match repo.is_shallow() {
        true => {
            "this shallow clone has no upstream default branch to compare with; fetch it and the history back to \
            where this branch left it (`git fetch --unshallow origin main:refs/remotes/origin/main`, \
            or `fetch-depth: 0` with actions/checkout)"
        }
        false => "there is no upstream default branch to compare with; name a range, such as `HEAD~3..HEAD`",
    }
}
