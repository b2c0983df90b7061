//! Locking, unlocking and verifying tests in the working files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{Fingerprint, Lock, Lookback, Manifest, Open, Recent, TestIndex, Waiver};
use crate::change::{PathClassifier, is_named_as_test};
use crate::config;
use crate::finding::{Finding, Rule};
use crate::git::{Commit, Oid};
use crate::store;
use crate::test_id::SourceTest;

/// The tests that are frozen and locked now: by history, and by what the working manifest adds to it.
pub(crate) struct LockState<'a> {
    pub(crate) test_index: TestIndex<'a>,
    head: Option<Commit>,
    pub(crate) tree: Oid,
    pub(crate) open: Vec<Open>,
    pub(crate) locks: Manifest,
    written: Manifest,
}

/// A test that may not change.
pub(crate) struct Held {
    pub(crate) test: SourceTest,
    pub(crate) fingerprint: Fingerprint,
    /// "frozen" or "locked".
    pub(crate) how: &'static str,
}

/// What has happened to a held test.
pub(crate) enum Breach {
    /// This says how it differs, as in "changed in its own text".
    Edited(String),
    /// It is unchanged, but was taken out of this file of locks.
    Dropped(&'static str),
}

impl std::fmt::Display for Breach {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Edited(how) => out.write_str(how),
            Self::Dropped(file) => write!(out, "was taken out of {file} with no recorded unlock"),
        }
    }
}

impl<'a> LockState<'a> {
    /// Holds only these locks on `tree`, with nothing that history freezes or waives.
    pub(crate) fn of_locks(classifier: PathClassifier<'a>, tree: Oid, locks: Vec<Lock>) -> Self {
        let mut written = Manifest::default();
        written.locks = locks;
        let test_index = TestIndex::new(classifier);
        Self { test_index, head: None, tree, open: Vec::new(), locks: written.clone(), written }
    }

    pub(crate) fn read(classifier: PathClassifier<'a>) -> Result<Self> {
        let (test_index, head, tree) =
            (TestIndex::new(classifier), classifier.repo.head()?, classifier.repo.working_tree()?);
        let mut recent = Recent::at(&test_index, head.as_ref(), Lookback::ByRecords)?;
        let written = Manifest::in_checkout(&classifier.repo.root)?;
        recent.unfreeze(&recent.locks.waivers_in(&written));
        let locks = recent.locks.followed_by(written.clone(), &[]);
        Ok(Self { test_index, head, tree, open: recent.open, locks, written })
    }

    pub(crate) fn frozen(&self) -> impl Iterator<Item = &Open> {
        self.open.iter().filter(|open| open.is_frozen)
    }

    pub(crate) fn held(&self) -> Result<Vec<Held>> {
        let locked = |lock: &Lock| Held {
            test: lock.test.clone(),
            fingerprint: lock.fingerprint.clone(),
            how: "locked",
        };
        let mut held: Vec<Held> = self.locks.locks.iter().map(locked).collect();
        let locks = self.locks.by_test();
        for open in self.frozen().filter(|open| !locks.contains_key(&open.test)) {
            if let Some(fingerprint) = self.test_index.fingerprint(open.fingerprinted, &open.test)? {
                held.push(Held { test: open.test.clone(), fingerprint, how: "frozen" });
            }
        }
        Ok(held)
    }

    /// Finds the held tests that the working files have changed or dropped.
    pub(crate) fn breaches(&self) -> Result<Vec<(Held, Breach)>> {
        let mut breaches = Vec::new();
        let (written, locks) = (self.written.by_test(), self.locks.by_test());
        for held in self.held()? {
            let breach = match (self.breach(self.tree, &held)?, locks.get(&held.test)) {
                (Some(how), _) => Breach::Edited(how),
                (None, Some(lock)) if !written.contains_key(&held.test) => Breach::Dropped(lock.file()),
                (None, _) => continue,
            };
            breaches.push((held, breach));
        }
        Ok(breaches)
    }

    pub(crate) fn verify(&self) -> Result<Vec<Finding>> {
        self.breaches()?.iter().map(|it| self.finding(it)).collect()
    }

    fn finding(&self, (held, breach): &(Held, Breach)) -> Result<Finding> {
        test_changed(&self.test_index, self.tree, &held.test, held.how, &breach.to_string())
    }

    /// Finds the tests at or below `place`. Helpers and fixtures are covered through the tests that use them.
    pub(crate) fn tests_below(&self, place: &Path) -> Result<Vec<SourceTest>> {
        let mut tests = Vec::new();
        let files = self.test_index.classifier.repo.files(self.tree)?;
        for path in files.paths().filter(|it| it.starts_with(place)) {
            let found = self.test_index.tests_in(self.tree, path)?.into_iter();
            tests.extend(found.filter(|test| !test.names.is_empty() || is_named_as_test(path)));
        }
        Ok(tests)
    }

    /// Locks these tests as they are now, in place of any earlier locks on them.
    pub(crate) fn hold(&mut self, tests: &BTreeSet<SourceTest>, is_amber: bool) -> Result<()> {
        self.locks.locks.retain(|lock| !tests.contains(&lock.test));
        for test in tests {
            if let Some(fingerprint) = self.test_index.fingerprint(self.tree, test)? {
                self.locks.locks.push(Lock { test: test.clone(), fingerprint, is_amber });
            }
        }
        Ok(())
    }

    /// Finds the held tests that would change if the working files became `tree`. Restoring one is allowed.
    pub(crate) fn harm_of(&self, tree: Oid) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for held in self.held()? {
            let Some(breach) = self.breach(tree, &held)? else { continue };
            let now = self.test_index.fingerprint(self.tree, &held.test)?;
            let then = self.test_index.fingerprint(tree, &held.test)?;
            let distance = |fingerprint: &Option<Fingerprint>| {
                fingerprint.as_ref().map_or(usize::MAX, |it| held.fingerprint.differences(it).len())
            };
            let is_untouched = now.as_ref().map_or(then.is_none(), |now| now.holds_in(then.as_ref()));
            if !is_untouched && distance(&then) >= distance(&now) {
                findings.push(test_changed(&self.test_index, tree, &held.test, held.how, &breach)?);
            }
        }
        let comments = Waiver::beside(&self.test_index.classifier, tree, &findings)?;
        findings.retain(|finding| !comments.iter().any(|waiver| waiver.covers(finding, true)));
        Ok(findings)
    }

    fn breach(&self, tree: Oid, Held { test, fingerprint, .. }: &Held) -> Result<Option<String>> {
        let Some(breach) = self.test_index.breach_of(fingerprint, tree, test)? else { return Ok(None) };
        let now = self.test_index.fingerprint(tree, test)?;
        let Some(head) = &self.head else { return Ok(Some(breach)) };
        let waived = self.test_index.waived_fingerprint(head, test)?;
        let is_waived =
            waived.is_some_and(|waived| waived.map_or(now.is_none(), |waived| waived.holds_in(now.as_ref())));
        Ok((!is_waived).then_some(breach))
    }

    /// Locks the tests under `names`, or all. It changes nothing if one of them has been edited
    /// since it was frozen or locked, and returns those.
    pub(crate) fn lock(mut self, names: &[String]) -> Result<(Vec<SourceTest>, Vec<Finding>)> {
        let repo = self.test_index.classifier.repo;
        let files = repo.files(self.tree)?;
        let targets = self.targets(names)?;
        let mut tests = BTreeSet::new();
        for (name, target) in &targets {
            if !files.paths().any(|path| path.starts_with(&target.path)) {
                let all: Vec<&str> = files.paths().filter_map(Path::to_str).collect();
                bail!(
                    "{name} is not a file or folder that git would commit; did you mean {}?",
                    config::nearest(&target.path.to_string_lossy(), &all)
                );
            }
            // A helper or a fixture that is named is locked as a whole.
            let mut found = if files.contains(&target.path) {
                self.test_index.tests_in(self.tree, &target.path)?
            } else {
                self.tests_below(&target.path)?
            };
            found.retain(|test| is_under(test, target));
            ensure!(
                !found.is_empty(),
                "there are no tests in {name}; name test files, their folders, or FILE::TEST"
            );
            tests.extend(found);
        }
        let mut edits = self.breaches()?;
        edits.retain(|(held, breach)| {
            matches!(breach, Breach::Edited(_))
                && targets.iter().any(|(_, it)| held.test.path.starts_with(&it.path))
        });
        let findings: Vec<Finding> = edits.iter().map(|it| self.finding(it)).collect::<Result<_>>()?;
        if findings.is_empty() {
            self.hold(&tests, false)?;
            self.locks.save(&repo.root)?;
        }
        Ok((Vec::from_iter(tests), findings))
    }

    pub(crate) fn unlock(mut self, names: &[String], reason: &str) -> Result<Vec<SourceTest>> {
        ensure!(!reason.trim().is_empty(), "the reason is empty; say why the test has to change");
        let locked = self.locks.locks.iter().map(|lock| &lock.test);
        let mut held = BTreeSet::from_iter(locked.chain(self.frozen().map(|open| &open.test)).cloned());
        let targets = self.targets(names)?;
        for (name, target) in &targets {
            ensure!(
                held.iter().any(|test| is_under(test, target)),
                "no test in {name} is locked or frozen; `git stdd status` lists those that are"
            );
        }
        held.retain(|test| targets.iter().any(|(_, target)| is_under(test, target)));
        let is_held = |lock: &Lock| held.contains(&lock.test);
        if let Some(lock) = self.written.locks.iter().find(|lock| lock.is_amber && is_held(lock)) {
            bail!(
                "{} is under the pipeline's lock; run `git damascus test-lock unlock --reason REASON`",
                lock.test
            );
        }
        self.locks.locks.retain(|lock| !is_held(lock));
        self.locks.record_unlocks(held.iter().cloned(), reason, self.head.as_ref());
        self.locks.save(&self.test_index.classifier.repo.root)?;
        Ok(Vec::from_iter(held))
    }

    /// What the user typed, from the current folder, as places in the repository.
    fn targets(&self, names: &[String]) -> Result<Vec<(String, SourceTest)>> {
        let root = &self.test_index.classifier.repo.root;
        if names.is_empty() {
            let everything = SourceTest { path: PathBuf::new(), names: Vec::new() };
            return Ok(vec![("this repository".to_owned(), everything)]);
        }
        let target = |name: &String| {
            let mut parts = name.split("::");
            let full = std::env::current_dir()?.join(parts.next().unwrap_or_default());
            let full = soft_canonicalize::soft_canonicalize(&full).unwrap_or(full);
            let Ok(path) = full.strip_prefix(root) else { bail!("{name} is outside this repository") };
            let names = parts.map(str::to_owned).collect();
            Ok((name.clone(), SourceTest { path: path.components().collect(), names }))
        };
        names.iter().map(target).collect()
    }
}

/// Waits until no other process is changing the manifest, since several agents may lock at once.
pub(crate) fn take_turn(classifier: &PathClassifier<'_>) -> Result<store::Lock> {
    classifier.repo.take_lock("manifest.lock")
}

fn is_under(test: &SourceTest, target: &SourceTest) -> bool {
    test.path.starts_with(&target.path)
        && (test.names.starts_with(&target.names) || test.names.ends_with(&target.names))
}

/// The finding for an edit to a test. `how` is "frozen" or "locked", and `breach` says what happened.
pub(crate) fn test_changed(
    test_index: &TestIndex<'_>,
    tree: Oid,
    test: &SourceTest,
    how: &str,
    breach: &str,
) -> Result<Finding> {
    let next = format!(
        "restore it and change the code instead; if the test was wrong, say so with the trailer \
         `Stdd-Allow: test-changed {}: REASON`, or run `git stdd unlock --reason …`",
        test.path.display()
    );
    let finding = Finding::new(Rule::TestChanged, format!("the {how} test {test} {breach}"), next);
    Ok(finding.at(&test.path, test_index.line_of(tree, test)?).about(test))
}
