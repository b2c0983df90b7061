//! Whether a report of revert-proofs covers every production file of a change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::Glob;
use serde_json::{Value, json};

use super::{content_digest, json_in};
use crate::change::{Change, Part, PathClassifier};
use crate::git::{Commit, Repo};
use crate::workflow::damascus::Tagged;
use crate::workflow::wording::counted;

#[derive(serde::Serialize)]
#[serde(rename_all = "kebab-case", tag = "state", content = "reason")]
pub(crate) enum Cover {
    Red,
    /// Covered by a report that does not say what content it proved, and is newer than that content.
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
    let covers =
        coverage(classifier, [&classifier.repo.resolve(base)?, &classifier.repo.resolve(fix)?], file, globs)?;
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

/// Says for each production file that changed from `base` to `fix` how the report in `file` covers it.
pub(crate) fn coverage(
    classifier: &PathClassifier<'_>,
    [base, fix]: [&Commit; 2],
    file: &Path,
    globs: &[Glob],
) -> Result<Vec<(PathBuf, Cover)>> {
    let (report, change) = (json_in(file)?, Change::new(classifier, base.tree, fix.tree)?);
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
        let is_undated = reds.iter().any(|result| result.get("proved").is_none());
        let cover = if proved.contains(&content_digest(classifier, change.tip, path)?.as_str()) {
            Cover::Red
        } else if is_undated && !is_edited_after(classifier, file, fix, path)? {
            Cover::RedUndated
        } else if let Some(reason) = excuse.or(glob.map(|glob| format!("it matches {glob}"))) {
            Cover::Exempt(reason)
        } else {
            Cover::Uncovered(String::from(match (proved.is_empty(), reds.is_empty()) {
                _ if is_undated => "it was edited after the report was written; run revert-proof again",
                (false, _) => "it has changed since it was proven; run revert-proof again",
                (true, false) => "it only rides along in a case; no test needs it",
                (true, true) => "no RED case lists it",
            }))
        };
        covers.push((path.clone(), cover));
    }
    Ok(covers)
}

/// Whether the code that `path` has at `fix` is newer than the report.
fn is_edited_after(
    classifier: &PathClassifier<'_>,
    report: &Path,
    fix: &Commit,
    path: &Path,
) -> Result<bool> {
    let repo = classifier.repo;
    let differs_in = |then: &Commit| {
        Ok(content_digest(classifier, then.tree, path)? != content_digest(classifier, fix.tree, path)?)
    };
    if let Some(written) = commit_of(repo, report)? {
        return Ok(!repo.commits_between(Some(&written), fix)?.is_empty() && differs_in(&written)?);
    }
    // Only clocks can date a report that is not committed. A commit's time is cut to the second.
    let written = fs_err::metadata(report)?.modified()?;
    let second = chrono::DateTime::<chrono::Utc>::from(written).timestamp();
    let is_touched =
        fs_err::metadata(repo.root.join(path)).and_then(|it| it.modified()).is_ok_and(|it| it > written);
    let then = repo.first_parents(fix).find(|commit| commit.time < second + i64::from(!is_touched));
    then.as_ref().map_or(Ok(true), differs_in)
}

/// The commit that gave a file the content that it has now.
fn commit_of(repo: &Repo, file: &Path) -> Result<Option<Commit>> {
    let Ok(path) = repo.relative(&fs_err::canonicalize(file)?) else { return Ok(None) };
    let Some(last) =
        repo.commits_touching(&repo.resolve("HEAD")?, std::slice::from_ref(&path))?.into_iter().next()
    else {
        return Ok(None);
    };
    Ok((repo.entry(last.tree, &path)? == repo.entry(repo.working_tree()?, &path)?).then_some(last))
}
