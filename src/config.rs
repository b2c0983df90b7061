//! The optional settings in `.stdd.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Rule, Severity, Weight};
use crate::git::{Oid, Repo};

pub(crate) const FILE: &str = ".stdd.toml";

const TOP_KEYS: &[&str] =
    &["mode", "workflow", "hook_budget", "max_red", "borrow", "suite", "paths", "quality", "rules"];
const SUITE_KEYS: &[&str] =
    &["runner", "dir", "command", "timeout", "setup", "build", "env", "serial", "report"];
const QUALITY_KEYS: &[&str] =
    &["strict", "lint", "types", "coverage", "coverage_report", "threshold", "changed_threshold"];
const PATH_KEYS: &[&str] = &["production", "test", "harness", "other"];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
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
    pub(crate) rules: BTreeMap<Rule, Level>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Advisory,
    Strict,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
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
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SuiteSettings {
    pub(crate) runner: Option<String>,
    /// Relative to the root, which is the empty path.
    pub(crate) dir: PathBuf,
    pub(crate) command: Option<String>,
    pub(crate) timeout: Option<NonZeroU64>,
    pub(crate) setup: Option<String>,
    pub(crate) build: Option<String>,
    pub(crate) env: Vec<String>,
    pub(crate) serial: bool,
    pub(crate) report: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Paths {
    pub(crate) production: Globs,
    pub(crate) test: Globs,
    pub(crate) harness: Globs,
    pub(crate) other: Globs,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Quality {
    pub(crate) strict: Option<bool>,
    /// Commands. An empty one turns its step off.
    pub(crate) lint: Option<String>,
    pub(crate) types: Option<String>,
    pub(crate) coverage: Option<String>,
    pub(crate) coverage_report: Option<PathBuf>,
    /// The least percentage of all lines, and of the changed ones, that must be covered.
    pub(crate) threshold: Option<f64>,
    pub(crate) changed_threshold: Option<f64>,
}

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder stands
/// for all that is in it.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub(crate) fn matches(&self, path: &Path) -> bool {
        !self.patterns.is_empty() && path.ancestors().any(|path| self.set.is_match(path))
    }

    pub(crate) fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let pattern = pattern.trim_end_matches('/');
            let anchored = if pattern.contains('/') {
                pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
            } else {
                format!("**/{pattern}")
            };
            set.add(GlobBuilder::new(&anchored).literal_separator(true).build()?);
        }
        Ok(Self { patterns, set: set.build()? })
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl std::fmt::Debug for Globs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.patterns.fmt(formatter)
    }
}

impl Config {
    /// The settings in the working files.
    pub(crate) fn load(root: &Path) -> Result<Self> {
        match fs_err::read(root.join(FILE)) {
            Ok(bytes) => Self::parse(&bytes),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.into()),
        }
    }

    /// The settings in a tree, if it has any.
    pub(crate) fn in_tree(repo: &Repo, tree: Oid) -> Result<Option<Self>> {
        repo.read(tree, FILE)?.map(|bytes| Self::parse(&bytes)).transpose()
    }

    pub(crate) fn hook_budget(&self) -> Duration {
        Duration::from_secs(self.hook_budget.unwrap_or(60))
    }

    /// Gives each finding the severity that these settings ask for, and drops those turned off.
    pub(crate) fn weigh(&self, findings: &mut Vec<Finding>) {
        findings.retain(|finding| self.rules.get(&finding.rule) != Some(&Level::Off));
        for finding in findings {
            // A finding that its gate has made a note is about something inherited.
            if finding.severity == Severity::Note && finding.rule.weight() != Weight::Note {
                continue;
            }
            finding.severity = match (self.rules.get(&finding.rule), finding.rule.weight(), self.mode) {
                (Some(Level::Error), ..) | (None, Weight::Strict, Mode::Strict) => Severity::Error,
                (Some(_), ..) => Severity::Warning,
                (None, ..) => finding.severity,
            };
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        parse(bytes).with_context(|| format!("cannot use {FILE}"))
    }
}

fn parse(bytes: &[u8]) -> Result<Config> {
    let text = std::str::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8; save it as that"))?;
    let table: toml::Table = toml::from_str(text)?;
    check_keys(&table, TOP_KEYS, "")?;
    for (name, known) in [("paths", PATH_KEYS), ("quality", QUALITY_KEYS), ("rules", Rule::NAMES)] {
        if let Some(toml::Value::Table(inner)) = table.get(name) {
            check_keys(inner, known, &format!(" in [{name}]"))?;
        }
    }
    match table.get("suite") {
        Some(toml::Value::Table(_)) => bail!("write [[suite]], with double brackets"),
        Some(toml::Value::Array(suites)) => {
            for suite in suites.iter().filter_map(toml::Value::as_table) {
                check_keys(suite, SUITE_KEYS, " in [[suite]]")?;
            }
        }
        _ => {}
    }
    let mut config: Config = toml::from_str(text)?;
    let Quality { threshold, changed_threshold, coverage_report, .. } = &config.quality;
    if [threshold, changed_threshold].into_iter().flatten().any(|it| !(0.0..=100.0).contains(it)) {
        bail!("a threshold in [quality] is a percentage, from 0 to 100");
    } else if coverage_report.iter().any(|it| it.is_absolute() || it.iter().any(|part| part == "..")) {
        bail!("`coverage_report` must be a path below the root, without `..`");
    }
    for suite in &mut config.suites {
        suite.dir = suite.dir.components().filter(|part| *part != Component::CurDir).collect();
        if !suite.dir.components().all(|part| matches!(part, Component::Normal(_))) {
            bail!("dir = \"{}\" must be a folder below the root, without `..`", suite.dir.display());
        }
        if suite.command.as_ref().is_some_and(|command| command.trim().is_empty()) {
            bail!("`command` is empty; give the test command, or leave the key out");
        }
    }
    Ok(config)
}

fn check_keys(table: &toml::Table, known: &[&str], place: &str) -> Result<()> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) else {
        return Ok(());
    };
    if place.is_empty() && SUITE_KEYS.contains(&key.as_str()) {
        bail!("`{key}` belongs under a [[suite]] heading");
    }
    if place.is_empty() && QUALITY_KEYS.contains(&key.as_str()) && key != "strict" {
        bail!("`{key}` belongs under a [quality] heading");
    }
    if !place.is_empty() && TOP_KEYS.contains(&key.as_str()) {
        bail!("`{key}` is{place}; move it above the first heading");
    }
    bail!("unknown key `{key}`{place}; did you mean `{}`?", nearest(key, known))
}

pub(crate) fn nearest<'a>(word: &str, known: &[&'a str]) -> &'a str {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), name);
    let best = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}
