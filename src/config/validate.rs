//! Reading the settings, with an error that says how to mend each mistake.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::{Config, Globs, Quality};
use crate::finding::Rule;

/// Ends the error for a name that a later version may know.
pub(crate) const MAY_BE_TOO_OLD: &str = concat!(
    "If it works for your team, this git-stdd (",
    env!("CARGO_PKG_VERSION"),
    ") is too old for the project's settings: upgrade it"
);

const TOP_KEYS: &[&str] = &[
    "mode",
    "workflow",
    "hook_budget",
    "max_red",
    "borrow",
    "suite",
    "paths",
    "quality",
    "agent",
    "spec",
    "pipeline",
    "rules",
];
const SUITE_KEYS: &[&str] =
    &["runner", "dir", "command", "timeout", "setup", "build", "env", "serial", "report"];
const QUALITY_KEYS: &[&str] =
    &["strict", "lint", "types", "coverage", "coverage_report", "threshold", "changed_threshold"];
const AGENT_KEYS: &[&str] = &["red_gate", "stop_gate", "mutants", "check"];
const PATH_KEYS: &[&str] = &["production", "test", "harness", "other"];

pub(super) fn parse(bytes: &[u8]) -> Result<Config> {
    let text = std::str::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8; save it as that"))?;
    let table: toml::Table = toml::from_str(text)?;
    check_keys(&table, TOP_KEYS, "")?;
    let tables = [
        ("paths", PATH_KEYS),
        ("quality", QUALITY_KEYS),
        ("agent", AGENT_KEYS),
        ("spec", &["sources"]),
        ("pipeline", &["board", "signal"]),
        ("rules", Rule::NAMES),
    ];
    for (name, known) in tables {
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
    let mut config: Config =
        toml::from_str(text).map_err(|error| match error.message().starts_with("unknown variant") {
            true => anyhow!("{error}{MAY_BE_TOO_OLD}"),
            false => anyhow!(error),
        })?;
    let Quality { threshold, changed_threshold, coverage_report, .. } = &config.quality;
    if [threshold, changed_threshold].into_iter().flatten().any(|it| !(0.0..=100.0).contains(it)) {
        bail!("a threshold in [quality] is a percentage, from 0 to 100");
    } else if coverage_report.iter().any(|it| it.is_absolute() || it.iter().any(|part| part == "..")) {
        bail!("`coverage_report` must be a path below the root, without `..`");
    }
    Globs::try_from(Vec::from_iter(config.agent.check.keys().cloned()))?;
    for folder in &mut config.spec.sources {
        *folder = below_root("sources", folder)?;
    }
    for suite in &mut config.suites {
        suite.dir = below_root("dir", &suite.dir)?;
        if suite.command.as_ref().is_some_and(|command| command.trim().is_empty()) {
            bail!("`command` is empty; give the test command, or leave the key out");
        }
    }
    Ok(config)
}

fn below_root(key: &str, folder: &Path) -> Result<PathBuf> {
    let folder: PathBuf = folder.components().filter(|part| *part != Component::CurDir).collect();
    if !folder.components().all(|part| matches!(part, Component::Normal(_))) {
        bail!("{key} = \"{}\" must be a folder below the root, without `..`", folder.display());
    }
    Ok(folder)
}

fn check_keys(table: &toml::Table, known: &[&str], place: &str) -> Result<()> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) else {
        return Ok(());
    };
    match (place, key.as_str()) {
        ("", key) if SUITE_KEYS.contains(&key) => bail!("`{key}` belongs under a [[suite]] heading"),
        ("", key) if QUALITY_KEYS.contains(&key) && key != "strict" => {
            bail!("`{key}` belongs under a [quality] heading")
        }
        ("", key) if AGENT_KEYS.contains(&key) => bail!("`{key}` belongs under an [agent] heading"),
        (_, key) if TOP_KEYS.contains(&key) => bail!("`{key}` is{place}; move it above the first heading"),
        (_, key) => {
            bail!("unknown key `{key}`{place}; did you mean `{}`? {MAY_BE_TOO_OLD}", nearest(key, known))
        }
    }
}

pub(crate) fn nearest<'a>(word: &str, known: &[&'a str]) -> &'a str {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), name);
    let best = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}
