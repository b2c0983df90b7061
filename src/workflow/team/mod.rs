//! Five roles that share one project, each behind a fence.

mod advice;
pub(crate) mod channel;
pub(crate) mod commit;
pub(crate) mod fence;
pub(crate) mod layout;
mod log;
mod role;
pub(crate) mod sessions;
pub(crate) mod task;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub(crate) use self::role::Role;

pub(crate) const FOLDER: &str = ".hats";

/// A project with the team's folder.
pub(crate) struct Team {
    /// Without links.
    pub(crate) root: PathBuf,
}

impl Team {
    /// Finds the team around a folder. The one at the top of a checkout wins, so that a stray folder moves no fence.
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        let roots: Vec<&Path> = folder.ancestors().filter(|root| root.join(FOLDER).is_dir()).collect();
        let root = roots.iter().find(|root| root.join(".git").exists()).or(roots.first())?;
        Some(Self { root: root.to_path_buf() })
    }

    pub(crate) fn here() -> Option<Self> {
        Self::around(&std::env::current_dir().ok()?)
    }

    /// What a conversation should know when it begins, or goes on.
    pub(crate) fn briefing(&self, conversation: Option<&str>) -> Option<String> {
        let role = match self.role(conversation) {
            Ok(role) => role?,
            Err(error) => return Some(format!("git stdd: {error:#}")),
        };
        let unread = match channel::unread(&self.root, role).map(|entries| entries.len()) {
            Ok(0) => String::new(),
            Ok(count) => {
                format!(" Unread entries: {count}; `git stdd channel unread {role} --mark` lists them.")
            }
            Err(error) => format!(" The unread entries cannot be counted: {error:#}"),
        };
        Some(format!("git stdd role: {role}.{unread}"))
    }

    fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(FOLDER).join(name)
    }

    /// Returns the path of a file to write, and fails if a link, which may have been cloned, is on the way.
    fn own_file(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let file = self.file(name);
        if soft_canonicalize::soft_canonicalize(&file)? != file {
            bail!("{} is reached through a link, so it is not written", file.display());
        }
        Ok(file)
    }
}

fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
