//! `go test`, read from its JSON events.

#[cfg(test)]
mod properties;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::Regex;
use serde::Deserialize;

use super::detect::{Project, found};
use super::run::{Direct, join, quote};
use super::{Outcome, Report, Run, Runner, Suite, TestResult, console};
use crate::lang::{Language, Source};
use crate::process::{Exit, Finished};
use crate::test_id::{SourceTest, TestId};

pub(super) struct Go;

/// How often a package is tried again without the tests that do not compile.
const RETRIES: usize = 10;

pub(super) fn detect(project: &Project<'_>) -> Result<Vec<Suite>> {
    Ok(project.folders_with("go.mod").iter().map(|dir| found(&Go, dir, None)).collect())
}

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Go)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, follows_source_order: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r"\bgo\s+test\b");
        CALL.is_match(command)
    }

    fn toolchain(&self, _checkout: &Path, _dir: &Path) -> Vec<PathBuf> {
        let settings = dirs::config_dir().map(|dir| dir.join("go/env"));
        super::on_path(&["go"]).into_iter().chain(settings).collect()
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let command = run.command_or("go test ./...");
        let Some(direct) = Direct::parse(&command, "go", "test") else {
            run.environment.prepend("GOFLAGS", "-json -count=1", " ");
            let (finished, events) = watch(run, &command)?;
            return Ok(match events.report(run) {
                report if !report.results.is_empty() => {
                    Report { is_whole: true, ..report }.reconcile(run, finished.exit, &finished.output)
                }
                _ if run.suite.is_guessed => console::as_one_test(run, &finished),
                _ => run.without_report(&finished),
            });
        };
        let command = format!("{} -json -count=1 {}", direct.start, join(arguments(run, direct.arguments)));
        if run.timeout < run.suite.build_timeout() / 4 {
            // With a short limit, a cold build must not use up the tests' time.
            run.build(&format!("{} -exec true", command.replace(" -json", "")))?;
        }
        let mut left_out = Report::default();
        for retry in 0.. {
            let (finished, events) = watch(run, &command)?;
            if retry < RETRIES
                && !run.options.stops_early
                && drop_uncompilable_tests(run, &events, &mut left_out)?
            {
                continue;
            }
            let report = events.report(run);
            if events.packages.is_empty()
                && !finished.exit.succeeded()
                && !finished.output.contains("no packages to test")
            {
                return Ok(run.without_report(&finished));
            }
            let mut report = report.reconcile(run, finished.exit, &finished.output);
            report.results.extend(left_out.results);
            return Ok(report);
        }
        Ok(left_out)
    }
}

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
    let is_method = |test: &SourceTest, name: &str| {
        std::fs::read_to_string(run.root.join(&test.path)).is_ok_and(|it| it.contains(&format!(") {name}(")))
    };
    let names: Option<BTreeSet<&str>> = tests
        .iter()
        .map(|test| test.names.first().map(String::as_str).filter(|name| !is_method(test, name)))
        .collect();
    if let Some(names) = names.filter(|_| !arguments.iter().any(|word| word.starts_with("-run"))) {
        arguments.insert(0, format!("-run=^({})$", Vec::from_iter(names).join("|")));
    }
    arguments
}

/// A test that does not compile would hide every failure in its package. If the error is outside
/// any test, its whole file goes.
fn drop_uncompilable_tests(run: &Run<'_>, events: &Events, left_out: &mut Report) -> Result<bool> {
    static ERROR: LazyLock<Regex> = crate::pattern!(r"(?m)^(\S+_test\.go):(\d+):(\d+): (.*)$");
    let mut dropped = false;
    for error in ERROR.captures_iter(&events.build_output) {
        let Some(path) =
            run.in_tree(&error[1]).filter(|path| run.files.get(path).is_some_and(|it| it.is_file()))
        else {
            continue;
        };
        let file = run.root.join(&path);
        let Some(source) = std::fs::read(&file).ok().and_then(|bytes| Source::parse(&path, bytes)) else {
            continue;
        };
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
            left_out.add(TestId::new(&unit, test.names), TestResult::new(Outcome::Broken, &error[0]));
        }
        dropped = true;
    }
    Ok(dropped)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

#[derive(Default)]
struct Entry {
    action: String,
    output: String,
    /// It may come after more output than we keep.
    crash: Option<String>,
}

/// Entries by package, then by test; the package's own has an empty name.
#[derive(Default)]
struct Events {
    packages: BTreeMap<String, BTreeMap<String, Entry>>,
    build_output: String,
}

fn watch(run: &mut Run<'_>, command: &str) -> Result<(Finished, Events)> {
    let (mut events, mut pending) = (Events::default(), Vec::new());
    let mut finished = run.test_watched(command, &mut |bytes| {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if pending.len() < 1 << 20 {
                pending.extend(piece);
            }
            if piece.ends_with(b"\n") {
                events.take(&String::from_utf8_lossy(&std::mem::take(&mut pending)));
            }
        }
    })?;
    if finished.exit != Exit::Code(0) && !events.build_output.is_empty() {
        finished.output.clone_from(&events.build_output);
    }
    Ok((finished, events))
}

impl Events {
    fn take(&mut self, line: &str) {
        let event = serde_json::from_str(line)
            .unwrap_or_else(|_| Event { output: line.to_owned(), ..Event::default() });
        if event.package.is_empty() {
            // Before Go 1.24, a package that does not build is reported in plain text.
            if let ["FAIL", package, _, "failed]"] = event.output.split_whitespace().collect::<Vec<_>>()[..] {
                let entry = Entry { action: "fail".into(), output: event.output.clone(), crash: None };
                self.packages.entry(package.to_owned()).or_default().insert(String::new(), entry);
            }
            if self.build_output.len() < 1 << 20 {
                self.build_output += &event.output;
            }
            return;
        }
        let entry = self.packages.entry(event.package).or_default().entry(event.test).or_default();
        let is_frame = ["=== ", "--- "].iter().any(|it| event.output.trim_start().starts_with(it));
        if event.action != "output" {
            entry.action = event.action;
        } else if event.output.starts_with("panic: ") || event.output.starts_with("fatal error: ") {
            entry.crash.get_or_insert(event.output);
        } else if !is_frame && entry.output.len() < 4096 {
            entry.output += &event.output;
        }
    }

    fn report(&self, run: &Run<'_>) -> Report {
        static ERROR: LazyLock<Regex> = crate::pattern!(r"(?m)^(?:vet: )?(\S+\.go):(\d+):\d+: ");
        let errors = ERROR.captures_iter(&self.build_output);
        let compile_errors = errors.filter_map(|it| run.in_tree(&it[1]).zip(it[2].parse().ok())).collect();
        let mut report = Report { compile_errors, ..Report::default() };
        for (package, entries) in &self.packages {
            let unit = folder_of(run, package);
            let crash = entries.values().find_map(|entry| entry.crash.as_deref());
            let timed_out = crash.is_some_and(|crash| crash.starts_with("panic: test timed out"));
            let own = entries.get("").filter(|entry| entry.action == "fail");
            let (mut explained, mut stopped) = (false, crash.is_some());
            for (name, entry) in entries.iter().filter(|(name, _)| !name.is_empty()) {
                let outcome = match entry.action.as_str() {
                    "pass" => Outcome::Passed,
                    "skip" => Outcome::Skipped,
                    "fail" => Outcome::Failed,
                    _ if timed_out || own.is_none() => Outcome::TimedOut,
                    // It was running when the code crashed or exited.
                    "run" | "cont" => Outcome::Failed,
                    _ => Outcome::Broken,
                };
                explained |= outcome.is_failure();
                stopped |= outcome.is_failure() && entry.action != "fail";
                let message = if outcome == Outcome::Passed {
                    ""
                } else {
                    entry.crash.as_ref().unwrap_or(&entry.output)
                };
                let is_reported = entry.action == "fail"
                    && crash.is_none_or(|_| {
                        entry.crash.is_none()
                            && entry.output.contains("_test.go:")
                            && !entry.output.contains("goroutine ")
                    });
                report.add(
                    TestId::new(&unit, name.split('/')),
                    TestResult::new(outcome, message).asserted_if(is_reported),
                );
            }
            if let Some(own) = own.filter(|_| !explained || stopped) {
                let is_build = own.output.contains(" failed]");
                let errors = self.build_output.lines().filter(|line| is_build && !line.starts_with('#'));
                let message = crash.or(errors.into_iter().next()).unwrap_or(&own.output);
                report.add(TestId::of_unit(&unit), TestResult::new(Outcome::Broken, message));
            }
        }
        report
    }
}

fn folder_of(run: &Run<'_>, package: &str) -> String {
    static MODULE: LazyLock<Regex> = crate::pattern!(r#"(?m)^module\s+"?([^\s"]+)"#);
    let below = run.dir().ancestors().take_while(|dir| dir.starts_with(run.root)).find_map(|dir| {
        let manifest = std::fs::read_to_string(dir.join("go.mod")).ok()?;
        let rest = package.strip_prefix(&MODULE.captures(&manifest)?[1])?;
        Some(dir.join(rest.trim_start_matches('/')))
    });
    below.map_or_else(|| quote(package), |dir| run.unit(&dir.to_string_lossy()))
}
