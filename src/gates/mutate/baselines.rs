//! The passing baseline, and trying a mutant against it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::sift::SharedBuild;
use super::stage::{Ending, Stage, judge, passes, plan};
use super::{Mutant, MutantOutcome, doubt};
use crate::change::Change;
use crate::engine::{Engine, MutantCache, Reuse, Trial, TrialRequest};
use crate::finding::Finding;
use crate::gates::{and_more, describe, require_installed};
use crate::git::Oid;
use crate::lang::Language;
use crate::runner::{self, CargoScope, Report, RunOptions, RunProblem, Suite};
use crate::test_id::Selection;

pub(super) struct Baselines<'s> {
    tip: Oid,
    baselines: Vec<Baseline<'s>>,
}

struct Baseline<'s> {
    suite: &'s Suite,
    /// For each mutated file that this suite can reach: what to run, likeliest killers first.
    stages: BTreeMap<PathBuf, Vec<Stage>>,
    whole: Report,
    manner: RunOptions,
    endings: Mutex<MutantCache<Ending>>,
    /// The keys of the mutants that timed out in the shared build, that passed their likely killers there,
    /// and that no doctest reaches.
    timed_out: BTreeSet<String>,
    outlived: BTreeSet<String>,
    unreached: BTreeSet<String>,
}

impl<'s> Baselines<'s> {
    /// The inner error says why there is no passing baseline.
    pub(super) fn open(
        engine: &mut Engine<'_>,
        change: &Change,
        suites: &'s [Suite],
        mutants: &[Mutant<'_>],
        reuse: Reuse,
    ) -> Result<Result<Self, Finding>> {
        let mut by_file: BTreeMap<&Path, Vec<&Mutant<'_>>> = BTreeMap::new();
        mutants.iter().for_each(|mutant| by_file.entry(mutant.path()).or_default().push(mutant));
        let mut baselines = Vec::new();
        for suite in suites {
            let order = TrialRequest::whole(suite, change.tip, reuse, "unmutated");
            let whole = measured(engine, order)?;
            require_installed(suite, &whole)?;
            if let Some(reason) = flaw(suite, &whole.report) {
                return Ok(Err(reason));
            }
            let mut stages = BTreeMap::new();
            for (path, mutants) in by_file.iter().filter(|_| passes(&whole.report)) {
                let reached = runner::affected(engine.repo, change.tip, suites, &[path.to_path_buf()])?;
                if reached.iter().any(|other| other.identity() == suite.identity()) {
                    stages.insert(path.to_path_buf(), plan(engine, change, order, &whole, mutants)?);
                }
            }
            let endings = Mutex::new(engine.mutant_cache(suite, change.tip, &whole, reuse));
            let memory = Some(whole.peak_memory * 4 + (1 << 30));
            let manner = RunOptions { stops_early: true, memory, ..RunOptions::default() };
            let [timed_out, outlived, unreached] = Default::default();
            let whole = whole.report;
            baselines.push(Baseline {
                suite,
                stages,
                whole,
                manner,
                endings,
                timed_out,
                outlived,
                unreached,
            });
        }
        if baselines.iter().all(|baseline| baseline.stages.is_empty()) {
            return Ok(Err(doubt("there is no passing baseline: no test runs".to_owned(), "add a test")));
        }
        Ok(Ok(Self { tip: change.tip, baselines }))
    }

    /// Settles what it can of a Cargo suite's mutants in one build.
    pub(super) fn sift(&mut self, engine: &mut Engine<'_>, mutants: &[Mutant<'_>]) -> Result<()> {
        for baseline in &mut self.baselines {
            let Baseline { suite, stages, whole, manner, timed_out, outlived, .. } = baseline;
            // A build command would compile the shared build without what it needs.
            if suite.runner.language() != Some(Language::Rust)
                || whole.is_whole
                || suite.settings.build.is_some()
            {
                continue;
            }
            let endings = baseline.endings.get_mut().unwrap_or_else(PoisonError::into_inner);
            let is_untried =
                |it: &&Mutant<'_>| stages.contains_key(it.path()) && endings.get(&it.key()).is_none();
            let untried: Vec<_> = mutants.iter().filter(is_untried).collect();
            let order = TrialRequest {
                suite,
                tree: self.tip,
                selection: &Selection::All,
                reuse: Reuse::Never,
                timeout: stages.values().flatten().map(|stage| stage.timeout * 2).max(),
                purpose: "on a build that the mutants share",
            };
            let sieve = SharedBuild { order, whole, stages, manner: *manner };
            baseline.unreached = sieve.sift(engine, &untried, &mut |mutant, ending| {
                match ending.0 {
                    MutantOutcome::Killed => endings.put(mutant.key(), ending)?,
                    MutantOutcome::Timeout => drop(timed_out.insert(mutant.key())),
                    MutantOutcome::Survived => drop(outlived.insert(mutant.key())),
                    MutantOutcome::Unviable => {}
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// `None` if it is not known yet, and may not be tried.
    pub(super) fn fate(
        &self,
        engine: &mut Engine<'_>,
        mutant: &Mutant<'_>,
        may_try: bool,
        purpose: &str,
    ) -> Result<Option<Ending>> {
        for baseline in &self.baselines {
            let Some(stages) = baseline.stages.get(mutant.path()) else { continue };
            let known = baseline.endings().get(&mutant.key()).cloned();
            let ending = match known {
                Some(ending) => ending,
                None if baseline.timed_out.contains(&mutant.key()) => (MutantOutcome::Timeout, None),
                None if may_try => {
                    baseline.attempt(engine, mutant, mutant.tree(engine.repo, self.tip)?, stages, purpose)?
                }
                None => return Ok(None),
            };
            if ending.0 != MutantOutcome::Survived {
                return Ok(Some(ending));
            }
        }
        Ok(Some((MutantOutcome::Survived, None)))
    }
}

impl Baseline<'_> {
    fn endings(&self) -> MutexGuard<'_, MutantCache<Ending>> {
        self.endings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn attempt(
        &self,
        engine: &mut Engine<'_>,
        mutant: &Mutant<'_>,
        tree: Oid,
        stages: &[Stage],
        purpose: &str,
    ) -> Result<Ending> {
        let scope = if self.unreached.contains(&mutant.key()) {
            CargoScope::AllButDoctests
        } else {
            CargoScope::Everything
        };
        let manner = RunOptions { scope, ..self.manner };
        let passed = if self.outlived.contains(&mutant.key()) { stages.len().saturating_sub(1) } else { 0 };
        let mut ending = (MutantOutcome::Survived, None);
        for Stage { selection, timeout } in &stages[passed..] {
            let order = TrialRequest {
                suite: self.suite,
                tree,
                selection,
                reuse: Reuse::Never,
                timeout: Some(*timeout),
                purpose,
            };
            ending = judge(self.suite, &engine.run_in(manner, order)?.report, &mutant.mutation);
            if ending.0 != MutantOutcome::Survived {
                break;
            }
        }
        // A busy machine can cause a timeout too.
        if ending.0 != MutantOutcome::Timeout {
            self.endings().put(mutant.key(), ending.clone())?;
        }
        Ok(ending)
    }
}

fn flaw(suite: &Suite, report: &Report) -> Option<Finding> {
    let failure = report
        .failures()
        .next()
        .map(|(id, result)| describe(id, result) + &and_more(report.failures().count()));
    let stale = report.stale.first().filter(|_| suite.settings.build.is_none());
    let stale = stale.map(|copy| format!("the tests may use an installed copy of the code: {copy}"));
    let reason = failure.or(report.problem.as_ref().map(RunProblem::to_string)).or(stale)?;
    let next = "make the tests pass first; `git stdd doctor` shows whether they work in a sandbox";
    Some(doubt(format!("there is no passing baseline: {reason}"), next))
}

/// A trial with its use of memory.
fn measured(engine: &mut Engine<'_>, order: TrialRequest<'_>) -> Result<Trial> {
    let known = engine.recall(order.suite, order.tree, order.selection, order.reuse);
    if let Some(trial) = known.filter(|trial| trial.peak_memory > 0 && passes(&trial.report)) {
        return Ok(trial);
    }
    let mut trial = engine.run_in(RunOptions { memory: Some(u64::MAX), ..RunOptions::default() }, order)?;
    trial.peak_memory = trial.peak_memory.max(1);
    engine.store(order.suite, order.tree, order.selection, &trial)?;
    Ok(trial)
}
