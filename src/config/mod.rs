//! The optional settings in `.stdd.toml`.

mod globs;
mod planning;
mod validate;

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub(crate) use self::globs::Globs;
pub(crate) use self::planning::Planning;
pub(crate) use self::validate::{MAY_BE_TOO_OLD, nearest};
use crate::finding::Rule;
use crate::git::{Oid, Repo};
use crate::limit;

pub(crate) const FILE: &str = ".stdd.toml";
/// If it exists, it is a suite beside the others. Runners pass over hidden folders, where the team's QA role keeps its tests.
pub(crate) const QA_SCRIPT: &str = ".hats/qa/run-tests.sh";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct Config {
    pub(crate) mode: Mode,
    pub(crate) workflow: Workflow,
    hook_budget: Option<u64>,
    /// How many tests may be open at once.
    pub(crate) max_red: Option<NonZeroU64>,
    /// Ignored files that sandboxes need, beyond those that they get anyway.
    pub(crate) borrow: Globs,
    #[serde(rename = "suite")]
    pub(crate) suites: Vec<SuiteSettings>,
    pub(crate) paths: Paths,
    pub(crate) quality: Quality,
    pub(crate) agent: Agent,
    pub(crate) spec: Spec,
    pub(crate) pipeline: Pipeline,
    #[cfg_attr(test, schemars(with = "BTreeMap<String, Level>"))]
    pub(crate) rules: BTreeMap<Rule, Level>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Advisory,
    Strict,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Workflow {
    #[default]
    None,
    Spec,
    Pipeline,
    Team,
    Phases,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct SuiteSettings {
    pub(crate) runner: Option<String>,
    /// Relative to the root, which is the empty path.
    pub(crate) dir: PathBuf,
    #[cfg_attr(test, schemars(pattern(r"\S")))]
    pub(crate) command: Option<String>,
    pub(crate) timeout: Option<NonZeroU64>,
    pub(crate) setup: Option<String>,
    pub(crate) build: Option<String>,
    pub(crate) env: Vec<String>,
    pub(crate) serial: bool,
    pub(crate) report: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct Paths {
    pub(crate) production: Globs,
    pub(crate) test: Globs,
    pub(crate) harness: Globs,
    pub(crate) other: Globs,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct Quality {
    pub(crate) strict: Option<bool>,
    /// Commands. An empty one turns its step off.
    pub(crate) lint: Option<String>,
    pub(crate) types: Option<String>,
    pub(crate) coverage: Option<String>,
    pub(crate) coverage_report: Option<PathBuf>,
    /// The least percentage of all lines, and of the changed ones, that must be covered.
    #[cfg_attr(test, schemars(range(min = 0, max = 100)))]
    pub(crate) threshold: Option<f64>,
    #[cfg_attr(test, schemars(range(min = 0, max = 100)))]
    pub(crate) changed_threshold: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct Agent {
    pub(crate) red_gate: Option<bool>,
    pub(crate) stop_gate: Option<bool>,
    /// How many mutants to try when an agent stops.
    pub(crate) mutants: Option<usize>,
    /// For each path pattern, a command to run on an edited `{file}`.
    pub(crate) check: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct Spec {
    /// The folders in which a new file needs a spec and a test.
    pub(crate) sources: Vec<PathBuf>,
}

/// Commands that hear of each step of the pipeline, and never gate one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
pub(crate) struct Pipeline {
    pub(crate) board: Option<String>,
    pub(crate) signal: Option<String>,
}

impl Default for Spec {
    fn default() -> Self {
        Self { sources: vec!["src".into()] }
    }
}

impl Config {
    /// The settings in the working files.
    pub(crate) fn load(root: &Path) -> Result<Self> {
        let bytes = limit::DOCUMENT.read_if_there(root.join(FILE))?;
        bytes.map_or_else(|| Ok(Self::default()), |bytes| Self::parse(&bytes))
    }

    /// The settings in a file that the user names.
    pub(crate) fn in_file(file: &Path) -> Result<Self> {
        let bytes = limit::DOCUMENT
            .read_if_there(file)?
            .with_context(|| format!("there is no file {}", file.display()))?;
        validate::parse(&bytes).with_context(|| format!("cannot use {}", file.display()))
    }

    /// The settings in a tree, if it has any.
    pub(crate) fn in_tree(repo: &Repo, tree: Oid) -> Result<Option<Self>> {
        repo.read(tree, FILE)?.map(|bytes| Self::parse(&bytes)).transpose()
    }

    pub(crate) fn hook_budget(&self) -> Duration {
        Duration::from_secs(self.hook_budget.unwrap_or(60))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        limit::DOCUMENT.admit(bytes.len() as u64, FILE)?;
        validate::parse(bytes).with_context(|| format!("cannot use {FILE}"))
    }
}
