use anyhow::Result;
use clap::ValueEnum;

use super::context::{PipelineContext, Which};
use super::{Format, Status};
use crate::engine::Engine;
use crate::report::progress;
use crate::workflow::damascus::pipeline::{Gate, Quench, Step};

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

fn run(
    command: &str,
    task: &Task,
    format: Format,
    work: impl FnOnce(Quench<'_, '_>) -> Result<Step>,
) -> Result<Status> {
    let context = PipelineContext::open()?;
    context.repo.require_writable()?;
    let feature = context.feature(task.which.feature.as_deref())?;
    let step = Quench::on(
        &mut Engine::new(&context.repo, &context.config, &progress::start()),
        &feature,
        &task.task,
        work,
    )?;
    context.conclude(command, &feature, &task.task, step, format)
}

pub(super) fn red(arguments: &Red, format: Format) -> Result<Status> {
    run("red", &arguments.task, format, |quench| quench.red())
}

pub(super) fn amber(arguments: &Amber, format: Format) -> Result<Status> {
    run("amber", &arguments.task, format, |quench| quench.amber(arguments.amend.as_deref()))
}

pub(super) fn green(arguments: &Green, format: Format) -> Result<Status> {
    run("green", &arguments.task, format, |quench| quench.green(&arguments.waive))
}
