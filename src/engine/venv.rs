//! Making the copy of a Python virtual environment work where it now is.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::runner::{self, SUPPORT_MODULE};
use crate::store;

/// Larger programs are binaries, which name no interpreter.
const LARGEST_SCRIPT: u64 = 64 << 10;

/// The environment that the user's shell has activated, or one in the checkout that is only on the path.
pub(super) fn active(checkout: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).find(|folder| folder.join("python").exists());
    let own =
        on_path.and_then(|folder| Some(folder.parent()?.to_owned())).filter(|it| it.starts_with(checkout));
    let named = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    named.into_iter().chain(own).find(|it| it.join("pyvenv.cfg").is_file())
}

/// For a checkout with none of its own: the active one, its package manager's, or that of the main worktree.
pub(super) fn elsewhere(repo: &Repo, dir: &Path) -> Option<PathBuf> {
    let active = active(&repo.root).filter(|it| !runner::only_holds_tools(it, &repo.root, dir));
    active.or_else(|| runner::environments(repo, dir).next())
}

pub(super) fn relocate(original: &Path, copy: &Path, helpers: &Path) -> Result<()> {
    let real = fs_err::canonicalize(original)?;
    for entry in std::fs::read_dir(copy.join("bin")).into_iter().flatten() {
        let (name, path, found) = entry.and_then(|it| Ok((it.file_name(), it.path(), it.metadata()?)))?;
        let theirs = original.join("bin").join(&name);
        if name.as_bytes().starts_with(b"python") {
            // The interpreter may be installed in the checkout, and the sandbox has none there.
            if let Some(interpreter) = theirs.canonicalize().ok().filter(|it| !it.starts_with(&real)) {
                store::remove(&path)?;
                fs_err::os::unix::fs::symlink(interpreter, path)?;
            }
        } else if found.is_file() && found.len() <= LARGEST_SCRIPT {
            // Scripts name their environment by its full path, in a first line or in `activate`.
            let text = fs_err::read(theirs)?;
            let named = if text.contains_str(real.as_os_str().as_bytes()) { &real } else { original };
            let text = text.replace(named.as_os_str().as_bytes(), copy.as_os_str().as_bytes());
            store::write_derived(&path, &startable(text, copy))?;
        }
    }
    let line = format!(
        "import os, sys; sys.path.append(os.fsdecode(b'{}')); import {SUPPORT_MODULE}; {SUPPORT_MODULE}.isolate()\n",
        helpers.as_os_str().as_bytes().escape_ascii()
    );
    // Python reads these files in the order of their names, and this one redirects what the others add.
    let versions = store::entries(&copy.join("lib"));
    let mut folders = versions.map(|entry| entry.path().join("site-packages")).filter(|it| it.is_dir());
    folders.try_for_each(|folder| Ok(fs_err::write(folder.join("zzz-git-stdd.pth"), &line)?))
}

/// A script's first line cannot name an interpreter with a space in its path, so `env` is asked to.
fn startable(script: Vec<u8>, environment: &Path) -> Vec<u8> {
    let place = environment.as_os_str().as_bytes();
    match script.strip_prefix(b"#!").and_then(|rest| rest.strip_prefix(place)) {
        Some(rest) if place.contains(&b' ') => {
            [b"#!/usr/bin/env -S ", runner::quote(environment).as_bytes(), rest].concat()
        }
        _ => script,
    }
}
