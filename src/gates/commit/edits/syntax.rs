//! Existing tests that a change deletes, skips, loosens, swallows or gives another expected value,
//! as far as syntax shows it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::demands::{Demands, Loss};
use crate::change::Part;
use crate::gates::commit::CommitGate;
use crate::lang::Test;
use crate::test_id::SourceTest;

/// Tests are known by the names that they had before the change.
#[derive(Default)]
pub(super) struct Edits {
    pub(super) losses: BTreeMap<SourceTest, Loss>,
    pub(super) deleted: BTreeSet<SourceTest>,
    /// Tests that were renamed, moved, split or merged, with what they became.
    pub(super) moved: BTreeMap<SourceTest, Vec<SourceTest>>,
    /// Tests of which fewer cases run.
    pub(super) vanished: BTreeSet<SourceTest>,
}

impl Edits {
    /// What a test became.
    pub(super) fn heirs(&self, test: &SourceTest) -> Vec<SourceTest> {
        let same = || Vec::from_iter((!self.deleted.contains(test)).then(|| test.clone()));
        self.moved.get(test).cloned().unwrap_or_else(same)
    }
}

pub(super) fn find(gate: &CommitGate<'_>, accounted: &[SourceTest]) -> Result<Edits> {
    let CommitGate { test_index, change, .. } = gate;
    let mut arrivals = Vec::new();
    for touched in change.touched().filter(|touched| touched.is_new) {
        let Some(file) = test_index.file(change.tip, &touched.test.path)? else { continue };
        let test = file.namesakes(&touched.test.names).next_back().cloned();
        arrivals.extend(test.map(|test| (&touched.test, file, test)));
    }
    let demands_of_arrivals =
        LazyCell::new(|| Vec::from_iter(arrivals.iter().map(|it| Demands::of([(&*it.1, &it.2)]))));
    let (mut edits, accounted) = (Edits::default(), BTreeSet::from_iter(accounted));
    for edited in change.edits(Part::Test) {
        let Some(old_file) = test_index.file(change.base, &edited.delta.old_path)? else { continue };
        let new_file = test_index.file(change.tip, &edited.delta.path)?;
        for old in &old_file.tests {
            let before = SourceTest { path: edited.delta.old_path.clone(), names: old.names.clone() };
            let now = SourceTest { path: edited.delta.path.clone(), names: old.names.clone() };
            if accounted.contains(&before) {
                continue;
            }
            let demands = || Demands::of([(&*old_file, old)]);
            let namesakes: Vec<&Test> = new_file.iter().flat_map(|file| file.namesakes(&old.names)).collect();
            let is_unique = old_file.namesakes(&old.names).nth(1).is_none();
            if let Some((file, last)) = new_file.as_ref().zip(namesakes.last()) {
                let is_function = file.source.language.facts().tests_are_told_by_name
                    && old.names.last().is_some_and(|name| name.starts_with("test"));
                let is_hidden = is_unique && namesakes.len() > 1 && is_function;
                let candidates = if is_hidden { vec![*last] } else { namesakes.clone() };
                edits.moved.extend((before != now).then(|| (before.clone(), vec![now.clone()])));
                let is_same =
                    !edited.support_changed && candidates.iter().any(|new| new.digest == old.digest);
                if is_same || is_from_a_parent(gate, &now, last)? {
                    continue;
                }
                let versions = || candidates.iter().map(|&new| (&**file, new));
                let newer = Demands::of(versions());
                // Some assertions may have been split off into new tests.
                let with_arrivals =
                    || Demands::of(versions().chain(arrivals.iter().map(|it| (&*it.1, &it.2))));
                let mut demands = demands();
                if !is_unique {
                    demands.skips.clone_from(&newer.skips);
                }
                let loss = demands.loss(&newer).filter(|loss| {
                    !loss.what.starts_with("lost") || demands.loss(&with_arrivals()).is_some()
                });
                edits.losses.extend(loss.map(|loss| (before, loss)));
                continue;
            }
            let demands = demands();
            let covers = |newer: &Demands| {
                demands.loss(newer).is_none()
                    && (!demands.assertions.is_empty() || newer.assertions.is_empty() || before.is_doctest())
            };
            let mut akin = Vec::from_iter(arrivals.iter().zip(demands_of_arrivals.iter()));
            akin.retain(|(_, newer)| demands.is_akin_to(newer));
            // What it checked may have gone to one new test, or have been spread over several.
            let alone =
                akin.iter().filter(|(it, newer)| it.0.is_doctest() == before.is_doctest() && covers(newer));
            let mut heirs: Vec<SourceTest> = alone.map(|(it, _)| it.0.clone()).collect();
            let together = || Demands::of(akin.iter().map(|(it, _)| (&*it.1, &it.2)));
            if heirs.is_empty() && !before.is_doctest() && covers(&together()) {
                heirs = akin.iter().map(|(it, _)| it.0.clone()).collect();
            }
            if heirs.is_empty() {
                edits.losses.insert(before.clone(), Loss::seeming("was deleted"));
                edits.deleted.insert(before);
            } else {
                edits.moved.insert(before, heirs);
            }
        }
    }
    Ok(edits)
}

/// Whether a merge took this version from another parent, and so wrote nothing itself.
fn is_from_a_parent(gate: &CommitGate<'_>, test: &SourceTest, version: &Test) -> Result<bool> {
    for &parent in gate.parents.iter().skip(1) {
        let file = gate.test_index.file(parent, &test.path)?;
        if file.is_some_and(|file| file.namesakes(&version.names).any(|it| it.digest == version.digest)) {
            return Ok(true);
        }
    }
    Ok(false)
}
