//! The other files of test code that a test file can see.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::{Covered, Fingerprinter};
use crate::change::Part;
use crate::cycle::TestFile;
use crate::lang::{Definition, Resolver, Source};
use crate::memo::grouped;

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
pub(super) struct Found {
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

/// How the imports of one test are being followed.
pub(super) struct Imports {
    pub(super) reach: Reach,
    /// Whether an import so far has led to a file that is not nearby.
    pub(super) lead_elsewhere: bool,
}

impl Fingerprinter<'_> {
    pub(super) fn implicit(&self, source: &Source) -> Result<Rc<Implicit>> {
        let folder = source.path.parent().unwrap_or(Path::new(""));
        self.known.implicit.get((folder.to_owned(), source.language), || {
            let paths = source.language.implicit_files(&*self.resolver()?, folder);
            let (mut found, mut defined) = (HashSet::new(), Vec::new());
            for path in paths {
                let file = self.index.file(self.tree, &path)?;
                let Some(file) = file.filter(|it| matches!(it.part, Part::Test | Part::Harness)) else {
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
        &self,
        imports: &mut Imports,
        source: &Source,
        import: &Definition,
        covered: &mut Covered,
    ) -> Result<Vec<Rc<TestFile>>> {
        let Some(module) = &import.module else { return Ok(Vec::new()) };
        let name = import.mentions.names.first().map_or("", String::as_str);
        let key = (source.path.clone(), module.clone(), name.to_owned());
        let found = self.known.targets.get(key, || self.find(source, module, name))?;
        imports.lead_elsewhere |= !found.elsewhere.is_empty();
        let elsewhere = if imports.reach == Reach::Anywhere { &found.elsewhere[..] } else { &[] };
        let (mut files, mut in_production) = (Vec::new(), false);
        for target in found.nearby.iter().chain(elsewhere) {
            match target {
                Target::TestCode(file) => files.extend(file.clone()),
                Target::Production => in_production = true,
            }
        }
        if in_production && source.language.facts().is_interpreted {
            let meaning = if files.is_empty() { "production" } else { "shadowed" };
            covered.add(format!("module `{module}`"), meaning);
        }
        Ok(files)
    }

    fn find(&self, source: &Source, module: &str, name: &str) -> Result<Rc<Found>> {
        let resolver = self.resolver()?;
        let targets = resolver.targets(&source.path, module, name);
        let loaded = targets.resolved.into_iter().flat_map(|it| resolver.files_loaded(source.language, it));
        let elsewhere = loaded.filter(|path| !targets.nearby.contains(path)).collect();
        let mut found = Found::default();
        for (paths, list) in [(targets.nearby, &mut found.nearby), (elsewhere, &mut found.elsewhere)] {
            for path in paths.iter().filter(|path| **path != source.path && resolver.is_file(path)) {
                list.push(match self.index.part(self.tree, path)? {
                    Part::Test | Part::Harness => Target::TestCode(self.index.file(self.tree, path)?),
                    _ => Target::Production,
                });
            }
        }
        Ok(Rc::new(found))
    }

    fn resolver(&self) -> Result<Rc<Resolver>> {
        self.known.resolver.get((), || Ok(Rc::new(Resolver::of_tree(self.repo, self.tree)?)))
    }
}
