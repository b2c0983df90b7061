//! One `task.md`: its fields, and the gates on its status.

use std::ops::Range;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Context, Error, Result, anyhow, bail};
use bstr::ByteSlice;
use regex::Regex;

use crate::bom;
use crate::workflow::markdown::{self, Role, raw_lines};
use crate::workflow::wording::line_end;

pub(crate) const UNDERSTANDING: &str = "understanding.md";
pub(crate) const RESOLUTION: &str = "resolution.md";
pub(super) const USUAL_PRIORITY: u32 = 3;
pub(super) const NO_OWNER: &str = "unassigned";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Open,
    InProgress,
    Blocked,
    Done,
}

impl Status {
    const ALL: [Self; 4] = [Self::Open, Self::InProgress, Self::Blocked, Self::Done];

    pub(crate) fn name(self) -> &'static str {
        ["open", "in_progress", "blocked", "done"][self as usize]
    }

    /// The documents that must say something first.
    pub(crate) fn needs(self) -> &'static [&'static str] {
        match self {
            Self::Open | Self::Blocked => &[],
            Self::InProgress => &[UNDERSTANDING],
            Self::Done => &[UNDERSTANDING, RESOLUTION],
        }
    }
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let letters = |text: &str| text.to_lowercase().replace([' ', '_', '-'], "");
        Self::ALL.into_iter().find(|status| letters(status.name()) == letters(text)).ok_or_else(|| {
            anyhow!("{text:?} is not a status; the statuses are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// Why a status may not be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gate {
    Empty(Status, &'static str),
    NeverStarted,
}

impl Gate {
    /// Finds the gate that forbids a change of status, if any. `document` reads a file beside the task.
    pub(crate) fn closed(
        from: Status,
        to: Status,
        document: impl Fn(&str) -> Result<String>,
    ) -> Result<Option<Self>> {
        for name in to.needs().iter().filter(|_| from != to) {
            if document(name)?.trim().is_empty() {
                return Ok(Some(Self::Empty(to, name)));
            }
        }
        Ok(((from, to) == (Status::Open, Status::Done)).then_some(Self::NeverStarted))
    }

    pub(crate) fn reason(self) -> String {
        match self {
            Self::Empty(status, name) => {
                format!("a task cannot be {} while its {name} is empty", status.name())
            }
            Self::NeverStarted => "a task cannot go from open to done".to_owned(),
        }
    }

    pub(crate) fn way_forward(self) -> &'static str {
        match self {
            Self::Empty(_, UNDERSTANDING) => {
                "write in understanding.md what the task asks for, and set it to in_progress"
            }
            Self::Empty(..) => "write in resolution.md what was done, and how it was checked",
            Self::NeverStarted => "set it to in_progress first",
        }
    }
}

pub(crate) struct Card<'c> {
    /// For messages.
    pub(crate) path: &'c Path,
    pub(crate) bytes: &'c [u8],
}

struct Field {
    line: usize,
    value: Range<usize>,
}

impl Card<'_> {
    fn lines(&self) -> Vec<markdown::Line> {
        markdown::lines(&bom::document(self.bytes, self.path).unwrap_or_default().replace('\u{a0}', " "))
    }

    /// Finds the first line outside code fences and comments that sets a field, with or without Markdown's marks.
    fn field(&self, name: &str) -> Option<Field> {
        static FIELD: LazyLock<regex::bytes::Regex> = crate::pattern!(
            bytes r"(?-u)^(?:\xEF\xBB\xBF)?\s*(?:[-*+]\s+|(?:[>|]|##+)\s*)?[*_`]*([a-zA-Z]+)[*_`]*[ \t]*[:|][*_]*[ \t]*(.*?)[\s|]*$"
        );
        let (mut start, mut closer) = (0, None);
        for (line, text) in (1..).zip(raw_lines(self.bytes)) {
            closer = closer_after(closer, text[bom::of(text).len()..].trim_start());
            let found = FIELD
                .captures(text)
                .filter(|it| closer.is_none() && it[1].eq_ignore_ascii_case(name.as_bytes()));
            if let Some(value) = found.and_then(|found| found.get(2)) {
                return Some(Field { line, value: start + value.start()..start + value.end() });
            }
            start += text.len();
        }
        None
    }

    /// Returns a field's text, which is empty if it is not there.
    pub(super) fn text(&self, name: &str) -> String {
        self.field(name).map(|field| self.bytes[field.value].to_str_lossy().into_owned()).unwrap_or_default()
    }

    /// The status field, narrowed to its word where remarks follow it.
    fn status_field(&self) -> Option<Field> {
        static WORD: LazyLock<Regex> =
            crate::pattern!(r#"(?i)^["'`*_]*(open|in[ _-]?progress|blocked|done)_*(?:$|[^\w-])"#);
        let Field { line, value } = self.field("status")?;
        let text = self.bytes[value.clone()].to_str_lossy();
        let word = WORD.captures(&text).and_then(|found| found.get(1));
        let value = word.map_or(value.clone(), |it| value.start + it.start()..value.start + it.end());
        Some(Field { line, value })
    }

    /// Fails if the file may hold a status in a form that we would overlook.
    pub(super) fn require_plain(&self) -> Result<()> {
        bom::document(self.bytes, self.path)?;
        let is_label = |line: &markdown::Line| line.text.trim().eq_ignore_ascii_case("status");
        if self.status_field().is_none()
            && let Some(label) = self.lines().into_iter().find(is_label)
        {
            bail!(
                "{}:{}: write the status on this line, as `status: open`",
                self.path.display(),
                label.number
            );
        }
        Ok(())
    }

    /// Reads the status. A task that names none is open.
    pub(crate) fn status(&self) -> Result<Status> {
        self.require_plain()?;
        let Some(Field { line, value }) = self.status_field() else { return Ok(Status::Open) };
        self.bytes[value].to_str_lossy().parse().with_context(|| format!("{}:{line}", self.path.display()))
    }

    /// Reads the status that a change starts from. One that cannot be read has passed no gate, so counts as open.
    pub(crate) fn former_status(&self) -> Status {
        self.status().unwrap_or(Status::Open)
    }

    pub(super) fn priority(&self) -> Result<u32> {
        let Some(Field { line, value }) = self.field("priority").filter(|it| !it.value.is_empty()) else {
            return Ok(USUAL_PRIORITY);
        };
        priority(&self.bytes[value].to_str_lossy()).with_context(|| format!("{}:{line}", self.path.display()))
    }

    pub(super) fn title(&self) -> Option<String> {
        // A `---` under the fields makes a heading of them.
        let is_title = |line: &markdown::Line| {
            let written = raw_lines(self.bytes).nth(line.number - 1).unwrap_or_default();
            let text = bom::decode(written).trim().to_owned();
            (matches!(line.role, Role::Heading(_)) && text.starts_with('#')).then_some(text)
        };
        self.lines().iter().find_map(is_title).map(|text| text.trim_start_matches('#').trim().to_owned())
    }

    /// Returns the file with another status, and with every other byte as it was.
    pub(super) fn with_status(&self, status: Status) -> Vec<u8> {
        let ending = line_end(self.bytes);
        let top = bom::of(self.bytes).len();
        let (range, text) = match self.status_field() {
            Some(field) => (field.value, status.name().to_owned()),
            None => (top..top, format!("status: {}{ending}", status.name())),
        };
        crate::lang::splice(self.bytes, vec![(range, text.into_bytes())])
    }
}

/// Returns the text that closes the fence or comment that is open after `line`. `closer` is that for the line before.
fn closer_after<'l>(closer: Option<&'l [u8]>, line: &'l [u8]) -> Option<&'l [u8]> {
    let fence = &line[..line.find_not_byteset("`~").unwrap_or(line.len())];
    match closer.or(line.starts_with(b"<!--").then_some(b"-->")) {
        Some(end @ b"-->") => (!line.contains_str(end)).then_some(end),
        Some(opening) => (!line.starts_with(opening)).then_some(opening),
        None => (fence.len() >= 3).then_some(fence),
    }
}

/// Reads a priority such as `2`, `P2` or `2 (soon)`.
pub(super) fn priority(text: &str) -> Result<u32> {
    static NUMBER: LazyLock<Regex> = crate::pattern!(r#"^["'`*_]*[pP]?([0-9]+)(?:$|[^\w.]|\.(?:\s|$))"#);
    let number = NUMBER.captures(text.trim()).and_then(|found| found[1].parse().ok());
    number.with_context(|| format!("{text:?} is not a priority; give a number, where 1 is the most urgent"))
}
