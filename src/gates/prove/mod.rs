//! The revert-proof: does a test that passes with a change fail on behaviour without it?

mod explain;
mod hollow;
mod pieces;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::hollow::Hollowed;
pub(crate) use self::pieces::{Grain, Piece, by_pieces};
use super::{and_more, describe, require_installed, suites_for};
use crate::change::{Change, Part};
use crate::engine::{Engine, Reuse, Trial, TrialRequest};
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::redact;
use crate::runner::{Outcome, RunProblem, Suite};
use crate::test_id::{Selection, SourceTest, TestId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Proven,
    Unguarded,
    Inconclusive,
    NothingToProve,
}

impl Verdict {
    pub(crate) fn holds(self) -> bool {
        matches!(self, Self::Proven | Self::NothingToProve)
    }
}

/// How the change was taken away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    Revert,
    /// Its names and signatures stayed.
    Hollow,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) reuse: Reuse,
    pub(crate) may_hollow: bool,
}

pub(crate) struct Proof {
    pub(crate) verdict: Verdict,
    pub(crate) method: Method,
    pub(crate) evidence: Vec<Evidence>,
    /// The first explains a verdict that does not hold.
    pub(crate) findings: Vec<Finding>,
}

impl Proof {
    pub(crate) fn new(verdict: Verdict, findings: Vec<Finding>) -> Self {
        Self { verdict, method: Method::Revert, evidence: Vec::new(), findings }
    }

    /// The names of those that prove it.
    pub(crate) fn tests(&self) -> Vec<String> {
        self.evidence.iter().map(|evidence| evidence.test.clone()).collect()
    }
}

/// A test that proves the change, and how it fails without it.
#[derive(Serialize)]
pub(crate) struct Evidence {
    pub(crate) test: String,
    pub(crate) message: String,
    /// The whole command stood for one test.
    pub(crate) from_console: bool,
}

/// One suite's tests, with the change and (where any passed) without it.
struct Pair<'s> {
    suite: &'s Suite,
    selection: Selection,
    with: Trial,
    without: Option<Trial>,
    /// The tree that `without` ran on.
    tree: Oid,
    /// On a hollow tree: the tests that may prove something there.
    witnesses: Option<BTreeSet<TestId>>,
}

impl Pair<'_> {
    fn proving(&self) -> Vec<&TestId> {
        // A hang after a failure takes nothing from that failure.
        let sound = |trial: &&Trial| matches!(trial.report.problem, None | Some(RunProblem::TimedOut(_)));
        let Some(without) = self.without.as_ref().filter(sound) else { return Vec::new() };
        let passed = self.with.report.with(Outcome::Passed);
        let proves = |id: &&TestId| match (without.report.result(id), &self.witnesses) {
            (Some(result), None) => result.outcome == Outcome::Failed,
            // Any test that uses a neutral value may crash on it.
            (Some(result), Some(witnesses)) => result.is_assertion && witnesses.contains(id),
            (None, _) => false,
        };
        passed.filter(proves).collect()
    }

    /// Tests that pass with the change, and never get to pass or fail without it.
    fn unreached(&self) -> Vec<&TestId> {
        let Some(without) = self.without.as_ref().map(|trial| &trial.report) else { return Vec::new() };
        // A case whose name holds a random value has another name in each run.
        let present: BTreeSet<SourceTest> = without.results.keys().map(SourceTest::covering).collect();
        let is_unreached = |id: &&TestId| match without.outcome(id) {
            Some(outcome) => outcome != Outcome::Passed,
            None => !present.contains(&SourceTest::covering(id)),
        };
        self.with.report.with(Outcome::Passed).filter(is_unreached).collect()
    }

    fn trials(&self) -> impl Iterator<Item = &Trial> {
        std::iter::once(&self.with).chain(&self.without)
    }
}

pub(crate) fn prove(engine: &mut Engine<'_>, change: &Change, options: Options) -> Result<Proof> {
    prove_with(engine, change, &change.own_tests(), options)
}

/// `own` are the tests to try first.
fn prove_with(
    engine: &mut Engine<'_>,
    change: &Change,
    own: &[SourceTest],
    options: Options,
) -> Result<Proof> {
    if change.edits(Part::Production).next().is_none() {
        return Ok(explain::nothing_to_prove(change));
    }
    let suites = suites_for(engine, change)?;
    let Options { reuse, may_hollow } = options;
    let reverted = change.reverted(engine.repo)?;
    let mut prover = Prover { engine, change, own, reverted, reuse, may_hollow, used_stored_failure: false };
    let proof = prover.prove(&suites)?;
    if proof.verdict == Verdict::Inconclusive && prover.used_stored_failure {
        prover.reuse = Reuse::Never;
        return prover.prove(&suites);
    }
    Ok(proof)
}

struct Prover<'p, 'a> {
    engine: &'p mut Engine<'a>,
    change: &'p Change,
    own: &'p [SourceTest],
    reverted: Oid,
    reuse: Reuse,
    may_hollow: bool,
    used_stored_failure: bool,
}

impl Prover<'_, '_> {
    /// The change's own tests first, and every test only if they settle nothing.
    fn prove(&mut self, suites: &[Suite]) -> Result<Proof> {
        let own = self.own;
        let mut pairs = Vec::new();
        for suite in suites.iter().filter(|suite| own.iter().any(|test| suite.may_hold(test))) {
            let selection = Selection::only(own.iter().filter(|test| suite.may_hold(test)).cloned());
            pairs.push(self.start(suite, selection)?);
        }
        if let Some(proof) = self.settle(&mut pairs, own)? {
            return Ok(proof);
        } else if let Hollowed::Settled(proof) = self.hollow(&pairs)? {
            return Ok(proof);
        }
        pairs.retain(|pair| pair.with.report.is_whole);
        for suite in suites {
            if !pairs.iter().any(|pair| std::ptr::eq(pair.suite, suite)) {
                pairs.push(self.start(suite, Selection::All)?);
            }
        }
        if let Some(proof) = self.settle(&mut pairs, own)? {
            return Ok(proof);
        }
        let method = match self.hollow(&pairs)? {
            Hollowed::Settled(proof) => return Ok(proof),
            Hollowed::Unnoticed => Method::Hollow,
            Hollowed::Unsettled => Method::Revert,
        };
        explain::unproven(self.change, &pairs, method, &self.engine.classifier())
    }

    fn start<'s>(&mut self, suite: &'s Suite, selection: Selection) -> Result<Pair<'s>> {
        let with = self.run(suite, self.change.tip, &selection, self.reuse, None)?;
        require_installed(suite, &with)?;
        Ok(Pair { suite, selection, with, without: None, tree: self.reverted, witnesses: None })
    }

    fn run(
        &mut self,
        suite: &Suite,
        tree: Oid,
        selection: &Selection,
        reuse: Reuse,
        timeout: Option<Duration>,
    ) -> Result<Trial> {
        let purpose = if tree == self.change.tip { "with the change" } else { "without the change" };
        let trial = self.engine.run(TrialRequest { suite, tree, selection, reuse, timeout, purpose })?;
        self.used_stored_failure |=
            trial.is_cached && trial.report.results.values().any(|it| it.outcome != Outcome::Passed);
        Ok(trial)
    }

    /// A verdict, if these trials give one that more tests could not alter.
    fn settle(&mut self, pairs: &mut [Pair<'_>], own: &[SourceTest]) -> Result<Option<Proof>> {
        for index in 0..pairs.len() {
            if let Some(reason) =
                self.own_failure(&pairs[index], own)?.or_else(|| explain::fatal_problem(&pairs[index]))
            {
                return Ok(Some(explain::inconclusive(reason, pairs)));
            }
        }
        for index in 0..pairs.len() {
            let pair = &mut pairs[index];
            let any_passed = pair.with.report.with(Outcome::Passed).next().is_some();
            if pair.without.is_some() || pair.with.report.problem.is_some() || !any_passed {
                continue;
            }
            let limit = Some(time_limit(&pair.with));
            pair.without = Some(self.run(pair.suite, self.reverted, &pair.selection, self.reuse, limit)?);
            let outcome = match explain::fatal_problem(pair) {
                Some(reason) => Err(reason),
                None if pair.proving().is_empty() => continue,
                None => self.repeat(pair)?,
            };
            return Ok(Some(match outcome {
                Ok(evidence) => explain::proven(self.change, evidence, pairs),
                Err(reason) => explain::inconclusive(reason, pairs),
            }));
        }
        Ok(None)
    }

    /// A test of the change's own that fails with it, unless it failed just so before.
    fn own_failure(&mut self, pair: &Pair<'_>, own: &[SourceTest]) -> Result<Option<Finding>> {
        let own = Selection::only(own.iter().cloned());
        let is_own = |id: &TestId| pair.with.report.from_console || own.includes(id);
        let mut failing: Vec<_> = pair.with.report.failures().filter(|(id, _)| is_own(id)).collect();
        let any_passed = pair.with.report.with(Outcome::Passed).any(is_own);
        if !failing.is_empty() && any_passed {
            let selection = Selection::only(failing.iter().map(|(id, _)| SourceTest::covering(id)));
            let before =
                self.run(pair.suite, self.change.base, &selection, self.reuse, Some(time_limit(&pair.with)))?;
            failing.retain(|(id, result)| before.report.results.get(id) != Some(result));
        }
        Ok(failing.first().map(|(id, result)| {
            let message = format!("with the change, {}{}", describe(id, result), and_more(failing.len()));
            let next = match result.outcome {
                Outcome::Broken => "make it pass; if it needs an ignored file or a build, set `borrow` or `build` in .stdd.toml",
                _ => "make the change's own tests pass first",
            };
            Finding::new(Rule::Inconclusive, message, next).about(id)
        }))
    }

    /// Runs the proving tests again on both trees, whatever is stored.
    fn repeat(&mut self, pair: &Pair<'_>) -> Result<Result<Vec<Evidence>, Finding>> {
        let proving = pair.proving();
        let hung = pair.without.as_ref().is_some_and(|trial| trial.report.problem.is_some());
        let selection = match &pair.selection {
            _ if hung => Selection::only(proving.iter().map(|id| SourceTest::covering(id))),
            // Whole files, since a test may lean on the one before it.
            Selection::All => {
                Selection::only(proving.iter().map(|id| SourceTest::covering(&TestId::of_unit(&id.unit))))
            }
            own => own.clone(),
        };
        // This order switches trees once, and catches a test that fails every other time.
        let without =
            self.run(pair.suite, pair.tree, &selection, Reuse::Never, Some(time_limit(&pair.with)))?;
        let with = self.run(pair.suite, self.change.tip, &selection, Reuse::Never, None)?;
        let again = Pair {
            suite: pair.suite,
            selection,
            without: with.report.problem.is_none().then_some(without),
            with,
            tree: pair.tree,
            witnesses: pair.witnesses.clone(),
        };
        let confirmed = BTreeSet::from_iter(again.proving());
        if let Some(unsteady) = proving.iter().find(|id| !confirmed.contains(*id)) {
            self.engine.forget(pair.suite, self.change.tip)?;
            self.engine.forget(pair.suite, pair.tree)?;
            self.used_stored_failure = false;
            let message = format!("{unsteady} flickers: it gave another result when it was run again");
            let next = "make it independent of time, chance and other tests";
            return Ok(Err(Finding::new(Rule::Inconclusive, message, next).about(unsteady)));
        }
        // A parent test fails only because its subtests do.
        let sorted = BTreeSet::from_iter(proving.iter().copied());
        let is_leaf =
            |id: &&&TestId| sorted.range::<TestId, _>(**id..).nth(1).is_none_or(|next| !id.contains(next));
        let evidence = |id: &&TestId| Evidence {
            test: id.to_string(),
            message: again
                .without
                .iter()
                .filter_map(|trial| trial.report.result(id))
                .map(|it| redact::output(&it.message))
                .collect(),
            from_console: pair.with.report.from_console,
        };
        Ok(Ok(proving.iter().filter(is_leaf).map(evidence).collect()))
    }
}

/// Old code may hang where the new does not, and nobody should wait half an hour to hear so.
fn time_limit(with: &Trial) -> Duration {
    // A command that we cannot see into may spend its time on a rebuild.
    let allowance = if with.report.is_whole { 120 } else { 30 };
    with.duration * 10 + Duration::from_secs(allowance)
}
