//! Tests in another order, for runners that follow the order of the source.

use super::{Source, Test, Unit, splice};
use crate::store;

impl Source {
    /// The text with its tests shuffled.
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
            edits.extend(
                run.iter()
                    .zip(order)
                    .map(|(place, test)| (place.range.clone(), self.bytes[test.range.clone()].to_vec())),
            );
        }
        splice(&self.bytes, edits)
    }
}
