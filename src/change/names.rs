//! The names that a change adds, and those that only replace others.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::{Change, Changed, Part, PathClassifier};
use crate::git::{Entry, Repo};
use crate::lang::{self, LARGEST_FILE, NameKind, Naming, Source, has_word, words_in};

/// The share of words at which two things under different names count as the same.
const ALIKE: f32 = 0.5;
/// With more pairs of old and new names than this in one file, it was rewritten and not renamed.
const MOST_PAIRS: usize = 250_000;
/// What a declaration may have beside its name and its value.
const KEYWORDS: [&str; 9] = ["export", "exports", "module", "const", "let", "var", "as", "pub", "static"];

#[derive(Default)]
pub(crate) struct Names {
    pub(crate) added: Vec<Added>,
    pub(crate) renames: Vec<Rename>,
}

pub(crate) struct Added {
    pub(crate) name: String,
    /// All that it stands for was in the old code, under another name or in another place.
    pub(crate) is_moved: bool,
    pub(crate) path: PathBuf,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Rename {
    pub(crate) old: String,
    pub(crate) new: String,
    /// It is the key of an object, and so is data to a test that has it only in strings.
    pub(crate) is_key: bool,
    /// For a file or a folder: the files that move, each with its old and its new path.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
}

struct Named<'s> {
    kind: NameKind,
    name: &'s str,
    /// The other words of what is named.
    words: BTreeSet<String>,
}

/// One side of a changed file.
struct Side {
    bytes: Vec<u8>,
    text: String,
    names: Vec<Naming>,
}

impl Side {
    fn read(repo: &Repo, path: &Path, source: Option<&Source>, entry: Option<Entry>) -> Result<Self> {
        let (bytes, names) = match source {
            Some(source) => (source.bytes().to_vec(), source.briefly(Source::namings)),
            None => {
                let bytes = repo.content(entry)?.filter(|it| it.len() <= LARGEST_FILE && !it.contains(&0));
                let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
                (text.clone().into_bytes(), lang::namings_in_text(path, &text))
            }
        };
        Ok(Self { text: bytes.to_str_lossy().into_owned(), bytes, names })
    }

    /// Keeps on each side only the names that the other does not give in the same scope. A bundle has very many.
    fn forget_names_shared_with(&mut self, other: &mut Self) {
        let beyond = |names: &[Naming], others: &[Naming]| {
            let known: HashSet<_> = others.iter().map(|it| (it.kind, &it.scope, &it.name)).collect();
            names.iter().filter(|it| !known.contains(&(it.kind, &it.scope, &it.name))).cloned().collect()
        };
        (self.names, other.names) = (beyond(&self.names, &other.names), beyond(&other.names, &self.names));
    }

    fn described(&self) -> Vec<Named<'_>> {
        self.names.iter().map(|it| self.describe(it)).collect()
    }

    fn describe<'s>(&self, it: &'s Naming) -> Named<'s> {
        let (own, text) = (Vec::from_iter(words_in(&it.name)), self.bytes[it.range.clone()].to_str_lossy());
        let others = words_in(&text).take(500).filter(|word| !own.contains(word) && !KEYWORDS.contains(word));
        Named { kind: it.kind, name: &it.name, words: others.map(str::to_owned).collect() }
    }
}

fn likeness<T: Ord>(one: &BTreeSet<T>, other: &BTreeSet<T>) -> f32 {
    (2 * one.intersection(other).count() + 1) as f32 / (one.len() + other.len() + 1) as f32
}

/// Pairs each of `old` with the most alike of `new`, the best pairs first.
fn paired<'t, T>(old: &'t [T], new: &'t [T], score: impl Fn(&T, &T) -> f32) -> Vec<(&'t T, &'t T)> {
    if old.len().saturating_mul(new.len()) > MOST_PAIRS {
        return Vec::new();
    }
    let all = (0..old.len()).flat_map(|from| (0..new.len()).map(move |to| (from, to)));
    let mut scored = Vec::from_iter(all.map(|(from, to)| (score(&old[from], &new[to]), from, to)));
    scored.retain(|it| it.0 >= ALIKE);
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut taken_old, mut taken_new) = (HashSet::new(), HashSet::new());
    scored
        .retain(|&(_, from, to)| !taken_new.contains(&to) && taken_old.insert(from) && taken_new.insert(to));
    scored.into_iter().map(|(_, from, to)| (&old[from], &new[to])).collect()
}

impl Change {
    pub(crate) fn names(&self, repo: &Repo) -> Result<Names> {
        let mut files = Vec::new();
        for file in self.edits(Part::Production) {
            let mut old = Side::read(repo, &file.delta.old_path, file.old.as_ref(), file.delta.old)?;
            let mut new = Side::read(repo, &file.delta.path, file.new.as_ref(), file.delta.new)?;
            old.forget_names_shared_with(&mut new);
            files.push((file, old, new));
        }
        let old_words: HashSet<&str> = files.iter().flat_map(|(_, old, _)| words_in(&old.text)).collect();
        let tests = [self.test_text(repo, self.base)?, self.test_text(repo, self.tip)?];
        let mut names = Names::default();
        for (file, old, new) in &files {
            let (gone, fresh) = (old.described(), new.described());
            for it in fresh.iter().filter(|it| it.kind == NameKind::Declared) {
                let is_moved = it.words.iter().all(|word| old_words.contains(word.as_str()));
                names.added.push(Added { name: it.name.to_owned(), is_moved, path: file.delta.path.clone() });
            }
            if file.delta.old.is_none() || file.delta.is_rename() {
                let is_moved = words_in(&new.text).all(|word| old_words.contains(word));
                names.added.push(Added {
                    name: module_name(&file.delta.path),
                    is_moved,
                    path: file.delta.path.clone(),
                });
            }
            let score = |old: &Named<'_>, new: &Named<'_>| match old.kind == new.kind {
                // The members of something that is renamed keep their names.
                true if old.name == new.name => 2.0,
                true => likeness(&old.words, &new.words),
                false => 0.0,
            };
            for (old, new) in paired(&gone, &fresh, score).into_iter().filter(|(a, b)| a.name != b.name) {
                // To look up another key is a fix, unless the tests gave up the one for the other.
                let [before, after] = tests.each_ref().map(|text| lang::places_of(text, old.name).count());
                if old.kind != NameKind::Read || after < before && !has_word(&tests[0], new.name) {
                    names.note(old.name, new.name, matches!(old.kind, NameKind::Key | NameKind::Read), None);
                }
            }
        }
        let (gone, fresh): (Vec<_>, Vec<_>) = files
            .iter()
            .filter(|(file, ..)| file.delta.old.is_some() != file.delta.new.is_some())
            .map(|(file, old, new)| {
                (*file, BTreeSet::from_iter(words_in(&old.text).chain(words_in(&new.text))))
            })
            .partition(|(file, _)| file.delta.new.is_none());
        let moves = paired(&gone, &fresh, |old, new| likeness(&old.1, &new.1));
        let moves = moves.into_iter().map(|(old, new)| (&old.0.delta.old_path, &new.0.delta.path));
        let seen_by_git = files.iter().map(|(file, ..)| &file.delta).filter(|it| it.is_rename());
        for (old, new) in moves.chain(seen_by_git.map(|it| (&it.old_path, &it.path))) {
            let (from, to) = differing_names(old, new);
            names.note(&from, &to, false, Some((old.clone(), new.clone())));
        }
        Ok(names)
    }

    /// The test code and harness that the change edits, as `tree`, which is one of its sides, has them.
    pub(crate) fn test_text(&self, repo: &Repo, tree: crate::git::Oid) -> Result<String> {
        let mut text = String::new();
        let is_for_tests =
            |file: &&Changed| file.parts.iter().any(|it| matches!(it, Part::Test | Part::Harness));
        for file in self.files.iter().filter(is_for_tests) {
            let (source, entry) =
                if tree == self.tip { (&file.new, file.delta.new) } else { (&file.old, file.delta.old) };
            text += &match source {
                Some(source) => source.briefly(|it| it.test_text(file.kind != Part::Production)),
                None => crate::bom::decode(&repo.content(entry)?.unwrap_or_default()),
            };
            text.push('\n');
        }
        Ok(text)
    }
}

impl Names {
    fn note(&mut self, old: &str, new: &str, is_key: bool, file: Option<(PathBuf, PathBuf)>) {
        match self.renames.iter_mut().find(|it| it.old == old && it.new == new) {
            Some(known) => {
                known.is_key &= is_key;
                known.files.extend(file);
            }
            None => {
                self.renames.push(Rename {
                    old: old.into(),
                    new: new.into(),
                    is_key,
                    files: Vec::from_iter(file),
                });
            }
        }
    }
}

impl Rename {
    /// Whether the old code already asked for the new name and nothing for the old, as when a typo is mended.
    pub(crate) fn is_a_fix(&self, classifier: &PathClassifier<'_>, change: &Change) -> Result<bool> {
        let lines = classifier.repo.lines_with(change.base, &[&self.old, &self.new])?;
        let with = |name| {
            let lines = lines.iter().filter(|line| !lang::is_document(&line.path));
            lines.filter(move |line| has_word(&lang::code_of(&line.text), name))
        };
        let is_production =
            |path: &Path| lang::is_code(path) && classifier.part_by_path(path) == Part::Production;
        Ok(with(&self.old).count() <= usize::from(self.files.is_empty())
            && with(&self.new).any(|line| is_production(&line.path)))
    }
}

/// What imports call a file: its stem, or its folder's name if it stands for that.
fn module_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    let stands_for_folder = ["__init__", "__main__", "index", "mod", "main"].iter().any(|it| stem == *it);
    path.parent()
        .and_then(Path::file_name)
        .filter(|_| stands_for_folder)
        .unwrap_or(stem)
        .display()
        .to_string()
}

/// The last name of each path that the other lacks, or else the name of its file.
fn differing_names(old: &Path, new: &Path) -> (String, String) {
    let own = |path: &Path, other: &Path| {
        let (path, other) = (path.with_extension(""), other.with_extension(""));
        let mut names = path.iter().rev().filter(|name| !other.iter().any(|it| it == *name));
        names.next().map(|name| name.display().to_string())
    };
    own(old, new).zip(own(new, old)).unwrap_or_else(|| (module_name(old), module_name(new)))
}
