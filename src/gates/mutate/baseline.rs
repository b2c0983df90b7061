//! The run of a suite on the unmutated code, and the tests that it says a mutant must meet.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::ending::doubt;
use crate::change::Change;
use crate::cycle::TestIndex;
use crate::engine::{self, Blame, Conditions, Engine, Reuse, SuiteRun, TreeResults};
use crate::finding::Finding;
use crate::git::Oid;
use crate::lang::{Mutant, Source};
use crate::runner::{self, Outcome, Reach, Reached, RunOptions, Suite};
use crate::test_id::{Selection, SourceTest, TestId};

pub(crate) struct Baseline {
    pub(super) whole: SuiteRun,
    pub(super) reach: Reach,
    /// The tests that failed before the change too.
    pub(super) old_failures: BTreeSet<TestId>,
    /// The numbers of the watched tests that passed.
    pub(super) seen: BTreeSet<usize>,
    /// The other tests that passed. They may run any code.
    pub(super) unseen: Vec<TestId>,
    pub(super) own_tests: Selection,
    /// How long a run of the whole suite on a changed tree takes.
    pub(super) usual: Duration,
    /// The mutated files that its results can depend on.
    paths: Vec<PathBuf>,
}

/// A run of unmutated code that shows the reach of some files.
pub(crate) struct Watched {
    /// The results. They come from a second run if the first may have failed for its probes.
    pub(crate) whole: SuiteRun,
    watched: SuiteRun,
    pub(crate) paths: Vec<PathBuf>,
}

fn conditions(reuse: Reuse) -> Conditions<'static> {
    // With a limit, a run's memory is measured.
    let options = RunOptions { memory: Some(u64::MAX), ..RunOptions::default() };
    Conditions::new("unmutated", reuse.min(Reuse::IfPassing)).with(options)
}

impl Watched {
    /// Watches those of `paths` that can affect the suite, which is one of `suites`.
    pub(crate) fn run(
        engine: &mut Engine<'_>,
        (suite, selection): (&Suite, &Selection),
        suites: &[Suite],
        tree: Oid,
        paths: &[&Path],
        reuse: Reuse,
    ) -> Result<Self> {
        let (paths, conditions) = (affecting(engine, suite, suites, tree, paths)?, conditions(reuse));
        let watched = engine.run_suite(suite, tree, selection, conditions.watching(&paths))?;
        watched.require_runner()?;
        let whole = match watched.flaw() {
            Some(_) if watched.was_watched => engine.run_suite(suite, tree, selection, conditions)?,
            _ => watched.clone(),
        };
        Ok(Self { whole, watched, paths })
    }

    /// The same for a whole suite, if an earlier run of it is stored.
    pub(crate) fn stored(
        engine: &Engine<'_>,
        suite: &Suite,
        suites: &[Suite],
        tree: Oid,
        paths: &[&Path],
        reuse: Reuse,
    ) -> Result<Option<Self>> {
        let paths = affecting(engine, suite, suites, tree, paths)?;
        let watched = engine.stored(suite, tree, &Selection::All, conditions(reuse).watching(&paths))?;
        Ok(watched.map(|watched| Self { whole: watched.clone(), watched, paths }))
    }

    pub(crate) fn reach(&self) -> &Reach {
        &self.watched.reach
    }
}

/// Those of `paths` on which the results of `suite` can depend.
pub(super) fn affecting(
    engine: &Engine<'_>,
    suite: &Suite,
    suites: &[Suite],
    tree: Oid,
    paths: &[&Path],
) -> Result<Vec<PathBuf>> {
    let mut own = Vec::new();
    for path in paths.iter().map(|it| it.to_path_buf()) {
        let affected = runner::affected(engine.repo, tree, suites, std::slice::from_ref(&path))?;
        own.extend(affected.iter().any(|it| it.identity() == suite.identity()).then_some(path));
    }
    Ok(own)
}

impl Baseline {
    /// `None` if the run has no test that could notice a mutant of `sources`. Its failures are set aside. The inner
    /// error says why it can show nothing.
    pub(crate) fn new(
        engine: &mut Engine<'_>,
        Watched { whole, watched, paths }: Watched,
        sources: &[&Source],
        own_tests: Vec<SourceTest>,
        reuse: Reuse,
    ) -> Result<Result<Option<Self>, Finding>> {
        let (suite, conditions) = (&whole.suite, conditions(reuse));
        let sources = Vec::from_iter(sources.iter().filter(|it| paths.contains(&it.path)));
        let has_passes =
            whole.report.problem.is_none() && whole.report.with(Outcome::Passed).next().is_some();
        let Some(first) = sources.first().filter(|_| has_passes && whole.stale_copy().is_none()) else {
            return Ok(Ok(None));
        };
        let old_failures = BTreeSet::from_iter(whole.report.failures().map(|(id, _)| id.clone()));
        let mut usual = whole.duration;
        if whole.report.is_whole {
            // A command that we cannot see into may spend its time on a rebuild, so make it do one.
            let texts = Vec::from_iter(sources.iter().map(|it| it.with_a_comment()));
            let files =
                Vec::from_iter(sources.iter().zip(&texts).map(|(source, it)| (&*source.path, Some(&it[..]))));
            let tree = engine.repo.with_files(whole.tree, &files)?;
            let rebuilt = engine.run_suite(suite, tree, &whole.selection, conditions)?;
            if whole.report.from_console && !rebuilt.passes() {
                let message = format!(
                    "{suite} fails when only a comment is added to {}, so it would fail for any mutant",
                    first.path.display()
                );
                let next = "leave the step that compares text out of `command` in .stdd.toml, or have the command \
                    write a JUnit report and name it as `report`";
                return Ok(Err(doubt(message, next)));
            }
            usual = usual.max(rebuilt.duration);
        }
        let reach = if watched.report.problem.is_none() { watched.reach.clone() } else { Reach::default() };
        let reach = reach.with_unseen_tests();
        let failed = Vec::from_iter(watched.report.failures().map(|(id, _)| id).chain(&old_failures));
        let passed = BTreeSet::from_iter(whole.report.with(Outcome::Passed));
        let has_passed = |id: &TestId| {
            passed.range::<TestId, _>(id..).next().is_some_and(|it| id.contains(it))
                && !failed.iter().any(|it| id.contains(it) || it.contains(id))
        };
        let seen = BTreeSet::from_iter((0..reach.tests.len()).filter(|at| has_passed(&reach.tests[*at].0)));
        let ids = BTreeSet::from_iter(seen.iter().map(|at| &reach.tests[*at].0));
        // A group and the tests in it stand for each other.
        let is_seen = |id: &TestId| {
            ids.range::<TestId, _>(id..).next().is_some_and(|it| id.contains(it))
                || (0..id.names.len()).any(|count| ids.contains(&TestId::new(&id.unit, &id.names[..count])))
        };
        let unseen = passed.into_iter().filter(|id| !is_seen(id)).cloned().collect();
        let own_tests = Selection::only(own_tests);
        Ok(Ok(Some(Self { whole, reach, old_failures, seen, unseen, own_tests, usual, paths })))
    }

    /// Whether the suite's results can depend on this file.
    pub(crate) fn tests(&self, path: &Path) -> bool {
        self.paths.iter().any(|it| it == path)
    }

    pub(super) fn reached(&self, mutant: &Mutant<'_>) -> Reached {
        self.reach.at(mutant.path(), &mutant.mutation.range)
    }

    /// What the watched tests show of a place, and the names of those that ran it.
    pub(crate) fn visits(&self, path: &Path, range: &Range<usize>) -> (Reached, Vec<&TestId>) {
        match self.reach.seen_at(path, range) {
            Reached::Unrun if !self.unseen.is_empty() => (Reached::Unknown, Vec::new()),
            Reached::By(tests) => (Reached::By(Vec::new()), tests.iter().map(|it| self.id(*it)).collect()),
            other => (other, Vec::new()),
        }
    }

    pub(crate) fn sees(&self, path: &Path) -> bool {
        self.reach.knows(path)
    }

    pub(super) fn id(&self, number: usize) -> &TestId {
        &self.reach.tests[number].0
    }

    /// The numbers of the watched tests that hold `id`, or that it holds.
    pub(super) fn numbers_of(&self, id: &TestId) -> impl Iterator<Item = usize> {
        self.seen.iter().copied().filter(|at| self.id(*at).contains(id) || id.contains(self.id(*at)))
    }

    /// Selects the whole files of these tests, since a test may lean on the one before it.
    pub(super) fn files_of<'t>(&self, tests: impl IntoIterator<Item = &'t TestId>) -> Selection {
        let units = BTreeSet::from_iter(tests.into_iter().map(|id| id.unit.as_str()));
        let has_all = self.whole.report.with(Outcome::Passed).all(|id| units.contains(id.unit.as_str()));
        match has_all || self.whole.report.is_whole {
            true => Selection::All,
            false => Selection::only(units.into_iter().map(SourceTest::whole_file)),
        }
    }
}

/// Why a run cannot be a baseline. As in `check`, a test that failed before the change too is only listed.
pub(super) fn flaw(
    engine: &mut Engine<'_>,
    change: &Change,
    whole: &SuiteRun,
    reuse: Reuse,
    findings: &mut Vec<Finding>,
) -> Result<Option<String>> {
    if let Some(copy) = whole.stale_copy() {
        return Ok(Some(format!("the tests may use an installed copy of the code: {copy}")));
    } else if whole.report.problem.is_some() || whole.report.with(Outcome::Passed).next().is_none() {
        return Ok(whole.flaw());
    } else if whole.flaw().is_none() {
        return Ok(None);
    }
    let (results, parents) = (TreeResults::of(vec![whole.clone()]), [change.base]);
    let failures =
        engine.compare(&results, &engine::Baseline::new(Some(change), &parents, reuse), &|_| false)?;
    let index = TestIndex::new(engine.classifier());
    if let Some(blamed) = failures.iter().find(|it| !matches!(it.blame, Blame::Inherited | Blame::Flaky)) {
        return Ok(Some(blamed.finding(&index, change.tip)?.message));
    }
    for failure in failures {
        findings.push(failure.finding(&index, change.tip)?);
    }
    Ok(None)
}
