//! Making commits apart from the user's branch, and moving the branch in one step.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use git2::Oid;

use super::index::{IndexCopy, copy_with_time};
use super::{Commit, Repo, Run, fields, git_with_hooks};
use crate::{process, store};

/// Where the user's checkout stands.
pub(crate) struct Position {
    /// `None` if `HEAD` is detached.
    pub(crate) branch: Option<String>,
    pub(crate) head: Option<Commit>,
    pub(crate) staged: Oid,
}

impl Repo {
    pub(crate) fn position(&self) -> Result<Position> {
        let branch = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        let branch = branch.map(|name| String::from_utf8_lossy(name.trim_end()).into_owned());
        Ok(Position { branch, head: self.head()?, staged: self.staged_tree()? })
    }

    pub(crate) fn refuse_operation_in_progress(&self) -> Result<()> {
        let files = [("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge")];
        let refs = [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")];
        for (marker, name) in files.into_iter().chain(refs) {
            if self.git_dir.join(marker).exists() {
                bail!("a {name} is in progress; finish it, or run `git {name} --abort`");
            }
        }
        Ok(())
    }

    pub(crate) fn require_identity(&self) -> Result<()> {
        for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if self.git().args(["var", role]).answer()?.is_none() {
                bail!("git does not know who is committing; set user.name and user.email with `git config`");
            }
        }
        Ok(())
    }

    pub(crate) fn require_unmoved(&self, start: &Position) -> Result<()> {
        self.refuse_operation_in_progress()?;
        let (now, id) = (self.position()?, |position: &Position| position.head.as_ref().map(|head| head.id));
        if now.branch != start.branch || id(&now) != id(start) {
            bail!("the branch moved meanwhile, so nothing was changed; run this again");
        } else if now.staged != start.staged {
            bail!("the index changed meanwhile, so nothing was changed; run this again");
        }
        Ok(())
    }

    /// Runs `git commit` on what the sandbox at `root` has staged. The inner error is its complaint.
    pub(crate) fn commit_in_sandbox(
        &self,
        root: &Path,
        parent: Option<&Commit>,
        tree: Oid,
        message: &str,
    ) -> Result<Result<Commit, String>> {
        // A first commit needs a branch that does not exist, and this one is the sandbox's own.
        const UNBORN: &str = "refs/worktree/stdd-split";
        let sandbox = Self::open(root)?;
        anyhow::ensure!(sandbox.git_dir != self.git_dir, "the sandbox has lost its own repository");
        let git = |arguments: &[&str]| sandbox.git().args(arguments).stdout_bytes();
        let detach = |commit: Oid| git(&["update-ref", "--no-deref", "HEAD", &commit.to_string()]);
        let resting = sandbox.resolve("HEAD")?.id;
        match parent {
            Some(parent) => detach(parent.id)?,
            None => {
                git(&["update-ref", "-d", UNBORN]).and_then(|_| git(&["symbolic-ref", "HEAD", UNBORN]))?
            }
        };
        let mut commit = git_with_hooks(&sandbox.git_dir, &sandbox.root);
        commit.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsmonitor=false"]);
        // Settings can depend on the branch or the worktree, and a folder of hooks can be untracked.
        let theirs = sandbox.commit_settings()?;
        for setting in self.commit_settings()?.iter().filter(|setting| !theirs.contains(setting)) {
            commit.arg("-c").arg(OsStr::from_bytes(&setting.replacen("\n", "=", 1)));
        }
        if self.setting("core.hooksPath")?.is_some() {
            commit.arg("-c").arg(
                [OsStr::new("core.hooksPath="), self.git_path("hooks")?.as_os_str()].join(OsStr::new("")),
            );
        }
        commit.args(["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"]);
        let output = process::capture(&mut commit, message.as_bytes())?;
        let made = sandbox.head()?.filter(|_| output.status.success());
        detach(made.as_ref().map_or(resting, |made| made.id))?;
        git(&["update-ref", "-d", UNBORN])?;
        Ok(match made {
            None => Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()),
            Some(made) if made.tree != tree || made.parents != Vec::from_iter(parent.map(|it| it.id)) => {
                let edited = self.diff(tree, made.tree)?.into_iter().map(|it| it.path.display().to_string());
                Err(format!(
                    "a hook changed what was to be committed: {}",
                    edited.collect::<Vec<_>>().join(", ")
                ))
            }
            Some(made) => Ok(made),
        })
    }

    /// The value in force of each setting that shapes a commit, as its name, a line end and the value.
    fn commit_settings(&self) -> Result<Vec<Vec<u8>>> {
        let pattern = r"^(user|author|committer|gpg|commit|i18n)\.";
        let listed = self.git().args(["config", "-z", "--get-regexp", pattern]).answer()?.unwrap_or_default();
        let by_name: std::collections::BTreeMap<_, _> =
            fields(&listed).map(|it| (it.lines().next(), it.to_vec())).collect();
        Ok(by_name.into_values().collect())
    }

    /// Moves `HEAD` if it still stands at `from`, and puts `index` in place. No working file is written.
    pub(crate) fn move_branch(
        &self,
        from: &Position,
        to: Option<&Commit>,
        index: Option<&IndexCopy<'_>>,
        reason: &str,
    ) -> Result<()> {
        let mut lock = self.index.clone().into_os_string();
        lock.push(".lock");
        fs_err::File::create_new(&lock)
            .context("another git is at work on the index, so nothing was changed")?;
        let lock = tempfile::TempPath::try_from_path(lock)?;
        self.require_unmoved(from)?;
        if let Some(index) = index {
            copy_with_time(&index.path(), &lock)?;
        }
        if process::interrupted() {
            bail!("interrupted");
        }
        let (old, new) = (from.head.as_ref().map(|it| it.id.to_string()), to.map(|it| it.id.to_string()));
        let mut update = git_with_hooks(&self.git_dir, &self.root);
        update.args(["update-ref", "-m", reason]).args(new.is_none().then_some("-d")).arg("HEAD");
        let updated = update.args(&new).arg(old.unwrap_or_default()).stdout_bytes();
        // Ctrl-C can end git after it has moved the branch, and the index must then follow.
        if updated.is_err() && self.head()?.map(|head| head.id) != to.map(|to| to.id) {
            return updated.map(drop).context("the branch could not be moved, so nothing was changed");
        }
        match index {
            Some(index) if index.path().exists() => Ok(lock.persist(&self.index)?),
            Some(_) => store::remove(&self.index),
            None => Ok(()),
        }
    }
}
