//! The new code under the old tests. A test that fails there and passes with the change was made to
//! pass by test code, whatever form the edit took.

use std::collections::BTreeMap;

use anyhow::Result;

use super::demands::{Demands, reach};
use super::suspects::is_untouched;
use crate::change::{Change, Part};
use crate::engine::{Blame, Conditions, Engine, Failure, KnownTests, Plan};
use crate::finding::Finding;
use crate::gates::commit::CommitGate;
use crate::git::Oid;
use crate::lang::has_word;
use crate::runner::{Outcome, TestResult};
use crate::test_id::{Selection, SourceTest, TestId};

const LONGEST_QUOTE: usize = 120;

/// How an old test failed.
pub(super) struct Objection {
    pub(super) result: TestResult,
    /// It failed before the change too.
    pub(super) is_old: bool,
}

/// The old tests that fail on the new code and are not seen to fail with the change. Unless `is_whole`, only
/// the `suspects` are run. Those that flicker join `findings`.
pub(super) fn objections(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    (known_tests, is_whole): (&KnownTests, bool),
    [suspects, accounted]: [&[SourceTest]; 2],
    findings: &mut Vec<Finding>,
) -> Result<BTreeMap<SourceTest, Objection>> {
    let CommitGate { test_index, change, after, .. } = gate;
    let (tree, mut found) = (change.with_old_tests(engine.repo)?, BTreeMap::new());
    for run in after.runs.iter().filter(|run| !run.is_silent()) {
        let own = Vec::from_iter(suspects.iter().filter(|it| run.suite.may_hold(it)).cloned());
        let selection = match is_whole {
            true => Selection::All,
            false if own.is_empty() => continue,
            false => Selection::only(own),
        };
        let old = engine.run_suite(
            &run.suite,
            tree,
            &selection,
            Conditions::new("with the old tests", gate.reuse),
        )?;
        let (mut edited, mut untouched) = (Vec::new(), Vec::new());
        for id in old.report.with(Outcome::Failed) {
            let test = test_index.locate(change.base, id)?.unwrap_or_else(|| SourceTest::covering(id));
            if !accounted.iter().any(|open| *open == test || run.report.from_console)
                && (known_tests.is_empty() || known_tests.contains_key(id))
                && !after.outcome(id).is_some_and(Outcome::is_failure)
            {
                if is_untouched(gate, &test)? { &mut untouched } else { &mut edited }.push((id, test));
            }
        }
        let narrow = Selection::covering(edited.iter().map(|(id, _)| *id));
        // Only some other file can have made an untouched test pass, which takes the whole suite to see. It is
        // likelier to have flickered, so the two trees take turns.
        for (failing, runs, selection) in
            [(edited, &[&old][..], &narrow), (untouched, &[&old, run, &old], &Selection::All)]
        {
            let ids = Vec::from_iter(failing.iter().map(|(id, _)| *id));
            if ids.is_empty() {
                continue;
            }
            let unsteady = engine.confirm(runs, selection, &ids)?;
            let before = engine.contrast(
                &old,
                change.base,
                selection,
                Conditions::new("before the change", gate.reuse),
            )?;
            for (id, test) in failing {
                let result = old.report.results[id].clone();
                if unsteady.contains(&id) {
                    let failure = Failure { id: id.clone(), result, blame: Blame::Flaky };
                    findings.push(failure.finding(test_index, change.tip)?);
                } else {
                    let is_old = before.outcome(id) == Some(Outcome::Failed);
                    found.entry(test).or_insert(Objection { result, is_old });
                }
            }
        }
    }
    Ok(found)
}

/// Those of `suspects` that fail on the code at `end`, where the test code after the change notices nothing.
pub(super) fn later_objections(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    [suspects, successors]: [&[SourceTest]; 2],
    end: Oid,
) -> Result<BTreeMap<SourceTest, TestResult>> {
    let CommitGate { test_index, change, after, .. } = gate;
    let (later, mut found) = (Change::new(&test_index.classifier, change.tip, end)?, BTreeMap::new());
    if later.edits(Part::Production).next().is_none() {
        return Ok(found);
    }
    let conditions = Conditions::new("on the code of the last commit", gate.reuse);
    let old_tree = Change::new(&test_index.classifier, change.base, end)?.with_old_tests(engine.repo)?;
    for old in engine.run(old_tree, &Plan::only(after.suites(), suspects), conditions)?.runs {
        let failing: Vec<&TestId> = old.report.with(Outcome::Failed).collect();
        if failing.is_empty() {
            continue;
        }
        let new = engine.run(
            later.with_old_tests(engine.repo)?,
            &Plan::only([&old.suite], successors),
            conditions,
        )?;
        if new.failures().next().is_some() {
            continue;
        }
        let unsteady = engine.confirm(&[&old], &old.selection, &failing)?;
        for id in failing.into_iter().filter(|id| !unsteady.contains(id)) {
            let test = suspects.iter().find(|test| test.matches(id));
            found.extend(test.map(|test| (test.clone(), old.report.results[id].clone())));
        }
    }
    Ok(found)
}

/// Whether a test was only edited to call the code in a new way: it has the same values and steps, and each
/// new name is the code's. `failure` is that of its old version.
pub(super) fn only_follows_the_code(
    gate: &CommitGate<'_>,
    test: &SourceTest,
    failure: &TestResult,
) -> Result<bool> {
    let CommitGate { test_index, change, .. } = gate;
    let version = |tree| -> Result<_> {
        let Some(file) = test_index.file(tree, &test.path)? else { return Ok(None) };
        let Some(it) = file.namesakes(&test.names).next_back() else { return Ok(None) };
        let source = &file.source;
        let shape = (
            Demands::of([(&*file, it)]).literals,
            source.statement_count(&it.range),
            source.expected_literals(&it.range),
        );
        Ok(Some((it.digest.clone(), shape, source.mentions(&it.range).names)))
    };
    let (Some(old), Some(new)) = (version(change.base)?, version(change.tip)?) else { return Ok(false) };
    let code: String = change
        .edits(Part::Production)
        .filter_map(|file| Some(file.new.as_ref()?.production_text()))
        .collect();
    let is_in_code = |name: &String| has_word(&code, name);
    // One name of the code's in place of another, such as a member of an enum, is another expectation.
    let swaps_names = failure.is_assertion && old.2.difference(&new.2).any(is_in_code);
    Ok(!code.is_empty()
        && old.0 != new.0
        && old.1 == new.1
        && !swaps_names
        && new.2.difference(&old.2).all(is_in_code))
}

/// The line of a test, or of its helpers, that tells best what it expected and what it does now.
pub(super) fn was_and_now(
    gate: &CommitGate<'_>,
    test: &SourceTest,
    heir: &SourceTest,
) -> Result<Option<[String; 2]>> {
    let lines = |tree, test: &SourceTest| -> Result<Vec<String>> {
        let Some(file) = gate.test_index.file(tree, &test.path)? else { return Ok(Vec::new()) };
        let (mut text, tests) = (String::new(), Vec::from_iter(file.namesakes(&test.names)));
        // A check that is spread over several lines reads best as one.
        let checks = Demands::of(tests.iter().map(|it| (&*file, *it))).assertions;
        text.extend(
            checks.iter().filter(|it| it.text.len() <= LONGEST_QUOTE).map(|it| it.text.clone() + "\n"),
        );
        for range in tests.iter().flat_map(|it| reach(&file, it)) {
            text += &(String::from_utf8_lossy(&file.source.bytes()[range]) + "\n");
        }
        Ok(text
            .lines()
            .map(|it| it.trim().chars().take(LONGEST_QUOTE).collect())
            .filter(|it: &String| !it.is_empty())
            .collect())
    };
    let (old, new) = (lines(gate.change.base, test)?, lines(gate.change.tip, heir)?);
    let mut pairs = Vec::new();
    for edit in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        for was in old[edit.old_range()].iter().filter(|it| !new.contains(it)) {
            let likeness = |now: &&String| (similar::TextDiff::from_words(was, *now).ratio() * 1000.0) as u32;
            let now = new[edit.new_range()]
                .iter()
                .filter(|it| !old.contains(it))
                .take(20)
                .min_by_key(|now| std::cmp::Reverse(likeness(now)));
            pairs.extend(now.map(|now| [was.clone(), now.clone()]));
        }
    }
    let is_title = |line: &str| test.names.last().is_some_and(|name| line.contains(name.as_str()));
    let is_check =
        |line: &str| ["assert", "expect", "want"].iter().any(|it| line.to_lowercase().contains(it));
    Ok(pairs
        .into_iter()
        .filter(|[was, _]| !is_title(was) || is_check(was))
        .min_by_key(|[was, _]| !is_check(was)))
}

/// The words that are taken from the first line to make the second, and those that are put in.
pub(super) fn differing_words(lines: &[String; 2]) -> [Vec<&str>; 2] {
    let is_gap = |it: char| !it.is_alphanumeric() && !"._-+".contains(it);
    let [was, now] =
        lines.each_ref().map(|it| Vec::from_iter(it.split(is_gap).filter(|word| !word.is_empty())));
    let mut edits = similar::capture_diff_slices(similar::Algorithm::Myers, &was, &now);
    edits.retain(|it| it.tag() != similar::DiffTag::Equal);
    let taken = edits.iter().flat_map(|it| &was[it.old_range()]);
    [taken.copied().collect(), edits.iter().flat_map(|it| &now[it.new_range()]).copied().collect()]
}
