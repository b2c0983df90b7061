//! Judging commits that have not been made yet, one after another, as the hooks would.

use std::path::PathBuf;

use anyhow::Result;

use super::commit::{State, Step};
use super::outcomes::{Outcomes, SuiteRun};
use super::require_installed;
use crate::change::Change;
use crate::cycle::{Message, Recent, TestIndex};
use crate::engine::{Engine, Reuse, Trial, TrialRequest};
use crate::finding::Finding;
use crate::git::{Commit, Oid, Repo};
use crate::runner::{self, Suite};
use crate::test_id::Selection;

pub(crate) struct Series<'s> {
    test_index: TestIndex<'s>,
    base: Oid,
    tip: Oid,
    /// All that changes between the two.
    paths: Vec<PathBuf>,
    reuse: Reuse,
}

/// A tree, and what is known of it.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) tree: Oid,
    state: State,
    outcomes: Outcomes,
}

pub(crate) struct Reached {
    pub(crate) point: Point,
    pub(crate) findings: Vec<Finding>,
    pub(crate) summary: String,
}

impl<'s> Series<'s> {
    pub(crate) fn new(engine: &Engine<'s>, base: Oid, tip: Oid, reuse: Reuse) -> Result<Self> {
        Ok(Self {
            test_index: TestIndex::new(engine.classifier()),
            base,
            tip,
            paths: changed(engine.repo, base, tip)?,
            reuse,
        })
    }

    pub(crate) fn start(&self, engine: &mut Engine<'_>, head: Option<&Commit>) -> Result<Point> {
        let mut outcomes = Outcomes::default();
        for suite in self.suites(engine, self.base)?.iter().filter(|_| head.is_some()) {
            outcomes.runs.push(SuiteRun::new(
                suite,
                Selection::All,
                run(engine, suite, self.base, self.reuse)?,
            ));
        }
        let state = State::from_history(Recent::at(&self.test_index, head, false)?, &outcomes);
        Ok(Point { tree: self.base, state, outcomes })
    }

    /// Runs the trials that steps to these trees will ask for, across the pool.
    pub(crate) fn run_ahead(&self, engine: &mut Engine<'_>, trees: &[Oid], jobs: usize) -> Result<()> {
        let mut wanted = Vec::new();
        for (&before, &tree) in [self.base].iter().chain(trees).zip(trees) {
            let suites = runner::affected(
                engine.repo,
                tree,
                &self.suites(engine, tree)?,
                &changed(engine.repo, before, tree)?,
            )?;
            wanted.extend(suites.into_iter().map(|suite| (suite, tree)));
        }
        let reuse = self.reuse;
        engine
            .in_parallel(jobs, &wanted, |engine, (suite, tree)| run(engine, suite, *tree, reuse).map(drop))
            .map(drop)
    }

    pub(crate) fn step(
        &self,
        engine: &mut Engine<'_>,
        from: &Point,
        tree: Oid,
        message: &str,
    ) -> Result<Reached> {
        let suites = self.suites(engine, tree)?;
        let reached = runner::affected(engine.repo, tree, &suites, &changed(engine.repo, from.tree, tree)?)?;
        let mut after = Outcomes::default();
        for suite in &suites {
            let is_same = |other: &Suite| other.identity() == suite.identity();
            match from.outcomes.runs.iter().find(|run| is_same(&run.suite) && !reached.iter().any(is_same)) {
                Some(unaffected) => after.runs.push(unaffected.clone()),
                None => {
                    let trial = run(engine, suite, tree, self.reuse)?;
                    // On the way there, a missing runner may be the fault of the order.
                    if tree == self.tip {
                        require_installed(suite, &trial)?;
                    }
                    after.runs.push(SuiteRun::new(suite, Selection::All, trial));
                }
            }
        }
        let mut remarks = after.remarks();
        if remarks.is_empty() {
            remarks.extend(after.idleness("these commits"));
        }
        let step = Step {
            test_index: &self.test_index,
            commit: None,
            message: &Message::new(message),
            change: &Change::new(&self.test_index.classifier, from.tree, tree)?,
            parents: &[from.tree],
            base: Some(self.base),
            after: &after,
            reuse: self.reuse,
        };
        let mut state = from.state.clone();
        let judged = step.judge(engine, &mut state)?;
        let (findings, summary) = (step.verdict(engine.config, &judged, remarks)?, judged.summary(&after));
        Ok(Reached { point: Point { tree, state, outcomes: after }, findings, summary })
    }

    /// Whether a finding is about a test that the last tree has.
    pub(crate) fn lasts(&self, finding: &Finding) -> bool {
        let mut tests =
            finding.path.iter().flat_map(|path| self.test_index.tests_in(self.tip, path.as_ref())).flatten();
        tests.any(|test| finding.test == Some(test.to_string()))
    }

    fn suites(&self, engine: &Engine<'_>, tree: Oid) -> Result<Vec<Suite>> {
        runner::affected(
            engine.repo,
            tree,
            &runner::suites(engine.repo, tree, &engine.config.suites)?,
            &self.paths,
        )
    }
}

/// Tests can read any file, so even documents count.
fn changed(repo: &Repo, old: Oid, new: Oid) -> Result<Vec<PathBuf>> {
    Ok(repo.diff(old, new)?.into_iter().flat_map(|delta| [delta.old_path, delta.path]).collect())
}

fn run(engine: &mut Engine<'_>, suite: &Suite, tree: Oid, reuse: Reuse) -> Result<Trial> {
    let purpose = format!("on tree {:.8}", tree.to_string());
    engine.run(TrialRequest::whole(suite, tree, reuse, &purpose))
}
