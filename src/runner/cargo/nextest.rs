//! `cargo nextest run`, read from its JUnit report.

use std::path::PathBuf;

use anyhow::Result;

use super::invocation::{Invocation, Options};
use super::libtest;
use super::plan::{Part, holds};
use super::targets::{Target, TargetKind};
use crate::limit;
use crate::process::Exit;
use crate::runner::contract::{Run, Shuffle};
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::junit_xml::{self, Case, Problem};
use crate::runner::report::Report;
use crate::store;
use crate::test_id::{ANY_TEXT, TestId};

const FILTERSETS: &str = "-E --filterset --filter-expr";
/// How nextest exits when no test is left to run.
const NO_TESTS: Exit = Exit::Code(4);
/// Tests of a higher priority start earlier.
const PRIORITIES: std::ops::RangeInclusive<i32> = -100..=100;

pub(super) fn test(run: &mut Run<'_>, call: &Invocation, part: &Part, targets: &[Target]) -> Result<Report> {
    let mut options = narrowed(&call.options, &part.filters);
    let (settings, file) = settings(run, call, targets);
    let settings = run.write_helper("nextest.toml", &settings)?;
    options.add("--tool-config-file", format!("git-stdd:{}", settings.display()));
    if run.options.shuffle.is_some() {
        options = options.without("-j --jobs --test-threads --retries");
        options.add("--test-threads", "1");
        options.add("--retries", "0");
    }
    let pace = if run.options.stops_early { "--fail-fast" } else { "--no-fail-fast" };
    store::remove(&file)?;
    let Invocation { cargo, harness, launching, .. } = call;
    let finished =
        run.test(&format!("{cargo}nextest run {pace} {options} {launching} {} -- {harness}", part.targets))?;
    if finished.exit == NO_TESTS {
        return Ok(Report::default());
    }
    let Some(Ok(cases)) = limit::REPORT.read_if_there(&file)?.map(|bytes| junit_xml::cases(&bytes)) else {
        return Ok(run.without_report(&finished));
    };
    let mut report = Report::default();
    for case in &cases {
        let Some(target) = targets.iter().find(|target| binary_id(target) == case.class) else { continue };
        let result = case.problem.as_ref().map_or(case.without_problem(), |it| failure(run, case, it).into());
        report.add(TestId::new(&target.root, case.name.split("::")), result);
    }
    Ok(run.reconcile(report, &finished))
}

/// Nextest runs what any one filterset matches, so the project's and ours become one.
fn narrowed(options: &Options, names: &[String]) -> Options {
    if names.is_empty() {
        return options.clone();
    }
    let any = |sets: Vec<String>| (!sets.is_empty()).then(|| format!("({})", sets.join(" | ")));
    let theirs = any(options.values(FILTERSETS).iter().map(|set| format!("({set})")).collect());
    let ours = any(names.iter().map(|name| format!("test(/{}/)", pattern(name))).collect());
    let mut options = options.without(FILTERSETS);
    options.add("-E", Vec::from_iter(theirs.into_iter().chain(ours)).join(" & "));
    options
}

fn pattern(name: &str) -> String {
    regex::escape(name).replace('/', r"\/").replace(ANY_TEXT, ".*")
}

/// Writes settings that rank below the project's own. Also says where the report will be.
fn settings(run: &Run<'_>, call: &Invocation, targets: &[Target]) -> (String, PathBuf) {
    let given = |names: &str| call.options.values(names).pop().map(str::to_owned);
    let variable = run.environment.get("NEXTEST_PROFILE").map(|it| it.to_string_lossy().into_owned());
    let profile = given("-P --profile").or(variable).unwrap_or("default".to_owned());
    let theirs = run.dir().join(given("--config-file").unwrap_or(".config/nextest.toml".to_owned()));
    let theirs = toml::Value::Table(run.read(theirs).parse().unwrap_or_default());
    let setting = |keys: &[&str]| keys.iter().try_fold(&theirs, |table, key| table.get(key))?.as_str();
    let path = [&profile, "default"].into_iter().find_map(|it| setting(&["profile", it, "junit", "path"]));
    let path = path.map_or(run.scratch.join("nextest.xml"), PathBuf::from);
    let file =
        run.dir().join(setting(&["store", "dir"]).unwrap_or("target/nextest")).join(&profile).join(&path);
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let mut text =
        format!("[profile.{}.junit]\npath = {}\n", quoted(&profile), quoted(&path.to_string_lossy()));
    let order = run.options.shuffle.map(|shuffle| in_order(run, targets, shuffle)).unwrap_or_default();
    for (filter, priority) in order.iter().zip(PRIORITIES.cycle()) {
        text +=
            &format!("[[profile.default.overrides]]\nfilter = {}\npriority = {priority}\n", quoted(filter));
    }
    (text, file)
}

/// A filterset for each selected test, in the order of the shuffle.
fn in_order(run: &Run<'_>, targets: &[Target], shuffle: Shuffle) -> Vec<String> {
    let mut filters = Vec::new();
    for test in run.selected().unwrap_or_default() {
        for target in targets.iter().filter(|target| holds(target, test)) {
            let modules = libtest::modules(&target.root, &test.path).unwrap_or_default();
            let name = pattern(&[modules, test.names.clone()].concat().join("::"));
            filters.push(format!("binary_id(={}) & test(/^{name}($|::)/)", binary_id(target)));
        }
    }
    filters.sort_by_cached_key(|filter| store::sha256(format!("{} {filter}", shuffle.seed)));
    if shuffle.is_reversed {
        filters.reverse();
    }
    filters
}

fn binary_id(target: &Target) -> String {
    match target.kind {
        TargetKind::Lib => target.package_name.clone(),
        TargetKind::Test => format!("{}::{}", target.package_name, target.name),
        kind => format!("{}::{}/{}", target.package_name, kind.name(), target.name),
    }
}

fn failure(run: &Run<'_>, case: &Case, problem: &Problem) -> Failure {
    let Problem { kind, message, trace, is_error } = problem;
    if kind.contains("timeout") {
        Failure::new(ErrorKind::Timeout, kind)
    } else if *is_error || message.contains("(SIGKILL)") || message.contains("(SIGTERM)") {
        Failure::new(ErrorKind::Unrecognised, &format!("{kind}: {message}"))
    } else {
        let lines = Vec::from_iter(if trace.is_empty() { kind } else { trace }.lines());
        libtest::failure(run, &case.name, &lines, &case.errors)
    }
}
