//! Telling a failure of the machine from a failure of the tests.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use rustix::process::Signal;

use crate::git::{Oid, Repo};
use crate::process::Exit;
use crate::runner::{Outcome, Report};

/// The signals that a person, a supervisor or the kernel's search for memory sends. A crash has others.
const FROM_OUTSIDE: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::KILL, Signal::TERM];
/// A disk with less room than this is as good as full.
const LEAST_FREE_BYTES: u64 = 1 << 20;
/// How the system says that it has run out, as a pattern that git can search for too.
const RAN_OUT: &str =
    "No space left on device|ENOSPC|Disk quota exceeded|EDQUOT|Cannot allocate memory|ENOMEM";

/// What went wrong with the machine during a run that failed, if anything did.
pub(super) fn failure(
    report: &Report,
    transcript: &[(Exit, String)],
    sandbox: &Path,
    repo: &Repo,
    tree: Oid,
) -> Result<Option<String>> {
    static LACK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?i){RAN_OUT}")).expect("it is fixed"));
    static KILLED: LazyLock<Regex> =
        crate::pattern!(r"signal: (killed|terminated|9, SIGKILL|15, SIGTERM)|signal=SIGKILL");
    let is_from_outside = |number: i32| FROM_OUTSIDE.iter().any(|signal| signal.as_raw() == number);
    let was_stopped = transcript.iter().any(|(exit, _)| match *exit {
        Exit::Signalled(number) => is_from_outside(number),
        Exit::Code(code) => is_from_outside(code - 128),
        Exit::TimedOut => false,
    });
    // A runner reports the death of its own child. A test that fails may quote one that it killed itself.
    let mut unfinished =
        report.failures().filter(|(id, it)| id.names.is_empty() || it.outcome == Outcome::Broken);
    if was_stopped || unfinished.any(|(_, result)| KILLED.is_match(result.message.unredacted())) {
        return Ok(Some("a signal from outside ended them".to_owned()));
    } else if let Some(folder) = [sandbox, &std::env::temp_dir()].into_iter().find(|folder| is_full(folder)) {
        return Ok(Some(format!("the disk of {} is full", folder.display())));
    }
    let problem = report.problem.as_ref().map(|problem| format!("{problem:?}"));
    let mut messages =
        report.failures().map(|(_, result)| result.message.unredacted()).chain(problem.as_deref());
    let Some(said) = messages.find_map(|message| LACK.find(message)) else { return Ok(None) };
    // A project that speaks of such errors may be raising one on purpose, to test its handling.
    Ok((!repo.mentions(tree, RAN_OUT)?).then(|| said.as_str().to_owned()))
}

fn is_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE_BYTES
            || disk.f_files > 0 && disk.f_favail == 0
    })
}
