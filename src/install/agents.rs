//! Wiring coding agents: hooks in their settings, prompts beside them, and the status line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::host_settings::{STATUS_LINE, Settings, is_our_status_line};
use super::plugin::{self, PLUGINS, Plugin};
use super::{Edits, agent_command, agent_models, pinned_copy, read};
use crate::config::Workflow;
use crate::finding::{Finding, Rule, Severity};
use crate::git::Repo;
use crate::runner::quote;
use crate::store::Derived;
use crate::workflow::Checkup;

pub(super) struct Agent {
    pub(super) flag: &'static str,
    title: &'static str,
    settings: &'static str,
    /// The plugin's hooks, as JSON in this host's format, or else the source of a plugin.
    hooks: &'static str,
    prompts: fn(&'static Plugin) -> plugin::Files,
}

impl Agent {
    /// The hooks as `init` commits them. OpenCode has none.
    pub(super) fn committed_hooks(&self) -> Option<Value> {
        let mut template: Value = serde_json::from_str(self.hooks).ok()?;
        for (event, groups) in template["hooks"].as_object_mut()? {
            let group = groups.get_mut(0)?;
            let hook = if group.get("hooks").is_some() { group["hooks"].get_mut(0)? } else { group };
            let mut command = match event.as_str() {
                "Stop" | "AfterAgent" if self.flag != "copilot" => {
                    agent_command::noticing_removal(&format!("agent-hook {}", self.flag))
                }
                _ => agent_command::preferring_pinned(hook["command"].as_str()?),
            };
            // Copilot denies a call whose hook fails, as that of a copy too old to know Copilot does.
            if self.flag == "copilot" && event != "SessionStart" {
                command += " || true";
            }
            hook["command"] = command.into();
        }
        Some(template)
    }

    /// The plugin of a host that has no hooks in its settings.
    fn source(&self) -> Option<String> {
        let command =
            || Value::from(agent_command::calling(&format!("agent-hook {}", self.flag))).to_string();
        (self.settings == OPENCODE_PLUGIN).then(|| self.hooks.replace("\"@COMMAND@\"", &command()))
    }

    fn files(&self, repo: &Repo, plugin: &'static Plugin) -> plugin::Files {
        let file = |(name, text): (String, String)| {
            let text = agent_models::keeping_choice(repo, &name, text);
            (name, text)
        };
        (self.prompts)(plugin).into_iter().map(file).collect()
    }
}

pub(crate) const OPENCODE_PLUGIN: &str = ".opencode/plugins/git-stdd.js";
const COPILOT_HOOKS: &str = ".github/hooks/git-stdd.json";

pub(super) const AGENTS: [Agent; 6] = [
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
    Agent {
        flag: "copilot",
        title: "Copilot CLI",
        settings: COPILOT_HOOKS,
        hooks: include_str!("../../plugin/copilot/hooks.json"),
        prompts: plugin::for_copilot,
    },
    Agent {
        flag: "opencode",
        title: "OpenCode",
        settings: OPENCODE_PLUGIN,
        hooks: include_str!("../../plugin/opencode/git-stdd.js"),
        prompts: plugin::for_opencode,
    },
];

/// It overrides Claude Code's other settings.
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Other files that can turn a host's hooks off, each after that host's flag.
const SWITCHES: [(&str, &str); 3] = [
    ("claude", LOCAL_SETTINGS),
    ("copilot", ".github/copilot/settings.json"),
    ("copilot", ".github/copilot/settings.local.json"),
];

/// The files, from the root, in which a host may be told to call us or not to.
pub(crate) fn host_files() -> impl Iterator<Item = &'static str> {
    AGENTS.iter().map(|agent| agent.settings).chain(SWITCHES.map(|(_, name)| name))
}

fn settings_in(root: &Path, name: &str) -> Option<Settings> {
    Settings::parse(&read(&root.join(name))).ok()
}

fn is_off(settings: &Settings) -> bool {
    super::turns_hooks_off(|key| settings.get(key))
}

/// Whether Copilot's own hooks bring us this event.
pub(crate) fn copilot_calls_us(root: &Path, event: &str) -> bool {
    settings_in(root, COPILOT_HOOKS)
        .is_some_and(|it| !is_off(&it) && it.wired_events().iter().any(|wired| wired == event))
}

/// What a file of settings becomes with today's commands and matchers, if it has those of an earlier release.
fn upgraded(root: &Path, name: &str) -> Option<String> {
    let (settings, is_local) = (settings_in(root, name)?, name == LOCAL_SETTINGS);
    let agent = AGENTS.iter().find(|agent| agent.settings == name || is_local && agent.flag == "claude")?;
    let before = settings.text();
    settings.upgrade_status_line();
    settings.upgrade_hooks(&agent.committed_hooks()?, |matcher| {
        let mut tools: Vec<&str> = matcher.split('|').collect();
        if let Some(at) = tools.iter().position(|tool| *tool == "Bash" && agent.flag == "claude") {
            let new = ["Monitor", "PowerShell"].into_iter().filter(|tool| !matcher.contains(tool));
            tools.splice(at + 1..at + 1, new);
        }
        tools.join("|")
    });
    Some(settings.text()).filter(|after| *after != before)
}

/// Brings the wiring that is already there up to date, and adds none.
pub(super) fn upgrade(edits: &mut Edits<'_>) -> Result<()> {
    let root = &edits.repo.root;
    for (name, text) in host_files().filter_map(|name| Some((name, upgraded(root, name)?))) {
        // Reading it this way refuses a file that is not UTF-8, which writing would damage.
        edits.text_of(&root.join(name))?;
        edits.write(root.join(name), text, false);
        if name.starts_with(".codex") {
            edits.say("Codex skips the changed hooks until you have approved them again in /hooks");
        }
    }
    for agent in AGENTS.iter().filter(|agent| edits.is_as_we_left_it(agent.settings)).collect::<Vec<_>>() {
        agent.source().into_iter().for_each(|source| edits.supply(agent.settings, source));
    }
    Ok(())
}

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
    match agent.source() {
        Some(source) => edits.supply(agent.settings, source),
        None => change(edits, agent.settings, |settings| {
            if force {
                settings.remove_hooks();
            }
            settings.add_hooks(&agent.committed_hooks().context("our own hooks cannot be read")?)
        })?,
    }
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
        let mut roots = vec![repo.common_dir.clone(), repo.git_path(".")?.components().collect()];
        roots.dedup();
        let flags: String = roots.iter().map(|root| format!(" --add-dir {}", quote(root))).collect();
        edits.say(
            "Codex runs the hooks once you have approved them in /hooks. For its sandbox to let it commit:",
        );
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
    let local = settings_in(&repo.root, LOCAL_SETTINGS).and_then(|it| it.get(STATUS_LINE));
    let name = if local.is_some() { LOCAL_SETTINGS } else { AGENTS[0].settings };
    let mut displaced = None;
    change(edits, name, |settings| {
        let old = settings.get(STATUS_LINE);
        if !old.as_ref().is_some_and(is_our_status_line) {
            settings
                .set(STATUS_LINE, Some(&json!({"type": "command", "command": agent_command::status_line()})));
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
    let shared = host_files().map(|name| repo.root.join(name));
    let own = AGENTS.iter().flat_map(|agent| PLUGINS.map(|plugin| agent.files(repo, plugin))).flatten();
    let own = own.chain(AGENTS.iter().filter_map(|agent| Some((agent.settings.to_owned(), agent.source()?))));
    let own = own.map(|(name, text)| (repo.root.join(name), text));
    (shared.collect(), own.collect())
}

/// A host's settings without our entries, and empty if nothing else is left; `None` if they have none.
pub(super) fn without_ours(repo: &Repo, path: &Path, text: &str) -> Option<String> {
    let settings = Settings::parse(text).ok().filter(|_| path.extension().is_some_and(|it| it == "json"))?;
    if settings
        .get(STATUS_LINE)
        .is_some_and(|line| line["command"].as_str().is_some_and(agent_command::is_ours))
    {
        let replaced = Replaced::load(&replaced_file(repo)).unwrap_or_default();
        let name = if path.ends_with("settings.local.json") { LOCAL_SETTINGS } else { AGENTS[0].settings };
        settings.set(STATUS_LINE, replaced.0.get(name));
    }
    settings.remove_hooks();
    let rest = Some(settings.text()).filter(|rest| rest != text && !text.trim().is_empty())?;
    Some(if settings.is_empty() { String::new() } else { rest })
}

pub(super) fn examine(repo: &Repo) -> Result<Checkup> {
    let (root, mut working, mut findings) = (&repo.root, Vec::new(), Vec::new());
    for agent @ Agent { title, settings: name, .. } in &AGENTS {
        if super::is_agent_hook(&read(&root.join(name))) {
            match fault(root, agent) {
                Some(finding) => findings.push(finding.at(Path::new(name), None)),
                None => working.push(format!("{title} is guarded, through {name}")),
            }
        }
    }
    for name in host_files().filter(|name| upgraded(root, name).is_some()) {
        let message = format!("the wiring in {name} is outdated, since an earlier release wrote it");
        let finding = Finding::new(Rule::Setup, message, "run `git stdd init`, and commit what it changes");
        findings.push(finding.at(Path::new(name), None).with_severity(Severity::Warning));
    }
    let files = [LOCAL_SETTINGS, AGENTS[0].settings];
    let line = files.iter().find_map(|name| settings_in(root, name)?.get(STATUS_LINE));
    working.extend(line.filter(is_our_status_line).map(|_| "Claude Code shows our status line".to_owned()));
    Ok(Checkup { working, findings })
}

/// Says why a host that has been wired is not guarded.
fn fault(root: &Path, agent: &Agent) -> Option<Finding> {
    let Agent { flag, title, settings: name, .. } = agent;
    let fault = |message: String, next: &str| Some(Finding::new(Rule::Setup, message, next));
    let text = read(&root.join(name));
    if let Ok(template) = Settings::parse(agent.hooks) {
        let settings = match Settings::parse(&text) {
            Ok(settings) => settings,
            Err(error) => return fault(format!("{title} cannot read {name}: {error}"), "mend the file"),
        };
        let (wired, mut missing) = (settings.wired_events(), template.wired_events());
        missing.retain(|event| !wired.contains(event));
        let switches = SWITCHES.iter().filter(|(host, _)| host == flag);
        if is_off(&settings) || switches.filter_map(|(_, name)| settings_in(root, name)).any(|it| is_off(&it))
        {
            return fault(format!("the settings of {title} turn our hooks off"), "take that setting out");
        } else if !missing.is_empty() {
            let next = format!("run `git stdd init --{flag}`");
            return fault(format!("{title} does not call us on {}", missing.join(", ")), &next);
        }
    }
    let finds_pinned = text.contains(agent_command::PINNED) && pinned_copy(root).is_some();
    if finds_pinned || which::which("git-stdd").is_ok() {
        return None;
    }
    fault(
        format!("the hooks of {title} cannot find git-stdd"),
        "put it on PATH, or among the project's own packages",
    )
}
