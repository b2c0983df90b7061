//! Which commits `check` judges, and under whose settings.

use anyhow::{Context, Result, bail};

use crate::change::Span;
use crate::config::Config;
use crate::git::{Commit, Repo};
use crate::runner;

pub(crate) struct Range {
    /// `None` below a root commit.
    pub(crate) base: Option<Commit>,
    /// The branch that the range is to be merged into, as it is now. The policy is its.
    pub(crate) target: Option<Commit>,
    pub(crate) tip: Commit,
    /// Says which range this is, for the output.
    pub(crate) title: String,
}

impl Range {
    pub(crate) fn resolve(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let Some(name) = name else { return Self::of_branch(repo) };
        if let Some((target, tip)) = Span::ends(repo, name)? {
            return Self::onto(repo, target, tip, name.to_owned());
        }
        let tip = repo.resolve(name)?;
        Ok(Self::since(repo.parents(&tip)?.into_iter().next(), tip, name.to_owned()))
    }

    /// For a base that is an ancestor of the tip.
    pub(crate) fn since(base: Option<Commit>, tip: Commit, title: String) -> Self {
        Self { target: base.clone(), base, tip, title }
    }

    fn onto(repo: &Repo, target: Commit, tip: Commit, title: String) -> Result<Self> {
        Ok(Self { base: Some(repo.merge_base(&target, &tip)?), target: Some(target), tip, title })
    }

    fn of_branch(repo: &Repo) -> Result<Self> {
        let tip = repo.resolve("HEAD")?;
        if let Some(upstream) = repo.upstream_default_branch()? {
            return Self::onto(repo, repo.resolve(&upstream)?, tip, format!("since {upstream}"));
        }
        for name in ["main", "master"] {
            if let Some(branch) =
                repo.try_resolve(&format!("refs/heads/{name}"))?.filter(|branch| branch.id != tip.id)
            {
                let title = format!("since the local {name} (there is no upstream default branch)");
                return Self::onto(repo, branch, tip, title);
            }
        }
        if repo.is_shallow() {
            bail!(
                "this shallow clone has no upstream default branch to compare with; fetch it and the history back to \
                 where this branch left it (`git fetch --unshallow origin main:refs/remotes/origin/main`, \
                 or `fetch-depth: 0` with actions/checkout)"
            );
        }
        bail!(
            "there is no upstream default branch to compare with; name a range, as in `git stdd check HEAD~3..HEAD`"
        )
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
