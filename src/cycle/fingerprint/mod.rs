//! What a lock covers: a test's syntax, the test code that it depends on, and the harness around it.

mod data;
mod harness;
mod imports;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use self::data::{DataFiles, Snapshots};
use self::imports::{Found, Implicit, Imports, Reach};
use self::steps::StepFile;
use super::{TestFile, TestIndex};
use crate::bom;
use crate::git::{Oid, Repo};
use crate::lang::{Language, Mentions, Resolver, Test};
use crate::memo::Memo;
use crate::store;
use crate::test_id::SourceTest;

/// A SHA-256 for each thing covered, under a key that can be shown to a person.
/// Manifests store these, so the keys and the digests are a format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(BTreeMap<String, String>);

/// Stands for a test's name in a lock on a whole file's raw bytes.
pub(crate) const BYTES: &str = "(bytes)";
const OWN: &str = "its own text";
/// Stands for a helper that has yet to be written.
const STUB: &str = "stub";
/// Things that a test may still be waiting for, so that adding one is no change to the test.
const SUPPLIABLE: [&str; 4] = ["helper ", "file ", "module ", "top-level code of helper "];

impl Fingerprint {
    pub(crate) fn of_bytes(digest: String) -> Self {
        Self(BTreeMap::from([(OWN.to_owned(), digest)]))
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.0.contains_key(OWN) && self.0.values().all(|digest| digest.len() == 64)
    }

    /// What differs in `later`, apart from missing helpers and files that were supplied.
    pub(crate) fn differences<'s>(&'s self, later: &'s Self) -> Vec<&'s str> {
        let stub = store::sha256(STUB);
        let altered =
            self.0.iter().filter(|(key, digest)| later.0.get(*key) != Some(digest) && **digest != stub);
        let added = later.0.iter().filter(|(key, _)| !self.0.contains_key(*key));
        let added = added.filter(|(key, _)| !SUPPLIABLE.iter().any(|kind| key.starts_with(kind)));
        let mut keys: Vec<&str> = altered.chain(added).map(|(key, _)| key.as_str()).collect();
        keys.sort_by_key(|key| *key != OWN);
        keys
    }

    /// Whether `later` has a helper or a file that this test was waiting for.
    pub(crate) fn was_supplied_in(&self, later: &Self) -> bool {
        let stub = store::sha256(STUB);
        self.0.iter().any(|(key, digest)| *digest == stub && later.0.get(key) != Some(digest))
            || later.0.keys().any(|key| {
                !self.0.contains_key(key) && SUPPLIABLE[..2].iter().any(|kind| key.starts_with(kind))
            })
    }

    pub(crate) fn own(&self) -> &str {
        self.0.get(OWN).map_or("", String::as_str)
    }

    /// What [`Self::own`] would be for the tests of this name among `tests`.
    pub(crate) fn own_among(tests: &[Test], names: &[String]) -> Option<String> {
        let mut covered = Covered::default();
        for twin in tests.iter().filter(|it| it.names == names) {
            covered.add(OWN.to_owned(), &twin.digest);
        }
        covered.fingerprint().0.remove(OWN)
    }

    /// The data and harness files that it covers whole or in part.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        let keys = self.0.keys();
        let names =
            keys.filter_map(|key| key.strip_prefix("file ").or(key.strip_prefix("the harness file ")));
        names.map(|name| name.split(": ").next().unwrap_or(name))
    }

    pub(crate) fn holds_in(&self, later: Option<&Self>) -> bool {
        later.is_some_and(|later| self.differences(later).is_empty())
    }

    /// Says how the test differs in `later`, in words that follow "the frozen test …".
    pub(crate) fn breach(&self, later: Option<&Self>) -> Option<String> {
        let Some(later) = later else { return Some("was deleted, renamed or moved".to_owned()) };
        let keys = self.differences(later);
        (!keys.is_empty()).then(|| format!("changed in {}", keys[..keys.len().min(3)].join(", ")))
    }
}

/// The texts that go into a fingerprint, by key.
#[derive(Default)]
struct Covered(BTreeMap<String, BTreeSet<String>>);

impl Covered {
    fn add(&mut self, key: String, text: impl Into<String>) {
        self.0.entry(key).or_default().insert(text.into());
    }

    /// Adds what only `wider` has. It goes under keys that may be supplied later and that hold nothing
    /// nearby, so that a stored lock without them still holds.
    fn widen(&mut self, wider: Self) {
        for (key, texts) in wider.0 {
            let nearby = self.0.get(&key);
            let texts = nearby.map_or(texts.clone(), |nearby| &texts - nearby);
            let is_free = nearby.is_none() && SUPPLIABLE.iter().any(|kind| key.starts_with(kind));
            let key = if is_free { key } else { format!("helper code behind an import ({key})") };
            texts.into_iter().for_each(|text| self.add(key.clone(), text));
        }
    }

    fn fingerprint(self) -> Fingerprint {
        let digest = |texts| store::sha256(Vec::from_iter(texts).join("\0"));
        Fingerprint(self.0.into_iter().map(|(key, texts)| (key, digest(texts))).collect())
    }
}

/// What the tests of one tree share, so that it is worked out once for all of them.
#[derive(Default)]
pub(super) struct Surroundings {
    digests: Memo<PathBuf, Option<String>>,
    data_files: Memo<(), Rc<DataFiles>>,
    snapshots: Memo<PathBuf, Rc<Snapshots>>,
    /// By test file.
    harnesses: Memo<(PathBuf, Option<Language>), Fingerprint>,
    /// The files that the settings name as harness.
    declared_harness: Memo<(), Vec<PathBuf>>,
    /// By folder and language.
    implicit: Memo<(PathBuf, Language), Rc<Implicit>>,
    /// By the importing file, the module and the name.
    targets: Memo<(PathBuf, String, String), Rc<Found>>,
    resolver: Memo<(), Rc<Resolver>>,
    step_files: Memo<(), Rc<[StepFile]>>,
}

/// Takes the fingerprints of tests in one tree.
struct Fingerprinter<'i> {
    index: &'i TestIndex<'i>,
    repo: &'i Repo,
    tree: Oid,
    known: Rc<Surroundings>,
}

/// A step of history looks at a handful of trees.
const MOST_TREES: usize = 8;

impl TestIndex<'_> {
    /// `None` if the tree has no such test.
    pub(crate) fn fingerprint(&self, tree: Oid, test: &SourceTest) -> Result<Option<Fingerprint>> {
        let repo = self.classifier.repo;
        if test.names == [BYTES] {
            return Ok(repo.read(tree, &test.path)?.map(|bytes| Fingerprint::of_bytes(store::sha256(bytes))));
        }
        self.surroundings.limit(MOST_TREES);
        let known = self.surroundings.get(tree, || Ok(Rc::default()))?;
        Fingerprinter { index: self, repo, tree, known }.fingerprint(test)
    }

    /// Says how a test differs from its stored fingerprint. A lock still holds if a file that it covers is
    /// unchanged, and only counts as production now since the program uses it.
    pub(crate) fn breach_of(
        &self,
        stored: &Fingerprint,
        tree: Oid,
        test: &SourceTest,
    ) -> Result<Option<String>> {
        let Some(breach) = stored.breach(self.fingerprint(tree, test)?.as_ref()) else { return Ok(None) };
        let by_path = self.by_path().map(|index| index.fingerprint(tree, test)).transpose()?.flatten();
        Ok((!stored.holds_in(by_path.as_ref())).then_some(breach))
    }
}

impl Fingerprinter<'_> {
    fn fingerprint(&self, test: &SourceTest) -> Result<Option<Fingerprint>> {
        let mut covered = Covered::default();
        if test.names.is_empty() {
            let Some(digest) = self.file_digest(&test.path)? else { return Ok(None) };
            covered.add(OWN.to_owned(), digest);
        } else {
            let Some(file) = self.index.file(self.tree, &test.path)? else { return Ok(None) };
            // A second test of the same name can hide the first.
            let twins: Vec<_> = file.namesakes(&test.names).collect();
            let Some(last) = twins.last() else { return Ok(None) };
            twins.iter().for_each(|twin| covered.add(OWN.to_owned(), &twin.digest));
            let mut imports = Imports { reach: Reach::Nearby, lead_elsewhere: false };
            self.cover_steps(&file, test, &mut covered)?;
            let strings = self.follow(&mut imports, (&file, &last.range), &[], &mut covered)?;
            self.cover_data(test, &strings, &mut covered)?;
            if imports.lead_elsewhere {
                let mut wider = Covered::default();
                imports.reach = Reach::Anywhere;
                let strings = self.follow(&mut imports, (&file, &last.range), &[], &mut wider)?;
                self.cover_data(test, &strings, &mut wider)?;
                covered.widen(wider);
            }
        }
        let mut fingerprint = covered.fingerprint();
        fingerprint.0.extend(self.harness(test)?.0);
        Ok(Some(fingerprint))
    }

    /// The digest of a file: of its syntax where we know that, and otherwise of its bytes, whatever the line ends.
    fn file_digest(&self, path: &Path) -> Result<Option<String>> {
        self.known.digests.get(path.to_owned(), || {
            if let Some(file) =
                self.index.file(self.tree, path)?.filter(|it| !it.source.language.facts().locks_files_as_text)
            {
                return Ok(Some(file.source.briefly(|it| it.digest(&it.whole(), &[]))));
            }
            let entry = self.repo.entry(self.tree, path)?.filter(|entry| !entry.is_submodule());
            let Some(entry) = entry else { return Ok(None) };
            let bytes = self.repo.blob(entry.oid)?;
            let text = bytes[bom::of(&bytes).len()..].replace("\r\n", "\n");
            Ok(Some(store::sha256(if bytes.contains(&0) { &bytes } else { &text })))
        })
    }

    /// Covers every definition that the test at `place` leads to, but for those that hold the wiring of
    /// `steps`. Returns the strings met on the way.
    fn follow(
        &self,
        imports: &mut Imports,
        (home, place): (&Rc<TestFile>, &Range<usize>),
        steps: &[StepFile],
        covered: &mut Covered,
    ) -> Result<BTreeSet<String>> {
        // Fixtures can be asked for by a string.
        let names_in = |met: &Mentions| {
            let strings = home.source.language.facts().fixture_file.map(|_| &met.strings);
            Vec::from_iter(met.names.iter().chain(strings.into_iter().flatten()).cloned().map(Some))
        };
        let exports = |file: &Rc<TestFile>, name: &Option<String>| {
            Vec::from_iter(file.seen_from_outside(name).into_iter().map(|at| (Rc::clone(file), at, true)))
        };
        let (beside, own) = (self.implicit(&home.source)?, home.source.mentions(place));
        // `None` stands for the code that acts without being named.
        let (mut wanted, mut strings) = ([vec![None], names_in(&own)].concat(), own.strings);
        let (mut asked, mut imported) = (BTreeSet::new(), Vec::<Rc<TestFile>>::new());
        // Each is a file, a place in its definitions, and whether an import led to the file.
        let mut reached = Vec::new();
        loop {
            for name in wanted.drain(..).filter(|name| asked.insert(name.clone())) {
                reached
                    .extend(home.seen_from(place, &name).into_iter().map(|at| (Rc::clone(home), at, false)));
                let others = beside.defining(&name).filter(|(file, _)| file.source.path != home.source.path);
                reached.extend(others.map(|(file, at)| (Rc::clone(file), *at, false)));
                reached.extend(imported.iter().flat_map(|file| exports(file, &name)));
            }
            let Some((file, at, is_imported)) = reached.pop() else { return Ok(strings) };
            let (definition, path) = (&file.definitions[at], file.source.path.display());
            if steps.iter().any(|it| it.is_wiring(&file.source.path, &definition.range)) {
                continue;
            }
            let key = match &definition.name {
                Some(name) if !is_imported && home.source.language.could_resolve(&home.source, name) => {
                    format!("the meaning of `{name}`")
                }
                Some(name) => format!("helper `{name}`"),
                None if is_imported => format!("top-level code of helper {path}"),
                None => format!("the hooks and top-level code of {path}"),
            };
            if definition.is_stub {
                covered.add(key, STUB);
                continue;
            }
            covered.add(key, &definition.digest);
            wanted.extend(names_in(&definition.mentions));
            strings.extend(definition.mentions.strings.iter().cloned());
            for found in self.resolve(imports, &file.source, definition, covered)? {
                let is_same = |file: &Rc<TestFile>| file.source.path == found.source.path;
                if !is_same(home) && !beside.has(&found.source.path) && !imported.iter().any(is_same) {
                    reached.extend(asked.iter().flat_map(|name| exports(&found, name)));
                    imported.push(found);
                }
            }
        }
    }
}
