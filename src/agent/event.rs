//! What a host tells us and what we answer, in terms that are the same for every host.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use regex::Regex;
use serde_json::Value;

use super::effects::{ToolEffects, resolve};
use super::host::{HookEvent, Host, Name};
use super::tool::Tool;
use crate::finding::{Finding, and_more};
use crate::report::text;
use crate::{bom, install, store};

pub(super) const LARGEST_INPUT: u64 = 32 << 20;

pub(super) struct Event {
    pub(super) host: &'static Host,
    pub(super) moment: HookEvent,
    /// The host's own name for it.
    pub(super) name: String,
    pub(super) session: String,
    /// Empty for the session's main agent.
    pub(super) agent: String,
    /// Where the agent is, then where its session began.
    pub(super) folders: Vec<PathBuf>,
    pub(super) tool: Option<Tool>,
    pub(super) payload: Value,
    /// What is wrong with the input. The payload then has only the fields that could be picked out of it.
    pub(super) flaw: Option<String>,
    /// Copilot delivered it through Claude's settings, and delivers it through its own too.
    pub(super) is_echo: bool,
    pub(super) arrived: Instant,
    pub(super) arrived_at: SystemTime,
}

/// Formats a heading and findings for an agent, without colour.
pub(super) fn worded(heading: &str, findings: &[Finding]) -> String {
    let findings: Vec<Finding> = findings.iter().cloned().map(Finding::advised).collect();
    let listed = anstream::adapter::strip_str(&text::findings(&findings)).to_string();
    format!("git stdd: {heading}\n{}", listed.trim_end())
}

/// Joins the first `most` items, and says how many more there are.
pub(super) fn first_few(items: &[String], most: usize, separator: &str) -> String {
    let shown = &items[..items.len().min(most)];
    shown.join(separator) + &and_more(1 + items.len() - shown.len())
}

impl Event {
    pub(super) fn read(name: Name, bytes: &[u8]) -> Self {
        let (arrived, arrived_at) = (Instant::now(), SystemTime::now());
        let text = String::from_utf8_lossy(bytes);
        let parsed = match serde_json::from_str(bom::strip(&text)) {
            _ if bytes.len() as u64 > LARGEST_INPUT => {
                Err(format!("is larger than {} MiB", LARGEST_INPUT >> 20))
            }
            Ok(payload @ Value::Object(_)) => Ok(payload),
            Ok(_) => Err("is not a JSON object".to_owned()),
            Err(error) => Err(format!("is not valid JSON ({error})")),
        };
        let flaw = parsed.as_ref().err().map(|flaw| format!("the hook's input {flaw}"));
        let payload = parsed.unwrap_or_else(|_| salvage(&text));
        let (wired_as, host) = (name, name.caller(&payload).host());
        let field =
            |keys: &[&str]| keys.iter().find_map(|key| payload[key].as_str()).unwrap_or_default().to_owned();
        let name = field(&["hook_event_name"]);
        let may_be_a_write = name.is_empty() && (flaw.is_some() || payload.get("tool_input").is_some());
        let named =
            [&payload["cwd"], &payload["workspace_roots"][0]].map(|it| it.as_str().map(PathBuf::from));
        let mut folders: Vec<PathBuf> = named.into_iter().flatten().filter(|it| it.is_absolute()).collect();
        folders.extend(folders.is_empty().then(std::env::current_dir).and_then(Result::ok));
        let began = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let is_echo = (wired_as, host.name) == (Name::Claude, Name::Copilot)
            && began.as_ref().is_some_and(|root| install::copilot_calls_us(root, &name));
        folders.extend(began.filter(|it| !folders.contains(it)));
        Self {
            moment: if may_be_a_write { HookEvent::BeforeTool } else { (host.moment)(&name) },
            session: field(&["conversation_id", "session_id"]),
            agent: field(&["agent_id"]),
            folders: folders.iter().map(|folder| resolve(folder)).collect(),
            tool: (host.tool)(&name, &field(&["tool_name"])).and_then(|it| it.given(&payload["tool_input"])),
            is_echo,
            host,
            name,
            payload,
            flaw,
            arrived,
            arrived_at,
        }
    }

    /// Returns the tool's input. Some of Cursor's events have its fields at the top.
    pub(super) fn input(&self) -> &Value {
        self.payload.get("tool_input").unwrap_or(&self.payload)
    }

    /// Works out what the tool would do. `Err` says why that cannot be told.
    pub(super) fn effects(&self) -> Result<ToolEffects, String> {
        let is_harmless = self.payload.get("tool_name").is_some() && self.tool.is_none_or(Tool::only_reads);
        match (&self.flaw, self.tool, self.folders.first()) {
            (Some(flaw), ..) if !is_harmless => Err(flaw.clone()),
            (None, Some(tool), Some(folder)) => tool.effects(self.input(), folder),
            _ => Ok(ToolEffects::default()),
        }
    }

    /// Whether a remark made now would reach the agent.
    pub(super) fn carries_remarks(&self) -> bool {
        (self.host.carries_remarks)(self.moment)
    }

    pub(super) fn conversation(&self) -> Option<&str> {
        Some(self.session.as_str()).filter(|id| !id.is_empty())
    }

    pub(super) fn call_id(&self) -> Option<&str> {
        self.payload["tool_use_id"].as_str().filter(|id| !id.is_empty())
    }

    /// Identifies one use of a tool. The key is the same before and after that use.
    pub(super) fn call_key(&self) -> String {
        let input = self.payload.get("tool_input").map(Value::to_string).unwrap_or_default();
        store::sha256(format!("{:?} {} {input}", self.call_id(), self.payload["tool_name"]))[..16].to_owned()
    }
}

/// Picks out of input that does not parse the few fields that say whether it is a write, and where.
fn salvage(text: &str) -> Value {
    static FIELD: LazyLock<Regex> = crate::pattern!(
        r#""(hook_event_name|tool_name|cwd|cursor_version|timestamp|session_id|conversation_id)"\s*:\s*"([^"\\]*)""#
    );
    let end = (0..=text.len().min(64 << 10)).rfind(|end| text.is_char_boundary(*end)).unwrap_or_default();
    let fields: Vec<_> = FIELD.captures_iter(&text[..end]).collect();
    Value::Object(fields.iter().rev().map(|found| (found[1].to_owned(), found[2].into())).collect())
}
