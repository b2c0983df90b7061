//! Where in a tree an import leads. A library's module leads nowhere, whatever its name.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Language;
use crate::git::{Oid, Repo};

pub(crate) struct Resolver {
    files: HashSet<PathBuf>,
    /// Every folder, with the files that are directly in it.
    folders: HashMap<PathBuf, Vec<PathBuf>>,
    /// The most particular first.
    aliases: Vec<(Language, Alias)>,
}

/// A name for modules that a manifest declares, such as a package's own name.
pub(crate) struct Alias {
    /// It holds for the files below this folder.
    pub(super) scope: PathBuf,
    /// With `/` between names. A `*` stands for any text, which takes its place in `target`.
    pub(super) pattern: String,
    pub(super) target: PathBuf,
}

impl Alias {
    /// The aliases by which any file reaches the package `name` in `folder`, and the modules in it.
    pub(super) fn of_package(name: &str, folder: &Path) -> [Self; 2] {
        [(name.to_owned(), folder.to_owned()), (format!("{name}/*"), folder.join("*"))]
            .map(|(pattern, target)| Self { scope: PathBuf::new(), pattern, target })
    }

    fn apply(&self, module: &str) -> Option<PathBuf> {
        let Some((start, end)) = self.pattern.split_once('*') else {
            return (self.pattern == module).then(|| self.target.clone());
        };
        let middle = module.strip_prefix(start)?.strip_suffix(end)?;
        Some(self.target.to_str()?.replace('*', middle).into())
    }
}

pub(crate) struct Import<'i> {
    pub(super) language: Language,
    pub(super) importer: &'i Path,
    /// The importer's folder.
    pub(super) folder: &'i Path,
    pub(super) module: &'i str,
    /// What is taken from the module, which may be a module too. It may be empty.
    pub(super) name: &'i str,
}

#[derive(Clone, Default)]
pub(crate) struct Targets {
    /// The file that the import leads to, or else the nearest folder.
    pub(crate) resolved: Option<PathBuf>,
    /// The paths around the importer that its spelling fits, whether they exist or not. A file there may
    /// shadow or mock the module. Locks key what they find here apart from the rest, so this list is a format.
    pub(crate) nearby: Vec<PathBuf>,
}

impl Resolver {
    pub(crate) fn of_tree(repo: &Repo, tree: Oid) -> Result<Self> {
        let failure = Cell::new(None);
        let read = |path: &Path| repo.read_text(tree, path).map_err(|error| failure.set(Some(error))).ok()?;
        let resolver = Self::new(repo.files(tree)?.paths(), &read);
        failure.take().map_or(Ok(resolver), Err)
    }

    /// `paths` are a tree's files, from its root, and `read` gives the text of one.
    pub(crate) fn new<'p>(
        paths: impl Iterator<Item = &'p Path>,
        read: &dyn Fn(&Path) -> Option<String>,
    ) -> Self {
        let mut resolver = Self { files: HashSet::new(), folders: HashMap::new(), aliases: Vec::new() };
        for path in paths {
            let folder = path.parent().unwrap_or(path);
            if !resolver.is_folder(folder) {
                folder.ancestors().for_each(|it| _ = resolver.folders.entry(it.to_owned()).or_default());
            }
            resolver.folders.get_mut(folder).into_iter().for_each(|files| files.push(path.to_owned()));
            resolver.files.insert(path.to_owned());
            for &language in Language::ALL {
                resolver.aliases.extend(language.aliases(path, read).into_iter().map(|it| (language, it)));
            }
        }
        resolver.aliases.sort_by_key(|(_, it)| {
            Reverse((it.scope.iter().count(), it.pattern.find('*').unwrap_or(usize::MAX)))
        });
        resolver
    }

    /// Where `module` leads when the file `importer` takes `name` from it.
    pub(crate) fn targets(&self, importer: &Path, module: &str, name: &str) -> Targets {
        let Some((language, folder)) = Language::of(importer).zip(importer.parent()) else {
            return Targets::default();
        };
        language.resolve(self, &Import { language, importer, folder, module, name })
    }

    /// The files that an import of `target` loads: the file itself, or those of the package in that folder.
    pub(crate) fn files_loaded(&self, language: Language, target: PathBuf) -> Vec<PathBuf> {
        if self.is_folder(&target) { language.package_files(self, &target) } else { vec![target] }
    }

    /// The names, without their patterns, that manifests give to the places for which `is_wanted` holds.
    pub(crate) fn aliases_of(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<String> {
        let wanted = self.aliases.iter().filter(|(_, alias)| {
            // One that holds only inside the place leads no other package there.
            let is_inner = !alias.scope.as_os_str().is_empty() && is_wanted(&alias.scope);
            is_wanted(&path_clean::clean(&alias.target)) && !is_inner
        });
        let names = wanted.filter_map(|(_, alias)| alias.pattern.split('*').next());
        names.map(|name| name.trim_end_matches('/').to_owned()).filter(|name| !name.is_empty()).collect()
    }

    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        self.folders.contains_key(path)
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    pub(super) fn files_in(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> + use<'_> {
        self.folders.get(folder).into_iter().flatten()
    }

    /// What the manifests make of `module`, which has `/` between its names.
    pub(super) fn aliased(&self, import: &Import<'_>, module: &str) -> Vec<PathBuf> {
        let own = self.aliases.iter().filter(|(language, _)| *language == import.language);
        let seen = own.filter(|(_, alias)| import.folder.starts_with(&alias.scope));
        seen.filter_map(|(_, alias)| alias.apply(module)).collect()
    }

    /// The file of the first of `stems` that has one, or else the first that is a folder. If none is either,
    /// up to `spare` names are dropped from their ends, since those may be items in a module.
    pub(super) fn find(&self, import: &Import<'_>, stems: &[PathBuf], spare: usize) -> Option<PathBuf> {
        let clean = |path: &Path| PathBuf::from_iter(path_clean::clean(path).iter().filter(|it| *it != "."));
        (0..=spare).find_map(|dropped| {
            let mut stems = stems.iter().filter_map(|stem| stem.ancestors().nth(dropped)).map(clean);
            let mut files = stems.clone().flat_map(|stem| import.language.module_files(&stem));
            files.find(|path| self.is_file(path)).or_else(|| stems.find(|stem| self.is_folder(stem)))
        })
    }
}
