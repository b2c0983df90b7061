//! Pieces with no purpose of their own, such as imports. Each goes into the first commit that needs it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::Bonds;
use super::code::Names;
use super::leaders::{Users, helped, import, new_below};
use crate::change::is_lock_file;
use crate::split::cut::Cut;
use crate::split::facts::Role;
use crate::split::work::PACKAGE_MANIFESTS;

#[derive(Default)]
pub(in crate::split) struct Followers(BTreeMap<usize, Follower>);

#[derive(Clone)]
pub(super) enum Follower {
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
                    Follower::Released(leaders) if leaders.iter().any(|it| !places.contains_key(it)) => None,
                    Follower::Released(leaders) => leaders.iter().filter_map(|it| places.get(it)).max(),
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
                        && crate::lang::is_package_marker(&file.delta.path) =>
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

    /// Makes a manifest and its lock file follow their first user together, since they must agree.
    fn add_dependencies(&mut self, bonds: &mut Bonds<'_>, users: &Users<'_>) {
        let work = bonds.work;
        let locks: Vec<&Path> =
            (work.files.iter().filter(|it| is_lock_file(&it.delta.path) && it.new.bytes.is_empty()))
                .filter_map(|file| file.delta.path.parent())
                .collect();
        let mut sets: BTreeMap<(Option<&Path>, usize), Vec<usize>> = BTreeMap::new();
        for (piece, _) in bonds.with(&[Role::Dependency]) {
            let (file, path) = (work.file_of(piece), work.path_of(piece));
            let is_locked = is_lock_file(path) || PACKAGE_MANIFESTS.iter().any(|name| path.ends_with(name));
            let lock = locks.iter().copied().filter(|folder| is_locked && path.starts_with(folder)).max();
            let own = if file.delta.old.is_none() { file.pieces.start } else { piece };
            sets.entry((lock, if lock.is_some() { 0 } else { own })).or_default().push(piece);
        }
        let mut unused: HashMap<usize, usize> = HashMap::new();
        for pieces in sets.into_values() {
            let mut brought: Vec<usize> =
                pieces.iter().flat_map(|&it| users.of_dependency(bonds, it, true)).collect();
            let mut files = pieces.iter().map(|&it| work.file_of(it));
            if let Some(created) = files.find(|it| it.delta.old.is_none() && !is_lock_file(&it.delta.path)) {
                brought.extend(new_below(bonds, &created.delta.path));
            }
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

    /// Drops the followers that are bound to other code, or that nothing leads. They then stand for themselves.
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
        // A manifest and its lock file stay together, and with the imports that they were to follow.
        for (&piece, Follower::Brought(leaders) | Follower::Released(leaders)) in &strays {
            if bonds.facts[piece].role == Role::Dependency {
                bonds.join(piece, leaders.iter().copied());
            }
        }
        bonds.join_by(|piece, facts| {
            strays.contains_key(&piece).then_some((work.pieces[piece].file, facts.in_tests))
        });
    }
}
