//! Hunks and commits as the output shows them.

use serde::Serialize;

use super::cut::Cut;
use super::facts::Facts;
use super::work::Work;
use crate::finding::Finding;
use crate::redact;

#[derive(Serialize)]
pub(crate) struct HunkView {
    pub(crate) id: String,
    path: String,
    /// In the new version, counted from 1.
    pub(super) line: Option<usize>,
    kind: &'static str,
    name: String,
    diff: String,
}

#[derive(Serialize)]
pub(crate) struct CommitView {
    pub(crate) message: String,
    pub(crate) hunks: Vec<String>,
    /// What was run and seen, once it has been tested.
    pub(crate) summary: Option<String>,
    /// Its id, once it has been made.
    pub(crate) commit: Option<String>,
    /// The commit that its hunks are folded into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) was: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    #[default]
    Planned,
    Tested,
    /// The branch has these very commits already.
    Unchanged,
    Applied,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) commits: Vec<CommitView>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) progress: Progress,
    /// Whether reach had a part in grouping. `None` if nothing was ours to group.
    pub(crate) has_reach: Option<bool>,
}

impl HunkView {
    pub(super) fn all(work: &Work, facts: &[Facts]) -> Vec<Self> {
        (0..facts.len()).map(|piece| Self::of(work, facts, piece)).collect()
    }

    pub(super) fn of(work: &Work, facts: &[Facts], number: usize) -> Self {
        let (piece, file) = (&work.pieces[number], work.file_of(number));
        let kind = match piece.cut {
            Cut::Whole if file.delta.new.is_none() => "deletion",
            Cut::Whole => "file",
            Cut::Rename => "rename",
            Cut::Mode => "mode",
            Cut::Lines(_) | Cut::Frame(_) | Cut::Entry { .. } => "lines",
        };
        let first = file.hunks_of(&piece.cut).into_iter().next().filter(|_| kind == "lines");
        let line = first
            .map(|hunk| hunk.new.clone().find(|&it| !file.new.is_blank(it)).unwrap_or(hunk.new.start) + 1);
        let name = redact::code(&file.delta.path, &facts[number].name).to_owned();
        let diff = redact::code(&file.delta.path, &file.diff(&piece.cut)).to_owned();
        let path = file.delta.path.to_string_lossy().into_owned();
        Self { id: piece.id.clone(), path, line, kind, name, diff }
    }

    pub(crate) fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let what = if self.kind == "lines" { self.name.as_str() } else { self.kind };
        format!("{}{line} {what}", self.path).trim_end().to_owned()
    }
}

impl CommitView {
    pub(super) fn new(work: &Work, message: &str, pieces: &[usize]) -> Self {
        let hunks = pieces.iter().map(|&piece| work.pieces[piece].id.clone()).collect();
        Self { message: message.to_owned(), hunks, summary: None, commit: None, was: None }
    }
}
