//! Which changed code each changed test exercises.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::code::Names;
use super::{Bonds, Followers};
use crate::lang::Shape;
use crate::memo::grouped;
use crate::split::evidence::Evidence;
use crate::split::facts::{Role, module_name};
use crate::split::version::{Version, Words, words_of};

// What each sign that a test belongs with some code is worth.
const USES_NEW_NAME: u32 = 12;
const CALLS_IT: u32 = 4;
/// On top, if no test in that file did before.
const STARTS_TO_CALL_IT: u32 = 3;
const NAMED_AFTER_IT: u32 = 4;
const IS_ITS_FILE: u32 = 4;
const REACHES_IT: u32 = 2;
const SHARES_A_WORD: u32 = 1;

/// A sign that points at more groups than this points at none.
const MOST_GROUPS: usize = 12;
/// More tests of unchanged code than this in one file are one commit.
const MOST_APART: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Sign {
    /// A word in the test.
    Word(String),
    /// A word in the test that is new to its file.
    Novel(String),
    /// A word that the test gains.
    Gained(String),
    /// A part of the test's name.
    Title(String),
    Module(String),
}

/// For each sign, the groups of code that it points at, and how strongly.
type Signs = HashMap<Sign, HashMap<usize, u32>>;

/// The pieces of each set of tests that stands for itself.
fn test_sets(bonds: &Bonds<'_>, followers: &Followers) -> BTreeMap<usize, Vec<usize>> {
    let tests = bonds.with(&[Role::Test, Role::Helper, Role::Data]).filter(|it| !followers.includes(it.0));
    BTreeMap::from_iter(grouped(tests.map(|(piece, _)| (bonds.sets.find(piece), piece))))
}

/// Notes that each test needs the pieces whose new names it uses.
pub(super) fn note_names_used(bonds: &mut Bonds<'_>, names: &Names<'_>, followers: &Followers) {
    for pieces in test_sets(bonds, followers).into_values() {
        note_definers(bonds, names, pieces[0], &words_of_tests(bonds, &pieces));
    }
}

fn note_definers(bonds: &mut Bonds<'_>, names: &Names<'_>, test: usize, words: &Words) -> BTreeSet<usize> {
    let definers = BTreeSet::from_iter(words.iter().filter_map(|word| names.definer(test, word)));
    bonds.needs.extend(definers.iter().map(|&definer| (test, definer)));
    definers
}

/// Returns a piece of each group that has both code and a test.
pub(super) fn bind(
    bonds: &mut Bonds<'_>,
    names: &Names<'_>,
    followers: &Followers,
    evidence: &Evidence,
) -> Vec<usize> {
    let tests = test_sets(bonds, followers);
    let mut code: HashMap<usize, BTreeSet<usize>> = HashMap::new();
    for (piece, _) in bonds.with(&[Role::Code]) {
        code.entry(bonds.sets.find(piece)).or_default().insert(bonds.work.pieces[piece].file);
    }
    let signs = if tests.is_empty() { HashMap::new() } else { signs(bonds, names) };
    let work = bonds.work;
    let is_in_a_new_file = |test: usize| work.file_of(test).delta.old.is_none();
    let (mut chosen, mut guessed, mut needy) = (Vec::new(), Vec::new(), Vec::new());
    for (root, pieces) in tests {
        let mut scores = scores(bonds, names, &signs, &pieces);
        let module = plain(&module_name(bonds.work.path_of(pieces[0]))).replace("test", "");
        let in_its_file = signs.get(&Sign::Module(module));
        scores.retain(|_, score| *score >= REACHES_IT);
        // A package may be imported under another name than its folder's, so one out of sight is the last choice.
        let sees = |&file: &usize| bonds.work.file_of(pieces[0]).sees(&bonds.work.files[file]);
        let is_in_sight = |group: &usize| code.get(group).into_iter().flatten().any(sees);
        if scores.keys().any(is_in_sight) {
            scores.retain(|group, _| is_in_sight(group));
        }
        let is_clear = !scores.is_empty();
        for (group, worth) in in_its_file.into_iter().flatten() {
            if scores.contains_key(group) || in_its_file.is_some_and(|groups| groups.len() == 1) {
                *scores.entry(*group).or_default() += worth;
            }
        }
        let groups =
            |units: &BTreeSet<usize>| BTreeSet::from_iter(units.iter().map(|&it| bonds.sets.find(it)));
        let (mut is_clear, seen) = (is_clear, evidence.of(&pieces));
        if let Some(seen) = seen.as_ref().filter(|seen| !seen.needs.is_empty()) {
            bonds.needs.extend(seen.needs.iter().map(|&unit| (pieces[0], unit)));
            let mut needed = Vec::from_iter(seen.needs.iter().map(|&it| bonds.sets.find(it)));
            needed.sort_by_key(|group| Reverse(scores.get(group).copied()));
            needy.push((root, needed));
            continue;
        } else if seen.as_ref().is_some_and(|it| it.passes_either_way) && is_in_a_new_file(pieces[0]) {
            scores.clear();
        } else if let Some(seen) = seen {
            let (runs, may_run) = (groups(&seen.runs), groups(&seen.may_run));
            scores.retain(|group, _| {
                runs.contains(group) || may_run.contains(group) && !seen.passes_either_way
            });
            if let Some(&only) = runs.first().filter(|_| runs.len() == 1 && !seen.passes_either_way) {
                (scores, is_clear) = ([(only, 0)].into(), true);
            }
        }
        let best = scores.into_iter().rev().max_by_key(|(_, score)| *score).map(|(group, _)| group);
        match best {
            _ if code.contains_key(&root) => chosen.push((root, root)),
            Some(group) if is_clear => chosen.push((root, group)),
            _ => guessed.push((pieces[0], best)),
        }
    }
    // Code that a simpler test needs can be committed with that one. The rest has only this test to prove it.
    needy.sort_by_key(|(_, needed)| needed.len());
    let mut proven = HashSet::new();
    for (test, needed) in needy {
        let unproven = Vec::from_iter(needed.iter().copied().filter(|&group| proven.insert(group)));
        let own = match unproven[..] {
            [] if code.contains_key(&test) => vec![test],
            [] => vec![needed[0]],
            _ => unproven,
        };
        chosen.extend(own.into_iter().map(|group| (test, group)));
    }
    // The name of its file alone ties a test only to code that has no other.
    let tested: HashSet<usize> = chosen.iter().map(|(_, group)| *group).collect();
    let mut orphans: HashMap<usize, Vec<usize>> = HashMap::new();
    for (test, guess) in guessed {
        match guess.filter(|group| !tested.contains(group)) {
            Some(group) => chosen.push((test, group)),
            None => orphans.entry(bonds.work.pieces[test].file).or_default().push(test),
        }
    }
    chosen.iter().for_each(|&(piece, group)| bonds.join(piece, [group]));
    let groups_by_file =
        grouped(chosen.iter().map(|&(test, _)| (work.pieces[test].file, bonds.sets.find(test))));
    for (file, mut tests) in orphans {
        // A new file whose other tests all prove one change is about that change.
        let groups = BTreeSet::from_iter(groups_by_file.get(&file).into_iter().flatten());
        if groups.len() == 1 && is_in_a_new_file(tests[0]) {
            tests.extend(groups);
        } else if tests.len() <= MOST_APART {
            tests.retain(|&it| !bonds.facts[it].is_new);
        }
        tests.windows(2).for_each(|pair| bonds.join(pair[0], [pair[1]]));
    }
    chosen.into_iter().map(|(_, group)| group).collect()
}

/// Scores each group of code as the subject of a test, and notes the new names that the test needs.
fn scores(bonds: &mut Bonds<'_>, names: &Names<'_>, signs: &Signs, pieces: &[usize]) -> BTreeMap<usize, u32> {
    let mut scores: BTreeMap<usize, u32> = BTreeMap::new();
    let (test, words) = (pieces[0], words_of_tests(bonds, pieces));
    for definer in
        note_definers(bonds, names, test, &words).into_iter().filter(|&it| !names.only_relocates(it))
    {
        *scores.entry(bonds.sets.find(definer)).or_default() += USES_NEW_NAME;
    }
    let file = bonds.work.file_of(test);
    let novel = words.iter().filter(|word| file.delta.old.is_some() && !file.old.knows(word));
    let mut shown: HashSet<Sign> = novel.cloned().map(Sign::Novel).collect();
    shown.extend(words.into_iter().map(Sign::Word));
    for facts in pieces.iter().map(|&piece| &bonds.facts[piece]) {
        shown.extend(facts.added().cloned().map(Sign::Gained));
        shown.extend(runs_of(&facts.name).into_iter().map(Sign::Title));
    }
    let telling = shown.iter().filter_map(|sign| signs.get(sign)).filter(|it| it.len() <= MOST_GROUPS);
    telling.flatten().for_each(|(group, worth)| *scores.entry(*group).or_default() += worth);
    scores
}

fn signs(bonds: &Bonds<'_>, names: &Names<'_>) -> Signs {
    let mut signs = Signs::new();
    let mut callers: HashMap<usize, HashMap<String, Vec<usize>>> = HashMap::new();
    for (piece, facts) in bonds.with(&[Role::Code]).filter(|it| !names.only_relocates(it.0)) {
        let (file, group) = (bonds.work.file_of(piece), bonds.sets.find(piece));
        let mut point = |sign: Sign, worth: u32| {
            let known = signs.entry(sign).or_default().entry(group).or_default();
            *known = worth.max(*known);
        };
        point(Sign::Word(facts.name.clone()), CALLS_IT);
        point(Sign::Novel(facts.name.clone()), STARTS_TO_CALL_IT);
        point(Sign::Title(plain(&facts.name)), NAMED_AFTER_IT);
        let module = module_name(&file.delta.path);
        point(Sign::Module(plain(&module)), IS_ITS_FILE);
        // Of code that we cannot read, the file is all that we know.
        if file.new.source.is_none() {
            point(Sign::Word(module), CALLS_IT);
        }
        let news = facts.added().filter(|word| !file.old.knows(word) || facts.parameters.contains(*word));
        news.for_each(|word| point(Sign::Gained(word.clone()), SHARES_A_WORD));
        let callers = callers.entry(bonds.work.pieces[piece].file).or_insert_with(|| callers_in(&file.new));
        let mut reached = Vec::from_iter(facts.new_block);
        for _ in 0..2 {
            let outwards = |&block: &usize| {
                let block = &file.new.blocks[block];
                let few = callers.get(&block.name).filter(|it| it.len() <= MOST_GROUPS);
                few.into_iter().flatten().copied().chain(block.outer)
            };
            reached = reached.iter().flat_map(outwards).collect();
            for name in reached.iter().map(|&block| &file.new.blocks[block].name) {
                point(Sign::Word(name.clone()), REACHES_IT);
                point(Sign::Title(plain(name)), SHARES_A_WORD);
            }
        }
    }
    signs
}

/// For each word, the functions of production code that have it.
fn callers_in(side: &Version) -> HashMap<String, Vec<usize>> {
    let mut callers: HashMap<String, Vec<usize>> = HashMap::new();
    let is_function = |&it: &usize| side.blocks[it].shape == Shape::Function && !side.is_inline_test(it);
    for block in (0..side.blocks.len()).filter(is_function) {
        for word in side.words_of_block(block) {
            callers.entry(word.clone()).or_default().push(block);
        }
    }
    callers
}

fn words_of_tests(bonds: &Bonds<'_>, pieces: &[usize]) -> Words {
    let blocks = BTreeSet::from_iter(
        pieces.iter().filter_map(|&it| Some((bonds.work.pieces[it].file, bonds.facts[it].new_block?))),
    );
    let own =
        pieces.iter().flat_map(|&it| bonds.facts[it].after.iter().chain(&bonds.facts[it].before)).cloned();
    own.chain(blocks.into_iter().flat_map(|(file, block)| words_in(&bonds.work.files[file].new, block)))
        .collect()
}

/// The words of the whole test, and of the helpers and tables in its file that it names or that name it.
fn words_in(side: &Version, own: usize) -> Words {
    let mut words = Words::new();
    let (block, own_words) = (&side.blocks[own], side.words_of_block(own));
    let is_helper = |it: usize| {
        let other = &side.blocks[it];
        matches!(other.shape, Shape::Function | Shape::Other)
            && (!side.has_inline_tests() || side.is_inline_test(it))
    };
    let named = own_words.iter().flat_map(|word| side.named(word, own)).filter(|&it| is_helper(it));
    let is_table = block.shape == Shape::Other && !block.name.is_empty();
    let readers = if is_table { side.readers(block) } else { &[] }.iter().copied();
    named.chain(readers).chain([own]).for_each(|it| words.extend(side.words_of_block(it).iter().cloned()));
    let groups = side.outwards(block.outer);
    groups.for_each(|it| words.extend(words_of(&side.blocks[it].key).map(str::to_owned)));
    words
}

fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// Each run of the words in a name such as `TestGetIP` or `test_total_is_zero`.
fn runs_of(name: &str) -> Vec<String> {
    let words = crate::split::subject::words_in_name(name);
    let runs = |length: usize| words.windows(length).map(<[String]>::concat);
    (1..=4).flat_map(runs).filter(|run| run.len() > 2).collect()
}
