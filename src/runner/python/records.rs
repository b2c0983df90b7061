//! Reading what our Python helpers recorded.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::process::Exit;
use crate::runner::contract::Run;
use crate::runner::errors::python::Raised;
use crate::runner::failure::{ErrorKind, Failure, Phase};
use crate::runner::report::{Outcome, TestResult};
use crate::test_id::TestId;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub(super) status: String,
    /// The exit status that a runner which has finished meant to give.
    pub(super) code: i32,
    file: String,
    names: Vec<String>,
    process: u32,
    pub(super) message: String,
    in_fixture: bool,
    /// It is the function of a scenario, which has a record of its own.
    only_repeats: bool,
    error: Raised,
}

/// A test in one process. With no names, it is a file that is being loaded.
type Attempt<'r> = (&'r str, &'r [String], u32);

/// Gives each attempt's result, or `None` for one that never ended. Of its phases and subtests the first failure
/// stands, until the runner tries the test again.
fn attempts<'r>(run: &Run<'_>, records: &'r [Record]) -> BTreeMap<Attempt<'r>, Option<TestResult>> {
    let mut attempts: BTreeMap<Attempt<'r>, Option<TestResult>> = BTreeMap::new();
    for record in records.iter().filter(|record| !record.file.is_empty()) {
        let attempt = (record.file.as_str(), &record.names[..], record.process);
        let result = match record.status.as_str() {
            // A file may be loaded twice, for its tests and for its doctests.
            "collected" if attempts.get(&attempt).is_some_and(Option::is_some) => continue,
            "collected" | "retried" => {
                attempts.remove(&attempt);
                continue;
            }
            "passed" => Some(TestResult::passed()),
            "skipped" => Some(TestResult::new(Outcome::Skipped, &record.message)),
            "broken" => Some(Failure::to_load(&record.message).into()),
            "failed" => Some(Failure::new(ErrorKind::Reported, &record.message).into()),
            // It fails the run, and shows nothing wrong with the code.
            "unexpected" => {
                Some(Failure::new(ErrorKind::Unrecognised, "it is expected to fail, and it passed").into())
            }
            "error" if record.in_fixture => {
                Some(Failure { phase: Phase::Fixture, ..record.error.facts(run) }.into())
            }
            "error" => Some(record.error.facts(run).into()),
            _ => None,
        };
        let known = attempts.entry(attempt).or_default();
        if !known.as_ref().is_some_and(|known| known.outcome.is_failure()) {
            *known = result.map(|it| TestResult { only_repeats: record.only_repeats, ..it });
        }
    }
    attempts
}

/// Counts the tests and files during which a process ended.
pub(super) fn unfinished(run: &Run<'_>, records: &[Record]) -> usize {
    attempts(run, records).values().filter(|result| result.is_none()).count()
}

/// Lists the file and the names of all that has been tried, whether or not it ended.
pub(super) fn tried(run: &Run<'_>, records: &[Record]) -> Vec<(String, Vec<String>)> {
    attempts(run, records).into_keys().map(|(file, names, _)| (file.to_owned(), names.to_vec())).collect()
}

/// Gives each test's result. Where several steps ran it, a failure outweighs a pass, and a pass a skip.
pub(super) fn results(run: &Run<'_>, records: &[Record], exit: Exit) -> BTreeMap<TestId, TestResult> {
    let weight = |result: &TestResult| (result.outcome.is_failure(), result.outcome != Outcome::Skipped);
    let mut results: BTreeMap<TestId, TestResult> = BTreeMap::new();
    for ((file, names, _), result) in attempts(run, records) {
        let result = match result {
            Some(result) => result,
            None if names.is_empty() && exit == Exit::TimedOut => continue,
            None if names.is_empty() => {
                Failure::to_load("the process ended while this file was loaded").into()
            }
            None if exit == Exit::TimedOut => {
                Failure::new(ErrorKind::Timeout, "it was still running at the time limit").into()
            }
            None => Failure::new(ErrorKind::ProcessEnded, "the process ended during this test").into(),
        };
        let id = TestId::new(run.unit(file), names);
        if results.get(&id).is_none_or(|known| weight(known) < weight(&result)) {
            results.insert(id, result);
        }
    }
    results
}
