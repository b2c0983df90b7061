//! The audit log of shell commands, and the debug log of every use of a tool.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Role, Team, now};
use crate::secret::mask_command;
use crate::store;

const AUDITED_LETTERS: usize = 200;

impl Team {
    pub(crate) fn audit(&self, role: Role, why: &str, command: &str) -> Result<()> {
        let command: String = mask_command(command).chars().take(AUDITED_LETTERS).collect();
        let line = json!({"ts": now(), "role": role, "why": mask_command(why), "cmd": command});
        store::append_line(&self.own_file("bash-audit.jsonl")?, &line.to_string())
    }

    pub(crate) fn is_debugged(&self) -> bool {
        self.file("debug").exists()
    }

    /// The model that the user says is at work.
    pub(crate) fn named_model(&self) -> Option<String> {
        Some(store::read_text(&self.file("model")).ok()??.trim().to_owned()).filter(|name| !name.is_empty())
    }

    pub(crate) fn debug(&self, fields: &[(&str, &str)]) -> Result<()> {
        let time = now();
        let common = [("ts", time.as_str()), ("hv", env!("CARGO_PKG_VERSION"))];
        let fields =
            common.iter().chain(fields).map(|(key, text)| ((*key).to_owned(), mask_command(text).into()));
        let line = Value::Object(fields.collect::<Map<_, _>>());
        store::append_line(&self.own_file(format!("logs/{time:.10}.jsonl"))?, &line.to_string())
    }
}
