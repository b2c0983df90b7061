//! Trying mutants on one suite: warm where that is possible, cold where it is not, and then the audit.

mod attempts;
mod follow_up;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Effort;
use super::baseline::Baseline;
use super::ending::{Ending, MutantOutcome, doubt, key};
use crate::engine::{Conclusions, Engine, Reuse};
use crate::finding::{Finding, Severity};
use crate::gates::prove::text_only;
use crate::lang::{Language, Mutant};
use crate::runner::Reached;
use crate::store::Derived;
use crate::test_id::TestId;

/// Each audit can reopen mutants whose new results want another.
const MOST_AUDITS: usize = 4;
/// Where a few of a mutant's tests stand for all, there are this many.
const SAMPLE: usize = 8;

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
    /// The tests that have passed in reverse order.
    independent: BTreeSet<usize>,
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
        let readers = baseline.reach.mere_readers().into_iter().map(|test| baseline.id(test));
        // One that compares a copy of the text fails where probes were added, and is a reader all the same.
        let has_failed = |id: &TestId| baseline.old_failures.iter().any(|it| id.contains(it));
        stored.value.text_only.extend(readers.filter(|id| !has_failed(id)).cloned());
        let text_only = stored.value.text_only.clone();
        let mut tryout = Self {
            baseline,
            mutants,
            deadline,
            progress: Mutex::new(Progress { endings, stored, independent: BTreeSet::new() }),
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
        Effort { jobs, is_audited, .. }: Effort,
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
        for _ in (0..MOST_AUDITS).filter(|_| is_audited) {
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
        let is_cold =
            !self.baseline.sees(self.mutants[mutant].path()) || self.mutants[mutant].mutation.is_undoing;
        Task { mutant, tests, others, is_wide, is_cold, expected_killer: None }
    }
}

/// A few of these tests, from all over the list.
fn sample(tests: &BTreeSet<usize>) -> impl Iterator<Item = usize> {
    tests.iter().copied().step_by(tests.len().div_ceil(SAMPLE).max(1))
}
