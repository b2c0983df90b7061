//! OpenCode, through our plugin in `plugin/opencode/`. That names the events as Claude Code does.

use serde_json::json;

use super::claude::CLAUDE;
use super::{Answer, HookEvent, Host, Name, Reply, Tool, safe};

pub(super) const OPENCODE: Host = Host {
    name: Name::OpenCode,
    tool,
    carries_remarks: |moment| matches!(moment, HookEvent::Start | HookEvent::Prompt | HookEvent::AfterTool),
    reply,
    ..CLAUDE
};

fn tool(_event: &str, name: &str) -> Option<Tool> {
    Some(match name {
        "read" => Tool::Read,
        "grep" => Tool::Search,
        "glob" | "list" => Tool::Glob,
        "write" | "edit" | "multiedit" => Tool::Write,
        "apply_patch" | "patch" => Tool::Patch,
        "bash" => Tool::Shell,
        _ => return None,
    })
}

/// There is always an answer, so that the plugin can tell a pass from a missing program.
fn reply(_moment: HookEvent, _event: &str, answer: Answer) -> Reply {
    Reply::saying(match answer {
        Answer::Pass | Answer::Permit => json!({}),
        Answer::Remark(text) => json!({"remark": safe(&text)}),
        Answer::Notice(text) => json!({"notice": safe(&text)}),
        Answer::Refuse(reason) => json!({"refusal": safe(&reason)}),
    })
}
