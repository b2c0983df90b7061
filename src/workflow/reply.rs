//! What a command has to say, before it is printed as text or as JSON.

use serde_json::Value;

use crate::finding::Finding;

#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) lines: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    /// The command's own keys in the JSON.
    pub(crate) facts: Value,
}

impl Reply {
    /// Makes a reply of a text that may have several lines.
    pub(crate) fn new(text: impl AsRef<str>, facts: Value) -> Self {
        Self::of_lines(text.as_ref().lines(), facts)
    }

    pub(crate) fn of_lines(lines: impl IntoIterator<Item: Into<String>>, facts: Value) -> Self {
        Self { lines: lines.into_iter().map(Into::into).collect(), findings: Vec::new(), facts }
    }

    pub(crate) fn of_findings(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }

    pub(crate) fn with(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }
}

/// What `doctor` learns of one part of the set-up.
#[derive(Default)]
pub(crate) struct Checkup {
    /// A line for each thing that was seen to work.
    pub(crate) working: Vec<String>,
    pub(crate) findings: Vec<Finding>,
}

impl Checkup {
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.working.extend(other.working);
        self.findings.extend(other.findings);
        self
    }
}
