//! Our lines in somebody else's file, between marks, so that they can be taken out again.

use std::ops::Range;

use crate::bom;

pub(super) const START: &str = "# >>> git-stdd";
pub(super) const END: &str = "# <<< git-stdd";

/// Inserts our block before line `at`, counted from 0, with the file's own line ends.
pub(super) fn inserted(text: &str, at: usize, indent: &str, lines: &str) -> String {
    with_line_ends(text, at, indent, lines, if text.contains("\r\n") { "\r\n" } else { "\n" })
}

/// Inserts our block into a script, with `\n` whatever the rest has, since a shell can read no other line end.
pub(super) fn in_script(text: &str, at: usize, lines: &str) -> String {
    with_line_ends(text, at, "", lines, "\n")
}

fn with_line_ends(text: &str, at: usize, indent: &str, lines: &str, end: &str) -> String {
    let offset: usize = text.split_inclusive('\n').take(at).map(str::len).sum();
    let offset = offset.max(bom::of(text).len());
    let (before, after) = text.split_at(offset);
    let gap = if bom::strip(before).is_empty() || before.ends_with('\n') { "" } else { end };
    let block: String =
        [START].into_iter().chain(lines.lines()).chain([END]).flat_map(|line| [indent, line, end]).collect();
    format!("{before}{gap}{block}{after}")
}

pub(super) fn appended(text: &str, lines: &str) -> String {
    inserted(text, usize::MAX, "", lines)
}

/// Removes our blocks. A start with no end stays, since we cannot tell where the user's lines resume.
pub(super) fn removed(text: &str) -> String {
    let (mut kept, mut held) = (String::new(), String::new());
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        match bom::strip(line).trim() {
            END if !held.is_empty() => {
                let next = lines.clone().find(|line| is_content(line)).unwrap_or_default();
                kept.extend(keys_above(&std::mem::take(&mut held), next));
            }
            START => kept += &std::mem::replace(&mut held, line.to_owned()),
            _ if held.is_empty() => kept += line,
            _ => held += line,
        }
    }
    kept + &held
}

/// The YAML keys that open `block`, where the user's line `next` stands under them.
fn keys_above<'b>(block: &'b str, next: &str) -> impl Iterator<Item = &'b str> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_key = |line: &str| line.ends_with(':') && line != "git-stdd:" || line == "- repo: local";
    let limit = depth(next);
    block.split_inclusive('\n').skip(1).take_while(move |line| depth(line) < limit && is_key(line.trim()))
}

pub(super) fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// What stands between the marks.
pub(super) fn within(text: &str) -> String {
    marked_lines(text).into_iter().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

pub(crate) fn marked_lines(text: &str) -> Vec<&str> {
    let blocks = text.split(START).skip(1).map(|rest| rest.split(END).next().unwrap_or(rest));
    blocks.flat_map(str::lines).map(str::trim_end).collect()
}

/// A key of a YAML mapping, read by indentation alone so that comments and order survive.
pub(super) struct Section<'t> {
    pub(super) line: usize,
    /// One past its last line with content.
    pub(super) end: usize,
    /// What follows the colon, without a comment.
    pub(super) value: &'t str,
    /// The indentation of what is in it, if anything is.
    pub(super) inner: Option<&'t str>,
}

impl<'t> Section<'t> {
    /// Looks among `lines` for `key` at exactly this indentation.
    pub(super) fn find(text: &'t str, lines: Range<usize>, indent: &str, key: &str) -> Option<Self> {
        let all = bom::strip(text).lines().enumerate().take(lines.end).skip(lines.start);
        let mut content = all.filter(|(_, line)| is_content(line));
        let (line, value) = content.find_map(|(number, line)| {
            let (name, value) = line.strip_prefix(indent)?.split_once(':')?;
            (name.trim_end().trim_matches(['"', '\'']) == key).then_some((number, value))
        })?;
        // The items of a list may stand at the indentation of their key.
        let inside: Vec<_> = content
            .take_while(|(_, line)| {
                line.strip_prefix(indent)
                    .is_some_and(|rest| rest.starts_with([' ', '-']) && !rest.starts_with("---"))
            })
            .collect();
        let mut end = inside.last().map_or(line, |(number, _)| *number) + 1;
        end += text.lines().skip(end).take_while(|line| line.trim() == END).count();
        Some(Self {
            line,
            end,
            value: value.split('#').next().unwrap_or_default().trim(),
            inner: inside.first().map(|(_, line)| &line[..line.len() - line.trim_start().len()]),
        })
    }
}
