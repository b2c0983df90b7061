//! What pytest and unittest share: isolating the interpreter, and reading our helpers' records.

mod detect;
pub(super) mod pytest;
pub(super) mod unittest;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::console;
use super::contract::{Capabilities, Platform, Run};
use super::errors::python::Raised;
use super::failure::{ErrorKind, Failure, Phase};
use super::output::last_lines;
use super::report::{Outcome, Report, RunProblem, TestResult};
use crate::lang::Language;
use crate::process::{Exit, Finished};
use crate::test_id::{SourceTest, TestId};

pub(crate) const SUPPORT_MODULE: &str = "git_stdd_support";

static PYTHON: Platform = Platform {
    language: Some(Language::PYTHON),
    capabilities: Capabilities { names_tests: true, uses_python: true, ..Capabilities::NONE },
    manifest: "pyproject.toml",
    detect: detect::detect,
    programs: &["python3"],
    installed,
};

/// Finds the virtual environment kept in `dir` or a folder above it, as a path below `root`.
pub(crate) fn project_environment(root: &Path, dir: &Path) -> Option<PathBuf> {
    let places = dir.ancestors().flat_map(|dir| [".venv", "venv", "env"].map(|name| dir.join(name)));
    places.into_iter().find(|place| root.join(place).join("pyvenv.cfg").is_file())
}

/// Lists the files that choose an interpreter. A run adds the one that it really used, and its packages.
fn installed(checkout: &Path, dir: &Path) -> Vec<PathBuf> {
    let own = project_environment(checkout, dir).map(|place| checkout.join(place).join("pyvenv.cfg"));
    let pyenv = dirs::home_dir().map(|home| home.join(".pyenv/version"));
    own.into_iter().chain(pyenv).collect()
}

fn interpreter(run: &Run<'_>) -> &'static str {
    if run.finds("python3") { "python3" } else { "python" }
}

pub(crate) fn install_support(scratch: &Path, checkouts: &[PathBuf], root: &Path, dir: &Path) -> Result<()> {
    let own = [root.to_owned(), root.join(dir)];
    let places = Vec::from_iter(own.iter().chain(checkouts).map(|path| path.as_os_str().as_encoded_bytes()));
    fs_err::write(scratch.join("places"), places.join(&0))?;
    fs_err::write(scratch.join("git_stdd_support.py"), include_str!("../assets/git_stdd_support.py"))?;
    Ok(fs_err::write(scratch.join("sitecustomize.py"), include_str!("../assets/sitecustomize.py"))?)
}

/// Makes every Python that the run starts import the sandbox's code.
pub(crate) fn isolate(run: &mut Run<'_>) {
    run.environment.prepend("PYTHONPATH", run.scratch, ":");
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    status: String,
    file: String,
    names: Vec<String>,
    message: String,
    in_fixture: bool,
    error: Raised,
}

/// Runs a command whose runner has been given one of our helpers.
fn run_recorded(run: &mut Run<'_>, command: &str) -> Result<(Finished, Report)> {
    isolate(run);
    let by_file = |tests: &[SourceTest]| {
        let mut files: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
        for test in tests {
            let file = run.root.join(&test.path).to_string_lossy().into_owned();
            files.entry(file).or_default().push(test.names.clone());
        }
        files
    };
    let plan = serde_json::json!({
        "selection": run.selected().map(by_file),
        "stops_early": run.options.stops_early,
        "shuffle": run.options.shuffle,
    });
    run.write_helper("python-plan.json", &plan.to_string())?;
    let mut finished = run.test(command)?;
    let records: Vec<Record> = run.records("tests.jsonl");
    let reached = |status: &str| records.iter().any(|record| record.status == status);
    let results = results(run, &records, finished.exit);
    let report = if !results.is_empty() || reached("finished") {
        let mut report = Report { results, ..Report::default() };
        if !reached("finished") && finished.exit != Exit::TimedOut {
            report.problem = Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
        }
        // Exit status 5 means that no test was collected. A file that skips itself as it loads has none.
        if finished.exit == Exit::Code(5) && report.results.values().all(|it| it.outcome == Outcome::Skipped)
        {
            finished.exit = Exit::Code(0);
        }
        run.reconcile(report, &finished)
    } else if reached("loaded") && !matches!(finished.exit, Exit::Code(0) | Exit::TimedOut) {
        Report::with_problem(RunProblem::BuildFailed(last_lines(&finished.output)))
    } else {
        console::unreported(run, &finished)
    };
    Ok((finished, run.with_provenance(report)))
}

/// Reads each test's result from its records: its start, its phases and its subtests. The first failure stands.
fn results(run: &Run<'_>, records: &[Record], exit: Exit) -> BTreeMap<TestId, TestResult> {
    let mut results: BTreeMap<TestId, Option<TestResult>> = BTreeMap::new();
    for record in records.iter().filter(|record| !record.file.is_empty()) {
        let result = match record.status.as_str() {
            "passed" => Some(TestResult::passed()),
            "skipped" => Some(TestResult::new(Outcome::Skipped, &record.message)),
            "broken" => Some(Failure::to_load(&record.message).into()),
            "failed" => Some(Failure::new(ErrorKind::Reported, &record.message).into()),
            "error" if record.in_fixture => {
                Some(Failure { phase: Phase::Fixture, ..record.error.facts(run) }.into())
            }
            "error" => Some(record.error.facts(run).into()),
            _ => None,
        };
        let known = results.entry(TestId::new(run.unit(&record.file), &record.names)).or_default();
        if !known.as_ref().is_some_and(|known| known.outcome.is_failure()) {
            *known = result;
        }
    }
    let unfinished = TestResult::from(match exit {
        Exit::TimedOut => Failure::new(ErrorKind::Timeout, "it was still running at the time limit"),
        _ => Failure::new(ErrorKind::ProcessEnded, "the process ended during this test"),
    });
    results.into_iter().map(|(id, result)| (id, result.unwrap_or_else(|| unfinished.clone()))).collect()
}
