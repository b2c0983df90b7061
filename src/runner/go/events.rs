//! Reading the JSON events of `go test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

use super::godog;
use crate::process::{Exit, Finished};
use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::report::{Outcome, Report, TestResult};
use crate::test_id::TestId;

/// How much output is kept for a command that reads it, in bytes.
const MOST_OUTPUT: usize = 256 << 20;

const MARK: char = '\x16';

/// The folders of packages, by their import paths.
pub(super) type Folders = BTreeMap<String, PathBuf>;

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
    is_pending: bool,
}

#[derive(Default)]
pub(super) struct Package {
    /// By the name of the test. The package's own has an empty name.
    entries: BTreeMap<String, Entry>,
    /// The tests, in the order in which they started.
    pub(super) order: Vec<String>,
    scenarios: godog::Printed,
}

#[derive(Default)]
pub(super) struct Events {
    pub(super) packages: BTreeMap<String, Package>,
    pub(super) build_output: String,
    /// What `go test` printed, and what `go test -v` would have.
    pub(super) json: String,
    pub(super) text: String,
}

/// Runs a command, and reads its events as they come.
pub(super) fn watch(run: &mut Run<'_>, command: &str) -> Result<(Finished, Events)> {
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

impl Entry {
    /// A benchmark that goes well has no last event, and no result.
    fn is_test(&self, name: &str) -> bool {
        !name.is_empty() && (!name.starts_with("Benchmark") || self.action == "fail" || self.crash.is_some())
    }
}

/// Whether a test or a package is `outer`, or lies below it.
pub(super) fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Package {
    /// The tests that may have ended the process, by a panic, an exit or Go's own limit on time.
    pub(super) fn suspects(&self) -> Vec<&str> {
        let is_ours = |own: &&Entry| own.action == "fail" && !own.output.contains("signal: killed");
        if self.entries.get("").filter(is_ours).is_none() {
            return Vec::new();
        }
        let started = self.order.iter().filter_map(|name| Some((name.as_str(), self.entries.get(name)?)));
        let started = Vec::from_iter(started.filter(|(name, entry)| entry.is_test(name)));
        let mut failed = started.iter().filter(|(_, entry)| entry.action == "fail");
        // A subtest's panic is printed under its outermost test.
        if let Some((outer, _)) = failed.clone().find(|(_, entry)| entry.crash.is_some()) {
            return Vec::from_iter(failed.rfind(|(name, _)| is_within(name, outer)).map(|(name, _)| *name));
        }
        let running = started.iter().filter(|(_, entry)| entry.action == "run" || entry.action == "cont");
        let running = Vec::from_iter(running.map(|(name, _)| *name));
        let is_innermost = |name: &&str| !running.iter().any(|other| other != name && is_within(other, name));
        running.iter().copied().filter(is_innermost).collect()
    }

    pub(super) fn is_unbuilt(&self) -> bool {
        self.order.is_empty() && self.entries.get("").is_some_and(|own| own.output.contains(" failed]"))
    }

    /// Whether a test has failed, or with an empty name the package.
    pub(super) fn has_failed(&self, name: &str) -> bool {
        self.entries.get(name).is_some_and(|entry| entry.action == "fail")
    }
}

impl Events {
    pub(super) fn take(&mut self, line: &str) {
        let event = serde_json::from_str::<Event>(line).ok();
        if self.json.len() + self.text.len() < MOST_OUTPUT {
            self.json.extend(event.as_ref().map(|_| line));
            self.text += event.as_ref().map_or(line, |event| &event.output);
        }
        let event = event.unwrap_or_else(|| Event { output: line.to_owned(), ..Event::default() });
        self.add(event);
    }

    /// Reads what a test program printed for Go to make events of.
    pub(super) fn of_program(package: &str, finished: &Finished) -> Self {
        static FRAME: LazyLock<Regex> = crate::pattern!(
            r"^\s*(?:=== (RUN|PAUSE|CONT|NAME) +|--- (PASS|FAIL|SKIP): |(?:PASS|FAIL)\s*$)(\S*)"
        );
        let (mut events, mut test) = (Self::default(), String::new());
        let mut add = |action: &str, test: &str, output: &str| {
            events.add(Event {
                action: action.into(),
                package: package.into(),
                test: test.into(),
                output: output.into(),
            });
        };
        // Since Go 1.20, a mark tells its own lines from those of the tests.
        let is_marked = finished.output.contains(MARK);
        for piece in finished.output.split(MARK) {
            for (at, line) in piece.split_inclusive('\n').enumerate() {
                let Some(frame) = FRAME.captures(line).filter(|_| at == 0 || !is_marked) else {
                    add("output", &test, line);
                    continue;
                };
                test = frame[3].to_owned();
                if let Some(action) = frame.get(1).or(frame.get(2)).filter(|it| it.as_str() != "NAME") {
                    add(&action.as_str().to_lowercase(), &test, "");
                }
            }
        }
        if finished.exit != Exit::TimedOut {
            add(if finished.exit.succeeded() { "pass" } else { "fail" }, "", "");
        }
        events
    }

    fn add(&mut self, event: Event) {
        if event.package.is_empty() {
            // Before Go 1.24, a package that does not build is reported in plain text.
            if let ["FAIL", package, _, "failed]"] = event.output.split_whitespace().collect::<Vec<_>>()[..] {
                let entry = Entry { action: "fail".into(), output: event.output.clone(), ..Entry::default() };
                self.packages.entry(package.to_owned()).or_default().entries.insert(String::new(), entry);
            }
            if self.build_output.len() < 1 << 20 {
                self.build_output += &event.output;
            }
            return;
        }
        let package = self.packages.entry(event.package).or_default();
        if event.action == "run" && !package.entries.contains_key(&event.test) {
            package.order.push(event.test.clone());
        }
        package.scenarios.take(&event.output);
        let is_step = package.scenarios.has_begun && godog::is_step(&event.output);
        let entry = package.entries.entry(event.test).or_default();
        entry.is_pending |= godog::is_pending(&event.output);
        let is_frame = ["=== ", "--- "].iter().any(|it| event.output.trim_start().starts_with(it));
        if event.action != "output" {
            // With `-count` or `-cpu` a test runs again, and one failure is enough.
            if entry.action != "fail" && !["attr", "artifacts"].contains(&event.action.as_str()) {
                entry.action = event.action;
            }
        } else if event.output.starts_with("panic: ") || event.output.starts_with("fatal error: ") {
            entry.crash.get_or_insert(event.output);
        } else if !is_frame && !is_step && entry.output.len() < 4096 {
            entry.output += &event.output;
        }
    }

    /// Whether the checks of `go vet` that come before the tests found something.
    pub(super) fn vet_objects(&self) -> bool {
        self.build_output.lines().any(|line| line.starts_with("# ["))
    }

    pub(super) fn report(&self, run: &Run<'_>, folders: &Folders) -> Report {
        static ERROR: LazyLock<Regex> = crate::pattern!(r"(?m)^(?:vet: )?(\S+\.go):(\d+):\d+: ");
        let errors = ERROR.captures_iter(&self.build_output);
        let compile_errors = errors.filter_map(|it| run.in_tree(&it[1]).zip(it[2].parse().ok())).collect();
        let mut report = Report { compile_errors, ..Report::default() };
        for (package, Package { entries, order, scenarios }) in &self.packages {
            let unit = unit_of(run, folders, package);
            let crash = entries.values().find_map(|entry| entry.crash.as_deref());
            let timed_out = crash.is_some_and(|crash| crash.starts_with("panic: test timed out"));
            let own = entries.get("").filter(|entry| entry.action == "fail");
            let (mut explained, mut stopped) = (false, crash.is_some());
            for (name, entry) in entries.iter().filter(|(name, entry)| entry.is_test(name)) {
                let message = entry.crash.as_ref().unwrap_or(&entry.output);
                let is_check = crash.is_none()
                    || entry.crash.is_none()
                        && entry.output.contains("_test.go:")
                        && !entry.output.contains("goroutine ");
                let failure = |kind| TestResult::from(Failure::new(kind, message));
                let result = match entry.action.as_str() {
                    "pass" if entry.is_pending => TestResult::new(Outcome::Skipped, "a step is pending"),
                    "pass" => TestResult::passed(),
                    "skip" => TestResult::new(Outcome::Skipped, message),
                    "fail" if is_check => failure(ErrorKind::Assertion),
                    "fail" => failure(ErrorKind::Raised),
                    _ if timed_out || own.is_none() => failure(ErrorKind::Timeout),
                    // It was running when the code crashed or exited.
                    "run" | "cont" => failure(ErrorKind::Raised),
                    _ => failure(ErrorKind::ProcessEnded),
                };
                explained |= result.outcome.is_failure();
                stopped |= result.outcome.is_failure() && entry.action != "fail";
                report.add(TestId::new(&unit, name.split('/')), result);
            }
            if let Some(own) = own.filter(|_| !explained || stopped) {
                let is_build = own.output.contains(" failed]");
                let error = self.build_output.lines().find(|line| is_build && !line.starts_with('#'));
                let message = crash.or(error).unwrap_or(&own.output);
                report.add(TestId::of_unit(&unit), Failure::to_load(message));
            }
            scenarios.add_to(run, &unit, order, &mut report);
        }
        report
    }
}

/// The unit of a package. One that `go list` did not name is looked for among the tree's modules.
pub(super) fn unit_of(run: &Run<'_>, folders: &Folders, package: &str) -> String {
    static MODULE: LazyLock<Regex> = crate::pattern!(r#"(?m)^module\s+"?([^\s"]+)"#);
    let in_module = |manifest: &Path| {
        let text = run.read(manifest);
        let module = MODULE.captures(&text).filter(|found| is_within(package, &found[1]))?;
        let rest = package[module[1].len()..].trim_start_matches('/');
        Some((rest.len(), run.root.join(manifest).with_file_name(rest)))
    };
    let nearest = || run.files.paths().filter(|path| path.ends_with("go.mod")).filter_map(in_module).min();
    let folder = folders.get(package).cloned().or_else(|| Some(nearest()?.1));
    folder.map_or_else(|| package.to_owned(), |dir| run.unit(&dir.to_string_lossy()))
}
