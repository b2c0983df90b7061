//! A Markdown document as a reader sees it: lines of plain text, without comments or what is struck out.

use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::store;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Heading(usize),
    /// Whether it is ticked.
    Task(bool),
    Prose,
    Code,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub(super) number: usize,
    pub(super) role: Role,
    pub(super) text: String,
}

/// Reads a document, if there is such a file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<Line>>> {
    Ok(store::read_document(path)?.map(|text| lines(&text)))
}

/// A file's lines with their endings, which may be LF, CR LF or CR.
pub(super) fn raw_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunk_by(|byte, next| !(*byte == b'\n' || *byte == b'\r' && *next != b'\n'))
}

/// Each heading that `is_wanted`, with what stands under it. A wanted heading ends the one before, whatever its level.
pub(super) fn sections(lines: &[Line], is_wanted: impl Fn(&str) -> bool) -> Vec<(&Line, &[Line])> {
    let level = |line: &Line| if let Role::Heading(level) = line.role { Some(level) } else { None };
    let starts = lines.iter().enumerate().filter(|(_, line)| level(line).is_some() && is_wanted(&line.text));
    let section = |(index, heading): (usize, &Line)| {
        let ends =
            |line: &Line| level(line).is_some_and(|it| Some(it) <= level(heading) || is_wanted(&line.text));
        let rest = &lines[index + 1..];
        (&lines[index], &rest[..rest.iter().position(ends).unwrap_or(rest.len())])
    };
    starts.map(section).collect()
}

pub(super) fn lines(text: &str) -> Vec<Line> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let (mut lines, mut role, mut is_struck, mut is_open) = (Vec::<Line>::new(), Role::Prose, false, false);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(Tag::Strikethrough) => is_struck = true,
            Event::End(TagEnd::Strikethrough) => is_struck = false,
            Event::Start(Tag::Heading { level, .. }) => {
                (role, is_open) = (Role::Heading(level as usize), false)
            }
            Event::Start(Tag::CodeBlock(_)) => (role, is_open) = (Role::Code, false),
            Event::TaskListMarker(is_ticked) => role = Role::Task(is_ticked),
            // In a loose list, a task's box may come before its paragraph.
            Event::Start(Tag::Paragraph) if matches!(role, Role::Task(_)) && !is_open => {}
            Event::Start(Tag::Item | Tag::Paragraph | Tag::TableHead | Tag::TableRow)
            | Event::SoftBreak
            | Event::HardBreak => {
                (role, is_open) = (Role::Prose, false);
            }
            Event::End(TagEnd::TableCell) => {
                lines.last_mut().into_iter().for_each(|line| line.text.push(' '))
            }
            Event::Text(piece) | Event::Code(piece) if !is_struck => {
                match lines.last_mut().filter(|_| is_open) {
                    Some(line) => line.text += &piece,
                    None => {
                        let number = 1 + ends.partition_point(|end| *end < range.start);
                        lines.push(Line { number, role, text: piece.to_string() });
                    }
                }
                is_open = true;
            }
            _ => {}
        }
    }
    lines
}
