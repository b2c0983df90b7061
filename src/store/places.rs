//! Where the cache is: in the user's home, or in the temporary folder while the home is read-only, as it is inside
//! an agent's sandbox.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};

use super::write_derived;

/// Test runners look for these in every folder above the one that they run in, and obey them.
const SOUGHT_UPWARDS: &str = "node_modules package.json pnpm-workspace.yaml .pnp.cjs .yarnrc.yml tsconfig.json \
    conftest.py pytest.ini pytest.toml pyproject.toml setup.cfg tox.ini uv.toml .venv .cargo Cargo.toml rust-toolchain \
    rust-toolchain.toml go.work go.mod .mvn settings.gradle settings.gradle.kts Gemfile Rakefile";

/// Whether a file can be made in the folder, or in the nearest one above it that exists. It tries, since a
/// sandbox may refuse what the modes allow.
pub(crate) fn is_writable(folder: &Path) -> bool {
    let nearest = folder.ancestors().find(|it| it.exists());
    nearest.is_some_and(|it| it.is_dir() && tempfile::tempfile_in(it).is_ok())
}

fn chosen_cache() -> Option<PathBuf> {
    std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute())
}

fn home_cache() -> Option<PathBuf> {
    soft_canonicalize::soft_canonicalize(chosen_cache().or_else(dirs::cache_dir)?.join("git-stdd")).ok()
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

fn spare_name() -> String {
    format!("git-stdd-{}", user())
}

fn spare_cache() -> Result<PathBuf> {
    Ok(fs_err::canonicalize(std::env::temp_dir())?.join(spare_name()))
}

/// Whether this is a cache of ours in some temporary folder: no link, the user's own, and closed to others.
pub(crate) fn is_spare_cache(folder: &Path) -> bool {
    let is_private = |it: std::fs::Metadata| it.is_dir() && it.uid() == user() && it.mode() & 0o077 == 0;
    folder.ends_with(spare_name()) && folder.symlink_metadata().is_ok_and(is_private)
}

fn make_spare_cache() -> Result<PathBuf> {
    let top = spare_cache()?;
    if let Err(error) = DirBuilder::new().mode(0o700).create(&top) {
        ensure!(top.symlink_metadata().is_ok(), "cannot make {}: {error}", top.display());
    }
    ensure!(is_spare_cache(&top), "{} is not a folder that only you can open", top.display());
    let above = top.ancestors().skip(1);
    let mut sought = above.flat_map(|folder| SOUGHT_UPWARDS.split_whitespace().map(|name| folder.join(name)));
    let is_shared = |folder: &Path| folder.metadata().is_ok_and(|it| it.mode() & 0o022 != 0);
    let is_planted = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|it| ![0, user()].contains(&it.uid()))
            && path.parent().is_some_and(is_shared)
    };
    if let Some(planted) = sought.find(is_planted) {
        bail!("{} is another user's, and tests in a folder below it would obey it", planted.display());
    }
    Ok(top)
}

/// The cache folder that this process writes to.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(top) = FOUND.get() {
        return Ok(top.clone());
    }
    let top = home_cache().filter(|top| is_writable(top)).map_or_else(make_spare_cache, Ok).context(
        "neither the cache folder nor the temporary folder can hold sandboxes; set XDG_CACHE_HOME or TMPDIR to a \
         writable folder of your own",
    )?;
    // The cache may lie inside a checkout, as it often does in CI.
    if !top.join(".gitignore").exists() {
        write_derived(&top.join(".gitignore"), b"*\n")?;
    }
    Ok(FOUND.get_or_init(|| top).clone())
}

/// The folders that may hold sandboxes, best first, whether or not they can be written to now. Web servers and
/// file searches pass over a path with a dot folder in it, such as `~/.cache`, so there we prefer a folder in
/// plain sight.
pub(crate) fn sandbox_dirs() -> Result<Vec<PathBuf>> {
    let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    cache_dir()?;
    let (cache, home) = (home_cache(), dirs::home_dir().and_then(|home| home.canonicalize().ok()));
    let open = home.filter(|home| {
        chosen_cache().is_none() && cache.as_deref().is_some_and(is_hidden) && !is_hidden(home)
    });
    let open =
        open.and_then(|home| soft_canonicalize::soft_canonicalize(home.join("git-stdd-sandboxes")).ok());
    let spare = spare_cache().ok().filter(|top| is_spare_cache(top));
    Ok([open, cache, spare].into_iter().flatten().collect())
}
