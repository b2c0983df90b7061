//! Which pieces use an import, a helper, a fixture or a dependency.

use std::collections::HashMap;
use std::path::Path;

use super::Bonds;
use super::code::Names;
use super::followers::Follower;
use crate::lang::{Language, Shape};
use crate::split::cut::Cut;
use crate::split::facts::{Facts, Role, module_name};
use crate::split::version::{IMPORT_KEYWORDS, Words, words_of};

/// The pieces of code that start to use a word, and those that stop.
pub(super) struct Users<'w> {
    starting: HashMap<&'w str, Vec<usize>>,
    stopping: HashMap<&'w str, Vec<usize>>,
}

impl<'w> Users<'w> {
    pub(super) fn new(bonds: &Bonds<'w>) -> Self {
        let (mut starting, mut stopping): (HashMap<_, Vec<_>>, HashMap<_, Vec<_>>) = Default::default();
        for (piece, facts) in bonds.with(&[Role::Code, Role::Test, Role::Helper, Role::Import]) {
            facts.added().for_each(|word| starting.entry(word.as_str()).or_default().push(piece));
            facts.dropped().for_each(|word| stopping.entry(word.as_str()).or_default().push(piece));
        }
        Self { starting, stopping }
    }

    fn of(&self, word: &str, is_starting: bool) -> &[usize] {
        if is_starting { &self.starting } else { &self.stopping }.get(word).map_or(&[], Vec::as_slice)
    }

    /// Finds the users of these words in the same file as `piece`, apart from imports.
    fn beside(&self, bonds: &Bonds<'_>, piece: usize, words: &Words, is_starting: bool) -> Vec<usize> {
        let file = &bonds.work.file_of(piece).pieces;
        let in_file = |word: &String| {
            let all = self.of(word, is_starting);
            all[all.partition_point(|it| *it < file.start)..].iter().copied().take_while(|it| *it < file.end)
        };
        let is_user = |&it: &usize| it != piece && bonds.facts[it].role != Role::Import;
        words.iter().flat_map(in_file).filter(is_user).collect()
    }

    /// The tests that name a new fixture, or that it is the snapshot of.
    pub(super) fn readers(&self, bonds: &Bonds<'_>, piece: usize) -> Vec<usize> {
        let name = module_name(bonds.work.path_of(piece));
        let words: Vec<&str> = words_of(&name).collect();
        let first = words.first().map_or(&[][..], |word| self.of(word, true));
        let names_it = |&it: &usize| words.iter().all(|word| bonds.facts[it].after.contains(*word));
        first.iter().copied().filter(names_it).collect()
    }

    /// Code that imports a package which this piece of a manifest adds, or drops.
    pub(super) fn of_dependency(&self, bonds: &Bonds<'_>, piece: usize, is_added: bool) -> Vec<usize> {
        let (file, facts) = (bonds.work.file_of(piece), &bonds.facts[piece]);
        let (text, other) = if is_added { (&facts.arriving, &file.old) } else { (&facts.leaving, &file.new) };
        let joined = text.to_lowercase().replace('-', "_");
        let own = if is_added { &facts.after } else { &facts.before };
        let names = words_of(&joined).chain(own.iter().map(String::as_str));
        let names = names.filter(|name| name.len() > 1 && name.starts_with(char::is_alphabetic));
        let is_news = |name: &&str| !name.split('_').all(|word| other.knows(word)) && !other.knows(name);
        let imports = |name: &str, user: usize| {
            let Facts { role, arriving, leaving, .. } = &bonds.facts[user];
            *role == Role::Import || if is_added { arriving } else { leaving }.contains(&format!("{name}::"))
        };
        let users = |name: &str| {
            Vec::from_iter(self.of(name, is_added).iter().copied().filter(|&it| imports(name, it)))
        };
        names.filter(is_news).flat_map(users).collect()
    }
}

/// The code in the new files of the folder that holds `path`.
pub(super) fn new_below(bonds: &Bonds<'_>, path: &Path) -> Vec<usize> {
    let is_below = |it: &Path| it != path && path.parent().is_some_and(|folder| it.starts_with(folder));
    let files = bonds.work.files.iter().filter(|it| it.delta.old.is_none() && is_below(&it.delta.path));
    let is_code = |&it: &usize| matches!(bonds.facts[it].role, Role::Code | Role::Test);
    files.flat_map(|it| it.pieces.clone()).filter(is_code).collect()
}

/// The pieces in the same file that could use this one without naming it.
fn neighbours(bonds: &Bonds<'_>, piece: usize) -> Vec<usize> {
    let (file, own) = (bonds.work.file_of(piece), &bonds.facts[piece]);
    let is_frame = matches!(bonds.work.pieces[piece].cut, Cut::Frame(_));
    let scope =
        own.new_block.and_then(|block| if is_frame { Some(block) } else { file.new.blocks[block].outer });
    let is_inside =
        |facts: &Facts| scope.is_none_or(|scope| file.new.outwards(facts.new_block).any(|it| it == scope));
    let is_user =
        |facts: &Facts| is_frame || file.delta.old.is_none() || matches!(facts.role, Role::Code | Role::Test);
    file.pieces
        .clone()
        .filter(|&it| it != piece && is_inside(&bonds.facts[it]) && is_user(&bonds.facts[it]))
        .collect()
}

/// Finds the pieces that use a new test helper.
pub(super) fn helped(bonds: &Bonds<'_>, users: &Users<'_>, piece: usize) -> Vec<usize> {
    let defined = &bonds.facts[piece].defines;
    let mut found = users.beside(bonds, piece, defined, true);
    if found.is_empty() {
        let anywhere = defined.iter().flat_map(|name| users.of(name, true)).copied();
        found.extend(anywhere.filter(|&it| {
            it != piece
                && bonds.facts[it].in_tests
                && !bonds.facts[it].defines.iter().any(|name| defined.contains(name))
        }));
    }
    if found.is_empty() { neighbours(bonds, piece) } else { found }
}

pub(super) fn import(
    bonds: &mut Bonds<'_>,
    names: &Names<'_>,
    users: &Users<'_>,
    piece: usize,
) -> Option<Follower> {
    let (file, facts) = (bonds.work.file_of(piece), &bonds.facts[piece]);
    let added: Words = facts.added().filter(|word| binds(bonds, piece, word)).cloned().collect();
    if names.only_relocates(piece) {
        return Some(Follower::Brought(users.beside(bonds, piece, &added, true)));
    }
    let dropped: Words =
        facts.dropped().filter(|word| !IMPORT_KEYWORDS.contains(&word.as_str())).cloned().collect();
    let mut brought = users.beside(bonds, piece, &added, true);
    let is_unused = brought.is_empty();
    let definers = added.iter().filter_map(|word| names.definer(piece, word));
    brought.extend(definers.filter(|&it| is_unused || !facts.in_tests && !names.only_relocates(it)));
    let mut released = users.beside(bonds, piece, &dropped, false);
    released.extend(dropped.iter().filter_map(|word| names.remover(piece, word)));
    // It points somewhere else for a name that has moved.
    let moved = facts.after.iter().chain(&facts.before).filter_map(|word| names.mover(piece, word));
    released.extend(moved.filter(|_| file.delta.old.is_some()));
    // It gives an old name another meaning.
    if brought.is_empty() && released.is_empty() && !facts.leaving.is_empty() && !facts.arriving.is_empty() {
        let is_kept = |word: &String| {
            facts.after.contains(word) && facts.before.contains(word) && binds(bonds, piece, word)
        };
        released.extend(
            neighbours(bonds, piece).into_iter().filter(|&it| bonds.facts[it].after.iter().any(is_kept)),
        );
        brought.clone_from(&released);
    }
    match (brought.is_empty(), released.is_empty()) {
        (false, true) => Some(Follower::Brought(brought)),
        (true, false) if facts.arriving.is_empty() || added.is_empty() => Some(Follower::Released(released)),
        (true, true) if !facts.is_removal => Some(Follower::Brought(neighbours(bonds, piece))),
        (true, true) => Some(Follower::Released(neighbours(bonds, piece))),
        _ => {
            bonds.join(piece, brought.into_iter().chain(released));
            None
        }
    }
}

/// Whether an import makes this word usable, or only names a module on the way.
fn binds(bonds: &Bonds<'_>, piece: usize, word: &str) -> bool {
    let (file, facts) = (bonds.work.file_of(piece), &bonds.facts[piece]);
    let Some(block) = facts.new_block.map(|block| &file.new.blocks[block]) else { return false };
    !IMPORT_KEYWORDS.contains(&word)
        && match (&block.shape, Language::of(&file.delta.path)) {
            (Shape::Listing(entries), _) if !entries.is_empty() => {
                entries.iter().any(|it| file.new.words_of_entry(it).contains(word))
            }
            (_, Some(language)) if language.facts().imports_bind_last_name => {
                words_of(&file.new.code(&block.lines)).next_back() == Some(word)
            }
            _ => true,
        }
}
