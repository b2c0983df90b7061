//! How far each role has read, in a file that agents also edit by hand. Every other byte stays.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::entry::small_number;
use crate::workflow::team::Role;
use crate::{bom, limit, store};

pub(in crate::workflow::team) const STATUS: &str = ".hats/status.json";
pub(in crate::workflow::team) const BLANK: &str = "{\n  \"messages\": {}\n}\n";
const MESSAGES: &str = "messages";

pub(in crate::workflow::team) struct Status {
    bom: &'static str,
    document: CstRootNode,
    top: CstObject,
}

impl Status {
    pub(in crate::workflow::team) fn load(root: &Path) -> Result<Self> {
        Self::read(&root.join(STATUS)).with_context(|| format!("cannot read {STATUS}"))
    }

    pub(in crate::workflow::team) fn read(path: &Path) -> Result<Self> {
        let text = limit::DOCUMENT.read_if_there(path)?.map_or(Ok(BLANK.to_owned()), String::from_utf8)?;
        let document = CstRootNode::parse(bom::strip(&text), &ParseOptions::default())?;
        let top = document.object_value_or_create().context("it is not a JSON object")?;
        Ok(Self { bom: bom::of(&text), document, top })
    }

    pub(in crate::workflow::team) fn save(&self, root: &Path) -> Result<()> {
        let text = format!("{}{}", self.bom, self.document);
        store::write(&root.join(STATUS), text.as_bytes())
    }

    /// Whether these keys lead to an object, each inside the one before.
    pub(in crate::workflow::team) fn has(&self, keys: &[&str]) -> bool {
        self.object(keys).is_some()
    }

    /// Adds the `messages` object if it is missing, and says whether it was.
    pub(in crate::workflow::team) fn add_messages(&self) -> Result<bool> {
        let was_missing = !self.has(&[MESSAGES]);
        object_or_new(&self.top, MESSAGES).map(|_| was_missing)
    }

    /// The position up to which `role` has read.
    pub(super) fn mark(&self, channel: &str, role: Role) -> Result<u64> {
        let mark =
            self.object(&[MESSAGES, channel, "read_by"]).and_then(|marks| property(&marks, role.name()));
        let value = mark.and_then(|mark| mark.value()?.to_serde_value()).unwrap_or_default();
        let number = match &value {
            Value::Null => Some(0),
            Value::String(digits) => small_number(digits.trim()),
            other => small_number(other.to_string().trim_end_matches(".0")),
        };
        number.with_context(|| format!("{STATUS}: messages.{channel}.read_by.{role} is {value}, not a count"))
    }

    pub(super) fn highest_mark(&self, channel: &str) -> u64 {
        Role::ALL.into_iter().filter_map(|role| self.mark(channel, role).ok()).max().unwrap_or(0)
    }

    pub(super) fn set_mark(&self, channel: &str, role: Role, last: u64) -> Result<()> {
        let channel = object_or_new(&object_or_new(&self.top, MESSAGES)?, channel)?;
        set(&channel, "count", last);
        set(&object_or_new(&channel, "read_by")?, role.name(), last);
        Ok(())
    }

    fn object(&self, keys: &[&str]) -> Option<CstObject> {
        keys.iter().try_fold(self.top.clone(), |object, key| property(&object, key)?.object_value())
    }
}

/// Finds a key in any letter case. Of two with one name the last counts, as for other readers of JSON.
fn property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    let is_named = |it: &CstObjectProp| it.decoded_name().is_some_and(|name| name.eq_ignore_ascii_case(key));
    object.properties().into_iter().rfind(is_named)
}

fn object_or_new(object: &CstObject, key: &str) -> Result<CstObject> {
    let property =
        property(object, key).unwrap_or_else(|| object.append(key, CstInputValue::Object(Vec::new())));
    property.object_value().with_context(|| format!("{STATUS}: `{key}` is not an object"))
}

fn set(object: &CstObject, key: &str, number: u64) {
    let value = CstInputValue::Number(number.to_string());
    match property(object, key) {
        Some(old) => old.set_value(value),
        None => drop(object.append(key, value)),
    }
}
