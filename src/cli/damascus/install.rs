use anyhow::Result;
use serde_json::json;

use crate::git::Repo;
use crate::workflow::Reply;
use crate::workflow::damascus::install::{Harnesses, Plan, replaced_skills};

/// Put the pipeline's skills and agents into this project
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action"))]
#[command(
    after_help = "Example:\n  git damascus install --dry-run\n\nAny problem exits with 1, bad usage too."
)]
pub(super) struct Arguments {
    /// Write what is missing or out of date (the default)
    #[arg(long, group = "action")]
    install: bool,
    /// Check that everything is there and up to date
    #[arg(long, group = "action")]
    verify: bool,
    /// Remove our files, except those that were edited
    #[arg(long, group = "action")]
    uninstall: bool,
    /// Print the folder that would be installed into
    #[arg(long, group = "action")]
    print_root: bool,
    /// Serve .agents and .gemini even if they are not there yet
    #[arg(long)]
    all_harnesses: bool,
    /// Show what would be done
    #[arg(long)]
    dry_run: bool,
}

/// Ends the process on a usage error of any command, with 1 if that is `install`, as Damascus does.
pub(super) fn exit_on(error: &clap::Error) -> ! {
    let command = std::env::args_os().skip(1).find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    if command.is_some_and(|word| word == "install") {
        let _ = error.print();
        std::process::exit(1);
    }
    error.exit()
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let root = Repo::discover()?.root;
    if arguments.print_root {
        let root = root.to_string_lossy().into_owned();
        return Ok(Reply::of_lines([&root], json!({"root": root})));
    }
    let harnesses = if arguments.all_harnesses { Harnesses::All } else { Harnesses::Present };
    let plan = if arguments.uninstall { Plan::uninstall(&root)? } else { Plan::install(&root, harnesses)? };
    if arguments.verify {
        let findings = plan.differences();
        let is_whole = !findings.iter().any(|finding| finding.is_error());
        let lines = is_whole.then_some("the skills and agents are up to date");
        return Ok(Reply::of_lines(lines, json!({})).with(findings));
    }
    if !arguments.dry_run {
        plan.apply()?;
    }
    let advice = if arguments.uninstall { Vec::new() } else { replaced_skills(&root) };
    Ok(crate::cli::init::describe(&plan.describe(), &advice, arguments.dry_run).with(plan.findings))
}
