//! Jest, read from its JSON report.

use anyhow::Result;
use serde::Deserialize;

use super::{NODE, Rewrite, add, conclude, files, keeping_node_options, name_filter, preload};
use crate::limit;
use crate::runner::contract::{Run, Runner, Sign};
use crate::runner::errors::javascript::facts;
use crate::runner::failure::Failure;
use crate::runner::report::{Report, TestResult};
use crate::test_id::{TestId, name_pattern};

pub(in crate::runner) static JEST: Runner = Runner {
    name: "jest",
    platform: &NODE,
    call: crate::pattern!(r#"\b(jest(\.js)?|react-scripts\s+test)([\s"]|$)"#),
    signs: &[Sign::Dependency("jest")],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let file = run.scratch.join("jest.json");
    let mut arguments = vec![format!("--outputFile={}", file.display())];
    arguments.extend(["--json", "--bail=0", "--watchAll=false", "--watchman=false"].map(str::to_owned));
    if run.selected().is_some() {
        arguments.extend(name_filter(run).map(|pattern| format!("--testNamePattern={pattern}")));
        arguments.extend(["--passWithNoTests", "--coverage=false"].map(str::to_owned));
    }
    let rewrite = Rewrite {
        program: r"/jest(\.js)?$|/react-scripts/scripts/test\.js$",
        dropped: match run.selected() {
            Some(_) => "--json|-b|--bail|--watch(All|man)?|-u|--updateSnapshot|--passWithNoTests|--coverage",
            None => "--json|-b|--bail|--watch(All|man)?|-u|--updateSnapshot",
        },
        dropped_with_value: "--outputFile",
        arguments,
        filters: files(run).iter().flatten().map(|file| name_pattern(file) + "$").collect(),
    };
    preload(run, &rewrite)?;
    let finished = run.test(&keeping_node_options(&run.command_or("jest")))?;
    let results =
        limit::REPORT.read_if_there(file)?.and_then(|bytes| serde_json::from_slice::<Results>(&bytes).ok());
    Ok(conclude(run, &finished, results.map(|results| results.report(run))))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

impl Results {
    fn report(&self, run: &Run<'_>) -> Report {
        let mut report = Report::default();
        for file in &self.test_results {
            let unit = run.unit(&file.name);
            for test in &file.assertion_results {
                let error = test.failure_messages.iter().flatten().next().map_or("", String::as_str);
                let result = match test.status.as_str() {
                    "passed" => TestResult::passed(),
                    "failed" => facts(run, error).into(),
                    _ => TestResult::skipped(),
                };
                let id = TestId::new(&unit, test.ancestor_titles.iter().chain([&test.title]));
                add(run, &mut report, id, result);
            }
            if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
                let message = anstream::adapter::strip_str(&file.message).to_string();
                let message = message.replace("● Test suite failed to run", "");
                report.add(TestId::of_unit(unit), Failure::to_load(&message));
            }
        }
        report
    }
}
