//! The old tests against the new, on the same code and its mutants.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Baseline, Effort, MutantOutcome, Tried, Watched, endings, sources_of, spread};
use crate::engine::{Engine, Plan, Reuse};
use crate::git::Oid;
use crate::lang::{Mutant, Ranges, Source};
use crate::runner::{Outcome, Reached, Suite};
use crate::test_id::{SourceTest, TestId};

const MOST_MUTANTS: usize = 48;
/// Where the runner shows no reach, each mutant costs a start of it.
const MOST_COLD_MUTANTS: usize = 8;

/// Some tests, and a tree that has them. The trees of two sides have the same production code.
pub(crate) struct Side<'s> {
    pub(crate) tree: Oid,
    pub(crate) tests: &'s [SourceTest],
}

#[derive(Default)]
pub(crate) struct Contest {
    /// The mutants that an old test kills and no new one does, each with that test.
    pub(crate) witnesses: Vec<(TestId, Tried)>,
    /// The old tests that passed and took part. It is empty if no mutant was killed, or some stayed undecided.
    pub(crate) entrants: Vec<TestId>,
}

impl Contest {
    /// Mutates the code in `paths` that the old tests run, the functions in `names` first. The new side's tests
    /// are only the likeliest: what they miss meets all of `suites`.
    pub(crate) fn hold(
        engine: &mut Engine<'_>,
        suites: &[Suite],
        [old, new]: [Side<'_>; 2],
        paths: &[PathBuf],
        names: &BTreeSet<String>,
        reuse: Reuse,
    ) -> Result<Self> {
        let mut versions = Vec::new();
        for path in paths {
            let classifier = engine.classifier();
            versions.extend(classifier.parse(old.tree, path)?.zip(classifier.parse(new.tree, path)?));
        }
        let sources = Vec::from_iter(versions.iter().map(|it| &it.0));
        let before = baselines(engine, suites, old.tree, &Plan::only(suites, old.tests), &sources, reuse)?;
        let (mut olds, mut news, mut is_named) = (Vec::new(), Vec::new(), Vec::new());
        for (source, twin) in &versions {
            let items = source.items().into_iter().filter(|it| names.contains(it.called_as()));
            let named = Ranges::new(items.map(|it| it.range));
            // Inline tests move the code around them, so each side has mutants of its own.
            let [ours, theirs] = [source, twin].map(|it| it.mutations(&[1..=it.line_at(it.bytes().len())]));
            for (mutation, same) in ours.into_iter().zip(theirs).filter(|(one, other)| one.to == other.to) {
                let (in_named, mutant) = (named.cover(&mutation.range), Mutant { source, mutation });
                let is_run = |baseline: &Baseline| match baseline.reached(&mutant) {
                    Reached::By(_) | Reached::ForAll { at_load: false } => true,
                    Reached::ForAll { at_load: true } | Reached::Unknown => in_named,
                    Reached::Unrun | Reached::Unbuilt => false,
                };
                if before.iter().any(is_run) {
                    olds.push(mutant);
                    news.push(Mutant { source: twin, mutation: same });
                    is_named.push(in_named);
                }
            }
        }
        let mut chosen = spread(&olds);
        chosen.sort_by_key(|at| !is_named[*at]);
        let is_warm = chosen.iter().any(|at| before.iter().any(|it| it.sees(olds[*at].path())));
        chosen.truncate(if is_warm { MOST_MUTANTS } else { MOST_COLD_MUTANTS });

        let quick = Effort { reuse, jobs: 1, deadline: None, is_audited: false };
        let mutants = Vec::from_iter(chosen.iter().map(|at| &olds[*at]));
        let killed = endings(engine, &before, &mutants, quick, &mut Vec::new())?.into_iter().zip(chosen);
        let mut open = Vec::from_iter(killed.filter_map(|(ending, at)| Some((at, ending?.killer?))));
        if open.is_empty() {
            return Ok(Self::default());
        }
        let passed = before.iter().flat_map(|it| it.whole.report.with(Outcome::Passed));
        let mut contest = Self { witnesses: Vec::new(), entrants: passed.cloned().collect() };
        for (plan, is_audited) in [(Plan::only(suites, new.tests), false), (Plan::whole(suites), true)] {
            let mutants = Vec::from_iter(open.iter().map(|(at, _)| &news[*at]));
            let after = baselines(engine, suites, new.tree, &plan, &sources_of(&mutants), reuse)?;
            let results = endings(engine, &after, &mutants, Effort { is_audited, ..quick }, &mut Vec::new())?;
            let mut noticed = HashSet::new();
            for ((at, killer), ending) in open.iter().zip(results) {
                match ending.as_ref().map(|it| (it, it.outcome)) {
                    Some((_, MutantOutcome::Killed | MutantOutcome::Timeout)) => _ = noticed.insert(*at),
                    _ if !is_audited => {}
                    Some((ending, MutantOutcome::Survived | MutantOutcome::Unrun)) => {
                        contest.witnesses.push((killer.clone(), Tried::new(*at, &news[*at], ending)));
                    }
                    _ => contest.entrants.clear(),
                }
            }
            open.retain(|(at, _)| !noticed.contains(at));
        }
        Ok(contest)
    }
}

fn baselines(
    engine: &mut Engine<'_>,
    suites: &[Suite],
    tree: Oid,
    plan: &Plan,
    sources: &[&Source],
    reuse: Reuse,
) -> Result<Vec<Baseline>> {
    let (paths, mut all): (Vec<&Path>, _) = (sources.iter().map(|it| &*it.path).collect(), Vec::new());
    for (suite, selection) in plan.iter().filter(|_| !sources.is_empty()) {
        let watched = Watched::run(engine, (suite, selection), suites, tree, &paths, reuse)?;
        all.extend(Baseline::new(engine, watched, sources, Vec::new(), reuse)?.ok().flatten());
    }
    Ok(all)
}
