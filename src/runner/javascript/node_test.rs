//! Node's own test runner, through a reporter of ours.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{NODE, Rewrite, TITLE_END, add_node_option, preload, run_recorded};
use crate::runner::contract::{Run, Runner, Sign};
use crate::runner::report::Report;
use crate::runner::shell::quote;
use crate::test_id::name_pattern;

pub(in crate::runner) static NODE_TEST: Runner = Runner {
    name: "node:test",
    platform: &NODE,
    call: crate::pattern!(r#"\b(node|tsx)\s+([^&|;\n]*\s)?--test([\s"]|$)"#),
    signs: &[Sign::Import("node:test")],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    static REPORTER: LazyLock<Regex> =
        crate::pattern!(r"\s--test-reporter(-destination)?[= ]\S+|\s--watch\b");
    static FLAG: LazyLock<Regex> = crate::pattern!(r"\s--test(\s|$)");
    let reporter = run.write_helper("node-reporter.mjs", include_str!("../assets/node-reporter.mjs"))?;
    preload(run, &Rewrite::default())?;
    add_node_option(run, "--test-reporter", &reporter);
    run.environment.remove("NODE_TEST_CONTEXT");
    let command = REPORTER.replace_all(&run.command_or("node --test"), "").into_owned();
    let tests = run.selected().filter(|tests| tests.iter().all(|test| !test.names.is_empty()));
    let filter = tests.filter(|_| !command.contains("--test-name-pattern")).map(|tests| {
        let names: Vec<String> =
            tests.iter().filter_map(|test| test.names.last()).map(|it| name_pattern(it)).collect();
        format!(" --test --test-name-pattern={} ", quote(format!("^({}){}", names.join("|"), TITLE_END)))
    });
    match filter {
        Some(filter) => run_recorded(run, &FLAG.replace(&command, regex::NoExpand(&filter))),
        None => run_recorded(run, &command),
    }
}
