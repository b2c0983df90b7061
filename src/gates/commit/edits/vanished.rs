//! Tests that ran before a commit and do not run after it, however that was arranged.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::demands::Loss;
use super::syntax::Edits;
use crate::cycle::test_changed;
use crate::finding::{Finding, and_more};
use crate::gates::commit::{CommitGate, State, is_flagged};
use crate::runner::Outcome;
use crate::test_id::{Reported, SourceTest, TestId};

pub(super) fn find(
    gate: &CommitGate<'_>,
    State { known_tests, locks, .. }: &State,
    edits: &mut Edits,
    accounted: &[SourceTest],
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let CommitGate { test_index, change, after, .. } = gate;
    let (before, cases_of) = (Reported::new(known_tests), after.cases_of_each());
    edits.vanished.extend(edits.deleted.iter().filter(|test| !before.of(test).is_empty()).cloned());
    if after.is_cut || after.has_silent_run() {
        return Ok(());
    }
    let runs_now = |id: &TestId| after.outcome(id).is_some_and(|outcome| outcome != Outcome::Skipped);
    let mut arrived: Vec<&TestId> = after
        .results()
        .map(|(id, _)| id)
        .filter(|id| !id.names.is_empty() && runs_now(id) && !known_tests.contains_key(id))
        .collect();
    let mut gone: BTreeMap<SourceTest, Vec<&TestId>> = BTreeMap::new();
    for id in known_tests.keys().filter(|id| !runs_now(id)) {
        let is_renamed = |new: &&TestId| new.unit == id.unit || new.names == id.names || new.unit == ".";
        if let Some(test) = test_index.locate(change.base, id)? {
            gone.entry(test).or_default().push(id);
        } else if after.outcome(id).is_none()
            && let Some(at) = arrived.iter().position(is_renamed)
        {
            // With no source to go by, a test that arrives is taken for one that was renamed.
            arrived.remove(at);
        } else {
            gone.entry(SourceTest::covering(id)).or_default().push(id);
        }
    }
    let (explained, locks) = (BTreeSet::from_iter(accounted.iter().chain(&edits.deleted)), locks.by_test());
    for (test, ids) in gone {
        let heirs = edits.moved.get(&test).cloned().unwrap_or(vec![test.clone()]);
        let cases_before = before.of(&test).len().max(1);
        let cases_now =
            heirs.iter().flat_map(&cases_of).filter(|(_, it)| it.outcome != Outcome::Skipped).count();
        let is_skipped = ids.iter().any(|id| after.outcome(id) == Some(Outcome::Skipped));
        // The names of cases may change, so long as none is lost.
        if explained.contains(&test) || !is_skipped && cases_now >= cases_before {
            continue;
        }
        edits.vanished.insert(test.clone());
        let what = match (is_skipped, cases_now) {
            (true, _) => "ran before, and is now skipped or expected to fail".to_owned(),
            (false, 0) => "ran before, and no longer runs".to_owned(),
            (false, _) => format!("no longer runs the case {}{}", ids[0], and_more(cases_before - cases_now)),
        };
        if !locks.contains_key(&test) {
            let loss = Loss { what, may_be_reshaping: !is_skipped };
            edits.losses.entry(test).or_insert(loss);
        } else if !is_flagged(findings, &test) {
            let finding = test_changed(test_index, change.tip, &test, "locked", &what)?;
            findings.push(finding.known_as(change.files.iter().map(|file| &file.delta.path)));
        }
    }
    Ok(())
}
