//! Reading what our Ruby helper recorded, and naming each test as its source does.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;

use crate::lang::ANY_TEXT;
use crate::process::Exit;
use crate::runner::contract::Run;
use crate::runner::errors::ruby::Raised;
use crate::runner::failure::{ErrorKind, Failure, Phase};
use crate::runner::report::{Report, RunProblem, TestResult};
use crate::test_id::TestId;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub(super) status: String,
    /// It is the same at the start and the end of one run of a test.
    key: String,
    file: String,
    /// It is 0 for a test that is written in another file, or shared.
    line: usize,
    /// As the runner has them.
    names: Vec<String>,
    seconds: f64,
    error: Raised,
    /// The numbers of watched files, and lines.
    pub(super) places: Vec<(usize, usize)>,
}

pub(super) struct Records {
    pub(super) all: Vec<Record>,
    /// Each test that started, with its time and the place of its last record, in the order of those.
    pub(super) tests: Vec<(TestId, Duration, usize)>,
    report: Report,
}

impl Records {
    pub(super) fn read(run: &Run<'_>, exit: Exit) -> Self {
        let all: Vec<Record> = run.records("tests.jsonl");
        let last = BTreeMap::from_iter(
            all.iter().zip(0..).filter(|it| !it.0.key.is_empty()).map(|(it, at)| (&it.key, at)),
        );
        // Tests that share a name are numbered, and must be so alike in any random order.
        let mut last = Vec::<usize>::from_iter(last.into_values());
        last.sort_by_key(|&at| (&all[at].file, all[at].line, &all[at].names));
        let (mut report, mut tests, mut files) = (Report::default(), Vec::new(), HashMap::new());
        for at in last {
            let record = &all[at];
            let in_file = files.entry(&record.file).or_insert_with(|| {
                run.in_tree(&record.file)
                    .and_then(|path| run.source(&path))
                    .map(|it| it.test_lines())
                    .unwrap_or_default()
            });
            let source = in_file.iter().find(|(_, lines)| lines.contains(&record.line));
            let names = match source {
                Some((names, _)) if names.iter().any(|it| it.contains(ANY_TEXT)) => {
                    [&names[..], &[record.names.join(" ")]].concat()
                }
                Some((names, _)) => names.clone(),
                None => record.names.clone(),
            };
            let id = report.unused_name(TestId::new(run.unit(&record.file), names));
            report.add(id.clone(), record.result(run, source.map(|it| &it.1), exit));
            tests.push((id, Duration::try_from_secs_f64(record.seconds).unwrap_or_default(), at));
        }
        for record in all.iter().filter(|it| it.status == "broken") {
            report.add(TestId::of_unit(run.unit(&record.file)), record.error.facts(run).while_loading());
        }
        tests.sort_by_key(|(.., at)| *at);
        Self { all, tests, report }
    }

    pub(super) fn count(&self, status: &str) -> usize {
        self.all.iter().filter(|record| record.status == status).count()
    }

    /// `None` if no runner that we know was started.
    pub(super) fn report(&self, exit: Exit) -> Option<Report> {
        let is_cut_short = self.count("finished") < self.count("began") && exit != Exit::TimedOut;
        let problem =
            is_cut_short.then(|| RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()));
        (self.count("began") > 0 || !self.report.results.is_empty())
            .then(|| Report { problem, ..self.report.clone() })
    }
}

impl Record {
    /// `lines` are those of the test in its file.
    fn result(&self, run: &Run<'_>, lines: Option<&RangeInclusive<usize>>, exit: Exit) -> TestResult {
        let is_in_test = |lines: &RangeInclusive<usize>| {
            self.error
                .frames
                .iter()
                .any(|(file, line, _)| lines.contains(line) && run.unit(file) == run.unit(&self.file))
        };
        match self.status.as_str() {
            "passed" => TestResult::passed(),
            "skipped" => TestResult::skipped(),
            "failed" if lines.is_none_or(is_in_test) => self.error.facts(run).into(),
            "failed" => Failure { phase: Phase::Fixture, ..self.error.facts(run) }.into(),
            _ if exit == Exit::TimedOut => {
                Failure::new(ErrorKind::Timeout, "it was still running at the time limit").into()
            }
            _ => Failure::new(ErrorKind::ProcessEnded, "the process ended during this test").into(),
        }
    }
}
