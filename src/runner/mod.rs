//! Running tests and reading what happened. A file per runner.

mod bun;
mod cargo;
mod command;
mod console;
mod detect;
mod go;
mod jest;
mod junit;
mod mocha;
mod node_test;
#[cfg(test)]
mod properties;
mod pytest;
mod python;
mod run;
mod script;
mod suite;
mod unittest;
mod vitest;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use console::lacks_program;
pub(crate) use detect::{QA_SCRIPT, suites};
pub(crate) use python::{PYTEST_SETTINGS, SUPPORT_MODULE, install_support, isolate, project_environment};
pub(crate) use run::{CargoScope, Environment, Run, RunOptions, Shuffle, quote, with_files};
pub(crate) use suite::{Suite, affected};

use crate::lang::Language;
use crate::process::Exit;
use crate::redact;
use crate::secret;
use crate::test_id::TestId;

/// Tried in this order when a command is matched to its runner.
pub(crate) const RUNNERS: &[&dyn Runner] = &[
    &cargo::Cargo,
    &pytest::Pytest,
    &unittest::Unittest,
    &vitest::Vitest,
    &jest::Jest,
    &mocha::Mocha,
    &node_test::NodeTest,
    &bun::Bun,
    &go::Go,
    &junit::Junit,
    &command::Plain,
];

/// What the engine and the gates may ask of a runner.
#[derive(Clone, Copy, Default)]
pub(crate) struct Capabilities {
    /// The names in its reports can be linked to the tests in the source.
    pub(crate) names_tests: bool,
    /// It runs a file's tests in the order of the source, so shuffling them means rewriting the file.
    pub(crate) follows_source_order: bool,
    /// It builds a test program for each crate, so nothing fails to load, and it honours [`CargoScope`].
    pub(crate) builds_crates: bool,
    /// Its tests run in Python, with the project's virtual environment.
    pub(crate) uses_python: bool,
}

pub(crate) trait Runner: Sync {
    /// As the `runner` setting spells it.
    fn name(&self) -> &'static str;

    fn language(&self) -> Option<Language>;

    fn capabilities(&self) -> Capabilities {
        Capabilities { names_tests: self.language().is_some(), ..Capabilities::default() }
    }

    /// Whether this shell text starts the runner.
    fn is_started_by(&self, command: &str) -> bool;

    /// The files whose change may change a result with no change to the tree, such as a compiler.
    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf>;

    fn run(&self, run: &mut Run<'_>) -> Result<Report>;
}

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
    pub(crate) message: String,
    /// The test's own check failed, as opposed to something crashing on the way there.
    pub(crate) is_assertion: bool,
}

impl TestResult {
    pub(crate) fn new(outcome: Outcome, message: &str) -> Self {
        let message = secret::mask(&anstream::adapter::strip_str(message).to_string());
        let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
        let message = lines.take(6).collect::<Vec<_>>().join("\n").chars().take(600).collect();
        Self { outcome, message, is_assertion: false }
    }

    fn asserted_if(self, is_assertion: bool) -> Self {
        Self { is_assertion: is_assertion && self.outcome == Outcome::Failed, ..self }
    }
}

/// Why a run says nothing that can be relied on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RunProblem {
    NotInstalled(String),
    BuildFailed(String),
    NoReport(String),
    /// The exit status and the report contradict each other.
    StatusDisagrees(String),
    TimedOut(u64),
    /// This file was loaded from the user's checkout.
    ForeignCode(String),
}

impl std::fmt::Display for RunProblem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotInstalled(detail) => {
                write!(out, "the test runner is not installed: {}", redact::output(detail))
            }
            Self::BuildFailed(detail) => write!(out, "the build failed: {}", redact::output(detail)),
            Self::NoReport(detail) => {
                write!(out, "the test command wrote no report: {}", redact::output(detail))
            }
            Self::StatusDisagrees(detail) => write!(out, "the test command {detail}"),
            Self::TimedOut(seconds) => write!(out, "the tests timed out after {seconds} s"),
            Self::ForeignCode(path) => {
                write!(out, "the tests loaded {path} from your checkout, not from the sandbox")
            }
        }
    }
}

/// What one run of a suite showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    #[serde(with = "as_list")]
    pub(crate) results: BTreeMap<TestId, TestResult>,
    pub(crate) problem: Option<RunProblem>,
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
}

impl Report {
    pub(crate) fn with_problem(problem: RunProblem) -> Self {
        Self { problem: Some(problem), ..Self::default() }
    }

    /// Tests that share a name get a number, so that a pass never hides a failure.
    fn add(&mut self, mut id: TestId, result: TestResult) {
        if let Some(name) = id.names.last().cloned() {
            let mut number = 1;
            while self.results.contains_key(&id) {
                number += 1;
                id.names.pop();
                id.names.push(format!("{name} #{number}"));
            }
        }
        self.results.entry(id).or_insert(result);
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

    /// A pass counts only in a run whose exit status agrees with its report.
    fn reconcile(mut self, run: &Run<'_>, exit: Exit, output: &str) -> Self {
        let has_failures = self.failures().next().is_some();
        let problem = match exit {
            Exit::TimedOut => RunProblem::TimedOut(run.timeout.as_secs()),
            Exit::Code(0) if has_failures => {
                RunProblem::StatusDisagrees("exited with 0, though tests failed".into())
            }
            Exit::Code(0) => return self,
            _ if has_failures || self.results.is_empty() => return self,
            _ => RunProblem::StatusDisagrees(format!("failed, though no test did: {}", last_lines(output))),
        };
        self.problem.get_or_insert(problem);
        self
    }
}

/// The end of some output, on one line, for saying what went wrong.
pub(crate) fn last_lines(output: &str) -> String {
    let lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut last: Vec<String> =
        lines.rev().take(4).map(|line| secret::mask(line).chars().take(200).collect()).collect();
    last.reverse();
    if last.is_empty() { "it printed nothing".to_owned() } else { last.join(" | ") }
}

fn on_path(programs: &[&str]) -> Vec<PathBuf> {
    programs.iter().filter_map(|program| which::which(program).ok()).collect()
}

/// JSON keys are strings, and test ids are not.
mod as_list {
    use super::{BTreeMap, Deserialize, TestId, TestResult};

    type Results = BTreeMap<TestId, TestResult>;

    pub(super) fn serialize<S: serde::Serializer>(results: &Results, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(results)
    }

    pub(super) fn deserialize<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Results, D::Error> {
        Ok(Vec::<(TestId, TestResult)>::deserialize(input)?.into_iter().collect())
    }
}
