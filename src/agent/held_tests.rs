//! Which tests are open and held, kept so that it can be read without starting git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::project::Project;
use crate::config;
use crate::cycle::{AMBER, LockState, MANIFEST, Phase, TestIndex};
use crate::store::{self, Derived};
use crate::test_id::SourceTest;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct HeldTests {
    /// Changes when anything that this was derived from does.
    stamp: String,
    pub(super) open: Vec<String>,
    /// The frozen and locked tests, by their files.
    pub(super) held: BTreeMap<PathBuf, Vec<HeldTest>>,
    /// The helpers, fixtures and harness files that they depend on.
    pub(super) support: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct HeldTest {
    pub(super) names: Vec<String>,
    pub(super) how: String,
    /// The digest of its own text, when it was frozen or locked.
    pub(super) own: String,
}

impl Derived for HeldTests {
    const VERSION: u32 = 1;
}

impl HeldTests {
    pub(super) fn of(project: &Project) -> Result<Self> {
        let files = [MANIFEST, AMBER, config::FILE].map(|name| store::stamp(&project.root().join(name)));
        let stamp = format!("{} {files:?} {}", project.checkout.head_stamp(), env!("CARGO_PKG_VERSION"));
        let file = project.folder().with_extension("json");
        if let Some(known) = Self::load(&file).filter(|known| known.stamp == stamp) {
            return Ok(known);
        }
        let known =
            project.with_engine(|engine| Self::derive(&LockState::read(engine.classifier())?, stamp))?;
        known.save(&file)?;
        Ok(known)
    }

    fn derive(lock_state: &LockState<'_>, stamp: String) -> Result<Self> {
        let open = lock_state.open.iter().map(|open| open.test.to_string()).collect();
        let mut known = Self { stamp, open, ..Self::default() };
        // A fresh index parses only the files that the fingerprints lead to.
        let test_index = TestIndex::new(lock_state.test_index.classifier);
        for held in lock_state.held()? {
            test_index.fingerprint(lock_state.tree, &held.test)?;
            known.support.extend(held.fingerprint.files().map(PathBuf::from));
            let SourceTest { path, names } = held.test;
            let test = HeldTest { names, how: held.how.to_owned(), own: held.fingerprint.own().to_owned() };
            known.held.entry(path).or_default().push(test);
        }
        known.support.extend(test_index.parsed());
        Ok(known)
    }

    pub(super) fn phase(&self) -> Phase {
        Phase::with_open(self.open.len())
    }

    /// Whether a held test, or a file that one depends on, is at or below `path`.
    pub(super) fn depend_on(&self, path: &Path) -> bool {
        self.held.keys().chain(&self.support).any(|file| file.starts_with(path))
    }
}
