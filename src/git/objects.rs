//! Reading blobs and trees, comparing trees, and building new ones.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard, Once, PoisonError};

use anyhow::{Context, Result, bail};
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Oid, RepositoryOpenFlags};

use super::{Repo, Run, fields, path};
use crate::bom;

const FOLDER: u32 = 0o040_000;
const PLAIN: u32 = 0o100_644;
const EXECUTABLE: u32 = 0o100_755;
const SYMLINK: u32 = 0o120_000;
const SUBMODULE: u32 = 0o160_000;
/// Files, over all the trees whose listings are kept. Each takes some 100 bytes.
const MOST_LISTED: usize = 400_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) oid: Oid,
    pub(crate) mode: u32,
}

impl Entry {
    fn of(item: &git2::TreeEntry<'_>) -> Self {
        Self { oid: item.id(), mode: item.filemode().cast_unsigned() }
    }

    pub(crate) fn is_file(self) -> bool {
        ![FOLDER, SYMLINK, SUBMODULE].contains(&self.mode)
    }

    pub(crate) fn is_symlink(self) -> bool {
        self.mode == SYMLINK
    }

    pub(crate) fn is_submodule(self) -> bool {
        self.mode == SUBMODULE
    }

    pub(crate) fn is_executable(self) -> bool {
        self.mode == EXECUTABLE
    }

    fn file_mode(self) -> FileMode {
        match self.mode {
            EXECUTABLE => FileMode::BlobExecutable,
            SYMLINK => FileMode::Link,
            SUBMODULE => FileMode::Commit,
            _ => FileMode::Blob,
        }
    }
}

/// One changed file. Its paths differ for a rename.
#[derive(Clone, Debug)]
pub(crate) struct Delta {
    pub(crate) old_path: PathBuf,
    pub(crate) path: PathBuf,
    pub(crate) old: Option<Entry>,
    pub(crate) new: Option<Entry>,
}

impl Delta {
    pub(crate) fn is_rename(&self) -> bool {
        self.old_path != self.path
    }
}

/// Every file of a tree, in git's order, which is that of the paths' bytes.
#[derive(Default)]
pub(crate) struct Files(Vec<(PathBuf, Entry)>);

impl Files {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Path, Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_path(), *entry))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.iter().map(|(path, _)| path)
    }

    pub(crate) fn get(&self, path: &Path) -> Option<Entry> {
        let found = self.0.binary_search_by(|(known, _)| known.as_os_str().cmp(path.as_os_str()));
        found.ok().map(|index| self.0[index].1)
    }

    pub(crate) fn contains(&self, path: impl AsRef<Path>) -> bool {
        self.get(path.as_ref()).is_some()
    }
}

pub(super) fn open(git_dir: &Path) -> Result<git2::Repository> {
    static OPTIONS: Once = Once::new();
    OPTIONS.call_once(|| {
        // SAFETY: these set globals, and `Once` puts them before any other use of libgit2.
        unsafe {
            // A partial clone lacks blobs that its trees name.
            git2::opts::strict_object_creation(false);
            git2::opts::strict_hash_verification(false);
            // The mirror is ours, even where the file system says that somebody else owns it.
            let _ = git2::opts::set_verify_owner_validation(false);
        }
    });
    let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE;
    git2::Repository::open_ext(git_dir, flags, [] as [&Path; 0])
        .with_context(|| format!("cannot read the objects in {}", git_dir.display()))
}

impl Repo {
    pub(super) fn objects(&self) -> MutexGuard<'_, git2::Repository> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the git program fetch an object that a partial clone has left out.
    pub(super) fn fetch_if_missing(&self, oid: Oid) -> Result<()> {
        if !self.objects().odb()?.exists(oid) {
            let failure = || format!("object {oid} is not in this clone, and could not be fetched");
            self.git().args(["cat-file", "-e", &oid.to_string()]).stdout_bytes().with_context(failure)?;
        }
        Ok(())
    }

    pub(crate) fn blob(&self, oid: Oid) -> Result<Vec<u8>> {
        self.fetch_if_missing(oid)?;
        Ok(self.objects().find_blob(oid)?.content().to_vec())
    }

    pub(crate) fn write_blob(&self, content: &[u8]) -> Result<Oid> {
        Ok(self.objects().blob(content)?)
    }

    pub(crate) fn empty_tree(&self) -> Result<Oid> {
        Ok(self.objects().odb()?.write(ObjectType::Tree, b"")?)
    }

    /// One file, without listing the whole tree.
    pub(crate) fn entry(&self, tree: Oid, path: &Path) -> Result<Option<Entry>> {
        // libgit2 keeps no large folder, and would inflate it again for each file.
        if let Some(files) = self.listings.lock().unwrap_or_else(PoisonError::into_inner).get(&tree) {
            return Ok(files.get(&path.iter().collect::<PathBuf>()));
        }
        let mut entry = Entry { oid: tree, mode: FOLDER };
        for name in path {
            if entry.mode != FOLDER {
                return Ok(None);
            }
            self.fetch_if_missing(entry.oid)?;
            let objects = self.objects();
            let folder = objects.find_tree(entry.oid)?;
            let Some(item) = folder.get_name_bytes(name.as_bytes()) else { return Ok(None) };
            entry = Entry::of(&item);
        }
        Ok(Some(entry).filter(|entry| entry.mode != FOLDER))
    }

    /// The content of a regular file, if the tree has one there.
    pub(crate) fn read(&self, tree: Oid, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        self.content(self.entry(tree, path.as_ref())?)
    }

    /// `None` for anything but a regular file.
    pub(crate) fn content(&self, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
        entry.filter(|entry| entry.is_file()).map(|entry| self.blob(entry.oid)).transpose()
    }

    pub(crate) fn read_text(&self, tree: Oid, path: impl AsRef<Path>) -> Result<Option<String>> {
        Ok(self.read(tree, path)?.map(|bytes| bom::decode(&bytes)))
    }

    pub(crate) fn files(&self, tree: Oid) -> Result<Arc<Files>> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(files) = listings.get(&tree) {
            return Ok(Arc::clone(files));
        }
        let mut files = Vec::new();
        self.list(tree, b"", &mut files)?;
        if listings.len() >= 32 || listings.values().map(|it| it.0.len()).sum::<usize>() > MOST_LISTED {
            listings.clear();
        }
        Ok(Arc::clone(listings.entry(tree).or_insert(Arc::new(Files(files)))))
    }

    fn list(&self, tree: Oid, prefix: &[u8], files: &mut Vec<(PathBuf, Entry)>) -> Result<()> {
        self.fetch_if_missing(tree)?;
        let entries: Vec<(Vec<u8>, Entry)> = {
            let objects = self.objects();
            let tree = objects.find_tree(tree)?;
            tree.iter().map(|item| ([prefix, item.name_bytes()].concat(), Entry::of(&item))).collect()
        };
        for (mut name, entry) in entries {
            if entry.mode == FOLDER {
                name.push(b'/');
                self.list(entry.oid, &name, files)?;
            } else {
                files.push((OsString::from_vec(name).into(), entry));
            }
        }
        Ok(())
    }

    /// Compares two trees. Finding renames reads blobs, which only the git program can fetch if missing.
    pub(crate) fn diff(&self, old: Oid, new: Oid) -> Result<Vec<Delta>> {
        let mut git = self.git();
        git.args(["diff-tree", "-r", "-z", "-M", "--no-abbrev", "--ignore-submodules=none"]);
        let output = git.args([old.to_string(), new.to_string()]).stdout_bytes()?;
        let mut fields = fields(&output);
        let mut deltas = Vec::new();
        while let Some(header) = fields.next() {
            let header = String::from_utf8_lossy(header);
            let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_oid, new_oid, status] = words[..] else {
                bail!("cannot read git's diff: {header}");
            };
            let entry = |mode: &str, oid: &str| -> Result<Option<Entry>> {
                let (mode, oid) = (u32::from_str_radix(mode, 8)?, self.oid(oid.as_bytes())?);
                Ok((mode != 0).then_some(Entry { oid, mode }))
            };
            let mut next_path = || fields.next().map(path).context("git's diff lacks a path");
            let old_path = next_path()?;
            let path = if status.starts_with('R') { next_path()? } else { old_path.clone() };
            let (old, new) = (entry(old_mode, old_oid)?, entry(new_mode, new_oid)?);
            deltas.push(Delta { old_path, path, old, new });
        }
        Ok(deltas)
    }

    /// Those of `words` that a file of `tree` has, apart from documents and lists of what to ignore.
    pub(crate) fn mentioned(&self, tree: Oid, words: &[&str]) -> Result<Vec<String>> {
        let mut git = self.git();
        git.args(["grep", "-ohIwF", "--no-textconv", "--no-color", "--no-line-number", "--no-column"]);
        git.args(words.iter().flat_map(|word| ["-e", word]));
        git.args([&tree.to_string(), "--", ":!*.md", ":!*.rst", ":!*ignore"]);
        let found = if words.is_empty() { None } else { git.answer()? }.unwrap_or_default();
        let is_found = |word: &&&str| found.split(|byte| *byte == b'\n').any(|line| line == word.as_bytes());
        Ok(words.iter().filter(is_found).map(ToString::to_string).collect())
    }

    /// Whether any file of `tree` but a document matches an extended regular expression, in any case.
    pub(crate) fn mentions(&self, tree: Oid, pattern: &str) -> Result<bool> {
        let mut git = self.git();
        git.args(["grep", "-qiIE", "--no-textconv", "-e", pattern, &tree.to_string(), "--", ":!*.md"]);
        Ok(git.answer()?.is_some())
    }

    /// `tree` with these contents, or (for `None`) without these files and folders.
    pub(crate) fn with_files(&self, tree: Oid, files: &[(&Path, Option<&[u8]>)]) -> Result<Oid> {
        let (listing, mut edits) = (self.files(tree)?, BTreeMap::new());
        for (path, content) in files {
            let Some(content) = content else {
                let inside = listing.paths().filter(|it| it.starts_with(path));
                edits.extend(inside.map(|it| (it.to_owned(), None)));
                continue;
            };
            let mode = listing.get(path).filter(|old| old.is_file()).map_or(PLAIN, |old| old.mode);
            edits.insert(path.to_path_buf(), Some(Entry { oid: self.write_blob(content)?, mode }));
        }
        if edits.is_empty() { Ok(tree) } else { self.edit_tree(tree, &edits) }
    }

    /// `tree` with files replaced, added or (for `None`) removed. A file that stands where an
    /// added one needs a folder goes too, and the other way round.
    pub(crate) fn edit_tree(&self, tree: Oid, edits: &BTreeMap<PathBuf, Option<Entry>>) -> Result<Oid> {
        let added = |path: &Path| matches!(edits.get(path), Some(Some(_)));
        let folders: std::collections::HashSet<&Path> =
            edits.keys().filter(|path| added(path)).flat_map(|path| path.ancestors()).collect();
        let (mut removals, mut additions) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
        for path in self.files(tree)?.paths() {
            if edits.contains_key(path) || folders.contains(path) || path.ancestors().any(added) {
                removals.remove(path.as_os_str().as_bytes())?;
            }
        }
        for (path, entry) in edits {
            if let Some(entry) = entry {
                additions.upsert(path.as_os_str().as_bytes(), entry.oid, entry.file_mode())?;
            }
        }
        let objects = self.objects();
        let thinned = removals.create_updated(&objects, &objects.find_tree(tree)?)?;
        Ok(additions.create_updated(&objects, &objects.find_tree(thinned)?)?)
    }
}
