//! Making a commit in a sandbox, with the user's identity, signing and hooks.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use bstr::ByteSlice;
use git2::Oid;

use super::{Author, Commit, LAUNCHER, Repo, Run, fields, git_at, git_with_hooks};
use crate::{process, store};

/// `post-commit` may publish, so it waits until the real branch has moved.
const COMMIT_HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

#[derive(Clone, Copy)]
pub(crate) enum Draft<'d> {
    /// With no author, it is the user's.
    New { message: &'d [u8], author: Option<&'d Author>, making: Making },
    /// With the message and the author of this commit, which no hook is asked about again.
    Like(&'d Commit),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Making {
    ForGood,
    /// It is not signed, and only the hooks for messages see it.
    ToTryTheMessage,
}

impl Repo {
    /// Commits what is staged in the sandbox at `root`, which is `tree`, on its copy of `branch` and through
    /// the user's hooks. The commit is kept in the mirror. The inner error is git's complaint.
    pub(crate) fn commit_in_sandbox(
        &self,
        root: &Path,
        branch: Option<&str>,
        parent: Option<Oid>,
        tree: Oid,
        draft: Draft<'_>,
    ) -> Result<Result<Commit, String>> {
        let git_dir = root.join(".git");
        if let Some(branch) = branch {
            fs_err::write(git_dir.join("HEAD"), format!("ref: {branch}\n"))?;
        }
        if let Some(parent) = parent {
            store::write_derived(&git_dir.join(branch.unwrap_or("HEAD")), format!("{parent}\n").as_bytes())?;
        }
        let git = || git_at(&git_dir, root);
        let mut commit = git_with_hooks(&git_dir, root);
        let hooks = match draft {
            Draft::New { making: Making::ForGood, .. } => &COMMIT_HOOKS[..],
            Draft::New { .. } => &COMMIT_HOOKS[1..],
            Draft::Like(old) if old.tree == tree => &[],
            Draft::Like(_) => &COMMIT_HOOKS[..1],
        };
        self.lend_hooks(&git_dir, hooks, &mut commit)?;
        // Settings can depend on where the git folder is.
        let ours = commit_settings(git())?;
        for setting in commit_settings(self.git())?.iter().filter(|setting| !ours.contains(setting)) {
            commit.arg("-c").arg(OsStr::from_bytes(&setting.replacen("\n", "=", 1)));
        }
        commit.args(["commit", "--quiet", "--allow-empty"]);
        let message = match draft {
            Draft::New { message, author, making } => {
                commit.args(["--cleanup=whitespace", "--file=-"]);
                commit.args((making == Making::ToTryTheMessage).then_some("--no-gpg-sign"));
                if let Some(Author { name, email, date }) = author {
                    commit.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
                    commit.env("GIT_AUTHOR_DATE", format!("@{date}"));
                }
                message
            }
            Draft::Like(old) => {
                commit.args([
                    "--cleanup=verbatim",
                    "--allow-empty-message",
                    "--reuse-message",
                    &old.id.to_string(),
                ]);
                b""
            }
        };
        let output = process::capture(&mut commit, message)?;
        if !output.status.success() {
            return Ok(Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()));
        }
        let text = git().args(["cat-file", "commit", "HEAD"]).stdout_bytes()?;
        let id = self.objects().odb()?.write(git2::ObjectType::Commit, &text)?;
        let made = self.commit(id)?;
        if made.tree != tree || made.parents != Vec::from_iter(parent) {
            let diff = ["diff-tree", "-r", "-z", "--name-only", &tree.to_string(), "HEAD"];
            let edited = bstr::join(", ", fields(&git().args(diff).stdout_bytes()?));
            return Ok(Err(format!("a hook changed what was to be committed: {}", edited.as_bstr())));
        }
        Ok(Ok(made))
    }

    /// Whether the user has a hook that may refuse a message.
    pub(crate) fn has_message_hook(&self) -> Result<bool> {
        let is_configured = self.configured_hooks().into_iter().any(|(_, event)| event == b"commit-msg");
        Ok(is_configured || is_program(&self.git_path("hooks")?.join("commit-msg")))
    }

    /// Turns on some of the user's commit hooks, for one command in a sandbox's repository.
    fn lend_hooks(&self, git_dir: &Path, names: &[&str], commit: &mut Command) -> Result<()> {
        if self.launcher().exists() {
            fs_err::copy(self.launcher(), git_dir.join(LAUNCHER))?;
        }
        let theirs = self.git_path("hooks")?;
        for name in names {
            // Each calls the user's own, which may look for other files beside itself.
            let (hook, ours) = (theirs.join(name), git_dir.join("hooks").join(name));
            if is_program(&hook) {
                let call = shlex::bytes::try_quote(hook.as_os_str().as_bytes())?;
                store::write_program(&ours, &[b"#!/bin/sh\nexec ", &call[..], b" \"$@\"\n"].concat())?;
            }
        }
        for (hook, event) in self.configured_hooks() {
            if event.is_empty() || names.iter().any(|name| name.as_bytes() == event) {
                commit.arg("-c").arg(format!("hook.{hook}.event={}", event.as_bstr()));
            }
        }
        Ok(())
    }
}

fn is_program(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The value in force of each setting that shapes a commit, as its name, a line end and the value.
fn commit_settings(mut git: Command) -> Result<Vec<Vec<u8>>> {
    let pattern = r"^(user|author|committer|gpg|commit|i18n)\.";
    let listed = git.args(["config", "-z", "--get-regexp", pattern]).answer()?.unwrap_or_default();
    let by_name: BTreeMap<_, _> = fields(&listed).map(|it| (it.lines().next(), it.to_vec())).collect();
    Ok(by_name.into_values().collect())
}
