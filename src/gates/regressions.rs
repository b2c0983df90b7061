//! The tests that fail at the tip of a change, and did not at its base.

use anyhow::Result;

use super::commit::{Inquiry, Step};
use super::outcomes::{Outcomes, SuiteRun};
use super::require_installed;
use crate::cycle::TestIndex;
use crate::engine::{Engine, Reuse, TrialRequest};
use crate::finding::Finding;
use crate::git::Oid;
use crate::runner;
use crate::test_id::{Selection, TestId};

/// Runs every suite on one tree.
pub(super) fn run_all(engine: &mut Engine<'_>, tree: Oid, reuse: Reuse, purpose: &str) -> Result<Outcomes> {
    let mut outcomes = Outcomes::default();
    for suite in &runner::suites(engine.repo, tree, &engine.config.suites)? {
        let trial = engine.run(TrialRequest::whole(suite, tree, reuse, purpose))?;
        require_installed(suite, &trial)?;
        outcomes.runs.push(SuiteRun::new(suite, Selection::All, trial));
    }
    Ok(outcomes)
}

pub(crate) fn regressions(engine: &mut Engine<'_>, base: Oid, tip: Oid) -> Result<Vec<Finding>> {
    let after = run_all(engine, tip, Reuse::Any, "on the change")?;
    Ok([after.remarks(), among(engine, base, tip, &after, &|_| false)?].concat())
}

pub(super) fn among(
    engine: &mut Engine<'_>,
    base: Oid,
    tip: Oid,
    after: &Outcomes,
    is_excused: &dyn Fn(&TestId) -> bool,
) -> Result<Vec<Finding>> {
    let inquiry = Inquiry {
        tip,
        parents: &[base],
        earlier: &[],
        loads_again: false,
        reuse: Reuse::Any,
        is_thorough: false,
    };
    let test_index = TestIndex::new(engine.classifier());
    inquiry
        .failures(engine, after, is_excused)?
        .iter()
        .map(|failure| Step::blame(&test_index, tip, failure))
        .collect()
}
