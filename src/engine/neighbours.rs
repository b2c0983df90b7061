//! What a tree uses from beside and above the checkout: other projects by their paths, and installed packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use path_clean::PathClean;
use regex::Regex;

use super::copies::{Content, Loan};
use crate::git::{Files, Repo, Worktree};
use crate::store;

/// The files in which a project names another by its path.
const MANIFESTS: [&str; 11] = [
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package.json",
    "pnpm-workspace.yaml",
    "tsconfig.json",
    "pyproject.toml",
    "pytest.ini",
    "setup.cfg",
    "tox.ini",
    "settings.gradle",
];

/// Lists the projects outside the checkout that the tree's manifests and links lead to, and those that they
/// lead to in turn. `more` are other paths that lead there, from the root.
pub(super) fn projects(
    repo: &Repo,
    files: &Files,
    worktree: &Worktree,
    more: &[PathBuf],
) -> Result<Vec<Loan>> {
    let mut waiting = more.to_vec();
    for (path, entry) in
        files.iter().filter(|(path, entry)| entry.is_symlink() || entry.is_file() && is_manifest(path))
    {
        let text = String::from_utf8_lossy(&repo.blob(entry.oid)?).into_owned();
        waiting.extend(paths_in(&text).map(|named| path.with_file_name(named)));
    }
    // Go finds a workspace in the folder above, which names this module and its neighbours.
    let workspace = Path::new("../go.work");
    if files.contains("go.mod")
        && !files.contains("go.work")
        && repo.in_a_checkout(&repo.root.with_file_name("")).is_none()
    {
        waiting.extend([workspace.to_owned(), workspace.with_extension("work.sum")]);
    }
    let mut chosen = BTreeSet::<PathBuf>::new();
    while let Some(path) = waiting.pop() {
        let Some(project) = project_around(&repo.root, &path.clean()) else { continue };
        if !worktree.root.join(&project).clean().starts_with(&worktree.top) || !chosen.insert(project.clone())
        {
            continue;
        }
        let is_own = |it: &walkdir::DirEntry| {
            !["node_modules", "target", ".git"].iter().any(|name| it.file_name() == *name)
        };
        let top = repo.root.join(&project);
        for entry in walkdir::WalkDir::new(&top).max_depth(3).into_iter().filter_entry(is_own).flatten() {
            if let Some(manifest) = entry.path().strip_prefix(&repo.root).ok().filter(|it| is_manifest(it)) {
                let text = store::read_text(entry.path()).ok().flatten().unwrap_or_default();
                waiting.extend(paths_in(&text).map(|named| manifest.with_file_name(named)));
            }
        }
    }
    let outermost = chosen.iter().filter(|it| !it.ancestors().skip(1).any(|outer| chosen.contains(outer)));
    let loan = |path: &PathBuf| Loan {
        original: repo.root.join(path).clean(),
        copy: worktree.root.join(path).clean(),
        content: Content::Neighbour,
    };
    Ok(outermost.map(loan).collect())
}

/// Lists the `node_modules` above the checkout, where Node looks next. An agent's worktree often has no others.
pub(super) fn packages_above(checkout: &Path, worktree: &Worktree) -> Vec<Loan> {
    let packages = |folder: &Path| folder.join("node_modules");
    // What lies above the sandbox too is found as it is.
    let folders = checkout.ancestors().skip(1).take_while(|folder| !worktree.top.starts_with(folder));
    let originals = folders.map(packages).filter(|it| it.is_dir());
    let loan = |(original, copy)| Loan { original, copy, content: Content::NodeModules };
    originals.zip(worktree.levels().skip(1).map(packages)).map(loan).collect()
}

fn is_manifest(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MANIFESTS.iter().any(|it| name == *it))
}

fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    static PATH: LazyLock<Regex> = crate::pattern!(r#""(?:\w+:)?(\.\.?/[^"*\n]*)|(\.\.?/[^\s"',;*)]*)"#);
    let found = text.contains("./").then(|| PATH.captures_iter(text)).into_iter().flatten();
    found.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

/// For a path that leaves the checkout and is there, the outermost project around it that does not hold the
/// checkout too. A member of a workspace needs the rest of it.
fn project_around(checkout: &Path, path: &Path) -> Option<PathBuf> {
    let is_apart = |path: &&Path| {
        let full = checkout.join(path).clean();
        path.starts_with("..") && !checkout.starts_with(&full) && !full.starts_with(checkout)
    };
    let is_project = |folder: &&Path| MANIFESTS.iter().any(|name| checkout.join(folder).join(name).exists());
    let outermost = path.ancestors().take_while(is_apart).filter(is_project).last();
    (is_apart(&path) && checkout.join(path).exists()).then(|| outermost.unwrap_or(path).to_owned())
}
