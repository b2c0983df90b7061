//! One cold run that checks all that the short cuts assumed.
//!
//! Its tree has the survivors all at once, and wider gaps on the lines of the mutants that were killed. If that
//! passes, no test that was left out depends on a survivor, no killer merely reads the source, and no mutant has
//! left behind something that fails a test.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::cold::Cold;
use super::ending::passes;
use crate::engine::{Engine, SuiteRun};
use crate::git::Oid;
use crate::lang::{Mutant, splice};
use crate::runner::{Outcome, RunOptions};
use crate::test_id::{Selection, TestId};

#[derive(Default)]
pub(super) struct Audit {
    /// The tests that fail with the survivors together, and so may notice one of them.
    pub(super) dependants: BTreeSet<TestId>,
    /// The tests that fail when only the layout changes.
    pub(super) text_only: BTreeSet<TestId>,
    /// The tests that no longer pass on the unmutated code.
    pub(super) spoilt: BTreeSet<TestId>,
    /// The survivors that kept the suite from running, even alone.
    pub(super) disruptive: Vec<usize>,
}

pub(super) struct Auditor<'a> {
    pub(super) cold: Cold<'a>,
    pub(super) mutants: &'a [&'a Mutant<'a>],
}

impl Auditor<'_> {
    /// Mutants are given by their places in `self.mutants`.
    pub(super) fn audit(
        &self,
        engine: &mut Engine<'_>,
        survivors: &[usize],
        kills: &[(usize, TestId)],
    ) -> Result<Audit> {
        let (baseline, mut audit) = (self.cold.baseline, Audit::default());
        let places = Vec::from_iter(survivors.iter().copied().chain(kills.iter().map(|(mutant, _)| *mutant)));
        let of_killers = baseline.files_of(kills.iter().map(|(_, killer)| killer));
        if survivors.is_empty() {
            let killers = kills.iter().map(|(_, killer)| killer);
            let alone = self.run(engine, Vec::new(), &places, &Selection::covering(killers.clone()))?;
            if killers.into_iter().all(|id| alone.outcome(id) == Some(Outcome::Passed)) {
                return Ok(audit);
            }
        }
        let selection = if survivors.is_empty() { &of_killers } else { &Selection::All };
        let together = self.run(engine, self.apart(survivors), &places, selection)?;
        let failures = self.failures(&together);
        if failures.as_ref().is_some_and(BTreeSet::is_empty) {
            return Ok(audit);
        }
        let suspects = failures.as_ref().map_or(of_killers, Selection::covering);
        let mut on_text = Some(BTreeSet::new());
        if failures.is_some() || !kills.is_empty() {
            on_text = self.failures(&self.run(engine, Vec::new(), &places, &suspects)?);
        }
        // Tests that lean on others fail when they run alone.
        if suspects != Selection::All && on_text.as_ref().is_none_or(|failing| !failing.is_empty()) {
            on_text = self.failures(&self.run(engine, Vec::new(), &places, &Selection::All)?);
        }
        if on_text.as_ref().is_none_or(|failing| !failing.is_empty()) {
            let unmutated = self.failures(&self.run(engine, Vec::new(), &[], &Selection::All)?);
            audit.spoilt =
                unmutated.unwrap_or_else(|| kills.iter().map(|(_, killer)| killer.clone()).collect());
            audit.text_only = &on_text.unwrap_or_default() - &audit.spoilt;
        }
        match failures {
            Some(failures) => audit.dependants = failures,
            None => self.sift(engine, survivors, &mut audit)?,
        }
        audit.dependants = &(&audit.dependants - &audit.text_only) - &audit.spoilt;
        Ok(audit)
    }

    /// Halves survivors that together do not compile or do not end, until the tests can speak.
    fn sift(&self, engine: &mut Engine<'_>, survivors: &[usize], audit: &mut Audit) -> Result<()> {
        // Neighbours are parted first, since it is they that clash.
        for half in [0, 1].map(|first| Vec::from_iter(survivors.iter().copied().skip(first).step_by(2))) {
            if half.is_empty() {
                continue;
            }
            match self.failures(&self.run(engine, self.apart(&half), &[], &Selection::All)?) {
                Some(failures) => audit.dependants.extend(failures),
                None if half.len() == 1 => audit.disruptive.extend(half),
                None => self.sift(engine, &half, audit)?,
            }
        }
        Ok(())
    }

    /// As many of these mutants as do not overlap, the small ones first.
    fn apart(&self, mutants: &[usize]) -> Vec<usize> {
        let (mut by_size, mut taken) = (mutants.to_vec(), Vec::new());
        by_size.sort_by_key(|at| self.mutants[*at].mutation.range.len());
        for at in by_size {
            let overlaps = |other: &usize| self.mutants[at].overlaps(self.mutants[*other]);
            taken.extend((!taken.iter().any(overlaps)).then_some(at));
        }
        taken
    }

    /// Runs tests with the mutants in `applied`, and with wider gaps on the lines of those in `widened`.
    fn run(
        &self,
        engine: &mut Engine<'_>,
        mut applied: Vec<usize>,
        widened: &[usize],
        selection: &Selection,
    ) -> Result<SuiteRun> {
        // Mutants that were never compiled together need not fit each other's types.
        let options = RunOptions { skips_types: !applied.is_empty(), ..RunOptions::default() };
        loop {
            let tree = self.tree(engine, &applied, widened)?;
            let run = self.cold.run(engine, tree, selection, options, "to check the mutants' results")?;
            let (count, lines) = (applied.len(), self.lines_of(&applied));
            applied.retain(|at| {
                !run.report.compile_errors.contains(&(self.mutants[*at].path().to_owned(), lines[at]))
            });
            if applied.len() == count {
                return Ok(run);
            }
        }
    }

    /// The line of each of these mutants once all of them are applied. One may stand in place of several lines.
    fn lines_of(&self, applied: &[usize]) -> BTreeMap<usize, usize> {
        let line_ends = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
        let line = |own: &Mutant<'_>| {
            let all = applied.iter().map(|at| self.mutants[*at]).filter(|it| it.path() == own.path());
            let before = all.filter(|it| it.mutation.range.start < own.mutation.range.start);
            before.map(Mutant::edit).fold(own.mutation.line, |line, (range, to)| {
                line + line_ends(&to) - line_ends(&own.source.bytes()[range])
            })
        };
        applied.iter().map(|at| (*at, line(self.mutants[*at]))).collect()
    }

    fn tree(&self, engine: &Engine<'_>, applied: &[usize], widened: &[usize]) -> Result<Oid> {
        let all = applied.iter().chain(widened).map(|at| self.mutants[*at]);
        let mut texts = Vec::new();
        for (path, source) in BTreeMap::from_iter(all.map(|it| (it.path(), it.source))) {
            let here = |some: &[usize]| {
                Vec::from_iter(some.iter().map(|at| self.mutants[*at]).filter(|it| it.path() == path))
            };
            let mut edits = source.wider_gaps(&here(widened).iter().map(|it| it.mutation.line).collect());
            edits.extend(here(applied).iter().map(|it| it.edit()));
            texts.push((path, splice(source.bytes(), edits)));
        }
        let files = Vec::from_iter(texts.iter().map(|(path, bytes)| (*path, Some(&bytes[..]))));
        engine.repo.with_files(self.cold.baseline.whole.tree, &files)
    }

    /// The tests that fail; `None` if the run went wrong as a whole, or a file did not load.
    fn failures(&self, run: &SuiteRun) -> Option<BTreeSet<TestId>> {
        let (set_aside, before) = (self.cold.set_aside, &self.cold.baseline.whole.report.results);
        let failing = run.report.failures().map(|(id, _)| id).filter(|id| !set_aside.contains(*id));
        let failing = BTreeSet::from_iter(failing.cloned());
        let are_tests = failing.iter().all(|id| !id.names.is_empty() || before.contains_key(id));
        let is_clear = run.report.problem.is_none() && run.report.compile_errors.is_empty() && are_tests;
        (passes(run, set_aside) || is_clear && !failing.is_empty()).then_some(failing)
    }
}
