//! The trials that a range needs, run across the sandbox pool.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::Link;
use crate::gates::outcomes::{Outcomes, SuiteRun};
use crate::gates::{no_runner, require_installed};
use crate::git::{Commit, Oid};
use crate::runner::{self, Suite};
use crate::test_id::Selection;
use crate::trial::{Lab, Order, Reuse};

/// The outcomes of every commit in the range and of every parent outside it.
/// A suite that a commit cannot affect keeps its parent's results.
pub(super) fn outcomes(
    lab: &mut Lab<'_>,
    links: &[Link],
    outside: &[Commit],
    reuse: Reuse,
    jobs: usize,
) -> Result<HashMap<Oid, Outcomes>> {
    // Tests can read any file, so even documents count here.
    let paths_of = |link: &Link| {
        link.change
            .files
            .iter()
            .flat_map(|file| [file.delta.old_path.clone(), file.delta.path.clone()])
            .collect::<Vec<_>>()
    };
    let all_paths = Vec::from_iter(links.iter().flat_map(paths_of).collect::<BTreeSet<PathBuf>>());
    let (repo, configured) = (lab.repo, &lab.config.suites);
    let relevant = |tree| runner::affected(repo, tree, &runner::suites(repo, tree, configured)?, &all_paths);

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
    let mut that_matter = links.iter().filter(|link| !link.change.paths_that_matter().is_empty());
    if let Some(link) = that_matter.next_back().filter(|_| wanted.is_empty()) {
        bail!(no_runner(repo, link.commit.tree)?);
    }

    let trials = lab.in_parallel(jobs, &wanted, |lab, (suite, tree)| {
        let purpose = format!("on tree {:.8}", tree.to_string());
        let order =
            Order { suite, tree: *tree, selection: &Selection::All, reuse, timeout: None, purpose: &purpose };
        match lab.run(order)? {
            // A stored failure is run again before it blocks anyone.
            trial if trial.is_cached && trial.report.failures().next().is_some() => {
                lab.run(Order { reuse: Reuse::ThisRun, ..order })
            }
            trial => Ok(trial),
        }
    })?;
    // A runner that no commit can start is our problem; one that a commit breaks is that commit's.
    for ((suite, _), trial) in wanted.iter().zip(&trials) {
        let mut alike = wanted.iter().zip(&trials).filter(|((other, _), _)| other.dir() == suite.dir());
        if alike.all(|(_, other)| require_installed(suite, other).is_err() || other.report.results.is_empty())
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
