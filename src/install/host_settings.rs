//! Our entries in a host's JSON settings. Every other byte stays, comments included.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::agent_command;
use crate::bom;

/// Some hosts allow comments, and none allows more.
pub(crate) const HOST_JSON: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) const STATUS_LINE: &str = "statusLine";

pub(crate) fn is_agent_hook(text: &str) -> bool {
    text.contains("stdd agent-hook")
}

/// Whether a host's settings turn our hooks off. `get` gives the value of a key at their top.
pub(crate) fn turns_hooks_off(get: impl Fn(&str) -> Option<Value>) -> bool {
    get("disableAllHooks") == Some(true.into())
        || get("hooksConfig")
            .is_some_and(|it| it["enabled"] == false || it["disabled"].to_string().contains("stdd"))
}

/// Whether it shows ours, perhaps through a command of the user's.
pub(super) fn is_our_status_line(value: &Value) -> bool {
    value.to_string().contains("stdd statusline")
}

fn command_of(hook: &CstNode) -> String {
    hook.to_serde_value().unwrap_or_default()["command"].as_str().unwrap_or_default().to_owned()
}

/// Whether a hook is exactly one of ours. A command that the user has built round ours is theirs.
fn is_as_we_wrote_it(hook: &CstNode) -> bool {
    agent_command::is_ours(&command_of(hook))
}

/// The hooks of a group. Some hosts have no groups, and list their hooks.
fn hooks_in(group: &CstNode) -> Vec<CstNode> {
    let inner = group.as_object().and_then(|it| it.array_value("hooks"));
    inner.map_or_else(|| vec![group.clone()], |it| it.elements())
}

fn replace(object: &CstNode, key: &str, text: &str) {
    if let Some(old) = object.as_object().and_then(|it| it.get(key)) {
        old.set_value(text.into());
    }
}

pub(super) struct Settings {
    bom: &'static str,
    root: CstRootNode,
    top: CstObject,
}

impl Settings {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let root = CstRootNode::parse(bom::strip(text), &HOST_JSON)?;
        let top = root.object_value_or_create().context("it is not a JSON object")?;
        Ok(Self { bom: bom::of(text), root, top })
    }

    pub(super) fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    pub(super) fn get(&self, key: &str) -> Option<Value> {
        self.top.get(key)?.value()?.to_serde_value()
    }

    /// Sets a key, or removes it if `value` is `None`.
    pub(super) fn set(&self, key: &str, value: Option<&Value>) {
        match (self.top.get(key), value) {
            (Some(old), Some(value)) => old.set_value(input(value)),
            (None, Some(value)) => drop(self.top.append(key, input(value))),
            (old, None) => old.into_iter().for_each(|old| old.remove()),
        }
    }

    /// Whether the file holds no comment, and no key but Cursor's `version`.
    pub(super) fn is_empty(&self) -> bool {
        self.top.properties().iter().all(|it| it.decoded_name().as_deref() == Some("version"))
            && !self.text().contains('/')
    }

    /// The events for which it has a hook of ours.
    pub(super) fn wired_events(&self) -> Vec<String> {
        let hooks = self.get("hooks").unwrap_or_default();
        let wired =
            hooks.as_object().into_iter().flatten().filter(|(_, groups)| is_agent_hook(&groups.to_string()));
        wired.map(|(event, _)| event.clone()).collect()
    }

    /// Adds the hooks of `template` for the events that have none of ours.
    pub(super) fn add_hooks(&self, template: &Value) -> Result<()> {
        if self.get("version").is_none() {
            self.set("version", template.get("version"));
        }
        let hooks = self.top.object_value_or_create("hooks").context("its `hooks` is not an object")?;
        let (wired, ours) = (self.wired_events(), &template["hooks"]);
        for (event, groups) in
            ours.as_object().into_iter().flatten().filter(|(event, _)| !wired.contains(event))
        {
            let list =
                hooks.array_value_or_create(event).with_context(|| format!("its `{event}` is not a list"))?;
            list.ensure_multiline();
            groups.as_array().into_iter().flatten().for_each(|group| drop(list.append(input(group))));
        }
        Ok(())
    }

    /// Gives the hooks that the first release wrote the commands of `template`, and keeps what the user set beside them.
    /// `widened` makes today's matcher of one from then.
    pub(super) fn upgrade_hooks(&self, template: &Value, widened: impl Fn(&str) -> String) {
        for event in self.top.object_value("hooks").map(|it| it.properties()).unwrap_or_default() {
            let ours = &template["hooks"][event.decoded_name().unwrap_or_default()][0];
            let command = ours["command"].as_str().or(ours["hooks"][0]["command"].as_str());
            let Some((list, command)) = event.array_value().zip(command) else { continue };
            for group in list.elements() {
                let hooks = hooks_in(&group);
                let old = group.to_serde_value().unwrap_or_default()["matcher"].take();
                let matcher = old.as_str().map(&widened).filter(|new| old != *new);
                for hook in hooks.iter().filter(|hook| agent_command::is_outdated(&command_of(hook))) {
                    replace(hook, "command", command);
                    match &matcher {
                        // The user's own hook in this group must not fire for more tools.
                        Some(matcher) if hooks.len() > 1 => {
                            list.append(input(
                                &json!({"matcher": matcher, "hooks": [hook.to_serde_value()]}),
                            ));
                            hook.clone().remove();
                        }
                        Some(matcher) => replace(&group, "matcher", matcher),
                        None => {}
                    }
                }
            }
        }
    }

    pub(super) fn upgrade_status_line(&self) {
        let line = self.top.get(STATUS_LINE).and_then(|it| it.value());
        if let Some(line) = line.filter(|line| agent_command::is_outdated(&command_of(line))) {
            replace(&line, "command", &agent_command::status_line());
        }
    }

    pub(super) fn remove_hooks(&self) {
        let Some(hooks) = self.top.object_value("hooks").filter(|it| is_agent_hook(&it.to_string())) else {
            return;
        };
        for event in hooks.properties().into_iter().filter(|it| is_agent_hook(&it.to_string())) {
            for group in event.array_value().map(|list| list.elements()).unwrap_or_default() {
                // The user may have added a hook of their own to our group.
                let inner = hooks_in(&group);
                match !inner.is_empty() && inner.iter().all(is_as_we_wrote_it) {
                    true => group.remove(),
                    false => inner.into_iter().filter(is_as_we_wrote_it).for_each(CstNode::remove),
                }
            }
            if event.array_value().is_some_and(|list| list.elements().is_empty()) {
                event.remove();
            }
        }
        if hooks.properties().is_empty() {
            self.set("hooks", None);
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
