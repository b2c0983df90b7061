//! Undoing what tests wrote in a sandbox, while a worker is still running there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::git::{Files, Repo};
use crate::store;

/// Untracked files up to this many bytes are kept in memory, so that they can be put back.
const MOST_KEPT: u64 = 8 << 20;

/// The files of a sandbox at one moment, apart from its installed packages.
pub(super) struct Inventory<'i> {
    repo: &'i Repo,
    root: &'i Path,
    tracked: &'i Files,
    /// The worker writes these itself.
    exempt: BTreeSet<&'i Path>,
    found: BTreeMap<PathBuf, Found>,
}

struct Found {
    /// `None` for a folder or a link.
    stamp: Option<String>,
    length: u64,
    content: Option<Vec<u8>>,
}

impl<'i> Inventory<'i> {
    pub(super) fn take(repo: &'i Repo, root: &'i Path, tracked: &'i Files, exempt: &[&'i Path]) -> Self {
        let exempt = exempt.iter().copied().collect();
        let mut inventory = Self { repo, root, tracked, exempt, found: BTreeMap::new() };
        let (mut found, mut room) = (inventory.list(), MOST_KEPT * 8);
        for (path, it) in found.iter_mut().filter(|(path, it)| it.stamp.is_some() && !tracked.contains(path))
        {
            if it.length <= MOST_KEPT.min(room) {
                room -= it.length;
                it.content = std::fs::read(root.join(path)).ok();
            }
        }
        inventory.found = found;
        inventory
    }

    fn list(&self) -> BTreeMap<PathBuf, Found> {
        let (mut found, mut walk) =
            (BTreeMap::new(), walkdir::WalkDir::new(self.root).min_depth(1).into_iter());
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let is_installed = || {
                [".git", "node_modules", "site-packages", ".yarn"]
                    .iter()
                    .any(|name| entry.file_name() == *name)
            };
            if entry.file_type().is_dir() && is_installed() {
                walk.skip_current_dir();
            }
            let Ok(path) = entry.path().strip_prefix(self.root) else { continue };
            let file =
                entry.path().symlink_metadata().ok().filter(|it| it.is_file() && !self.exempt.contains(path));
            let (stamp, length) = (file.as_ref().map(store::stamp_of), file.map_or(0, |it| it.len()));
            found.insert(path.to_owned(), Found { stamp, length, content: None });
        }
        found
    }

    /// Removes what is new, and writes again what has changed. Says whether all is as it was.
    pub(super) fn restore(&mut self) -> bool {
        let now = self.list();
        let mut new = now.keys().filter(|path| !self.found.contains_key(*path));
        let is_cleared = new.all(|path| store::remove(&self.root.join(path)).is_ok());
        let Self { repo, root, tracked, found, .. } = self;
        let mut changed =
            found.iter_mut().filter(|(path, it)| now.get(*path).is_none_or(|now| now.stamp != it.stamp));
        is_cleared
            && changed.all(|(path, it)| {
                // A filter may have made the file other than its blob.
                let blob =
                    || repo.blob(tracked.get(path)?.oid).ok().filter(|blob| blob.len() as u64 == it.length);
                let content = it.content.clone().or_else(blob).filter(|_| it.stamp.is_some());
                let is_written =
                    content.is_some_and(|content| std::fs::write(root.join(path), content).is_ok());
                it.stamp = Some(store::stamp(&root.join(path)));
                is_written
            })
    }
}
