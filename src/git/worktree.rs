//! The files of a sandbox. Git writes them with the user's settings and filters, and an index of ours.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use bstr::ByteSlice;
use git2::Oid;

use super::{OWNER, Repo, Run, path};
use crate::store;

/// The folders above a sandbox's files, which make room for what lies beside and above the checkout.
/// Their names are no words, since Jest matches a project's patterns against whole paths.
const SURROUNDINGS: &str = "1/2/3";

/// The user's settings must not thin out the files, or hide that a test changed one.
pub(super) const PLAIN_CHECKOUT: [&str; 9] = [
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "submodule.recurse=false",
    "index.skipHash=true",
];

pub(crate) struct Worktree {
    pub(crate) root: PathBuf,
    /// The outermost folder that a relative path from `root` may reach.
    pub(crate) top: PathBuf,
    /// It lies outside `top`, where no test's git can change it.
    pub(super) index: PathBuf,
}

impl Worktree {
    /// Its folder has the checkout's name.
    pub(crate) fn in_slot(slot: &Path, checkout: &Path) -> Self {
        let root = slot.join(SURROUNDINGS).join(checkout.file_name().unwrap_or("root".as_ref()));
        let top = slot.join(Path::new(SURROUNDINGS).iter().next().unwrap_or_default());
        Self { root, top, index: slot.join("index") }
    }

    /// The root and the folders above it, as far as the top.
    pub(crate) fn levels(&self) -> impl Iterator<Item = &Path> {
        self.root.ancestors().take_while(|folder| folder.starts_with(&self.top))
    }

    /// The text, with each path in or around the sandbox written from its root.
    pub(crate) fn relative(&self, text: &str) -> String {
        self.levels().enumerate().fold(text.to_owned(), |text, (height, folder)| {
            text.replace(&format!("{}/", folder.display()), &"../".repeat(height))
        })
    }

    /// Throws its files away, so that the next reset writes them all.
    pub(crate) fn discard(&self) -> Result<()> {
        store::remove(&self.index)?;
        store::remove(&self.top)
    }

    fn git(&self, repo: &Repo) -> Command {
        let mut git = repo.git_on(&self.root, &self.index);
        git.args(PLAIN_CHECKOUT.iter().flat_map(|setting| ["-c", setting]));
        git
    }

    /// Makes the files exactly those of `tree`, sparing the untracked paths in `keep`.
    /// Git writes them, so build tools see fresh times on just the files that changed.
    pub(crate) fn reset(&self, repo: &Repo, tree: Oid, keep: &[PathBuf]) -> Result<()> {
        // Through a link that a test left here, git would clean some other folder.
        if !self.root.is_dir() || self.levels().any(Path::is_symlink) {
            self.discard()?;
        }
        fs_err::create_dir_all(&self.root)?;
        for (inner, folder) in self.levels().zip(self.levels().skip(1)) {
            store::list(folder).iter().filter(|it| *it != inner).try_for_each(|it| store::remove(it))?;
        }
        // The caller holds the sandbox, so a lock here was left by a git that was killed.
        store::remove(&self.index.with_extension("lock"))?;
        let mut git = self.git(repo);
        repo.smudge_from_the_clone(&mut git);
        git.args(["read-tree", "-u", "--reset", &tree.to_string()]).stdout_bytes()?;
        let mut clean = self.git(repo);
        clean.args(["clean", "-ffdxq"]);
        for path in keep {
            let mut pattern = b"--exclude=/".to_vec();
            for &byte in path.as_os_str().as_bytes() {
                if b"\\*?[ ".contains(&byte) {
                    pattern.push(b'\\');
                }
                pattern.push(byte);
            }
            clean.arg(std::ffi::OsStr::from_bytes(&pattern));
        }
        clean.stdout_bytes()?;
        self.redirect_links(repo, tree)
    }

    /// Points each link that leads into a checkout at the same place in the sandbox.
    fn redirect_links(&self, repo: &Repo, tree: Oid) -> Result<()> {
        for (path, _) in repo.files(tree)?.iter().filter(|(_, entry)| entry.is_symlink()) {
            let link = self.root.join(path);
            if let Ok(text) = std::fs::read_link(&link)
                && let Ok(target) = soft_canonicalize::soft_canonicalize(link.with_file_name(text))
                && let Some(inside) = repo.in_a_checkout(&target)
                && !target.starts_with(&self.top)
            {
                fs_err::remove_file(&link)?;
                fs_err::os::unix::fs::symlink(self.root.join(inside), &link)?;
            }
        }
        Ok(())
    }

    /// Untracked files, ignored or not. A wholly untracked folder is listed once.
    pub(crate) fn untracked(&self, repo: &Repo) -> Result<Vec<PathBuf>> {
        self.git(repo).args(["ls-files", "-z", "--others", "--directory"]).paths()
    }

    /// Fills the submodules of `tree` from the checkout's clones of them, keeping their indexes
    /// in `indexes`. Returns those that the checkout cannot supply.
    pub(crate) fn fill_submodules(&self, repo: &Repo, tree: Oid, indexes: &Path) -> Result<Vec<PathBuf>> {
        let mut missing = Vec::new();
        for (path, entry) in repo.files(tree)?.iter().filter(|(_, entry)| entry.is_submodule()) {
            let (source, root) = (repo.root.join(path), self.root.join(path));
            let inner = source.join(".git").exists().then(|| Repo::open(&source)).transpose()?;
            let commit = inner.as_ref().and_then(|inner| inner.commit(entry.oid).ok());
            let (Some(inner), Some(commit)) = (inner, commit) else {
                store::remove(&root)?;
                fs_err::create_dir_all(&root)?;
                missing.push(path.to_owned());
                continue;
            };
            fs_err::create_dir_all(indexes)?;
            let index = indexes.join(store::sha256(root.as_os_str().as_bytes()));
            let worktree = Self { index, top: root.clone(), root };
            worktree.reset(&inner, commit.tree, &[])?;
            let nested = worktree.fill_submodules(&inner, commit.tree, indexes)?;
            missing.extend(nested.iter().map(|nested| path.join(nested)));
        }
        Ok(missing)
    }
}

/// For a path in a sandbox, the common git folder of the repository that the sandbox was made for.
pub(crate) fn repository_of_sandbox(inside: &Path) -> Option<PathBuf> {
    let around = inside.ancestors().skip(1).find(|it| it.ends_with(SURROUNDINGS))?;
    let slot = around.ancestors().nth(Path::new(SURROUNDINGS).iter().count())?;
    Some(path(&std::fs::read(slot.join(OWNER)).ok()?))
}

/// Clears away the sandboxes that version 1 of our formats registered as worktrees of the user's repository.
/// `git worktree prune` would also drop the user's own, on a disk that is not mounted.
pub(super) fn clear_registered_sandboxes(common_dir: &Path) -> Result<()> {
    const SANDBOX: &str = "stdd-sandbox";
    let records = common_dir.join("worktrees");
    let named_in = |file: PathBuf, prefix: &str| {
        Some(path(std::fs::read(file).ok()?.strip_prefix(prefix.as_bytes())?.trim_end()))
    };
    for entry in store::entries(&records) {
        let is_named_so = entry.file_name().as_bytes().starts_with(SANDBOX.as_bytes());
        let link =
            is_named_so.then(|| named_in(entry.path().join("gitdir"), "")).flatten().unwrap_or_default();
        let [_, root, slot, _, cache] = link.ancestors().take(5).collect::<Vec<_>>()[..] else { continue };
        if !root.ends_with(SANDBOX) || !cache.ends_with("git-stdd") {
            continue;
        }
        // A copy of a repository has records too, but the sandboxes are the original's.
        if named_in(link.clone(), "gitdir: ").is_some_and(|it| it.starts_with(&records)) {
            let Some(_lock) = store::Lock::try_take(&slot.with_extension("lock"))? else { continue };
            store::remove(slot)?;
        }
        store::remove(&entry.path())?;
        store::remove(&common_dir.join(super::checkout::STATE).join("worktrees.lock"))?;
        // This fails, as it should, while the folder holds another worktree.
        let _ = std::fs::remove_dir(&records);
    }
    Ok(())
}
