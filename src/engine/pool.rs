//! Where sandboxes are kept, who holds each, and when they are thrown away.
//!
//! `<repository>/<n>/` is a slot, and `<n>.lock` beside it says that it is in use. The repository's mirror is
//! locked and thrown away as its slots are.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::git::{MIRROR, OWNER, Repo, Worktree, sandbox_folders, sandbox_tops};
use crate::process;
use crate::store::{self, Lock, age};

const MOST_SLOTS: usize = 8;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const UNUSED_DAYS: u32 = 30;
const MOST_BYTES: u64 = 20 << 30;
const CACHE_TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# Sandboxes of git-stdd. They are safe to delete.\n";

pub(super) struct Slot {
    pub(super) path: PathBuf,
    /// From 0. No two slots of a repository that are in use have the same.
    pub(super) number: usize,
    _lock: Lock,
}

fn lock_of(slot: &Path) -> PathBuf {
    slot.with_extension("lock")
}

/// Takes a free slot in the best folder that can be written to; `None` if all are in use.
pub(super) fn try_take(repo: &Repo) -> Result<Option<Slot>> {
    let mut taken = Ok(None);
    for pool in sandbox_folders(&repo.common_dir)? {
        taken = try_take_in(&pool, &repo.root);
        if taken.is_ok() {
            break;
        }
    }
    taken.context("cannot use the folder for sandboxes; allow writing to it, or set XDG_CACHE_HOME")
}

fn try_take_in(pool: &Path, checkout: &Path) -> Result<Option<Slot>> {
    store::make_private_folder(pool)?;
    // These keep the folder out of backups, and out of a repository around it.
    for (name, text) in [("CACHEDIR.TAG", CACHE_TAG), (".gitignore", "*\n")] {
        if !pool.with_file_name(name).exists() {
            store::write_derived(&pool.with_file_name(name), text.as_bytes())?;
        }
    }
    // The first has the most built already, but one that last served this worktree has its files too.
    let mut slots = Vec::from_iter((0..MOST_SLOTS).map(|number| (number, pool.join(number.to_string()))));
    slots.sort_by_cached_key(|(_, slot)| !Worktree::in_slot(slot, checkout).root.is_dir());
    for (number, path) in slots {
        if let Some(lock) = Lock::try_take(&lock_of(&path))? {
            return Ok(Some(Slot { path, number, _lock: lock }));
        }
    }
    Ok(None)
}

/// Waits for a free slot. The caller must hold none, or two callers could wait for each other for ever.
pub(super) fn take(repo: &Repo, progress: &dyn Fn(&str)) -> Result<Slot> {
    loop {
        if let Some(slot) = try_take(repo)? {
            return Ok(slot);
        }
        progress("waiting for a free sandbox");
        process::pause()?;
    }
}

impl Slot {
    /// Makes its folder and marks it as just used.
    pub(super) fn occupy(&self, repo: &Repo) -> Result<()> {
        store::write_derived(&self.path.join(OWNER), repo.common_dir.as_os_str().as_bytes())?;
        repo.note_cache()?;
        evict_daily()
    }
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let folders = store::entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).collect()
}

fn slots_below(tops: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    tops.into_iter().flat_map(|top| folders_in(&top)).flat_map(|pool| folders_in(&pool)).collect()
}

fn size(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|entry| entry.metadata().ok()).map(|found| found.len()).sum()
}

/// Whether the slot was free, and is now gone.
fn remove_if_free(slot: &Path) -> Result<bool> {
    Lock::try_take(&lock_of(slot))?.map(|_lock| store::remove(slot)).transpose().map(|done| done.is_some())
}

/// Keeps the most recently used slots that fit, unless they are old or their repository is gone.
fn evict_daily() -> Result<()> {
    let marker = store::cache_dir()?.join("last-eviction");
    if age(&marker) < DAY {
        return Ok(());
    }
    store::write_derived(&marker, b"")?;
    let mut slots = slots_below(store::sandbox_dirs()?.into_iter().filter(|top| store::is_writable(top)));
    slots.sort_by_cached_key(|slot| age(&slot.join(OWNER)));
    let mut kept = 0;
    for slot in slots {
        let record = slot.join(OWNER);
        let exists =
            std::fs::read(&record).is_ok_and(|path| Path::new(std::ffi::OsStr::from_bytes(&path)).exists());
        let bytes = size(&slot);
        let is_wanted = exists && age(&record) < DAY * UNUSED_DAYS && kept + bytes <= MOST_BYTES;
        // Another repository's slot that cannot be removed must not stop this run.
        if is_wanted || !remove_if_free(&slot).unwrap_or(false) {
            kept += bytes;
        }
    }
    Ok(())
}

#[derive(Default, serde::Serialize)]
pub(crate) struct Freed {
    pub(crate) removed: usize,
    pub(crate) in_use: usize,
    /// Those that lie where this process may not write.
    pub(crate) read_only: usize,
    pub(crate) bytes: u64,
}

/// Removes the stored results of `repo`, and its mirror and sandboxes or everybody's.
pub(crate) fn clean(repo: Option<&Repo>, everywhere: bool) -> Result<Freed> {
    let slots = match repo {
        Some(repo) if !everywhere => {
            sandbox_folders(&repo.common_dir)?.iter().flat_map(|it| folders_in(it)).collect()
        }
        Some(repo) => slots_below(sandbox_tops(&repo.common_dir)?),
        None => slots_below(store::sandbox_dirs()?),
    };
    let mut freed = Freed::default();
    if let Some(repo) = repo {
        let (results, mirror) = (super::cache::folder(repo), repo.mirror_dir());
        let before = size(mirror) + if results.starts_with(mirror) { 0 } else { size(&results) };
        store::remove(&results)?;
        store::remove(&super::needs::folder(repo))?;
        store::remove(&repo.results_dir().join("reach"))?;
        repo.empty_mirror()?;
        freed.bytes = before.saturating_sub(size(mirror));
    }
    for slot in slots {
        let (bytes, sandboxes) = (size(&slot), usize::from(!slot.ends_with(MIRROR)));
        if !slot.parent().is_some_and(store::is_writable) {
            freed.read_only += sandboxes;
        } else if remove_if_free(&slot)? {
            freed.removed += sandboxes;
            freed.bytes += bytes;
        } else {
            freed.in_use += sandboxes;
        }
    }
    Ok(freed)
}
