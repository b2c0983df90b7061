//! Making generated code again, where the checkout's copy does not belong to the tree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::borrow::Supplies;
use super::needs::Build;
use super::{Conditions, Engine, Reuse, TrialRequest};
use crate::git::Oid;
use crate::lang::{Language, is_native_source};
use crate::runner::{self, Report, Suite};
use crate::test_id::Selection;

/// The endings of files that are there to have code generated from them.
const SCHEMAS: [&str; 6] = ["proto", "graphql", "gql", "graphqls", "thrift", "fbs"];

impl Engine<'_> {
    /// Stops borrowing what was made from other sources than the tree has, if the project can make it again.
    /// Returns a note on each that it cannot.
    pub(super) fn renew(&mut self, suite: &Suite, tree: Oid) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if suite.settings.build.is_some() {
            return Ok(notes);
        }
        let (repo, files) = (self.repo, self.repo.files(tree)?);
        let supplies =
            Supplies { classifier: &self.classifier(), config: self.config, needs: &self.needs(suite) };
        let mut borrowed = supplies.choose(&self.originals, suite, &files)?.files;
        borrowed.retain(|it| Language::of(it).is_some() || is_native(it) || repo.root.join(it).is_dir());
        let time = |path: &Path| repo.root.join(path).metadata().and_then(|it| it.modified()).ok();
        for path in borrowed {
            let attempt = (suite.identity(), path.clone());
            if self.shared().renewed.contains(&attempt) {
                continue;
            }
            let mut made = files_in(&repo.root, &path);
            made.retain(|it| Language::of(it).is_some() || is_native(it));
            let mut sources =
                Vec::from_iter(files.paths().filter(|it| made.iter().any(|made| is_made_from(made, it))));
            if sources.is_empty() && !made.is_empty() {
                let is_schema =
                    |path: &&Path| path.extension().is_some_and(|it| SCHEMAS.iter().any(|end| it == *end));
                sources.extend(files.paths().filter(is_schema));
            }
            let made_at = made.iter().filter_map(|it| time(it)).max();
            for source in sources {
                if time(source) > made_at
                    || repo.hash_working_file(source)? != files.get(source).map(|it| it.oid)
                {
                    if !self.build_instead(suite, tree, &path)? {
                        notes.push(format!(
                            "the tests ran with your checkout's {}, which may not be made from this {}; to make it \
                             for each tree, set `build` under `[[suite]]` in .stdd.toml",
                            path.display(),
                            source.display()
                        ));
                    }
                    self.shared().renewed.insert(attempt);
                    break;
                }
            }
        }
        Ok(notes)
    }

    /// Finds a command that makes what is borrowed, and has each later trial make its own. Says whether there is one.
    pub(crate) fn build_instead(&mut self, suite: &Suite, tree: Oid, borrowed: &Path) -> Result<bool> {
        let conditions =
            Conditions { seeks_clues: false, ..Conditions::new("with its own build", Reuse::Never) };
        let request = TrialRequest { suite, tree, selection: &Selection::All, conditions };
        for command in runner::builders(self.repo, tree, borrowed)? {
            let mut needs = self.needs(suite);
            needs.builds.push(Build { output: borrowed.to_owned(), command });
            if self.work(request, &needs, &mut |_| Ok(Report::default()))?.failed_build.is_none() {
                return self.learn(suite, &needs).map(|()| true);
            }
        }
        Ok(false)
    }
}

/// Lists some of the files in a borrowed file or folder. Other people's code is made from nothing of ours.
pub(crate) fn files_in(checkout: &Path, borrowed: &Path) -> Vec<PathBuf> {
    let is_theirs = borrowed.iter().any(|it| it == "vendor" || it == ".yarn");
    let inside = walkdir::WalkDir::new(checkout.join(borrowed)).into_iter().flatten().take(if is_theirs {
        0
    } else {
        500
    });
    inside.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

/// Whether the names of two files say that one is made from the other.
pub(crate) fn is_made_from(made: &Path, source: &Path) -> bool {
    let stem = source.file_name().and_then(|it| it.to_str()?.split('.').next()).unwrap_or_default();
    let is_namesake = !stem.is_empty()
        && made.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(stem.as_bytes()));
    is_namesake && made.extension() != source.extension() || is_native(made) && is_native_source(source)
}

fn is_native(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "so" || it == "node")
}
