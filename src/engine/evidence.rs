//! No evidence, no pass. That a test failed before too excuses the test, and never the change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Blame, Engine, Failure, SuiteRun, TreeResults, upgrade};
use crate::change::{Change, Part};
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::lang::{ImportGraph, Resolver};
use crate::runner::{self, Outcome, TestResult};
use crate::test_id::TestId;

/// Why a suite's results leave a change without evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// No test passes at all, or those of this changed file do not get to their checks.
    NotRun { of: Option<PathBuf>, cure: Option<String> },
    /// Some tests of this changed file cannot load, or all of them are skipped or fail their checks.
    InDoubt { of: PathBuf, cure: Option<String> },
    /// The command counts as one test, so its old failure hides any new one.
    OneTest,
    /// The change upgrades packages in this file, and the parent was run with the new ones too.
    Upgrade(String),
    /// The change edits `source`, and the tests ran with code that was made from another version of it.
    Outdated { made: String, source: String },
}

impl Gap {
    /// `example` says what became of one of the tests.
    pub(super) fn finding(&self, example: &str) -> Finding {
        let make_them_pass = |cure: &Option<String>| {
            let otherwise = "make them pass; if they do in your checkout, set `borrow`, `setup` or `build` in .stdd.toml, \
                and try it with `git stdd doctor`";
            cure.as_deref().unwrap_or(otherwise).to_owned()
        };
        let (rule, what, next) = match self {
            Self::NotRun { of: None, cure } => {
                (Rule::NoEvidence, "no test passes, so nothing checks this change".to_owned(), make_them_pass(cure))
            }
            Self::NotRun { of: Some(path), cure } => {
                (Rule::NoEvidence, format!("no test of {} gets to its checks", path.display()), make_them_pass(cure))
            }
            Self::InDoubt { of, cure } => {
                let what = format!("tests of {} that do not pass could hide a new fault", of.display());
                (Rule::Inconclusive, what, make_them_pass(cure))
            }
            Self::OneTest => (
                Rule::NoEvidence,
                "the test command counts as one test and failed before too, so a new failure would not show".to_owned(),
                "mend the old failure, or have the command write a JUnit report and name it as `report` in .stdd.toml"
                    .to_owned(),
            ),
            Self::Upgrade(file) => (
                Rule::NoEvidence,
                format!("{file} changes, and both sides ran with the packages that are installed now"),
                "make it pass, or set `setup` in .stdd.toml so that each side gets its own packages".to_owned(),
            ),
            Self::Outdated { made, source } => (
                Rule::NoEvidence,
                format!("{source} changes, but the tests ran with a copy of {made} that is not made from it"),
                format!("make {made} again, or set `build` in .stdd.toml so that each version makes its own"),
            ),
        };
        Finding::new(rule, format!("{what}: {example}"), next)
    }
}

/// Marks the failure that stands for a gap in the evidence of `run`, in place of those that it calls inherited.
pub(super) fn mark_gaps(
    engine: &Engine<'_>,
    change: &Change,
    parents: &[Oid],
    results: &TreeResults,
    run: &SuiteRun,
    failures: &mut Vec<Failure>,
) -> Result<()> {
    let cure = run.cure.clone();
    failures.extend(outdated(change, run));
    let is_inherited = |failure: &Failure| failure.blame == Blame::Inherited;
    let inherited = BTreeSet::from_iter(failures.iter().filter(|it| is_inherited(it)).map(|it| &it.id));
    // An open test that fails on behaviour has run, as its `red:` said that it would.
    let is_evidence = |(id, result): (&TestId, &TestResult)| {
        result.outcome == Outcome::Passed || result.outcome == Outcome::Failed && !inherited.contains(id)
    };
    // A run that a budget ended says so itself, and a new failure is evidence enough.
    let has_none =
        !run.report.results.iter().any(is_evidence) && !results.is_cut && failures.iter().all(is_inherited);
    let skipped = skipped_units(run);
    let edits_code = !run.report.from_console && change.edits(Part::Production).next().is_some();
    let paths = change.paths_that_matter();
    if paths.is_empty() || inherited.is_empty() && !(edits_code && (has_none || !skipped.is_empty())) {
        return Ok(());
    }
    let suites = Vec::from_iter(results.suites().cloned());
    if !runner::affected(engine.repo, change.tip, &suites, &paths)?.iter().any(|suite| run.is_of(suite)) {
        return Ok(());
    }
    let first = failures.iter().position(is_inherited);
    let is_one_test = run.report.from_console && run.report.with(Outcome::Failed).next().is_some();
    let whole = match first {
        Some(_) if is_one_test => Some(Gap::OneTest),
        Some(_) => upgrade::find(engine.repo, run, parents)?.map(Gap::Upgrade),
        None => None,
    };
    let whole = whole.or(has_none.then_some(Gap::NotRun { of: None, cure }));
    match (whole.map(Blame::Untested), first) {
        (Some(blame), Some(first)) => {
            failures[first].blame = blame;
            failures.retain(|failure| !is_inherited(failure));
        }
        // Every test is skipped, or is excused as open and cannot load.
        (Some(blame), None) => {
            let first = run.report.results.iter().next();
            failures.extend(first.map(|(id, result)| Failure {
                id: id.clone(),
                result: result.clone(),
                blame,
            }));
        }
        (None, _) if results.is_cut => {}
        (None, _) => {
            failures.extend(skipped);
            mark_files(engine, change, results, failures, run)?;
            failures.retain(|it| it.result.outcome != Outcome::Skipped || !is_inherited(it));
        }
    }
    Ok(())
}

/// A pass that stands for all those which came from generated code that lacks the change.
fn outdated(change: &Change, run: &SuiteRun) -> Option<Failure> {
    let is_edited =
        |source: &str| change.edits(Part::Production).any(|it| it.delta.path == Path::new(source));
    let stale = run.outdated.iter().find(|it| it.is_certain() && is_edited(&it.source))?;
    let (id, result) = run.report.results.iter().find(|(_, it)| it.outcome == Outcome::Passed)?;
    let gap = Gap::Outdated { made: stale.made.clone(), source: stale.source.clone() };
    Some(Failure { id: id.clone(), result: result.clone(), blame: Blame::Untested(gap) })
}

/// One test from each unit whose tests are all skipped, as if it were an old failure.
fn skipped_units(run: &SuiteRun) -> Vec<Failure> {
    let results = run.report.results.iter();
    let mut seen = BTreeSet::from_iter(
        results.clone().filter(|(_, it)| it.outcome != Outcome::Skipped).map(|(id, _)| &id.unit),
    );
    let skipped = results.filter(|(id, _)| seen.insert(&id.unit));
    skipped
        .map(|(id, result)| Failure { id: id.clone(), result: result.clone(), blame: Blame::Inherited })
        .collect()
}

/// Some tests pass, so each changed file is judged by the tests that load it.
fn mark_files(
    engine: &Engine<'_>,
    change: &Change,
    results: &TreeResults,
    failures: &mut [Failure],
    run: &SuiteRun,
) -> Result<()> {
    let parse = |path: &Path| engine.classifier().parse(change.tip, path);
    let graph = ImportGraph::new(Resolver::of_tree(engine.repo, change.tip)?, &parse);
    let passing = results.runs.iter().flat_map(|it| it.report.with(Outcome::Passed));
    let passing = BTreeSet::from_iter(passing.map(|id| id.unit.as_str()));
    let mut unjudged = Vec::from_iter(change.edits(Part::Production).map(|file| &file.delta.path));
    let never_started = |result: &TestResult| {
        let names =
            |path: &String| result.message.unredacted().contains(path.rsplit('/').next().unwrap_or(path));
        matches!(result.outcome, Outcome::Broken | Outcome::TimedOut) || run.lacking.iter().any(names)
    };
    let stops_early = |result: &TestResult| result.outcome != Outcome::Skipped && !result.is_assertion;
    let mut inherited = Vec::from_iter(failures.iter_mut().filter(|it| it.blame == Blame::Inherited));
    inherited.sort_by_key(|it| (!never_started(&it.result), !stops_early(&it.result)));
    let mut tested = None;
    for failure in inherited {
        let loaded = graph.loaded_by([failure.id.unit.as_str()])?;
        if !unjudged.iter().any(|path| loaded.has(path)) {
            continue;
        }
        let tested = match &mut tested {
            Some(tested) => tested,
            unknown => unknown.insert(graph.loaded_by(passing.iter().copied())?),
        };
        // A package's front file loads all of it, so only a file's own tests count once others have passed.
        let is_its_own = |path: &Path| match tested.has(path) {
            true => never_started(&failure.result) && loaded.has_directly(path),
            false => loaded.has(path),
        };
        let own = Vec::from_iter(unjudged.extract_if(.., |path| is_its_own(path)));
        let Some(&path) = own.iter().min_by_key(|path| tested.has(path)) else { continue };
        let (of, cure) = (path.clone(), run.cure.clone());
        failure.blame = Blame::Untested(match stops_early(&failure.result) && !tested.has(path) {
            true => Gap::NotRun { of: Some(of), cure },
            false => Gap::InDoubt { of, cure },
        });
    }
    Ok(())
}
