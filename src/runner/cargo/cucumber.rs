//! The scenarios of a test program that uses the `cucumber` crate, as its usual writer prints them.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::report::TestResult;
use crate::runner::scenarios;
use crate::test_id::TestId;

static SUMMARY: LazyLock<Regex> = crate::pattern!(r"^\d+ scenarios?\b");

/// `root` is the program's root file. Nothing counts unless the program got as far as its summary.
pub(super) fn results(run: &Run<'_>, root: &str, lines: &[&str]) -> Vec<(TestId, TestResult)> {
    let Some(end) = lines.iter().position(|line| *line == "[Summary]") else { return Vec::new() };
    if !lines[end..].iter().any(|line| SUMMARY.is_match(line)) {
        return Vec::new();
    }
    let package = Path::new(root).ancestors().find(|it| run.files.contains(it.join("Cargo.toml")));
    let mut cases = scenarios::cases(run, package.unwrap_or(Path::new("")));
    // Each scenario has a heading, and then its lines.
    let (mut feature, mut found) = ("", Vec::<(TestId, Vec<&str>)>::new());
    for line in &lines[..end] {
        let title = line.split_once(':').map(|(_, title)| title.trim()).filter(|_| mark_of(line).is_none());
        let (title, is_retry) = match title.and_then(|it| it.split_once(" | Retry attempt: ")) {
            Some((title, _)) => (Some(title), true),
            None => (title, false),
        };
        let is_indented = line.starts_with(' ');
        if let Some(title) = title.filter(|it| !is_indented && cases.iter().any(|case| case.feature == *it)) {
            feature = title;
        } else if is_retry {
            found.last_mut().into_iter().for_each(|(_, own)| own.clear());
        } else if let Some(at) =
            cases.iter().position(|it| is_indented && it.feature == feature && Some(&*it.title) == title)
        {
            found.push((cases.remove(at).id, Vec::new()));
        } else if let Some((_, own)) = found.last_mut() {
            own.push(line);
        }
    }
    found.into_iter().map(|(id, own)| (id, result(&own))).collect()
}

/// The sign before a step, and the step.
fn mark_of(line: &str) -> Option<(char, &str)> {
    let (mark, rest) = (line.trim_start().chars().next()?, line.trim_start());
    "✔✘?".contains(mark).then(|| (mark, rest[mark.len_utf8()..].trim_start_matches('>').trim()))
}

fn result(lines: &[&str]) -> TestResult {
    let mut steps = lines.iter().enumerate().filter_map(|(at, line)| Some((at, mark_of(line)?))).peekable();
    if steps.peek().is_none() {
        return TestResult::skipped();
    }
    let Some((at, (mark, step))) = steps.find(|(_, (mark, _))| *mark != '✔') else {
        return TestResult::passed();
    };
    let text = lines[at..].join("\n");
    match text.split_once("Captured output: ").map(|it| it.1) {
        _ if mark == '?' => scenarios::undefined(step),
        Some(said) if said.starts_with("assertion ") => Failure::new(ErrorKind::Assertion, said).into(),
        Some(said) => Failure::new(ErrorKind::Raised, said).into(),
        None if text.contains("doesn't match any function") => {
            Failure::to_load(scenarios::undefined(step).message.unredacted()).into()
        }
        None => Failure::new(ErrorKind::Unrecognised, &text).into(),
    }
}
