//! The other files of test code that a test file can see.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::Covered;
use crate::change::Part;
use crate::cycle::{TestFile, TestIndex};
use crate::git::Oid;
use crate::lang::{Definition, Language, Source};
use crate::memo::{Memo, grouped};

#[derive(Default)]
pub(super) struct Known {
    /// By folder and language.
    implicit: Memo<(PathBuf, Language), Rc<Implicit>>,
    /// By the importing file, the module and the name.
    targets: Memo<(PathBuf, String, String), Targets>,
    go_packages: Memo<(), Rc<HashMap<PathBuf, Vec<PathBuf>>>>,
}

/// The files of test code that an import may lead to, and whether it may lead to production code.
type Targets = (Vec<Rc<TestFile>>, bool);
/// A file, and a place in its definitions.
type Defined = (Rc<TestFile>, usize);

/// Seen without an import: `conftest.py` and `__init__.py` above a test, or its Go package.
pub(super) struct Implicit {
    paths: HashSet<PathBuf>,
    by_name: HashMap<Option<String>, Vec<Defined>>,
}

impl Implicit {
    pub(super) fn has(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    pub(super) fn defining(&self, name: &Option<String>) -> impl Iterator<Item = &Defined> {
        self.by_name.get(name).into_iter().flatten()
    }
}

pub(super) fn implicit(test_index: &TestIndex<'_>, tree: Oid, source: &Source) -> Result<Rc<Implicit>> {
    let folder = source.path.parent().unwrap_or(Path::new(""));
    test_index.around(tree)?.imports.implicit.get((folder.to_owned(), source.kind), || {
        let paths: Vec<PathBuf> = match source.kind {
            Language::Python => folder
                .ancestors()
                .flat_map(|it| ["conftest.py", "__init__.py"].map(|name| it.join(name)))
                .collect(),
            Language::Go => go_files(test_index, tree, folder, true)?,
            _ => Vec::new(),
        };
        let (mut found, mut defined) = (HashSet::new(), Vec::new());
        for path in paths {
            let Some(file) = test_index.file(tree, &path)?.filter(|file| is_test_code(file)) else {
                continue;
            };
            for name in file.defined_names() {
                let places = file.seen_from_outside(name).into_iter();
                defined.extend(places.map(|at| (name.clone(), (Rc::clone(&file), at))));
            }
            found.insert(path);
        }
        Ok(Rc::new(Implicit { paths: found, by_name: grouped(defined) }))
    })
}

/// The test code that an import leads to. Where it could also lead to production code, which of
/// the two it does is covered, since a new file can shadow the subject.
pub(super) fn resolve(
    test_index: &TestIndex<'_>,
    tree: Oid,
    source: &Source,
    import: &Definition,
    covered: &mut Covered,
) -> Result<Vec<Rc<TestFile>>> {
    let Some(module) = &import.module else { return Ok(Vec::new()) };
    let name = import.mentions.names.first().map_or("", String::as_str);
    let key = (source.path.clone(), module.clone(), name.to_owned());
    let (found, in_production) = test_index
        .around(tree)?
        .imports
        .targets
        .get(key, || targets(test_index, tree, source, module, name))?;
    if in_production && matches!(source.kind, Language::Python | Language::JavaScript) {
        covered.add(format!("module `{module}`"), if found.is_empty() { "production" } else { "shadowed" });
    }
    Ok(found)
}

fn targets(
    test_index: &TestIndex<'_>,
    tree: Oid,
    source: &Source,
    module: &str,
    name: &str,
) -> Result<Targets> {
    let folder = source.path.parent().unwrap_or(Path::new(""));
    let candidates = match source.kind {
        Language::Python => python(folder, module, name),
        Language::JavaScript => script(folder, module),
        Language::Rust => rust(&source.path, module),
        Language::Java => {
            folder.ancestors().map(|root| root.join(module.replace('.', "/") + ".java")).collect()
        }
        Language::Go => {
            // The package's folder is some end of its import path.
            let names = Vec::from_iter(Path::new(module));
            let folders = (0..names.len()).map(|from| PathBuf::from_iter(&names[from..]));
            folders
                .map(|folder| go_files(test_index, tree, &folder, false))
                .collect::<Result<Vec<_>>>()?
                .concat()
        }
    };
    let (mut found, mut in_production) = (Vec::new(), false);
    for path in candidates.iter().filter(|path| **path != source.path) {
        if test_index.classifier.repo.entry(tree, path)?.is_some() {
            match test_index.classifier.part(tree, path)? {
                Part::Test | Part::Harness => found.extend(test_index.file(tree, path)?),
                _ => in_production = true,
            }
        }
    }
    Ok((found, in_production))
}

fn is_test_code(file: &TestFile) -> bool {
    matches!(file.part, Part::Test | Part::Harness)
}

/// The `_test.go` files of a folder, or its other Go files.
fn go_files(test_index: &TestIndex<'_>, tree: Oid, folder: &Path, of_tests: bool) -> Result<Vec<PathBuf>> {
    let packages = test_index.around(tree)?.imports.go_packages.get((), || {
        let files = test_index.classifier.repo.files(tree)?;
        let paths = files.paths().filter(|path| Language::of(path) == Some(Language::Go));
        Ok(Rc::new(grouped(paths.filter_map(|path| Some((path.parent()?.to_owned(), path.to_owned()))))))
    })?;
    let is_wanted = |path: &&PathBuf| path.as_os_str().as_encoded_bytes().ends_with(b"_test.go") == of_tests;
    Ok(packages.get(folder).into_iter().flatten().filter(is_wanted).cloned().collect())
}

fn python(folder: &Path, module: &str, name: &str) -> Vec<PathBuf> {
    let below = module.trim_start_matches('.');
    let roots: Vec<&Path> = match module.len() - below.len() {
        0 => folder.ancestors().chain([Path::new("src")]).collect(),
        dots => folder.ancestors().skip(dots - 1).take(1).collect(),
    };
    let stems = roots
        .into_iter()
        .map(|root| root.join(below.replace('.', "/")))
        .flat_map(|stem| [stem.join(name), stem]);
    stems.flat_map(|stem| [stem.join("__init__.py"), stem.with_extension("py")]).collect()
}

fn script(folder: &Path, module: &str) -> Vec<PathBuf> {
    if !module.starts_with('.') {
        return Vec::new();
    }
    let stem = path_clean::clean(folder.join(module.strip_suffix(".js").unwrap_or(module)));
    let mock = stem.with_file_name("__mocks__").join(stem.file_name().unwrap_or_default());
    let endings = ["", ".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", "/index.js", "/index.ts"];
    [stem, mock]
        .iter()
        .flat_map(|stem| endings.map(|ending| path_clean::clean(format!("{}{ending}", stem.display()))))
        .collect()
}

/// Any segment of a path may be a module kept beside the file, below it or further up.
fn rust(file: &Path, module: &str) -> Vec<PathBuf> {
    let below = file.with_extension("");
    let folders: Vec<&Path> = below.ancestors().collect();
    let stems = module.split("::").flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    stems.flat_map(|stem| [stem.with_extension("rs"), stem.join("mod.rs")]).collect()
}
