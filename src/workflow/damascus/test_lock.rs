//! Damascus's lock file. It hashes whole files; the tests in them are chosen and verified by `LockState`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde_json::json;

use super::Tagged;
use crate::change::{Part, PathClassifier};
use crate::cycle::{AMBER, Added, Amber, LockState, Manifest};
use crate::git::Oid;
use crate::store;
use crate::test_id::SourceTest;
use crate::workflow::wording::counted;

const FOLDERS: [&str; 3] = ["tests", "test", "e2e"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Harm {
    Modified,
    Deleted,
    Added,
}

#[derive(serde::Serialize)]
pub(super) struct Violation {
    harm: Harm,
    what: String,
    path: String,
}

impl Violation {
    fn of_file(harm: Harm, path: String) -> Self {
        Self { harm, what: "since the lock".to_owned(), path }
    }
}

pub(super) enum Locking {
    /// This many files were locked.
    Locked(usize),
    /// Locking again would hide these edits, so nothing was written.
    Refused(Vec<Violation>),
}

pub(crate) struct TestLock<'t> {
    classifier: PathClassifier<'t>,
    file: PathBuf,
    tree: Oid,
}

impl<'t> TestLock<'t> {
    pub(crate) fn new(classifier: PathClassifier<'t>, file: Option<PathBuf>) -> Result<Self> {
        let repo = classifier.repo;
        Ok(Self { classifier, file: file.unwrap_or(repo.root.join(AMBER)), tree: repo.working_tree()? })
    }

    fn root(&self) -> &Path {
        &self.classifier.repo.root
    }

    /// Returns the fingerprints that we have added to `amber`, to be verified or added to.
    fn state(&self, amber: Option<&Amber>) -> LockState<'t> {
        let locks = amber.and_then(|amber| amber.stdd.as_ref()).map(|added| added.locks.clone());
        LockState::of_locks(self.classifier, self.tree, locks.unwrap_or_default())
    }

    pub(crate) fn read(&self) -> Result<Option<Amber>> {
        let name = self.file.strip_prefix(self.root()).unwrap_or(&self.file).to_string_lossy();
        store::read_text(&self.file)?.map(|text| Amber::parse(&text, &name)).transpose()
    }

    /// Lists the files on disk, ignored ones too, without what runners leave behind.
    fn files_in(&self, places: &[impl AsRef<Path>]) -> BTreeSet<String> {
        let is_kept = |it: &walkdir::DirEntry| {
            !["__pycache__", ".pytest_cache", "node_modules"].iter().any(|name| it.file_name() == *name)
        };
        let walks = places.iter().flat_map(|place| {
            walkdir::WalkDir::new(self.root().join(place)).into_iter().filter_entry(is_kept)
        });
        let paths = walks.flatten().map(walkdir::DirEntry::into_path);
        let files = paths.filter(|path| path.is_file() && *path != self.file);
        let names = files
            .filter_map(|path| Some(path.strip_prefix(self.root()).ok()?.to_string_lossy().into_owned()));
        names.filter(|name| !name.ends_with(".pyc") && !name.starts_with(".git/")).collect()
    }

    /// Locks `places`, or all tests if there are none.
    pub(super) fn lock(&self, task: &str, places: &[PathBuf]) -> Result<Locking> {
        let earlier = self.read()?;
        let mut state = self.state(earlier.as_ref());
        let edits = match &earlier {
            Some(earlier) if earlier.stdd.is_none() => self.changed_files(earlier)?,
            // Tests may have been added to a file, which fingerprints can tell from an edit.
            _ => self.changed_tests(&state)?,
        };
        if !edits.is_empty() {
            return Ok(Locking::Refused(edits));
        }
        let mut tests = BTreeSet::new();
        if places.is_empty() {
            tests.extend(state.tests_below(Path::new(""))?);
        }
        for place in places {
            ensure!(self.root().join(place).exists(), "there is no {} to lock", place.display());
            tests.extend(state.tests_below(place)?);
        }
        state.hold(&tests, true)?;
        let with_tests: BTreeSet<String> =
            tests.iter().map(|it| it.path.to_string_lossy().into_owned()).collect();
        let mut files = if places.is_empty() { self.files_in(&FOLDERS) } else { self.files_in(places) };
        // The code around inline tests has yet to be written.
        files.retain(|it| {
            !with_tests.contains(it) || self.classifier.part_by_path(Path::new(it)) != Part::Production
        });
        let (count, mut locks) = (files.union(&with_tests).count(), state.locks.locks);
        ensure!(count > 0, "there are no test files to lock; name them with --path");
        let digest = |name: String| Ok((name.clone(), store::sha256(fs_err::read(self.root().join(name))?)));
        let digests: BTreeMap<String, String> = files.into_iter().map(digest).collect::<Result<_>>()?;
        locks.sort_by(|one, other| one.test.cmp(&other.test));
        let amber =
            Amber { task_id: task.into(), file_count: digests.len(), digests, stdd: Some(Added::new(locks)) };
        self.save(&amber)?;
        Ok(Locking::Locked(count))
    }

    /// Notes the test files that stand beside the lock, so that `verify` does not take them for new.
    pub(crate) fn admit_others(&self) -> Result<()> {
        let Some(mut amber) = self.read()? else { return Ok(()) };
        let mut others = self.files_in(&FOLDERS);
        others.retain(|path| !amber.digests.contains_key(path));
        amber.stdd.iter_mut().for_each(|added| added.others.clone_from(&others));
        self.save(&amber)
    }

    fn save(&self, amber: &Amber) -> Result<()> {
        store::write(&self.file, format!("{}\n", serde_json::to_string_pretty(amber)?).as_bytes())
    }

    pub(super) fn verify(&self, amber: &Amber, allows_new: bool) -> Result<Vec<Violation>> {
        let (mut violations, mut tests) =
            (self.changed_files(amber)?, self.changed_tests(&self.state(Some(amber)))?);
        tests.retain(|test| !violations.iter().any(|file| file.path == test.path));
        violations.append(&mut tests);
        if !allows_new {
            let was_there = |path: &String| {
                amber.digests.contains_key(path) || amber.stdd.iter().any(|it| it.others.contains(path))
            };
            let added = self.files_in(&FOLDERS).into_iter().filter(|path| !was_there(path));
            violations.extend(added.map(|path| Violation::of_file(Harm::Added, path)));
        }
        Ok(violations)
    }

    fn changed_files(&self, amber: &Amber) -> Result<Vec<Violation>> {
        let mut violations = Vec::new();
        for (path, digest) in &amber.digests {
            let file = self.root().join(path);
            let harm = if file.is_file() {
                let raw = fs_err::read(file)?;
                let with_lf = raw.replace("\r\n", "\n");
                let forms = [with_lf.replace("\n", "\r\n"), with_lf, raw];
                (!forms.iter().any(|form| store::sha256(form).eq_ignore_ascii_case(digest)))
                    .then_some(Harm::Modified)
            } else {
                Some(Harm::Deleted)
            };
            violations.extend(harm.map(|harm| Violation::of_file(harm, path.clone())));
        }
        Ok(violations)
    }

    fn changed_tests(&self, state: &LockState<'_>) -> Result<Vec<Violation>> {
        let violations = state.breaches()?.into_iter().map(|(held, breach)| Violation {
            harm: if self.root().join(&held.test.path).exists() { Harm::Modified } else { Harm::Deleted },
            what: format!("({} {breach})", held.test.names.last().map_or("the file", String::as_str)),
            path: held.test.path.to_string_lossy().into_owned(),
        });
        Ok(violations.collect())
    }

    /// Deletes the lock, and records the reason in the manifest, where `check` will find it.
    pub(crate) fn unlock(&self, reason: &str, is_in_history: bool) -> Result<()> {
        ensure!(!reason.trim().is_empty(), "unlocking needs a --reason");
        if self.file != self.root().join(AMBER) {
            // Whatever else the flag may name is the user's.
            self.read()?;
        } else if let Ok(Some(amber @ Amber { stdd: Some(_), .. })) = self.read()
            && is_in_history
        {
            let mut manifest = Manifest::in_checkout(self.root())?;
            let paths: BTreeSet<PathBuf> = amber.locks().into_iter().map(|lock| lock.test.path).collect();
            let files = paths.into_iter().map(|path| SourceTest { path, names: Vec::new() });
            manifest.record_unlocks(files, reason, self.classifier.repo.head()?.as_ref());
            if !manifest.unlocks.is_empty() {
                manifest.save(self.root())?;
            }
        }
        if self.file.is_file() {
            fs_err::remove_file(&self.file)?;
        }
        Ok(())
    }

    /// Runs `test-lock lock`.
    pub(crate) fn run_lock(&self, task: &str, names: &[PathBuf]) -> Result<Tagged> {
        let places: Vec<PathBuf> =
            names.iter().map(|it| self.classifier.repo.relative(it)).collect::<Result<_>>()?;
        Ok(match self.lock(task, &places)? {
            Locking::Locked(count) => Tagged::passed(
                format!("[LOCKED] {} for {task}", counted(count, "test file")),
                json!({"files": count}),
            ),
            Locking::Refused(violations) => failed(&violations, "locking again would hide these edits"),
        })
    }

    /// Runs `test-lock verify`.
    pub(crate) fn run_verify(&self, allows_new: bool) -> Result<Tagged> {
        let amber = self.read()?.context("there is no lock manifest; lock the tests first")?;
        let (count, violations) = (paths_of(&amber).len(), self.verify(&amber, allows_new)?);
        if !violations.is_empty() {
            return Ok(failed(&violations, "the locked tests have changed"));
        }
        let line = format!("[VERIFIED] All {} as locked", counted(count, "test file"));
        Ok(Tagged::passed(line, json!({"files": count})))
    }
}

fn failed(violations: &[Violation], why: &str) -> Tagged {
    Tagged {
        stderr: violations.iter().map(ToString::to_string).collect(),
        failure: Some(format!("{why}; put the tests back, or unlock them with a reason")),
        own: json!({"violations": violations}),
        ..Tagged::default()
    }
}

pub(super) fn paths_of(amber: &Amber) -> BTreeSet<PathBuf> {
    let fingerprinted = amber.stdd.iter().flat_map(|added| &added.locks).map(|lock| lock.test.path.clone());
    amber.digests.keys().map(PathBuf::from).chain(fingerprinted).collect()
}

impl std::fmt::Display for Violation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "[VIOLATION] {} {}: {}", format!("{:?}", self.harm).to_uppercase(), self.what, self.path)
    }
}
