//! The tip with its production code taken back to the base.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Change, Part};
use crate::git::{Entry, Oid, Repo};

impl Change {
    /// Tests, harness and manifests stay as they are at the tip. Production files whose edits are
    /// only comments or types go back too, since they may name something that is being removed.
    pub(crate) fn reverted(&self, repo: &Repo) -> Result<Oid> {
        let production = || self.files.iter().filter(|file| file.kind == Part::Production);
        let mut edits: BTreeMap<_, _> = production().map(|file| (file.delta.path.clone(), None)).collect();
        for file in production() {
            let Some(mut entry) = file.delta.old else { continue };
            if let (Some(old), Some(new), true) = (&file.old, &file.new, file.parts.contains(&Part::Test)) {
                entry = Entry { oid: repo.write_blob(&old.with_tests_of(new))?, ..entry };
            }
            edits.insert(file.delta.old_path.clone(), Some(entry));
        }
        repo.edit_tree(self.tip, &edits)
    }
}
