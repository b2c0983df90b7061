//! Finding words in the files of a tree.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::{Oid, Repo, path};
use crate::process;

/// The most searches whose results are kept.
const MOST_KEPT: usize = 64;

pub(super) type Searches = std::collections::HashMap<(Oid, Vec<String>), Arc<[Line]>>;

pub(crate) struct Line {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

impl Repo {
    /// The lines of the tree's text files that contain any of `words`, file by file.
    pub(crate) fn lines_with(&self, tree: Oid, words: &[impl AsRef<str>]) -> Result<Arc<[Line]>> {
        let words = words.iter().flat_map(|word| word.as_ref().lines()).filter(|word| !word.is_empty());
        let key = (tree, Vec::from_iter(words.map(str::to_owned)));
        let kept = || self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        if key.1.is_empty() {
            return Ok(Arc::default());
        } else if let Some(lines) = kept().get(&key) {
            return Ok(Arc::clone(lines));
        }
        let mut git = self.git();
        git.args(["grep", "-FIz", "--no-textconv", "--no-color", "--no-line-number", "--no-column"]);
        git.args(["--no-recurse-submodules", "-f", "-", &tree.to_string(), "--"]);
        let output = process::capture(&mut git, key.1.join("\n").as_bytes())?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            bail!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        // Each line is `TREE:PATH`, a zero byte, and the text.
        let (mut lines, mut rest) = (Vec::new(), &output.stdout[..]);
        while let Some((place, after)) = rest.split_once_str("\0") {
            let (text, next) = after.split_once_str("\n").unwrap_or((after, b""));
            let name = place.split_once_str(":").map_or(place, |(_, name)| name);
            let text = text.to_str_lossy().trim_start_matches('\u{feff}').trim().to_owned();
            lines.push(Line { path: path(name), text });
            rest = next;
        }
        let mut kept = kept();
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        Ok(Arc::clone(kept.entry(key).or_insert(lines.into())))
    }
}
