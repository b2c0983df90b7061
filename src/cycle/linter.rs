//! Programs that check commit messages, and the form of `red:` and `green:` that they accept.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::{bom, store};

/// Each linter, how the name of its settings file starts, and what that file must hold.
const SETTINGS: [(&str, &str, &str); 15] = [
    ("commitlint", ".commitlintrc", ""),
    ("commitlint", "commitlint.config.", ""),
    ("commitlint", "package.json", "\"commitlint\":"),
    ("commitlint", "package.json", "\"@commitlint/"),
    ("commitlint", ".pre-commit-config.yaml", "id: commitlint"),
    ("gitlint", ".gitlint", "contrib-title-conventional-commits"),
    ("gitlint", ".gitlint", "CT1"),
    ("Commitizen", ".cz.", "cz_conventional_commits"),
    ("Commitizen", "cz.", "cz_conventional_commits"),
    ("Commitizen", "pyproject.toml", "[tool.commitizen]"),
    ("Commitizen", ".pre-commit-config.yaml", "id: commitizen"),
    ("Cocogitto", "cog.toml", ""),
    ("committed", "committed.toml", "conventional"),
    ("Conform", ".conform.yaml", "conventional"),
    ("conventional-pre-commit", ".pre-commit-config.yaml", "id: conventional-pre-commit"),
];

/// A linter whose settings do not list `red` and `green` among the types of commit.
pub(crate) struct Linter {
    name: &'static str,
    file: String,
}

impl Linter {
    /// Looks at the settings at the top of a checkout. It runs nothing.
    pub(crate) fn find(root: &Path) -> Option<Self> {
        static PHASES: LazyLock<Regex> = crate::pattern!(r"(?s)\bred\b.*\bgreen\b|\bgreen\b.*\bred\b");
        let mut found = Vec::new();
        for path in store::list(root) {
            let file = path.file_name()?.to_string_lossy().into_owned();
            for (name, _, sign) in SETTINGS.iter().filter(|(_, start, _)| file.starts_with(start)) {
                let text = bom::decode(&std::fs::read(&path).unwrap_or_default());
                match text.contains(sign) {
                    true if PHASES.is_match(&text) => return None,
                    true => found.push(Self { name, file: file.clone() }),
                    false => {}
                }
            }
        }
        found.into_iter().next()
    }

    pub(crate) fn advice(&self) -> String {
        format!(
            "{} ({}) knows no type `red` or `green`, so write `test: red: …`, and `fix: green: …` or `feat: green: …`",
            self.name, self.file
        )
    }
}
