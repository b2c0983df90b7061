//! One kept folder: brought to a tree, given what its tests need, and run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::borrow::BorrowedFiles;
use super::copies::{Compare, Content, Copies, Loan, Originals};
use super::setup::Setups;
use super::{Trial, TrialRequest, environment, machine, pool, venv};
use crate::change::{Part, PathClassifier, is_lock_file};
use crate::config::Config;
use crate::git::{Files, Repo, SandboxRepository, Worktree, has_secret_name, looks_secret};
use crate::runner::{self, Environment, Report, Run, RunProblem, Suite, last_lines};
use crate::store::{self, Derived};
use crate::{process, secret};

/// What to do in a sandbox once it is prepared and built.
pub(super) type Work<'w> = &'w mut dyn FnMut(&mut Run<'_>) -> Result<Report>;

pub(super) struct Sandbox {
    slot: pool::Slot,
    worktree: Worktree,
    copies: Copies,
    originals: Arc<Originals>,
    /// It is read from the checkout before the first trial.
    repository: Option<SandboxRepository>,
}

impl Sandbox {
    pub(super) fn new(repo: &Repo, slot: pool::Slot, originals: &Arc<Originals>) -> Self {
        let worktree = Worktree::in_slot(&slot.path);
        let copies = Copies::new(&repo.root, &worktree.root, &slot.path, Arc::clone(originals));
        Self { slot, worktree, copies, originals: Arc::clone(originals), repository: None }
    }

    /// `None` if a copy that was compared meanwhile turned out to differ, so that the work was called off.
    pub(super) fn run(
        &mut self,
        classifier: &PathClassifier<'_>,
        config: &Config,
        request: TrialRequest<'_>,
        compare: Compare,
        progress: &dyn Fn(&str),
        work: Work<'_>,
    ) -> Result<Option<Trial>> {
        let (repo, TrialRequest { suite, tree, selection, conditions }) = (classifier.repo, request);
        progress("preparing the sandbox");
        let (files, root, originals) =
            (repo.files(tree)?, self.worktree.root.clone(), Arc::clone(&self.originals));
        let mut trial = Trial { notes: self.check_out(repo, request, &files, progress)?, ..Trial::default() };
        if !root.join(suite.dir()).is_dir() {
            return Ok(Some(trial));
        }
        let ignored = originals.ignored(repo, config)?;
        let borrowed = BorrowedFiles::choose(classifier, config, suite, &files, ignored);
        let mut loans = borrowed.for_tree(&repo.root, &root);
        loans.extend(borrowed.active_python.clone().map(|original| self.python_loan(original, suite)));
        let _secrets = LentSecrets::among(&loans);
        let lent = self.copies.lend(&loans, compare, progress)?;
        self.link_build_output(suite, &files)?;

        let _turn = self.take_turn(repo, suite, progress)?;
        let mut run = Run {
            options: conditions.options,
            peak_memory: 0,
            transcript: Some(Vec::new()),
            suite,
            selection,
            files: &files,
            root: &root,
            checkout: &repo.root,
            scratch: &self.slot.path.join("scratch"),
            environment: self.environment(repo, suite, borrowed.active_python.is_some()),
            timeout: conditions.timeout.map_or(suite.timeout(), |limit| limit.min(suite.timeout())),
            build_timeout: suite.build_timeout(),
            spent: Duration::ZERO,
            error_scanner: Default::default(),
            is_production: &|path| classifier.part_by_path(path) == Part::Production,
            untracked: &|| self.worktree.untracked(repo),
        };
        progress(&format!("running {suite} {}", conditions.purpose));
        let is_outdated = || !lent.unchecked.iter().all(|loan| self.copies.is_current(loan));
        let build_and_work = || match suite.settings.build.as_deref().map(|it| run.build(it)).transpose()? {
            Some(built) if !built.exit.succeeded() => {
                let said = last_lines(&built.output);
                run.transcript = Some(vec![(built.exit, built.output)]);
                Ok(Report::with_problem(RunProblem::BuildFailed(said)))
            }
            _ => work(&mut run),
        };
        let Some(report) = process::unless(is_outdated, build_and_work)? else { return Ok(None) };
        (trial.report, trial.duration, trial.peak_memory) = (report, run.spent, run.peak_memory);
        trial.transcript = run.transcript.unwrap_or_default();
        // A message is about the user's files, whichever sandbox it came from.
        for result in trial.report.results.values_mut() {
            result.message = result.message.unredacted().replace(&format!("{}/", root.display()), "").into();
        }
        if trial.report.problem.is_some() || trial.report.failures().next().is_some() {
            self.explain_failure(repo, request, ignored, &mut trial)?;
        }
        let dependency_files = borrowed.dependency_files(suite, &files);
        trial.notes.extend(differing_lock_file(repo, &files, &dependency_files)?);
        trial.dependency_files = dependency_files.iter().map(|path| path.to_string_lossy().into()).collect();
        trial.borrowed = borrowed.files.iter().map(|path| path.to_string_lossy().into()).collect();
        trial.originals = lent.all.iter().map(|loan| originals.of(loan)).collect();
        Ok(Some(trial))
    }

    /// Brings the files to the tree, and runs the suite's setup if that is due. Returns notes for the reader.
    fn check_out(
        &mut self,
        repo: &Repo,
        TrialRequest { suite, tree, .. }: TrialRequest<'_>,
        files: &Files,
        progress: &dyn Fn(&str),
    ) -> Result<Vec<String>> {
        let Self { slot, worktree, .. } = self;
        let repository = match &mut self.repository {
            Some(repository) => repository,
            empty => {
                repo.require_writable()?;
                slot.occupy(repo)?;
                empty.insert(SandboxRepository::like(repo, worktree)?)
            }
        };
        let (scratch, record) = (slot.path.join("scratch"), slot.path.join("setups.json"));
        store::remove(&scratch)?;
        fs_err::create_dir_all(&scratch)?;
        runner::install_support(&scratch, &repo.root, &worktree.root, suite.dir())?;

        let mut setups = Setups::load(&record).unwrap_or_default();
        setups.drop_outdated(suite, files, &worktree.root);
        self.copies.put_aside()?;
        if worktree.reset(repo, tree, &setups.made()).is_err() {
            // A test or a crash damaged the sandbox, so it is made anew.
            store::remove(&record)?;
            setups = Setups::default();
            worktree.discard()?;
            worktree.reset(repo, tree, &[]).context("cannot check the tree out in a sandbox")?;
        }
        repository.restore(worktree)?;
        let missing = worktree.fill_submodules(repo, tree, &slot.path.join("indexes"))?;
        if setups.is_due(suite) && worktree.root.join(suite.dir()).is_dir() {
            progress(&format!("running the setup of {suite}"));
            // A setup that is killed must not count as done.
            setups.save(&record)?;
            // An installer that found the user's environment would point it at the sandbox.
            let own = runner::project_environment(&repo.root, suite.dir()).map(|place| repo.root.join(place));
            if let Some(theirs) = own.or(venv::active(&repo.root)) {
                self.copies.lend(&[self.python_loan(theirs, suite)], Compare::First, progress)?;
            }
            setups.run(repo, &self.worktree, suite, files, &self.environment(repo, suite, false))?;
            setups.save(&record)?;
        }
        let note = |path: &PathBuf| {
            format!("submodule {} is empty in the sandbox; run `git submodule update --init`", path.display())
        };
        Ok(missing.iter().map(note).collect())
    }

    /// Adds what the sandbox can tell of why a trial failed: a fault of the machine, or a file that it lacked.
    fn explain_failure(
        &self,
        repo: &Repo,
        request: TrialRequest<'_>,
        ignored: &[PathBuf],
        trial: &mut Trial,
    ) -> Result<()> {
        let root = &self.worktree.root;
        if let Some(fault) = machine::failure(&trial.report, &trial.transcript, root, repo, request.tree)? {
            trial.report = Report::with_problem(RunProblem::Machine(fault));
            return Ok(());
        }
        let secrets = repo.untracked_secrets()?;
        let messages = trial.report.failures().map(|(_, result)| result.message.unredacted());
        let words =
            messages.flat_map(|it| it.split(|it: char| it.is_whitespace() || "'\"`():,".contains(it)));
        let named = Vec::from_iter(words.map(|it| Path::new(it.trim_start_matches("./"))));
        let is_named = |path: &Path| {
            let own = path.strip_prefix(request.suite.dir()).unwrap_or(path);
            // A bare word is no sign that a folder of that name is meant.
            let is_like_a_path =
                |word: &Path| word.as_os_str().as_encoded_bytes().iter().any(|it| b"./".contains(it));
            named.iter().any(|word| is_like_a_path(word) && (word.starts_with(path) || word.starts_with(own)))
        };
        let is_absent = |path: &&PathBuf| !root.join(path).exists();
        let lacking = ignored.iter().chain(&secrets).filter(|path| is_named(path)).filter(is_absent);
        trial.lacking = lacking.map(|path| path.to_string_lossy().into()).collect();
        trial.notes.extend(secrets.iter().filter(is_absent).map(|path| {
            format!(
                "{} looks like a secret, so the tests ran without it; if they need it, \
                 `git add` it or name it under `borrow` in .stdd.toml",
                path.display()
            )
        }));
        Ok(())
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

    /// Links `target/`, where scripts look for Cargo's output, to where that is kept outside the tree.
    fn link_build_output(&self, suite: &Suite, files: &Files) -> Result<()> {
        let link = self.worktree.root.join(suite.dir()).join("target");
        if files.contains(suite.dir().join("Cargo.toml")) && link.symlink_metadata().is_err() {
            fs_err::os::unix::fs::symlink(self.slot.path.join("target"), link)?;
        }
        Ok(())
    }

    /// Waits until no other trial of a `serial` suite is running.
    fn take_turn(&self, repo: &Repo, suite: &Suite, progress: &dyn Fn(&str)) -> Result<Option<store::Lock>> {
        let take = || {
            progress(&format!("waiting for another run of {suite}"));
            let name = format!("serial-{:.16}.lock", store::sha256(suite.identity()));
            store::Lock::take(&repo.state_dir().join(name))
        };
        suite.settings.serial.then(take).transpose()
    }
}

/// Copies of secret files, which are removed when the trial ends, however it ends.
struct LentSecrets(Vec<PathBuf>);

impl LentSecrets {
    fn among(lent: &[Loan]) -> Self {
        let mut copies = Vec::new();
        // Packages bring keys that were made for their own tests.
        for loan in lent.iter().filter(|it| it.content == Content::Other && !it.original.ends_with("vendor"))
        {
            for entry in walkdir::WalkDir::new(&loan.original).into_iter().flatten() {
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

/// Says so if the borrowed packages were installed from another lock file than the tree's.
fn differing_lock_file(repo: &Repo, files: &Files, dependency_files: &[&Path]) -> Result<Option<String>> {
    for path in dependency_files.iter().filter(|path| is_lock_file(path)) {
        if repo.hash_working_file(path)? != files.get(path).map(|entry| entry.oid) {
            return Ok(Some(format!(
                "the tested {} differs from the checkout's, whose installed dependencies were used; \
                 set `setup` in .stdd.toml to install the right ones",
                path.display()
            )));
        }
    }
    Ok(None)
}
