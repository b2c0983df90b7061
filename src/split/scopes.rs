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
    /// For each file and folder, the weight of the commits that edited it, by their scopes.
    used: HashMap<PathBuf, BTreeMap<Option<String>, f64>>,
}

impl Scopes {
    pub(super) fn read(repo: &Repo, head: Option<&Commit>) -> Result<Self> {
        static SCOPE: LazyLock<Regex> =
            crate::pattern!(r"^[A-Za-z]+\(([A-Za-z@][A-Za-z0-9@/._ -]{0,29})\)!?:");
        let mut scopes = Self::default();
        let Some(head) = head else { return Ok(scopes) };
        for (subject, paths) in repo.recent_edits(head, COMMITS_READ)? {
            // These say why a file changed, and not where.
            let is_place = |scope: &&str| !scope.starts_with("deps") && !["release", "ci"].contains(scope);
            let scope =
                SCOPE.captures(&subject).and_then(|found| Some(found.get(1)?.as_str())).filter(is_place);
            for place in paths.iter().flat_map(|path| path.ancestors()) {
                let weights = scopes.used.entry(place.to_owned()).or_default();
                *weights.entry(scope.map(str::to_owned)).or_default() += 1.0 / paths.len() as f64;
            }
        }
        Ok(scopes)
    }

    /// Chooses the scope for an edit to `name` in this file. A repository that has scopes never gets a new one.
    pub(super) fn of(&self, path: &Path, name: &str) -> Option<String> {
        let module = module_name(path);
        let known = || self.used.get(Path::new("")).into_iter().flat_map(BTreeMap::keys).flatten();
        if known().next().is_none() {
            let is_plain = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
            let is_telling = path.extension().is_some()
                && !["", "lib", "index", "main", "__init__"].contains(&module.as_str());
            let scope = module.trim_start_matches('_').to_owned();
            return (is_telling && scope.len() <= 24 && scope.chars().all(is_plain)).then_some(scope);
        }
        let usual = |place: &Path, share: f64| {
            let weights = self.used.get(place)?;
            let scoped = weights.iter().filter_map(|(scope, weight)| Some((scope.as_ref()?, weight)));
            let (scope, weight) = scoped.max_by(|one, other| one.1.total_cmp(other.1))?;
            (*weight >= share * weights.values().sum::<f64>()).then(|| scope.clone())
        };
        let named = |name: &str| known().find(|scope| scope.eq_ignore_ascii_case(name)).cloned();
        let folders = || path.ancestors().skip(1);
        (usual(path, 0.6).or_else(|| named(name)).or_else(|| named(&module)).or_else(|| usual(path, 0.33)))
            .or_else(|| folders().find_map(|folder| named(folder.file_name()?.to_str()?)))
            .or_else(|| usual(folders().next().filter(|it| it.iter().count() > 1)?, 0.6))
    }
}
