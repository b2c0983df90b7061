//! Trees of the index and of the working files, made from a copy of the index.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use git2::Oid;

use super::index::IndexCopy;
use super::untracked::Untracked;
use super::{Repo, Run};

impl Repo {
    pub(crate) fn staged_tree(&self) -> Result<Oid> {
        IndexCopy::new(self)?.write_tree()
    }

    /// The tracked files, and the untracked ones that are work.
    pub(crate) fn working_tree(&self) -> Result<Oid> {
        let index = IndexCopy::new(self)?;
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
}
