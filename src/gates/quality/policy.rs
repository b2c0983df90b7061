//! The settings of the quality gate: `.stdd.toml`, then an existing `.planning/config.json`.

use std::num::NonZeroU64;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::change::Change;
use crate::config::{Config, Mode, SuiteSettings};
use crate::runner::quote;

const FILE: &str = ".planning/config.json";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Planning {
    hooks: Hooks,
    gates: Gates,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hooks {
    quality_gate_strict: Option<bool>,
    coverage_threshold: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Gates {
    test_command: Option<String>,
    timeout: Option<u64>,
}

/// Fills in what `config` leaves open, and returns the time limit for suites that set none.
pub(super) fn complete(config: &mut Config, root: &Path, change: &Change) -> Result<Option<NonZeroU64>> {
    let planning: Planning = match fs_err::read(root.join(FILE)) {
        Ok(bytes) => serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
            .with_context(|| format!("cannot use {FILE}"))?,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Planning::default(),
        Err(error) => return Err(error.into()),
    };
    let by_mode = (config.mode == Mode::Strict).then_some(true);
    config.quality.strict = config.quality.strict.or(by_mode).or(planning.hooks.quality_gate_strict);
    config.quality.threshold = config.quality.threshold.or(planning.hooks.coverage_threshold);
    if let Some(command) =
        planning.gates.test_command.filter(|it| config.suites.is_empty() && !it.trim().is_empty())
    {
        let mut files: Vec<String> = change.own_tests().iter().map(|test| quote(&test.path)).collect();
        files.dedup();
        let files = files.join(" ");
        let command = ["\"{file}\"", "'{file}'", "{file}"]
            .iter()
            .fold(command, |text, mark| text.replace(mark, &files));
        config.suites.push(SuiteSettings { command: Some(command), ..SuiteSettings::default() });
    }
    Ok(planning.gates.timeout.and_then(NonZeroU64::new))
}
