//! Stable green: the change's tests pass every time, in any order.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use crate::change::Change;
use crate::cycle::TestIndex;
use crate::engine::{Conditions, Engine, Plan, Reuse, SuiteRun, describe};
use crate::finding::{Finding, Rule, Severity};
use crate::git::Oid;
use crate::runner::{Outcome, RunOptions, Shuffle};
use crate::test_id::{Reported, Selection, SourceTest, TestId};

/// The chance that two tests keep their order through this many shuffles is too small to matter.
const MOST_SHUFFLES: u64 = 40;

#[derive(Default)]
pub(crate) struct Stability {
    /// The tests that passed in every run.
    pub(crate) steady: Vec<String>,
    /// The suites whose tests we cannot put in another order.
    pub(crate) unshuffled: Vec<String>,
    pub(crate) findings: Vec<Finding>,
}

pub(crate) fn stability(engine: &mut Engine<'_>, change: &Change, runs: u64, seed: u64) -> Result<Stability> {
    let test_index = TestIndex::new(engine.classifier());
    let mut own: BTreeSet<SourceTest> = test_index.changed_tests(change)?.into_iter().collect();
    own.extend(change.own_tests().into_iter().filter(|test| !test.names.is_empty()));
    let mut stability = Stability::default();
    if own.is_empty() {
        return Ok(stability);
    }
    let mut ran: Vec<TestId> = Vec::new();
    let mut has_names = true;
    let tests = Vec::from_iter(own.iter().cloned());
    for (suite, selection) in Plan::only(&engine.suites_for(change)?, &tests).iter() {
        let mut reports: Vec<SuiteRun> = Vec::new();
        for run in 0..runs.max(MOST_SHUFFLES) {
            let has_failed =
                reports.iter().flat_map(|run| run.report.failures()).any(|(id, _)| selection.includes(id));
            if run >= runs && (has_failed || has_swapped_each_pair(&reports, selection)) {
                break;
            }
            let shuffle = Shuffle { seed: seed.wrapping_add(run / 2), is_reversed: run % 2 == 1 };
            let tree = match suite.runner.capabilities().follows_source_order {
                true => shuffled(engine, change.tip, tests.iter().filter(|it| suite.may_hold(it)), shuffle)?,
                false => change.tip,
            };
            let purpose = match run < runs {
                true => format!("for run {} of {runs}", run + 1),
                false => "in one more order".to_owned(),
            };
            let options = RunOptions { shuffle: Some(shuffle), ..RunOptions::default() };
            let conditions = Conditions::new(&purpose, Reuse::Never).with(options);
            let run = match reports.first() {
                Some(first) => engine.contrast(first, tree, selection, conditions)?,
                None => engine.run_suite(suite, tree, selection, conditions)?,
            };
            run.require_runner()?;
            reports.push(run);
        }
        if let Some(problem) = reports.iter().find_map(|run| run.report.problem.as_ref()) {
            let next = "run `git stdd doctor`";
            stability.findings.push(Finding::new(Rule::Inconclusive, problem.to_string(), next));
        }
        // A run that the machine or the build spoilt says nothing about any test.
        let count = reports.len();
        reports
            .retain(|run| !run.is_silent() && (run.report.problem.is_none() || run.report.results.len() > 1));
        let is_sound = reports.len() == count;
        // A command's report may not name its tests as the source does.
        let is_unlinked = !reports.iter().all(SuiteRun::names_tests);
        has_names &= !is_unlinked && is_sound;
        stability.unshuffled.extend(is_unlinked.then(|| suite.to_string()));
        let ids: BTreeSet<&TestId> = reports
            .iter()
            .flat_map(|run| run.report.results.keys().filter(|id| **id != run.own_id()))
            .collect();
        let is_linked = ids.iter().any(|id| selection.includes(id));
        for id in ids.into_iter().filter(|id| selection.includes(id) || is_unlinked && !is_linked) {
            ran.push(id.clone());
            match (finding_for(id, &reports, seed), test_index.locate(change.tip, id)?) {
                (None, _) => stability.steady.extend(is_sound.then(|| id.to_string())),
                (Some(finding), None) => stability.findings.push(finding),
                (Some(finding), Some(test)) => {
                    stability.findings.push(finding.at(&test.path, test_index.line_of(change.tip, &test)?));
                }
            }
        }
    }
    let ran = Reported::new(ran.iter().map(|id| (id, ())));
    // Many projects do not run their doctests, and a file of helpers has no tests to run.
    // A scenario that the change has not touched may merely share the words of a new step.
    let is_missed = |test: &&SourceTest| {
        has_names
            && !test.is_doctest()
            && !test.names.is_empty()
            && ran.of(test).is_empty()
            && change.files.iter().any(|file| file.delta.path == test.path)
    };
    for test in own.iter().filter(is_missed) {
        let next = "give it a name and a place that the runner collects";
        let finding = Finding::new(Rule::Inconclusive, format!("the test command does not run {test}"), next);
        stability.findings.push(finding.at(&test.path, test_index.line_of(change.tip, test)?).about(test));
    }
    stability.findings.iter_mut().for_each(|finding| finding.severity = Severity::Error);
    Ok(stability)
}

/// Whether each selected test has run before and after each other one in its process, where the order was random.
fn has_swapped_each_pair(reports: &[SuiteRun], selection: &Selection) -> bool {
    let mut pairs = HashSet::new();
    for order in reports.iter().flat_map(|run| &run.report.shuffles) {
        let order = Vec::from_iter(order.iter().filter(|id| selection.includes(id)));
        for (at, earlier) in order.iter().enumerate() {
            pairs.extend(order[at + 1..].iter().map(|later| (*earlier, *later)));
        }
    }
    pairs.iter().all(|(earlier, later)| pairs.contains(&(later, earlier)))
}

fn finding_for(id: &TestId, reports: &[SuiteRun], seed: u64) -> Option<Finding> {
    let results: Vec<_> = reports.iter().map(|run| run.report.result(id)).collect();
    let passes = results.iter().flatten().filter(|result| result.outcome == Outcome::Passed).count();
    let finding = match results.iter().flatten().find(|result| result.outcome != Outcome::Passed) {
        None if passes == reports.len() => return None,
        other if passes > 0 => {
            let how = other.map_or(format!("{id} does not always run"), |result| describe(id, result));
            let next = format!(
                "make it independent of time, chance and other tests; `--seed {seed}` repeats these orders"
            );
            Finding::new(Rule::Flaky, format!("passed {passes} of {} runs: {how}", reports.len()), next)
        }
        Some(result) if result.outcome == Outcome::Skipped => {
            let next = "make it run here, or try it where it does";
            Finding::new(Rule::Inconclusive, format!("{id} is skipped"), next)
        }
        other => {
            let next = "make it pass, also without the tests that this change leaves alone";
            Finding::new(Rule::TestsFail, format!("in every run, {}", describe(id, other?)), next)
        }
    };
    Some(finding.about(id))
}

/// The tree with the tests of these files in another order, for a runner that follows the source.
fn shuffled<'t>(
    engine: &Engine<'_>,
    tree: Oid,
    tests: impl Iterator<Item = &'t SourceTest>,
    shuffle: Shuffle,
) -> Result<Oid> {
    let mut files = Vec::new();
    for path in tests.map(|test| test.path.as_path()).collect::<BTreeSet<_>>() {
        let source = engine.classifier().parse(tree, path)?;
        files.extend(source.map(|it| (path, it.with_tests_shuffled(shuffle.seed, shuffle.is_reversed))));
    }
    engine.repo.with_files(tree, &Vec::from_iter(files.iter().map(|(path, bytes)| (*path, Some(&bytes[..])))))
}
