//! What one use of a tool would be shown: a file, or those of a folder that a search takes in.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::effects::{path_from, resolve};

#[derive(Clone, Debug)]
pub(super) struct Reading {
    /// After every link.
    pub(super) path: PathBuf,
    /// Patterns as in `.gitignore`, from `path`. One that starts with `!` leaves files out.
    pub(super) filters: Vec<String>,
    pub(super) enters_hidden: bool,
    /// Only the folder's own list of names is shown.
    pub(super) is_shallow: bool,
}

pub(super) struct Filter {
    /// `None` takes every file.
    taken: Option<GlobSet>,
    left_out: GlobSet,
    enters_hidden: bool,
}

impl Reading {
    pub(super) fn of(path: &Path) -> Self {
        Self { path: resolve(path), filters: Vec::new(), enters_hidden: true, is_shallow: false }
    }

    /// Describes a search by pattern. Its leading folders say where it looks, even if they lead out of `folder`.
    pub(super) fn matching(folder: &Path, pattern: &str) -> Self {
        let Some(sign) = pattern.find(['*', '?', '[', '{']) else {
            let named = path_from(folder, pattern);
            // A bare name may be looked for at any depth.
            return match pattern.contains('/') || named.exists() {
                true => Self::of(&named),
                false => Self::of(folder).filtered([pattern.to_owned()]),
            };
        };
        let (start, rest) = pattern.split_at(pattern[..sign].rfind('/').map_or(0, |at| at + 1));
        let anchor = if start.is_empty() { "" } else { "/" };
        Self::of(&path_from(folder, start)).filtered([format!("{anchor}{rest}")])
    }

    pub(super) fn filtered(mut self, patterns: impl IntoIterator<Item = String>) -> Self {
        self.filters.extend(patterns.into_iter().filter(|pattern| !pattern.is_empty()));
        self
    }

    /// Narrows the search to ripgrep's file types. A type that we do not know may be any file.
    pub(super) fn of_types<'t>(self, types: impl IntoIterator<Item = &'t str>) -> Self {
        // With patterns too, it takes no more than they do.
        match self.filters.iter().all(|pattern| pattern.starts_with('!')) {
            true => self.filtered(types.into_iter().map(|name| crate::lang::ripgrep_glob(name).to_owned())),
            false => self,
        }
    }

    pub(super) fn filter(&self) -> Filter {
        let set = |patterns: Vec<&str>| {
            let glob = |pattern: &str| {
                let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
                let depth = if pattern.contains('/') { "" } else { "**/" };
                let whole = format!("{depth}{}", pattern.trim_start_matches('/'));
                GlobBuilder::new(&whole).literal_separator(true).case_insensitive(true).build().ok()
            };
            GlobSet::new(patterns.into_iter().map(glob).collect::<Option<Vec<_>>>()?).ok()
        };
        let patterns = || self.filters.iter().map(String::as_str);
        // A pattern that we cannot read may take anything.
        let taken = set(patterns().filter(|it| !it.starts_with('!')).collect()).filter(|set| !set.is_empty());
        let left_out = set(patterns().filter_map(|it| it.strip_prefix('!')).collect()).unwrap_or_default();
        Filter { taken, left_out, enters_hidden: self.enters_hidden }
    }
}

/// Paths start at the folder that is searched.
impl Filter {
    pub(super) fn skips(&self, path: &Path) -> bool {
        !self.enters_hidden && path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
            || path.ancestors().any(|it| it != Path::new("") && self.left_out.is_match(it))
    }

    pub(super) fn takes_all(&self) -> bool {
        self.taken.is_none() && self.left_out.is_empty()
    }

    pub(super) fn takes(&self, file: &Path) -> bool {
        let is_named = |set: &GlobSet| file.ancestors().any(|it| it != Path::new("") && set.is_match(it));
        !self.skips(file) && self.taken.as_ref().is_none_or(is_named)
    }
}
