//! Channels that are one Markdown file, as in older projects, and how they become folders.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::entry::{self, Entry, entries};
use super::{CHANNELS, SHARED, name_of, write_index};
use crate::workflow::markdown::raw_lines;
use crate::{bom, limit, store};

pub(crate) struct Absorbed {
    pub(crate) entries: usize,
    /// The original's new name, in the folder.
    pub(crate) archive: String,
    /// Its lines that look like headers, but were left in their entries because they are in code fences.
    pub(crate) fenced: Vec<usize>,
}

pub(in crate::workflow::team) fn flat_file(folder: &Path) -> PathBuf {
    let mut name = folder.as_os_str().to_owned();
    name.push(".md");
    name.into()
}

pub(super) struct Flat {
    bytes: Vec<u8>,
    /// The offset and the line number of each header.
    starts: Vec<(usize, usize)>,
    fenced: Vec<usize>,
}

/// An entry of a flat file, and where it is or belongs in the folder.
pub(super) struct Piece<'f> {
    pub(super) entry: Entry,
    pub(super) line: usize,
    pub(super) is_in_folder: bool,
    content: &'f [u8],
}

impl Flat {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let (path, name) = (flat_file(folder), name_of(folder));
        ensure!(fs_err::symlink_metadata(&path)?.is_file(), "{SHARED}/{name}.md is a link or a folder");
        let bytes = limit::DOCUMENT.read(&path)?;
        let mut offset = bom::of(&bytes).len();
        let text = bom::document(&bytes, Path::new(&format!("{SHARED}/{name}.md")))?;
        let (mut starts, mut fenced, mut in_text) = (Vec::new(), Vec::new(), 0);
        let fences = closed_fences(&text);
        // Bytes that are not UTF-8 shift the offsets in the text, but not its lines.
        let lines = raw_lines(&bytes[offset..]).zip(text.split_inclusive('\n'));
        for (number, (raw, line)) in (1..).zip(lines) {
            if entry::is_header(line) {
                match fences.get(fences.partition_point(|fence| fence.end <= in_text)) {
                    Some(fence) if fence.contains(&in_text) => fenced.push(number),
                    _ => starts.push((offset, number)),
                }
            }
            (offset, in_text) = (offset + raw.len(), in_text + line.len());
        }
        Ok(Self { bytes, starts, fenced })
    }

    fn head(&self) -> &[u8] {
        &self.bytes[..self.starts.first().map_or(self.bytes.len(), |(offset, _)| *offset)]
    }

    /// Places the file's entries. Those that the folder lacks follow its last, so a split that was cut short can go on.
    pub(super) fn pieces(&self, folder: &Path, present: &[Entry]) -> Result<Vec<Piece<'_>>> {
        let mut copies: HashMap<Vec<u8>, Vec<&Entry>> = HashMap::new();
        for entry in present.iter().rev().filter(|entry| !entry.header.is_empty()) {
            copies.entry(fs_err::read(&entry.path)?).or_default().push(entry);
        }
        let ends = self.starts.iter().skip(1).map(|(offset, _)| *offset).chain([self.bytes.len()]);
        let mut position = entry::last_position(present);
        let piece = |(&(start, line), end): (&(usize, usize), usize)| {
            let content = &self.bytes[start..end];
            let copy = copies.get_mut(content).and_then(Vec::pop);
            position += u64::from(copy.is_none());
            let mut entry = Entry::new(position, PathBuf::new(), content);
            entry.path = match copy {
                Some(copy) => copy.path.clone(),
                None => folder.join(entry::file_name(position, &entry.date, &entry.signature())),
            };
            Piece { entry, line, is_in_folder: copy.is_some(), content }
        };
        Ok(self.starts.iter().zip(ends).map(piece).collect())
    }
}

/// Finds the code fences that are closed. One that is left open must not swallow the entries after it.
fn closed_fences(text: &str) -> Vec<Range<usize>> {
    let is_closed = |block: &str| {
        let mark = if block.trim_start().starts_with('~') { '~' } else { '`' };
        let opening = block.trim_start().chars().take_while(|it| *it == mark).count();
        let last = block.lines().skip(1).last().unwrap_or_default().trim();
        last.len() >= opening && last.chars().all(|it| it == mark)
    };
    let blocks = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))).then_some(range)
    });
    blocks.filter(|range| is_closed(&text[range.clone()])).collect()
}

/// Makes the flat file's entries the folder's, and moves the file there. The caller holds the lock.
pub(in crate::workflow::team) fn absorb(folder: &Path) -> Result<Absorbed> {
    let (flat, name) = (Flat::read(folder)?, name_of(folder));
    let is_channel = CHANNELS.contains(&name.as_str()) || !flat.starts.is_empty();
    ensure!(is_channel, "{SHARED}/{name}.md has no entries, so it is a document and not a channel");
    let mut made = Vec::new();
    if let Err(error) = copy_and_verify(&flat, folder, &mut made) {
        for path in made {
            store::remove(&path)?;
        }
        // It stays if anything else is in it.
        let _ = std::fs::remove_dir(folder);
        return Err(error.context(format!("{SHARED}/{name}.md was left as it is")));
    }
    write_index(folder, &entries(folder)?)?;
    let archive = first_name(folder, "ARCHIVE", |_| false);
    fs_err::rename(flat_file(folder), &archive)?;
    Ok(Absorbed { entries: flat.starts.len(), archive: name_of(&archive), fenced: flat.fenced })
}

fn copy_and_verify(flat: &Flat, folder: &Path, made: &mut Vec<PathBuf>) -> Result<()> {
    let head = first_name(folder, "HEAD", |path| std::fs::read(path).is_ok_and(|bytes| bytes == flat.head()));
    let pieces = flat.pieces(folder, &entries(folder)?)?;
    let files = pieces.iter().map(|piece| (&piece.entry.path, piece.content));
    let mut joined = Vec::new();
    for (path, content) in [(&head, flat.head())].into_iter().chain(files) {
        if !path.exists() {
            store::create(path, content)?;
            made.push(path.clone());
        }
        joined.extend(fs_err::read(path)?);
    }
    // Read again, since an editor takes no lock.
    ensure!(joined == fs_err::read(flat_file(folder))?, "the entries do not add up to the file; try again");
    Ok(())
}

/// The first of `STEM.md`, `STEM-2.md` and so on that is free or `will_do`.
fn first_name(folder: &Path, stem: &str, will_do: impl Fn(&Path) -> bool) -> PathBuf {
    let (mut path, mut count) = (folder.join(format!("{stem}.md")), 1);
    while path.symlink_metadata().is_ok() && !will_do(&path) {
        count += 1;
        path = folder.join(format!("{stem}-{count}.md"));
    }
    path
}
