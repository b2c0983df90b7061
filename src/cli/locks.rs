use anyhow::Result;
use serde_json::json;

use super::{Format, Status, conclude};
use crate::change::PathClassifier;
use crate::config::Config;
use crate::cycle::MANIFEST;
use crate::cycle::Policy;
use crate::cycle::{LockState, take_turn};
use crate::git::Repo;
use crate::report::text::counted;
use crate::test_id::SourceTest;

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

pub(super) fn with_lock_state(
    act: impl FnOnce(LockState<'_>, &Repo, &Config) -> Result<Status>,
) -> Result<Status> {
    let repo = Repo::discover_writable()?;
    let config = Config::load(&repo.root)?;
    let classifier = PathClassifier { repo: &repo, paths: &config.paths };
    let _turn = take_turn(&classifier)?;
    act(LockState::read(classifier)?, &repo, &config)
}

fn names(tests: &[SourceTest]) -> Vec<String> {
    tests.iter().map(ToString::to_string).collect()
}

pub(super) fn lock(arguments: &Lock, format: Format) -> Result<Status> {
    with_lock_state(|lock_state, _, _| {
        let (tests, findings) = lock_state.lock(&arguments.paths)?;
        let (tests, line) = match findings.is_empty() {
            true => (names(&tests), format!("locked {}; commit {MANIFEST}", counted(tests.len(), "test"))),
            false => (Vec::new(), "nothing was locked, since locking again would hide an edit".to_owned()),
        };
        Ok(conclude("lock", format, &[line], &findings, json!({"tests": tests})))
    })
}

pub(super) fn unlock(arguments: &Unlock, format: Format) -> Result<Status> {
    with_lock_state(|lock_state, _, _| {
        let tests = lock_state.unlock(&arguments.paths, &arguments.reason)?;
        let line = format!("unlocked {}; commit {MANIFEST} with the edit", counted(tests.len(), "test"));
        Ok(conclude("unlock", format, &[line], &[], json!({"tests": names(&tests)})))
    })
}

pub(super) fn verify(format: Format) -> Result<Status> {
    with_lock_state(|lock_state, _, config| {
        let mut findings = lock_state.verify()?;
        findings = Policy::new(config).finish(findings)?;
        let (locked, frozen) = (lock_state.locks.locks.len(), lock_state.frozen().count());
        let line = match (locked + frozen, findings.len()) {
            (0, _) => "no test is locked or frozen, so there is nothing to verify".to_owned(),
            (_, 0) => format!("unchanged: {locked} locked and {frozen} frozen"),
            (_, changed) => {
                format!("{} changed, of {locked} locked and {frozen} frozen", counted(changed, "test"))
            }
        };
        super::conclude_gate(
            "verify",
            format,
            &[line],
            &findings,
            json!({"locked": locked, "frozen": frozen}),
        )
    })
}
