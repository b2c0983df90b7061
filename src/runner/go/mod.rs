//! `go test`, read from its JSON events.

mod events;
#[cfg(test)]
mod properties;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::Regex;

use self::events::{Events, watch};
use super::console;
use super::contract::{Capabilities, Platform, Run, Runner, Suite};
use super::failure::Failure;
use super::output::found_no_tests;
use super::project::folders_with;
use super::report::{Outcome, Report};
use super::shell::{Direct, join, quote};
use crate::lang::Language;
use crate::process::Exit;
use crate::test_id::{SourceTest, TestId};

/// How often a package is tried again without the tests that do not compile, or that crash.
const RETRIES: usize = 10;

pub(super) static GO: Runner =
    Runner { name: "go", platform: &GO_MODULES, call: crate::pattern!(r"\bgo\s+test\b"), signs: &[], run };

static GO_MODULES: Platform = Platform {
    language: Some(Language::GO),
    capabilities: Capabilities { names_tests: true, follows_source_order: true, ..Capabilities::NONE },
    manifest: "go.mod",
    detect: |project, _| {
        Ok(folders_with(&project.files, "go.mod").iter().map(|dir| Suite::new(&GO, dir, None)).collect())
    },
    programs: &[],
    installed: |_, _| Vec::from_iter(dirs::config_dir().map(|dir| dir.join("go/env"))),
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let command = run.command_or("go test ./...");
    let Some(direct) = Direct::parse(&command, "go", "test") else {
        run.environment.prepend("GOFLAGS", "-json -count=1", " ");
        let (finished, events) = watch(run, &command)?;
        return Ok(match events.report(run) {
            report if report.results.is_empty() => console::unreported(run, &finished),
            report => run.reconcile(Report { is_whole: true, ..report }, &finished),
        });
    };
    let command = format!("{} -json -count=1 {}", direct.start, join(arguments(run, direct.arguments)));
    if run.timeout < run.suite.build_timeout() / 4 {
        // With a short limit, a cold build must not use up the tests' time.
        run.build(&format!("{} -exec true", command.replace(" -json", "")))?;
    }
    let mut left_out = Report::default();
    let (mut finished, mut events) = watch(run, &command)?;
    for _ in 0..RETRIES {
        if run.options.stops_early || !drop_uncompilable_tests(run, &events, &mut left_out)? {
            break;
        }
        (finished, events) = watch(run, &command)?;
    }
    if events.packages.is_empty() && !finished.exit.succeeded() && !found_no_tests(&finished.output) {
        return Ok(run.without_report(&finished));
    }
    let mut report = run.reconcile(events.report(run), &finished);
    if !run.options.stops_early && !command.contains("-skip") {
        run_past_crashes(run, &command, &mut report)?;
    }
    report.merge(left_out);
    Ok(report)
}

/// A panic ends its package's run, so the command is repeated without the tests that crashed.
fn run_past_crashes(run: &mut Run<'_>, command: &str, report: &mut Report) -> Result<()> {
    let mut skipped = BTreeSet::new();
    for _ in 0..RETRIES {
        let was_ended = |id: &TestId| report.results.contains_key(&TestId::of_unit(&id.unit));
        let crashed = report.results.iter().filter(|(id, result)| {
            result.outcome == Outcome::Failed && !result.is_assertion && was_ended(id)
        });
        let count = skipped.len();
        skipped.extend(crashed.filter_map(|(id, _)| id.names.first().cloned()));
        if skipped.len() == count || report.problem.is_some() {
            break;
        }
        let skip = format!("-skip=^({})$", Vec::from_iter(skipped.iter().cloned()).join("|"));
        let (finished, events) =
            watch(run, &command.replacen(" -json", &format!(" -json {}", quote(&skip)), 1))?;
        // Go before 1.20 cannot skip tests.
        if events.packages.is_empty() || finished.exit == Exit::TimedOut {
            break;
        }
        report.results.retain(|id, _| !id.names.is_empty());
        for (id, result) in events.report(run).results {
            report.results.entry(id).or_insert(result);
        }
    }
    Ok(())
}

/// Narrows the arguments of `go test` to the selected packages and tests.
fn arguments(run: &Run<'_>, mut arguments: Vec<String>) -> Vec<String> {
    arguments.retain(|word| word != "-failfast");
    arguments.splice(0..0, run.options.stops_early.then(|| "-failfast".to_owned()));
    let Some(tests) = run.selected() else { return arguments };
    let folder = |test: &SourceTest| match Language::of(&test.path) {
        Some(_) => test.path.parent().unwrap_or(Path::new("")).to_owned(),
        None => test.path.clone(),
    };
    let in_module = |dir: &PathBuf| {
        dir.ancestors()
            .find(|dir| run.files.contains(dir.join("go.mod")))
            .is_none_or(|module| run.suite.dir().starts_with(module))
            && run.root.join(dir).is_dir()
            // `./...` leaves these out.
            && !dir.strip_prefix(run.suite.dir()).unwrap_or(dir).iter().any(|name| {
                name == "testdata" || name.to_string_lossy().starts_with(['.', '_'])
            })
    };
    let folders: BTreeSet<PathBuf> = tests.iter().map(folder).filter(in_module).collect();
    if let Some(at) = arguments.iter().position(|word| word == "./...").filter(|_| !folders.is_empty()) {
        let package =
            |dir: &PathBuf| format!("./{}", dir.strip_prefix(run.suite.dir()).unwrap_or(dir).display());
        arguments.splice(at..=at, folders.iter().map(package));
    }
    // A suite's method runs below a function whose name we do not know.
    let is_method = |test: &SourceTest, name: &str| run.read(&test.path).contains(&format!(") {name}("));
    let names: Option<BTreeSet<&str>> = tests
        .iter()
        .map(|test| test.names.first().map(String::as_str).filter(|name| !is_method(test, name)))
        .collect();
    if let Some(names) = names.filter(|_| !arguments.iter().any(|word| word.starts_with("-run"))) {
        arguments.insert(0, format!("-run=^({})$", Vec::from_iter(names).join("|")));
    }
    arguments
}

/// Removes the tests that do not compile, which would hide every failure in their package, and says whether
/// there were any. If the error is outside any test, its whole file goes.
fn drop_uncompilable_tests(run: &Run<'_>, events: &Events, left_out: &mut Report) -> Result<bool> {
    static ERROR: LazyLock<Regex> = crate::pattern!(r"(?m)^(\S+_test\.go):(\d+):(\d+): (.*)$");
    let mut dropped = false;
    for error in ERROR.captures_iter(&events.build_output) {
        let Some(path) = run.in_tree(&error[1]).filter(|path| run.has_file(path)) else { continue };
        let Some(source) = run.source(&path) else { continue };
        let file = run.root.join(&path);
        let [line, column] = [2, 3].map(|group| error[group].parse::<usize>().unwrap_or(1).saturating_sub(1));
        let offset =
            source.bytes().lines_with_terminator().take(line).map(<[u8]>::len).sum::<usize>() + column;
        let mut lost = source.tests();
        if let Some(test) = lost.iter().find(|test| test.range.contains(&offset)).cloned() {
            fs_err::write(&file, source.without(std::slice::from_ref(&test.range)))?;
            lost = vec![test];
        } else if error[4].ends_with("imported and not used") && !left_out.results.is_empty() {
            let (before, after) = source.bytes().split_at(offset.min(source.bytes().len()));
            fs_err::write(&file, [before, b"_ ", after].concat())?;
            lost.clear();
        } else if source.bytes().get(offset) == Some(&b' ')
            || ["func TestMain(", "func init("].iter().any(|it| source.bytes().contains_str(it))
        {
            // It has gone already; or without its set-up, others would fail for no fault of the code.
            continue;
        } else {
            fs_err::remove_file(&file)?;
        }
        let unit = run.unit(&file.with_file_name("").to_string_lossy());
        for test in lost {
            left_out.add(TestId::new(&unit, test.names), Failure::to_load(&error[0]));
        }
        dropped = true;
    }
    Ok(dropped)
}
