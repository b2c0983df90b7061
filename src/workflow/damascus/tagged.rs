//! The result of one of Damascus's gates: tagged lines, on the streams that Damascus uses.

use anyhow::Result;
use serde_json::Value;

use crate::finding::Finding;
use crate::process;

#[derive(Default)]
pub(crate) struct Tagged {
    pub(crate) stdout: Vec<String>,
    pub(crate) stderr: Vec<String>,
    /// Why the gate does not pass.
    pub(crate) failure: Option<String>,
    pub(crate) findings: Vec<Finding>,
    /// The command's own keys in the JSON.
    pub(crate) own: Value,
}

impl Tagged {
    /// Turns an error into a failure of the gate, as Damascus does, unless the user interrupted it.
    pub(crate) fn or_failure(result: Result<Self>) -> Result<Self> {
        match result {
            Err(error) if !process::interrupted() => {
                Ok(Self { failure: Some(format!("{error:#}")), ..Self::default() })
            }
            other => other,
        }
    }

    pub(crate) fn passed(line: String, own: Value) -> Self {
        Self { stdout: vec![line], own, ..Self::default() }
    }
}
