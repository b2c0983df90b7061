//! A Python environment of the sandbox's own that sees the user's packages.
//!
//! A link to the user's would let `pip` or `uv` in a test command rewrite it.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use fs_err::os::unix::fs::symlink;

use crate::runner::SUPPORT_MODULE;

/// Larger programs are binaries, which name no interpreter.
const LARGEST_SCRIPT: u64 = 64 << 10;

pub(super) fn overlay(theirs: &Path, ours: &Path, helpers: &Path) -> Result<()> {
    fs_err::create_dir_all(ours.join("bin"))?;
    fs_err::copy(theirs.join("pyvenv.cfg"), ours.join("pyvenv.cfg"))?;
    for entry in std::fs::read_dir(theirs.join("bin")).into_iter().flatten() {
        let entry = entry?;
        program(&entry.path(), &ours.join("bin").join(entry.file_name()), theirs, ours)?;
    }
    for entry in std::fs::read_dir(theirs.join("lib")).into_iter().flatten() {
        let packages = Path::new("lib").join(entry?.file_name()).join("site-packages");
        let quoted = |path: &Path| format!("os.fsdecode(b'{}')", path.as_os_str().as_bytes().escape_ascii());
        let line = format!(
            "import os, site, sys; site.addsitedir({}); sys.path.append({}); \
             import {SUPPORT_MODULE}; {SUPPORT_MODULE}.isolate()\n",
            quoted(&theirs.join(&packages)),
            quoted(helpers),
        );
        fs_err::create_dir_all(ours.join(&packages))?;
        fs_err::write(ours.join(packages).join("git-stdd.pth"), line)?;
    }
    if theirs.join("lib64").exists() {
        symlink("lib", ours.join("lib64"))?;
    }
    Ok(())
}

/// Scripts name their environment by its full path, in a first line or in `activate`.
fn program(from: &Path, to: &Path, theirs: &Path, ours: &Path) -> Result<()> {
    let found = fs_err::symlink_metadata(from)?;
    let is_interpreter = from.file_name().is_some_and(|name| name.as_bytes().starts_with(b"python"));
    if found.is_symlink() && is_interpreter {
        symlink(fs_err::canonicalize(from).unwrap_or(from.to_owned()), to)?;
    } else if found.is_file() && is_interpreter {
        fs_err::copy(from, to)?;
    } else if found.is_file() && found.len() <= LARGEST_SCRIPT {
        fs_err::write(
            to,
            fs_err::read(from)?.replace(theirs.as_os_str().as_bytes(), ours.as_os_str().as_bytes()),
        )?;
        fs_err::set_permissions(to, found.permissions())?;
    } else {
        symlink(from, to)?;
    }
    Ok(())
}
