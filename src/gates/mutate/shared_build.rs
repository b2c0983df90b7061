//! Killing Rust mutants without a build for each. Whatever is not plainly killed here gets its own build,
//! so a survivor is always the very code that is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::baselines::Baseline;
use super::stage::{Stage, judge};
use super::switch::MutantSchema;
use super::{Mutant, MutantOutcome};
use crate::engine::{Conditions, Engine, Reuse};
use crate::runner::{CargoScope, Outcome, Report, RunOptions};
use crate::test_id::{DOCTEST, Selection, TestId};

/// Fewer would not pay for the shared build.
const FEWEST_MUTANTS: usize = 6;
/// Each round of compile errors can hide another.
const MOST_BUILDS: usize = 4;

fn passed_doctests(report: &Report) -> Vec<&TestId> {
    let is_doctest = |id: &&TestId| id.names.last().is_some_and(|name| name.starts_with(DOCTEST));
    report.with(Outcome::Passed).filter(is_doctest).collect()
}

impl Baseline {
    /// Records each mutant that dies in the shared build or passes its likely killers there, and those that no
    /// doctest can notice, since none enters their function.
    pub(super) fn try_in_shared_build(
        &mut self,
        engine: &mut Engine<'_>,
        mutants: &[Mutant<'_>],
    ) -> Result<()> {
        let (suite, report) = (&self.whole.suite, &self.whole.report);
        // A build command would compile the shared build without what it needs.
        if !suite.runner.capabilities().builds_crates || report.is_whole || suite.settings.build.is_some() {
            return Ok(());
        }
        let is_untried =
            |it: &&Mutant<'_>| self.stages.contains_key(it.path()) && self.endings().get(&it.key()).is_none();
        let mut schema = MutantSchema::new(&self.whole, mutants.iter().filter(is_untried));
        let doctests = passed_doctests(report);
        if schema.choices().len() < FEWEST_MUTANTS || doctests.len() == report.with(Outcome::Passed).count() {
            return Ok(());
        }
        let Some(build_time) = self.build(engine, &mut schema)? else { return Ok(()) };
        if !doctests.is_empty() {
            let run = schema.run(engine, 0, &Selection::All, self.conditions(CargoScope::Doctests))?;
            if !run.passes() || passed_doctests(&run.report) != doctests {
                return Ok(());
            }
        }
        self.unreached = schema.unreached();
        let conditions = self.conditions(CargoScope::AllButDoctests);
        let rest = schema.run(engine, 0, &Selection::All, conditions)?;
        if !rest.passes() {
            return Ok(());
        }
        let (choices, mut by_file) = (schema.choices(), BTreeMap::<&Path, Vec<Stage>>::new());
        for path in choices.iter().map(|(_, mutant)| mutant.path()).collect::<BTreeSet<_>>() {
            let Some((last, likely)) = self.stages[path].split_last() else { continue };
            let stages = by_file.entry(path).or_default();
            for stage in likely {
                let alone = schema.run(engine, 0, &stage.selection, conditions)?;
                stages.extend(alone.passes().then(|| stage.allowing(rest.duration)));
            }
            // A survivor passes the whole suite again, so it must cost less than the build that it may save.
            stages.extend((rest.duration < build_time).then(|| last.allowing(rest.duration)));
        }
        for (done, &(number, mutant)) in choices.iter().enumerate() {
            let purpose = &format!("on mutant {} of {} in a shared build", done + 1, choices.len());
            let mut ending = None;
            for Stage { selection, timeout } in by_file.get(mutant.path()).into_iter().flatten() {
                let conditions = Conditions { purpose, ..conditions }.within(*timeout);
                let run = schema.run(engine, number, selection, conditions)?;
                // The copies take room on the stack, so a crash may be theirs.
                let has_crashed = run.report.with(Outcome::Broken).next().is_some();
                ending = Some(judge(&run, &mutant.mutation))
                    .filter(|it| !has_crashed && it.0 != MutantOutcome::Unviable);
                if !matches!(ending, Some((MutantOutcome::Survived, _))) {
                    break;
                }
            }
            match ending {
                Some(ending @ (MutantOutcome::Killed, _)) => self.endings().put(mutant.key(), ending)?,
                Some((outcome, _)) => _ = self.in_shared_build.insert(mutant.key(), outcome),
                None => {}
            }
        }
        Ok(())
    }

    fn conditions(&self, scope: CargoScope) -> Conditions<'static> {
        let timeout = self.stages.values().flatten().map(|stage| stage.timeout * 2).max();
        let conditions = Conditions::new("on a build that the mutants share", Reuse::Never);
        Conditions { timeout, ..conditions.with(RunOptions { scope, ..self.options }) }
    }

    /// Leaves out the copies that do not compile. Returns how long the rest took, if that compiles.
    fn build(&self, engine: &mut Engine<'_>, schema: &mut MutantSchema<'_>) -> Result<Option<Duration>> {
        for _ in 0..MOST_BUILDS {
            schema.assemble(engine)?;
            let started = Instant::now();
            let run = schema.run(engine, 0, &Selection::All, self.conditions(CargoScope::Nothing))?;
            if run.report.problem.is_none() {
                // What a build script or a macro made of them would not follow the choice.
                schema.drop_entered();
                return Ok(Some(started.elapsed()));
            } else if !schema.drop_copies_at(&run.report.compile_errors) {
                break;
            }
        }
        Ok(None)
    }
}
