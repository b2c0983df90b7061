//! Pattern checks over a bundle of documents and diffs, for when there is no model. A pattern proves no defect,
//! so nothing here is `BLOCKING`.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

const LABEL: &str =
    "> rule-auditor fallback: pattern checks only. No model read this, and it does not count as a review.";

/// A pattern, and what to say of a line that matches it.
type Rule = (LazyLock<Regex>, &'static str);

static NITS: [Rule; 2] = [
    (pattern!(r"\b(TODO|TBD|FIXME)\b"), "a placeholder is left — finish it or remove it"),
    (
        pattern!(
            r"(?i)\b(N?FR|INV|SC)-\d.*\b(fast|robust|appropriate(ly)?|user-friendly|scalable|as needed|etc)\b"
        ),
        "a requirement has a word that no test can check — give a number or an example",
    ),
];

static UNCONFIRMED: [Rule; 7] = [
    (pattern!(r"(?i)\[(ASSUMED|NEEDS CLARIFICATION)\b"), "a question is open — have the user settle it"),
    (
        pattern!(r"\bshell\s*=\s*True\b|\bos\.system\(|(^|[^\w.])eval\("),
        "text is run as code — check that no input reaches it",
    ),
    (
        pattern!(
            r#"(?i)(password|secret|api_?key|token)["']?\s*[:=]\s*["'][^"'\s]{8,}["']|BEGIN [A-Z ]*PRIVATE KEY"#
        ),
        "this looks like a credential — read it from the environment",
    ),
    (
        pattern!(r"\bverify\s*=\s*False\b|InsecureSkipVerify:\s*true|rejectUnauthorized:\s*false"),
        "certificates are not checked — turn the check back on",
    ),
    (
        pattern!(r"\bexcept\s*:|\bexcept\b.*:\s*pass\b|\bcatch\s*(\([^)]*\))?\s*\{\s*\}"),
        "an error may be swallowed — handle the one that is expected",
    ),
    (
        pattern!(r"@pytest\.mark\.skip\b|\b(it|test|describe)\.(skip|only)\(|#\[ignore\b|\bt\.Skip\("),
        "tests are left out — run them, or say why not",
    ),
    (
        pattern!(r"\bassert True\s*$|\bassert!\(true\)|\bexpect\(true\)\.toBe\(true\)"),
        "an assertion cannot fail — assert on the result",
    ),
];

static CRITERION: LazyLock<Regex> = pattern!(r"(?i)^\s*[-*+]\s+\**SC-\d");
static NEXT_ITEM: LazyLock<Regex> = pattern!(r"^[-*+#]");
static HUNK: LazyLock<Regex> = pattern!(r"^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@");

pub(super) fn audit(bundle: &str) -> String {
    let lines = new_lines(bundle);
    let mut findings = Vec::new();
    for (index, (place, text)) in lines.iter().enumerate() {
        for (grade, rules) in [("NIT", &NITS[..]), ("UNCONFIRMED", &UNCONFIRMED)] {
            let broken = rules.iter().filter(|(pattern, _)| pattern.is_match(text));
            findings.extend(broken.map(|(_, advice)| format!("[{grade}] {place} — {advice}")));
        }
        if CRITERION.is_match(text) {
            let rest =
                lines[index + 1..].iter().map(|(_, text)| text).take_while(|text| !NEXT_ITEM.is_match(text));
            if !std::iter::once(text).chain(rest).any(|text| text.to_lowercase().contains("falsifier")) {
                findings.push(format!(
                    "[UNCONFIRMED] {place} — a success criterion has no falsifier — name a change that would fail it"
                ));
            }
        }
    }
    if findings.is_empty() {
        findings.push("No pattern matched.".to_owned());
    }
    format!("{LABEL}\n\n{}", findings.join("\n"))
}

/// Lists each line with its place, without those that a diff removes or only shows.
fn new_lines(bundle: &str) -> Vec<(String, &str)> {
    let mut lines = Vec::new();
    // What is left of the hunk: how many old lines, and which new ones.
    let (mut path, mut old, mut new) = ("", 0, 0..0);
    for (number, line) in (1..).zip(bundle.lines()) {
        if let Some(header) = HUNK.captures(line) {
            let field =
                |index| header.get(index).and_then(|it| it.as_str().parse::<usize>().ok()).unwrap_or(1);
            (old, new) = (field(1), field(2)..field(2).saturating_add(field(3)));
        } else if old > 0 || !new.is_empty() {
            match line.bytes().next() {
                Some(b'+') => lines.extend(new.next().map(|at| (format!("{path}:{at}"), &line[1..]))),
                Some(b'-') => old = old.saturating_sub(1),
                Some(b'\\') => {}
                _ => (old, new.start) = (old.saturating_sub(1), new.start.saturating_add(1)),
            }
        } else if let Some(name) = line.strip_prefix("+++ ") {
            path = name.strip_prefix("b/").unwrap_or(name).trim_end();
        } else {
            lines.push((format!("line {number}"), line));
        }
    }
    lines
}
