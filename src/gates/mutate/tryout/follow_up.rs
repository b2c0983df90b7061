//! Acting on an audit: which endings it bears out, and what the other mutants must still meet.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Task, Tryout, sample};
use crate::engine::Engine;
use crate::finding::{Finding, and_more};
use crate::gates::mutate::audit::{Audit, Auditor};
use crate::gates::mutate::ending::{Ending, MutantOutcome, doubt};

impl Tryout<'_> {
    /// Makes certain the endings that the audit bears out. Returns the mutants that must be tried again.
    pub(super) fn audit(
        &mut self,
        engine: &mut Engine<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Task>> {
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
