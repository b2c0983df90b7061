//! The phases in ROADMAP.md: headings such as ``## Phase 1: Tax — `pending` ``.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::bytes::Regex;

use super::{Folder, caution};
use crate::finding::Finding;
use crate::workflow::markdown::{self, Role};

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) number: u32,
    pub(super) name: String,
    /// In lower case; `unknown` if the heading has none.
    pub(super) status: String,
    line: usize,
    level: usize,
}

/// Where the status stands in a heading, and where the dash before it does.
fn status_in(heading: &[u8]) -> Option<(usize, Range<usize>)> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        let known = "pending|planned|in[ _-]progress|completed?|done|needs[ _-]fixes|blocked";
        // Any word in backticks at the end, or a known one that a remark may follow.
        let pattern =
            format!(r"(?i)\s*(?:[—–]|\s-+)\s*(?:`([\w -]+)`[\s#]*$|`({known})`|[*_]*({known})[*_]*[\s#]*$)");
        Regex::new(&pattern).expect("a fixed pattern is valid")
    });
    let found = STATUS.captures_iter(heading).last()?;
    Some((found.get(0)?.start(), found.iter().skip(1).flatten().next()?.range()))
}

fn entries(text: &str) -> Vec<Entry> {
    static HEADING: LazyLock<regex::Regex> =
        crate::pattern!(r"(?i)^\W*phase\s*(\d+)\s*(?:[:—–]|[.-]\s|$)(.*)");
    let raw: Vec<&str> = text.lines().collect();
    let entry = |line: markdown::Line| {
        let Role::Heading(level) = line.role else { return None };
        let source = raw.get(line.number - 1)?;
        let status = status_in(source.as_bytes());
        let title = markdown::lines(source.get(..status.as_ref().map_or(source.len(), |it| it.0))?).pop()?;
        let found = HEADING.captures(&title.text)?;
        let status = status.and_then(|it| source.get(it.1)).unwrap_or("unknown").to_lowercase();
        let status = match status.trim() {
            "completed" | "done" => "complete".to_owned(),
            other => other.replace([' ', '_'], "-"),
        };
        let name = found[2].trim().to_owned();
        Some(Entry { number: found[1].parse().ok()?, name, status, line: line.number, level })
    };
    let all: Vec<Entry> = markdown::lines(text).into_iter().filter_map(entry).collect();
    // A lesser heading about the same phase is part of its description.
    let is_main = |entry: &&Entry| !all.iter().any(|it| it.number == entry.number && it.level < entry.level);
    all.iter().filter(is_main).cloned().collect()
}

impl Folder {
    pub(super) fn roadmap_file(&self) -> PathBuf {
        self.top("ROADMAP.md")
    }

    /// Lists the phases in the roadmap, if there is one.
    pub(super) fn roadmap(&self) -> Result<Vec<Entry>> {
        Ok(entries(&self.read(&self.roadmap_file())?.unwrap_or_default()))
    }

    /// The headings that open like a phase's, and are neither one nor about one.
    pub(super) fn unread_phases(&self) -> Result<Vec<Finding>> {
        static OPENING: LazyLock<regex::Regex> = crate::pattern!(r"(?i)^\W*phase\s*(\d+(?:\.\d+)?)");
        let path = self.roadmap_file();
        let text = self.read(&path)?.unwrap_or_default();
        let known = entries(&text);
        let is_unread = |line: &markdown::Line| {
            let found = OPENING.captures(&line.text).filter(|_| matches!(line.role, Role::Heading(_)));
            found.is_some_and(|found| !known.iter().any(|entry| found[1].parse() == Ok(entry.number)))
        };
        let finding = |line: markdown::Line| {
            let next = "write it as `## Phase N: NAME`, with a whole number";
            caution("this heading is not read as a phase", next).at(&path, Some(line.number))
        };
        Ok(markdown::lines(&text).into_iter().filter(is_unread).map(finding).collect())
    }

    pub(super) fn roadmap_entry(&self, phase: u32) -> Result<Option<Entry>> {
        let mut found = self.roadmap()?.into_iter().filter(|entry| entry.number == phase);
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => bail!(
                "{}:{}: phase {phase} is already on line {}; renumber one of them",
                self.roadmap_file().display(),
                other.line,
                one.line
            ),
            (only, _) => Ok(only),
        }
    }

    pub(super) fn no_such_phase(&self, phase: u32) -> String {
        format!("{} has no heading such as `## Phase {phase}: NAME`", self.roadmap_file().display())
    }

    pub(super) fn set_status(&self, entry: &Entry, status: &str) -> Result<()> {
        if entry.status == status {
            return Ok(());
        }
        self.edit_line(&self.roadmap_file(), entry.line, |heading| match status_in(heading) {
            Some((_, old)) => [&heading[..old.start], status.as_bytes(), &heading[old.end..]].concat(),
            None => [heading, format!(" — `{status}`").as_bytes()].concat(),
        })
    }
}
