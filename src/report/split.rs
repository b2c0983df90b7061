//! Planned or made commits, each with its hunks.

use std::collections::HashMap;

use super::text::{self, BAD, GOOD, QUIET, counted, paint, plain, shortened};
use crate::finding::Finding;
use crate::split::{HunkView, Outcome, Progress};

const HUNKS_SHOWN: usize = 12;

pub(crate) fn as_text(hunks: &[HunkView], outcome: &Outcome, absorbs: bool) -> String {
    let findings = text::all_findings(&outcome.findings);
    if outcome.findings.iter().any(Finding::is_error) {
        let findings = text::findings(&outcome.findings);
        return format!("{}: nothing was changed\n{findings}", paint(BAD, "refused"));
    } else if outcome.commits.is_empty() {
        return format!("nothing to {}\n{findings}", if absorbs { "absorb" } else { "split" });
    }
    let (word, last) = match outcome.progress {
        Progress::Applied => {
            (if absorbs { "absorbed" } else { "made" }, "`git stdd split --undo` takes them back.")
        }
        Progress::Unchanged => ("kept", "The branch has these commits already, so nothing was changed."),
        Progress::Tested => ("tested", "Nothing was changed. Add --apply to make them."),
        Progress::Planned if outcome.has_reach == Some(false) => (
            "planned",
            "There was no reach to use, so tests were placed by names alone.\n\
             Nothing was run or changed. --apply sees what each test runs, tests each commit, then makes them.",
        ),
        Progress::Planned => {
            ("planned", "Nothing was run or changed. --apply tests each commit, then makes them.")
        }
    };
    let (commits, used) = (outcome.commits.len(), outcome.commits.iter().map(|it| it.hunks.len()).sum());
    let counts = match absorbs {
        true => {
            format!("{} of {}, rewriting {}", used, counted(hunks.len(), "hunk"), counted(commits, "commit"))
        }
        false => format!("{} from {}", counted(commits, "commit"), counted(used, "hunk")),
    };
    let mut out = format!("{}: {counts}\n", paint(GOOD, word));
    let by_id: HashMap<&String, &HunkView> = hunks.iter().map(|hunk| (&hunk.id, hunk)).collect();
    for (number, commit) in (1..).zip(&outcome.commits) {
        let label = commit
            .commit
            .as_ref()
            .or(commit.was.as_ref())
            .map_or(format!("{number}."), |id| format!("{id:.8}"));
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
