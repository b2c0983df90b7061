//! The tracked manifest of explicit locks and recorded unlocks.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{AMBER, Amber, BYTES, Fingerprint, Unfreezing, Waiver};
use crate::git::{Commit, Oid, Repo};
use crate::store;
use crate::test_id::SourceTest;

pub(crate) const MANIFEST: &str = ".stdd-locks.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    pub(crate) locks: Vec<Lock>,
    pub(crate) unlocks: Vec<Unlock>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lock {
    #[serde(flatten)]
    pub(crate) test: SourceTest,
    #[serde(rename = "sha256")]
    pub(crate) fingerprint: Fingerprint,
    /// It is kept in the pipeline's file.
    #[serde(skip)]
    pub(crate) is_amber: bool,
}

impl Lock {
    pub(crate) fn file(&self) -> &'static str {
        if self.is_amber { AMBER } else { MANIFEST }
    }

    /// Whether it locks a file's raw bytes. Damascus records no unlocks, so it holds only while its file lists it.
    pub(crate) fn is_by_bytes(&self) -> bool {
        self.test.names == [BYTES]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Unlock {
    #[serde(flatten)]
    pub(crate) test: SourceTest,
    pub(crate) reason: String,
    /// `HEAD` at the time, which tells two unlocks of one test apart.
    pub(crate) after: Option<String>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self { version: VERSION, locks: Vec::new(), unlocks: Vec::new() }
    }
}

impl Manifest {
    /// The files that locks are kept in.
    pub(crate) const FILES: [&str; 2] = [MANIFEST, AMBER];

    /// Empty if the tree has none.
    pub(crate) fn in_tree(repo: &Repo, tree: Oid) -> Result<Self> {
        Self::read(|name| repo.read_text(tree, name))
    }

    /// Empty if the working files have none.
    pub(crate) fn in_checkout(root: &Path) -> Result<Self> {
        Self::read(|name| store::read_text(&root.join(name)))
    }

    fn read(text_of: impl Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        let mut manifest =
            text_of(MANIFEST)?.map_or_else(|| Ok(Self::default()), |text| Self::parse(&text))?;
        if let Some(text) = text_of(AMBER)? {
            let mut locks = Amber::parse(&text, AMBER)?.locks();
            let held = manifest.by_test();
            locks.retain(|lock| !held.contains_key(&lock.test));
            manifest.locks.extend(locks);
        }
        Ok(manifest)
    }

    fn parse(text: &str) -> Result<Self> {
        let read = || {
            ensure!(!text.trim().is_empty(), "it is empty");
            let value: serde_json::Value = serde_json::from_str(text)?;
            if let Some(version) = value["version"].as_u64().filter(|version| *version != u64::from(VERSION))
            {
                bail!("it has version {version}, which needs a newer git-stdd");
            }
            let manifest: Self = serde_json::from_value(value)?;
            ensure!(!manifest.locks.is_empty() || !manifest.unlocks.is_empty(), "it lists no tests");
            if let Some(lock) = manifest.locks.iter().find(|lock| !lock.fingerprint.is_whole()) {
                bail!("the lock on {} lacks its digests", lock.test);
            }
            Ok(manifest)
        };
        read().with_context(|| {
            format!("cannot use {MANIFEST}; restore it from git (see `git log -- {MANIFEST}`)")
        })
    }

    pub(crate) fn save(&mut self, root: &Path) -> Result<()> {
        self.locks.retain(|lock| !lock.is_amber);
        self.locks.sort_by(|one, other| one.test.cmp(&other.test));
        let text = serde_json::to_string_pretty(self).context("a path that is not UTF-8 cannot be locked")?;
        store::write(&root.join(MANIFEST), format!("{text}\n").as_bytes())
    }

    pub(crate) fn record_unlocks(
        &mut self,
        tests: impl Iterator<Item = SourceTest>,
        reason: &str,
        head: Option<&Commit>,
    ) {
        let (reason, after) = (reason.trim().to_owned(), head.map(|head| head.id.to_string()));
        self.unlocks.extend(tests.map(|test| Unlock { test, reason: reason.clone(), after: after.clone() }));
    }

    /// The first lock on each test.
    pub(crate) fn by_test(&self) -> HashMap<&SourceTest, &Lock> {
        self.locks.iter().rev().map(|lock| (&lock.test, lock)).collect()
    }

    /// The unlocks that `other` lacks.
    fn unlocks_beyond(&self, other: &Self) -> Vec<Unlock> {
        let known: HashSet<&Unlock> = other.unlocks.iter().collect();
        self.unlocks.iter().filter(|unlock| !known.contains(unlock)).cloned().collect()
    }

    /// Adds the other side of a merge. A lock that either side has released since is gone.
    pub(crate) fn join(&mut self, mut other: Self) {
        let (theirs, ours) = (self.waivers_in(&other), other.waivers_in(self));
        let (theirs, ours) = (Unfreezing::new(&theirs), Unfreezing::new(&ours));
        let held = self.by_test();
        other.locks.retain(|lock| match held.contains_key(&lock.test) {
            true => theirs.frees(&lock.test),
            false => !ours.frees(&lock.test),
        });
        self.locks.retain(|lock| !theirs.frees(&lock.test));
        self.unlocks.extend(other.unlocks_beyond(self));
        self.locks.extend(other.locks);
    }

    /// The unlocks that `later` adds.
    pub(crate) fn waivers_in(&self, later: &Self) -> Vec<Waiver> {
        later.unlocks_beyond(self).iter().map(Waiver::of_unlock).collect()
    }

    /// The locks that hold once the file says `later`. One that was dropped or made again keeps
    /// its old fingerprint, unless an unlock or one of `waivers` frees it.
    pub(crate) fn followed_by(&self, mut later: Self, waivers: &[Waiver]) -> Self {
        let unlocks = self.waivers_in(&later);
        let unfreezing = Unfreezing::new(unlocks.iter().chain(waivers));
        let is_freed = |lock: &Lock| lock.is_by_bytes() || unfreezing.frees(&lock.test);
        let mut places = HashMap::new();
        for (at, lock) in later.locks.iter().enumerate() {
            places.entry(lock.test.clone()).or_insert(at);
        }
        for lock in self.locks.iter().filter(|lock| !is_freed(lock)) {
            let at = *places.entry(lock.test.clone()).or_insert(later.locks.len());
            match later.locks.get_mut(at) {
                Some(other) => other.fingerprint = lock.fingerprint.clone(),
                None => later.locks.push(lock.clone()),
            }
        }
        later.unlocks.extend(self.unlocks_beyond(&later));
        later
    }
}
