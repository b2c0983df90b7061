//! Atomic, versioned state on disk, and the locks that guard it.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::process;

/// A format that can be derived again, so one that cannot be read counts as absent.
pub(crate) trait Derived: Serialize + DeserializeOwned {
    const VERSION: u32;

    fn load(path: &Path) -> Option<Self> {
        let stored: Versioned<Self> = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        (stored.version == Self::VERSION).then_some(stored.data)
    }

    fn save(&self, path: &Path) -> Result<()> {
        write(path, &serde_json::to_vec(&Versioned { version: Self::VERSION, data: self })?)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

/// Readers see the old content or the new, never a mix. An existing file keeps its mode.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().context("a file needs a folder")?;
    fs_err::create_dir_all(folder)?;
    let fresh = std::fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(fresh).tempfile_in(folder)?;
    if let Ok(existing) = path.metadata() {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(content)?;
    file.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

/// Removes a file or a folder if it is there, even one that a test made read-only.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => Ok(fs_err::remove_file(path)?),
        Ok(_) if std::fs::remove_dir_all(path).is_ok() => Ok(()),
        Ok(_) => {
            fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o700))?;
            for entry in fs_err::read_dir(path)? {
                remove(&entry?.path())?;
            }
            Ok(fs_err::remove_dir(path)?)
        }
    }
}

/// Once a folder has `most` entries, removes the oldest fifth.
pub(crate) fn keep_newest(folder: &Path, most: usize) {
    let mut entries: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().collect();
    if entries.len() >= most {
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|found| found.modified()).ok());
        for old in &entries[..entries.len() - most * 4 / 5] {
            // Another run may be making room too.
            let _ = remove(&old.path());
        }
    }
}

/// Held until dropped, or until the process dies.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    pub(crate) fn try_take(path: &Path) -> Result<Option<Self>> {
        fs_err::create_dir_all(path.parent().context("a lock needs a folder")?)?;
        let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?.into_file();
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    pub(crate) fn take(path: &Path) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            process::pause()?;
        }
    }
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Changes when the file, or the list of names in the folder, does.
pub(crate) fn stamp(path: &Path) -> String {
    path.metadata().map_or_else(
        |_| "absent".to_owned(),
        |found| format!("{}:{}.{}", found.len(), found.mtime(), found.mtime_nsec()),
    )
}
