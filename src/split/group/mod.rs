//! Which pieces belong in one commit, and in which order the commits come.

mod code;
mod documents;
mod exercise;
mod followers;
mod leaders;
mod relocation;
mod units;
mod untested;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;

pub(super) use self::followers::Followers;
pub(super) use self::units::Units;
use super::evidence::Evidence;
use super::facts::{Facts, Role};
use super::past::Past;
use super::work::Work;
use crate::memo::grouped;

/// Groups and orders the pieces. Followers are returned apart, since their places depend on the order.
pub(super) fn group(
    work: &Work,
    facts: &[Facts],
    evidence: &Evidence,
    past: &Past,
) -> (Vec<Vec<usize>>, Followers) {
    let (mut bonds, names, followers) = Bonds::of_code(work, facts);
    let tested = exercise::bind(&mut bonds, &names, &followers, evidence);
    bonds.keep_purposes(past, &followers, &tested);
    untested::bind(&mut bonds, &names, &followers, evidence, &tested);
    documents::bind(&mut bonds, &followers);
    bonds.gather_the_rest(&followers, past);
    let age = |piece: usize| past.sources.get(piece).and_then(|it| it.iter().min().copied());
    let rank = |piece: usize| (age(piece), facts[piece].role, !names.only_relocates(piece));
    (bonds.in_order(&followers, &code::reliances(&bonds, &names), rank), followers)
}

/// Groups only the pieces that cannot do without each other, and each test with its code.
pub(super) fn fixes(work: &Work, facts: &[Facts]) -> (Vec<Vec<usize>>, Followers) {
    let (mut bonds, names, followers) = Bonds::of_code(work, facts);
    exercise::bind(&mut bonds, &names, &followers, &Evidence::default());
    // That we cannot read a file does not make its edits one fix.
    let is_loose = |&piece: &usize| {
        let file = work.file_of(piece);
        file.new.source.is_none()
            && !file.old.bytes.is_empty()
            && !file.delta.is_rename()
            && facts[piece].role != Role::Dependency
    };
    let apart = |group: Vec<usize>| {
        let (loose, rest): (Vec<usize>, Vec<usize>) = group.into_iter().partition(is_loose);
        let mut apart = Vec::from_iter(loose.into_iter().map(|piece| vec![piece]));
        match apart.first_mut() {
            Some(first) => first.extend(rest),
            None => apart.push(rest),
        }
        apart
    };
    let groups = bonds.in_order(&followers, &[], |piece| facts[piece].role);
    (groups.into_iter().flat_map(apart).collect(), followers)
}

struct Bonds<'w> {
    work: &'w Work,
    facts: &'w [Facts],
    sets: UnionFind<usize>,
    /// The first piece cannot come before the second.
    needs: Vec<(usize, usize)>,
}

impl<'w> Bonds<'w> {
    /// Joins the code that changes together, and finds what follows it.
    fn of_code(work: &'w Work, facts: &'w [Facts]) -> (Self, code::Names<'w>, Followers) {
        let mut bonds = Self { work, facts, sets: UnionFind::new(facts.len()), needs: Vec::new() };
        let names = code::Names::new(work, facts);
        code::bind(&mut bonds, &names);
        let followers = Followers::find(&mut bonds, &names);
        (bonds, names, followers)
    }

    fn with(&self, roles: &'w [Role]) -> impl Iterator<Item = (usize, &'w Facts)> + use<'w> {
        self.facts.iter().enumerate().filter(|(_, facts)| roles.contains(&facts.role))
    }

    fn join(&mut self, piece: usize, others: impl IntoIterator<Item = usize>) {
        for other in others {
            self.sets.union(piece, other);
        }
    }

    /// Joins the pieces that have the same key.
    fn join_by<K: Hash + Eq>(&mut self, key: impl Fn(usize, &'w Facts) -> Option<K>) {
        let mut first = HashMap::new();
        for (piece, facts) in self.facts.iter().enumerate() {
            if let Some(key) = key(piece, facts) {
                self.sets.union(piece, *first.entry(key).or_insert(piece));
            }
        }
    }

    /// For each group, the role that comes first among its pieces.
    fn leading_roles(&self) -> BTreeMap<usize, Role> {
        let mut leading: BTreeMap<usize, Role> = BTreeMap::new();
        for (piece, facts) in self.facts.iter().enumerate() {
            leading
                .entry(self.sets.find(piece))
                .and_modify(|role| *role = facts.role.min(*role))
                .or_insert(facts.role);
        }
        leading
    }

    /// Keeps together what was committed together for a stated purpose, unless tests show several purposes in it.
    fn keep_purposes(&mut self, past: &Past, followers: &Followers, tested: &[usize]) {
        let leaders = (0..self.facts.len()).filter(|&it| !followers.includes(it));
        let by_commit = grouped(leaders.filter_map(|it| Some((past.purpose_of(it)?, it))));
        for pieces in BTreeMap::from_iter(by_commit).into_values() {
            let roots = BTreeSet::from_iter(pieces.iter().map(|&it| self.sets.find(it)));
            if BTreeSet::from_iter(tested.iter().map(|&it| self.sets.find(it))).intersection(&roots).count()
                < 2
            {
                self.join(pieces[0], roots);
            }
        }
    }

    /// Joins all documents in one group, all layout in another, and settings and fixtures by their folders.
    fn gather_the_rest(&mut self, followers: &Followers, past: &Past) {
        let (work, roots, leading) = (self.work, self.sets.clone().into_labeling(), self.leading_roles());
        self.join_by(|piece, facts| {
            let path = work.path_of(piece);
            match facts.role {
                role if followers.includes(piece) || leading[&roots[piece]] != role => None,
                Role::Docs | Role::Style => Some((facts.role, past.purpose_of(piece), None)),
                Role::Settings | Role::Data => Some((
                    facts.role,
                    past.purpose_of(piece),
                    path.parent().filter(|it| *it != "").or(Some(path)),
                )),
                _ => None,
            }
        });
    }

    /// Orders the groups, and merges those that need each other. `reliances` only decide the order, where they can.
    fn in_order<R: Ord>(
        &self,
        followers: &Followers,
        reliances: &[(usize, usize)],
        rank: impl Fn(usize) -> R,
    ) -> Vec<Vec<usize>> {
        let mut sets: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for piece in (0..self.facts.len()).filter(|&piece| !followers.includes(piece)) {
            sets.entry(self.sets.find(piece)).or_default().push(piece);
        }
        let mut sets: Vec<Vec<usize>> = sets.into_values().collect();
        sets.sort_by_cached_key(|set| set.iter().map(|&piece| (rank(piece), piece)).min());
        let groups = cycles(sets, &self.needs).into_iter().map(|cycle| cycle.concat()).collect();
        cycles(groups, &[&self.needs[..], reliances].concat()).concat()
    }
}

/// The groups in their order, but with each after those that it points to. A cycle stays together.
fn cycles(groups: Vec<Vec<usize>>, arrows: &[(usize, usize)]) -> Vec<Vec<Vec<usize>>> {
    let mut graph: DiGraph<Vec<usize>, ()> = DiGraph::new();
    let mut nodes: HashMap<usize, NodeIndex> = HashMap::new();
    for group in groups {
        let node = graph.add_node(group);
        nodes.extend(graph[node].iter().map(|&piece| (piece, node)));
    }
    for (from, to) in arrows.iter().filter_map(|(from, to)| nodes.get(from).zip(nodes.get(to))) {
        graph.add_edge(*from, *to, ());
    }
    let members = |mut cycle: Vec<NodeIndex>| {
        cycle.sort();
        cycle.into_iter().map(|node| graph[node].clone()).collect()
    };
    // Tarjan's search takes the nodes in their order, and gives what each points to before it.
    petgraph::algo::tarjan_scc(&graph).into_iter().map(members).collect()
}
