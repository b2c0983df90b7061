use anyhow::{Context, Result};
use serde_json::json;

use crate::workflow::Reply;
use crate::workflow::team::{Team, sessions};

/// Show or take a role in the team; each agent conversation has its own
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd role qa\n  git stdd role solo   no role, and no fence")]
pub(super) struct Arguments {
    /// manager, designer, cto, qa, developer or solo
    name: Option<String>,
    /// List every switch, oldest first
    #[arg(long, conflicts_with = "name")]
    history: bool,
}

pub(super) fn team() -> Result<Team> {
    Team::here().context("there is no .hats/ here; `git stdd init --workflow team` makes it")
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let team = team()?;
    if arguments.history {
        let history = team.history()?;
        return Ok(Reply::of_lines(&history, json!({"history": history})));
    }
    let role = match arguments.name.as_deref().map(sessions::parse).transpose()? {
        Some(role) => team.switch(role).map(|()| role)?,
        None => team.own_role()?,
    };
    let own = json!({"role": sessions::name(role), "pinned": sessions::pinned().is_some()});
    Ok(Reply::of_lines([sessions::name(role).to_owned()], own))
}
