//! Markdown files that we write again and again, and that people type into all the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::git::Checkout;
use crate::store::{self, Derived};
use crate::{bom, limit};

/// Typed lines are moved below it, and what is below it is never changed.
const HEADING: &str = "## Notes (kept when this file is written again)";

/// The digests of the lines that we last wrote. They tell a line that has gone stale from one that was typed.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Written(BTreeSet<String>);

impl Derived for Written {
    const VERSION: u32 = 1;
}

impl Written {
    fn of(text: &str) -> Self {
        Self(text.lines().map(digest).collect())
    }

    fn file(path: &Path) -> Option<PathBuf> {
        let name = store::sha256(path.as_os_str().as_encoded_bytes());
        Some(Checkout::around(path)?.state_dir().join("generated").join(&name[..16]))
    }
}

/// A line without its spaces and markup, which editors and other tools lay out in their own ways.
fn words(line: &str) -> String {
    let mut words = line.replace("&lt;", "<");
    words.retain(|it| !it.is_whitespace() && !"\\`#|*:,-–—".contains(it));
    words
}

/// Digests a line's words, or the line itself if it is only markup.
fn digest(line: &str) -> String {
    let words = words(line);
    store::sha256(if words.is_empty() { line.trim() } else { &words })[..16].to_owned()
}

/// The lines that are not notes.
pub(super) fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().take_while(|line| line.trim_end() != HEADING)
}

/// Writes `text`, and below it whatever was typed into the file. `is_stale` knows lines of an earlier text by
/// their form, for a clone that did not write them. A line that we are unsure of is kept.
pub(crate) fn write(path: &Path, text: &str, is_stale: impl Fn(&str) -> bool) -> Result<()> {
    replace(path, text, text, is_stale)
}

/// Takes `text` out of the file, and removes the file unless something was typed into it.
pub(crate) fn remove(path: &Path, text: &str) -> Result<()> {
    replace(path, text, "", |_| false)
}

fn replace(path: &Path, ours: &str, text: &str, is_stale: impl Fn(&str) -> bool) -> Result<()> {
    // A link could lead behind a fence. It is replaced, so what it leads to stays as it is.
    let old = if path.is_symlink() { None } else { limit::DOCUMENT.read_if_there(path)? };
    let (record, now) = (Written::file(path), Written::of(ours));
    let before = record.as_deref().and_then(Written::load).unwrap_or_default();
    let is_ours = |line: &str| {
        let digest = digest(line);
        now.0.contains(&digest) || before.0.contains(&digest) || is_stale(line)
    };
    let notes = notes(old.as_deref().unwrap_or_default(), is_ours);
    let heading = if notes.is_empty() { String::new() } else { format!("\n{HEADING}\n") };
    let new = [text.as_bytes(), heading.as_bytes(), &notes].concat();
    if new.is_empty() {
        return store::remove(path);
    } else if old.as_ref() != Some(&new) {
        store::write(path, &new)?;
    }
    if let Some(record) = record.filter(|_| now != before) {
        // An agent may have no right to write in git's folder. Without the record, more is kept.
        let _ = now.save(&record);
    }
    Ok(())
}

/// Collects the notes: what is below the heading, and then what was typed above it.
fn notes(old: &[u8], is_ours: impl Fn(&str) -> bool) -> Vec<u8> {
    let mut lines = old[bom::of(old).len()..].lines_with_terminator();
    let (mut typed, mut gap) = (Vec::new(), b"\n".to_vec());
    for line in lines.by_ref().take_while(|line| line.trim_ascii_end() != HEADING.as_bytes()) {
        if line.trim_ascii().is_empty() {
            gap.extend(line.iter().filter(|_| !typed.is_empty()));
        } else if is_ours(&line.to_str_lossy()) {
            gap = b"\n".to_vec();
        } else {
            typed.append(&mut gap);
            typed.extend(line);
        }
    }
    let mut notes: Vec<u8> = lines.flatten().copied().collect();
    if !words(&typed.to_str_lossy()).is_empty() {
        notes.extend(notes.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        notes.append(&mut typed);
    }
    notes
}
