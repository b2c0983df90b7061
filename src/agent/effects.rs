//! What one use of a tool would do: the files that it writes, and the programs that it calls.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::bom;
use crate::git::spelled;
use crate::lang::LARGEST_FILE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Known(Vec<u8>),
    /// What is there stays, as with an append or a change of mode. We cannot see what is added.
    Extended,
    Unknown,
    /// A file, or a folder with all that is in it.
    Gone,
}

#[derive(Clone, Debug)]
pub(super) struct Write {
    /// The file that changes, after every link.
    pub(super) path: PathBuf,
    /// The same, except that a link at its end is not followed.
    pub(super) named: PathBuf,
    pub(super) content: Content,
    pub(super) moved_from: Option<PathBuf>,
    /// It only makes a folder.
    pub(super) is_folder: bool,
}

#[derive(Debug)]
pub(super) struct Call {
    /// The program without its folder, then its arguments.
    pub(super) words: Vec<String>,
    /// Those that the command line itself sets.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) folder: Option<PathBuf>,
}

#[derive(Default, Debug)]
pub(super) struct ToolEffects {
    /// In order, so one file may appear twice.
    pub(super) writes: Vec<Write>,
    pub(super) calls: Vec<Call>,
    /// The files behind a `<`.
    pub(super) inputs: Vec<PathBuf>,
    /// The limit at which we stopped following a command.
    pub(super) passed_limit: Option<String>,
}

/// Resolves links and `..` in a path, as far as it exists, and spells it as its checkout does.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let real = path.canonicalize().or_else(|_| soft_canonicalize::soft_canonicalize(path));
    spelled(real.unwrap_or_else(|_| path.to_owned()))
}

/// Makes a path of a name that a tool was given in `folder`.
pub(super) fn path_from(folder: &Path, name: &str) -> PathBuf {
    match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(below), Some(home)) => home.join(below),
        _ => folder.join(name),
    }
}

/// What a regular file holds, unless it is too large to judge.
pub(super) fn on_disk(path: &Path) -> Content {
    match path.metadata() {
        Err(_) => Content::Gone,
        Ok(found) if !found.is_file() || found.len() > LARGEST_FILE as u64 => Content::Unknown,
        Ok(_) => std::fs::read(path).map_or(Content::Unknown, Content::Known),
    }
}

impl Content {
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Known(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Returns the text if it is known. A file that is not there has an empty one.
    pub(super) fn text(&self) -> Option<String> {
        let text = self.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        text.or((*self == Self::Gone).then(String::new))
    }

    /// Like [`Self::text`], without a byte order mark: for reading a file, and not for editing it.
    pub(super) fn decoded(&self) -> Option<String> {
        self.bytes().map(bom::decode).or_else(|| self.text())
    }
}

impl From<Option<String>> for Content {
    fn from(text: Option<String>) -> Self {
        text.map_or(Self::Unknown, |text| Self::Known(text.into_bytes()))
    }
}

impl Call {
    /// Whether it is known to leave the files alone, or only to swap them for another commit's.
    fn only_looks(&self) -> bool {
        const PROGRAMS: &str = "cat cd echo grep head ls pwd rg tail tree wc which";
        const OF_GIT: &str = "blame branch checkout diff fetch grep log pull rev-parse show status switch";
        let command = if self.words.get(1).is_some_and(|it| it == "-C") { 3 } else { 1 };
        let (list, word) = if self.words[0] == "git" {
            (OF_GIT, self.words.get(command))
        } else {
            (PROGRAMS, self.words.first())
        };
        list.split(' ').any(|known| word.is_some_and(|word| word == known))
    }
}

impl ToolEffects {
    pub(super) fn may_write(&self) -> bool {
        !self.writes.is_empty() || !self.calls.iter().all(Call::only_looks)
    }

    /// The folders in which programs run that may write files without our seeing which.
    pub(super) fn workplaces(&self) -> BTreeSet<&Path> {
        self.calls
            .iter()
            .filter(|call| !call.only_looks())
            .filter_map(|call| call.folder.as_deref())
            .collect()
    }

    /// What a file holds after the writes so far.
    pub(super) fn content(&self, path: &Path) -> Content {
        let path = resolve(path);
        let last = self
            .writes
            .iter()
            .rfind(|it| it.path == path || it.content == Content::Gone && path.starts_with(&it.path));
        last.map_or_else(|| on_disk(&path), |write| write.content.clone())
    }

    pub(super) fn write(&mut self, path: &Path, content: Content) -> &mut Write {
        let named = match path.parent().zip(path.file_name()) {
            Some((folder, name)) => spelled(resolve(folder).join(name)),
            None => resolve(path),
        };
        // Removing a link leaves what it points to.
        let follows = content != Content::Gone && named.is_symlink();
        let path = if follows { resolve(&named) } else { named.clone() };
        self.writes.push(Write { path, named, content, moved_from: None, is_folder: false });
        let last = self.writes.len() - 1;
        &mut self.writes[last]
    }

    pub(super) fn append(&mut self, path: &Path, added: Option<&str>) {
        let content = match (self.content(path), added) {
            (Content::Known(old), Some(added)) => Content::Known([&old, added.as_bytes()].concat()),
            (Content::Gone, Some(added)) => Content::Known(added.into()),
            (old, _) if old == Content::Extended || old == on_disk(path) => Content::Extended,
            _ => Content::Unknown,
        };
        self.write(path, content);
    }
}
