//! Cutting a feature's diff into units small enough to review.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::Feature;
use super::tasks::tasks;
use crate::change::{Change, Part, PathClassifier};
use crate::git::Commit;
use crate::store;

const MOST_LINES: usize = 400;

#[derive(Default, Serialize)]
pub(crate) struct Unit {
    /// Those that name one of its files.
    tasks: BTreeSet<String>,
    /// How many lines it adds and removes.
    lines: usize,
    pieces: Vec<Piece>,
    /// It changes whenever one of the unit's files does.
    #[serde(skip)]
    pub(super) digest: String,
}

#[derive(Clone, Serialize)]
struct Piece {
    path: PathBuf,
    /// The first and last changed line, at the tip.
    from: usize,
    to: usize,
    lines: usize,
    #[serde(skip)]
    version: String,
}

impl std::fmt::Display for Unit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pieces: Vec<String> =
            self.pieces.iter().map(|it| format!("{}:{}-{}", it.path.display(), it.from, it.to)).collect();
        let tasks = if self.tasks.is_empty() {
            "no task".to_owned()
        } else {
            Vec::from_iter(self.tasks.iter().cloned()).join(", ")
        };
        write!(out, "{} lines ({tasks}): {}", self.lines, pieces.join(", "))
    }
}

/// Cuts the diff into units. A file goes with the first task that names it, and tasks share a unit while they fit.
pub(crate) fn units(
    classifier: &PathClassifier<'_>,
    feature: &Feature,
    base: &Commit,
    tip: &Commit,
) -> Result<Vec<Unit>> {
    let (change, tasks) = (Change::new(classifier, base.tree, tip.tree)?, tasks(feature)?);
    let mut by_task: Vec<Vec<Piece>> = vec![Vec::new(); tasks.len() + 1];
    for file in change.files.iter().filter(|file| file.kind != Part::Other || file.parts != [Part::Other]) {
        let mut changed = Vec::new();
        for hunk in file.line_hunks(classifier.repo)? {
            changed.extend(std::iter::repeat_n(hunk.new.start + 1, hunk.old.len()));
            changed.extend(hunk.new.map(|line| line + 1));
        }
        changed.extend(changed.is_empty().then_some(1));
        let (path, version) = (&file.delta.path, format!("{:?}", file.delta.new));
        let piece = |lines: &[usize]| Piece {
            path: path.clone(),
            from: lines[0],
            to: lines[lines.len() - 1],
            lines: lines.len(),
            version: version.clone(),
        };
        let owner = tasks.iter().position(|task| task.names_file(path)).unwrap_or(tasks.len());
        by_task[owner].extend(changed.chunks(MOST_LINES).map(piece));
    }
    let mut units: Vec<Unit> = Vec::new();
    for pieces in by_task {
        let whole: usize = pieces.iter().map(|piece| piece.lines).sum();
        for (index, piece) in pieces.into_iter().enumerate() {
            let needed = if index == 0 { whole.min(MOST_LINES) } else { piece.lines };
            if units.last().is_none_or(|unit| unit.lines + needed > MOST_LINES) {
                units.push(Unit::default());
            }
            let last = units.len() - 1;
            let unit = &mut units[last];
            let naming = tasks.iter().filter(|task| task.names_file(&piece.path));
            unit.tasks.extend(naming.map(|task| task.id.clone()));
            unit.lines += piece.lines;
            let content = format!("{} {:?} {} {}", unit.digest, piece.path, piece.from, piece.version);
            unit.digest = store::sha256(content)[..12].to_owned();
            unit.pieces.push(piece);
        }
    }
    Ok(units)
}
