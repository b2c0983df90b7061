//! Which pieces belong in one commit, and in which order the commits come.

mod code;
mod exercise;
mod followers;
mod leaders;
mod untested;

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;

pub(super) use self::followers::Followers;
use super::facts::{Facts, Role};
use super::work::Work;

/// Groups and orders the pieces. Followers are returned apart, since their places depend on the order.
pub(super) fn group(work: &Work, facts: &[Facts]) -> (Vec<Vec<usize>>, Followers) {
    let mut bonds = Bonds { work, facts, sets: UnionFind::new(facts.len()), needs: Vec::new() };
    let names = code::Names::new(work, facts);
    code::bind(&mut bonds, &names);
    let followers = Followers::find(&mut bonds, &names);
    let tested = exercise::bind(&mut bonds, &names, &followers);
    untested::bind(&mut bonds, &names, &tested);
    bonds.gather_the_rest(&followers);
    (bonds.in_order(&followers, &code::reliances(&bonds, &names)), followers)
}

struct Bonds<'w> {
    work: &'w Work,
    facts: &'w [Facts],
    sets: UnionFind<usize>,
    /// The first piece cannot come before the second.
    needs: Vec<(usize, usize)>,
}

impl<'w> Bonds<'w> {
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

    /// Joins all documents in one group, all layout in another, and settings and fixtures by their folders.
    fn gather_the_rest(&mut self, followers: &Followers) {
        let (work, roots) = (self.work, self.sets.clone().into_labeling());
        let mut leading: HashMap<usize, Role> = HashMap::new();
        for (root, facts) in roots.iter().zip(self.facts) {
            leading.entry(*root).and_modify(|role| *role = facts.role.min(*role)).or_insert(facts.role);
        }
        self.join_by(|piece, facts| {
            let path = work.path_of(piece);
            match facts.role {
                role if followers.includes(piece) || leading[&roots[piece]] != role => None,
                Role::Docs | Role::Style => Some((facts.role, None)),
                Role::Settings | Role::Data => {
                    Some((facts.role, path.parent().filter(|it| *it != "").or(Some(path))))
                }
                _ => None,
            }
        });
    }

    /// Orders the groups, and merges those that need each other. `reliances` only decide the order, where they can.
    fn in_order(&self, followers: &Followers, reliances: &[(usize, usize)]) -> Vec<Vec<usize>> {
        let mut sets: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for piece in (0..self.facts.len()).filter(|&piece| !followers.includes(piece)) {
            sets.entry(self.sets.find(piece)).or_default().push(piece);
        }
        let mut sets: Vec<Vec<usize>> = sets.into_values().collect();
        sets.sort_by_cached_key(|set| set.iter().map(|&piece| (self.facts[piece].role, piece)).min());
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
