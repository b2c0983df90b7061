//! Which commit of a branch wrote and removed each line. A commit is named by its place on the branch.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::cut::Cut;
use super::work::{File, text_of};
use crate::change::Hunks;
use crate::git::{Commit, Delta, Repo};

/// Stands for one line in all the versions of a file that have it.
pub(super) type LineId = usize;

#[derive(Default)]
pub(super) struct Lineage {
    /// For each line, the commits that wrote it or a line that it replaced. The last wrote it as it is.
    writers: Vec<Vec<usize>>,
    removers: HashMap<LineId, usize>,
    /// The versions of each file that the branch edits, oldest first, by its last path.
    versions: HashMap<PathBuf, Vec<FileVersion>>,
    /// The lines of those files before the branch, by the paths that they had then.
    at_base: HashMap<PathBuf, Vec<LineId>>,
}

pub(super) struct FileVersion {
    /// `None` before the branch.
    commit: Option<usize>,
    pub(super) path: PathBuf,
    pub(super) lines: Vec<LineId>,
}

impl Lineage {
    pub(super) fn read(repo: &Repo, commits: &[Commit]) -> Result<Self> {
        let mut lineage = Self::default();
        for (number, commit) in commits.iter().enumerate() {
            let mut edited = Vec::new();
            for delta in repo.diff(repo.parent_tree(commit)?, commit.tree)? {
                edited.push((delta.path.clone(), lineage.follow(repo, number, &delta)?));
            }
            lineage.versions.extend(edited);
        }
        Ok(lineage)
    }

    /// Takes the versions of a file out of the record, and returns them with the one that `commit` makes.
    fn follow(&mut self, repo: &Repo, commit: usize, delta: &Delta) -> Result<Vec<FileVersion>> {
        let old = text_of(repo, &delta.old_path, delta.old)?.unwrap_or_default();
        let new = text_of(repo, &delta.path, delta.new)?.unwrap_or_default();
        let count = old.lines_with_terminator().count();
        let mut versions = self.versions.remove(&delta.old_path).unwrap_or_default();
        if versions.last().is_none_or(|last| last.lines.len() != count) {
            let lines = Vec::from_iter(self.add_lines(count, &[]));
            self.at_base.entry(delta.old_path.clone()).or_insert(lines.clone());
            versions.push(FileVersion { commit: None, path: delta.old_path.clone(), lines });
        }
        let (before, mut lines, mut done) = (&versions[versions.len() - 1].lines, Vec::new(), 0);
        for hunk in Hunks::new(&delta.path, &old, &new).list {
            let replaced = &before[hunk.old.clone()];
            let mut writers = Vec::from_iter(replaced.iter().flat_map(|&it| &self.writers[it]).copied());
            writers.sort_unstable();
            writers.dedup();
            writers.push(commit);
            self.removers.extend(replaced.iter().map(|&line| (line, commit)));
            lines.extend(&before[done..hunk.old.start]);
            lines.extend(self.add_lines(hunk.new.len(), &writers));
            done = hunk.old.end;
        }
        lines.extend(&before[done..]);
        versions.push(FileVersion { commit: Some(commit), path: delta.path.clone(), lines });
        Ok(versions)
    }

    fn add_lines(&mut self, count: usize, writers: &[usize]) -> Range<LineId> {
        self.writers.extend(std::iter::repeat_n(writers.to_vec(), count));
        self.writers.len() - count..self.writers.len()
    }

    /// The file that ends up at `path`, as `commit` left it. `None` if the branch never edits it.
    pub(super) fn version(&self, path: &Path, commit: usize) -> Option<&FileVersion> {
        self.versions.get(path)?.iter().rfind(|it| it.commit.is_none_or(|own| own <= commit))
    }

    pub(super) fn last_lines(&self, path: &Path) -> &[LineId] {
        self.version(path, usize::MAX).map_or(&[], |last| &last.lines)
    }

    /// The commit that wrote a line of a file's last version, if the branch did.
    pub(super) fn writer(&self, path: &Path, line: usize) -> Option<usize> {
        self.writers[*self.last_lines(path).get(line)?].last().copied()
    }

    /// The commits that edit the file which ends up at `path`.
    pub(super) fn editors(&self, path: &Path) -> impl Iterator<Item = usize> {
        self.versions.get(path).into_iter().flatten().filter_map(|it| it.commit)
    }

    /// The commits behind a piece of the branch's net change, each once for every line that it had a part in.
    pub(super) fn sources(&self, file: &File, cut: &Cut) -> Vec<usize> {
        let Delta { old_path, path, .. } = &file.delta;
        let (before, after) = (self.at_base.get(old_path), self.last_lines(path));
        let mut found = Vec::new();
        for hunk in file.hunks_of(cut) {
            let gone = hunk.old.filter(|&it| !file.old.is_blank(it)).filter_map(|it| before?.get(it));
            found.extend(gone.filter_map(|line| self.removers.get(line)));
            let come = hunk.new.filter(|&it| !file.new.is_blank(it)).filter_map(|it| after.get(it));
            found.extend(come.flat_map(|&line| &self.writers[line]));
        }
        if found.is_empty() {
            found.extend(self.editors(path).chain(self.editors(old_path)));
        }
        found
    }
}
