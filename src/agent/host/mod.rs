//! The agent hosts, a file each: their names for events and tools, and the answers that they take.

mod claude;
mod codex;
mod cursor;
mod gemini;

use serde_json::{Value, json};

use super::event::{Answer, Event, HookEvent};
use super::tool::Tool;
use crate::report::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Name {
    Claude,
    Codex,
    Gemini,
    Cursor,
}

impl Name {
    pub(super) fn host(self) -> &'static dyn Host {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Cursor => &cursor::Cursor,
        }
    }
}

pub(super) trait Host: Sync {
    fn name(&self) -> Name;

    fn moment(&self, event: &str) -> HookEvent;

    /// `None` for one that we do not know.
    fn tool(&self, event: &str, name: &str) -> Option<Tool>;

    /// Whether a remark made now would reach the agent.
    fn carries_remarks(&self, moment: HookEvent) -> bool;

    fn reply(&self, event: &Event, answer: Answer) -> Reply;
}

/// The form that Claude Code, Codex and Gemini share.
fn usual_reply(event: &Event, answer: Answer) -> Reply {
    match answer {
        // To allow would skip the user's own permission prompt.
        Answer::Pass | Answer::Permit => Reply::default(),
        Answer::Remark(text) => Reply::saying(
            json!({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": safe(&text)}}),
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

/// Within what hosts pass on, and with nothing in it that acts on their terminals.
fn safe(text: &str) -> String {
    const LONGEST: usize = 9000;
    let lines: Vec<String> = text.lines().map(text::plain).collect();
    let text = lines.join("\n");
    text.char_indices().nth(LONGEST).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}
