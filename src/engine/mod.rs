//! The only way to a trial: choosing tests, running them in a sandbox, comparing and confirming the results.

mod borrow;
mod budget;
mod cache;
mod clues;
mod compare;
mod copies;
mod environment;
mod evidence;
mod machine;
mod mend;
mod needs;
mod neighbours;
mod pool;
mod reaching;
mod renew;
mod results;
mod sandbox;
mod select;
mod setup;
mod shard;
mod tidy;
mod tool_caches;
mod upgrade;
mod venv;
mod warm;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use self::borrow::Supplies;
pub(crate) use self::cache::Conclusions;
pub(crate) use self::compare::{Baseline, Blame, Failure, flickers};
use self::copies::{Compare, Originals};
pub(crate) use self::evidence::Gap;
use self::needs::Needs;
pub(crate) use self::pool::{Freed, clean};
pub(crate) use self::renew::{files_in, is_made_from};
use self::results::Trial;
pub(crate) use self::results::{KnownTests, NOTHING_TO_DO, SuiteRun, TreeResults, describe};
use self::sandbox::{Sandbox, Work};
pub(crate) use self::select::{NO_RUNNER, Plan};
pub(crate) use self::shard::Shard;
pub(crate) use self::warm::WarmRunner;
use crate::change::PathClassifier;
use crate::config::Config;
use crate::git::{Oid, Repo};
use crate::runner::{Report, Run, RunOptions, RunProblem, Suite};
use crate::store::Derived;
use crate::test_id::Selection;

/// Which earlier results a caller will take, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reuse {
    Never,
    /// Only what this process has seen for itself.
    ThisRun,
    /// Also a stored trial in which nothing failed. A stored failure may have had a passing cause.
    IfPassing,
    /// For a caller that confirms a failure before it acts on it.
    Any,
}

/// How tests are to be run.
#[derive(Clone, Copy)]
pub(crate) struct Conditions<'a> {
    /// Completes "running the tests …" in the progress line.
    pub(crate) purpose: &'a str,
    pub(crate) reuse: Reuse,
    /// A limit below the suite's own.
    pub(crate) timeout: Option<Duration>,
    pub(crate) options: RunOptions,
    /// The tree is meant to work, so a failure may mean that the sandbox lacks something.
    pub(crate) seeks_clues: bool,
    /// The files whose reach is wanted. A runner may add probes to them, so a failure may be the probes' fault.
    pub(crate) watched: &'a [PathBuf],
}

impl<'a> Conditions<'a> {
    pub(crate) fn new(purpose: &'a str, reuse: Reuse) -> Self {
        Self {
            purpose,
            reuse,
            timeout: None,
            options: RunOptions::default(),
            seeks_clues: true,
            watched: &[],
        }
    }

    pub(crate) fn watching(self, watched: &'a [PathBuf]) -> Self {
        Self { watched, ..self }
    }

    /// Whether the tests run as they do for the project.
    fn are_usual(&self) -> bool {
        self.options == RunOptions::default() && self.watched.is_empty()
    }

    pub(crate) fn within(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub(crate) fn with(self, options: RunOptions) -> Self {
        // Only a mutant stops early, and it is meant to fail.
        Self { options, seeks_clues: self.seeks_clues && !options.stops_early, ..self }
    }
}

#[derive(Clone, Copy)]
struct TrialRequest<'a> {
    suite: &'a Suite,
    tree: Oid,
    selection: &'a Selection,
    conditions: Conditions<'a>,
}

/// When [`Engine::run_observed`] calls its observer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    BeforeTests,
    AfterTests,
}

/// Runs trials one after another. It takes a sandbox from the pool when it first needs one.
pub(crate) struct Engine<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) config: &'a Config,
    progress: &'a (dyn Fn(&str) + Sync),
    sandbox: Option<Sandbox>,
    shared: Arc<Mutex<Shared>>,
    originals: Arc<Originals>,
}

/// What the engines of one process know, by the files in which it is stored.
#[derive(Default)]
struct Shared {
    trials: HashMap<PathBuf, Trial>,
    needs: HashMap<PathBuf, Needs>,
    /// The suites, and the borrowed files for which we have sought a build.
    renewed: HashSet<(String, PathBuf)>,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(repo: &'a Repo, config: &'a Config, progress: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { repo, config, progress, sandbox: None, shared: Arc::default(), originals: Arc::default() }
    }

    pub(crate) fn classifier(&self) -> PathClassifier<'a> {
        PathClassifier { repo: self.repo, paths: &self.config.paths }
    }

    pub(crate) fn run(&mut self, tree: Oid, plan: &Plan, conditions: Conditions<'_>) -> Result<TreeResults> {
        let runs = plan.0.iter().map(|(suite, selection)| self.run_suite(suite, tree, selection, conditions));
        Ok(TreeResults::of(runs.collect::<Result<_>>()?))
    }

    /// Like [`Self::run`], for a gate that treats each suite apart.
    pub(crate) fn run_suite(
        &mut self,
        suite: &Suite,
        tree: Oid,
        selection: &Selection,
        conditions: Conditions<'_>,
    ) -> Result<SuiteRun> {
        let watched = suite.watchable(conditions.watched);
        let conditions = conditions.watching(&watched);
        let request = TrialRequest { suite, tree, selection, conditions };
        if let Some(trial) = self.recall(request)? {
            tracing::debug!("reusing the results of {suite} {} on tree {tree}", conditions.purpose);
            return Ok(SuiteRun::new(request, trial));
        }
        let outdated = self.renew(suite, tree)?;
        let first = self.trial(request, &self.needs(suite))?;
        let mut trial = self.mend(request, first)?;
        self.note_outdated(&mut trial, &outdated);
        self.remember_reach(suite, &watched, &trial.reach)?;
        let transcript = std::mem::take(&mut trial.transcript);
        let is_usual = conditions.are_usual();
        let ran = if trial.report.is_whole { &Selection::All } else { selection };
        let timed_out = matches!(trial.report.problem, Some(RunProblem::TimedOut(_)));
        if is_usual && *ran == Selection::All && (timed_out || trial.report.problem.is_none()) {
            trial.duration.save(&self.duration_file(suite))?;
        }
        // Whoever set a shorter limit learnt nothing that holds for others, and mutants would flood the cache.
        if !(timed_out && conditions.timeout.is_some()) && (is_usual || conditions.reuse != Reuse::Never) {
            self.store(TrialRequest { selection: ran, ..request }, &trial)?;
        }
        if conditions.reuse == Reuse::Never {
            trial.transcript = transcript;
        }
        Ok(SuiteRun::new(request, trial))
    }

    /// What [`Self::run_suite`] would give without running anything.
    pub(crate) fn stored(
        &self,
        suite: &Suite,
        tree: Oid,
        selection: &Selection,
        conditions: Conditions<'_>,
    ) -> Result<Option<SuiteRun>> {
        let watched = suite.watchable(conditions.watched);
        let request = TrialRequest { suite, tree, selection, conditions: conditions.watching(&watched) };
        Ok(self.recall(request)?.map(|trial| SuiteRun::new(request, trial)))
    }

    /// A fresh trial that is not stored, with `observe` called in the sandbox on either side of the tests.
    pub(crate) fn run_observed(
        &mut self,
        suite: &Suite,
        tree: Oid,
        selection: &Selection,
        conditions: Conditions<'_>,
        observe: &mut dyn FnMut(&mut Run<'_>, Stage) -> Result<()>,
    ) -> Result<SuiteRun> {
        let request = TrialRequest { suite, tree, selection, conditions };
        let work = &mut |run: &mut Run<'_>| {
            observe(run, Stage::BeforeTests)?;
            let report = crate::runner::run_suite(run)?;
            observe(run, Stage::AfterTests).map(|()| report)
        };
        let mut trial = self.work(request, &self.needs(suite), work)?;
        let mended = self.mend(request, trial.clone())?;
        if mended.needs != trial.needs {
            trial = self.work(request, &mended.needs, work)?;
        }
        Ok(SuiteRun::new(request, trial))
    }

    /// Prepares a sandbox as for a suite's tests, for a job that is no trial, such as a linter.
    /// `None` if the tree lacks the suite's folder, or its build fails.
    pub(crate) fn with_sandbox<T>(
        &mut self,
        suite: &Suite,
        tree: Oid,
        purpose: &str,
        mut job: impl FnMut(&mut Run<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let (conditions, mut result) = (Conditions::new(purpose, Reuse::Never), None);
        let request = TrialRequest { suite, tree, selection: &Selection::All, conditions };
        self.work(request, &self.needs(suite), &mut |run| {
            result = Some(job(run)?);
            Ok(Report::default())
        })?;
        Ok(result)
    }

    /// Runs the tests once.
    fn trial(&mut self, request: TrialRequest<'_>, needs: &Needs) -> Result<Trial> {
        let work = &mut |run: &mut Run<'_>| crate::runner::run_suite(run);
        match self.attempt(request, needs, Compare::Meanwhile, work)? {
            Some(trial) => Ok(trial),
            None => self.work(request, needs, work),
        }
    }

    fn work(&mut self, request: TrialRequest<'_>, needs: &Needs, work: Work<'_>) -> Result<Trial> {
        self.attempt(request, needs, Compare::First, work)?
            .context("cannot bring the borrowed files up to date")
    }

    fn attempt(
        &mut self,
        request: TrialRequest<'_>,
        needs: &Needs,
        compare: Compare,
        work: Work<'_>,
    ) -> Result<Option<Trial>> {
        let TrialRequest { suite, tree, conditions, .. } = request;
        let _span = tracing::info_span!("trial", %suite, %tree, why = conditions.purpose).entered();
        let (classifier, originals) = (self.classifier(), &self.originals);
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => sandbox,
            empty => empty.insert(Sandbox::new(self.repo, pool::take(self.repo, self.progress)?, originals)),
        };
        let supplies = Supplies { classifier: &classifier, config: self.config, needs };
        sandbox.run(supplies, request, compare, self.progress, work)
    }

    /// An engine for another thread, if a sandbox is free for it now. The two share what they have seen.
    fn for_another_thread(&self) -> Option<Self> {
        let sandbox = Some(Sandbox::new(self.repo, pool::try_take(self.repo).ok()??, &self.originals));
        Some(Self {
            sandbox,
            shared: Arc::clone(&self.shared),
            originals: Arc::clone(&self.originals),
            ..*self
        })
    }

    /// Does `work` on each item, on up to `jobs` threads with a sandbox each. Results keep the items' order.
    pub(crate) fn in_parallel<T: Sync, R: Send>(
        &mut self,
        jobs: usize,
        items: &[T],
        work: impl Fn(&mut Engine<'_>, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let queue = Mutex::new(items.iter().enumerate());
        let take = || queue.lock().ok()?.next();
        let work_through = |engine: &mut Engine<'_>| -> Result<Vec<(usize, R)>> {
            let done =
                std::iter::from_fn(take).map(|(index, item)| Ok((index, work(engine, item)?))).collect();
            // After an error there is no point in the others going on.
            std::iter::from_fn(take).for_each(drop);
            done
        };
        let jobs = jobs.min(items.len());
        // The first sandbox has the most built already, and this engine goes on to use it alone.
        if self.sandbox.is_none() && jobs > 1 {
            self.sandbox = self.for_another_thread().and_then(|engine| engine.sandbox);
        }
        let mut done = std::thread::scope(|scope| -> Result<Vec<(usize, R)>> {
            let others = (1..jobs).map_while(|_| self.for_another_thread());
            let threads: Vec<_> =
                others.map(|mut other| scope.spawn(move || work_through(&mut other))).collect();
            let mut done = work_through(self)?;
            for thread in threads {
                done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(done)
        })?;
        done.sort_by_key(|(index, _)| *index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
