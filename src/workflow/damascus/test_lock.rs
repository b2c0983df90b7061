//! The pipeline's lock: whole files as Damascus hashes them, and the seals of the tests in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::change::{Part, is_named_as_test};
use crate::cycle::{AMBER, Added, Amber, Lock, Manifest, TestIndex, Unlock};
use crate::git::Oid;
use crate::store;
use crate::test_id::SourceTest;

const FOLDERS: [&str; 3] = ["tests", "test", "e2e"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Harm {
    Modified,
    Deleted,
    Added,
}

#[derive(serde::Serialize)]
pub(crate) struct Violation {
    pub(crate) harm: Harm,
    pub(crate) what: String,
    pub(crate) path: String,
}

pub(crate) struct TestLock<'t> {
    test_index: &'t TestIndex<'t>,
    file: PathBuf,
    tree: Oid,
}

impl<'t> TestLock<'t> {
    pub(crate) fn new(test_index: &'t TestIndex<'t>, file: Option<PathBuf>) -> Result<Self> {
        let repo = test_index.classifier.repo;
        Ok(Self { test_index, file: file.unwrap_or(repo.root.join(AMBER)), tree: repo.working_tree()? })
    }

    fn root(&self) -> &Path {
        &self.test_index.classifier.repo.root
    }

    pub(crate) fn read(&self) -> Result<Option<Amber>> {
        let name = self.file.strip_prefix(self.root()).unwrap_or(&self.file).to_string_lossy();
        store::read_text(&self.file)?.map(|text| Amber::parse(&text, &name)).transpose()
    }

    /// Files on disk, ignored ones too, without what runners leave behind.
    fn files_in(&self, places: &[PathBuf]) -> BTreeSet<String> {
        let is_kept = |it: &walkdir::DirEntry| {
            !["__pycache__", ".pytest_cache", "node_modules"].iter().any(|name| it.file_name() == *name)
        };
        let walks = places.iter().flat_map(|place| {
            walkdir::WalkDir::new(self.root().join(place)).into_iter().filter_entry(is_kept)
        });
        let files = walks
            .flatten()
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.is_file() && *path != self.file);
        let names = files
            .filter_map(|path| Some(path.strip_prefix(self.root()).ok()?.to_string_lossy().into_owned()));
        names.filter(|name| !name.ends_with(".pyc") && !name.starts_with(".git/")).collect()
    }

    /// Locks `places`, or all tests, and returns how many files that is. It writes nothing if a locked test has changed.
    pub(crate) fn lock(&self, task: &str, places: &[PathBuf]) -> Result<Result<usize, Vec<Violation>>> {
        let (mut locks, classifier) = (Vec::new(), &self.test_index.classifier);
        if let Some(earlier) = self.read()? {
            // Tests may have been added to a file, where seals can tell that from an edit.
            let harm = if earlier.stdd.is_some() {
                self.of_fingerprints(&earlier)?
            } else {
                self.of_files(&earlier)?
            };
            if !harm.is_empty() {
                return Ok(Err(harm));
            }
            locks.extend(earlier.stdd.into_iter().flat_map(|added| added.locks));
        }
        for place in places {
            ensure!(self.root().join(place).exists(), "there is no {} to lock", place.display());
        }
        let mut files = self.files_in(&if places.is_empty() {
            FOLDERS.map(PathBuf::from).into()
        } else {
            places.to_vec()
        });
        let listing = classifier.repo.files(self.tree)?;
        let mut fingerprinted = BTreeSet::new();
        for path in
            listing.paths().filter(|path| places.is_empty() || places.iter().any(|it| path.starts_with(it)))
        {
            let (name, part) = (path.to_string_lossy(), classifier.part_by_path(path));
            if part != Part::Test && path.extension().is_none_or(|it| it != "rs") {
                continue;
            }
            for test in self
                .test_index
                .tests_in(self.tree, path)?
                .into_iter()
                .filter(|it| !it.names.is_empty() || is_named_as_test(path))
            {
                locks.retain(|lock: &Lock| lock.test != test);
                locks.extend(self.test_index.fingerprint(self.tree, &test)?.map(|fingerprint| Lock {
                    test,
                    fingerprint,
                    is_amber: true,
                }));
                fingerprinted.insert(name.to_string());
            }
            // The code around inline tests has yet to be written.
            if part == Part::Production && fingerprinted.contains(&*name) {
                files.remove(&*name);
            }
        }
        let count = files.union(&fingerprinted).count();
        ensure!(count > 0, "there are no test files to lock; name them with --path");
        let digest = |name: String| Ok((name.clone(), store::sha256(fs_err::read(self.root().join(name))?)));
        let digests: BTreeMap<String, String> = files.into_iter().map(digest).collect::<Result<_>>()?;
        locks.sort_by(|one, other| one.test.cmp(&other.test));
        let amber =
            Amber { task_id: task.into(), file_count: digests.len(), digests, stdd: Some(Added::new(locks)) };
        self.save(&amber)?;
        Ok(Ok(count))
    }

    /// Notes the test files that stand beside the lock, so that `verify` does not take them for new.
    pub(crate) fn admit_others(&self) -> Result<()> {
        let Some(mut amber) = self.read()? else { return Ok(()) };
        let mut others = self.files_in(&FOLDERS.map(PathBuf::from));
        others.retain(|path| !amber.digests.contains_key(path));
        amber.stdd.iter_mut().for_each(|added| added.others.clone_from(&others));
        self.save(&amber)
    }

    fn save(&self, amber: &Amber) -> Result<()> {
        store::write(&self.file, format!("{}\n", serde_json::to_string_pretty(amber)?).as_bytes())
    }

    /// Also says how many files are locked.
    pub(crate) fn verify(&self, amber: &Amber, allows_new: bool) -> Result<(usize, Vec<Violation>)> {
        let mut violations = self.of_files(amber)?;
        let is_news = |fingerprint: &Violation| !violations.iter().any(|it| it.path == fingerprint.path);
        violations.extend(self.of_fingerprints(amber)?.into_iter().filter(is_news).collect::<Vec<_>>());
        let present = self.files_in(&FOLDERS.map(PathBuf::from)).into_iter().filter(|_| !allows_new);
        let was_there = |path: &String| amber.stdd.iter().any(|added| added.others.contains(path));
        let added = present.filter(|path| !amber.digests.contains_key(path) && !was_there(path));
        violations.extend(added.map(|path| Violation {
            harm: Harm::Added,
            what: "since the lock".to_owned(),
            path,
        }));
        Ok((paths_of(amber).len(), violations))
    }

    fn of_files(&self, amber: &Amber) -> Result<Vec<Violation>> {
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
            violations.extend(harm.map(|harm| Violation {
                harm,
                what: "since the lock".to_owned(),
                path: path.clone(),
            }));
        }
        Ok(violations)
    }

    fn of_fingerprints(&self, amber: &Amber) -> Result<Vec<Violation>> {
        let mut violations = Vec::new();
        for Lock { test, fingerprint, .. } in amber.stdd.iter().flat_map(|added| &added.locks) {
            if let Some(breach) = fingerprint.breach(self.test_index.fingerprint(self.tree, test)?.as_ref()) {
                let harm = if self.root().join(&test.path).exists() { Harm::Modified } else { Harm::Deleted };
                let what = format!("({} {breach})", test.names.last().map_or("the file", String::as_str));
                violations.push(Violation { harm, what, path: test.path.to_string_lossy().into_owned() });
            }
        }
        Ok(violations)
    }

    /// Deletes the lock. `check` reads history, so the reason goes where it will find it.
    pub(crate) fn unlock(&self, reason: &str, is_in_history: bool) -> Result<()> {
        ensure!(!reason.trim().is_empty(), "unlocking needs a --reason");
        if self.file != self.root().join(AMBER) {
            // Whatever else the flag may name is the user's.
            self.read()?;
        }
        let fingerprinted = self
            .read()
            .ok()
            .flatten()
            .filter(|amber| amber.stdd.is_some() && self.file == self.root().join(AMBER));
        if let Some(amber) = fingerprinted.filter(|_| is_in_history) {
            let mut manifest = Manifest::in_checkout(self.root())?;
            let after = self.test_index.classifier.repo.head()?.map(|head| head.id.to_string());
            let paths: BTreeSet<PathBuf> = amber.locks().into_iter().map(|lock| lock.test.path).collect();
            for path in paths {
                let (test, reason) = (SourceTest { path, names: Vec::new() }, reason.trim().to_owned());
                manifest.unlocks.push(Unlock { test, reason, after: after.clone() });
            }
            if !manifest.unlocks.is_empty() {
                manifest.save(self.root())?;
            }
        }
        if self.file.is_file() {
            fs_err::remove_file(&self.file)?;
        }
        Ok(())
    }
}

pub(crate) fn paths_of(amber: &Amber) -> BTreeSet<PathBuf> {
    let fingerprinted = amber.stdd.iter().flat_map(|added| &added.locks).map(|lock| lock.test.path.clone());
    amber.digests.keys().map(PathBuf::from).chain(fingerprinted).collect()
}

impl std::fmt::Display for Violation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "[VIOLATION] {} {}: {}", format!("{:?}", self.harm).to_uppercase(), self.what, self.path)
    }
}
