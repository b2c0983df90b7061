//! Which suites a change can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::contract::Suite;
use crate::git::{Oid, Repo};
use crate::lang::Language;

const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml", "requirements.txt", "pom.xml"];

/// The suites whose results can depend on `paths`: those around a path, and those that depend on
/// them. A path that is in no suite's folder could matter to any.
pub(crate) fn affected(repo: &Repo, tree: Oid, suites: &[Suite], paths: &[PathBuf]) -> Result<Vec<Suite>> {
    if suites.len() == 1 && !paths.is_empty() {
        return Ok(suites.to_vec());
    }
    let files = repo.files(tree)?;
    // A package with no tests of its own still passes a change on to those that use it.
    let manifests = files.paths().filter(|path| MANIFESTS.iter().any(|name| path.ends_with(name)));
    let folders: BTreeSet<&Path> =
        manifests.filter_map(Path::parent).chain(suites.iter().map(Suite::dir)).collect();
    let texts: BTreeMap<&Path, String> =
        folders.iter().map(|dir| Ok((*dir, manifest_text(repo, tree, dir)?))).collect::<Result<_>>()?;
    let home = |path: &PathBuf| folders.iter().copied().filter(|dir| path.starts_with(dir)).max();
    let mut changed: BTreeSet<&Path> = paths.iter().filter_map(home).collect();
    let mut pending = Vec::from_iter(changed.iter().copied());
    let mut users: Vec<PathBuf> = Vec::new();
    while let Some(used) = pending.pop() {
        let names = names_of(used, &texts[used]);
        for (dir, text) in &texts {
            if names.iter().any(|name| mentions(text, name)) && changed.insert(dir) {
                pending.push(dir);
                users.push(dir.to_path_buf());
            }
        }
    }
    let reaches = |path: &PathBuf, suite: &Suite| {
        let nearest = suites.iter().map(Suite::dir).filter(|dir| path.starts_with(dir)).max();
        let reads_it = suite.runner.language().is_none_or(|it| Language::of(path) == Some(it));
        nearest.is_none_or(|dir| dir == suite.dir()) || path.starts_with(suite.dir()) && reads_it
    };
    let is_user = |suite: &Suite| users.iter().any(|dir| dir.starts_with(suite.dir()) && reaches(dir, suite));
    let is_affected = |suite: &&Suite| is_user(suite) || paths.iter().any(|path| reaches(path, suite));
    Ok(suites.iter().filter(is_affected).cloned().collect())
}

fn manifest_text(repo: &Repo, tree: Oid, dir: &Path) -> Result<String> {
    let texts: Result<Vec<_>> = MANIFESTS.iter().map(|name| repo.read_text(tree, dir.join(name))).collect();
    Ok(texts?.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

/// What another manifest would call this package: its declared names, or its folder's.
fn names_of(dir: &Path, manifest: &str) -> Vec<String> {
    static NAME: std::sync::LazyLock<regex::Regex> =
        crate::pattern!(r#"(?m)(?:^name\s*=\s*"|"name"\s*:\s*"|^module\s+)([^"\s]+)"#);
    let declared = NAME.captures_iter(manifest).map(|found| found[1].to_owned());
    declared.chain(dir.file_name().map(|name| name.to_string_lossy().into_owned())).collect()
}

fn mentions(manifest: &str, name: &str) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || "-_".contains(character);
    manifest.match_indices(name).any(|(at, _)| {
        !manifest[..at].ends_with(is_word) && !manifest[at + name.len()..].starts_with(is_word)
    })
}
