//! Claude Code and Codex.

use serde_json::json;

use super::{Answer, HookEvent, Host, Name, Reply, Tool, safe, usual_reply};

pub(super) const CLAUDE: Host = Host { name: Name::Claude, moment, tool, carries_remarks: |_| true, reply };

/// Codex takes its events, tools and answers from Claude Code.
pub(super) const CODEX: Host = Host { name: Name::Codex, ..CLAUDE };

fn moment(event: &str) -> HookEvent {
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

fn tool(_event: &str, name: &str) -> Option<Tool> {
    Some(match name {
        "Read" => Tool::Read,
        "Grep" => Tool::Search,
        "Glob" => Tool::Glob,
        "Write" | "Edit" | "MultiEdit" => Tool::Write,
        "NotebookEdit" => Tool::Notebook,
        "Bash" | "Monitor" => Tool::Shell,
        "PowerShell" => Tool::PowerShell,
        // Codex may load the hooks of a Claude plugin.
        "apply_patch" => Tool::Patch,
        _ => return None,
    })
}

fn reply(moment: HookEvent, event: &str, answer: Answer) -> Reply {
    let decision = match (moment, answer) {
        (HookEvent::Permission, Answer::Permit) => json!({"behavior": "allow"}),
        (HookEvent::Permission, Answer::Refuse(reason)) => {
            json!({"behavior": "deny", "message": safe(&reason)})
        }
        (_, answer) => return usual_reply(event, answer),
    };
    Reply::saying(json!({"hookSpecificOutput": {"hookEventName": event, "decision": decision}}))
}
