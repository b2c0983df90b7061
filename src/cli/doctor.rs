use anyhow::Result;

use super::{Format, Status, conclude};
use crate::config::Config;
use crate::gates::rehearsal::rehearse;
use crate::git::Repo;
use crate::install;
use crate::report::progress;
use crate::trial::Lab;

/// Check that the hooks fire, and that the suite tests a sandbox's own code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd doctor")]
pub(super) struct Arguments;

pub(super) fn run(format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    repo.require_writable()?;
    let config = Config::load(&repo.root)?;
    let hooks = install::examine(&repo)?;
    let suites = rehearse(&mut Lab::new(&repo, &config, &progress::start()), repo.working_tree()?)?;
    let working = [hooks.0, suites.0].concat();
    let lines: Vec<String> = working.iter().map(|line| format!("ok: {line}")).collect();
    Ok(conclude(
        "doctor",
        format,
        &lines,
        &[hooks.1, suites.1].concat(),
        serde_json::json!({"working": working}),
    ))
}
