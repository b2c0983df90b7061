//! Results of earlier trials, by tree, command, selection, toolchain and dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Trial;
use crate::config::Config;
use crate::git::{Oid, Repo};
use crate::runner::{Outcome, Suite};
use crate::store::{self, Derived};
use crate::test_id::Selection;

/// Results are kept for this many trees; the oldest go first.
const KEPT_TREES: usize = 500;

/// Variables that steer the toolchains. The `env` setting adds a project's own.
const VARIABLES: &str = "CI TZ RUSTFLAGS RUSTDOCFLAGS RUSTUP_TOOLCHAIN CARGO_BUILD_TARGET PYTHONPATH PYTHONWARNINGS \
    PYTHONOPTIMIZE PYTEST_ADDOPTS PYTEST_PLUGINS PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX NODE_OPTIONS NODE_ENV \
    NODE_PATH GOFLAGS GOTOOLCHAIN GOEXPERIMENT GOWORK CGO_ENABLED JAVA_HOME";

#[derive(Serialize, Deserialize)]
struct Stored {
    trial: Trial,
    /// Files outside the tree that the run used, as they were.
    stamps: Vec<(String, String)>,
}

impl Derived for Stored {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct Entries<T>(BTreeMap<String, T>);

impl<T: Serialize + DeserializeOwned> Derived for Entries<T> {
    const VERSION: u32 = 1;
}

/// Conclusions about a tree, each saved as soon as it is drawn.
pub(crate) struct MutantCache<T> {
    file: PathBuf,
    entries: Entries<T>,
}

impl<T: Serialize + DeserializeOwned> MutantCache<T> {
    pub(crate) fn get(&self, key: &str) -> Option<&T> {
        self.entries.0.get(key)
    }

    pub(crate) fn put(&mut self, key: String, value: T) -> Result<()> {
        self.entries.0.insert(key, value);
        self.entries.save(&self.file)
    }
}

/// What is stored about one suite on one tree.
pub(super) struct Cache<'a> {
    repo: &'a Repo,
    folder: PathBuf,
}

pub(super) fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("trials")
}

impl Derived for Duration {
    const VERSION: u32 = 1;
}

fn duration_file(repo: &Repo, suite: &Suite) -> PathBuf {
    repo.state_dir().join("durations").join(store::sha256(suite.identity()))
}

pub(super) fn duration(repo: &Repo, suite: &Suite) -> Option<Duration> {
    Duration::load(&duration_file(repo, suite))
}

pub(super) fn note_duration(repo: &Repo, suite: &Suite, duration: Duration) -> Result<()> {
    duration.save(&duration_file(repo, suite))
}

impl<'a> Cache<'a> {
    pub(super) fn new(repo: &'a Repo, config: &Config, suite: &Suite, tree: Oid) -> Self {
        let names = VARIABLES.split_whitespace().chain(suite.settings.env.iter().map(String::as_str));
        let variables: Vec<_> = names.map(std::env::var_os).collect();
        let tools = suite.runner.toolchain(&repo.root, suite.dir());
        let stamps: Vec<String> = tools.iter().map(|path| store::stamp(path)).collect();
        // Another build of this program may judge the same run differently.
        let program = std::env::current_exe().map(|path| store::stamp(&path)).ok();
        let key = (tree, suite.runner.name(), &suite.settings, &config.paths, &config.borrow, &repo.root);
        let key = store::sha256(format!("{key:?} {variables:?} {stamps:?} {program:?}"));
        Self { repo, folder: folder(repo).join(key) }
    }

    pub(super) fn file(&self, selection: &Selection) -> PathBuf {
        self.folder.join(store::sha256(format!("{selection:?}")))
    }

    pub(super) fn get(&self, selection: &Selection) -> Option<Trial> {
        let is_current =
            |stored: &Stored| stored.stamps.iter().all(|(path, was)| store::stamp(Path::new(path)) == *was);
        let stored = Stored::load(&self.file(selection)).filter(is_current)?;
        Some(Trial { is_cached: true, ..stored.trial })
    }

    /// Timeouts and runs that went wrong say nothing about the tree, and are not kept.
    pub(super) fn put(&self, selection: &Selection, trial: &Trial) -> Result<()> {
        let report = &trial.report;
        let file = self.file(selection);
        if report.problem.is_some() || report.with(Outcome::TimedOut).next().is_some() {
            return store::remove(&file);
        }
        if !self.folder.exists() {
            store::keep_newest(&folder(self.repo), KEPT_TREES);
        }
        Stored { trial: trial.clone(), stamps: self.stamps(trial) }.save(&file)
    }

    fn stamps(&self, trial: &Trial) -> Vec<(String, String)> {
        let borrowed =
            trial.borrowed.iter().flat_map(|path| walkdir::WalkDir::new(self.repo.root.join(path)));
        let borrowed = borrowed.flatten().take(2000).map(|entry| entry.path().to_string_lossy().into_owned());
        let stamped = |path: String| (path.clone(), store::stamp(Path::new(&path)));
        trial.report.inputs.iter().cloned().chain(borrowed).map(stamped).collect()
    }

    pub(super) fn mutant_cache<T: Serialize + DeserializeOwned>(
        &self,
        baseline: &Trial,
        keeps_old: bool,
    ) -> MutantCache<T> {
        let file = self.folder.join(store::sha256(format!("notebook {:?}", self.stamps(baseline))));
        let entries = Entries::load(&file).filter(|_| keeps_old).unwrap_or(Entries(BTreeMap::new()));
        MutantCache { file, entries }
    }

    pub(super) fn clear(&self) -> Result<()> {
        store::remove(&self.folder)
    }
}
