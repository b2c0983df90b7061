//! Gemini CLI.

use super::{Answer, Event, HookEvent, Host, Name, Reply, Tool, usual_reply};

pub(super) struct Gemini;

impl Host for Gemini {
    fn name(&self) -> Name {
        Name::Gemini
    }

    fn moment(&self, event: &str) -> HookEvent {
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

    fn tool(&self, _event: &str, name: &str) -> Option<Tool> {
        Some(match name {
            "read_file" => Tool::Read,
            "grep_search" => Tool::Search,
            "glob" | "read_many_files" => Tool::Glob,
            "write_file" | "replace" => Tool::Write,
            "run_shell_command" => Tool::Shell,
            _ => return None,
        })
    }

    fn carries_remarks(&self, moment: HookEvent) -> bool {
        // With `-p`, text from the start goes before the prompt, and hides a slash command.
        !matches!(moment, HookEvent::BeforeTool | HookEvent::Start)
    }

    fn reply(&self, event: &Event, answer: Answer) -> Reply {
        usual_reply(event, answer)
    }
}
