//! The one object that `--json` prints.

use serde_json::{Value, json};

use crate::finding::Finding;

/// `own` is an object with the command's own keys.
pub(crate) fn print(command: &str, ok: bool, findings: &[Finding], own: Value) {
    let mut object = json!({"schema": 1, "command": command, "ok": ok, "findings": findings});
    if let (Some(object), Value::Object(own)) = (object.as_object_mut(), own) {
        object.extend(own);
    }
    super::text::print(&format!("{object}\n"));
}
