//! Running a suite's `setup` command in a sandbox, and remembering what it made.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::change::is_lock_file;
use crate::git::{Files, Repo, Worktree};
use crate::runner::{Environment, Suite, last_lines};
use crate::store::{self, Derived};

/// What each suite's `setup` last did in one sandbox.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Setups(BTreeMap<String, Setup>);

#[derive(Serialize, Deserialize)]
struct Setup {
    digest: String,
    made: Vec<String>,
}

impl Derived for Setups {
    const VERSION: u32 = 1;
}

impl Setups {
    /// Forgets the suite's setup if its lock files have changed, or something that it made is gone.
    pub(super) fn drop_outdated(&mut self, suite: &Suite, files: &Files, root: &Path) {
        let is_current = |old: &Setup| {
            old.digest == digest(suite, files) && old.made.iter().all(|it| root.join(it).exists())
        };
        self.0.retain(|identity, old| *identity != suite.identity() || is_current(old));
    }

    pub(super) fn made(&self) -> Vec<PathBuf> {
        self.0.values().flat_map(|setup| &setup.made).map(PathBuf::from).collect()
    }

    pub(super) fn is_due(&self, suite: &Suite) -> bool {
        suite.settings.setup.is_some() && !self.0.contains_key(&suite.identity())
    }

    pub(super) fn run(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        suite: &Suite,
        files: &Files,
        environment: &Environment,
    ) -> Result<()> {
        let before = worktree.untracked(repo)?;
        let command = suite.settings.setup.as_deref().unwrap_or_default();
        let folder = worktree.root.join(suite.dir());
        let finished = environment.shell(&folder, command, suite.build_timeout(), &mut |_| {})?;
        if !finished.exit.succeeded() {
            let said = last_lines(&finished.output);
            bail!("the setup command `{command}` failed; mend it in .stdd.toml: {said}");
        }
        let mut made = worktree.untracked(repo)?;
        made.retain(|path| !before.contains(path) && !path.ends_with("__pycache__"));
        let made = made.iter().map(|path| path.to_string_lossy().into()).collect();
        self.0.insert(suite.identity(), Setup { digest: digest(suite, files), made });
        Ok(())
    }
}

/// A digest of the setup command, and of the lock files and manifests that say what it installs.
fn digest(suite: &Suite, files: &Files) -> String {
    let is_manifest = |path: &Path| {
        ["package.json", "pyproject.toml", "setup.py", "go.mod"].iter().any(|name| path.ends_with(name))
    };
    let locks: Vec<_> = files.iter().filter(|(path, _)| is_lock_file(path) || is_manifest(path)).collect();
    store::sha256(format!("{:?} {locks:?}", suite.settings.setup))
}

/// The command that installs what a lock file lists.
pub(super) fn usual_setup(lock_file: &Path) -> String {
    let name = lock_file.file_name().unwrap_or_default().to_string_lossy();
    match name.split(['.', '-']).next().unwrap_or_default() {
        "package" | "npm" => "npm ci".to_owned(),
        "uv" => "uv sync".to_owned(),
        "Pipfile" => "pipenv sync --dev".to_owned(),
        tool @ ("pnpm" | "yarn" | "bun" | "poetry" | "pdm") => format!("{tool} install"),
        _ => format!("pip install -r {}", lock_file.display()),
    }
}
