//! Committing some files and leaving the rest, and finding edits that git was told to overlook.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use super::{Repo, Run, fields, git_with_hooks, path};
use crate::process;

const FROM_STDIN: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];

/// Marks each path as literal, since the option `--literal-pathspecs` would reach the hooks too.
fn literally(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [b":(literal)", path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

impl Repo {
    /// The working files that differ from `HEAD`, untracked ones included. A rename gives both names.
    pub(crate) fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        let deltas = self.diff(self.head_tree()?, self.working_tree()?)?;
        let paths: BTreeSet<PathBuf> = deltas.into_iter().flat_map(|it| [it.old_path, it.path]).collect();
        Ok(Vec::from_iter(paths))
    }

    /// Commits the working versions of `paths` through the user's hooks.
    /// Returns whether git made the commit, and what it and the hooks said.
    pub(crate) fn commit_only(&self, paths: &[PathBuf], message: &str) -> Result<(bool, String)> {
        let mut untracked = self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).paths()?;
        untracked.retain(|it| paths.contains(it));
        let on_untracked = |arguments: &[&str]| match untracked.is_empty() {
            true => Ok(()),
            false => {
                self.git_as_user().args(arguments).args(FROM_STDIN).feed(&literally(&untracked)).map(drop)
            }
        };
        let before = self.head()?.map(|head| head.id);
        // Git commits by name only the files that the index has heard of.
        on_untracked(&["add", "--intent-to-add"])?;
        let mut commit = git_with_hooks(&self.git_dir, &self.root);
        commit.args(["commit", "--quiet", "--only", "--cleanup=whitespace", "--message", message]);
        let output = process::capture(commit.args(FROM_STDIN), &literally(paths))?;
        // Ctrl-C can end git after it has moved the branch.
        let is_made = output.status.success() || self.head()?.map(|head| head.id) != before;
        if !is_made {
            on_untracked(&["rm", "--cached", "--quiet", "--force", "--ignore-unmatch"])?;
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((is_made, anstream::adapter::strip_str(said.trim()).to_string()))
    }

    /// Tracked files marked assume-unchanged or skip-worktree.
    pub(crate) fn overlooked(&self) -> Result<Vec<PathBuf>> {
        let listed = self.git().args(["ls-files", "-z", "-v"]).stdout_bytes()?;
        let marked = fields(&listed).filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase());
        Ok(marked.filter_map(|entry| entry.get(2..).map(path)).collect())
    }
}
