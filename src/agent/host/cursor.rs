//! Cursor, which wants an answer even when there is nothing to say.

use serde_json::json;

use super::claude::CLAUDE;
use super::{Answer, HookEvent, Host, Name, Reply, Tool, safe};

pub(super) const CURSOR: Host = Host {
    name: Name::Cursor,
    moment,
    tool,
    carries_remarks: |moment| matches!(moment, HookEvent::Start | HookEvent::AfterTool),
    reply,
};

fn moment(event: &str) -> HookEvent {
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
        other => (CLAUDE.moment)(other),
    }
}

fn tool(event: &str, name: &str) -> Option<Tool> {
    Some(match (event, name) {
        ("beforeShellExecution", _) | (_, "Shell") => Tool::Shell,
        ("beforeReadFile", _) => Tool::Read,
        ("afterFileEdit", _) | (_, "StrReplace") => Tool::Write,
        (_, "ApplyPatch") => Tool::Patch,
        (_, "Delete") => Tool::Delete,
        _ => return (CLAUDE.tool)(event, name),
    })
}

fn reply(moment: HookEvent, _event: &str, answer: Answer) -> Reply {
    Reply::saying(match (moment, answer) {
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
