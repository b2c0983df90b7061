use std::path::PathBuf;

use anyhow::Result;

use crate::change::{Request, Span};
use crate::config::Config;
use crate::engine::Engine;
use crate::git::Repo;
use crate::report::progress;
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
    let Arguments { repo: folder, feature_dir } = arguments;
    // Outside a repository there is no sandbox to start a runner in.
    let Ok(repo) = Repo::open(folder) else { return bindings::check(folder, feature_dir, None) };
    let (config, tree) = (Config::load(&repo.root)?, Span::resolve(&repo, &Request::Worktree)?.tip);
    bindings::check(folder, feature_dir, Some((&mut Engine::new(&repo, &config, &progress::start()), tree)))
}
