//! Gemini CLI.

use super::{HookEvent, Host, Name, Tool, usual_reply};

pub(super) const GEMINI: Host = Host {
    name: Name::Gemini,
    moment,
    tool,
    // With `-p`, text from the start goes before the prompt, and hides a slash command.
    carries_remarks: |moment| !matches!(moment, HookEvent::BeforeTool | HookEvent::Start),
    reply: |_, event, answer| usual_reply(event, answer),
};

fn moment(event: &str) -> HookEvent {
    match event {
        "SessionStart" => HookEvent::Start,
        "BeforeAgent" => HookEvent::Prompt,
        "BeforeTool" => HookEvent::BeforeTool,
        "AfterTool" => HookEvent::AfterTool,
        "AfterAgent" => HookEvent::Stop,
        "SessionEnd" => HookEvent::End,
        _ => HookEvent::Other,
    }
}

fn tool(_event: &str, name: &str) -> Option<Tool> {
    Some(match name {
        "read_file" => Tool::Read,
        "grep_search" => Tool::Search,
        "glob" | "read_many_files" => Tool::Glob,
        "write_file" | "replace" => Tool::Write,
        "run_shell_command" => Tool::Shell,
        _ => return None,
    })
}
