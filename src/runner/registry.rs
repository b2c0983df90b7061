//! Every runner, and the one that stands in for any other command.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::contract::{Capabilities, Platform, Run, Runner, Runners, Suite};
use super::project::Project;
use super::report::Report;
use super::{cargo, console, go, javascript, junit, python, stated};

/// Where several fit a project or a command, the first is chosen. Those of one platform stand together.
pub(crate) static RUNNERS: &[&Runner] = &[
    &cargo::CARGO,
    &python::pytest::PYTEST,
    &python::unittest::UNITTEST,
    &javascript::VITEST,
    &javascript::JEST,
    &javascript::MOCHA,
    &javascript::NODE_TEST,
    &javascript::BUN,
    &go::GO,
    &junit::JUNIT,
    &PLAIN,
];

pub(super) fn runners() -> Runners {
    Runners { all: &RUNNERS[..RUNNERS.len() - 1], plain: &PLAIN }
}

/// Any command at all. Unless it leaves JUnit XML, it counts as one test.
pub(super) static PLAIN: Runner =
    Runner { name: "command", platform: &MAKE, call: crate::pattern!(""), signs: &[], run };

static MAKE: Platform = Platform {
    language: None,
    capabilities: Capabilities::NONE,
    // A `package.json` that does not parse names no runner, and so its suite is a plain command.
    manifest: "package.json",
    detect,
    programs: &["cc"],
    installed,
    serve: None,
};

fn detect(project: &Project<'_>, runners: Runners) -> Result<Vec<Suite>> {
    let command = stated::plain_command(project, runners)?;
    Ok(Vec::from_iter(command.map(|command| Suite::new(&PLAIN, Path::new(""), Some(command)))))
}

/// Finds the commands of a Makefile's rule for `target`.
pub(super) fn recipe(makefile: &str, target: &str) -> Option<String> {
    let mut lines = makefile.lines();
    lines.find(|line| line.split_once(':').is_some_and(|(name, _)| name.trim_end() == target))?;
    Some(Vec::from_iter(lines.take_while(|line| line.starts_with('\t'))).join("\n"))
}

fn installed(checkout: &Path, dir: &Path) -> Vec<PathBuf> {
    runners().all.iter().flat_map(|runner| runner.toolchain(checkout, dir)).collect()
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    let (finished, report) = junit::run_and_collect(run)?;
    Ok(run.with_provenance(report.unwrap_or_else(|| console::as_one_test(run, &finished))))
}
