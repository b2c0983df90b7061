//! GitHub's Copilot CLI. It has Claude Code's names for events and tools, and answers of its own.

use serde_json::json;

use super::claude::CLAUDE;
use super::{Answer, HookEvent, Host, Name, Reply, safe};

pub(super) const COPILOT: Host = Host {
    name: Name::Copilot,
    // It asks about permission even where the user has allowed the tool, so the judge is not troubled with that.
    moment: |event| if event == "PermissionRequest" { HookEvent::Other } else { (CLAUDE.moment)(event) },
    reply,
    ..CLAUDE
};

/// A refusal is JSON too, since Copilot keeps stderr from the agent.
fn reply(moment: HookEvent, _event: &str, answer: Answer) -> Reply {
    Reply::saying(match (moment, answer) {
        (_, Answer::Pass | Answer::Permit) => return Reply::default(),
        (HookEvent::BeforeTool, Answer::Refuse(reason)) => {
            json!({"permissionDecision": "deny", "permissionDecisionReason": safe(&reason)})
        }
        (_, Answer::Refuse(reason)) => json!({"decision": "block", "reason": safe(&reason)}),
        (_, Answer::Remark(text)) => json!({"additionalContext": safe(&text)}),
        (_, Answer::Notice(text)) => json!({"type": "progress", "message": safe(&text)}),
    })
}
