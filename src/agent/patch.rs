//! Codex's patch format, which has anchors and context but no line numbers.

#[cfg(test)]
mod properties;

use std::path::Path;

use super::effects::{Content, ToolEffects};
use crate::bom;

/// Adds a write for every file that the patch names, even where its result cannot be worked out.
pub(super) fn apply(patch: &str, folder: &Path, effects: &mut ToolEffects) -> Result<(), String> {
    let lines: Vec<&str> = bom::strip(patch).lines().collect();
    let starts_file = |line: &str| header(line).is_some_and(|(verb, _)| verb != "Move to");
    let count = effects.writes.len();
    for section in lines.chunk_by(|_, next| !starts_file(next) && next.trim() != "*** End Patch") {
        let Some((verb, name)) = header(section[0]) else { continue };
        let (path, mut body) = (folder.join(name), section[1..].to_vec());
        let target =
            body.iter().position(|line| header(line).is_some()).and_then(|at| header(body.remove(at)));
        let content = match verb {
            "Add File" => {
                let added = body.iter().filter_map(|line| line.strip_prefix('+'));
                Some(added.flat_map(|line| [line, "\n"]).collect()).into()
            }
            "Update File" => effects.content(&path).text().and_then(|old| updated(&old, &body)).into(),
            _ => Content::Gone,
        };
        if let Some((_, target)) = target {
            let origin = effects.write(&path, Content::Gone).path.clone();
            effects.write(&folder.join(target), content).moved_from = Some(origin);
        } else {
            effects.write(&path, content);
        }
    }
    if effects.writes.len() == count { Err("the patch names no file".to_owned()) } else { Ok(()) }
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (verb, name) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    let is_known = ["Add File", "Update File", "Delete File", "Move to"].contains(&verb);
    Some((verb, name.trim())).filter(|(_, name)| is_known && !name.is_empty())
}

fn updated(old: &str, body: &[&str]) -> Option<String> {
    let mut lines: Vec<&str> = old.lines().collect();
    let (mut at, mut appended) = (0, Vec::new());
    for mut chunk in body.chunk_by(|_, next| !next.starts_with("@@")) {
        if let Some(anchor) = chunk[0].strip_prefix("@@") {
            if !anchor.trim().is_empty() {
                at = seek(&lines, &[anchor.strip_prefix(' ').unwrap_or(anchor)], at)? + 1;
            }
            chunk = &chunk[1..];
        }
        let end = chunk.iter().position(|line| line.trim() == "*** End of File");
        let mut chunk = &chunk[..end.unwrap_or(chunk.len())];
        while let [rest @ .., ""] = chunk {
            chunk = rest;
        }
        let side = |left_out: char| -> Option<Vec<&str>> {
            let kept = chunk.iter().filter(|line| !line.starts_with(left_out));
            kept.map(|line| line.strip_prefix([' ', '+', '-']).or(line.is_empty().then_some(""))).collect()
        };
        let (before, after) = (side('+')?, side('-')?);
        if before.is_empty() {
            appended.extend(after);
            continue;
        }
        let from = if end.is_some() { lines.len().checked_sub(before.len())? } else { at };
        let found = seek(&lines, &before, from)?;
        at = found + after.len();
        lines.splice(found..found + before.len(), after);
    }
    Some(lines.into_iter().chain(appended).flat_map(|line| [line, "\n"]).collect())
}

/// Finds `wanted` in `lines`: exactly if possible, and else with ever less regard for spaces and punctuation.
fn seek(lines: &[&str], wanted: &[&str], from: usize) -> Option<usize> {
    let likenesses: [fn(&str, &str) -> bool; 4] = [
        |one, other| one == other,
        |one, other| one.trim_end() == other.trim_end(),
        |one, other| one.trim() == other.trim(),
        |one, other| one.trim().chars().map(folded).eq(other.trim().chars().map(folded)),
    ];
    likenesses.iter().find_map(|is_like| {
        let mut windows = lines.get(from..)?.windows(wanted.len());
        let is_match = |window: &[&str]| window.iter().zip(wanted).all(|(one, other)| is_like(one, other));
        Some(from + windows.position(is_match)?)
    })
}

fn folded(letter: char) -> char {
    match letter {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        space if space.is_whitespace() && !space.is_ascii() => ' ',
        other => other,
    }
}
