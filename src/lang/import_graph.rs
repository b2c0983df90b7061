//! Which files a test's unit loads, going by imports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::language::Parse;
use super::{Language, Resolver, Unit};
use crate::memo::Memo;

pub(crate) struct ImportGraph<'p> {
    resolver: Resolver,
    parse: Parse<'p>,
    imported: Memo<PathBuf, Vec<PathBuf>>,
}

/// The files that some units load.
pub(crate) enum Loaded {
    Known {
        directly: HashSet<PathBuf>,
        in_the_end: HashSet<PathBuf>,
    },
    /// A crate or a class can use files that it does not import.
    Anything,
}

impl Loaded {
    pub(crate) fn has(&self, path: &Path) -> bool {
        !matches!(self, Self::Known { in_the_end, .. } if !in_the_end.contains(path))
    }

    pub(crate) fn has_directly(&self, path: &Path) -> bool {
        !matches!(self, Self::Known { directly, .. } if !directly.contains(path))
    }
}

impl<'p> ImportGraph<'p> {
    pub(crate) fn new(resolver: Resolver, parse: Parse<'p>) -> Self {
        Self { resolver, parse, imported: Memo::default() }
    }

    pub(crate) fn loaded_by<'u>(&self, units: impl IntoIterator<Item = &'u str>) -> Result<Loaded> {
        let mut directly = HashSet::new();
        for unit in units {
            let unit = Path::new(if unit == "." { "" } else { unit });
            let files = match Language::of(unit).map(|it| it.facts().unit) {
                Some(Unit::File) if self.resolver.is_file(unit) => vec![unit.to_owned()],
                None if self.resolver.is_folder(unit) => self.resolver.files_in(unit).cloned().collect(),
                _ => return Ok(Loaded::Anything),
            };
            for file in files {
                directly.extend(self.imported_by(&file)?);
                directly.insert(file);
            }
        }
        let (mut in_the_end, mut waiting) = (directly.clone(), Vec::from_iter(directly.iter().cloned()));
        while let Some(file) = waiting.pop() {
            waiting.extend(self.imported_by(&file)?.into_iter().filter(|it| in_the_end.insert(it.clone())));
        }
        Ok(Loaded::Known { directly, in_the_end })
    }

    fn imported_by(&self, file: &Path) -> Result<Vec<PathBuf>> {
        self.imported.get(file.to_owned(), || {
            let Some(source) = (self.parse)(file)? else { return Ok(Vec::new()) };
            let wiring = source.wiring();
            let targets = wiring.imports.iter().filter_map(|it| self.resolver.targets(file, it, "").resolved);
            let imported = targets.flat_map(|target| self.resolver.files_loaded(source.language, target));
            // A test may start a program, or read a file, by its path.
            let words = wiring.strings.iter().flat_map(|text| text.split_whitespace());
            let named = words
                .flat_map(|word| [word.into(), file.with_file_name("").join(word)])
                .map(path_clean::clean::<PathBuf>);
            Ok(imported.chain(named.filter(|path| self.resolver.is_file(path))).collect())
        })
    }
}
