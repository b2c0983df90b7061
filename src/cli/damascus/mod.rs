//! `git damascus`: the five-stage pipeline, with the commands, flags and exit codes that its users know.

mod agent_run;
mod bdd_check;
mod eval;
mod install;
mod pipeline;
mod proof_coverage;
mod revert_proof;
mod test_lock;
mod upgrade_consumers;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::{Format, Status, exit_code, failing_with_1, print, print_json};
use crate::engine::Engine;
use crate::report::{progress, text};
use crate::store;
use crate::workflow::damascus::Tagged;
use crate::workflow::damascus::pipeline::PipelineContext;

/// Takes a feature through forge, anvil, temper, quench and hone, with a computed gate at each step.
#[derive(Parser)]
#[command(name = "git-damascus", bin_name = "git damascus", version)]
#[command(after_help = "Example:\n  git damascus new tips\n\nExit status: 0 pass, 1 fail, 2 bad usage.")]
pub(super) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Pipeline(pipeline::Command),
    TestLock(test_lock::Arguments),
    RevertProof(revert_proof::Arguments),
    ProofCoverage(proof_coverage::Arguments),
    BddCheck(bdd_check::Arguments),
    AgentRun(agent_run::Arguments),
    Install(install::Arguments),
    UpgradeConsumers(upgrade_consumers::Arguments),
    Eval(eval::Arguments),
}

/// Shows progress for as long as `work` runs.
fn with_engine<T>(context: &PipelineContext, work: impl FnOnce(&mut Engine<'_>) -> Result<T>) -> Result<T> {
    work(&mut Engine::new(&context.repo, &context.config, &progress::start()))
}

pub(crate) fn run() -> ExitCode {
    let matches = match Cli::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => install::exit_on(&error),
        Err(help) => return super::ending::help(&help),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let format = if cli.json { Format::Json } else { Format::Text };
    let name = matches.subcommand_name().unwrap_or_default();
    exit_code(dispatch(cli.command, name, format), name, format)
}

fn dispatch(command: Command, name: &str, format: Format) -> Result<Status> {
    super::prepare()?;
    let show = |reply| print(name, format, reply);
    let tagged = |result| print_tagged(name, format, result);
    match command {
        Command::Pipeline(command) => pipeline::run(command).and_then(show),
        Command::BddCheck(arguments) => bdd_check::run(&arguments).map(tagged),
        Command::AgentRun(arguments) => agent_run::run(arguments, format),
        Command::Install(arguments) => failing_with_1(name, format, install::run(&arguments).and_then(show)),
        Command::UpgradeConsumers(arguments) => upgrade_consumers::run(&arguments, format),
        Command::Eval(arguments) => eval::run(&arguments).map(tagged),
        Command::TestLock(arguments) => test_lock::run(&arguments).map(tagged),
        Command::RevertProof(arguments) => revert_proof::run(&arguments, format),
        Command::ProofCoverage(arguments) => proof_coverage::run(&arguments).map(tagged),
    }
}

/// Prints the result of one of Damascus's gates.
fn print_tagged(command: &str, format: Format, mut result: Tagged) -> Status {
    let mut stderr = text::plain_lines(&result.stderr);
    if format == Format::Json {
        result.own["failure"] = result.failure.clone().into();
        print_json(command, result.failure.is_none(), &result.findings, result.own);
    } else {
        text::print(&text::plain_lines(&result.stdout));
        stderr += &text::all_findings(&result.findings);
    }
    stderr.extend(result.failure.iter().map(|failure| text::plain_lines(&[format!("FAIL: {failure}")])));
    text::print_to_stderr(&stderr);
    Status::of(result.failure.is_none())
}

/// Writes to a place that the user named. An atomic write would replace a link, a pipe or `/dev/stdout`.
fn write_output(path: &Path, text: &str) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        Ok(fs_err::write(path, text)?)
    } else {
        store::write(&std::path::absolute(path)?, text.as_bytes())
    }
}

fn warn(message: &str) {
    text::print_to_stderr(&format!("[WARN] {}\n", text::plain(message)));
}
