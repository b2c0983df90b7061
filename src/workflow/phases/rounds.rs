//! `phases loop`: a fresh worker each round until a check passes, for as long as the locks hold.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::Reply;
use crate::change::{Part, PathClassifier};
use crate::config::Config;
use crate::cycle::{Held, LockState, MANIFEST, Manifest, TestIndex};
use crate::finding::{Finding, Rule};
use crate::git::{Oid, Repo};
use crate::process::{self, Exit};
use crate::runner::last_lines;
use crate::{secret, store};

pub(crate) struct Rounds<'a> {
    pub(crate) check: &'a str,
    pub(crate) most: u32,
    pub(crate) worker: &'a [OsString],
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    Passed,
    OutOfRounds,
    LockBroken,
}

impl Rounds<'_> {
    /// Runs the rounds. `show` gets the workers' output, and a line as each starts.
    pub(crate) fn run(&self, repo: &Repo, show: &mut dyn FnMut(&[u8])) -> Result<(Ending, Reply)> {
        ensure!(
            !self.check.trim().is_empty(),
            "the check is empty, and would always pass; give --until a command"
        );
        let (program, arguments) = self.worker.split_first().context("name a worker after `--`")?;
        let config = Config::load(&repo.root)?;
        let guard = Guard::new(PathClassifier { repo, paths: &config.paths })?;
        if guard.held.is_empty() {
            show(b"no test is locked or frozen, so a worker may edit them all; see `git stdd lock`\n");
        }
        secret::learn_from_checkout(&repo.root);
        secret::learn_from_command(self.check);
        let scratch = tempfile::tempdir()?;
        let output_file = scratch.path().join("check.txt");
        let mut round = 0;
        let (ending, findings) = loop {
            // Before the check, which may repair a test, and after it, since it runs the worker's code.
            let broken = guard.breaches()?;
            if !broken.is_empty() {
                break (Ending::LockBroken, broken);
            }
            let mut shell = process::command("/bin/sh");
            shell.args(["-c", self.check]);
            let check = process::supervise(shell, Duration::MAX, &mut |_| {})?;
            let said = last_lines(&check.output);
            ensure!(
                round > 0 || !matches!(check.exit, Exit::Code(126 | 127)),
                "cannot run the check: {said}"
            );
            let broken = guard.breaches()?;
            if !broken.is_empty() {
                break (Ending::LockBroken, broken);
            } else if check.exit.succeeded() {
                break (Ending::Passed, Vec::new());
            } else if round == self.most {
                let message = format!("`{}` still fails: {said}", self.check);
                let finding =
                    Finding::new(Rule::TestsFail, message, "read the work so far, and narrow the task");
                break (Ending::OutOfRounds, vec![finding]);
            }
            round += 1;
            show(format!("round {round} of {}\n", self.most).as_bytes());
            store::write_derived(&output_file, secret::mask(&check.output).as_bytes())?;
            let mut worker = process::command(program);
            worker
                .args(arguments)
                .env("STDD_ROUND", round.to_string())
                .env("STDD_CHECK_OUTPUT", &output_file);
            if !process::supervise(worker, Duration::MAX, show)?.exit.succeeded() {
                show(format!("the worker of round {round} failed\n").as_bytes());
            }
        };
        let what = match ending {
            Ending::Passed => "the check passes",
            Ending::OutOfRounds => "the check still fails",
            Ending::LockBroken => "stopped, since a lock is broken",
        };
        let text = format!("{what}, after {round} of {} rounds", self.most);
        Ok((ending, Reply::new(text, json!({"result": ending, "rounds": round})).with(findings)))
    }
}

/// The locks as they were at the start. It keeps them in memory, so nothing that a worker writes can release one.
struct Guard<'a> {
    test_index: TestIndex<'a>,
    held: Vec<Held>,
    /// For each held test, whether `HEAD` had the same version of it.
    committed: Vec<bool>,
    /// The locks of the working manifest, and of the committed one.
    manifests: [Manifest; 2],
}

impl<'a> Guard<'a> {
    fn new(classifier: PathClassifier<'a>) -> Result<Self> {
        let (repo, test_index) = (classifier.repo, TestIndex::new(classifier));
        let (seen, head) = (what_a_check_sees(classifier)?, repo.head_tree()?);
        let (mut held, mut committed) = (Vec::new(), Vec::new());
        for old in LockState::read(classifier)?.held()? {
            // An edit that was waived before the loop began stands.
            let Some(fingerprint) = test_index.fingerprint(seen, &old.test)? else { continue };
            committed.push(fingerprint.holds_in(test_index.fingerprint(head, &old.test)?.as_ref()));
            held.push(Held { fingerprint, ..old });
        }
        let manifests = [Manifest::in_checkout(&repo.root)?, Manifest::in_tree(repo, head)?];
        Ok(Self { test_index, held, committed, manifests })
    }

    fn breaches(&self) -> Result<Vec<Finding>> {
        let (classifier, repo) = (self.test_index.classifier, self.test_index.classifier.repo);
        let (seen, head) = (what_a_check_sees(classifier)?, repo.head_tree()?);
        let breach = |message: String, path: &Path| {
            let next = "restore it; if the test was wrong, unlock it yourself and start the loop again";
            Finding::new(Rule::TestChanged, message, next).at(path, None)
        };
        let mut findings = Vec::new();
        for (Held { test, fingerprint, how }, was_committed) in self.held.iter().zip(&self.committed) {
            let in_tree =
                |tree| self.test_index.fingerprint(tree, test).map(|now| fingerprint.breach(now.as_ref()));
            let in_head =
                if *was_committed { in_tree(head)?.map(|what| format!("{what}, in HEAD")) } else { None };
            let what = in_tree(seen)?.or(in_head);
            findings.extend(
                what.map(|what| breach(format!("the {how} test {test} {what}"), &test.path).about(test)),
            );
        }
        let manifests = [Manifest::in_checkout(&repo.root), Manifest::in_tree(repo, head)];
        for (before, now) in self.manifests.iter().zip(manifests) {
            let mut kept = before.locks.iter().filter(|lock| self.manifests[0].locks.contains(lock));
            let message = match now {
                Ok(now) => kept.find(|lock| !now.locks.contains(lock)).map(|lock| {
                    format!("the lock on {} was removed from {}, or made again", lock.test, lock.file())
                }),
                Err(error) => Some(format!("{error:#}")),
            };
            findings.extend(message.map(|message| breach(message, Path::new(MANIFEST))));
        }
        findings.dedup();
        // Workers lock and freeze tests too.
        if findings.is_empty() { LockState::read(classifier)?.verify() } else { Ok(findings) }
    }
}

/// The working files, with the tests and harness that git was told to overlook or to ignore.
fn what_a_check_sees(classifier: PathClassifier<'_>) -> Result<Oid> {
    let repo = classifier.repo;
    let mut hidden = repo.overlooked()?;
    hidden.extend(repo.ignored()?.into_iter().filter(|path| classifier.part_by_path(path) == Part::Harness));
    let read = |path: PathBuf| {
        Some((std::fs::read(Some(repo.root.join(&path)).filter(|it| it.is_file())?).ok()?, path))
    };
    let contents: Vec<(Vec<u8>, PathBuf)> = hidden.into_iter().filter_map(read).collect();
    let files: Vec<_> =
        contents.iter().map(|(bytes, path)| (path.as_path(), Some(bytes.as_slice()))).collect();
    repo.with_files(repo.working_tree()?, &files)
}
