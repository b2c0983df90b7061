//! `bun test`, read from its JUnit report.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::run::{Direct, join};
use super::{Outcome, Report, Run, Runner, TestResult, console, junit, script};
use crate::lang::Language;
use crate::limit;
use crate::test_id::TestId;

pub(super) struct Bun;

impl Runner for Bun {
    fn name(&self) -> &'static str {
        "bun"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, follows_source_order: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r#"\bbun\s+test\b"#);
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        script::toolchain(checkout, dir, self.name())
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let command = run.command_or("bun test");
        let Some(Direct { start, mut arguments }) = Direct::parse(&command, "bun", "test") else {
            let finished = run.test(&command)?;
            return Ok(console::as_one_test(run, &finished));
        };
        let file = run.scratch.join("bun.xml");
        arguments.retain(|word| {
            !word.starts_with("--bail") && !["--watch", "-u", "--update-snapshots"].contains(&word.as_str())
        });
        // Bun adds filters together, so ours would widen a run that the project has narrowed.
        if let Some(tests) = run.selected().filter(|_| arguments.iter().all(|word| word.starts_with("--"))) {
            arguments.retain(|word| word != "--coverage");
            arguments
                .extend(script::name_filter(run).map(|pattern| format!("--test-name-pattern={pattern}")));
            let below = tests.iter().filter_map(|test| test.path.strip_prefix(run.suite.dir()).ok());
            arguments.extend(below.map(|path| path.to_string_lossy().into_owned()));
        }
        arguments.extend(["--reporter=junit".to_owned(), format!("--reporter-outfile={}", file.display())]);
        let finished = run.test(&format!("{start} {}", join(arguments)))?;
        let text =
            limit::REPORT.read_if_there(file)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let found_nothing = ["did not match any test files", "No tests found", "0 test files matching"];
        let report = match text.and_then(|text| junit::cases(&text).ok()) {
            Some(cases) => Some(report(run, &cases)),
            None => found_nothing.iter().any(|words| finished.output.contains(words)).then(Report::default),
        };
        Ok(script::conclude(run, &finished, report))
    }
}

fn report(run: &Run<'_>, cases: &[junit::Case]) -> Report {
    let mut report = Report::default();
    for case in cases {
        let mut names: Vec<&String> = case.groups.iter().skip(1).chain([&case.name]).collect();
        let mut result = match &case.problem {
            Some(problem) if problem.kind == "TimeoutError" => {
                TestResult::new(Outcome::TimedOut, &problem.message)
            }
            Some(problem) => script::judge(run, &problem.trace),
            None => TestResult::new(if case.is_skipped { Outcome::Skipped } else { Outcome::Passed }, ""),
        };
        // An error outside any test, such as in loading the file or in `beforeAll`.
        if case.name == "(unhandled error)" || case.name == "(unnamed)" && case.problem.is_some() {
            names.pop();
            result.outcome = Outcome::Broken;
        }
        script::add(run, &mut report, TestId::new(run.unit(&case.file), names), result);
    }
    report
}
