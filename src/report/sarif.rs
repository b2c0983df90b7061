//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::run::Run;
use super::text::plain;
use crate::finding::{Finding, Rule};
use crate::secret;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Renders all results as one SARIF run, since code scanning takes only one from each tool.
pub(crate) fn render(runs: &[Run]) -> String {
    let findings = || runs.iter().flat_map(|run| &run.findings);
    let rules: BTreeSet<Rule> = findings().map(|finding| finding.rule).collect();
    let rules: Vec<Value> = rules.into_iter().map(described).collect();
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "git-stdd", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": findings().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

/// Describes a rule from its row in the manual.
fn described(rule: Rule) -> Value {
    let start = format!("| `{}` |", rule.name());
    let row = include_str!("../../docs/rules.md").lines().find(|line| line.starts_with(&start));
    let cell = |at: usize| row.and_then(|row| row.split('|').nth(at)).unwrap_or(rule.name()).trim();
    json!({"id": rule, "shortDescription": {"text": cell(3)}, "fullDescription": {"text": cell(3)}, "help": {"text": cell(4)}})
}

fn result(finding: &Finding) -> Value {
    // Code scanning refuses a result with no place, so that of a whole commit is the root.
    let uri = utf8_percent_encode(finding.path.as_deref().unwrap_or("."), ESCAPED_IN_URI).to_string();
    let mut text = plain(&format!("{}. Next: {}.", finding.message, finding.next));
    // A single brace would start a placeholder.
    text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        // It would be read as a link.
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": finding.line.unwrap_or(1).max(1)},
        }}],
        "properties": {"commit": finding.commit, "test": finding.test.as_deref().map(secret::mask_values)},
    })
}
