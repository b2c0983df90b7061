//! Changes to code or tests that no spec or task accounts for.

use std::path::PathBuf;

use anyhow::Result;

use super::Feature;
use super::documents::DOCUMENTS;
use super::tasks::tasks;
use crate::change::{Change, Part, PathClassifier};
use crate::cycle::Manifest;
use crate::finding::{Finding, Rule};

/// Finds drift from `base`, or else from the last commit that changed a spec, to the working files.
pub(crate) fn drift(
    classifier: &PathClassifier<'_>,
    only: Option<Feature>,
    base: Option<&str>,
) -> Result<Vec<Finding>> {
    let (repo, features) =
        (classifier.repo, only.map_or_else(|| Feature::all(&classifier.repo.root), |it| vec![it]));
    let of_feature =
        |feature: &Feature| DOCUMENTS.map(|name| feature.path(name)).into_iter().chain([feature.prd.clone()]);
    let documents: Vec<PathBuf> = features.iter().flat_map(of_feature).collect();
    let edits_spec = |old, new| -> Result<bool> {
        let text = |tree, path| {
            // Ticking a box or saving with other line ends does not count as an edit.
            let text =
                repo.read_text(tree, path)?.unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n");
            anyhow::Ok(text.replace("[x]", "[ ]").replace("[X]", "[ ]"))
        };
        documents.iter().try_fold(false, |differs, path| Ok(differs || text(old, path)? != text(new, path)?))
    };
    let (mut start, tip) = (repo.resolve(base.unwrap_or("HEAD"))?, repo.working_tree()?);
    let history = if documents.is_empty() {
        Vec::new()
    } else {
        repo.commits_touching(&repo.resolve("HEAD")?, &documents)?
    };
    for commit in history.iter().filter(|_| base.is_none()) {
        if edits_spec(repo.parent_tree(commit)?, commit.tree)? {
            start = commit.clone();
            break;
        }
    }
    let is_respecified = edits_spec(start.tree, tip)?;
    if is_respecified && base.is_none() {
        return Ok(Vec::new());
    }
    let (change, mut all) = (Change::new(classifier, start.tree, tip)?, Vec::new());
    for feature in &features {
        // The finished tasks of a feature that has not moved since the start excuse nothing.
        let has_moved = change.files.iter().any(|file| file.delta.path.starts_with(&feature.folder));
        all.extend(tasks(feature)?.into_iter().filter(|task| has_moved || base.is_none() || !task.is_ticked));
    }
    // A task answers for its files and for the locked tests until the commit that ticks it.
    let ticked = history.first().map_or(start.tree, |commit| commit.tree);
    let is_ticking = repo.diff(ticked, tip)?.iter().any(|delta| documents.contains(&delta.path));
    let locks = Manifest::in_checkout(&repo.root)?.locks;
    let mut findings = Vec::new();
    for path in change.files.iter().filter(|file| file.parts != [Part::Other]).map(|file| &file.delta.path) {
        let is_settled = is_ticking || repo.entry(ticked, path)? == repo.entry(tip, path)?;
        let is_locked = locks.iter().any(|lock| lock.is_amber && lock.test.path == *path);
        let is_planned =
            all.iter().any(|task| (is_settled || !task.is_ticked) && (is_locked || task.names_file(path)));
        if !is_planned {
            let (why, next) = match is_respecified {
                true => {
                    ("no task answers for it", "name the file in the task that it belongs to, or put it back")
                }
                false => {
                    ("no spec has", "amend the spec (SCR-NNN), name the file in an open task, or put it back")
                }
            };
            let message = format!("{} has changed since {}, and {why}", path.display(), start.short_id());
            findings.push(Finding::new(Rule::Drift, message, next).at(path, None));
        }
    }
    Ok(findings)
}
