//! `bun test`, read from its JUnit report.

use anyhow::Result;

use super::{NODE, add, conclude, name_filter};
use crate::runner::contract::{Run, Runner, Sign};
use crate::runner::errors::javascript::facts;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::report::{Report, TestResult};
use crate::runner::shell::{Direct, join};
use crate::runner::{console, junit_xml};
use crate::test_id::TestId;
use crate::{bom, limit};

pub(in crate::runner) static BUN: Runner = Runner {
    name: "bun",
    platform: &NODE,
    call: crate::pattern!(r#"\bbun\s+test\b"#),
    signs: &[Sign::Import("bun:test")],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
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
        arguments.extend(name_filter(run).map(|pattern| format!("--test-name-pattern={pattern}")));
        let below = tests.iter().filter_map(|test| test.path.strip_prefix(run.suite.dir()).ok());
        arguments.extend(below.map(|path| path.to_string_lossy().into_owned()));
    }
    arguments.extend(["--reporter=junit".to_owned(), format!("--reporter-outfile={}", file.display())]);
    let finished = run.test(&format!("{start} {}", join(arguments)))?;
    let cases =
        limit::REPORT.read_if_there(file)?.and_then(|bytes| junit_xml::cases(&bom::decode(&bytes)).ok());
    let report = cases.map(|cases| report(run, &cases));
    Ok(conclude(run, &finished, report))
}

fn report(run: &Run<'_>, cases: &[junit_xml::Case]) -> Report {
    let mut report = Report::default();
    for case in cases {
        let mut names: Vec<&String> = case.groups.iter().skip(1).chain([&case.name]).collect();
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
        let result = failure.map_or_else(|| case.without_problem(), TestResult::from);
        add(run, &mut report, TestId::new(run.unit(&case.file), names), result);
    }
    report
}
