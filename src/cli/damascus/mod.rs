//! `git damascus`: the five-stage pipeline, with the commands, flags and exit codes that its users know.

mod agent_run;
mod bdd_check;
mod checks;
mod context;
mod eval;
mod finish;
mod install;
mod new;
mod proof_coverage;
mod quench;
mod revert_proof;
mod round;
mod status;
mod tagged;
mod test_lock;
mod upgrade_consumers;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::{Format, Status, conclude, exit_code};
use crate::store;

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
    Status(status::Arguments),
    New(new::Arguments),
    Lint(checks::Lint),
    Round(round::Arguments),
    Red(quench::Red),
    Amber(quench::Amber),
    Green(quench::Green),
    Trace(checks::Trace),
    Drift(checks::Drift),
    Units(checks::Units),
    Finish(finish::Arguments),
    TestLock(test_lock::Arguments),
    RevertProof(revert_proof::Arguments),
    ProofCoverage(proof_coverage::Arguments),
    BddCheck(bdd_check::Arguments),
    AgentRun(agent_run::Arguments),
    Install(install::Arguments),
    UpgradeConsumers(upgrade_consumers::Arguments),
    Eval(eval::Arguments),
}

pub(crate) fn run() -> ExitCode {
    let matches = match Cli::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => install::exit_on(&error),
        Err(help) => return super::ending::help(&help),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let format = if cli.json { Format::Json } else { Format::Text };
    exit_code(dispatch(cli.command, format), matches.subcommand_name().unwrap_or_default(), format)
}

fn dispatch(command: Command, format: Format) -> Result<Status> {
    super::prepare()?;
    match command {
        Command::Status(arguments) => status::run(&arguments, format),
        Command::New(arguments) => new::run(&arguments, format),
        Command::BddCheck(arguments) => bdd_check::run(&arguments, format),
        Command::AgentRun(arguments) => agent_run::run(arguments, format),
        Command::Install(arguments) => install::run(&arguments, format),
        Command::UpgradeConsumers(arguments) => upgrade_consumers::run(&arguments, format),
        Command::Eval(arguments) => eval::run(&arguments, format),
        Command::Lint(arguments) => checks::lint(&arguments, format),
        Command::Round(arguments) => round::run(&arguments, format),
        Command::Red(arguments) => quench::red(&arguments, format),
        Command::Amber(arguments) => quench::amber(&arguments, format),
        Command::Green(arguments) => quench::green(&arguments, format),
        Command::Trace(arguments) => checks::trace(&arguments, format),
        Command::Drift(arguments) => checks::drift(&arguments, format),
        Command::Units(arguments) => checks::units(&arguments, format),
        Command::Finish(arguments) => finish::run(&arguments, format),
        Command::TestLock(arguments) => test_lock::run(&arguments, format),
        Command::RevertProof(arguments) => revert_proof::run(&arguments, format),
        Command::ProofCoverage(arguments) => proof_coverage::run(&arguments, format),
    }
}

/// To a place that the user named. An atomic write would replace a link, a pipe or `/dev/stdout`.
fn write_output(path: &Path, text: &str) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        Ok(fs_err::write(path, text)?)
    } else {
        store::write(&std::path::absolute(path)?, text.as_bytes())
    }
}
