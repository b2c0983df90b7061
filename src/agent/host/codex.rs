//! Codex, which takes its events, tools and answers from Claude Code.

use super::claude::Claude;
use super::{Answer, Event, HookEvent, Host, Name, Reply, Tool};

pub(super) struct Codex;

impl Host for Codex {
    fn name(&self) -> Name {
        Name::Codex
    }

    fn moment(&self, event: &str) -> HookEvent {
        Claude.moment(event)
    }

    fn tool(&self, event: &str, name: &str) -> Option<Tool> {
        Claude.tool(event, name)
    }

    fn carries_remarks(&self, moment: HookEvent) -> bool {
        Claude.carries_remarks(moment)
    }

    fn reply(&self, event: &Event, answer: Answer) -> Reply {
        Claude.reply(event, answer)
    }
}
