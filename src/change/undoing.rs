//! Changes that take an earlier one back, and do nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Change, Part, PathClassifier};
use crate::git::{Commit, Repo};

/// How far back the commit that is undone may lie, unless a message names it.
const MOST_COMMITS: usize = 100;

impl Change {
    pub(crate) fn undoes(&self, repo: &Repo, other: &Self) -> Result<bool> {
        Ok(edits(repo, other, 1)? == edits(repo, self, -1)?)
    }

    /// Whether it rolls production code back, with the tests that came with it, to how they were in the history of
    /// `start`. A change that only takes tests away is no such thing, whatever it undoes.
    pub(crate) fn is_exact_revert(
        &self,
        classifier: &PathClassifier<'_>,
        start: Option<&Commit>,
        messages: &str,
    ) -> Result<bool> {
        static NAMED: LazyLock<Regex> = crate::pattern!(r"reverts commit ([0-9a-f]{7,64})");
        let (repo, has_code) = (classifier.repo, self.edits(Part::Production).next().is_some());
        let Some(start) = start.filter(|_| has_code) else { return Ok(false) };
        let mut earlier = Vec::from_iter(repo.first_parents(start).take(MOST_COMMITS));
        if earlier.iter().any(|commit| commit.tree == self.tip) {
            return Ok(true);
        } else if !messages.to_lowercase().contains("revert") {
            return Ok(false);
        }
        let named = NAMED.captures_iter(messages).filter_map(|it| repo.try_resolve(&it[1]).ok()?);
        earlier.extend(named.filter(|it| repo.merge_base(start, it).is_ok_and(|base| base.id == it.id)));
        let own = BTreeSet::from_iter(self.edits(Part::Production).map(|file| &file.delta.old_path));
        for commit in earlier {
            // The oldest commit of a shallow clone has no parent to compare with.
            let Ok(before) = repo.parent_tree(&commit) else { continue };
            if repo.diff(before, commit.tree)?.iter().any(|delta| own.contains(&delta.path))
                && self.undoes(repo, &Self::new(classifier, before, commit.tree)?)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Counts how many more of each line each file has after `change`, times `sign`.
fn edits(repo: &Repo, change: &Change, sign: i64) -> Result<BTreeMap<(PathBuf, Vec<u8>), i64>> {
    let mut counts = BTreeMap::new();
    for file in change.files.iter().filter(|file| file.parts != [Part::Other]) {
        for (path, entry, step) in
            [(&file.delta.old_path, file.delta.old, -sign), (&file.delta.path, file.delta.new, sign)]
        {
            let bytes = repo.content(entry)?.unwrap_or_default();
            for line in bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|it| !it.is_empty())
            {
                *counts.entry((path.clone(), line.to_vec())).or_default() += step;
            }
        }
    }
    counts.retain(|_, count| *count != 0);
    Ok(counts)
}
