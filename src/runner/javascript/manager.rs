//! A project's package manager, and the variables that it gives to a script.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::tree::{Script, Tree};
use crate::runner::contract::Run;
use crate::runner::shell::quote;
use crate::store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    /// Yarn 2 and later.
    Berry,
    Bun,
}

/// With these, no package manager fetches anything unasked, and no task runner answers from its cache.
pub(in crate::runner) const RESTRAINTS: [(&str, &str); 19] = [
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("NX_DAEMON", "false"),
    ("NX_NO_CLOUD", "true"),
    ("NX_SKIP_NX_CACHE", "true"),
    ("TURBO_CACHE_DIR", ".turbo/cache"),
    ("TURBO_DAEMON", "false"),
    ("TURBO_ENV_MODE", "loose"),
    ("TURBO_FORCE", "true"),
    ("TURBO_NO_UPDATE_NOTIFIER", "1"),
    ("TURBO_REMOTE_CACHE_READ_ONLY", "true"),
    ("TURBO_TELEMETRY_DISABLED", "1"),
    ("WIREIT_CACHE", "none"),
    ("YARN_ENABLE_NETWORK", "0"),
    ("YARN_ENABLE_TELEMETRY", "0"),
    ("npm_config_update_notifier", "false"),
    ("npm_config_yes", "false"),
    ("pnpm_config_pm_on_fail", "ignore"),
    ("pnpm_config_verify_deps_before_run", "false"),
];

impl Manager {
    /// The one that the nearest `packageManager` field or lock file names.
    pub(super) fn of(tree: &Tree<'_>, dir: &Path) -> Self {
        let named_in = |dir: &Path| {
            let has = |name: &str| tree.files.contains(dir.join(name));
            match tree.manifest(dir)["packageManager"].as_str().and_then(|it| it.split_once('@')) {
                Some(("npm", _)) => Some(Self::Npm),
                Some(("pnpm", _)) => Some(Self::Pnpm),
                Some(("bun", _)) => Some(Self::Bun),
                Some(("yarn", version)) => {
                    Some(if version.starts_with("1.") { Self::YarnClassic } else { Self::Berry })
                }
                _ if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => Some(Self::Pnpm),
                _ if has("bun.lock") || has("bun.lockb") => Some(Self::Bun),
                _ if has("yarn.lock") => {
                    Some(if has(".yarnrc.yml") { Self::Berry } else { Self::YarnClassic })
                }
                _ => has("package-lock.json").then_some(Self::Npm),
            }
        };
        dir.ancestors().find_map(named_in).unwrap_or(Self::Npm)
    }

    fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::YarnClassic | Self::Berry => "yarn",
            Self::Bun => "bun",
        }
    }

    /// The command with which a person would run a script.
    pub(super) fn command(self, script: &str, arguments: &str) -> String {
        let run = if script == "test" && self != Self::Bun { "" } else { " run" };
        let dashes = if self == Self::Npm && !arguments.is_empty() { " --" } else { "" };
        let name =
            if script.contains([' ', '\'', '"', '$', '*']) { quote(script) } else { script.to_owned() };
        format!("{}{run} {name}{dashes} {arguments}", self.program()).trim_end().to_owned()
    }

    /// Whether it runs a script's `pre` and `post` scripts.
    pub(super) fn runs_hooks(self, tree: &Tree<'_>, dir: &Path) -> bool {
        let off = match self {
            Self::Berry => return false,
            Self::Npm => "ignore-scripts=true",
            Self::Pnpm => "enable-pre-post-scripts=false",
            Self::YarnClassic | Self::Bun => return true,
        };
        !dir.ancestors()
            .any(|outer| tree.text(&outer.join(".npmrc")).lines().any(|it| it.replace(' ', "") == off))
    }

    /// Shell text that enters a package and sets the variables of one of its scripts.
    pub(super) fn enter(self, run: &Run<'_>, tree: &Tree<'_>, script: &Script) -> String {
        let (manifest, folder) = (tree.manifest(&script.dir), absolute(run, &script.dir));
        let mut variables = BTreeMap::new();
        for (key, value) in manifest.as_object().into_iter().flatten() {
            let is_common = ["name", "version", "config", "engines", "bin"].contains(&key.as_str());
            if is_common || matches!(self, Self::YarnClassic | Self::Pnpm) && key != "readme" {
                flatten(format!("npm_package_{key}"), value, &mut variables);
            }
        }
        variables.extend([
            ("npm_package_json".to_owned(), folder.join("package.json").to_string_lossy().into()),
            ("npm_lifecycle_event".to_owned(), script.name.clone()),
            ("npm_lifecycle_script".to_owned(), tree.script(&script.dir, &script.name).unwrap_or_default()),
            ("npm_command".to_owned(), if script.name == "test" { "test" } else { "run" }.to_owned()),
        ]);
        let exports =
            String::from_iter(variables.iter().map(|(name, it)| format!("export {name}={}\n", quote(it))));
        let programs = quote(folder.join("node_modules/.bin"));
        format!("export INIT_CWD=\"$PWD\"\ncd {} || exit\nPATH={programs}:$PATH\n{exports}", quote(&folder))
    }

    /// Sets the variables that are the same for all of its scripts.
    pub(super) fn prepare(self, run: &mut Run<'_>, tree: &Tree<'_>) -> Result<()> {
        let dir = run.suite.dir();
        let find = |name| which::which_in(name, run.environment.get("PATH"), run.dir()).ok();
        let (own, node) = (find(self.program()).and_then(|path| path.canonicalize().ok()), find("node"));
        let stated =
            dir.ancestors().find_map(|it| Some(tree.manifest(it)["packageManager"].as_str()?.to_owned()));
        let version = stated.as_deref().and_then(|it| it.split(['@', '+']).nth(1)).unwrap_or("?");
        run.environment.set("npm_config_user_agent", format!("{}/{version} npm/? node/?", self.program()));
        for (name, path) in [("npm_execpath", &own), ("npm_node_execpath", &node), ("NODE", &node)] {
            path.iter().for_each(|path| run.environment.set(name, path));
        }
        if own.is_some() {
            run.environment.0.extend(self.configured_variables(run, tree)?);
        }
        Ok(())
    }

    /// Asks it which variables the project's settings add, such as `NODE_OPTIONS`. Starting it is slow, so
    /// the answer is kept for the other trials. If it cannot answer, there are none.
    fn configured_variables(self, run: &Run<'_>, tree: &Tree<'_>) -> Result<Vec<(OsString, OsString)>> {
        type Answers = HashMap<String, Vec<(OsString, OsString)>>;
        static ANSWERS: LazyLock<Mutex<Answers>> = LazyLock::new(Mutex::default);
        let (question, names): (_, &[&str]) = match self {
            Self::Npm => ("npm exec -c 'env -0'", &[".npmrc"]),
            Self::Pnpm => ("pnpm exec env -0", &[".npmrc", "pnpm-workspace.yaml"]),
            Self::YarnClassic => ("yarn --silent exec -- env -0", &[".npmrc", ".yarnrc"]),
            Self::Berry | Self::Bun => return Ok(Vec::new()),
        };
        let settings = |dir: &Path| String::from_iter(names.iter().map(|name| tree.text(&dir.join(name))));
        let Some(dir) = run.suite.dir().ancestors().find(|dir| !settings(dir).is_empty()) else {
            return Ok(Vec::new());
        };
        let (folder, environment) = (absolute(run, dir), &run.environment);
        let key = store::sha256(format!("{question} {folder:?} {} {:?}", settings(dir), environment.0));
        let answers = || ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = answers().get(&key) {
            return Ok(known.clone());
        }
        let mut said = Vec::new();
        let question = format!("{question} 2>/dev/null");
        environment.shell(&folder, &question, Duration::from_secs(60), &mut |bytes| said.extend(bytes))?;
        let is_wanted = |name: &str| {
            (name.starts_with("npm_config_") || ["NODE_OPTIONS", "NODE_PATH", "PATH"].contains(&name))
                && name != "npm_config_call"
        };
        let said = String::from_utf8_lossy(&said);
        let pairs =
            said.split('\0').filter_map(|pair| pair.split_once('=')).filter(|(name, _)| is_wanted(name));
        let variables = Vec::from_iter(pairs.map(|(name, value)| (name.into(), value.into())));
        answers().insert(key, variables.clone());
        Ok(variables)
    }
}

pub(super) fn restrain(run: &mut Run<'_>, tree: &Tree<'_>) {
    RESTRAINTS.iter().for_each(|(name, value)| run.environment.set(name, value));
    // Older versions of pnpm read npm's variables, and npm warns of those that it does not know.
    if Manager::of(tree, run.suite.dir()) == Manager::Pnpm {
        run.environment.set("npm_config_manage_package_manager_versions", "false");
        run.environment.set("npm_config_verify_deps_before_run", "false");
    }
}

fn absolute(run: &Run<'_>, dir: &Path) -> PathBuf {
    run.root.join(dir).components().collect()
}

fn flatten(name: String, value: &Value, variables: &mut BTreeMap<String, String>) {
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let mut inside = |key: &dyn std::fmt::Display, value| flatten(format!("{name}_{key}"), value, variables);
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| inside(key, value)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, value)| inside(&at, value)),
        Value::Null | Value::Bool(false) => drop(variables.insert(name, String::new())),
        _ => drop(variables.insert(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned))),
    }
}
