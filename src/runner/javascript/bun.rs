//! `bun test`, read from the JUnit reports that our stand-in has it write.

use std::path::Path;

use anyhow::Result;

use crate::process::{Exit, Finished};
use crate::runner::contract::Run;
use crate::runner::errors::javascript::facts;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::junit_xml::{self, Case};
use crate::runner::report::{Outcome, Report, TestResult};
use crate::test_id::TestId;
use crate::{limit, store};

type Results = Vec<(TestId, TestResult)>;

/// Reads the results of each `bun test` that a step started. One that left no report has none.
pub(super) fn runs(run: &Run<'_>, step: usize) -> Result<Vec<Option<Results>>> {
    let names = store::entries(run.scratch).map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut names =
        Vec::from_iter(names.filter(|it| it.starts_with(&format!("bun-{step}-")) && it.ends_with(".folder")));
    names.sort_by_key(|name| (name.len(), name.clone()));
    let read = |name: &String| {
        let note = run.scratch.join(name);
        let (folder, report) = (run.read(&note), limit::REPORT.read_if_there(note.with_extension("xml"))?);
        let cases = report.and_then(|bytes| junit_xml::cases(&bytes).ok());
        Ok(cases.map(|cases| cases.iter().map(|case| result(run, Path::new(&folder), case)).collect()))
    };
    names.iter().map(read).collect()
}

fn result(run: &Run<'_>, folder: &Path, case: &Case) -> (TestId, TestResult) {
    let unit = run.unit(&folder.join(&case.file).to_string_lossy());
    let mut names: Vec<&String> = case.groups.iter().skip(1).chain([&case.name]).collect();
    if case.problem.as_ref().is_some_and(|problem| problem.message.contains("marked with .failing")) {
        return (TestId::new(unit, names), unexpected_pass());
    }
    let mut failure = case.problem.as_ref().map(|problem| match problem.kind.as_str() {
        "TimeoutError" => Failure::new(ErrorKind::Timeout, &problem.message),
        // Older versions report no details.
        _ if problem.trace.is_empty() => Failure::new(ErrorKind::Assertion, ""),
        _ => facts(run, &problem.trace),
    });
    // An error outside any test, such as in loading the file or in `beforeAll`.
    if case.name == "(unhandled error)" || case.name == "(unnamed)" && failure.is_some() {
        names.pop();
        failure = Some(failure.map_or_else(|| Failure::to_load(""), Failure::while_loading));
    }
    (TestId::new(unit, names), failure.map_or_else(|| case.without_problem(), TestResult::from))
}

/// It fails the run, and shows nothing about behaviour that anyone wants.
pub(super) fn unexpected_pass() -> TestResult {
    TestResult::new(Outcome::Broken, "it is marked as expected to fail, and did not")
}

/// Whether Bun failed only on a coverage threshold, which no flag turns off and no message mentions.
pub(super) fn only_lacks_coverage(report: &Report, finished: &Finished) -> bool {
    let summary = || finished.output.lines().rev().take(6).map(str::trim);
    finished.exit == Exit::Code(1)
        && report.failures().next().is_none()
        && finished.output.contains("% Funcs")
        && summary().any(|line| line == "0 fail")
        && !summary().any(|line| line.ends_with(" error") || line.ends_with(" errors"))
}
