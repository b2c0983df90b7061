//! Production code that starts to ask whether it is being tested.

use std::sync::LazyLock;

use regex::Regex;

use crate::change::{Change, Part};
use crate::finding::{Finding, Rule};
use crate::lang::Source;
use crate::redact;

/// Reading a flag that only tests set, or asking whether something is a mock.
static GENERAL: LazyLock<Regex> = crate::pattern!(
    r#"(?x)((environ(\.get)?|[gG]etenv|LookupEnv|var(_os)?)[(\[]\s*["']|env(\.|\[["']))
            (\w+_)?(TESTING|TEST_MODE|IS_TEST(ING)?|IN_TESTS?|UNDER_TEST|UNIT_TEST(S|ING)?|RUNNING_TESTS)\b["']?[)\]]?
        | \bif\b.*\b(settings|config)(\.|\[["']|\.get\(["'])TESTING\b
        | isinstance\(.*\b(Magic|Async|NonCallable)?Mock\b\)* | _mock_(name|return_value|methods) | hasattr\(.*["']assert_called\w*
        | __name__\s*(==|in)\s*\(?["'](Magic)?Mock["'] | \b_?isMockFunction\b | isSinonProxy"#
);

/// Finds each line that asks whether it is being tested, and returns its number and the code that asks.
fn questions(source: Option<&Source>) -> Vec<(usize, String)> {
    let Some(source) = source else { return Vec::new() };
    let text = source.production_text();
    let lines: Vec<&str> = text.lines().collect();
    let asks = |(index, line): (usize, &&str)| {
        let next_line = lines.get(index + 1).unwrap_or(&"");
        let general = || Some(GENERAL.find(line)?.as_str());
        Some((index + 1, source.language.runner_question(line, next_line).or_else(general)?.to_owned()))
    };
    lines.iter().enumerate().filter_map(asks).collect()
}

pub(super) fn find(change: &Change) -> Vec<Finding> {
    // Counted over the whole change, so that moving code is not blamed.
    let mut before: Vec<String> =
        change.edits(Part::Production).flat_map(|file| questions(file.old.as_ref())).map(|it| it.1).collect();
    let mut findings = Vec::new();
    for file in change.edits(Part::Production) {
        for (line, question) in questions(file.new.as_ref()) {
            if let Some(at) = before.iter().position(|old| *old == question) {
                before.remove(at);
                continue;
            }
            let code = redact::code(&file.delta.path, question.trim());
            let message = format!("production code starts to detect the test runner: `{code}`");
            let next = "pass the difference in as an argument, or explain it on that line with `stdd-allow: detects-tests: REASON`";
            findings.push(Finding::new(Rule::DetectsTests, message, next).at(&file.delta.path, Some(line)));
        }
    }
    findings
}
