//! The scopes that a repository's own commits use, and for which files.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::facts::module_name;
use crate::git::{Commit, Repo};

const COMMITS_READ: usize = 300;

#[derive(Default)]
pub(super) struct Scopes {
    /// For each file and folder, the weight of each scope that was used for it.
    used: HashMap<PathBuf, BTreeMap<String, f64>>,
}

impl Scopes {
    pub(super) fn read(repo: &Repo, head: Option<&Commit>) -> Result<Self> {
        static SCOPE: LazyLock<Regex> =
            crate::pattern!(r"^[A-Za-z]+\(([A-Za-z@][A-Za-z0-9@/._ -]{0,29})\)!?:");
        let mut scopes = Self::default();
        for (subject, paths) in
            head.map(|head| repo.recent_edits(head, COMMITS_READ)).transpose()?.unwrap_or_default()
        {
            // These say why a file changed, and not where.
            let Some(found) =
                SCOPE.captures(&subject).filter(|it| !it[1].starts_with("deps") && &it[1] != "release")
            else {
                continue;
            };
            for place in paths.iter().flat_map(|path| path.ancestors()) {
                let weights = scopes.used.entry(place.to_owned()).or_default();
                *weights.entry(found[1].to_owned()).or_default() += 1.0 / paths.len() as f64;
            }
        }
        Ok(scopes)
    }

    /// A repository that has scopes never gets a new one.
    pub(super) fn of(&self, path: &Path) -> Option<String> {
        let module = module_name(path);
        let Some(all) = self.used.get(Path::new("")) else {
            let is_plain = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
            let is_telling = !["", "lib", "index", "main", "__init__"].contains(&module.as_str());
            return (is_telling && module.len() <= 24 && module.chars().all(is_plain)).then_some(module);
        };
        let usual = |place: &Path, share: f64| {
            let weights = self.used.get(place)?;
            let (scope, weight) = weights.iter().max_by(|one, other| one.1.total_cmp(other.1))?;
            (*weight >= share * weights.values().sum::<f64>()).then(|| scope.clone())
        };
        let named = |name: &str| all.keys().find(|scope| scope.eq_ignore_ascii_case(name)).cloned();
        let folders = || path.ancestors().skip(1);
        (named(&module).filter(|it| self.used.get(path).is_none_or(|weights| weights.contains_key(it))))
            .or_else(|| usual(path, 0.5))
            .or_else(|| folders().find_map(|folder| named(folder.file_name()?.to_str()?)))
            .or_else(|| usual(folders().next().filter(|it| it.iter().count() > 1)?, 0.75))
    }
}
