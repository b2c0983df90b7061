//! One test step of the project's command: built, and then run past whatever would hide some of its tests.

use std::collections::BTreeSet;

use anyhow::Result;

use super::invocation::{Invocation, Options, PACKAGES};
use super::plan::{Part, Plan};
use super::program::Program;
use super::targets::{Build, Target};
use super::{libtest, nextest};
use crate::process::{Exit, Finished};
use crate::runner::compiled::Purpose;
use crate::runner::contract::{Run, Shuffle};
use crate::runner::failure::Failure;
use crate::runner::output::last_lines;
use crate::runner::report::{Report, RunProblem};
use crate::runner::shell::join;
use crate::test_id::{SourceTest, TestId};

/// Each round of compile errors can hide another.
const MOST_BUILDS: usize = 5;

/// The run's folder is the workspace's. Also gives the test programs, as [`Build::programs`] does.
pub(super) fn run(
    run: &mut Run<'_>,
    call: &Invocation,
    targets: &[Target],
) -> Result<(Report, Vec<(String, String)>)> {
    let plan = match run.selected() {
        None => Plan::whole(call, targets),
        Some(tests) => {
            let files = BTreeSet::from_iter(tests.iter().map(|test: &SourceTest| &test.path));
            let mut apart = files.into_iter().filter(|path| !(run.is_production)(path));
            Plan::of(call, targets, tests, apart.any(|path| run.read(path).contains("examples")))
        }
    };
    if plan.parts.is_empty() && run.selected().is_some() {
        return Ok(Default::default());
    }
    let mut left_out = Report::default();
    let mut build = compile(run, call, plan.to_build.as_deref())?;
    if run.options.stops_early && !build.errors.is_empty() {
        let report = Report::with_problem(RunProblem::BuildFailed(build.errors[0].message.as_str().into()));
        return Ok((Report { compile_errors: build.lines_with_errors(), ..report }, Vec::new()));
    } else if call.purpose == Some(Purpose::Compile) {
        return Ok(Default::default());
    }
    for _ in 0..MOST_BUILDS {
        if !drop_uncompilable_tests(run, &build, &mut left_out)? {
            break;
        }
        build = compile(run, call, plan.to_build.as_deref())?;
    }
    let step = Step { call, targets, build: &build };
    let mut report = match (build.exit, run.options.shuffle) {
        (Exit::Code(0), Some(shuffle)) if !call.is_nextest => step.test_shuffled(run, &plan, shuffle)?,
        (Exit::Code(0), _) => step.test(run, &plan.parts)?,
        (Exit::Code(_), _) if !build.errors.is_empty() => step.test_what_builds(run, &plan)?,
        _ => return Ok((Report::with_problem(RunProblem::BuildFailed(last_lines(&build.text))), Vec::new())),
    };
    report.merge(left_out);
    report.compile_errors = build.lines_with_errors();
    Ok((report, build.programs))
}

/// Builds these targets as tests, or with `None` the libraries that doctests use.
fn compile(run: &Run<'_>, call: &Invocation, targets: Option<&str>) -> Result<Build> {
    let verb = targets.map_or("build --lib".to_owned(), |targets| format!("test --no-run {targets}"));
    Build::run(run, &format!("{}{verb} {}", call.cargo, call.build_options()))
}

struct Step<'s> {
    call: &'s Invocation,
    targets: &'s [Target],
    build: &'s Build,
}

impl Step<'_> {
    fn test(&self, run: &mut Run<'_>, parts: &[Part]) -> Result<Report> {
        let mut report = Report::default();
        for part in parts {
            report.merge(match self.call.is_nextest {
                true => nextest::test(run, self.call, part, self.targets)?,
                false => self.test_with_cargo(run, part)?,
            });
            if run.options.stops_early && (report.problem.is_some() || report.failures().next().is_some()) {
                break;
            }
        }
        Ok(report)
    }

    fn test_with_cargo(&self, run: &mut Run<'_>, part: &Part) -> Result<Report> {
        let Invocation { cargo, options, harness, launching, purpose, .. } = self.call;
        // A doctest that should panic fails when it is held back, and must not hide the others.
        let pace =
            if run.options.stops_early && *purpose != Some(Purpose::Collect) { "" } else { "--no-fail-fast" };
        let filters = join(&part.filters);
        let finished = run.test(&format!(
            "{cargo}test {pace} {options} {launching} {} -- {harness} {filters}",
            part.targets
        ))?;
        self.conclude(run, libtest::parse(run, self.targets, &finished), finished, &part.filters)
    }

    /// Runs the tests that a crash kept from running, and checks the results against the exit status.
    fn conclude(
        &self,
        run: &mut Run<'_>,
        mut report: Report,
        mut finished: Finished,
        filters: &[String],
    ) -> Result<Report> {
        let goes_on = !run.options.stops_early && finished.exit != Exit::TimedOut;
        for target in self.targets.iter().filter(|_| goes_on) {
            let own = report.results.get(&TestId::of_unit(&target.root));
            if own.is_some_and(|own| own.message.unredacted().starts_with(libtest::ENDED_EARLY))
                && let Some(program) = Program::find(run, self.call, self.build, target, filters)?
                && program.run_past_crashes(run, &mut report)?
            {
                // Cargo takes a test that exits with 0 for a pass.
                finished.exit = Exit::Code(101);
            }
        }
        Ok(run.reconcile(report, &finished))
    }

    /// Runs each program's tests in one thread, in a random order. Libtest cannot be given any other.
    fn test_shuffled(&self, run: &mut Run<'_>, plan: &Plan<'_>, shuffle: Shuffle) -> Result<Report> {
        let (mut report, mut seen) = (Report::default(), BTreeSet::new());
        let is_built = |target: &&&Target| self.build.programs.iter().any(|(_, root)| *root == target.root);
        for target in plan.targets.iter().filter(is_built).filter(|target| seen.insert(&target.root)) {
            let filters = plan.filters_for(Some(target));
            let Some(program) = Program::find(run, self.call, self.build, target, &filters)? else {
                report.merge(self.test(run, &[Part { targets: join([target.flag()]), filters }])?);
                continue;
            };
            let finished = program.run_shuffled(run, shuffle, &filters)?;
            let (own, order) = libtest::parse_program(run, target, &finished);
            report.shuffles.push(order);
            report.merge(self.conclude(run, own, finished, &filters)?);
        }
        if !plan.documented.is_empty() {
            // Each doctest has a process of its own. Of a call that runs more, only they are still wanted.
            let parts =
                plan.parts.iter().filter(|part| ["", Part::DOCTESTS].contains(&part.targets.as_str()));
            let mut doctests = self.test(run, &Vec::from_iter(parts.cloned()))?;
            doctests.results.retain(|id, _| !report.results.contains_key(id));
            report.merge(doctests);
        }
        Ok(report)
    }

    /// Tests each target by itself, so that one which does not compile hides no failure in another.
    fn test_what_builds(&self, run: &mut Run<'_>, plan: &Plan<'_>) -> Result<Report> {
        let (mut report, mut seen) = (Report::default(), BTreeSet::new());
        let broken =
            |build: &Build| Failure::to_load(build.errors.first().map_or(&build.text, |it| &it.message));
        let tests = plan.targets.iter().filter(|it| self.call.runs(it) == Some(true)).map(|it| (*it, false));
        let all = tests.chain(plan.documented.iter().map(|target| (*target, true)));
        for (target, is_doc) in all.filter(|(target, is_doc)| seen.insert((&target.root, *is_doc))) {
            if self.call.in_reach(self.targets).is_none() {
                report.add(TestId::of_unit(&target.root), broken(self.build));
                continue;
            }
            let mut options: Options = self.call.options.without(PACKAGES);
            options.add("--package", &target.package);
            let call = Invocation { options, ..self.call.clone() };
            let flag = Some(join([target.flag()])).filter(|_| !is_doc);
            let build = compile(run, &call, flag.as_deref())?;
            if build.exit.succeeded() {
                let filters = plan.filters_for(Some(target).filter(|_| !is_doc));
                let part = Part { targets: flag.unwrap_or(Part::DOCTESTS.to_owned()), filters };
                report.merge(Step { call: &call, build: &build, ..*self }.test(run, &[part])?);
            } else {
                report.add(TestId::of_unit(&target.root), broken(&build));
            }
        }
        // An example that does not compile fails `cargo test` too.
        for error in &self.build.errors {
            if !seen.contains(&(&error.unit, false)) {
                report.add(TestId::of_unit(&error.unit), Failure::to_load(&error.message));
            }
        }
        Ok(report)
    }
}

/// Removes the tests that do not compile, which would hide the failures of their whole crate, and says whether
/// there were any. If the error is in the inline test code around the tests, all of that file's tests go.
fn drop_uncompilable_tests(run: &Run<'_>, build: &Build, left_out: &mut Report) -> Result<bool> {
    let mut dropped = false;
    for error in &build.errors {
        let Some((path, offset)) = error.place.as_ref().filter(|(path, _)| run.has_file(path)) else {
            continue;
        };
        let Some((source, modules)) = run.source(path).zip(libtest::modules(&error.unit, path)) else {
            continue;
        };
        let mut lost: Vec<_> = source.tests().into_iter().filter(|test| !test.is_doctest()).collect();
        let mut ranges = source.inline_test_code();
        if let Some(test) = lost.iter().find(|test| test.range.contains(offset)).cloned() {
            (ranges, lost) = (vec![test.range.clone()], vec![test]);
        } else if lost.is_empty()
            || source.bytes().get(*offset) == Some(&b' ')
            || !ranges.iter().any(|range| range.contains(offset))
        {
            continue;
        }
        for test in lost {
            let id = TestId::new(&error.unit, modules.iter().chain(&test.names));
            left_out.add(id, Failure::to_load(&error.message));
        }
        fs_err::write(run.root.join(path), source.without(&ranges))?;
        dropped = true;
    }
    Ok(dropped)
}
