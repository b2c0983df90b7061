//! The trials that a range, or one shard of it, needs, run across the sandbox pool.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Link, Options};
use crate::cycle::{Recent, TestIndex};
use crate::engine::{Engine, Reuse, TrialRequest};
use crate::gates::outcomes::{Outcomes, SuiteRun};
use crate::gates::{no_runner, require_installed};
use crate::git::{Commit, Oid};
use crate::runner::{self, Suite};
use crate::test_id::Selection;

pub(super) struct Trials<'t> {
    links: &'t [Link],
    /// All that the range touches.
    paths: Vec<PathBuf>,
    options: Options,
}

/// Tests can read any file, so even documents count here.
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
fn is_at_rest(test_index: &TestIndex<'_>, commit: &Commit, outcomes: &Outcomes) -> Result<bool> {
    if outcomes.failures().next().is_some() || outcomes.runs.iter().any(SuiteRun::is_silent) {
        return Ok(false);
    }
    let Recent { open, presumed_closed, .. } = Recent::at(test_index, Some(commit), false)?;
    for open in open.iter().chain(&presumed_closed) {
        let cases = outcomes.of(&open.test);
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
        Self {
            links,
            paths: Vec::from_iter(links.iter().flat_map(paths_of).collect::<BTreeSet<_>>()),
            options,
        }
    }

    /// The commits that must be judged for a block to be judged as in a whole run: the block, and those before it
    /// back to where the cycle was at rest. With their outcomes, and those of their parents.
    pub(super) fn for_block(
        &self,
        engine: &mut Engine<'_>,
        test_index: &TestIndex<'_>,
        block: Range<usize>,
    ) -> Result<(BTreeSet<usize>, HashMap<Oid, Outcomes>)> {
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

    /// A suite that a link cannot affect keeps its parent's results.
    pub(super) fn run(
        &self,
        engine: &mut Engine<'_>,
        links: &[&Link],
        outside: &[Commit],
    ) -> Result<HashMap<Oid, Outcomes>> {
        let Options { reuse, jobs, .. } = self.options;
        let (repo, configured) = (engine.repo, &engine.config.suites);
        let relevant =
            |tree| runner::affected(repo, tree, &runner::suites(repo, tree, configured)?, &self.paths);

        let mut wanted: Vec<(Suite, Oid)> = Vec::new();
        let mut plans: HashMap<Oid, Vec<usize>> = HashMap::new();
        for commit in outside {
            let start = wanted.len();
            wanted.extend(relevant(commit.tree)?.into_iter().map(|suite| (suite, commit.tree)));
            plans.insert(commit.id, (start..wanted.len()).collect());
        }
        for link in links {
            let suites = relevant(link.commit.tree)?;
            let reached = runner::affected(repo, link.commit.tree, &suites, &paths_of(link))?;
            let inherited = match &link.parents[..] {
                [parent] => plans.get(&parent.id).cloned().unwrap_or_default(),
                _ => Vec::new(),
            };
            let mut plan = Vec::new();
            for suite in suites {
                let is_reached = reached.iter().any(|other| other.identity() == suite.identity());
                let same =
                    inherited.iter().find(|&&at| !is_reached && wanted[at].0.identity() == suite.identity());
                plan.push(same.copied().unwrap_or(wanted.len()));
                wanted.extend(same.is_none().then_some((suite, link.commit.tree)));
            }
            plans.insert(link.commit.id, plan);
        }
        let mut that_matter = self.links.iter().filter(|link| !link.change.paths_that_matter().is_empty());
        let has_suites = |link: &Link| relevant(link.commit.tree).is_ok_and(|suites| !suites.is_empty());
        if let Some(link) =
            that_matter.next_back().filter(|_| wanted.is_empty() && !self.links.iter().any(has_suites))
        {
            bail!(no_runner(repo, link.commit.tree)?);
        }

        let trials = engine.in_parallel(jobs, &wanted, |engine, (suite, tree)| {
            let purpose = format!("on tree {:.8}", tree.to_string());
            let order = TrialRequest::whole(suite, *tree, reuse, &purpose);
            match engine.run(order)? {
                // A stored failure is run again before it blocks anyone.
                trial if trial.is_cached && trial.report.failures().next().is_some() => {
                    engine.run(TrialRequest { reuse: Reuse::ThisRun, ..order })
                }
                trial => Ok(trial),
            }
        })?;
        // A runner that no commit can start is our problem; one that a commit breaks is that commit's.
        for ((suite, _), trial) in wanted.iter().zip(&trials) {
            let mut alike = wanted.iter().zip(&trials).filter(|((other, _), _)| other.dir() == suite.dir());
            if alike
                .all(|(_, other)| require_installed(suite, other).is_err() || other.report.results.is_empty())
            {
                require_installed(suite, trial)?;
            }
        }
        let run = |&at: &usize| SuiteRun::new(&wanted[at].0, Selection::All, trials[at].clone());
        Ok(plans
            .into_iter()
            .map(|(id, plan)| (id, Outcomes { runs: plan.iter().map(run).collect(), is_cut: false }))
            .collect())
    }
}
