//! Code with no test of its own shows less of its purpose, so weaker signs bind it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::code::{Names, reliances};
use super::{Bonds, Followers};
use crate::memo::grouped;
use crate::split::evidence::Evidence;
use crate::split::facts::{Facts, Role};

/// More untested changes than this in one file are one piece of work.
const MOST_APART: usize = 2;
/// An edit that gains and loses at most this many words may be mechanical.
const MOST_WORDS: usize = 6;
/// Such an edit counts as mechanical if it is made in this many places.
const FEWEST_PLACES: usize = 3;
/// Unrelated fixes share these by chance.
const COMMON: &str = "None True False and else false if in is len let nil not null or return self this true";

/// Joins untested code by the weaker signs. `tested` holds a piece of each group that has a test.
pub(super) fn bind(
    bonds: &mut Bonds<'_>,
    names: &Names<'_>,
    followers: &Followers,
    evidence: &Evidence,
    tested: &[usize],
) {
    let mut tested: HashSet<usize> = tested.iter().map(|&piece| bonds.sets.find(piece)).collect();
    let code: Vec<(usize, &Facts)> = bonds
        .with(&[Role::Code])
        .filter(|it| !followers.includes(it.0) && !names.only_relocates(it.0))
        .collect();
    let mut pairs = sweeps(bonds, &code);
    pairs.extend(same_edits(bonds, followers));
    for &(piece, facts) in &code {
        pairs.extend(facts.added().filter_map(|word| Some((piece, names.editor(piece, word)?))));
    }
    for &(piece, _) in &code {
        let file = bonds.work.file_of(piece);
        let is_tested = tested.contains(&bonds.sets.find(piece));
        pairs.extend((file.delta.is_rename() && !is_tested).then_some((piece, file.pieces.start)));
    }
    pairs.retain(|&(_, other)| !names.only_relocates(other) || bonds.work.file_of(other).delta.is_rename());
    join_pairs(bonds, &mut tested, pairs);
    let pairs = run_by_one_group(bonds, evidence, &tested);
    join_pairs(bonds, &mut tested, pairs);
    let pairs = callers_and_callees(bonds, names);
    join_pairs(bonds, &mut tested, pairs);
    let untested = code.iter().map(|it| it.0).filter(|&it| !tested.contains(&bonds.sets.find(it)));
    let by_file =
        BTreeMap::from_iter(grouped(untested.map(|it| (bonds.work.pieces[it].file, bonds.sets.find(it)))));
    for roots in by_file.into_values().filter(|roots| BTreeSet::from_iter(roots).len() > MOST_APART) {
        bonds.join(roots[0], roots);
    }
}

/// Two groups that each have a test are never tied together.
fn join_pairs(bonds: &mut Bonds<'_>, tested: &mut HashSet<usize>, pairs: Vec<(usize, usize)>) {
    for (one, other) in pairs {
        let roots = [one, other].map(|piece| bonds.sets.find(piece));
        let with_tests = roots.iter().filter(|root| tested.contains(root)).count();
        if with_tests < 2 {
            bonds.join(one, [other]);
            tested.extend((with_tests == 1).then(|| bonds.sets.find(one)));
        }
    }
}

/// Pairs code with the one group whose tests run it, if that has code in the same file.
fn run_by_one_group(bonds: &Bonds<'_>, evidence: &Evidence, tested: &HashSet<usize>) -> Vec<(usize, usize)> {
    let files: HashSet<_> =
        bonds.with(&[Role::Code]).map(|(it, _)| (bonds.sets.find(it), bonds.work.pieces[it].file)).collect();
    let mut runners: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for (group, seen) in evidence.tests.iter().map(|(&test, seen)| (bonds.sets.find(test), seen)) {
        for &unit in seen
            .runs
            .iter()
            .filter(|&&it| tested.contains(&group) && files.contains(&(group, bonds.work.pieces[it].file)))
        {
            runners.entry(unit).or_default().insert(group);
        }
    }
    runners
        .into_iter()
        .filter(|(_, groups)| groups.len() == 1)
        .filter_map(|(unit, groups)| Some((unit, *groups.first()?)))
        .collect()
}

/// Pairs code with the edits in its own file to what its declaration names.
fn callers_and_callees(bonds: &Bonds<'_>, names: &Names<'_>) -> Vec<(usize, usize)> {
    let is_code = |piece: usize| bonds.facts[piece].role == Role::Code && !names.only_relocates(piece);
    let file = |piece: usize| bonds.work.pieces[piece].file;
    let mut pairs = reliances(bonds, names);
    pairs.retain(|&(user, used)| is_code(user) && is_code(used) && file(user) == file(used));
    pairs
}

/// Pairs of pieces of any kind that gain and lose the very same words, or that gain the same version number.
fn same_edits(bonds: &Bonds<'_>, followers: &Followers) -> Vec<(usize, usize)> {
    let (mut edits, mut versions) = (BTreeMap::<_, Vec<usize>>::new(), BTreeMap::<_, Vec<usize>>::new());
    for (piece, facts) in bonds.facts.iter().enumerate().filter(|it| !followers.includes(it.0)) {
        let edit = (Vec::from_iter(&facts.prose), Vec::from_iter(facts.dropped()));
        if edit.0.iter().chain(&edit.1).any(is_telling) && (facts.role != Role::Test || !facts.is_new) {
            edits.entry(edit).or_default().push(piece);
        }
        let is_version =
            |word: &&String| word.matches('.').count() >= if facts.role == Role::Code { 2 } else { 1 };
        for version in
            facts.prose.iter().filter(is_version).filter(|_| {
                !facts.in_tests && facts.prose.iter().filter(is_version).nth(MOST_WORDS).is_none()
            })
        {
            versions.entry(version).or_default().push(piece);
        }
    }
    let is_sweep = |pieces: &Vec<usize>| {
        pieces.len() >= FEWEST_PLACES
            || pieces.iter().all(|&it| bonds.work.file_of(pieces[0]).pieces.contains(&it))
    };
    let all = edits.into_values().filter(is_sweep).chain(versions.into_values());
    all.flat_map(|pieces| Vec::from_iter(pieces.windows(2).map(|pair| (pair[0], pair[1])))).collect()
}

fn is_telling(word: &&String) -> bool {
    word.len() > 1
        && !word.starts_with(|it: char| it.is_ascii_digit())
        && !COMMON.split(' ').any(|it| it == *word)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sweep<'w> {
    Gains(&'w str),
    Loses(&'w str),
    Types,
    /// Methods of one name in one file, which implement the same thing.
    Namesakes(usize, &'w str),
}

/// Pairs of pieces that are one edit made in several places.
fn sweeps(bonds: &Bonds<'_>, code: &[(usize, &Facts)]) -> Vec<(usize, usize)> {
    let mut places: BTreeMap<Sweep<'_>, Vec<usize>> = BTreeMap::new();
    for &(piece, facts) in code {
        let mut sweeps = Vec::from_iter(facts.is_typing.then_some(Sweep::Types));
        if facts.added().chain(facts.dropped()).count() <= MOST_WORDS && !facts.is_new {
            sweeps.extend(facts.added().filter(is_telling).map(|word| Sweep::Gains(word)));
            sweeps.extend(facts.dropped().filter(is_telling).map(|word| Sweep::Loses(word)));
        }
        if !facts.name.is_empty() && !["__init__", "constructor", "new"].contains(&facts.name.as_str()) {
            sweeps.push(Sweep::Namesakes(bonds.work.pieces[piece].file, &facts.name));
        }
        sweeps.into_iter().for_each(|sweep| places.entry(sweep).or_default().push(piece));
    }
    places.retain(|sweep, pieces| {
        matches!(sweep, Sweep::Types | Sweep::Namesakes(..)) || pieces.len() >= FEWEST_PLACES
    });
    places.values().flat_map(|pieces| pieces.windows(2).map(|pair| (pair[0], pair[1]))).collect()
}
