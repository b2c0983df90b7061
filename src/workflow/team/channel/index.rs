//! A channel's `INDEX.md`: two lines for each entry, the latest on top.

use std::path::Path;

use anyhow::Result;

use super::entry::{Entry, by_age};
use super::name_of;
use crate::store;
use crate::workflow::generated;

pub(in crate::workflow::team) const INDEX: &str = "INDEX.md";
const EMPTY: &str = "Nothing has been written here.";
const OPENING_WIDTH: usize = 90;
const HEADER_WIDTH: usize = 200;

pub(in crate::workflow::team) fn write_index(folder: &Path, entries: &[Entry]) -> Result<()> {
    generated::write(&folder.join(INDEX), &index_text(folder, entries), |line| line.trim() == EMPTY)
}

pub(in crate::workflow::team) fn index_text(folder: &Path, entries: &[Entry]) -> String {
    let mut text = format!("# {}, newest first\n\n", inert(&name_of(folder), HEADER_WIDTH));
    if entries.is_empty() {
        text.extend([EMPTY, "\n"]);
    }
    for entry in newest_first(entries) {
        let (header, opening) = (inert(&entry.header, HEADER_WIDTH), inert(&entry.opening, OPENING_WIDTH));
        // These would open a code block, or turn the line above into a heading.
        let is_markup =
            ["```", "~~~", "--", "="].iter().any(|start| opening.starts_with(start)) || opening == "-";
        let escape = if is_markup { "\\" } else { "" };
        text += &format!("- `{}` {header}\n  {escape}{opening}\n", listed_name(entry));
    }
    text
}

/// Whether the index lists just these entries. Its order and its other words may be another tool's.
pub(in crate::workflow::team) fn is_indexed(folder: &Path, entries: &[Entry]) -> Result<bool> {
    let text = store::read_text(&folder.join(INDEX))?.unwrap_or_default();
    let listed = generated::own_lines(&text).filter_map(|line| line.strip_prefix("- `")?.split('`').next());
    let (mut listed, mut there) = (Vec::from_iter(listed), Vec::from_iter(entries.iter().map(listed_name)));
    listed.sort_unstable();
    there.sort_unstable();
    Ok(listed == there)
}

fn newest_first(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    by_age(entries).into_iter().rev().map(|index| &entries[index])
}

/// Tells a channel's index from a page that someone has given the same name.
pub(super) fn is_index(path: &Path) -> bool {
    let text = store::read_text(path).ok().flatten().unwrap_or_default();
    text.lines().next().is_some_and(|title| title.trim_end().ends_with("newest first"))
}

fn listed_name(entry: &Entry) -> String {
    name_of(&entry.path).replace(|it: char| it == '`' || it.is_control(), "?")
}

/// Cuts a text to one line that can open no HTML tag or comment.
fn inert(text: &str, width: usize) -> String {
    let breaks = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}');
    let line: String = text.chars().take(width).map(|it| if breaks(it) { ' ' } else { it }).collect();
    line.trim().replace('<', "&lt;")
}
