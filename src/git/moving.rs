//! Moving the branch and the index together, so that a move that was killed can be settled later.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::index::{IndexCopy, copy_with_time};
use super::{Commit, Position, Repo, Run, git_with_hooks};
use crate::process;
use crate::store::{self, Derived, Lock};

/// The record of a move, which is kept beside the new index for as long as the move lasts.
#[derive(Serialize, Deserialize)]
pub(crate) struct Move {
    pub(crate) reason: String,
    pub(crate) from: Option<String>,
    to: Option<String>,
    /// The tree that was staged before.
    staged: String,
    index: IndexFate,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IndexFate {
    Kept,
    Replaced,
    Removed,
}

impl Derived for Move {
    const VERSION: u32 = 1;
    const IS_DURABLE: bool = true;
}

fn id(commit: Option<&Commit>) -> Option<String> {
    commit.map(|commit| commit.id.to_string())
}

impl Repo {
    /// Moves `HEAD` if it still stands at `from`, and puts `index` in place. No working file is written.
    pub(crate) fn move_branch(
        &self,
        from: &Position,
        to: Option<&Commit>,
        index: Option<&IndexCopy<'_>>,
        reason: &str,
    ) -> Result<()> {
        let _turn = self.turn_to_move()?;
        let (folder, new_index) = (self.move_folder(), index.map(IndexCopy::path));
        store::remove(&folder)?;
        store::write(&folder.join("index"), b"")?;
        new_index.iter().try_for_each(|path| copy_with_time(path, &folder.join("index")))?;
        // This file becomes the user's index by a rename.
        std::fs::File::open(folder.join("index"))?.sync_all()?;
        let index = match new_index {
            Some(path) if path.exists() => IndexFate::Replaced,
            Some(_) => IndexFate::Removed,
            None => IndexFate::Kept,
        };
        let (reason, staged) = (reason.to_owned(), from.staged.to_string());
        let plan = Move { reason, from: id(from.head.as_ref()), to: id(to), staged, index };
        plan.save(&folder.join("move.json"))?;
        let moved = self.carry_out(&plan, from);
        store::remove(&folder)?;
        moved
    }

    /// After a move that was killed: frees the index, and makes it follow the branch if that had moved.
    /// Returns the move in that case.
    pub(crate) fn settle_move(&self) -> Result<Option<Move>> {
        let folder = self.move_folder();
        if !folder.exists() {
            return Ok(None);
        }
        let _turn = self.turn_to_move()?;
        if same_file::is_same_file(self.index_lock(), folder.join("index")).unwrap_or(false) {
            store::remove(&self.index_lock())?;
        }
        let mut finished = None;
        if let Some(plan) = Move::load(&folder.join("move.json")).filter(|_| folder.join("index").exists()) {
            let lock = self.lock_index(&folder.join("index"))?;
            if id(self.head()?.as_ref()) == plan.to {
                if self.staged_tree()?.to_string() == plan.staged {
                    self.install_index(lock, plan.index)?;
                }
                finished = Some(plan);
            }
        }
        store::remove(&folder)?;
        Ok(finished)
    }

    fn carry_out(&self, plan: &Move, from: &Position) -> Result<()> {
        let lock = self.lock_index(&self.move_folder().join("index"))?;
        self.require_unmoved(from)?;
        if process::interrupted() {
            bail!("interrupted");
        }
        let mut update = git_with_hooks(&self.git_dir, &self.root);
        update.args(["update-ref", "-m", &plan.reason]).args(plan.to.is_none().then_some("-d")).arg("HEAD");
        let updated = update.args(&plan.to).arg(plan.from.as_deref().unwrap_or_default()).stdout_bytes();
        // Ctrl-C can end git after it has moved the branch, and the index must then follow.
        if updated.is_err() && id(self.head()?.as_ref()) != plan.to {
            return updated.map(drop).context("the branch could not be moved, so nothing was changed");
        }
        self.install_index(lock, plan.index)
    }

    /// Takes git's lock, as a link to `content` where the file system has links. That tells it from the lock
    /// of a git that is at work.
    fn lock_index(&self, content: &Path) -> Result<TempPath> {
        let (lock, busy) = (self.index_lock(), "another git is at work on the index, so nothing was changed");
        match fs_err::hard_link(content, &lock) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                fs_err::File::create_new(&lock).context(busy)?;
                let lock = TempPath::try_from_path(lock)?;
                copy_with_time(content, &lock).map(|()| lock)
            }
            linked => linked.context(busy).and_then(|()| Ok(TempPath::try_from_path(lock)?)),
        }
    }

    fn install_index(&self, lock: TempPath, fate: IndexFate) -> Result<()> {
        match fate {
            // Renaming one link to a file over another would leave both.
            IndexFate::Replaced if same_file::is_same_file(&lock, &self.index).unwrap_or(false) => Ok(()),
            IndexFate::Replaced => Ok(lock.persist(&self.index)?),
            IndexFate::Removed => store::remove(&self.index),
            IndexFate::Kept => Ok(()),
        }
    }

    fn index_lock(&self) -> PathBuf {
        let mut lock = self.index.clone().into_os_string();
        lock.push(".lock");
        lock.into()
    }

    /// Where this worktree's move in progress is kept.
    fn move_folder(&self) -> PathBuf {
        self.git_dir.join("stdd/move")
    }

    fn turn_to_move(&self) -> Result<Lock> {
        Lock::take(&self.move_folder().with_extension("lock"))
    }
}
