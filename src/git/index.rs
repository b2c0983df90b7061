//! Copies of the index, which git can work on without touching the user's, and the trees made from them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use git2::Oid;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::untracked::Untracked;
use super::{Commit, Position, Repo, Run, fields};
use crate::store;

pub(crate) struct IndexCopy<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> IndexCopy<'a> {
    fn of(repo: &'a Repo, index: &Path) -> Result<Self> {
        let copy = Self { repo, folder: tempfile::tempdir()? };
        copy_with_time(index, &copy.path())?;
        Ok(copy)
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    fn git(&self) -> Command {
        let mut git = self.repo.git_on(&self.repo.root, &self.path());
        git.args(["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]);
        git.args(["-c", "index.skipHash=true"]);
        git
    }

    fn refuse_conflicts(&self) -> Result<()> {
        let unmerged = self.git().args(["ls-files", "-z", "--unmerged"]).stdout_bytes()?;
        if let Some((_, name)) = fields(&unmerged).next().and_then(|it| it.split_once_str("\t")) {
            let name = name.as_bstr();
            bail!("{name} is unmerged; resolve the conflict and `git add` it, or abort the merge");
        }
        Ok(())
    }

    fn write_tree(&self) -> Result<Oid> {
        match self.git().args(["write-tree", "--missing-ok"]).stdout_bytes() {
            Ok(hex) => self.repo.oid(&hex),
            Err(error) => self.refuse_conflicts().and(Err(error)),
        }
    }
}

/// Copies an index with its time. With a newer one, git would miss an edit made in the second that the
/// index was written.
pub(super) fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    if let Ok(mut index) = std::fs::File::open(from) {
        let mut file = fs_err::File::create(to)?.into_file();
        std::io::copy(&mut index, &mut file)?;
        file.set_modified(index.metadata()?.modified()?)?;
    }
    Ok(())
}

impl Repo {
    pub(crate) fn staged_tree(&self) -> Result<Oid> {
        IndexCopy::of(self, &self.index)?.write_tree()
    }

    /// The tracked files, and the untracked ones that are work.
    pub(crate) fn working_tree(&self) -> Result<Oid> {
        let index = IndexCopy::of(self, &self.index)?;
        index.refuse_conflicts()?;
        index.git().args(["add", "--update", "--sparse"]).stdout_bytes()?;
        let work = Untracked::list(index.git(), &self.root)?.work;
        let work: Vec<u8> =
            work.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        if !work.is_empty() {
            let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            index.git().args(add).feed(&work)?;
        }
        let tree = index.write_tree()?;
        if let Some(head) = self.head()?.filter(|head| head.tree != tree) {
            self.copy_loose_objects(head.tree, tree)?;
        }
        Ok(tree)
    }

    /// The id that a working file would get, after git's filters.
    pub(crate) fn hash_working_file(&self, path: &Path) -> Result<Option<Oid>> {
        let hex = self.git_on(&self.root, &self.index).args(["hash-object", "--"]).arg(path).answer()?;
        hex.map(|hex| self.oid(&hex)).transpose()
    }

    /// The index with `tree` staged, and its other entries as they are; `None` if that is staged already.
    pub(crate) fn index_at(&self, now: &Position, tree: Oid) -> Result<Option<IndexCopy<'_>>> {
        if now.staged == tree {
            return Ok(None);
        }
        let copy = IndexCopy::of(self, &self.index)?;
        // It is to be the user's index, so it takes the form that their settings give it.
        let as_user = |arguments: &[&str]| {
            self.git_as_user().env("GIT_INDEX_FILE", copy.path()).args(arguments).stdout_bytes()
        };
        as_user(&["reset", &tree.to_string(), "--", "."])?;
        as_user(&["status", "--porcelain", "--untracked-files=no"])
            .context("git cannot read the new index")?;
        if IndexCopy::of(self, &copy.path())?.write_tree()? != tree {
            bail!("git did not stage the last commit's files, so nothing was changed");
        }
        Ok(Some(copy))
    }

    /// Keeps the index in `folder`, with the staged content that `tree` lacks and git would collect.
    pub(crate) fn keep_index(&self, now: &Position, tree: Oid, folder: &Path) -> Result<()> {
        let committed = self.tree_of(now.head.as_ref())?;
        store::write(&folder.join("objects.pack"), &self.pack(now.staged, &[tree, committed])?)?;
        let kept = folder.join("index");
        let Ok(found) = self.index.metadata() else { return store::remove(&kept) };
        store::write(&kept, &fs_err::read(&self.index)?)?;
        Ok(std::fs::File::open(kept)?.set_modified(found.modified()?)?)
    }

    /// The index that [`Self::keep_index`] kept while `HEAD` was at `head`; an error if it is damaged.
    pub(crate) fn kept_index(&self, folder: &Path, head: Option<&Commit>) -> Result<IndexCopy<'_>> {
        let kept = folder.join("index");
        // A repository has no index until something is first staged.
        if kept.exists() || head.is_some() {
            ensure!(self.has_right_checksum(&fs_err::read(&kept)?), "its checksum is wrong");
        }
        self.unpack(&fs_err::read(folder.join("objects.pack"))?)?;
        // This also fails for a split index whose other file git has deleted since.
        let staged = IndexCopy::of(self, &kept)?.write_tree()?;
        ensure!(self.still_has(self.tree_of(head)?, staged), "some of what it had staged is gone");
        IndexCopy::of(self, &kept)
    }

    /// Checks the hash that ends an index, which git does not do on reading.
    fn has_right_checksum(&self, index: &[u8]) -> bool {
        let is_sha1 = self.format == git2::ObjectFormat::Sha1;
        let Some(length) = index.len().checked_sub(if is_sha1 { 20 } else { 32 }) else { return false };
        let (body, checksum) = index.split_at(length);
        let may_skip = self.has_setting("index.skiphash") || self.has_setting("feature.manyfiles");
        may_skip && checksum.iter().all(|&byte| byte == 0)
            || checksum == if is_sha1 { Sha1::digest(body).to_vec() } else { Sha256::digest(body).to_vec() }
    }
}
