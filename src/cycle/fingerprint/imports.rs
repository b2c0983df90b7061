//! The other files of test code that a test file can see.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::Covered;
use crate::change::Part;
use crate::cycle::{TestFile, TestIndex};
use crate::git::Oid;
use crate::lang::{Definition, Language, Resolver, Source};
use crate::memo::{Memo, grouped};

#[derive(Default)]
pub(super) struct Known {
    /// By folder and language.
    implicit: Memo<(PathBuf, Language), Rc<Implicit>>,
    /// By the importing file, the module and the name.
    targets: Memo<(PathBuf, String, String), Rc<Found>>,
    resolver: Memo<(), Rc<Resolver>>,
}

/// How far imports are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// To the files around the importer that their spelling fits.
    Nearby,
    /// Also to where aliases, packages and search paths lead.
    Anywhere,
}

/// The files that one import may lead to.
#[derive(Default)]
struct Found {
    nearby: Vec<Target>,
    elsewhere: Vec<Target>,
}

enum Target {
    TestCode(Option<Rc<TestFile>>),
    Production,
}

/// A file, and a place in its definitions.
type Defined = (Rc<TestFile>, usize);

/// The test code that a test sees without importing it, such as a `conftest.py` above it.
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
    test_index.around(tree)?.imports.implicit.get((folder.to_owned(), source.language), || {
        let paths = source.language.implicit_files(&*resolver(test_index, tree)?, folder);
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

/// Follows the imports of one test.
pub(super) struct Imports<'i> {
    pub(super) test_index: &'i TestIndex<'i>,
    pub(super) tree: Oid,
    pub(super) reach: Reach,
    /// Whether an import so far has led to a file that is not nearby.
    pub(super) lead_elsewhere: bool,
}

impl Imports<'_> {
    /// The test code that an import leads to. Where it could also lead to production code, which of
    /// the two it does is covered, since a new file can shadow the subject.
    pub(super) fn resolve(
        &mut self,
        source: &Source,
        import: &Definition,
        covered: &mut Covered,
    ) -> Result<Vec<Rc<TestFile>>> {
        let Some(module) = &import.module else { return Ok(Vec::new()) };
        let name = import.mentions.names.first().map_or("", String::as_str);
        let key = (source.path.clone(), module.clone(), name.to_owned());
        let found = self
            .test_index
            .around(self.tree)?
            .imports
            .targets
            .get(key, || self.find(source, module, name))?;
        self.lead_elsewhere |= !found.elsewhere.is_empty();
        let elsewhere = if self.reach == Reach::Anywhere { &found.elsewhere[..] } else { &[] };
        let (mut files, mut in_production) = (Vec::new(), false);
        for target in found.nearby.iter().chain(elsewhere) {
            match target {
                Target::TestCode(file) => files.extend(file.clone()),
                Target::Production => in_production = true,
            }
        }
        if in_production && source.language.facts().is_interpreted {
            covered
                .add(format!("module `{module}`"), if files.is_empty() { "production" } else { "shadowed" });
        }
        Ok(files)
    }

    fn find(&self, source: &Source, module: &str, name: &str) -> Result<Rc<Found>> {
        let Self { test_index, tree, .. } = *self;
        let resolver = resolver(test_index, tree)?;
        let targets = resolver.targets(&source.path, module, name);
        let mut elsewhere = match targets.resolved {
            Some(folder) if resolver.is_folder(&folder) => source.language.package_files(&resolver, &folder),
            file => Vec::from_iter(file),
        };
        elsewhere.retain(|path| !targets.nearby.contains(path));
        let mut found = Found::default();
        for (paths, list) in [(targets.nearby, &mut found.nearby), (elsewhere, &mut found.elsewhere)] {
            for path in paths.iter().filter(|path| **path != source.path && resolver.is_file(path)) {
                list.push(match test_index.classifier.part(tree, path)? {
                    Part::Test | Part::Harness => Target::TestCode(test_index.file(tree, path)?),
                    _ => Target::Production,
                });
            }
        }
        Ok(Rc::new(found))
    }
}

fn resolver(test_index: &TestIndex<'_>, tree: Oid) -> Result<Rc<Resolver>> {
    test_index
        .around(tree)?
        .imports
        .resolver
        .get((), || Ok(Rc::new(Resolver::of_tree(test_index.classifier.repo, tree)?)))
}

fn is_test_code(file: &TestFile) -> bool {
    matches!(file.part, Part::Test | Part::Harness)
}
