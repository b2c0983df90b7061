//! The tree that git is committing. Git fixes it before it opens the editor, and `commit-msg` runs after
//! that, when the index may hold something else. So `prepare-commit-msg` notes it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Caller, Oid, Repo, in_hook};
use crate::process;
use crate::store::{self, Derived};

#[derive(Serialize, Deserialize)]
struct Noted {
    tree: String,
}

impl Derived for Noted {
    const VERSION: u32 = 1;
}

fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("committing")
}

/// What `git merge` is merging, as it tells its hooks. A `git commit` that ends a merge has none.
pub(crate) fn merged_heads() -> Vec<OsString> {
    let names = std::env::vars_os().map(|(name, _)| name);
    let mut heads: Vec<_> = names.filter(|name| name.as_encoded_bytes().starts_with(b"GITHEAD_")).collect();
    heads.sort();
    heads
}

/// The file that the hooks of one commit share. A commit that is begun meanwhile has another, since its
/// worktree, its command line, its date or its parents differ.
fn file(repo: &Repo) -> Result<PathBuf> {
    let is_git = |words: &Vec<String>| {
        words.first().is_some_and(|program| Path::new(program).ends_with("git"))
            && words.get(1).is_none_or(|word| word != "stdd")
    };
    let gits: Vec<Vec<String>> = process::ancestors().filter(is_git).collect();
    let heads = merged_heads();
    let made = match heads.is_empty() {
        true => std::env::var("GIT_AUTHOR_DATE").ok(),
        false => repo.head()?.map(|head| head.id.to_string()),
    };
    Ok(folder(repo).join(store::sha256(format!("{:?}", (&repo.root, gits, heads, made)))))
}

fn save(repo: &Repo, file: &Path) -> Result<()> {
    store::keep_newest(&folder(repo), 50);
    Noted { tree: repo.staged_tree()?.to_string() }.save(file)
}

/// For the first hook of a commit. It drops what an earlier try has left, and notes the tree of a merge,
/// which git has fixed by now.
pub(crate) fn begin(repo: &Repo) -> Result<()> {
    if !in_hook() {
        return Ok(());
    }
    let file = file(repo)?;
    store::remove(&file)?;
    if merged_heads().is_empty() { Ok(()) } else { save(repo, &file) }
}

/// For `prepare-commit-msg`.
pub(crate) fn note(repo: &Repo) -> Result<()> {
    // A rebase runs this hook for each commit that it picks, and no `commit-msg` follows.
    if !in_hook() || Caller::find() == Caller::Unknown {
        return Ok(());
    }
    let file = file(repo)?;
    if merged_heads().is_empty() || !file.exists() { save(repo, &file) } else { Ok(()) }
}

/// Returns the noted tree, or the staged one if none was noted.
pub(crate) fn or_staged(repo: &Repo) -> Result<Oid> {
    match in_hook().then(|| file(repo)).transpose()?.and_then(|file| Noted::load(&file)) {
        Some(noted) => repo.oid(noted.tree.as_bytes()),
        None => repo.staged_tree(),
    }
}
