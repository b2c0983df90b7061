//! Stable green: the change's tests pass every time, in any order.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{describe, require_installed, suites_for};
use crate::change::Change;
use crate::cycle::TestIndex;
use crate::engine::{Engine, Reuse, TrialRequest};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Entry, Oid};
use crate::lang::Language;
use crate::runner::{Outcome, Report, RunOptions, Shuffle};
use crate::test_id::{Reported, Selection, SourceTest, TestId};

#[derive(Default)]
pub(crate) struct Stability {
    /// Those that passed in every run.
    pub(crate) steady: Vec<String>,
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
    for suite in &suites_for(engine, change)? {
        let tests: Vec<SourceTest> = own.iter().filter(|test| suite.may_hold(test)).cloned().collect();
        let selection = Selection::only(tests.iter().cloned());
        let mut reports = Vec::new();
        for run in (0..runs).filter(|_| !tests.is_empty()) {
            let shuffle = Shuffle { seed: seed.wrapping_add(run / 2), is_reversed: run % 2 == 1 };
            let tree = match suite.runner.capabilities().follows_source_order {
                true => shuffled(engine, change.tip, &tests, shuffle)?,
                false => change.tip,
            };
            let purpose = format!("for run {} of {runs}", run + 1);
            let order = TrialRequest {
                suite,
                tree,
                selection: &selection,
                reuse: Reuse::Never,
                timeout: None,
                purpose: &purpose,
            };
            let trial =
                engine.run_in(RunOptions { shuffle: Some(shuffle), ..RunOptions::default() }, order)?;
            require_installed(suite, &trial)?;
            reports.push(trial.report);
        }
        if let Some(problem) = reports.iter().find_map(|report| report.problem.as_ref()) {
            stability.findings.push(Finding::new(
                Rule::Inconclusive,
                problem.to_string(),
                "run `git stdd doctor`",
            ));
        }
        // A command's report may not name its tests as the source does.
        let is_unlinked = reports.iter().any(|it| it.from_console || suite.runner.language().is_none());
        has_names &= !is_unlinked;
        let ids: BTreeSet<&TestId> = reports.iter().flat_map(|report| report.results.keys()).collect();
        let is_linked = ids.iter().any(|id| selection.includes(id));
        for id in ids.into_iter().filter(|id| selection.includes(id) || is_unlinked && !is_linked) {
            ran.push(id.clone());
            match (judge(id, &reports, seed), test_index.locate(change.tip, id)?) {
                (None, _) => stability.steady.push(id.to_string()),
                (Some(finding), None) => stability.findings.push(finding),
                (Some(finding), Some(test)) => {
                    stability.findings.push(finding.at(&test.path, test_index.line_of(change.tip, &test)?));
                }
            }
        }
    }
    let ran = Reported::new(ran.iter().map(|id| (id, ())));
    // Many projects do not run their doctests, and a file of helpers has no tests to run.
    let is_missed = |test: &&SourceTest| {
        has_names && !test.is_doctest() && !test.names.is_empty() && ran.of(test).is_empty()
    };
    for test in own.iter().filter(is_missed) {
        let finding = Finding::new(
            Rule::Inconclusive,
            format!("the test command does not run {test}"),
            "give it a name and a place that the runner collects",
        );
        stability.findings.push(finding.at(&test.path, test_index.line_of(change.tip, test)?).about(test));
    }
    stability.findings.iter_mut().for_each(|finding| finding.severity = Severity::Error);
    Ok(stability)
}

fn judge(id: &TestId, reports: &[Report], seed: u64) -> Option<Finding> {
    let results: Vec<_> = reports.iter().map(|report| report.result(id)).collect();
    let passes = results.iter().flatten().filter(|result| result.outcome == Outcome::Passed).count();
    let finding = match results.iter().flatten().find(|result| result.outcome != Outcome::Passed) {
        // A case whose name holds a random value has another name in each run.
        None if passes == reports.len()
            || reports.iter().all(|it| it.results.len() == reports[0].results.len()) =>
        {
            return None;
        }
        other if passes > 0 => {
            let how = other.map_or(format!("{id} does not always run"), |result| describe(id, result));
            let next = format!(
                "make it independent of time, chance and other tests; `--seed {seed}` repeats these orders"
            );
            Finding::new(Rule::Flaky, format!("passed {passes} of {} runs: {how}", reports.len()), next)
        }
        Some(result) if result.outcome == Outcome::Skipped => Finding::new(
            Rule::Inconclusive,
            format!("{id} is skipped"),
            "make it run here, or try it where it does",
        ),
        other => {
            let next = "make it pass, also without the tests that this change leaves alone";
            Finding::new(Rule::TestsFail, format!("in every run, {}", describe(id, other?)), next)
        }
    };
    Some(finding.about(id))
}

/// Go and the JavaScript runners follow the source; the others are told to shuffle.
fn shuffled(engine: &Engine<'_>, tree: Oid, tests: &[SourceTest], shuffle: Shuffle) -> Result<Oid> {
    let mut edits = BTreeMap::new();
    for path in tests.iter().map(|test| &test.path).collect::<BTreeSet<_>>() {
        let source = engine
            .classifier()
            .parse(tree, path)?
            .filter(|it| matches!(it.kind, Language::Go | Language::JavaScript));
        if let Some((source, entry)) = source.zip(engine.repo.entry(tree, path)?) {
            let oid =
                engine.repo.write_blob(&source.with_tests_shuffled(shuffle.seed, shuffle.is_reversed))?;
            edits.insert(path.clone(), Some(Entry { oid, ..entry }));
        }
    }
    engine.repo.edit_tree(tree, &edits)
}
