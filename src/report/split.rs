//! Planned or made commits, each with its hunks.

use std::collections::HashMap;

use super::text::{self, BAD, GOOD, QUIET, counted, paint, plain, shortened};
use crate::finding::Finding;
use crate::split::{HunkView, Outcome};

const HUNKS_SHOWN: usize = 12;

pub(crate) fn as_text(hunks: &[HunkView], outcome: &Outcome) -> String {
    let findings = text::all_findings(&outcome.findings);
    if hunks.is_empty() {
        return format!("nothing to split\n{findings}");
    } else if outcome.findings.iter().any(Finding::is_error) {
        let findings = text::findings(&outcome.findings);
        return format!("{}: nothing was changed\n{findings}", paint(BAD, "refused"));
    }
    let (word, last) = match (outcome.is_applied, outcome.is_verified) {
        (true, _) => ("made", "`git stdd split --undo` takes them back."),
        (false, true) => ("tested", "Nothing was changed. Add --apply to make them."),
        (false, false) => {
            ("planned", "Nothing was run or changed. --apply tests each commit, then makes them.")
        }
    };
    let counts =
        format!("{} from {}", counted(outcome.commits.len(), "commit"), counted(hunks.len(), "hunk"));
    let mut out = format!("{}: {counts}\n", paint(GOOD, word));
    let by_id: HashMap<&String, &HunkView> = hunks.iter().map(|hunk| (&hunk.id, hunk)).collect();
    for (number, commit) in (1..).zip(&outcome.commits) {
        let label = commit.commit.as_ref().map_or(format!("{number}."), |id| format!("{id:.8}"));
        let summary = commit.summary.as_ref().map(|it| format!(" {}", paint(QUIET, &format!("({it})"))));
        let subject = plain(commit.message.lines().next().unwrap_or_default());
        out += &format!("\n{label} {subject}{}\n", summary.unwrap_or_default());
        for hunk in commit.hunks.iter().take(HUNKS_SHOWN).filter_map(|id| by_id.get(id)) {
            out += &format!("   {} {}\n", paint(QUIET, &hunk.id), shortened(&hunk.place(), 100));
        }
        out.extend(text::left_out(commit.hunks.len(), HUNKS_SHOWN).map(|more| format!("   {more}\n")));
    }
    format!("{out}\n{findings}{last}\n")
}
