//! Which tests are likely to run a change, going by the reach of earlier trials or else by imports.
//! It only orders tests, so it may be out of date.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Engine, Plan};
use crate::change::{Change, Part};
use crate::lang::{ImportGraph, Language, Resolver, Unit};
use crate::runner::{Reach, Suite};
use crate::store::{self, Derived};
use crate::test_id::{Selection, SourceTest};

/// With more of a file's tests than this, their files are named instead.
const MOST_NAMED: usize = 100;
/// A quicker suite is run whole, since each selection of it costs a start of the runner.
const WORTH_ORDERING: Duration = Duration::from_secs(2);

/// For each file, the tests that entered a function of it when they were last watched.
#[derive(Default, Serialize, Deserialize)]
struct Callers(BTreeMap<PathBuf, BTreeSet<SourceTest>>);

impl Derived for Callers {
    const VERSION: u32 = 1;
}

impl Engine<'_> {
    fn callers_file(&self, suite: &Suite) -> PathBuf {
        self.repo.results_dir().join("reach").join(store::sha256(suite.identity()))
    }

    pub(super) fn remember_reach(&self, suite: &Suite, watched: &[PathBuf], reach: &Reach) -> Result<()> {
        if reach.tests.is_empty() {
            return Ok(());
        }
        let (file, test) = (self.callers_file(suite), |at: usize| SourceTest::covering(&reach.tests[at].0));
        let (mut callers, ran) = (Callers::load(&file).unwrap_or_default(), (0..reach.tests.len()).map(test));
        let ran = BTreeSet::from_iter(ran);
        for path in watched.iter().filter(|path| reach.knows(path)) {
            let tests = callers.0.entry(path.clone()).or_default();
            tests.retain(|it| !ran.contains(it));
            tests.extend(reach.callers(path).into_iter().map(test));
        }
        callers.save(&file)
    }

    /// The tests that have been seen to run the changed files.
    pub(super) fn known_to_reach(&self, suite: &Suite, change: &Change) -> Vec<SourceTest> {
        let mut callers = Callers::load(&self.callers_file(suite)).unwrap_or_default();
        let tests = change.edits(Part::Production).filter_map(|file| callers.0.remove(&file.delta.old_path));
        let is_there = |test: &SourceTest| {
            test.path == Path::new(".")
                || self.repo.entry(change.tip, &test.path).is_ok_and(|it| it.is_some())
                || self.repo.root.join(&test.path).is_dir()
        };
        let tests = Vec::from_iter(tests.flatten().filter(is_there));
        match tests.len() > MOST_NAMED {
            true => BTreeSet::from_iter(tests.into_iter().map(|it| SourceTest::whole_file(it.path)))
                .into_iter()
                .collect(),
            false => tests,
        }
    }

    /// The known tests of the changed files, less those in `tried`, for each suite that is too slow to just run.
    pub(crate) fn reaching_first(&self, suites: &[Suite], change: &Change, tried: &[SourceTest]) -> Plan {
        let slow =
            suites.iter().filter(|suite| self.usual_duration(suite).is_none_or(|it| it > WORTH_ORDERING));
        let plan = slow.filter_map(|suite| {
            let mut tests = self.known_to_reach(suite, change);
            tests.retain(|test| !tried.contains(test));
            (!tests.is_empty()).then(|| (suite.clone(), Selection::only(tests)))
        });
        Plan(plan.collect())
    }

    /// The test files that are named after a changed file, or that import one.
    pub(super) fn likely_to_reach(&self, suite: &Suite, change: &Change) -> Result<Vec<SourceTest>> {
        let stem = |path: &Path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            name.replace("_test", "").replace("test_", "").split('.').next().unwrap_or_default().to_owned()
        };
        let changed = Vec::from_iter(change.edits(Part::Production).map(|file| &file.delta.path));
        let (stems, classifier) = (Vec::from_iter(changed.iter().map(|path| stem(path))), self.classifier());
        let (files, lines) = (self.repo.files(change.tip)?, self.repo.lines_with(change.tip, &stems)?);
        let mentioning = BTreeSet::from_iter(lines.iter().map(|line| line.path.as_path()));
        let parse = |path: &Path| classifier.parse(change.tip, path);
        let graph = ImportGraph::new(Resolver::of_tree(self.repo, change.tip)?, &parse);
        let mut tests = Vec::new();
        for path in files.paths().filter(|path| Language::of(path).is_some()) {
            let (is_named, test) = (stems.contains(&stem(path)), SourceTest::whole_file(path));
            let may_import = mentioning.contains(path) && Language::says(path, |it| it.unit == Unit::File);
            if (is_named || may_import)
                && classifier.part_by_path(path) == Part::Test
                && suite.may_hold(&test)
            {
                let imports = || {
                    graph
                        .loaded_by([&*path.to_string_lossy()])
                        .map(|it| changed.iter().any(|path| it.has_directly(path)))
                };
                tests.extend((is_named || imports()?).then_some(test));
            }
        }
        Ok(tests)
    }
}
