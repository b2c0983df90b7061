//! What a suite has turned out to need besides its tree, and remembering that from one command to the next.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::git::Repo;
use crate::runner::Suite;
use crate::store::{self, Derived};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Needs {
    /// Files and folders to borrow, from the root of the checkout. They may lie beside it.
    pub(super) files: BTreeSet<PathBuf>,
    /// They run in this order for each tree, before its tests.
    pub(super) builds: Vec<Build>,
}

/// A command of the project's that makes an ignored file or folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Build {
    pub(super) output: PathBuf,
    /// It runs at the root.
    pub(super) command: String,
}

impl Derived for Needs {
    const VERSION: u32 = 1;
}

impl Needs {
    pub(super) fn with_files<'p>(&self, more: impl IntoIterator<Item = &'p PathBuf>) -> Self {
        let mut needs = self.clone();
        needs.files.extend(more.into_iter().cloned());
        needs
    }

    pub(super) fn makes(&self, path: &Path) -> bool {
        self.builds.iter().any(|build| path.starts_with(&build.output))
    }

    /// Says what these have that `earlier` did not.
    pub(super) fn news_since(&self, earlier: &Self) -> Vec<String> {
        let files = self.files.difference(&earlier.files).map(|path| {
            format!(
                "the tests need {}, which is in no commit, so it is borrowed for each run",
                path.display()
            )
        });
        let builds =
            self.builds.iter().filter(|it| !earlier.builds.contains(it)).map(|Build { output, command }| {
                format!("the tests need {}, so `{command}` makes it for each tree", output.display())
            });
        files.chain(builds).collect()
    }
}

pub(super) fn folder(repo: &Repo) -> PathBuf {
    repo.results_dir().join("needs")
}

impl Engine<'_> {
    fn needs_file(&self, suite: &Suite) -> PathBuf {
        let owner = format!("{:?} {} {:?}", self.repo.root, suite.identity(), suite.settings.build);
        folder(self.repo).join(store::sha256(owner))
    }

    /// They are read once, so that another process cannot give the two sides of a comparison different ones.
    pub(super) fn needs(&self, suite: &Suite) -> Needs {
        let file = self.needs_file(suite);
        self.shared()
            .needs
            .entry(file)
            .or_insert_with_key(|file| Needs::load(file).unwrap_or_default())
            .clone()
    }

    pub(super) fn learn(&self, suite: &Suite, needs: &Needs) -> Result<()> {
        self.shared().needs.insert(self.needs_file(suite), needs.clone());
        needs.save(&self.needs_file(suite))
    }
}
