//! The phases workflow: the documents in `.planning/`, and the checks before and after each task and phase.

mod commits;
mod documents;
mod domain;
pub(crate) mod domain_drift;
mod folder;
mod listing;
mod log;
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

use serde_json::Value;

pub(crate) use self::commits::Step;
pub(crate) use self::folder::{Draft, Folder};
pub(crate) use self::log::Claim;
pub(crate) use self::rounds::{Ending, Rounds};
pub(crate) use self::state::{Position, position};
use super::wording::{inert, one_line};
use crate::config::Planning;
use crate::finding::{Finding, Severity};

/// The files that `phases init` makes, as paths from the root with their content.
pub(crate) fn scaffold() -> [(&'static str, &'static str); 1] {
    [(Planning::FILE, templates::CONFIG)]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskId {
    pub(crate) phase: u32,
    pub(crate) plan: u32,
    pub(crate) task: u32,
}

impl std::fmt::Display for TaskId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "task {} of plan {:02}-{:02}", self.task, self.phase, self.plan)
    }
}

/// What a command has to say.
pub(crate) struct Reply {
    pub(crate) lines: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    /// Its own keys in the JSON.
    pub(crate) facts: Value,
}

impl Reply {
    fn new(text: impl AsRef<str>, facts: Value) -> Self {
        Self { lines: text.as_ref().lines().map(str::to_owned).collect(), findings: Vec::new(), facts }
    }

    fn with(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }

    /// For the commands that draht-tools lets succeed whatever they find.
    pub(crate) fn reviewed(mut self, is_strict: bool) -> Self {
        for finding in self.findings.iter_mut().filter(|finding| !is_strict && finding.is_error()) {
            finding.severity = Severity::Warning;
        }
        self
    }
}

/// A row of a Markdown table, whatever the cells hold.
fn row(cells: &[&str]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| inert(cell)).collect::<Vec<_>>().join(" | "))
}

/// Nothing, or only a template's hint in brackets.
fn is_blank(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).is_some_and(|it| !it.contains(']'))
}

/// In UTC, as draht-tools writes it.
fn now() -> String {
    chrono::Utc::now().format("%Y-%m-%d %H:%M:%S").to_string()
}
