//! Lefthook: a command named `git-stdd` under each hook of its settings.
//!
//! Lefthook moves aside, in every clone, a hook whose name its settings have. So we add no name to them,
//! and wire the hooks that they lack as plain ones.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::block::{self, Section};
use super::{Edits, HOOKS, Hook, find_program, lefthook_json, older, plain, read};
use crate::bom;

/// Lists the names of Lefthook's settings file, in the order in which it looks for them.
pub(super) fn names() -> impl Iterator<Item = String> {
    let stems = ["lefthook", ".lefthook", ".config/lefthook"].into_iter();
    stems.flat_map(|stem| ["yml", "yaml", "toml", "json", "jsonc"].map(|ending| format!("{stem}.{ending}")))
}

pub(super) fn settings(root: &Path) -> Option<PathBuf> {
    names().map(|name| root.join(name)).find(|path| path.exists())
}

/// The text of its settings, which is empty if there are none.
pub(super) fn settings_text(root: &Path) -> String {
    settings(root).map(|path| read(&path)).unwrap_or_default()
}

pub(super) fn is_its_script(text: &str) -> bool {
    text.contains("call_lefthook")
}

fn has_key(text: &str, key: &str) -> bool {
    if let Some(settings) = lefthook_json::value(text) {
        return settings.get(key).is_some();
    }
    let keys = bom::strip(text).lines().map(|line| line.trim_start_matches(['[', '"', '\'']));
    keys.filter_map(|line| line.strip_prefix(key))
        .any(|rest| rest.starts_with([':', '.', ']', '"', '\'', ' ']))
}

/// Whether the settings have a hook of this name, or draw on other files that may have one.
pub(super) fn may_claim(root: &Path, text: &str, name: &str) -> bool {
    let has_local = names().any(|name| root.join(name.replace("lefthook", "lefthook-local")).exists());
    has_local || [name, "extends", "remotes"].iter().any(|key| has_key(text, key))
}

/// The part of the settings that is about this hook.
pub(super) fn part(text: &str, hook: &Hook) -> String {
    if let Some(settings) = lefthook_json::value(text) {
        return settings[hook.name].to_string();
    }
    let lines: Vec<&str> = text.lines().collect();
    let table = |line: &&str| line.trim_start().starts_with('[');
    match Section::find(text, 0..usize::MAX, "", hook.name) {
        Some(section) => lines[section.line..section.end].join("\n"),
        None => {
            let mut is_inside = false;
            let own = lines.into_iter().filter(|line| {
                is_inside = if table(line) { has_key(line.trim_start(), hook.name) } else { is_inside };
                is_inside
            });
            own.collect::<Vec<_>>().join("\n")
        }
    }
}

pub(super) fn wire(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    let path = settings(&repo.root).unwrap_or(repo.root.join("lefthook.yml"));
    let (before, folder) = (edits.text_of(&path)?, repo.git_path("hooks")?);
    let theirs = lefthook_json::without_commands(&before).unwrap_or_else(|| block::removed(&before));
    let (mut scripts, mut own) = (Vec::new(), Vec::new());
    for name in plain::hook_names(&folder) {
        if let Some(source) = edits.source_of(&folder.join(&name)) {
            if is_its_script(&read(&source)) { scripts.push(name) } else { own.push(name) }
        }
    }
    let has = |names: &[String], hook: &Hook| names.iter().any(|name| name == hook.name);
    // Once its settings change, Lefthook installs all of their hooks, unless it was given a list.
    let is_crowded = own.iter().any(|name| may_claim(&repo.root, &theirs, name));
    let can_install = find_program(repo, "lefthook").is_some() && repo.setting("core.hooksPath")?.is_none();
    if is_crowded && !can_install && !scripts.is_empty() {
        return plain::wire(edits, &HOOKS);
    }
    let is_wanted = |hook: &&Hook| match (has(&scripts, hook), hook.name) {
        _ if hook.is_served_by(&theirs) => false,
        // Lefthook 1 takes the second of these whatever its settings say.
        (true, "pre-commit" | "prepare-commit-msg") => true,
        (true, name) => may_claim(&repo.root, &theirs, name),
        (false, "pre-commit") if theirs.trim().is_empty() => !has(&own, hook) || before.contains("git-stdd"),
        (false, name) => has_key(&theirs, name),
    };
    let after = write_commands(edits, &path, &Vec::from_iter(HOOKS.iter().filter(is_wanted)))?;
    edits.calls_entry_point = HOOKS[0].is_served_by(&theirs);
    let (served, rest): (Vec<&Hook>, Vec<&Hook>) = HOOKS.iter().partition(|hook| {
        part(&after, hook).contains("stdd") && (has(&scripts, hook) || can_install && !has(&own, hook))
    });
    let missing: Vec<String> =
        served.iter().filter(|hook| !has(&scripts, hook)).map(|hook| hook.name.to_owned()).collect();
    if can_install && (!missing.is_empty() || after != before && !scripts.is_empty()) {
        let list = if is_crowded { [scripts, missing].concat().join(" ") } else { String::new() };
        edits.run(&["lefthook"], &format!("install {list}"));
    }
    plain::wire(edits, rest)
}

/// Plans to give each of `hooks` our command, and returns what the settings will hold.
fn write_commands(edits: &mut Edits<'_>, path: &Path, hooks: &[&Hook]) -> Result<String> {
    let add = match path.extension() {
        _ if lefthook_json::is_it(path) => lefthook_json::with_command,
        Some(ending) if ending == "toml" => with_toml_command,
        _ => with_yaml_command,
    };
    let with_commands = |text: String, hooks: &[&Hook]| {
        hooks.iter().try_fold(text, |text, hook| add(&text, hook, &hook.one_line("{1}", hooks)))
    };
    let before = edits.text_of(path)?;
    if lefthook_json::is_it(path) {
        let cleared = if edits.force { lefthook_json::without_commands(&before) } else { None };
        let after = with_commands(cleared.unwrap_or(before), hooks)?;
        edits.write(path.to_owned(), after.clone(), false);
        return Ok(after);
    }
    let known = older::known_lines(|hooks| with_commands(String::new(), hooks))?;
    edits.renew(path, with_commands(block::removed(&before), hooks)?, &known)
}

fn with_toml_command(text: &str, hook: &Hook, line: &str) -> Result<String> {
    Ok(block::appended(text, &format!("[{}.commands.git-stdd]\nrun = '{line}'\n", hook.name)))
}

fn with_yaml_command(text: &str, hook: &Hook, line: &str) -> Result<String> {
    let command = format!("git-stdd:\n  run: '{line}'\n");
    let nested = |key: &str, lines: &str| {
        format!("{key}:\n{}", lines.lines().flat_map(|line| ["  ", line, "\n"]).collect::<String>())
    };
    let Some(section) = Section::find(text, 0..usize::MAX, "", hook.name) else {
        return Ok(block::appended(text, &nested(hook.name, &nested("commands", &command))));
    };
    let indent = section.inner.unwrap_or("  ");
    let commands = Section::find(text, section.line + 1..section.end, indent, "commands");
    let is_on_one_line = |it: &Section<'_>| !it.value.is_empty() && !it.value.starts_with('&');
    if is_on_one_line(&section) || commands.as_ref().is_some_and(is_on_one_line) {
        bail!(
            "cannot edit `{}` in Lefthook's settings, since it is written on one line; write it as a block, or use --hook=git",
            hook.name
        );
    }
    Ok(match commands {
        Some(commands) => {
            block::inserted(text, commands.end, commands.inner.unwrap_or(&format!("{indent}  ")), &command)
        }
        None => block::inserted(text, section.end, indent, &nested("commands", &command)),
    })
}
