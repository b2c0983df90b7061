//! Which commits `check` judges, and under whose settings.

use anyhow::{Context, Result, bail};

use crate::change::Span;
use crate::config::Config;
use crate::git::{Commit, Repo};
use crate::runner;

pub(crate) struct Range {
    /// `None` below a root commit.
    pub(crate) base: Option<Commit>,
    pub(crate) tip: Commit,
    /// Says which range this is, for the output.
    pub(crate) title: String,
}

impl Range {
    pub(crate) fn resolve(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let Some(name) = name else { return Self::of_branch(repo) };
        if let Some((base, tip)) = Span::ends(repo, name)? {
            return Ok(Self { base: Some(base), tip, title: name.to_owned() });
        }
        let tip = repo.resolve(name)?;
        Ok(Self { base: repo.parents(&tip)?.into_iter().next(), tip, title: name.to_owned() })
    }

    fn of_branch(repo: &Repo) -> Result<Self> {
        let tip = repo.resolve("HEAD")?;
        if let Some(upstream) = repo.upstream_default_branch()? {
            return Ok(Self {
                base: Some(repo.merge_base(&repo.resolve(&upstream)?, &tip)?),
                tip,
                title: format!("since {upstream}"),
            });
        }
        for name in ["main", "master"] {
            if let Some(branch) =
                repo.try_resolve(&format!("refs/heads/{name}"))?.filter(|branch| branch.id != tip.id)
            {
                let title = format!("since the local {name} (there is no upstream default branch)");
                return Ok(Self { base: Some(repo.merge_base(&branch, &tip)?), tip, title });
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

    /// The settings at the base, so that a branch cannot choose how it is judged. Only if the base
    /// has none, and no runner can be found in it, do the checkout's say how to run the tests.
    pub(crate) fn policy(&self, repo: &Repo) -> Result<Config> {
        let tree = repo.tree_of(self.base.as_ref())?;
        if let Some(config) = Config::in_tree(repo, tree).context("at the base of the range")? {
            return Ok(config);
        }
        let mut config = Config::default();
        if runner::suites(repo, tree, &[])?.is_empty() {
            let checkout = Config::load(&repo.root)?;
            (config.suites, config.borrow) = (checkout.suites, checkout.borrow);
        }
        Ok(config)
    }
}
