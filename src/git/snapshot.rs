//! Trees of the index and of the working files, made from a copy of the index.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::Oid;

use super::index::IndexCopy;
use super::{Repo, Run, fields, path};

/// Folders that tools make, which are nobody's work even where `.gitignore` forgets them.
const TOOL_FOLDERS: [&str; 4] = ["__pycache__", "node_modules", "*.egg-info", ".pytest_cache"];
const TOOL_FOLDER_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

impl Repo {
    pub(crate) fn staged_tree(&self) -> Result<Oid> {
        IndexCopy::new(self)?.write_tree()
    }

    /// Tracked and untracked files, without nested repositories and what tools leave behind.
    pub(crate) fn working_tree(&self) -> Result<Oid> {
        let index = IndexCopy::new(self)?;
        index.refuse_conflicts()?;
        index.git().args(["add", "--update", "--sparse"]).stdout_bytes()?;
        let mut others = index.git();
        others.args(["ls-files", "-z", "--others", "--exclude-standard"]);
        let listed = others.args(TOOL_FOLDERS.map(|name| format!("--exclude={name}"))).stdout_bytes()?;
        let untracked: Vec<PathBuf> =
            fields(&listed).filter(|name| !name.ends_with(b"/")).map(path).collect();
        let tool_folders: Vec<&Path> = untracked
            .iter()
            .filter(|path| TOOL_FOLDER_MARKERS.iter().any(|marker| path.ends_with(marker)))
            .filter_map(|path| path.parent().filter(|folder| *folder != Path::new("")))
            .collect();
        let work: Vec<u8> = untracked
            .iter()
            .filter(|path| !tool_folders.iter().any(|folder| path.starts_with(folder)))
            .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat())
            .collect();
        if !work.is_empty() {
            let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            index.git().args(add).feed(&work)?;
        }
        index.write_tree()
    }

    /// What the checkout has and git ignores, and tools' folders that it forgot to ignore.
    /// A wholly ignored folder is listed once.
    pub(crate) fn ignored(&self) -> Result<Vec<PathBuf>> {
        let mut git = self.git();
        git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        git.args(["--exclude=node_modules", "--exclude=.venv", "--exclude=venv"]);
        let listed = git.stdout_bytes()?;
        Ok(fields(&listed).map(|name| path(name.strip_suffix(b"/").unwrap_or(name))).collect())
    }

    /// The id that a working file would get, after git's filters.
    pub(crate) fn hash_working_file(&self, path: &Path) -> Result<Option<Oid>> {
        let hex = self.git().args(["hash-object", "--"]).arg(path).answer()?;
        hex.map(|hex| self.oid(&hex)).transpose()
    }
}
