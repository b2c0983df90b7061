//! What the checkout has and a sandbox lacked, that may be why a trial failed there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use path_clean::PathClean;
use regex::Regex;

use super::copies::Originals;
use super::{Trial, TrialRequest};
use crate::change::{Part, PathClassifier};
use crate::config::Globs;
use crate::git::{LITTER, Worktree, has_secret_name};
use crate::lang::Language;
use crate::runner::{Outcome, is_build_output};
use crate::store;

/// What runners, editors and agents keep for themselves, and packages, which are borrowed anyway.
const NO_TEST_NEEDS: &str = ".*cache* .hypothesis .tox .nox .turbo .nx .nyc_output .coverage* coverage* htmlcov \
    .idea .vscode .claude .codex .cursor .gemini .stdd-off .worktrees *.pyc *.log *.tsbuildinfo .venv venv";
/// A file or folder is tried only on suspicion up to this size, and at a failure's word up to the next.
const SMALL_BYTES: u64 = 16 << 20;
const LARGE_BYTES: u64 = 512 << 20;
const MOST_ENTRIES: usize = 20_000;
const MOST_SUSPECTS: usize = 100;
const READ_FAILURES: usize = 200;
const READ_BYTES: usize = 32 << 10;

/// Paths from the root of the checkout.
#[derive(Clone, Default)]
pub(super) struct Clues {
    /// The failures speak of these.
    pub(super) named: Vec<PathBuf>,
    /// Tests may read these without saying so, as they do a `.env`.
    pub(super) suspects: Vec<PathBuf>,
}

/// The checkout's files that are in no tree of ours, and that a test could want.
pub(super) fn untracked(classifier: &PathClassifier<'_>, originals: &Originals) -> Result<Vec<PathBuf>> {
    static UNWANTED: LazyLock<Globs> = LazyLock::new(|| {
        let names = LITTER.split_whitespace().chain(NO_TEST_NEEDS.split_whitespace());
        Globs::try_from(Vec::from_iter(names.filter(|it| *it != "*.egg-info").map(str::to_owned)))
            .unwrap_or_default()
    });
    let repo = classifier.repo;
    let is_tools = |path: &Path| {
        [".git", "pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| repo.root.join(path).join(mark).exists())
    };
    // A test that is in no commit is no evidence for one.
    let is_test =
        |path: &Path| Language::of(path).is_some() && classifier.part_by_path(path) == Part::Harness;
    let all = originals.ignored(repo)?.iter().chain(originals.secrets(repo)?);
    let wanted = |path: &&PathBuf| {
        path.to_str().is_some() && !path.file_name().is_some_and(|it| UNWANTED.matches(it.as_ref()))
    };
    Ok(all.filter(wanted).filter(|path| !is_tools(path) && !is_test(path)).cloned().collect())
}

pub(super) fn digest(untracked: &[PathBuf]) -> String {
    store::sha256(format!("{untracked:?}"))
}

/// Whether a file or folder is small enough to copy without being asked to.
pub(super) fn is_portable(path: &Path) -> bool {
    fits(path, LARGE_BYTES)
}

fn fits(path: &Path, most_bytes: u64) -> bool {
    let sizes =
        walkdir::WalkDir::new(path).into_iter().flatten().map(|it| it.metadata().map_or(0, |it| it.len()));
    let sizes = Vec::from_iter(sizes.take(MOST_ENTRIES));
    sizes.len() < MOST_ENTRIES && sizes.iter().sum::<u64>() <= most_bytes
}

/// Looks at a sandbox in which `trial` has just failed.
pub(super) fn find(
    classifier: &PathClassifier<'_>,
    originals: &Originals,
    worktree: &Worktree,
    request: TrialRequest<'_>,
    trial: &Trial,
) -> Result<Clues> {
    let (repo, dir) = (classifier.repo, request.suite.dir());
    let files = repo.files(request.tree)?;
    let mut untracked = untracked(classifier, originals)?;
    untracked.extend(repo.empty_folders()?.into_iter().filter(|path| path.to_str().is_some()));
    untracked.retain(|path| !files.contains(path));
    let is_supplied =
        |path: &Path| trial.needs.makes(path) || trial.needs.files.iter().any(|it| path.starts_with(it));
    // SQLite makes an empty file of a database that is not there.
    let is_absent = |path: &Path| {
        let found = worktree.root.join(path).metadata();
        !is_supplied(path)
            && (found.is_err()
                || found.is_ok_and(|it| it.len() == 0) && !trial.borrowed.iter().any(|it| path == it))
    };
    let search = Search { checkout: &repo.root, worktree, dir, untracked: &untracked };
    let text = worktree.relative(&said(trial));
    let mut named = BTreeSet::new();
    for (word, is_missed) in words(&text) {
        named.extend(search.meant_by(word, is_missed).into_iter().filter(|path| is_absent(path)));
    }
    // A test that starts a built program says only that its output is wrong.
    let failing =
        BTreeSet::from_iter(trial.report.failures().take(READ_FAILURES).map(|(id, _)| Path::new(&id.unit)));
    for path in untracked.iter().filter(|path| is_build_output(path) && is_absent(path)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let tests = failing.iter().filter(|test| path.parent().is_some_and(|it| test.starts_with(it)));
        let mut texts = tests.filter_map(|test| repo.read_text(request.tree, test).ok().flatten());
        let is_the_path = |quoted: &str| {
            quoted.split('/').any(|part| part == name) && (name == "dist" || quoted.contains('/'))
        };
        if texts.any(|text| text.split(['"', '\'', '`', ' ']).any(is_the_path)) {
            named.insert(path.clone());
        }
    }
    untracked.retain(|path| is_absent(path) && !is_build_output(path) && !named.contains(path));
    Ok(Clues {
        named: named.into_iter().collect(),
        suspects: suspects(classifier, request, trial, untracked)?,
    })
}

/// Picks what tests may use in silence: settings, what the tree or a variable names, and code if they cannot load.
fn suspects(
    classifier: &PathClassifier<'_>,
    request: TrialRequest<'_>,
    trial: &Trial,
    mut absent: Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let repo = classifier.repo;
    let name = |path: &'_ Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_near = |path: &Path| {
        let (dir, folder) = (request.suite.dir(), path.parent().unwrap_or(path));
        path.starts_with(dir) || dir.starts_with(folder)
    };
    let is_live_secret = |path: &Path| has_secret_name(path) && name(path).contains("prod");
    absent
        .retain(|path| is_near(path) && !is_live_secret(path) && classifier.part_by_path(path) != Part::Test);
    absent.truncate(MOST_SUSPECTS);
    absent.retain(|path| fits(&repo.root.join(path), SMALL_BYTES));
    // Code is imported without its ending.
    let called = |path: &Path| match Language::of(path) {
        Some(_) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        None => name(path),
    };
    let names = Vec::from_iter(absent.iter().map(|path| called(path)));
    let mentioned = repo.mentioned(request.tree, &Vec::from_iter(names.iter().map(String::as_str)))?;
    let cannot_load = trial.report.problem.is_some() || trial.report.with(Outcome::Broken).next().is_some();
    let is_in_a_variable = |path: &Path| {
        let full = repo.root.join(path);
        std::env::vars_os().any(|(_, value)| value.to_string_lossy().contains(&*full.to_string_lossy()))
    };
    absent.retain(|path| {
        let is_settings =
            name(path).starts_with(".env") || [".flaskenv", ".dev.vars"].contains(&name(path).as_str());
        is_settings
            || mentioned.contains(&called(path))
            || cannot_load && (Language::of(path).is_some() || repo.root.join(path).is_dir())
            || is_in_a_variable(path)
    });
    Ok(absent)
}

/// The failures' messages, and the end of what each failing command printed.
fn said(trial: &Trial) -> String {
    let messages = trial.report.failures().take(READ_FAILURES).map(|(_, result)| result.message.unredacted());
    let printed = trial.transcript.iter().filter(|(exit, _)| !exit.succeeded());
    let endings = printed.map(|(_, text)| {
        (text.len().saturating_sub(READ_BYTES)..).find_map(|start| text.get(start..)).unwrap_or_default()
    });
    anstream::adapter::strip_str(&Vec::from_iter(messages.chain(endings)).join("\n")).to_string()
}

/// Each word of the text, and whether it stands in a line that says that something is not there.
fn words(text: &str) -> BTreeSet<(&str, bool)> {
    static MISSES: LazyLock<Regex> = crate::pattern!(
        r"(?i-u)not found|no such|no module|cannot (find|import|open|resolve)|can't (find|open|resolve)|could ?n[o']t|unable to|failed to (resolve|load|read|open)|does ?n[o']t exist|ENOENT|is not in std|no required module|no matching files"
    );
    let mut found = BTreeSet::new();
    for line in text.lines() {
        let is_missed = MISSES.is_match(line);
        // A name with a space in it is whole only between quotes.
        let quoted = line.split(['\'', '"', '`']).skip(1).step_by(2).filter(|_| is_missed);
        let bare = line.split(|it: char| it.is_whitespace() || "'\"`‘’()[]<>:,;=".contains(it));
        let words = bare.chain(quoted).map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty());
        found.extend(
            words.filter(|word| is_missed || word.contains(['.', '/'])).map(|word| (word, is_missed)),
        );
    }
    found
}

struct Search<'s> {
    checkout: &'s Path,
    worktree: &'s Worktree,
    dir: &'s Path,
    untracked: &'s [PathBuf],
}

impl Search<'_> {
    /// What a word may stand for, in or beside the checkout.
    fn meant_by(&self, word: &str, is_missed: bool) -> Vec<PathBuf> {
        // A `file://` address leaves two slashes.
        let word = word.strip_prefix("//").unwrap_or(word);
        let mut meant = Vec::from_iter(
            [self.dir, Path::new("")].iter().filter_map(|base| self.at(&base.join(word), is_missed)),
        );
        if is_missed && !word.starts_with('/') {
            meant.extend(self.untracked.iter().filter(|path| self.is_imported_as(path, word)).cloned());
            meant.extend(self.builds_of_package(word));
        }
        meant
    }

    /// What to borrow so that this path is there. It may lead through a link to a package of the workspace.
    fn at(&self, path: &Path, is_missed: bool) -> Option<PathBuf> {
        let path = path.clean();
        if path.starts_with("..") {
            let full = self.checkout.join(&path).clean();
            let found = with_an_ending(&full).filter(|it| is_missed && !self.checkout.starts_with(it))?;
            let is_within_reach = self.worktree.root.join(&path).clean().starts_with(&self.worktree.top);
            return is_within_reach.then(|| path.with_file_name(found.file_name().unwrap_or_default()));
        }
        let path = if path.iter().any(|it| it == "node_modules") { self.behind_links(&path)? } else { path };
        let around = self.untracked.iter().find(|it| path.starts_with(it))?;
        let is_whole = is_build_output(around) || fits(&self.checkout.join(around), SMALL_BYTES);
        // A test may have made the folder, and missed only what the checkout has in it.
        let is_made = self.worktree.root.join(around).is_dir();
        let is_there = self.checkout.join(&path).exists();
        Some(if is_there && (!is_whole || is_made && !is_build_output(around)) {
            path
        } else {
            around.clone()
        })
    }

    fn behind_links(&self, path: &Path) -> Option<PathBuf> {
        let real = soft_canonicalize::soft_canonicalize(self.worktree.root.join(path)).ok()?;
        real.strip_prefix(&self.worktree.root).ok().map(Path::to_owned)
    }

    /// Whether a module's name or a relative path, read from a folder that we do not know, leads into `path`.
    fn is_imported_as(&self, path: &Path, word: &str) -> bool {
        let parts = Vec::from_iter(word.split(if word.contains('/') { '/' } else { '.' }));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = |name: &'_ str| Path::new(name).file_stem().map(ToOwned::to_owned);
        let is_code = Language::of(path).is_some();
        let leads_there = |(at, part): (usize, &&str)| match &parts[at + 1..] {
            [] => *part == name || is_code && [Some(part.into()), stem(part)].contains(&stem(&name)),
            rest => *part == name && with_an_ending(&self.checkout.join(path).join(rest.join("/"))).is_some(),
        };
        word == name || !word.contains("node_modules") && parts.iter().enumerate().any(leads_there)
    }

    /// The built files of the workspace's package that is imported by this name.
    fn builds_of_package(&self, word: &str) -> Vec<PathBuf> {
        let name = PathBuf::from_iter(Path::new(word).iter().take(if word.starts_with('@') { 2 } else { 1 }));
        let links = self.dir.ancestors().map(|folder| folder.join("node_modules").join(&name));
        let home =
            links.filter(|it| self.worktree.root.join(it).is_symlink()).find_map(|it| self.behind_links(&it));
        let is_its_own =
            |path: &&PathBuf| is_build_output(path) && home.is_some() && path.parent() == home.as_deref();
        self.untracked.iter().filter(is_its_own).cloned().collect()
    }
}

/// The path if it is there, or else a file that has its name and any ending.
fn with_an_ending(path: &Path) -> Option<PathBuf> {
    let namesake = || store::list(path.parent()?).into_iter().find(|it| it.file_stem() == path.file_stem());
    path.exists().then(|| path.to_owned()).or_else(namesake)
}
