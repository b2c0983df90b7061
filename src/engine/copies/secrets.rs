//! Copies of secret files, which are removed when the trial ends, however it ends.

use std::path::{Path, PathBuf};

use super::{Content, Loan};
use crate::git::{has_secret_name, looks_secret};
use crate::{secret, store};

pub(crate) struct LentSecrets(Vec<PathBuf>);

impl LentSecrets {
    pub(crate) fn among(lent: &[Loan]) -> Self {
        let mut copies = Vec::new();
        for loan in lent.iter().filter(|it| matches!(it.content, Content::Other | Content::Neighbour)) {
            // Packages bring keys that were made for their own tests.
            let is_own = |it: &walkdir::DirEntry| {
                !["vendor", "node_modules"].iter().any(|name| it.file_name() == *name)
                    && !loan.content.skips(it.file_name(), it.depth() == 1)
            };
            for entry in walkdir::WalkDir::new(&loan.original).into_iter().filter_entry(is_own).flatten() {
                let path = entry.path();
                if (has_secret_name(path) || entry.depth() == 0 && looks_secret(path)) && path.is_file() {
                    secret::learn_from_file(path);
                    let inside = path.strip_prefix(&loan.original).unwrap_or(Path::new(""));
                    copies.push(loan.copy.join(inside).components().collect());
                }
            }
        }
        Self(copies)
    }
}

impl Drop for LentSecrets {
    fn drop(&mut self) {
        // What cannot be removed now goes when the sandbox is next cleaned.
        self.0.iter().for_each(|copy| drop(store::remove(copy)));
    }
}
