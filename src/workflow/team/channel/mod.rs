//! The folders in which roles leave messages for each other, an entry to a file.

mod entry;
mod flat;
mod index;
pub(super) mod status;
mod unread;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use soft_canonicalize::soft_canonicalize;

pub(super) use self::entry::entries;
pub(super) use self::flat::{Absorbed, absorb, flat_file};
pub(super) use self::index::{INDEX, index_text, is_indexed, write_index};
use self::status::Status;
pub(crate) use self::unread::{mark_read, unread};
use super::{Role, Team};
use crate::git::Repo;
use crate::store::{self, Lock};
use crate::{bom, limit};

pub(super) const SHARED: &str = ".hats/shared";

pub(super) const CHANNELS: [&str; 7] =
    ["manager2team", "cto2team", "designer2team", "qa2dev", "dev2qa", "dev2designer", "qa2designer"];

/// The folders beside the channels.
pub(super) const DOCUMENTS: [&str; 3] = ["specs", "designs", "threads"];

/// The channel's folder, which may not exist yet: `root/.hats/shared/NAME`, with no link on the way.
/// It takes a name, or a path from the current folder or the root, of the folder or its flat file.
pub(crate) fn resolve(root: &Path, name_or_path: impl AsRef<Path>) -> Result<PathBuf> {
    let (given, shared) = (name_or_path.as_ref(), root.join(SHARED));
    ensure!(soft_canonicalize(&shared)? == shared, "{SHARED} is reached through a link; make it a folder");
    let stem = if is_markdown(given) { given.with_extension("") } else { given.to_owned() };
    let is_bare = stem.components().count() == 1;
    let places =
        [std::env::current_dir()?, root.to_owned()].into_iter().chain(is_bare.then(|| shared.clone()));
    let folder = places
        .filter_map(|place| soft_canonicalize(place.join(&stem)).ok())
        .find(|folder| folder.parent() == Some(&shared))
        .with_context(|| format!("{} does not lead to a folder in {SHARED}/", given.display()))?;
    let name = name_of(&folder);
    let is_there = folder.exists() || flat_file(&folder).exists();
    let usual = CHANNELS.into_iter().find(|usual| usual.eq_ignore_ascii_case(&name));
    match usual {
        Some(usual) if usual != name && !is_there => resolve(root, shared.join(usual)),
        Some(_) => Ok(folder),
        None if name.starts_with('.') || DOCUMENTS.contains(&name.to_lowercase().as_str()) => {
            bail!("{SHARED}/{name} is not a channel")
        }
        // A slip in a name must not start a channel that nobody reads.
        None if is_bare && !is_there => {
            bail!("there is no channel {name:?}; use {}, or a path to start one", CHANNELS.join(", "))
        }
        None => Ok(folder),
    }
}

/// Returns the new entry's file. `author` is a role, and goes into the header as it was spelled.
pub(crate) fn append(repo: &Repo, folder: &Path, author: &str, body: &[u8]) -> Result<PathBuf> {
    let role: Role = author.parse()?;
    require_own(&repo.root, folder, role)?;
    bom::document(body, Path::new("the entry"))?;
    let _lock = lock(repo)?;
    if flat_file(folder).exists() {
        absorb(folder)?;
    }
    let mut entries = entries(folder)?;
    // At or below a mark, the entry would count as read. A broken status file must not cost a message.
    let marked = Status::load(&repo.root).map_or(0, |status| status.highest_mark(&name_of(folder)));
    let position = entry::last_position(&entries).max(marked) + 1;
    let number = entries.iter().filter_map(|entry| entry.number).max().unwrap_or(0) + 1;
    let now = chrono::Utc::now();
    let path = folder.join(entry::file_name(position, &now.format("%F").to_string(), role.name()));
    let header = format!("## [{number}] {} -- {}\n\n", now.format("%FT%R"), author.trim());
    let content = [header.as_bytes(), body].concat();
    limit::DOCUMENT.admit(content.len() as u64, "the entry")?;
    store::create(&path, &content)?;
    entries.push(entry::Entry::new(position, path.clone(), &content));
    write_index(folder, &entries)?;
    Ok(path)
}

/// Fails unless the conversation's role, if it has one, is `author` and may write to this channel.
fn require_own(root: &Path, folder: &Path, author: Role) -> Result<()> {
    let Some(role) = (Team { root: root.to_owned() }).own_role()? else { return Ok(()) };
    ensure!(role == author, "the role is {role}, which cannot sign as {author}");
    match role.against_writing(&flat_file(folder.strip_prefix(root)?)) {
        Some(reason) => bail!("the {role} role may not write to {}: {reason}", name_of(folder)),
        None => Ok(()),
    }
}

/// Returns how many entries there are.
pub(crate) fn index(repo: &Repo, folder: &Path) -> Result<usize> {
    let (_lock, name) = (lock(repo)?, name_of(folder));
    match (folder.is_dir(), flat_file(folder).exists()) {
        (false, true) => bail!("{SHARED}/{name}.md is still one file; run `git stdd channel split {name}`"),
        (false, false) => bail!("there is no folder {SHARED}/{name}"),
        _ => {}
    }
    let entries = entries(folder)?;
    write_index(folder, &entries)?;
    Ok(entries.len())
}

pub(crate) fn split(repo: &Repo, folder: &Path) -> Result<Absorbed> {
    let (_lock, name) = (lock(repo)?, name_of(folder));
    ensure!(flat_file(folder).exists(), "there is no file {SHARED}/{name}.md");
    ensure!(
        !folder.exists(),
        "{SHARED}/{name} exists; `git stdd doctor --fix` adds the file's entries to it"
    );
    absorb(folder)
}

/// Takes the lock that is needed to change a channel, the marks or the layout.
pub(super) fn lock(repo: &Repo) -> Result<Lock> {
    Lock::on_folder(&repo.root)
}

/// The folders of the usual channels, there or not, and of any that the team has added. No link is one.
pub(super) fn folders(root: &Path) -> Vec<PathBuf> {
    let shared = root.join(SHARED);
    let mut added = store::list(&shared);
    added.retain(|folder| {
        let name = name_of(folder);
        !CHANNELS.contains(&&*name) && !DOCUMENTS.contains(&&*name) && index::is_index(&folder.join(INDEX))
    });

    let all = CHANNELS.map(|name| shared.join(name)).into_iter().chain(added);
    all.filter(|folder| soft_canonicalize(folder).is_ok_and(|real| real == *folder)).collect()
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
