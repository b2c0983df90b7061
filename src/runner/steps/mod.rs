//! Running the project's own command, whatever it wraps, and taking over each test step that it comes to.

mod stand_in;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use self::stand_in::{Reply, Request};
use super::contract::Run;
use super::failure::{ErrorKind, Failure};
use super::output::last_lines;
use super::report::{Outcome, Report, RunProblem};
use super::shell::{Environment, quote};
use crate::process::{Exit, Finished};
use crate::test_id::{Selection, SourceTest, TestId};

/// The unit for what a command does apart from its test steps, where that fails as well as a test.
const REST: &str = "the rest of the test command";

/// A program whose calls may be test steps.
pub(super) struct Tool {
    /// Its name, and then those of its linters.
    pub(super) programs: &'static [&'static str],
    /// The status that it exits with when a test fails.
    pub(super) failure_code: i32,
}

/// Deals with one call. The run has that call's folder and variables.
pub(super) type Take<'t> = &'t mut dyn FnMut(&mut Run<'_>, &Call<'_>) -> Result<Action>;

pub(super) struct Call<'a> {
    pub(super) program: &'a str,
    pub(super) arguments: &'a [String],
    /// Shell text that starts the program.
    pub(super) start: String,
    /// A `PATH` under which the calls that this one leads to are seen too.
    pub(super) watched_path: Option<&'a str>,
}

pub(super) enum Action {
    /// It is no test step, and runs as it is.
    Leave,
    /// It is no test step, and this shell text runs in its place.
    Instead(String),
    /// It ran these tests, and its caller gets this output.
    Tested(Report, String),
}

impl Action {
    /// A linter's opinion of a reverted or mutated tree says nothing, and would keep the tests from running.
    pub(super) fn skip_linter() -> Self {
        Self::Instead("true".to_owned())
    }
}

pub(super) enum Observed {
    Steps(Report),
    /// The command ran, and no test step of it came to us.
    Unseen(Finished),
}

pub(super) fn observe(run: &mut Run<'_>, command: &str, tool: &Tool, take: Take<'_>) -> Result<Observed> {
    if let Some((start, arguments)) = plain_call(command, tool.programs[0]) {
        let call = Call { program: tool.programs[0], arguments: &arguments, start, watched_path: None };
        if let Action::Tested(report, _) = take(run, &call)? {
            return Ok(Observed::Steps(report));
        }
    }
    let mut steps = Steps { tool, take, all: Vec::new(), own_time: Duration::ZERO };
    let observed = match run.selected().is_some_and(|tests| tests.contains(&SourceTest::whole_file(REST))) {
        true => steps.observe_whole(run, command)?,
        false => steps.observe(run, command)?,
    };
    run.spent += steps.own_time;
    Ok(observed)
}

pub(super) fn is_one_call(command: &str, tool: &Tool) -> bool {
    plain_call(command, tool.programs[0]).is_some()
}

/// Reads a command that is one call of `program` and needs no shell, and so no stand-in either.
fn plain_call(command: &str, program: &str) -> Option<(String, Vec<String>)> {
    let needs_shell = command.contains(|it| "&|;<>$`\n*?[{(~".contains(it));
    let mut words = shlex::split(command).filter(|_| !needs_shell)?.into_iter();
    let first = words.next().filter(|word| Path::new(word).ends_with(program) && !word.contains('='))?;
    Some((quote(first), words.collect()))
}

struct Step {
    dir: PathBuf,
    arguments: Vec<String>,
    report: Report,
    output: String,
    is_piped: bool,
}

impl Step {
    fn has_failed(&self) -> bool {
        self.report.problem.is_some() || self.report.failures().next().is_some()
    }
}

struct Steps<'t> {
    tool: &'t Tool,
    take: Take<'t>,
    all: Vec<Step>,
    /// What the command took apart from its test steps.
    own_time: Duration,
}

impl Steps<'_> {
    fn observe(&mut self, run: &mut Run<'_>, command: &str) -> Result<Observed> {
        let mut finished = self.run_once(run, command, false)?;
        let has_stopped = matches!(finished.exit, Exit::Code(1..));
        let has_failed = self.all.iter().any(Step::has_failed);
        let is_narrowed = run.selected().is_some();
        if self.all.is_empty() {
            return Ok(Observed::Unseen(finished));
        } else if has_stopped && !has_failed && is_narrowed {
            // What follows the tests may need them all, as a threshold of coverage does.
            return self.observe_whole(run, command);
        }
        let goes_on = has_stopped && has_failed && !run.options.stops_early && run.spent < run.timeout;
        if goes_on {
            finished = self.run_once(run, command, true)?;
        }
        // A program that reads a failed step's output may fail for that reason alone.
        let is_read = self.all.iter().any(|step| step.has_failed() && step.is_piped);
        let allows_retries = !has_stopped && run.options.shuffle.is_none();
        let mut report = combine(self.all.drain(..).map(|step| step.report), allows_retries);
        match finished.exit {
            Exit::Code(0) => {}
            Exit::TimedOut => _ = report.problem.get_or_insert(RunProblem::TimedOut(run.timeout.as_secs())),
            _ if !has_failed && report.failures().next().is_none() => {
                report.problem.get_or_insert(RunProblem::FailedOutsideTests(last_lines(&finished.output)));
            }
            _ if goes_on && !is_narrowed && !is_read => {
                let said = last_lines(&finished.output);
                report.add(TestId::of_unit(REST), Failure::new(ErrorKind::Unrecognised, said.unredacted()));
            }
            _ => {}
        }
        Ok(Observed::Steps(report))
    }

    fn observe_whole(&mut self, run: &mut Run<'_>, command: &str) -> Result<Observed> {
        self.all.clear();
        let observed = run.within(&run.dir(), run.environment.clone(), |run| {
            run.selection = &Selection::All;
            self.observe(run, command)
        })?;
        Ok(match observed {
            Observed::Steps(report) => Observed::Steps(Report { is_whole: true, ..report }),
            unseen => unseen,
        })
    }

    /// Runs the command. A step that has run already is not run again. With `hides_failures` each step seems to
    /// pass, so that the command comes to the steps behind one that failed.
    fn run_once(&mut self, run: &mut Run<'_>, command: &str, hides_failures: bool) -> Result<Finished> {
        let mut unrepeated = Vec::from_iter(0..self.all.len());
        let (finished, took) = stand_in::watch(run, command, self.tool.programs, &mut |run, request| {
            if run.options.stops_early && self.all.iter().any(Step::has_failed) {
                return Ok(Reply::Exit { code: self.tool.failure_code, output: String::new() });
            }
            let is_same = |step: &Step| step.dir == request.dir && step.arguments == request.arguments;
            let index = match unrepeated.iter().position(|index| is_same(&self.all[*index])) {
                Some(at) => unrepeated.remove(at),
                None => match self.take(run, &request)? {
                    Action::Leave => return Ok(Reply::Proceed),
                    Action::Instead(text) => return Ok(Reply::Instead(text)),
                    Action::Tested(report, output) => {
                        let Request { dir, arguments, is_piped, .. } = request;
                        self.all.push(Step { dir, arguments, report, output, is_piped });
                        self.all.len() - 1
                    }
                },
            };
            let step = &self.all[index];
            Ok(match step.has_failed() {
                true if hides_failures => Reply::Exit { code: 0, output: String::new() },
                true => Reply::Exit { code: self.tool.failure_code, output: step.output.clone() },
                false => Reply::Exit { code: 0, output: step.output.clone() },
            })
        })?;
        self.own_time += took;
        Ok(finished)
    }

    fn take(&mut self, run: &mut Run<'_>, request: &Request) -> Result<Action> {
        // Tests elsewhere are not those of this tree.
        if !request.dir.starts_with(run.root) {
            return Ok(Action::Leave);
        }
        let call = Call {
            program: &request.program,
            arguments: &request.arguments,
            start: format!("{}{}", request.limits, request.program),
            watched_path: Some(&request.watched_path),
        };
        run.within(&request.dir, request.environment.clone(), |run| (self.take)(run, &call))
    }
}

/// Makes one report of the steps' own. A test that runs in several has a result from each.
pub(super) fn combine(reports: impl Iterator<Item = Report>, allows_retries: bool) -> Report {
    let mut all = Report::default();
    for report in reports {
        for (id, result) in report.results {
            match (all.results.get(&id).map(|earlier| earlier.outcome), result.outcome) {
                (Some(_), Outcome::Skipped) => {}
                (Some(Outcome::Skipped), _) => _ = all.results.insert(id, result),
                (Some(earlier), Outcome::Passed) if earlier.is_failure() && allows_retries => {
                    all.results.insert(id, result);
                }
                _ => all.add(id, result),
            }
        }
        all.problem = all.problem.or(report.problem);
        all.compile_errors.extend(report.compile_errors);
        all.shuffles.extend(report.shuffles);
    }
    all
}

impl Run<'_> {
    /// Does `work` in another folder of the tree, and with other variables.
    pub(super) fn within<T>(
        &mut self,
        dir: &Path,
        environment: Environment,
        work: impl FnOnce(&mut Run<'_>) -> T,
    ) -> T {
        let mut suite = self.suite.clone();
        suite.settings.dir = dir.strip_prefix(self.root).unwrap_or(self.suite.dir()).to_owned();
        let (transcript, error_scanner) = (self.transcript.take(), std::mem::take(&mut self.error_scanner));
        let reach = std::mem::take(&mut self.reach);
        let mut inner = Run { suite: &suite, environment, transcript, error_scanner, reach, ..*self };
        let result = work(&mut inner);
        (self.transcript, self.error_scanner) = (inner.transcript, inner.error_scanner);
        (self.spent, self.peak_memory, self.reach) = (inner.spent, inner.peak_memory, inner.reach);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Failed, Passed, Skipped};
    use super::*;
    use crate::runner::TestResult;

    #[test]
    fn a_pass_replaces_a_failure_only_where_the_command_accepts_it() {
        for (outcomes, allows_retries, expected) in [
            ([Failed, Passed], true, &[Passed][..]),
            ([Failed, Passed], false, &[Failed, Passed]),
            ([Passed, Failed], true, &[Passed, Failed]),
            ([Skipped, Failed], true, &[Failed]),
            ([Failed, Skipped], true, &[Failed]),
        ] {
            let step = |outcome| Report {
                results: [(TestId::new("a", ["t"]), TestResult::new(outcome, ""))].into(),
                ..Report::default()
            };
            let report = combine(outcomes.map(step).into_iter(), allows_retries);
            assert_eq!(Vec::from_iter(report.results.values().map(|it| it.outcome)), expected);
        }
    }
}
