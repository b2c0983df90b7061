//! One kept folder: brought to a tree, given what its tests need, and run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::borrow::Supplies;
use super::copies::{Compare, Content, Copies, LentSecrets, Loan, Originals};
use super::needs::Build;
use super::setup::{Setups, usual_setup};
use super::{Trial, TrialRequest, clues, environment, machine, pool, venv};
use crate::change::{PathClassifier, is_lock_file};
use crate::git::{Files, Repo, SandboxRepository, Worktree};
use crate::process;
use crate::runner::{self, Environment, Reach, Report, Run, RunProblem, Suite, last_lines};
use crate::store::{self, Derived};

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
        let worktree = Worktree::in_slot(&slot.path, &repo.root);
        let copies = Copies::new(repo, &worktree, &slot.path, Arc::clone(originals));
        Self { slot, worktree, copies, originals: Arc::clone(originals), repository: None }
    }

    pub(super) fn root(&self) -> &Path {
        &self.worktree.root
    }

    /// `None` if a copy that was compared meanwhile turned out to differ, so that the work was called off.
    pub(super) fn run(
        &mut self,
        supplies: Supplies<'_>,
        request: TrialRequest<'_>,
        compare: Compare,
        progress: &dyn Fn(&str),
        work: Work<'_>,
    ) -> Result<Option<Trial>> {
        let Supplies { classifier, needs, .. } = supplies;
        let (repo, TrialRequest { suite, tree, selection, conditions }) = (classifier.repo, request);
        progress("preparing the sandbox");
        let (files, root, originals) =
            (repo.files(tree)?, self.worktree.root.clone(), Arc::clone(&self.originals));
        let notes = self.check_out(repo, request, &files, progress)?;
        let mut trial = Trial { notes, needs: needs.clone(), ..Trial::default() };
        if !root.join(suite.dir()).is_dir() {
            return Ok(Some(trial));
        }
        let borrowed = supplies.choose(&originals, suite, &files)?;
        let mut loans = borrowed.for_tree(repo, &files, &self.worktree)?;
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
            watched: conditions.watched,
            reach: Reach::default(),
            files: &files,
            root: &root,
            checkout: &repo.root,
            checkouts: repo.checkouts(),
            scratch: &self.slot.path.join("scratch"),
            environment: self.environment(repo, suite, borrowed.active_python.is_some()),
            timeout: conditions.timeout.map_or(suite.timeout(), |limit| limit.min(suite.timeout())),
            build_timeout: suite.build_timeout(),
            spent: Duration::ZERO,
            error_scanner: Default::default(),
            is_production: &|path| classifier.is_production(tree, path),
            untracked: &|| self.worktree.untracked(repo),
        };
        progress(&format!("running {suite} {}", conditions.purpose));
        let is_outdated = || !lent.unchecked.iter().all(|loan| self.copies.is_current(loan));
        let build_and_work = || {
            for (index, needed) in needs.builds.iter().enumerate() {
                // An older tree may have no such command, and no use for it.
                if runner::builders(repo, tree, &needed.output)?.contains(&needed.command)
                    && let Some(problem) = make(&mut run, needed)?
                {
                    trial.failed_build = Some(index);
                    return Ok(Report::with_problem(problem));
                }
            }
            match suite
                .settings
                .build
                .as_deref()
                .map(|command| build(&mut run, command))
                .transpose()?
                .flatten()
            {
                Some(problem) => Ok(Report::with_problem(problem)),
                None => work(&mut run),
            }
        };
        let Some(report) = process::unless(is_outdated, build_and_work)? else { return Ok(None) };
        (trial.report, trial.duration, trial.peak_memory) = (report, run.spent, run.peak_memory);
        (trial.transcript, trial.reach) = (run.transcript.unwrap_or_default(), run.reach);
        for (path, entry) in conditions.watched.iter().filter_map(|path| Some((path, files.get(path)?))) {
            trial.reach.align(path, &repo.blob(entry.oid)?);
        }
        trial.report.reword(|text| self.worktree.relative(text));
        trial.borrowed = borrowed.files.iter().map(|path| path.to_string_lossy().into()).collect();
        let dependency_files = borrowed.dependency_files(suite, &files);
        trial.dependency_files = dependency_files.iter().map(|path| path.to_string_lossy().into()).collect();
        if let Some(lock_file) = differing_lock_file(repo, &files, &dependency_files)? {
            let cure =
                format!("add `setup = \"{}\"` under `[[suite]]` in .stdd.toml", usual_setup(lock_file));
            trial.notes.push(format!(
                "the tested {} differs from the checkout's, whose installed dependencies were used; to install \
                 the right ones, {cure}",
                lock_file.display()
            ));
            trial.cure = (!trial.report.has_verdicts())
                .then(|| format!("if this tree needs other packages than you have, {cure}"));
        }
        if trial.report.problem.is_some() || trial.report.failures().next().is_some() {
            self.explain_failure(classifier, request, &mut trial)?;
        }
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
                slot.occupy(repo)?;
                empty.insert(SandboxRepository::like(repo, worktree)?)
            }
        };
        let (scratch, record) = (slot.path.join("scratch"), slot.path.join("setups.json"));
        store::remove(&scratch)?;
        fs_err::create_dir_all(&scratch)?;
        runner::install_support(&scratch, repo.checkouts(), &worktree.root, suite.dir())?;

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
            if let Some(theirs) = own.or(venv::elsewhere(repo, suite.dir())) {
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
        classifier: &PathClassifier<'_>,
        request: TrialRequest<'_>,
        trial: &mut Trial,
    ) -> Result<()> {
        let (repo, root) = (classifier.repo, &self.worktree.root);
        let is_explained =
            matches!(trial.report.problem, Some(RunProblem::TimedOut(_) | RunProblem::ForeignCode(_)));
        if let Some(fault) = machine::failure(&trial.report, &trial.transcript, root, repo, request.tree)? {
            trial.report = Report::with_problem(RunProblem::Machine(fault));
        } else if !is_explained && !request.conditions.options.stops_early {
            trial.searched = Some(clues::digest(&clues::untracked(classifier, &self.originals)?));
            if request.conditions.seeks_clues {
                trial.clues = clues::find(classifier, &self.originals, &self.worktree, request, trial)?;
            }
        }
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
        let (output, python) = (self.slot.path.join("target"), in_tree.or(outer));
        let mut environment = environment::for_sandbox(repo, &self.worktree, suite, &output, python);
        environment.set("GIT_STDD_JOB", (self.slot.number + 1).to_string());
        environment
    }

    /// Links `target/`, where scripts look for Cargo's output, to where that is kept outside the tree.
    fn link_build_output(&self, suite: &Suite, files: &Files) -> Result<()> {
        let link = self.worktree.root.join(suite.dir()).join("target");
        if files.contains(suite.dir().join("Cargo.toml")) && link.symlink_metadata().is_err() {
            fs_err::create_dir_all(self.slot.path.join("target"))?;
            fs_err::os::unix::fs::symlink(self.slot.path.join("target"), link)?;
        }
        Ok(())
    }

    /// Waits until no other trial of a `serial` suite is running.
    fn take_turn(&self, repo: &Repo, suite: &Suite, progress: &dyn Fn(&str)) -> Result<Option<store::Lock>> {
        let take = || {
            progress(&format!("waiting for another run of {suite}"));
            let name = format!("serial-{:.16}.lock", store::sha256(suite.identity()));
            repo.take_lock(&name)
        };
        suite.settings.serial.then(take).transpose()
    }
}

/// Runs a build in the suite's folder, and says what went wrong with it.
fn build(run: &mut Run<'_>, command: &str) -> Result<Option<RunProblem>> {
    let built = run.build(command)?;
    let problem = (!built.exit.succeeded()).then(|| RunProblem::BuildFailed(last_lines(&built.output)));
    run.transcript
        .iter_mut()
        .filter(|_| problem.is_some())
        .for_each(|all| all.push((built.exit, built.output.clone())));
    Ok(problem)
}

/// Runs a build that we found, which must also make its output.
fn make(run: &mut Run<'_>, Build { output, command }: &Build) -> Result<Option<RunProblem>> {
    let is_made = |run: &Run<'_>| run.root.join(output).exists();
    if is_made(run) {
        return Ok(None);
    }
    runner::restrain_builds(run);
    let problem = build(run, &format!("cd {} && {command}", runner::quote(run.root)))?;
    Ok(problem
        .or((!is_made(run))
            .then(|| RunProblem::BuildFailed(format!("it made no {}", output.display()).into()))))
}

/// Finds a lock file of the tree's that is not the one from which the borrowed packages were installed.
fn differing_lock_file<'p>(
    repo: &Repo,
    files: &Files,
    dependency_files: &[&'p Path],
) -> Result<Option<&'p Path>> {
    for path in dependency_files.iter().filter(|path| is_lock_file(path)) {
        if repo.hash_working_file(path)? != files.get(path).map(|entry| entry.oid) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}
