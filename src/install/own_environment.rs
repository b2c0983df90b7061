//! The virtual environment that uvx, pre-commit or prek makes to run our wheel in.
//!
//! They put it first on `PATH`, where its empty Python would be taken for the one that has the project's packages.

use std::env;
use std::path::{Path, PathBuf};

use crate::store;

/// Takes such an environment out of this process's variables. Call it before any thread starts.
pub(crate) fn leave_own_environment() {
    let Some(own) = env::current_exe().ok().and_then(|it| Some(it.parent()?.parent()?.to_owned())) else {
        return;
    };
    let is_own = |path: &Path| same_file::is_same_file(path, &own).unwrap_or(false);
    let is_named = env::var_os("VIRTUAL_ENV").is_some_and(|it| is_own(it.as_ref()));
    let is_activated = is_named && env::var_os("PRE_COMMIT").is_none();
    if !own.join("pyvenv.cfg").is_file() || is_activated || !holds_only_us(&own) {
        return;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let Ok(path) = env::join_paths(env::split_paths(&path).filter(|it| !it.parent().is_some_and(is_own)))
    else {
        return;
    };
    // SAFETY: No other thread exists yet that could read the variables.
    unsafe {
        env::set_var("PATH", path);
        if is_named {
            env::remove_var("VIRTUAL_ENV");
        }
    }
}

fn holds_only_us(environment: &Path) -> bool {
    let is_ours = |package: PathBuf| {
        let name = package.file_name().unwrap_or_default().to_string_lossy();
        ["git_stdd", "pip-", "setuptools-", "wheel-"].iter().any(|start| name.starts_with(start))
    };
    let pythons = store::list(&environment.join("lib")).into_iter();
    let entries = pythons.flat_map(|python| store::list(&python.join("site-packages")));
    entries.filter(|it| it.extension().is_some_and(|it| it == "dist-info")).all(is_ours)
}
