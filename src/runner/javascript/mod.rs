//! What the JavaScript runners share: a preloaded helper, name filters, and our reporters' records.

pub(super) mod bun;
pub(super) mod jest;
pub(super) mod mocha;
pub(super) mod node_test;
mod package;
pub(super) mod vitest;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

pub(super) use self::package::scripts_called_by;
use super::console;
use super::contract::{Capabilities, Platform, Run};
use super::errors::javascript::{facts, printed};
use super::failure::{ErrorKind, Failure};
use super::output::{found_no_tests, last_lines};
use super::report::{Outcome, Report, RunProblem, TestResult};
use crate::lang::Language;
use crate::process::{Exit, Finished};
use crate::test_id::{TestId, name_pattern};

static NODE: Platform = Platform {
    language: Some(Language::JAVASCRIPT),
    capabilities: Capabilities { names_tests: true, follows_source_order: true, ..Capabilities::NONE },
    manifest: "package.json",
    detect: package::detect,
    programs: &["node"],
    installed,
};

/// How the preloaded helper changes the runner's arguments.
#[derive(Default)]
pub(super) struct Rewrite {
    /// A pattern for the path of the runner's script.
    program: &'static str,
    /// Flags that would stop early, watch or rewrite snapshots, as alternatives of a pattern.
    dropped: &'static str,
    dropped_with_value: &'static str,
    arguments: Vec<String>,
    /// Filters for files. The runner adds these together, so they are left out if the command has its own.
    filters: Vec<String>,
}

/// Lists the files of which an installation rewrites one, as does adding or removing a package.
fn installed(checkout: &Path, dir: &Path) -> Vec<PathBuf> {
    let records = ["", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
    dir.ancestors()
        .flat_map(|dir| records.map(|name| checkout.join(dir).join("node_modules").join(name)))
        .collect()
}

/// The selected files, as absolute paths.
fn files(run: &Run<'_>) -> Option<Vec<String>> {
    let tests = run.selected()?;
    let mut files: Vec<String> =
        tests.iter().map(|test| run.root.join(&test.path).to_string_lossy().into()).collect();
    files.dedup();
    Some(files)
}

/// The end of a pattern for titles. One such as `fixes #12` loses its number, which looks like the one that tells namesakes apart.
const TITLE_END: &str = "( #[0-9]+)?$";

/// A pattern for the selected tests' full names; `None` if a whole file is wanted.
fn name_filter(run: &Run<'_>) -> Option<String> {
    let patterns: Option<Vec<String>> =
        run.selected()?.iter().map(|test| test.names.last().map(|name| name_pattern(name))).collect();
    // A test may be declared by a helper, inside groups that its own file does not show.
    Some(format!("({}){TITLE_END}", patterns?.join("|")))
        .filter(|pattern| pattern.len() < 20_000 && !pattern.contains('\n'))
}

/// Loads our helper into every Node process that the run starts.
pub(super) fn preload(run: &mut Run<'_>, rewrite: &Rewrite) -> Result<()> {
    let plan = serde_json::json!({
        "checkout": run.checkout.to_string_lossy(),
        "sandbox": run.root.to_string_lossy(),
        "packages": package::own_names(run),
        "files": files(run),
        "program": rewrite.program,
        "dropped": format!("^({})(=.*)?$", rewrite.dropped),
        "droppedWithValue": format!("^(?=-)({})$", rewrite.dropped_with_value),
        "arguments": rewrite.arguments,
        "filters": rewrite.filters,
    });
    run.write_helper("plan.json", &plan.to_string())?;
    run.write_helper("support.cjs", include_str!("../assets/support.cjs"))?;
    let helper = run.write_helper("preload.cjs", include_str!("../assets/preload.cjs"))?;
    add_node_option(run, "--require", &helper);
    Ok(())
}

fn add_node_option(run: &mut Run<'_>, name: &str, file: &Path) {
    let quoted = file.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    run.environment.prepend("NODE_OPTIONS", format!("{name}=\"{quoted}\""), " ");
}

/// Makes a command that sets `NODE_OPTIONS` add to ours, which loads our helper.
fn keeping_node_options(command: &str) -> String {
    static SETTING: std::sync::LazyLock<regex::Regex> =
        crate::pattern!(r#"\bNODE_OPTIONS=(?:"([^"$]*)"|'([^'"$]*)'|([^\s"'$]+))"#);
    SETTING.replace_all(command, "NODE_OPTIONS=\"$$NODE_OPTIONS $1$2$3\"").into()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    status: String,
    file: String,
    names: Vec<String>,
    error: String,
}

/// Runs a command whose runner has been given one of our reporters.
fn run_recorded(run: &mut Run<'_>, command: &str) -> Result<Report> {
    let finished = run.test(&keeping_node_options(command))?;
    let records: Vec<Record> = run.records("tests.jsonl");
    let mut report = Report::default();
    for Record { status, file, names, error } in records.iter().filter(|record| !record.file.is_empty()) {
        let crash =
            || printed(run, error).pop().unwrap_or_else(|| Failure::to_load(last_lines(error).unredacted()));
        let result = match status.as_str() {
            "passed" => TestResult::passed(),
            "skipped" => TestResult::skipped(),
            "timed-out" => Failure::new(ErrorKind::Timeout, error).into(),
            "broken" => crash().while_loading().into(),
            "crashed" => crash().into(),
            _ => facts(run, error).into(),
        };
        add(run, &mut report, TestId::new(run.unit(file), names), result);
    }
    let is_complete = records.iter().any(|record| record.status == "finished");
    if !is_complete && finished.exit != Exit::TimedOut {
        report.problem = Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
    }
    Ok(conclude(run, &finished, (!records.is_empty()).then_some(report)))
}

/// Adds a result, unless the test is only skipped because our name filter left it out.
fn add(run: &Run<'_>, report: &mut Report, id: TestId, result: TestResult) {
    if result.outcome != Outcome::Skipped || run.selection.includes(&id) {
        report.add(id, result);
    }
}

/// Finishes a run, given the runner's report if it left one.
fn conclude(run: &Run<'_>, finished: &Finished, report: Option<Report>) -> Report {
    let has_died = !finished.exit.succeeded() && !run.records::<Record>("started.jsonl").is_empty();
    run.with_provenance(match report {
        Some(report) => run.reconcile(report, finished),
        None if found_no_tests(&finished.output) => Report::default(),
        None if has_died => run.without_report(finished),
        None => console::unreported(run, finished),
    })
}
