//! A command with no report counts as one test, read from the console formats that we know.

use std::sync::LazyLock;

use regex::Regex;

use super::contract::{Run, Start};
use super::failure::{ErrorKind, Failure, Verdict, decide};
use super::output::{self, last_lines};
use super::report::{Outcome, Report, RunProblem, TestResult};
use super::{errors, manifest};
use crate::process::{CUT, Exit, Finished};
use crate::test_id::TestId;

/// Reads a run in which the suite's runner reported nothing. A script that we found may never start it.
pub(super) fn unreported(run: &Run<'_>, finished: &Finished) -> Report {
    if run.suite.start == Start::Stated { run.without_report(finished) } else { as_one_test(run, finished) }
}

pub(super) fn as_one_test(run: &Run<'_>, finished: &Finished) -> Report {
    if finished.exit == Exit::TimedOut || output::lacks_program(finished) {
        return run.without_report(finished);
    }
    let output = finished.output.replace('\r', "");
    let is_blamed = |name: &str| output.contains(name);
    let result = if output::ran_nothing(&output) && output::broken_line(&output).is_none() {
        TestResult::new(Outcome::Skipped, "no tests ran")
    } else if finished.exit.succeeded() {
        TestResult::passed()
    } else if let Some(error) = manifest::first_error(run.files, run.root, run.suite.dir(), is_blamed)
        && !output::ran_tests(&output)
    {
        return Report::with_problem(RunProblem::BuildFailed(error.into()));
    } else {
        failure(run, &output).into()
    };
    let mut report = Report { from_console: true, is_whole: true, ..Report::default() };
    report.add(TestId::new(run.unit(""), [run.command_or("the test command")]), result);
    report
}

/// Picks the error that best explains why a command failed. One failure on behaviour is enough.
pub(super) fn failure(run: &Run<'_>, output: &str) -> Failure {
    static FAILED: LazyLock<Regex> = crate::pattern!(
        r"(?m)^(thread '.*' (\(\d+\) )?panicked at .*\n.*|\s*--- FAIL: .*(\n.*)?|.*: Assertion .* failed\.)$"
    );
    static UNEXPECTED_PASS: LazyLock<Regex> = crate::pattern!(
        r"\[XPASS\(strict\)\]|unexpected successes=|Failing test passed even|Expect test to fail|marked with \.failing|Expected pending .* to fail"
    );
    let mut found = errors::printed(run, output);
    // A test that is expected to fail, and passes, shows nothing wrong with the code.
    found.retain(|error| !UNEXPECTED_PASS.is_match(&error.message));
    found.extend(FAILED.find(output).map(|line| Failure::new(ErrorKind::Reported, line.as_str())));
    let on_behaviour = found.iter().position(|error| decide(error) == Verdict::Failed);
    let known = found.into_iter().nth(on_behaviour.unwrap_or(0));
    let known = known.or_else(|| output::broken_line(output).map(Failure::to_load));
    let died_on_the_way = run.suite.start == Start::Wrapped && !output::ran_tests(output);
    match known {
        Some(error) if died_on_the_way => error.while_loading(),
        Some(error) => error,
        None if run.error_scanner.saw_error && output.contains(CUT) => {
            Failure::new(ErrorKind::Unrecognised, &format!("why it failed is unknown {CUT}"))
        }
        None if died_on_the_way || UNEXPECTED_PASS.is_match(output) => {
            Failure::new(ErrorKind::Unrecognised, last_lines(output).unredacted())
        }
        // An exit status with no known words is how a shell script asserts.
        None => Failure::new(ErrorKind::Unexplained, last_lines(output).unredacted()),
    }
}
