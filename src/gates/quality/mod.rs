//! The quality gate: lint, types, tests and coverage, in a sandbox. A step that could not run is never a pass.

mod coverage;
mod measure;
mod statement;

use std::num::NonZeroU64;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use self::coverage::Lines;
pub(crate) use self::coverage::Share;
use crate::change::Change;
use crate::config::{self, Config, Mode, Planning, SuiteSettings};
use crate::engine::{Conditions, Engine, NO_RUNNER, Reuse, Stage, SuiteRun, TreeResults};
use crate::finding::{Finding, Rule, Severity};
use crate::process::{Exit, Finished};
use crate::runner::{self, Outcome, Run, RunProblem, last_lines, tools, with_files};
use crate::test_id::Selection;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StepStatus {
    Passed,
    Failed,
    #[serde(rename = "not run")]
    NotRun,
}

#[derive(Serialize)]
pub(crate) struct Step {
    pub(crate) name: &'static str,
    pub(crate) status: StepStatus,
    /// The command, the counts, or why it was not run.
    pub(crate) detail: String,
    #[serde(skip)]
    pub(crate) finding: Option<Finding>,
}

#[derive(Serialize)]
pub(crate) struct Coverage {
    overall: Share,
    changed: Share,
}

#[derive(Default, Serialize)]
pub(crate) struct Inspection {
    pub(crate) steps: Vec<Step>,
    /// The steps that should have run, and could not.
    #[serde(skip)]
    pub(crate) missed: Vec<&'static str>,
    pub(crate) coverage: Option<Coverage>,
    #[serde(skip)]
    pub(crate) findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) outcomes: TreeResults,
}

impl Inspection {
    /// The test commands that were run, where a suite has one of its own.
    pub(crate) fn commands(&self) -> Vec<String> {
        let ran = self.outcomes.runs.iter().filter(|run| !run.is_silent());
        ran.filter_map(|run| run.suite.settings.command.clone()).collect()
    }
}

pub(crate) fn inspect(
    engine: &mut Engine<'_>,
    change: &Change,
    is_forced_strict: bool,
) -> Result<Inspection> {
    let mut config = engine.config.clone();
    let timeout = complete_settings(&mut config, &engine.repo.root, change)?;
    let settings = &config.quality;
    let mut suites = runner::suites(engine.repo, change.tip, &config.suites)?;
    let has_tests = !suites.is_empty();
    if !has_tests {
        // Lint and types need a sandbox too.
        suites = engine.idle_suites(change.tip)?;
    }
    let mut inspector =
        Inspector { settings, inspection: Inspection::default(), lines: Lines::default(), unmeasured: None };
    for (index, suite) in suites.iter_mut().enumerate() {
        suite.settings.timeout = suite.settings.timeout.or(timeout);
        // The tests go first, since a linter may rewrite files.
        let conditions = Conditions::new("for quality", Reuse::Never);
        let mut observe = |run: &mut Run<'_>, stage| match stage {
            Stage::BeforeTests => inspector.remove_reports(run),
            Stage::AfterTests => inspector.measure(run, index == 0),
        };
        let tests = engine.run_observed(suite, change.tip, &Selection::All, conditions, &mut observe)?;
        engine.with_sandbox(suite, change.tip, "for quality", |run| {
            runner::isolate(run);
            inspector.tool(run, "lint", Rule::Lint, (&settings.lint, index == 0), tools::linter)?;
            inspector.tool(run, "types", Rule::Types, (&settings.types, index == 0), tools::type_checker)
        })?;
        if has_tests {
            inspector.tests(tests);
        } else {
            inspector.not_run("tests", NO_RUNNER.to_owned(), Some(Severity::Error));
        }
    }
    inspector.conclude_coverage(engine, change)?;
    let mut inspection = inspector.inspection;
    if let Some(is_strict) = is_forced_strict.then_some(true).or(settings.strict) {
        for finding in inspection.findings.iter_mut().filter(|finding| finding.severity != Severity::Note) {
            finding.severity = if is_strict { Severity::Error } else { Severity::Warning };
        }
    }
    Ok(inspection)
}

/// Fills in what `config` leaves open from `.planning/config.json`.
/// Returns the time limit for suites that set none.
fn complete_settings(config: &mut Config, root: &Path, change: &Change) -> Result<Option<NonZeroU64>> {
    let planning = Planning::load(root)?;
    let by_mode = (config.mode == Mode::Strict).then_some(true);
    config.quality.strict = config.quality.strict.or(by_mode).or(planning.hooks.quality_gate_strict);
    config.quality.threshold = config.quality.threshold.or(planning.hooks.coverage_threshold);
    if let Some(command) =
        planning.gates.test_command.filter(|it| config.suites.is_empty() && !it.trim().is_empty())
    {
        let mut files: Vec<_> = change.own_tests().into_iter().map(|test| test.path).collect();
        files.dedup();
        let command = with_files(&command, files);
        config.suites.push(SuiteSettings { command: Some(command), ..SuiteSettings::default() });
    }
    Ok(planning.gates.timeout.and_then(NonZeroU64::new))
}

struct Inspector<'s> {
    settings: &'s config::Quality,
    inspection: Inspection,
    lines: Lines,
    /// Why a coverage report could not be had.
    unmeasured: Option<String>,
}

impl Inspector<'_> {
    fn step(&mut self, name: &'static str, status: StepStatus, detail: String, finding: Option<Finding>) {
        self.inspection.steps.push(Step { name, status, detail, finding: finding.clone() });
        self.inspection.findings.extend(finding);
    }

    fn not_run(&mut self, name: &'static str, why: String, severity: Option<Severity>) {
        let next = "install the tool, or name its command in .stdd.toml";
        let finding = Finding::new(Rule::NotRun, format!("{name}: not run: {why}"), next);
        self.inspection.missed.extend(severity.map(|_| name));
        self.step(name, StepStatus::NotRun, why, severity.map(|severity| finding.with_severity(severity)));
    }

    /// Runs a tool: a configured one once at the root, and a detected one in each suite's folder.
    fn tool(
        &mut self,
        run: &Run<'_>,
        name: &'static str,
        rule: Rule,
        (configured, is_first): (&Option<String>, bool),
        detect: fn(&Run<'_>) -> Option<String>,
    ) -> Result<()> {
        let (command, folder) = match configured {
            Some(_) if !is_first => return Ok(()),
            Some(command) => (Some(command.clone()).filter(|it| !it.trim().is_empty()), run.root.to_owned()),
            None => (detect(run), run.dir()),
        };
        let Some(command) = command else {
            self.not_run(name, "none is set up".to_owned(), None);
            return Ok(());
        };
        let finished = run.environment.shell(&folder, &command, run.build_timeout, &mut |_| {})?;
        if finished.exit.succeeded() {
            self.step(name, StepStatus::Passed, command, None);
        } else if is_absent(&finished) {
            let why = format!("`{command}`: {}", last_lines(&finished.output));
            self.not_run(name, why, Some(Severity::Warning));
        } else {
            let message = format!("`{command}` fails: {}", last_lines(&finished.output));
            let finding = Finding::new(rule, message, "run it, and mend what it reports");
            self.step(name, StepStatus::Failed, command, Some(finding));
        }
        Ok(())
    }

    fn tests(&mut self, run: SuiteRun) {
        let (suite, passed) = (&run.suite, run.report.with(Outcome::Passed).count());
        let failed = run.report.failures().filter(|(id, _)| **id != run.own_id()).count();
        let why_not = match &run.report.problem {
            Some(RunProblem::NotInstalled(why)) => Some(why.to_string()),
            Some(problem @ (RunProblem::ForeignCode(_) | RunProblem::Machine(_))) => {
                Some(problem.to_string())
            }
            None if passed + failed == 0 => Some(format!("{suite} found no tests to run")),
            _ => None,
        };
        if let Some(why) = why_not {
            self.not_run("tests", why, Some(Severity::Error));
        } else {
            let finding = run.flaw().map(|flaw| Finding::new(Rule::TestsFail, flaw, "make the tests pass"));
            let status = if finding.is_some() { StepStatus::Failed } else { StepStatus::Passed };
            self.step("tests", status, format!("{suite}: {passed} passed, {failed} failed"), finding);
        }
        self.inspection.outcomes.runs.push(run);
    }
}

fn is_absent(finished: &Finished) -> bool {
    let says = |words: &&str| finished.output.contains(*words);
    finished.exit == Exit::TimedOut
        || runner::lacks_program(finished)
        || ["no such command: `", "is not installed for the toolchain", ": No module named "].iter().any(says)
}
