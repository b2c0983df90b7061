//! The one object that `--json` prints.

use serde_json::Value;

use super::run::Run;
use crate::finding::Finding;

/// Prints the object. `own` holds the command's own keys.
pub(crate) fn print(command: &str, ok: bool, findings: &[Finding], own: Value) {
    super::text::print(&format!("{}\n", Run::new(command, ok, findings, own).as_json()));
}
