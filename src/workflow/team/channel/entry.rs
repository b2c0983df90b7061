//! One message: the name of its file, and its header.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use chrono::NaiveDate;
use regex::Regex;

use super::{is_markdown, name_of};
use crate::workflow::team::Role;
use crate::{bom, limit};

static HEADER: LazyLock<Regex> =
    crate::pattern!(r"^##[ \t]+\[?([0-9]+)\]?[ \t]+([0-9]{4}-[0-9]{2}-[0-9]{2})");

pub(in crate::workflow::team) struct Entry {
    /// Its place in the channel. Unlike `number`, which people wrote, it only ever rises.
    pub(super) position: u64,
    pub(super) path: PathBuf,
    /// Without the `##`.
    pub(super) header: String,
    pub(super) number: Option<u64>,
    pub(super) date: String,
    /// The first line of its body that is not blank.
    pub(super) opening: String,
}

impl Entry {
    pub(super) fn new(position: u64, path: PathBuf, content: &[u8]) -> Self {
        let text = bom::decode(content);
        let mut lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
        let first = lines.next().unwrap_or_default();
        let parts = HEADER.captures(first);
        Self {
            position,
            path,
            header: first.trim_start_matches('#').trim_start().to_owned(),
            number: parts.as_ref().and_then(|parts| small_number(&parts[1])),
            date: parts.map(|parts| parts[2].to_owned()).unwrap_or_default(),
            opening: lines.next().unwrap_or_default().to_owned(),
        }
    }

    /// The author, as a file's name may hold it.
    pub(super) fn signature(&self) -> String {
        let author = self.header.rsplit_once("--").map_or("", |(_, author)| author.trim());
        let lower = author.to_ascii_lowercase().replace(' ', "-");
        let kept: String =
            lower.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '-').take(16).collect();
        if kept.is_empty() { "entry".to_owned() } else { kept }
    }

    /// Whether the role signed it, perhaps with more words, as in `QA (second round)`.
    pub(super) fn is_by(&self, role: Role) -> bool {
        self.signature().split('-').next() == Some(role.name())
    }
}

/// Parses a number that is small enough to count on from without overflow.
pub(super) fn small_number(digits: &str) -> Option<u64> {
    digits.parse::<u32>().ok().map(u64::from)
}

pub(super) fn is_header(line: &str) -> bool {
    HEADER.is_match(line)
}

pub(super) fn file_name(position: u64, date: &str, signature: &str) -> String {
    format!("{position:04}-{date}-{signature}.md")
}

pub(super) fn last_position(entries: &[Entry]) -> u64 {
    entries.last().map_or(0, |entry| entry.position)
}

/// Orders entries from the oldest to the latest, as indexes. A channel that was one file may have grown at the top.
pub(super) fn by_age(entries: &[Entry]) -> Vec<usize> {
    // An entry with no date or number is as old as the one before it.
    let keys = entries.iter().scan(("", None), |last, entry| {
        *last = if entry.date.is_empty() { *last } else { (&entry.date, entry.number) };
        Some(*last)
    });
    let mut order: Vec<_> = keys.zip(0..).collect();
    order.sort_unstable();
    order.into_iter().map(|(_, index)| index).collect()
}

/// Reads a channel's entries in the order of their positions. A missing folder has none.
pub(in crate::workflow::team) fn entries(folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    if !folder.is_dir() {
        return Ok(entries);
    }
    for found in fs_err::read_dir(folder)? {
        let found = found?;
        let (path, name) = (found.path(), name_of(&found.path()));
        ensure!(
            !is_markdown(&path)
                || NaiveDate::parse_and_remainder(&name, "%F").is_err()
                || name.get(7..8) != Some("-"),
            "{} starts with a date; put its position in front, as in 0007-{name}",
            path.display()
        );
        let digits = name.split(|it: char| !it.is_ascii_digit()).next().unwrap_or_default();
        if let Some(position) = digits.parse().ok().filter(|it| *it < u64::MAX / 2 && is_markdown(&path)) {
            // A link could lead behind a fence, and the index would quote what is there.
            let content =
                if found.file_type()?.is_file() { limit::DOCUMENT.read(&path)? } else { Vec::new() };
            bom::document(&content, &path)?;
            entries.push(Entry::new(position, path, &content));
        }
    }
    entries.sort_by(|one, other| one.position.cmp(&other.position).then_with(|| one.path.cmp(&other.path)));
    Ok(entries)
}
