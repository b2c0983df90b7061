//! A sandbox's own copies of the user's folders, such as installed packages.
//!
//! A copy is kept from run to run. Before each trial it is compared with its original by the times and sizes
//! of the files, so a package that the user installs arrives, and what a test wrote is undone.

mod copier;
mod originals;
mod secrets;

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::copier::Copier;
use self::originals::digest;
pub(crate) use self::originals::{Original, Originals};
pub(super) use self::secrets::LentSecrets;
use super::venv;
use crate::git::{Repo, Worktree};
use crate::store::{self, Derived};

/// A folder with more entries takes long enough to compare that the tests should not wait for it.
const LARGE: usize = 5000;

/// When a large copy is compared with its original.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compare {
    First,
    /// While the tests run. They must be started again if it differs.
    Meanwhile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Content {
    NodeModules,
    VirtualEnvironment,
    /// A project beside the checkout that this one depends on.
    Neighbour,
    Other,
}

impl Content {
    /// Whether an entry is left out of the copy. `is_at_top` says that it lies in the copied folder itself.
    fn skips(self, name: &OsStr, is_at_top: bool) -> bool {
        let starts = |start: &&str| name.as_encoded_bytes().starts_with(start.as_bytes());
        match self {
            // Runners' caches may hold the checkout's code.
            Self::NodeModules => is_at_top && [".cache", ".vite", ".tmp"].iter().any(starts),
            Self::VirtualEnvironment => false,
            Self::Neighbour
                if is_at_top && ["target", ".venv", "venv", ".tox"].iter().any(|it| name == *it) =>
            {
                true
            }
            Self::Neighbour | Self::Other => name == "__pycache__" || name == ".git",
        }
    }
}

/// A file or folder of the user's, and where its copy is to be.
#[derive(Clone)]
pub(crate) struct Loan {
    pub(super) original: PathBuf,
    pub(super) copy: PathBuf,
    pub(super) content: Content,
}

#[derive(Default)]
pub(super) struct Lent {
    /// What was asked for, and what its links lead to.
    pub(super) all: Vec<Loan>,
    /// Those that are still to be compared.
    pub(super) unchecked: Vec<Loan>,
}

/// How a folder and its copy were when they last matched.
#[derive(Serialize, Deserialize)]
struct Record {
    place: OsString,
    /// The sandbox that its links lead into.
    root: OsString,
    original: u64,
    copy: u64,
    entries: usize,
    /// What its links lead to outside the checkout, which is copied too.
    linked: Vec<OsString>,
}

#[derive(Default, Serialize, Deserialize)]
struct Records(BTreeMap<String, Record>);

impl Derived for Records {
    const VERSION: u32 = 2;
}

pub(super) struct Copies {
    checkout: PathBuf,
    /// All the repository's worktrees. A link into any of them is made to lead into the sandbox.
    checkouts: Vec<PathBuf>,
    /// The sandbox's files.
    root: PathBuf,
    top: PathBuf,
    slot: PathBuf,
    records: Records,
    originals: Arc<Originals>,
}

impl Copies {
    pub(super) fn new(repo: &Repo, worktree: &Worktree, slot: &Path, originals: Arc<Originals>) -> Self {
        let records = Records::load(&slot.join("copies.json")).unwrap_or_default();
        let [checkout, root, top, slot] =
            [&repo.root, &worktree.root, &worktree.top, slot].map(Path::to_owned);
        Self { checkout, checkouts: repo.checkouts().to_vec(), root, top, slot, records, originals }
    }

    /// Names a copy by its place in the tree, so that all the repository's worktrees share it.
    fn key(&self, loan: &Loan) -> String {
        store::sha256(loan.copy.strip_prefix(&self.root).unwrap_or(&loan.copy).as_os_str().as_encoded_bytes())
    }

    /// What is known of a copy, unless it was last made for a sandbox of another name.
    fn record(&self, loan: &Loan) -> Option<&Record> {
        self.records.0.get(&self.key(loan)).filter(|record| record.root == self.root)
    }

    /// Moves the copies out of the sandbox, where they outlast its cleaning and any trial that needs none.
    pub(super) fn put_aside(&self) -> Result<()> {
        for (key, Record { place, .. }) in &self.records.0 {
            let (place, aside) = (Path::new(place), self.aside(key));
            if place.starts_with(&self.top)
                && !aside.exists()
                && place.canonicalize().is_ok_and(|it| it == place)
            {
                fs_err::create_dir_all(aside.with_file_name(""))?;
                // What cannot be moved is cleaned away, and copied again.
                let _ = std::fs::rename(place, aside);
            }
        }
        Ok(())
    }

    fn aside(&self, key: &str) -> PathBuf {
        self.slot.join("aside").join(key)
    }

    /// Makes each copy the same as its original, apart from the large ones if those are compared meanwhile.
    pub(super) fn lend(&mut self, loans: &[Loan], when: Compare, progress: &dyn Fn(&str)) -> Result<Lent> {
        let (mut waiting, mut seen, mut lent) = (loans.to_vec(), HashSet::new(), Lent::default());
        while let Some(loan) = waiting.pop() {
            self.put_in_place(&loan)?;
            let record = self.record(&loan);
            let is_large = record.is_some_and(|it| it.entries > LARGE) && loan.copy.is_dir();
            if is_large && when == Compare::Meanwhile {
                lent.unchecked.push(loan.clone());
            } else if !self.is_current(&loan) {
                self.update(&loan, loans, progress)?;
            }
            let linked = self.record(&loan).into_iter().flat_map(|record| &record.linked);
            for original in linked.map(PathBuf::from).filter(|it| seen.insert(it.clone())) {
                let content =
                    if original.ends_with("node_modules") { Content::NodeModules } else { Content::Other };
                waiting.push(Loan { copy: self.outside(&original), original, content });
            }
            lent.all.push(loan);
        }
        Ok(lent)
    }

    /// Where the copy of something outside the checkout is kept.
    fn outside(&self, original: &Path) -> PathBuf {
        self.slot.join("outside").join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Brings back the copy that was put aside, without the caches that the last trial left in it.
    fn put_in_place(&self, loan: &Loan) -> Result<()> {
        fs_err::create_dir_all(loan.copy.with_file_name(""))?;
        if self.aside(&self.key(loan)).exists() {
            fs_err::rename(self.aside(&self.key(loan)), &loan.copy)?;
        } else if loan.copy.is_symlink() {
            store::remove(&loan.copy)?;
        }
        let caches = store::entries(&loan.copy).filter(|it| loan.content.skips(&it.file_name(), true));
        caches.map(|it| it.path()).try_for_each(|path| store::remove(&path))
    }

    /// Whether neither the folder nor its copy has changed since they last matched.
    pub(super) fn is_current(&self, loan: &Loan) -> bool {
        self.record(loan).filter(|_| loan.original.is_dir()).is_some_and(|record| {
            let now = rayon::join(
                || self.originals.digest(&loan.original, loan.content),
                || digest(&loan.copy, loan.content, true),
            );
            now == (record.original, record.copy)
        })
    }

    fn update(&mut self, loan: &Loan, loans: &[Loan], progress: &dyn Fn(&str)) -> Result<()> {
        if !loan.original.is_dir() {
            return Copier::run(self, loan, loans).map(drop);
        }
        let name = loan.original.strip_prefix(&self.checkout).unwrap_or(&loan.original);
        progress(&format!("copying {}", name.display()));
        let original = self.originals.digest(&loan.original, loan.content);
        let (linked, entries) = Copier::run(self, loan, loans)?;
        if loan.content == Content::VirtualEnvironment {
            venv::relocate(&loan.original, &loan.copy, &self.slot.join("scratch"))?;
        }
        let (place, copy) = (loan.copy.clone().into(), digest(&loan.copy, loan.content, true));
        let root = self.root.clone().into();
        self.records.0.insert(self.key(loan), Record { place, root, original, copy, entries, linked });
        self.records.save(&self.slot.join("copies.json"))
    }
}
