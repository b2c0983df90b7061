//! What trials showed: of one suite, and of all the suites that were run on one tree.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, bail};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::TrialRequest;
use super::clues::Clues;
use super::copies::Original;
use super::needs::Needs;
use super::renew::Outdated;
use crate::finding::{Finding, Rule, and_more};
use crate::git::Oid;
use crate::lang::is_feature;
use crate::memo::grouped;
use crate::process::Exit;
use crate::runner::{Outcome, Reach, Report, RunProblem, Suite, TestResult};
use crate::test_id::{Reported, Selection, SourceTest, TestId};

/// The next step of a note about a sandbox.
pub(crate) const NOTHING_TO_DO: &str =
    "if a result surprises you, `git stdd doctor` tries the tests in a sandbox";

/// What is stored of one run of a suite.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) report: Report,
    pub(crate) reach: Reach,
    /// The time that the tests took, without builds.
    pub(crate) duration: Duration,
    /// In bytes, where there was a limit to watch.
    pub(crate) peak_memory: u64,
    /// What the reader should know about the sandbox, such as dependencies that may not fit.
    pub(crate) notes: Vec<String>,
    /// Ignored files that were copied from the checkout, apart from installed packages.
    pub(crate) borrowed: Vec<String>,
    /// Those of them that do not belong to the tree.
    pub(super) outdated: Vec<Outdated>,
    /// What it was given besides the tree and the usual loans.
    pub(super) needs: Needs,
    /// Which of the builds among those failed, or did not make its output.
    pub(super) failed_build: Option<usize>,
    #[serde(skip)]
    pub(super) clues: Clues,
    /// A digest of the names of the files in which clues were sought.
    pub(super) searched: Option<String>,
    /// Ignored files that a failure names, and that we could neither borrow nor build.
    pub(super) lacking: Vec<String>,
    /// The setting that would give the sandbox what it lacked, as a next step.
    pub(crate) cure: Option<String>,
    /// The files that say which packages the tree wants, where it got the checkout's instead.
    pub(super) dependency_files: Vec<String>,
    /// All that was copied, as it was then.
    pub(super) originals: Vec<Original>,
    /// How each test command ended and what it printed. Only a trial that had to be fresh keeps this.
    #[serde(skip)]
    pub(crate) transcript: Vec<(Exit, String)>,
    #[serde(skip)]
    pub(crate) is_cached: bool,
}

/// A trial, with what was asked of it. A suite that cannot be built or finished has a failure of its own in
/// the report.
#[derive(Clone)]
pub(crate) struct SuiteRun {
    pub(crate) suite: Suite,
    pub(crate) tree: Oid,
    pub(crate) selection: Selection,
    /// What to run to see all its failures again. It differs only where a budget ended the run.
    pub(super) to_repeat: Selection,
    pub(super) timeout: Option<Duration>,
    pub(super) skips_types: bool,
    /// Its reach was asked for, and its runner can show that.
    pub(crate) was_watched: bool,
    trial: Trial,
}

impl std::ops::Deref for SuiteRun {
    type Target = Trial;

    fn deref(&self) -> &Trial {
        &self.trial
    }
}

/// "a::b fails: its message", on one line.
pub(crate) fn describe(test: &TestId, result: &TestResult) -> String {
    let headline = result.message.to_string().lines().take(3).collect::<Vec<_>>().join(" ");
    let colon = if headline.is_empty() { "" } else { ": " };
    format!("{test} {}{colon}{headline}", result.outcome.verb())
}

/// A test's name without the parts that can be random: its arguments, and each word that has a digit.
fn steady_part(id: &TestId) -> (&str, Vec<String>) {
    static VARIABLE: LazyLock<Regex> = crate::pattern!(r"\[.*|[[:word:]-]*[0-9][[:word:]-]*");
    (&id.unit, id.names.iter().map(|name| VARIABLE.replace_all(name, "#").into_owned()).collect())
}

impl SuiteRun {
    pub(super) fn new(request: TrialRequest<'_>, trial: Trial) -> Self {
        let TrialRequest { suite, tree, selection, conditions } = request;
        let (suite, selection, to_repeat) = (suite.clone(), selection.clone(), selection.clone());
        let (timeout, skips_types) = (conditions.timeout, conditions.options.skips_types);
        let mut run = Self {
            suite,
            tree,
            selection,
            to_repeat,
            timeout,
            skips_types,
            was_watched: !conditions.watched.is_empty(),
            trial,
        };
        let own = run.report.problem.as_ref().and_then(|problem| match problem {
            RunProblem::TimedOut(_) => Some(TestResult::new(Outcome::TimedOut, &problem.to_string())),
            _ if run.is_silent() => None,
            _ => Some(TestResult::new(Outcome::Broken, &problem.to_string())),
        });
        run.trial.report.results.extend(own.map(|result| (run.own_id(), result)));
        run
    }

    /// Gives each case whose name holds a random value the name that it had in `other`, a run of the same
    /// tests. Failures are paired with failures first. Returns whether there was any.
    pub(super) fn name_cases_as_in(&mut self, other: &Self) -> bool {
        let unmatched = |one: &Report, other: &Report| {
            let mut own =
                Vec::from_iter(one.results.iter().filter(|(id, _)| !other.results.contains_key(id)));
            own.sort_by_key(|(_, result)| !result.outcome.is_failure());
            Vec::from_iter(own.into_iter().map(|(id, _)| id.clone()).filter(|id| !id.names.is_empty()))
        };
        let ours = unmatched(&self.report, &other.report);
        if ours.is_empty() {
            return false;
        }
        let theirs = unmatched(&other.report, &self.report);
        let mut names = grouped(theirs.iter().rev().map(|id| (steady_part(id), id)));
        let pairs =
            Vec::from_iter(ours.iter().filter_map(|id| Some((id, names.get_mut(&steady_part(id))?.pop()?))));
        let results = &mut self.trial.report.results;
        for &(ours, theirs) in &pairs {
            let result = results.remove(ours);
            results.extend(result.map(|result| (theirs.clone(), result)));
        }
        !pairs.is_empty()
    }

    pub(crate) fn is_of(&self, suite: &Suite) -> bool {
        self.suite.identity() == suite.identity()
    }

    /// Whether its report names tests as the source does.
    pub(crate) fn names_tests(&self) -> bool {
        !self.report.from_console && self.suite.runner.capabilities().names_tests
    }

    /// Whether some test passed and nothing went wrong.
    pub(crate) fn passes(&self) -> bool {
        self.flaw().is_none() && self.report.with(Outcome::Passed).next().is_some()
    }

    /// Its first failure, or else what went wrong with it, on one line.
    pub(crate) fn flaw(&self) -> Option<String> {
        let own = self.own_id();
        let failures = Vec::from_iter(self.report.failures().filter(|(id, _)| **id != own));
        let failure = failures.first().map(|(id, result)| describe(id, result) + &and_more(failures.len()));
        failure.or(self.report.problem.as_ref().map(RunProblem::to_string))
    }

    /// An installed copy of the project's code that the tests may have used in place of the sandbox's.
    pub(crate) fn stale_copy(&self) -> Option<&str> {
        self.report.stale.first().filter(|_| self.suite.settings.build.is_none()).map(String::as_str)
    }

    /// The next step for a run that failed.
    pub(crate) fn cure_or<'r>(&'r self, otherwise: &'r str) -> &'r str {
        self.cure.as_deref().unwrap_or(otherwise)
    }

    /// Fails if the runner is not installed, which is an error and never a verdict.
    pub(crate) fn require_runner(&self) -> Result<()> {
        if let Some(RunProblem::NotInstalled(detail)) = &self.report.problem {
            let suite = &self.suite;
            let next = self.cure_or(
                "install the project's test dependencies, or set `setup` or `command` in .stdd.toml",
            );
            bail!("cannot run {suite}: it is not installed ({detail}); {next}");
        }
        Ok(())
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

    /// Whether it gave no results that mean anything.
    pub(crate) fn is_silent(&self) -> bool {
        use RunProblem::{BuildFailed, StatusDisagrees, TimedOut};
        !matches!(self.report.problem, None | Some(TimedOut(_) | BuildFailed(_) | StatusDisagrees(_)))
    }
}

#[derive(Clone, Default)]
pub(crate) struct TreeResults {
    pub(crate) runs: Vec<SuiteRun>,
    /// Some tests did not fit a hook's budget.
    pub(crate) is_cut: bool,
}

/// The tests that are known to exist, with what each did when it last ran.
pub(crate) type KnownTests = BTreeMap<TestId, Outcome>;

pub(crate) type Cases<'o> = Vec<(&'o TestId, &'o TestResult)>;

impl TreeResults {
    /// Whether some tests ran with code that was generated from another version of this file.
    pub(crate) fn is_outdated(&self, source: &str) -> bool {
        self.runs.iter().flat_map(|run| &run.outdated).any(|it| it.source == source)
    }

    pub(crate) fn of(runs: Vec<SuiteRun>) -> Self {
        Self { runs, is_cut: false }
    }

    pub(crate) fn require_runners(self) -> Result<Self> {
        self.runs.iter().try_for_each(SuiteRun::require_runner).map(|()| self)
    }

    pub(crate) fn suites(&self) -> impl Iterator<Item = &Suite> {
        self.runs.iter().map(|run| &run.suite)
    }

    /// Whether some suite gave no results that mean anything.
    pub(crate) fn has_silent_run(&self) -> bool {
        self.runs.iter().any(SuiteRun::is_silent)
    }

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

    /// Whether a test passed in a run whose exit status agrees.
    pub(crate) fn passed(&self, id: &TestId) -> bool {
        let mut sound = self.runs.iter().filter(|run| run.report.problem.is_none());
        sound.any(|run| run.report.results.get(id).is_some_and(|result| result.outcome == Outcome::Passed))
    }

    /// The cases of a test, or else whatever kept it from running.
    pub(crate) fn cases(&self, test: &SourceTest) -> Cases<'_> {
        self.cases_among(test, self.results().filter(|(id, _)| test.matches(id)).collect())
    }

    /// [`Self::cases`], for asking about many tests.
    pub(crate) fn cases_of_each<'o>(&'o self) -> impl Fn(&SourceTest) -> Cases<'o> {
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
        // Scenarios may be left to a command that is no suite's.
        let names_its_kind = |run: &SuiteRun| {
            !is_feature(&test.path) || run.report.results.keys().any(|id| is_feature(&id.unit))
        };
        let names_tests = |run: &SuiteRun| run.names_tests() && !run.is_silent() && names_its_kind(run);
        !test.names.is_empty()
            && self.runs.iter().any(|run| run.suite.may_hold(test) && names_tests(run) && asked(run))
    }

    /// Lists the tests that ran, and those from `before` that a failure to load hides, so that they cannot
    /// vanish meanwhile.
    pub(crate) fn known_tests(&self, before: &KnownTests) -> KnownTests {
        let is_blind = self.has_silent_run();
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
                let next = match problem {
                    RunProblem::Machine(_) => {
                        "free some disk space or memory, or find what sent the signal, and run this again"
                    }
                    _ => run.cure_or(
                        "make the test command run and report in a fresh clone; `git stdd doctor` tries it",
                    ),
                };
                findings.push(Finding::new(Rule::NoReport, format!("{}: {problem}", run.suite), next));
            }
            if let Some(shortfall) = run.report.low_coverage.as_ref().filter(|_| run.passes()) {
                let message = format!("{}: the test command fails, since {shortfall}", run.suite);
                findings.push(Finding::new(Rule::NoReport, message, "add tests for the code that none runs"));
            }
            if let Some(copy) = run.stale_copy() {
                let message = format!("{} may have tested an installed copy of the code: {copy}", run.suite);
                let next = "install the project as editable, or set `build` in .stdd.toml";
                findings.push(Finding::new(Rule::Inconclusive, message, next));
            }
            findings
                .extend(run.notes.iter().map(|note| Finding::new(Rule::Environment, note, NOTHING_TO_DO)));
        }
        findings
    }
}
