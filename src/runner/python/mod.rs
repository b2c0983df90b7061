//! What pytest and unittest share: finding projects, isolating the interpreter, reading records.

mod error;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

pub(super) use self::error::console_errors;
use super::detect::{Project, found};
use super::pytest::Pytest;
use super::unittest::Unittest;
use super::{Outcome, Report, Run, RunProblem, Suite, TestResult, console, last_lines};
use crate::process::{Exit, Finished};
use crate::test_id::{SourceTest, TestId};

pub(crate) const SUPPORT_MODULE: &str = "git_stdd_support";

pub(crate) const PYTEST_SETTINGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];
const PROJECT_FILES: [&str; 5] = ["pyproject.toml", "setup.py", "setup.cfg", "manage.py", "requirements.txt"];

pub(super) fn detect(project: &Project<'_>) -> Result<Vec<Suite>> {
    static TEST_FILE: LazyLock<Regex> = crate::pattern!(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$");
    let mut configured = Vec::new();
    for name in PYTEST_SETTINGS {
        for dir in project.folders_with(name) {
            let text = project.read(dir.join(name))?;
            if name.contains("pytest")
                || ["[tool.pytest", "[pytest]", "[tool:pytest]"].iter().any(|it| text.contains(it))
            {
                configured.push(dir);
            }
        }
    }
    let projects: Vec<PathBuf> = PROJECT_FILES.iter().flat_map(|name| project.folders_with(name)).collect();
    let mut homes: BTreeMap<&Path, Vec<&Path>> =
        configured.iter().map(|dir| (dir.as_path(), Vec::new())).collect();
    let is_test = |path: &&Path| {
        path.as_os_str().as_encoded_bytes().windows(4).any(|it| it == b"test")
            && TEST_FILE.is_match(&path.to_string_lossy())
    };
    for file in project.ending(".py").filter(is_test) {
        let nearest = |dirs: &[PathBuf]| file.ancestors().find(|dir| dirs.iter().any(|known| known == dir));
        homes
            .entry(nearest(&configured).or(nearest(&projects)).unwrap_or(Path::new("")))
            .or_default()
            .push(file);
    }
    let mut suites = Vec::new();
    for (dir, tests) in homes {
        let is_configured = configured.iter().any(|known| known == dir);
        let texts: Vec<String> = tests
            .iter()
            .take(if is_configured { 0 } else { 40 })
            .map(|it| project.read(it))
            .collect::<Result<_>>()?;
        let holding: Vec<&String> =
            texts.iter().filter(|text| text.contains("def test") || text.contains("load_tests")).collect();
        // A script that happens to be called `test_something.py` makes no suite.
        if !is_configured && holding.is_empty() {
            continue;
        }
        let is_classic = |text: &&String| {
            !text.contains("pytest") && !text.contains("\ndef test") && text.contains("TestCase")
        };
        let names_pytest = PROJECT_FILES
            .iter()
            .any(|name| project.read(dir.join(name)).is_ok_and(|it| it.contains("pytest")))
            || project.ending("conftest.py").any(|path| path.starts_with(dir));
        let is_unittest = !is_configured && !names_pytest && holding.iter().all(is_classic);
        suites.push(if is_unittest { found(&Unittest, dir, None) } else { found(&Pytest, dir, None) });
    }
    Ok(suites)
}

/// The virtual environment kept in `dir` or a folder above it, as a path below `root`.
pub(crate) fn project_environment(root: &Path, dir: &Path) -> Option<PathBuf> {
    let places = dir.ancestors().flat_map(|dir| [".venv", "venv", "env"].map(|name| dir.join(name)));
    places.into_iter().find(|place| root.join(place).join("pyvenv.cfg").is_file())
}

/// A run adds the interpreter and package folders that it really used.
pub(super) fn toolchain(checkout: &Path, dir: &Path) -> Vec<PathBuf> {
    let own = project_environment(checkout, dir).map(|place| checkout.join(place).join("pyvenv.cfg"));
    let pyenv = dirs::home_dir().map(|home| home.join(".pyenv/version"));
    super::on_path(&["python3", "pytest"]).into_iter().chain(own).chain(pyenv).collect()
}

pub(super) fn interpreter(run: &Run<'_>) -> &'static str {
    if run.finds("python3") { "python3" } else { "python" }
}

pub(crate) fn install_support(scratch: &Path, checkout: &Path, root: &Path, dir: &Path) -> Result<()> {
    let places = [checkout, root, &root.join(dir)].map(|path| path.as_os_str().as_encoded_bytes().to_vec());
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
    error: error::Raised,
}

pub(super) fn run(run: &mut Run<'_>, command: &str) -> Result<(Finished, Report)> {
    isolate(run);
    let by_file = |tests: &[SourceTest]| {
        let mut files: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
        for test in tests {
            files
                .entry(run.root.join(&test.path).to_string_lossy().into())
                .or_default()
                .push(test.names.clone());
        }
        files
    };
    let plan = serde_json::json!({
        "selection": run.selected().map(by_file),
        "stops_early": run.options.stops_early,
        "shuffle": run.options.shuffle,
    });
    run.write_helper("python-plan.json", &plan.to_string())?;
    let finished = run.test(command)?;
    let records: Vec<Record> = run.records("tests.jsonl");
    let reached = |status: &str| records.iter().any(|record| record.status == status);
    let results = results(run, &records, finished.exit);
    let report = if !results.is_empty() || reached("finished") {
        let mut report = Report { results, ..Report::default() };
        // Exit status 5 means that no test was collected.
        let gave_up =
            report.results.is_empty() && !matches!(finished.exit, Exit::Code(0 | 5) | Exit::TimedOut);
        if gave_up {
            report.problem = Some(RunProblem::BuildFailed(last_lines(&finished.output)));
        } else if !reached("finished") && finished.exit != Exit::TimedOut {
            report.problem = Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
        }
        // A file that skips itself as it loads is not collected either.
        let only_skips = finished.exit == Exit::Code(5)
            && report.results.values().all(|it| it.outcome == Outcome::Skipped);
        report.reconcile(run, if only_skips { Exit::Code(0) } else { finished.exit }, &finished.output)
    } else if reached("loaded") && !matches!(finished.exit, Exit::Code(0) | Exit::TimedOut) {
        Report::with_problem(RunProblem::BuildFailed(last_lines(&finished.output)))
    } else if run.suite.is_guessed {
        console::as_one_test(run, &finished)
    } else {
        run.without_report(&finished)
    };
    Ok((finished, run.with_provenance(report)))
}

/// A test has several records: its start, its phases and its subtests. The first failure stands.
fn results(run: &Run<'_>, records: &[Record], exit: Exit) -> BTreeMap<TestId, TestResult> {
    let mut results: BTreeMap<TestId, Option<TestResult>> = BTreeMap::new();
    for record in records.iter().filter(|record| !record.file.is_empty()) {
        let result = match record.status.as_str() {
            "passed" => Some(TestResult::new(Outcome::Passed, "")),
            "skipped" => Some(TestResult::new(Outcome::Skipped, &record.message)),
            "broken" => Some(TestResult::new(Outcome::Broken, &record.message)),
            "failed" => Some(TestResult::new(Outcome::Failed, &record.message)),
            "error" => Some(record.error.judge(run, record.in_fixture)),
            _ => None,
        };
        let known = results.entry(TestId::new(run.unit(&record.file), &record.names)).or_default();
        if !known.as_ref().is_some_and(|known| known.outcome.is_failure()) {
            *known = result;
        }
    }
    let unfinished = match exit {
        Exit::TimedOut => TestResult::new(Outcome::TimedOut, "it was still running at the time limit"),
        _ => TestResult::new(Outcome::Broken, "the process ended during this test"),
    };
    results.into_iter().map(|(id, result)| (id, result.unwrap_or_else(|| unfinished.clone()))).collect()
}
