use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::workflow::Reply;
use crate::workflow::team::task::Draft;

/// Keep the team's tasks, in .hats/tasks/
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd task new 'Totals round wrongly' 2 developer\n  \
    git stdd task status 1 in_progress\n\nExit status: 0, or 1 for any error.")]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a task, and print its folder
    #[command(after_help = "Example:\n  git stdd task new 'Totals round wrongly' 2 developer @cart")]
    New {
        title: String,
        /// 1 is the most urgent [default: 3]
        priority: Option<String>,
        /// [default: unassigned]
        owner: Option<String>,
        spec: Option<String>,
    },
    /// Change a task's status, if its documents allow that
    #[command(after_help = "Example:\n  git stdd task status .hats/tasks/0001-totals-round-wrongly done")]
    Status {
        /// The task's folder, or its number
        dir: PathBuf,
        /// open, in_progress, blocked or done
        status: String,
    },
    /// Print the most urgent task that is open or in progress
    #[command(after_help = "Example:\n  git stdd task next")]
    Next,
    /// Write INDEX.md again
    #[command(after_help = "Example:\n  git stdd task index")]
    Index,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let team = super::role::team()?;
    let path = match &arguments.action {
        Action::New { title, priority, owner, spec } => {
            let [priority, owner, spec] = [priority, owner, spec].map(Option::as_deref);
            Some(team.new_task(&Draft { title, priority, owner, spec })?)
        }
        Action::Status { dir, status } => Some(team.set_task_status(dir, status.parse()?)?),
        Action::Next => team.next_task()?,
        Action::Index => Some(team.index_tasks()?),
    };
    let path = path.map(|path| path.display().to_string());
    let line = path.clone().unwrap_or("(nothing open)".to_owned());
    Ok(Reply::of_lines([line], json!({"path": path})))
}
