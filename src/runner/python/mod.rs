//! What Python's runners share: isolating the interpreter, and reading our helpers' records.

pub(super) mod behave;
mod detect;
pub(super) mod pytest;
mod reach;
mod records;
pub(super) mod unittest;
mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::records::Record;
use super::console;
use super::contract::{Capabilities, Platform, Run, Start};
use super::output::{lacks_program, last_lines};
use super::report::{Report, RunProblem};
use super::virtualenv::{managed_environment, project_environment};
use crate::lang::Language;
use crate::process::{Exit, Finished};
use crate::test_id::SourceTest;

/// How often a command is started again for the tests after one that ended its process.
const RESTARTS: usize = 20;

pub(crate) const SUPPORT_MODULE: &str = "git_stdd_support";

static PYTHON: Platform = Platform {
    language: Some(Language::PYTHON),
    capabilities: Capabilities {
        names_tests: true,
        uses_python: true,
        shows_reach: true,
        selects_scenarios: true,
        ..Capabilities::NONE
    },
    manifest: "pyproject.toml",
    detect: detect::detect,
    programs: &["python3"],
    installed,
    serve: None,
};

/// Lists the files that choose an interpreter. A run adds the one that it really used, and its packages.
fn installed(checkout: &Path, dir: &Path) -> Vec<PathBuf> {
    let own = project_environment(checkout, dir).map(|place| checkout.join(place).join("pyvenv.cfg"));
    let own = own.or_else(|| Some(managed_environment(checkout, dir)?.join("pyvenv.cfg")));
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

/// Has the helper of the suite's runner loaded, or those of all runners for a command that may start several.
fn load_helpers(run: &mut Run<'_>) -> Result<()> {
    isolate(run);
    run.environment.set("GIT_STDD_NO_THRESHOLD", "1");
    run.write_helper("git_stdd_bytecode.py", include_str!("../assets/git_stdd_bytecode.py"))?;
    let code = run.files.paths().filter(|path| Language::of(path) == Some(Language::PYTHON));
    let tracked = Vec::from_iter(code.map(|path| path.as_os_str().as_encoded_bytes()));
    fs_err::write(run.scratch.join("tracked"), tracked.join(&0))?;
    let suite = run.suite;
    let may_start = |runner: &str| suite.runner.name() == runner || suite.has_several_steps;
    if may_start("behave") {
        run.write_helper("git_stdd_behave.py", include_str!("../assets/git_stdd_behave.py"))?;
        run.environment.set("GIT_STDD_BEHAVE", "1");
    }
    if may_start("pytest") {
        run.write_helper("git_stdd_pytest_bdd.py", include_str!("../assets/git_stdd_pytest_bdd.py"))?;
        run.write_helper("git_stdd_pytest.py", include_str!("../assets/git_stdd_pytest.py"))?;
        run.environment.remove("PYTEST_CURRENT_TEST");
        run.environment.prepend("PYTEST_ADDOPTS", "-p git_stdd_pytest", " ");
    }
    if may_start("unittest") {
        run.write_helper("git_stdd_unittest.py", include_str!("../assets/git_stdd_unittest.py"))?;
        run.environment.set("GIT_STDD_UNITTEST", "1");
    }
    add_sources(run);
    Ok(())
}

/// A stated command may count on the project having been installed, as tox and nox do for it.
pub(super) fn add_sources(run: &mut Run<'_>) {
    if run.suite.is_detected {
        let is_built =
            ["tox.ini", "tox.toml", "noxfile.py"].iter().any(|name| run.dir().join(name).is_file());
        let folders = [run.dir()].into_iter().chain(is_built.then(|| run.dir().join("src")));
        run.environment.set("GIT_STDD_SOURCES", std::env::join_paths(folders).unwrap_or_default());
    }
}

/// Tells the helpers what is wanted of the next command, which leaves out what `earlier` records as tried.
fn write_plan(run: &mut Run<'_>, earlier: &[Record]) -> Result<()> {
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
        "tried": records::tried(run, earlier),
        "stops_early": run.options.stops_early,
        "only_collects": run.options.only_collects,
        "shuffle": run.options.shuffle,
        "goes_on": run.suite.has_several_steps && !run.options.stops_early,
        "is_detected": run.suite.is_detected,
    });
    run.write_helper("python-plan.json", &plan.to_string()).map(drop)
}

/// Runs a command with our helpers in it, and again for the tests that a process's sudden end kept from running.
fn run_recorded(run: &mut Run<'_>, command: &str) -> Result<(Finished, Report)> {
    load_helpers(run)?;
    let watched = reach::watch(run)?;
    let (mut records, mut restarts) = (Vec::<Record>::new(), 0);
    let (mut finished, last_start) = loop {
        write_plan(run, &records)?;
        let (finished, start) = (run.test(command)?, records.len());
        records = run.records("tests.jsonl");
        let was_ended = records::unfinished(run, records.get(start..).unwrap_or_default()) > 0;
        if !was_ended || restarts == RESTARTS || run.options.stops_early || finished.exit == Exit::TimedOut {
            break (finished, start);
        }
        restarts += 1;
    };
    reach::read(run, &watched);
    // A helper may have kept a runner's status from the command, so that its next step would run.
    let withheld = records.iter().map(|record| record.code).find(|code| *code != 0);
    if let Some(code) = withheld.or((restarts > 0).then_some(1)).filter(|_| finished.exit.succeeded()) {
        finished.exit = Exit::Code(code);
        run.transcript.iter_mut().flatten().last().into_iter().for_each(|last| last.0 = Exit::Code(code));
    }
    let count =
        |status: &str| records.iter().skip(last_start).filter(|record| record.status == status).count();
    let results = records::results(run, &records, finished.exit);
    let has_failed = !matches!(finished.exit, Exit::Code(0) | Exit::TimedOut);
    let could_not_load = || RunProblem::BuildFailed(last_lines(&finished.output));
    let report = if !results.is_empty() || count("finished") > 0 {
        // A part of the tests cannot be expected to meet a threshold.
        let is_whole = run.selected().is_none() && restarts == 0;
        let low_coverage =
            records.iter().find(|it| is_whole && it.status == "uncovered").map(|it| it.message.clone());
        let mut report = Report { results, low_coverage, ..Report::default() };
        if count("finished") < count("began").max(1) && finished.exit != Exit::TimedOut {
            report.problem = Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
        } else if count("finished") < count("loaded") && has_failed {
            report.problem = Some(could_not_load());
        }
        run.reconcile(report, &finished)
    } else if has_failed && (count("loaded") > 0 || raised_before_tests(run, &finished)) {
        Report::with_problem(could_not_load())
    } else {
        console::unreported(run, &finished)
    };
    Ok((finished, run.with_provenance(report)))
}

/// Whether the project's own code failed on the way to the runner, as a Django application's may when it is set up.
fn raised_before_tests(run: &Run<'_>, finished: &Finished) -> bool {
    run.suite.start == Start::Stated
        && finished.output.contains("Traceback (most recent")
        && !lacks_program(finished)
}
