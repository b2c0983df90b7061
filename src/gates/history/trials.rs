//! The trials that a range, or one shard of it, needs, run across the sandbox pool.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Link, Options};
use crate::cycle::{Label, Lookback, Recent, TestIndex};
use crate::engine::{Conditions, Engine, NO_RUNNER, Reuse, TreeResults};
use crate::gates::commit::State;
use crate::git::{Commit, Oid};
use crate::test_id::TestId;

pub(super) struct Trials<'t> {
    links: &'t [Link],
    /// All that the range touches.
    paths: Vec<PathBuf>,
    options: Options,
}

/// Lists all the paths that a commit changes. Tests can read any file, so even documents count.
fn paths_of(link: &Link) -> Vec<PathBuf> {
    link.change.files.iter().flat_map(|file| [file.delta.old_path.clone(), file.delta.path.clone()]).collect()
}

/// The parents that are not themselves among `links`.
pub(super) fn outside(links: &[&Link]) -> Vec<Commit> {
    let mut parents: BTreeMap<Oid, &Commit> =
        links.iter().flat_map(|it| &it.parents).map(|it| (it.id, it)).collect();
    for link in links {
        parents.remove(&link.commit.id);
    }
    parents.into_values().cloned().collect()
}

/// Whether a commit hands nothing on but its locks and the names of its tests: none fails, and none is open.
fn is_at_rest(test_index: &TestIndex<'_>, commit: &Commit, outcomes: &TreeResults) -> Result<bool> {
    if outcomes.failures().next().is_some() || outcomes.has_silent_run() {
        return Ok(false);
    }
    let Recent { open, presumed_closed, .. } = Recent::at(test_index, Some(commit), Lookback::NothingFails)?;
    let cases_of = outcomes.cases_of_each();
    for open in open.iter().chain(&presumed_closed) {
        let cases = cases_of(&open.test);
        let is_idle = cases.iter().any(|(id, _)| !outcomes.passed(id))
            || cases.is_empty() && outcomes.would_name(&open.test);
        if is_idle && test_index.fingerprint(commit.tree, &open.test)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

impl<'t> Trials<'t> {
    pub(super) fn new(links: &'t [Link], options: Options) -> Self {
        let paths: BTreeSet<PathBuf> = links.iter().flat_map(paths_of).collect();
        Self { links, paths: Vec::from_iter(paths), options }
    }

    /// The commits that must be judged for a block to be judged as in a whole run: the block, and those before it
    /// back to where the cycle was at rest. With their outcomes, and those of their parents.
    pub(super) fn for_block(
        &self,
        engine: &mut Engine<'_>,
        test_index: &TestIndex<'_>,
        block: Range<usize>,
    ) -> Result<(BTreeSet<usize>, HashMap<Oid, TreeResults>)> {
        let mut judged: BTreeSet<usize> = block.collect();
        let links: Vec<&Link> = judged.iter().map(|&index| &self.links[index]).collect();
        let mut starts = outside(&links);
        let mut outcomes = self.run(engine, &links, &starts)?;
        while let Some(start) = starts.pop() {
            let Some(index) = self.links.iter().position(|link| link.commit.id == start.id) else { continue };
            if !is_at_rest(test_index, &start, &outcomes[&start.id])? {
                judged.insert(index);
                let mut parents = self.links[index].parents.clone();
                parents.retain(|parent| !outcomes.contains_key(&parent.id));
                outcomes.extend(self.run(engine, &[], &parents)?);
                starts.extend(parents);
            }
        }
        Ok((judged, outcomes))
    }

    /// The commits that make a claim, and those that follow while a test is open. With their outcomes, and those
    /// of their parents.
    pub(super) fn for_claims(
        &self,
        engine: &mut Engine<'_>,
        test_index: &TestIndex<'_>,
    ) -> Result<(BTreeSet<usize>, HashMap<Oid, TreeResults>)> {
        let claims = Vec::from_iter(self.links.iter().filter(|link| link.makes_a_claim()));
        let mut starts = outside(&claims);
        for start in outside(&Vec::from_iter(self.links)) {
            let may_have_open =
                !Recent::at(test_index, Some(&start), Lookback::NothingFails)?.open.is_empty();
            starts.extend(may_have_open.then_some(start));
        }
        let mut outcomes = match claims.is_empty() && starts.is_empty() {
            true => HashMap::new(),
            false => self.run(engine, &claims, &starts)?,
        };
        let mut judged = BTreeSet::new();
        // History alone does not show the tests that a red opens through their steps or helpers.
        let mut opened: Vec<TestId> = Vec::new();
        for (index, link) in self.links.iter().enumerate() {
            let mut is_wanted = link.makes_a_claim();
            for (parent, results) in link.parents.iter().filter_map(|it| Some((it, outcomes.get(&it.id)?))) {
                is_wanted = is_wanted
                    || results.failures().any(|(id, _)| opened.contains(id))
                    || !State::at(test_index, Some(parent), results)?.open.is_empty();
            }
            let mut missing = Vec::from_iter(link.parents.iter().chain([&link.commit]).cloned());
            missing.retain(|commit| !outcomes.contains_key(&commit.id));
            if is_wanted && !missing.is_empty() {
                outcomes.extend(self.run(engine, &[], &missing)?);
            }
            if let Some(after) = outcomes.get(&link.commit.id).filter(|_| link.message.label == Label::Red) {
                let before = link.parents.first().and_then(|parent| outcomes.get(&parent.id));
                let is_new = |id: &&TestId| before.is_none_or(|it| it.outcome(id) != after.outcome(id));
                opened.extend(after.failures().map(|(id, _)| id).filter(is_new).cloned());
            }
            judged.extend(is_wanted.then_some(index));
        }
        Ok((judged, outcomes))
    }

    /// Runs the suites on these commits. A suite that a link cannot affect keeps its parent's results.
    pub(super) fn run(
        &self,
        engine: &mut Engine<'_>,
        links: &[&Link],
        outside: &[Commit],
    ) -> Result<HashMap<Oid, TreeResults>> {
        let conditions = Conditions::new("on a commit", self.options.reuse.min(Reuse::IfPassing));
        let steps = outside.iter().map(|commit| (commit.tree, self.paths.clone()));
        let steps = Vec::from_iter(steps.chain(links.iter().map(|link| (link.commit.tree, paths_of(link)))));
        engine.run_ahead(&steps, self.options.jobs, conditions)?;
        let mut all = HashMap::new();
        for commit in outside {
            all.insert(commit.id, engine.run_step(commit.tree, &self.paths, None, conditions)?);
        }
        for link in links {
            let (changed, before) =
                (paths_of(link), link.parents.first().filter(|_| link.parents.len() == 1));
            let before = before.and_then(|parent| Some((all.get(&parent.id)?, &changed[..])));
            all.insert(link.commit.id, engine.run_step(link.commit.tree, &self.paths, before, conditions)?);
        }
        let runs = || all.values().flat_map(|results| &results.runs);
        let has_suites = |link: &Link| {
            engine.suites_affected(link.commit.tree, &self.paths).is_ok_and(|it| !it.is_empty())
        };
        let matters = |link: &Link| !link.change.paths_that_matter().is_empty();
        if runs().next().is_none() && self.links.iter().any(matters) && !self.links.iter().any(has_suites) {
            bail!(NO_RUNNER);
        }
        // A runner that no commit can start is our problem; one that a commit breaks is that commit's.
        for run in runs().filter(|run| run.require_runner().is_err()) {
            let mut alike = runs().filter(|other| other.suite.dir() == run.suite.dir());
            if alike.all(|other| other.report.results.keys().all(|id| *id == other.own_id())) {
                run.require_runner()?;
            }
        }
        Ok(all)
    }
}
