//! The changed lines of production code that can run, and the mutants to try on them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use bstr::ByteSlice;

use crate::change::{Change, Changed, Hunks, Part};
use crate::git::Repo;
use crate::lang::{Item, Mutant, Mutation, Ranges, Source, words_in};

pub(super) struct ChangedLine {
    /// Where its reach is looked up.
    pub(super) places: Vec<Range<usize>>,
    /// No test is asked to guard it: it is dull, or its function was only moved or laid out anew.
    pub(super) is_spared: bool,
    pub(super) is_for_another_system: bool,
}

pub(super) struct ChangedCode<'c> {
    pub(super) source: &'c Source,
    pub(super) lines: BTreeMap<usize, ChangedLine>,
    pub(super) mutants: Vec<Mutant<'c>>,
    /// The lines whose mutant takes back other lines too, and so says nothing of them alone.
    pub(super) undone_with_others: BTreeSet<usize>,
    items: Vec<(RangeInclusive<usize>, Item)>,
}

/// What the change took from production code.
pub(super) struct Before {
    /// The name and the form of each function and constant.
    items: HashSet<(String, String)>,
    removed_names: BTreeSet<String>,
}

impl Before {
    pub(super) fn of(change: &Change) -> Self {
        let forms = |source: &Source| {
            Vec::from_iter(source.items().into_iter().map(|it| (it.name, source.form(&it.range))))
        };
        let sources = change.edits(Part::Production).filter_map(|file| file.old.as_ref());
        Self {
            items: sources.flat_map(|it| it.briefly(forms)).collect(),
            removed_names: change.removed_names(),
        }
    }
}

/// The lines at the tip that are new, and have production code.
pub(super) fn new_lines(repo: &Repo, file: &Changed) -> Result<BTreeSet<usize>> {
    let written =
        BTreeSet::from_iter(file.line_hunks(repo)?.into_iter().flat_map(|hunk| hunk.new).map(|at| at + 1));
    Ok(file.production_lines(repo)?.into_iter().flatten().filter(|line| written.contains(line)).collect())
}

fn items_of(source: &Source) -> Vec<(RangeInclusive<usize>, Item)> {
    let items = source.briefly(Source::items).into_iter();
    items.map(|it| (source.line_at(it.range.start)..=source.line_at(it.range.end), it)).collect()
}

/// Where each line starts, and then where the last ends.
fn offsets(source: &Source) -> Vec<usize> {
    let lengths = source.bytes().lines_with_terminator().map(<[u8]>::len);
    [0].into_iter()
        .chain(lengths.scan(0, |sum, length| Some(*sum + length).inspect(|it| *sum = *it)))
        .collect()
}

impl<'c> ChangedCode<'c> {
    pub(super) fn new(repo: &Repo, file: &Changed, source: &'c Source, before: &Before) -> Result<Self> {
        let (new, items) = (new_lines(repo, file)?, items_of(source));
        let is_old = |source: &Source, item: &Item| {
            before.items.contains(&(item.name.clone(), source.form(&item.range)))
        };
        let edited = items.iter().filter(|(lines, _)| new.range(lines.clone()).next().is_some());
        let (moved, changed): (Vec<_>, Vec<_>) =
            source.briefly(|source| edited.partition(|(_, it)| is_old(source, it)));
        // Two items may share a line, and the head of a line may belong to none.
        let is_moved = |line: &usize| {
            moved.iter().any(|it| it.0.contains(line)) && !changed.iter().any(|it| it.0.contains(line))
        };
        let mutations =
            source.mutations(&Vec::from_iter(new.iter().filter(|it| !is_moved(it)).map(|it| *it..=*it)));
        let mut places = source.code_lines();
        places.retain(|line, _| new.contains(line));
        for mutation in &mutations {
            places.entry(mutation.line).or_insert_with(|| vec![mutation.range.clone()]);
        }
        let dull = source.dull_places(places.values().map(|it| it[0].start));
        let mutated = BTreeSet::from_iter(mutations.iter().map(|it| it.line));
        let foreign = Ranges::new(source.for_other_platforms());
        let line = |(number, places): (usize, Vec<Range<usize>>)| {
            let is_spared =
                is_moved(&number) || dull.contains(&places[0].start) && !mutated.contains(&number);
            let is_for_another_system = places.iter().all(|place| foreign.cover(place));
            (number, ChangedLine { places, is_spared, is_for_another_system })
        };
        let lines = places.into_iter().map(line).collect();
        let mutants = mutations.into_iter().map(|mutation| Mutant { source, mutation }).collect();
        let mut code = Self { source, lines, mutants, undone_with_others: BTreeSet::new(), items };
        file.old.iter().for_each(|old| code.add_undoings(old, &mutated, before));
        Ok(code)
    }

    /// The function or the constant that has a line.
    pub(super) fn item_at(&self, line: usize) -> Option<&(RangeInclusive<usize>, Item)> {
        self.items.iter().find(|(lines, _)| lines.contains(&line))
    }

    pub(super) fn text_of(&self, line: usize) -> String {
        let text = self.source.bytes().lines().nth(line - 1).unwrap_or_default();
        text.to_str_lossy().trim().chars().take(80).collect()
    }

    /// Where an edit has no mutant, and nor has the rest of its function, the old code is put back as one.
    fn add_undoings(&mut self, old: &Source, mutated: &BTreeSet<usize>, before: &Before) {
        let (source, old_items, old_lines) = (self.source, items_of(old), old.code_lines());
        let (starts, old_starts) = (offsets(source), offsets(old));
        for hunk in Hunks::between(old.bytes(), &[], source.bytes(), &[]).list {
            let own = self.lines.range(hunk.new.start + 1..hunk.new.end + 1).filter(|(_, it)| !it.is_spared);
            let own = Vec::from_iter(own.map(|(line, _)| *line));
            let was = &old.bytes()[old_starts[hunk.old.start]..old_starts[hunk.old.end]];
            let around = match own.first() {
                Some(first) => self.item_at(*first).map_or(*first..=own[own.len() - 1], |it| it.0.clone()),
                None => {
                    // Code that is taken out counts only in a function that stays, and now does something else.
                    let lost = old_lines
                        .range(hunk.old.start + 1..hunk.old.end + 1)
                        .map(|(line, it)| (*line, it[0].start));
                    let (lost, dull) = (lost.clone(), old.dull_places(lost.map(|it| it.1)));
                    let Some((line, _)) = lost.into_iter().find(|it| !dull.contains(&it.1)) else { continue };
                    let function = old_items.iter().find(|(lines, _)| lines.contains(&line));
                    let now =
                        self.items.iter().find(|(_, it)| function.is_some_and(|was| was.1.key == it.key));
                    let is_changed = |it: &Item| {
                        !before
                            .items
                            .contains(&(it.name.clone(), source.briefly(|source| source.form(&it.range))))
                    };
                    let Some((lines, _)) = now.filter(|it| is_changed(&it.1)) else { continue };
                    lines.clone()
                }
            };
            let needs_old_names =
                words_in(&was.to_str_lossy()).any(|word| before.removed_names.contains(word));
            if needs_old_names || mutated.range(around.clone()).next().is_some() {
                continue;
            }
            let (mut range, mut to) =
                (starts[hunk.new.start]..starts[hunk.new.end], was.to_str_lossy().into_owned());
            if !range.is_empty() {
                range.end = range.start + source.bytes()[range.clone()].trim_ascii_end().len();
                to.truncate(to.trim_end().len());
            }
            let line = own.first().copied().unwrap_or((hunk.new.start + 1).min(*around.end()));
            let mutant = Mutant {
                source,
                mutation: Mutation { range, line, to, in_function: false, is_undoing: true },
            };
            let undone = Source::parse(&source.path, mutant.bytes()).filter(|it| it.first_error().is_none());
            if undone.is_some_and(|it| it.production_form() != source.production_form()) {
                self.undone_with_others.extend((own.len() != 1).then_some(line));
                self.mutants.push(mutant);
            }
        }
    }
}
