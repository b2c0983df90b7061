//! Following a test into the helpers that it uses, by name, across test code.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use crate::change::Part;
use crate::cycle::{TestFile, TestIndex};
use crate::git::Oid;
use crate::lang::{Demand, Language, Test};
use crate::memo::{Memo, grouped};

type ByName<T> = HashMap<String, Vec<T>>;

pub(super) struct Helpers<'c> {
    pub(super) test_index: &'c TestIndex<'c>,
    pub(super) tree: Oid,
    /// The files with test code that have each word.
    words: Memo<Language, Rc<ByName<Rc<PathBuf>>>>,
    /// The bodies of a file's functions and constants.
    bodies: Memo<PathBuf, Rc<ByName<Range<usize>>>>,
    in_file: Memo<(PathBuf, String), Rc<Meaning>>,
    anywhere: Memo<(Language, String), Rc<Meaning>>,
}

/// What the helpers of one name demand, and the names that they use in turn.
#[derive(Default)]
struct Meaning {
    demands: BTreeSet<Demand>,
    names: BTreeSet<String>,
}

impl Meaning {
    fn add(&mut self, other: &Self) {
        self.demands.extend(&other.demands);
        self.names.extend(other.names.iter().cloned());
    }
}

impl<'c> Helpers<'c> {
    pub(super) fn new(test_index: &'c TestIndex<'c>, tree: Oid) -> Self {
        let (words, bodies, in_file, anywhere) = Default::default();
        Self { test_index, tree, words, bodies, in_file, anywhere }
    }

    /// The files with test code in this language whose text has one of `names`.
    pub(super) fn files_naming(
        &self,
        language: Language,
        names: &BTreeSet<String>,
    ) -> Result<Vec<Rc<TestFile>>> {
        let words = self.words.get(language, || self.read_words(language))?;
        let found = names.iter().filter_map(|name| words.get(words_of(name).next()?)).flatten();
        BTreeSet::from_iter(found)
            .iter()
            .filter_map(|path| self.test_index.file(self.tree, path).transpose())
            .collect()
    }

    fn read_words(&self, language: Language) -> Result<Rc<ByName<Rc<PathBuf>>>> {
        let (classifier, mut words) = (self.test_index.classifier, ByName::new());
        let files = classifier.repo.files(self.tree)?;
        for (path, entry) in files.iter().filter(|it| it.1.is_file() && Language::of(it.0) == Some(language))
        {
            let is_test_code = matches!(classifier.part_by_path(path), Part::Test | Part::Harness);
            if is_test_code || language.facts().keeps_tests_inline {
                let (bytes, path) = (classifier.repo.blob(entry.oid)?, Rc::new(path.to_owned()));
                let text = String::from_utf8_lossy(&bytes);
                if is_test_code || text.contains("test") {
                    for word in BTreeSet::from_iter(words_of(&text)) {
                        words.entry(word.to_owned()).or_default().push(Rc::clone(&path));
                    }
                }
            }
        }
        Ok(Rc::new(words))
    }

    /// What is demanded by everything in test code that `test` calls, however indirectly.
    pub(super) fn demands(&self, file: &TestFile, test: &Test) -> Result<BTreeSet<Demand>> {
        let demands = delegates(file, test).then_some(Demand::Behaviour).into_iter().collect();
        let mut all = Meaning { demands, names: file.source.mentions(&test.range).names };
        let mut done: BTreeSet<String> = test.names.iter().cloned().collect();
        while !all.demands.contains(&Demand::Behaviour) {
            let Some(name) = all.names.pop_first() else { break };
            if done.insert(name.clone()) {
                all.add(&*self.meaning_in(file, &name)?);
                if file.defining(Some(&name)).all(|it| it.module.is_some()) {
                    all.add(&*self.meaning_anywhere(file.source.language, &name)?);
                }
            }
        }
        Ok(all.demands)
    }

    fn meaning_anywhere(&self, language: Language, name: &str) -> Result<Rc<Meaning>> {
        self.anywhere.get((language, name.to_owned()), || {
            let mut all = Meaning::default();
            for file in self.files_naming(language, &[name.to_owned()].into())? {
                all.add(&*self.meaning_in(&file, name)?);
            }
            Ok(Rc::new(all))
        })
    }

    fn meaning_in(&self, file: &TestFile, name: &str) -> Result<Rc<Meaning>> {
        let source = &file.source;
        self.in_file.get((source.path.clone(), name.to_owned()), || {
            let mut meaning = Meaning::default();
            let demands = |range| source.checks(range, false).into_iter().map(|check| check.demand);
            for definition in file.defining(Some(name)).filter(|it| !file.holds_test(&it.range)) {
                meaning.demands.extend(demands(&definition.range));
                meaning.names.extend(definition.mentions.names.iter().cloned());
            }
            // The methods of a helper class, and tests that others call.
            let bodies = self.bodies.get(source.path.clone(), || {
                let is_test_file = self.test_index.classifier.part_by_path(&source.path) != Part::Production;
                let items = if is_test_file { source.items() } else { Vec::new() };
                Ok(Rc::new(grouped(items.into_iter().map(|item| (item.name, item.body)))))
            })?;
            for body in bodies.get(name).into_iter().flatten() {
                meaning.demands.extend(demands(body));
                meaning.names.extend(source.mentions(body).names);
            }
            Ok(Rc::new(meaning))
        })
    }
}

/// What may be names, in any of the languages.
fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '$').filter(|word| !word.is_empty())
}

/// Whether the test gives its handle, such as Go's `t`, to code elsewhere, which can then fail it.
fn delegates(file: &TestFile, test: &Test) -> bool {
    let source = &file.source;
    let Some(handle) = source.language.facts().test_handle else { return false };
    let takes_handle = |(callee, arguments): &(String, Vec<Range<usize>>)| {
        file.defining(Some(callee)).next().is_none()
            && arguments.iter().any(|argument| source.words(argument, &[]) == [handle])
    };
    source.calls(&test.range).iter().any(takes_handle)
}
