//! Pieces with no purpose of their own, such as imports. Each goes into the first commit that needs it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::Bonds;
use super::code::Names;
use crate::change::is_lock_file;
use crate::split::cut::Cut;
use crate::split::facts::{Facts, Role, module_name};
use crate::split::version::{IMPORT_KEYWORDS, Words, words_of};
use crate::syntax::{Kind, Shape};

const LOCKED: [&str; 7] =
    ["Cargo.toml", "package.json", "pyproject.toml", "go.mod", "Pipfile", "Gemfile", "composer.json"];

#[derive(Default)]
pub(in crate::split) struct Followers(BTreeMap<usize, Follower>);

#[derive(Clone)]
enum Follower {
    /// It comes with the first of these pieces.
    Brought(Vec<usize>),
    /// It takes something away, once the last of these no longer uses it.
    Released(Vec<usize>),
}

impl Followers {
    pub(super) fn includes(&self, piece: usize) -> bool {
        self.0.contains_key(&piece)
    }

    /// The groups, each with the followers that this order gives it.
    pub(in crate::split) fn place<'g>(
        &self,
        groups: impl IntoIterator<Item = &'g [usize]>,
    ) -> Vec<Vec<usize>> {
        let mut placed: Vec<Vec<usize>> = groups.into_iter().map(<[usize]>::to_vec).collect();
        let mut places: HashMap<usize, usize> =
            placed.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |&it| (it, at))).collect();
        // Followers lead others too. A place only ever moves forward, so this ends.
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (&piece, follower) in &self.0 {
                let place = match follower {
                    Follower::Brought(leaders) => leaders.iter().filter_map(|it| places.get(it)).min(),
                    Follower::Released(leaders) => leaders
                        .iter()
                        .map(|it| places.get(it))
                        .collect::<Option<Vec<_>>>()
                        .and_then(|all| all.into_iter().max()),
                };
                if let Some(&place) = place {
                    has_moved |= places.insert(piece, place) != Some(place);
                }
            }
        }
        for (&piece, &place) in self.0.keys().filter_map(|piece| places.get_key_value(piece)) {
            placed[place].push(piece);
        }
        placed.iter_mut().for_each(|group| group.sort_unstable());
        placed
    }

    pub(super) fn find(bonds: &mut Bonds<'_>, names: &Names<'_>) -> Self {
        let users = Users::new(bonds);
        let mut found = Self::default();
        for (piece, facts) in bonds.facts.iter().enumerate() {
            let file = bonds.work.file_of(piece);
            let follower = match facts.role {
                Role::Import => import(bonds, names, &users, piece),
                Role::Helper => Some(Follower::Brought(helped(bonds, &users, piece))),
                Role::Data if facts.is_new => Some(Follower::Brought(users.readers(bonds, piece))),
                // The comments at the top of a new file.
                Role::Docs | Role::Style
                    if file.delta.old.is_none()
                        && file.new.source.is_some()
                        && file.part != crate::change::Part::Other =>
                {
                    Some(Follower::Brought(file.pieces.clone().collect()))
                }
                // An empty file that makes a package.
                Role::Code | Role::Test
                    if facts.is_new
                        && bonds.work.pieces[piece].cut == Cut::Whole
                        && file.delta.path.ends_with("__init__.py") =>
                {
                    Some(Follower::Brought(new_below(bonds, &file.delta.path)))
                }
                _ => None,
            };
            found.0.extend(follower.map(|follower| (piece, follower)));
        }
        found.add_dependencies(bonds, &users);
        found.settle(bonds);
        found
    }

    /// A manifest and its lock file must agree, so they change together, with their first user.
    fn add_dependencies(&mut self, bonds: &mut Bonds<'_>, users: &Users<'_>) {
        let work = bonds.work;
        let locks: Vec<&Path> =
            (work.files.iter().filter(|it| is_lock_file(&it.delta.path) && it.new.bytes.is_empty()))
                .filter_map(|file| file.delta.path.parent())
                .collect();
        let mut sets: BTreeMap<(Option<&Path>, usize), Vec<usize>> = BTreeMap::new();
        for (piece, _) in bonds.with(&[Role::Dependency]) {
            let (file, path) = (work.file_of(piece), work.path_of(piece));
            let is_locked = is_lock_file(path) || LOCKED.iter().any(|name| path.ends_with(name));
            let lock = locks.iter().copied().filter(|folder| is_locked && path.starts_with(folder)).max();
            let own = if file.delta.old.is_none() { file.pieces.start } else { piece };
            sets.entry((lock, if lock.is_some() { 0 } else { own })).or_default().push(piece);
        }
        let mut unused: HashMap<usize, usize> = HashMap::new();
        for pieces in sets.into_values() {
            let mut brought: Vec<usize> =
                pieces.iter().flat_map(|&it| users.of_dependency(bonds, it, true)).collect();
            let created = pieces
                .iter()
                .map(|&it| work.file_of(it))
                .filter(|it| it.delta.old.is_none() && !is_lock_file(&it.delta.path));
            created.take(1).for_each(|file| brought.extend(new_below(bonds, &file.delta.path)));
            let released: Vec<usize> =
                pieces.iter().flat_map(|&it| users.of_dependency(bonds, it, false)).collect();
            let follower = match (brought.is_empty(), released.is_empty()) {
                (false, _) => Follower::Brought(brought),
                (true, false) => Follower::Released(released),
                (true, true) => {
                    bonds.join(*unused.entry(work.pieces[pieces[0]].file).or_insert(pieces[0]), pieces);
                    continue;
                }
            };
            self.0.extend(pieces.into_iter().map(|piece| (piece, follower.clone())));
        }
    }

    fn take(&mut self, is_taken: impl Fn(usize) -> bool) -> BTreeMap<usize, Follower> {
        let taken;
        (taken, self.0) = std::mem::take(&mut self.0).into_iter().partition(|(piece, _)| is_taken(*piece));
        taken
    }

    /// A follower that is bound to other code, or that nothing leads, stands for itself.
    fn settle(&mut self, bonds: &mut Bonds<'_>) {
        let mut sizes: HashMap<usize, usize> = HashMap::new();
        (0..bonds.facts.len()).for_each(|piece| *sizes.entry(bonds.sets.find(piece)).or_default() += 1);
        let is_bound = |piece: usize| {
            sizes[&bonds.sets.find(piece)] > 1
                && !matches!(bonds.facts[piece].role, Role::Data | Role::Dependency)
        };
        for (piece, follower) in self.take(is_bound) {
            if let Follower::Brought(leaders) = follower {
                bonds.needs.extend(leaders.into_iter().map(|leader| (leader, piece)));
            }
        }
        let leaders: Vec<usize> = (0..bonds.facts.len()).filter(|&piece| !self.includes(piece)).collect();
        let led = self.place([&leaders[..]]).concat();
        let strays = self.take(|piece| led.binary_search(&piece).is_err());
        let work = bonds.work;
        bonds.join_by(|piece, facts| {
            strays.contains_key(&piece).then_some((work.pieces[piece].file, facts.in_tests))
        });
    }
}

/// The pieces of code that start to use a word, and those that stop.
struct Users<'w> {
    starting: HashMap<&'w str, Vec<usize>>,
    stopping: HashMap<&'w str, Vec<usize>>,
}

impl<'w> Users<'w> {
    fn new(bonds: &Bonds<'w>) -> Self {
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

    /// Those in the same file as `piece`, apart from imports.
    fn beside(&self, bonds: &Bonds<'_>, piece: usize, words: &Words, is_starting: bool) -> Vec<usize> {
        let file = &bonds.work.file_of(piece).pieces;
        let in_file = |word: &String| {
            let all = self.of(word, is_starting);
            all[all.partition_point(|it| *it < file.start)..].iter().copied().take_while(|it| *it < file.end)
        };
        words
            .iter()
            .flat_map(in_file)
            .filter(|&it| it != piece && bonds.facts[it].role != Role::Import)
            .collect()
    }

    /// The tests that name a new fixture, or that it is the snapshot of.
    fn readers(&self, bonds: &Bonds<'_>, piece: usize) -> Vec<usize> {
        let name = module_name(bonds.work.path_of(piece));
        let words: Vec<&str> = words_of(&name).collect();
        let first = words.first().map_or(&[][..], |word| self.of(word, true));
        first
            .iter()
            .copied()
            .filter(|&it| words.iter().all(|word| bonds.facts[it].after.contains(*word)))
            .collect()
    }

    /// Code that imports a package which this piece of a manifest adds, or drops.
    fn of_dependency(&self, bonds: &Bonds<'_>, piece: usize, is_added: bool) -> Vec<usize> {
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
fn new_below(bonds: &Bonds<'_>, path: &Path) -> Vec<usize> {
    let is_below = |it: &Path| it != path && path.parent().is_some_and(|folder| it.starts_with(folder));
    let files = bonds.work.files.iter().filter(|it| it.delta.old.is_none() && is_below(&it.delta.path));
    files
        .flat_map(|it| it.pieces.clone())
        .filter(|&it| matches!(bonds.facts[it].role, Role::Code | Role::Test))
        .collect()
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

fn helped(bonds: &Bonds<'_>, users: &Users<'_>, piece: usize) -> Vec<usize> {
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

fn import(bonds: &mut Bonds<'_>, names: &Names<'_>, users: &Users<'_>, piece: usize) -> Option<Follower> {
    let (file, facts) = (bonds.work.file_of(piece), &bonds.facts[piece]);
    let added: Words = facts.added().filter(|word| binds(bonds, piece, word)).cloned().collect();
    let dropped: Words =
        facts.dropped().filter(|word| !IMPORT_KEYWORDS.contains(&word.as_str())).cloned().collect();
    let mut brought = users.beside(bonds, piece, &added, true);
    if brought.is_empty() || !facts.in_tests {
        brought.extend(added.iter().filter_map(|word| names.definer(piece, word)));
    }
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
        && match (&block.shape, Kind::of(&file.delta.path)) {
            (Shape::Listing(entries), _) if !entries.is_empty() => {
                entries.iter().any(|it| file.new.words_of_entry(it).contains(word))
            }
            (_, Some(Kind::Rust | Kind::Java)) => {
                words_of(&file.new.code(&block.lines)).next_back() == Some(word)
            }
            _ => true,
        }
}
