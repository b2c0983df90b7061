//! The difference between two versions of a file, cut so that no hunk holds two declarations.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use crate::git::{Delta, Repo};
use crate::lang::{Block, Source};

/// Lines, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hunk {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

pub(crate) struct Hunks {
    old: Vec<Vec<u8>>,
    new: Vec<Vec<u8>>,
    pub(crate) list: Vec<Hunk>,
}

/// A line, and the key of the block that it belongs to. Lines match only within the same block.
type Owned<'a> = (&'a str, &'a [u8]);

/// Where a line of the base stands at the tip. One that is gone is where the next is.
pub(crate) fn place_at_tip(
    repo: &Repo,
    deltas: &[Delta],
    path: &Path,
    line: Option<usize>,
) -> Result<(PathBuf, Option<usize>)> {
    let Some(delta) = deltas.iter().find(|it| it.old.is_some() && it.old_path == path) else {
        return Ok((path.to_owned(), line));
    };
    let (Some(line), Some(old), Some(new)) = (line, repo.content(delta.old)?, repo.content(delta.new)?)
    else {
        return Ok((delta.path.clone(), None));
    };
    let hunks = Hunks::between(&old, &[], &new, &[]).list;
    let moved =
        hunks.iter().rfind(|hunk| hunk.old.start < line).map_or(line, |hunk| match line > hunk.old.end {
            true => line - hunk.old.end + hunk.new.end,
            false => hunk.new.start + (line - hunk.old.start).min(hunk.new.len().max(1)),
        });
    Ok((delta.path.clone(), Some(moved.min(new.lines().count().max(1)))))
}

impl Hunks {
    pub(crate) fn new(path: &Path, old: &[u8], new: &[u8]) -> Self {
        let [old_blocks, new_blocks] = [old, new]
            .map(|bytes| Source::parse(path, bytes.to_vec()).map(|it| it.blocks()).unwrap_or_default());
        Self::between(old, &old_blocks, new, &new_blocks)
    }

    pub(crate) fn between(old: &[u8], old_blocks: &[Block], new: &[u8], new_blocks: &[Block]) -> Self {
        let (before, after) = (owned(old, old_blocks, new_blocks), owned(new, new_blocks, old_blocks));
        let mut list: Vec<Hunk> = Vec::new();
        for whole in differences(&before, &after) {
            for hunk in cut(&whole, &before, &after) {
                let is_blank = |hunk: &Hunk| {
                    let mut lines = before[hunk.old.clone()].iter().chain(&after[hunk.new.clone()]);
                    lines.all(|it| it.1.trim().is_empty())
                };
                match list.last_mut() {
                    Some(last) if last.new.end == hunk.new.start && (is_blank(last) || is_blank(&hunk)) => {
                        (last.old.end, last.new.end) = (hunk.old.end, hunk.new.end);
                    }
                    _ => list.push(hunk),
                }
            }
        }
        let lines = |owned: &[Owned<'_>]| owned.iter().map(|line| line.1.to_vec()).collect();
        let (old, new): (Vec<_>, Vec<_>) = (lines(&before), lines(&after));
        // Lines that only changed their block are no edit.
        list.retain(|hunk| old[hunk.old.clone()] != new[hunk.new.clone()]);
        Self { old, new, list }
    }

    /// The old version with the hunks at these places in the list applied.
    pub(crate) fn applying(&self, is_applied: impl Fn(usize) -> bool) -> Vec<u8> {
        self.replacing(|index| is_applied(index).then(|| self.new[self.list[index].new.clone()].concat()))
    }

    /// The old version with other text in place of some of its hunks.
    pub(crate) fn replacing(&self, replacement: impl Fn(usize) -> Option<Vec<u8>>) -> Vec<u8> {
        spliced(
            &self.old,
            (0..).zip(&self.list).filter_map(|(at, hunk)| Some((hunk.old.clone(), replacement(at)?))),
        )
    }
}

/// Joins `lines`, with other text in place of some runs of them. The runs must be in order.
pub(crate) fn spliced(
    lines: &[impl Borrow<[u8]>],
    replacements: impl IntoIterator<Item = (Range<usize>, Vec<u8>)>,
) -> Vec<u8> {
    let (mut bytes, mut done) = (Vec::new(), 0);
    let mut push = |text: Vec<u8>| {
        // A last line without an ending may no longer be the last.
        let is_open = !text.is_empty() && bytes.last().is_some_and(|last| *last != b'\n');
        bytes.extend(is_open.then_some(b'\n').into_iter().chain(text));
    };
    for (replaced, text) in replacements {
        push(lines[done..replaced.start].concat());
        push(text);
        done = replaced.end;
    }
    push(lines[done..].concat());
    bytes
}

/// Gives each line the key of its block. A block that the other version lacks takes all the lines inside it.
fn owned<'a>(bytes: &'a [u8], blocks: &'a [Block], others: &[Block]) -> Vec<Owned<'a>> {
    let shared: HashSet<&str> = others.iter().map(|block| block.key.as_str()).chain([""]).collect();
    let mut lines: Vec<Owned<'a>> = bytes.lines_with_terminator().map(|line| ("", line)).collect();
    for block in blocks {
        let own = lines.iter_mut().skip(block.lines.start).take(block.lines.len());
        own.filter(|line| shared.contains(line.0)).for_each(|line| line.0 = &block.key);
    }
    lines
}

fn differences<T: std::hash::Hash + Ord>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let deadline = Some(Instant::now() + Duration::from_secs(10));
    let mut hunks: Vec<Hunk> = Vec::new();
    // Places are counted here, since those of an empty side are not reliable in `similar`.
    let (mut old_at, mut new_at, mut is_open) = (0, 0, false);
    for edit in similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, deadline) {
        let hunk = Hunk {
            old: old_at..old_at + edit.old_range().len(),
            new: new_at..new_at + edit.new_range().len(),
        };
        (old_at, new_at) = (hunk.old.end, hunk.new.end);
        match hunks.last_mut() {
            _ if edit.tag() == DiffTag::Equal => {}
            Some(last) if is_open => (last.old.end, last.new.end) = (old_at, new_at),
            _ => hunks.push(hunk),
        }
        is_open = edit.tag() != DiffTag::Equal;
    }
    hunks
}

/// The keys of the runs of lines that share a block, and where each run starts and the last ends.
/// Blank lines go with what follows them, unless the range starts without any. Either way each run
/// brings its own spacing.
fn runs<'a>(lines: &[Owned<'a>], range: &Range<usize>) -> (Vec<&'a str>, Vec<usize>) {
    let (mut keys, mut bounds) = (Vec::new(), Vec::new());
    let mut after_last = range.start;
    let has_lead = lines.get(range.start).is_some_and(|line| line.1.trim().is_empty());
    for at in range.clone().filter(|&at| !lines[at].1.trim().is_empty()) {
        if keys.last() != Some(&lines[at].0) {
            keys.push(lines[at].0);
            bounds.push(if has_lead { after_last } else { at });
        }
        after_last = at + 1;
    }
    if keys.is_empty() && !range.is_empty() {
        keys.push("");
        bounds.push(range.start);
    }
    bounds.push(range.end);
    (keys, bounds)
}

/// Pairs runs by their blocks, and those that are left over in their order.
fn cut(whole: &Hunk, old: &[Owned<'_>], new: &[Owned<'_>]) -> Vec<Hunk> {
    let ((old_keys, old_bounds), (new_keys, new_bounds)) = (runs(old, &whole.old), runs(new, &whole.new));
    let [old_keys, new_keys] =
        [old_keys, new_keys].map(|keys| Vec::from_iter(keys.into_iter().map(Block::family)));
    let (mut hunks, mut left, mut right) = (Vec::new(), 0, 0);
    while left < old_keys.len() || right < new_keys.len() {
        let old_waits =
            old_keys.get(left).is_none_or(|key| new_keys.get(right + 1..).is_some_and(|it| it.contains(key)));
        let new_waits =
            new_keys.get(right).is_none_or(|key| old_keys.get(left + 1..).is_some_and(|it| it.contains(key)));
        let is_pair = old_keys.get(left) == new_keys.get(right) || old_waits == new_waits;
        let takes_old = left < old_keys.len() && (is_pair || new_waits);
        let takes_new = right < new_keys.len() && (is_pair || old_waits);
        let (next_left, next_right) = (left + usize::from(takes_old), right + usize::from(takes_new));
        hunks.push(Hunk {
            old: old_bounds[left]..old_bounds[next_left],
            new: new_bounds[right]..new_bounds[next_right],
        });
        (left, right) = (next_left, next_right);
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_added_side_by_side_are_whole_hunks() {
        let function = |name: &str| format!("#[test]\nfn {name}() {{\n    run();\n}}\n");
        let old = [function("a"), function("d")].join("\n");
        let new = ["a", "b", "c", "d"].map(function).join("\n");
        let hunks = Hunks::new(Path::new("a.rs"), old.as_bytes(), new.as_bytes());
        assert_eq!(hunks.list.len(), 2);
        for (only, name) in ["b", "c"].into_iter().enumerate() {
            assert_eq!(
                hunks.applying(|index| index == only).as_bstr(),
                ["a", name, "d"].map(function).join("\n")
            );
        }
    }

    #[test]
    fn all_hunks_give_the_new_version_and_none_the_old() {
        let lines = [
            "def a():\n",
            "def b():\n",
            "    x = 1\n",
            "\n",
            "class C:\n",
            "    def d(self): pass\r\n",
            "# e",
            "import f\n",
        ];
        let mut state = 7_usize;
        let mut text = |count: usize| -> String {
            let mut next = || {
                state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
                lines[(state >> 16) % lines.len()]
            };
            (0..count).map(|_| next()).collect()
        };
        for round in 0..500 {
            let (old, new) = (text(round % 13), text(round % 17));
            let hunks = Hunks::new(Path::new("a.py"), old.as_bytes(), new.as_bytes());
            assert_eq!(hunks.applying(|_| true).as_bstr(), new, "from {old:?}");
            assert_eq!(hunks.applying(|_| false).as_bstr(), old, "to {new:?}");
        }
    }
}
