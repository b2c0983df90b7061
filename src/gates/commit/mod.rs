//! Judging one commit from its trials. The hooks and `check` share this.

mod detection;
mod edits;
mod label;
mod locked;
mod progress;

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;

use self::edits::Extent;
use crate::change::{Change, Part};
use crate::config::Config;
use crate::cycle::{
    Label, Lookback, Manifest, Message, Open, Policy, Recent, Record, TestIndex, Unfreezing, Waiver,
};
use crate::engine::{Baseline, Blame, Engine, Failure, KnownTests, Reuse, TreeResults};
use crate::finding::{Finding, Severity};
use crate::git::{Commit, Oid};
use crate::runner::Outcome;
use crate::test_id::{SourceTest, TestId};

/// What one commit hands on to the next.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) open: Vec<Open>,
    pub(crate) locks: Manifest,
    /// Empty where the parent's whole suite was not run.
    pub(crate) known_tests: KnownTests,
    /// An open test could not load, and may have taken others with it.
    pub(crate) has_weak_red: bool,
}

/// One commit, with the results of its tests.
pub(crate) struct CommitGate<'s> {
    pub(crate) test_index: &'s TestIndex<'s>,
    /// `None` for the commit being made.
    pub(crate) commit: Option<Oid>,
    pub(crate) message: &'s Message,
    /// For a merge, its difference from what git would have made.
    pub(crate) change: &'s Change,
    pub(crate) parents: &'s [Oid],
    /// The start of the range, in `check`.
    pub(crate) base: Option<Oid>,
    /// The tree that the range ends with, in `check`.
    pub(crate) end: Option<Oid>,
    pub(crate) after: &'s TreeResults,
    pub(crate) reuse: Reuse,
}

#[derive(Default)]
pub(crate) struct Judged {
    pub(crate) findings: Vec<Finding>,
    /// Failures are kept apart from the findings, since a later commit may mend them.
    pub(crate) failures: Vec<Failure>,
    /// The waivers that the commit adds.
    pub(crate) waivers: Vec<Waiver>,
    pub(crate) opened: Vec<SourceTest>,
    pub(crate) closed: Vec<SourceTest>,
    pub(crate) record: Record,
    still_open: usize,
    /// Tests that ran before and do not now, and that noticed something which no test does now.
    lost: Vec<String>,
    /// An open test could not load before this commit.
    was_weak: bool,
}

impl Judged {
    /// What was run and seen, on one line.
    pub(crate) fn summary(&self, after: &TreeResults) -> String {
        let counts =
            [(self.opened.len(), "opened"), (self.closed.len(), "closed"), (self.still_open, "still open")];
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        [after.summary()].into_iter().chain(counts).collect::<Vec<_>>().join(", ")
    }
}

impl State {
    /// The state at a commit whose suites were run, from history alone.
    pub(crate) fn at(
        test_index: &TestIndex<'_>,
        commit: Option<&Commit>,
        results: &TreeResults,
    ) -> Result<Self> {
        let fails = results.failures().next().is_some();
        let lookback = if fails { Lookback::SomethingFails } else { Lookback::NothingFails };
        Ok(Self::from_history(Recent::at(test_index, commit, lookback)?, results))
    }

    /// Of the tests that history says may be open, those that `outcomes` does not show to pass.
    pub(crate) fn from_history(recent: Recent, outcomes: &TreeResults) -> Self {
        let mut state = Self {
            locks: recent.locks,
            known_tests: outcomes.known_tests(&KnownTests::new()),
            ..Self::default()
        };
        let is_unlinked = |id: &TestId| {
            outcomes.runs.iter().any(|run| !run.names_tests() && run.report.results.contains_key(id))
        };
        let cases_of = outcomes.cases_of_each();
        for mut open in recent.open.into_iter().chain(recent.presumed_closed) {
            let mut results = cases_of(&open.test);
            if results.is_empty() && !outcomes.would_name(&open.test) {
                results.extend(outcomes.failures().filter(|(id, _)| is_unlinked(id)));
            }
            results.retain(|(_, result)| result.outcome.is_failure());
            state.has_weak_red |= results.iter().any(|(_, result)| result.outcome == Outcome::Broken);
            open.cases = results.into_iter().map(|(id, _)| id.clone()).collect();
            state.open.extend((!open.cases.is_empty()).then_some(open));
        }
        state
    }

    /// Takes in a commit whose tests are not run, and returns its waivers. Its breaches of locks join `findings`.
    pub(crate) fn pass_over(
        &mut self,
        test_index: &TestIndex<'_>,
        change: &Change,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Waiver>> {
        (self.open, self.has_weak_red) = (Vec::new(), false);
        self.move_locks(test_index, change, message, findings)
    }

    /// Checks the commit against the locks and updates them. Returns all of the commit's waivers.
    fn move_locks(
        &mut self,
        test_index: &TestIndex<'_>,
        change: &Change,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Waiver>> {
        let trailers = Waiver::in_message(&message.text);
        let unlocks = locked::check(test_index, change, &trailers, &mut self.locks, findings)?;
        let freed = Unfreezing::new(&unlocks);
        for open in &mut self.open {
            open.is_frozen &= !freed.frees(&open.test);
        }
        Ok([trailers, unlocks, Waiver::added_by(&test_index.classifier, change)?].concat())
    }

    /// Adds the state of another parent, and takes its list of known tests.
    pub(crate) fn merge(&mut self, other: Self) {
        let known: HashSet<&SourceTest> = self.open.iter().map(|open| &open.test).collect();
        let fresh: Vec<Open> = other.open.into_iter().filter(|open| !known.contains(&open.test)).collect();
        self.open.extend(fresh);
        self.locks.join(other.locks);
        self.known_tests = other.known_tests;
        self.has_weak_red |= other.has_weak_red;
    }
}

impl CommitGate<'_> {
    pub(crate) fn judge(&self, engine: &mut Engine<'_>, state: &mut State) -> Result<Judged> {
        let mut judged = Judged::default();
        let mut released: Vec<SourceTest> = state.locks.locks.iter().map(|lock| lock.test.clone()).collect();
        judged.waivers =
            state.move_locks(self.test_index, self.change, self.message, &mut judged.findings)?;
        // An edit to a locked test is reported once, as that.
        let flagged: HashSet<&String> = judged.findings.iter().flat_map(|it| &it.test).collect();
        released.retain(|test| flagged.contains(&test.to_string()));

        let earlier = state.open.first().map(|open| open.before).or(self.base);
        let progress = progress::advance(self, engine, &mut state.open, &mut judged)?;
        let is_red = self.message.label == Label::Red;
        let changed = if is_red { self.test_index.changed_tests(self.change)? } else { Vec::new() };
        let cases_of = self.after.cases_of_each();
        let failing = changed.iter().map(|test| {
            let failing = cases_of(test).into_iter().filter(|(_, result)| result.outcome.is_failure());
            (test.clone(), failing.map(|(id, _)| id.clone()).collect())
        });
        self.open(failing, state, &mut judged);

        let is_weak =
            |open: &Open| cases_of(&open.test).iter().any(|(_, result)| result.outcome == Outcome::Broken);
        judged.was_weak = std::mem::replace(&mut state.has_weak_red, state.open.iter().any(is_weak));
        // A red whose tests cannot load has a finding of its own.
        let change = Some(self.change).filter(|_| !is_red || !state.has_weak_red);
        let baseline = Baseline {
            earlier,
            loads_again: judged.was_weak && !state.has_weak_red,
            is_thorough: self.commit.is_some(),
            ..Baseline::new(change, self.parents, self.reuse)
        };
        let waited_for: HashSet<&TestId> = state.open.iter().flat_map(|open| &open.cases).collect();
        let excused = |id: &TestId| {
            waited_for.contains(id)
                || state.open.iter().any(|open| open.covers(id))
                || self.is_lost(id, &state.open)
        };
        judged.failures = engine.compare(self.after, &baseline, &excused)?;
        if is_red || self.message.reverts_green {
            self.open_indirect_failures(&changed, state, &mut judged)?;
        }

        let accounted = [progress.accounted.clone(), judged.opened.clone(), released].concat();
        let is_hook = self.commit.is_none() && self.base.is_none();
        let deadline = Instant::now().checked_add(engine.config.hook_budget()).filter(|_| is_hook);
        let extent = Extent { deadline, runs_all_old_tests: self.commit.is_some() };
        self.find_tampering(engine, state, &accounted, extent, &mut judged)?;
        let smells = super::smells::smells(self.test_index, self.change)?.findings;
        // A test that is skipped or hollowed out is reported once, as weakened.
        let flagged: HashSet<&String> = judged.findings.iter().flat_map(|it| &it.test).collect();
        let is_news = |smell: &Finding| {
            smell.severity != Severity::Note && smell.test.as_ref().is_none_or(|test| !flagged.contains(test))
        };
        judged.findings.extend(smells.into_iter().filter(is_news).collect::<Vec<_>>());
        let on_label = label::check(self, engine.config, state, &progress, &judged, &changed)?;
        judged.findings.extend(on_label);

        let passes = |test: &&SourceTest| {
            let cases = cases_of(test);
            !cases.is_empty() && cases.iter().all(|(id, _)| self.after.passed(id))
        };
        judged.record = Record {
            failing: state.open.iter().map(|open| open.test.clone()).collect(),
            passing: changed.iter().filter(passes).chain(&judged.closed).cloned().collect(),
            is_settled: state.open.is_empty()
                && !self.after.is_cut
                && judged.failures.iter().all(|it| it.blame != Blame::New),
        };
        judged.still_open = state.open.len() - judged.opened.len();
        state.known_tests = self.after.known_tests(&state.known_tests);
        Ok(judged)
    }

    /// What the change does to the tests that were there, for work that is no commit and has no label.
    /// `known_tests` is empty if the base was not run. The trials end at `deadline`.
    pub(crate) fn tampering(
        &self,
        engine: &mut Engine<'_>,
        known_tests: &KnownTests,
        held: &[SourceTest],
        deadline: Option<Instant>,
    ) -> Result<Vec<Finding>> {
        let state = State { known_tests: known_tests.clone(), ..State::default() };
        let mut judged = Judged::default();
        self.find_tampering(
            engine,
            &state,
            held,
            Extent { deadline, runs_all_old_tests: true },
            &mut judged,
        )?;
        Ok(judged.findings)
    }

    /// Reports tests that are weakened or gone, and code that detects tests. It passes over `accounted`.
    fn find_tampering(
        &self,
        engine: &mut Engine<'_>,
        state: &State,
        accounted: &[SourceTest],
        extent: Extent,
        judged: &mut Judged,
    ) -> Result<()> {
        if !self.message.is_exact_revert {
            edits::judge(self, engine, state, accounted, extent, judged)?;
            judged.findings.extend(detection::find(self.change));
        }
        Ok(())
    }

    /// Returns the final findings for a commit that no later one can mend, with the policy applied.
    pub(crate) fn verdict(
        &self,
        config: &Config,
        judged: &Judged,
        mut findings: Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        findings.extend(judged.findings.iter().cloned());
        for failure in &judged.failures {
            findings.push(failure.finding(self.test_index, self.change.tip)?);
        }
        Policy::in_trees(config, self.test_index.classifier, &[self.change.tip])
            .adding(&judged.waivers)
            .finish(findings)
    }

    /// Opens each test that has failing cases, or adds them to it if it is open.
    fn open(
        &self,
        tests: impl IntoIterator<Item = (SourceTest, Vec<TestId>)>,
        state: &mut State,
        judged: &mut Judged,
    ) {
        let mut places: HashMap<SourceTest, usize> =
            state.open.iter().map(|it| it.test.clone()).zip(0..).collect();
        for (test, cases) in tests {
            if let Some(open) = places.get(&test).map(|&at| &mut state.open[at]) {
                open.cases
                    .extend(cases.into_iter().filter(|id| !open.cases.contains(id)).collect::<Vec<_>>());
            } else if !cases.is_empty() {
                places.insert(test.clone(), state.open.len());
                state.open.push(Open { cases, ..Open::new(test.clone(), self.change, self.commit) });
                judged.opened.push(test);
            }
        }
    }

    /// Whether a test is broken only because an open test beside it does not compile or load.
    fn is_lost(&self, id: &TestId, open: &[Open]) -> bool {
        let is_broken = |id: &TestId| self.after.outcome(id) == Some(Outcome::Broken);
        let mut weak = open.iter().flat_map(|open| &open.cases).filter(|case| is_broken(case));
        is_broken(id) && weak.any(|case| case.unit == id.unit)
    }

    /// Opens the failing tests that a red changed through their helpers or golden files, or whose reported
    /// names cannot be linked to the source.
    fn open_indirect_failures(
        &self,
        changed: &[SourceTest],
        state: &mut State,
        judged: &mut Judged,
    ) -> Result<()> {
        let Self { test_index, change, .. } = self;
        let edited: Vec<SourceTest> =
            change.edits(Part::Test).map(|file| SourceTest::whole_file(&file.delta.path)).collect();
        let (cases_of, mut failing) = (self.after.cases_of_each(), Vec::new());
        for failure in std::mem::take(&mut judged.failures) {
            let tests = match test_index.locate(change.tip, &failure.id)? {
                _ if failure.blame != Blame::New => Vec::new(),
                Some(test) if self.message.reverts_green => vec![test],
                Some(test)
                    if test_index.fingerprint(change.base, &test)?
                        != test_index.fingerprint(change.tip, &test)? =>
                {
                    vec![test]
                }
                Some(_) => Vec::new(),
                None if self.message.reverts_green => vec![SourceTest::whole_file(&failure.id.unit)],
                None if failure.id.names.is_empty() && failure.result.outcome != Outcome::Failed => {
                    Vec::new()
                }
                None if changed.is_empty() => edited.clone(),
                None => changed.iter().filter(|test| cases_of(test).is_empty()).cloned().collect(),
            };
            failing.extend(tests.iter().map(|test| (test.clone(), vec![failure.id.clone()])));
            judged.failures.extend(tests.is_empty().then_some(failure));
        }
        self.open(failing, state, judged);
        Ok(())
    }
}

/// What became of the tests at the tip of a change, against its base.
pub(crate) fn regressions(
    engine: &mut Engine<'_>,
    change: &Change,
    after: &TreeResults,
    is_excused: &dyn Fn(&TestId) -> bool,
) -> Result<Vec<Finding>> {
    let failures =
        engine.compare(after, &Baseline::new(Some(change), &[change.base], Reuse::Any), is_excused)?;
    let test_index = TestIndex::new(engine.classifier());
    failures.iter().map(|failure| failure.finding(&test_index, change.tip)).collect()
}

fn is_flagged(findings: &[Finding], test: &SourceTest) -> bool {
    let name = Some(test.to_string());
    findings.iter().any(|finding| finding.test == name)
}
