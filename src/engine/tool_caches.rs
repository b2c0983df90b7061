//! Caches for the tools that cannot run without writing to one, while their own is read-only.

use std::path::{Path, PathBuf};

use crate::git::Repo;
use crate::runner::Environment;
use crate::store;

pub(super) fn redirect(repo: &Repo, environment: &mut Environment) {
    // uv follows XDG on every system, and Go follows the system's own custom.
    let xdg = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or(dirs::home_dir().map(|it| it.join(".cache")));
    for (variable, top, name) in [("GOCACHE", dirs::cache_dir(), "go-build"), ("UV_CACHE_DIR", xdg, "uv")] {
        let chosen = environment.get(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        let is_stuck = |own: &Path| own.is_absolute() && !store::is_writable(own);
        if chosen.or(top.map(|top| top.join(name))).as_deref().is_none_or(is_stuck) {
            environment.set(variable, repo.tool_caches().join(name));
        }
    }
}
