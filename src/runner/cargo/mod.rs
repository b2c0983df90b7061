//! `cargo test`: builds are read from cargo's JSON, and tests from libtest's text, the only
//! report that stable Rust gives.

mod libtest;
mod plan;
#[cfg(test)]
mod properties;
mod targets;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::plan::{Call, Plan, Step};
use self::targets::{Build, Target};
use super::console;
use super::contract::{Capabilities, Platform, Run, Runner, Runners, Shuffle, Suite};
use super::failure::Failure;
use super::output::{broken_line, last_lines};
use super::project::{Project, folders_with};
use super::report::{Report, RunProblem};
use super::shell::{Direct, join};
use crate::lang::Language;
use crate::process::Exit;
use crate::store;
use crate::test_id::TestId;

pub(super) static CARGO: Runner = Runner {
    name: "cargo",
    platform: &RUST,
    call: crate::pattern!(r"\bcargo\s+(\+\S+\s+)?test\b"),
    signs: &[],
    run,
};

static RUST: Platform = Platform {
    language: Some(Language::RUST),
    capabilities: Capabilities { names_tests: true, builds_crates: true, ..Capabilities::NONE },
    manifest: "Cargo.toml",
    detect,
    programs: &["rustc"],
    installed,
};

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

fn run(run: &mut Run<'_>) -> Result<Report> {
    run.environment.set("CARGO_TERM_QUIET", "false");
    run.environment.set("CARGO_TERM_VERBOSE", "false");
    run.environment.set("RUST_BACKTRACE", "0");
    run.environment.remove("RUST_TEST_NOCAPTURE");
    let command = run.command_or("cargo test --workspace");
    let Some(direct) = Direct::parse(&command, "cargo", "test") else {
        return run_wrapped(run, &command);
    };
    let mut call = Call::new(direct);
    let mut targets = match targets::list(run, &call.cargo)? {
        Ok(targets) => targets,
        Err(problem) => return Ok(Report::with_problem(problem)),
    };
    if run.suite.settings.command.is_none() {
        for package in targets::for_bare_metal(run, &targets) {
            targets.retain(|target| target.package != package);
            call.options.push(format!("--exclude={package}"));
        }
    }
    let plan = Plan::new(run, &call, &targets);
    let mut left_out = Report::default();
    let mut build = plan.build(run, &call)?;
    if run.options.stops_early && !build.errors.is_empty() {
        let report = Report::with_problem(RunProblem::BuildFailed(build.errors[0].message.as_str().into()));
        return Ok(Report { compile_errors: build.lines_with_errors(), ..report });
    }
    // Each round of compile errors can hide another.
    for _ in 0..5 {
        if !drop_uncompilable_tests(run, &build, &mut left_out)? {
            break;
        }
        build = plan.build(run, &call)?;
    }
    let steps = plan.whole(&call, run.options.scope);
    let mut report = match build.exit {
        Exit::Code(0) => test(run, &call, &steps, &targets)?,
        Exit::Code(_) if !build.errors.is_empty() => test_what_builds(run, &call, &plan, &targets, &build)?,
        _ => return Ok(Report::with_problem(RunProblem::BuildFailed(last_lines(&build.text)))),
    };
    report.merge(left_out);
    report.compile_errors = build.lines_with_errors();
    Ok(report)
}

/// Lets the test programs take unstable options, and leaves the compiler as it is.
const UNSTABLE_TESTS: &str =
    r#"--config 'target."cfg(all())".runner=["env", "RUSTC_BOOTSTRAP=1", "RUST_TEST_THREADS=1"]'"#;

fn test(run: &mut Run<'_>, call: &Call, steps: &[Step], targets: &[Target]) -> Result<Report> {
    let mut report = Report::default();
    for step in steps {
        let filters = step.filters.iter().filter(|_| !step.filters.contains(""));
        let harness = join(call.harness.iter().chain(filters));
        let (options, shuffle) = match run.options.shuffle.filter(|_| step.can_shuffle(call)) {
            Some(Shuffle { seed, is_reversed }) => {
                let seed = seed.wrapping_mul(2) + u64::from(is_reversed);
                (UNSTABLE_TESTS, format!("-Zunstable-options --shuffle-seed={seed}"))
            }
            None => ("", String::new()),
        };
        let pace = if run.options.stops_early { "" } else { "--no-fail-fast" };
        let command =
            format!("{}test {pace} {options} {} -- {shuffle} {harness}", call.cargo, join(&step.options));
        let finished = run.test(&command)?;
        report.merge(run.reconcile(libtest::parse(run, targets, &finished), &finished));
        if run.options.stops_early && !finished.exit.succeeded() {
            break;
        }
    }
    Ok(report)
}

/// Tests each target by itself, so that one which does not compile hides no failure in another.
fn test_what_builds(
    run: &mut Run<'_>,
    call: &Call,
    plan: &Plan<'_>,
    targets: &[Target],
    build: &Build,
) -> Result<Report> {
    let mut report = Report::default();
    let broken = |build: &Build| Failure::to_load(build.errors.first().map_or(&build.text, |it| &it.message));
    let picks_packages =
        |word: &&String| *word == "--workspace" || *word == "--all" || word.starts_with("--exclude=");
    let shared: Vec<String> = call.options.iter().filter(|word| !picks_packages(word)).cloned().collect();
    let filters = plan.filters.as_ref();
    let with_doctests = filters.is_none_or(|filters| !filters.doctests.is_empty());
    let tests =
        plan.targets.iter().filter(|it| it.has_tests && !it.needs_features).map(|target| (*target, false));
    let doctests = targets.iter().filter(|it| it.has_doctests && with_doctests).map(|target| (target, true));
    let mut seen = BTreeSet::new();
    for (target, is_doc) in
        tests.chain(doctests).filter(|(target, is_doc)| seen.insert((&target.root, *is_doc)))
    {
        if !call.is_open() {
            report.add(TestId::of_unit(&target.root), broken(build));
            continue;
        }
        let package = [shared.clone(), vec![format!("--package={}", target.package)]].concat();
        let verb = if is_doc { "build" } else { "test --no-run" };
        let own =
            Build::run(run, &format!("{}{verb} {} {}", call.cargo, join(&package), join([target.flag()])))?;
        if own.exit.succeeded() {
            let filters = filters.map(|it| if is_doc { it.doctests.clone() } else { it.tests.clone() });
            let flag = if is_doc { "--doc".to_owned() } else { target.flag() };
            let step = Step { options: [package, vec![flag]].concat(), filters: filters.unwrap_or_default() };
            report.merge(test(run, call, &[step], targets)?);
        } else {
            report.add(TestId::of_unit(&target.root), broken(&own));
        }
    }
    // An example that does not compile fails `cargo test` too.
    for error in &build.errors {
        if !targets.iter().any(|target| target.root == error.unit && target.has_tests) {
            report.add(TestId::of_unit(&error.unit), Failure::to_load(&error.message));
        }
    }
    Ok(report)
}

/// Removes the tests that do not compile, which would hide the failures of their whole crate, and says whether
/// there were any. If the error is in the inline test code around the tests, all of that file's tests go.
fn drop_uncompilable_tests(run: &Run<'_>, build: &Build, left_out: &mut Report) -> Result<bool> {
    let mut dropped = false;
    for error in &build.errors {
        let Some((path, offset)) = error.place.as_ref().filter(|(path, _)| run.has_file(path)) else {
            continue;
        };
        let Some((source, modules)) = run.source(path).zip(libtest::modules(&error.unit, path)) else {
            continue;
        };
        let mut lost: Vec<_> = source.tests().into_iter().filter(|test| !test.is_doctest()).collect();
        let mut ranges = source.inline_test_code();
        if let Some(test) = lost.iter().find(|test| test.range.contains(offset)).cloned() {
            (ranges, lost) = (vec![test.range.clone()], vec![test]);
        } else if lost.is_empty()
            || source.bytes().get(*offset) == Some(&b' ')
            || !ranges.iter().any(|range| range.contains(offset))
        {
            continue;
        }
        for test in lost {
            let id = TestId::new(&error.unit, modules.iter().chain(&test.names));
            left_out.add(id, Failure::to_load(&error.message));
        }
        fs_err::write(run.root.join(path), source.without(&ranges))?;
        dropped = true;
    }
    Ok(dropped)
}

/// Runs a script that calls `cargo test`. We can only read what it prints.
fn run_wrapped(run: &mut Run<'_>, command: &str) -> Result<Report> {
    let targets = targets::list(run, "cargo ")?.unwrap_or_default();
    let finished = run.test(command)?;
    let report = libtest::parse(run, &targets, &finished);
    if report.has_verdicts() {
        return Ok(run.reconcile(Report { is_whole: true, ..report }, &finished));
    }
    Ok(match broken_line(&finished.output) {
        Some(line) if !finished.exit.succeeded() => {
            Report::with_problem(RunProblem::BuildFailed(line.into()))
        }
        _ => console::as_one_test(run, &finished),
    })
}
