//! The same tests with a change and without it, and which of them prove it.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{Doubt, Weight};
use crate::engine::SuiteRun;
use crate::runner::{Outcome, RunProblem};
use crate::test_id::{Selection, SourceTest, TestId};

/// One suite's tests, with the change and (where any passed) without it.
pub(super) struct Pair {
    pub(super) with: SuiteRun,
    pub(super) without: Option<SuiteRun>,
    /// The tests that `without` ran, or is to run.
    pub(super) selection: Selection,
    /// On a hollow tree: the tests that may prove something there.
    pub(super) witnesses: Option<BTreeSet<TestId>>,
    /// The tests that fail on the reverted tree, but perhaps only for want of a name.
    pub(super) doubts: BTreeMap<TestId, Doubt>,
    /// Tests that seemed to be broken by the change, and passed when they were run again.
    pub(super) flickering: Vec<TestId>,
    /// Tests that notice the change only by its text or its names.
    pub(super) text_only: BTreeSet<TestId>,
}

impl Pair {
    pub(super) fn new(with: SuiteRun) -> Self {
        let (selection, (doubts, flickering, text_only)) = (with.selection.clone(), Default::default());
        Self { selection, with, without: None, witnesses: None, doubts, flickering, text_only }
    }

    /// Tests that fail with the change and pass without it.
    pub(super) fn regressions(&self) -> Vec<&TestId> {
        let passed = Vec::from_iter(self.without.iter().flat_map(|run| run.report.with(Outcome::Passed)));
        let failing = self.with.report.failures().map(|(id, _)| id);
        failing
            .filter(|id| passed.iter().any(|old| id.contains(old)) && !self.flickering.contains(id))
            .collect()
    }

    pub(super) fn proving(&self) -> Vec<&TestId> {
        // A hang after a failure takes nothing from that failure.
        let sound = |trial: &&SuiteRun| matches!(trial.report.problem, None | Some(RunProblem::TimedOut(_)));
        let Some(without) = self.without.as_ref().filter(sound) else { return Vec::new() };
        let passed = self.with.report.with(Outcome::Passed);
        let proves = |id: &&TestId| match (without.report.result(id), &self.witnesses, self.doubts.get(id)) {
            (None, ..) | (_, _, Some(Doubt { weight: Weight::OnlyRenamed, .. })) => false,
            (Some(result), ..) if result.only_repeats => false,
            (Some(result), None, doubt) => result.outcome == Outcome::Failed && doubt.is_none(),
            // Any test that uses a neutral value may crash on it, but not in the way that the old code did.
            (Some(result), Some(witnesses), doubt) => {
                witnesses.contains(id)
                    && (result.is_assertion || doubt.is_some_and(|it| it.is_shown_by(result)))
            }
        };
        passed.filter(proves).filter(|id| !self.text_only.contains(*id)).collect()
    }

    /// Tests that pass with the change, and never get to pass or fail without it.
    pub(super) fn unreached(&self) -> Vec<&TestId> {
        let Some(without) = self.without.as_ref().map(|trial| &trial.report) else { return Vec::new() };
        // A test whose cases come from the changed code has other cases there.
        let present: BTreeSet<SourceTest> = without.results.keys().map(SourceTest::covering).collect();
        let is_unreached = |id: &&TestId| match without.outcome(id) {
            Some(outcome) => outcome != Outcome::Passed,
            None => !present.contains(&SourceTest::covering(id)),
        };
        self.with
            .report
            .with(Outcome::Passed)
            .filter(is_unreached)
            .filter(|id| !self.text_only.contains(*id))
            .collect()
    }

    /// Narrows a selection of all tests to the files of `ids`. Files stay whole, since a test may lean on
    /// the one before it.
    pub(super) fn narrowed_to(&self, ids: &[&TestId]) -> Selection {
        match &self.selection {
            Selection::All => Selection::only(ids.iter().map(|id| SourceTest::whole_file(&id.unit))),
            own => own.clone(),
        }
    }

    pub(super) fn trials(&self) -> impl Iterator<Item = &SuiteRun> {
        std::iter::once(&self.with).chain(&self.without)
    }
}
