//! The fixtures, golden files and snapshots that a test reads, found by the names that it spells.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use regex::Regex;

use super::{Covered, Fingerprinter};
use crate::change::Part;
use crate::lang::Language;
use crate::memo::grouped;
use crate::test_id::{ANY_TEXT, SourceTest, name_pattern};

/// The fixtures, golden files and snapshots of a tree.
pub(super) type DataFiles = HashMap<Clue, Vec<PathBuf>>;

/// What may lead a test to a file.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Clue {
    Name(String),
    Stem(String),
    Folder(String),
    /// The end of the file's stem, which may be a test's name.
    Test(String),
    /// For a list of snapshots: its test file, with or without the ending.
    TestFile(PathBuf),
}

fn text(part: Option<&OsStr>) -> String {
    part.unwrap_or_default().to_string_lossy().into_owned()
}

fn clues(path: &Path) -> Vec<Clue> {
    let (stem, folder) = (text(path.file_stem()), path.parent().unwrap_or(Path::new("")));
    let mut clues = vec![
        Clue::Name(text(path.file_name())),
        Clue::Folder(text(folder.file_name())),
        Clue::Test(stem.rsplit("__").next().unwrap_or_default().to_owned()),
        Clue::Stem(stem),
    ];
    if folder.ends_with("__snapshots__") {
        clues.extend(path.file_stem().map(|stem| Clue::TestFile(folder.with_file_name(stem))));
    }
    clues
}

impl Fingerprinter<'_> {
    fn data_files(&self) -> Result<Rc<DataFiles>> {
        self.known.data_files.get((), || {
            let files = self.repo.files(self.tree)?;
            let is_data = |path: &&Path| {
                Language::of(path).is_none_or(|it| it.facts().locks_files_as_text)
                    && self.index.classifier.part_by_path(path) == Part::Test
            };
            let data = files.paths().filter(is_data);
            let pairs = data.flat_map(|path| clues(path).into_iter().map(|it| (it, path.to_owned())));
            Ok(Rc::new(grouped(pairs)))
        })
    }

    /// Covers the data files that the test's name or these `strings` lead to.
    pub(super) fn cover_data(
        &self,
        test: &SourceTest,
        strings: &BTreeSet<String>,
        covered: &mut Covered,
    ) -> Result<()> {
        let name = test.names.last().map_or("", String::as_str);
        let words: BTreeSet<&str> =
            strings.iter().flat_map(|text| text.split('/')).filter(|word| !word.is_empty()).collect();
        let all = self.data_files()?;
        // Code in the test's own language is followed by its imports.
        let is_data = |path: &&PathBuf| Language::of(path) != Language::of(&test.path);
        let by = |clue: Clue| all.get(&clue).into_iter().flatten().filter(is_data);
        let stems = [test.path.clone(), test.path.with_extension("")];
        for path in stems.map(Clue::TestFile).into_iter().flat_map(by) {
            let read =
                || Ok(Snapshots::new(&self.repo.read_text(self.tree, path)?.unwrap_or_default()).into());
            for (title, entry) in self.known.snapshots.get(path.clone(), read)?.of(&test.names) {
                covered.add(format!("file {}: {title}", path.display()), entry);
            }
        }
        let by_word =
            |clue: fn(String) -> Clue| words.iter().flat_map(move |word| by(clue((*word).to_owned())));
        let folder_is_named =
            |path: &&PathBuf| words.contains(&*text(path.parent().and_then(Path::file_name)));
        let named = by_word(Clue::Name).chain(by_word(Clue::Stem).filter(folder_is_named));
        let mut files: Vec<&PathBuf> = named.chain(by(Clue::Test(name.to_owned()))).collect();
        if files.is_empty() {
            // It names only a folder, and may read anything in it.
            files.extend(by_word(Clue::Folder).filter(|path| path.parent() != test.path.parent()));
        }
        // Other packages have files of the same names.
        let home =
            test.path.ancestors().skip(1).find(|folder| files.iter().any(|path| path.starts_with(folder)));
        for path in files.iter().filter(|path| home.is_some_and(|home| path.starts_with(home))) {
            if self.index.part(self.tree, path)? == Part::Test {
                covered.add(format!("file {}", path.display()), self.file_digest(path)?.unwrap_or_default());
            }
        }
        Ok(())
    }
}

/// A snapshot file of Jest, Vitest or syrupy.
pub(super) struct Snapshots {
    /// Each with its title.
    entries: Vec<(String, String)>,
    /// Places in `entries`, by each word of the title.
    by_word: HashMap<String, Vec<usize>>,
}

fn words_of(title: &str) -> impl Iterator<Item = &str> {
    title.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

impl Snapshots {
    fn new(text: &str) -> Self {
        let mut entries: Vec<(String, String)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty()) {
            let title = line
                .strip_prefix("exports[`")
                .and_then(|rest| rest.split("`]").next())
                .or(line.strip_prefix("# name: "));
            entries.extend(title.map(|title| (title.to_owned(), String::new())));
            entries.last_mut().into_iter().for_each(|(_, entry)| entry.extend([line, "\n"]));
        }
        let titles = entries.iter().map(|(title, _)| title).enumerate();
        let words = titles.flat_map(|(at, title)| words_of(title).map(move |word| (word.to_owned(), at)));
        Self { by_word: grouped(words), entries }
    }

    /// The entries of the test with these names.
    fn of(&self, names: &[String]) -> Vec<&(String, String)> {
        let words = names.iter().filter(|name| !name.contains(ANY_TEXT)).flat_map(|name| words_of(name));
        let places = words.map(|word| self.by_word.get(word).map_or(&[][..], Vec::as_slice));
        let mut entries: Vec<_> = match places.min_by_key(|places| places.len()) {
            Some([]) => return Vec::new(),
            Some(fewest) => fewest.iter().map(|&at| &self.entries[at]).collect(),
            None => self.entries.iter().collect(),
        };
        // A helper may declare the test inside further groups. A hint, a case or a count may follow its name.
        let name = Vec::from_iter(names.iter().map(|name| name_pattern(name))).join(r"(?: | > |\.)");
        let own = Regex::new(&format!(r"(?:^|[ .]){name}(?:(?:: .*| > .*)? \d+|\[.*\]|\.\d+)*$"));
        entries.retain(|(title, _)| own.as_ref().is_ok_and(|own| own.is_match(title)));
        entries
    }
}
