//! What the system says of other processes, in a form that is the same on each.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::system;

/// The arguments of each process above this one, nearest first, as far as they can be read.
pub(crate) fn ancestors() -> impl Iterator<Item = Vec<String>> {
    let first = system::parent_and_arguments(std::os::unix::process::parent_id().cast_signed());
    std::iter::successors(first, |(parent, _)| system::parent_and_arguments(*parent))
        .take(32)
        .map(|(_, arguments)| arguments)
}

#[derive(Default)]
pub(super) struct Usage {
    /// In bytes.
    pub(super) memory: u64,
    /// Processor time, with that of the children that have ended.
    pub(super) time: Duration,
    /// How many have not ended.
    pub(super) processes: usize,
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), |total, one| Self {
            memory: total.memory + one.memory,
            time: total.time + one.time,
            processes: total.processes + one.processes,
        })
    }
}

/// The `roots` and all that descend from them, given each process with its parent.
pub(super) fn with_descendants(
    mut roots: Vec<i32>,
    parents: impl Iterator<Item = (i32, i32)>,
) -> HashSet<i32> {
    let (mut children, mut found) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
    parents.for_each(|(child, parent)| children.entry(parent).or_default().push(child));
    while let Some(next) = roots.pop() {
        found.insert(next);
        roots.extend(children.remove(&next).unwrap_or_default());
    }
    found
}
