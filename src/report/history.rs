//! A checked range: what to look at first, then a line for each commit.

use super::text::{self, BAD, GOOD, QUIET, UNSURE, paint, shortened};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::history::Entry;
use crate::gates::prove::Verdict;

pub(super) fn counts(findings: &[Finding]) -> String {
    let count = |severity: Severity| {
        text::counted(findings.iter().filter(|finding| finding.severity == severity).count(), severity.name())
    };
    format!("{}, {}", count(Severity::Error), count(Severity::Warning))
}

/// The outcome of a commit's trials, and the rules that it broke.
pub(super) fn outcome(entry: &Entry) -> String {
    let mut rules: Vec<Rule> =
        entry.findings.iter().filter(|it| it.severity != Severity::Note).map(|it| it.rule).collect();
    rules.sort();
    rules.dedup();
    let proven = (entry.verdict == Some(Verdict::Proven)).then_some("proven");
    let split = entry.split.then_some("split afterwards");
    let names = rules.iter().map(|rule| rule.name());
    let parts = [entry.summary.as_str()].into_iter().chain(proven).chain(split).chain(names);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

pub(super) fn mark(findings: &[Finding]) -> (anstyle::Style, &'static str) {
    match findings.iter().map(|finding| finding.severity).min() {
        Some(Severity::Error) => (BAD, "FAIL"),
        Some(Severity::Warning) => (UNSURE, "warn"),
        _ => (GOOD, "ok"),
    }
}

pub(super) fn as_text(title: &str, entries: &[Entry], findings: &[Finding]) -> String {
    let (style, word) = mark(findings);
    let commits = text::counted(entries.len(), "commit");
    let mut out =
        format!("{}: {commits}, {}: {}\n", paint(style, word), shortened(title, 100), counts(findings));
    let placed = |finding: &Finding| {
        let commit = finding.commit.as_ref().map(|id| format!("{id:.8} ")).unwrap_or_default();
        let message = format!("{commit}{}{}", text::plain(&finding.place()), finding.message);
        Finding { message, path: None, ..finding.clone() }
    };
    let (notes, pressing): (Vec<Finding>, Vec<Finding>) =
        findings.iter().map(placed).partition(|it| it.severity == Severity::Note);
    let line = |entry: &Entry| {
        let (style, word) = mark(&entry.findings);
        let subject = shortened(&entry.subject, 50);
        let (word, outcome) = (paint(style, &format!("{word:4}")), paint(QUIET, &outcome(entry)));
        format!("{word} {:.8} {subject:51} {outcome}\n", entry.commit)
    };
    for section in [text::findings(&pressing), entries.iter().map(line).collect(), text::findings(&notes)] {
        if !section.is_empty() {
            out += &format!("\n{section}");
        }
    }
    out
}

/// Formats a commit's verdict for `git log --notes=stdd`.
pub(crate) fn as_note(entry: &Entry) -> String {
    let findings = entry.findings.iter().filter(|finding| finding.severity != Severity::Note);
    let lines: String = findings
        .map(|finding| format!("{}: {}\n", finding.rule.name(), shortened(&finding.message, 300)))
        .collect();
    format!("git-stdd: {} ({})\n{lines}", mark(&entry.findings).1, outcome(entry))
}
