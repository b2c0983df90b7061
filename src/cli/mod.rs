//! Arguments in, exit status out.

mod agent_hook;
mod bisect_run;
mod change;
mod channel;
mod check;
mod clean;
mod commit_msg;
pub(crate) mod damascus;
mod demo;
mod doctor;
mod ending;
#[cfg(test)]
mod examples;
mod flaky;
mod gate;
mod init;
mod install_help;
mod judge;
mod locks;
mod mutate;
mod overview;
mod phases;
mod prove;
mod quality;
mod range;
#[cfg(test)]
mod reference;
mod report;
mod review;
mod role;
mod smells;
mod spec;
mod split;
mod status;
mod statusline;
mod task;
mod trace;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::change::{ChangeArguments, ChangeContext};
use self::ending::{Format, Status, exit_code, failing_with_1, failure_code, print, print_json};
use crate::engine::Reuse;
use crate::process;
use crate::workflow::team::Team;

/// Turns "the tests pass" into evidence, by running named tests on exact git trees.
#[derive(Parser)]
#[command(name = "git-stdd", bin_name = "git stdd", version)]
#[command(
    after_help = "Example:\n  git stdd review    can this branch merge, and which lines need a person's eye?\n\n\
    Exit status: 0 the gate holds, 1 it does not or could not be shown to, 2 the job could not be done."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Short for --format json
    #[arg(long, global = true)]
    json: bool,
    /// How to print the result; the gates and `report` take all of these
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    Review(review::Arguments),
    Prove(prove::Arguments),
    Check(check::Arguments),
    Gate(gate::Arguments),
    CommitMsg(commit_msg::Arguments),
    Lock(locks::Lock),
    Verify(locks::Verify),
    Unlock(locks::Unlock),
    Mutate(mutate::Arguments),
    Smells(smells::Arguments),
    Flaky(flaky::Arguments),
    Quality(quality::Arguments),
    Split(split::Arguments),
    Report(report::Arguments),
    BisectRun(bisect_run::Arguments),
    Spec(spec::Arguments),
    Trace(trace::Arguments),
    Role(role::Arguments),
    Task(task::Arguments),
    Channel(channel::Arguments),
    Phases(phases::Arguments),
    AgentHook(agent_hook::Arguments),
    Judge(judge::Arguments),
    Statusline(statusline::Arguments),
    Status(status::Arguments),
    Init(init::Init),
    Doctor(doctor::Arguments),
    Uninstall(init::Uninstall),
    Clean(clean::Arguments),
    InstallHelp(install_help::Arguments),
    Demo(demo::Arguments),
}

/// The commands whose result is their findings, and so can be made a report of.
const REPORTED: [&str; 12] = [
    "review",
    "prove",
    "check",
    "gate",
    "commit-msg",
    "verify",
    "mutate",
    "smells",
    "flaky",
    "quality",
    "trace",
    "report",
];

/// Reads standard input, in a way that Ctrl-C can end.
fn piped() -> Result<Vec<u8>> {
    Ok(crate::process::wait_for(|| crate::limit::DOCUMENT.read_stdin())??)
}

fn reuse(fresh: bool) -> Reuse {
    if fresh { Reuse::ThisRun } else { Reuse::Any }
}

pub(crate) fn run() -> ExitCode {
    if let Some(host) = agent_hook::plain_call() {
        return agent_hook::run(host);
    }
    let matches = match overview::program().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            let _ = error.print();
            let lenient = Cli::command().ignore_errors(true).try_get_matches().unwrap_or_default();
            return failure_code(lenient.subcommand_name().unwrap_or_default());
        }
        Err(help) => return ending::help(&help),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let format = if cli.json { Format::Json } else { cli.format };
    let name = matches.subcommand_name().unwrap_or_default();
    let result = match [Format::Text, Format::Json].contains(&format) || REPORTED.contains(&name) {
        true => dispatch(cli.command, name, format),
        false => Err(anyhow!(
            "`{name}` prints only text and json; the other formats are for {}",
            REPORTED.join(", ")
        )),
    };
    exit_code(result, name, format)
}

/// What every command does first.
fn prepare() -> Result<()> {
    crate::install::leave_own_environment();
    if let Some(team) = Team::here() {
        team.address(team.own_conversation().as_deref());
    }
    process::catch_interrupts()
}

fn dispatch(command: Command, name: &str, format: Format) -> Result<Status> {
    prepare()?;
    let reply = match command {
        Command::Review(arguments) => return review::run(&arguments, format),
        Command::Prove(arguments) => return prove::run(&arguments, format),
        Command::Check(arguments) => return check::run(&arguments, format),
        Command::Gate(arguments) => return gate::run(&arguments, format),
        Command::CommitMsg(arguments) => return commit_msg::run(&arguments, format),
        Command::Lock(arguments) => locks::lock(&arguments)?,
        Command::Verify(locks::Verify) => locks::verify()?,
        Command::Unlock(arguments) => locks::unlock(&arguments)?,
        Command::Mutate(arguments) => return mutate::run(&arguments, format),
        Command::Smells(arguments) => return smells::run(&arguments, format),
        Command::Flaky(arguments) => flaky::run(&arguments)?,
        Command::Quality(arguments) => quality::run(&arguments)?,
        Command::Split(arguments) => return split::run(&arguments, format),
        Command::Channel(arguments) => channel::run(&arguments)?,
        Command::Report(arguments) => return report::run(&arguments, format),
        Command::BisectRun(arguments) => return bisect_run::run(&arguments, format),
        Command::Spec(arguments) => spec::run(&arguments)?,
        Command::Trace(arguments) => trace::run(&arguments)?,
        Command::Role(arguments) => role::run(&arguments)?,
        Command::Task(arguments) => task::run(&arguments)?,
        Command::Phases(arguments) => return phases::run(&arguments, format),
        Command::AgentHook(arguments) => return Ok(Status::Own(agent_hook::run(arguments.host))),
        Command::Judge(arguments) => judge::run(&arguments)?,
        Command::Statusline(arguments) => statusline::run(&arguments)?,
        Command::Status(status::Arguments) => status::run()?,
        Command::Init(arguments) => init::init(&arguments)?,
        Command::Doctor(arguments) => doctor::run(&arguments, format)?,
        Command::Uninstall(arguments) => init::uninstall(&arguments)?,
        Command::Clean(arguments) => clean::run(&arguments)?,
        Command::InstallHelp(arguments) => install_help::run(&arguments)?,
        Command::Demo(demo::Arguments) => demo::run(format)?,
    };
    print(name, format, reply)
}
