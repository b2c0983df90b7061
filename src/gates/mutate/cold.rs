//! Trying a mutant as a tree of its own, with a run of the project's test command.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::baseline::Baseline;
use super::ending::{Ending, limits, passes};
use crate::engine::{Conditions, Engine, Reuse, SuiteRun};
use crate::git::Oid;
use crate::lang::Mutant;
use crate::runner::{RunOptions, RunProblem};
use crate::test_id::{Selection, TestId};

pub(super) struct Cold<'c> {
    pub(super) baseline: &'c Baseline,
    /// The tests whose failures say nothing about a mutant.
    pub(super) set_aside: &'c BTreeSet<TestId>,
}

impl Cold<'_> {
    /// Runs tests on a tree that may fail or hang.
    pub(super) fn run(
        &self,
        engine: &mut Engine<'_>,
        tree: Oid,
        selection: &Selection,
        options: RunOptions,
        purpose: &str,
    ) -> Result<SuiteRun> {
        let whole = &self.baseline.whole;
        let limits = limits(self.baseline.usual, Duration::ZERO, whole.peak_memory);
        let options = RunOptions { memory: limits.memory, busy: limits.busy, ..options };
        let conditions = Conditions::new(purpose, Reuse::Never).with(options).within(limits.time);
        engine.contrast(whole, tree, self.within(selection), conditions)
    }

    /// All the tests are those of the baseline.
    fn within<'s>(&'s self, selection: &'s Selection) -> &'s Selection {
        if *selection == Selection::All { &self.baseline.whole.selection } else { selection }
    }

    /// Tries the selections in turn, until one notices the mutant. The inner error says how the machine failed.
    pub(super) fn attempt(
        &self,
        engine: &mut Engine<'_>,
        mutant: &Mutant<'_>,
        stages: &[Selection],
        purpose: &str,
    ) -> Result<Result<Ending, String>> {
        let tree =
            engine.repo.with_files(self.baseline.whole.tree, &[(mutant.path(), Some(&mutant.bytes()))])?;
        let options = RunOptions { stops_early: self.set_aside.is_empty(), ..RunOptions::default() };
        let mut selection = &stages[0];
        let mut later = stages[1..].iter();
        loop {
            let run = self.run(engine, tree, selection, options, purpose)?;
            if let Some(problem @ RunProblem::Machine(_)) = &run.report.problem {
                return Ok(Err(problem.to_string()));
            }
            let mut ending = Ending::of(&run, &mutant.mutation, self.set_aside);
            let is_whole = *selection == Selection::All || run.report.is_whole;
            ending.is_certain |= is_whole && ending.is_survival();
            selection = match later.next() {
                _ if is_whole || !run.report.compile_errors.is_empty() => return Ok(Ok(ending)),
                Some(next) if ending.is_survival() => next,
                _ if ending.is_survival() || self.passes_unmutated(engine, selection)? => {
                    return Ok(Ok(ending));
                }
                // Tests that lean on others fail alone, and would seem to kill every mutant.
                _ => &Selection::All,
            };
        }
    }

    fn passes_unmutated(&self, engine: &mut Engine<'_>, selection: &Selection) -> Result<bool> {
        let (whole, conditions) = (&self.baseline.whole, Conditions::new("unmutated", Reuse::ThisRun));
        Ok(passes(&engine.contrast(whole, whole.tree, self.within(selection), conditions)?, self.set_aside))
    }
}
