//! Every runner, and the one that stands in for any other command.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::contract::{Capabilities, Platform, Run, Runner, Runners, Suite};
use super::output::Printed;
use super::project::Project;
use super::report::Report;
use super::{cargo, console, go, javascript, junit, jvm, python, ruby, stated, tap};

/// Where several fit a project or a command, the first is chosen. Those of one platform stand together.
pub(crate) static RUNNERS: &[&Runner] = &[
    &cargo::CARGO,
    &python::pytest::PYTEST,
    &python::unittest::UNITTEST,
    &python::behave::BEHAVE,
    &javascript::VITEST,
    &javascript::JEST,
    &javascript::MOCHA,
    &javascript::NODE_TEST,
    &javascript::BUN,
    &javascript::CUCUMBER,
    &go::GO,
    &jvm::maven::MAVEN,
    &jvm::gradle::GRADLE,
    &ruby::RSPEC,
    &ruby::MINITEST,
    &ruby::TEST_UNIT,
    &junit::JUNIT,
    &PLAIN,
];

pub(super) fn runners() -> Runners {
    Runners { all: &RUNNERS[..RUNNERS.len() - 1], plain: &PLAIN }
}

/// Any command at all. Unless it leaves JUnit XML or prints TAP, it counts as one test.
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
    let mut printed = Printed::default();
    let (finished, report) = junit::run_and_collect(run, &mut |bytes| printed.add(bytes))?;
    let report = report.or_else(|| tap::report(run, &printed, &finished));
    Ok(run.with_provenance(report.unwrap_or_else(|| console::as_one_test(run, &finished))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_says_what_each_runner_supports() {
        let row = |runner: &&super::Runner| {
            let can = runner.capabilities();
            let answers = [can.names_tests, can.shows_reach, runner.serve().is_some()];
            format!("`{}` {}", runner.name(), answers.map(|it| if it { "yes" } else { "no" }).join(" "))
        };
        let cells = include_str!("../../docs/runners.md")
            .lines()
            .map(|it| Vec::from_iter(it.split('|').map(str::trim)));
        let rows = cells.filter_map(|it| match it[..] {
            [_, name, _, links @ ("yes" | "no"), reach, worker, _] => {
                Some(format!("{name} {links} {reach} {worker}"))
            }
            _ => None,
        });
        assert_eq!(Vec::from_iter(rows), Vec::from_iter(super::RUNNERS.iter().map(row)));
    }
}
