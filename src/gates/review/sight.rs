//! What reach shows of a changed line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::changed::ChangedLine;
use crate::gates::mutate::Baseline;
use crate::runner::Reached;

/// From the least to the most that is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Visit {
    Unbuilt,
    Unrun,
    Unseen,
    AtLoad,
    Run,
}

#[derive(Default)]
pub(super) struct Sight {
    pub(super) baselines: Vec<Baseline>,
    /// The files whose tests gave no results that can be built on.
    pub(super) blind: BTreeSet<PathBuf>,
    /// The files whose suite has a test of the change's own that is broken. It might have noticed anything.
    pub(super) half_tested: BTreeSet<PathBuf>,
}

impl Sight {
    /// How a line was visited, and by which tests.
    pub(super) fn of(&self, path: &Path, line: &ChangedLine) -> (Visit, BTreeSet<String>) {
        if line.is_for_another_system {
            return (Visit::Unbuilt, BTreeSet::new());
        }
        let (mut visits, mut names) = (Vec::new(), BTreeSet::new());
        for place in &line.places {
            let by_suite = self.baselines.iter().filter(|it| it.tests(path)).map(|baseline| {
                let (reached, tests) = baseline.visits(path, place);
                names.extend(tests.iter().map(ToString::to_string));
                match reached {
                    Reached::By(_) | Reached::ForAll { at_load: false } => Visit::Run,
                    Reached::ForAll { at_load: true } => Visit::AtLoad,
                    Reached::Unknown => Visit::Unseen,
                    Reached::Unrun => Visit::Unrun,
                    Reached::Unbuilt => Visit::Unbuilt,
                }
            });
            visits.push(
                by_suite
                    .chain(self.blind.contains(path).then_some(Visit::Unseen))
                    .max()
                    .unwrap_or(Visit::Unrun),
            );
        }
        // Defining a function on one line is not running it.
        let visit = if visits.contains(&Visit::Run) { Some(Visit::Run) } else { visits.into_iter().min() };
        (visit.unwrap_or(Visit::Unseen), names)
    }
}
