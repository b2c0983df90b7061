//! What a file is, from its path and from how Rust modules are declared.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::convention::{by_path, is_named_as_test, is_test_support};
use crate::config::Paths;
use crate::git::{Oid, Repo};
use crate::lang::{Language, ModuleUse, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Production,
    /// Tests, and the helpers, fixtures and snapshots that they read.
    Test,
    /// What decides which tests run, and how.
    Harness,
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct PathClassifier<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) paths: &'a Paths,
}

impl Paths {
    /// What a file is by its path alone.
    pub(crate) fn part_of(&self, path: &Path) -> Part {
        self.set_by_user(path).unwrap_or_else(|| by_path(path))
    }

    /// Where patterns overlap the narrower kinds win, so `production = ["lib"]` can have holes.
    fn set_by_user(&self, path: &Path) -> Option<Part> {
        let Self { production, test, harness, other } = self;
        [(harness, Part::Harness), (test, Part::Test), (other, Part::Other), (production, Part::Production)]
            .into_iter()
            .find_map(|(globs, part)| globs.matches(path).then_some(part))
    }
}

impl PathClassifier<'_> {
    pub(crate) fn part(&self, tree: Oid, path: &Path) -> Result<Part> {
        if let Some(part) = self.paths.set_by_user(path) {
            return Ok(part);
        }
        if Language::of(path) == Some(Language::Rust)
            && let Some(part) = self.rust_part(tree, path)?
        {
            return Ok(part);
        }
        Ok(by_path(path))
    }

    /// For callers with no tree at hand. It cannot tell a Rust module that only tests use.
    pub(crate) fn part_by_path(&self, path: &Path) -> Part {
        self.paths.part_of(path)
    }

    pub(super) fn is_set_by_user(&self, path: &Path) -> bool {
        self.paths.set_by_user(path).is_some()
    }

    pub(super) fn is_for_other_platform(&self, tree: Oid, path: &Path) -> Result<bool> {
        Ok(match path.extension().and_then(|extension| extension.to_str()) {
            Some("rs") => self.module_uses(tree, path)?.contains(&ModuleUse::OtherPlatform),
            extension => matches!(extension, Some("bat" | "cmd")),
        })
    }

    /// In a crate's sources a name decides nothing: a module is a test if it is declared as one.
    fn rust_part(&self, tree: Oid, path: &Path) -> Result<Option<Part>> {
        let files = self.repo.files(tree)?;
        let Some(package) = path.ancestors().find(|dir| files.contains(dir.join("Cargo.toml"))) else {
            return Ok(None);
        };
        if ["examples", "benches"].iter().any(|name| path.starts_with(package.join(name))) {
            return Ok(Some(Part::Other));
        }
        let in_fixture = is_test_support(&package.join("Cargo.toml").to_string_lossy());
        if in_fixture || !path.starts_with(package.join("src")) {
            return Ok(None);
        }
        let uses = self.module_uses(tree, path)?;
        let is_marked = self.parse(tree, path)?.is_some_and(|source| source.is_only_for_tests());
        let is_test =
            is_marked || uses.contains(&ModuleUse::TestsOnly) || uses.is_empty() && is_named_as_test(path);
        Ok(Some(if is_test { Part::Test } else { Part::Production }))
    }

    /// How the module in this file is declared, then the module that declares it, and so on.
    fn module_uses(&self, tree: Oid, path: &Path) -> Result<Vec<ModuleUse>> {
        let mut uses = Vec::new();
        let mut module: PathBuf = path.with_extension("");
        if module.ends_with("mod") {
            module.pop();
        }
        while let (Some(name), Some(folder)) = (module.file_name(), module.parent()) {
            let owners = ["mod.rs", "lib.rs", "main.rs"].map(|file| folder.join(file));
            for owner in owners.into_iter().chain([folder.with_extension("rs")]) {
                let declared = self.parse(tree, &owner)?;
                if let Some(usage) = declared.and_then(|it| it.module_use(&name.to_string_lossy())) {
                    uses.push(usage);
                    break;
                }
            }
            if folder.ends_with("src") {
                break;
            }
            module.pop();
        }
        Ok(uses)
    }

    pub(crate) fn parse(&self, tree: Oid, path: &Path) -> Result<Option<Source>> {
        let bytes = super::source_text(self.repo, path, self.repo.entry(tree, path)?)?;
        Ok(bytes.and_then(|bytes| Source::parse_any_layout(path, bytes)))
    }
}
