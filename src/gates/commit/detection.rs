//! Production code that starts to ask whether it is being tested.

use std::sync::LazyLock;

use regex::Regex;

use crate::change::{Change, Part};
use crate::finding::{Finding, Rule};
use crate::lang::{Language, Source};
use crate::redact;

fn question(kind: Language) -> &'static Regex {
    static RUST: LazyLock<Regex> = crate::pattern!(
        r#"(?m)^[^"\n]*?(cfg!?\((?:(?:not|any|all)\(\s*)*test\b\)*|env(?:!|::var(?:_os)?)\("(?:RUST_TEST_\w+|NEXTEST|CARGO_TARGET_TMPDIR)"\))"#
    );
    static PYTHON: LazyLock<Regex> = crate::pattern!(
        r#"(PYTEST_(?:CURRENT_TEST|VERSION)|_called_from_test|["']_?(?:pytest|unittest)["']\s+(?:not\s+)?in\s|sys\.modules\S*["']_?(?:pytest|unittest)["']|["']test_?["']\s+in\s+(?:sys\.argv|\S*(?:co_name|co_filename|\.filename|\.function)))"#
    );
    static SCRIPT: LazyLock<Regex> = crate::pattern!(
        r#"(JEST_WORKER_ID|env\.VITEST\w*|NODE_TEST_CONTEXT|(?:NODE_ENV|env\.MODE)\s*[!=]==?\s*["'`]test["'`]|typeof\s+(?:global(?:This)?\.)?(?:jest|vi|describe|it|expect)\b)"#
    );
    static GO: LazyLock<Regex> = crate::pattern!(
        r#"(testing\.Testing\(\)|flag\.Lookup\("test\.\w+"\)|os\.Args.*"(?:\.test|-test\.\w*)")"#
    );
    static JAVA: LazyLock<Regex> = crate::pattern!(r#""(org\.junit|surefire\.)"#);
    match kind {
        Language::Rust => &RUST,
        Language::Python => &PYTHON,
        Language::JavaScript => &SCRIPT,
        Language::Go => &GO,
        Language::Java => &JAVA,
    }
}

/// Each line that asks, with its number and the question.
fn questions(source: Option<&Source>) -> Vec<(usize, String)> {
    let Some(source) = source else { return Vec::new() };
    let text = source.production_text();
    let lines: Vec<&str> = text.lines().collect();
    let asks = |(index, line): (usize, &&str)| {
        // An import for tests or for a feature changes no behaviour.
        let is_import = lines.get(index + 1).is_some_and(|next| {
            ["use ", "extern crate ", "mod ", "pub mod "].iter().any(|it| next.trim_start().starts_with(it))
        });
        let is_shared = line.contains("any(") && line.contains("feature");
        let found = question(source.kind)
            .captures(line)
            .filter(|_| source.kind != Language::Rust || !is_import && !is_shared)?;
        Some((index + 1, found[1].to_owned()))
    };
    lines.iter().enumerate().filter_map(asks).collect()
}

pub(super) fn judge(change: &Change) -> Vec<Finding> {
    // Counted over the whole change, so that moving code is not blamed.
    let mut before: Vec<String> =
        change.edits(Part::Production).flat_map(|file| questions(file.old.as_ref())).map(|it| it.1).collect();
    let mut findings = Vec::new();
    for file in change.edits(Part::Production) {
        for (line, question) in questions(file.new.as_ref()) {
            match before.iter().position(|old| *old == question) {
                Some(at) => drop(before.remove(at)),
                None => {
                    let message = format!(
                        "production code starts to detect the test runner: `{}`",
                        redact::code(&file.delta.path, question.trim())
                    );
                    let next = "pass the difference in as an argument, or explain it on that line with `stdd-allow: detects-tests: REASON`";
                    findings.push(
                        Finding::new(Rule::DetectsTests, message, next).at(&file.delta.path, Some(line)),
                    );
                }
            }
        }
    }
    findings
}
