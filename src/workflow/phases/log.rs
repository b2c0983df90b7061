//! execution-log.jsonl: a line for each time that a task was reported on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Folder, Phase, TaskId, fault};
use crate::finding::Finding;
use crate::git::Commit;
use crate::{secret, store};

/// What a task's result is said, or found, to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Claim {
    Pass,
    Fail,
    Skip,
}

impl Claim {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Skip => "skip",
        }
    }
}

pub(super) const VIOLATION: &str = "tdd-violation";

pub(super) struct Line {
    pub(super) id: TaskId,
    /// `None` for a violation of the cycle, which stands beside the task's result.
    pub(super) result: Option<Claim>,
    fields: Value,
}

fn number(value: &Value) -> Option<Phase> {
    value.to_string().trim_matches('"').parse().ok()
}

impl Line {
    fn parse(text: &str) -> Option<Self> {
        let fields: serde_json::Map<String, Value> = serde_json::from_str(text).ok()?;
        let fields: Value = fields.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
        let whole = |key: &str| number(&fields[key])?.as_whole();
        let status = fields["status"].as_str()?.trim().to_lowercase();
        let result =
            [Claim::Pass, Claim::Fail, Claim::Skip].into_iter().find(|it| status.starts_with(it.name()));
        let id = TaskId { phase: number(&fields["phase"])?, plan: whole("plan")?, task: whole("task")? };
        (result.is_some() || status == VIOLATION).then_some(Self { id, result, fields })
    }

    pub(super) fn text(&self, key: &str) -> &str {
        self.fields[key].as_str().unwrap_or_default()
    }

    pub(super) fn texts(&self, key: &str) -> Option<Vec<&str>> {
        Some(self.fields[key].as_array()?.iter().filter_map(Value::as_str).collect())
    }

    /// What was run. Lines from other tools record nothing.
    pub(super) fn evidence(&self) -> String {
        let step = |step: &Value| {
            let [name, status, detail] =
                ["name", "status", "detail"].map(|key| step[key].as_str().unwrap_or_default());
            format!("{name} {status} ({detail})")
        };
        let steps: Vec<String> = self.fields["ran"].as_array().into_iter().flatten().map(step).collect();
        if steps.is_empty() { "only claimed".to_owned() } else { steps.join("; ") }
    }
}

/// One phase's lines.
pub(super) struct Log {
    pub(super) lines: Vec<Line>,
    /// Lines that may be about this phase and cannot be read.
    pub(super) unread: Vec<Finding>,
}

impl Log {
    /// The line that counts for each task: its last pass or failure, since skipping mends nothing.
    pub(super) fn results(&self) -> BTreeMap<TaskId, &Line> {
        let mut results = BTreeMap::new();
        for line in self.lines.iter().filter(|line| line.result.is_some()) {
            if line.result != Some(Claim::Skip) || !results.contains_key(&line.id) {
                results.insert(line.id, line);
            }
        }
        results
    }

    /// Whether a task that `counts` passed at this commit.
    pub(super) fn has_pass_at(&self, commit: &Commit, counts: impl Fn(TaskId) -> bool) -> bool {
        let passes = self.lines.iter().filter(|line| counts(line.id) && line.result == Some(Claim::Pass));
        passes
            .map(|line| line.text("commit"))
            .any(|hex| hex.len() >= 7 && commit.id.to_string().starts_with(hex))
    }

    pub(super) fn failures_in_a_row(&self, id: TaskId) -> usize {
        let results = self.lines.iter().rev().filter(|line| line.id == id).map(|line| line.result);
        results.take_while(|it| *it != Some(Claim::Pass)).filter(|it| *it == Some(Claim::Fail)).count()
    }
}

impl Folder {
    pub(super) fn log_file(&self) -> PathBuf {
        self.top("execution-log.jsonl")
    }

    pub(super) fn log(&self, phase: Phase) -> Result<Log> {
        let (path, mut log) = (self.log_file(), Log { lines: Vec::new(), unread: Vec::new() });
        let text = self.read(&path)?.unwrap_or_default();
        let is_elsewhere = |text: &str| {
            serde_json::from_str::<Value>(text)
                .is_ok_and(|it| number(&it["phase"]).is_some_and(|it| it != phase))
        };
        for (number, text) in (1..).zip(text.lines()).filter(|(_, text)| text.contains('{')) {
            match Line::parse(text) {
                Some(line) => log.lines.extend((line.id.phase == phase).then_some(line)),
                None if is_elsewhere(text) => {}
                None => {
                    let message =
                        "this line is not a JSON object with a phase, a plan, a task and a known status";
                    log.unread.push(fault(message, "mend it or delete it").at(&path, Some(number)));
                }
            }
        }
        Ok(log)
    }

    /// Appends a line to the log, and returns it. `own` holds the status and whatever else there is to record.
    pub(super) fn record(&self, id: TaskId, own: Value) -> Result<Value> {
        let time = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
        let mut line =
            json!({"stdd": 1, "timestamp": time, "phase": id.phase, "plan": id.plan, "task": id.task});
        for (key, value) in own.as_object().into_iter().flatten() {
            line[key] = value.clone();
        }
        let line = secret::mask_json(line);
        store::append_line(&self.target(&self.log_file())?, &line.to_string())?;
        Ok(line)
    }
}
