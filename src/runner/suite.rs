//! A suite, and which suites a change can reach.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Runner;
use crate::config::SuiteSettings;
use crate::git::{Oid, Repo};
use crate::lang::Language;
use crate::test_id::SourceTest;

const DEFAULT_TIMEOUT: u64 = 1800;
const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml", "requirements.txt", "pom.xml"];

#[derive(Clone)]
pub(crate) struct Suite {
    pub(crate) runner: &'static dyn Runner,
    pub(crate) settings: SuiteSettings,
    /// The command is a script that we found, and only guess to start this runner.
    pub(crate) is_guessed: bool,
}

impl Suite {
    pub(crate) fn dir(&self) -> &Path {
        &self.settings.dir
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout.map_or(DEFAULT_TIMEOUT, u64::from))
    }

    /// Long enough for a cold build, however short the tests' own limit is.
    pub(crate) fn build_timeout(&self) -> Duration {
        self.timeout().max(Duration::from_secs(2 * DEFAULT_TIMEOUT))
    }

    pub(crate) fn may_hold(&self, test: &SourceTest) -> bool {
        let language = self.runner.language();
        // A Go package or a JUnit class is no file, and has no language of its own.
        let fits = language.is_none() || Language::of(&test.path).is_none_or(|kind| Some(kind) == language);
        fits && (test.path.starts_with(self.dir()) || language.is_none())
    }

    /// Whether it runs the tests of the team's QA role.
    pub(crate) fn is_qas(&self) -> bool {
        self.identity().contains(".hats/qa")
    }

    /// Tells this suite from the others of its repository, in any tree.
    pub(crate) fn identity(&self) -> String {
        serde_json::json!([self.runner.name(), self.dir().to_string_lossy(), self.settings.command])
            .to_string()
    }
}

impl std::fmt::Display for Suite {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.runner.name())?;
        if self.dir() != Path::new("") {
            write!(out, " in {}", self.dir().display())?;
        }
        Ok(())
    }
}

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
    let texts: Vec<(&Path, String)> =
        folders.iter().map(|dir| Ok((*dir, manifest_text(repo, tree, dir)?))).collect::<Result<_>>()?;
    let home = |path: &PathBuf| folders.iter().copied().filter(|dir| path.starts_with(dir)).max();
    let mut changed: BTreeSet<&Path> = paths.iter().filter_map(home).collect();
    let mut pending = Vec::from_iter(changed.iter().copied());
    let mut users: Vec<PathBuf> = Vec::new();
    while let Some(used) = pending.pop() {
        let names = texts
            .iter()
            .filter(|(dir, _)| *dir == used)
            .flat_map(|(dir, text)| names_of(dir, text))
            .collect::<Vec<_>>();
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
    Ok(suites
        .iter()
        .filter(|suite| is_user(suite) || paths.iter().any(|path| reaches(path, suite)))
        .cloned()
        .collect())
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
