//! Node's own test runner, through a reporter of ours.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::run::quote;
use super::{Report, Run, Runner, script};
use crate::lang::Language;
use crate::test_id::name_pattern;

pub(super) struct NodeTest;

impl Runner for NodeTest {
    fn name(&self) -> &'static str {
        "node:test"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, follows_source_order: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r#"\b(node|tsx)\s+([^&|;\n]*\s)?--test([\s"]|$)"#);
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        script::toolchain(checkout, dir, self.name())
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        static REPORTER: LazyLock<Regex> =
            crate::pattern!(r"\s--test-reporter(-destination)?[= ]\S+|\s--watch\b");
        static FLAG: LazyLock<Regex> = crate::pattern!(r"\s--test(\s|$)");
        let reporter = run.write_helper("node-reporter.mjs", include_str!("assets/node-reporter.mjs"))?;
        script::preload(run, &script::Rewrite::default())?;
        script::add_node_option(run, "--test-reporter", &reporter);
        run.environment.remove("NODE_TEST_CONTEXT");
        let command = REPORTER.replace_all(&run.command_or("node --test"), "").into_owned();
        let tests = run.selected().filter(|tests| tests.iter().all(|test| !test.names.is_empty()));
        let filter = tests.filter(|_| !command.contains("--test-name-pattern")).map(|tests| {
            let names: Vec<String> =
                tests.iter().filter_map(|test| test.names.last()).map(|it| name_pattern(it)).collect();
            format!(
                " --test --test-name-pattern={} ",
                quote(format!("^({}){}", names.join("|"), script::TITLE_END))
            )
        });
        match filter {
            Some(filter) => script::run_recorded(run, &FLAG.replace(&command, regex::NoExpand(&filter))),
            None => script::run_recorded(run, &command),
        }
    }
}
