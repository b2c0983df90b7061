//! A project's files on disk, as far as they show which tools it has set up.

use std::path::Path;

use super::Language;
use crate::git::Files;
use crate::store;

pub(crate) struct Project<'p> {
    pub(crate) root: &'p Path,
    /// The project's folder, from `root`. A monorepo keeps its settings in the folders above.
    pub(crate) dir: &'p Path,
    pub(crate) files: &'p Files,
}

impl Project<'_> {
    /// Its language, going by its manifest.
    pub(crate) fn language(&self) -> Option<Language> {
        Language::ALL.iter().copied().find(|language| self.has(&[language.facts().manifest]))
    }

    /// Whether it has a file whose name starts with one of `starts`.
    pub(super) fn has(&self, starts: &[&str]) -> bool {
        self.files.paths().any(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            starts.iter().any(|start| name.starts_with(start))
                && self.dir.ancestors().any(|dir| path.parent() == Some(dir))
        })
    }

    /// Whether one of these files has `words` in it.
    pub(crate) fn says(&self, files: &[&str], words: &str) -> bool {
        let mut paths = self.dir.ancestors().flat_map(|dir| files.iter().map(move |name| dir.join(name)));
        paths.any(|path| self.read(&path).is_some_and(|text| text.contains(words)))
    }

    pub(super) fn read(&self, path: &Path) -> Option<String> {
        store::read_text(&self.root.join(path)).ok().flatten()
    }
}

/// The command of the first choice whose condition holds.
pub(super) fn first(choices: &[(bool, &str)]) -> Option<String> {
    choices.iter().find(|choice| choice.0).map(|choice| choice.1.to_owned())
}
