//! What a project's runners say of its scenarios.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::engine::{Conditions, Engine, Plan, Reuse, SuiteRun};
use crate::git::Oid;
use crate::lang::{Framework, is_feature};
use crate::runner::{RunOptions, TestResult};
use crate::test_id::SourceTest;

#[derive(Default)]
pub(super) struct Answers {
    root: PathBuf,
    /// The feature files that the runners were asked about.
    asked: Vec<SourceTest>,
    /// Those that got as far as looking for scenarios.
    runs: Vec<SuiteRun>,
}

impl Answers {
    /// Asks the suites that may run one of `frameworks` about the feature files at these absolute paths.
    pub(super) fn of(
        (engine, tree): (&mut Engine<'_>, Oid),
        paths: &BTreeSet<PathBuf>,
        frameworks: &[Framework],
    ) -> Result<Self> {
        static LACKS_FRAMEWORK: LazyLock<Regex> = crate::pattern!(
            r"No module named '(pytest_bdd|behave)|(module|package) .?(@|github\.com/)cucumber/"
        );
        let (root, files) = (fs_err::canonicalize(&engine.repo.root)?, engine.repo.files(tree)?);
        let inside = paths.iter().filter_map(|path| path.strip_prefix(&root).ok());
        let asked = Vec::from_iter(inside.filter(|it| files.contains(it)).map(SourceTest::whole_file));
        let mut suites = engine.suites(tree)?;
        suites.retain(|suite| frameworks.iter().any(|it| Some(it.language()) == suite.runner.language()));
        let options = RunOptions { only_collects: true, ..RunOptions::default() };
        let conditions = Conditions::new("for their scenarios", Reuse::IfPassing).with(options);
        let mut runs = engine.run(tree, &Plan::only(&suites, &asked), conditions)?.runs;
        runs.retain(|run| {
            let mut said = run.report.failures().map(|(_, result)| result.message.unredacted());
            !run.is_silent() && !said.any(|it| LACKS_FRAMEWORK.is_match(it))
        });
        Ok(Self { root, asked, runs })
    }

    fn test(&self, path: &Path, names: Vec<String>) -> Option<SourceTest> {
        let path = path.strip_prefix(&self.root).ok()?;
        self.asked
            .contains(&SourceTest::whole_file(path))
            .then(|| SourceTest { path: path.to_owned(), names })
    }

    /// Whether a runner of this framework would have reported the scenarios of this file, had it found them.
    pub(super) fn speak_for(&self, framework: Framework, path: &Path) -> bool {
        let runs_it = |run: &SuiteRun| {
            run.suite.runner.name() == framework.runner()
                || run.suite.runner.language() == Some(framework.language())
                    && run.report.results.keys().any(|id| is_feature(&id.unit))
        };
        let test = self.test(path, Vec::new());
        test.is_some_and(|test| self.runs.iter().any(|run| run.suite.may_hold(&test) && runs_it(run)))
    }

    /// The results of a scenario's rows, or else of its whole file, each with the name of its runner.
    pub(super) fn about(&self, path: &Path, name: &str) -> Vec<(&'static str, &TestResult)> {
        let Some(test) = self.test(path, vec![name.to_owned()]) else { return Vec::new() };
        let all = self
            .runs
            .iter()
            .flat_map(|run| run.report.results.iter().map(|it| (run.suite.runner.name(), it)));
        let mut own =
            Vec::from_iter(all.filter(|(_, (id, _))| Path::new(&id.unit) == test.path && test.matches(id)));
        if own.iter().any(|(_, (id, _))| !id.names.is_empty()) {
            own.retain(|(_, (id, _))| !id.names.is_empty());
        }
        own.into_iter().map(|(runner, (_, result))| (runner, result)).collect()
    }
}
