use anyhow::Result;
use clap::ValueEnum;

use super::Which;
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline::{Gate, Quench};

#[derive(clap::Args)]
pub(super) struct Task {
    /// As tasks.md numbers it, such as T002
    task: String,
    #[command(flatten)]
    which: Which,
}

/// See a task's new test fail, for any reason
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus red T002")]
pub(super) struct Red {
    #[command(flatten)]
    task: Task,
}

/// See it fail on behaviour, and lock it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus amber T002")]
pub(super) struct Amber {
    #[command(flatten)]
    task: Task,
    /// Lock again after the spec or the task has changed
    #[arg(long, value_name = "REASON")]
    amend: Option<String>,
}

/// Verify the lock, run every gate, and tick the task
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus green T002 --waive 'mutation=the survivor is equivalent'")]
pub(super) struct Green {
    #[command(flatten)]
    task: Task,
    /// Leave out amber, suite, bdd-check, static, mutation or trace, and log why
    #[arg(long, value_name = "GATE=REASON", value_parser = waiver)]
    waive: Vec<(Gate, String)>,
}

fn waiver(text: &str) -> Result<(Gate, String), String> {
    let (gate, reason) = text.split_once('=').ok_or("a waiver needs a reason, as in `mutation=REASON`")?;
    Ok((Gate::from_str(gate.trim(), true)?, reason.to_owned()))
}

fn run(command: &str, task: &Task, work: impl FnOnce(Quench<'_, '_>) -> Result<Reply>) -> Result<Reply> {
    let (context, feature) = task.which.open()?;
    context.repo.require_writable()?;
    let step = super::with_engine(&context, |engine| Quench::on(engine, &feature, &task.task, work))?;
    context.conclude(command, &feature, &task.task, step)
}

pub(super) fn red(arguments: &Red) -> Result<Reply> {
    run("red", &arguments.task, |quench| quench.red())
}

pub(super) fn amber(arguments: &Amber) -> Result<Reply> {
    run("amber", &arguments.task, |quench| quench.amber(arguments.amend.as_deref()))
}

pub(super) fn green(arguments: &Green) -> Result<Reply> {
    run("green", &arguments.task, |quench| quench.green(&arguments.waive))
}
