//! Sharing tasks out among workers and cold runs.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Task, Tryout, sample};
use crate::engine::Engine;
use crate::gates::mutate::cold::Cold;
use crate::gates::mutate::ending::Ending;
use crate::gates::mutate::warm::Warm;
use crate::runner::{Assignment, Outcome};
use crate::test_id::Selection;

/// Fewer would not pay for the start of a worker.
const FEWEST_FOR_A_WORKER: usize = 3;
/// A shorter suite is run whole, since each selection of it would cost a start of the runner.
const WORTH_NARROWING: Duration = Duration::from_secs(2);

impl Tryout<'_> {
    pub(super) fn try_all(
        &self,
        engine: &mut Engine<'_>,
        tasks: &[Task],
        jobs: usize,
        deadline: Option<Instant>,
    ) -> Result<()> {
        tasks.iter().try_for_each(|task| self.record(task.mutant, None, true))?;
        let has_time = |task: &Task| task.mutant == 0 || deadline.is_none_or(|it| Instant::now() < it);
        let (warm, cold): (Vec<_>, Vec<_>) =
            tasks.iter().cloned().partition(|it| !it.is_cold && !it.tests.is_empty());
        let (count, queue, cold) = (warm.len(), Mutex::new(warm.into_iter()), Mutex::new(cold));
        let workers = vec![(); jobs.min(count / FEWEST_FOR_A_WORKER)];
        engine.in_parallel(jobs, &workers, |engine, ()| {
            let next = || queue.lock().ok()?.find(has_time);
            let left = self.try_warm(engine, tasks, &next, jobs == 1)?;
            cold.lock().unwrap_or_else(PoisonError::into_inner).extend(left);
            Ok(())
        })?;
        let mut left = cold.into_inner().unwrap_or_else(PoisonError::into_inner);
        left.extend(queue.into_inner().unwrap_or_else(PoisonError::into_inner));
        left.sort_by_key(|task| task.mutant);
        let attempt = |engine: &mut Engine<'_>, task: &Task| match has_time(task) {
            true => self.record(task.mutant, self.try_cold(engine, task)?, jobs == 1),
            false => Ok(()),
        };
        engine.in_parallel(jobs, &left, attempt).map(drop)
    }

    /// Has one worker take tasks until there are none. Returns what is left for cold runs.
    fn try_warm(
        &self,
        engine: &mut Engine<'_>,
        all: &[Task],
        next: &dyn Fn() -> Option<Task>,
        is_alone: bool,
    ) -> Result<Vec<Task>> {
        let (baseline, mut left) = (self.baseline, Vec::new());
        let assigned =
            Vec::from_iter(all.iter().filter(|it| !it.is_cold && !it.tests.is_empty()).map(|it| it.mutant));
        let mutants = Vec::from_iter(assigned.iter().map(|at| self.mutants[*at]));
        let assignment = Assignment { mutants: &mutants, reach: &baseline.reach };
        engine.with_worker(&baseline.whole, assignment, &mut |runner| {
            let mut warm = Warm::new(runner, baseline, &mutants, &self.set_aside, &self.usable);
            let mut attempt = |warm: &mut Warm<'_, '_>, task: Task| -> Result<bool> {
                let Some(number) = assigned.iter().position(|it| *it == task.mutant) else {
                    return Ok(false);
                };
                let expected = task.expected_killer.iter().flat_map(|id| baseline.numbers_of(id));
                expected.for_each(|killer| warm.expect(number, killer));
                let ending = warm.attempt(number, &task.tests)?;
                let has_survived = ending.as_ref().is_some_and(Ending::is_survival);
                let mutant = task.mutant;
                left.retain(|it: &Task| it.mutant != mutant);
                let is_done = ending.is_some() && (!has_survived || task.others.is_empty());
                if has_survived && !is_done {
                    left.push(Task { tests: BTreeSet::new(), is_wide: false, ..task });
                } else if !is_done {
                    left.push(task);
                }
                self.record(mutant, ending.filter(|_| is_done), is_alone).map(|()| has_survived)
            };
            let mut survivors = Vec::new();
            while let Some(task) = next() {
                let has_survived = attempt(&mut warm, task.clone())?;
                survivors.extend((has_survived && !task.is_wide).then_some(task));
            }
            let tests = BTreeSet::from_iter(survivors.iter().flat_map(|task| sample(&task.tests)));
            let cached = if tests.is_empty() { BTreeSet::new() } else { warm.cached_regions(&tests)? };
            // The audit cannot apply two survivors of one place, so it may not see a test that leans on another.
            let overlap = survivors.iter().any(|one| {
                let overlaps = |other: &Task| self.mutants[one.mutant].overlaps(self.mutants[other.mutant]);
                survivors.iter().any(|other| other.mutant != one.mutant && overlaps(other))
            });
            let depend_on_order = overlap && self.depend_on_order(&mut warm, &tests)?;
            for task in survivors {
                let mutant = self.mutants[task.mutant];
                let region = baseline.reach.region_at(mutant.path(), &mutant.mutation.range);
                if region.is_some_and(|region| cached.contains(&(mutant.path().to_owned(), region))) {
                    attempt(&mut warm, Task { tests: self.usable.clone(), is_wide: true, ..task })?;
                } else if depend_on_order {
                    let tests = warm.with_their_files(&task.tests);
                    attempt(&mut warm, Task { tests, ..task })?;
                }
            }
            Ok(())
        })?;
        Ok(left)
    }

    /// Asks the worker once for each set of files.
    fn depend_on_order(&self, warm: &mut Warm<'_, '_>, tests: &BTreeSet<usize>) -> Result<bool> {
        let all = warm.with_their_files(tests);
        if all.is_subset(&self.progress().independent) {
            return Ok(false);
        }
        let depend = warm.depend_on_order(tests)?;
        self.progress().independent.extend(all.into_iter().filter(|_| !depend));
        Ok(depend)
    }

    fn try_cold(&self, engine: &mut Engine<'_>, task: &Task) -> Result<Option<Ending>> {
        let (baseline, mutant) = (self.baseline, self.mutants[task.mutant]);
        let mut stages = Vec::new();
        if task.is_wide {
            let callers = baseline.reach.callers(mutant.path()).into_iter().map(|test| baseline.id(test));
            let own =
                baseline.whole.report.with(Outcome::Passed).filter(|id| baseline.own_tests.includes(id));
            let likely = Vec::from_iter(callers.chain(own).chain(&task.expected_killer));
            let is_worth_it = !likely.is_empty() && baseline.usual > WORTH_NARROWING;
            stages.extend(is_worth_it.then(|| baseline.files_of(likely)));
            stages.push(Selection::All);
        } else {
            stages.push(
                baseline.files_of(task.tests.iter().map(|test| baseline.id(*test)).chain(&task.others)),
            );
        }
        let purpose = format!("on mutant {} of {}", task.mutant + 1, self.mutants.len());
        let ending = self.cold().attempt(engine, mutant, &stages, &purpose)?;
        Ok(ending.map_err(|fault| self.fault.get_or_init(|| fault)).ok())
    }

    pub(super) fn cold(&self) -> Cold<'_> {
        Cold { baseline: self.baseline, set_aside: &self.set_aside }
    }
}
