use anyhow::Result;

use crate::engine::{self, Freed};
use crate::git::Repo;
use crate::workflow::Reply;

/// Free the disk space of sandboxes and stored results
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd clean --all")]
pub(super) struct Arguments {
    /// The sandboxes of every repository, not only this one's
    #[arg(long)]
    all: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let repo = if arguments.all { Repo::discover().ok() } else { Some(Repo::discover()?) };
    repo.as_ref().map(Repo::require_writable).transpose()?;
    let freed = engine::clean(repo.as_ref(), arguments.all)?;
    let Freed { removed, in_use, bytes } = freed;
    let plural = if removed == 1 { "" } else { "es" };
    let kept = if in_use > 0 { format!("; {in_use} in use and kept") } else { String::new() };
    let line = format!("removed {removed} sandbox{plural} and freed {}{kept}", indicatif::HumanBytes(bytes));
    Ok(Reply::of_lines([line], serde_json::to_value(freed)?))
}
