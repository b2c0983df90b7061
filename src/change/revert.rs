//! Trees that mix the two sides of a change.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Change, Changed, Part};
use crate::git::{Entry, Oid, Repo};
use crate::lang::Language;

impl Change {
    /// The tip with its production code reverted.
    /// Tests, harness and manifests stay as they are at the tip, but for entry points.
    /// Production files whose edits are
    /// only comments or types go back too, since they may name something that is being removed.
    pub(crate) fn reverted(&self, repo: &Repo) -> Result<Oid> {
        self.reverted_where(repo, |_| true)
    }

    pub(crate) fn reverted_where(&self, repo: &Repo, is_chosen: impl Fn(&Changed) -> bool) -> Result<Oid> {
        let production = || self.files.iter().filter(|file| file.kind == Part::Production && is_chosen(file));
        let mut edits: BTreeMap<_, _> = production().map(|file| (file.delta.path.clone(), None)).collect();
        for file in production() {
            let Some(mut entry) = file.delta.old else {
                let stub = self.empty_root(repo, file)?;
                edits.extend(stub.map(|entry| (file.delta.path.clone(), Some(entry))));
                continue;
            };
            if let (Some(old), Some(new), true) = (&file.old, &file.new, file.parts.contains(&Part::Test)) {
                entry = Entry { oid: repo.write_blob(&old.with_tests_of(new))?, ..entry };
            }
            edits.insert(file.delta.old_path.clone(), Some(entry));
        }
        for file in self.files.iter().filter(|file| is_chosen(file)) {
            if let Some((text, entry)) = file.with_old_entry_points.as_ref().zip(file.delta.new) {
                let oid = repo.write_blob(text.as_bytes())?;
                edits.insert(file.delta.path.clone(), Some(Entry { oid, ..entry }));
            }
        }
        repo.edit_tree(self.tip, &edits)
    }

    /// An empty stand-in for a new package's root file. Its manifest is kept, and would not build without one.
    fn empty_root(&self, repo: &Repo, file: &Changed) -> Result<Option<Entry>> {
        let path = &file.delta.path;
        let Some(facts) = Language::of(path).map(|it| it.facts()) else { return Ok(None) };
        let manifest =
            path.ancestors().nth(2).map(|package| package.join(facts.manifest)).unwrap_or_default();
        let is_new_package = self.files.iter().any(|it| it.delta.path == manifest && it.delta.old.is_none());
        let Some(entry) = file.delta.new.filter(|_| is_new_package) else { return Ok(None) };
        let stub = facts.root_files.iter().find(|(name, _)| path.ends_with(name));
        stub.map(|(_, text)| Ok(Entry { oid: repo.write_blob(text.as_bytes())?, ..entry })).transpose()
    }

    /// The tip's production code under the tests and harness of the base.
    pub(crate) fn with_old_tests(&self, repo: &Repo) -> Result<Oid> {
        let mut edits = BTreeMap::new();
        for file in self.files.iter().filter(|file| matches!(file.kind, Part::Test | Part::Harness)) {
            edits.entry(file.delta.path.clone()).or_insert(None);
            edits.insert(file.delta.old_path.clone(), file.delta.old);
        }
        for file in self.edits(Part::Test).filter(|file| file.kind == Part::Production) {
            if let (Some(old), Some(new), Some(entry)) = (&file.old, &file.new, file.delta.new) {
                let oid = repo.write_blob(&new.with_tests_of(old))?;
                edits.insert(file.delta.path.clone(), Some(Entry { oid, ..entry }));
            }
        }
        repo.edit_tree(self.tip, &edits)
    }
}
