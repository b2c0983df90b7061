//! The feature files and the step definitions among a project's working files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use walkdir::{DirEntry, WalkDir};

use crate::lang::{Framework, Language, Source, is_feature};

/// The feature files in `places`, which are folders or files, from `root`.
pub(super) fn features(root: &Path, places: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    for place in places.iter().map(|place| path_clean::clean(root.join(place))).filter(|place| place.exists())
    {
        // It may be spelled through a link to the root.
        let real = if place.starts_with(root) { place } else { fs_err::canonicalize(place)? };
        for file in walk(&real) {
            match file {
                Ok(path) => found.extend(is_feature(path.to_string_lossy().to_lowercase()).then_some(path)),
                Err(error) if error.path().is_some_and(Path::is_symlink) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(found)
}

/// The code that may define steps or name scenarios.
pub(super) fn wiring(root: &Path) -> Vec<Source> {
    let code = walk(root).flatten().filter(|path| Language::of(path).is_some());
    let texts = code.filter_map(|path| Some((std::fs::read(&path).ok()?, path)));
    let texts = texts.filter(|(bytes, _)| Framework::SIGNS.iter().any(|sign| bytes.contains_str(sign)));
    texts.filter_map(|(bytes, path)| Source::parse(path.strip_prefix(root).ok()?, bytes)).collect()
}

fn walk(top: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + use<> {
    let is_foreign = |entry: &DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        let is_marked =
            || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|it| path.join(it).exists());
        let is_vendored = name == "vendor" && path.join("modules.txt").exists();
        let is_hidden = name.starts_with('.') && name != ".hats";
        entry.file_type().is_dir() && (is_hidden || name == "node_modules" || is_vendored || is_marked())
    };
    let entries = WalkDir::new(top).follow_links(true).into_iter();
    let entries = entries.filter_entry(move |entry| entry.depth() == 0 || !is_foreign(entry));
    let files = entries.filter(|entry| !entry.as_ref().is_ok_and(|it| !it.file_type().is_file()));
    files.map(|entry| entry.map(DirEntry::into_path))
}
