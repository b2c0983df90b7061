use std::path::PathBuf;

use anyhow::Result;

use crate::workflow::damascus::{Tagged, bindings};

/// Check that a runner picks up every Gherkin scenario, with a definition for each step
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git damascus bdd-check\n  git damascus bdd-check --feature-dir specs")]
pub(super) struct Arguments {
    /// The project's folder, which need not be a git repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// A folder or a file, from the project's folder; repeatable [default: tests, features, e2e]
    #[arg(long, value_name = "PATH")]
    feature_dir: Vec<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Tagged> {
    bindings::check(&arguments.repo, &arguments.feature_dir)
}
