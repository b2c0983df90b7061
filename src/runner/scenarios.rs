//! What the runners of Gherkin scenarios share. A scenario is reported under its feature file and its name as it is
//! written, followed by its row of examples if it has one.

use std::path::{Path, PathBuf};

use super::contract::Run;
use super::failure::Failure;
use super::report::{Outcome, Report, TestResult};
use crate::lang::{Feature, Step, is_feature};
use crate::test_id::{SourceTest, TestId};

/// The message of a scenario that a run only collected, and found ready.
pub(crate) const COLLECTED: &str = "it was only collected";
/// How the message of a scenario begins if one of its steps has no definition. That step follows in backticks.
pub(crate) const UNDEFINED: &str = "there is no definition for";

/// One run of a scenario, for a runner that reports only titles.
pub(super) struct Case {
    pub(super) id: TestId,
    pub(super) feature: String,
    /// With the values of its row filled in.
    pub(super) title: String,
    pub(super) line: usize,
    pub(super) steps: Vec<Step>,
}

/// The cases of the sandbox's feature files. Those below `folder` come first.
pub(super) fn cases(run: &Run<'_>, folder: &Path) -> Vec<Case> {
    let mut paths = Vec::from_iter(run.files.paths().filter(|path| is_feature(path)));
    paths.sort_by_key(|path| !path.starts_with(folder));
    let mut cases = Vec::new();
    for path in paths {
        let Ok(feature) = Feature::parse(run.read(path).as_bytes()) else { continue };
        for scenario in &feature.scenarios {
            cases.extend(scenario.rows.iter().map(|row| Case {
                id: TestId::new(path.to_string_lossy(), [&scenario.name].into_iter().chain(&row.values)),
                feature: feature.name.clone(),
                title: row.title.clone(),
                line: scenario.line,
                steps: row.steps.clone(),
            }));
        }
    }
    cases
}

/// A scenario that its runner lets pass, though it stopped at a step with no definition.
pub(super) fn undefined(step: &str) -> TestResult {
    TestResult::new(Outcome::Skipped, &format!("{UNDEFINED} `{step}`"))
}

/// Where step definitions could not be loaded, says so of each wanted feature file that has no result.
pub(super) fn blame_unloaded_steps(run: &Run<'_>, report: &mut Report) {
    let is_wanted = |path: &&Path| {
        is_feature(path)
            && run.suite.may_hold(&SourceTest::whole_file(path))
            && run.selection.includes(&TestId::of_unit(path.to_string_lossy()))
    };
    // behave and cucumber-js load all their steps at once, and are reported under the suite's folder.
    let runs_scenarios = |unit: &str| {
        ["pytest_bdd", "cucumber"].iter().any(|it| run.read(unit).contains(it))
            || unit == run.unit("") && run.suite.runner.capabilities().selects_scenarios
    };
    let uses_godog = |unit: &str| {
        let mut files = run.files.paths().filter(|it| it.parent() == Some(Path::new(unit.trim_matches('.'))));
        files.any(|it| it.extension().is_some_and(|it| it == "go") && run.read(it).contains("cucumber/godog"))
    };
    let features = Vec::from_iter(run.files.paths().filter(is_wanted).map(PathBuf::from));
    let is_carrier = |(id, result): &(&TestId, &TestResult)| {
        id.names.is_empty()
            && result.outcome == Outcome::Broken
            && (runs_scenarios(&id.unit) || uses_godog(&id.unit))
    };
    let Some((id, result)) = report.failures().filter(|_| !features.is_empty()).find(is_carrier) else {
        return;
    };
    let (carrier, failure) = (id.clone(), Failure::to_load(result.message.unredacted()));
    for path in features {
        let unit = path.to_string_lossy();
        if !report.results.keys().any(|id| id.unit == unit) {
            report.add(TestId::of_unit(unit), failure.clone());
            report.results.entry(carrier.clone()).and_modify(|it| it.only_repeats = true);
        }
    }
}
