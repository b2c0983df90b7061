//! What the checkout has to lend, and telling whether any of it has changed. Each is looked at once in a run.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Content, Loan};
use crate::git::Repo;
use crate::store;

/// A borrowed file or folder as it was at a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Original {
    path: OsString,
    content: Content,
    digest: u64,
}

#[derive(Default)]
pub(crate) struct Originals {
    ignored: OnceLock<Vec<PathBuf>>,
    secrets: OnceLock<Vec<PathBuf>>,
    digests: Mutex<HashMap<PathBuf, u64>>,
}

fn once(kept: &OnceLock<Vec<PathBuf>>, list: impl FnOnce() -> Result<Vec<PathBuf>>) -> Result<&[PathBuf]> {
    if let Some(listed) = kept.get() {
        return Ok(listed);
    }
    list().map(|listed| &kept.get_or_init(|| listed)[..])
}

impl Originals {
    /// The checkout's files that are in no tree of ours. A wholly ignored folder is listed once.
    pub(in crate::engine) fn ignored(&self, repo: &Repo) -> Result<&[PathBuf]> {
        once(&self.ignored, || repo.ignored())
    }

    /// Those that git does not ignore, and that we leave out of every tree since they look secret.
    pub(in crate::engine) fn secrets(&self, repo: &Repo) -> Result<&[PathBuf]> {
        once(&self.secrets, || repo.untracked_secrets())
    }

    pub(super) fn digest(&self, path: &Path, content: Content) -> u64 {
        let digests = || self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        let known = digests().get(path).copied();
        let file = || path.metadata().ok().filter(Metadata::is_file).map(facts);
        // The worktrees of a repository share its sandboxes, and links depend on which one is copied.
        let found = known.unwrap_or_else(|| hash((path, file(), digest(path, content, true))));
        digests().insert(path.to_owned(), found);
        found
    }

    pub(in crate::engine) fn of(&self, Loan { original, content, .. }: &Loan) -> Original {
        Original { path: original.into(), content: *content, digest: self.digest(original, *content) }
    }

    pub(in crate::engine) fn are_unchanged(&self, earlier: &[Original]) -> bool {
        earlier.iter().all(|it| self.digest(it.path.as_ref(), it.content) == it.digest)
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// A number that changes when anything in the folder does, apart from caches. No file is opened.
pub(super) fn digest(folder: &Path, content: Content, is_top: bool) -> u64 {
    let (mut sum, mut folders) = (0_u64, Vec::new());
    for entry in store::entries(folder) {
        let name = entry.file_name();
        if content.skips(&name, is_top) || name == "__pycache__" {
            continue;
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            folders.push(name);
        } else {
            sum = sum.wrapping_add(hash((name, entry.metadata().ok().map(facts))));
        }
    }
    let inner = folders.par_iter().map(|name| hash((name, digest(&folder.join(name), content, false))));
    sum.wrapping_add(inner.reduce(|| 0, u64::wrapping_add))
}

fn facts(found: Metadata) -> impl Hash {
    (found.len(), found.mode(), found.modified().ok(), changed(&found))
}

/// When the file last changed. Unlike its time of modification, no installer can set this.
pub(super) fn changed(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}
