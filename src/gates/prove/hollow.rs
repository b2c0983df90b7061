//! The second try, for tests that cannot even load without the change's new names.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Method, Pair, Proof, Prover, explain};
use crate::change::Misfits;
use crate::lang::Neutral;
use crate::runner::{Outcome, RunProblem, Suite};
use crate::test_id::{Selection, TestId};

/// Each round of compile errors can hide another.
const ROUNDS: usize = 4;

pub(super) enum Hollowed {
    Settled(Proof),
    /// The tests pass on names with nothing behind them.
    Unnoticed,
    Unsettled,
}

/// What the hollow trees have shown so far in one proof.
#[derive(Default)]
pub(super) struct Tried {
    tests: Vec<(Suite, BTreeSet<TestId>)>,
    /// Whether all of those tests passed on one hollow tree; `None` before the first try.
    all_passed: Option<bool>,
}

impl Prover<'_, '_> {
    pub(super) fn hollow(&mut self, pairs: &mut [Pair], tried: &mut Tried) -> Result<Hollowed> {
        let hollowed = self.try_neutral_values(pairs, tried)?;
        pairs.iter_mut().for_each(|pair| pair.text_only.clone_from(&self.text_only));
        Ok(match hollowed {
            Hollowed::Unsettled if self.options.may_hollow => {
                self.despite_doubts(pairs)?.map_or(Hollowed::Unsettled, Hollowed::Settled)
            }
            hollowed => hollowed,
        })
    }

    fn try_neutral_values(&mut self, pairs: &[Pair], tried: &mut Tried) -> Result<Hollowed> {
        let hung =
            |pair: &Pair| pair.trials().any(|it| matches!(it.report.problem, Some(RunProblem::TimedOut(_))));
        let is_stuck = |pair: &&Pair| !pair.unreached().is_empty();
        if !self.options.may_hollow || !pairs.iter().any(|it| is_stuck(&it)) || pairs.iter().any(hung) {
            return Ok(Hollowed::Unsettled);
        }
        let mut stuck = Vec::new();
        for pair in pairs.iter().filter(is_stuck) {
            let tests = self.still_to_try(pair, tried)?;
            stuck.extend((!tests.is_empty()).then_some((pair, tests)));
        }
        let mut is_unnoticed = false;
        let mut has_passed_empty = false;
        for neutral in [Neutral::Empty, Neutral::Filled, Neutral::Blank] {
            // Tests that get through empty values do not look inside any.
            if neutral == Neutral::Blank && has_passed_empty {
                break;
            }
            let mut all_pass = true;
            for (pair, tests) in &stuck {
                let Some((mut hollow, is_complete)) = self.try_hollow(pair, tests, neutral)? else {
                    all_pass = false;
                    continue;
                };
                all_pass &= is_complete && hollow.unreached().iter().all(|id| !tests.contains(*id));
                self.dismiss_old_tests(&mut hollow)?;
                // An old body that is put back has the old keys and fields in it.
                self.dismiss_renames(&mut hollow)?;
                if let Some(showing) = self.repeat(&mut hollow)? {
                    let proof = explain::shown(self.change, showing, pairs);
                    return Ok(Hollowed::Settled(Proof { method: Method::Hollow, ..proof }));
                }
            }
            is_unnoticed |= all_pass;
            has_passed_empty |= all_pass && neutral == Neutral::Empty;
        }
        is_unnoticed &= tried.all_passed != Some(false);
        tried.all_passed = Some(is_unnoticed);
        tried.tests.extend(stuck.into_iter().map(|(pair, tests)| (pair.with.suite.clone(), tests)));
        Ok(if is_unnoticed { Hollowed::Unnoticed } else { Hollowed::Unsettled })
    }

    /// The unreached tests of which a hollow tree can still tell something. After the change's own tests have been
    /// tried, most of the rest are old ones that only share a file or a package with them.
    fn still_to_try(&mut self, pair: &Pair, tried: &Tried) -> Result<BTreeSet<TestId>> {
        let is_tried =
            |id: &TestId| tried.tests.iter().any(|(suite, ids)| pair.with.is_of(suite) && ids.contains(id));
        let mut tests = pair.unreached();
        tests.retain(|id| !is_tried(id));
        if tried.all_passed.is_some() && !tests.is_empty() && !pair.with.report.from_console {
            let before = self.run_without(&pair.with, self.change.base, &pair.narrowed_to(&tests))?;
            let own = Selection::only(self.own.iter().cloned());
            tests.retain(|id| own.includes(id) || before.report.outcome(id) != Some(Outcome::Passed));
        }
        Ok(tests.into_iter().cloned().collect())
    }

    /// Runs `tests` on a hollow tree, leaving alone whatever does not compile there.
    /// Also says whether all of the change's behaviour was out.
    fn try_hollow(
        &mut self,
        pair: &Pair,
        tests: &BTreeSet<TestId>,
        neutral: Neutral,
    ) -> Result<Option<(Pair, bool)>> {
        let selection = pair.narrowed_to(&Vec::from_iter(tests));
        let mut misfits = Misfits::new();
        for _ in 0..ROUNDS {
            let Some(hollow) = self.change.hollowed(self.engine.repo, neutral, &misfits)? else { break };
            let trial = self.run_without(&pair.with, hollow.tree, &selection)?;
            let found = hollow.misfits(self.engine.repo, &trial.report.compile_errors)?;
            if found.is_subset(&misfits) {
                let is_complete = hollow.is_complete && trial.report.problem.is_none();
                let witnesses = Some(tests.clone());
                let (with, doubts) = (pair.with.clone(), pair.doubts.clone());
                let tried = Pair {
                    selection,
                    without: Some(trial),
                    witnesses,
                    doubts,
                    flickering: pair.flickering.clone(),
                    text_only: self.text_only.clone(),
                    with,
                };
                return Ok(Some((tried, is_complete)));
            }
            misfits.extend(found);
        }
        Ok(None)
    }

    /// Drops the untouched tests that passed at the base, which only show that hollowing took too much.
    fn dismiss_old_tests(&mut self, pair: &mut Pair) -> Result<()> {
        let own = Selection::only(self.own.iter().cloned());
        let is_touched = |id: &TestId| pair.with.report.from_console || own.includes(id);
        let untouched: Vec<TestId> =
            pair.proving().into_iter().filter(|id| !is_touched(id)).cloned().collect();
        if !untouched.is_empty() {
            let before = self.run_without(&pair.with, self.change.base, &Selection::covering(&untouched))?;
            let passed =
                |id: &TestId| untouched.contains(id) && before.report.outcome(id) == Some(Outcome::Passed);
            pair.witnesses.iter_mut().for_each(|witnesses| witnesses.retain(|id| !passed(id)));
        }
        Ok(())
    }
}
