//! Path patterns in the settings.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder stands
/// for all that is in it. One that starts with `!` takes back what those before it match.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "Vec<String>"))]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub(crate) fn matches(&self, path: &Path) -> bool {
        let last_match = |path| self.set.matches(path).into_iter().max();
        !self.patterns.is_empty()
            && path.ancestors().any(|path| {
                self.set.is_match(path)
                    && last_match(path).is_some_and(|at| !self.patterns[at].starts_with('!'))
            })
    }

    pub(crate) fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let pattern = pattern.strip_prefix('!').unwrap_or(pattern).trim_end_matches('/');
            let anchored = if pattern.contains('/') {
                pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
            } else {
                format!("**/{pattern}")
            };
            set.add(GlobBuilder::new(&anchored).literal_separator(true).build()?);
        }
        Ok(Self { patterns, set: set.build()? })
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl std::fmt::Debug for Globs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.patterns.fmt(formatter)
    }
}
