//! The passing run of each suite, and trying a mutant against them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Result;

use super::stage::{Ending, Stage, WATCHING_MEMORY, judge, plan};
use super::{Mutant, MutantOutcome, doubt};
use crate::change::Change;
use crate::engine::{Conclusions, Conditions, Engine, Reuse, SuiteRun};
use crate::finding::Finding;
use crate::runner::{self, CargoScope, RunOptions, RunProblem, Suite};
use crate::test_id::Selection;

pub(super) struct Baselines {
    all: Vec<Baseline>,
    /// What went wrong with the machine while a mutant was tried.
    fault: OnceLock<String>,
}

pub(super) struct Baseline {
    pub(super) whole: SuiteRun,
    /// For each mutated file that this suite can reach: what to run, likeliest killers first.
    pub(super) stages: BTreeMap<PathBuf, Vec<Stage>>,
    pub(super) options: RunOptions,
    endings: Mutex<Conclusions<Ending>>,
    /// How the mutants that the shared build did not kill ended there, by their keys.
    pub(super) in_shared_build: BTreeMap<String, MutantOutcome>,
    /// The keys of the mutants that no doctest reaches.
    pub(super) unreached: BTreeSet<String>,
}

impl Baselines {
    /// The inner error says why there is no passing baseline.
    pub(super) fn run(
        engine: &mut Engine<'_>,
        change: &Change,
        suites: &[Suite],
        mutants: &[Mutant<'_>],
        reuse: Reuse,
    ) -> Result<Result<Self, Finding>> {
        let mut by_file: BTreeMap<&Path, Vec<&Mutant<'_>>> = BTreeMap::new();
        mutants.iter().for_each(|mutant| by_file.entry(mutant.path()).or_default().push(mutant));
        let conditions = Conditions::new("unmutated", reuse.min(Reuse::IfPassing)).with(WATCHING_MEMORY);
        let mut all = Vec::new();
        for suite in suites {
            let whole = engine.run_suite(suite, change.tip, &Selection::All, conditions)?;
            whole.require_runner()?;
            let stale = whole
                .stale_copy()
                .map(|copy| format!("the tests may use an installed copy of the code: {copy}"));
            if let Some(reason) = whole.flaw().or(stale) {
                let next = whole.cure_or(
                    "make the tests pass first; `git stdd doctor` shows whether they work in a sandbox",
                );
                return Ok(Err(doubt(format!("there is no passing baseline: {reason}"), next)));
            }
            let mut stages = BTreeMap::new();
            for (path, mutants) in by_file.iter().filter(|_| whole.passes()) {
                let reached = runner::affected(engine.repo, change.tip, suites, &[path.to_path_buf()])?;
                if reached.iter().any(|suite| whole.is_of(suite)) {
                    stages.insert(path.to_path_buf(), plan(engine, change, &whole, conditions, mutants)?);
                }
            }
            let memory = Some(whole.peak_memory * 4 + (1 << 30));
            all.push(Baseline {
                stages,
                options: RunOptions { stops_early: true, memory, ..RunOptions::default() },
                endings: Mutex::new(engine.conclusions(&whole, reuse)?),
                in_shared_build: BTreeMap::new(),
                unreached: BTreeSet::new(),
                whole,
            });
        }
        if all.iter().all(|baseline| baseline.stages.is_empty()) {
            return Ok(Err(doubt("there is no passing baseline: no test runs", "add a test")));
        }
        Ok(Ok(Self { all, fault: OnceLock::new() }))
    }

    /// Settles what it can of a Cargo suite's mutants in one build.
    pub(super) fn try_in_shared_build(
        &mut self,
        engine: &mut Engine<'_>,
        mutants: &[Mutant<'_>],
    ) -> Result<()> {
        self.all.iter_mut().try_for_each(|baseline| baseline.try_in_shared_build(engine, mutants))
    }

    /// `None` if it is not known yet and may not be tried, or if the machine failed during its run.
    pub(super) fn outcome(
        &self,
        engine: &mut Engine<'_>,
        mutant: &Mutant<'_>,
        may_try: bool,
        purpose: &str,
    ) -> Result<Option<Ending>> {
        for baseline in self.all.iter().filter(|baseline| baseline.stages.contains_key(mutant.path())) {
            let known = baseline.endings().get(&mutant.key()).cloned();
            let ending = match (known, baseline.in_shared_build.get(&mutant.key())) {
                (Some(ending), _) => Some(ending),
                (None, Some(MutantOutcome::Timeout)) => Some((MutantOutcome::Timeout, None)),
                _ if may_try => baseline.attempt(engine, mutant, purpose, &self.fault)?,
                _ => None,
            };
            if !matches!(ending, Some((MutantOutcome::Survived, _))) {
                return Ok(ending);
            }
        }
        Ok(Some((MutantOutcome::Survived, None)))
    }

    pub(super) fn runs(&self) -> Vec<&SuiteRun> {
        self.all.iter().map(|baseline| &baseline.whole).collect()
    }

    /// Says so if the machine failed while some mutant was tried.
    pub(super) fn spoilt_run(&self) -> Option<Finding> {
        let message = format!("some mutants could not be tried, since {}", self.fault.get()?);
        Some(doubt(message, "make room or wait, and run this again"))
    }
}

impl Baseline {
    pub(super) fn endings(&self) -> MutexGuard<'_, Conclusions<Ending>> {
        self.endings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn attempt(
        &self,
        engine: &mut Engine<'_>,
        mutant: &Mutant<'_>,
        purpose: &str,
        fault: &OnceLock<String>,
    ) -> Result<Option<Ending>> {
        let (key, stages, tree) =
            (mutant.key(), &self.stages[mutant.path()], mutant.tree(engine.repo, self.whole.tree)?);
        let scope =
            if self.unreached.contains(&key) { CargoScope::AllButDoctests } else { CargoScope::Everything };
        let conditions = Conditions::new(purpose, Reuse::Never).with(RunOptions { scope, ..self.options });
        // One that survived in the shared build has passed its likely killers there.
        let passed = if self.in_shared_build.contains_key(&key) { stages.len().saturating_sub(1) } else { 0 };
        let mut ending = (MutantOutcome::Survived, None);
        for Stage { selection, timeout } in &stages[passed..] {
            let run = engine.run_suite(&self.whole.suite, tree, selection, conditions.within(*timeout))?;
            if let Some(problem @ RunProblem::Machine(_)) = &run.report.problem {
                fault.get_or_init(|| problem.to_string());
                return Ok(None);
            }
            ending = judge(&run, &mutant.mutation);
            if ending.0 != MutantOutcome::Survived {
                break;
            }
        }
        // A busy machine can cause a timeout too.
        if ending.0 != MutantOutcome::Timeout {
            self.endings().put(key, ending.clone())?;
        }
        Ok(Some(ending))
    }
}
