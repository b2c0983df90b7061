//! One report from all the steps of a run: what the runners recorded, and how the other steps ended.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

use super::bun;
use super::role::Role;
use super::steps::{Step, Steps};
use super::syntax::{Words, unquoted};
use super::tree::joined;
use crate::lang::Language;
use crate::process::{Exit, Finished};
use crate::runner::console;
use crate::runner::contract::Run;
use crate::runner::errors::javascript::{facts, printed};
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::output::{found_no_tests, lacks_program, last_lines};
use crate::runner::report::{Outcome, Report, RunProblem, TestResult};
use crate::test_id::TestId;

pub(super) const RECORDS: &str = "tests.jsonl";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    step: usize,
    status: String,
    file: String,
    names: Vec<String>,
    error: String,
}

/// The driver notes each step with no code as it begins, and with its exit status as it ends.
#[derive(Deserialize)]
struct Note {
    step: usize,
    code: Option<i32>,
}

pub(super) fn read(run: &Run<'_>, steps: &Steps, finished: &Finished) -> Result<Report> {
    static TYPE_ERROR: LazyLock<Regex> = crate::pattern!(r" TS[0-9]{4,5}: ");
    let records: Vec<Record> = run.records(RECORDS);
    let ended = ended_steps(run, steps, finished);
    let mut reported = Vec::new();
    for (number, step, finished) in &ended {
        let records = Vec::from_iter(records.iter().filter(|record| record.step == *number));
        reported.push(match records.iter().any(|record| record.status == "withheld") {
            true => past_a_failure(run, *number, step, &records, finished)?,
            false => of_runners(run, *number, &records, finished)?,
        });
    }
    let has_reports = reported.iter().any(Option::is_some);
    let mut report = Report::default();
    let mut has_tested = false;
    for ((_, step, finished), reported) in ended.iter().zip(reported) {
        let own = match reported {
            Some(own) => own,
            None if !step.role.is_test() => {
                // What follows the tests may count on all of them having run and passed.
                let is_excused =
                    has_tested && (run.selected().is_some() || report.failures().next().is_some());
                let matters = !finished.exit.succeeded() && step.is_required && !is_excused;
                if matters { failed_chore(run, finished) } else { continue }
            }
            None if !has_reports => Report::default(),
            None if is_selected(run, step) => of_check(run, step, finished),
            None => Report::default(),
        };
        has_tested |= step.role.is_test();
        report.problem = report.problem.or(own.problem);
        for (id, result) in own.results {
            report.add(id, result);
        }
    }
    if !has_reports && report.problem.is_none() && !found_no_tests(&finished.output) {
        report = console::unreported(run, finished);
    } else if finished.exit == Exit::TimedOut {
        report.problem = run.without_report(finished).problem;
    }
    let mut report = run.with_provenance(report);
    let mut said = records.iter().map(|record| &record.error).chain([&finished.output]);
    report.has_type_errors = !finished.exit.succeeded() && said.any(|text| TYPE_ERROR.is_match(text));
    if ended.iter().any(|(_, step, _)| matches!(step.role, Role::Build)) {
        // The build may have made the copy.
        report.stale.clear();
    }
    Ok(report)
}

/// The line with which a step's output begins.
pub(super) fn heading(number: usize, step: &Step) -> String {
    format!("> step {number}: {}", step.text.lines().next().unwrap_or_default())
}

/// Lists the steps that began, each with its number, its exit status and its share of the output.
fn ended_steps<'s>(run: &Run<'_>, steps: &'s Steps, whole: &Finished) -> Vec<(usize, &'s Step, Finished)> {
    let codes: HashMap<_, _> =
        run.records::<Note>("steps.jsonl").into_iter().map(|it| (it.step, it.code)).collect();
    let begun =
        (1..).zip(steps.iter()).filter_map(|(number, step)| Some((number, step, *codes.get(&number)?)));
    let (mut ended, mut rest) = (Vec::new(), whole.output.as_str());
    for (number, step, code) in Vec::from_iter(begun).into_iter().rev() {
        let (before, own) = rest.rsplit_once(&heading(number, step)).unwrap_or((rest, rest));
        let exit = code.map_or(whole.exit, Exit::Code);
        ended.push((number, step, Finished { exit, output: own.to_owned(), peak_memory: 0 }));
        rest = before;
    }
    ended.reverse();
    ended
}

fn failed_chore(run: &Run<'_>, finished: &Finished) -> Report {
    if finished.exit == Exit::TimedOut || lacks_program(finished) {
        return run.without_report(finished);
    }
    Report::with_problem(RunProblem::BuildFailed(last_lines(&finished.output)))
}

/// Names a step that counts as one test after the test file that it runs, or else after its text.
fn id_of(run: &Run<'_>, step: &Step) -> TestId {
    let paths = Words::of(&step.text).call.into_iter().map(|word| joined(&step.dir, &unquoted(word)));
    let mut paths = paths.filter(|path| Language::of(path) == Some(Language::JAVASCRIPT));
    match (paths.next(), paths.next()) {
        (Some(path), None) if run.has_file(&path) && !(run.is_production)(&path) => {
            TestId::new(path.to_string_lossy(), ["(script)"])
        }
        _ => TestId::new(run.unit(""), [&step.text]),
    }
}

pub(super) fn is_selected(run: &Run<'_>, step: &Step) -> bool {
    run.selected().is_none() || run.selection.includes(&id_of(run, step))
}

fn of_check(run: &Run<'_>, step: &Step, finished: &Finished) -> Report {
    let one = console::as_one_test(run, finished);
    let results = one.results.into_values().map(|result| (id_of(run, step), result)).collect();
    Report { results, problem: one.problem, ..Report::default() }
}

/// Reads a step in which a runner hid its failure from the script. If the script failed even so, then something
/// else in it did, which counts as one more test.
fn past_a_failure(
    run: &Run<'_>,
    number: usize,
    step: &Step,
    records: &[&Record],
    finished: &Finished,
) -> Result<Option<Report>> {
    let exit = if finished.exit.succeeded() { Exit::Code(1) } else { finished.exit };
    let failed = Finished { exit, output: finished.output.clone(), peak_memory: 0 };
    let mut report = of_runners(run, number, records, &failed)?;
    if exit == finished.exit && exit != Exit::TimedOut && is_selected(run, step) {
        let message =
            format!("something other than its runners failed: {}", last_lines(&finished.output).unredacted());
        let result = TestResult::from(Failure::new(ErrorKind::Unrecognised, &message));
        report.get_or_insert_default().add(id_of(run, step), result);
    }
    Ok(report)
}

/// Reads what the runners that one step started have reported; `None` if it started none.
fn of_runners(
    run: &Run<'_>,
    step: usize,
    records: &[&Record],
    finished: &Finished,
) -> Result<Option<Report>> {
    let count = |status: &str| records.iter().filter(|record| record.status == status).count();
    let bun = bun::runs(run, step)?;
    let started = count("started") + bun.len();
    let ended = count("finished") + bun.iter().flatten().count();
    if started == 0 {
        return Ok(None);
    }
    let mut report = of_tests(run, records, bun.iter().flatten().flatten().cloned());
    let found_none = found_no_tests(&finished.output);
    // Bun writes no report when it finds nothing to run.
    let is_idle_bun = found_none && !bun.is_empty();
    if ended == 0 && report.results.is_empty() {
        return Ok(Some(if found_none { report } else { run.without_report(finished) }));
    } else if ended < started && finished.exit != Exit::TimedOut && !is_idle_bun {
        report.problem = Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
    } else if !bun.is_empty() && bun::only_lacks_coverage(&report, finished) {
        return Ok(Some(report));
    }
    Ok(Some(run.reconcile(report, finished)))
}

/// Reads what a worker's attempt recorded; `None` unless that explains the exit status.
pub(super) fn of_attempt(run: &Run<'_>, code: i32) -> Option<Report> {
    let records: Vec<Record> = run.records(RECORDS);
    let report = run.with_provenance(of_tests(run, &Vec::from_iter(&records), []));
    (report.problem.is_none() && report.failures().next().is_some() == (code != 0)).then_some(report)
}

fn of_tests(
    run: &Run<'_>,
    records: &[&Record],
    others: impl IntoIterator<Item = (TestId, TestResult)>,
) -> Report {
    let recorded = records.iter().filter(|record| !record.file.is_empty());
    let mut units = HashMap::new();
    let recorded = recorded.map(|it| {
        let unit = units.entry(&it.file).or_insert_with(|| source_of(run, &it.file));
        (TestId::new(unit.as_str(), &it.names), result(run, it))
    });
    let (mut report, mut expected) = (Report::default(), HashMap::new());
    for (id, mut result) in recorded.chain(others) {
        let titles =
            expected.entry(id.unit.clone()).or_insert_with(|| expected_failures(&run.read(&id.unit)));
        if result.outcome == Outcome::Passed && id.names.last().is_some_and(|name| titles.contains(name)) {
            result = TestResult::skipped();
        }
        // Our name filter makes a runner call the other tests skipped.
        if result.outcome != Outcome::Skipped || run.selection.includes(&id) {
            report.add(id, result);
        }
    }
    report
}

/// Names a test file. One that a build made is named after the TypeScript whose path ends most like its own.
pub(super) fn source_of(run: &Run<'_>, reported: &str) -> String {
    let Some(built) = run.in_tree(reported).filter(|path| !run.files.contains(path)) else {
        return run.unit(reported);
    };
    let is_source = |path: &&Path| {
        path.file_stem() == built.file_stem()
            && path.extension().is_some_and(|it| ["ts", "tsx", "mts", "cts"].iter().any(|end| it == *end))
    };
    let likeness = |path: &&Path| {
        let ends = path.iter().rev().zip(built.iter().rev()).skip(1).take_while(|(a, b)| a == b).count();
        let starts = path.iter().zip(&built).take_while(|(a, b)| a == b).count();
        (ends + starts, Reverse(path.iter().count()))
    };
    let source = run.files.paths().filter(is_source).max_by_key(likeness);
    source.map_or_else(|| run.unit(reported), |path| path.to_string_lossy().into())
}

fn result(run: &Run<'_>, Record { status, error, .. }: &Record) -> TestResult {
    let crash =
        || printed(run, error).pop().unwrap_or_else(|| Failure::to_load(last_lines(error).unredacted()));
    match status.as_str() {
        "passed" => TestResult::passed(),
        "skipped" => TestResult::new(Outcome::Skipped, error),
        "unexpected-pass" => bun::unexpected_pass(),
        "timed-out" => Failure::new(ErrorKind::Timeout, error).into(),
        "unloadable" => Failure::to_load(error).into(),
        "broken" => crash().while_loading().into(),
        "crashed" => crash().into(),
        _ => facts(run, error).into(),
    }
}

/// Lists the titles that a file marks with `.failing`. Bun, and Jest before 30, report those as plain passes.
fn expected_failures(source: &str) -> Vec<String> {
    static MARKED: LazyLock<Regex> = crate::pattern!(r#"\.failing\(\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`)"#);
    if !source.contains(".failing") {
        return Vec::new();
    }
    let titles = MARKED.captures_iter(source).filter_map(|found| found.iter().skip(1).flatten().next());
    titles.map(|title| title.as_str().to_owned()).collect()
}
