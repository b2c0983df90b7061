use anyhow::Result;
use serde_json::json;

use crate::git::Repo;
use crate::workflow::{Reply, spec};

/// Write a feature's spec, with numbered criteria
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

const EXAMPLE: &str = "Example:\n  git stdd spec new tax-rate --criterion 'books are taxed at 7%'";

#[derive(clap::Subcommand)]
enum Action {
    /// Write docs/specs/NAME.md
    #[command(after_help = EXAMPLE)]
    New {
        /// The feature, named as its source file will be
        name: String,
        /// Something that must hold; give it once for each
        #[arg(long, value_name = "TEXT")]
        criterion: Vec<String>,
    },
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let Action::New { name, criterion } = &arguments.action;
    let path = spec::create(&Repo::discover()?.root, name, criterion)?;
    let lines = [
        format!("wrote {}", path.display()),
        "next: fill it in, then write a failing test that names AC-1".to_owned(),
    ];
    Ok(Reply::of_lines(lines, json!({"path": path})))
}
