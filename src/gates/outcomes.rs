//! The results of all the suites that were run on one tree.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use crate::engine::Trial;
use crate::finding::{Finding, Rule};
use crate::runner::{Outcome, Report, RunProblem, Suite, TestResult};
use crate::test_id::{Reported, Selection, SourceTest, TestId};

#[derive(Clone)]
pub(crate) struct SuiteRun {
    pub(crate) suite: Suite,
    pub(crate) selection: Selection,
    /// What to run to see all its failures again. It differs only where a budget ended the run.
    pub(crate) to_repeat: Selection,
    /// A suite that cannot be built or finished has a failure of its own in here.
    pub(crate) report: Report,
    pub(crate) notes: Vec<String>,
}

impl SuiteRun {
    pub(crate) fn new(suite: &Suite, selection: Selection, trial: Trial) -> Self {
        let to_repeat = selection.clone();
        let mut run =
            Self { suite: suite.clone(), selection, to_repeat, report: trial.report, notes: trial.notes };
        let outcome = match run.report.problem {
            Some(RunProblem::TimedOut(_)) => Some(Outcome::TimedOut),
            Some(RunProblem::BuildFailed(_) | RunProblem::StatusDisagrees(_)) => Some(Outcome::Broken),
            _ => None,
        };
        if let Some((outcome, problem)) = outcome.zip(run.report.problem.as_ref()) {
            run.report.results.insert(run.own_id(), TestResult::new(outcome, &problem.to_string()));
        }
        run
    }

    pub(crate) fn own_id(&self) -> TestId {
        TestId::of_unit(format!("the suite of {}", self.suite))
    }

    /// A test's result, or the failure that kept it from running.
    pub(crate) fn result(&self, id: &TestId) -> Option<&TestResult> {
        self.report.result(id).or_else(|| self.report.results.get(&self.own_id()))
    }

    pub(crate) fn outcome(&self, id: &TestId) -> Option<Outcome> {
        self.result(id).map(|result| result.outcome)
    }

    /// It gave no results that mean anything.
    pub(crate) fn is_silent(&self) -> bool {
        matches!(
            self.report.problem,
            Some(RunProblem::NoReport(_) | RunProblem::NotInstalled(_) | RunProblem::ForeignCode(_))
        )
    }
}

#[derive(Clone, Default)]
pub(crate) struct Outcomes {
    pub(crate) runs: Vec<SuiteRun>,
    /// Some tests did not fit a hook's budget.
    pub(crate) is_cut: bool,
}

/// The tests that are known to exist, with what each did when it last ran.
pub(crate) type KnownTests = BTreeMap<TestId, Outcome>;

pub(crate) type Cases<'o> = Vec<(&'o TestId, &'o TestResult)>;

impl Outcomes {
    pub(crate) fn results(&self) -> impl Iterator<Item = (&TestId, &TestResult)> {
        self.runs.iter().flat_map(|run| &run.report.results)
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = (&TestId, &TestResult)> {
        self.results().filter(|(_, result)| result.outcome.is_failure())
    }

    pub(crate) fn result(&self, id: &TestId) -> Option<&TestResult> {
        let may_hold = |run: &&SuiteRun| run.suite.may_hold(&SourceTest::covering(id));
        let reported = self.runs.iter().find_map(|run| run.report.result(id));
        reported.or_else(|| self.runs.iter().filter(may_hold).find_map(|run| run.result(id)))
    }

    pub(crate) fn outcome(&self, id: &TestId) -> Option<Outcome> {
        self.result(id).map(|result| result.outcome)
    }

    /// A pass counts only in a run whose exit status agrees.
    pub(crate) fn passed(&self, id: &TestId) -> bool {
        let mut sound = self.runs.iter().filter(|run| run.report.problem.is_none());
        sound.any(|run| run.report.results.get(id).is_some_and(|result| result.outcome == Outcome::Passed))
    }

    /// The cases of a test, or else whatever kept it from running.
    pub(crate) fn of(&self, test: &SourceTest) -> Cases<'_> {
        self.cases_among(test, self.results().filter(|(id, _)| test.matches(id)).collect())
    }

    /// [`Self::of`], for asking about many tests.
    pub(crate) fn of_each<'o>(&'o self) -> impl Fn(&SourceTest) -> Cases<'o> {
        let reported = LazyCell::new(|| Reported::new(self.results()));
        move |test| self.cases_among(test, reported.of(test))
    }

    fn cases_among<'o>(&'o self, test: &SourceTest, mut found: Cases<'o>) -> Cases<'o> {
        let is_case = |id: &TestId| {
            !id.names.is_empty()
                && (id.names.len() >= test.names.len() || id.unit != test.path.to_string_lossy())
        };
        if found.iter().any(|(id, _)| is_case(id)) {
            found.retain(|(id, _)| is_case(id));
        } else if found.is_empty() {
            let runs = self.runs.iter().filter(|run| run.suite.may_hold(test));
            found.extend(runs.filter_map(|run| run.report.results.get_key_value(&run.own_id())));
        }
        found
    }

    /// Whether this test would show in the results if its runner collected it.
    pub(crate) fn would_name(&self, test: &SourceTest) -> bool {
        let asked = |run: &SuiteRun| match &run.selection {
            Selection::All => !self.is_cut,
            Selection::Only(tests) => tests.contains(test),
        };
        let names_tests = |run: &SuiteRun| {
            !run.report.from_console && !run.is_silent() && run.suite.runner.language().is_some()
        };
        !test.names.is_empty()
            && self.runs.iter().any(|run| run.suite.may_hold(test) && names_tests(run) && asked(run))
    }

    /// A test hidden by a failure to load stays on the roster, so that it cannot vanish meanwhile.
    pub(crate) fn known_tests(&self, before: &KnownTests) -> KnownTests {
        let is_blind = self.runs.iter().any(SuiteRun::is_silent);
        let hidden =
            before.iter().filter(|(id, _)| is_blind || self.outcome(id).is_some_and(Outcome::is_failure));
        let ran =
            self.results().filter(|(id, result)| !id.names.is_empty() && result.outcome != Outcome::Skipped);
        hidden
            .map(|(id, outcome)| (id.clone(), *outcome))
            .chain(ran.map(|(id, result)| (id.clone(), result.outcome)))
            .collect()
    }

    pub(crate) fn summary(&self) -> String {
        let passed = self.results().filter(|(_, result)| result.outcome == Outcome::Passed).count();
        match self.failures().count() {
            _ if self.runs.is_empty() => "no tests to run".to_owned(),
            0 => format!("{passed} passed"),
            failing => format!("{passed} passed, {failing} failing"),
        }
    }

    /// A warning if every test was skipped, or there are none. `unchecked` says what that leaves unchecked.
    pub(crate) fn idleness(&self, unchecked: &str) -> Option<Finding> {
        let next = "add a test, or name the test command in .stdd.toml";
        (self.results().all(|(_, result)| result.outcome == Outcome::Skipped)).then(|| {
            Finding::new(Rule::NoTests, format!("no tests ran, so nothing checks {unchecked}"), next)
        })
    }

    /// Reports that are missing, and what the reader should know about the sandboxes.
    pub(crate) fn remarks(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for run in &self.runs {
            if let Some(problem) = run.report.problem.as_ref().filter(|_| run.is_silent()) {
                let next =
                    "make the test command run and report in a fresh clone; `git stdd doctor` tries it";
                findings.push(Finding::new(Rule::NoReport, format!("{}: {problem}", run.suite), next));
            }
            if let Some(copy) = run.report.stale.first().filter(|_| run.suite.settings.build.is_none()) {
                let message = format!("{} may have tested an installed copy of the code: {copy}", run.suite);
                findings.push(Finding::new(
                    Rule::Inconclusive,
                    message,
                    "install the project as editable, or set `build` in .stdd.toml",
                ));
            }
            findings.extend(
                run.notes.iter().map(|note| Finding::new(Rule::Environment, note, "see docs/sandboxes.md")),
            );
        }
        findings
    }
}
