//! A proof, on one screen.

use super::text::{self, BAD, GOOD, QUIET, UNSURE, paint, plain, shortened};
use crate::gates::prove::{Proof, Verdict};

const SHOWN_TESTS: usize = 5;

pub(crate) fn as_text(title: &str, proof: &Proof) -> String {
    let (style, word) = match proof.verdict {
        Verdict::Proven => (GOOD, "proven"),
        Verdict::Unguarded => (BAD, "unguarded"),
        Verdict::Inconclusive => (UNSURE, "inconclusive"),
        Verdict::NothingToProve => (GOOD, "nothing-to-prove"),
    };
    let mut lines = vec![format!("{}: {}", paint(style, word), shortened(title, 100))];
    let reason = proof.findings.first().filter(|_| !proof.verdict.holds());
    lines.push(match (reason, proof.evidence.len()) {
        (Some(reason), _) => format!("  {}{}", text::place(reason), shortened(&reason.message, 500)),
        (None, 0) => "  no production code changed".to_owned(),
        (None, 1) => "  1 test passes with the change and fails without it:".to_owned(),
        (None, count) => format!("  {count} tests pass with the change and fail without it:"),
    });
    for evidence in proof.evidence.iter().take(SHOWN_TESTS) {
        lines.push(format!("    {}", shortened(&evidence.test, 150)));
        let message = evidence.message.lines().take(3).collect::<Vec<_>>().join(" ");
        lines.extend((!message.is_empty()).then(|| format!("      {}", shortened(&message, 150))));
    }
    if proof.evidence.len() > SHOWN_TESTS {
        lines.push(format!("    … and {} more (--json lists all)", proof.evidence.len() - SHOWN_TESTS));
    }
    let others = text::findings(&proof.findings[usize::from(reason.is_some())..], "");
    let next = reason.map(|reason| format!("{} {}\n", paint(QUIET, "next:"), plain(&reason.next)));
    format!("{}\n{others}{}", lines.join("\n"), next.unwrap_or_default())
}
