//! A commit as a `red:` and a `green:`, where that is true of it.

use anyhow::Result;

use super::facts::Role;
use super::series::{Point, Series};
use super::{Planned, Split, Verified};
use crate::cycle::{Label, Message, SPLIT_TRAILER};
use crate::engine::Engine;
use crate::finding::Finding;
use crate::git::Oid;

pub(super) struct Cycle<'c> {
    pub(super) split: &'c Split,
    pub(super) series: &'c Series<'c>,
    pub(super) from: &'c Point,
    /// The pieces that are in `from`.
    pub(super) earlier: &'c [usize],
    pub(super) is_flawless: &'c dyn Fn(&[Finding]) -> bool,
}

impl Cycle<'_> {
    /// Makes a red and a green that end at `tree`, if the commit's tests fail on behaviour without its code.
    pub(super) fn pair(
        &self,
        engine: &mut Engine<'_>,
        commit: &Planned,
        tree: Oid,
    ) -> Result<Option<(Vec<Verified>, Point)>> {
        let facts = &self.split.facts;
        let (tests, code): (Vec<usize>, Vec<usize>) =
            commit.pieces.iter().partition(|&&it| facts[it].in_tests);
        let has_code = code.iter().any(|&piece| matches!(facts[piece].role, Role::Code | Role::Import));
        let message = Message::new(&commit.message);
        if tests.is_empty() || !has_code || matches!(message.label, Label::Red | Label::Green) {
            return Ok(None);
        }
        let red_tree = self.split.work.tree(engine.repo, self.earlier.iter().chain(&tests).copied())?;
        let steps = [
            (self.split.writer().expectation(&tests), tests, red_tree),
            (format!("green: {}", message.without_type()), code, tree),
        ];
        let (mut commits, mut point) = (Vec::new(), self.from.clone());
        for (message, pieces, tree) in steps {
            let reached = self.series.step(engine, &point, tree, &message)?;
            if !(self.is_flawless)(&reached.findings) {
                return Ok(None);
            }
            commits.push(Verified { message: marked(&message), pieces, tree, summary: reached.summary });
            point = reached.point;
        }
        Ok(Some((commits, point)))
    }
}

/// Adds to a red's or a green's message the trailer that says that it was split afterwards.
pub(super) fn marked(text: &str) -> String {
    let message = Message::new(text);
    if !matches!(message.label, Label::Red | Label::Green) || message.was_split() {
        return text.to_owned();
    }
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
    let ends_in_trailers = text.rsplit_once("\n\n").is_some_and(|(_, last)| last.lines().all(is_trailer));
    let gap = if ends_in_trailers { "\n" } else { "\n\n" };
    format!("{text}{gap}{SPLIT_TRAILER}: split afterwards; the test need not have come first")
}
