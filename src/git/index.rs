//! Copies of the index, which git can work on without touching the user's.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use git2::Oid;
use tempfile::TempDir;

use super::{Position, Repo, Run, fields};
use crate::store;

pub(crate) struct IndexCopy<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> IndexCopy<'a> {
    pub(super) fn new(repo: &'a Repo) -> Result<Self> {
        Self::of(repo, &repo.index)
    }

    fn of(repo: &'a Repo, index: &Path) -> Result<Self> {
        let copy = Self { repo, folder: tempfile::tempdir()? };
        copy_with_time(index, &copy.path())?;
        Ok(copy)
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub(super) fn git(&self) -> Command {
        let mut git = self.repo.git();
        git.env("GIT_INDEX_FILE", self.path());
        git.args(["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]);
        git.args(["-c", "index.skipHash=true"]);
        git
    }

    pub(super) fn refuse_conflicts(&self) -> Result<()> {
        let unmerged = self.git().args(["ls-files", "-z", "--unmerged"]).stdout_bytes()?;
        if let Some((_, name)) = fields(&unmerged).next().and_then(|it| it.split_once_str("\t")) {
            bail!(
                "{} is unmerged; resolve the conflict and `git add` it, or abort the merge",
                name.as_bstr()
            );
        }
        Ok(())
    }

    pub(super) fn write_tree(&self) -> Result<Oid> {
        match self.git().args(["write-tree", "--missing-ok"]).stdout_bytes() {
            Ok(hex) => self.repo.oid(&hex),
            Err(error) => self.refuse_conflicts().and(Err(error)),
        }
    }
}

/// With a newer time, git would miss an edit made in the second that the index was written.
pub(super) fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    if let Ok(mut index) = std::fs::File::open(from) {
        let mut file = fs_err::File::create(to)?.into_file();
        std::io::copy(&mut index, &mut file)?;
        file.set_modified(index.metadata()?.modified()?)?;
    }
    Ok(())
}

impl Repo {
    /// The index with `tree` staged, and its other entries as they are; `None` if that is staged already.
    pub(crate) fn index_at(&self, now: &Position, tree: Oid) -> Result<Option<IndexCopy<'_>>> {
        if now.staged == tree {
            return Ok(None);
        }
        let copy = IndexCopy::new(self)?;
        // It is to be the user's index, so it takes the form that their settings give it.
        let as_user =
            |arguments: &[&str]| self.git().env("GIT_INDEX_FILE", copy.path()).args(arguments).stdout_bytes();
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
        let mut pack = self.git();
        pack.args(["pack-objects", "--quiet", "--revs", "--stdout"]);
        let pack = pack.feed(format!("{}\n^{tree}\n^{committed}\n", now.staged).as_bytes())?;
        store::write(&folder.join("objects.pack"), &pack)?;
        copy_with_time(&self.index, &folder.join("index"))
    }

    pub(crate) fn kept_index(&self, folder: &Path) -> Result<IndexCopy<'_>> {
        self.git().args(["unpack-objects", "-q"]).feed(&fs_err::read(folder.join("objects.pack"))?)?;
        let copy = IndexCopy::of(self, &folder.join("index"))?;
        // A split index leans on another file, which git deletes in time.
        copy.git().arg("ls-files").stdout_bytes().context("the old index can no longer be read")?;
        Ok(copy)
    }
}
