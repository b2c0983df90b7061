//! A review on one screen: the verdict, then what to read.

use super::text::{self, BAD, GOOD, QUIET, UNSURE, counted, paint, plain, shortened};
use crate::finding::{Finding, Severity};
use crate::gates::review::{Evidence, Line, Verdict};

const MOST_ITEMS: usize = 7;
const MOST_NOTES: usize = 3;

/// "9 changed lines: 7 guarded, 2 unrun"
pub(super) fn counts(lines: &[Line]) -> String {
    let count = |evidence| lines.iter().filter(|line| line.evidence == evidence).count();
    let shown = Evidence::ALL.into_iter().filter(|it| count(*it) > 0);
    match Vec::from_iter(shown.map(|it| format!("{} {}", count(it), it.name()))) {
        counts if counts.is_empty() => "no changed line of code can run".to_owned(),
        counts => format!("{}: {}", counted(lines.len(), "changed line"), counts.join(", ")),
    }
}

/// `summary` says what the tests did, and `holds` whether the command passes.
pub(super) fn as_text(
    title: &str,
    summary: &str,
    lines: &[Line],
    findings: &[Finding],
    holds: bool,
) -> String {
    let verdict = Verdict::of(findings);
    let (notes, items): (Vec<Finding>, Vec<Finding>) =
        findings.iter().cloned().partition(|it| it.severity == Severity::Note);
    let (style, refusal) = match verdict {
        Verdict::Ready => (GOOD, ""),
        Verdict::Look if holds => (UNSURE, ""),
        Verdict::Look => (BAD, ", which strict mode refuses"),
        Verdict::Blocked => (BAD, ""),
    };
    let to_read = if items.is_empty() { "nothing".to_owned() } else { counted(items.len(), "item") };
    let mut out =
        format!("{}: {to_read} to read{refusal}: {}\n", paint(style, verdict.name()), shortened(title, 120));
    out += &format!("  {}; {}\n", counts(lines), plain(summary));
    for (number, item) in (1..).zip(items.iter().take(MOST_ITEMS)) {
        let place = [item.path.clone(), item.line.map(|line| line.to_string())].into_iter().flatten();
        let commit = item.commit.iter().map(|id| format!("commit {id:.8}"));
        let places = Vec::from_iter(commit.chain([Vec::from_iter(place).join(":")])).join(" ");
        let label = paint(
            if item.is_error() { BAD } else { UNSURE },
            &format!("{}[{}]", item.severity.name(), item.rule.name()),
        );
        out += format!("\n{number}. {label} {}", plain(&places)).trim_end();
        out += &format!(
            "\n   {}\n   {} {}\n",
            shortened(&item.message, 500),
            paint(QUIET, "next:"),
            plain(&item.next)
        );
    }
    let mut rest = Vec::from_iter(text::left_out(items.len(), MOST_ITEMS));
    let note = |it: &Finding| {
        format!("{} {}{}", paint(QUIET, "note:"), plain(&it.place()), shortened(&it.message, 200))
    };
    rest.extend(notes.iter().take(MOST_NOTES).map(note).chain(text::left_out(notes.len(), MOST_NOTES)));
    if rest.is_empty() { out } else { format!("{out}\n{}\n", rest.join("\n")) }
}
