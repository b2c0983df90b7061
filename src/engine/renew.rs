//! Making generated code again, where the checkout's copy does not belong to the tree.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::borrow::Supplies;
use super::needs::Build;
use super::results::Trial;
use super::{Conditions, Engine, Reuse, TrialRequest};
use crate::git::Oid;
use crate::lang::{Language, has_word, is_native_source};
use crate::runner::{self, Report, Suite};
use crate::test_id::Selection;

/// The endings of files that are there to have code generated from them.
const SCHEMAS: [&str; 6] = ["proto", "graphql", "gql", "graphqls", "thrift", "fbs"];

/// Borrowed code that is older than one of its sources, or was made from another version of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Outdated {
    pub(super) made: String,
    pub(super) source: String,
}

impl Outdated {
    /// Whether the names leave no doubt that the tests see the source only through what is made from it.
    pub(super) fn is_certain(&self) -> bool {
        let source = Path::new(&self.source);
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let names = || self.made.split(['/', '.', '_', '-']);
        let is_namesake = has_word(&self.made.replace('_', " "), stem.replace('_', " ").trim());
        is_schema(source) && (is_namesake || names().any(|it| it == "gen" || it == "generated"))
            || is_namesake && is_native(Path::new(&self.made)) && Language::of(source).is_none()
    }
}

impl Engine<'_> {
    /// Stops borrowing what was made from other sources than the tree has, if the project can make it again.
    /// Returns what it cannot.
    pub(super) fn renew(&mut self, suite: &Suite, tree: Oid) -> Result<Vec<Outdated>> {
        let mut outdated = Vec::new();
        if suite.settings.build.is_some() {
            return Ok(outdated);
        }
        let (repo, files) = (self.repo, self.repo.files(tree)?);
        let supplies =
            Supplies { classifier: &self.classifier(), config: self.config, needs: &self.needs(suite) };
        let mut borrowed = supplies.choose(&self.originals, suite, &files)?.files;
        borrowed.retain(|it| Language::of(it).is_some() || is_native(it) || repo.root.join(it).is_dir());
        for path in borrowed {
            let made = code_in(&repo.root, &path);
            let mut sources =
                Vec::from_iter(files.paths().filter(|it| made.iter().any(|made| is_made_from(made, it))));
            if sources.is_empty() && !made.is_empty() {
                sources.extend(files.paths().filter(|it| is_schema(it)));
            }
            let (made_at, mut newer) = (last_written(&made), Vec::new());
            for source in sources {
                if last_written(&[repo.root.join(source)]) > made_at
                    || repo.hash_working_file(source)? != files.get(source).map(|it| it.oid)
                {
                    newer.push(Outdated {
                        made: path.to_string_lossy().into(),
                        source: source.to_string_lossy().into(),
                    });
                }
            }
            let attempt = (suite.identity(), path.clone());
            if !newer.is_empty() && !self.shared().renewed.contains(&attempt) {
                if self.build_instead(suite, tree, &path)? {
                    newer.clear();
                }
                self.shared().renewed.insert(attempt);
            }
            outdated.extend(newer);
        }
        Ok(outdated)
    }

    /// Records what is outdated in the trial that has just run, unless its test command made that again.
    pub(super) fn note_outdated(&self, trial: &mut Trial, outdated: &[Outdated]) {
        for same in outdated.chunk_by(|a, b| a.made == b.made) {
            let Outdated { made, source } = &same[0];
            let written = |root: &Path| last_written(&code_in(root, Path::new(made)));
            let is_remade =
                self.sandbox.as_ref().is_some_and(|it| written(it.root()) > written(&self.repo.root));
            if is_remade || !trial.borrowed.contains(made) {
                continue;
            }
            trial.outdated.extend_from_slice(same);
            trial.notes.push(format!(
                "the tests ran with your checkout's {made}, which may not be made from this {source}; to make it \
                 for each tree, set `build` under `[[suite]]` in .stdd.toml"
            ));
        }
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

fn is_schema(path: &Path) -> bool {
    path.extension().is_some_and(|it| SCHEMAS.iter().any(|ending| it == *ending))
}

/// The source files and native libraries among [`files_in`].
fn code_in(root: &Path, borrowed: &Path) -> Vec<PathBuf> {
    let mut files = files_in(root, borrowed);
    files.retain(|it| Language::of(it).is_some() || is_native(it));
    files
}

fn last_written(files: &[PathBuf]) -> Option<SystemTime> {
    files.iter().filter_map(|it| it.metadata().and_then(|it| it.modified()).ok()).max()
}
