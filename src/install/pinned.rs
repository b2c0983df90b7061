//! The copy of git-stdd that a project pins among its own packages. `githooks/launcher` looks in the same places.

use std::path::{Path, PathBuf};

use crate::store;

/// The program from the project's wheel or npm package, if one is installed.
pub(crate) fn pinned_copy(root: &Path) -> Option<PathBuf> {
    // pnpm links only the main package into node_modules, and keeps the platform's beside the link's target.
    let platforms = store::list(&root.join("node_modules/git-stdd/../@git-stdd"));
    let prefixes = [".venv", "venv"].map(|name| root.join(name)).into_iter().chain(platforms);
    prefixes.map(|prefix| prefix.join("bin/git-stdd")).find(|path| super::plain::is_executable(path))
}
