//! No evidence, no pass. That a test failed before too excuses the test, and never the change.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::{Blame, Engine, Failure, SuiteRun, TreeResults};
use crate::change::{Change, Part};
use crate::finding::{Finding, Rule};
use crate::git::{Oid, Repo};
use crate::lang::{ImportGraph, Resolver};
use crate::runner::{self, Outcome, TestResult};

/// Why a suite's results leave a change without evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// No test ran at all, or none that leads to this changed file.
    NotRun { of: Option<PathBuf>, lacking: Option<String> },
    /// Some of the tests that lead to this changed file did not get to their checks.
    PartlyRun { of: PathBuf, lacking: Option<String> },
    /// The command counts as one test, so its old failure hides any new one.
    OneTest,
    /// The change upgrades packages in this file, and the parent was run with the new ones too.
    Upgrade(String),
}

impl Gap {
    /// `example` says what became of one of the tests.
    pub(super) fn finding(&self, example: &str) -> Finding {
        let make_them_run = |lacking: &Option<String>| match lacking {
            Some(path) => format!("the sandbox lacks {path}, so add `borrow = [\"{path}\"]` to .stdd.toml"),
            None => {
                "make them run; if they do in your checkout, set `borrow`, `setup` or `build` in .stdd.toml, \
                     and try it with `git stdd doctor`"
                    .to_owned()
            }
        };
        let (rule, what, next) = match self {
            Self::NotRun { of: None, lacking } => {
                (Rule::NoEvidence, "no test ran, so nothing checks this change".to_owned(), make_them_run(lacking))
            }
            Self::NotRun { of: Some(path), lacking } => {
                (Rule::NoEvidence, format!("none of the tests of {} ran", path.display()), make_them_run(lacking))
            }
            Self::PartlyRun { of, lacking } => {
                let what = format!("some tests of {} do not get to their checks, as before", of.display());
                (Rule::Inconclusive, what, make_them_run(lacking))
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
    let lacking = run.lacking.first().cloned();
    let has_run = |result: &TestResult| match result.outcome {
        Outcome::Passed => true,
        Outcome::Failed => !run
            .lacking
            .iter()
            .any(|path| result.message.unredacted().contains(path.rsplit('/').next().unwrap_or(path))),
        Outcome::Broken | Outcome::Skipped | Outcome::TimedOut => false,
    };
    let is_inherited = |failure: &Failure| failure.blame == Blame::Inherited;
    // A run that a budget ended says so itself, and a new failure is evidence enough.
    let nothing_ran =
        !run.report.results.values().any(has_run) && !results.is_cut && failures.iter().all(is_inherited);
    let is_idle = nothing_ran && !run.report.from_console && change.edits(Part::Production).next().is_some();
    let paths = change.paths_that_matter();
    if paths.is_empty() || !is_idle && !failures.iter().any(is_inherited) {
        return Ok(());
    }
    let suites = Vec::from_iter(results.suites().cloned());
    if !runner::affected(engine.repo, change.tip, &suites, &paths)?.iter().any(|suite| run.is_of(suite)) {
        return Ok(());
    }
    let Some(first) = failures.iter().position(is_inherited) else {
        // Every test is skipped, or is excused as open and cannot load.
        let blame = Blame::Untested(Gap::NotRun { of: None, lacking });
        let first = run.report.results.iter().next();
        failures.extend(first.map(|(id, result)| Failure { id: id.clone(), result: result.clone(), blame }));
        return Ok(());
    };
    let whole = if nothing_ran {
        Some(Gap::NotRun { of: None, lacking: lacking.clone() })
    } else if run.report.from_console {
        Some(Gap::OneTest)
    } else {
        upgrade(engine.repo, run, parents)?.map(Gap::Upgrade)
    };
    if let Some(gap) = whole {
        failures[first].blame = Blame::Untested(gap);
        failures.retain(|failure| !is_inherited(failure));
        return Ok(());
    }
    mark_files(engine, change, results, failures, &has_run, lacking.as_ref())
}

/// Some tests ran, so each changed file is judged by the tests that load it.
fn mark_files(
    engine: &Engine<'_>,
    change: &Change,
    results: &TreeResults,
    failures: &mut [Failure],
    has_run: &dyn Fn(&TestResult) -> bool,
    lacking: Option<&String>,
) -> Result<()> {
    let stopped_early = |it: &&mut Failure| it.blame == Blame::Inherited && !it.result.is_assertion;
    let mut stopped = Vec::from_iter(failures.iter_mut().filter(stopped_early));
    if stopped.is_empty() {
        return Ok(());
    }
    stopped.sort_by_key(|failure| has_run(&failure.result));
    let parse = |path: &Path| engine.classifier().parse(change.tip, path);
    let graph = ImportGraph::new(Resolver::of_tree(engine.repo, change.tip)?, &parse);
    let passing = results.runs.iter().flat_map(|it| it.report.with(Outcome::Passed));
    let tested = graph.loaded_by(BTreeSet::from_iter(passing.map(|id| id.unit.as_str())))?;
    let mut unjudged = Vec::from_iter(change.edits(Part::Production).map(|file| &file.delta.path));
    for failure in stopped {
        let (loaded, has_run) = (graph.loaded_by([failure.id.unit.as_str()])?, has_run(&failure.result));
        // A package's front file loads all of it, so only a file's own tests count once others have passed.
        let is_its_own = |path: &Path| {
            if tested.has(path) { !has_run && loaded.has_directly(path) } else { loaded.has(path) }
        };
        let own = Vec::from_iter(unjudged.extract_if(.., |path| is_its_own(path)));
        let Some(&path) = own.iter().min_by_key(|path| tested.has(path)) else { continue };
        let (of, lacking) = (path.clone(), lacking.cloned());
        failure.blame = Blame::Untested(match has_run || tested.has(path) {
            true => Gap::PartlyRun { of, lacking },
            false => Gap::NotRun { of: Some(of), lacking },
        });
    }
    Ok(())
}

/// A file in which the change takes a borrowed package from one version to another. Adding one only adds lines.
fn upgrade(repo: &Repo, run: &SuiteRun, parents: &[Oid]) -> Result<Option<String>> {
    for (file, &parent) in
        run.dependency_files.iter().flat_map(|file| parents.iter().map(move |it| (file, it)))
    {
        let [old, new] =
            [repo.read(parent, file)?, repo.read(run.tree, file)?].map(Option::unwrap_or_default);
        let versions = |text: &'_ [u8]| {
            let lines = text.lines().filter(|line| line.iter().any(u8::is_ascii_digit));
            let mut counts = HashMap::<Vec<u8>, usize>::new();
            lines.for_each(|line| {
                *counts.entry(line.trim().trim_end_with(|it| it == ',').to_vec()).or_default() += 1
            });
            counts
        };
        let kept = versions(&new);
        if versions(&old).iter().any(|(line, count)| kept.get(line).is_none_or(|now| now < count)) {
            return Ok(Some(file.clone()));
        }
    }
    Ok(None)
}
