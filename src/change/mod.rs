//! A base tree and a tip tree, sorted into parts.

mod classify;
mod hollow;
mod hunks;
mod names;
mod noticed;
mod readable;
mod renamed;
mod revert;
mod signature;
mod span;
mod undoing;
mod usage;

use std::collections::{BTreeSet, HashSet};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub(crate) use classify::{Part, PathClassifier};
pub(crate) use hollow::Misfits;
pub(crate) use hunks::{Hunk, Hunks, place_at_tip, spliced};
pub(crate) use names::{Names, Rename};
pub(crate) use readable::{Reader, Unread};
pub(crate) use span::{Request, Span};

use crate::git::{Delta, Entry, Oid, Repo};
use crate::lang::{Item, Language, Source, Test, words_in};
pub(crate) use crate::lang::{is_code, is_lock_file, is_manifest, is_named_as_test};
use crate::test_id::SourceTest;

/// A change keeps the syntax trees of this much text. Its other files are parsed again when they are read.
const KEPT_TEXT: usize = 512 << 10;
/// With more changed files than this, listing both trees is quicker than looking each file up.
const MOST_LOOKED_UP: usize = 100;

pub(crate) struct Change {
    pub(crate) base: Oid,
    pub(crate) tip: Oid,
    pub(crate) files: Vec<Changed>,
}

pub(crate) struct Changed {
    pub(crate) delta: Delta,
    /// What the file is, whatever was edited in it.
    pub(crate) kind: Part,
    /// What was edited. A Rust file can have both production and test edits.
    pub(crate) parts: Vec<Part>,
    /// Its tests that are new or changed.
    pub(crate) tests: Vec<Touched>,
    /// Whether the code around its tests changed.
    pub(crate) support_changed: bool,
    pub(crate) old: Option<Source>,
    pub(crate) new: Option<Source>,
    /// For a manifest whose entry points changed: its text without that edit.
    with_old_entry_points: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Touched {
    pub(crate) test: SourceTest,
    pub(crate) line: usize,
    pub(crate) is_new: bool,
}

impl Change {
    pub(crate) fn new(classifier: &PathClassifier<'_>, base: Oid, tip: Oid) -> Result<Self> {
        let (mut files, mut room) = (Vec::new(), KEPT_TEXT);
        let deltas = classifier.repo.diff(base, tip)?;
        if deltas.len() > MOST_LOOKED_UP {
            // A listed tree answers for each file without reading its folder again.
            classifier.repo.files(base)?;
            classifier.repo.files(tip)?;
        }
        for delta in deltas {
            let before = delta.old.map(|_| classifier.part(base, &delta.old_path)).transpose()?;
            let after = delta.new.map(|_| classifier.part(tip, &delta.path)).transpose()?;
            match (before, after) {
                // Moved from one part to another: each part sees its own half.
                (Some(before), Some(after)) if before != after && delta.is_rename() => {
                    let removed = Delta { path: delta.old_path.clone(), new: None, ..delta.clone() };
                    let added = Delta { old_path: delta.path.clone(), old: None, ..delta };
                    files.push(Changed::new(classifier, removed, before, &mut room)?);
                    files.push(Changed::new(classifier, added, after, &mut room)?);
                }
                // Test code is judged as such in the change that has the program start to use it.
                (Some(Part::Test), Some(Part::Production))
                    if classifier.conventional_part(tip, &delta.path)? == Part::Test =>
                {
                    files.push(Changed::new(classifier, delta, Part::Test, &mut room)?);
                }
                _ => {
                    let kind = after.or(before).unwrap_or(Part::Other);
                    files.push(Changed::new(classifier, delta, kind, &mut room)?);
                }
            }
        }
        Ok(Self { base, tip, files })
    }

    pub(crate) fn edits(&self, part: Part) -> impl Iterator<Item = &Changed> {
        self.files.iter().filter(move |file| file.parts.contains(&part))
    }

    pub(crate) fn touched(&self) -> impl Iterator<Item = &Touched> {
        self.files.iter().flat_map(|file| &file.tests)
    }

    /// The tests to run first: those touched, or a whole file where only its helpers were.
    pub(crate) fn own_tests(&self) -> Vec<SourceTest> {
        let of_file = |file: &Changed| {
            let holds_tests = file.new.as_ref().is_none_or(|source| !source.tests().is_empty());
            if file.tests.is_empty() && file.support_changed && holds_tests && file.delta.new.is_some() {
                return vec![SourceTest { path: file.delta.path.clone(), names: Vec::new() }];
            }
            file.tests.iter().map(|touched| touched.test.clone()).collect()
        };
        self.files.iter().flat_map(of_file).collect()
    }

    /// Whether every old test is still there, unchanged, under the same harness and fixtures.
    pub(crate) fn only_adds_tests(&self) -> bool {
        let keeps_all = |file: &Changed| match (&file.old, &file.new) {
            (Some(old), Some(new)) => {
                let (before, added) = (old.tests().len(), file.tests.iter().filter(|it| it.is_new).count());
                before > 0 && added == file.tests.len() && new.tests().len() == before + added
                    || before == 0 && added > 0
            }
            _ => file.delta.old.is_none(),
        };
        self.edits(Part::Harness).next().is_none() && self.edits(Part::Test).all(keeps_all)
    }

    /// The paths whose edits need evidence: all but documents, comments and types.
    pub(crate) fn paths_that_matter(&self) -> Vec<PathBuf> {
        let matters = |file: &&Changed| file.parts != [Part::Other] || is_manifest(&file.delta.path);
        let paths = |file: &Changed| [file.delta.old_path.clone(), file.delta.path.clone()];
        self.files.iter().filter(matters).flat_map(paths).collect()
    }

    /// The functions and constants that production code no longer has, under any name.
    pub(crate) fn removed_names(&self) -> BTreeSet<String> {
        // A bundle has very many items, so only this much of each is kept.
        struct Brief {
            body: String,
            key: String,
            name: String,
        }
        let items = |source: &Source| {
            source.briefly(|it| {
                let brief = |item: &Item| Brief {
                    body: it.form(&item.body),
                    key: item.key.clone(),
                    name: item.name.clone(),
                };
                Vec::from_iter(it.items().iter().map(brief))
            })
        };
        let files = || self.edits(Part::Production);
        let kept = Vec::from_iter(files().flat_map(|file| file.new.iter().flat_map(items)));
        let names = HashSet::<&str>::from_iter(kept.iter().flat_map(|item| words_in(&item.key)));
        let (mut old_names, mut old) = (HashSet::new(), Vec::new());
        for item in files().flat_map(|file| file.old.iter().flat_map(items)) {
            old_names.insert(item.name.clone());
            if words_in(&item.key).any(|name| !names.contains(name)) {
                old.push(item);
            }
        }
        let arrivals = kept.iter().filter(|item| !old_names.contains(&item.name));
        let bodies = HashSet::<&String>::from_iter(arrivals.map(|item| &item.body));
        let gone = old.iter().filter(|item| !bodies.contains(&item.body));
        // A key has the names of the classes around the item too.
        let gone = gone.flat_map(|item| words_in(&item.key)).filter(|name| !names.contains(name));
        gone.filter(|name| name.parse::<usize>().is_err()).map(str::to_owned).collect()
    }

    /// Whether all of the production edits are in code that this operating system never runs.
    pub(crate) fn is_for_other_platforms(&self, classifier: &PathClassifier<'_>) -> Result<bool> {
        for file in self.edits(Part::Production) {
            let digest =
                |source: &Option<Source>| source.as_ref().map(|it| it.briefly(Source::native_digest));
            let (old, new) = (digest(&file.old), digest(&file.new));
            let is_guarded_inside = (old.is_some() || new.is_some())
                && file.production_differs()
                && old.unwrap_or_default() == new.unwrap_or_default();
            if !is_guarded_inside && !classifier.is_for_other_platform(self.tip, &file.delta.path)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The test code in one version of a file.
#[derive(Default)]
struct TestCode {
    tests: Vec<Test>,
    /// The digest of what is around them.
    support: String,
}

impl Changed {
    /// `room` is how much more text may keep its syntax tree.
    fn new(classifier: &PathClassifier<'_>, delta: Delta, kind: Part, room: &mut usize) -> Result<Self> {
        let mut read = |path: &Path, entry: Option<Entry>| -> Result<_> {
            let parse = if is_named_as_test(path) { Source::parse_any_layout } else { Source::parse };
            let entry = entry.filter(|_| kind != Part::Other && Language::of(path).is_some());
            let source = classifier.repo.content(entry)?.and_then(|bytes| parse(path, bytes));
            let Some(mut source) = source else { return Ok((None, TestCode::default())) };
            let is_test_code = kind != Part::Production;
            let code = TestCode {
                tests: source.real_tests(is_test_code),
                support: source.support_digest(is_test_code),
            };
            if !is_test_code {
                // It is remembered, and so needs no tree later.
                source.production_form();
            }
            match room.checked_sub(source.bytes().len()) {
                Some(left) => *room = left,
                None => source.drop_tree(),
            }
            Ok((Some(source), code))
        };
        let ((old, before), (new, after)) =
            (read(&delta.old_path, delta.old)?, read(&delta.path, delta.new)?);
        let mut file = Self {
            delta,
            kind,
            parts: Vec::new(),
            tests: Vec::new(),
            support_changed: false,
            old,
            new,
            with_old_entry_points: None,
        };
        let is_parsed =
            file.old.is_some() == file.delta.old.is_some() && file.new.is_some() == file.delta.new.is_some();
        if kind == Part::Other {
            let is_set_by_user = classifier.paths.set_by_user(&file.delta.path).is_some();
            if !is_set_by_user && classifier.harness_differs(&file.delta)? {
                file.parts.push(Part::Harness);
            }
            if !is_set_by_user {
                file.with_old_entry_points = classifier.with_old_entry_points(&file.delta)?;
                file.parts.extend(file.with_old_entry_points.as_ref().map(|_| Part::Production));
            }
        } else if is_parsed {
            file.sort_by_syntax(&before, &after);
        } else {
            file.parts.push(kind);
            file.support_changed = kind == Part::Test && is_named_as_test(&file.delta.path);
        }
        if file.parts.is_empty() {
            file.parts.push(Part::Other);
        }
        Ok(file)
    }

    fn sort_by_syntax(&mut self, before: &TestCode, after: &TestCode) {
        let modes = self.delta.old.zip(self.delta.new).map(|(old, new)| (old.mode, new.mode));
        let is_moved = self.delta.is_rename() || modes.is_some_and(|(old, new)| old != new);

        self.support_changed = before.support != after.support;
        let (before, after) = (&before.tests, &after.tests);
        let names: HashSet<_> = before.iter().map(|test| &test.names).collect();
        let versions: HashSet<_> = before.iter().map(|test| (&test.names, &test.digest)).collect();
        let edited = after.iter().filter(|test| !versions.contains(&(&test.names, &test.digest)));
        self.tests = edited
            .map(|test| Touched {
                test: SourceTest { path: self.delta.path.clone(), names: test.names.clone() },
                line: test.line,
                is_new: !names.contains(&test.names),
            })
            .collect();
        let tests_edited = !self.tests.is_empty() || before.len() != after.len() || self.support_changed;

        // An empty `__init__.py` makes a package, so a file counts even with no code in it.
        let appears = self.old.is_none() || self.new.is_none();
        if self.kind != Part::Production {
            self.parts.extend((tests_edited || is_moved || appears).then_some(self.kind));
            return;
        }
        let is_only_tests = tests_edited && !self.production_differs();
        let is_inert = Language::says(&self.delta.path, |it| it.ignores_empty_files);
        if is_moved || self.production_differs() || appears && !is_only_tests && !is_inert {
            self.parts.push(Part::Production);
        }
        self.parts.extend(tests_edited.then_some(Part::Test));
    }

    fn production_differs(&self) -> bool {
        let digest = |source: &Option<Source>| source.as_ref().map(Source::production_form);
        digest(&self.old).unwrap_or_default() != digest(&self.new).unwrap_or_default()
    }

    /// Its changed lines, as a plain diff has them. A binary file has none.
    pub(crate) fn line_hunks(&self, repo: &Repo) -> Result<Vec<Hunk>> {
        let [old, new] =
            [repo.content(self.delta.old)?, repo.content(self.delta.new)?].map(Option::unwrap_or_default);
        let is_binary = old.contains(&0) || new.contains(&0);
        Ok(if is_binary { Vec::new() } else { Hunks::between(&old, &[], &new, &[]).list })
    }

    /// The lines at the tip whose production code is new or changed, or stands where some was removed.
    pub(crate) fn production_lines(&self, repo: &Repo) -> Result<Vec<RangeInclusive<usize>>> {
        let text = |source: &Option<Source>, entry: Option<Entry>| match source {
            Some(source) => Ok(source.production_text()),
            None => {
                repo.content(entry).map(|it| String::from_utf8_lossy(&it.unwrap_or_default()).into_owned())
            }
        };
        let (old, new) = (text(&self.old, self.delta.old)?, text(&self.new, self.delta.new)?);
        let old: Vec<&str> = old.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        let (numbers, new): (Vec<usize>, Vec<&str>) =
            (1..).zip(new.lines().map(str::trim_end)).filter(|(_, line)| !line.is_empty()).unzip();
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(1);
        let edits =
            similar::capture_diff_slices_deadline(similar::Algorithm::Myers, &old, &new, Some(deadline));
        let lines = edits.iter().filter(|edit| edit.tag() != similar::DiffTag::Equal).filter_map(|edit| {
            let Range { start, end } = edit.new_range();
            let number = |index: usize| numbers.get(index).or(numbers.last()).copied();
            Some(number(start)?..=number(end.saturating_sub(1).max(start))?)
        });
        Ok(lines.collect())
    }
}
