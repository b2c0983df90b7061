//! The files of a project, read when a runner asks for them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::bom;
use crate::lang::{Language, Resolver, Source, Wiring};

/// A project's feature files and code. Every path here is absolute.
pub(super) struct Project {
    pub(super) root: PathBuf,
    /// Those to be judged, and any others.
    pub(super) features: BTreeSet<PathBuf>,
    code: BTreeMap<PathBuf, OnceCell<Wiring>>,
    resolver: Resolver,
}

impl Project {
    pub(super) fn survey(root: &Path, judged: &BTreeSet<PathBuf>) -> Self {
        let files: Vec<PathBuf> = walk(root).flatten().collect();
        let features = files.iter().filter(|path| is_feature(path)).chain(judged).cloned().collect();
        let inside = files.iter().filter_map(|path| path.strip_prefix(root).ok());
        let resolver = Resolver::new(inside, &|path| read(&root.join(path)));
        let code = files.into_iter().filter(|path| Language::of(path).is_some());
        let code = code.map(|path| (path, OnceCell::new())).collect();
        Self { root: root.to_owned(), features, code, resolver }
    }

    /// The files of code that `module` may be when `importer` imports it.
    pub(super) fn imported(&self, importer: &Path, module: &str) -> Vec<&Path> {
        let targets =
            self.resolver.targets(importer.strip_prefix(&self.root).unwrap_or(importer), module, "");
        let paths = BTreeSet::from_iter(targets.resolved.into_iter().chain(targets.nearby));
        paths
            .iter()
            .filter_map(|path| Some(self.code.get_key_value(&self.root.join(path))?.0.as_path()))
            .collect()
    }

    pub(super) fn files(&self, language: Language) -> impl Iterator<Item = &Path> {
        self.code.keys().map(PathBuf::as_path).filter(move |path| Language::of(path) == Some(language))
    }

    /// The files that have one of `words`, found without parsing any.
    pub(super) fn mentioning(&self, language: Language, words: &[&str]) -> Vec<&Path> {
        let mentions = |text: String| words.iter().any(|word| text.contains(word));
        self.files(language).filter(|path| read(path).is_some_and(mentions)).collect()
    }

    pub(super) fn code(&self, path: &Path) -> &Wiring {
        static NOTHING: Wiring =
            Wiring { calls: Vec::new(), settings: Vec::new(), imports: Vec::new(), strings: Vec::new() };
        let load = || wiring(path, read(path).unwrap_or_default());
        self.code.get(path).map_or(&NOTHING, |cell| cell.get_or_init(load))
    }

    /// The folders that hold `path`, from the nearest to the root.
    pub(super) fn above<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root))
    }

    /// The nearest folder above `path` with a `manifest`, or else the root.
    pub(super) fn package<'p>(&'p self, path: &'p Path, manifest: &str) -> &'p Path {
        self.above(path).find(|folder| folder.join(manifest).is_file()).unwrap_or(&self.root)
    }
}

pub(super) fn features(root: &Path, places: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    for place in places.iter().map(|place| joined(root, place)).filter(|place| place.exists()) {
        // It may be spelled through a link to the root.
        let real = if place.starts_with(root) { place } else { fs_err::canonicalize(place)? };
        for file in walk(&real) {
            match file {
                Ok(path) => found.extend(is_feature(&path).then_some(path)),
                Err(error) if error.path().is_some_and(Path::is_symlink) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(found)
}

fn is_feature(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("feature"))
}

fn walk(top: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + use<> {
    let is_foreign = |entry: &DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        let is_marked =
            || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|it| path.join(it).exists());
        let is_vendored = name == "vendor" && path.join("modules.txt").exists();
        entry.file_type().is_dir()
            && (name.starts_with('.') || name == "node_modules" || is_vendored || is_marked())
    };
    let entries = WalkDir::new(top).follow_links(true).into_iter();
    let entries = entries.filter_entry(move |entry| entry.depth() == 0 || !is_foreign(entry));
    let files = entries.filter(|entry| !entry.as_ref().is_ok_and(|it| !it.file_type().is_file()));
    files.map(|entry| entry.map(DirEntry::into_path))
}

/// Joins two paths, and resolves any `.` and `..`.
pub(super) fn joined(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    path_clean::clean(base.join(path))
}

pub(super) fn decode(bytes: &[u8]) -> String {
    bom::decode(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn read(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| decode(&bytes))
}

pub(super) fn wiring(path: &Path, text: String) -> Wiring {
    Source::parse(path, text.into_bytes()).map(|source| source.wiring()).unwrap_or_default()
}

/// `start`, and all that `next` leads to from there.
pub(super) fn reachable<'p>(
    start: Vec<&'p Path>,
    mut next: impl FnMut(&Path) -> Vec<&'p Path>,
) -> BTreeSet<&'p Path> {
    let (mut found, mut pending) = (BTreeSet::new(), start);
    while let Some(path) = pending.pop() {
        if found.insert(path) {
            pending.extend(next(path));
        }
    }
    found
}
