use anyhow::Result;
use serde_json::json;

use crate::change::PathClassifier;
use crate::config::Config;
use crate::cycle::{LockState, MANIFEST, Policy, take_turn};
use crate::git::Repo;
use crate::report::text::counted;
use crate::test_id::SourceTest;
use crate::workflow::Reply;

/// Freeze tests in a tracked SHA-256 manifest
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd lock tests/test_tax.py")]
pub(super) struct Lock {
    /// Files, folders or FILE::TEST [default: every test]
    paths: Vec<String>,
}

/// Release locked or frozen tests, with a reason that the reviewer will see
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd unlock tests/test_tax.py --reason 'the rate changed in law'")]
pub(super) struct Unlock {
    /// Files, folders or FILE::TEST [default: all that are locked or frozen]
    paths: Vec<String>,
    /// Why they have to change
    #[arg(long)]
    reason: String,
}

/// Check that no locked or frozen test has changed in the working files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd verify")]
pub(super) struct Verify;

pub(super) fn with_lock_state(act: impl FnOnce(LockState<'_>, &Config) -> Result<Reply>) -> Result<Reply> {
    let repo = Repo::discover()?;
    let config = Config::load(&repo.root)?;
    let classifier = PathClassifier { repo: &repo, paths: &config.paths };
    let _turn = take_turn(&classifier)?;
    act(LockState::read(classifier)?, &config)
}

fn names(tests: &[SourceTest]) -> Vec<String> {
    tests.iter().map(ToString::to_string).collect()
}

pub(super) fn lock(arguments: &Lock) -> Result<Reply> {
    with_lock_state(|lock_state, _| {
        let (tests, findings) = lock_state.lock(&arguments.paths)?;
        let (tests, line) = match findings.is_empty() {
            true => (names(&tests), format!("locked {}; commit {MANIFEST}", counted(tests.len(), "test"))),
            false => (Vec::new(), "nothing was locked, since locking again would hide an edit".to_owned()),
        };
        Ok(Reply::of_lines([line], json!({"tests": tests})).with(findings))
    })
}

pub(super) fn unlock(arguments: &Unlock) -> Result<Reply> {
    with_lock_state(|lock_state, _| {
        let tests = lock_state.unlock(&arguments.paths, &arguments.reason)?;
        let line = format!("unlocked {}; commit {MANIFEST} with the edit", counted(tests.len(), "test"));
        Ok(Reply::of_lines([line], json!({"tests": names(&tests)})))
    })
}

pub(super) fn verify() -> Result<Reply> {
    with_lock_state(|lock_state, config| {
        let findings = Policy::new(config).finish(lock_state.verify()?)?;
        let (locked, frozen) = (lock_state.locks.locks.len(), lock_state.frozen().count());
        let line = match (locked + frozen, findings.len()) {
            (0, _) => "no test is locked or frozen, so there is nothing to verify".to_owned(),
            (_, 0) => format!("unchanged: {locked} locked and {frozen} frozen"),
            (_, changed) => {
                format!("{} changed, of {locked} locked and {frozen} frozen", counted(changed, "test"))
            }
        };
        Ok(Reply::of_lines([line], json!({"locked": locked, "frozen": frozen})).with(findings))
    })
}
