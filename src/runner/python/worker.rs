//! A worker for pytest and unittest: the project's own command, which waits and forks for each attempt.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::reach::{Layout, Place};
use super::records::{self, Record};
use super::{load_helpers, write_plan};
use crate::lang::Mutant;
use crate::process::{Conversation, Exit, Heard, Limits};
use crate::runner::contract::Run;
use crate::runner::reach::Reached;
use crate::runner::report::{Outcome, Report, RunProblem};
use crate::runner::worker::{Assignment, Session, Worker};
use crate::store;
use crate::test_id::TestId;

const HELPERS: [(&str, &str); 5] = [
    ("git_stdd_worker.py", include_str!("../assets/git_stdd_worker.py")),
    ("git_stdd_pytest_worker.py", include_str!("../assets/git_stdd_pytest_worker.py")),
    ("git_stdd_forks.py", include_str!("../assets/git_stdd_forks.py")),
    ("git_stdd_swap.py", include_str!("../assets/git_stdd_swap.py")),
    ("git_stdd_lines.py", include_str!("../assets/git_stdd_lines.py")),
];
/// How long the command has to clear up, as by dropping its test database.
const TIME_TO_END: Duration = Duration::from_secs(30);
/// Running this many quick tests costs about as much as a few forks that each collect their file.
const MOST_NEIGHBOURS: usize = 200;
const QUICK: Duration = Duration::from_millis(5);

#[derive(Clone, Default, Serialize)]
struct Request {
    /// Their places in the reach.
    tests: Vec<usize>,
    /// The place of the mutated file in [`Forks::files`].
    file: Option<usize>,
    acts_at_load: bool,
    stage: Option<usize>,
    seeks_caches: bool,
}

struct Answer {
    report: Report,
    /// The process that was forked, if it waits at a point before the tests are found.
    early_stage: Option<usize>,
}

struct Forks<'f, 'r> {
    run: &'f mut Run<'r>,
    assignment: Assignment<'f>,
    command: String,
    /// A mutant of each file.
    files: Vec<&'f Mutant<'f>>,
    /// Each test's place in the reach, and how many steps of the command run it.
    tests: HashMap<&'f TestId, (usize, usize)>,
    conversation: Option<Conversation>,
    /// The command cannot be a worker, or can be one no longer.
    is_given_up: bool,
    start_took: Duration,
    /// How many processes there are between attempts.
    processes: usize,
    /// Early stages, and the tests that have passed from them with no mutant.
    passing: BTreeSet<(usize, usize)>,
}

pub(super) fn serve(
    run: &mut Run<'_>,
    command: impl FnOnce(&mut Run<'_>) -> String,
    assignment: Assignment<'_>,
    session: Session<'_>,
) -> Result<()> {
    let mut files = assignment.mutants.to_vec();
    files.sort_by_key(|it| it.path());
    files.dedup_by_key(|it| it.path());
    // A filter may have made a file other than the text that its mutants are made from.
    let is_as_read = |it: &&Mutant<'_>| {
        let is_same = |text: Vec<u8>| text.lines().eq(it.source.bytes().lines());
        run.has_file(it.path()) && std::fs::read(run.root.join(it.path())).is_ok_and(is_same)
    };
    if !files.iter().all(is_as_read) {
        return Ok(());
    }
    let command = command(run);
    load_helpers(run)?;
    write_plan(run, &[])?;
    HELPERS.iter().try_for_each(|(name, text)| run.write_helper(name, text).map(drop))?;
    let in_sandbox = |path: &Path| run.root.join(path).to_string_lossy().into_owned();
    let paths = Vec::from_iter(files.iter().map(|it| in_sandbox(it.path())));
    let ids = || assignment.reach.tests.iter().map(|(id, _)| id);
    let places = Vec::from_iter(ids().map(|id| (in_sandbox(Path::new(&id.unit)), &id.names)));
    run.write_helper("mutated.json", &serde_json::to_string(&paths)?)?;
    run.write_helper("tests.json", &serde_json::to_string(&places)?)?;
    run.environment.set("GIT_STDD_WORKER", "1");
    let mut tests = HashMap::new();
    ids().enumerate().for_each(|(number, id)| tests.entry(id).or_insert((number, 0)).1 += 1);
    let mut forks = Forks {
        run,
        assignment,
        command,
        files,
        tests,
        conversation: None,
        is_given_up: false,
        start_took: Duration::ZERO,
        processes: 0,
        passing: BTreeSet::new(),
    };
    if forks.is_ready()? {
        session(&mut forks)?;
    }
    forks.let_end()
}

impl Forks<'_, '_> {
    /// Starts the command, unless it is waiting already.
    fn is_ready(&mut self) -> Result<bool> {
        if self.is_given_up || self.conversation.as_ref().is_some_and(|it| !it.has_ended()) {
            return Ok(!self.is_given_up);
        }
        self.conversation = None;
        ["served", "opened.jsonl"].iter().try_for_each(|name| store::remove(&self.run.scratch.join(name)))?;
        let started = Instant::now();
        let conversation = self.conversation.insert(self.run.converse(&self.command)?);
        self.is_given_up = conversation.hear(self.run.timeout.into())? != Heard::Line("ready".to_owned());
        (self.start_took, self.processes) = (started.elapsed(), conversation.processes());
        Ok(!self.is_given_up)
    }

    fn let_end(&mut self) -> Result<()> {
        let waiting = self.conversation.as_mut().filter(|it| !it.has_ended());
        waiting.map(|it| it.ask("quit", TIME_TO_END.into())).transpose().map(drop)
    }

    /// Does `work` with a mutant on disk.
    fn with_mutant<T>(
        &mut self,
        mutant: &Mutant<'_>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let path = self.run.root.join(mutant.path());
        let write = |text: &[u8]| -> Result<()> {
            // A child with none of our variables may have left bytecode, which it would trust.
            store::remove(&path.with_file_name("__pycache__"))?;
            Ok(fs_err::write(&path, text)?)
        };
        let original = fs_err::read(&path)?;
        write(&mutant.bytes())?;
        let result = work(self);
        write(&original).and(result)
    }

    /// `None` if no waiting process can answer.
    fn ask(&mut self, request: &Request, limits: Limits) -> Result<Option<Answer>> {
        let Some(conversation) = &mut self.conversation else { return Ok(None) };
        store::remove(&self.run.scratch.join("tests.jsonl"))?;
        self.run.write_helper("request.json", &serde_json::to_string(request)?)?;
        let (mut heard, mut early_stage) = (conversation.ask("try", limits)?, None);
        if let Heard::Line(line) = &heard
            && let Some(stage) = line.strip_prefix("early ")
        {
            early_stage = stage.parse().ok();
            let longer = |time: Duration| time + self.start_took * 3;
            heard = conversation.hear(Limits {
                time: longer(limits.time),
                busy: limits.busy.map(longer),
                ..limits
            })?;
        }
        let (exit, is_alone) = match &heard {
            Heard::TimedOut => (Exit::TimedOut, false),
            Heard::Ended => return Ok(None),
            Heard::Line(line) => match Vec::from_iter(line.split(' '))[..] {
                ["ended", code, company] => (Exit::Code(code.parse()?), company == "alone"),
                _ => {
                    self.is_given_up = line == "gone";
                    return Ok(None);
                }
            },
        };
        // A server that an attempt has left behind would answer the next one.
        if !is_alone && !conversation.comes_down_to(self.processes) {
            self.conversation = None;
        }
        Ok(Some(Answer { report: self.report(exit, limits), early_stage }))
    }

    fn report(&self, exit: Exit, limits: Limits) -> Report {
        let records: Vec<Record> = self.run.records("tests.jsonl");
        let report = Report { results: records::results(self.run, &records, exit), ..Report::default() };
        let has_finished = records.iter().any(|it| it.status == "finished");
        let problem = match exit {
            Exit::TimedOut => Some(RunProblem::TimedOut(limits.time.as_secs())),
            _ if !has_finished => {
                Some(RunProblem::StatusDisagrees("ended in the middle of the tests".to_owned()))
            }
            _ if exit.succeeded() == report.failures().next().is_some() => {
                Some(RunProblem::StatusDisagrees(format!("{exit}, which the tests do not explain")))
            }
            _ => None,
        };
        Report { problem, ..report }
    }

    /// An early stage collects only the files that are due, and a test may lean on another file's having been loaded.
    /// So a failure there counts only if that test passes from the same stage without the mutant.
    fn is_mutants_fault(
        &mut self,
        report: &Report,
        tests: &[usize],
        stage: usize,
        limits: Limits,
    ) -> Result<bool> {
        let all = &self.assignment.reach.tests;
        let broke = |test: &usize| report.failures().any(|(id, _)| id.contains(&all[*test].0));
        let place = tests.iter().position(broke).unwrap_or(0);
        let Some(&failed) = tests.get(place) else { return Ok(false) };
        // Its quick neighbours are likely to be asked about next.
        let is_neighbour = |it: &usize| {
            all[*it].0.unit == all[failed].0.unit
                && all[*it].1 < QUICK
                && !self.passing.contains(&(stage, *it))
        };
        let neighbours = tests.iter().copied().filter(is_neighbour).take(MOST_NEIGHBOURS);
        for tests in [Vec::from_iter([failed].into_iter().chain(neighbours)), tests[..=place].to_vec()] {
            let request = Request { tests, stage: Some(stage), ..Request::default() };
            if !self.passing.contains(&(stage, failed))
                && self.is_ready()?
                && let Some(Answer { report, .. }) = self.ask(&request, limits)?
            {
                let has_passed = |it: &&usize| report.outcome(&all[**it].0) == Some(Outcome::Passed);
                self.passing.extend(request.tests.iter().filter(has_passed).map(|it| (stage, *it)));
            }
        }
        Ok(self.passing.contains(&(stage, failed)))
    }

    fn numbers(&self, tests: &[&TestId]) -> Option<Vec<usize>> {
        tests.iter().map(|id| Some(self.tests.get(id)?.0)).collect()
    }
}

impl Worker for Forks<'_, '_> {
    fn attempt(
        &mut self,
        mutant: Option<usize>,
        tests: &[&TestId],
        limits: Limits,
    ) -> Result<Option<Report>> {
        let (Some(numbers), true) = (self.numbers(tests), self.is_ready()?) else { return Ok(None) };
        let mut request = Request { tests: numbers, ..Request::default() };
        let Some(mutant) = mutant.map(|number| self.assignment.mutants[number]) else {
            return Ok(self.ask(&request, limits)?.map(|it| it.report));
        };
        let reached = self.assignment.reach.at(mutant.path(), &mutant.mutation.range);
        request.acts_at_load = matches!(reached, Reached::Unknown | Reached::ForAll { at_load: true });
        request.file = self.files.iter().position(|it| it.path() == mutant.path());
        let answer = self.with_mutant(mutant, |forks| forks.ask(&request, limits))?;
        let Some(Answer { report, early_stage }) = answer else { return Ok(None) };
        let is_sure = match early_stage {
            // Only the command's first step is served, and a later one may run a test in another way.
            _ if report.problem.is_none() && report.failures().next().is_none() => {
                tests.iter().all(|id| self.tests[id].1 == 1)
            }
            Some(stage) => self.is_mutants_fault(&report, &request.tests, stage, limits)?,
            None => true,
        };
        Ok(is_sure.then_some(report))
    }

    fn cached_regions(&mut self, tests: &[&TestId], limits: Limits) -> Result<BTreeSet<(PathBuf, usize)>> {
        #[derive(Deserialize)]
        struct Cached {
            places: Vec<Place>,
        }
        store::remove(&self.run.scratch.join("cached.jsonl"))?;
        if let (Some(tests), true) = (self.numbers(tests), self.is_ready()?) {
            self.ask(&Request { tests, seeks_caches: true, ..Request::default() }, limits)?;
        }
        let (cached, mut regions) = (self.run.records::<Cached>("cached.jsonl").pop(), BTreeSet::new());
        for (file, mutant) in self.files.iter().enumerate() {
            let layout = Layout::of(mutant.source);
            let own = match &cached {
                Some(Cached { places }) => Vec::from_iter(
                    places.iter().filter(|it| it.0 == file).flat_map(|it| layout.regions(it.1)),
                ),
                // The tests could not be run twice, so any code may be under a cache.
                None => Vec::from_iter(0..mutant.source.regions().len()),
            };
            regions.extend(own.into_iter().map(|region| (layout.path.clone(), region)));
        }
        Ok(regions)
    }
}
