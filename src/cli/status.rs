use anyhow::Result;

use super::locks;
use crate::cycle::Phase;
use crate::finding::Severity;
use crate::gates::hook::{OFF_SWITCH, is_suspended};
use crate::report::text::left_out;
use crate::workflow::Reply;
use crate::workflow::team::Team;

/// Show the phase, the open and locked tests and the next step, without running tests
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd status")]
pub(super) struct Arguments;

const SHOWN: usize = 10;

pub(super) fn run() -> Result<Reply> {
    locks::with_lock_state(|state, _| {
        let is_off = is_suspended(state.test_index.classifier.repo);
        let findings: Vec<_> =
            state.verify()?.into_iter().map(|it| it.with_severity(Severity::Warning)).collect();
        let open: Vec<String> = state.open.iter().map(|open| open.test.to_string()).collect();
        let locked: Vec<String> = state.locks.locks.iter().map(|lock| lock.test.to_string()).collect();
        let phase = Phase::with_open(open.len());
        let role = Team::here().and_then(|team| team.own_role().ok()?);
        let (phase, next) = (phase.name(), role.map_or(phase.next_step(), |role| role.next_step(phase)));
        let mut lines = vec![format!("phase: {phase}")];
        for (kind, tests) in [("open", &open), ("locked", &locked)] {
            lines.extend(tests.iter().take(SHOWN).map(|test| format!("{kind}: {test}")));
            lines.extend(left_out(tests.len(), SHOWN).map(|more| format!("{kind}: {more}")));
        }
        lines.extend(is_off.then(|| format!("hooks: suspended by {OFF_SWITCH}")));
        lines.push(format!("next: {next}"));
        let own = serde_json::json!({"phase": phase, "open": open, "locked": locked, "suspended": is_off, "next": next});
        Ok(Reply::of_lines(lines, own).with(findings))
    })
}
