//! `cargo test` and nextest: builds are read from cargo's JSON, and tests from libtest's text, the only
//! report that stable Rust gives.

mod cucumber;
mod doctests;
mod invocation;
mod launched;
mod libtest;
mod nextest;
mod plan;
mod program;
#[cfg(test)]
mod properties;
mod step;
mod targets;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::invocation::Subcommand;
use super::compiled::{self, Recorder, Toolchain};
use super::console;
use super::contract::{Capabilities, Platform, Run, Runner, Runners, Suite};
use super::output::broken_line;
use super::project::{Project, folders_with};
use super::report::{Report, RunProblem};
use super::shell::{Environment, join, quote};
use super::steps::{Action, Call, Observed, Tool};
use super::worker::{Assignment, Session};
use crate::lang::Language;
use crate::process::Finished;
use crate::store;

pub(super) static CARGO: Runner = Runner {
    name: "cargo",
    platform: &RUST,
    call: crate::pattern!(
        r#"(\bcargo|\$[({]?CARGO[)}]?"?)\s+([+-]\S+\s+)*((xtask\s+)?test\b|t(\s|$)|nextest\s+r(un)?\b)"#
    ),
    signs: &[],
    run,
};

static RUST: Platform = Platform {
    language: Some(Language::RUST),
    capabilities: Capabilities {
        names_tests: true,
        builds_crates: true,
        shows_reach: true,
        ..Capabilities::NONE
    },
    manifest: "Cargo.toml",
    detect,
    programs: &["rustc"],
    installed,
    serve: Some(serve),
};

static TOOLCHAIN: Toolchain = Toolchain { tool: Tool { programs: &["cargo"], failure_code: 101 }, take };

fn installed(_checkout: &Path, _dir: &Path) -> Vec<PathBuf> {
    let home = |name: &str, default: &str| {
        let usual = dirs::home_dir().map(|home| home.join(default)).unwrap_or_default();
        std::env::var_os(name).map_or(usual, PathBuf::from)
    };
    // rustup's `cargo` stays the same file when the toolchain behind it changes.
    let rustup = home("RUSTUP_HOME", ".rustup");
    let toolchains = store::list(&rustup.join("toolchains"));
    let mut files: Vec<PathBuf> = toolchains.iter().map(|folder| folder.join("bin/rustc")).collect();
    files.extend([rustup.join("settings.toml"), home("CARGO_HOME", ".cargo").join("config.toml")]);
    files
}

fn detect(project: &Project<'_>, _: Runners) -> Result<Vec<Suite>> {
    let mut workspaces: Vec<(PathBuf, toml::Value)> = Vec::new();
    let mut suites = Vec::new();
    for dir in folders_with(&project.files, "Cargo.toml") {
        let manifest: toml::Table = project.read(dir.join("Cargo.toml"))?.parse().unwrap_or_default();
        let is_member = workspaces.iter().any(|(root, workspace)| {
            let excluded = workspace.get("exclude").and_then(toml::Value::as_array).into_iter().flatten();
            dir.starts_with(root)
                && !excluded.filter_map(toml::Value::as_str).any(|it| dir.starts_with(root.join(it)))
        });
        let workspace = manifest.get("workspace");
        let has_members = workspace.is_some_and(|it| it.get("members").is_some());
        // One that does not parse is empty here, and its run will say so.
        let cannot_be_tested = !has_members
            && !manifest.is_empty()
            && !["bin", "lib", "test"].iter().any(|key| manifest.contains_key(*key))
            && !project.files.contains(dir.join("src/lib.rs"))
            && targets::is_bare_metal(&project.read(dir.join("src/main.rs"))?);
        if (workspace.is_some() || !is_member) && !cannot_be_tested {
            suites.push(Suite::new(&CARGO, &dir, None));
        }
        workspaces.extend(workspace.map(|workspace| (dir, workspace.clone())));
    }
    Ok(suites)
}

/// Writes out the project's aliases that a command calls, a line for each.
pub(super) fn aliases_called_by(project: &Project<'_>, dir: &Path, command: &str) -> Result<String> {
    let (words, mut text) = (Vec::from_iter(command.split_whitespace()), String::new());
    for pair in words.windows(2).filter(|pair| pair[0].ends_with("cargo")) {
        for file in dir.ancestors().flat_map(|dir| invocation::settings_in(&dir.join(".cargo"))) {
            let meaning = invocation::alias_in(&project.read(file)?, pair[1]);
            text.extend(meaning.map(|words| format!("\ncargo {}", words.join(" "))));
        }
    }
    Ok(text)
}

fn command(run: &Run<'_>) -> String {
    let manifest: toml::Table = run.read(run.dir().join("Cargo.toml")).parse().unwrap_or_default();
    let names_members = manifest.get("workspace").is_some_and(|it| it.get("default-members").is_some());
    run.command_or(if names_members { "cargo test" } else { "cargo test --workspace" })
}

fn serve(run: &mut Run<'_>, assignment: Assignment<'_>, session: Session<'_>) -> Result<()> {
    let (command, paths) = (command(run), BTreeSet::from_iter(assignment.mutants.iter().map(|it| it.path())));
    let strict =
        BTreeSet::from_iter(paths.into_iter().filter(|path| launched::denies_unused(run, &command, path)));
    compiled::serve(run, (&command, &TOOLCHAIN), &|path| strict.contains(path), assignment, session)
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    show_names(&mut run.environment);
    match compiled::observe(run, &command(run), &TOOLCHAIN)? {
        Observed::Steps(report) => Ok(report),
        Observed::Unseen(finished) => read_console(run, &finished),
    }
}

/// Keeps Cargo and libtest to the output that we can read.
fn show_names(environment: &mut Environment) {
    environment.set("CARGO_TERM_QUIET", "false");
    environment.set("CARGO_TERM_VERBOSE", "false");
    environment.set("RUST_BACKTRACE", "0");
    environment.remove("RUST_TEST_NOCAPTURE");
}

fn take(run: &mut Run<'_>, call: &Call<'_>, recorder: Option<&mut Recorder<'_>>) -> Result<Action> {
    let start = format!("cd {} || exit; {}", quote(run.dir()), call.start);
    let mut invocation = match (Subcommand::of(run, &start, call.arguments), call.watched_path) {
        (Subcommand::Test(invocation), _) => invocation,
        (Subcommand::Linter, _) => return Ok(Action::skip_linter()),
        (Subcommand::Tasks, Some(path)) => {
            let path = quote(format!("PATH={path}"));
            return Ok(Action::Instead(format!(
                r#"env {path} "$(command -v cargo)" {}"#,
                join(call.arguments)
            )));
        }
        _ => return Ok(Action::Leave),
    };
    show_names(&mut run.environment);
    let options = invocation.options.only("--manifest-path").to_string();
    let workspace = match targets::list(run, &invocation.cargo, &options)? {
        Ok(workspace) => workspace,
        Err(problem) => return Ok(Action::Tested(Report::with_problem(problem), String::new())),
    };
    if run.suite.settings.command.is_none() && invocation.options.has("--workspace") {
        let packages = targets::for_bare_metal(run, &workspace.targets);
        packages.into_iter().for_each(|package| invocation.options.add("--exclude", package));
    }
    let environment = match &recorder {
        Some(recorder) => launched::prepare(run, &mut invocation, recorder)?,
        None => run.environment.clone(),
    };
    let earlier = run.transcript.as_ref().map_or(0, Vec::len);
    run.within(&workspace.root, environment, |run| {
        let (report, built) = step::run(run, &invocation, &workspace.targets)?;
        let output: String =
            run.transcript.iter().flatten().skip(earlier).map(|(_, it)| it.as_str()).collect();
        if let Some(recorder) = recorder {
            launched::record(run, (&invocation, &workspace.targets), &built, &output, recorder);
        }
        Ok(Action::Tested(report, output))
    })
}

/// Reads a command whose tests we could not take over, such as `cargo llvm-cov`.
fn read_console(run: &Run<'_>, finished: &Finished) -> Result<Report> {
    let workspace = targets::list(run, "cargo ", "")?.unwrap_or_default();
    let report = libtest::parse(run, &workspace.targets, finished);
    if report.has_verdicts() {
        return Ok(run.reconcile(Report { is_whole: true, ..report }, finished));
    }
    Ok(match broken_line(&finished.output) {
        Some(line) if !finished.exit.succeeded() => {
            Report::with_problem(RunProblem::BuildFailed(line.into()))
        }
        _ => console::as_one_test(run, finished),
    })
}
