//! Cursor, which wants an answer even when there is nothing to say.

use serde_json::json;

use super::{Answer, Event, HookEvent, Host, Name, Reply, Tool, safe};

pub(super) struct Cursor;

impl Host for Cursor {
    fn name(&self) -> Name {
        Name::Cursor
    }

    fn moment(&self, event: &str) -> HookEvent {
        match event {
            "sessionStart" => HookEvent::Start,
            "beforeSubmitPrompt" => HookEvent::Prompt,
            "preToolUse" | "beforeShellExecution" | "beforeReadFile" | "beforeMCPExecution" => {
                HookEvent::BeforeTool
            }
            "postToolUse" | "afterFileEdit" => HookEvent::AfterTool,
            "stop" => HookEvent::Stop,
            "sessionEnd" => HookEvent::End,
            // It may give the hooks in Claude's settings Claude's names.
            other => Name::Claude.host().moment(other),
        }
    }

    fn tool(&self, event: &str, name: &str) -> Option<Tool> {
        Some(match (event, name) {
            ("beforeShellExecution", _) | (_, "Shell") => Tool::Shell,
            ("beforeReadFile", _) => Tool::Read,
            ("afterFileEdit", _) | (_, "StrReplace") => Tool::Write,
            (_, "ApplyPatch") => Tool::Patch,
            (_, "Delete") => Tool::Delete,
            _ => return Name::Claude.host().tool(event, name),
        })
    }

    fn carries_remarks(&self, moment: HookEvent) -> bool {
        matches!(moment, HookEvent::Start | HookEvent::AfterTool)
    }

    fn reply(&self, event: &Event, answer: Answer) -> Reply {
        Reply::saying(match (event.moment, answer) {
            (HookEvent::BeforeTool, Answer::Refuse(reason)) => {
                let reason = safe(&reason);
                let json = json!({"permission": "deny", "user_message": reason, "agent_message": reason});
                return Reply { json: Some(json), refusal: Some(reason) };
            }
            (HookEvent::BeforeTool, Answer::Notice(text)) => {
                json!({"permission": "allow", "user_message": safe(&text)})
            }
            (HookEvent::BeforeTool, _) => json!({"permission": "allow"}),
            (HookEvent::Prompt, _) => json!({"continue": true}),
            (HookEvent::Stop, Answer::Refuse(reason)) => json!({"followup_message": safe(&reason)}),
            (HookEvent::Start | HookEvent::AfterTool, Answer::Remark(text) | Answer::Notice(text)) => {
                json!({"additional_context": safe(&text)})
            }
            _ => json!({}),
        })
    }
}
