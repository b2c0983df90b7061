//! A plan as people and agents write it: the JSON that we print, or the list for an editor.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::Regex;
use serde::Deserialize;

use super::{HunkView, Planned, Wording};
use crate::bom;

#[derive(Deserialize)]
struct Document {
    commits: Vec<Written>,
}

#[derive(Deserialize)]
struct Written {
    message: String,
    hunks: Vec<String>,
}

const HELP: &str = "\
# Commits are made from the top down. Move, add and reword them as you like.
#
#   commit SUBJECT   starts a commit
#   > TEXT           is a line of its body
#   ID ...           puts that hunk in it; what follows the id is ignored
#
# Every hunk must stand exactly once. To give up, remove all the commits.
";

pub(super) fn as_list(commits: &[Planned], hunks: &[HunkView]) -> String {
    let mut list = String::new();
    for commit in commits {
        let (subject, body) = commit.message.split_once('\n').unwrap_or((&commit.message, ""));
        list += &format!("commit {subject}\n");
        list.extend(body.trim().lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n"));
        for hunk in commit.pieces.iter().map(|&piece| &hunks[piece]) {
            list += &format!("  {} {}\n", hunk.id, hunk.place().replace(char::is_control, " "));
        }
        list.push('\n');
    }
    list + HELP
}

pub(super) fn read(bytes: &[u8], hunks: &[HunkView], ignored: &[String]) -> Result<Vec<Planned>> {
    let text = bom::decode(bytes);
    let text = text.trim_start();
    if text.contains('\0') {
        bail!("it is not UTF-8 text");
    }
    let text = unfenced(text);
    let written = if text.starts_with(['{', '[']) {
        serde_json::from_str::<Document>(text)
            .context("it is not an object with `commits`, each with `message` and `hunks`")?
            .commits
    } else {
        from_list(text)?
    };
    if written.is_empty() && !hunks.is_empty() {
        bail!("it has no commits");
    }
    let places: HashMap<&str, usize> =
        hunks.iter().enumerate().map(|(at, hunk)| (hunk.id.as_str(), at)).collect();
    let mut is_used = vec![false; hunks.len()];
    let mut commits = Vec::new();
    for (number, Written { message, hunks: ids }) in (1..).zip(written) {
        let mut pieces = Vec::new();
        for id in ids.into_iter().filter(|id| !ignored.contains(id)) {
            let Some(&piece) = places.get(id.trim().to_lowercase().as_str()) else {
                bail!("it is stale: the work has no hunk {id}; plan again with `git stdd split`");
            };
            if std::mem::replace(&mut is_used[piece], true) {
                bail!("it repeats hunk {id} ({})", hunks[piece].place());
            }
            pieces.push(piece);
        }
        if message.trim().is_empty() {
            bail!("commit {number} has no message");
        }
        let message = message.trim().replace("\r\n", "\n");
        commits.extend((!pieces.is_empty()).then_some(Planned { message, pieces, wording: Wording::Theirs }));
    }
    let dropped = hunks.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    let dropped: Vec<String> = dropped.map(|(hunk, _)| format!("{} ({})", hunk.id, hunk.place())).collect();
    if !dropped.is_empty() {
        let more = if dropped.len() > 5 { format!(" and {} more", dropped.len() - 5) } else { String::new() };
        bail!(
            "it drops hunk {}{more}; to commit only some of the work, stage that and use --staged",
            dropped[..dropped.len().min(5)].join(", ")
        );
    }
    Ok(commits)
}

/// Takes a plan out of the Markdown fence and the prose that an agent may have put round it.
fn unfenced(text: &str) -> &str {
    static FENCED: LazyLock<Regex> = crate::pattern!(r"(?ms)^```[a-zA-Z]*\s*$(.*?)^```\s*$");
    FENCED.captures(text).and_then(|found| found.get(1)).map_or(text, |inside| inside.as_str().trim_start())
}

fn from_list(text: &str) -> Result<Vec<Written>> {
    let mut commits: Vec<Written> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match (commits.last_mut(), line.strip_prefix('>')) {
            _ if first.eq_ignore_ascii_case("commit") => {
                commits.push(Written { message: format!("{}\n", rest.trim()), hunks: Vec::new() });
            }
            (Some(commit), Some(body)) => {
                commit.message += &format!("\n{}", body.strip_prefix(' ').unwrap_or(body))
            }
            (Some(commit), None) if first.chars().all(|it| it.is_ascii_hexdigit()) => {
                commit.hunks.push(first.to_owned())
            }
            _ => bail!("the line `{line}` is neither `commit SUBJECT` nor a hunk or `> text` below one"),
        }
    }
    Ok(commits)
}
