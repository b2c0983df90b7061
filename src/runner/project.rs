//! A tree, as the runners look through it for their projects.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use crate::git::{Files, Oid, Repo};

pub(super) struct Project<'a> {
    pub(super) repo: &'a Repo,
    pub(super) tree: Oid,
    pub(super) files: Arc<Files>,
}

impl Project<'_> {
    /// Reads a file. One that is not there is empty.
    pub(super) fn read(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(self.repo.read_text(self.tree, path)?.unwrap_or_default())
    }
}

/// Lists the files whose paths end like this, outside fixtures, examples and other people's code.
pub(super) fn ending<'f>(files: &'f Files, ending: &'f str) -> impl Iterator<Item = &'f Path> {
    static ASIDE: LazyLock<Regex> = crate::pattern!(
        r"(^|/)(\.[^/]+|node_modules|vendor|third_party|testdata|(__)?fixtures?(__)?|_?examples?|templates?|fuzz)/"
    );
    files.paths().filter(move |path| {
        path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes())
            && !ASIDE.is_match(&path.to_string_lossy())
    })
}

/// Lists the folders with a manifest of this name, outermost first. One among the tests is a fixture.
pub(super) fn folders_with(files: &Files, name: &str) -> Vec<PathBuf> {
    let folders = ending(files, name).filter(|path| path.ends_with(name)).filter_map(Path::parent);
    let in_tests = |folder: &&Path| folder.iter().any(|part| part == "tests" || part == "test");
    let mut folders: Vec<PathBuf> = folders.filter(|it| !in_tests(it)).map(Path::to_owned).collect();
    folders.sort();
    folders
}
