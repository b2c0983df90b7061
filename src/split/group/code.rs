//! Production code that changes together.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::Bonds;
use super::relocation::{self, SHORTEST_MOVE};
use crate::lang::{Language, Shape};
use crate::split::cut::Cut;
use crate::split::facts::{Facts, Role, module_name};
use crate::split::work::{File, Work};

/// The same replacement of one word, made this often, is a rename.
const FEWEST_REPLACEMENTS: usize = 3;

type Index = HashMap<String, Vec<usize>>;

/// Which pieces of production code bring a name, take it away, or edit what it stands for.
pub(super) struct Names<'w> {
    work: &'w Work,
    facts: &'w [Facts],
    defined: Index,
    undefined: Index,
    edited: Index,
    /// For each piece of a mere rename or move, the one that declares the name.
    relocated: HashMap<usize, usize>,
}

impl<'w> Names<'w> {
    pub(super) fn new(work: &'w Work, facts: &'w [Facts]) -> Self {
        let [mut defined, mut undefined, mut edited] = [(); 3].map(|()| Index::new());
        for (piece, own) in facts.iter().enumerate().filter(|(_, own)| own.role == Role::Code) {
            let file = work.file_of(piece);
            let module = file.delta.old.is_none().then(|| module_name(&file.delta.path));
            for name in own.defines.iter().cloned().chain(module) {
                defined.entry(name).or_default().push(piece);
            }
            own.undefines.iter().for_each(|name| undefined.entry(name.clone()).or_default().push(piece));
            if !own.is_new && !own.is_removal {
                edited.entry(own.name.clone()).or_default().push(piece);
            }
        }
        // One piece of each file is enough to find a name by, however many edit it.
        for pieces in [&mut defined, &mut undefined, &mut edited].into_iter().flat_map(Index::values_mut) {
            pieces.dedup_by_key(|piece| work.pieces[*piece].file);
        }
        Self { work, facts, defined, undefined, edited, relocated: relocation::find(work, facts) }
    }

    pub(super) fn only_relocates(&self, piece: usize) -> bool {
        self.relocated.contains_key(&piece)
    }

    /// Finds the piece that defines a word for `user`. A word that its file had before can only be defined there.
    pub(super) fn definer(&self, user: usize, word: &str) -> Option<usize> {
        let found = self.nearest(&self.defined, user, word)?;
        let is_near = self.work.pieces[found].file == self.work.pieces[user].file;
        (is_near || !self.work.file_of(user).old.knows(word)).then_some(found)
    }

    pub(super) fn remover(&self, user: usize, word: &str) -> Option<usize> {
        let found = self.nearest(&self.undefined, user, word)?;
        let is_near = self.work.pieces[found].file == self.work.pieces[user].file;
        (is_near || !self.work.file_of(user).new.knows(word)).then_some(found)
    }

    pub(super) fn editor(&self, user: usize, word: &str) -> Option<usize> {
        self.nearest(&self.edited, user, word)
            .filter(|&it| self.work.file_of(user).sees(self.work.file_of(it)))
    }

    /// Finds the piece that defines a name which has moved.
    pub(super) fn mover(&self, user: usize, word: &str) -> Option<usize> {
        self.nearest(&self.undefined, user, word).and(self.nearest(&self.defined, user, word))
    }

    /// Picks the piece in the user's own file, else in one that it names, else the closest. A tie gives `None`.
    fn nearest(&self, index: &Index, user: usize, word: &str) -> Option<usize> {
        let (file, all) = (self.work.file_of(user), index.get(word)?);
        let inside = all.get(all.partition_point(|&it| it < file.pieces.start));
        if let Some(&own) = inside.filter(|it| file.pieces.contains(it)) {
            return Some(own);
        }
        let path = &file.delta.path;
        let closeness = |other: &Path| {
            let module = module_name(other);
            let is_named = self.facts[user].after.contains(&module) || file.new.knows(&module);
            (is_named, other.iter().zip(path).take_while(|(one, other)| one == other).count())
        };
        let is_readable = |other: &Path| {
            Language::of(other).is_none_or(|kind| Language::of(path).is_none_or(|it| it == kind))
        };
        let mut ranked: Vec<_> = (all.iter().map(|&it| (self.work.path_of(it), it)))
            .filter(|(other, _)| is_readable(other))
            .map(|(other, it)| (closeness(other), other, it))
            .collect();
        ranked.sort();
        let (rank, best, found) = ranked.pop()?;
        ranked.iter().all(|(other_rank, other, _)| *other == best || *other_rank < rank).then_some(found)
    }
}

pub(super) fn bind(bonds: &mut Bonds<'_>, names: &Names<'_>) {
    bind_files(bonds);
    bind_blocks(bonds, names);
    bind_moves(bonds);
    names
        .relocated
        .iter()
        .collect::<BTreeMap<_, _>>()
        .into_iter()
        .for_each(|(&piece, &declaration)| bonds.join(piece, [declaration]));
    for (piece, facts) in bonds.with(&[Role::Code, Role::Test]) {
        if facts.role == Role::Code {
            for definer in facts.added().filter_map(|word| names.definer(piece, word)) {
                if names.only_relocates(definer) {
                    bonds.needs.push((piece, definer))
                } else {
                    bonds.join(piece, [definer])
                }
            }
            bonds.join(piece, facts.defines.iter().filter_map(|word| names.mover(piece, word)));
        }
        bonds.join(piece, facts.dropped().filter_map(|word| names.remover(piece, word)));
    }
    bind_signatures(bonds);
}

/// Joins the pieces of each new, unreadable or moved file, and of a file and a folder of one name.
fn bind_files(bonds: &mut Bonds<'_>) {
    let work = bonds.work;
    bonds.join_by(|piece, facts| {
        let file = work.file_of(piece);
        let is_unread = file.new.source.is_none() && ![Role::Dependency, Role::Docs].contains(&facts.role);
        let is_new_code = file.delta.old.is_none() && facts.role == Role::Code;
        let is_of_the_move = file.delta.is_rename()
            && (facts.substitution.is_some()
                || !matches!(facts.role, Role::Code | Role::Test | Role::Helper))
            || work.pieces[piece].cut == Cut::Rename;
        (is_unread || is_new_code || is_of_the_move).then_some(work.pieces[piece].file)
    });
    for file in work.files.iter().filter(|file| file.delta.is_rename()) {
        bonds.needs.extend(file.pieces.clone().map(|piece| (piece, file.pieces.start)));
    }
    let paths = |file: &File| [file.delta.old_path.clone(), file.delta.path.clone()];
    let by_path: HashMap<_, _> =
        work.files.iter().flat_map(|file| paths(file).map(|path| (path, file.pieces.clone()))).collect();
    for (path, pieces) in &by_path {
        for above in path.ancestors().skip(1).filter_map(|folder| by_path.get(folder)) {
            bonds.join(pieces.start, pieces.clone().chain(above.clone()));
        }
    }
}

fn bind_blocks(bonds: &mut Bonds<'_>, names: &Names<'_>) {
    let work = bonds.work;
    // A call that is only renamed goes with the rename, whatever else happens to its function.
    let is_renamed =
        |piece: usize, facts: &Facts| names.only_relocates(piece) && facts.substitution.is_some();
    let in_block = |piece: usize, facts: &Facts, block: Option<usize>| {
        (matches!(facts.role, Role::Code | Role::Test) && !is_renamed(piece, facts))
            .then_some((work.pieces[piece].file, block?))
    };
    bonds.join_by(|piece, facts| in_block(piece, facts, facts.new_block));
    bonds.join_by(|piece, facts| in_block(piece, facts, facts.old_block));
    // Overloads, and a declaration with its branches for each platform.
    bonds.join_by(|piece, facts| {
        let block = &work.file_of(piece).new.blocks[facts.new_block.filter(|_| facts.role == Role::Code)?];
        let is_member =
            block.shape != Shape::Container && !block.name.is_empty() && !is_renamed(piece, facts);
        is_member.then(|| (work.pieces[piece].file, block.key.rsplit_once(' ').map(|(path, _)| path)))
    });
}

fn bind_moves(bonds: &mut Bonds<'_>) {
    let movable = &[Role::Code, Role::Test, Role::Helper];
    let gone: HashMap<&str, usize> =
        (bonds.with(movable).filter(|(_, it)| it.leaving.len() >= SHORTEST_MOVE))
            .map(|(piece, facts)| (facts.leaving.as_str(), piece))
            .collect();
    let mut replacements: HashMap<_, Vec<usize>> = HashMap::new();
    for (piece, facts) in bonds.with(movable) {
        bonds.join(piece, gone.get(facts.arriving.as_str()).copied());
        if let Some(words) = &facts.substitution {
            replacements.entry(words).or_default().push(piece);
        }
    }
    for pieces in replacements.into_values().filter(|pieces| pieces.len() >= FEWEST_REPLACEMENTS) {
        bonds.join(pieces[0], pieces);
    }
}

/// Joins a function whose parameters change with the calls that change.
fn bind_signatures(bonds: &mut Bonds<'_>) {
    let work = bonds.work;
    let mut changed: HashMap<&str, Vec<usize>> = HashMap::new();
    for (piece, facts) in bonds.with(&[Role::Code]).filter(|(_, facts)| !facts.parameters.is_empty()) {
        let new = &work.file_of(piece).new;
        let class =
            facts.new_block.and_then(|it| new.blocks[it].outer).map(|it| new.blocks[it].name.as_str());
        let name = class.filter(|_| ["__init__", "constructor"].contains(&facts.name.as_str()));
        changed.entry(name.unwrap_or(&facts.name)).or_default().push(piece);
    }
    let mut callees: HashMap<(usize, usize), Vec<&String>> = HashMap::new();
    for (piece, facts) in
        bonds.with(&[Role::Code]).filter(|(it, _)| matches!(work.pieces[*it].cut, Cut::Lines(_)))
    {
        let Some(block) = facts.new_block else { continue };
        let called = || {
            work.file_of(piece)
                .new
                .words_of_block(block)
                .iter()
                .filter(|word| changed.contains_key(word.as_str()))
                .collect()
        };
        for &word in callees.entry((work.pieces[piece].file, block)).or_insert_with(called).iter() {
            let all = bonds.facts;
            let passes = |&callee: &usize| {
                let is_named = |word: &String| all[callee].parameters.contains(word);
                facts.added().chain(facts.dropped()).any(is_named)
                    || facts.after.contains(word) && facts.name != *word && changed[word.as_str()].len() < 4
            };
            bonds.join(piece, changed.get(word.as_str()).into_iter().flatten().copied().filter(passes));
        }
    }
}

/// Pairs of a piece and an edit to something that its function or test names.
pub(super) fn reliances(bonds: &Bonds<'_>, names: &Names<'_>) -> Vec<(usize, usize)> {
    let (mut pairs, mut seen) = (Vec::new(), HashSet::new());
    for (piece, facts) in bonds.with(&[Role::Code, Role::Test]) {
        let is_first =
            |block: &usize| seen.insert((bonds.sets.find(piece), bonds.work.pieces[piece].file, *block));
        let Some(block) = facts.new_block.filter(is_first) else { continue };
        let words = bonds.work.file_of(piece).new.words_of_block(block);
        let others = words.iter().filter(|word| **word != facts.name);
        pairs.extend(others.filter_map(|word| Some((piece, names.editor(piece, word)?))));
    }
    pairs
}
