//! Which change a document or a comment describes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{Bonds, Followers};
use crate::memo::grouped;
use crate::split::facts::{Role, is_changelog, module_name};
use crate::split::subject::words_in_name;
use crate::split::version::words_of;

// What a word is worth that the text gains, and that only one group of code has.
const NEW_NAME: u32 = 4;
const EDITED_NAME: u32 = 3;
const ITS_FILE: u32 = 2;
const OTHER_WORD: u32 = 1;
/// Below this, text describes no code. A changelog is always about some change, and needs less.
const CLEAR: u32 = 3;
const CLEAR_IN_A_CHANGELOG: u32 = 2;
/// A file with more edits than this, few of which describe code, was itself the work.
const MOST_EDITS: usize = 4;

/// For each word, its worth to each group that has it.
type Vocabulary = HashMap<String, BTreeMap<usize, u32>>;

pub(super) fn bind(bonds: &mut Bonds<'_>, followers: &Followers) {
    let (work, facts) = (bonds.work, bonds.facts);
    bind_comments(bonds);
    let (vocabulary, leading) = (vocabulary(bonds), bonds.leading_roles());
    let loose = bonds
        .with(&[Role::Docs])
        .filter(|(it, _)| !followers.includes(*it) && leading[&bonds.sets.find(*it)] == Role::Docs);
    let by_file = BTreeMap::from_iter(grouped(loose.map(|(it, _)| (work.pieces[it].file, it))));
    let code = Vec::from_iter(leading.iter().filter(|(_, role)| **role == Role::Code).map(|(root, _)| *root));
    for (file, pieces) in by_file {
        let (file, is_log) = (&work.files[file], is_changelog(&work.files[file].delta.path));
        let title = Vec::from_iter(
            words_in_name(&module_name(&file.delta.path)).into_iter().filter(|_| file.new.source.is_none()),
        );
        let least = if is_log { CLEAR_IN_A_CHANGELOG } else { CLEAR };
        let described = |&piece: &usize| {
            let text = &facts[piece].prose;
            let found =
                subject(&vocabulary, text.iter().chain(title.iter().filter(|_| text.len() > 2)), least);
            found.or(code
                .first()
                .copied()
                .filter(|_| is_log && code.len() == 1 && facts[piece].leaving.is_empty()))
        };
        let subjects = Vec::from_iter(pieces.iter().map(described));
        let found = Vec::from_iter(subjects.iter().flatten().copied());
        if !is_log && pieces.len() > MOST_EDITS && 3 * found.len() < pieces.len() {
            continue;
        }
        let is_one_subject =
            !is_log && 2 * found.len() >= pieces.len() && found.iter().all(|it| *it == found[0]);
        for (piece, subject) in pieces.into_iter().zip(subjects) {
            bonds.join(piece, subject.or(found.first().copied().filter(|_| is_one_subject)));
        }
    }
}

/// Joins a comment with the edits of its declaration, or else of the one around that.
fn bind_comments(bonds: &mut Bonds<'_>) {
    let work = bonds.work;
    let edited: HashMap<_, _> = (bonds.with(&[Role::Code, Role::Test]))
        .filter_map(|(piece, facts)| Some(((work.pieces[piece].file, facts.new_block?), piece)))
        .collect();
    for (piece, facts) in bonds.with(&[Role::Docs]) {
        let mut around = work.file_of(piece).new.outwards(facts.new_block);
        bonds.join(piece, around.find_map(|it| edited.get(&(work.pieces[piece].file, it))).copied());
    }
}

fn vocabulary(bonds: &Bonds<'_>) -> Vocabulary {
    let (mut all, leading) = (Vocabulary::new(), bonds.leading_roles());
    for (piece, facts) in bonds.with(&[Role::Code, Role::Test, Role::Import]) {
        let (file, group) = (bonds.work.file_of(piece), bonds.sets.find(piece));
        let mut add = |word: &str, worth: u32| {
            if word.len() > 2 && leading[&group] == Role::Code {
                let known = all.entry(stem(word)).or_default().entry(group).or_default();
                *known = worth.max(*known);
            }
        };
        facts.prose.iter().filter(|word| !file.old.knows(word)).for_each(|word| add(word, OTHER_WORD));
        words_in_name(&facts.name).iter().for_each(|word| add(word, OTHER_WORD));
        if facts.role == Role::Code {
            facts
                .defines
                .iter()
                .chain(&facts.undefines)
                .chain(&facts.parameters)
                .for_each(|name| add(name, NEW_NAME));
            let around = file.new.outwards(facts.new_block).map(|it| &file.new.blocks[it].name);
            around.zip([EDITED_NAME, ITS_FILE]).for_each(|(name, worth)| add(name, worth));
            add(
                module_name(&file.delta.path).trim_matches('_'),
                if file.delta.old.is_none() { NEW_NAME } else { ITS_FILE },
            );
        }
    }
    all
}

/// The one group that these words point at most.
fn subject<'w>(
    vocabulary: &Vocabulary,
    words: impl Iterator<Item = &'w String>,
    least: u32,
) -> Option<usize> {
    static COMMON: LazyLock<Regex> = crate::pattern!(
        r"^(the|and|for|with|not|are|that|thi|from|when|now|can|use|new|add|fix|all|any|set|get|has|ha|was|wa|one|only|test|into|but|it|you|will|should|return|value)$"
    );
    let mut scores: BTreeMap<usize, u32> = BTreeMap::new();
    let words: HashSet<String> = words.flat_map(|word| words_of(word)).map(stem).collect();
    for groups in words.iter().filter(|word| !COMMON.is_match(word)).filter_map(|word| vocabulary.get(word)) {
        let mut ranked = Vec::from_iter(groups.iter().map(|(group, worth)| (*worth, *group)));
        ranked.sort_unstable();
        // A word that others have too counts only for what it is worth beyond them.
        if let Some((worth, group)) = ranked.pop() {
            *scores.entry(group).or_default() += worth - ranked.last().map_or(0, |next| next.0);
        }
    }
    let mut ranked = Vec::from_iter(scores.into_iter().map(|(group, score)| (score, group)));
    ranked.sort_unstable();
    let (score, group) = ranked.pop()?;
    (score >= least && ranked.last().is_none_or(|next| next.0 < score)).then_some(group)
}

fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    word.strip_suffix('s').unwrap_or(&word).to_owned()
}
