//! Trying mutants on one suite: warm where that is possible, cold where it is not, and then the audit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::audit::{Audit, Auditor};
use super::baseline::Baseline;
use super::cold::Cold;
use super::ending::{Ending, MutantOutcome, doubt, key};
use super::warm::Warm;
use crate::engine::{Conclusions, Engine, Reuse};
use crate::finding::{Finding, Severity, and_more};
use crate::gates::prove::text_only;
use crate::lang::{Language, Mutant};
use crate::runner::{Assignment, Outcome, Reached};
use crate::store::Derived;
use crate::test_id::{Selection, TestId};

/// Fewer would not pay for the start of a worker.
const FEWEST_FOR_A_WORKER: usize = 3;
/// Each audit can reopen mutants whose new results want another.
const MOST_AUDITS: usize = 4;
/// Where a few of a mutant's tests stand for all, there are this many.
const SAMPLE: usize = 8;
/// A shorter suite is run whole, since each selection of it would cost a start of the runner.
const WORTH_NARROWING: Duration = Duration::from_secs(2);

/// What is stored, so that an interrupted run resumes.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    endings: BTreeMap<String, Ending>,
    text_only: BTreeSet<TestId>,
}

impl Derived for Stored {
    const VERSION: u32 = 2;
}

struct Progress {
    endings: Vec<Option<Ending>>,
    stored: Conclusions<Stored>,
}

/// A mutant to try, by its place among all, and the tests that it must meet.
#[derive(Clone)]
struct Task {
    mutant: usize,
    /// Watched tests, by their numbers.
    tests: BTreeSet<usize>,
    /// Tests that only a cold run can ask for.
    others: Vec<TestId>,
    /// Any test may notice it.
    is_wide: bool,
    is_cold: bool,
    expected_killer: Option<TestId>,
}

pub(super) struct Tryout<'t> {
    baseline: &'t Baseline,
    mutants: &'t [&'t Mutant<'t>],
    deadline: Option<Instant>,
    progress: Mutex<Progress>,
    /// The tests whose failures say nothing about a mutant.
    set_aside: BTreeSet<TestId>,
    /// The numbers of the other watched tests.
    usable: BTreeSet<usize>,
    /// What went wrong with the machine while a mutant was tried.
    fault: OnceLock<String>,
}

impl<'t> Tryout<'t> {
    pub(super) fn new(
        engine: &Engine<'_>,
        baseline: &'t Baseline,
        mutants: &'t [&'t Mutant<'t>],
        reuse: Reuse,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let mut stored = engine.conclusions::<Stored>(&baseline.whole, reuse)?;
        let endings = mutants.iter().map(|it| stored.value.endings.get(&key(it)).cloned()).collect();
        let readers = baseline.reach.mere_readers().into_iter().filter(|it| baseline.seen.contains(it));
        stored.value.text_only.extend(readers.map(|test| baseline.id(test).clone()));
        let text_only = stored.value.text_only.clone();
        let mut tryout = Self {
            baseline,
            mutants,
            deadline,
            progress: Mutex::new(Progress { endings, stored }),
            set_aside: baseline.old_failures.clone(),
            usable: baseline.seen.clone(),
            fault: OnceLock::new(),
        };
        tryout.put_aside(&text_only);
        Ok(tryout)
    }

    /// Gives each mutant's ending, or `None` for one that was not tried.
    pub(super) fn finish(
        mut self,
        engine: &mut Engine<'_>,
        jobs: usize,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Option<Ending>>> {
        let untried = Vec::from_iter((0..self.mutants.len()).filter(|at| self.ending(*at).is_none()));
        let tasks = self.tasks_for(&untried)?;
        let jobs = if self.baseline.whole.suite.settings.serial { 1 } else { jobs.min(tasks.len()) };
        self.try_all(engine, &tasks, jobs, self.deadline)?;
        if jobs > 1 {
            // Runs side by side may have met on a port, a lock or a database, so each failure is tried again alone.
            let again = |task: Task| {
                let ending = self.ending(task.mutant).filter(|it| it.outcome > MutantOutcome::Survived)?;
                Some(Task { expected_killer: ending.killer, ..task })
            };
            self.try_all(engine, &Vec::from_iter(tasks.into_iter().filter_map(again)), 1, None)?;
        }
        for _ in 0..MOST_AUDITS {
            let reopened = self.audit(engine, findings)?;
            self.try_all(engine, &reopened, 1, None)?;
        }
        let mut progress = self.progress();
        progress.stored.save()?;
        findings.extend(progress.stored.value.text_only.iter().map(|test| {
            match self.baseline.own_tests.includes(test) {
                true => text_only(test),
                false => text_only(test).with_severity(Severity::Note),
            }
        }));
        findings.extend(self.fault.get().map(|fault| {
            doubt(
                format!("some mutants could not be tried, since {fault}"),
                "make room or wait, and run this again",
            )
        }));
        Ok(std::mem::take(&mut progress.endings))
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ending(&self, mutant: usize) -> Option<Ending> {
        self.progress().endings[mutant].clone()
    }

    /// `is_alone` says that no other job was running.
    fn record(&self, mutant: usize, ending: Option<Ending>, is_alone: bool) -> Result<()> {
        let (mut progress, key) = (self.progress(), key(self.mutants[mutant]));
        // A busy machine can cause a timeout too.
        let lasts = |it: &Ending| {
            it.outcome != MutantOutcome::Timeout && (is_alone || it.outcome <= MutantOutcome::Survived)
        };
        match ending.clone().filter(lasts) {
            Some(ending) => progress.stored.value.endings.insert(key, ending),
            None => progress.stored.value.endings.remove(&key),
        };
        progress.endings[mutant] = ending;
        progress.stored.save_soon()
    }

    fn put_aside(&mut self, tests: &BTreeSet<TestId>) {
        let baseline = self.baseline;
        for id in tests {
            baseline.numbers_of(id).for_each(|number| _ = self.usable.remove(&number));
            // A test that holds another fails with it.
            let results = baseline.whole.report.results.keys();
            self.set_aside.extend(results.filter(|it| id.contains(it) || it.contains(id)).cloned());
        }
    }

    /// Records the mutants that need no run, and says what the others must meet.
    fn tasks_for(&self, mutants: &[usize]) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for &mutant in mutants {
            let task = self.task(mutant);
            let needs_no_run = match self.baseline.reached(self.mutants[mutant]) {
                Reached::Unbuilt => Some(Ending::certain(MutantOutcome::Unbuilt)),
                _ if task.is_wide || !task.tests.is_empty() || !task.others.is_empty() => None,
                // A compiled probe is in every process that runs the code, so nothing can have been missed.
                _ => Some(Ending {
                    is_certain: !Language::says(self.mutants[mutant].path(), |it| it.is_interpreted),
                    ..Ending::likely(MutantOutcome::Unrun)
                }),
            };
            tasks.extend(needs_no_run.is_none().then_some(task));
            self.record(mutant, needs_no_run, true)?;
        }
        Ok(tasks)
    }

    fn task(&self, mutant: usize) -> Task {
        let (tests, is_wide) = match self.baseline.reached(self.mutants[mutant]) {
            Reached::By(tests) => (tests.into_iter().filter(|it| self.usable.contains(it)).collect(), false),
            Reached::Unrun | Reached::Unbuilt => (BTreeSet::new(), false),
            Reached::ForAll { .. } | Reached::Unknown => (self.usable.clone(), true),
        };
        let others =
            self.baseline.unseen.iter().filter(|id| !self.set_aside.contains(*id)).cloned().collect();
        let is_cold = !self.baseline.reach.knows(self.mutants[mutant].path());
        Task { mutant, tests, others, is_wide, is_cold, expected_killer: None }
    }

    fn try_all(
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
            for task in survivors {
                let mutant = self.mutants[task.mutant];
                let region = baseline.reach.region_at(mutant.path(), &mutant.mutation.range);
                if region.is_some_and(|region| cached.contains(&(mutant.path().to_owned(), region))) {
                    attempt(&mut warm, Task { tests: self.usable.clone(), is_wide: true, ..task })?;
                }
            }
            Ok(())
        })?;
        Ok(left)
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

    fn cold(&self) -> Cold<'_> {
        Cold { baseline: self.baseline, set_aside: &self.set_aside }
    }

    /// Makes certain the endings that the audit bears out. Returns the mutants that must be tried again.
    fn audit(&mut self, engine: &mut Engine<'_>, findings: &mut Vec<Finding>) -> Result<Vec<Task>> {
        let open =
            (0..self.mutants.len()).filter_map(|at| Some((at, self.ending(at).filter(|it| !it.is_certain)?)));
        let mut open = Vec::from_iter(open);
        open.sort_by_key(|(at, _)| (self.mutants[*at].path(), self.mutants[*at].mutation.range.start));
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let survivors = Vec::from_iter(open.iter().filter(|(_, it)| it.killer.is_none()).map(|(at, _)| *at));
        let kills = Vec::from_iter(open.iter().filter_map(|(at, it)| Some((*at, it.killer.clone()?))));
        let audit = Auditor { cold: self.cold(), mutants: self.mutants }.audit(engine, &survivors, &kills)?;
        self.progress().stored.value.text_only.extend(audit.text_only.iter().cloned());
        self.put_aside(&(&audit.text_only | &audit.spoilt));
        findings.extend(audit.spoilt.first().map(|test| {
            let message = format!(
                "{test}{} no longer passes on the unmutated code, so it flickers or a mutant left something behind",
                and_more(audit.spoilt.len())
            );
            doubt(message, "make it clear up what it shares before it starts, and run this again").about(test)
        }));
        let killed_in = BTreeSet::from_iter(kills.iter().map(|(at, _)| self.mutants[*at].path()));
        let reaching = BTreeSet::from_iter(survivors.iter().map(|at| self.task(*at)).flat_map(|it| it.tests));
        let (mut tasks, mut again) = (Vec::new(), Vec::new());
        for (at, ending) in open {
            let task = ending.killer.is_none().then(|| self.follow_up(at, &audit, &reaching, &killed_in));
            match (task.flatten(), &ending.killer) {
                (Some(task), _) => tasks.push(task),
                // What is left of the suite says nothing of a mutant that only a spoilt test could notice.
                (None, Some(killer)) if audit.spoilt.contains(killer) => self.record(at, None, true)?,
                (None, Some(killer)) if self.set_aside.contains(killer) => again.push(at),
                _ => self.record(at, Some(Ending { is_certain: true, ..ending }), true)?,
            }
        }
        self.settle_follow_ups(engine, &tasks)?;
        self.tasks_for(&again)
    }

    /// What a survivor must still meet, given the tests that failed with all the survivors together.
    fn follow_up(
        &self,
        mutant: usize,
        audit: &Audit,
        reaching: &BTreeSet<usize>,
        killed_in: &BTreeSet<&Path>,
    ) -> Option<Task> {
        let task = self.task(mutant);
        if audit.disruptive.contains(&mutant) {
            return Some(Task { is_wide: true, is_cold: true, ..task });
        }
        let numbers = |id| Vec::from_iter(self.baseline.numbers_of(id));
        let failing = BTreeSet::from_iter(audit.dependants.iter().flat_map(numbers));
        // A worker that has killed nothing in a file may not be running that file's mutants.
        if !killed_in.contains(self.mutants[mutant].path()) && !failing.is_disjoint(&task.tests) {
            return Some(Task { tests: &task.tests | &failing, is_cold: true, ..task });
        }
        // A test that runs some of the survivors has most likely failed for two of them together.
        let unmet = &failing - &task.tests;
        let mut tests = &(&unmet - reaching) | &sample(&(&unmet & reaching)).collect();
        let is_needed = !tests.is_empty();
        // The failure may come from what one of its own tests leaves behind.
        tests.extend(sample(&task.tests));
        is_needed.then_some(Task { tests, others: Vec::new(), is_wide: false, ..task })
    }

    /// Tries survivors against the tests that may depend on them. What survives that is certain.
    fn settle_follow_ups(&self, engine: &mut Engine<'_>, tasks: &[Task]) -> Result<()> {
        let was_unrun = |at: usize| self.ending(at).is_some_and(|it| it.outcome == MutantOutcome::Unrun);
        let unrun = BTreeSet::from_iter(tasks.iter().map(|task| task.mutant).filter(|at| was_unrun(*at)));
        self.try_all(engine, tasks, 1, None)?;
        // Where a mutant that seemed unrun is noticed, some test runs that file out of our sight.
        let is_noticed =
            |at: &&usize| self.ending(**at).is_some_and(|it| it.outcome > MutantOutcome::Unviable);
        let hidden = BTreeSet::from_iter(unrun.iter().filter(is_noticed).map(|at| self.mutants[*at].path()));
        for Task { mutant, .. } in tasks {
            if self.ending(*mutant).is_some_and(|it| it.is_survival()) {
                let is_unrun = unrun.contains(mutant) && !hidden.contains(self.mutants[*mutant].path());
                let outcome = if is_unrun { MutantOutcome::Unrun } else { MutantOutcome::Survived };
                self.record(*mutant, Some(Ending::certain(outcome)), true)?;
            }
        }
        Ok(())
    }
}

/// A few of these tests, from all over the list.
fn sample(tests: &BTreeSet<usize>) -> impl Iterator<Item = usize> {
    tests.iter().copied().step_by(tests.len().div_ceil(SAMPLE).max(1))
}
