//! What the JavaScript runners share: a preloaded helper, name filters, and our reporters' records.

mod error;
mod package;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

pub(super) use self::error::{console_errors, judge};
pub(super) use self::package::{detect, scripts_called_by};
use super::{Outcome, Report, Run, RunProblem, TestResult, console, last_lines};
use crate::process::{Exit, Finished};
use crate::test_id::{TestId, name_pattern};

/// How the preloaded helper changes the runner's arguments.
#[derive(Default)]
pub(super) struct Rewrite {
    /// A pattern for the path of the runner's script.
    pub(super) program: &'static str,
    /// Flags that would stop early, watch or rewrite snapshots, as alternatives of a pattern.
    pub(super) dropped: &'static str,
    pub(super) dropped_with_value: &'static str,
    pub(super) arguments: Vec<String>,
    /// Filters for files. The runner adds these together, so they are left out if the command has its own.
    pub(super) filters: Vec<String>,
}

/// An installation rewrites one of these, and so does adding or removing a package.
pub(super) fn toolchain(checkout: &Path, dir: &Path, program: &str) -> Vec<PathBuf> {
    let records = ["", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
    let installed = dir
        .ancestors()
        .flat_map(|dir| records.map(|name| checkout.join(dir).join("node_modules").join(name)));
    installed.chain(super::on_path(&["node", program])).collect()
}

/// The selected files, as absolute paths.
pub(super) fn files(run: &Run<'_>) -> Option<Vec<String>> {
    let tests = run.selected()?;
    let mut files: Vec<String> =
        tests.iter().map(|test| run.root.join(&test.path).to_string_lossy().into()).collect();
    files.dedup();
    Some(files)
}

/// A title such as `fixes #12` loses its number, which looks like the one that tells namesakes apart.
pub(super) const TITLE_END: &str = "( #[0-9]+)?$";

/// A pattern for the selected tests' full names; `None` if a whole file is wanted.
pub(super) fn name_filter(run: &Run<'_>) -> Option<String> {
    let patterns: Option<Vec<String>> =
        run.selected()?.iter().map(|test| test.names.last().map(|name| name_pattern(name))).collect();
    // A test may be declared by a helper, inside groups that its own file does not show.
    Some(format!("({}){TITLE_END}", patterns?.join("|")))
        .filter(|pattern| pattern.len() < 20_000 && !pattern.contains('\n'))
}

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

pub(super) fn add_node_option(run: &mut Run<'_>, name: &str, file: &Path) {
    let quoted = file.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    run.environment.prepend("NODE_OPTIONS", format!("{name}=\"{quoted}\""), " ");
}

/// A test script may set `NODE_OPTIONS` itself, which would drop our helper.
pub(super) fn keeping_node_options(command: &str) -> String {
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
pub(super) fn run_recorded(run: &mut Run<'_>, command: &str) -> Result<Report> {
    let finished = run.test(&keeping_node_options(command))?;
    let records: Vec<Record> = run.records("tests.jsonl");
    let mut report = Report::default();
    for Record { status, file, names, error } in records.iter().filter(|record| !record.file.is_empty()) {
        let printed = || {
            console_errors(run, error).pop().unwrap_or(TestResult::new(Outcome::Broken, &last_lines(error)))
        };
        let result = match status.as_str() {
            "passed" => TestResult::new(Outcome::Passed, ""),
            "skipped" => TestResult::new(Outcome::Skipped, ""),
            "timed-out" => TestResult::new(Outcome::TimedOut, error),
            "broken" => TestResult { outcome: Outcome::Broken, ..printed() },
            "crashed" => printed(),
            _ => judge(run, error),
        };
        add(run, &mut report, TestId::new(run.unit(file), names), result);
    }
    let is_complete = records.iter().any(|record| record.status == "finished");
    if !is_complete && finished.exit != Exit::TimedOut {
        report.problem = Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
    }
    Ok(conclude(run, &finished, (!records.is_empty()).then_some(report)))
}

/// Runners report a test that our name filter left out as skipped.
pub(super) fn add(run: &Run<'_>, report: &mut Report, id: TestId, result: TestResult) {
    if result.outcome != Outcome::Skipped || run.selection.includes(&id) {
        report.add(id, result);
    }
}

pub(super) fn conclude(run: &Run<'_>, finished: &Finished, report: Option<Report>) -> Report {
    run.with_provenance(match report {
        Some(report) => report.reconcile(run, finished.exit, &finished.output),
        None if finished.output.lines().any(|line| {
            line.starts_with("No tests found") || line.starts_with("Error: No test files found")
        }) =>
        {
            Report::default()
        }
        None if run.suite.is_guessed => console::as_one_test(run, finished),
        None => run.without_report(finished),
    })
}
