use anyhow::Result;

use super::{Format, Status, conclude, locks};
use crate::cycle::Phase;
use crate::finding::Severity;
use crate::gates::hook::{OFF_SWITCH, is_suspended};
use crate::report::text::left_out;

/// Show the phase, the open and locked tests and the next step, without running tests
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd status")]
pub(super) struct Arguments;

const SHOWN: usize = 10;

pub(super) fn run(format: Format) -> Result<Status> {
    locks::with_lock_state(|state, repo, _| {
        let findings: Vec<_> =
            state.verify()?.into_iter().map(|it| it.with_severity(Severity::Warning)).collect();
        let open: Vec<String> = state.open.iter().map(|open| open.test.to_string()).collect();
        let locked: Vec<String> = state.locks.locks.iter().map(|lock| lock.test.to_string()).collect();
        let phase = Phase::with_open(open.len());
        let (phase, next) = (phase.name(), phase.next_step());
        let mut lines = vec![format!("phase: {phase}")];
        for (kind, tests) in [("open", &open), ("locked", &locked)] {
            lines.extend(tests.iter().take(SHOWN).map(|test| format!("{kind}: {test}")));
            lines.extend(left_out(tests.len(), SHOWN).map(|more| format!("{kind}: {more}")));
        }
        lines.extend(is_suspended(repo).then(|| format!("hooks: suspended by {OFF_SWITCH}")));
        lines.push(format!("next: {next}"));
        let own = serde_json::json!({"phase": phase, "open": open, "locked": locked, "suspended": is_suspended(repo), "next": next});
        Ok(conclude("status", format, &lines, &findings, own))
    })
}
