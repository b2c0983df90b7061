//! Which tests are open and which are locked at a commit, read from history with no test run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::waiver::TRAILER;
use super::{Fingerprint, Label, Manifest, Message, TestIndex, Unfreezing, Waiver};
use crate::change::Change;
use crate::git::{Commit, Oid, Repo};
use crate::store::{self, Derived};
use crate::test_id::{SourceTest, TestId};

/// This many commits are always read. Older ones are read only for a `red:` that may still be open.
const WINDOW: usize = 50;

/// What is known about whether an old `red:` that a `green:` followed can still be open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lookback {
    /// Whatever the hooks and `check` have recorded in this clone.
    ByRecords,
    /// No test fails, so none is.
    NothingFails,
    /// A test fails, so any may be.
    SomethingFails,
}

/// A commit with no `red:` in its history, where the search for one can stop.
#[derive(Serialize, Deserialize)]
struct BeforeAnyRed(String);

impl Derived for BeforeAnyRed {
    const VERSION: u32 = 1;
}

/// The commits that decide what is open at `tip`, newest first.
fn history(repo: &Repo, tip: &Commit, lookback: Lookback) -> Vec<Commit> {
    let (file, has_records) = (repo.results_dir().join("before-any-red"), lookback == Lookback::ByRecords);
    let floor = BeforeAnyRed::load(&file).filter(|_| has_records);
    let (mut is_settled, mut is_closed) = (lookback == Lookback::NothingFails, false);
    let (mut may_fail, mut needed, mut below_reds) =
        (lookback == Lookback::SomethingFails, WINDOW, Some(tip.id));
    let mut read = 0;
    for commit in repo.first_parents(tip) {
        let is_floor = floor.as_ref().is_some_and(|floor| floor.0 == commit.id.to_string());
        if is_floor || read >= WINDOW && (is_settled || is_closed && !may_fail) {
            below_reds = below_reds.filter(|_| is_floor);
            break;
        }
        read += 1;
        let record = has_records.then(|| Record::of(repo, commit.tree)).flatten().unwrap_or_default();
        (is_settled, may_fail) = (is_settled || record.is_settled, may_fail || !record.failing.is_empty());
        match Message::new(&commit.message).label {
            Label::Red => (needed, below_reds) = (needed.max(read), commit.parents.first().copied()),
            Label::Green => is_closed = true,
            _ => {}
        }
    }
    // Fetching more of a shallow clone may bring a red. Failing to save costs only time.
    if let Some(commit) = below_reds.filter(|_| has_records && read > needed && !repo.is_shallow()) {
        let _ = BeforeAnyRed(commit.to_string()).save(&file);
    }
    repo.first_parents(tip).take(needed).collect()
}

/// A test that a `red:` made fail, and that has not passed since.
#[derive(Clone, Debug)]
pub(crate) struct Open {
    pub(crate) test: SourceTest,
    /// Its reported names when it failed, for runners whose names we cannot link to the source.
    pub(crate) cases: Vec<TestId>,
    /// `None` for the commit being made.
    pub(crate) red: Option<Oid>,
    /// The trees before and after its red.
    pub(crate) before: Oid,
    pub(crate) opened: Oid,
    /// The tree with the version that has to pass: the red's, or that of the last edit to it.
    pub(crate) fingerprinted: Oid,
    pub(crate) is_frozen: bool,
}

impl Open {
    pub(crate) fn new(test: SourceTest, change: &Change, red: Option<Oid>) -> Self {
        Self {
            test,
            cases: Vec::new(),
            red,
            before: change.base,
            opened: change.tip,
            fingerprinted: change.tip,
            is_frozen: true,
        }
    }

    pub(crate) fn covers(&self, id: &TestId) -> bool {
        self.test.matches(id) || self.cases.contains(id)
    }

    /// Whether `tree` has this test as it was before its red.
    fn is_as_before(&self, test_index: &TestIndex<'_>, tree: Oid) -> Result<bool> {
        let repo = test_index.classifier.repo;
        let own_text = |tree| -> Result<Vec<String>> {
            let SourceTest { path, names } = &self.test;
            Ok(match test_index.file(tree, path)?.filter(|_| !names.is_empty()) {
                Some(file) => file.namesakes(names).map(|it| it.digest.clone()).collect(),
                None => Vec::from_iter(repo.entry(tree, path)?.map(|it| it.oid.to_string())),
            })
        };
        Ok(own_text(tree)? == own_text(self.before)?
            && test_index.fingerprint(self.before, &self.test)?.is_none_or(|old| {
                test_index.fingerprint(tree, &self.test).is_ok_and(|new| old.holds_in(new.as_ref()))
            }))
    }

    /// Whether `change` undoes this test's red, and does nothing else.
    pub(crate) fn is_reverted_by(&self, test_index: &TestIndex<'_>, change: &Change) -> Result<bool> {
        if !self.is_as_before(test_index, change.tip)? {
            return Ok(false);
        }
        // Later commits may have added to the same files, so the two changes are compared as edits.
        test_index.undoings.get([self.before, self.opened, change.base, change.tip], || {
            let red = Change::new(&test_index.classifier, self.before, self.opened)?;
            change.undoes(test_index.classifier.repo, &red)
        })
    }
}

/// What a gate saw of the cycle on one tree. It spares later commands a trial, and `check` never reads it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The open and touched tests that failed, and those that passed.
    pub(crate) failing: Vec<SourceTest>,
    pub(crate) passing: Vec<SourceTest>,
    /// Nothing is open, so older history need not be read.
    pub(crate) is_settled: bool,
}

impl Derived for Record {
    const VERSION: u32 = 1;
}

impl Record {
    fn folder(repo: &Repo) -> PathBuf {
        repo.results_dir().join("cycle")
    }

    fn of(repo: &Repo, tree: Oid) -> Option<Self> {
        Self::load(&Self::folder(repo).join(tree.to_string()))
    }

    pub(crate) fn keep(&self, repo: &Repo, tree: Oid) -> Result<()> {
        store::keep_newest(&Self::folder(repo), 10 * WINDOW);
        self.save(&Self::folder(repo).join(tree.to_string()))
    }
}

/// The state of the cycle at one commit.
#[derive(Default)]
pub(crate) struct Recent {
    pub(crate) open: Vec<Open>,
    /// A `green:` followed these, but no trial that we know of showed them to pass.
    pub(crate) presumed_closed: Vec<Open>,
    pub(crate) locks: Manifest,
}

impl Recent {
    pub(crate) fn at(test_index: &TestIndex<'_>, tip: Option<&Commit>, lookback: Lookback) -> Result<Self> {
        let repo = test_index.classifier.repo;
        let mut window = tip.map(|tip| history(repo, tip, lookback)).unwrap_or_default();
        let record = |commit: &Commit| {
            (lookback == Lookback::ByRecords).then(|| Record::of(repo, commit.tree)).flatten()
        };
        let unsettled =
            window.iter().take_while(|commit| !record(commit).is_some_and(|it| it.is_settled)).count();
        window.reverse();
        let mut recent = Self::default();
        let mut manifest = (None, None);
        for (index, commit) in window.iter().enumerate() {
            let mut waivers = Waiver::in_message(&commit.message);
            let [own, amber] = Manifest::FILES.map(|name| repo.entry(commit.tree, Path::new(name)));
            let entry = (own?, amber?);
            if std::mem::replace(&mut manifest, entry) != entry || !waivers.is_empty() {
                // An old version that cannot be read was refused in its time.
                if let Ok(later) = Manifest::in_tree(repo, commit.tree) {
                    let unlocks = recent.locks.waivers_in(&later);
                    recent.locks = recent.locks.followed_by(later, &waivers);
                    recent.unfreeze(&unlocks);
                    waivers.extend(unlocks);
                }
            }
            if index + unsettled >= window.len() {
                recent.step(test_index, commit, &waivers, record(commit).unwrap_or_default())?;
            }
        }
        Ok(recent)
    }

    pub(crate) fn unfreeze(&mut self, unlocks: &[Waiver]) {
        let unlocks = Unfreezing::new(unlocks);
        for open in self.open.iter_mut().chain(&mut self.presumed_closed) {
            open.is_frozen &= !unlocks.frees(&open.test);
        }
    }

    fn step(
        &mut self,
        test_index: &TestIndex<'_>,
        commit: &Commit,
        waivers: &[Waiver],
        record: Record,
    ) -> Result<()> {
        let message = Message::new(&commit.message);
        let is_red = message.label == Label::Red && commit.parents.len() <= 1;
        // The oldest commit of a shallow clone has no parent to compare with.
        let base = (is_red || !self.open.is_empty())
            .then(|| test_index.classifier.repo.parent_tree(commit).ok())
            .flatten();
        if let Some(base) = base {
            // Most commits of a long stretch leave the open tests alone, and need not be read.
            let change = std::cell::LazyCell::new(|| Change::new(&test_index.classifier, base, commit.tree));
            let change = || change.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"));
            let (mut kept, waivers) = (Vec::new(), Unfreezing::new(waivers));
            for mut open in std::mem::take(&mut self.open) {
                let is_waived = waivers.frees(&open.test) || is_red && message.is_fixup;
                if is_waived || commit.parents.len() > 1 {
                    open.fingerprinted = commit.tree;
                }
                let is_dropped = (is_waived || !open.is_frozen)
                    && test_index.fingerprint(commit.tree, &open.test)?.is_none();
                let is_as_before_its_red = open.is_as_before(test_index, commit.tree)?;
                if !(is_dropped || is_as_before_its_red && open.is_reverted_by(test_index, change()?)?) {
                    kept.push(open);
                }
            }
            self.open = kept;
            if is_red {
                let change = change()?;
                let tests = [test_index.changed_tests(change)?, record.failing.clone()].concat();
                let opened: HashSet<&SourceTest> = tests.iter().collect();
                self.presumed_closed.retain(|open| !opened.contains(&open.test));
                let mut known: HashSet<SourceTest> = self.open.iter().map(|open| open.test.clone()).collect();
                let fresh = tests.into_iter().filter(|test| known.insert(test.clone()));
                self.open.extend(fresh.map(|test| Open::new(test, change, Some(commit.id))));
            }
        }
        let [failing, passing] = [record.failing, record.passing].map(HashSet::<_>::from_iter);
        let open = std::mem::take(&mut self.open).into_iter().map(|it| (it, message.label == Label::Green));
        let closed = std::mem::take(&mut self.presumed_closed).into_iter().map(|it| (it, true));
        for (open, is_presumed) in open.chain(closed) {
            if failing.contains(&open.test) || !is_presumed && !passing.contains(&open.test) {
                self.open.push(open);
            } else if !passing.contains(&open.test) {
                self.presumed_closed.push(open);
            }
        }
        Ok(())
    }
}

impl TestIndex<'_> {
    /// The fingerprint that `test` had when an edit to it was last waived.
    pub(crate) fn waived_fingerprint(
        &self,
        tip: &Commit,
        test: &SourceTest,
    ) -> Result<Option<Option<Fingerprint>>> {
        let commits = self.waiving.get(tip.id, || {
            let commits = self.classifier.repo.commits_saying(tip, TRAILER)?;
            Ok(commits.iter().map(|commit| (commit.tree, Waiver::in_message(&commit.message))).collect())
        })?;
        let last = commits.iter().find(|(_, waivers)| waivers.iter().any(|waiver| waiver.unfreezes(test)));
        last.map(|(tree, _)| self.fingerprint(*tree, test)).transpose()
    }
}
