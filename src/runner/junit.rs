//! Any command that writes JUnit XML.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::contract::{Capabilities, Platform, Run, Runner};
use super::failure::{ErrorKind, Failure, Missing};
use super::junit_xml::{Case, Problem, cases, decode};
use super::jvm_classes::Classes;
use super::report::{Report, RunProblem, TestResult};
use super::{errors, javascript, output, python, tap};
use crate::config::Globs;
use crate::process::Finished;
use crate::test_id::{TestId, stem};
use crate::{limit, store};

/// It is never found or recognised. The settings choose it.
pub(super) static JUNIT: Runner = Runner {
    name: "junit",
    platform: &Platform {
        language: None,
        capabilities: Capabilities::NONE,
        manifest: "",
        detect: |_, _| Ok(Vec::new()),
        programs: &["java", "mvn", "gradle"],
        installed: |_, _| Vec::new(),
        serve: None,
    },
    call: crate::pattern!(r"[^\s\S]"),
    signs: &[],
    run,
};

/// The files that could be reports, as they were before a command ran.
pub(super) struct Written(HashMap<PathBuf, String>);

impl Written {
    pub(super) fn so_far(run: &Run<'_>) -> Result<Self> {
        Ok(Self(candidates(run)?.into_iter().map(|path| (path.clone(), store::stamp(&path))).collect()))
    }

    /// Reads the reports that have been written since. One that is damaged becomes the problem of `report`.
    pub(super) fn since(&self, run: &Run<'_>, report: &mut Report) -> Result<Vec<(PathBuf, Vec<Case>)>> {
        let mut all = Vec::new();
        for path in candidates(run)?.into_iter().filter(|path| self.0.get(path) != Some(&store::stamp(path)))
        {
            let bytes = match limit::REPORT.read(&path) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge && !starts_as_report(&path)? => {
                    continue;
                }
                bytes => bytes?,
            };
            if decode(&bytes).contains("<testsuite") {
                let own = cases(&bytes).unwrap_or_else(|error| {
                    let name = run.unit(&path.to_string_lossy());
                    report.problem =
                        Some(RunProblem::NoReport(format!("{name} is not whole XML: {error}").into()));
                    Vec::new()
                });
                all.push((path, own));
            }
        }
        Ok(all)
    }
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    let (finished, report) = run_and_collect(run, &mut |_| {})?;
    let report = report.unwrap_or_else(|| match output::broken_line(&finished.output) {
        Some(line) if !finished.exit.succeeded() && !output::lacks_program(&finished) => {
            Report::with_problem(RunProblem::BuildFailed(line.into()))
        }
        _ => run.without_report(&finished),
    });
    Ok(run.with_provenance(report))
}

/// Runs the suite's command, and reads the reports that this run wrote.
pub(super) fn run_and_collect(
    run: &mut Run<'_>,
    watch: &mut dyn FnMut(&[u8]),
) -> Result<(Finished, Option<Report>)> {
    python::isolate(run);
    let command = javascript::as_one_test(run, tap::asking_for_it(&run.command_or("false")))?;
    let (written, mut report) = (Written::so_far(run)?, Report { is_whole: true, ..Report::default() });
    let finished = run.test_watched(&command, watch)?;
    let reports = written.since(run, &mut report)?;
    let (any, classes) =
        (!reports.is_empty(), if reports.is_empty() { Classes::default() } else { Classes::of(run) });
    let mut all = Vec::from_iter(reports.into_iter().flat_map(|(_, cases)| cases));
    let flickers = settle_retries(&mut all, finished.exit.succeeded());
    let judged = |case: &Case| (id_of(run, case), result(run, &classes, stem(&case.name), case));
    all.iter().map(judged).for_each(|(id, result)| report.add(id, result));
    // The console may say better than an empty report why the command failed.
    let is_explained = || {
        output::broken_line(&finished.output).is_some()
            || output::ran_nothing(&finished.output)
            || output::lacks_program(&finished)
    };
    let is_void =
        report.results.is_empty() && report.problem.is_none() && !finished.exit.succeeded() && is_explained();
    let mut report = (any && !is_void).then(|| run.reconcile(report, &finished));
    // Whoever asks for a shuffle is looking for tests that flicker.
    if let Some(report) = report.as_mut().filter(|_| run.options.shuffle.is_some()) {
        report.results.extend(flickers.iter().map(judged));
    }
    Ok((finished, report))
}

/// Takes out the failed tries of the tests that passed on a retry, and returns them. Gradle and gotestsum write each
/// try as a case of its own, which only the exit status tells from another test of the same name.
pub(super) fn settle_retries(cases: &mut Vec<Case>, has_succeeded: bool) -> Vec<Case> {
    let key = |case: &Case| (case.class.clone(), case.name.clone());
    let passed = cases.iter().filter(|case| has_succeeded && case.problem.is_none() && !case.is_skipped);
    let passed = HashSet::<_>::from_iter(passed.map(key));
    let mut tries =
        Vec::from_iter(cases.extract_if(.., |it| it.problem.is_some() && passed.contains(&key(it))));
    let flickered = cases.iter().filter(|case| case.flicker.is_some());
    tries.extend(flickered.map(|case| Case { problem: case.flicker.clone(), ..case.clone() }));
    tries
}

/// Whether a file begins like a report. Tests may write large XML of their own.
fn starts_as_report(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    fs_err::File::open(path)?.take(64 << 10).read_to_end(&mut start)?;
    Ok(decode(&start).contains("<testsuite"))
}

/// The XML files that could be reports: those that `report` names, or any that is untracked.
fn candidates(run: &Run<'_>) -> Result<Vec<PathBuf>> {
    let wanted = run.suite.settings.report.clone().map(|glob| Globs::try_from(vec![glob]));
    let wanted = wanted.transpose().context("`report` is not a valid pattern")?;
    let starts = match wanted {
        Some(_) => vec![run.dir()],
        None => (run.untracked)()?.iter().map(|path| run.root.join(path)).collect(),
    };
    let is_dependency =
        |entry: &DirEntry| entry.file_name() == "node_modules" || entry.file_name() == ".venv";
    let walks = starts.into_iter().map(|start| WalkDir::new(start).sort_by_file_name().into_iter());
    let entries = walks.flat_map(|walk| walk.filter_entry(|entry| !is_dependency(entry)));
    let is_wanted = |path: &PathBuf| match (&wanted, path.strip_prefix(run.dir())) {
        (Some(globs), Ok(below)) => globs.matches(below),
        // A build copies fixtures that look like reports.
        _ => {
            path.extension().is_some_and(|it| it == "xml")
                && !path.iter().any(|it| it == "test-classes" || it == "resources")
        }
    };
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    Ok(files.map(DirEntry::into_path).filter(is_wanted).collect())
}

fn id_of(run: &Run<'_>, case: &Case) -> TestId {
    let unit = [&case.class, &case.file].into_iter().chain(case.groups.last()).find(|it| !it.is_empty());
    let unit = unit.map_or(".".to_owned(), |unit| unit.replace(&format!("{}/", run.root.display()), ""));
    TestId::new(unit, Some(&case.name).filter(|name| !name.is_empty()))
}

/// What became of a case, which is of the test `method`.
pub(super) fn result(run: &Run<'_>, classes: &Classes, method: &str, case: &Case) -> TestResult {
    let Some(problem) = &case.problem else { return case.without_problem() };
    let failure = match errors::java::traced(run, classes, method, &problem.trace) {
        Some(failure) if method.is_empty() || method == "initializationError" => failure.while_loading(),
        Some(failure) if failure.kind == ErrorKind::Unexplained && !problem.is_error => {
            Failure { kind: ErrorKind::Assertion, ..failure }
        }
        Some(failure) => failure,
        None => facts(run, &case.name, problem),
    };
    failure.into()
}

fn facts(run: &Run<'_>, name: &str, problem: &Problem) -> Failure {
    static NOT_THERE: LazyLock<Regex> = crate::pattern!(
        r"\b(NoSuch(Method|Field)(Error|Exception)|NoClassDefFoundError|ClassNotFoundException|AbstractMethodError|ExceptionInInitializerError|ParameterResolutionException|ImportError|ModuleNotFoundError|LoadError|ArgumentCountError)$"
    );
    /// Only frames could say whether the test or the code under test reached for the name.
    static NAME_ERROR: LazyLock<Regex> =
        crate::pattern!(r"\b((Name|NoMethod|Attribute|Reference)Error|MissingMethodException)$");
    let Problem { kind, message, trace, is_error } = problem;
    let summary = if message.is_empty() { trace } else { message };
    let never_started = name.is_empty()
        || name == "initializationError"
        || message == "collection failure"
        || message.starts_with("failed on setup")
        || message.starts_with("Unresolved compilation");
    let kind = if *is_error && never_started {
        return Failure::to_load(summary);
    } else if NOT_THERE.is_match(kind) {
        ErrorKind::Missing(Missing::Module)
    } else if kind.ends_with("TimeoutException") || kind.ends_with("TestTimedOutException") {
        ErrorKind::Timeout
    } else if ["Assert", "Expectation", "Xunit.Sdk."].iter().any(|word| kind.contains(word)) {
        ErrorKind::Reported
    } else if let Some(traced) = errors::printed(run, trace).pop() {
        return Failure { message: summary.clone(), ..traced };
    } else if NAME_ERROR.is_match(kind) || *is_error && kind.is_empty() && summary.is_empty() {
        ErrorKind::Unrecognised
    } else {
        ErrorKind::Unexplained
    };
    Failure::new(kind, summary)
}
