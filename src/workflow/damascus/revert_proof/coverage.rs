//! Whether a report of revert-proofs covers every production file of a change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::Glob;
use serde_json::{Value, json};

use super::{content_digest, json_in};
use crate::change::{Change, Part, PathClassifier};
use crate::workflow::damascus::Tagged;
use crate::workflow::wording::counted;

#[derive(serde::Serialize)]
#[serde(rename_all = "kebab-case", tag = "state", content = "reason")]
pub(crate) enum Cover {
    Red,
    /// Covered by a report that does not say what content it proved.
    RedUndated,
    Exempt(String),
    Uncovered(String),
}

/// Runs `proof-coverage` on the change between two commits.
pub(crate) fn check_coverage(
    classifier: &PathClassifier<'_>,
    [base, fix]: [&str; 2],
    file: &Path,
    globs: &[Glob],
) -> Result<Tagged> {
    let change =
        Change::new(classifier, classifier.repo.resolve(base)?.tree, classifier.repo.resolve(fix)?.tree)?;
    let covers = coverage(classifier, &change, file, globs)?;
    let mut tagged = Tagged::default();
    for (path, cover) in covers.iter().map(|(path, cover)| (path.display(), cover)) {
        tagged.stdout.push(match cover {
            Cover::Red | Cover::RedUndated => format!("[COVERED:RED] {path}"),
            Cover::Exempt(reason) => format!("[EXEMPT]      {path} (reason: {reason})"),
            Cover::Uncovered(reason) => format!("[UNCOVERED]   {path} ({reason})"),
        });
        let warning = || format!("[WARN] the report does not say what content of {path} it proved");
        tagged.stderr.extend(matches!(cover, Cover::RedUndated).then(warning));
    }
    match covers.iter().filter(|(_, cover)| matches!(cover, Cover::Uncovered(_))).count() {
        0 => tagged
            .stdout
            .push(format!("OK: 100% of {} covered or exempt", counted(covers.len(), "production file"))),
        count => tagged.failure = Some(format!("{} with no proof", counted(count, "production file"))),
    }
    let files = covers.iter().map(|(path, cover)| json!({"path": path.to_string_lossy(), "cover": cover}));
    Ok(Tagged { own: json!({"files": Vec::from_iter(files)}), ..tagged })
}

/// Says for each production file of `change` how the report in `file` covers it.
pub(crate) fn coverage(
    classifier: &PathClassifier<'_>,
    change: &Change,
    file: &Path,
    globs: &[Glob],
) -> Result<Vec<(PathBuf, Cover)>> {
    let report = json_in(file)?;
    let results = report.get("results").or(report.get("cases")).and_then(Value::as_array);
    let results = results.with_context(|| format!("{} has no list of results", file.display()))?;
    let is_named =
        |name: &str, path: &Path| classifier.repo.relative(Path::new(name)).is_ok_and(|name| name == path);
    let mut covers = Vec::new();
    for path in change.edits(Part::Production).map(|file| &file.delta.path) {
        let lists = |result: &&Value| {
            let files = result.get("production_files").or(result.get("prod_files")).and_then(Value::as_array);
            result["proved"].get(&*path.to_string_lossy()).is_some()
                || files.into_iter().flatten().filter_map(Value::as_str).any(|name| is_named(name, path))
        };
        let is_red =
            |result: &&Value| result.get("state").map_or(result["passed"] == true, |state| state == "RED");
        let reds: Vec<&Value> = results.iter().filter(lists).filter(is_red).collect();
        let proved: Vec<&str> =
            reds.iter().filter_map(|result| result["proved"][&*path.to_string_lossy()].as_str()).collect();
        let mut exemptions =
            report["exemptions"].as_object().into_iter().flatten().filter(|(name, _)| is_named(name, path));
        let excuse = exemptions
            .find_map(|(_, reason)| Some(reason.as_str()?.trim().to_owned()).filter(|it| !it.is_empty()));
        let glob = globs.iter().find(|glob| glob.compile_matcher().is_match(path));
        let cover = if proved.contains(&content_digest(classifier, change.tip, path)?.as_str()) {
            Cover::Red
        } else if reds.iter().any(|result| result.get("proved").is_none()) {
            Cover::RedUndated
        } else if let Some(reason) = excuse.or(glob.map(|glob| format!("it matches {glob}"))) {
            Cover::Exempt(reason)
        } else {
            Cover::Uncovered(String::from(match (proved.is_empty(), reds.is_empty()) {
                (false, _) => "it has changed since it was proven; run revert-proof again",
                (true, false) => "it only rides along in a case; no test needs it",
                (true, true) => "no RED case lists it",
            }))
        };
        covers.push((path.clone(), cover));
    }
    Ok(covers)
}
