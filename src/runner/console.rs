//! A command with no report counts as one test, judged from the console formats that we know.

use std::sync::LazyLock;

use regex::Regex;

use super::{Outcome, Report, Run, RunProblem, TestResult, last_lines, python, script};
use crate::process::{CUT, Exit, Finished, KEPT_BYTES};
use crate::test_id::TestId;

pub(crate) fn lacks_program(finished: &Finished) -> bool {
    static NO_RUNNER: LazyLock<Regex> = crate::pattern!(
        r"(?m)^\S*python[\d.]*: No module named \w+$|^make.*\] Error 127$|^error: no such command"
    );
    matches!(finished.exit, Exit::Code(126 | 127))
        || !finished.exit.succeeded() && NO_RUNNER.is_match(&finished.output)
}

pub(super) fn as_one_test(run: &Run<'_>, finished: &Finished) -> Report {
    if finished.exit == Exit::TimedOut {
        return Report::with_problem(RunProblem::TimedOut(run.timeout.as_secs()));
    } else if lacks_program(finished) {
        return Report::with_problem(RunProblem::NotInstalled(last_lines(&finished.output)));
    }
    let output = finished.output.replace('\r', "");
    let result = if ran_nothing(&output) && broken_line(&output).is_none() {
        TestResult::new(Outcome::Skipped, "no tests ran")
    } else if finished.exit.succeeded() {
        TestResult::new(Outcome::Passed, "")
    } else {
        failure(run, &output)
    };
    let mut report = Report { from_console: true, is_whole: true, ..Report::default() };
    let unit = run.unit("");
    report.add(TestId::new(unit, [run.command_or("the test command")]), result);
    report
}

/// A Unicode word boundary would make the search a hundred times slower on output that is not ASCII.
fn ran_nothing(output: &str) -> bool {
    static NONE: LazyLock<Regex> = crate::pattern!(
        r"(?mx)^(=+\ )?(no\ tests\ ran|\d+\ (skipped|deselected)(,\ \d+\ (deselected|warnings?))*)\ in\ \d
          | ^Ran\ 0\ tests | ^test\ result:\ ok\.\ 0\ passed | ^No\ test(s|\ files)\ found | ^\s*0\ passing
          | \[no\ test(\ files|s\ to\ run)\]$ | ^(\#|ℹ)\ pass\ 0$ | ^1\.\.0(?-u:\b) | Tests\ run:\ 0,"
    );
    static SOME: LazyLock<Regex> = crate::pattern!(
        r"(?mx)(?-u:\b)[1-9]\d*\ (passed|passing|failed|failing|errors?)(?-u:\b) | ^Ran\ [1-9] | ^ok\s[^\[\n]*$ | ^(---\ )?FAIL
          | ^(\#|ℹ)\ (pass|fail)\ [1-9] | Tests\ run:\ [1-9]"
    );
    NONE.is_match(output) && !SOME.is_match(output)
}

/// One failure on behaviour is enough. An exit status with no known words is taken as one too:
/// that is how a shell script asserts. The words may have been in output that was not kept.
fn failure(run: &Run<'_>, output: &str) -> TestResult {
    static FAILED: LazyLock<Regex> = crate::pattern!(
        r"(?m)^(thread '.*' (\(\d+\) )?panicked at .*\n.*|\s*--- FAIL: .*(\n.*)?|.*: Assertion .* failed\.)$"
    );
    let errors = [python::console_errors(run, output), script::console_errors(run, output)].concat();
    let on_behaviour = errors.iter().find(|error| error.outcome == Outcome::Failed).cloned();
    on_behaviour
        .or_else(|| FAILED.find(output).map(|line| TestResult::new(Outcome::Failed, line.as_str())))
        .or_else(|| errors.first().cloned())
        .or_else(|| broken_line(output).map(|line| TestResult::new(Outcome::Broken, line)))
        .or_else(|| {
            (run.error_scanner.saw_error && output.contains(CUT))
                .then(|| TestResult::new(Outcome::Broken, &format!("why it failed is unknown {CUT}")))
        })
        .unwrap_or_else(|| TestResult::new(Outcome::Failed, &last_lines(output)))
}

/// Watches output that is too long to keep for any sign of an error, which might have told why it failed.
#[derive(Default)]
pub(crate) struct ErrorScanner {
    seen_bytes: usize,
    last_line: Vec<u8>,
    saw_error: bool,
}

impl ErrorScanner {
    pub(super) fn see(&mut self, bytes: &[u8]) {
        const LONGEST_LINE: usize = 4 << 10;
        static SIGN: LazyLock<Regex> = crate::pattern!(r#"[Ee]rror|File ".+", line \d|\.py:\d+:"#);
        self.seen_bytes = self.seen_bytes.saturating_add(bytes.len());
        if self.saw_error || self.seen_bytes + LONGEST_LINE < KEPT_BYTES {
            return;
        }
        self.last_line.extend(bytes);
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&self.last_line)).to_string();
        self.saw_error = SIGN.is_match(&text) || broken_line(&text.replace('\r', "")).is_some();
        let unfinished =
            self.last_line.iter().rev().take(LONGEST_LINE).take_while(|byte| **byte != b'\n').count();
        self.last_line.drain(..self.last_line.len() - unfinished);
    }
}

/// What compilers, linkers, `make` and shells print when something is not there.
pub(super) fn broken_line(output: &str) -> Option<&str> {
    static BROKEN: LazyLock<Regex> = crate::pattern!(
        r"(?mx)^(
            error\[E\d+\]:.* | error:\ (could\ not\ compile|failed\ to\ (load|parse)\ manifest).*
          | \S+\.go:\d+:\d+:\ .* | FAIL\s+\S+\ \[(build|setup)\ failed\]
          | \S+\.(c|cc|cpp|h|hpp|java|swift|m):\d+(:\d+)?:\ (fatal\ )?error:.* | .*:\ undefined\ reference\ to\ .*
          | (cc1|cc1plus|gcc|cc|clang):\ (fatal\ )?error:.* | \[ERROR\]\ \S+\.java:\[\d+,\d+\].* | e:\ \S+\.kt.*
          | \S+(\(\d+,\d+\):|:\d+:\d+\ -)\ error\ (TS|CS)\d+.* | make.*No\ rule\ to\ make\ target.*
          | \S+:\ (line\ )?\d+:\ .*(not\ found|No\ such\ file.*|Permission\ denied)
          | (ba|da)?sh:\ .*No\ such\ file.* | \S+:\ can't\ open\ file\ .* | \S+:\ No\ module\ named\ .*
          | E\s+fixture\ '.*'\ not\ found | .*\((LoadError|NameError)\)
        )$"
    );
    BROKEN.find(output).map(|line| line.as_str())
}
