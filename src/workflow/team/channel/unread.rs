//! What a role has yet to read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::entry::{Entry, by_age, entries, last_position};
use super::flat::{Flat, flat_file};
use super::status::Status;
use super::{folders, lock, name_of};
use crate::git::Repo;
use crate::workflow::team::Role;

#[derive(Serialize)]
pub(crate) struct Unread {
    pub(crate) channel: String,
    /// From the root.
    pub(crate) path: PathBuf,
    /// Where it starts, in a channel that is still one file.
    pub(crate) line: Option<usize>,
    pub(crate) header: String,
    pub(crate) opening: String,
}

/// Lists a role's unread entries, channel by channel, without its own.
pub(crate) fn unread(root: &Path, role: Role) -> Result<Vec<Unread>> {
    survey(root, role, &Status::load(root)?, |_, _| Ok(()))
}

/// Returns what was unread until now.
pub(crate) fn mark_read(repo: &Repo, role: Role) -> Result<Vec<Unread>> {
    let _lock = lock(repo)?;
    let (status, mut has_changed) = (Status::load(&repo.root)?, false);
    let unread = survey(&repo.root, role, &status, |channel, last| {
        has_changed = true;
        status.set_mark(channel, role, last)
    })?;
    if has_changed {
        status.save(&repo.root)?;
    }
    Ok(unread)
}

/// Collects the unread entries. `on_behind` gets the name and last position of each channel that goes past the mark.
fn survey(
    root: &Path,
    role: Role,
    status: &Status,
    mut on_behind: impl FnMut(&str, u64) -> Result<()>,
) -> Result<Vec<Unread>> {
    let mut unread = Vec::new();
    for folder in folders(root) {
        let channel = name_of(&folder);
        let (mut entries, mark) = (entries(&folder)?, status.mark(&channel, role)?);
        let mut lines = vec![None; entries.len()];
        if flat_file(&folder).exists() {
            let flat = Flat::read(&folder)?;
            for piece in flat.pieces(&folder, &entries)?.into_iter().filter(|piece| !piece.is_in_folder) {
                entries.push(Entry { path: flat_file(&folder), ..piece.entry });
                lines.push(Some(piece.line));
            }
        }
        if last_position(&entries) > mark {
            on_behind(&channel, last_position(&entries))?;
        }
        for index in unread_indexes(&entries, mark).into_iter().filter(|index| !entries[*index].is_by(role)) {
            let Entry { path, header, opening, .. } = &entries[index];
            unread.push(Unread {
                channel: channel.clone(),
                path: path.strip_prefix(root).unwrap_or(path).to_owned(),
                line: lines[index],
                header: header.clone(),
                opening: opening.clone(),
            });
        }
    }
    Ok(unread)
}

/// Picks the entries after the mark, and as many of the latest by date. They are the same ones, unless the
/// channel was once a file to which new entries were added at the top.
fn unread_indexes(entries: &[Entry], mark: u64) -> Vec<usize> {
    let read = entries.partition_point(|entry| entry.position <= mark);
    let mut past: Vec<usize> =
        by_age(entries).split_off(read).into_iter().filter(|index| *index < read).collect();
    past.sort_unstable();
    past.extend(read..entries.len());
    past
}
