//! What Maven and Gradle share: finding them, running them around tests that do not compile, and naming results.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::reach;
use crate::lang::Language;
use crate::process::Exit;
use crate::runner::contract::{Capabilities, Platform, Run, Runner, Suite};
use crate::runner::failure::Failure;
use crate::runner::junit::{self, Written};
use crate::runner::junit_xml::Case;
use crate::runner::jvm_classes::{self, Classes};
use crate::runner::output;
use crate::runner::project::{Project, folders_with};
use crate::runner::report::{Report, RunProblem};
use crate::runner::shell::join;
use crate::test_id::TestId;

/// One test that does not compile can keep the compiler from seeing that another does not.
const MOST_BUILDS: usize = 5;

pub(super) static JVM: Platform = Platform {
    language: Some(Language::JAVA),
    capabilities: Capabilities { names_tests: true, shows_reach: true, ..Capabilities::NONE },
    manifest: "",
    detect: |_, _| Ok(Vec::new()),
    programs: &["java", "mvn", "gradle"],
    installed: |_, _| {
        Vec::from_iter(std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java")))
    },
    serve: None,
};

/// Gets the sandbox ready, and gives the options that run only the tests in these files, or else all. It also
/// says whether they run fewer than all.
type Prepare = fn(&mut Run<'_>, Option<&[PathBuf]>) -> Result<(Vec<String>, bool)>;

/// What differs between the build tools.
pub(super) struct Tool {
    pub(super) program: &'static str,
    /// The files that make a folder the top of a build.
    pub(super) manifests: &'static [&'static str],
    pub(super) usual_arguments: &'static str,
    pub(super) prepare: Prepare,
    /// The cases that our options had the tool record, each with the folder of its module.
    pub(super) recorded: fn(&Run<'_>) -> Vec<(PathBuf, Case)>,
}

impl Tool {
    /// Prefers the wrapper, which may lie above the suite.
    fn usual_command(&self, files: &crate::git::Files, dir: &Path) -> String {
        let height = dir.ancestors().position(|it| files.contains(it.join(format!("{}w", self.program))));
        let wrapper = height.map(|it| format!("sh ./{}{}w", "../".repeat(it), self.program));
        format!("{} {}", wrapper.as_deref().unwrap_or(self.program), self.usual_arguments)
    }
}

/// Finds the outermost builds of a tool, but for those in or below a folder with the manifest of a `rival`.
pub(super) fn detect(
    project: &Project<'_>,
    runner: &'static Runner,
    tool: &Tool,
    rival: Option<&str>,
) -> Vec<Suite> {
    let mut tops = Vec::from_iter(tool.manifests.iter().flat_map(|name| folders_with(&project.files, name)));
    tops.sort();
    tops.dedup_by(|inner, outer| inner.starts_with(outer));
    let is_taken = |dir: &Path| {
        rival.is_some_and(|name| dir.ancestors().any(|it| project.files.contains(it.join(name))))
    };
    let suite = |dir: &PathBuf| Suite::new(runner, dir, Some(tool.usual_command(&project.files, dir)));
    tops.iter().filter(|dir| !is_taken(dir)).map(suite).collect()
}

pub(super) fn run(run: &mut Run<'_>, tool: &Tool) -> Result<Report> {
    let files = run.selected().map(|tests| Vec::from_iter(tests.iter().map(|it| it.path.clone())));
    let (probes, mut left_out) = (reach::Probes::insert(run)?, Vec::new());
    let mut report = build_and_test(run, tool, files.as_deref())?;
    for _ in 1..MOST_BUILDS {
        // A test that does not compile would hide every other.
        let is_test = |(path, _): &(PathBuf, usize)| run.has_file(path) && !(run.is_production)(path);
        if report.compile_errors.is_empty() || !report.compile_errors.iter().all(is_test) {
            break;
        }
        for (path, _) in &report.compile_errors {
            if let Ok(text) = std::fs::read(run.root.join(path)) {
                fs_err::remove_file(run.root.join(path))?;
                left_out.push((path.clone(), text, report.problem.clone()));
            }
        }
        let is_left = |path: &PathBuf| run.root.join(path).exists();
        report = match &files {
            Some(files) if !files.iter().any(is_left) => Report::default(),
            _ => build_and_test(run, tool, files.as_deref())?,
        };
    }
    if !left_out.is_empty()
        && report.results.is_empty()
        && matches!(report.problem, Some(RunProblem::NoReport(_)))
    {
        report.problem = None;
    }
    for (path, text, problem) in left_out {
        fs_err::write(run.root.join(&path), text)?;
        let why = problem.map(|it| it.to_string()).unwrap_or_default();
        report.add(TestId::of_unit(path.to_string_lossy()), Failure::to_load(&why));
    }
    probes.read(run, &report)?;
    Ok(report)
}

/// Runs the suite's command once. It is narrowed to `files` only where it starts the tool itself.
pub(super) fn build_and_test(run: &mut Run<'_>, tool: &Tool, files: Option<&[PathBuf]>) -> Result<Report> {
    static START: LazyLock<Regex> = crate::pattern!(r"(^|[\s/;&|(])(mvn|gradle)w?\s");
    let command = run.command_or(&tool.usual_command(run.files, run.suite.dir()));
    let is_java = |path: &PathBuf| Language::of(path) == Some(Language::JAVA);
    let files = files.filter(|it| it.iter().all(is_java) && START.is_match(&command));
    let (options, is_narrowed) = (tool.prepare)(run, files)?;
    let command = START
        .replace_all(&command, |start: &regex::Captures<'_>| format!("{}{} ", &start[0], join(&options)));
    shuffle(run);
    let written = Written::so_far(run)?;
    let mut printed = output::Printed::default();
    let mut finished = run.test_watched(&command, &mut |bytes| printed.add(bytes))?;
    let printed = printed.text();
    let (mut cases, mut report) =
        ((tool.recorded)(run), Report { is_whole: !is_narrowed, ..Report::default() });
    let mut has_report = !cases.is_empty();
    if !has_report {
        for (path, own) in written.since(run, &mut report)? {
            let module = path
                .ancestors()
                .find(|it| it.ends_with("target") || it.ends_with("build"))
                .and_then(Path::parent);
            let module = module.and_then(|it| it.strip_prefix(run.root).ok()).unwrap_or(Path::new(""));
            cases.extend(own.into_iter().map(|case| (module.to_owned(), case)));
            has_report = true;
        }
    }
    let classes = Classes::of(run);
    for (module, mut own) in BTreeMap::from_iter(crate::memo::grouped(cases)) {
        let flickers = junit::settle_retries(&mut own, finished.exit.succeeded());
        let id = |case: &Case| classes.test(class_in(&classes, case), &case.name, &module);
        let result = |case: &Case| junit::result(run, &classes, jvm_classes::method_in(&case.name), case);
        own.iter().for_each(|case| report.add(id(case), result(case)));
        report
            .results
            .extend(flickers.iter().filter(|_| run.options.shuffle.is_some()).map(|it| (id(it), result(it))));
    }
    let errors = if finished.exit.succeeded() { Vec::new() } else { compile_errors(run, &printed) };
    let first_error = errors.first().map(|((path, line), why)| format!("{}:{line}: {why}", path.display()));
    report.compile_errors = Vec::from_iter(BTreeSet::from_iter(errors.into_iter().map(|(place, _)| place)));
    // Maven is told to go on after a failing test, so that later modules are tested too.
    if finished.exit.succeeded() && printed.contains("There are test failures") {
        finished.exit = Exit::Code(1);
    }
    let is_broken = !finished.exit.succeeded() && !output::lacks_program(&finished);
    Ok(
        match first_error
            .or(output::broken_line(&finished.output).filter(|_| is_broken && !has_report).map(Into::into))
        {
            Some(line) => Report { problem: Some(RunProblem::BuildFailed(line.into())), ..report },
            _ if has_report || is_narrowed && finished.exit.succeeded() => run.reconcile(report, &finished),
            _ => run.without_report(&finished),
        },
    )
}

/// Some versions of Surefire give a class's display name in its place. The suite around it has the real one.
fn class_in<'c>(classes: &Classes, case: &'c Case) -> &'c str {
    let mut names = [&case.class].into_iter().chain(case.groups.last());
    names.find(|it| classes.file(it, Path::new("")).is_some()).unwrap_or(&case.class)
}

/// Each error's file and line, and what is wrong there.
fn compile_errors(run: &Run<'_>, output: &str) -> Vec<((PathBuf, usize), String)> {
    static ERROR: LazyLock<Regex> = crate::pattern!(
        r"(?m)^(?:\[ERROR\] (/.+\.java):\[(\d+),\d+\]|\s*(/.+\.java):(\d+): error:) ?(.*(?:\n\s+symbol:.*)?)"
    );
    let error = |found: regex::Captures<'_>| {
        let (_, [path, line, why]) = found.extract();
        Some(((run.in_tree(path)?, line.parse().ok()?), Vec::from_iter(why.split_whitespace()).join(" ")))
    };
    ERROR.captures_iter(output).filter_map(error).collect()
}

/// Has JUnit 5 run classes and methods in a random order. JUnit 4 has no such setting.
fn shuffle(run: &mut Run<'_>) {
    let Some(shuffle) = run.options.shuffle else { return };
    let options = format!(
        "-Djunit.jupiter.testmethod.order.default=org.junit.jupiter.api.MethodOrderer$Random \
         -Djunit.jupiter.testclass.order.default=org.junit.jupiter.api.ClassOrderer$Random \
         -Djunit.jupiter.execution.order.random.seed={}",
        shuffle.own_seed()
    );
    run.environment.prepend("JAVA_TOOL_OPTIONS", options, " ");
}
