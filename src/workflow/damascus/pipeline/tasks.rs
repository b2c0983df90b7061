//! tasks.md, and what quench-log.md says of each task.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::Regex;

use super::Feature;
use super::feature::inline;
use crate::gates::trace::spelled_out;
use crate::workflow::markdown::{self, Line, Role};
use crate::{secret, store};

pub(super) const LOG: &str = "quench-log.md";

pub(super) struct Task {
    pub(super) id: String,
    pub(super) line: usize,
    pub(super) is_ticked: bool,
    /// Its own line and those under it.
    pub(super) text: String,
    /// The entries under its headings in the log, each as its kind and its text.
    pub(super) entries: Vec<(String, String)>,
}

/// Reads the number and the letter of a task such as `T002`, `t2` or `T002b` at the start of `text`.
pub(super) fn id_in(text: &str) -> Option<(u32, String)> {
    static ID: LazyLock<Regex> =
        crate::pattern!(r"(?i)^(?:\[\w{1,9}\]\s+)*\W*(?:task\s+)?T\p{Pd}?([0-9]+)([a-z]?)\b");
    let found = ID.captures(text)?;
    Some((found[1].parse().ok()?, found[2].to_lowercase()))
}

/// Reads the tasks without their log, and the lines that are tasks but for a number.
fn listed(feature: &Feature) -> Result<(Vec<Task>, Vec<Line>)> {
    // A box that Markdown does not know, such as `[~]` or `[]`, is an open one.
    static OPEN: LazyLock<Regex> = crate::pattern!(r"^\[[^\]\w]?\]\s+");
    let text = store::read_document(&feature.root.join(feature.path("tasks.md")))?.unwrap_or_default();
    let margins = Vec::from_iter(text.lines().map(|line| line.len() - line.trim_start().len()));
    let (mut tasks, mut unnumbered, lines) = (Vec::<Task>::new(), Vec::new(), markdown::lines(&text));
    for section in lines.chunk_by(|_, next| !matches!(next.role, Role::Heading(_))) {
        let (mut boxes, mut open_at, earlier) = (Vec::new(), None, tasks.len());
        for mut line in section.iter().cloned() {
            if line.role == Role::Prose && OPEN.is_match(&line.text) {
                (line.role, line.text) = (Role::Task(false), OPEN.replace(&line.text, "").into_owned());
            }
            let margin = margins.get(line.number - 1).copied().unwrap_or_default();
            match (line.role, id_in(&line.text), tasks.last_mut()) {
                (Role::Task(is_ticked), Some((number, letter)), _) => {
                    let (id, text) = (format!("T{number:03}{letter}"), line.text);
                    tasks.push(Task { id, line: line.number, is_ticked, text, entries: Vec::new() });
                    open_at = Some(margin);
                }
                (Role::Task(_), ..) if open_at.is_none_or(|own| margin <= own) => {
                    boxes.push(line);
                    open_at = None;
                }
                (.., Some(task)) if open_at.is_some() => task.text += &format!("\n{}", line.text),
                _ => {}
            }
        }
        // Ticked boxes apart from the tasks are a checklist.
        let holds_tasks = tasks.len() > earlier || section[0].text.to_lowercase().starts_with("phase");
        unnumbered.extend(boxes.into_iter().filter(|it| holds_tasks || it.role == Role::Task(false)));
    }
    Ok((tasks, unnumbered))
}

pub(super) fn unnumbered(feature: &Feature) -> Result<Vec<Line>> {
    Ok(listed(feature)?.1)
}

pub(super) fn tasks(feature: &Feature) -> Result<Vec<Task>> {
    let (mut tasks, _) = listed(feature)?;
    let log = feature.read(LOG)?.unwrap_or_default();
    for (heading, body) in markdown::sections(&log, |text| id_in(text).is_some()) {
        let entries =
            body.iter().filter(|line| line.role != Role::Code).filter_map(|line| line.text.split_once(':'));
        let entries: Vec<_> = entries
            .map(|(kind, text)| {
                (kind.split('(').next().unwrap_or(kind).trim().to_lowercase(), text.trim().to_owned())
            })
            .collect();
        // One heading may name several tasks.
        let ids: Vec<_> = spelled_out(&heading.text).split(['+', ',', '&']).filter_map(id_in).collect();
        for task in tasks.iter_mut().filter(|task| id_in(&task.id).is_some_and(|id| ids.contains(&id))) {
            task.entries.extend(entries.iter().cloned());
        }
    }
    Ok(tasks)
}

impl Task {
    /// The bytes of tasks.md with this task's box ticked, and every other byte kept.
    pub(super) fn ticked_in(&self, list: &[u8]) -> Vec<u8> {
        let is_end =
            |at: &usize| list[*at] == b'\n' || list[*at] == b'\r' && list.get(at + 1) != Some(&b'\n');
        let ends = (0..list.len()).filter(is_end).take(self.line - 1);
        let (above, rest) = list.split_at(ends.last().unwrap_or_default());
        match rest.split_once_str("[").and_then(|(bullet, rest)| Some((bullet, rest.split_once_str("]")?.1)))
        {
            Some((bullet, below)) => [above, bullet, b"[x]", below].concat(),
            None => list.to_vec(),
        }
    }

    pub(super) fn has_tag(&self, tag: &str) -> bool {
        self.text.lines().next().is_some_and(|line| line.to_uppercase().contains(&format!("[{tag}]")))
    }

    pub(super) fn entry(&self, kind: &str) -> Option<&str> {
        self.entries.iter().rfind(|(own, _)| own == kind).map(|(_, text)| text.as_str())
    }

    /// Whether its red or amber entry is about this test or one of its cases.
    pub(super) fn logged(&self, test: &str) -> bool {
        // The log is read as Markdown, which takes `__tests__` for emphasis.
        let plain = |text: &str| format!(" {}", inline(text).replace(['_', '*', '`', '\\'], ""));
        let entries = plain(&["red", "amber"].map(|kind| self.entry(kind).unwrap_or_default()).join(" "));
        // What looks like a secret in a name was masked as the entry was written.
        let names = [plain(test), plain(&secret::mask(test))];
        names
            .iter()
            .any(|name| [" ", "[", "(", "::"].iter().any(|next| entries.contains(&format!("{name}{next}"))))
    }

    pub(super) fn names_file(&self, path: &Path) -> bool {
        let words = self.text.split(|letter: char| letter.is_whitespace() || ",;()`".contains(letter));
        let mut names = words.map(|word| word.trim_end_matches(['.', ':']).trim_start_matches("./"));
        names.any(|name| {
            path == Path::new(name) || name.len() > 1 && name.ends_with('/') && path.starts_with(name)
        })
    }

    /// Whether its last green entry is a pass with gate results, and no amber follows.
    pub(super) fn is_green(&self) -> bool {
        static RUNS: LazyLock<Regex> =
            crate::pattern!(r"(?i)(?:^[0-9:]*\s+|^|stable.green\W*)([0-9]+)\s*/\s*([0-9]+)\b");
        static FAILED: LazyLock<Regex> =
            crate::pattern!(r"^[\W0-9]*(?i:fail)|(?:^|[^0]\s|[^\w\s])(?:FAIL|UNTESTED)");
        static WAIVER: LazyLock<Regex> = crate::pattern!(r"WAIVED[^·]*");
        let Some(at) = self.entries.iter().rposition(|(kind, _)| kind == "green") else { return false };
        let (green, after) = (&self.entries[at].1, &self.entries[at + 1..]);
        let is_sound = |text: &str| !FAILED.is_match(&WAIVER.replace_all(text, ""));
        let gates = after.iter().rfind(|(kind, _)| kind == "gates");
        RUNS.captures_iter(green).all(|runs| runs[1] == runs[2])
            && is_sound(green)
            && gates.is_some_and(|(_, text)| is_sound(text))
            && !after.iter().any(|(kind, _)| kind == "amber")
    }
}
