//! The agent hosts, a file each: their names for events and tools, and the answers that they take.

mod claude;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tool::Tool;
use crate::report::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Name {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
    #[value(name = "opencode")]
    OpenCode,
}

impl Name {
    /// The host that really called. Cursor and Copilot also run the hooks in Claude's settings.
    pub(super) fn caller(self, payload: &Value) -> Self {
        // A Claude Code that was started from Copilot's shell has the variable too, but sends no time.
        let is_copilot = payload.get("timestamp").is_some() && std::env::var_os("COPILOT_CLI").is_some();
        match self {
            _ if payload.get("cursor_version").is_some() => Self::Cursor,
            Self::Claude if is_copilot => Self::Copilot,
            named => named,
        }
    }

    pub(super) fn host(self) -> &'static Host {
        match self {
            Self::Claude => &claude::CLAUDE,
            Self::Codex => &claude::CODEX,
            Self::Gemini => &gemini::GEMINI,
            Self::Cursor => &cursor::CURSOR,
            Self::Copilot => &copilot::COPILOT,
            Self::OpenCode => &opencode::OPENCODE,
        }
    }
}

/// How to translate one host's events and tools to ours, and our answers to its replies.
pub(super) struct Host {
    pub(super) name: Name,
    pub(super) moment: fn(event: &str) -> HookEvent,
    /// `None` for a tool that we do not know.
    pub(super) tool: fn(event: &str, name: &str) -> Option<Tool>,
    /// Whether a remark made at that moment would reach the agent.
    pub(super) carries_remarks: fn(HookEvent) -> bool,
    pub(super) reply: fn(HookEvent, event: &str, Answer) -> Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HookEvent {
    Start,
    Prompt,
    BeforeTool,
    Permission,
    AfterTool,
    /// A subagent has finished.
    HandBack,
    Stop,
    End,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Answer {
    Pass,
    /// It goes ahead, and the agent is told this.
    Remark(String),
    /// It goes ahead, and the user is told this.
    Notice(String),
    Refuse(String),
    /// A person granted the permission.
    Permit,
}

impl Answer {
    pub(super) fn remark(parts: &[String]) -> Self {
        if parts.is_empty() { Self::Pass } else { Self::Remark(parts.join("\n")) }
    }
}

/// Replies in the form that Claude Code, Codex and Gemini share.
fn usual_reply(event: &str, answer: Answer) -> Reply {
    match answer {
        // To allow would skip the user's own permission prompt.
        Answer::Pass | Answer::Permit => Reply::default(),
        Answer::Remark(text) => Reply::saying(
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": safe(&text)}}),
        ),
        Answer::Notice(text) => Reply::saying(json!({"systemMessage": safe(&text)})),
        Answer::Refuse(reason) => Reply { refusal: Some(safe(&reason)), json: None },
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    /// For stdout.
    pub(crate) json: Option<Value>,
    /// For stderr, with exit status 2.
    pub(crate) refusal: Option<String>,
}

impl Reply {
    fn saying(json: Value) -> Self {
        Self { json: Some(json), refusal: None }
    }
}

/// Cuts a text to the length that hosts pass on, and spells out whatever would act on their terminals.
fn safe(text: &str) -> String {
    const LONGEST: usize = 9000;
    let lines: Vec<String> = text.lines().map(text::plain).collect();
    let text = lines.join("\n");
    text.char_indices().nth(LONGEST).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}
