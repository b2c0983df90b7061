//! The repository that a sandbox's tests find around them.
//!
//! It borrows objects from the mirror and the user, and starts from copies of the user's refs. It is put
//! back before each trial, so what a test does with git reaches neither the user nor the next trial.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::index::copy_with_time;
use super::mirror::{format_settings, write_if_different};
use super::worktree::PLAIN_CHECKOUT;
use super::{Repo, Run, Worktree, path};
use crate::store;

const FOLDERS: [&str; 4] = ["hooks", "objects/pack", "refs/heads", "refs/tags"];
/// Git quotes this path when a push fails for want of it.
const NO_PUSH: &str = "/dev/null/a-sandbox-of-git-stdd-does-not-push";

/// The files of a sandbox's `.git`, other than its index.
pub(crate) struct SandboxRepository(BTreeMap<PathBuf, Vec<u8>>);

impl SandboxRepository {
    pub(crate) fn like(repo: &Repo, worktree: &Worktree) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut git = repo.git();
        let listed =
            git.args(["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]).stdout_bytes()?;
        let mut packed = Vec::new();
        for line in listed.lines() {
            match line.split_str(" ").collect::<Vec<_>>()[..] {
                // A stash is its reflog, which is not copied.
                [_, b"refs/stash", _] => {}
                [id, name, b""] => packed.extend([id, b" ", name, b"\n"].concat()),
                [_, name, target] => drop(files.insert(path(name), [b"ref: ", target, b"\n"].concat())),
                _ => {}
            }
        }
        let head = match repo.head()? {
            Some(head) => format!("{}\n", head.id),
            None => format!("ref: {}\n", repo.branch()?.unwrap_or("refs/heads/main".to_owned())),
        };
        // Git LFS looks for content beside each of these, but does not follow one to the next.
        let lenders = [repo.mirror.objects(), repo.common_dir.join("objects")];
        let lenders = lenders.iter().flat_map(|it| [it.as_os_str().as_bytes(), b"\n"].concat()).collect();
        files.extend([
            ("HEAD".into(), head.into_bytes()),
            ("packed-refs".into(), packed),
            ("config".into(), settings(repo, &worktree.root)),
            ("objects/info/alternates".into(), lenders),
        ]);
        for name in ["shallow", "info/attributes", "info/exclude"] {
            let content = std::fs::read(repo.common_dir.join(name)).ok();
            files.extend(content.map(|content| (name.into(), content)));
        }
        Ok(Self(files))
    }

    /// Makes the worktree's `.git` exactly this, with its files staged.
    pub(crate) fn restore(&self, worktree: &Worktree) -> Result<()> {
        let git_dir = worktree.root.join(".git");
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&git_dir).unwrap_or(entry.path());
            let mut inside = FOLDERS.iter().map(Path::new).chain(self.0.keys().map(PathBuf::as_path));
            entry.file_type().is_file() && self.0.contains_key(name)
                || entry.file_type().is_dir()
                    && inside.any(|it| it.starts_with(name) && !self.0.contains_key(name))
        };
        let entries = walkdir::WalkDir::new(&git_dir).follow_root_links(false).into_iter().flatten();
        for unwanted in entries.filter(|entry| !is_wanted(entry)).collect::<Vec<_>>() {
            store::remove(unwanted.path())?;
        }
        FOLDERS.iter().try_for_each(|name| fs_err::create_dir_all(git_dir.join(name)))?;
        self.0.iter().try_for_each(|(name, content)| write_if_different(&git_dir.join(name), content))?;
        copy_with_time(&worktree.index, &git_dir.join("index"))
    }
}

/// The text of a sandbox's `config`. The user's is included and not copied, since it may hold a token.
fn settings(repo: &Repo, root: &Path) -> Vec<u8> {
    let quoted = |text: &[u8]| {
        [b"\"", &text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n")[..], b"\""].concat()
    };
    let mut text = format_settings(repo.format).into_bytes();
    let mut set = |section: &str, middle: Option<&str>, key: &str, value: &OsStr| {
        let middle = middle.map(|it| [b" ", &quoted(it.as_bytes())[..]].concat()).unwrap_or_default();
        let value = quoted(value.as_bytes());
        text.extend(
            [b"[", section.as_bytes(), &middle, b"]\n", key.as_bytes(), b" = ", &value, b"\n"].concat(),
        );
    };
    for theirs in [repo.common_dir.join("config"), repo.git_dir.join("config.worktree")] {
        set("include", None, "path", theirs.as_os_str());
    }
    let fixed = PLAIN_CHECKOUT.into_iter().chain(["core.bare=false", "gc.auto=0", "maintenance.auto=false"]);
    for (section, (key, value)) in
        fixed.filter_map(|it| it.split_once('.').and_then(|(a, b)| Some((a, b.split_once('=')?))))
    {
        set(section, None, key, value.as_ref());
    }
    // These lead to the user's folders. They are set only where needed, since some tools refuse to run with them.
    let own = [("core", "worktree", ""), ("core", "hookspath", ".git/hooks"), ("lfs", "storage", ".git/lfs")];
    for (section, key, place) in own {
        if repo.has_setting(&format!("{section}.{key}")) {
            set(section, None, key, root.join(place).as_os_str());
        }
    }
    // These filters look for their keys in the git folder, and a key is never copied.
    for key in ["clean", "smudge"] {
        for (name, command) in repo.subsections("filter", key).into_iter().filter(|it| it.0.contains("crypt"))
        {
            let git_dir = shlex::bytes::try_quote(repo.git_dir.as_os_str().as_bytes()).unwrap_or_default();
            set(
                "filter",
                Some(name),
                key,
                OsStr::from_bytes(&[b"export GIT_DIR=", &git_dir[..], b"; ", command].concat()),
            );
        }
    }
    for (hook, _) in repo.configured_hooks() {
        set("hook", Some(hook), "event", "".as_ref());
    }
    // A push goes to every address that the user's settings list, and old versions of git cannot empty the list.
    for (_, address) in repo.subsections("remote", "pushurl") {
        set("url", Some(NO_PUSH), "insteadOf", OsStr::from_bytes(address));
    }
    for (remote, address) in repo.subsections("remote", "url") {
        set("remote", Some(remote), "pushurl", NO_PUSH.as_ref());
        set("url", Some(NO_PUSH), "pushInsteadOf", OsStr::from_bytes(address));
    }
    text
}
