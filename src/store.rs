//! Atomic, versioned state on disk, and the locks that guard it.

mod places;

use std::fs::{DirEntry, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, PersistError};

pub(crate) use self::places::{cache_dir, is_spare_cache, is_writable, sandbox_dirs};
use crate::{bom, limit, process, secret};

/// What a file is called while it is being written.
pub(crate) const DRAFT: &str = ".stdd-draft";

/// A record of ours. One that cannot be read counts as absent.
pub(crate) trait Derived: Serialize + DeserializeOwned {
    const VERSION: u32;
    /// Set for a record that nobody could make again, so that saving it waits for the disk.
    const IS_DURABLE: bool = false;

    fn load(path: &Path) -> Option<Self> {
        let text = secret::put_back(std::fs::read_to_string(path).ok()?)?;
        let stored: Versioned<Self> = serde_json::from_str(&text).ok()?;
        (stored.version == Self::VERSION).then_some(stored.data)
    }

    fn text(&self) -> Result<String> {
        Ok(serde_json::to_string(&Versioned { version: Self::VERSION, data: self })?)
    }

    fn save(&self, path: &Path) -> Result<()> {
        match Self::IS_DURABLE {
            true => write(path, self.text()?.as_bytes()),
            // A test's name may hold a secret, and must still read back as that name.
            false => write_derived(path, secret::take_out(self.text()?).as_bytes()),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

/// A file that people write, without its byte order mark; `None` if it is not there.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(limit::DOCUMENT.read_if_there(path)?.map(|bytes| bom::decode(&bytes)))
}

/// Reads a workflow's [document](bom::document); `None` if it is not there.
pub(crate) fn read_document(path: &Path) -> Result<Option<String>> {
    limit::DOCUMENT.read_if_there(path)?.map(|bytes| bom::document(&bytes, path)).transpose()
}

/// Reads what is in a folder. A folder that cannot be read counts as empty.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Lists the paths of a folder's [`entries`], in order.
pub(crate) fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = entries(folder).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Like [`list`], for a folder and paths that start at `root`.
pub(crate) fn list_below(root: &Path, folder: &Path) -> Vec<PathBuf> {
    list(&root.join(folder)).iter().filter_map(|path| Some(folder.join(path.file_name()?))).collect()
}

/// Appends a line in one write, so that the lines of several writers never mix.
pub(crate) fn append_line(path: &Path, line: &str) -> Result<()> {
    let mut file = open_creating(path)?;
    // A full disk or an editor may have left the last line open.
    let mut last = [b'\n'];
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    let gap = if last == [b'\n'] { "" } else { "\n" };
    Ok(file.write_all(format!("{gap}{line}\n").as_bytes())?)
}

fn open_creating(path: &Path) -> Result<File> {
    let open = || fs_err::OpenOptions::new().create(true).read(true).append(true).open(path);
    if let Ok(file) = open() {
        return Ok(file.into_file());
    }
    fs_err::create_dir_all(path.parent().context("a file needs a folder")?)?;
    Ok(open()?.into_file())
}

/// Makes a folder for copies of the user's code, which others on this machine may have no right to read.
pub(crate) fn make_private_folder(folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    Ok(fs_err::set_permissions(folder, std::fs::Permissions::from_mode(0o700))?)
}

/// Replaces a file so that readers see the old content or the new, even after a loss of power.
/// An existing file keeps its mode.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    durably(path, content, 0, |draft| draft.persist(path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Like [`write`], for what can be made again. It does not wait for the disk.
pub(crate) fn write_derived(path: &Path, content: &[u8]) -> Result<()> {
    draft(path, content)?.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

/// Like [`write`], for a file that is never seen without the right to run it.
pub(crate) fn write_program(path: &Path, content: &[u8]) -> Result<()> {
    durably(path, content, 0o111, |draft| draft.persist(path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Like [`write`], but fails rather than replace anything.
pub(crate) fn create(path: &Path, content: &[u8]) -> Result<()> {
    durably(path, content, 0, |draft| draft.persist_noclobber(path))
        .with_context(|| format!("cannot create {}", path.display()))
}

/// The content reaches the disk before it gets its name, and the name before we return.
fn durably(
    path: &Path,
    content: &[u8],
    added_mode: u32,
    rename: impl FnOnce(NamedTempFile) -> Result<File, PersistError>,
) -> Result<()> {
    let path = std::path::absolute(path)?;
    let new_folders = path.ancestors().skip(1).take_while(|folder| !folder.exists()).count();
    let draft = draft(&path, content)?;
    if added_mode != 0 {
        let mode = draft.as_file().metadata()?.mode() | added_mode;
        draft.as_file().set_permissions(std::fs::Permissions::from_mode(mode))?;
    }
    sync(draft.as_file())?;
    rename(draft)?;
    // A folder that we may write in but not read cannot be synced.
    let mut folders = path.ancestors().skip(1).take(1 + new_folders).filter_map(|it| File::open(it).ok());
    Ok(folders.try_for_each(|folder| sync(&folder))?)
}

/// Some file systems cannot do this, and writing matters more.
fn sync(file: &File) -> std::io::Result<()> {
    use rustix::io::Errno;
    file.sync_all().or_else(|error| match Errno::from_io_error(&error) {
        Some(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS | Errno::NOTTY | Errno::BADF) => Ok(()),
        _ => Err(error),
    })
}

fn draft(path: &Path, content: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().context("a file needs a folder")?;
    fs_err::create_dir_all(folder)?;
    let mut file = claim_draft(folder)?;
    if let Ok(existing) = path.metadata() {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(content)?;
    Ok(file)
}

/// A folder has one draft at a time, which its writer holds a lock on. So the next write there can clear
/// away the draft of a process that was killed.
fn claim_draft(folder: &Path) -> Result<NamedTempFile> {
    let (path, mut builder) = (folder.join(DRAFT), tempfile::Builder::new());
    builder.prefix(DRAFT).rand_bytes(0).permissions(std::fs::Permissions::from_mode(0o666));
    let inode = |found: std::io::Result<std::fs::Metadata>| found.ok().map(|it| it.ino());
    let still_stands = |file: &File| {
        // Some network file systems have no locks, and writing matters more.
        let _ = file.lock();
        inode(path.symlink_metadata()).is_some_and(|it| Some(it) == inode(file.metadata()))
    };
    loop {
        match builder.tempfile_in(folder) {
            Ok(file) if still_stands(file.as_file()) => return Ok(file),
            // It was cleared away before we held it, and the name may be another writer's by now.
            Ok(mut file) => file.disable_cleanup(true),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
            Err(_) if path.is_symlink() => remove(&path)?,
            Err(_) => match fs_err::File::open(&path) {
                Ok(file) if still_stands(file.file()) => fs_err::remove_file(&path)?,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            },
        }
    }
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
    let mut entries: Vec<_> = entries(folder).collect();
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
        Self::try_on(open_creating(path)?, path)
    }

    /// Locks a folder or file that is there, which leaves nothing behind and needs no right to write.
    pub(crate) fn on_folder(folder: &Path) -> Result<Self> {
        Self::wait_for(|| Self::try_on(fs_err::File::open(folder)?.into_file(), folder))
    }

    fn try_on(file: File, path: &Path) -> Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    /// Whether some process holds the lock. Asking does not count as holding it.
    pub(crate) fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub(crate) fn take(path: &Path) -> Result<Self> {
        Self::wait_for(|| Self::try_take(path))
    }

    fn wait_for(attempt: impl Fn() -> Result<Option<Self>>) -> Result<Self> {
        loop {
            if let Some(lock) = attempt()? {
                return Ok(lock);
            }
            process::pause()?;
        }
    }
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The time since the file was last written. One that is not there is very old.
pub(crate) fn age(path: &Path) -> std::time::Duration {
    let modified = path.metadata().and_then(|found| found.modified()).unwrap_or(std::time::UNIX_EPOCH);
    modified.elapsed().unwrap_or_default()
}

/// Changes when the file, or the list of names in the folder, does.
pub(crate) fn stamp(path: &Path) -> String {
    path.metadata().map_or_else(|_| "absent".to_owned(), |found| stamp_of(&found))
}

pub(crate) fn stamp_of(found: &std::fs::Metadata) -> String {
    format!("{}:{}.{}", found.len(), found.mtime(), found.mtime_nsec())
}
