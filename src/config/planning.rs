//! The keys of an existing `.planning/config.json` that count where `.stdd.toml` is silent.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::store;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Planning {
    pub(crate) hooks: Hooks,
    pub(crate) gates: Gates,
    pub(crate) git: Git,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Git {
    pub(crate) commit_docs: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Hooks {
    pub(crate) quality_gate_strict: Option<bool>,
    pub(crate) coverage_threshold: Option<f64>,
    pub(crate) stop_gate: Option<bool>,
    tdd_mode: Option<String>,
}

impl Hooks {
    /// Whether `tddMode` is strict. A misspelt mode is an error, since to take it for advisory would turn a gate off.
    pub(crate) fn is_tdd_strict(&self) -> Result<bool> {
        match self.tdd_mode.as_ref().map(|mode| mode.trim().to_lowercase()).as_deref() {
            None | Some("advisory") => Ok(false),
            Some("strict") => Ok(true),
            Some(other) => {
                bail!("hooks.tddMode in {} is `{other}`; write advisory or strict", Planning::FILE)
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Gates {
    pub(crate) enabled: Option<bool>,
    pub(crate) test_command: Option<String>,
    pub(crate) timeout: Option<u64>,
    pub(crate) mutants: Option<usize>,
}

impl Planning {
    pub(crate) const FILE: &str = ".planning/config.json";

    pub(crate) fn load(root: &Path) -> Result<Self> {
        Self::parse(&store::read_text(&root.join(Self::FILE))?.unwrap_or("{}".to_owned()))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text).with_context(|| format!("cannot use {}", Self::FILE))
    }
}
