//! Revert-proofs of named files under a named command, and which of a change's files they cover.

mod coverage;
mod run;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::coverage::{Cover, check_coverage, coverage};
pub(crate) use self::run::run;
use crate::change::PathClassifier;
use crate::git::Oid;
use crate::store;

#[derive(Deserialize)]
pub(crate) struct Case {
    pub(crate) id: Option<String>,
    pub(crate) base_ref: String,
    pub(crate) fix_ref: Option<String>,
    #[serde(default, alias = "prod_files")]
    pub(crate) production_files: Vec<PathBuf>,
    pub(crate) test_cmd: String,
    #[serde(alias = "expect_regex")]
    pub(crate) expected_regex: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum State {
    Red,
    Green,
    #[default]
    Inconclusive,
}

#[derive(Default, Serialize)]
pub(crate) struct CaseResult {
    pub(crate) id: String,
    pub(crate) state: State,
    passed: bool,
    pub(crate) reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    production_files: Option<Vec<PathBuf>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_cmd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forward_output: Option<String>,
    /// The files that the failure depends on, each with the digest of the code that was proven.
    proved: BTreeMap<PathBuf, String>,
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub(crate) all_passed: bool,
    total: usize,
    red_count: usize,
    green_count: usize,
    inconclusive_count: usize,
    pub(crate) results: Vec<CaseResult>,
    #[serde(skip_serializing_if = "Value::is_null")]
    exemptions: Value,
}

impl Report {
    pub(crate) fn new(results: Vec<CaseResult>, exemptions: Value) -> Self {
        let count = |state| results.iter().filter(|result| result.state == state).count();
        let [red_count, green_count, inconclusive_count] =
            [State::Red, State::Green, State::Inconclusive].map(count);
        let (total, all_passed) = (results.len(), red_count == results.len());
        Self { all_passed, total, red_count, green_count, inconclusive_count, results, exemptions }
    }
}

fn json_in(file: &Path) -> Result<Value> {
    let Some(text) = store::read_document(file)? else { bail!("there is no {}", file.display()) };
    serde_json::from_str(&text).with_context(|| format!("{} is not valid JSON", file.display()))
}

/// The cases in a file, and its exemptions.
pub(crate) fn read(file: &Path) -> Result<(Vec<Case>, Value)> {
    let json = json_in(file)?;
    let cases = Vec::<Case>::deserialize(json.get("cases").unwrap_or(&json));
    let cases = cases.with_context(|| format!("cannot use the cases in {}", file.display()))?;
    ensure!(!cases.is_empty(), "{} has no cases, so it proves nothing", file.display());
    Ok((cases, json["exemptions"].clone()))
}

/// Digests a file's production code, so that edits of comments, layout or inline tests do not count.
fn content_digest(classifier: &PathClassifier<'_>, tree: Oid, path: &Path) -> Result<String> {
    Ok(match (classifier.parse(tree, path)?, classifier.repo.entry(tree, path)?) {
        (Some(source), _) => source.production_digest(),
        (None, Some(entry)) => entry.oid.to_string(),
        (None, None) => "deleted".to_owned(),
    })
}
