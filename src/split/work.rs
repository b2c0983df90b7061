//! The uncommitted work as pieces with stable ids, and the tree that any choice of them gives.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::cut::{self, Cut};
use super::version::{Version, words_of};
use crate::change::{Hunk, Part, PathClassifier, is_lock_file, spliced};
use crate::git::{Delta, Entry, Files, Oid, Repo};
use crate::lang::{LARGEST_FILE, Source};
use crate::store;

/// A folder with one of these is a package.
pub(super) const PACKAGE_MANIFESTS: [&str; 7] =
    ["Cargo.toml", "package.json", "pyproject.toml", "go.mod", "Pipfile", "Gemfile", "composer.json"];

pub(super) struct Work {
    pub(super) base: Oid,
    pub(super) tip: Oid,
    pub(super) files: Vec<File>,
    /// In the order of their files and lines. Elsewhere a piece is named by its place here.
    pub(super) pieces: Vec<Piece>,
}

pub(super) struct File {
    pub(super) delta: Delta,
    pub(super) part: Part,
    /// The folder of its package, which is empty for the one at the top.
    package: PathBuf,
    /// Both are empty for a file that is not text.
    pub(super) old: Version,
    pub(super) new: Version,
    pub(super) pieces: Range<usize>,
    hunks: Vec<Hunk>,
}

pub(super) struct Piece {
    pub(super) id: String,
    pub(super) file: usize,
    pub(super) cut: Cut,
}

impl Work {
    /// Cuts the work into pieces. `study` sees each while its file's syntax trees are still there.
    pub(super) fn read(
        classifier: &PathClassifier<'_>,
        base: Oid,
        tip: Oid,
        mut study: impl FnMut(&File, &Cut),
    ) -> Result<Self> {
        let mut work = Self { base, tip, files: Vec::new(), pieces: Vec::new() };
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let mut ids = HashSet::new();
        let all = classifier.repo.files(tip)?;
        for delta in classifier.repo.diff(base, tip)? {
            let (mut file, cuts) = File::read(classifier, delta)?;
            file.package.extend(package_of(&file.delta.path, &all));
            file.pieces = work.pieces.len()..work.pieces.len() + cuts.len();
            for cut in cuts {
                let content = file.fingerprint(&cut);
                let count = repeats.entry(content.clone()).or_default();
                let mut id = String::new();
                while id.is_empty() || !ids.insert(id.clone()) {
                    *count += 1;
                    id = id_of(&content, *count);
                }
                study(&file, &cut);
                work.pieces.push(Piece { id, file: work.files.len(), cut });
            }
            // A syntax tree takes many times the memory of its text.
            file.old.source.iter_mut().chain(&mut file.new.source).for_each(Source::drop_tree);
            work.files.push(file);
        }
        Ok(work)
    }

    pub(super) fn file_of(&self, piece: usize) -> &File {
        &self.files[self.pieces[piece].file]
    }

    pub(super) fn path_of(&self, piece: usize) -> &Path {
        &self.file_of(piece).delta.path
    }

    /// All the paths that change.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().flat_map(|file| [file.delta.old_path.clone(), file.delta.path.clone()]).collect()
    }

    pub(super) fn by_file(&self, pieces: impl IntoIterator<Item = usize>) -> Vec<(&File, Vec<&Cut>)> {
        let mut by_file: BTreeMap<usize, Vec<&Cut>> = BTreeMap::new();
        for piece in pieces.into_iter().map(|piece| &self.pieces[piece]) {
            by_file.entry(piece.file).or_default().push(&piece.cut);
        }
        by_file.into_iter().map(|(file, cuts)| (&self.files[file], cuts)).collect()
    }

    /// The base with these pieces applied.
    pub(super) fn tree(&self, repo: &Repo, pieces: impl IntoIterator<Item = usize>) -> Result<Oid> {
        let mut edits = BTreeMap::new();
        self.by_file(pieces)
            .into_iter()
            .try_for_each(|(file, cuts)| file.add_edits(repo, &cuts, &mut edits))?;
        repo.edit_tree(self.base, &edits)
    }
}

impl File {
    fn read(classifier: &PathClassifier<'_>, delta: Delta) -> Result<(Self, Vec<Cut>)> {
        let text = |entry| text_of(classifier.repo, &delta.path, entry);
        let texts = text(delta.old)?.zip(text(delta.new)?);
        let is_text = texts.is_some();
        let (old, new) = texts.unwrap_or_default();
        let (old, new) = (Version::new(&delta.old_path, old), Version::new(&delta.path, new));
        let (hunks, mut cuts) = cut::cut(&delta.path, &old, &new);
        if let Some((before, after)) = delta.old.zip(delta.new).filter(|_| is_text) {
            cuts.splice(0..0, (before.mode != after.mode).then_some(Cut::Mode));
            cuts.splice(0..0, delta.is_rename().then_some(Cut::Rename));
        }
        if cuts.is_empty() || delta.new.is_none() {
            cuts = vec![Cut::Whole];
        }
        let part = classifier.part_by_path(&delta.path);
        Ok((Self { delta, part, package: PathBuf::new(), old, new, pieces: 0..0, hunks }, cuts))
    }

    /// Whether its words may mean something in `other`, which is in its own package or in one that it names.
    pub(super) fn sees(&self, other: &Self) -> bool {
        let name = other.package.file_name().unwrap_or_default().to_string_lossy();
        self.package == other.package
            || self.new.knows(&name.replace('-', "_"))
            || words_of(&name).all(|word| self.new.knows(word))
    }

    /// The lines that a piece replaces, and those that it puts there.
    pub(super) fn hunks_of(&self, cut: &Cut) -> Vec<Hunk> {
        match cut {
            Cut::Whole => vec![Hunk { old: self.old.all_lines(), new: self.new.all_lines() }],
            Cut::Rename | Cut::Mode => Vec::new(),
            Cut::Lines(hunk) | Cut::Entry { hunk, .. } => vec![self.hunks[*hunk].clone()],
            Cut::Frame(hunks) => hunks.iter().map(|hunk| self.hunks[*hunk].clone()).collect(),
        }
    }

    /// Shows a piece as lines that start with `-` or `+`.
    pub(super) fn diff(&self, cut: &Cut) -> String {
        let marked = |mark: &str, text: &[u8]| -> String {
            text.lines().map(|line| format!("{mark}{}\n", line.to_str_lossy())).collect()
        };
        match cut {
            Cut::Whole => String::new(),
            Cut::Entry { bytes, .. } => marked("+", &self.new.bytes[bytes.clone()]),
            _ => (self.hunks_of(cut).iter())
                .map(|hunk| marked("-", self.old.text(&hunk.old)) + &marked("+", self.new.text(&hunk.new)))
                .collect(),
        }
    }

    /// Digests a piece without its line numbers, so that an edit elsewhere does not change the result.
    fn fingerprint(&self, cut: &Cut) -> String {
        let Delta { old_path, path, old, new } = &self.delta;
        let content = match (cut, self.hunks_of(cut).first()) {
            (Cut::Whole, _) => format!("{old:?} {new:?}"),
            (_, None) => format!("{cut:?} {old_path:?}"),
            (_, Some(hunk)) => {
                let key = |side: &Version, lines| side.owner(lines).map(|it| side.blocks[it].key.clone());
                let block = key(&self.new, &hunk.new).or(key(&self.old, &hunk.old)).unwrap_or_default();
                format!("{} {}", crate::lang::Block::family(&block), self.diff(cut))
            }
        };
        store::sha256(format!("{path:?} {content}"))
    }

    /// Notes in `edits` what these cuts make of the file.
    pub(super) fn add_edits(
        &self,
        repo: &Repo,
        cuts: &[&Cut],
        edits: &mut BTreeMap<PathBuf, Option<Entry>>,
    ) -> Result<()> {
        let Delta { old_path, path, new, .. } = &self.delta;
        let is_whole = cuts.len() == self.pieces.len();
        let entry = if is_whole { *new } else { self.partly(repo, cuts)? };
        edits.entry(old_path.clone()).or_insert(None);
        let place = if is_whole || cuts.contains(&&Cut::Rename) { path } else { old_path };
        edits.insert(place.clone(), entry);
        Ok(())
    }

    /// Writes the old file with only these cuts applied.
    fn partly(&self, repo: &Repo, cuts: &[&Cut]) -> Result<Option<Entry>> {
        let Some(new) = self.delta.new else { return Ok(None) };
        let text = spliced(&Vec::from_iter(self.old.bytes.lines_with_terminator()), self.replacements(cuts));
        let mode = self.delta.old.filter(|_| !cuts.contains(&&Cut::Mode)).unwrap_or(new).mode;
        Ok(Some(Entry { oid: repo.write_blob(&text)?, mode }))
    }

    /// The old lines that these cuts replace, in order, each run with its new text.
    pub(super) fn replacements(&self, cuts: &[&Cut]) -> Vec<(Range<usize>, Vec<u8>)> {
        let mut chosen: BTreeMap<usize, Vec<&Range<usize>>> = BTreeMap::new();
        for cut in cuts {
            match cut {
                Cut::Lines(hunk) => drop(chosen.entry(*hunk).or_default()),
                Cut::Frame(hunks) => chosen.extend(hunks.iter().map(|hunk| (*hunk, Vec::new()))),
                Cut::Entry { hunk, bytes } => chosen.entry(*hunk).or_default().push(bytes),
                Cut::Whole | Cut::Rename | Cut::Mode => {}
            }
        }
        let replacement = |(index, entries): (usize, Vec<&Range<usize>>)| {
            let hunk = &self.hunks[index];
            let text = match entries[..] {
                [] => self.new.text(&hunk.new).to_vec(),
                _ => cut::with_entries(&self.old, &self.new, hunk, &entries),
            };
            (hunk.old.clone(), text)
        };
        chosen.into_iter().map(replacement).collect()
    }
}

/// The content of a file that has lines to choose from. It is empty where there is no file.
pub(super) fn text_of(repo: &Repo, path: &Path, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
    let bytes = match entry {
        None => Vec::new(),
        Some(entry) if entry.is_file() && !is_generated(path) => repo.blob(entry.oid)?,
        Some(_) => return Ok(None),
    };
    Ok(Some(bytes).filter(|bytes| bytes.len() <= LARGEST_FILE && !bytes.contains(&0)))
}

/// Whether a tool writes the file. A list of requirements counts as a lock file, but people write it.
fn is_generated(path: &Path) -> bool {
    is_lock_file(path) && path.extension().is_none_or(|it| it != "txt" && it != "in")
}

fn id_of(fingerprint: &str, occurrence: usize) -> String {
    format!("{:.8}", store::sha256(format!("{fingerprint} {occurrence}")))
}

/// Gives the id that a new file had while it was empty, as the file at the end of a pipe is when we start.
pub(super) fn id_while_empty(classifier: &PathClassifier<'_>, delta: Delta) -> Result<String> {
    let oid = classifier.repo.write_blob(b"")?;
    let (file, _) =
        File::read(classifier, Delta { new: delta.new.map(|new| Entry { oid, ..new }), ..delta })?;
    Ok(id_of(&file.fingerprint(&Cut::Whole), 1))
}

fn package_of<'p>(path: &'p Path, files: &Files) -> Option<&'p Path> {
    path.ancestors()
        .skip(1)
        .find(|folder| PACKAGE_MANIFESTS.iter().any(|name| files.contains(folder.join(name))))
}
