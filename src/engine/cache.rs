//! The results of earlier trials, each kept under everything that its run could see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::borrow::Supplies;
use super::needs::Needs;
use super::{Conditions, Engine, Reuse, SuiteRun, Trial, TrialRequest, clues, environment};
use crate::config::{Globs, Paths, SuiteSettings};
use crate::git::{Oid, Repo};
use crate::runner::{Outcome, Suite};
use crate::store::{self, Derived};
use crate::test_id::Selection;

/// Results are kept for this many trees; the oldest go first.
const KEPT_TREES: usize = 500;

/// What all the trials of one suite on one tree depend on, as far as that is known before they run.
#[derive(Debug)]
#[expect(dead_code, reason = "the fields are read through `Debug`")]
struct Key<'a> {
    tree: Oid,
    checkout: &'a Path,
    runner: &'a str,
    settings: (&'a SuiteSettings, &'a Paths, &'a Globs),
    variables: BTreeMap<OsString, OsString>,
    /// The files that the `borrow` setting and `.worktreeinclude` find.
    borrowed: Vec<PathBuf>,
    needs: &'a Needs,
    /// The stamps of the toolchain and of this program, another build of which may judge differently.
    programs: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    trial: Trial,
    /// Files outside the tree that the run turned out to use, as they were.
    stamps: Vec<(String, String)>,
}

impl Derived for Stored {
    const VERSION: u32 = 4;
}

impl Derived for Duration {
    const VERSION: u32 = 1;
}

/// A gate's conclusions about a tree.
pub(crate) struct Conclusions<T> {
    pub(crate) value: T,
    file: PathBuf,
    saved: Option<Instant>,
}

impl<T: Derived> Conclusions<T> {
    pub(crate) fn save(&mut self) -> Result<()> {
        self.saved = Some(Instant::now());
        self.value.save(&self.file)
    }

    /// Saves often enough for an interrupted run to lose little.
    pub(crate) fn save_soon(&mut self) -> Result<()> {
        if self.saved.is_some_and(|at| at.elapsed() < Duration::from_millis(200)) {
            Ok(())
        } else {
            self.save()
        }
    }
}

pub(super) fn folder(repo: &Repo) -> PathBuf {
    repo.results_dir().join("trials")
}

fn file_in(folder: &Path, selection: &Selection, conditions: Conditions<'_>) -> PathBuf {
    folder.join(store::sha256(format!("{selection:?} {:?} {:?}", conditions.options, conditions.watched)))
}

fn stamps(trial: &Trial) -> Vec<(String, String)> {
    trial.report.inputs.iter().map(|path| (path.clone(), store::stamp(Path::new(path)))).collect()
}

impl Engine<'_> {
    /// The folder of what is stored about one suite on one tree.
    fn folder_of(&self, suite: &Suite, tree: Oid) -> Result<PathBuf> {
        let Self { repo, config, .. } = self;
        let mut programs = suite.runner.toolchain(&repo.root, suite.dir());
        programs.extend(std::env::current_exe());
        let needs = &self.needs(suite);
        let borrowed = Supplies { classifier: &self.classifier(), config, needs }.listed(&self.originals)?;
        let key = Key {
            tree,
            checkout: &repo.root,
            runner: suite.runner.name(),
            settings: (&suite.settings, &config.paths, &config.borrow),
            variables: environment::significant_variables(&suite.settings.env),
            borrowed,
            needs,
            programs: programs.iter().map(|path| store::stamp(path)).collect(),
        };
        Ok(folder(repo).join(store::sha256(format!("{key:?}"))))
    }

    /// An earlier trial that ran these tests in the same way.
    pub(super) fn recall(&self, request: TrialRequest<'_>) -> Result<Option<Trial>> {
        let TrialRequest { suite, tree, selection, conditions } = request;
        if conditions.reuse == Reuse::Never {
            return Ok(None);
        }
        let stored = |file: &Path| {
            let Stored { trial, stamps: then } = Stored::load(file)?;
            let is_wanted = conditions.reuse == Reuse::Any || trial.report.failures().next().is_none();
            // The checkout may since have gained the file that a failure wanted.
            let has_no_new_clue = |then: &String| {
                clues::untracked(&self.classifier(), &self.originals)
                    .is_ok_and(|now| clues::digest(&now) == *then)
            };
            let is_current = || {
                stamps(&trial) == then
                    && self.originals.are_unchanged(&trial.originals)
                    && trial.searched.iter().all(has_no_new_clue)
            };
            (is_wanted && is_current()).then_some(Trial { is_cached: true, ..trial })
        };
        // A usual run of the whole suite answers for any selection. One that measures something does not.
        let whole = Some(&Selection::All).filter(|_| conditions.are_usual());
        let folder = self.folder_of(suite, tree)?;
        Ok([selection].into_iter().chain(whole).find_map(|selection| {
            let file = file_in(&folder, selection, conditions);
            let seen = self.shared().trials.get(&file).cloned();
            seen.or_else(|| (conditions.reuse > Reuse::ThisRun).then(|| stored(&file))?)
        }))
    }

    /// Keeps a trial, but only in memory if it timed out or went wrong, which says nothing about the tree.
    pub(super) fn store(&self, request: TrialRequest<'_>, trial: &Trial) -> Result<()> {
        // Another thread has meanwhile found that the suite needs more.
        if trial.needs != self.needs(request.suite) {
            return Ok(());
        }
        let own = self.folder_of(request.suite, request.tree)?;
        let (file, report) = (file_in(&own, request.selection, request.conditions), &trial.report);
        self.shared().trials.entry(file.clone()).or_insert_with(|| trial.clone());
        if report.problem.is_some() || report.with(Outcome::TimedOut).next().is_some() {
            return store::remove(&file);
        } else if !own.exists() {
            store::keep_newest(&folder(self.repo), KEPT_TREES);
        }
        Stored { trial: trial.clone(), stamps: stamps(trial) }.save(&file)
    }

    /// Drops what is stored about the tree of a run whose tests turned out to flicker.
    pub(crate) fn forget(&self, run: &SuiteRun) -> Result<()> {
        store::remove(&self.folder_of(&run.suite, run.tree)?)
    }

    /// Where to keep conclusions that hold for as long as `baseline` would.
    pub(crate) fn conclusions<T: Derived + Default>(
        &self,
        baseline: &SuiteRun,
        reuse: Reuse,
    ) -> Result<Conclusions<T>> {
        let name = store::sha256(format!(
            "conclusions {:?} {:?} {:?}",
            stamps(baseline),
            baseline.originals,
            baseline.selection
        ));
        let file = self.folder_of(&baseline.suite, baseline.tree)?.join(name);
        let value = T::load(&file).filter(|_| reuse > Reuse::ThisRun).unwrap_or_default();
        Ok(Conclusions { value, file, saved: None })
    }

    pub(super) fn duration_file(&self, suite: &Suite) -> PathBuf {
        self.repo.results_dir().join("durations").join(store::sha256(suite.identity()))
    }

    /// How long the whole suite last took; at least this long, if it was stopped.
    pub(super) fn usual_duration(&self, suite: &Suite) -> Option<Duration> {
        Duration::load(&self.duration_file(suite))
    }
}
