//! The pipeline's lock file: Damascus's keys, and ours under `stdd`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Fingerprint, Lock};
use crate::test_id::SourceTest;

pub(crate) const AMBER: &str = ".damascus/locks/amber-tests.sha256.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Amber {
    #[serde(default)]
    pub(crate) task_id: serde_json::Value,
    #[serde(default)]
    pub(crate) file_count: usize,
    /// Of each file's raw bytes.
    pub(crate) digests: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stdd: Option<Added>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Added {
    version: u32,
    pub(crate) locks: Vec<Lock>,
    /// Test files that were there, and were not meant to be locked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) others: BTreeSet<String>,
}

impl Added {
    pub(crate) fn new(locks: Vec<Lock>) -> Self {
        Self { version: VERSION, locks, others: BTreeSet::new() }
    }
}

impl Amber {
    pub(crate) fn parse(text: &str, name: &str) -> Result<Self> {
        let read = || {
            let amber: Self = serde_json::from_str(text)?;
            let (version, locks) =
                amber.stdd.as_ref().map_or((VERSION, &[][..]), |it| (it.version, &it.locks));
            ensure!(version == VERSION, "it has version {version}, which needs a newer git-stdd");
            ensure!(!amber.digests.is_empty() || !locks.is_empty(), "it lists no files");
            ensure!(locks.iter().all(|lock| lock.fingerprint.is_whole()), "a lock lacks its digests");
            Ok(amber)
        };
        read().with_context(|| format!("cannot use {name}; restore it from git"))
    }

    /// Where Damascus wrote it, each file is locked by its bytes.
    pub(crate) fn locks(self) -> Vec<Lock> {
        let by_bytes = |(path, digest): (String, String)| Lock {
            test: SourceTest { path: path.into(), names: vec![super::BYTES.to_owned()] },
            fingerprint: Fingerprint::of_bytes(digest.to_lowercase()),
            is_amber: true,
        };
        match self.stdd {
            Some(added) => added.locks.into_iter().map(|lock| Lock { is_amber: true, ..lock }).collect(),
            None => self.digests.into_iter().map(by_bytes).collect(),
        }
    }
}
