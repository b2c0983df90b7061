//! Lefthook's settings as JSON, where no comment can mark our lines. Every other byte stays.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::{HOOKS, Hook};
use crate::bom;

const COMMAND: &str = "git-stdd";

/// Whether this is such a settings file.
pub(super) fn is_it(path: &Path) -> bool {
    super::lefthook::names().any(|name| name.contains(".json") && path.ends_with(name))
}

/// The settings, if the text is a JSON object.
pub(super) fn value(text: &str) -> Option<Value> {
    parse(text).ok()?.1.to_serde_value()
}

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let root = CstRootNode::parse(bom::strip(text), &ParseOptions::default())?;
    let top = root.object_value().context("it is not a JSON object")?;
    Ok((root, top))
}

pub(super) fn with_command(text: &str, hook: &Hook, line: &str) -> Result<String> {
    let (root, top) = parse(text).context("cannot edit Lefthook's settings")?;
    let commands = top.object_value_or_create(hook.name).and_then(|it| it.object_value_or_create("commands"));
    let commands = commands.with_context(|| format!("cannot edit `{}` in Lefthook's settings", hook.name))?;
    if commands.get(COMMAND).is_none() {
        commands.append(COMMAND, CstInputValue::Object(vec![("run".to_owned(), line.into())]));
    }
    Ok(format!("{}{root}", bom::of(text)))
}

/// The settings without our commands and the keys that held nothing else; `None` if they have none.
pub(super) fn without_commands(text: &str) -> Option<String> {
    let (root, top) = parse(text).ok()?;
    for hook in &HOOKS {
        let path = [hook.name, "commands", COMMAND];
        let mut objects = vec![top.clone()];
        objects.extend(path.iter().scan(top.clone(), |outer, key| {
            *outer = outer.object_value(key)?;
            Some(outer.clone())
        }));
        if objects.len() > path.len() {
            for (object, key) in objects.iter().zip(path).rev() {
                object.get(key)?.remove();
                if !object.properties().is_empty() {
                    break;
                }
            }
        }
    }
    Some(format!("{}{root}", bom::of(text))).filter(|rest| rest != text)
}
