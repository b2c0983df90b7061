//! Killing Rust mutants without a build for each. Whatever is not plainly killed here gets its own build,
//! so a survivor is always the very code that is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::stage::{Ending, Stage, judge, passes};
use super::switch::MutantSchema;
use super::{Mutant, MutantOutcome};
use crate::engine::{Engine, TrialRequest};
use crate::runner::{CargoScope, Outcome, Report, RunOptions};
use crate::test_id::{DOCTEST, TestId};

/// Fewer would not pay for the shared build.
const FEWEST_MUTANTS: usize = 6;
/// Each round of compile errors can hide another.
const MOST_BUILDS: usize = 4;

pub(super) struct SharedBuild<'a> {
    /// For the whole unmutated suite, with its report.
    pub(super) order: TrialRequest<'a>,
    pub(super) whole: &'a Report,
    pub(super) stages: &'a BTreeMap<PathBuf, Vec<Stage>>,
    pub(super) manner: RunOptions,
}

fn passed_doctests(report: &Report) -> Vec<&TestId> {
    let is_doctest = |id: &&TestId| id.names.last().is_some_and(|name| name.starts_with(DOCTEST));
    report.with(Outcome::Passed).filter(is_doctest).collect()
}

impl SharedBuild<'_> {
    /// Tells `learn` of each mutant that died, or passed its likely killers. Returns the keys of those that no
    /// doctest can notice, since none enters their function.
    pub(super) fn sift<'m>(
        &self,
        engine: &mut Engine<'_>,
        mutants: &[&'m Mutant<'m>],
        learn: &mut dyn FnMut(&Mutant<'_>, Ending) -> Result<()>,
    ) -> Result<BTreeSet<String>> {
        let (mut switch, doctests) =
            (MutantSchema::new(self.order.tree, mutants), passed_doctests(self.whole));
        if switch.choices().len() < FEWEST_MUTANTS
            || doctests.len() == self.whole.with(Outcome::Passed).count()
        {
            return Ok(BTreeSet::new());
        }
        let Some(build_time) = self.build(engine, &mut switch)? else { return Ok(BTreeSet::new()) };
        if !doctests.is_empty() {
            let report = switch.run(engine, 0, self.manner(CargoScope::Doctests), self.order)?.report;
            if !passes(&report) || passed_doctests(&report) != doctests {
                return Ok(BTreeSet::new());
            }
        }
        let (unreached, manner) = (switch.unreached(), self.manner(CargoScope::AllButDoctests));
        let rest = switch.run(engine, 0, manner, self.order)?;
        if !passes(&rest.report) {
            return Ok(unreached);
        }
        let (choices, mut by_file) = (switch.choices(), BTreeMap::<&Path, Vec<Stage>>::new());
        for path in choices.iter().map(|(_, mutant)| mutant.path()).collect::<BTreeSet<_>>() {
            let Some((last, likely)) = self.stages[path].split_last() else { continue };
            let stages = by_file.entry(path).or_default();
            for stage in likely {
                let alone = switch.run(
                    engine,
                    0,
                    manner,
                    TrialRequest { selection: &stage.selection, ..self.order },
                )?;
                stages.extend(passes(&alone.report).then(|| stage.allowing(rest.duration)));
            }
            // A survivor passes the whole suite again, so it must cost less than the build that it may save.
            stages.extend((rest.duration < build_time).then(|| last.allowing(rest.duration)));
        }
        for (done, &(number, mutant)) in choices.iter().enumerate() {
            let purpose = format!("on mutant {} of {} in a shared build", done + 1, choices.len());
            let mut ending = None;
            for Stage { selection, timeout } in by_file.get(mutant.path()).into_iter().flatten() {
                let order =
                    TrialRequest { selection, timeout: Some(*timeout), purpose: &purpose, ..self.order };
                let report = switch.run(engine, number, manner, order)?.report;
                // The copies take room on the stack, so a crash may be theirs.
                let has_crashed = report.with(Outcome::Broken).next().is_some();
                ending = Some(judge(order.suite, &report, &mutant.mutation))
                    .filter(|it| !has_crashed && it.0 != MutantOutcome::Unviable);
                if !matches!(ending, Some((MutantOutcome::Survived, _))) {
                    break;
                }
            }
            ending.map(|ending| learn(mutant, ending)).transpose()?;
        }
        Ok(unreached)
    }

    fn manner(&self, scope: CargoScope) -> RunOptions {
        RunOptions { scope, ..self.manner }
    }

    /// Leaves out the copies that do not compile. Returns how long the rest took, if that compiles.
    fn build(&self, engine: &mut Engine<'_>, switch: &mut MutantSchema<'_>) -> Result<Option<Duration>> {
        for _ in 0..MOST_BUILDS {
            switch.assemble(engine, self.order.tree)?;
            let started = Instant::now();
            let report = switch.run(engine, 0, self.manner(CargoScope::Nothing), self.order)?.report;
            if report.problem.is_none() {
                // What a build script or a macro made of them would not follow the choice.
                switch.drop_entered();
                return Ok(Some(started.elapsed()));
            } else if !switch.drop_copies_at(&report.compile_errors) {
                break;
            }
        }
        Ok(None)
    }
}
