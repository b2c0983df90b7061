//! The lines of each statement, for reports that list only some of them.

use std::collections::BTreeMap;

use crate::lang::Source;

/// A statement or a function, without the statements inside it.
pub(super) struct Statement {
    /// Where it starts, which may be on a line that starts with other code.
    first: usize,
    /// The lines that start in it and have more than brackets and comments.
    pub(super) lines: Vec<usize>,
}

impl Statement {
    pub(super) fn all_in(source: &Source) -> Vec<Self> {
        let regions = source.regions();
        let mut all = Vec::from_iter(
            regions.iter().map(|it| Self { first: source.line_at(it.range.start), lines: Vec::new() }),
        );
        for (line, _, owner) in source.line_starts(&regions) {
            all[owner].lines.push(line);
        }
        all
    }

    /// Whether its `line` ran, going by the nearest of its lines that is `listed`, an earlier one if there is any.
    pub(super) fn has_run(&self, line: usize, listed: &BTreeMap<usize, bool>) -> Option<bool> {
        let (before, after) = self.lines.split_at(self.lines.partition_point(|it| *it <= line));
        before.iter().rev().chain([&self.first]).chain(after).find_map(|it| listed.get(it).copied())
    }
}
