//! Trials: a selection of tests, run on one tree in a sandbox, or remembered from such a run.

mod borrow;
mod cache;
mod environment;
mod pool;
mod sandbox;
mod venv;

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use pool::{Freed, clean};

use self::cache::Cache;
use self::sandbox::Sandbox;
use crate::change::Sorter;
use crate::config::Config;
use crate::git::{Oid, Repo};
use crate::runner::{Report, Suite};
use crate::test_id::Selection;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) report: Report,
    /// The time that the tests took, without builds.
    pub(crate) duration: Duration,
    /// What the reader should know about the sandbox, such as dependencies that may not fit.
    pub(crate) notes: Vec<String>,
    /// Ignored files that were copied from the checkout.
    pub(crate) borrowed: Vec<String>,
    #[serde(skip)]
    pub(crate) is_cached: bool,
}

/// Which stored results a caller will take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reuse {
    Any,
    Never,
}

#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) tree: Oid,
    pub(crate) selection: &'a Selection,
    pub(crate) reuse: Reuse,
    /// A limit below the suite's own.
    pub(crate) timeout: Option<Duration>,
    /// Completes "running the tests …" in the progress line.
    pub(crate) purpose: &'a str,
}

/// Runs trials one after another. It takes a sandbox from the pool when it first needs one.
pub(crate) struct Lab<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) config: &'a Config,
    progress: &'a (dyn Fn(&str) + Sync),
    sandbox: Option<Sandbox>,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(repo: &'a Repo, config: &'a Config, progress: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { repo, config, progress, sandbox: None }
    }

    pub(crate) fn sorter(&self) -> Sorter<'a> {
        Sorter { repo: self.repo, paths: &self.config.paths }
    }

    pub(crate) fn run(&mut self, order: Order<'_>) -> Result<Trial> {
        let cache = Cache::new(self.repo, self.config, order.suite, order.tree);
        if order.reuse == Reuse::Any
            && let Some(trial) = cache.get(order.selection)
        {
            return Ok(trial);
        }
        let sorter = self.sorter();
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => sandbox,
            empty => empty.insert(Sandbox::take(self.repo, self.progress)?),
        };
        let trial = sandbox.run(&sorter, self.config, &order, self.progress)?;
        cache.put(order.selection, &trial)?;
        Ok(trial)
    }

    /// Drops what is stored about a tree whose tests turned out to flicker.
    pub(crate) fn forget(&self, suite: &Suite, tree: Oid) -> Result<()> {
        Cache::new(self.repo, self.config, suite, tree).clear()
    }
}
