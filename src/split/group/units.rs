//! The sets of code that can be taken away one at a time, to see which tests need them.

use std::collections::{BTreeSet, HashMap};

use super::{Bonds, Followers, exercise};
use crate::memo::grouped;
use crate::split::facts::{Facts, Role};
use crate::split::work::Work;

pub(in crate::split) struct Units {
    /// The production code of each, in order. Its first piece stands for it. Mere renames and moves are left out.
    pub(in crate::split) code: Vec<Vec<usize>>,
    /// For each piece, the one that stands for its set.
    roots: Vec<usize>,
    /// For each set, the first pieces of the units whose new names it uses, and the sets that use its own.
    named: HashMap<usize, Vec<usize>>,
    users: HashMap<usize, Vec<usize>>,
    followers: Followers,
}

impl Units {
    pub(in crate::split) fn new(work: &Work, facts: &[Facts]) -> Self {
        let (mut bonds, names, followers) = Bonds::of_code(work, facts);
        exercise::note_names_used(&mut bonds, &names, &followers);
        let roots = bonds.sets.clone().into_labeling();
        let mut code = grouped(bonds.with(&[Role::Code]).map(|(piece, _)| (roots[piece], piece)));
        code.retain(|_, pieces| !pieces.iter().all(|&it| names.only_relocates(it)));
        let named =
            bonds.needs.iter().filter_map(|&(user, used)| Some((roots[user], code.get(&roots[used])?[0])));
        let (named, users) =
            (grouped(named), grouped(bonds.needs.iter().map(|&(user, used)| (roots[used], roots[user]))));
        let mut code = Vec::from_iter(code.into_values());
        code.sort();
        Self { code, roots, named, users, followers }
    }

    /// The units whose new names these pieces use.
    pub(in crate::split) fn named_by(&self, pieces: &[usize]) -> BTreeSet<usize> {
        pieces.iter().filter_map(|&it| self.named.get(&self.roots[it])).flatten().copied().collect()
    }

    /// The pieces that are left without these units, and without all that names them.
    pub(in crate::split) fn without(&self, units: &[usize]) -> BTreeSet<usize> {
        let (mut gone, mut pending) =
            (BTreeSet::new(), Vec::from_iter(units.iter().map(|&it| self.roots[it])));
        while let Some(root) = pending.pop() {
            if gone.insert(root) {
                pending.extend(self.users.get(&root).into_iter().flatten());
            }
        }
        let stays = |&it: &usize| !self.followers.includes(it) && !gone.contains(&self.roots[it]);
        let kept = Vec::from_iter((0..self.roots.len()).filter(stays));
        self.followers.place([&kept[..]]).concat().into_iter().collect()
    }
}
