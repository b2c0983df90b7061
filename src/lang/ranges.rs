//! Ranges of bytes, sorted so that a question about thousands of them is a binary search.

use std::ops::Range;

pub(crate) struct Ranges(Vec<Entry>);

struct Entry {
    range: Range<usize>,
    /// Its place in the list as it was given.
    given: usize,
    /// The nearest entry before it that ends later.
    outer: Option<usize>,
}

impl Ranges {
    pub(crate) fn new(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let entry = |(given, range)| Entry { range, given, outer: None };
        let mut entries: Vec<Entry> = ranges.into_iter().enumerate().map(entry).collect();
        entries.sort_by_key(|it| (it.range.start, it.range.end));
        for at in 0..entries.len() {
            entries[at].outer = last_reaching(&entries[..at], entries[at].range.end + 1);
        }
        Self(entries)
    }

    /// Whether one of them is exactly `range`.
    pub(super) fn contains(&self, range: &Range<usize>) -> bool {
        self.0.binary_search_by_key(&(range.start, range.end), |it| (it.range.start, it.range.end)).is_ok()
    }

    /// Whether `range` is inside one of them.
    pub(crate) fn cover(&self, range: &Range<usize>) -> bool {
        self.around(range).next().is_some()
    }

    /// Those that `range` is inside, by their places in the list as it was given.
    pub(crate) fn around(&self, range: &Range<usize>) -> impl Iterator<Item = usize> {
        let started = self.0.partition_point(|it| it.range.start <= range.start);
        let before = |at: usize| last_reaching(&self.0[..at], range.end);
        std::iter::successors(before(started), move |&at| before(at)).map(|at| self.0[at].given)
    }

    pub(crate) fn starting_in(&self, range: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let first = self.0.partition_point(|it| it.range.start < range.start);
        self.0[first..].iter().map(|it| &it.range).take_while(|it| it.start < range.end)
    }
}

/// The last entry that ends at `end` or later.
fn last_reaching(entries: &[Entry], end: usize) -> Option<usize> {
    let mut outwards = std::iter::successors(entries.len().checked_sub(1), |&at| entries[at].outer);
    outwards.find(|&at| entries[at].range.end >= end)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::covers;
    use super::*;

    #[test]
    fn searching_agrees_with_going_through_all() {
        let all = || (0..5).flat_map(|start| (start..5).map(move |end| start..end));
        for list in all().flat_map(|one| all().map(move |other| [one.clone(), other, 2..3])) {
            let ranges = Ranges::new(list.clone());
            for range in all() {
                assert_eq!(ranges.contains(&range), list.contains(&range));
                let around = (0..list.len()).filter(|&at| covers(&list[at], &range));
                assert_eq!(BTreeSet::from_iter(ranges.around(&range)), around.collect());
                let starting = list.iter().filter(|it| range.contains(&it.start));
                assert_eq!(ranges.starting_in(&range).count(), starting.count());
            }
        }
    }
}
