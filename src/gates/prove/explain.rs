//! From the trials of a proof to its verdict and findings.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Evidence, Method, NO_TESTS, Pair, Proof, Showing, Verdict, Weight, text_only};
use crate::change::{Change, Part, PathClassifier};
use crate::engine::{NOTHING_TO_DO, describe, flickers};
use crate::finding::{Finding, Rule, and_more};
use crate::runner::{Outcome, RunProblem, TestResult};
use crate::test_id::{Reported, Selection, SourceTest};

const ONE_TEST: &str =
    "the test command gives no report, so it counts as one test, judged from its console output";
const OWN_CODE: &str =
    "make the tests import the code from their own folder, or set `setup` or `build` in .stdd.toml";

/// Says how the files were sorted, since a wrong guess here would be a silent pass.
pub(super) fn nothing_to_prove(change: &Change) -> Proof {
    let kinds = [
        (Part::Test, "tests"),
        (Part::Harness, "harness"),
        (Part::Other, "documents, dependencies, comments or types"),
    ];
    let sorted = kinds.into_iter().filter_map(|(part, name)| {
        let paths: Vec<String> =
            change.edits(part).map(|file| file.delta.path.display().to_string()).collect();
        let shown = &paths[..paths.len().min(4)];
        (!paths.is_empty())
            .then(|| format!("{name}: {}{}", shown.join(", "), and_more(paths.len() + 1 - shown.len())))
    });
    let message = match sorted.collect::<Vec<_>>().join("; ") {
        sorted if sorted.is_empty() => "the change is empty".to_owned(),
        sorted => format!("sorted as {sorted} ([paths] in .stdd.toml corrects this)"),
    };
    let finding =
        Finding::new(Rule::Environment, message, "list any production code under `production` in [paths]");
    Proof::new(Verdict::NothingToProve, vec![finding])
}

pub(super) fn shown(change: &Change, showing: Showing, pairs: &[Pair]) -> Proof {
    match showing {
        Ok(evidence) => proven(change, evidence, pairs),
        Err(reason) => inconclusive(reason, pairs),
    }
}

fn proven(change: &Change, evidence: Vec<Evidence>, pairs: &[Pair]) -> Proof {
    let regressions =
        pairs.iter().filter_map(regression).map(|finding| Finding { rule: Rule::NewFailure, ..finding });
    let findings = regressions.chain(idle_tests(change, pairs)).chain(remarks(pairs)).collect();
    Proof { evidence, ..Proof::new(Verdict::Proven, findings) }
}

pub(super) fn inconclusive(reason: Finding, pairs: &[Pair]) -> Proof {
    let findings = [reason].into_iter().chain(remarks(pairs)).collect();
    Proof::new(Verdict::Inconclusive, findings)
}

/// Every test has run, and none proves the change.
pub(super) fn unproven(
    change: &Change,
    pairs: &[Pair],
    method: Method,
    classifier: &PathClassifier<'_>,
) -> Result<Proof> {
    let is_for_other_platforms = change.is_for_other_platforms(classifier)?;
    let on_platform = is_for_other_platforms.then(|| {
        let message = format!("the changed code does not run on {}", std::env::consts::OS);
        doubt(message, "run `git stdd prove` on the platform that it is for")
    });
    // Hollowing has got round whatever kept tests from running on the reverted tree.
    let unsettled = || pairs.iter().filter(|pair| method == Method::Revert || pair.unreached().is_empty());
    let reason = on_platform
        .or_else(|| unsettled().find_map(problem))
        .or_else(|| pairs.iter().find_map(regression))
        .or_else(|| pairs.iter().find_map(stale_code))
        .or_else(|| unsettled().find_map(|pair| only_broken(change, pair)))
        .or_else(|| own_tests_idle(change, pairs));
    if let Some(reason) = reason {
        return Ok(inconclusive(reason, pairs));
    }
    let message = match pairs.iter().map(|pair| pair.with.report.with(Outcome::Passed).count()).sum() {
        0 => NO_TESTS.to_owned(),
        _ if method == Method::Hollow => {
            "the tests need this change's new names, but pass with its behaviour taken out".to_owned()
        }
        _ if pairs.iter().any(|pair| !pair.text_only.is_empty()) => {
            "the only tests that fail without this change look at its text or its names".to_owned()
        }
        1 => "the one test that runs passes without this change too".to_owned(),
        count => format!("all {count} passing tests pass without this change too"),
    };
    let next = match method {
        Method::Revert => "add a test that fails on the old code, then run `git stdd prove` again",
        Method::Hollow => "assert what the new code returns or does, then run `git stdd prove` again",
    };
    let mut finding = Finding::new(Rule::Unguarded, message, next);
    if let Some(file) = change.edits(Part::Production).next() {
        let line = file.production_lines(classifier.repo)?.first().map(|lines| *lines.start());
        finding = finding.at(&file.delta.path, line);
    }
    let findings = [finding].into_iter().chain(idle_tests(change, pairs)).chain(remarks(pairs)).collect();
    Ok(Proof { method, ..Proof::new(Verdict::Unguarded, findings) })
}

/// The verdict where tests were compared and none proves the change.
pub(super) fn unsettled(change: &Change, pairs: &[Pair]) -> Proof {
    let reason = |pair| problem(pair).or_else(|| only_broken(change, pair)).or_else(|| stale_code(pair));
    match pairs.iter().find_map(reason) {
        Some(reason) => inconclusive(reason, pairs),
        None => Proof::new(Verdict::Unguarded, Vec::new()),
    }
}

fn doubt(message: String, next: &str) -> Finding {
    Finding::new(Rule::Inconclusive, message, next)
}

/// A problem that running more tests cannot get round.
pub(super) fn fatal_problem(pair: &Pair) -> Option<Finding> {
    let is_spoilt = pair.trials().any(|trial| {
        matches!(trial.report.problem, Some(RunProblem::ForeignCode(_) | RunProblem::Machine(_)))
    });
    let hangs = matches!(pair.with.report.problem, Some(RunProblem::TimedOut(_)));
    problem(pair).filter(|_| is_spoilt || hangs)
}

fn problem(pair: &Pair) -> Option<Finding> {
    let with = pair.with.report.problem.as_ref().map(|problem| ("with", problem));
    let (side, problem) =
        with.or_else(|| Some(("without", pair.without.as_ref()?.report.problem.as_ref()?)))?;
    let next = match (problem, side) {
        (RunProblem::ForeignCode(_), _) => OWN_CODE,
        (RunProblem::Machine(_), _) => "make room or wait, and run this again",
        (RunProblem::TimedOut(_), "with") => "find the test that hangs, or raise `timeout` in .stdd.toml",
        (RunProblem::TimedOut(_), _) => "add a test that fails on the old code without waiting for it",
        (_, "with") => pair.with.cure_or(
            "run the test command yourself, and set `command`, `build` or `borrow` in .stdd.toml if it differs",
        ),
        _ => THROUGH_OLD_NAMES,
    };
    Some(doubt(format!("{side} the change, {problem} ({})", pair.with.suite), next))
}

const THROUGH_OLD_NAMES: &str = "test the behaviour through names that the old code has too, \
    or commit the new names as stubs first";

fn regression(pair: &Pair) -> Option<Finding> {
    let broken = pair.regressions();
    let (id, result) = pair.with.report.results.get_key_value(*broken.first()?)?;
    let message = format!("the change breaks a test: {}{}", describe(id, result), and_more(broken.len()));
    Some(doubt(message, "mend the code, or the test if it is the one that is wrong").about(id))
}

/// Tests that pass with the change, and never reach their assertions without it.
fn only_broken(change: &Change, pair: &Pair) -> Option<Finding> {
    if let Some((id, it)) = pair.doubts.iter().find(|(id, _)| !pair.text_only.contains(*id)) {
        let what = match it.weight {
            Weight::OnlyRenamed => "passes on the old code once that has the new name",
            Weight::Heavy | Weight::Light => "fails without the change, but may only lack the new name",
        };
        let next =
            "a rename needs no proof, so label it `refactor:`; for new behaviour, add a test that asserts it";
        let name = crate::redact::code(&change.edits(Part::Production).next()?.delta.path, &it.name);
        return Some(doubt(format!("{id} {what} `{name}`{}", and_more(pair.doubts.len())), next).about(id));
    }
    let without = &pair.without.as_ref()?.report;
    let absent = TestResult::new(Outcome::Broken, "it does not exist there");
    let mut unreached: Vec<_> =
        pair.unreached().into_iter().map(|id| (id, without.result(id).unwrap_or(&absent))).collect();
    let own = Selection::only(change.touched().map(|touched| touched.test.clone()));
    unreached.sort_by_cached_key(|(id, result)| (!own.includes(id), **result == absent));
    let (id, result) = unreached.first()?;
    let message = format!("without the change, {}{}", describe(id, result), and_more(unreached.len()));
    Some(doubt(message, THROUGH_OLD_NAMES).about(id))
}

fn stale_code(pair: &Pair) -> Option<Finding> {
    let copy = pair.with.stale_copy()?;
    let message = format!("the tests may have used an installed copy of the code, not the sandbox's: {copy}");
    Some(doubt(message, "install the project as editable or linked, or set `build` in .stdd.toml"))
}

/// The change's own tests were skipped or never collected, or nothing passes at all.
fn own_tests_idle(change: &Change, pairs: &[Pair]) -> Option<Finding> {
    let results = || pairs.iter().flat_map(|pair| &pair.with.report.results);
    let reported = Reported::new(results());
    let has =
        |test: &SourceTest, outcome| reported.of(test).iter().any(|(_, result)| result.outcome == outcome);
    let passes = |test: &SourceTest| has(test, Outcome::Passed);
    // A name that is made up as it runs may stand for several tests.
    let is_several =
        |test: &SourceTest| test.names.iter().any(|name| name.contains(crate::test_id::ANY_TEXT));
    for touched in change.touched() {
        let test = &touched.test;
        if has(test, Outcome::Skipped) && (!passes(test) || touched.is_new && is_several(test)) {
            let next = "make it run here, or prove the change where it does; if it skips itself for want of an ignored file, \
 name that under `borrow` in .stdd.toml";
            return Some(doubt(format!("{test} is skipped"), next).at(&test.path, Some(touched.line)));
        }
    }
    // Many projects do not run their doctests, and some reports name no files.
    let named: Vec<_> = change.touched().filter(|touched| !touched.test.is_doctest()).collect();
    let names_files = pairs.iter().all(|pair| pair.with.names_tests());
    if let Some(first) = named.first().filter(|_| names_files && !named.iter().any(|it| passes(&it.test))) {
        let next = "give it a name and a place that the runner collects, or set `command` in .stdd.toml (for a feature flag, say)";
        let finding = doubt(format!("the test command does not run {}", first.test), next);
        return Some(finding.at(&first.test.path, Some(first.line)));
    }
    let (id, result) =
        results().next().filter(|_| results().all(|(_, result)| result.outcome != Outcome::Passed))?;
    let message = format!("no test passes with the change: {}", describe(id, result));
    let cure = pairs.iter().find_map(|pair| pair.with.cure.as_deref());
    Some(doubt(message, cure.unwrap_or("make the tests run and pass first")))
}

/// New tests that would pass without the change too.
fn idle_tests(change: &Change, pairs: &[Pair]) -> Vec<Finding> {
    let compared = pairs.iter().filter_map(|pair| {
        let passed = Reported::new(pair.with.report.with(Outcome::Passed).map(|id| (id, ())));
        Some((passed, &pair.without.as_ref()?.report))
    });
    let compared = Vec::from_iter(compared);
    let is_idle = |test: &SourceTest| {
        compared.iter().any(|(passed, without)| {
            let cases = passed.of(test);
            !cases.is_empty() && cases.iter().all(|(id, ())| without.outcome(id) == Some(Outcome::Passed))
        })
    };
    let mut said = BTreeSet::new();
    let idle = change
        .touched()
        .filter(|touched| touched.is_new && said.insert(&touched.test) && is_idle(&touched.test));
    idle.map(|touched| {
        let how = if pairs.iter().any(|pair| pair.witnesses.is_some()) {
            "with the new code emptied"
        } else {
            "either way"
        };
        let message = format!("the new test {} passes {how}", touched.test);
        let next = "if it was meant to guard this change, make it assert what the change does";
        let finding = Finding::new(Rule::PassesEitherWay, message, next);
        finding.at(&touched.test.path, Some(touched.line)).about(&touched.test)
    })
    .collect()
}

/// What the reader should know, and the change is not to blame for.
fn remarks(pairs: &[Pair]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for pair in pairs {
        let fails_without =
            |id| pair.without.as_ref().and_then(|it| it.report.outcome(id)).is_some_and(Outcome::is_failure);
        let failing: Vec<_> = pair.with.report.failures().filter(|(id, _)| fails_without(id)).collect();
        if let Some((id, result)) = failing.first() {
            let message =
                format!("with and without the change, {}{}", describe(id, result), and_more(failing.len()));
            let next = "it does not bear on this verdict";
            findings.push(Finding::new(Rule::InheritedFailure, message, next).about(id));
        }
        findings.extend(
            pair.text_only.iter().filter(|id| pair.with.report.results.contains_key(*id)).map(text_only),
        );
        findings.extend(pair.flickering.first().map(|test| flickers(Rule::Flaky, test)));
        findings
            .extend(pair.with.notes.iter().map(|note| Finding::new(Rule::Environment, note, NOTHING_TO_DO)));
        if pair.with.report.from_console {
            let (suite, how) = (&pair.with.suite, pair.with.suite.way_to_a_report());
            let message = format!(
                "{suite}: {ONE_TEST}. A JUnit or TAP report would name each test, and keep an old failure from hiding a new one; {how}"
            );
            findings.push(Finding::new(Rule::Environment, message, how));
        }
    }
    findings.dedup();
    findings
}
