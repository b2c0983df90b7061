//! A proof, on one screen.

use super::text::{self, BAD, GOOD, QUIET, UNSURE, paint, plain, shortened};
use crate::gates::prove::{Method, Piece, Proof, Verdict};

const SHOWN_TESTS: usize = 5;

pub(crate) fn as_text(title: &str, proof: &Proof, pieces: &[Piece]) -> String {
    let (style, word) = match proof.verdict {
        Verdict::Proven => (GOOD, "proven"),
        Verdict::Unguarded => (BAD, "unguarded"),
        Verdict::Inconclusive => (UNSURE, "inconclusive"),
        Verdict::NothingToProve => (GOOD, "nothing-to-prove"),
    };
    let mut lines = vec![format!("{}: {}", paint(style, word), shortened(title, 100))];
    if !pieces.is_empty() {
        let proven = pieces.iter().filter(|piece| piece.verdict == Verdict::Proven).count();
        let count = text::counted(pieces.len(), "piece");
        let findings = text::all_findings(&proof.findings);
        return format!("{}\n  tests notice {proven} of {count}\n{findings}", lines[0]);
    }
    let reason = proof.findings.first().filter(|_| !proof.verdict.holds());
    let without = match proof.method {
        Method::Revert => "without it",
        Method::Hollow => "with its behaviour taken out",
    };
    lines.push(match (reason, proof.evidence.len()) {
        (Some(reason), _) => format!("  {}{}", text::plain(&reason.place()), shortened(&reason.message, 500)),
        (None, 0) => "  no production code changed".to_owned(),
        (None, 1) => format!("  1 test passes with the change and fails {without}:"),
        (None, count) => format!("  {count} tests pass with the change and fail {without}:"),
    });
    for evidence in proof.evidence.iter().take(SHOWN_TESTS) {
        lines.push(format!("    {}", shortened(&evidence.test, 150)));
        let message = evidence.message.lines().take(3).collect::<Vec<_>>().join(" ");
        lines.extend((!message.is_empty()).then(|| format!("      {}", shortened(&message, 150))));
    }
    lines.extend(text::left_out(proof.evidence.len(), SHOWN_TESTS).map(|more| format!("    {more}")));
    let others = text::findings(&proof.findings[usize::from(reason.is_some())..]);
    let next = reason.map(|reason| format!("{} {}\n", paint(QUIET, "next:"), plain(&reason.next)));
    format!("{}\n{others}{}", lines.join("\n"), next.unwrap_or_default())
}
