//! A bare repository in our cache folder that borrows the user's objects, and holds every new one.
//!
//! Snapshots and derived trees therefore never pile up in the user's repository, and its `git gc` cannot
//! take them away.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{ObjectFormat, Oid};
use tempfile::TempDir;

use super::checkout::STATE;
use super::{Commit, Repo, Run, fields, path};
use crate::store;

/// Its folder, in the repository's cache folder.
pub(crate) const MIRROR: &str = "mirror";
/// A file in the mirror's folder and in each sandbox's. It names the user's git folder, and its time says
/// when the folder was last used.
pub(crate) const OWNER: &str = "repository";

/// A file in our state that names the cache last used in a temporary folder. An agent's sandbox may have a
/// temporary folder of its own, which we would not find from outside.
const SPARE: &str = "spare-cache";
/// The mirror's folders for what cannot be written in its usual place.
const RESULTS: &str = "results";
const TOOL_CACHES: &str = "tools";

const HOUR: Duration = Duration::from_secs(60 * 60);
const KEPT_HOURS: u32 = 7 * 24;
const KEPT_BYTES: u64 = 1 << 30;
const LFS_POINTER_BYTES: usize = 1024;

pub(super) struct Mirror {
    pub(super) git_dir: PathBuf,
    /// Everybody who uses the mirror shares this lock, and nothing is removed without holding it alone.
    lock: Option<File>,
    _temporary: Option<TempDir>,
}

fn own_name(common_dir: &Path) -> String {
    store::sha256(common_dir.as_os_str().as_bytes())[..16].to_owned()
}

/// Where a repository's mirror is kept.
fn cache_folder(common_dir: &Path) -> Result<PathBuf> {
    Ok(store::cache_dir()?.join(own_name(common_dir)))
}

/// The [`store::sandbox_dirs`], and then the one that this repository has word of.
pub(crate) fn sandbox_tops(common_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut tops = store::sandbox_dirs()?;
    let noted = std::fs::read(common_dir.join(STATE).join(SPARE)).ok().map(|name| path(&name));
    tops.extend(noted.filter(|top| store::is_spare_cache(top) && !tops.contains(top)));
    Ok(tops)
}

/// The folders that may hold a repository's sandboxes, best first.
pub(crate) fn sandbox_folders(common_dir: &Path) -> Result<Vec<PathBuf>> {
    Ok(sandbox_tops(common_dir)?.iter().map(|top| top.join(own_name(common_dir))).collect())
}

/// The start of a git folder's `config`.
pub(super) fn format_settings(format: ObjectFormat) -> String {
    let extension = if format == ObjectFormat::Sha1 { "" } else { "[extensions]\nobjectFormat = sha256\n" };
    format!("[core]\nrepositoryFormatVersion = {}\n{extension}", u8::from(!extension.is_empty()))
}

impl Mirror {
    pub(super) fn kept(common_dir: &Path, format: ObjectFormat) -> Result<Self> {
        let folder = cache_folder(common_dir)?;
        store::make_private_folder(&folder)?;
        let git_dir = folder.join(MIRROR);
        let lock =
            File::options().create(true).append(true).read(true).open(git_dir.with_extension("lock"))?;
        if store::age(&git_dir.join("pruned")) > HOUR && lock.try_lock().is_ok() {
            prune(&git_dir, KEPT_BYTES)?;
        }
        lock.lock_shared()?;
        let mirror = Self { git_dir, lock: Some(lock), _temporary: None }.laid_out(common_dir, format)?;
        File::open(mirror.git_dir.join(OWNER))?.set_modified(std::time::SystemTime::now())?;
        Ok(mirror)
    }

    /// A mirror that lasts as long as this process.
    pub(super) fn temporary(common_dir: &Path, format: ObjectFormat) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Self { git_dir: folder.path().join(MIRROR), lock: None, _temporary: Some(folder) }
            .laid_out(common_dir, format)
    }

    fn laid_out(self, common_dir: &Path, format: ObjectFormat) -> Result<Self> {
        // libgit2 sees a pack that is fetched later only if their folder was there from the start.
        fs_err::create_dir_all(self.git_dir.join("objects/pack"))?;
        fs_err::create_dir_all(self.git_dir.join("refs"))?;
        let files = [
            ("HEAD", b"ref: refs/heads/unused\n".to_vec()),
            ("config", format_settings(format).into_bytes()),
            ("objects/info/alternates", [common_dir.join("objects").as_os_str().as_bytes(), b"\n"].concat()),
            (OWNER, common_dir.as_os_str().as_bytes().to_vec()),
        ];
        for (name, content) in files {
            write_if_different(&self.git_dir.join(name), &content)?;
        }
        Ok(self)
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.git_dir.join("objects")
    }

    pub(super) fn lfs(&self) -> PathBuf {
        self.git_dir.join("lfs")
    }
}

/// Writes a file unless it has this content already, since builds may watch its time.
pub(super) fn write_if_different(path: &Path, content: &[u8]) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    store::write_derived(path, content)
}

/// Keeps the newest objects that fit. Git renews the time of an object whenever it would write it again.
fn prune(git_dir: &Path, most_bytes: u64) -> Result<()> {
    let entries = ["objects", "lfs"].into_iter().flat_map(|name| walkdir::WalkDir::new(git_dir.join(name)));
    let mut files: Vec<_> =
        entries.flatten().filter(|it| it.file_type().is_file() && it.file_name() != "alternates").collect();
    files.sort_by_cached_key(|file| store::age(file.path()));
    let mut total = 0;
    for file in files {
        let size = file.metadata().map_or(0, |found| found.len());
        total += size;
        // A loss of power can leave an empty object, which git would never write again.
        if size == 0 || total > most_bytes || store::age(file.path()) > HOUR * KEPT_HOURS {
            store::remove(file.path())?;
        }
    }
    store::write_derived(&git_dir.join("pruned"), b"")
}

impl Repo {
    /// Where results that can be made again are stored: with our state, or in the mirror while that is read-only.
    pub(crate) fn results_dir(&self) -> PathBuf {
        if self.is_writable() { self.state_dir() } else { self.mirror.git_dir.join(RESULTS) }
    }

    pub(crate) fn mirror_dir(&self) -> &Path {
        &self.mirror.git_dir
    }

    pub(crate) fn tool_caches(&self) -> PathBuf {
        self.mirror.git_dir.join(TOOL_CACHES)
    }

    /// Leaves word of a cache in a temporary folder, for [`sandbox_tops`].
    pub(crate) fn note_cache(&self) -> Result<()> {
        let top = store::cache_dir()?;
        if store::is_spare_cache(&top) && self.is_writable() {
            write_if_different(&self.state_dir().join(SPARE), top.as_os_str().as_bytes())?;
        }
        Ok(())
    }

    /// Removes the mirror's objects and the tools' caches, unless another process is using it.
    pub(crate) fn empty_mirror(&self) -> Result<()> {
        let Some(lock) = &self.mirror.lock else { return Ok(()) };
        if lock.try_lock().is_ok() {
            store::remove(&self.tool_caches())?;
            prune(&self.mirror.git_dir, 0)?;
        }
        Ok(lock.lock_shared()?)
    }

    /// The trees and blobs that `tree` has and `base` does not have at the same path.
    fn objects_added(&self, base: Oid, tree: Oid) -> Result<Vec<Oid>> {
        let mut git = self.git();
        git.args(["diff-tree", "-r", "-t", "-z", "--no-renames", "--no-abbrev", "--diff-filter=d"]);
        let listed = git.args([base.to_string(), tree.to_string()]).stdout_bytes()?;
        let ids =
            fields(&listed).step_by(2).filter_map(|header| match header.fields().collect::<Vec<_>>()[..] {
                [_, mode, _, id, _] if mode != b"160000" => Some(self.oid(id)),
                _ => None,
            });
        ids.chain([Ok(tree)]).collect()
    }

    /// Whether a tree that an earlier process derived from `base` is still there with all of its files.
    pub(crate) fn still_has(&self, base: Oid, tree: Oid) -> bool {
        let exists = |id: &Oid| self.objects().odb().is_ok_and(|objects| objects.exists(*id));
        exists(&tree) && self.objects_added(base, tree).is_ok_and(|added| added.iter().all(exists))
    }

    /// Git writes no object that the user already has, even one that nothing of theirs refers to and that
    /// their `git gc` would remove. This copies those that `tree` needs.
    pub(super) fn copy_loose_objects(&self, base: Oid, tree: Oid) -> Result<()> {
        for id in self.objects_added(base, tree)?.iter().map(Oid::to_string) {
            let name = Path::new(&id[..2]).join(&id[2..]);
            let ours = self.mirror.objects().join(&name);
            if !ours.exists()
                && let Ok(content) = std::fs::read(self.common_dir.join("objects").join(&name))
            {
                store::write_derived(&ours, &content)?;
            }
        }
        Ok(())
    }

    /// A pack of what `wanted` leads to and `known` does not.
    pub(crate) fn pack(&self, wanted: Oid, known: &[Oid]) -> Result<Vec<u8>> {
        let known: String = known.iter().map(|id| format!("^{id}\n")).collect();
        let mut git = self.git();
        git.args(["pack-objects", "--quiet", "--revs", "--stdout"])
            .feed(format!("{wanted}\n{known}").as_bytes())
    }

    /// Adds a pack's objects to the user's repository.
    pub(crate) fn unpack(&self, pack: &[u8]) -> Result<()> {
        let mut git = self.git_as_user();
        git.args(["-c", "core.fsync=loose-object", "-c", "core.fsyncMethod=batch", "unpack-objects", "-q"]);
        git.feed(pack).map(drop)
    }

    /// Gives the user's repository a line of new commits on `base`, with all of their files.
    pub(crate) fn bring_back(&self, base: Option<&Commit>, commits: &[Commit]) -> Result<()> {
        let tip = commits.last().context("there is nothing to commit")?;
        self.unpack(&self.pack(tip.id, &Vec::from_iter(base.map(|base| base.id)))?)?;
        if !self.mirror.lfs().join("objects").exists() {
            return Ok(());
        }
        for commit in commits {
            for id in self.objects_added(self.parent_tree(commit)?, commit.tree)? {
                self.bring_back_lfs_content(id)?;
            }
        }
        Ok(())
    }

    /// If the object is an LFS pointer whose content only the mirror has, gives that to the user too.
    fn bring_back_lfs_content(&self, id: Oid) -> Result<()> {
        let (size, kind) = self.objects().odb()?.read_header(id)?;
        if kind != git2::ObjectType::Blob || size > LFS_POINTER_BYTES {
            return Ok(());
        }
        let pointer = self.blob(id)?;
        let digest = pointer.lines().find_map(|line| line.strip_prefix(b"oid sha256:")?.to_str().ok());
        let Some(digest) = digest.filter(|it| it.len() == 64 && hex::decode(it).is_ok()) else {
            return Ok(());
        };
        let name = format!("objects/{}/{}/{digest}", &digest[..2], &digest[2..4]);
        let (ours, theirs) = (self.mirror.lfs().join(&name), self.common_dir.join("lfs").join(&name));
        if ours.exists() && !theirs.exists() {
            store::write(&theirs, &fs_err::read(ours)?)?;
        }
        Ok(())
    }
}
