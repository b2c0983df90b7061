//! Jest, read from its JSON report.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

use super::{Outcome, Report, Run, Runner, TestResult, script};
use crate::lang::Language;
use crate::limit;
use crate::test_id::{TestId, name_pattern};

pub(super) struct Jest;

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, follows_source_order: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r#"\b(jest(\.js)?|react-scripts\s+test)([\s"]|$)"#);
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        script::toolchain(checkout, dir, self.name())
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let file = run.scratch.join("jest.json");
        let mut arguments = vec![format!("--outputFile={}", file.display())];
        arguments.extend(["--json", "--bail=0", "--watchAll=false", "--watchman=false"].map(str::to_owned));
        if run.selected().is_some() {
            arguments.extend(script::name_filter(run).map(|pattern| format!("--testNamePattern={pattern}")));
            arguments.extend(["--passWithNoTests", "--coverage=false"].map(str::to_owned));
        }
        let rewrite = script::Rewrite {
            program: r"/jest(\.js)?$|/react-scripts/scripts/test\.js$",
            dropped: match run.selected() {
                Some(_) => {
                    "--json|-b|--bail|--watch(All|man)?|-u|--updateSnapshot|--passWithNoTests|--coverage"
                }
                None => "--json|-b|--bail|--watch(All|man)?|-u|--updateSnapshot",
            },
            dropped_with_value: "--outputFile",
            arguments,
            filters: script::files(run).iter().flatten().map(|file| name_pattern(file) + "$").collect(),
        };
        script::preload(run, &rewrite)?;
        let finished = run.test(&script::keeping_node_options(&run.command_or("jest")))?;
        let results = limit::REPORT
            .read_if_there(file)?
            .and_then(|bytes| serde_json::from_slice::<Results>(&bytes).ok());
        Ok(script::conclude(run, &finished, results.map(|results| results.report(run))))
    }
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
                let result = match test.status.as_str() {
                    "passed" => TestResult::new(Outcome::Passed, ""),
                    "failed" => script::judge(
                        run,
                        test.failure_messages.iter().flatten().next().map_or("", String::as_str),
                    ),
                    _ => TestResult::new(Outcome::Skipped, ""),
                };
                script::add(
                    run,
                    &mut report,
                    TestId::new(&unit, test.ancestor_titles.iter().chain([&test.title])),
                    result,
                );
            }
            if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
                let message = anstream::adapter::strip_str(&file.message).to_string();
                let message = message.replace("● Test suite failed to run", "");
                report.add(TestId::of_unit(unit), TestResult::new(Outcome::Broken, &message));
            }
        }
        report
    }
}
