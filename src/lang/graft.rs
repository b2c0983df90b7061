//! Rewriting a file: giving it the tests of another version, shuffling its tests, or blanking parts of it.

use std::collections::HashMap;
use std::ops::Range;

use super::{Source, Test, Unit};
use crate::store;

/// A range of bytes, and what replaces it.
pub(crate) type Edit = (Range<usize>, Vec<u8>);

/// A place in a production file, with a key that finds it again in another version.
pub(crate) struct Slot {
    pub(super) key: String,
    pub(super) range: Range<usize>,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// An item that only tests see, inside the block that has this key.
    TestCode { block: String },
    /// An item's documentation. Where it has none the range is empty, and new text is followed
    /// by `separator`.
    Documentation { has_tests: bool, separator: Vec<u8> },
    /// Where an item can be added to a block.
    BlockEnd,
}

impl Slot {
    pub(super) fn is_test_code(&self) -> bool {
        matches!(self.content, Content::TestCode { .. })
    }
}

impl Source {
    /// This file's production code with the inline tests and doctests of `newer`.
    /// A test whose module or item does not exist here is left out.
    pub(crate) fn with_tests_of(&self, newer: &Self) -> Vec<u8> {
        let mut slots = numbered(self).into_iter().collect::<HashMap<_, _>>();
        let mut edits: Vec<Edit> = Vec::new();
        for (key, slot) in numbered(newer) {
            let text = &newer.bytes[slot.range];
            match slot.content {
                Content::TestCode { block } => {
                    if let Some(old) = slots.remove(&key) {
                        edits.push((old.range, text.to_vec()));
                    } else if let Some(end) = slots.get(&(block, 0)) {
                        edits.push((end.range.clone(), [b"\n", text, b"\n"].concat()));
                    }
                }
                Content::Documentation { has_tests: true, .. } => {
                    if let Some(Slot { range, content: Content::Documentation { separator, .. }, .. }) =
                        slots.get(&key)
                    {
                        edits.push((range.clone(), [text, separator].concat()));
                    }
                }
                Content::Documentation { .. } | Content::BlockEnd => {}
            }
        }
        let dropped = slots.into_values().filter(Slot::is_test_code);
        edits.extend(dropped.map(|slot| (slot.range, Vec::new())));
        splice(&self.bytes, edits)
    }

    /// The text with its tests shuffled, for runners that follow the order of the source.
    /// Only tests that stand side by side change places, so each keeps its group and what is defined before it.
    pub(crate) fn with_tests_shuffled(&self, seed: u64, is_reversed: bool) -> Vec<u8> {
        let tests = self.tests();
        let are_neighbours = |one: &Test, next: &Test| {
            self.language.facts().unit == Unit::Folder
                || self.words(&(one.range.end..next.range.start.max(one.range.end)), &[]).is_empty()
        };
        let mut edits = Vec::new();
        for run in tests.chunk_by(are_neighbours) {
            let mut order: Vec<&Test> = run.iter().collect();
            order.sort_by_cached_key(|test| store::sha256(format!("{seed} {:?}", test.names)));
            if is_reversed {
                order.reverse();
            }
            for (place, test) in run.iter().zip(order) {
                edits.push((place.range.clone(), self.bytes[test.range.clone()].to_vec()));
            }
        }
        splice(&self.bytes, edits)
    }

    /// The file with these ranges blanked, so that every other place in it stays where it was.
    pub(crate) fn without(&self, ranges: &[Range<usize>]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for range in ranges {
            bytes[range.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        bytes
    }
}

/// Slots that share a key are told apart by their order.
fn numbered(source: &Source) -> Vec<((String, usize), Slot)> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let number = |slot: Slot| {
        let count = seen.entry(slot.key.clone()).or_default();
        *count += 1;
        ((slot.key.clone(), *count - 1), slot)
    };
    source.language.slots(source).into_iter().map(number).collect()
}

/// An edit that overlaps an earlier one is left out.
pub(crate) fn splice(original: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut done) = (Vec::new(), 0);
    for (range, text) in edits {
        if range.start >= done {
            result.extend(&original[done..range.start]);
            result.extend(text);
            done = range.end;
        }
    }
    result.extend(&original[done..]);
    result
}
