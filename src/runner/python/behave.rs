//! behave, through a helper that the environment loads.

use anyhow::Result;

use super::{PYTHON, interpreter, run_recorded};
use crate::runner::contract::{Run, Runner};
use crate::runner::report::Report;

pub(in crate::runner) static BEHAVE: Runner = Runner {
    name: "behave",
    platform: &PYTHON,
    call: crate::pattern!(r#"\bbehave([\s"']|$)"#),
    signs: &[],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let has_program = run.finds("behave");
    let mut command = run.command_or("behave");
    if command.starts_with("behave") && !has_program {
        command = format!("{} -m {command}", interpreter(run));
    }
    let (finished, report) = run_recorded(run, &command)?;
    Ok(if finished.output.contains("No module named behave") {
        run.without_report(&finished)
    } else {
        report
    })
}
