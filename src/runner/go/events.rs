//! Reading the JSON events of `go test`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

use crate::process::{Exit, Finished};
use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::report::{Outcome, Report, TestResult};
use crate::runner::shell::quote;
use crate::test_id::TestId;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

#[derive(Default)]
pub(super) struct Entry {
    action: String,
    output: String,
    /// It may come after more output than we keep.
    crash: Option<String>,
}

/// Entries by package, then by test; the package's own has an empty name.
#[derive(Default)]
pub(super) struct Events {
    pub(super) packages: BTreeMap<String, BTreeMap<String, Entry>>,
    pub(super) build_output: String,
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

impl Events {
    pub(super) fn take(&mut self, line: &str) {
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

    pub(super) fn report(&self, run: &Run<'_>) -> Report {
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
                let message = entry.crash.as_ref().unwrap_or(&entry.output);
                let is_check = crash.is_none()
                    || entry.crash.is_none()
                        && entry.output.contains("_test.go:")
                        && !entry.output.contains("goroutine ");
                let failure = |kind| TestResult::from(Failure::new(kind, message));
                let result = match entry.action.as_str() {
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
        }
        report
    }
}

fn folder_of(run: &Run<'_>, package: &str) -> String {
    static MODULE: LazyLock<Regex> = crate::pattern!(r#"(?m)^module\s+"?([^\s"]+)"#);
    let below = run.dir().ancestors().take_while(|dir| dir.starts_with(run.root)).find_map(|dir| {
        let manifest = run.read(dir.join("go.mod"));
        let rest = package.strip_prefix(&MODULE.captures(&manifest)?[1])?;
        Some(dir.join(rest.trim_start_matches('/')))
    });
    below.map_or_else(|| quote(package), |dir| run.unit(&dir.to_string_lossy()))
}
