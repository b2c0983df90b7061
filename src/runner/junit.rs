//! Any command that writes JUnit XML, such as Maven or Gradle.

use std::collections::HashMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use roxmltree::{Document, Node};

use super::detect::{Project, found};
use super::{Outcome, Report, Run, RunProblem, Runner, Suite, TestResult, console, python, script};
use crate::bom;
use crate::config::Globs;
use crate::lang::Language;
use crate::limit;
use crate::process::Finished;
use crate::store;
use crate::test_id::TestId;

pub(super) struct Junit;

pub(super) fn detect(project: &Project<'_>) -> Result<Vec<Suite>> {
    let maven = ("mvn", "--batch-mode --fail-at-end test");
    let gradle = ("gradle", "test --continue --no-daemon --no-build-cache");
    let mut suites: Vec<Suite> = Vec::new();
    for (manifest, (program, arguments)) in
        [("pom.xml", maven), ("build.gradle", gradle), ("build.gradle.kts", gradle)]
    {
        for dir in project.folders_with(manifest) {
            let has_wrapper = project.files.contains(dir.join(format!("{program}w")));
            let program = if has_wrapper { format!("sh ./{program}w") } else { program.to_owned() };
            if !suites.iter().any(|outer| dir.starts_with(outer.dir())) {
                suites.push(found(&Junit, &dir, Some(format!("{program} {arguments}"))));
            }
        }
    }
    Ok(suites)
}

impl Runner for Junit {
    fn name(&self) -> &'static str {
        "junit"
    }

    fn language(&self) -> Option<Language> {
        None
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r"\b(mvnw?|gradlew?)\s");
        CALL.is_match(command)
    }

    fn toolchain(&self, _checkout: &Path, _dir: &Path) -> Vec<PathBuf> {
        let home = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java"));
        super::on_path(&["java", "mvn", "gradle"]).into_iter().chain(home).collect()
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let (finished, report) = run_and_collect(run)?;
        let report = report.unwrap_or_else(|| match console::broken_line(&finished.output) {
            Some(line) if !finished.exit.succeeded() && !console::lacks_program(&finished) => {
                Report::with_problem(RunProblem::BuildFailed(line.to_owned()))
            }
            _ => run.without_report(&finished),
        });
        Ok(run.with_provenance(report))
    }
}

/// Runs the suite's command, and reads the reports that this run wrote.
pub(super) fn run_and_collect(run: &mut Run<'_>) -> Result<(Finished, Option<Report>)> {
    python::isolate(run);
    script::preload(run, &script::Rewrite::default())?;
    let before: HashMap<PathBuf, String> =
        candidates(run)?.into_iter().map(|path| (path.clone(), store::stamp(&path))).collect();
    let finished = run.test(&run.command_or("false"))?;
    let mut report = Report { is_whole: true, ..Report::default() };
    let mut any = false;
    for path in candidates(run)?.iter().filter(|path| before.get(*path) != Some(&store::stamp(path))) {
        let text = match limit::REPORT.read(path) {
            Err(error) if error.kind() == ErrorKind::FileTooLarge && !starts_as_report(path)? => continue,
            bytes => bom::decode(&bytes?),
        };
        if text.contains("<testsuite") {
            any = true;
            match cases(&text) {
                Ok(cases) => cases.iter().for_each(|case| report.add(case.id(run), case.result(run))),
                Err(error) => {
                    let name = run.unit(&path.to_string_lossy());
                    report.problem = Some(RunProblem::NoReport(format!("{name} is not whole XML: {error}")));
                }
            }
        }
    }
    let report = match any {
        true if report.results.is_empty() && !finished.exit.succeeded() && report.problem.is_none() => None,
        true => Some(report.reconcile(run, finished.exit, &finished.output)),
        false => None,
    };
    Ok((finished, report))
}

/// Tests may write large XML of their own.
fn starts_as_report(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    fs_err::File::open(path)?.take(64 << 10).read_to_end(&mut start)?;
    Ok(bom::decode(&start).contains("<testsuite"))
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
        |entry: &walkdir::DirEntry| entry.file_name() == "node_modules" || entry.file_name() == ".venv";
    let entries = starts.into_iter().flat_map(|start| {
        walkdir::WalkDir::new(start)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_dependency(entry))
    });
    let is_wanted = |path: &PathBuf| match (&wanted, path.strip_prefix(run.dir())) {
        (Some(globs), Ok(below)) => globs.matches(below),
        // A build copies fixtures that look like reports.
        _ => {
            path.extension().is_some_and(|it| it == "xml")
                && !path.iter().any(|it| it == "test-classes" || it == "resources")
        }
    };
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    Ok(files.map(walkdir::DirEntry::into_path).filter(is_wanted).collect())
}

#[derive(Default)]
pub(super) struct Case {
    pub(super) file: String,
    /// The suites around it, outermost first.
    pub(super) groups: Vec<String>,
    pub(super) name: String,
    class: String,
    pub(super) is_skipped: bool,
    pub(super) problem: Option<Problem>,
}

pub(super) struct Problem {
    /// `<error>`, as opposed to `<failure>`.
    is_error: bool,
    pub(super) kind: String,
    pub(super) message: String,
    pub(super) trace: String,
}

pub(super) fn cases(xml: &str) -> Result<Vec<Case>, roxmltree::Error> {
    let attribute = |node: Node<'_, '_>, name| node.attribute(name).unwrap_or_default().to_owned();
    let case = |node: Node<'_, '_>| {
        let child = |names: &[&str]| node.children().find(|it| names.contains(&it.tag_name().name()));
        let suites = node.ancestors().filter(|it| it.has_tag_name("testsuite"));
        let mut groups: Vec<String> = suites.map(|suite| attribute(suite, "name")).collect();
        groups.reverse();
        Case {
            file: attribute(node, "file"),
            groups,
            name: attribute(node, "name"),
            class: attribute(node, "classname"),
            is_skipped: child(&["skipped"]).is_some()
                || matches!(node.attribute("status"), Some("notrun" | "disabled" | "skipped")),
            problem: child(&["failure", "error"]).map(|problem| Problem {
                is_error: problem.has_tag_name("error"),
                kind: attribute(problem, "type"),
                message: attribute(problem, "message"),
                trace: problem.text().unwrap_or_default().to_owned(),
            }),
        }
    };
    let document = Document::parse(bom::strip(xml).trim_start())?;
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

impl Case {
    fn id(&self, run: &Run<'_>) -> TestId {
        let unit = [&self.class, &self.file].into_iter().chain(self.groups.last()).find(|it| !it.is_empty());
        let unit = unit.map_or(".".to_owned(), |unit| unit.replace(&format!("{}/", run.root.display()), ""));
        TestId::new(unit, Some(&self.name).filter(|name| !name.is_empty()))
    }

    fn result(&self, run: &Run<'_>) -> TestResult {
        static NOT_THERE: LazyLock<Regex> = crate::pattern!(
            r"\b(NoSuch(Method|Field)(Error|Exception)|NoClassDefFoundError|ClassNotFoundException|AbstractMethodError|ExceptionInInitializerError|ParameterResolutionException|ImportError|ModuleNotFoundError|LoadError|ArgumentCountError)$"
        );
        let Some(problem) = &self.problem else {
            return TestResult::new(if self.is_skipped { Outcome::Skipped } else { Outcome::Passed }, "");
        };
        let Problem { kind, message, trace, is_error } = problem;
        let summary = if message.is_empty() { trace.as_str() } else { message.as_str() };
        let known =
            python::console_errors(run, trace).pop().or_else(|| script::console_errors(run, trace).pop());
        let never_started = self.name.is_empty()
            || self.name == "initializationError"
            || message == "collection failure"
            || message.starts_with("failed on setup")
            || message.starts_with("Unresolved compilation");
        let outcome = if NOT_THERE.is_match(kind) || *is_error && never_started {
            Outcome::Broken
        } else if kind.ends_with("TimeoutException") || kind.ends_with("TestTimedOutException") {
            Outcome::TimedOut
        } else if kind.contains("Assertion") {
            Outcome::Failed
        } else {
            known.map_or(Outcome::Failed, |error| error.outcome)
        };
        TestResult::new(outcome, summary)
    }
}
