//! The old code under a change's new names. A test that passes there needs nothing but the names.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::{Change, Hunks, Part, Rename};
use crate::git::{Entry, Oid, Repo};
use crate::lang::{has_word, places_of, splice};

impl Change {
    /// `reverted`, which is the tip without some of this change, with `renames` made again.
    pub(crate) fn renamed(&self, repo: &Repo, reverted: Oid, renames: &[Rename]) -> Result<Oid> {
        let moves: BTreeMap<&Path, &Path> = renames
            .iter()
            .flat_map(|it| &it.files)
            .map(|(old, new)| (old.as_path(), new.as_path()))
            .collect();
        let (mut removed, mut written) = (BTreeMap::new(), BTreeMap::new());
        for delta in self.edits(Part::Production).map(|file| &file.delta) {
            let Some(mut entry) = repo.entry(reverted, &delta.old_path)? else { continue };
            let moved = moves.get(delta.old_path.as_path()).copied();
            let text = |bytes: Option<Vec<u8>>| String::from_utf8(bytes?).ok();
            let (old, new) = (repo.content(Some(entry))?, repo.read(self.tip, moved.unwrap_or(&delta.path))?);
            if let Some(old) = text(old) {
                let bytes = with_names(&old, &text(new).unwrap_or_default(), renames);
                entry = Entry { oid: repo.write_blob(&bytes)?, ..entry };
            }
            removed.insert(delta.old_path.clone(), None);
            written.insert(moved.unwrap_or(&delta.old_path).to_owned(), Some(entry));
        }
        removed.extend(written);
        repo.edit_tree(reverted, &removed)
    }
}

fn replaced<'r>(line: &str, pairs: impl Iterator<Item = (&'r str, &'r str)>) -> Vec<u8> {
    let edits =
        pairs.flat_map(|(from, to)| places_of(line, from).map(move |it| (it, to.as_bytes().to_vec())));
    splice(line.as_bytes(), edits.collect())
}

/// `old` with those of its edits to `new` that only rename. In a line with other edits too, the names are replaced.
fn with_names(old: &str, new: &str, renames: &[Rename]) -> Vec<u8> {
    let hunks = Hunks::between(old.as_bytes(), &[], new.as_bytes(), &[]);
    let [before, after] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let has_moves = renames.iter().any(|it| !it.files.is_empty());
    let meaning = |line: &str| {
        let line = replaced(line, renames.iter().map(|it| (it.new.as_str(), it.old.as_str())));
        let line = String::from_utf8_lossy(&line).trim_end().to_owned();
        // `{ total }` is short for `{ total: total }`.
        let line = renames.iter().fold(line, |line, it| line.replace(&format!("{0}: {0}", it.old), &it.old));
        // A file that moves has other ways to its neighbours.
        if has_moves { line.replace("../", "").replace("./", "") } else { line }
    };
    hunks.replacing(|index| {
        let hunk = &hunks.list[index];
        let added = &after[hunk.new.clone()];
        let by_meaning: BTreeMap<String, &str> = added.iter().map(|line| (meaning(line), *line)).collect();
        let added = added.concat();
        let made =
            Vec::from_iter(renames.iter().filter(|it| has_word(&added, &it.new) || !has_word(new, &it.old)));
        let line = |line: &&str| match by_meaning.get(&meaning(line)) {
            Some(same) if same.ends_with('\n') == line.ends_with('\n') => same.as_bytes().to_vec(),
            _ => replaced(line, made.iter().map(|it| (it.old.as_str(), it.new.as_str()))),
        };
        Some(before[hunk.old.clone()].iter().flat_map(line).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_are_new_and_the_behaviour_is_old() {
        let renames = [Rename { old: "total".into(), new: "cost".into(), is_key: false, files: Vec::new() }];
        let old = "def total(a):\r\n    total = a.total() + 1\r\n    return total\r\nx = total(1) + subtotal";
        let new = "def cost(a):\r\n    total = a.cost() + 1\r\n    return total\r\nx = cost(2) + subtotal";
        assert_eq!(with_names(old, new, &renames), new.replace("(2)", "(1)").as_bytes());
    }
}
