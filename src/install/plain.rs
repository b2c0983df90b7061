//! Hooks that are files: in git's own folder, in the one that the project sets, or in husky's.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Edits, Hook, block, older, read, shared_hooks};
use crate::store;

pub(super) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.permissions().mode() & 0o100 != 0)
}

/// Where a hook that we cannot add lines to is kept, even once a manager has renamed ours to `NAME.old`.
pub(super) fn displaced(hook: &Path) -> PathBuf {
    hook.with_extension("before-stdd")
}

/// The names that git may look for in this folder, including those of hooks that were moved aside.
pub(super) fn hook_names(folder: &Path) -> BTreeSet<String> {
    let paths = store::list(folder).into_iter();
    let hooks = paths.filter(|path| path.extension().is_none_or(|it| it == "old" || it == "legacy"));
    hooks.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect()
}

/// What starts a hook.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Starter {
    Git,
    /// husky 9, which gives the file to `sh -e` whatever its mode and its first line.
    Shell,
}

/// The lines that run a displaced hook.
pub(super) fn call_of_displaced(name: &str, starter: Starter) -> String {
    let lines = block::within(include_str!("../../githooks/kept")).replace("@NAME@", name);
    match starter {
        Starter::Git => lines,
        Starter::Shell => lines.replace("[ -x ", "[ -f ").replace("\n  \"$copy/", "\n  sh -e \"$copy/"),
    }
}

pub(super) fn wire<'h>(edits: &mut Edits<'_>, hooks: impl IntoIterator<Item = &'h Hook>) -> Result<()> {
    let hooks: Vec<&Hook> = hooks.into_iter().collect();
    if let Some(folder) = shared_hooks(edits.repo)?.filter(|_| !hooks.is_empty()) {
        edits.say(format!("core.hooksPath is {folder} for all your repositories, so it was left alone. Add these lines there:"));
        for hook in hooks {
            let file = if hook.name == "commit-msg" { " \"$1\"" } else { "" };
            let launcher = format!("\"$(git rev-parse --git-common-dir)/{}\"", super::LAUNCHER);
            let on_failure = if hook.judges() { "exit" } else { "true" };
            edits.say(format!(
                "  {}: if [ -f {launcher} ]; then git stdd {}{file} || {on_failure}; fi",
                hook.name, hook.arguments
            ));
        }
        return Ok(());
    }
    let folder = edits.repo.git_path("hooks")?;
    hooks.into_iter().try_for_each(|hook| {
        let add = |text: &str| match hook.name {
            // Where that is safe, their check of the message comes before our tests.
            "commit-msg" => super::husky::with_lines(text, hook),
            // Ours goes first: the rest may `exit` or `exec`, and its last status must stand.
            _ => block::in_script(text, 1, &hook.lines()),
        };
        wire_file(edits, &folder, hook, Starter::Git, add)
    })
}

/// Wires one hook file. `add` puts our lines into a shell script; any other hook is moved aside, and ours calls it.
pub(super) fn wire_file(
    edits: &mut Edits<'_>,
    folder: &Path,
    hook: &Hook,
    starter: Starter,
    add: impl FnOnce(&str) -> String,
) -> Result<()> {
    let path = folder.join(hook.name);
    let kept = displaced(&path);
    let is_displaced = kept.symlink_metadata().is_ok();
    let call = call_of_displaced(hook.name, starter);
    // The tree is noted before their hook can stage anything, and judged after their hook has passed.
    let both = if hook.judges() { call + &hook.lines() } else { hook.lines() + &call };
    let chained = |text: &str| block::in_script(text, 1, &both);
    let Some(source) = edits.source_of(&path) else {
        // An `init` that was killed may have moved the user's hook aside already.
        edits.write(path, if is_displaced { chained(EMPTY) } else { hook.template.to_owned() }, true);
        return Ok(());
    };
    let (text, is_program) = (read(&source), starter == Starter::Git);
    if hook.is_served_by(&text) {
        edits.calls_entry_point = true;
    } else if text.contains(block::START) {
        let text = older::with_new_notice(&edits.text_of(&path)?, hook);
        let text = match block::removed(&text) {
            _ if !edits.force && !older::is_faulty_script(&text, hook, folder) => text,
            rest if is_displaced && text.contains(".before-stdd") => chained(&rest),
            rest => add(&rest),
        };
        edits.write(path, text, is_program);
    } else if takes_lines(&source, &text, starter) {
        edits.change(&path, is_program, |text| Ok(add(text)))?;
    } else {
        ensure!(!is_displaced, "{} is in the way; remove it or merge it into the hook", kept.display());
        edits.rename(path.clone(), kept);
        edits.write(path, chained(EMPTY), true);
    }
    Ok(())
}

/// A hook of ours without our lines.
pub(super) const EMPTY: &str = "#!/bin/sh\n";

fn takes_lines(path: &Path, text: &str, starter: Starter) -> bool {
    let first = text.lines().next().unwrap_or_default();
    let is_shell = first.starts_with("#!")
        && first.split(['/', ' ']).any(|word| ["sh", "bash", "dash", "zsh"].contains(&word));
    // With `exec python "$0"`, another language reads the file too.
    let starts_itself = |line: &str| {
        line.contains("exec") && line.split_whitespace().any(|word| ["\"$0\"", "$0"].contains(&word))
    };
    (starter == Starter::Shell || is_shell && is_executable(path))
        && !path.is_symlink()
        && !text.contains('\u{fffd}')
        && !text.lines().any(starts_itself)
}
