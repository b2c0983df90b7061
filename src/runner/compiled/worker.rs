//! A worker that builds all the mutants once, and then starts the test programs itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::recorder::{Purpose, Recorder, TestProgram, Toolchain};
use super::shared_build::{SharedBuild, Standing, choice_of, unviable};
use crate::process::{Exit, Finished, Limits};
use crate::runner::contract::Run;
use crate::runner::reach::Reached;
use crate::runner::report::Report;
use crate::runner::steps::{self, Action, Call};
use crate::runner::worker::{Assignment, Session, Worker};
use crate::test_id::{TestId, without_ordinal};

/// Each kind of error hides the kinds that the compiler looks for later, and each package those that use it.
const MOST_BUILDS: usize = 30;
/// More names might not fit on a command line.
const MOST_NAMES: usize = 1000;

/// `denies_unused` says whether the project may make an error of a name that nothing in a file uses.
pub(in crate::runner) fn serve(
    run: &mut Run<'_>,
    (command, toolchain): (&str, &Toolchain),
    denies_unused: &dyn Fn(&Path) -> bool,
    assignment: Assignment<'_>,
    session: Session<'_>,
) -> Result<()> {
    let build = SharedBuild::new(run, assignment.mutants, denies_unused);
    if build.standings.iter().all(|it| *it == Standing::Apart) {
        return Ok(());
    }
    let mut recorder = Recorder::new(run, Purpose::Compile, &[])?;
    recorder.folders = assignment.mutants.iter().map(|it| it.path().with_file_name("")).collect();
    let mut builder = Builder { toolchain, build, recorder, steps: Vec::new() };
    builder.recorder.launcher.hold_back(true)?;
    if !steps::is_one_call(command, &toolchain.tool) {
        // What the command builds apart from its steps must not meet a mutant that does not compile.
        steps::observe(run, command, &toolchain.tool, &mut |run, call| {
            builder.build.write(run, &builder.recorder.log, &builder.recorder.choice)?;
            let action = builder.take(run, call)?;
            builder.build.restore(run).map(|()| action)
        })?;
    }
    builder.recorder.purpose = Purpose::Collect;
    builder.steps.clear();
    builder.build.write(run, &builder.recorder.log, &builder.recorder.choice)?;
    steps::observe(run, command, &toolchain.tool, &mut |run, call| builder.take(run, call))?;
    let Builder { mut build, recorder, steps, .. } = builder;
    recorder.launcher.hold_back(false)?;
    // No test has run yet, so these ran for the build, and what they made there holds no mutant.
    recorder.visits().into_iter().for_each(|visit| build.set_apart(visit.place));
    session(&mut Programs {
        run,
        assignment,
        standings: build.standings,
        recorder,
        steps,
        alone: BTreeMap::new(),
    })
}

struct Builder<'b> {
    toolchain: &'b Toolchain,
    build: SharedBuild<'b>,
    recorder: Recorder<'b>,
    /// The programs of each step.
    steps: Vec<Vec<Box<dyn TestProgram>>>,
}

impl Builder<'_> {
    /// Builds a step, again and again without the mutants that do not compile. It then seems to pass.
    fn take(&mut self, run: &mut Run<'_>, call: &Call<'_>) -> Result<Action> {
        for _ in 0..MOST_BUILDS {
            let report = match (self.toolchain.take)(run, call, Some(&mut self.recorder))? {
                Action::Tested(report, _) => report,
                other => return Ok(other),
            };
            let programs = std::mem::take(&mut self.recorder.programs);
            if report.compile_errors.is_empty() || !self.build.blame(run, &report.compile_errors) {
                self.steps.push(programs);
                break;
            }
            self.build.write(run, &self.recorder.log, &self.recorder.choice)?;
        }
        Ok(Action::Tested(Report::default(), String::new()))
    }
}

struct Programs<'p, 'r> {
    run: &'p mut Run<'r>,
    assignment: Assignment<'p>,
    standings: Vec<Standing>,
    recorder: Recorder<'p>,
    steps: Vec<Vec<Box<dyn TestProgram>>>,
    /// Whether a test passes by itself on the unmutated code.
    alone: BTreeMap<TestId, bool>,
}

impl Worker for Programs<'_, '_> {
    fn attempt(
        &mut self,
        mutant: Option<usize>,
        tests: &[&TestId],
        limits: Limits,
    ) -> Result<Option<Report>> {
        let mut must_visit = None;
        if let Some(number) = mutant {
            let own = self.assignment.mutants[number];
            match self.standings[number] {
                Standing::Apart => return Ok(None),
                Standing::Failed(_) | Standing::Rejected => return Ok(Some(unviable(own))),
                Standing::Switched(host) => {
                    let reached = self.assignment.reach.at(own.path(), &own.mutation.range);
                    must_visit = Some(host).filter(|_| reached != Reached::Unknown);
                }
            }
        }
        let Some(mut tests) = tests.iter().map(|id| self.in_its_step(id)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let mut met = BTreeSet::new();
        tests.retain(|id| met.insert(id.clone()));
        // A program runs its tests in an order of its own, so the likeliest killer first runs alone.
        if mutant.is_some() && tests.len() > 1 {
            self.choose(mutant)?;
            let first = self.test(&tests[..1], limits)?;
            if has_failed(&first) && self.passes_alone(&tests[0], limits)? {
                return Ok(Some(first));
            }
        }
        self.choose(mutant)?;
        let report = self.test(&tests, limits)?;
        // Tests that never came to the mutant's function have not run this build of it.
        let is_missed =
            |host| !has_failed(&report) && !self.recorder.visits().iter().any(|it| it.place == host);
        Ok(if must_visit.is_some_and(is_missed) { None } else { Some(report) })
    }
}

fn has_failed(report: &Report) -> bool {
    report.problem.is_some() || report.failures().next().is_some()
}

impl Programs<'_, '_> {
    fn choose(&self, mutant: Option<usize>) -> Result<()> {
        self.recorder.clear_log()?;
        Ok(fs_err::File::create(&self.recorder.choice)?.set_len(choice_of(mutant) as u64)?)
    }

    /// A test that leans on others fails alone, whatever the mutant.
    fn passes_alone(&mut self, test: &TestId, limits: Limits) -> Result<bool> {
        if let Some(passes) = self.alone.get(test) {
            return Ok(*passes);
        }
        self.choose(None)?;
        let passes = !has_failed(&self.test(std::slice::from_ref(test), limits)?);
        self.alone.insert(test.clone(), passes);
        Ok(passes)
    }

    /// A test's name without the number that it gets for running in a second step; `None` if no program holds it.
    fn in_its_step(&self, id: &TestId) -> Option<TestId> {
        let (last, groups) = id.names.split_last()?;
        let plain = TestId::new(&id.unit, groups.iter().map(String::as_str).chain([without_ordinal(last)]));
        [id.clone(), plain]
            .into_iter()
            .find(|id| self.steps.iter().flatten().any(|program| program.holds(id)))
    }

    /// Runs tests in each step that holds them, up to the first program that fails.
    fn test(&mut self, tests: &[TestId], limits: Limits) -> Result<Report> {
        let mut reports: Vec<Report> = Vec::new();
        self.run.timeout = limits.time;
        for step in &self.steps {
            let first_held = |program: &dyn TestProgram| tests.iter().position(|id| program.holds(id));
            let mut programs = Vec::from_iter(step.iter().filter_map(|it| Some((first_held(&**it)?, it))));
            programs.sort_by_key(|(first, _)| *first);
            for (_, program) in programs {
                if reports.last().is_some_and(has_failed) {
                    break;
                }
                let own = Vec::from_iter(tests.iter().filter(|id| program.holds(id)));
                let words = program.narrowed(&own).filter(|_| own.len() <= MOST_NAMES);
                let finished = match program.launch() {
                    Some(launch) => launch.run(words.as_ref().unwrap_or(&launch.words), limits)?,
                    None => Finished { exit: Exit::Code(0), output: String::new(), peak_memory: 0 },
                };
                reports.push(program.report(self.run, &finished));
            }
        }
        Ok(steps::combine(reports.into_iter(), false))
    }
}
