//! Judging commits that have not been made yet, one after another, as the hooks would.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::change::Change;
use crate::cycle::{Message, TestIndex};
use crate::engine::{Conditions, Engine, Reuse, SuiteRun, TreeResults};
use crate::finding::Finding;
use crate::gates::commit::{CommitGate, State};
use crate::git::{Commit, Oid, Repo};

pub(crate) struct Series<'s> {
    test_index: TestIndex<'s>,
    base: Oid,
    tip: Oid,
    /// All that changes between the two.
    paths: Vec<PathBuf>,
    /// Runs of the last tree that have been made already.
    at_tip: &'s [SuiteRun],
    reuse: Reuse,
}

/// A tree, and what is known of it.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) tree: Oid,
    state: State,
    outcomes: TreeResults,
}

pub(crate) struct Reached {
    pub(crate) point: Point,
    pub(crate) findings: Vec<Finding>,
    pub(crate) summary: String,
}

impl<'s> Series<'s> {
    /// `trees` are those that are known of the way from `base`, and end with the last.
    pub(crate) fn new(engine: &Engine<'s>, base: Oid, trees: &[Oid], reuse: Reuse) -> Result<Self> {
        let mut paths = BTreeSet::new();
        for (&old, &new) in [&base].into_iter().chain(trees).zip(trees) {
            paths.extend(changed(engine.repo, old, new)?);
        }
        let (tip, paths) = (trees.last().copied().unwrap_or(base), Vec::from_iter(paths));
        Ok(Self { test_index: TestIndex::new(engine.classifier()), base, tip, paths, at_tip: &[], reuse })
    }

    pub(crate) fn knowing(self, at_tip: &'s [SuiteRun]) -> Self {
        Self { at_tip, ..self }
    }

    pub(crate) fn start(&self, engine: &mut Engine<'_>, head: Option<&Commit>) -> Result<Point> {
        let outcomes = match head {
            Some(_) => engine.run_step(self.base, &self.paths, None, self.conditions())?,
            None => TreeResults::default(),
        };
        let state = State::at(&self.test_index, head, &outcomes)?;
        Ok(Point { tree: self.base, state, outcomes })
    }

    /// Runs the trials that steps to these trees will ask for, across the pool.
    pub(crate) fn run_ahead(&self, engine: &mut Engine<'_>, trees: &[Oid], jobs: usize) -> Result<()> {
        let steps = [&self.base].into_iter().chain(trees).zip(trees);
        let steps: Result<Vec<_>> =
            steps.map(|(&before, &tree)| Ok((tree, changed(engine.repo, before, tree)?))).collect();
        engine.run_ahead(&steps?, jobs, self.conditions())
    }

    pub(crate) fn step(
        &self,
        engine: &mut Engine<'_>,
        from: &Point,
        tree: Oid,
        message: &str,
    ) -> Result<Reached> {
        let changed = changed(engine.repo, from.tree, tree)?;
        let suites = if tree == self.tip { engine.suites_affected(tree, &self.paths)? } else { Vec::new() };
        let mut after =
            if !suites.is_empty() && suites.iter().all(|it| self.at_tip.iter().any(|run| run.is_of(it))) {
                TreeResults::of(self.at_tip.to_vec())
            } else {
                engine.run_step(tree, &self.paths, Some((&from.outcomes, &changed)), self.conditions())?
            };
        // On the way there, a missing runner may be the fault of the order.
        if tree == self.tip {
            after = after.require_runners()?;
        }
        let mut remarks = after.remarks();
        if remarks.is_empty() {
            remarks.extend(after.idleness("these commits"));
        }
        let gate = CommitGate {
            test_index: &self.test_index,
            commit: None,
            message: &Message::new(message),
            change: &Change::new(&self.test_index.classifier, from.tree, tree)?,
            parents: &[from.tree],
            base: Some(self.base),
            end: None,
            after: &after,
            reuse: self.reuse,
        };
        let mut state = from.state.clone();
        let judged = gate.judge(engine, &mut state)?;
        let (findings, summary) = (gate.verdict(engine.config, &judged, remarks)?, judged.summary(&after));
        Ok(Reached { point: Point { tree, state, outcomes: after }, findings, summary })
    }

    /// Whether a finding is about a test that the last tree has.
    pub(crate) fn lasts(&self, finding: &Finding) -> bool {
        let mut tests =
            finding.path.iter().flat_map(|path| self.test_index.tests_in(self.tip, path.as_ref())).flatten();
        tests.any(|test| finding.test == Some(test.to_string()))
    }

    fn conditions(&self) -> Conditions<'static> {
        Conditions::new("on a planned commit", self.reuse)
    }
}

/// Lists the paths that differ. Tests can read any file, so even documents count.
fn changed(repo: &Repo, old: Oid, new: Oid) -> Result<Vec<PathBuf>> {
    Ok(repo.diff(old, new)?.into_iter().flat_map(|delta| [delta.old_path, delta.path]).collect())
}
