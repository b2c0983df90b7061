//! The files that keep the gates on: the off switch, settings, hooks, locks and verdicts.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agent::effects::{Content, Write, on_disk, resolve};
use crate::agent::project::Project;
use crate::config::{self, Planning};
use crate::cycle::{AMBER, MANIFEST};
use crate::gates::hook::OFF_SWITCH;
use crate::git::LAUNCHER;
use crate::install::{self, ENTRY_POINT, HOOKS, OPENCODE_PLUGIN};
use crate::workflow::team::fence::lowered;

pub(super) const ASK: &str = "If it has to change, ask the user";

/// Says why one of `writes` may not happen. In the agent's own project, its host's settings count anywhere.
pub(super) fn objection(project: &Project, writes: &[Write], is_home: bool) -> Option<String> {
    writes.iter().find_map(|write| {
        let mut paths = vec![write.path.clone()];
        paths.extend((write.named != write.path).then(|| write.named.clone()));
        if write.content == Content::Gone
            && write.path.is_dir()
            && (is_home || write.path.starts_with(project.root()))
        {
            paths.extend(inside(project, &write.path));
        }
        paths.iter().find_map(|path| {
            let what = why_protected(project, path, &write.content, is_home)?;
            Some(format!("{} {what}", path.strip_prefix(project.root()).unwrap_or(path).display()))
        })
    })
}

/// Lists the protected files that would be removed with a folder.
fn inside(project: &Project, folder: &Path) -> Vec<PathBuf> {
    let named = [config::FILE, MANIFEST, AMBER, ENTRY_POINT, Planning::FILE].into_iter();
    let named = named.chain(install::host_files()).map(|name| project.root().join(name));
    let named = named.chain(install::manager_settings().map(|name| project.root().join(name)));
    let hooks = HOOKS.iter().flat_map(|hook| [folder.join(hook.name), folder.join("_").join(hook.name)]);
    let all = named.chain(hooks).chain([project.checkout.common_dir.join(LAUNCHER)]);
    all.filter(|path| path.starts_with(folder) && path.exists()).collect()
}

/// Completes "the file …", for a write that must not happen.
fn why_protected(project: &Project, path: &Path, content: &Content, is_home: bool) -> Option<String> {
    let (whole, checkout) = (lowered(path), &project.checkout);
    let is_hook = whole.file_name().is_some_and(|name| HOOKS.iter().any(|hook| name == hook.name));
    if let Ok(name) = whole.strip_prefix(lowered(&checkout.common_dir)) {
        let is_ours = ["stdd", LAUNCHER, "refs/notes/stdd"].iter().any(|own| name.starts_with(own));
        return if is_ours || is_hook && name.starts_with("hooks") {
            Some(format!("belongs to the gates, and no agent may change it. {ASK}"))
        } else {
            let is_settings = name == Path::new("config") || name.ends_with("config.worktree");
            is_settings
                .then(|| "says where git finds its hooks; use `git config` for other settings".to_owned())
        };
    }
    let name = whole.strip_prefix(lowered(&checkout.root)).ok();
    // Whether the write changes the part of the file that concerns us.
    let alters = |relevant: fn(&str) -> Option<Value>| {
        let old = on_disk(path).decoded().and_then(|text| relevant(&text));
        match content.decoded() {
            Some(new) => relevant(&new) != old,
            None => old.is_some(),
        }
    };
    let mut host_settings = install::host_files().filter(|own| *own != OPENCODE_PLUGIN);
    if (is_home || name.is_some())
        && host_settings.any(|own| whole.ends_with(own))
        && (alters(in_host_settings) || *content == Content::Unknown)
    {
        return Some(format!(
            "wires this guard; edit it with your edit tool, and leave the hooks of git-stdd on. {ASK}"
        ));
    }
    let name = name?.to_str()?;
    let is = |own: &str| {
        name == own || project.root().join(own).is_symlink() && resolve(&project.root().join(own)) == path
    };
    Some(if Path::new(name).starts_with(OFF_SWITCH) && *content != Content::Gone {
        "turns the gates off, and only the user may create it. Mend what the gate reports, or stop and say what is unproven".to_owned()
    } else if is(config::FILE) || name == Planning::FILE && alters(in_planning) {
        format!("holds the settings of the gates, and no agent may change them. {ASK}")
    } else if is(OPENCODE_PLUGIN) {
        format!("wires this guard, and no agent may change it. {ASK}")
    } else if name == AMBER {
        "is written only by `git damascus amber` and `git damascus test-lock`".to_owned()
    } else if is(MANIFEST) {
        "is written only by `git stdd lock` and `git stdd unlock --reason REASON`".to_owned()
    } else if name == ENTRY_POINT
        || name.starts_with(".husky/_/")
        || is_hook && on_disk(path).decoded().is_some_and(|text| text.contains("stdd"))
    {
        format!("runs the commit gate, and no agent may change it. {ASK}")
    } else if install::manager_settings().any(|own| own == name) && alters(in_manager_settings) {
        format!(
            "wires the commit gate; edit it with your edit tool, and leave the lines of git-stdd on. {ASK}"
        )
    } else {
        return None;
    })
}

fn in_host_settings(text: &str) -> Option<Value> {
    // A host drops the whole of a file that it cannot parse.
    let settings: Value = jsonc_parser::parse_to_serde_value(text, &install::HOST_JSON).ok()?;
    let entries = |key: &str| settings[key].as_object().into_iter().flatten();
    let groups = entries("hooks")
        .flat_map(|(event, groups)| groups.as_array().into_iter().flatten().map(move |it| (event, it)));
    let mut relevant: Vec<Value> = Vec::new();
    for (event, group) in groups {
        let hooks = group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice);
        let ours = hooks.iter().filter(|hook| install::is_agent_hook(&hook.to_string()));
        relevant.extend(ours.map(|hook| json!([event, group["matcher"], hook])));
    }
    relevant
        .extend(entries("enabledPlugins").filter(|(name, _)| name.starts_with("stdd@")).map(|it| json!(it)));
    relevant.extend(entries("env").filter(|(name, _)| *name == "JUDGE_GATES").map(|it| json!(it)));
    let is_off = install::turns_hooks_off(|key| settings.get(key).cloned());
    relevant.extend(is_off.then(|| json!("off")));
    (!relevant.is_empty()).then_some(relevant.into())
}

fn in_planning(text: &str) -> Option<Value> {
    let settings: Value = serde_json::from_str(text).ok()?;
    let switches = [&settings["gates"]["enabled"], &settings["hooks"]["stopGate"]].map(|it| *it == false);
    let relevant = json!([switches, settings["gates"]["mutants"] == 0]);
    (relevant != json!([[false, false], false])).then_some(relevant)
}

/// Picks out our marked lines, any other that names us, and whatever skips a hook.
fn in_manager_settings(text: &str) -> Option<Value> {
    let matters = |line: &&str| {
        line.contains("stdd") || line.trim_start().starts_with("skip") || line.contains("\"skip\"")
    };
    let lines: Vec<&str> = text.lines().filter(matters).map(str::trim).collect();
    text.contains("stdd").then(|| json!([install::marked_lines(text), lines]))
}
