//! Reading libtest's console text. What a test prints is never taken for a result: names count
//! only in a block whose summary adds up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::cucumber;
use super::targets::Target;
use crate::lang::has_word;
use crate::process::{Exit, Finished};
use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::output::last_lines;
use crate::runner::report::{Outcome, Report, TestResult};
use crate::test_id::{DOCTEST, TestId};

static RUNNING: LazyLock<Regex> = crate::pattern!(
    r"^\s+(?:Running (?:unittests )?(?<root>.+) \((?<program>.*/(?<name>[^/]+)-[0-9a-f]+)\)|Doc-tests (?<crate>\S+))$"
);
static COUNT: LazyLock<Regex> = crate::pattern!(r"^running (\d+) tests?(?: \(shuffle seed: \d+\))?$");
static STATUS: LazyLock<Regex> =
    crate::pattern!(r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(.*)$");
static SUMMARY: LazyLock<Regex> =
    crate::pattern!(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured");

/// How the result of a program begins when something ended it in the middle of its tests.
pub(super) const ENDED_EARLY: &str = "the tests ended before their summary";

/// What one test program printed.
struct Section<'a> {
    target: &'a Target,
    is_doc: bool,
    lines: Vec<&'a str>,
}

/// A doctest as rustdoc reported it.
pub(super) struct DoctestResult {
    pub(super) package_dir: PathBuf,
    /// With its file and line.
    pub(super) name: String,
    pub(super) id: TestId,
    pub(super) outcome: Outcome,
    /// It is more than compiled.
    pub(super) is_run: bool,
}

pub(super) fn parse(run: &Run<'_>, targets: &[Target], finished: &Finished) -> Report {
    let (sections, mut report) = (sections(run, targets, &finished.output), Report::default());
    let count = sections.len();
    for (index, section) in sections.iter().enumerate() {
        section.read(run, finished.exit == Exit::TimedOut && index + 1 == count, &mut report);
    }
    report
}

pub(super) fn doctests(run: &Run<'_>, targets: &[Target], output: &str) -> Vec<DoctestResult> {
    let (mut all, mut report) = (Vec::new(), Report::default());
    for section in sections(run, targets, output).iter().filter(|section| section.is_doc) {
        for (name, id) in section.read(run, false, &mut report) {
            let (outcome, package_dir) = (report.results[&id].outcome, section.target.package_dir.clone());
            let is_run = !output.contains(&format!("test {name} - compile"));
            all.push(DoctestResult { package_dir, name, id, outcome, is_run });
        }
    }
    all
}

fn sections<'a>(run: &Run<'_>, targets: &'a [Target], output: &'a str) -> Vec<Section<'a>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    let mut seen = Vec::new();
    for line in output.lines() {
        match header(run, targets, line, &seen) {
            Some((target, is_doc)) => {
                seen.push((target.root.as_str(), is_doc));
                sections.push(Section { target, is_doc, lines: Vec::new() });
            }
            None => sections.last_mut().into_iter().for_each(|section| section.lines.push(line)),
        }
    }
    sections
}

/// Reads the output of one program that ran its tests one by one. Also lists them in the order in which they started.
pub(super) fn parse_program(run: &Run<'_>, target: &Target, finished: &Finished) -> (Report, Vec<TestId>) {
    let section = Section { target, is_doc: false, lines: finished.output.lines().collect() };
    let mut report = Report::default();
    section.read(run, finished.exit == Exit::TimedOut, &mut report);
    let started = next_block(&section.lines).map(|(block, _)| block.statuses).unwrap_or_default();
    (report, started.iter().map(|(name, _)| section.id(run, name)).collect())
}

/// Reads the first block in some lines. Also returns the lines after its summary, if it has one.
fn next_block<'l, 'a>(lines: &'l [&'a str]) -> Option<(Block<'a>, Option<&'l [&'a str]>)> {
    let count = |(at, line): (usize, &&str)| Some((at, number(&COUNT.captures(line)?[1])));
    let (at, count) = lines.iter().enumerate().find_map(count)?;
    let (block, summary) = Block::read(&lines[at + 1..], count);
    Some((block, summary.map(|end| &lines[at + 2 + end..])))
}

fn header<'t>(
    run: &Run<'_>,
    targets: &'t [Target],
    line: &str,
    seen: &[(&str, bool)],
) -> Option<(&'t Target, bool)> {
    let found = RUNNING.captures(line)?;
    let fresh =
        |is_doc: bool| targets.iter().filter(move |target| !seen.contains(&(target.root.as_str(), is_doc)));
    if let Some(name) = found.name("crate") {
        let named =
            |target: &&Target| target.has_doctests && target.crate_name() == name.as_str().replace('-', "_");
        return fresh(true).find(named).map(|target| (target, true));
    }
    let program = Some(run.dir().join(&found["program"])).filter(|program| program.exists())?;
    let named = |target: &&Target| {
        target.crate_name() == found["name"] && Path::new(&target.root).ends_with(&found["root"])
    };
    // Two members may each have a `tests/it.rs`.
    let source = compiled_from(&program);
    let distance = |target: &&Target| {
        let is_source = source.as_ref().is_some_and(|source| Path::new(&target.root).ends_with(source));
        if is_source { target.root.len() } else { usize::MAX }
    };
    fresh(false).filter(named).min_by_key(distance).map(|target| (target, false))
}

/// A program's root file, from the workspace's root. It comes first in the rule that rustc leaves for Make.
fn compiled_from(program: &Path) -> Option<String> {
    static FIRST: LazyLock<Regex> = crate::pattern!(r"^.*\.d: ((?:\\ |\S)+)");
    let rule = std::fs::read_to_string(program.with_extension("d")).ok()?;
    Some(FIRST.captures(&rule)?[1].replace("\\ ", " "))
}

/// The modules that lead from a crate's root file to `path`.
pub(super) fn modules(root: &str, path: &Path) -> Option<Vec<String>> {
    if Path::new(root) == path {
        return Some(Vec::new());
    }
    crate::lang::Language::RUST.module_path(path, Path::new(root))
}

impl Section<'_> {
    /// Also gives the name under which each test was printed, and its id.
    fn read(&self, run: &Run<'_>, was_cut_off: bool, report: &mut Report) -> Vec<(String, TestId)> {
        let unit = TestId::of_unit(&self.target.root);
        let text = self.lines.join("\n");
        let mut rest = &self.lines[..];
        let mut results = Vec::new();
        let mut blocks = 0;
        while let Some((block, after)) = next_block(rest) {
            blocks += 1;
            rest = after.unwrap_or_default();
            if after.is_none() {
                let kind = if was_cut_off { ErrorKind::Timeout } else { ErrorKind::ProcessEnded };
                let message = format!("{ENDED_EARLY}: {}", last_lines(&text).unredacted());
                report.add(unit.clone(), Failure::new(kind, &message));
                results.extend(block.crashed(&text).filter(|_| !was_cut_off));
            } else if !block.is_consistent {
                let message = "test results do not add up to their summary";
                report.add(unit.clone(), Failure::new(ErrorKind::Unrecognised, message));
                continue;
            }
            results.extend(block.results(run, &text));
        }
        let has_failed = text.contains("\nerror: test failed")
            || text.starts_with("error: test failed")
            || text.contains("error: doctest failed");
        if blocks == 0 {
            // `harness = false`: the program is the test.
            let result = match (was_cut_off, has_failed, self.is_doc) {
                (true, ..) => Failure::new(ErrorKind::Timeout, &text).into(),
                (_, true, true) => Failure::to_load(&text).into(),
                (_, true, false) => Failure::new(ErrorKind::Reported, &text).into(),
                (_, false, _) => TestResult::passed(),
            };
            let scenarios = cucumber::results(run, &self.target.root, &self.lines);
            let only_repeats = scenarios.iter().any(|(_, it)| it.outcome.is_failure());
            // A program whose scenarios were all skipped has tested nothing.
            let is_idle =
                !scenarios.is_empty() && scenarios.iter().all(|(_, it)| it.outcome == Outcome::Skipped);
            let result = if is_idle && !has_failed { TestResult::skipped() } else { result };
            let own = scenarios.iter().map(|it| &it.1).filter(|it| it.outcome.is_failure());
            let result = own.min_by_key(|it| it.outcome != Outcome::Failed).cloned().unwrap_or(result);
            report.add(TestId::new(&self.target.root, ["main"]), TestResult { only_repeats, ..result });
            scenarios.into_iter().for_each(|(id, result)| report.add(id, result));
        }
        // Doctests are numbered in the order of their lines.
        results.sort_by_key(|(name, _)| {
            name.rsplit_once("(line ").map(|(_, line)| number(line.trim_end_matches(')')))
        });
        let mut named = Vec::new();
        for (name, result) in results {
            let id = report.unused_name(self.id(run, &name));
            report.add(id.clone(), result);
            named.push((name, id));
        }
        named
    }

    fn id(&self, run: &Run<'_>, name: &str) -> TestId {
        static DOC: LazyLock<Regex> = crate::pattern!(r"^(.+?) - (.*?) ?\(line \d+\)$");
        let Some(found) = DOC.captures(name).filter(|_| self.is_doc) else {
            return TestId::new(&self.target.root, name.split("::"));
        };
        let item = found[2].split("::").map(|part| part.split('<').next().unwrap_or(part));
        TestId::new(run.unit(&found[1]), item.filter(|part| !part.is_empty()).chain([DOCTEST]))
    }
}

/// Reads why a test failed from its own lines. `printed` is what was written past libtest's capture.
pub(super) fn failure(run: &Run<'_>, name: &str, lines: &[&str], printed: &str) -> Failure {
    static NOT_THERE: LazyLock<Regex> = crate::pattern!(
        r"(?m)^error(\[E0(061|107|405|412|422|425|432|433|531|532|560|599|603|609)\]: |: cannot find ).*"
    );
    let panic = lines.iter().rposition(|line| line.starts_with("thread '") && line.contains(" panicked at "));
    let shown =
        lines[panic.map_or(0, |at| at + 1)..].iter().filter(|line| !line.starts_with("note: run with"));
    let message = shown.copied().collect::<Vec<_>>().join("\n");
    let is_doctest = name.contains("(line ");
    if is_doctest && lines.iter().any(|line| line.starts_with("Couldn't compile the test")) {
        return Failure::to_load(&message);
    } else if panic.is_some_and(|at| lines[at].contains("/trybuild"))
        && let Some(error) = NOT_THERE.find(printed)
    {
        // Such a test compiles its cases as it runs.
        return Failure::to_load(error.as_str());
    }
    let is_assertion = match panic {
        Some(_) if is_doctest => message.trim_start().starts_with("assertion "),
        Some(at) => is_at_an_assertion(run, lines[at], &message).unwrap_or(false),
        None => message.contains("did not panic") || message.contains("marked `should_panic`"),
    };
    Failure::new(if is_assertion { ErrorKind::Assertion } else { ErrorKind::Raised }, &message)
}

/// Whether a panic comes from a macro in test code. Its message cannot say, since it may be the user's own.
fn is_at_an_assertion(run: &Run<'_>, announcement: &str, message: &str) -> Option<bool> {
    static PLACE: LazyLock<Regex> = crate::pattern!(r" panicked at (.+):(\d+):(\d+):$");
    static MACRO: LazyLock<Regex> = crate::pattern!(r"^[\w:]*(assert\w*|panic|check|expect)!");
    let place = PLACE.captures(announcement)?;
    let Some(path) = run.in_tree(&place[1]) else { return Some(place[1].contains("/insta-")) };
    let source = run.source(&path)?;
    let line = number(&place[2]);
    let text = String::from_utf8_lossy(source.bytes());
    let code: String =
        text.lines().nth(line.checked_sub(1)?)?.chars().skip(number(&place[3]).checked_sub(1)?).collect();
    let holds_line = |code: &std::ops::Range<usize>| {
        (source.line_at(code.start)..=source.line_at(code.end)).contains(&line)
    };
    let is_test_code = !(run.is_production)(&path) || source.inline_test_code().iter().any(holds_line);
    Some(is_test_code && (MACRO.is_match(&code) || asserts_in_own_macro(&code, &text, message)))
}

/// Whether `code` calls a macro in which an assertion failed. Rust places any panic in a macro at its call.
fn asserts_in_own_macro(code: &str, file: &str, message: &str) -> bool {
    static CALL: LazyLock<Regex> = crate::pattern!(r"^(?:\w+::)*(\w+)!");
    const CRASHES: [&str; 5] = ["called `", "index out of", "range ", "attempt to ", "not "];
    let Some(call) = CALL.captures(code) else { return false };
    let words = message.split([':', '\n']).next().unwrap_or_default();
    let is_crash =
        CRASHES.iter().any(|it| words.starts_with(it)) || file.contains(&format!(".expect(\"{words}"));
    message.starts_with("assertion ") || !is_crash && has_word(file, &format!("macro_rules! {}", &call[1]))
}

fn number(text: &str) -> usize {
    text.parse().unwrap_or_default()
}

/// From `running N tests` to its summary.
#[derive(Default)]
struct Block<'a> {
    /// In the order printed. `None` where other output got between a name and its result.
    statuses: Vec<(&'a str, Option<Outcome>)>,
    output: HashMap<&'a str, Vec<&'a str>>,
    is_consistent: bool,
}

impl<'a> Block<'a> {
    /// Reads a block of `count` tests. Also returns the index of its summary, if it has one.
    fn read(lines: &[&'a str], count: usize) -> (Self, Option<usize>) {
        let mut block = Self::default();
        let mut current: Option<&str> = None;
        let mut listed_failures: Vec<&str> = Vec::new();
        let mut in_details = false;
        for (index, &line) in lines.iter().enumerate() {
            let totals = SUMMARY.captures(line).map(|found| [1, 2, 3, 4].map(|group| number(&found[group])));
            if let Some([passed, failed, ..]) = totals.filter(|totals| totals.iter().sum::<usize>() == count)
            {
                // trybuild prints a line in libtest's format for each file that it compiles.
                if block.statuses.len() > count {
                    block.statuses.retain(|(name, _)| !name.contains(".rs") || name.contains("(line "));
                }
                for (name, outcome) in &mut block.statuses {
                    let is_listed = listed_failures.contains(name);
                    outcome.get_or_insert(if is_listed { Outcome::Failed } else { Outcome::Passed });
                }
                let with = |outcome| block.statuses.iter().filter(|(_, it)| *it == Some(outcome)).count();
                block.is_consistent = with(Outcome::Passed) <= passed && with(Outcome::Failed) <= failed;
                for name in listed_failures.into_iter().take(failed) {
                    if !block.statuses.iter().any(|(known, _)| *known == name) {
                        block.statuses.push((name, Some(Outcome::Failed)));
                    }
                }
                return (block, Some(index));
            } else if line == "failures:" || line == "successes:" {
                (in_details, current) = (true, None);
                listed_failures.clear();
            } else if !in_details {
                // A child process may have left half a line in front.
                let start = line.find("test ").filter(|_| line.contains(" ... ")).unwrap_or(0);
                block.statuses.extend(STATUS.captures(&line[start..]).and_then(|found| {
                    let outcome = match &found[2] {
                        "ok" => Some(Outcome::Passed),
                        "FAILED" => Some(Outcome::Failed),
                        word => word.starts_with("ignored").then_some(Outcome::Skipped),
                    };
                    Some((found.get(1)?.as_str(), outcome))
                }));
            } else if let Some(name) =
                line.strip_prefix("---- ").and_then(|it| it.strip_suffix(" stdout ----"))
            {
                current = Some(name);
            } else if let Some(name) = current {
                block.output.entry(name).or_default().push(line);
            } else {
                listed_failures.extend(line.strip_prefix("    "));
            }
        }
        (block, None)
    }

    /// The test that took the whole program down, where the output names it.
    fn crashed(&self, text: &str) -> Option<(String, TestResult)> {
        static OVERFLOW: LazyLock<Regex> =
            crate::pattern!(r"thread '(.+)' (?:\(\d+\) )?has overflowed its stack");
        let found = OVERFLOW.captures(text)?;
        let running = self.statuses.last().filter(|(_, outcome)| outcome.is_none());
        let name = running.map_or(&found[1], |(name, _)| name);
        Some((name.to_owned(), Failure::new(ErrorKind::Raised, "the stack overflowed").into()))
    }

    fn results(&self, run: &Run<'_>, printed: &str) -> Vec<(String, TestResult)> {
        let result = |(name, outcome): &(&str, Option<Outcome>)| {
            let lines = self.output.get(name).map_or(&[][..], Vec::as_slice);
            let result = match (*outcome)? {
                Outcome::Failed => failure(run, name, lines, printed).into(),
                outcome => TestResult::new(outcome, &lines.join("\n")),
            };
            Some(((*name).to_owned(), result))
        };
        self.statuses.iter().filter_map(result).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::properties::with_run;

    #[test]
    fn the_files_that_trybuild_lists_are_no_tests() {
        let lines = [
            "test tests/ui/a.rs ... ok",
            "test tests/ui/b.rs [should pass] ... ok",
            "test ui ... ok",
            "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out",
        ];
        let (block, _) = Block::read(&lines, 1);
        assert!(block.is_consistent);
        assert_eq!(block.statuses, [("ui", Some(Outcome::Passed))]);
    }

    #[test]
    fn a_tests_own_macro_may_assert_or_only_crash() {
        let file = "macro_rules! is { ($n:expr) => { assert!($n.expect(\"a number\") > 1, \"too few\") } }";
        for (code, message, asserts) in [
            ("is!(f());", "too few", true),
            ("common::same!(f());", "assertion `left == right` failed", true),
            ("is!(f());", "a number: Empty", false),
            ("is!(f());", "called `Option::unwrap()` on a `None` value", false),
            ("todo!();", "not yet implemented", false),
        ] {
            assert_eq!(asserts_in_own_macro(code, file, message), asserts, "{message}");
        }
    }

    #[test]
    fn a_trybuild_case_that_lacks_a_name_is_broken() {
        let lines =
            ["thread 'ui' panicked at /registry/trybuild-1.0.99/src/run.rs:102:13:", "1 of 1 tests failed"];
        with_run(|run| {
            let outcome = |printed| TestResult::from(failure(run, "ui", &lines, printed)).outcome;
            assert_eq!(outcome("error[E0432]: unresolved import `shop::Total`"), Outcome::Broken);
            assert_eq!(outcome("error: cannot find derive macro `Total` in this scope"), Outcome::Broken);
            assert_eq!(outcome("Expected test case to fail to compile, but it succeeded."), Outcome::Failed);
        });
    }
}
