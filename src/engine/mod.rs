//! Trials: a selection of tests, run on one tree in a sandbox, or remembered from such a run.

mod borrow;
mod cache;
mod copies;
mod environment;
mod pool;
mod sandbox;
mod venv;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use cache::MutantCache;
pub(crate) use pool::{Freed, clean};

use self::cache::Cache;
use self::copies::Compare;
use self::sandbox::Sandbox;
use crate::change::PathClassifier;
use crate::config::Config;
use crate::git::{Oid, Repo};
use crate::runner::{Report, Run, RunOptions, RunProblem, Suite};
use crate::test_id::Selection;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) report: Report,
    /// The time that the tests took, without builds.
    pub(crate) duration: Duration,
    /// In bytes, where there was a limit to watch.
    pub(crate) peak_memory: u64,
    /// What the reader should know about the sandbox, such as dependencies that may not fit.
    pub(crate) notes: Vec<String>,
    /// Ignored files that were copied from the checkout.
    pub(crate) borrowed: Vec<String>,
    #[serde(skip)]
    pub(crate) is_cached: bool,
}

/// Which stored results a caller will take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reuse {
    Any,
    /// Only what this process has seen for itself.
    ThisRun,
    Never,
}

#[derive(Clone, Copy)]
pub(crate) struct TrialRequest<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) tree: Oid,
    pub(crate) selection: &'a Selection,
    pub(crate) reuse: Reuse,
    /// A limit below the suite's own.
    pub(crate) timeout: Option<Duration>,
    /// Completes "running the tests …" in the progress line.
    pub(crate) purpose: &'a str,
}

impl<'a> TrialRequest<'a> {
    /// Every test of the suite, in the suite's own time.
    pub(crate) fn whole(suite: &'a Suite, tree: Oid, reuse: Reuse, purpose: &'a str) -> Self {
        Self { suite, tree, selection: &Selection::All, reuse, timeout: None, purpose }
    }
}

/// Runs trials one after another. It takes a sandbox from the pool when it first needs one.
pub(crate) struct Engine<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) config: &'a Config,
    progress: &'a (dyn Fn(&str) + Sync),
    sandbox: Option<Sandbox>,
    /// The trials of this process, by their files in the cache.
    seen: Arc<Mutex<HashMap<PathBuf, Trial>>>,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(repo: &'a Repo, config: &'a Config, progress: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { repo, config, progress, sandbox: None, seen: Arc::default() }
    }

    /// A lab for another thread, if a sandbox is free for it now. The two share what they have seen.
    fn colleague(&self) -> Option<Self> {
        let sandbox = Some(Sandbox::new(self.repo, pool::try_take(self.repo).ok()??));
        Some(Self { sandbox, seen: Arc::clone(&self.seen), ..*self })
    }

    pub(crate) fn classifier(&self) -> PathClassifier<'a> {
        PathClassifier { repo: self.repo, paths: &self.config.paths }
    }

    pub(crate) fn run(&mut self, order: TrialRequest<'_>) -> Result<Trial> {
        if let Some(trial) = self.recall(order.suite, order.tree, order.selection, order.reuse) {
            return Ok(trial);
        }
        let trial = self.run_in(RunOptions::default(), order)?;
        let selection = if trial.report.is_whole { &Selection::All } else { order.selection };
        let timed_out = matches!(trial.report.problem, Some(RunProblem::TimedOut(_)));
        if *selection == Selection::All && (timed_out || trial.report.problem.is_none()) {
            cache::note_duration(self.repo, order.suite, trial.duration)?;
        }
        // Whoever set a shorter limit learnt nothing that holds for others.
        if !(timed_out && order.timeout.is_some()) {
            self.store(order.suite, order.tree, selection, &trial)?;
        }
        Ok(trial)
    }

    /// A trial that is neither recalled nor stored.
    pub(crate) fn run_in(&mut self, options: RunOptions, order: TrialRequest<'_>) -> Result<Trial> {
        let mut work = |run: &mut Run<'_>| {
            run.options = options;
            order.suite.runner.run(run)
        };
        match self.attempt(order, Compare::Meanwhile, &mut work)? {
            Some(trial) => Ok(trial),
            None => self.work(order, &mut work),
        }
    }

    /// Prepares a sandbox as for a trial, and leaves it to `work` what to run there.
    pub(crate) fn work(
        &mut self,
        order: TrialRequest<'_>,
        work: &mut dyn FnMut(&mut Run<'_>) -> Result<Report>,
    ) -> Result<Trial> {
        self.attempt(order, Compare::First, work)?.context("cannot bring the borrowed files up to date")
    }

    fn attempt(
        &mut self,
        order: TrialRequest<'_>,
        compare: Compare,
        work: &mut dyn FnMut(&mut Run<'_>) -> Result<Report>,
    ) -> Result<Option<Trial>> {
        let classifier = self.classifier();
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => sandbox,
            empty => empty.insert(Sandbox::new(self.repo, pool::take(self.repo, self.progress)?)),
        };
        sandbox.run(&classifier, self.config, &order, compare, self.progress, work)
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
        let labour = |engine: &mut Engine<'_>| -> Result<Vec<(usize, R)>> {
            let done: Result<_> =
                std::iter::from_fn(take).map(|(index, item)| Ok((index, work(engine, item)?))).collect();
            // After an error there is no point in the others going on.
            std::iter::from_fn(take).for_each(drop);
            done
        };
        let mut done = std::thread::scope(|scope| -> Result<Vec<(usize, R)>> {
            // The first sandbox is the warmest, and this lab goes on to use it alone.
            if self.sandbox.is_none() && jobs.min(items.len()) > 1 {
                self.sandbox = self.colleague().and_then(|engine| engine.sandbox);
            }
            let colleagues: Vec<Engine<'_>> =
                (1..jobs.min(items.len())).map_while(|_| self.colleague()).collect();
            let threads: Vec<_> =
                colleagues.into_iter().map(|mut engine| scope.spawn(move || labour(&mut engine))).collect();
            let mut done = labour(self)?;
            for thread in threads {
                done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(done)
        })?;
        done.sort_by_key(|(index, _)| *index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }

    /// Where to keep conclusions that hold for as long as `baseline`, a trial of this tree, would.
    pub(crate) fn mutant_cache<T: Serialize + DeserializeOwned>(
        &self,
        suite: &Suite,
        tree: Oid,
        baseline: &Trial,
        reuse: Reuse,
    ) -> MutantCache<T> {
        Cache::new(self.repo, self.config, suite, tree).mutant_cache(baseline, reuse == Reuse::Any)
    }

    /// An earlier trial that ran these tests. One of the whole suite answers for any selection.
    pub(crate) fn recall(
        &self,
        suite: &Suite,
        tree: Oid,
        selection: &Selection,
        reuse: Reuse,
    ) -> Option<Trial> {
        let cache = (reuse != Reuse::Never).then(|| Cache::new(self.repo, self.config, suite, tree))?;
        [selection, &Selection::All].into_iter().find_map(|selection| {
            let seen = self.seen().get(&cache.file(selection)).cloned();
            seen.or_else(|| cache.get(selection).filter(|_| reuse == Reuse::Any))
        })
    }

    pub(crate) fn store(&self, suite: &Suite, tree: Oid, selection: &Selection, trial: &Trial) -> Result<()> {
        let cache = Cache::new(self.repo, self.config, suite, tree);
        self.seen().entry(cache.file(selection)).or_insert_with(|| trial.clone());
        cache.put(selection, trial)
    }

    /// How long the whole suite last took; at least this long, if it was stopped.
    pub(crate) fn usual_duration(&self, suite: &Suite) -> Option<Duration> {
        cache::duration(self.repo, suite)
    }

    /// Drops what is stored about a tree whose tests turned out to flicker.
    pub(crate) fn forget(&self, suite: &Suite, tree: Oid) -> Result<()> {
        Cache::new(self.repo, self.config, suite, tree).clear()
    }

    fn seen(&self) -> MutexGuard<'_, HashMap<PathBuf, Trial>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
