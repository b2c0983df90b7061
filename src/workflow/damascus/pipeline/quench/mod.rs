//! Red, amber and green: each runs its gates, and logs what happened.

mod green;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

pub(crate) use self::green::Gate;
use super::feature::inline;
use super::tasks::{LOG, Task, id_in, tasks};
use super::{Feature, OrRefusal, Progress, Reply, Stage, refused};
use crate::change::{Change, PathClassifier};
use crate::cycle::{AMBER, Amber, TestIndex};
use crate::engine::Engine;
use crate::finding::{Finding, Rule};
use crate::gates::replay::{Conclusion, Replayed, ask_for_stub, replay};
use crate::git::Oid;
use crate::store;
use crate::workflow::damascus::test_lock::{Locking, TestLock, Violation, paths_of};
use crate::workflow::markdown::Role;

pub(crate) struct Quench<'q, 'a> {
    engine: &'q mut Engine<'a>,
    feature: &'q Feature,
    task: Task,
    /// The feature's other tasks. A test that one of them logged is not this task's.
    others: Vec<Task>,
    tree: Oid,
}

impl<'q, 'a> Quench<'q, 'a> {
    /// Does `work`, if it is this task's turn.
    pub(crate) fn on(
        engine: &'q mut Engine<'a>,
        feature: &'q Feature,
        name: &str,
        work: impl FnOnce(Self) -> Result<Reply>,
    ) -> Result<Reply> {
        if let Some(refusal) = Progress::of(&engine.classifier(), feature)?.objection(Stage::Quench) {
            return Ok(refusal);
        }
        let mut tasks = tasks(feature)?;
        let index = tasks.iter().position(|task| id_in(&task.id) == id_in(name));
        let index =
            index.with_context(|| format!("{} has no task {name}", feature.path("tasks.md").display()))?;
        let (task, repo) = (tasks.remove(index), engine.repo);
        let (tree, staged, spec) = (repo.working_tree()?, repo.staged_tree()?, feature.path("spec.md"));
        let is_waited_for = |other: &&Task| !(other.is_green() || other.has_tag("P") && task.has_tag("P"));
        if repo.entry(staged, &spec)? != repo.entry(tree, &spec)? {
            let message = format!("{} is not staged or committed as it stands", spec.display());
            return Ok(refused(message, "commit it, or `git add` it"));
        } else if let Some(earlier) = tasks[..index].iter().find(is_waited_for) {
            let message = format!("{} comes before {}, and is not green", earlier.id, task.id);
            return Ok(refused(message, "do that first, or mark both [P]"));
        }
        work(Self { others: tasks, engine, feature, task, tree })
    }

    /// Reads the value of `key` from the end of the task's log entry of this kind.
    fn noted(&self, kind: &str, key: &str) -> Option<String> {
        static NOTE: LazyLock<Regex> = crate::pattern!(r" · (from|spec) ([0-9a-f]+)$");
        let found = NOTE.captures(self.task.entry(kind)?)?;
        (&found[1] == key).then(|| found[2].to_owned())
    }

    fn since_feature_began(&self) -> Result<Change> {
        Change::new(&self.engine.classifier(), self.feature.base(self.engine.repo, None)?.tree, self.tree)
    }

    /// Digests what the spec and this task say. Ticking a box does not change the digest.
    fn documents_digest(&self) -> Result<String> {
        let spec: Vec<String> =
            self.feature.read("spec.md")?.into_iter().flatten().map(|line| line.text).collect();
        Ok(store::sha256(format!("{spec:?} {}", self.task.text))[..8].to_owned())
    }

    fn log(&self, entries: &[(&str, String)]) -> Result<Reply> {
        let lines = self.feature.read(LOG)?.unwrap_or_default();
        let last = lines.iter().rfind(|line| matches!(line.role, Role::Heading(_)));
        let now = chrono::Local::now();
        let mut text = match last.is_some_and(|heading| id_in(&heading.text) == id_in(&self.task.id)) {
            true => String::new(),
            false => format!("\n## {} — {}\n\n", self.task.id, now.date_naive()),
        };
        for (kind, entry) in entries {
            let time = if *kind == "gates" { String::new() } else { now.format("%H:%M  ").to_string() };
            text += &format!("- {:6} {time}{}\n", format!("{kind}:"), inline(entry));
        }
        self.feature.append(LOG, &text)?;
        let lines = entries.iter().map(|(kind, entry)| format!("{} {kind}: {entry}", self.task.id)).collect();
        Ok(Reply { lines, ..Reply::default() })
    }

    /// Replays the feature's tests, worst first, and refuses unless they end as `accepted` asks.
    fn replay(&mut self, accepted: &[Conclusion]) -> Result<OrRefusal<Vec<Replayed>>> {
        let tests = TestIndex::new(self.engine.classifier()).changed_tests(&self.since_feature_began()?)?;
        let mut replayed = replay(self.engine, self.tree, &tests)?;
        replayed.retain(|it| !self.others.iter().any(|other| is_taken(other, it)));
        // The log names the first, which should be no test that an earlier task locked.
        let locked =
            TestLock::new(self.engine.classifier(), None)?.read()?.map(|it| it.locks()).unwrap_or_default();
        replayed.sort_by_key(|it| (it.conclusion, locked.iter().any(|lock| lock.test == it.test)));
        // A task that keeps behaviour pins it with tests that pass.
        let pins = self.task.has_tag("REFACTOR") || self.task.has_tag("INVARIANT");
        let is_accepted = |it: &Replayed| {
            accepted.contains(&it.conclusion) || pins && it.conclusion == Conclusion::NotAGate
        };
        let broken = replayed.iter().find(|it| it.conclusion == Conclusion::WeakRed && !is_accepted(it));
        let next = "write a test that fails until this task is done";
        let refusal = match (broken, replayed.first()) {
            (Some(broken), _) => refused(
                format!("no behaviour is tested yet: {}", broken.headline),
                ask_for_stub(&broken.message),
            ),
            (_, None) => refused("no test has been written for this task", next),
            (_, Some(first)) if !is_accepted(first) => {
                refused(format!("no test fails as it should: {}", first.headline), next)
            }
            _ => {
                replayed.retain(is_accepted);
                return Ok(Ok(replayed));
            }
        };
        Ok(Err(refusal))
    }

    pub(crate) fn red(mut self) -> Result<Reply> {
        let head = self.engine.repo.resolve("HEAD")?;
        match self.replay(&[Conclusion::RealRed, Conclusion::WeakRed, Conclusion::Timeout])? {
            Ok(replayed) => {
                let first = &replayed[0];
                let kept = if is_unloaded(first) {
                    format!("{} cannot run, as ", first.test)
                } else {
                    String::new()
                };
                self.log(&[("red", format!("{kept}{} · from {}", first.headline, head.short_id()))])
            }
            Err(refusal) => Ok(refusal),
        }
    }

    pub(crate) fn amber(mut self, amendment: Option<&str>) -> Result<Reply> {
        ensure!(amendment.is_none_or(|reason| !reason.trim().is_empty()), "--amend needs a reason");
        let (id, digest) = (self.task.id.clone(), self.documents_digest()?);
        let amend = "change the spec or the task first, then run `git damascus amber TASK --amend REASON`";
        let is_again = self.task.entry("amber").is_some();
        if self.task.entry("red").is_none() {
            return Ok(refused(format!("{id} has not been red"), format!("run `git damascus red {id}`")));
        } else if !is_again && amendment.is_some() {
            let next = "leave out --amend, or name the task whose test changed";
            return Ok(refused(format!("{id} has no locked tests to amend"), next));
        } else if is_again && amendment.is_none() {
            return Ok(refused(format!("the tests of {id} are locked already"), amend));
        } else if self.noted("amber", "spec").as_ref() == Some(&digest) {
            return Ok(refused("a locked test follows the spec, and that has not changed", amend));
        }
        // A test that is corrected after its code was written may well pass.
        let accepted =
            if is_again { &[Conclusion::RealRed, Conclusion::NotAGate][..] } else { &[Conclusion::RealRed] };
        let replayed = match self.replay(accepted)? {
            Ok(replayed) => replayed,
            Err(refusal) => return Ok(refusal),
        };
        let (classifier, change) = (self.engine.classifier(), self.since_feature_began()?);
        if let Some(refusal) = lock_tests(classifier, &change, &id, amendment)? {
            return Ok(refusal);
        }
        let mut entries = Vec::from_iter(amendment.map(|reason| ("AMBER-AMEND", reason.to_owned())));
        let mark = lock_mark(TestLock::new(classifier, None)?.read()?.as_ref())?;
        entries.push(("amber", format!("{}{mark} · spec {digest}", replayed[0].headline)));
        self.log(&entries)
    }
}

/// Locks the tests of `change` beside those that are locked. It refuses if one of those was edited with no `amendment`.
pub(super) fn lock_tests(
    classifier: PathClassifier<'_>,
    change: &Change,
    task: &str,
    amendment: Option<&str>,
) -> Result<Option<Reply>> {
    let lock = TestLock::new(classifier, None)?;
    let mut earlier = lock.read()?;
    if earlier.is_none() && amendment.is_some() {
        // The lock was released for the edit, and must cover as much again.
        let committed = classifier.repo.read_text(classifier.repo.head_tree()?, AMBER)?;
        earlier = committed.map(|text| Amber::parse(&text, AMBER)).transpose()?;
    }
    let mut places: BTreeSet<PathBuf> = earlier.iter().flat_map(paths_of).collect();
    places.retain(|path| classifier.repo.root.join(path).exists());
    places.extend(TestIndex::new(classifier).changed_tests(change)?.into_iter().map(|test| test.path));
    if let Some(reason) = amendment {
        lock.unlock(reason, true)?;
    }
    match lock.lock(task, &Vec::from_iter(places))? {
        Locking::Refused(violations) => Ok(Some(broken_lock(&violations))),
        Locking::Locked(_) => lock.admit_others().map(|()| None),
    }
}

/// Whether the result is that of the file or package around the test, which other tasks may share.
fn is_unloaded(replayed: &Replayed) -> bool {
    replayed.conclusion == Conclusion::WeakRed
        && replayed.test.names.last().is_some_and(|own| !replayed.name.contains(own))
}

fn is_taken(by: &Task, replayed: &Replayed) -> bool {
    by.logged(&replayed.test.to_string()) || !is_unloaded(replayed) && by.logged(&replayed.name)
}

const LOCK_MARK: &str = " · lock ";

/// Ties an amber entry to the lock that it made.
fn lock_mark(amber: Option<&Amber>) -> Result<String> {
    Ok(format!("{LOCK_MARK}{:.8}", store::sha256(serde_json::to_vec(&amber)?)))
}

fn broken_lock(violations: &[Violation]) -> Reply {
    let next = "put it back; if the spec was wrong, amend that and run `git damascus amber TASK --amend REASON`; \
        release an earlier feature's lock with `git damascus test-lock unlock --reason REASON`";
    Reply::of_findings(
        violations.iter().map(|it| Finding::new(Rule::TestChanged, it.to_string(), next)).collect(),
    )
}
