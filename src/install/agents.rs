//! Wiring coding agents: hooks in their settings, prompts beside them, and the status line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::host_settings::{STATUS_COMMAND, STATUS_LINE, Settings, is_our_status_line};
use super::plugin::{self, PLUGINS, Plugin};
use super::{Edits, agent_models, read};
use crate::config::Workflow;
use crate::finding::{Finding, Rule};
use crate::git::Repo;
use crate::runner::quote;
use crate::store::{self, Derived};
use crate::workflow::Checkup;

pub(crate) struct Agent {
    pub(crate) flag: &'static str,
    title: &'static str,
    pub(crate) settings: &'static str,
    /// The plugin's hooks, as JSON in this host's format.
    pub(super) hooks: &'static str,
    prompts: fn(&'static Plugin) -> plugin::Files,
}

impl Agent {
    fn files(&self, repo: &Repo, plugin: &'static Plugin) -> plugin::Files {
        let file = |(name, text): (String, String)| {
            let text = agent_models::keeping_choice(repo, &name, text);
            (name, text)
        };
        (self.prompts)(plugin).into_iter().map(file).collect()
    }
}

pub(crate) const AGENTS: [Agent; 4] = [
    Agent {
        flag: "claude",
        title: "Claude Code",
        settings: ".claude/settings.json",
        hooks: include_str!("../../plugin/stdd/hooks/hooks.json"),
        prompts: plugin::for_claude,
    },
    Agent {
        flag: "codex",
        title: "Codex",
        settings: ".codex/hooks.json",
        hooks: include_str!("../../plugin/stdd/hooks/codex.json"),
        prompts: plugin::for_codex,
    },
    Agent {
        flag: "gemini",
        title: "Gemini CLI",
        settings: ".gemini/settings.json",
        hooks: include_str!("../../plugin/gemini/hooks/hooks.json"),
        prompts: plugin::for_gemini,
    },
    Agent {
        flag: "cursor",
        title: "Cursor",
        settings: ".cursor/hooks.json",
        hooks: include_str!("../../plugin/cursor/hooks.json"),
        prompts: plugin::for_cursor,
    },
];

/// It overrides Claude Code's other settings.
pub(crate) const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// The status lines that ours replaced, by their files.
#[derive(Default, Serialize, Deserialize)]
struct Replaced(BTreeMap<String, Value>);

impl Derived for Replaced {
    const VERSION: u32 = 1;
    const IS_DURABLE: bool = true;
}

pub(super) fn replaced_file(repo: &Repo) -> PathBuf {
    repo.state_dir().join("status-line.json")
}

fn change(edits: &mut Edits<'_>, name: &str, work: impl FnOnce(&Settings) -> Result<()>) -> Result<()> {
    let path = edits.repo.root.join(name);
    let text = edits.text_of(&path)?;
    let settings = Settings::parse(&text).and_then(|settings| work(&settings).map(|()| settings));
    let settings = settings.with_context(|| format!("cannot edit {name}, so nothing was changed"))?;
    edits.write(path, settings.text(), false);
    Ok(())
}

pub(super) fn wire(edits: &mut Edits<'_>, agent: &Agent, workflow: Workflow) -> Result<()> {
    let (repo, force) = (edits.repo, edits.force);
    change(edits, agent.settings, |settings| {
        if force {
            settings.remove_hooks();
        }
        settings.add_hooks(&Settings::parse(agent.hooks)?)
    })?;
    for plugin in PLUGINS {
        let files = agent.files(repo, plugin);
        if plugin.serves(workflow) {
            files.into_iter().for_each(|(name, text)| edits.supply(&name, text));
        } else if files.iter().any(|(name, text)| read(&repo.root.join(name)) == *text) {
            edits.say(format!(
                "{} still has the {} prompts of another workflow; `git stdd uninstall` and a new `init` take them out",
                agent.title, plugin.name
            ));
        }
    }
    if agent.flag == "codex" {
        let mut roots =
            vec![repo.common_dir.clone(), repo.git_path(".")?.components().collect(), store::cache_dir()?];
        roots.dedup();
        let flags: String = roots.iter().map(|root| format!(" --add-dir {}", quote(root))).collect();
        edits.say("Codex runs the hooks once you have approved them in /hooks. For its sandbox to commit and prove:");
        edits.say(format!("  codex{flags}"));
    } else if read(&repo.root.join(agent.settings)).contains("guard.sh") {
        edits.say(format!(
            "{} still calls a guard.sh; if that is stdd's, take it out and use --workflow spec",
            agent.settings
        ));
    }
    Ok(())
}

pub(super) fn wire_status_line(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    let local =
        Settings::parse(&read(&repo.root.join(LOCAL_SETTINGS))).ok().and_then(|it| it.get(STATUS_LINE));
    let name = if local.is_some() { LOCAL_SETTINGS } else { AGENTS[0].settings };
    let mut displaced = None;
    change(edits, name, |settings| {
        let old = settings.get(STATUS_LINE);
        if !old.as_ref().is_some_and(is_our_status_line) {
            settings.set(STATUS_LINE, Some(&json!({"type": "command", "command": STATUS_COMMAND})));
            displaced = old;
        }
        Ok(())
    })?;
    if let Some(old) = displaced {
        let mut replaced = Replaced::load(&replaced_file(repo)).unwrap_or_default();
        replaced.0.insert(name.to_owned(), old);
        edits.write_first(replaced_file(repo), replaced.text()?);
    }
    Ok(())
}

/// The files that may hold something of ours, and the texts of those that are wholly ours.
pub(super) fn places(repo: &Repo) -> (Vec<PathBuf>, Vec<(PathBuf, String)>) {
    let shared =
        AGENTS.iter().map(|agent| agent.settings).chain([LOCAL_SETTINGS]).map(|name| repo.root.join(name));
    let own = AGENTS.iter().flat_map(|agent| PLUGINS.map(|plugin| agent.files(repo, plugin))).flatten();
    let own = own.map(|(name, text)| (repo.root.join(name), text));
    (shared.collect(), own.collect())
}

/// A host's settings without our entries, and empty if nothing else is left; `None` if they have none.
pub(super) fn without_ours(repo: &Repo, path: &Path, text: &str) -> Option<String> {
    let settings = Settings::parse(text).ok().filter(|_| path.extension().is_some_and(|it| it == "json"))?;
    if settings.get(STATUS_LINE).is_some_and(|line| line["command"] == STATUS_COMMAND) {
        let replaced = Replaced::load(&replaced_file(repo)).unwrap_or_default();
        let name = if path.ends_with("settings.local.json") { LOCAL_SETTINGS } else { AGENTS[0].settings };
        settings.set(STATUS_LINE, replaced.0.get(name));
    }
    settings.remove_hooks();
    let rest = Some(settings.text()).filter(|rest| rest != text && !text.trim().is_empty())?;
    Some(if settings.is_empty() { String::new() } else { rest })
}

pub(super) fn examine(repo: &Repo) -> Result<Checkup> {
    let (mut working, mut findings) = (Vec::new(), Vec::new());
    let local = Settings::parse(&read(&repo.root.join(LOCAL_SETTINGS))).ok();
    for Agent { flag, title, settings: name, hooks, .. } in &AGENTS {
        let text = read(&repo.root.join(name));
        let mut fault = |message: String, next: &str| {
            findings.push(Finding::new(Rule::Setup, message, next).at(Path::new(name), None))
        };
        let settings = match Settings::parse(&text) {
            _ if !super::is_agent_hook(&text) => continue,
            Ok(settings) => settings,
            Err(error) => {
                fault(format!("{title} cannot read {name}: {error}"), "mend the file");
                continue;
            }
        };
        let (wired, mut missing) = (settings.wired_events(), Settings::parse(hooks)?.wired_events());
        missing.retain(|event| !wired.contains(event));
        let is_off = |it: &Settings| super::turns_hooks_off(|key| it.get(key));
        if is_off(&settings) || *flag == "claude" && local.as_ref().is_some_and(is_off) {
            fault(format!("the settings of {title} turn our hooks off"), "take that setting out");
        } else if !missing.is_empty() {
            let next = format!("run `git stdd init --{flag}`");
            fault(format!("{title} does not call us on {}", missing.join(", ")), &next);
        } else if which::which("git-stdd").is_err() {
            fault(format!("the hooks of {title} cannot find git-stdd"), "put it on PATH");
        } else {
            working.push(format!("{title} is guarded, through {name}"));
        }
    }
    let shared = Settings::parse(&read(&repo.root.join(AGENTS[0].settings))).ok();
    let line = [local, shared].into_iter().flatten().find_map(|settings| settings.get(STATUS_LINE));
    working.extend(line.filter(is_our_status_line).map(|_| "Claude Code shows our status line".to_owned()));
    Ok(Checkup { working, findings })
}
