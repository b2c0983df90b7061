//! Which changed files a test could notice. That is all of them, but for documents that nothing names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Change, Part, PathClassifier};
use crate::git::Oid;
use crate::lang::{self, has_word, is_document};

/// Tools and calls that go through files without naming any.
const SWEEPS: &str = "ls-files markdownlint remark prettier dprint codespell cspell typos pre-commit sphinx \
    mkdocs mdbook sybil Sybil doctest-glob markdown-docs";
/// How code asks its manifest for the README.
const THE_README: &str = "CARGO_PKG_README";
const WALKS: &str = "walk Walk WalkDir rglob iterdir listdir scandir readdir readdirSync read_dir ReadDir";

impl Change {
    /// The changed paths that any test may notice, and the documents, which it can only if they are named.
    /// Comments, types and data can all be read at run time.
    pub(crate) fn paths_and_documents(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let (mut paths, mut documents) = (Vec::new(), Vec::new());
        for file in &self.files {
            for path in BTreeSet::from([&file.delta.old_path, &file.delta.path]) {
                let is_inert = file.kind == Part::Other
                    && file.parts == [Part::Other]
                    && is_document(path)
                    && !may_be_data(path);
                if is_inert { &mut documents } else { &mut paths }.push(path.clone());
            }
        }
        (paths, documents)
    }

    /// Whether no test could notice the change.
    pub(crate) fn is_invisible(&self, classifier: &PathClassifier<'_>) -> Result<bool> {
        let (paths, documents) = self.paths_and_documents();
        Ok(paths.is_empty() && classifier.named_among(self.tip, &documents)?.is_empty())
    }
}

/// Whether a text file at the root may be a list or a table, which code can find without spelling its name.
fn may_be_data(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "txt")
        && path.iter().count() == 1
        && !lang::is_about_the_project(path)
}

/// The words by which code may reach a document: its name, its folders and its ending.
fn clues(path: &Path) -> Vec<String> {
    let names = path.iter().chain(path.file_stem()).map(|name| name.to_string_lossy().into_owned());
    names.chain(path.extension().map(|ending| format!(".{}", ending.display()))).collect()
}

fn has_any(line: &str, words: &str) -> bool {
    words.split_whitespace().any(|word| has_word(line, word))
}

/// Whether a line of code may lead to the document at `path`.
fn names(line: &str, path: &Path) -> bool {
    let stands_between = |word: &str, before: &[char], after: &[char]| {
        let mut places = lang::places_of(line, word);
        places.any(|it| line[..it.start].ends_with(before) && line[it.end..].starts_with(after))
    };
    let is_quoted = |word: &str| stands_between(word, &['"', '\'', '`', '/'], &['"', '\'', '`', '/', '*']);
    let ending = format!(".{}", path.extension().unwrap_or_default().display());
    // A README's folder is named for the sake of the code in it.
    let is_paper = path.file_name().is_some_and(|name| lang::is_about_the_project(Path::new(name)));
    let is_folder_named = |folder: &str| {
        is_quoted(folder)
            || has_word(line, &format!("{folder}/"))
            || line.split([' ', '=']).any(|word| word == folder)
    };
    has_word(line, &path.file_name().unwrap_or_default().to_string_lossy())
        || is_quoted(&path.file_stem().unwrap_or_default().to_string_lossy())
        || is_paper && line.contains(THE_README)
        || ending != "."
            && lang::places_of(line, &ending)
                .any(|it| line[..it.start].ends_with(['*', '"', '\'', '}', '\\']))
        || !is_paper
            && path.with_file_name("").iter().any(|folder| is_folder_named(&folder.to_string_lossy()))
}

impl PathClassifier<'_> {
    /// Those of `documents` that code, a test command or a link may lead to.
    pub(crate) fn named_among(&self, tree: Oid, documents: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if documents.is_empty() {
            return Ok(Vec::new());
        }
        let mut words = BTreeSet::from_iter(documents.iter().flat_map(|path| clues(path)));
        words
            .extend(SWEEPS.split_whitespace().chain(WALKS.split(' ')).chain([THE_README]).map(str::to_owned));
        let (mut lines, mut manifests) = (Vec::new(), BTreeSet::new());
        let found = self.repo.lines_with(tree, &Vec::from_iter(words))?;
        for line in found.iter().filter(|line| !lang::is_lock_file(&line.path)) {
            let is_inclusion =
                || ["include::", "{{#include", "{include}", "--8<--"].iter().any(|it| line.text.contains(it));
            if lang::describes_a_package(&line.path) {
                manifests.insert(&line.path);
            } else if !is_document(&line.path) && !lang::is_list_of_files(&line.path) || is_inclusion() {
                lines.push((self.paths.part_of(&line.path), lang::code_of(&line.text)));
            }
        }
        // The program's own walks most likely start beside it.
        let walkers = found.iter().filter(|line| lang::is_code(&line.path) && has_any(&line.text, WALKS));
        let walked = BTreeSet::from_iter(walkers.filter_map(|line| line.path.parent()));
        let is_walked = |path: &Path| {
            let mut folders = path.ancestors().skip(1).enumerate();
            !lang::is_about_the_project(path)
                && folders.any(|(up, it)| walked.contains(it) && (up == 0 || it != Path::new("")))
        };
        for manifest in manifests {
            let text = self.repo.read_text(tree, manifest)?.unwrap_or_default();
            lines.extend(lang::test_commands(manifest, &text).into_iter().map(|it| (Part::Harness, it)));
        }
        for (_, entry) in self.repo.files(tree)?.iter().filter(|(_, it)| !it.is_file() && !it.is_submodule())
        {
            let target = String::from_utf8_lossy(&self.repo.blob(entry.oid)?).into_owned();
            lines.push((Part::Other, format!("\"{target}\"")));
        }
        let sweeps = lines.iter().any(|(part, line)| {
            matches!(part, Part::Test | Part::Harness) && (has_any(line, SWEEPS) || has_any(line, WALKS))
        });
        // pytest takes `test*.txt` for doctests.
        let is_collected =
            |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"test"));
        let is_named = |path: &&PathBuf| {
            sweeps || is_walked(path) || is_collected(path) || lines.iter().any(|it| names(&it.1, path))
        };
        Ok(documents.iter().filter(is_named).cloned().collect())
    }
}
