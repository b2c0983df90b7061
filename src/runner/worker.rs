//! A worker: a runner that is started once, and tries one mutant after another.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::reach::Reach;
use super::report::Report;
use crate::lang::Mutant;
use crate::process::Limits;
use crate::test_id::TestId;

/// What a worker may be asked to try.
#[derive(Clone, Copy)]
pub(crate) struct Assignment<'a> {
    /// A mutant's number is its place here.
    pub(crate) mutants: &'a [&'a Mutant<'a>],
    /// The reach of the unmutated suite. A worker is asked only for tests that it lists.
    pub(crate) reach: &'a Reach,
}

/// What to do with a worker once it is ready. The worker and all that it started end afterwards.
pub(crate) type Session<'s> = &'s mut dyn FnMut(&mut dyn Worker) -> Result<()>;

pub(crate) trait Worker {
    /// Runs `tests` in this order on one mutant, or on none, and stops at the first failure. The report is the
    /// one that a cold run of the mutated tree would give: the mutant is in place for child processes too, and
    /// from the start if its code runs at load, and nothing is left in memory from an earlier attempt.
    /// `None` if the worker cannot be sure of that.
    fn attempt(&mut self, mutant: Option<usize>, tests: &[&TestId], limits: Limits)
    -> Result<Option<Report>>;

    /// Does the slow part of the next attempt that runs none of the project's code, so that a hang is told the sooner.
    fn get_ready(&mut self, _mutant: Option<usize>) -> Result<()> {
        Ok(())
    }

    /// It is given whole files, whose tests it runs in their own order.
    fn runs_whole_files(&self) -> bool {
        false
    }

    /// The files and regions that these tests run only the first time in a process, as code under a cache does.
    /// A later test may use what they made without reaching them. It is empty where the reach has no such gaps.
    fn cached_regions(&mut self, _tests: &[&TestId], _limits: Limits) -> Result<BTreeSet<(PathBuf, usize)>> {
        Ok(BTreeSet::new())
    }
}
