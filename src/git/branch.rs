//! Where the user's branch stands.

use std::path::Path;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use git2::Oid;

use super::{Commit, Repo, Run, git_at, git_with_hooks};

/// Where the user's checkout stands.
pub(crate) struct Position {
    /// `None` if `HEAD` is detached.
    pub(crate) branch: Option<String>,
    pub(crate) head: Option<Commit>,
    pub(crate) staged: Oid,
}

/// The merge, rebase or the like that has stopped for the user.
pub(super) fn operation_in(git_dir: &Path, root: &Path) -> Option<&'static str> {
    let has = |name: &str| git_dir.join(name).exists();
    let files = [("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge")];
    let refs = [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")];
    // In a reftable these refs are no files. Git is started only if a message is waiting too.
    let is_in_table = |(name, _): &(&str, &str)| {
        has("MERGE_MSG")
            && has("reftable")
            && git_at(git_dir, root).args(["rev-parse", "--verify", name]).stdout_bytes().is_ok()
    };
    let found = files.into_iter().chain(refs).find(|(name, _)| has(name));
    found.or_else(|| refs.into_iter().find(is_in_table)).map(|(_, operation)| operation)
}

impl Repo {
    /// The full name of the branch; `None` if `HEAD` is detached.
    pub(super) fn branch(&self) -> Result<Option<String>> {
        let branch = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        Ok(branch.map(|name| String::from_utf8_lossy(name.trim_end()).into_owned()))
    }

    pub(crate) fn position(&self) -> Result<Position> {
        Ok(Position { branch: self.branch()?, head: self.head()?, staged: self.staged_tree()? })
    }

    /// Whether a commit made now stands for an earlier one, as in a rebase.
    pub(crate) fn is_replaying(&self) -> bool {
        matches!(operation_in(&self.git_dir, &self.root), Some("rebase" | "cherry-pick"))
    }

    pub(crate) fn refuse_operation_in_progress(&self) -> Result<()> {
        if let Some(name) = operation_in(&self.git_dir, &self.root) {
            bail!("a {name} is in progress; finish it, or run `git {name} --abort`");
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

    /// Runs the hook and, as `git commit` does, ignores its exit status. Git before 2.36 cannot run it.
    pub(crate) fn run_post_commit_hook(&self) -> Result<()> {
        let mut git = git_with_hooks(&self.git_dir, &self.root);
        git.args(["hook", "run", "--ignore-missing", "post-commit"]).answer().map(drop)
    }
}
