//! Claude Code.

use serde_json::json;

use super::{Answer, Event, HookEvent, Host, Name, Reply, Tool, safe, usual_reply};

pub(super) struct Claude;

impl Host for Claude {
    fn name(&self) -> Name {
        Name::Claude
    }

    fn moment(&self, event: &str) -> HookEvent {
        match event {
            "SessionStart" => HookEvent::Start,
            "UserPromptSubmit" => HookEvent::Prompt,
            "PreToolUse" => HookEvent::BeforeTool,
            "PermissionRequest" => HookEvent::Permission,
            "PostToolUse" => HookEvent::AfterTool,
            "SubagentStop" => HookEvent::HandBack,
            "Stop" => HookEvent::Stop,
            "SessionEnd" => HookEvent::End,
            _ => HookEvent::Other,
        }
    }

    fn tool(&self, _event: &str, name: &str) -> Option<Tool> {
        Some(match name {
            "Read" => Tool::Read,
            "Grep" => Tool::Search,
            "Glob" => Tool::Glob,
            "Write" | "Edit" | "MultiEdit" => Tool::Write,
            "NotebookEdit" => Tool::Notebook,
            "Bash" => Tool::Shell,
            // Codex may load the hooks of a Claude plugin.
            "apply_patch" => Tool::Patch,
            _ => return None,
        })
    }

    fn carries_remarks(&self, _moment: HookEvent) -> bool {
        true
    }

    fn reply(&self, event: &Event, answer: Answer) -> Reply {
        let decision = match (event.moment, answer) {
            (HookEvent::Permission, Answer::Permit) => json!({"behavior": "allow"}),
            (HookEvent::Permission, Answer::Refuse(reason)) => {
                json!({"behavior": "deny", "message": safe(&reason)})
            }
            (_, answer) => return usual_reply(event, answer),
        };
        Reply::saying(json!({"hookSpecificOutput": {"hookEventName": event.name, "decision": decision}}))
    }
}
