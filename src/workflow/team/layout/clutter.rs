//! What has grown too large for an agent to read, or does not belong among the documents.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use chrono::{NaiveDate, Utc};
use walkdir::{DirEntry, WalkDir};

use super::{from_root, home};
use crate::finding::{Finding, Rule};
use crate::workflow::team::Role;
use crate::workflow::team::channel::status::STATUS;
use crate::workflow::team::channel::{self, INDEX, SHARED, flat_file, is_markdown, name_of};

const KB: u64 = 1024;
const MB: u64 = 1024 * KB;
const MOST_ENTRIES: usize = 500;
const LOG_DAYS: u64 = 30;

/// Whether a folder holds dependencies or build output.
pub(super) fn is_generated(path: &Path) -> bool {
    let names = ["node_modules", ".venv", "venv", "vendor", "target", "dist", "build", ".build", ".next"];
    names.iter().any(|name| path.ends_with(name)) && path.is_dir()
}

fn size(path: &Path) -> u64 {
    path.symlink_metadata().map_or(0, |found| found.len())
}

fn files_in(folder: &Path, depth: usize) -> impl Iterator<Item = DirEntry> + use<> {
    let all = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
    all.filter(|found| found.file_type().is_file())
}

/// Whether a log is old. The date in its name decides, since a copy or a checkout renews the time of a file.
fn is_old(log: &DirEntry) -> bool {
    match NaiveDate::parse_and_remainder(&name_of(log.path()), "%F") {
        Ok((day, _)) => day < (Utc::now() - Duration::from_secs(LOG_DAYS * 86_400)).date_naive(),
        Err(_) => {
            let age = log.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
            age.is_some_and(|age| age.as_secs() > LOG_DAYS * 86_400)
        }
    }
}

pub(super) fn findings(root: &Path) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut warn = |applies: bool, path: &Path, what: &str, next: &str| {
        let path = from_root(root, path);
        let message = format!("{} {what}", path.display());
        findings.extend(applies.then(|| Finding::new(Rule::Clutter, message, next).at(path, None)));
    };
    let channels = channel::folders(root);
    for folder in &channels {
        let (index, next) =
            (folder.join(INDEX), "move old entries into a subfolder, and index the channel again");
        warn(size(&index) > 100 * KB, &index, "is over 100 KB", next);
        warn(channel::entries(folder)?.len() > MOST_ENTRIES, folder, "has over 500 entries", next);
    }
    let status = root.join(STATUS);
    let next = "keep only state in it; prose belongs in a channel";
    warn(size(&status) > 4 * KB, &status, "is over 4 KB", next);
    for file in files_in(&root.join(SHARED), 1).map(DirEntry::into_path) {
        let is_document = is_markdown(&file) && !channels.iter().any(|folder| flat_file(folder) == file);
        let next = "cut it down to what holds today";
        warn(is_document && size(&file) > 200 * KB, &file, "is over 200 KB", next);
    }
    for role in Role::ALL {
        let mut walk = WalkDir::new(root.join(home(role))).sort_by_file_name().into_iter();
        while let Some(Ok(found)) = walk.next() {
            let (path, next) = (found.path(), "remove it, or keep it outside .hats/");
            warn(is_generated(path), path, "holds dependencies or build output", next);
            warn(found.file_type().is_file() && size(path) > 10 * MB, path, "is over 10 MB", next);
            if is_generated(path) && found.file_type().is_dir() {
                walk.skip_current_dir();
            }
        }
    }
    let (folder, next) = (root.join(".hats/logs"), "delete the logs that you no longer need");
    let logs: Vec<DirEntry> = files_in(&folder, usize::MAX).collect();
    warn(logs.iter().any(is_old), &folder, "has logs over 30 days old", next);
    warn(logs.iter().map(|log| size(log.path())).sum::<u64>() > 5 * MB, &folder, "is over 5 MB", next);
    Ok(findings)
}
