//! Reading TAP, which bats, tape, AVA and Perl's tests print.

use std::sync::LazyLock;

use regex::Regex;

use super::contract::Run;
use super::failure::{ErrorKind, Failure, Verdict, decide};
use super::output::Printed;
use super::report::{Report, TestResult};
use super::{console, errors, output};
use crate::process::{Exit, Finished};
use crate::test_id::TestId;

/// Makes `prove` and AVA print TAP, which they do only when they are asked to.
pub(super) fn asking_for_it(command: &str) -> String {
    static QUIET: LazyLock<Regex> =
        crate::pattern!(r"(?m)((?:^|[;&|(]|\bnpx|\bexec)\s*(?:\S*/)?)(prove|ava)(\s|$)");
    let with_option = |found: &regex::Captures<'_>| {
        let option = if &found[2] == "ava" { "--tap" } else { "--verbose" };
        format!("{}{} {option}{}", &found[1], &found[2], &found[3])
    };
    QUIET.replace_all(command, with_option).into_owned()
}

/// One run of TAP: all of a command's, or that of one file.
#[derive(Default)]
struct Stream {
    /// The file that `prove` names before it.
    file: Option<String>,
    planned: Option<usize>,
    has_version: bool,
    has_bailed_out: bool,
    points: Vec<Point>,
    /// The comment with which tape starts a test. Each of its checks is a point.
    heading: Option<String>,
    /// What was printed since the last point, or since that heading.
    last_words: String,
}

struct Point {
    name: String,
    is_one_of_many: bool,
    has_failed: bool,
    is_skipped: bool,
    text: String,
}

fn streams(text: &str) -> Vec<Stream> {
    static POINT: LazyLock<Regex> = crate::pattern!(
        r"^(?<not>not )?ok(?: (?<number>\d+))?(?:$| (?:- )?(?<name>.*?) ?(?<directive>\# ?(?i:skip|todo)\b.*)?$)"
    );
    static PLAN: LazyLock<Regex> = crate::pattern!(r"^1\.\.(\d+)\s*(#.*)?$");
    static FILE: LazyLock<Regex> = crate::pattern!(r"^(\S+\.\w+) \.\.+ ?(.*)$");
    static TIME: LazyLock<Regex> = crate::pattern!(r"( in \d+ms| # time=\S+| \(\d[\d.]*m?s\))$");
    static TOTAL: LazyLock<Regex> = crate::pattern!(r"^(Subtest|(tests|pass|fail|skip|todo|ok)\b\s*\d*$)");
    let mut all = vec![Stream::default()];
    for line in text.lines() {
        let (file, is_version) = (FILE.captures(line), line.starts_with("TAP version "));
        let line = file.as_ref().map_or(line, |it| it.get(2).map_or("", |rest| rest.as_str()));
        let is_second_plan = PLAN.is_match(line) && all.last().is_some_and(|it| it.planned.is_some());
        if file.is_some()
            || is_second_plan
            || is_version && all.last().is_some_and(|it| !it.points.is_empty())
        {
            all.push(Stream { file: file.map(|it| it[1].to_owned()), ..Stream::default() });
        }
        let Some(stream) = all.last_mut() else { continue };
        // `prove` ends a file that passes with an "ok" of its own.
        let is_verdict = stream.file.is_some() && line == "ok";
        if let Some(found) = POINT.captures(line).filter(|_| !is_verdict) {
            let own = found.name("name").map(|it| TIME.replace(it.as_str(), "")).filter(|it| !it.is_empty());
            stream.points.push(Point {
                name: (stream.heading.clone().or(own.map(Into::into)))
                    .unwrap_or((stream.points.len() + 1).to_string()),
                is_one_of_many: stream.heading.is_some(),
                has_failed: found.name("not").is_some(),
                is_skipped: found.name("directive").is_some(),
                text: format!("{line}\n"),
            });
            stream.last_words.clear();
        } else if let Some(plan) = PLAN.captures(line) {
            stream.planned = plan[1].parse().ok();
        } else if let Some(heading) =
            line.strip_prefix("# ").filter(|it| stream.has_version && !TOTAL.is_match(it))
        {
            stream.heading = Some(heading.to_owned());
        } else {
            stream.has_version |= is_version;
            stream.has_bailed_out |= line.starts_with("Bail out!");
            stream.last_words.extend([line, "\n"]);
            stream.points.last_mut().into_iter().for_each(|point| point.text.extend([line, "\n"]));
        }
    }
    all.retain(|it| it.has_version || it.planned.is_some() || it.file.is_some());
    all
}

/// The tests in what a command printed; `None` if that has no TAP with a test in it.
pub(super) fn report(run: &Run<'_>, printed: &Printed, finished: &Finished) -> Option<Report> {
    let streams = streams(&printed.text());
    let mut report = Report { is_whole: true, ..Report::default() };
    for stream in streams.iter().filter(|_| streams.iter().any(|it| !it.points.is_empty())) {
        let unit = run.unit(stream.file.as_deref().unwrap_or_default());
        let is_whole = stream.planned == Some(stream.points.len()) && !stream.has_bailed_out;
        let tests = stream.points.chunk_by(|one, next| one.is_one_of_many && one.name == next.name);
        for points in tests {
            let result = match points.iter().find(|it| it.has_failed && !it.is_skipped) {
                Some(point) => failure(run, &point.text).into(),
                // The test that was running when the process ended has not passed.
                None if !is_whole && stream.heading.as_ref() == Some(&points[0].name) => continue,
                None if points.iter().all(|it| it.is_skipped) => TestResult::skipped(),
                None => TestResult::passed(),
            };
            report.add(TestId::new(&unit, [&points[0].name]), result);
        }
        if !is_whole && finished.exit != Exit::TimedOut {
            let cause = console::failure(run, &stream.last_words);
            let is_understood = cause.kind != ErrorKind::Unexplained && decide(&cause) == Verdict::Failed;
            if let Some(test) = stream.heading.as_ref().filter(|_| is_understood) {
                report.results.entry(TestId::new(&unit, [test])).or_insert(cause.clone().into());
            }
            let why = format!("its tests ended early: {}", cause.message);
            report.results.insert(TestId::of_unit(&unit), Failure::to_load(&why).into());
        }
    }
    (!report.results.is_empty()).then(|| run.reconcile(report, finished))
}

/// Judges a failed point by what is printed below it.
fn failure(run: &Run<'_>, text: &str) -> Failure {
    static MISSING: LazyLock<Regex> =
        crate::pattern!(r"command not found|failed with status 12[67]\b|Undefined subroutine|Can't locate ");
    let lines = text.lines().map(|line| line.trim_start_matches(['#', ' ']));
    let plain = Vec::from_iter(lines.filter(|line| !["---", "..."].contains(line))).join("\n");
    if MISSING.is_match(text) || output::broken_line(&plain).is_some() {
        return Failure::to_load(&plain);
    }
    // Even a comparison may have failed for want of a name, as when a shell ran a function that is not there.
    let known = errors::printed(run, text).into_iter().find(|it| decide(it) != Verdict::Failed);
    known.unwrap_or_else(|| Failure::new(ErrorKind::Unexplained, &plain))
}
