//! The test code of any tree, parsed once.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;

use super::fingerprint::Surroundings;
use super::{TestFile, Waiver};
use crate::change::{Change, Part, PathClassifier};
use crate::git::Oid;
use crate::lang::{Framework, Language, Source, Unit, is_feature, is_minified};
use crate::memo::Memo;
use crate::test_id::{SourceTest, TestId};

pub(crate) struct TestIndex<'a> {
    pub(crate) classifier: PathClassifier<'a>,
    /// A file that the program uses is production, whatever its path.
    follows_use: bool,
    /// It has met such a file.
    has_met_use: Cell<bool>,
    /// By path and blob.
    files: Memo<(PathBuf, Oid), Option<Rc<TestFile>>>,
    /// By tree.
    pub(super) surroundings: Memo<Oid, Rc<Surroundings>>,
    /// By tree and reported unit: the files that may hold its tests.
    units: Memo<(Oid, String), Rc<[PathBuf]>>,
    /// By tip: the tree and the trailers of each commit that waives something, newest first.
    pub(super) waiving: Memo<Oid, Rc<[Waiving]>>,
    /// By the trees before and after two changes: whether the second undoes the first.
    pub(super) undoings: Memo<[Oid; 4], bool>,
}

type Waiving = (Oid, Vec<Waiver>);

impl<'a> TestIndex<'a> {
    pub(crate) fn new(classifier: PathClassifier<'a>) -> Self {
        let (files, surroundings, units, waiving, undoings) = Default::default();
        Self {
            classifier,
            follows_use: true,
            has_met_use: Cell::new(false),
            files,
            surroundings,
            units,
            waiving,
            undoings,
        }
    }

    /// An index in which a file is test code by its path alone, if that would differ in what this has read.
    pub(super) fn by_path(&self) -> Option<Self> {
        self.has_met_use.get().then(|| Self { follows_use: false, ..Self::new(self.classifier) })
    }

    pub(super) fn part(&self, tree: Oid, path: &Path) -> Result<Part> {
        let by_path = self.classifier.conventional_part(tree, path)?;
        if !self.follows_use || by_path == Part::Production {
            return Ok(by_path);
        }
        let part = self.classifier.part(tree, path)?;
        self.has_met_use.set(self.has_met_use.get() || part != by_path);
        Ok(part)
    }

    /// `None` if the tree has no such file in a language that we know.
    pub(crate) fn file(&self, tree: Oid, path: &Path) -> Result<Option<Rc<TestFile>>> {
        let Some(entry) = self.classifier.repo.entry(tree, path)? else { return Ok(None) };
        self.files.get((path.to_owned(), entry.oid), || {
            let part = self.part(tree, path)?;
            Ok(self.classifier.parse(tree, path)?.map(|source| Rc::new(TestFile::new(source, part))))
        })
    }

    /// The files that have been parsed so far.
    pub(crate) fn parsed(&self) -> Vec<PathBuf> {
        self.files.keys().into_iter().map(|(path, _)| path).collect()
    }

    /// A file's tests. A file of test code in which we see none counts as one test.
    pub(crate) fn tests_in(&self, tree: Oid, path: &Path) -> Result<Vec<SourceTest>> {
        let whole = || vec![SourceTest { path: path.to_owned(), names: Vec::new() }];
        // A bundle may well call something `it`.
        if Language::says(path, |it| it.can_be_minified)
            && matches!(self.classifier.part_by_path(path), Part::Production | Part::Other)
            && self.classifier.repo.read(tree, path)?.is_some_and(|bytes| is_minified(path, &bytes))
        {
            return Ok(Vec::new());
        }
        Ok(match self.file(tree, path)? {
            Some(file) if file.part == Part::Other => Vec::new(),
            Some(file) if !file.tests.is_empty() => file.tests.iter().map(|test| file.named(test)).collect(),
            _ if matches!(self.classifier.part(tree, path)?, Part::Test | Part::Harness) => whole(),
            _ => Vec::new(),
        })
    }

    pub(crate) fn line_of(&self, tree: Oid, test: &SourceTest) -> Result<Option<usize>> {
        let file = self.file(tree, &test.path)?;
        Ok(file.and_then(|file| file.namesakes(&test.names).next_back().map(|it| it.line)))
    }

    /// A test's text, from the start of its first line.
    pub(crate) fn text_of(&self, tree: Oid, test: &SourceTest) -> Result<Option<String>> {
        Ok(self.file(tree, &test.path)?.and_then(|file| {
            let range = file.namesakes(&test.names).next_back()?.range.clone();
            let bytes = file.source.bytes();
            let start = bytes[..range.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
            Some(String::from_utf8_lossy(&bytes[start..range.end]).into_owned())
        }))
    }

    /// Where a reported test is written.
    pub(crate) fn locate(&self, tree: Oid, id: &TestId) -> Result<Option<SourceTest>> {
        if id.names.is_empty() {
            return Ok(None);
        }
        let unit = Path::new(if id.unit == "." { "" } else { &id.unit });
        let files = self.classifier.repo.files(tree)?;
        let mut candidates = vec![unit.to_owned()];
        if let Some(language) = Language::of(unit).filter(|it| it.facts().unit == Unit::ModuleTree) {
            let mut module = unit.with_file_name("");
            for name in &id.names {
                module.push(name);
                candidates.extend(language.module_files(&module));
            }
        } else if !files.contains(unit) {
            let whole = |path: &Path| SourceTest { path: path.to_owned(), names: Vec::new() };
            let may_hold = |path: &&Path| {
                Language::says(path, |it| matches!(it.unit, Unit::Folder | Unit::Class))
                    && whole(path).matches(id)
            };
            let search = || Ok(files.paths().filter(may_hold).map(Path::to_owned).collect());
            candidates.extend_from_slice(&self.units.get((tree, id.unit.clone()), search)?);
        }
        for path in candidates {
            let Some(file) = self.file(tree, &path)? else { continue };
            if let Some(test) = file.reported_as(id) {
                return Ok(Some(test));
            }
        }
        Ok(None)
    }

    /// The tests that a change adds or edits, in their own text or in what their file gives them.
    pub(crate) fn changed_tests(&self, change: &Change) -> Result<Vec<SourceTest>> {
        let mut changed = Vec::new();
        for file in change.edits(Part::Test).filter(|file| file.delta.new.is_some()) {
            let touched: HashSet<&SourceTest> = file.tests.iter().map(|it| &it.test).collect();
            for test in self.tests_in(change.tip, &file.delta.path)? {
                let is_changed = touched.contains(&test)
                    || file.support_changed
                        && (file.new.is_none() || !test.names.is_empty())
                        && self.fingerprint(change.base, &test)? != self.fingerprint(change.tip, &test)?;
                changed.extend(is_changed.then_some(test));
            }
        }
        changed.dedup();
        let scenarios = self.with_changed_steps(change)?;
        changed.extend(Vec::from_iter(scenarios.into_iter().filter(|it| !changed.contains(it))));
        Ok(changed)
    }

    /// The scenarios whose step definitions a change adds or edits. Those are in other files than theirs.
    fn with_changed_steps(&self, change: &Change) -> Result<Vec<SourceTest>> {
        let mut edited = change.edits(Part::Test).chain(change.edits(Part::Harness)).flat_map(|it| &it.new);
        let mut changed = Vec::new();
        let may_define = |source: &&Source| Framework::SIGNS.iter().any(|it| source.bytes().contains_str(it));
        if edited.any(|source| may_define(&source) && !source.step_definitions().is_empty()) {
            for path in self.classifier.repo.files(change.tip)?.paths().filter(|path| is_feature(path)) {
                for test in self.tests_in(change.tip, path)? {
                    let is_changed =
                        self.fingerprint(change.base, &test)? != self.fingerprint(change.tip, &test)?;
                    changed.extend(is_changed.then_some(test));
                }
            }
        }
        Ok(changed)
    }
}
