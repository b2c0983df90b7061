//! The lines of production code that can run.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::region::{ProbePlace, Region};
use super::{Ranges, Source, among, words_in};

impl Source {
    /// Each line that has more than brackets and comments, with its first byte and the number of the innermost of
    /// `regions` around that.
    pub(crate) fn line_starts(&self, regions: &[Region]) -> Vec<(usize, usize, usize)> {
        let ranges = Ranges::new(regions.iter().map(|it| it.range.clone()));
        let (code, mut offset, mut found) = (self.production_text(), 0, Vec::new());
        for (line, (text, code)) in (1..).zip(self.bytes.lines_with_terminator().zip(code.lines())) {
            let start = offset + text.len() - text.trim_ascii_start().len();
            offset += text.len();
            let is_bare = code.chars().all(|it| it.is_whitespace() || "()[]{},;".contains(it))
                || matches!(Vec::from_iter(words_in(code))[..], [only] if among(only, self.language.facts().bare_words));
            let owner = ranges.around(&(start..start + 1)).min_by_key(|at| regions[*at].range.len());
            found.extend(owner.filter(|_| !is_bare).map(|owner| (line, start, owner)));
        }
        found
    }

    /// The lines that can run, each with a place in the statement that it starts in, and in each that starts on it.
    /// The head of a function is no such line.
    pub(crate) fn code_lines(&self) -> BTreeMap<usize, Vec<Range<usize>>> {
        let (regions, mut lines) = (self.briefly(Self::regions), BTreeMap::<usize, Vec<_>>::new());
        let is_head = |region: &Region| region.is_function && matches!(region.place, ProbePlace::At(_));
        for (line, start, _) in self.line_starts(&regions).into_iter().filter(|it| !is_head(&regions[it.2])) {
            lines.entry(line).or_default().push(start..start + 1);
        }
        for region in regions.iter().filter(|it| !is_head(it)) {
            let start = match &region.place {
                ProbePlace::WithExpression(body) => body.start,
                _ => region.range.start,
            };
            lines.entry(self.line_at(start)).or_default().push(start..start + 1);
        }
        lines
    }
}
