//! The lines of each statement, for reports that list only some of them.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use crate::lang::{Ranges, Source, words_in};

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
        let ranges = Ranges::new(regions.iter().map(|it| it.range.clone()));
        let mut all = Vec::from_iter(
            regions.iter().map(|it| Self { first: source.line_at(it.range.start), lines: Vec::new() }),
        );
        let (code, mut offset) = (source.production_text(), 0);
        for (line, (text, code)) in (1..).zip(source.bytes().lines_with_terminator().zip(code.lines())) {
            let start = offset + text.len() - text.trim_ascii_start().len();
            offset += text.len();
            let is_bare = code.chars().all(|it| it.is_whitespace() || "()[]{},;".contains(it))
                || words_in(code).eq(["else"]);
            let owner = ranges.around(&(start..start + 1)).min_by_key(|at| regions[*at].range.len());
            if let Some(owner) = owner.filter(|_| !is_bare) {
                all[owner].lines.push(line);
            }
        }
        all
    }

    /// Whether its `line` ran, going by the nearest of its lines that is `listed`, an earlier one if there is any.
    pub(super) fn has_run(&self, line: usize, listed: &BTreeMap<usize, bool>) -> Option<bool> {
        let (before, after) = self.lines.split_at(self.lines.partition_point(|it| *it <= line));
        before.iter().rev().chain([&self.first]).chain(after).find_map(|it| listed.get(it).copied())
    }
}
