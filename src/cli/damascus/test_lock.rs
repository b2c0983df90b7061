use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::change::PathClassifier;
use crate::config::Config;
use crate::git::Repo;
use crate::workflow::damascus::Tagged;
use crate::workflow::damascus::test_lock::TestLock;

/// Lock tests by their SHA-256, verify them, or release them with a reason
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git damascus test-lock lock --task T002\n  git damascus test-lock verify"
)]
pub(super) struct Arguments {
    #[arg(value_enum)]
    action: Action,
    /// The top of the project
    #[arg(long, default_value = ".")]
    repo: PathBuf,
    /// The task that the lock is for
    #[arg(long, default_value = "current")]
    task: String,
    /// A file or folder to lock [default: all tests]
    #[arg(long)]
    path: Vec<PathBuf>,
    /// Let verify pass over new files in tests/, test/ and e2e/
    #[arg(long)]
    allow_new: bool,
    /// Why the tests have to change
    #[arg(long, default_value = "")]
    reason: String,
    /// Where the manifest is [default: .damascus/locks/amber-tests.sha256.json]
    #[arg(long)]
    lock_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    Lock,
    Verify,
    Unlock,
}

pub(super) fn run(arguments: &Arguments) -> Result<Tagged> {
    ensure!(arguments.repo.is_dir(), "--repo {} is not a folder", arguments.repo.display());
    Tagged::or_failure(act(arguments))
}

fn act(arguments: &Arguments) -> Result<Tagged> {
    let (scratch, is_checkout) = (tempfile::tempdir()?, arguments.repo.join(".git").exists());
    let repo =
        if is_checkout { Repo::open(&arguments.repo)? } else { Repo::over(&arguments.repo, scratch.path())? };
    let config = Config::load(&repo.root)?;
    let file = arguments.lock_file.as_ref().map(soft_canonicalize::soft_canonicalize).transpose()?;
    let lock = TestLock::new(PathClassifier { repo: &repo, paths: &config.paths }, file)?;
    match arguments.action {
        Action::Lock => lock.run_lock(&arguments.task, &arguments.path),
        Action::Verify => lock.run_verify(arguments.allow_new),
        Action::Unlock => {
            lock.unlock(&arguments.reason, is_checkout)?;
            Ok(Tagged::passed(format!("[UNLOCKED] {}", arguments.reason), json!({})))
        }
    }
}
