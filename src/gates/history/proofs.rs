//! The proof of each commit that changes behaviour.

use std::collections::BTreeMap;

use anyhow::Result;

use super::link::Link;
use crate::change::{Change, Part};
use crate::engine::{Engine, Reuse, TreeResults};
use crate::finding::{Finding, Rule};
use crate::gates::prove::{self, Proof, Verdict};
use crate::process;

/// Tests that come in the `later` commits count too.
pub(super) fn proof(
    engine: &mut Engine<'_>,
    link: &Link,
    later: &[Link],
    after: &TreeResults,
    reuse: Reuse,
) -> Result<Option<Proof>> {
    if !link.needs_proof() || after.has_silent_run() {
        return Ok(None);
    }
    let own = match after.runs.is_empty() {
        true => {
            Proof::new(Verdict::Unguarded, vec![Finding::new(Rule::Unguarded, prove::NO_TESTS, "add a test")])
        }
        false => attempt(engine, &link.change, reuse)?,
    };
    if own.verdict == Verdict::Unguarded
        && let Some(change) = with_later_tests(engine, link, later)?
    {
        let again = attempt(engine, &change, reuse)?;
        return Ok(Some(if again.verdict == Verdict::Proven { again } else { own }));
    }
    Ok(Some(own))
}

/// The commit's change together with the tests that follow it, for as long as its code stays as it is.
fn with_later_tests(engine: &Engine<'_>, link: &Link, later: &[Link]) -> Result<Option<Change>> {
    let own = Vec::from_iter(link.change.edits(Part::Production).map(|file| &file.delta));
    let leaves_it = |other: &&Link| {
        other.change.edits(Part::Production).all(|file| own.iter().all(|it| it.path != file.delta.old_path))
    };
    let with_tests =
        later.iter().take_while(leaves_it).filter(|it| it.change.edits(Part::Test).next().is_some());
    let Some(last) = with_tests.last() else { return Ok(None) };
    let (classifier, tip) = (engine.classifier(), last.commit.tree);
    let start = Change::new(&classifier, link.change.base, tip)?.with_old_tests(engine.repo)?;
    let mut edits = BTreeMap::from_iter(own.iter().map(|it| (it.path.clone(), None)));
    edits.extend(own.iter().map(|it| (it.old_path.clone(), it.old)));
    Change::new(&classifier, engine.repo.edit_tree(start, &edits)?, tip).map(Some)
}

fn attempt(engine: &mut Engine<'_>, change: &Change, reuse: Reuse) -> Result<Proof> {
    match prove::prove(engine, change, prove::Options { reuse, may_hollow: true }) {
        Err(error) if !process::interrupted() => {
            let finding =
                Finding::new(Rule::Inconclusive, format!("{error:#}"), "run `git stdd prove` on this commit");
            Ok(Proof::new(Verdict::Inconclusive, vec![finding]))
        }
        proof => proof,
    }
}

pub(super) fn proof_finding(link: &Link, proof: &Proof) -> Option<Finding> {
    let mut finding = proof.findings.first().filter(|_| !proof.verdict.holds())?.clone();
    if proof.verdict == Verdict::Inconclusive {
        finding.message.insert_str(0, "the proof is inconclusive: ");
    }
    Some(finding.known_as(link.change.edits(Part::Production).map(|file| &file.delta.path)))
}
