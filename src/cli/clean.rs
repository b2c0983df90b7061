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
    let freed = engine::clean(repo.as_ref(), arguments.all)?;
    let Freed { removed, in_use, read_only, bytes } = freed;
    let plural = if removed == 1 { "" } else { "es" };
    let kept =
        [(in_use, "in use"), (read_only, "read-only here")].into_iter().filter(|(count, _)| *count > 0);
    let kept: String = kept.map(|(count, why)| format!("; {count} {why} and kept")).collect();
    let line = format!("removed {removed} sandbox{plural} and freed {}{kept}", indicatif::HumanBytes(bytes));
    Ok(Reply::of_lines([line], serde_json::to_value(freed)?))
}
