//! Running a suite's test steps that start no runner of ours. Together they count as one more test.

use anyhow::Result;

use super::contract::{OtherTests, Run};
use super::failure::{ErrorKind, Failure};
use super::report::{Outcome, Report, RunProblem, TestResult};
use super::{console, python, scenarios};
use crate::test_id::{Selection, SourceTest, TestId};

/// Runs the runner's tests, and then the suite's others if they are wanted.
pub(crate) fn run_suite(run: &mut Run<'_>) -> Result<Report> {
    let of_runner = |run: &mut Run<'_>| -> Result<Report> {
        let mut report = run.suite.runner.run(run)?;
        scenarios::blame_unloaded_steps(run, &mut report);
        Ok(report)
    };
    let Some(OtherTests { name, command, is_from_ci }) = &run.suite.other_tests else {
        return of_runner(run);
    };
    let (own, plain) = (SourceTest::whole_file(name), run.environment.clone());
    let (is_wanted, is_alone) = match run.selection {
        Selection::All => (true, false),
        Selection::Only(tests) => (tests.contains(&own), tests.iter().all(|test| *test == own)),
    };
    let mut report = if is_wanted && is_alone { Report::default() } else { of_runner(run)? };
    let has_failed = report.failures().next().is_some();
    // Their pass must not look like evidence where none of the runner's tests could load.
    let is_over =
        report.problem.is_some() || has_failed && (run.options.stops_early || !report.has_verdicts());
    if !is_wanted || is_over {
        return Ok(report);
    }
    run.environment = plain;
    python::isolate(run);
    python::add_sources(run);
    let finished = run.test(command)?;
    let Report { results, problem, .. } = console::as_one_test(run, &finished);
    let result = match (results.into_values().next(), problem) {
        (Some(result), _) => result,
        (_, Some(problem @ RunProblem::TimedOut(_))) => {
            Failure::new(ErrorKind::Timeout, &problem.to_string()).into()
        }
        (_, Some(RunProblem::NotInstalled(detail))) if *is_from_ci => {
            TestResult::new(Outcome::Skipped, detail.unredacted())
        }
        (_, Some(RunProblem::NotInstalled(detail))) => Failure::to_load(detail.unredacted()).into(),
        (_, problem) => Failure::to_load(&problem.map(|it| it.to_string()).unwrap_or_default()).into(),
    };
    // The console does not show whether a broken step got as far as the code.
    let is_unknown = result.outcome == Outcome::Broken;
    report.results.insert(TestId::of_unit(name), TestResult { is_unknown, ..result });
    Ok(run.with_provenance(report))
}
