use anyhow::Result;

use crate::git::Repo;
use crate::install::agent_models;
use crate::workflow::Reply;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").args(["model", "list", "reset"]))]
pub(super) struct Arguments {
    /// One of the gsd agents, such as architect [default: all]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Its model: sonnet, opus, haiku, or a full id
    #[arg(long, requires = "agent")]
    model: Option<String>,
    /// Only show the models, which is the default
    #[arg(long)]
    list: bool,
    /// Go back to the conversation's model
    #[arg(long)]
    reset: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let (repo, agent) = (Repo::discover()?, arguments.agent.as_deref());
    if let Some(model) = arguments.model.as_deref().or(arguments.reset.then_some(agent_models::DEFAULT)) {
        agent_models::set(&repo, agent, model)?;
    }
    let choices = agent_models::list(&repo, agent)?;
    let width = choices.iter().map(|choice| choice.agent.len()).max().unwrap_or(0);
    let lines: Vec<String> = choices.iter().map(|it| format!("{:width$}  {}", it.agent, it.model)).collect();
    Ok(Reply::of_lines(lines, serde_json::json!({"agents": choices})))
}
