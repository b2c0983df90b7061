//! The run of a suite on the unmutated code, and the tests that it says a mutant must meet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::ending::doubt;
use crate::change::Change;
use crate::cycle::TestIndex;
use crate::engine::{self, Blame, Conditions, Engine, Reuse, SuiteRun, TreeResults};
use crate::finding::Finding;
use crate::lang::{Mutant, Source};
use crate::runner::{Outcome, Reach, Reached, RunOptions, Suite};
use crate::test_id::{Selection, SourceTest, TestId};

pub(super) struct Baseline {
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

impl Baseline {
    /// `None` if the suite has no test that could notice a mutant of `sources`. The inner error says why there is
    /// no passing baseline. The failures that are set aside join `findings`.
    pub(super) fn run(
        engine: &mut Engine<'_>,
        change: &Change,
        suite: &Suite,
        sources: &[&Source],
        reuse: Reuse,
        findings: &mut Vec<Finding>,
    ) -> Result<Result<Option<Self>, Finding>> {
        // With a limit, a run's memory is measured.
        let options = RunOptions { memory: Some(u64::MAX), ..RunOptions::default() };
        let conditions = Conditions::new("unmutated", reuse.min(Reuse::IfPassing)).with(options);
        let paths = Vec::from_iter(sources.iter().map(|it| it.path.clone()));
        let watched = engine.run_suite(suite, change.tip, &Selection::All, conditions.watching(&paths))?;
        watched.require_runner()?;
        let whole = match watched.flaw() {
            Some(_) => engine.run_suite(suite, change.tip, &Selection::All, conditions)?,
            None => watched.clone(),
        };
        if let Some(reason) = flaw(engine, change, &whole, reuse, findings)? {
            let next = whole
                .cure_or("make the tests pass first; `git stdd doctor` shows whether they work in a sandbox");
            return Ok(Err(doubt(format!("there is no passing baseline: {reason}"), next)));
        }
        let Some(first) = sources.first().filter(|_| whole.report.with(Outcome::Passed).next().is_some())
        else {
            return Ok(Ok(None));
        };
        let old_failures = BTreeSet::from_iter(whole.report.failures().map(|(id, _)| id.clone()));
        let mut usual = whole.duration;
        if whole.report.is_whole {
            // A command that we cannot see into may spend its time on a rebuild, so make it do one.
            let texts = Vec::from_iter(sources.iter().map(|it| it.with_a_comment()));
            let files =
                Vec::from_iter(paths.iter().zip(&texts).map(|(path, it)| (path.as_path(), Some(&it[..]))));
            let tree = engine.repo.with_files(change.tip, &files)?;
            let rebuilt = engine.run_suite(suite, tree, &Selection::All, conditions)?;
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
        let own_tests = Selection::only(change.own_tests());
        Ok(Ok(Some(Self { whole, reach, old_failures, seen, unseen, own_tests, usual, paths })))
    }

    /// Whether the suite's results can depend on this file.
    pub(super) fn tests(&self, path: &Path) -> bool {
        self.paths.iter().any(|it| it == path)
    }

    pub(super) fn reached(&self, mutant: &Mutant<'_>) -> Reached {
        self.reach.at(mutant.path(), &mutant.mutation.range)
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
fn flaw(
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
