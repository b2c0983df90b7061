//! Choosing suites and tests: those that a change can affect, and those whose results can be kept.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Conditions, Engine, TreeResults};
use crate::change::Change;
use crate::config::SuiteSettings;
use crate::git::Oid;
use crate::runner::{self, Suite};
use crate::test_id::{Selection, SourceTest};

pub(crate) const NO_RUNNER: &str = "no test runner was found; name the test command in .stdd.toml, \
    with the lines `[[suite]]` and `command = \"make test\"`";

/// Which tests of which suites to run.
pub(crate) struct Plan(pub(super) Vec<(Suite, Selection)>);

impl Plan {
    pub(crate) fn whole<'s>(suites: impl IntoIterator<Item = &'s Suite>) -> Self {
        Self(suites.into_iter().map(|suite| (suite.clone(), Selection::All)).collect())
    }

    /// Each of `tests` in every suite that may hold it.
    pub(crate) fn only<'s>(suites: impl IntoIterator<Item = &'s Suite>, tests: &[SourceTest]) -> Self {
        let own = |suite: &Suite| {
            let own = Vec::from_iter(tests.iter().filter(|test| suite.may_hold(test)).cloned());
            (!own.is_empty()).then(|| (suite.clone(), Selection::only(own)))
        };
        Self(suites.into_iter().filter_map(own).collect())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(Suite, Selection)> {
        self.0.iter()
    }
}

impl Engine<'_> {
    /// Empty if nothing is configured and nothing is found.
    pub(crate) fn suites(&self, tree: Oid) -> Result<Vec<Suite>> {
        runner::suites(self.repo, tree, &self.config.suites)
    }

    /// The suites whose results can depend on `paths`.
    pub(crate) fn suites_affected(&self, tree: Oid, paths: &[PathBuf]) -> Result<Vec<Suite>> {
        runner::affected(self.repo, tree, &self.suites(tree)?, paths)
    }

    /// The suites that a change can affect, or all that the settings list. It is an error if there is none.
    pub(crate) fn suites_for(&self, change: &Change) -> Result<Vec<Suite>> {
        let suites = self.suites(change.tip)?;
        if suites.is_empty() {
            bail!(NO_RUNNER);
        } else if self.config.suites.is_empty() {
            return runner::affected(self.repo, change.tip, &suites, &change.paths_that_matter());
        }
        Ok(suites)
    }

    /// A suite that runs nothing, for whose sake a sandbox is prepared where a project has no tests.
    pub(crate) fn idle_suites(&self, tree: Oid) -> Result<Vec<Suite>> {
        let idle = SuiteSettings { command: Some("true".to_owned()), ..SuiteSettings::default() };
        runner::suites(self.repo, tree, &[idle])
    }

    /// Runs every suite. A missing runner is an error.
    pub(crate) fn run_all(&mut self, tree: Oid, conditions: Conditions<'_>) -> Result<TreeResults> {
        self.run(tree, &Plan::whole(&self.suites(tree)?), conditions)?.require_runners()
    }

    /// One step in a line of commits that together change `paths`. It runs the suites that those can affect,
    /// but keeps the results from `before` for each suite that this step's `changed` files cannot.
    pub(crate) fn run_step(
        &mut self,
        tree: Oid,
        paths: &[PathBuf],
        before: Option<(&TreeResults, &[PathBuf])>,
        conditions: Conditions<'_>,
    ) -> Result<TreeResults> {
        let suites = self.suites_affected(tree, paths)?;
        let mut unaffected = Vec::new();
        if let Some((before, changed)) = before {
            let affected = runner::affected(self.repo, tree, &suites, changed)?;
            unaffected.extend(before.runs.iter().filter(|run| !affected.iter().any(|it| run.is_of(it))));
        }
        let runs = suites.iter().map(|suite| match unaffected.iter().find(|run| run.is_of(suite)) {
            Some(&run) => Ok(run.clone()),
            None => self.run_suite(suite, tree, &Selection::All, conditions),
        });
        Ok(TreeResults::of(runs.collect::<Result<_>>()?))
    }

    /// Runs across the pool what [`Self::run_step`] will ask for. Each step is a tree and its changed files.
    pub(crate) fn run_ahead(
        &mut self,
        steps: &[(Oid, Vec<PathBuf>)],
        jobs: usize,
        conditions: Conditions<'_>,
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for (tree, changed) in steps.iter().filter(|_| jobs > 1) {
            wanted.extend(self.suites_affected(*tree, changed)?.into_iter().map(|suite| (suite, *tree)));
        }
        let run = |engine: &mut Engine<'_>, (suite, tree): &(Suite, Oid)| {
            engine.run_suite(suite, *tree, &Selection::All, conditions).map(drop)
        };
        self.in_parallel(jobs, &wanted, run).map(drop)
    }
}
