//! Comparing failures with the trees before a change, and confirming results by running them again.

#[cfg(test)]
mod tests;

use anyhow::Result;

use super::evidence::{self, Gap};
use super::{Conditions, Engine, Reuse, SuiteRun, TreeResults, describe};
use crate::change::Change;
use crate::cycle::TestIndex;
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::lang::Language;
use crate::runner::{Outcome, RunOptions, TestResult};
use crate::test_id::{Selection, SourceTest, TestId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blame {
    New,
    Inherited,
    /// It gave another result when it was run again.
    Flaky,
    /// It did no better before, which excuses the test and leaves the change without evidence.
    Untested(Gap),
}

pub(crate) struct Failure {
    pub(crate) id: TestId,
    pub(crate) result: TestResult,
    pub(crate) blame: Blame,
}

impl Failure {
    /// `tree` is the one that it failed on.
    pub(crate) fn finding(&self, test_index: &TestIndex<'_>, tree: Oid) -> Result<Finding> {
        let Self { id, result, blame } = self;
        let finding = match blame {
            Blame::Flaky => flickers(Rule::Flaky, id),
            Blame::Inherited => {
                let message = format!("as before, {}", describe(id, result));
                Finding::new(Rule::InheritedFailure, message, "it is not this change's fault")
            }
            Blame::New => {
                let next = "make it pass; a new test that is meant to fail goes in a commit labelled `red:`";
                Finding::new(Rule::NewFailure, describe(id, result), next)
            }
            Blame::Untested(gap) => gap.finding(&describe(id, result)),
        };
        Ok(match test_index.locate(tree, id)? {
            Some(test) => finding.at(&test.path, test_index.line_of(tree, &test)?).about(id),
            None if test_index.classifier.repo.entry(tree, id.unit.as_ref())?.is_some() => {
                finding.at(id.unit.as_ref(), None).about(id)
            }
            None => finding.about(id),
        })
    }
}

/// Says that a test gave two results on one tree.
pub(crate) fn flickers(rule: Rule, test: &TestId) -> Finding {
    let message = format!("{test} flickers: it gave another result when it was run again");
    Finding::new(rule, message, "make it independent of time, chance and other tests").about(test)
}

/// What failures are compared with.
pub(crate) struct Baseline<'b> {
    /// The change that the tests should guard; `None` where a tree is judged for itself.
    pub(crate) change: Option<&'b Change>,
    pub(crate) parents: &'b [Oid],
    /// The tree from before a stretch in which tests could not load. It stands in for a parent that cannot.
    pub(crate) earlier: Option<Oid>,
    /// That stretch is over, so a test that is still broken has no excuse.
    pub(crate) loads_again: bool,
    pub(crate) reuse: Reuse,
    /// Run a new failure again on the parents too.
    pub(crate) is_thorough: bool,
}

impl<'b> Baseline<'b> {
    pub(crate) fn new(change: Option<&'b Change>, parents: &'b [Oid], reuse: Reuse) -> Self {
        Self { change, parents, earlier: None, loads_again: false, reuse, is_thorough: false }
    }
}

/// The trials that comparing and confirming ask for. Tests script them.
trait Trials {
    /// Runs the suite of `like` on a tree.
    fn run(
        &mut self,
        like: &SuiteRun,
        tree: Oid,
        selection: &Selection,
        conditions: Conditions<'_>,
    ) -> Result<SuiteRun>;

    fn forget(&self, run: &SuiteRun) -> Result<()>;
}

impl Trials for Engine<'_> {
    fn run(
        &mut self,
        like: &SuiteRun,
        tree: Oid,
        selection: &Selection,
        conditions: Conditions<'_>,
    ) -> Result<SuiteRun> {
        self.run_suite(&like.suite, tree, selection, conditions)
    }

    fn forget(&self, run: &SuiteRun) -> Result<()> {
        Engine::forget(self, run)
    }
}

impl Engine<'_> {
    /// Says of each failure that is not `excused` whether it is new, and whether the change is left without
    /// evidence. Parents are run only for the tests that failed.
    pub(crate) fn compare(
        &mut self,
        results: &TreeResults,
        baseline: &Baseline<'_>,
        excused: &dyn Fn(&TestId) -> bool,
    ) -> Result<Vec<Failure>> {
        let mut all = Vec::new();
        for run in results.runs.iter().filter(|run| !run.is_silent()) {
            let mut failures = baseline.failures(self, run, excused)?;
            if let Some(change) = baseline.change {
                evidence::mark_gaps(self, change, baseline.parents, results, run, &mut failures)?;
            }
            all.extend(failures);
        }
        Ok(all)
    }

    /// Runs the same tests as `with` on another tree, with the same names for their cases.
    pub(crate) fn contrast(
        &mut self,
        with: &SuiteRun,
        tree: Oid,
        selection: &Selection,
        conditions: Conditions<'_>,
    ) -> Result<SuiteRun> {
        let mut without =
            self.run_suite(&with.suite, tree, selection, Conditions { seeks_clues: false, ..conditions })?;
        without.name_cases_as_in(with);
        Ok(without)
    }

    /// Repeats each of `runs` in turn for `selection`, whatever is stored. Returns those of `tests` that gave
    /// another result.
    pub(crate) fn confirm<'t>(
        &mut self,
        runs: &[&SuiteRun],
        selection: &Selection,
        tests: &[&'t TestId],
    ) -> Result<Vec<&'t TestId>> {
        unsteady(self, runs, selection, tests)
    }
}

fn unsteady<'t>(
    trials: &mut dyn Trials,
    runs: &[&SuiteRun],
    selection: &Selection,
    tests: &[&'t TestId],
) -> Result<Vec<&'t TestId>> {
    let mut agrees = vec![true; tests.len()];
    for first in runs {
        let again = repeat(trials, first, first.tree, selection)?.run;
        let ending = |run: &SuiteRun, id| run.report.result(id).map(|it| (it.outcome, it.is_assertion));
        for (id, agrees) in tests.iter().zip(&mut agrees) {
            // A pass counts only in a run that went right.
            let is_spoilt = again.report.problem.is_some() && first.report.problem.is_none();
            *agrees &= ending(first, id) == ending(&again, id)
                && !(is_spoilt && again.outcome(id) == Some(Outcome::Passed));
        }
    }
    let unsteady = Vec::from_iter(tests.iter().zip(agrees).filter(|(_, agrees)| !agrees).map(|(id, _)| *id));
    if !unsteady.is_empty() {
        runs.iter().try_for_each(|run| trials.forget(run))?;
    }
    Ok(unsteady)
}

struct Repeated {
    run: SuiteRun,
    /// Some of its cases had other names than in the first run.
    has_random_names: bool,
}

/// A fresh run of the suite of `first`, with the same names for its cases.
fn repeat(trials: &mut dyn Trials, first: &SuiteRun, tree: Oid, selection: &Selection) -> Result<Repeated> {
    let purpose = if tree == first.tree { "again, to confirm" } else { "again before the commit" };
    let options = RunOptions { skips_types: first.skips_types, ..RunOptions::default() };
    let conditions = Conditions {
        timeout: first.timeout,
        options,
        seeks_clues: false,
        ..Conditions::new(purpose, Reuse::Never)
    };
    let mut run = trials.run(first, tree, selection, conditions)?;
    Ok(Repeated { has_random_names: tree == first.tree && run.name_cases_as_in(first), run })
}

fn fails(run: &SuiteRun, id: &TestId) -> bool {
    run.outcome(id).is_some_and(Outcome::is_failure)
}

impl Baseline<'_> {
    fn failures(
        &self,
        trials: &mut dyn Trials,
        run: &SuiteRun,
        excused: &dyn Fn(&TestId) -> bool,
    ) -> Result<Vec<Failure>> {
        let blamed = run.report.failures().filter(|(id, result)| !excused(id) && !result.only_repeats);
        let mut failures = Vec::from_iter(blamed.map(|(id, it)| Failure {
            id: id.clone(),
            result: it.clone(),
            blame: Blame::New,
        }));
        self.find_inherited(trials, run, &mut failures)?;
        self.find_flaky(trials, run, &mut failures)?;
        Ok(failures)
    }

    /// "It failed before too" is believed only from a run that this process made.
    fn find_inherited(
        &self,
        trials: &mut dyn Trials,
        run: &SuiteRun,
        failures: &mut [Failure],
    ) -> Result<()> {
        let Some(selection) = still_blamed(run, failures) else { return Ok(()) };
        let conditions = Conditions::new("before the commit", self.reuse.min(Reuse::IfPassing));
        for &parent in self.parents {
            let before = trials.run(run, parent, &selection, conditions)?;
            for failure in failures.iter_mut().filter(|it| it.blame == Blame::New && fails(&before, &it.id)) {
                let could_not_load = before.outcome(&failure.id) == Some(Outcome::Broken);
                let is_same = before.report.results.contains_key(&failure.id)
                    && failure.result.outcome == Outcome::Broken;
                let stand_in = self.earlier.filter(|_| could_not_load && (self.loads_again || !is_same));
                let earlier =
                    stand_in.map(|tree| trials.run(run, tree, &selection, conditions)).transpose()?;
                if earlier.is_none_or(|earlier| fails(&earlier, &failure.id)) {
                    failure.blame = Blame::Inherited;
                }
            }
        }
        Ok(())
    }

    /// Nobody is blocked by a stored result, or by one run of a test that flickers.
    fn find_flaky(&self, trials: &mut dyn Trials, run: &SuiteRun, failures: &mut [Failure]) -> Result<()> {
        let Some(mut selection) = still_blamed(run, failures) else { return Ok(()) };
        let mut at_tip = vec![repeat(trials, run, run.tree, &selection)?];
        let is_unsteady = failures.iter().any(|it| it.blame == Blame::New && !fails(&at_tip[0].run, &it.id));
        if is_unsteady && selection != run.to_repeat && !at_tip[0].run.report.is_whole {
            // It may fail only after some other test. Twice, so that a test that alternates is seen to.
            selection.clone_from(&run.to_repeat);
            at_tip =
                vec![repeat(trials, run, run.tree, &selection)?, repeat(trials, run, run.tree, &selection)?];
        }
        let has_random_names = at_tip.iter().any(|again| again.has_random_names);
        let mut at_parents = Vec::new();
        for &parent in self.parents.iter().filter(|_| self.is_thorough || is_unsteady || has_random_names) {
            let mut before = repeat(trials, run, parent, &selection)?.run;
            if has_random_names {
                before.name_cases_as_in(run);
            }
            at_parents.push(before);
        }
        for failure in failures.iter_mut().filter(|failure| failure.blame == Blame::New) {
            let failed_before = at_parents.iter().any(|it| it.outcome(&failure.id) == Some(Outcome::Failed));
            // A run that the machine spoilt takes nothing from the failure that was seen.
            let is_steady =
                at_tip.iter().all(|again| fails(&again.run, &failure.id) || again.run.is_silent());
            if is_steady && failed_before && has_random_names {
                failure.blame = Blame::Inherited;
            } else if !is_steady || failed_before {
                failure.blame = Blame::Flaky;
                trials.forget(run)?;
            }
        }
        Ok(())
    }
}

/// The least that runs the failures which are still blamed; `None` if there are none.
fn still_blamed(run: &SuiteRun, failures: &[Failure]) -> Option<Selection> {
    let blamed = Vec::from_iter(failures.iter().filter(|it| it.blame == Blame::New));
    let is_broad = blamed.len() > 100
        || blamed.iter().any(|it| it.id == run.own_id())
        || run.suite.runner.capabilities().builds_crates && blamed.iter().any(|it| it.id.names.is_empty());
    // A broken title may be that of a group whose hook failed, which no filter on tests' names selects.
    let covering = |it: &Failure| {
        let has_title = Language::says(it.id.unit.as_ref(), |facts| facts.tests_have_titles);
        match has_title && it.result.outcome == Outcome::Broken {
            true => SourceTest::whole_file(&it.id.unit),
            false => SourceTest::covering(&it.id),
        }
    };
    (!blamed.is_empty()).then(|| match is_broad {
        true => run.to_repeat.clone(),
        false => Selection::only(blamed.into_iter().map(covering)),
    })
}
