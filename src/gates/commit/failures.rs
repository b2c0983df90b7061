//! Which failures a commit is to blame for.

use anyhow::Result;

use crate::engine::{Engine, Reuse, TrialRequest};
use crate::gates::outcomes::{Outcomes, SuiteRun};
use crate::git::Oid;
use crate::runner::{Outcome, TestResult};
use crate::test_id::{Selection, SourceTest, TestId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    New,
    Inherited,
    /// It gave another result when it was run again.
    Flaky,
}

pub(crate) struct Failure {
    pub(crate) id: TestId,
    pub(crate) result: TestResult,
    pub(crate) blame: Blame,
}

pub(crate) struct Inquiry<'i> {
    pub(crate) tip: Oid,
    pub(crate) parents: &'i [Oid],
    /// Trees from before a stretch in which tests could not load. What a parent could not run
    /// is compared with these.
    pub(crate) earlier: &'i [Oid],
    /// That stretch is over, so a test that is still broken has no excuse.
    pub(crate) loads_again: bool,
    pub(crate) reuse: Reuse,
    /// Run a new failure again on the parents too.
    pub(crate) is_thorough: bool,
}

impl Inquiry<'_> {
    /// Parents are run only for the tests that failed, and only for those not `excused`.
    pub(crate) fn failures(
        &self,
        engine: &mut Engine<'_>,
        after: &Outcomes,
        excused: &dyn Fn(&TestId) -> bool,
    ) -> Result<Vec<Failure>> {
        let mut all = Vec::new();
        for run in after.runs.iter().filter(|run| !run.is_silent()) {
            let failure = |(id, result): (&TestId, &TestResult)| Failure {
                id: id.clone(),
                result: result.clone(),
                blame: Blame::New,
            };
            let mut failures: Vec<Failure> =
                run.report.failures().filter(|(id, _)| !excused(id)).map(failure).collect();
            if let Some(selection) = selection(run, &failures) {
                self.compare(engine, run, &selection, &mut failures)?;
            }
            self.confirm(engine, run, &mut failures)?;
            all.extend(failures);
        }
        Ok(all)
    }

    fn run(
        &self,
        engine: &mut Engine<'_>,
        run: &SuiteRun,
        tree: Oid,
        selection: &Selection,
        reuse: Reuse,
    ) -> Result<SuiteRun> {
        let purpose = if tree == self.tip { "again for the tests that failed" } else { "before the commit" };
        let trial =
            engine.run(TrialRequest { suite: &run.suite, tree, selection, reuse, timeout: None, purpose })?;
        Ok(SuiteRun::new(&run.suite, selection.clone(), trial))
    }

    fn compare(
        &self,
        engine: &mut Engine<'_>,
        run: &SuiteRun,
        selection: &Selection,
        failures: &mut [Failure],
    ) -> Result<()> {
        for &parent in self.parents {
            let before = self.run(engine, run, parent, selection, self.reuse)?;
            for failure in failures.iter_mut().filter(|failure| failure.blame == Blame::New) {
                let Some(outcome) = before.outcome(&failure.id).filter(|outcome| outcome.is_failure()) else {
                    continue;
                };
                let is_same =
                    before.report.results.contains_key(&failure.id) && outcome == failure.result.outcome;
                let mut is_inherited = true;
                if outcome == Outcome::Broken && (self.loads_again || !is_same) {
                    for &tree in self.earlier {
                        is_inherited &= self
                            .run(engine, run, tree, selection, self.reuse)?
                            .outcome(&failure.id)
                            .is_some_and(Outcome::is_failure);
                    }
                }
                if is_inherited {
                    failure.blame = Blame::Inherited;
                }
            }
        }
        Ok(())
    }

    /// Nobody is blocked by a stored result, or by one run of a test that flickers.
    fn confirm(&self, engine: &mut Engine<'_>, run: &SuiteRun, failures: &mut [Failure]) -> Result<()> {
        let Some(narrow) = selection(run, failures) else { return Ok(()) };
        let fails = |again: &SuiteRun, id: &TestId| again.outcome(id).is_some_and(Outcome::is_failure);
        let again = self.run(engine, run, self.tip, &narrow, Reuse::Never)?;
        let (mut at_tip, mut selection) = (vec![again], narrow);
        let is_unsteady = failures.iter().any(|it| it.blame == Blame::New && !fails(&at_tip[0], &it.id));
        if is_unsteady && selection != run.to_repeat && !at_tip[0].report.is_whole {
            // It may fail only after some other test. Twice, so that a test that alternates is seen to.
            selection.clone_from(&run.to_repeat);
            at_tip = vec![
                self.run(engine, run, self.tip, &selection, Reuse::Never)?,
                self.run(engine, run, self.tip, &selection, Reuse::Never)?,
            ];
        }
        let parents = self.parents.iter().filter(|_| self.is_thorough || is_unsteady);
        let at_parents: Vec<SuiteRun> = parents
            .map(|&tree| self.run(engine, run, tree, &selection, Reuse::Never))
            .collect::<Result<_>>()?;
        for failure in failures.iter_mut().filter(|failure| failure.blame == Blame::New) {
            let failed_before = |before: &SuiteRun| before.outcome(&failure.id) == Some(Outcome::Failed);
            if !at_tip.iter().all(|again| fails(again, &failure.id)) || at_parents.iter().any(failed_before) {
                failure.blame = Blame::Flaky;
                engine.forget(&run.suite, self.tip)?;
            }
        }
        Ok(())
    }
}

/// The least that runs the failures which are still blamed; `None` if there are none.
fn selection(run: &SuiteRun, failures: &[Failure]) -> Option<Selection> {
    let blamed: Vec<&TestId> =
        failures.iter().filter(|failure| failure.blame == Blame::New).map(|failure| &failure.id).collect();
    let is_broad = blamed.len() > 100
        || blamed.contains(&&run.own_id())
        || run.suite.runner.name() == "cargo" && blamed.iter().any(|id| id.names.is_empty());
    (!blamed.is_empty()).then(|| match is_broad {
        true => run.to_repeat.clone(),
        false => Selection::only(blamed.into_iter().map(SourceTest::covering)),
    })
}
