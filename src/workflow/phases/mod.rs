//! The phases workflow: the documents in `.planning/`, and the checks before and after each task and phase.

mod commits;
mod documents;
mod domain;
pub(crate) mod domain_drift;
mod fix_plan;
mod folder;
mod front_matter;
mod listing;
mod log;
mod number;
mod plan;
mod post_phase;
mod post_task;
#[cfg(test)]
mod properties;
mod readiness;
mod roadmap;
mod rounds;
mod state;
mod survey;
mod task_range;
mod templates;

pub(crate) use self::commits::Step;
pub(crate) use self::folder::{Draft, Folder};
pub(crate) use self::log::Claim;
pub(crate) use self::number::Phase;
pub(crate) use self::rounds::{Ending, Rounds};
pub(crate) use self::state::{Position, position};
use super::Reply;
use super::wording::{inert, one_line};
use crate::finding::{Finding, Rule, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskId {
    pub(crate) phase: Phase,
    pub(crate) plan: u32,
    pub(crate) task: u32,
}

impl std::fmt::Display for TaskId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "task {} of plan {:02}-{:02}", self.task, self.phase, self.plan)
    }
}

/// Turns errors into warnings, for the commands that draht-tools lets succeed whatever they find.
pub(crate) fn lenient(mut reply: Reply) -> Reply {
    reply.findings.iter_mut().for_each(|finding| finding.severity = finding.severity.max(Severity::Warning));
    reply
}

fn fault(message: impl Into<String>, next: impl Into<String>) -> Finding {
    Finding::new(Rule::Plan, message, next)
}

fn caution(message: impl Into<String>, next: impl Into<String>) -> Finding {
    fault(message, next).with_severity(Severity::Warning)
}

/// Makes a row of a Markdown table, whatever the cells hold.
fn row(cells: &[&str]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| inert(cell)).collect::<Vec<_>>().join(" | "))
}

/// Whether a text is empty, or only a template's hint in brackets.
fn is_blank(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).is_some_and(|it| !it.contains(']'))
}

/// Gives the time in UTC, as draht-tools writes it.
fn now() -> String {
    chrono::Utc::now().format("%Y-%m-%d %H:%M:%S").to_string()
}
