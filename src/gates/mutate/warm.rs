//! Trying mutants in a worker: in what order the tests run, and when a failure there is believed.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::baseline::Baseline;
use super::ending::{Ending, MutantOutcome, limits, passes};
use crate::engine::{SuiteRun, WarmRunner};
use crate::lang::Mutant;
use crate::process::Limits;
use crate::runner::Reached;
use crate::test_id::TestId;

/// A worker in which the unmutated tests fail this often is given up.
const MOST_FALSE_ALARMS: usize = 6;
/// This many of the tests that killed the nearest mutants run first.
const FAVOURITES: usize = 3;
/// After this many tests, it is quicker to confirm a kill by the killer alone than by all before it.
const LONG_WAY: usize = 12;

/// Tests are known by their numbers in the reach, and mutants by their places in `mutants`.
pub(super) struct Warm<'w, 'r> {
    runner: &'w mut WarmRunner<'r>,
    baseline: &'w Baseline,
    mutants: &'w [&'w Mutant<'w>],
    set_aside: &'w BTreeSet<TestId>,
    /// The tests that may be run at all.
    usable: &'w BTreeSet<usize>,
    /// Orders in which tests have passed here after failing on a mutant. An earlier pass would not do, since a test
    /// may pass only the first time that a worker runs it.
    passing: Vec<Vec<usize>>,
    /// Each mutant that was killed, with its killer.
    kills: Vec<(usize, usize)>,
    /// The longest that the unmutated code has taken beyond its tests' times. Where files run whole, it is what the
    /// last passing run took for each file.
    start: Option<Duration>,
    false_alarms: usize,
}

impl<'w, 'r> Warm<'w, 'r> {
    pub(super) fn new(
        runner: &'w mut WarmRunner<'r>,
        baseline: &'w Baseline,
        mutants: &'w [&'w Mutant<'w>],
        set_aside: &'w BTreeSet<TestId>,
        usable: &'w BTreeSet<usize>,
    ) -> Self {
        let (passing, kills) = Default::default();
        Self { runner, baseline, mutants, set_aside, usable, passing, kills, start: None, false_alarms: 0 }
    }

    /// Has a test run first for a mutant that it is thought to kill.
    pub(super) fn expect(&mut self, mutant: usize, killer: usize) {
        self.kills.push((mutant, killer));
    }

    /// `None` if only a cold run can tell.
    pub(super) fn attempt(&mut self, mutant: usize, tests: &BTreeSet<usize>) -> Result<Option<Ending>> {
        (self.runner.progress)(&format!(
            "trying mutant {} of {} in a worker",
            mutant + 1,
            self.mutants.len()
        ));
        let alarms = self.false_alarms;
        // A test may lean on the ones before it, in its own file or in another.
        let wider = [self.with_their_files(tests), self.usable.clone()].map(Vec::from_iter);
        let mut orders = [&[self.order(mutant, tests)], &wider[..]].concat();
        orders.dedup();
        for order in orders {
            let before = self.false_alarms;
            let ending = self.attempt_in(mutant, &order)?;
            if ending.is_some() {
                // Then it was the order that failed, and not the worker.
                self.false_alarms = alarms;
                return Ok(ending);
            } else if self.false_alarms == before {
                break;
            }
        }
        Ok(None)
    }

    /// Whether a test in the files of these needs one before it, as it does if they fail in reverse.
    pub(super) fn depend_on_order(&mut self, tests: &BTreeSet<usize>) -> Result<bool> {
        let order = Vec::from_iter(self.with_their_files(tests).into_iter().rev());
        if self.runner.worker.runs_whole_files() || order.len() < 2 {
            return Ok(false);
        }
        Ok(!self.run(None, &order)?.is_some_and(|run| self.has_passed(&run, &order)))
    }

    /// The regions that these tests run only once in a process.
    pub(super) fn cached_regions(&mut self, tests: &BTreeSet<usize>) -> Result<BTreeSet<(PathBuf, usize)>> {
        let order = Vec::from_iter(tests.iter().copied());
        let (ids, limits) = (self.ids(&order), self.limits(None, &order.repeat(3)));
        Ok(self.runner.tidily(|worker| worker.cached_regions(&ids, limits))?.unwrap_or_default())
    }

    fn attempt_in(&mut self, mutant: usize, order: &[usize]) -> Result<Option<Ending>> {
        if self.false_alarms >= MOST_FALSE_ALARMS {
            return Ok(None);
        }
        // A hang is known the sooner for knowing how long a start takes.
        if self.start.is_none() && !self.runner.worker.runs_whole_files() {
            self.run(None, &order[..1])?;
        }
        let allowed = self.limits(Some(mutant), order);
        let Some(run) = self.run(Some(mutant), order)? else { return Ok(None) };
        let ending = Ending::of(&run, &self.mutants[mutant].mutation, self.set_aside);
        if ending.outcome == MutantOutcome::Timeout {
            // These tests may be slow without it too, as when they are the first to want a shared fixture.
            self.passing.retain(|known| !known.starts_with(order));
            let (start, began) = (self.start, Instant::now());
            if !self.passes_unmutated(order)? {
                return Ok(None);
            } else if start.is_some() && allowed.busy.is_some_and(|busy| began.elapsed() * 2 < busy) {
                // They are far within the limit, though a worker is slower than usual just after a hang.
                self.start = start;
            } else if self.limits(Some(mutant), order).time > allowed.time + Duration::from_millis(150) {
                return self.attempt_in(mutant, order);
            }
        }
        let is_sound = match &ending.killer {
            Some(killer) => self.confirm_kill(mutant, order, killer)?,
            None if ending.is_survival() => self.has_passed(&run, order),
            None => !run.report.compile_errors.is_empty() || self.passes_unmutated(order)?,
        };
        Ok(is_sound.then_some(ending))
    }

    /// Whether the killer passes in the same company without the mutant.
    fn confirm_kill(&mut self, mutant: usize, order: &[usize], killer: &TestId) -> Result<bool> {
        let baseline = self.baseline;
        let own = BTreeSet::from_iter(baseline.numbers_of(killer));
        let place = order.iter().rposition(|test| own.contains(test));
        let by_file = self.runner.worker.runs_whole_files();
        let end =
            if by_file { order.iter().rposition(|it| baseline.id(*it).unit == killer.unit) } else { place };
        let (Some(place), Some(end)) = (place, end) else { return Ok(false) };
        let (company, alone, alarms) = (&order[..=end], &order[place..=place], self.false_alarms);
        let is_far = place > LONG_WAY && !by_file && !self.is_known_to_pass(company);
        let kills_alone = is_far
            && self.passes_unmutated(alone)?
            && self.run(Some(mutant), alone)?.is_some_and(|run| {
                Ending::of(&run, &self.mutants[mutant].mutation, self.set_aside).outcome
                    == MutantOutcome::Killed
            });
        self.false_alarms = alarms;
        let is_sound = kills_alone || self.passes_unmutated(company)?;
        self.kills.extend(is_sound.then_some((mutant, order[place])));
        Ok(is_sound)
    }

    fn is_known_to_pass(&self, order: &[usize]) -> bool {
        self.passing.iter().any(|known| known.starts_with(order))
    }

    fn passes_unmutated(&mut self, order: &[usize]) -> Result<bool> {
        if self.is_known_to_pass(order) {
            return Ok(true);
        }
        let passes = self.run(None, order)?.is_some_and(|run| self.has_passed(&run, order));
        self.passing.extend(passes.then(|| order.to_vec()));
        self.false_alarms += usize::from(!passes);
        Ok(passes)
    }

    /// Whether nothing failed, and each of the tests was run.
    fn has_passed(&self, run: &SuiteRun, order: &[usize]) -> bool {
        let has_run =
            |id: &TestId| run.report.results.range(id..).next().is_some_and(|(it, _)| id.contains(it));
        passes(run, self.set_aside) && order.iter().all(|test| has_run(self.baseline.id(*test)))
    }

    fn run(&mut self, mutant: Option<usize>, order: &[usize]) -> Result<Option<SuiteRun>> {
        self.runner.worker.get_ready(mutant)?;
        let (ids, limits, started) = (self.ids(order), self.limits(mutant, order), Instant::now());
        let run = self.runner.attempt(mutant, &ids, limits)?;
        if run.as_ref().is_some_and(|run| self.has_passed(run, order)) {
            let beyond = Some(started.elapsed().saturating_sub(self.time_of(order)) / self.starts(order));
            if self.runner.worker.runs_whole_files() {
                self.start = beyond;
            } else if mutant.is_none() {
                self.start = self.start.max(beyond);
            }
        }
        Ok(run)
    }

    /// How many times the worker must start anew to run these tests.
    fn starts(&self, order: &[usize]) -> u32 {
        let files = BTreeSet::from_iter(order.iter().map(|test| &self.baseline.id(*test).unit));
        if self.runner.worker.runs_whole_files() { files.len().max(1) as u32 } else { 1 }
    }

    fn ids(&self, order: &[usize]) -> Vec<&'w TestId> {
        order.iter().map(|test| self.baseline.id(*test)).collect()
    }

    fn time_of(&self, order: &[usize]) -> Duration {
        order.iter().map(|test| self.baseline.reach.tests[*test].1).sum()
    }

    fn limits(&self, mutant: Option<usize>, order: &[usize]) -> Limits {
        // A mutant that acts at load may need all that the suite does before its first test.
        let loads_each_time = self.runner.worker.runs_whole_files();
        let is_quick = |it: &usize| {
            loads_each_time || matches!(self.baseline.reached(self.mutants[*it]), Reached::By(_))
        };
        let start =
            mutant.filter(is_quick).and(self.start).map_or(self.baseline.usual, |it| it * self.starts(order));
        limits(self.time_of(order), start, self.baseline.whole.peak_memory)
    }

    pub(super) fn with_their_files(&self, tests: &BTreeSet<usize>) -> BTreeSet<usize> {
        let units = BTreeSet::from_iter(tests.iter().map(|test| &self.baseline.id(*test).unit));
        self.usable.iter().copied().filter(|test| units.contains(&self.baseline.id(*test).unit)).collect()
    }

    /// The killers of the nearest mutants come first, then the tests that call into its file, then the change's
    /// own. Slow ones come last, and the rest keep the suite's order.
    fn order(&self, mutant: usize, tests: &BTreeSet<usize>) -> Vec<usize> {
        let (baseline, own) = (self.baseline, self.mutants[mutant]);
        let mut kills = Vec::from_iter(self.kills.iter().filter(|(_, killer)| tests.contains(killer)));
        kills.sort_by_key(|(other, _)| {
            let it = self.mutants[*other];
            (
                *other != mutant,
                it.path() != own.path(),
                it.mutation.range.start.abs_diff(own.mutation.range.start),
            )
        });
        let mut met = BTreeSet::new();
        let killers = kills.into_iter().map(|(_, killer)| *killer).filter(|it| met.insert(*it));
        let mut order = Vec::from_iter(killers.take(FAVOURITES));
        let mut rest = Vec::from_iter(tests.iter().copied().filter(|test| !order.contains(test)));
        let is_wide = matches!(baseline.reached(own), Reached::ForAll { .. });
        let callers = if is_wide { baseline.reach.callers(own.path()) } else { BTreeSet::new() };
        rest.sort_by_cached_key(|test| {
            let (id, took) = &baseline.reach.tests[*test];
            // Times that are of one magnitude count as the same.
            (
                (took.as_millis() / 10).checked_ilog10(),
                !callers.contains(test),
                !baseline.own_tests.includes(id),
            )
        });
        order.extend(rest);
        if self.runner.worker.runs_whole_files() {
            let places: HashMap<_, _> =
                order.iter().enumerate().rev().map(|(at, test)| (&baseline.id(*test).unit, at)).collect();
            order = self.with_their_files(tests).into_iter().collect();
            order.sort_by_key(|test| places[&baseline.id(*test).unit]);
        }
        order
    }
}
