//! Bringing one copy up to date, with no link in it that leads to the user's files.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use path_clean::PathClean;
use rayon::prelude::*;

use super::originals::changed;
use super::{Content, Copies, Loan};
use crate::{process, store};

pub(super) struct Copier<'a> {
    copies: &'a Copies,
    loan: &'a Loan,
    /// All that this trial borrows, with the real place of each original.
    lent: Vec<(PathBuf, &'a Path)>,
    linked: Mutex<BTreeSet<PathBuf>>,
    entries: AtomicUsize,
}

impl<'a> Copier<'a> {
    /// Updates the copy. Returns what its links lead to outside the checkout, and how many entries it has.
    pub(super) fn run(
        copies: &'a Copies,
        loan: &'a Loan,
        loans: &'a [Loan],
    ) -> Result<(Vec<OsString>, usize)> {
        let real = |it: &'a Loan| Some((it.original.canonicalize().ok()?, it.copy.as_path()));
        let lent = std::iter::once(loan).chain(loans).filter_map(real).collect();
        let copier = Self { copies, loan, lent, linked: Mutex::default(), entries: AtomicUsize::new(0) };
        copier.copy(&loan.original, loan.original.metadata().ok(), &loan.copy)?;
        let linked = copier.linked.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok((linked.into_iter().map(OsString::from).collect(), copier.entries.into_inner()))
    }

    fn copy(&self, from: &Path, found: Option<Metadata>, to: &Path) -> Result<()> {
        let (Some(found), old) = (found, to.symlink_metadata().ok()) else { return store::remove(to) };
        if found.is_dir() {
            if old.is_some_and(|old| !old.is_dir()) {
                store::remove(to)?;
            }
            return self.copy_folder(from, to);
        } else if found.is_symlink() {
            let target = self.target(from, to)?;
            if std::fs::read_link(to).is_ok_and(|old| old == target) {
                return Ok(());
            }
            store::remove(to)?;
            return Ok(fs_err::os::unix::fs::symlink(target, to)?);
        }
        let facts = |it: &Metadata| (it.len(), it.mode(), it.modified().ok());
        match old {
            Some(old) if facts(&old) == facts(&found) && changed(&found) < changed(&old) => return Ok(()),
            Some(_) => store::remove(to)?,
            None => {}
        }
        // Where the file system can, this shares the blocks until one side writes.
        match found.is_file().then(|| fs_err::copy(from, to)) {
            Some(Ok(_)) => Ok(std::fs::File::open(to)?.set_modified(found.modified()?)?),
            // The user's tests could not read such a file either.
            Some(Err(_)) if std::fs::File::open(from).is_err() => Ok(()),
            Some(Err(error)) => Err(error.into()),
            None => Ok(()),
        }
    }

    fn copy_folder(&self, from: &Path, to: &Path) -> Result<()> {
        if process::interrupted() {
            bail!("interrupted");
        }
        match fs_err::create_dir(to) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let wanted: HashMap<OsString, Option<Metadata>> = store::entries(from)
            .map(|entry| (entry.file_name(), entry.metadata().ok()))
            .filter(|(name, _)| !self.loan.content.skips(name, to == self.loan.copy))
            // The cache folder may lie inside what is borrowed.
            .filter(|(name, _)| !self.copies.slot.starts_with(from.join(name)))
            .collect();
        for entry in fs_err::read_dir(to)?.flatten().filter(|entry| !wanted.contains_key(&entry.file_name()))
        {
            store::remove(&entry.path())?;
        }
        self.entries.fetch_add(wanted.len(), Ordering::Relaxed);
        wanted
            .into_par_iter()
            .try_for_each(|(name, found)| self.copy(&from.join(&name), found, &to.join(&name)))
    }

    /// Where the copy of a link must lead, so that nothing of the user's can be written through it.
    fn target(&self, link: &Path, copy: &Path) -> Result<PathBuf> {
        let Copies { checkout, checkouts, root, slot, .. } = self.copies;
        let text = fs_err::read_link(link)?;
        let home = if self.loan.copy.starts_with(root) { root } else { &self.loan.copy };
        if text.is_relative() && copy.with_file_name(&text).clean().starts_with(home) {
            return Ok(text);
        }
        // A loop of links leads nowhere, and a link to itself does the same.
        let Ok(real) = soft_canonicalize::soft_canonicalize(link) else { return Ok(copy.to_owned()) };
        let below = |original: &Path, copy: &Path| Some(copy.join(real.strip_prefix(original).ok()?).clean());
        let packages = real.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let own = self.lent.iter().find_map(|(original, copy)| below(original, copy));
        // Data in another worktree is copied like any other from outside, but its code is the sandbox's.
        let around = checkouts.iter().find(|it| real.starts_with(it));
        let around = around
            .filter(|it| packages.is_none() && (*it == checkout || self.loan.content != Content::Other));
        if let Some(own) = own.or(around.and_then(|it| below(it, root))) {
            return Ok(own);
        }
        // An interpreter finds its libraries by where it really is, and nobody writes to one by accident.
        let is_in_bin = [link, &real].iter().any(|it| it.with_file_name("").ends_with("bin"));
        let is_program =
            |it: &Metadata| it.is_file() && it.mode() & 0o111 != 0 && is_in_bin && packages.is_none();
        let is_read_only = rustix::fs::access(&real, rustix::fs::Access::WRITE_OK).is_err();
        if real.metadata().is_ok_and(|it| is_read_only || is_program(&it) || !it.is_file() && !it.is_dir()) {
            return Ok(real);
        }
        if !checkout.starts_with(&real) && !slot.starts_with(&real) {
            let mut linked = self.linked.lock().unwrap_or_else(PoisonError::into_inner);
            let top = packages.unwrap_or(&real);
            linked.insert(top.to_owned());
            // Node looks for a package's dependencies above the place where it really is.
            if top.join("package.json").exists() {
                let above = top.ancestors().skip(1).map(|folder| folder.join("node_modules"));
                linked.extend(above.filter(|it| it.is_dir()));
            }
        }
        Ok(self.copies.outside(&real))
    }
}
