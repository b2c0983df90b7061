//! The only user of git2 and of the git program.
//!
//! git2 reads objects, and writes new ones to the mirror. The program handles refs, the index and working files, where
//! libgit2 silently disagrees with it (sparse and split indexes, intent-to-add, filters).

mod branch;
mod caller;
mod checkout;
mod committing;
mod history;
mod index;
mod mirror;
mod moving;
pub(crate) mod noted_tree;
mod objects;
mod partial;
mod revision;
mod sandbox_repository;
mod search;
mod settings;
mod spelling;
mod untracked;
mod worktree;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

pub(crate) use branch::Position;
pub(crate) use caller::{Caller, in_hook};
pub(crate) use checkout::{Checkout, LAUNCHER};
pub(crate) use committing::{Draft, Making};
pub(crate) use git2::Oid;
pub(crate) use mirror::{MIRROR, OWNER, sandbox_folders, sandbox_tops};
pub(crate) use objects::{Delta, Entry, Files};
pub(crate) use revision::{Author, Commit};
pub(crate) use sandbox_repository::SandboxRepository;
pub(crate) use search::Line;
pub(crate) use spelling::{folded, spelled};
pub(crate) use untracked::{LITTER, has_secret_name, looks_secret};
pub(crate) use worktree::{Worktree, repository_of_sandbox};

use self::mirror::Mirror;
use crate::{process, store};

pub(crate) struct Repo {
    /// The top of the user's checkout.
    pub(crate) root: PathBuf,
    /// Shared by all worktrees of the repository.
    pub(crate) common_dir: PathBuf,
    git_dir: PathBuf,
    /// Inside a hook this is the index being committed, which need not be the usual one.
    index: PathBuf,
    format: git2::ObjectFormat,
    objects: Mutex<git2::Repository>,
    mirror: Mirror,
    listings: Mutex<HashMap<Oid, Arc<Files>>>,
    searches: Mutex<search::Searches>,
    settings: OnceLock<Vec<u8>>,
    checkouts: OnceLock<Vec<PathBuf>>,
    is_writable: OnceLock<bool>,
}

impl Repo {
    /// The repository around the current folder, as git itself would find it.
    pub(crate) fn discover() -> Result<Self> {
        Self::find(Command::new("git"), Mirror::kept)
    }

    /// The repository at `folder`, whatever our environment says.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let mut git = process::command("git");
        git.current_dir(folder);
        Self::find(git, Mirror::kept)
    }

    /// Any folder, as the working files of an empty repository that is made in `scratch`.
    pub(crate) fn over(folder: &Path, scratch: &Path) -> Result<Self> {
        in_scratch_repository(scratch, &["init", "--quiet"])?;
        let mut git = process::command("git");
        git.current_dir(folder).arg("--git-dir").arg(scratch.join(".git")).args(["--work-tree", "."]);
        Self::find(git, Mirror::temporary)
    }

    fn find(mut git: Command, mirror: fn(&Path, git2::ObjectFormat) -> Result<Mirror>) -> Result<Self> {
        git.env("LC_ALL", "C").args(["rev-parse", "--is-bare-repository", "--path-format=absolute"]);
        git.args(["--git-dir", "--git-common-dir", "--git-path", "index"]);
        git.args(["--show-toplevel", "--show-object-format"]);
        let output = process::capture(&mut git, b"").context("git must be installed")?;
        let lines: Vec<&[u8]> = output.stdout.lines().collect();
        let [b"false", git_dir, common_dir, index, root, format] = lines[..] else {
            let complaint = String::from_utf8_lossy(&output.stderr);
            if output.stdout.starts_with(b"true") {
                bail!("this is a bare repository, with no files to test; run this in a clone of it");
            } else if complaint.contains("not a git repository") {
                bail!("not a git repository; run this inside one, or start one with `git init`");
            } else if complaint.is_empty() {
                bail!("git did not say where the repository is; git 2.34 or later is needed");
            }
            bail!("git cannot find the working files here: {}", complaint.trim());
        };
        let common_dir = fs_err::canonicalize(path(common_dir))?;
        let format = if format == b"sha256" { git2::ObjectFormat::Sha256 } else { git2::ObjectFormat::Sha1 };
        // This fails in a repository that we may only read, where the old sandboxes do no harm.
        let _ = worktree::clear_registered_sandboxes(&common_dir);
        // A command that runs no test still works where no cache folder can be made.
        let mirror = mirror(&common_dir, format).or_else(|_| Mirror::temporary(&common_dir, format))?;
        Ok(Self {
            root: fs_err::canonicalize(path(root))?,
            common_dir,
            git_dir: path(git_dir),
            index: path(index),
            format,
            objects: Mutex::new(objects::open(&mirror.git_dir)?),
            mirror,
            listings: Mutex::default(),
            searches: Mutex::default(),
            settings: OnceLock::new(),
            checkouts: OnceLock::new(),
            is_writable: OnceLock::new(),
        })
    }

    /// A path that is absolute or starts at the root, as one from the root.
    pub(crate) fn relative(&self, name: &Path) -> Result<PathBuf> {
        let full = self.root.join(name);
        // A link at its end is itself the file.
        let real = match full.parent().zip(full.file_name()) {
            Some((folder, last)) => soft_canonicalize::soft_canonicalize(folder)?.join(last),
            None => soft_canonicalize::soft_canonicalize(&full)?,
        };
        let below = real.strip_prefix(&self.root).ok().map(Path::to_owned);
        below.with_context(|| format!("{} is outside the repository", name.display()))
    }

    /// The roots of all the repository's worktrees, this one included. One that lies in another comes before it.
    pub(crate) fn checkouts(&self) -> &[PathBuf] {
        self.checkouts.get_or_init(|| {
            let named = |entry: std::fs::DirEntry| {
                let link = path(std::fs::read(entry.path().join("gitdir")).ok()?.trim_end());
                entry.path().join(link).parent()?.canonicalize().ok()
            };
            let mut roots =
                Vec::from_iter(store::entries(&self.common_dir.join("worktrees")).filter_map(named));
            let is_bare = || self.settings().any(|setting| setting == ("core.bare", b"true"));
            if self.common_dir.ends_with(".git") && self.common_dir != self.root.join(".git") && !is_bare() {
                roots.extend(self.common_dir.parent().map(Path::to_owned));
            }
            roots.push(self.root.clone());
            roots.sort_by(|one, other| other.cmp(one));
            roots.dedup();
            roots
        })
    }

    /// A path without links as one from the root of the worktree that holds it.
    pub(crate) fn in_a_checkout<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        self.checkouts().iter().find_map(|root| real.strip_prefix(root).ok())
    }

    /// Where our local state lives.
    pub(crate) fn state_dir(&self) -> PathBuf {
        self.common_dir.join(checkout::STATE)
    }

    /// The script through which hooks call us. `init` writes it, so it marks a clone that has opted in.
    pub(crate) fn launcher(&self) -> PathBuf {
        self.common_dir.join(LAUNCHER)
    }

    /// What git would open a rebase's list with, as shell text.
    pub(crate) fn sequence_editor(&self) -> Result<String> {
        let mut named = None;
        for variable in ["GIT_EDITOR", "GIT_SEQUENCE_EDITOR"] {
            named = self.git().args(["var", variable]).answer()?.or(named);
        }
        let named = named.context("git knows no editor; set core.editor or EDITOR")?;
        Ok(String::from_utf8_lossy(named.trim_end()).into_owned())
    }

    /// A file that git keeps for this worktree, such as `hooks` or `MERGE_HEAD`.
    pub(crate) fn git_path(&self, name: &str) -> Result<PathBuf> {
        let mut git = git_with_hooks(&self.git_dir, &self.root);
        git.args(["rev-parse", "--path-format=absolute", "--git-path", name]);
        Ok(path(git.stdout_bytes()?.trim_end()))
    }

    pub(crate) fn is_ignored(&self, path: impl AsRef<Path>) -> Result<bool> {
        Ok(self.git().args(["check-ignore", "--quiet", "--"]).arg(path.as_ref()).answer()?.is_some())
    }

    pub(crate) fn discover_writable() -> Result<Self> {
        let repo = Self::discover()?;
        repo.require_writable().map(|()| repo)
    }

    fn is_writable(&self) -> bool {
        *self.is_writable.get_or_init(|| store::is_writable(&self.state_dir()))
    }

    /// Waits for a lock that all worktrees share. Its file can be locked even while it is read-only.
    pub(crate) fn take_lock(&self, name: &str) -> Result<store::Lock> {
        let usual = self.state_dir().join(name);
        if !self.is_writable() && usual.exists() {
            store::Lock::on_folder(&usual)
        } else {
            store::Lock::take(&self.results_dir().join(name))
        }
    }

    pub(crate) fn require_writable(&self) -> Result<()> {
        if !self.is_writable() {
            bail!(
                "{} is read-only, and this command writes there; allow writing to it, or run this in a clone",
                self.common_dir.display()
            );
        }
        Ok(())
    }

    /// Git in the user's checkout, with new objects going to the mirror. It must write no ref or real index.
    fn git(&self) -> Command {
        self.with_mirror(git_at(&self.git_dir, &self.root))
    }

    fn with_mirror(&self, mut git: Command) -> Command {
        git.env("GIT_OBJECT_DIRECTORY", self.mirror.objects());
        // A partial clone's fetch would start a collection, which knows nothing of our trees.
        git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        git
    }

    /// Like [`Self::git`], for a command that passes files through filters or writes an index of ours.
    fn git_on(&self, work_tree: &Path, index: &Path) -> Command {
        let mut git = self.with_mirror(git_at(&self.git_dir, work_tree));
        git.env("GIT_INDEX_FILE", index);
        self.silence_configured_hooks(&mut git);
        // Git LFS then keeps new content in the mirror, and finds the user's beside their objects.
        if let Ok(theirs) = std::env::join_paths([self.common_dir.join("objects")])
            && !self.has_setting("lfs.storage")
        {
            let storage = [OsStr::new("lfs.storage"), self.mirror.lfs().as_os_str()].join("=".as_ref());
            git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", theirs).arg("-c").arg(storage);
        }
        git
    }

    /// Where the user has Git LFS skip smudging, has it write the content that the clone holds and fetch no more.
    fn smudge_from_the_clone(&self, git: &mut Command) {
        let is_skipped =
            |(name, value): (&str, &[u8])| name.starts_with("filter.lfs.") && value.contains_str("--skip");
        if std::env::var_os("GIT_LFS_SKIP_SMUDGE").is_some() || self.settings().any(is_skipped) {
            let settings = [
                "filter.lfs.process=git-lfs filter-process",
                "lfs.url=file:///dev/null",
                "lfs.skipDownloadErrors=true",
            ];
            git.env_remove("GIT_LFS_SKIP_SMUDGE");
            if self.has_setting("filter.lfs.smudge") {
                git.args(settings.iter().flat_map(|setting| ["-c", setting]));
            }
        }
    }

    /// Git without the mirror and without hooks, for the few commands whose job is to write to the repository.
    fn git_as_user(&self) -> Command {
        let mut git = git_at(&self.git_dir, &self.root);
        self.silence_configured_hooks(&mut git);
        git
    }

    pub(crate) fn oid(&self, hex: &[u8]) -> Result<Oid> {
        Ok(Oid::from_str_ext(hex.trim().to_str()?, self.format)?)
    }
}

/// Git without hooks. Naming both folders keeps it from searching upwards and acting on another repository.
fn git_at(git_dir: &Path, work_tree: &Path) -> Command {
    let mut git = git_with_hooks(git_dir, work_tree);
    git.args(["-c", "core.hooksPath=/dev/null"]);
    git
}

fn git_with_hooks(git_dir: &Path, work_tree: &Path) -> Command {
    let mut git = process::command("git");
    // The caller's `git -c` settings, such as safe.directory or credentials, still apply.
    for name in ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"] {
        git.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    git.current_dir(work_tree).arg("--git-dir").arg(git_dir).arg("--work-tree").arg(work_tree);
    git.args(["--no-optional-locks", "--no-replace-objects"]);
    git
}

/// Makes a repository for the demonstration, or commits in it, apart from the user's settings.
pub(crate) fn in_scratch_repository(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut git = process::command("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=git-stdd demo", "-c", "user.email=demo@example.invalid"]);
    git.current_dir(folder).args(arguments).stdout_bytes().map(drop)
}

trait Run {
    /// The output, or an error with git's complaint.
    fn feed(&mut self, input: &[u8]) -> Result<Vec<u8>>;
    /// The output, or `None` if git says no.
    fn answer(&mut self) -> Result<Option<Vec<u8>>>;

    fn stdout_bytes(&mut self) -> Result<Vec<u8>> {
        self.feed(b"")
    }

    /// The paths that a command lists with `-z`, without the slash that ends a folder's.
    fn paths(&mut self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.stdout_bytes()?).map(|name| path(name.strip_suffix(b"/").unwrap_or(name))).collect())
    }
}

impl Run for Command {
    fn feed(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let output = process::capture(self, input)?;
        if !output.status.success() {
            bail!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    fn answer(&mut self) -> Result<Option<Vec<u8>>> {
        let output = process::capture(self, b"")?;
        Ok(output.status.success().then_some(output.stdout))
    }
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}
