//! The variables that tests get: the user's, with nothing left that leads back to the checkout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::process;
use crate::runner::{Environment, Suite};

/// Search paths for code, which must lead to the sandbox even where it lacks the folder.
const CODE_PATHS: [&str; 4] = ["PYTHONPATH", "NODE_PATH", "GOWORK", "CLASSPATH"];
/// They say where tools live, and a checkout may be somebody's home folder.
const TOOL_HOMES: [&str; 6] = ["HOME", "XDG_", "CARGO_HOME", "RUSTUP_HOME", "GOPATH", "TMPDIR"];

pub(super) fn for_sandbox(
    checkout: &Path,
    root: &Path,
    suite: &Suite,
    build_output: &Path,
    python: Option<PathBuf>,
) -> Environment {
    let inherited = std::env::vars_os().filter(|(name, _)| {
        // Ours belong to an outer run, when the suite that it tests calls us.
        let is_ours = name.as_encoded_bytes().starts_with(b"GIT_STDD_");
        !process::is_git_variable(name) && !is_ours
    });
    let moved = inherited.map(|(name, value)| {
        let name_text = name.to_string_lossy();
        let stays = TOOL_HOMES.iter().any(|home| name_text.starts_with(home));
        let value =
            if stays { value } else { moved(value, checkout, root, CODE_PATHS.contains(&&*name_text)) };
        (name, value)
    });
    let mut environment = Environment(moved.collect());
    let dir = root.join(suite.dir());
    // With a shared folder, Cargo runs whichever checkout's binary was built last.
    environment.set("CARGO_TARGET_DIR", build_output);
    environment.set("CARGO_BUILD_BUILD_DIR", build_output);
    // Bytecode is trusted by size and whole seconds, which a revert can leave the same.
    environment.set("PYTHONDONTWRITEBYTECODE", "1");
    environment.remove("PYTHONPYCACHEPREFIX");
    environment.remove("UV_PROJECT_ENVIRONMENT");
    if let Some(python) = python {
        environment.prepend("PATH", python.join("bin"), ":");
        if suite.settings.setup.is_none() && python.starts_with(root) {
            environment.set("UV_NO_SYNC", "1");
        }
        environment.set("VIRTUAL_ENV", python);
    }
    let folders: Vec<&Path> = dir.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    for programs in
        folders.iter().rev().map(|folder| folder.join("node_modules/.bin")).filter(|it| it.is_dir())
    {
        environment.prepend("PATH", programs, ":");
    }
    environment
}

fn moved(value: OsString, checkout: &Path, root: &Path, even_if_absent: bool) -> OsString {
    let counterpart = |entry: &Path| {
        let real = entry.is_absolute().then(|| entry.canonicalize().unwrap_or(entry.to_owned()))?;
        let own = root.join(real.strip_prefix(checkout).ok().filter(|_| !real.starts_with(root))?);
        (even_if_absent || own.exists()).then(|| own.components().collect::<PathBuf>())
    };
    let entries = std::env::split_paths(&value).map(|entry| counterpart(&entry).unwrap_or(entry));
    std::env::join_paths(entries).unwrap_or(value)
}
