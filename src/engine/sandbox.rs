//! One kept worktree: brought to a tree, given what its tests need, and run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::borrow::BorrowedFiles;
use super::copies::{Compare, Content, Copies, Loan};
use super::{Trial, TrialRequest, environment, pool, venv};
use crate::change::{Part, PathClassifier, is_lock_file};
use crate::config::Config;
use crate::git::{Files, Repo, SandboxRepository, Worktree, looks_secret};
use crate::runner::{self, Environment, Report, Run, RunOptions, RunProblem, Suite, last_lines};
use crate::store::{self, Derived};
use crate::{process, redact};

pub(super) struct Sandbox {
    slot: pool::Slot,
    worktree: Worktree,
    copies: Copies,
    /// What is read from the checkout once, before the first trial.
    start: Option<Start>,
}

struct Start {
    repository: SandboxRepository,
    /// The checkout's files that are in no tree of ours, and may be borrowed.
    ignored: Vec<PathBuf>,
}

/// What each suite's `setup` last did in this sandbox.
#[derive(Default, Serialize, Deserialize)]
struct Setups(BTreeMap<String, Setup>);

#[derive(Serialize, Deserialize)]
struct Setup {
    /// Of the command, and the lock files that it ran with.
    digest: String,
    made: Vec<String>,
}

impl Derived for Setups {
    const VERSION: u32 = 1;
}

impl Sandbox {
    pub(super) fn new(repo: &Repo, slot: pool::Slot) -> Self {
        let worktree = Worktree::in_slot(&slot.path);
        let copies = Copies::new(&repo.root, &worktree.root, &slot.path);
        Self { slot, worktree, copies, start: None }
    }

    fn start(&self, repo: &Repo, config: &Config) -> Result<Start> {
        repo.require_writable()?;
        self.slot.occupy(repo)?;
        let mut ignored = repo.ignored()?;
        if !config.borrow.patterns().is_empty() {
            ignored.extend(repo.untracked_secrets()?);
        }
        Ok(Start { repository: SandboxRepository::like(repo, &self.worktree)?, ignored })
    }

    /// `None` if a copy that was compared meanwhile turned out to differ, so that the work was called off.
    pub(super) fn run(
        &mut self,
        classifier: &PathClassifier<'_>,
        config: &Config,
        order: &TrialRequest<'_>,
        compare: Compare,
        progress: &dyn Fn(&str),
        work: &mut dyn FnMut(&mut Run<'_>) -> Result<Report>,
    ) -> Result<Option<Trial>> {
        let (repo, suite) = (classifier.repo, order.suite);
        progress("preparing the sandbox");
        let files = repo.files(order.tree)?;
        let start = match &self.start {
            Some(start) => start,
            None => self.start.insert(self.start(repo, config)?),
        };
        let loans = BorrowedFiles::choose(classifier, config, suite, &files, &start.ignored);
        let scratch = self.slot.path.join("scratch");
        store::remove(&scratch)?;
        fs_err::create_dir_all(&scratch)?;
        runner::install_support(&scratch, &repo.root, &self.worktree.root, suite.dir())?;

        let mut setups = Setups::load(&self.slot.path.join("setups.json")).unwrap_or_default();
        if let Some(old) = setups.0.get(&suite.identity())
            && (old.digest != setup_digest(suite, &files)
                || old.made.iter().any(|it| !self.worktree.root.join(it).exists()))
        {
            setups.0.remove(&suite.identity());
        }
        let made = setups.0.values().flat_map(|setup| &setup.made).map(PathBuf::from);
        self.copies.put_aside()?;
        if self.worktree.reset(repo, order.tree, &made.collect::<Vec<_>>()).is_err() {
            // A test or a crash damaged the sandbox, so it is made anew.
            store::remove(&self.slot.path.join("setups.json"))?;
            setups = Setups::default();
            self.worktree.discard()?;
            self.worktree.reset(repo, order.tree, &[]).context("cannot check the tree out in a sandbox")?;
        }
        start.repository.restore(&self.worktree)?;

        let root = self.worktree.root.clone();
        let missing = self.worktree.fill_submodules(repo, order.tree, &self.slot.path.join("indexes"))?;
        let mut notes: Vec<String> = missing
            .iter()
            .map(|path| {
                format!(
                    "submodule {} is empty in the sandbox; run `git submodule update --init`",
                    path.display()
                )
            })
            .collect();
        if !root.join(suite.dir()).is_dir() {
            return Ok(Some(Trial { notes, ..Trial::default() }));
        }
        if suite.settings.setup.is_some() && !setups.0.contains_key(&suite.identity()) {
            progress(&format!("running the setup of {suite}"));
            self.set_up(repo, suite, &files, &mut setups, progress)?;
        }
        let mut lent = loans.for_tree(&repo.root, &root);
        let python = loans.active_python.clone().map(|original| self.python_loan(original, suite));
        lent.extend(python);
        let _secrets = LentSecrets::among(&lent);
        let unchecked = self.copies.lend(&lent, compare, progress)?;
        notes.extend(loans.mismatch(repo, suite, &files)?);
        self.link_build_output(suite, &files)?;

        let _turn = self.take_turn(repo, suite, progress)?;
        let mut run = Run {
            options: RunOptions::default(),
            peak_memory: 0,
            transcript: None,
            suite,
            selection: order.selection,
            files: &files,
            root: &root,
            checkout: &repo.root,
            scratch: &scratch,
            environment: self.environment(repo, suite, loans.active_python.is_some()),
            timeout: order.timeout.map_or(suite.timeout(), |limit| limit.min(suite.timeout())),
            build_timeout: suite.build_timeout(),
            spent: Duration::ZERO,
            error_scanner: Default::default(),
            is_production: &|path| classifier.part_by_path(path) == Part::Production,
            untracked: &|| self.worktree.untracked(repo),
        };
        progress(&format!("running {suite} {}", order.purpose));
        let is_outdated = || !unchecked.iter().all(|loan| self.copies.is_current(loan));
        let build_and_work = || match suite.settings.build.as_deref().map(|it| run.build(it)).transpose()? {
            Some(built) if !built.exit.succeeded() => {
                Ok(Report::with_problem(RunProblem::BuildFailed(last_lines(&built.output))))
            }
            _ => work(&mut run),
        };
        let Some(mut report) = process::unless(is_outdated, build_and_work)? else { return Ok(None) };
        // A message is about the user's files, whichever sandbox it came from.
        for result in report.results.values_mut() {
            result.message = result.message.replace(&format!("{}/", root.display()), "");
        }
        report.inputs.extend(loans.python_packages(&repo.root).iter().map(|it| it.to_string_lossy().into()));
        if report.problem.is_some() || report.failures().next().is_some() {
            let absent = repo.untracked_secrets()?.into_iter().filter(|path| !root.join(path).exists());
            notes.extend(absent.map(|path| {
                format!(
                    "{} looks like a secret, so the tests ran without it; if they need it, \
                     `git add` it or name it under `borrow` in .stdd.toml",
                    path.display()
                )
            }));
        }
        Ok(Some(Trial {
            report,
            duration: run.spent,
            peak_memory: run.peak_memory,
            notes,
            borrowed: loans.files.iter().map(|path| path.to_string_lossy().into()).collect(),
            is_cached: false,
        }))
    }

    fn set_up(
        &mut self,
        repo: &Repo,
        suite: &Suite,
        files: &Files,
        setups: &mut Setups,
        progress: &dyn Fn(&str),
    ) -> Result<()> {
        let record = self.slot.path.join("setups.json");
        setups.save(&record)?;
        // An installer that found the user's environment would point it at the sandbox.
        let own = runner::project_environment(&repo.root, suite.dir()).map(|place| repo.root.join(place));
        if let Some(theirs) = own.or(venv::active()) {
            self.copies.lend(&[self.python_loan(theirs, suite)], Compare::First, progress)?;
        }
        let before = self.worktree.untracked(repo)?;
        let command = suite.settings.setup.as_deref().unwrap_or_default();
        let folder = self.worktree.root.join(suite.dir());
        let finished = self.environment(repo, suite, false).shell(
            &folder,
            command,
            suite.build_timeout(),
            &mut |_| {},
        )?;
        if !finished.exit.succeeded() {
            bail!(
                "the setup command `{command}` failed; mend it in .stdd.toml: {}",
                redact::output(&last_lines(&finished.output))
            );
        }
        let is_made = |path: &PathBuf| !before.contains(path) && !path.ends_with("__pycache__");
        let made = self
            .worktree
            .untracked(repo)?
            .into_iter()
            .filter(is_made)
            .map(|path| path.to_string_lossy().into())
            .collect();
        setups.0.insert(suite.identity(), Setup { digest: setup_digest(suite, files), made });
        setups.save(&record)
    }

    /// Where a virtual environment that has no place in the tree is copied to. A setup alters its own.
    fn outer_python(&self, suite: &Suite) -> PathBuf {
        let owner = suite.settings.setup.as_ref().map(|_| store::sha256(suite.identity()));
        self.slot.path.join(format!("venv-{:.8}", owner.as_deref().unwrap_or("active")))
    }

    fn python_loan(&self, original: PathBuf, suite: &Suite) -> Loan {
        Loan { original, copy: self.outer_python(suite), content: Content::VirtualEnvironment }
    }

    fn environment(&self, repo: &Repo, suite: &Suite, has_active_python: bool) -> Environment {
        let root = &self.worktree.root;
        let in_tree = runner::project_environment(root, suite.dir()).map(|place| root.join(place));
        let outer = Some(self.outer_python(suite))
            .filter(|path| (has_active_python || suite.settings.setup.is_some()) && path.exists());
        environment::for_sandbox(&repo.root, root, suite, &self.slot.path.join("target"), in_tree.or(outer))
    }

    /// Scripts look for Cargo's output at `target/`, though it is kept outside the tree.
    fn link_build_output(&self, suite: &Suite, files: &Files) -> Result<()> {
        let link = self.worktree.root.join(suite.dir()).join("target");
        if files.contains(suite.dir().join("Cargo.toml")) && link.symlink_metadata().is_err() {
            fs_err::os::unix::fs::symlink(self.slot.path.join("target"), link)?;
        }
        Ok(())
    }

    fn take_turn(&self, repo: &Repo, suite: &Suite, progress: &dyn Fn(&str)) -> Result<Option<store::Lock>> {
        let take = || {
            progress(&format!("waiting for another run of {suite}"));
            store::Lock::take(
                &repo.state_dir().join(format!("serial-{:.16}.lock", store::sha256(suite.identity()))),
            )
        };
        suite.settings.serial.then(take).transpose()
    }
}

/// Copies of secret files, which are removed when the trial ends, however it ends.
struct LentSecrets(Vec<PathBuf>);

impl LentSecrets {
    fn among(lent: &[Loan]) -> Self {
        let secrets = lent.iter().filter(|it| it.original.is_file() && looks_secret(&it.original));
        Self(secrets.map(|it| it.copy.clone()).collect())
    }
}

impl Drop for LentSecrets {
    fn drop(&mut self) {
        // What cannot be removed now goes when the sandbox is next cleaned.
        self.0.iter().for_each(|copy| drop(store::remove(copy)));
    }
}

/// Where a project has no lock file, its manifests say what to install.
fn setup_digest(suite: &Suite, files: &Files) -> String {
    let is_manifest = |path: &Path| {
        ["package.json", "pyproject.toml", "setup.py", "go.mod"].iter().any(|name| path.ends_with(name))
    };
    let locks: Vec<_> = files.iter().filter(|(path, _)| is_lock_file(path) || is_manifest(path)).collect();
    store::sha256(format!("{:?} {locks:?}", suite.settings.setup))
}
