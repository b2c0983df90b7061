//! What a run of tests showed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::redact::Output;
use crate::secret;
use crate::test_id::TestId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Passed,
    /// On behaviour: an assertion, or an error raised inside the code under test.
    Failed,
    /// Before it got there: an import, a compile error, a missing name or fixture.
    Broken,
    Skipped,
    TimedOut,
}

impl Outcome {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Broken | Self::TimedOut)
    }

    /// Completes "the test …".
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Passed => "passes",
            Self::Failed => "fails",
            Self::Broken => "is broken",
            Self::Skipped => "is skipped",
            Self::TimedOut => "times out",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub(crate) outcome: Outcome,
    pub(crate) message: Output,
    /// The test's own check failed, as opposed to something crashing on the way there.
    pub(crate) is_assertion: bool,
    /// It is broken only because we cannot tell why it did not pass, so it is evidence of nothing.
    #[serde(default)]
    pub(crate) is_unknown: bool,
    /// It failed in a way that we cannot tell from reaching for a missing name.
    #[serde(default)]
    pub(crate) is_unexplained: bool,
    /// It carries scenarios, and its failure says no more than theirs do.
    #[serde(default)]
    pub(crate) only_repeats: bool,
}

impl TestResult {
    pub(crate) fn new(outcome: Outcome, message: &str) -> Self {
        let message = secret::mask(&anstream::adapter::strip_str(message).to_string());
        let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
        let message: String = lines.take(6).collect::<Vec<_>>().join("\n").chars().take(600).collect();
        Self {
            outcome,
            message: message.into(),
            is_assertion: false,
            is_unknown: false,
            is_unexplained: false,
            only_repeats: false,
        }
    }

    pub(super) fn passed() -> Self {
        Self::new(Outcome::Passed, "")
    }

    pub(super) fn skipped() -> Self {
        Self::new(Outcome::Skipped, "")
    }
}

/// Why a run says nothing that can be relied on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RunProblem {
    NotInstalled(Output),
    /// No test could start: the build failed, a manifest does not parse, or the runner died.
    BuildFailed(Output),
    NoReport(Output),
    /// The exit status and the report contradict each other.
    StatusDisagrees(String),
    /// The command failed, though no test did.
    FailedOutsideTests(Output),
    TimedOut(u64),
    /// This file was loaded from the user's checkout.
    ForeignCode(String),
    /// A full disk, a lack of memory or a signal from outside spoilt the run.
    Machine(String),
}

impl std::fmt::Display for RunProblem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotInstalled(detail) => write!(out, "the test runner is not installed: {detail}"),
            Self::BuildFailed(detail) => write!(out, "the build failed: {detail}"),
            Self::NoReport(detail) => write!(out, "the test command wrote no report: {detail}"),
            Self::StatusDisagrees(detail) => write!(out, "the test command {detail}"),
            Self::FailedOutsideTests(detail) => {
                write!(out, "the test command failed, though no test did: {detail}")
            }
            Self::TimedOut(seconds) => write!(out, "the tests timed out after {seconds} s"),
            Self::Machine(what) => write!(out, "the machine failed during the tests: {what}"),
            Self::ForeignCode(path) => {
                write!(out, "the tests loaded {path} from your checkout, not from the sandbox")
            }
        }
    }
}

/// What one run of a suite showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    #[serde(serialize_with = "to_list", deserialize_with = "from_list")]
    pub(crate) results: BTreeMap<TestId, TestResult>,
    pub(crate) problem: Option<RunProblem>,
    /// How far the whole suite's coverage is below the project's threshold. It takes nothing from the results.
    #[serde(default)]
    pub(crate) low_coverage: Option<String>,
    /// Installed or prebuilt copies of the project's own code that the tests may have used.
    pub(crate) stale: Vec<String>,
    /// The whole command counts as one test, since it gives no report.
    pub(crate) from_console: bool,
    /// The runner could not be told to run less than everything.
    pub(crate) is_whole: bool,
    /// Files outside the tree that the results depend on.
    pub(crate) inputs: Vec<String>,
    /// Files in the tree, and lines.
    pub(crate) compile_errors: Vec<(PathBuf, usize)>,
    /// A type checker kept tests from running that could run without it.
    #[serde(default)]
    pub(crate) has_type_errors: bool,
    /// The order in which each process ran its tests, where the runner shuffled them and cannot reverse that.
    #[serde(skip)]
    pub(crate) shuffles: Vec<Vec<TestId>>,
}

impl Report {
    pub(crate) fn with_problem(problem: RunProblem) -> Self {
        Self { problem: Some(problem), ..Self::default() }
    }

    /// Adds a result. Tests that share a name get a number, so that a pass never hides a failure.
    pub(super) fn add(&mut self, id: TestId, result: impl Into<TestResult>) {
        self.results.entry(self.unused_name(id)).or_insert(result.into());
    }

    /// The name that this test would get if it were added.
    pub(super) fn unused_name(&self, mut id: TestId) -> TestId {
        if let Some(name) = id.names.last().cloned() {
            let mut number = 1;
            while self.results.contains_key(&id) {
                number += 1;
                id.names.pop();
                id.names.push(format!("{name} #{number}"));
            }
        }
        id
    }

    /// Adds the results and the problem of another command of the same run.
    pub(super) fn merge(&mut self, other: Self) {
        self.results.extend(other.results);
        self.problem = self.problem.take().or(other.problem);
    }

    /// Rewrites each message.
    pub(crate) fn reword(&mut self, change: impl Fn(&str) -> String) {
        use RunProblem::{BuildFailed, FailedOutsideTests, NoReport, NotInstalled};
        let of_run = match &mut self.problem {
            Some(NotInstalled(it) | BuildFailed(it) | NoReport(it) | FailedOutsideTests(it)) => Some(it),
            _ => None,
        };
        let messages = self.results.values_mut().map(|result| &mut result.message).chain(of_run);
        messages
            .filter(|it| it.unredacted().contains('/'))
            .for_each(|it| *it = change(it.unredacted()).into());
    }

    /// Whether any test got far enough to pass or to fail on behaviour.
    pub(crate) fn has_verdicts(&self) -> bool {
        self.results.values().any(|result| matches!(result.outcome, Outcome::Passed | Outcome::Failed))
    }

    /// A test's result, or that of the group or unit whose failure kept it from running.
    pub(crate) fn result(&self, id: &TestId) -> Option<&TestResult> {
        self.results.get(id).or_else(|| {
            let outer = (0..id.names.len()).rev().map(|count| TestId::new(&id.unit, &id.names[..count]));
            let mut found = outer.filter_map(|outer| self.results.get(&outer));
            found.find(|result| {
                matches!(result.outcome, Outcome::Broken | Outcome::TimedOut | Outcome::Skipped)
            })
        })
    }

    pub(crate) fn outcome(&self, id: &TestId) -> Option<Outcome> {
        self.result(id).map(|result| result.outcome)
    }

    pub(crate) fn with(&self, outcome: Outcome) -> impl Iterator<Item = &TestId> {
        self.results.iter().filter(move |(_, result)| result.outcome == outcome).map(|(id, _)| id)
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = (&TestId, &TestResult)> {
        self.results.iter().filter(|(_, result)| result.outcome.is_failure())
    }
}

/// Writes the results as a list, since JSON keys are strings and test ids are not.
fn to_list<S: Serializer>(results: &BTreeMap<TestId, TestResult>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(results)
}

fn from_list<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<TestId, TestResult>, D::Error> {
    Vec::<(TestId, TestResult)>::deserialize(input).map(BTreeMap::from_iter)
}
