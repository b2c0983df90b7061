//! Code with no test of its own shows less of its purpose, so weaker signs bind it.

use std::collections::{BTreeMap, HashSet};

use super::Bonds;
use super::code::Names;
use crate::split::facts::{Facts, Role};

/// An edit that gains and loses at most this many words may be mechanical.
const MOST_WORDS: usize = 6;
/// Such an edit counts as mechanical if it is made in this many places.
const FEWEST_PLACES: usize = 3;
/// Unrelated fixes share these by chance.
const COMMON: &str = "None True False and else false if in is len let nil not null or return self this true";

/// Joins untested code by the weaker signs. `tested` holds a piece of each group that has a test.
pub(super) fn bind(bonds: &mut Bonds<'_>, names: &Names<'_>, tested: &[usize]) {
    let mut tested: HashSet<usize> = tested.iter().map(|&piece| bonds.sets.find(piece)).collect();
    let code: Vec<(usize, &Facts)> = bonds.with(&[Role::Code]).collect();
    let mut pairs = sweeps(bonds, &code);
    for &(piece, facts) in &code {
        pairs.extend(facts.added().filter_map(|word| Some((piece, names.editor(piece, word)?))));
    }
    for &(piece, _) in &code {
        let file = bonds.work.file_of(piece);
        let is_tested = tested.contains(&bonds.sets.find(piece));
        pairs.extend((file.delta.is_rename() && !is_tested).then_some((piece, file.pieces.start)));
    }
    // Two groups that each have a test are never tied together.
    for (one, other) in pairs {
        let roots = [one, other].map(|piece| bonds.sets.find(piece));
        let with_tests = roots.iter().filter(|root| tested.contains(root)).count();
        if with_tests < 2 {
            bonds.join(one, [other]);
            tested.extend((with_tests == 1).then(|| bonds.sets.find(one)));
        }
    }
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
    let is_telling = |word: &&String| {
        word.len() > 1 && word.starts_with(char::is_alphabetic) && !COMMON.split(' ').any(|it| it == *word)
    };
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
