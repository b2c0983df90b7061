//! The copy of git-stdd that a project pins. The hooks run it, so to replace or remove it turns the guard off.

use std::path::{Path, PathBuf};

use super::protected::ASK;
use crate::agent::effects::{Call, Content, ToolEffects, Write, resolve};
use crate::agent::project::Project;
use crate::agent::shell::{GIT, Grammar};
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
    let removed = effects.writes.iter().filter(|it| it.content == Content::Gone).map(|it| it.path.clone());
    let removed = Vec::from_iter(removed.chain(effects.calls.iter().flat_map(cleaned_environments)));
    if effects.writes.is_empty() && removed.is_empty() {
        return None;
    }
    let pinned = pinned_copy(root).map(|it| lowered(&resolve(&it)));
    let is_the_copy =
        |write: &&Write| pinned == Some(lowered(&write.path)) || is_a_place_for_it(root, &write.named);
    if let Some(write) = effects.writes.iter().find(is_the_copy) {
        return Some(format!(
            "{} is run by the hooks as this guard, and no agent may change it. {ASK}",
            shown(&write.named)
        ));
    }
    // To build an environment afresh is everyday work.
    let pinned = pinned.filter(|_| !effects.calls.iter().any(installs))?;
    let lost = removed.iter().find(|path| pinned.starts_with(lowered(path)))?;
    Some(format!(
        "{} holds the program that runs this guard; remove it and install the packages again in one command",
        shown(lost)
    ))
}

/// The places that `git clean` would rid of ignored files, as far as they may hold an environment.
fn cleaned_environments(call: &Call) -> Vec<PathBuf> {
    let git = GIT.read(if call.words[0] == "git" { &call.words[1..] } else { &[] });
    let (Some((name, arguments)), Some(folder)) = (git.operands.split_first(), &call.folder) else {
        return Vec::new();
    };
    let options = Grammar::new("e", "exclude").read(arguments);
    if name != "clean" || !options.has("-x -X") || options.has("-n --dry-run") {
        return Vec::new();
    }
    let folder = git.values("-C").fold(folder.clone(), |folder, inner| folder.join(inner));
    let is_spared =
        |name: &&str| options.has("-x") && options.values("-e --exclude").any(|it| it.contains(name));
    let environments = ENVIRONMENTS.into_iter().filter(|name| !is_spared(name));
    let named = options.operands.iter().map(String::as_str).filter(|it| *it != ".");
    let is_whole = options.operands.is_empty() || options.operands.iter().any(|it| it == ".");
    named.chain(environments.filter(|_| is_whole)).map(|name| resolve(&folder.join(name))).collect()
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
