//! The copy of git-stdd that a project pins. The hooks run it, so to replace or remove it turns the guard off.

use std::path::Path;

use super::protected::ASK;
use crate::agent::effects::{Call, Content, ToolEffects, resolve};
use crate::agent::project::Project;
use crate::install::pinned_copy;
use crate::workflow::team::fence::lowered;

const INSTALLERS: [&str; 11] =
    ["pip", "pip3", "uv", "poetry", "pdm", "pipenv", "pipx", "npm", "pnpm", "yarn", "bun"];
const ENVIRONMENTS: [&str; 3] = [".venv", "venv", "node_modules"];

pub(super) fn objection(project: &Project, effects: &ToolEffects) -> Option<String> {
    let root = project.root();
    let shown = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    if let Some(call) = effects.calls.iter().find(|call| uninstalls_us(call)) {
        return Some(format!(
            "`{}` would remove the program that runs the gates. {ASK}",
            call.words.join(" ")
        ));
    }
    let pinned = effects.writes.first().and_then(|_| pinned_copy(root)).map(|it| lowered(&resolve(&it)));
    let is_installed_again = effects.calls.iter().any(installs);
    effects.writes.iter().find_map(|write| {
        let path = lowered(&write.path);
        if pinned.as_ref() == Some(&path) || is_a_place_for_it(root, &write.named) {
            return Some(format!("{} is run by the hooks as this guard, and no agent may change it. {ASK}", shown(&write.named)));
        }
        // To build an environment afresh is everyday work.
        let is_lost = write.content == Content::Gone
            && pinned.as_ref().is_some_and(|pinned| pinned.starts_with(&path))
            && !is_installed_again;
        is_lost.then(|| {
            format!(
                "{} holds the program that runs this guard; remove it and install the packages again in one command",
                shown(&write.named)
            )
        })
    })
}

/// Whether the hooks would run a file that was put here.
fn is_a_place_for_it(root: &Path, path: &Path) -> bool {
    let path = lowered(path);
    path.ends_with("bin/git-stdd")
        && ENVIRONMENTS.iter().any(|name| path.starts_with(lowered(&root.join(name))))
}

/// The words with which a package manager is told what to do, as in `uv pip install`.
fn verbs(call: &Call) -> impl Iterator<Item = &str> {
    let most = if INSTALLERS.contains(&call.words[0].as_str()) { 2 } else { 0 };
    call.words[1..].iter().map(String::as_str).filter(|word| !word.starts_with('-')).take(most)
}

fn installs(call: &Call) -> bool {
    call.words == ["yarn"] || verbs(call).any(|verb| ["install", "i", "ci", "sync", "add"].contains(&verb))
}

fn uninstalls_us(call: &Call) -> bool {
    verbs(call).any(|verb| ["uninstall", "remove", "rm", "un"].contains(&verb))
        && call.words.iter().any(|word| word == "git-stdd" || word == "git_stdd")
}
