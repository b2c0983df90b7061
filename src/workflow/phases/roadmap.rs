//! The phases in ROADMAP.md: headings such as ``## Phase 1: Tax — `pending` ``, and boxes such as `- [x] Phase 1: Tax`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::bytes::Regex;

use super::{Folder, Phase, caution};
use crate::finding::Finding;
use crate::workflow::markdown::{self, Line, Role};

const KNOWN: &str = "pending|planned|not[ _-]started|in[ _-]progress|completed?|done|needs[ _-]fixes|blocked";

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) number: Phase,
    pub(super) name: String,
    /// In lower case; `unknown` if the roadmap gives none.
    pub(super) status: String,
    /// Its heading, or its box if it has no heading.
    line: usize,
    /// Whether that line gives the status.
    has_status: bool,
    /// The line of its box, and whether that is ticked.
    tick: Option<(usize, bool)>,
}

pub(super) fn status_named(word: &str) -> String {
    match word.trim().to_lowercase().replace([' ', '_'], "-").as_str() {
        "completed" | "done" => "complete".to_owned(),
        "not-started" => "pending".to_owned(),
        other => other.to_owned(),
    }
}

/// Where the status stands in a heading, and where the dash before it does.
fn status_in(heading: &[u8]) -> Option<(usize, Range<usize>)> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        // Any word in backticks at the end, or a known one that a remark may follow.
        let pattern =
            format!(r"(?i)\s*(?:[—–]|\s-+)\s*(?:`([\w -]+)`[\s#]*$|`({KNOWN})`|[*_]*({KNOWN})[*_]*[\s#]*$)");
        Regex::new(&pattern).expect("a fixed pattern is valid")
    });
    let found = STATUS.captures_iter(heading).last()?;
    Some((found.get(0)?.start(), found.iter().skip(1).flatten().next()?.range()))
}

/// Reads a heading or a box that names a phase. `source` is the line as it was written.
fn entry(line: &Line, source: &str) -> Option<Entry> {
    static TITLE: LazyLock<regex::Regex> = crate::pattern!(
        r"(?i)^(\[x\]|\W*)\W*phase\s*(\d+(?:\.\d+)?)\s*(?:\([^)]*\)\s*)?(?:[:—–]|[.-]\s|$)(.*)"
    );
    let status = status_in(source.as_bytes());
    let before = source.get(..status.as_ref().map_or(source.len(), |it| it.0))?;
    let title = markdown::lines(before.trim_start()).pop()?.text;
    let found = TITLE.captures(&title)?;
    let (name, tick) = match line.role {
        // A description follows the name.
        Role::Task(is_ticked) => (
            [" - ", " -- ", " — ", " – ", " ("]
                .iter()
                .fold(found[3].trim(), |name, dash| name.split(dash).next().unwrap_or(name)),
            Some((line.number, is_ticked)),
        ),
        _ => (found[3].trim(), None),
    };
    let is_marked = title.contains(['✅', '✓', '✔']) || found[1].eq_ignore_ascii_case("[x]");
    let word = status.as_ref().and_then(|it| source.get(it.1.clone()));
    Some(Entry {
        number: found[2].parse().ok()?,
        name: name.to_owned(),
        status: status_named(word.unwrap_or(if is_marked { "complete" } else { "unknown" })),
        line: line.number,
        has_status: word.is_some() || is_marked,
        tick,
    })
}

/// The status that a text starts with.
fn status_at_start(text: &str) -> Option<String> {
    static WORD: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(&format!(r"(?i)^\W*({KNOWN})\b")).expect("a fixed pattern is valid")
    });
    Some(status_named(&WORD.captures(text)?[1]))
}

/// The statuses in the tables whose first column is headed Phase.
fn tabled(text: &str) -> Vec<(Phase, String)> {
    static NUMBER: LazyLock<regex::Regex> =
        crate::pattern!(r"(?i)^\W*(?:phase\s*)?(\d+(?:\.\d+)?)(?:[.:*]*(?:\s|$))");
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split('|').skip(1).collect()).collect();
    let is_head = |row: &Vec<&str>| {
        row.first().is_some_and(|it| it.trim_matches([' ', '*']).eq_ignore_ascii_case("phase"))
    };
    let tables = rows.split(Vec::is_empty).filter(|table| table.first().is_some_and(is_head));
    let status = |row: &Vec<&str>| {
        let (first, rest) = row.split_first()?;
        NUMBER.captures(first)?[1].parse().ok().zip(rest.iter().rev().find_map(|cell| status_at_start(cell)))
    };
    tables.flatten().filter_map(status).collect()
}

fn entries(text: &str) -> Vec<Entry> {
    let (raw, lines): (Vec<&str>, _) = (text.lines().collect(), markdown::lines(text));
    let entry = |line: &Line| entry(line, raw.get(line.number - 1)?);
    let (mut headed, mut boxes) = (Vec::<(usize, Entry, Option<String>)>::new(), Vec::new());
    // The level of the phase whose description this is.
    let mut within = None;
    for line in &lines {
        match line.role {
            Role::Heading(level) => {
                within = within.filter(|outer| *outer < level);
                if let Some(entry) = entry(line) {
                    headed.push((level, entry, None));
                    within = Some(level);
                }
            }
            Role::Task(_) if within.is_none() => boxes.extend(entry(line)),
            Role::Prose if within.is_some() => {
                let field =
                    line.text.split_once(':').filter(|(key, _)| key.trim().eq_ignore_ascii_case("status"));
                if let Some((.., status @ None)) = headed.last_mut() {
                    *status = field.and_then(|(_, value)| status_at_start(value));
                }
            }
            _ => {}
        }
    }
    // A lesser heading about the same phase is part of its description.
    let main = headed
        .iter()
        .filter(|(level, entry, _)| !headed.iter().any(|it| it.1.number == entry.number && it.0 < *level));
    let mut all: Vec<(Entry, Option<String>)> =
        main.map(|(_, entry, field)| (entry.clone(), field.clone())).collect();
    for boxed in boxes {
        match all.iter_mut().find(|(entry, _)| entry.number == boxed.number) {
            Some((entry, _)) => entry.tick = entry.tick.or(boxed.tick),
            None => all.push((boxed, None)),
        }
    }
    all.sort_by_key(|(entry, _)| entry.number);
    let table = tabled(text);
    let settled = |(mut entry, field): (Entry, Option<String>)| {
        let boxed = |wanted, status: &str| entry.tick.filter(|it| it.1 == wanted).map(|_| status.to_owned());
        let row = table.iter().find(|row| row.0 == entry.number).map(|row| row.1.clone());
        let status = boxed(true, "complete").or(field).or(row).or(boxed(false, "pending"));
        entry.status = status.filter(|_| !entry.has_status).unwrap_or(entry.status);
        entry
    };
    all.into_iter().map(settled).collect()
}

impl Folder {
    pub(super) fn roadmap_file(&self) -> PathBuf {
        self.top("ROADMAP.md")
    }

    /// Lists the phases in the roadmap, if there is one.
    pub(super) fn roadmap(&self) -> Result<Vec<Entry>> {
        Ok(entries(&self.read(&self.roadmap_file())?.unwrap_or_default()))
    }

    /// The headings that open like a phase's, and are neither one nor about one; and the boxes that contradict theirs.
    pub(super) fn roadmap_doubts(&self) -> Result<Vec<Finding>> {
        static OPENING: LazyLock<regex::Regex> = crate::pattern!(r"(?i)^\W*phase\s*(\d+(?:\.\d+)*)");
        let path = self.roadmap_file();
        let text = self.read(&path)?.unwrap_or_default();
        let known = entries(&text);
        let is_unread = |line: &markdown::Line| {
            let found = OPENING.captures(&line.text).filter(|_| matches!(line.role, Role::Heading(_)));
            found.is_some_and(|found| !known.iter().any(|entry| found[1].parse().ok() == Some(entry.number)))
        };
        let finding = |line: markdown::Line| {
            let next = "write it as `## Phase N: NAME`, with a number such as 2 or 2.1";
            caution("this heading is not read as a phase", next).at(&path, Some(line.number))
        };
        let contradiction = |entry: &Entry| {
            let (line, _) = entry.tick.filter(|(_, is_ticked)| *is_ticked != (entry.status == "complete"))?;
            let message =
                format!("this box disagrees with phase {}'s status, {}", entry.number, entry.status);
            Some(caution(message, "correct the one that is wrong").at(&path, Some(line)))
        };
        let unread = markdown::lines(&text).into_iter().filter(is_unread).map(finding);
        Ok(unread.chain(known.iter().filter_map(contradiction)).collect())
    }

    pub(super) fn roadmap_entry(&self, phase: Phase) -> Result<Option<Entry>> {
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

    pub(super) fn no_such_phase(&self, phase: Phase) -> String {
        format!("{} has no heading such as `## Phase {phase}: NAME`", self.roadmap_file().display())
    }

    pub(super) fn set_status(&self, entry: &Entry, status: &str) -> Result<()> {
        static BOX: LazyLock<Regex> = crate::pattern!(bytes r"\[[ xX]\]");
        let is_complete = status == "complete";
        if let Some((line, _)) = entry.tick.filter(|(_, is_ticked)| *is_ticked != is_complete) {
            let mark: &[u8] = if is_complete { b"[x]" } else { b"[ ]" };
            self.edit_line(&self.roadmap_file(), line, |text| BOX.replace(text, mark).into_owned())?;
        }
        if entry.status == status || is_complete && entry.tick.is_some() && !entry.has_status {
            return Ok(());
        }
        self.edit_line(&self.roadmap_file(), entry.line, |heading| match status_in(heading) {
            Some((_, old)) => [&heading[..old.start], status.as_bytes(), &heading[old.end..]].concat(),
            None => [heading, format!(" — `{status}`").as_bytes()].concat(),
        })
    }
}
