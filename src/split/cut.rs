//! Cutting one file's edits into what can be committed apart.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::facts::is_changelog;
use super::version::{IMPORT_KEYWORDS, Version, Words};
use crate::change::{Hunk, Hunks};
use crate::lang::{Block, Shape};

/// Hunks are named by their places in the file's list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Cut {
    /// All of a file that has no lines to choose from.
    Whole,
    Rename,
    Mode,
    Lines(usize),
    /// What is left of a new group of tests without its members: its first lines and its last.
    Frame(Vec<usize>),
    /// One name that an import or an export gains, by its bytes in the new version.
    Entry {
        hunk: usize,
        bytes: Range<usize>,
    },
}

pub(super) fn cut(path: &Path, old: &Version, new: &Version) -> (Vec<Hunk>, Vec<Cut>) {
    let found = Hunks::between(&old.bytes, &old.blocks, &new.bytes, &new.blocks).list;
    if is_changelog(path) && new.source.is_none() {
        let entries = Vec::from_iter(found.into_iter().flat_map(|hunk| entries_of(new, hunk)));
        let cuts = (0..entries.len()).map(Cut::Lines).collect();
        return (entries, cuts);
    }
    let mut cutter = Cutter { old, new, list: Vec::new(), cuts: Vec::new() };
    let mut rest = &found[..];
    while let [first, ..] = rest {
        let taken = cutter.listing(rest).unwrap_or_else(|| {
            let (hunk, count) = match rest {
                [_, next, ..] if cutter.is_comma_for(first, next) => {
                    (Hunk { old: first.old.start..next.old.end, new: first.new.start..next.new.end }, 2)
                }
                _ => (first.clone(), 1),
            };
            cutter.unpair(hunk).into_iter().for_each(|hunk| cutter.open(hunk));
            count
        });
        rest = &rest[taken..];
    }
    (cutter.list, cutter.cuts)
}

/// Cuts what a changelog gains into its entries, each with the heading above it. A release stays whole.
fn entries_of(new: &Version, hunk: Hunk) -> Vec<Hunk> {
    static RELEASE: LazyLock<Regex> = crate::pattern!(r"(?m)^(#+ |[Vv]ersion )?\W*v?\d+\.\d");
    let is_entry = |&line: &usize| matches!(new.text(&(line..line + 1)), [b'-' | b'*', b' ', ..]);
    if !hunk.old.is_empty() || RELEASE.is_match(&new.code(&hunk.new)) {
        return vec![hunk];
    }
    let bounds = Vec::from_iter(
        [hunk.new.start].into_iter().chain(hunk.new.clone().filter(is_entry).skip(1)).chain([hunk.new.end]),
    );
    bounds.windows(2).map(|pair| Hunk { old: hunk.old.clone(), new: pair[0]..pair[1] }).collect()
}

struct Cutter<'v> {
    old: &'v Version,
    new: &'v Version,
    list: Vec<Hunk>,
    cuts: Vec<Cut>,
}

impl Cutter<'_> {
    fn add(&mut self, hunk: Hunk) -> usize {
        self.list.push(hunk);
        self.list.len() - 1
    }

    /// Whether `hunk` only adds or drops the comma that the list's member in `next` needs.
    fn is_comma_for(&self, hunk: &Hunk, next: &Hunk) -> bool {
        let (old, new) = (self.old.code(&hunk.old), self.new.code(&hunk.new));
        hunk.new.end == next.new.start
            && old.trim_end().trim_end_matches(',') == new.trim_end().trim_end_matches(',')
    }

    /// Cuts a hunk in two where one declaration goes and an unrelated one takes its place.
    fn unpair(&self, hunk: Hunk) -> Vec<Hunk> {
        let only_in = |side: &'_ Version, lines: &Range<usize>, other: &Version| {
            let block = &side.blocks[side.owner(lines)?];
            let is_whole = lines.start <= block.lines.start && block.lines.end <= lines.end;
            let is_named = !block.name.is_empty() || matches!(block.shape, Shape::Listing(_));
            (is_whole && is_named && other.find(block).is_none()).then(|| block.clone())
        };
        let Some((gone, come)) =
            only_in(self.old, &hunk.old, self.new).zip(only_in(self.new, &hunk.new, self.old))
        else {
            return vec![hunk];
        };
        let (before, after) = (self.old.words(&hunk.old), self.new.words(&hunk.new));
        let is_akin = match gone.shape {
            Shape::Listing(_) => {
                let mut shared =
                    before.intersection(&after).filter(|word| !IMPORT_KEYWORDS.contains(&word.as_str()));
                Block::family(&gone.key) == Block::family(&come.key) || shared.next().is_some()
            }
            _ => gone.name == come.name || 2 * (&before & &after).len() >= (&before | &after).len(),
        };
        if is_akin {
            return vec![hunk];
        }
        let Hunk { old, new } = hunk;
        vec![Hunk { old: old.clone(), new: new.start..new.start }, Hunk { old: old.end..old.end, new }]
    }

    /// Cuts a listing that gains several names and loses none. Returns how many hunks were in it.
    fn listing(&mut self, hunks: &[Hunk]) -> Option<usize> {
        let block = &self.new.blocks[self.new.owner(&hunks[0].new)?];
        let Shape::Listing(entries) = &block.shape else { return None };
        let count = hunks.iter().take_while(|hunk| hunk.new.start < block.lines.end).count();
        let (first, last) = (&hunks[0], &hunks[count.checked_sub(1)?]);
        let above = first.new.start.saturating_sub(block.lines.start);
        let below = block.lines.end.saturating_sub(last.new.end);
        let whole = Hunk {
            old: first.old.start.checked_sub(above)?..last.old.end + below,
            new: first.new.start - above..last.new.end + below,
        };
        let before = self.old.words(&whole.old);
        let gained: Vec<&Range<usize>> =
            entries.iter().filter(|it| is_gained(self.new, it, &before)).collect();
        let is_apart =
            self.list.last().is_none_or(|it| it.new.end <= whole.new.start && it.old.end <= whole.old.start);
        if gained.len() < 2 || !is_apart || !before.is_subset(&self.new.words(&whole.new)) {
            return None;
        }
        let hunk = self.add(whole);
        self.cuts.extend(gained.into_iter().map(|bytes| Cut::Entry { hunk, bytes: bytes.clone() }));
        Some(count)
    }

    /// Adds a hunk as one cut, or a cut for each member of a new group of tests, so that each can go with its code.
    fn open(&mut self, hunk: Hunk) {
        let inside = self.new.starting_in(&hunk.new);
        let is_group = |&&block: &&usize| {
            let block = &self.new.blocks[block];
            block.shape == Shape::Container && block.lines.end <= hunk.new.end && hunk.old.is_empty()
        };
        let Some(&group) = inside.first().filter(is_group).filter(|_| self.new.tests_in(&hunk.new).len() > 1)
        else {
            let at = self.add(hunk);
            return self.cuts.push(Cut::Lines(at));
        };
        let members = inside.iter().map(|&it| &self.new.blocks[it]).filter(|it| it.outer == Some(group));
        let members: Vec<Range<usize>> = members.map(|member| member.lines.clone()).collect();
        let part = |new: Range<usize>| Hunk { old: hunk.old.clone(), new };
        let mut done = members.first().map_or(hunk.new.end, |first| first.start);
        let (mut frame, place) = (vec![self.add(part(hunk.new.start..done))], self.cuts.len());
        for member in members {
            if member.end > done {
                self.open(part(done..member.end));
                done = member.end;
            }
        }
        frame.extend((done < hunk.new.end).then(|| self.add(part(done..hunk.new.end))));
        self.cuts.insert(place, Cut::Frame(frame));
    }
}

fn is_gained(new: &Version, entry: &Range<usize>, before: &Words) -> bool {
    !new.words_of_entry(entry).is_subset(before)
}

/// The new text of a listing's hunk, with only some of the entries that it gains.
pub(super) fn with_entries(old: &Version, new: &Version, hunk: &Hunk, chosen: &[&Range<usize>]) -> Vec<u8> {
    let before = old.words(&hunk.old);
    let is_kept = |entry: &Range<usize>| chosen.contains(&entry) || !is_gained(new, entry, &before);
    let span = new.span(&hunk.new);
    let shape = new.owner(&hunk.new).map(|block| &new.blocks[block].shape);
    let Some(Shape::Listing(entries)) = shape else { return new.bytes[span].to_vec() };
    let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
        return new.bytes[span].to_vec();
    };
    let mut text = new.bytes[span.start..first.start].to_vec();
    let mut gap: &[u8] = b"";
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| is_kept(entry)) {
        text.extend([gap, &new.bytes[entry.clone()]].concat());
        gap = entries.get(index + 1).map_or(b"", |next| &new.bytes[entry.end..next.start]);
    }
    text.extend(&new.bytes[last.end..span.end]);
    text
}
