//! The five-stage pipeline: its documents, and the stage that they add up to.

mod advice;
mod documents;
mod drift;
mod feature;
mod finish;
#[cfg(test)]
mod properties;
mod quench;
mod rating;
mod round;
mod scaffold;
mod stage;
mod tasks;
mod units;

use std::time::Duration;

pub(crate) use self::advice::advice;
pub(crate) use self::documents::{lint, requirements};
pub(crate) use self::drift::drift;
pub(crate) use self::feature::Feature;
pub(crate) use self::finish::{Ending, Lesson, finish};
pub(crate) use self::quench::{Gate, Quench};
pub(crate) use self::rating::Grade;
pub(crate) use self::round::{Round, round};
pub(crate) use self::scaffold::scaffold;
pub(crate) use self::stage::{Stage, Standing};
pub(crate) use self::units::units;
use crate::config::Config;
use crate::finding::{Finding, Rule, Severity};
use crate::process;
use crate::runner::last_lines;

/// Of a PRD and of a plan.
const SECTIONS: [&str; 7] =
    ["Requirements", "Entities", "Approach", "Structure", "Operations", "Norms", "Safeguards"];

/// What a step did, or why it was refused.
#[derive(Default)]
pub(crate) struct Step {
    pub(crate) lines: Vec<String>,
    pub(crate) findings: Vec<Finding>,
}

impl Step {
    fn refused(message: impl Into<String>, next: impl Into<String>) -> Self {
        Self { lines: Vec::new(), findings: vec![Finding::new(Rule::Pipeline, message, next)] }
    }
}

/// Runs the project's own commands for a step that was taken. Their failures are warnings.
pub(crate) fn announce(
    config: &Config,
    feature: &Feature,
    event: &str,
    stage: Stage,
    task: &str,
) -> Vec<Finding> {
    let run = |command: &String| {
        let mut shell = process::command("/bin/sh");
        shell.args(["-c", command]).current_dir(&feature.root);
        let values = [("FEATURE", &*feature.name), ("EVENT", event), ("STAGE", stage.name()), ("TASK", task)];
        shell.envs(values.map(|(name, value)| (format!("DAMASCUS_{name}"), value)));
        let complaint = match process::supervise(shell, Duration::from_secs(20), &mut |_| {}) {
            Ok(finished) if finished.exit.succeeded() => return None,
            Ok(finished) => last_lines(&finished.output),
            Err(error) => error.to_string(),
        };
        let finding = Finding::new(
            Rule::NotRun,
            format!("`{command}` failed: {complaint}"),
            "the step stands; mend the command",
        );
        Some(finding.with_severity(Severity::Warning))
    };
    [&config.pipeline.board, &config.pipeline.signal].into_iter().flatten().filter_map(run).collect()
}
