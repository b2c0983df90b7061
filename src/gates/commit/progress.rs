//! What a commit does to the tests that were open before it.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use super::{CommitGate, Judged, locked};
use crate::change::{Change, Part};
use crate::cycle::{Label, Open, test_changed};
use crate::engine::{Conditions, Engine, Plan, Reuse};
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::memo::Memo;
use crate::runner::Outcome;
use crate::test_id::{SourceTest, TestId};

#[derive(Default)]
pub(super) struct Progress {
    /// The tests that were open. What happened to them has been judged here.
    pub(super) accounted: Vec<SourceTest>,
    /// An open test, or one of its cases, passes now.
    pub(super) any_passed: bool,
    /// An open test was edited, which is either waived or an error of its own.
    pub(super) any_edited: bool,
    /// An open test was not run.
    pub(super) any_untried: bool,
}

pub(super) fn advance(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    all: &mut Vec<Open>,
    judged: &mut Judged,
) -> Result<Progress> {
    let CommitGate { test_index, change, after, .. } = gate;
    let mut progress = Progress::default();
    let (cases_of, changes) = (after.cases_of_each(), Memo::default());
    for mut open in std::mem::take(all) {
        progress.accounted.push(open.test.clone());
        let original = test_index.fingerprint(open.opened, &open.test)?;
        let mut breach = locked::breach(test_index, change, &open.test, original.as_ref())?;
        if breach.is_some() && open.is_reverted_by(test_index, change)? {
            continue;
        }
        let mut results = cases_of(&open.test);
        if results.is_empty() {
            results.extend(after.results().filter(|(id, _)| open.cases.contains(id)));
        }
        let failing: Vec<TestId> =
            results.iter().filter(|(_, it)| it.outcome.is_failure()).map(|(id, _)| (*id).clone()).collect();
        let passed = results.iter().filter(|(id, _)| after.passed(id)).count();
        // Two suites may have reported the same case.
        let waited_for: BTreeSet<&TestId> = open.cases.iter().filter(|case| !case.names.is_empty()).collect();
        let is_passing = failing.is_empty()
            && passed > 0
            && (breach.is_some()
                || passed >= waited_for.len()
                    && waited_for.iter().all(|case| after.outcome(case) != Some(Outcome::Skipped)));

        if breach.is_some() {
            open.fingerprinted = change.tip;
        } else if is_passing && open.is_frozen && fails_as_frozen(gate, engine, &open, &changes)? {
            breach = Some("passes only because the test code around it changed".to_owned());
        } else if !is_passing
            && failing.is_empty()
            && !after.runs.iter().any(|run| run.report.problem.is_some())
        {
            if !results.is_empty() || after.would_name(&open.test) {
                breach =
                    Some("is skipped or no longer collected".to_owned()).filter(|_| !open.cases.is_empty());
            } else {
                progress.any_untried = true;
            }
        }
        // A fixup of a red that leaves it red is that red, once squashed.
        let is_amended = gate.message.is_fixup && gate.message.label == Label::Red && !failing.is_empty();
        if let Some(breach) = breach.as_ref().filter(|_| open.is_frozen && !is_amended) {
            let finding = test_changed(test_index, change.tip, &open.test, "frozen", breach)?;
            judged.findings.push(finding.known_as(locked::test_code_paths(change)));
        }
        progress.any_edited |= breach.is_some();
        progress.any_passed |= is_passing || open.cases.iter().any(|case| after.passed(case));
        if is_passing {
            if breach.is_none() && open.is_frozen {
                judged.findings.extend(without_code(gate, &open.test));
            }
            judged.closed.push(open.test);
        } else if breach.is_none() || test_index.fingerprint(change.tip, &open.test)?.is_some() {
            if breach.is_some() || !failing.is_empty() {
                open.cases = failing;
            }
            all.push(open);
        }
    }
    Ok(progress)
}

/// Whether a frozen test fails on today's code with the test code that it was frozen with.
/// This sees what syntax cannot, such as a patch from another file.
/// `changes` has the change from each such tree to today's.
fn fails_as_frozen(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    open: &Open,
    changes: &Memo<Oid, Rc<Change>>,
) -> Result<bool> {
    let since = changes.get(open.fingerprinted, || {
        Change::new(&gate.test_index.classifier, open.fingerprinted, gate.change.tip).map(Rc::new)
    })?;
    let then = gate.test_index.fingerprint(open.fingerprinted, &open.test)?;
    let now = gate.test_index.fingerprint(since.tip, &open.test)?;
    if !locked::edits_test_code(&since) || then.zip(now).is_none_or(|(then, now)| then.was_supplied_in(&now))
    {
        return Ok(false);
    }
    let plan = Plan::only(gate.after.suites(), std::slice::from_ref(&open.test));
    let conditions = Conditions::new("as it was frozen", gate.reuse.min(Reuse::IfPassing));
    for run in engine.run(since.with_old_tests(engine.repo)?, &plan, conditions)?.runs {
        let failing = Vec::from_iter(run.report.with(Outcome::Failed).filter(|id| open.covers(id)));
        if !failing.is_empty() && engine.confirm(&[&run], &run.selection, &failing)?.len() < failing.len() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn without_code(gate: &CommitGate<'_>, test: &SourceTest) -> Option<Finding> {
    // A merge brings the code from another branch, and a new dependency is code too.
    let only_tests = gate.change.files.iter().all(|file| !file.parts.contains(&Part::Production))
        && locked::edits_test_code(gate.change)
        && gate.parents.len() == 1;
    let message = format!("{test} went green with no change to production code");
    let next = "put fixtures and helpers in the red commit, so that the test fails until the code is written";
    let finding = Finding::new(Rule::TestOnlyGreen, message, next).at(&test.path, None).about(test);
    only_tests.then(|| finding.known_as(locked::test_code_paths(gate.change)))
}
