//! The revert-proof: does a test that passes with a change fail on behaviour without it?

mod behaviour;
mod elsewhere;
mod explain;
mod hollow;
mod names;
mod pair;
mod pieces;
mod stale;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use self::behaviour::text_only;
pub(crate) use self::elsewhere::ran_elsewhere;
use self::hollow::{Hollowed, Tried};
use self::names::Weight;
use self::pair::Pair;
pub(crate) use self::pieces::{Grain, Piece, by_pieces};
use crate::change::{Change, Changed, Names, Part};
use crate::engine::{Conditions, Engine, Plan, Reuse, SuiteRun, describe, flickers};
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::git::Oid;
use crate::lang::Language;
use crate::runner::{Outcome, RunOptions, Suite};
use crate::test_id::{Selection, SourceTest, TestId};

pub(super) const NO_TESTS: &str =
    "there are no tests, so nothing would notice if this change were taken away";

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

    /// Returns the findings for whoever asked for the proof: a verdict that does not hold is an error.
    pub(crate) fn demands(&self) -> Vec<Finding> {
        let mut findings = self.findings.clone();
        for (index, finding) in findings.iter_mut().enumerate() {
            if index == 0 && !self.verdict.holds() || finding.rule == Rule::Unguarded {
                finding.severity = Severity::Error;
            }
        }
        findings
    }

    /// Whether it holds after the policy, which can waive an unguarded change but not a lack of evidence.
    pub(crate) fn holds(&self) -> bool {
        self.verdict.holds()
            || self.verdict == Verdict::Unguarded && !self.findings.iter().any(Finding::is_error)
    }

    /// The names of the tests that prove it.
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

/// The tests that prove a change, or the reason why the proof is inconclusive.
type Showing = Result<Vec<Evidence>, Finding>;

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
        let proof = prove_types_and_comments(engine, change, own, options)?;
        return Ok(proof.unwrap_or_else(|| explain::nothing_to_prove(change)));
    }
    let suites = engine.suites_for(change)?;
    let reverted = change.reverted(engine.repo)?;
    let mut prover = Prover::new(engine, change, own, reverted, options);
    let proof = prover.prove(&suites)?;
    if proof.verdict == Verdict::Inconclusive && prover.used_stored_failure {
        prover.options.reuse = Reuse::Never;
        return prover.prove(&suites);
    }
    Ok(proof)
}

/// Edits of annotations and docstrings need no proof. They have one if a test in `own` shows that they are read.
fn prove_types_and_comments(
    engine: &mut Engine<'_>,
    change: &Change,
    own: &[SourceTest],
    options: Options,
) -> Result<Option<Proof>> {
    let may_be_read = |file: &Changed| {
        file.kind == Part::Production && Language::says(&file.delta.path, |it| it.is_interpreted)
    };
    if own.is_empty() || !change.edits(Part::Other).any(may_be_read) {
        return Ok(None);
    }
    let (plan, reverted) = (Plan::only(&engine.suites(change.tip)?, own), change.reverted(engine.repo)?);
    let mut prover = Prover::new(engine, change, own, reverted, options);
    let mut pairs = prover.start(&plan)?;
    Ok(prover.settle(&mut pairs)?.filter(|proof| proof.verdict == Verdict::Proven))
}

/// Whether the tests that passed in `with` prove a change, against a tree that the caller has reverted.
/// Also returns their run on that tree.
pub(crate) fn prove_against(
    engine: &mut Engine<'_>,
    change: &Change,
    with: &SuiteRun,
    reverted: Oid,
) -> Result<(Proof, Option<SuiteRun>)> {
    let options = Options { reuse: Reuse::Never, may_hollow: false };
    let mut prover = Prover::new(engine, change, &[], reverted, options);
    let mut pairs = [Pair::new(with.clone())];
    let proof = prover.settle(&mut pairs)?.unwrap_or_else(|| explain::unsettled(change, &pairs));
    Ok((proof, pairs[0].without.take()))
}

struct Prover<'p, 'a> {
    engine: &'p mut Engine<'a>,
    change: &'p Change,
    own: &'p [SourceTest],
    reverted: Oid,
    options: Options,
    used_stored_failure: bool,
    /// They are worked out when a test first fails without the change.
    names: Option<Rc<Names>>,
    /// All the tests that have turned out to notice only the change's text or names.
    text_only: BTreeSet<TestId>,
}

impl<'p, 'a> Prover<'p, 'a> {
    fn new(
        engine: &'p mut Engine<'a>,
        change: &'p Change,
        own: &'p [SourceTest],
        reverted: Oid,
        options: Options,
    ) -> Self {
        let (used_stored_failure, names, text_only) = Default::default();
        Self { engine, change, own, reverted, options, used_stored_failure, names, text_only }
    }

    /// Tries the change's own tests first, then those that are known to reach its files, and every test only if
    /// they settle nothing.
    fn prove(&mut self, suites: &[Suite]) -> Result<Proof> {
        let (mut pairs, mut tried) = (self.start(&Plan::only(suites, self.own))?, Tried::default());
        if let Some(proof) = self.settle(&mut pairs)? {
            return Ok(proof);
        } else if let Hollowed::Settled(proof) = self.hollow(&mut pairs, &mut tried)? {
            return Ok(proof);
        }
        pairs.retain(|pair| pair.with.report.is_whole);
        let reaching = self.engine.reaching_first(suites, self.change, self.own);
        if let Some(proof) = self.start(&reaching).and_then(|mut pairs| self.settle(&mut pairs))? {
            return Ok(proof);
        }
        let rest =
            Plan::whole(suites.iter().filter(|suite| !pairs.iter().any(|pair| pair.with.is_of(suite))));
        pairs.extend(self.start(&rest)?);
        if let Some(proof) = self.settle(&mut pairs)? {
            return Ok(proof);
        }
        let method = match self.hollow(&mut pairs, &mut tried)? {
            Hollowed::Settled(proof) => return Ok(proof),
            Hollowed::Unnoticed => Method::Hollow,
            Hollowed::Unsettled => Method::Revert,
        };
        for pair in pairs.iter_mut().filter(|pair| method == Method::Revert && pair.with.names_tests()) {
            let own = Selection::only(self.own.iter().cloned());
            let mut unsettled = pair.unreached();
            unsettled.retain(|id| {
                pair.doubts.get(*id).map_or(own.includes(id), |it| it.weight != Weight::OnlyRenamed)
            });
            if !unsettled.is_empty() {
                let watched = self.watch(pair, &pair.narrowed_to(&unsettled))?;
                let tests = Vec::from_iter(unsettled.into_iter().cloned());
                self.dismiss_text_only(pair, &tests, &watched)?;
            }
        }
        let proof = explain::unproven(self.change, &pairs, method, &self.engine.classifier())?;
        for pair in pairs.iter().filter(|_| proof.verdict == Verdict::Unguarded) {
            if let Some(built) = stale::borrowed_build(self.engine.repo, self.change, pair) {
                return match self.engine.build_instead(&pair.with.suite, pair.with.tree, built)? {
                    true => self.prove(suites),
                    false => Ok(explain::inconclusive(stale::finding(built), &pairs)),
                };
            }
        }
        // Tests that need the new names have seen the sandbox.
        if proof.verdict != Verdict::Unguarded || method == Method::Hollow {
            return Ok(proof);
        }
        let runs = Vec::from_iter(pairs.iter().map(|pair| &pair.with));
        let reason = match elsewhere::not_installed(self.engine, self.change, &runs)? {
            None => ran_elsewhere(self.engine, self.change, &runs, self.options.reuse)?,
            reason => reason,
        };
        Ok(reason.map_or(proof, |reason| explain::inconclusive(reason, &pairs)))
    }

    /// Runs tests with the change.
    fn start(&mut self, plan: &Plan) -> Result<Vec<Pair>> {
        let results =
            self.engine.run(self.change.tip, plan, Conditions::new("with the change", self.options.reuse))?;
        results.runs.iter().for_each(|run| self.note_if_stored(run));
        let pair = |with| Pair { text_only: self.text_only.clone(), ..Pair::new(with) };
        Ok(results.require_runners()?.runs.into_iter().map(pair).collect())
    }

    /// Runs tests of the same suite as `with` on a tree that lacks the change.
    fn run_without(&mut self, with: &SuiteRun, tree: Oid, selection: &Selection) -> Result<SuiteRun> {
        // A failure at the base excuses a test, and nothing confirms it later.
        let is_base = tree == self.change.base && tree != self.reverted;
        let reuse = if is_base { self.options.reuse.min(Reuse::IfPassing) } else { self.options.reuse };
        // Old code may hang where the new does not. A command that we cannot see into may rebuild first.
        let limit = with.duration * 10 + Duration::from_secs(if with.report.is_whole { 120 } else { 30 });
        let conditions = Conditions::new("without the change", reuse).within(limit);
        let mut run = self.engine.contrast(with, tree, selection, conditions)?;
        // The new tests need not fit the types of the old code to show what it does.
        if run.report.has_type_errors && !with.report.has_type_errors {
            let untyped = conditions.with(RunOptions { skips_types: true, ..RunOptions::default() });
            run = self.engine.contrast(with, tree, selection, untyped)?;
        }
        self.note_if_stored(&run);
        Ok(run)
    }

    fn note_if_stored(&mut self, run: &SuiteRun) {
        self.used_stored_failure |=
            run.is_cached && run.report.results.values().any(|it| it.outcome != Outcome::Passed);
    }

    /// A verdict, if these trials give one that more tests could not alter.
    fn settle(&mut self, pairs: &mut [Pair]) -> Result<Option<Proof>> {
        for pair in &*pairs {
            if let Some(reason) = self.own_failure(pair)?.or_else(|| explain::fatal_problem(pair)) {
                return Ok(Some(explain::inconclusive(reason, pairs)));
            }
        }
        for index in 0..pairs.len() {
            let pair = &mut pairs[index];
            let any_passed = pair.with.report.with(Outcome::Passed).next().is_some();
            if pair.without.is_some() || pair.with.report.problem.is_some() || !any_passed {
                continue;
            }
            pair.without = Some(self.run_without(&pair.with, self.reverted, &pair.selection)?);
            let regressions = pair.regressions();
            if !regressions.is_empty() {
                let unsteady = self.engine.confirm(&[&pair.with], &pair.selection, &regressions)?;
                pair.flickering = unsteady.into_iter().cloned().collect();
            }
            self.raise_doubts(pair)?;
            let showing = match explain::fatal_problem(pair) {
                Some(reason) => Some(Err(reason)),
                None => self.repeat(pair)?,
            };
            if let Some(showing) = showing {
                return Ok(Some(explain::shown(self.change, showing, pairs)));
            }
        }
        Ok(None)
    }

    /// A test of the change's own that fails with it, unless it failed just so before.
    fn own_failure(&mut self, pair: &Pair) -> Result<Option<Finding>> {
        let own = Selection::only(self.own.iter().cloned());
        let is_own = |id: &TestId| pair.with.report.from_console || own.includes(id);
        let mut failing: Vec<_> = pair.with.report.failures().filter(|(id, _)| is_own(id)).collect();
        let any_passed = pair.with.report.with(Outcome::Passed).any(is_own);
        if !failing.is_empty() && any_passed {
            let selection = Selection::covering(failing.iter().map(|(id, _)| *id));
            let before = self.run_without(&pair.with, self.change.base, &selection)?;
            failing.retain(|(id, result)| before.report.results.get(id) != Some(result));
        }
        Ok(failing.first().map(|(id, result)| {
            let message = format!("with the change, {}{}", describe(id, result), and_more(failing.len()));
            let next = match result.outcome {
                Outcome::Broken => "make it pass; if it needs an ignored file or a build, set `borrow` or `build` in .stdd.toml",
                _ => "make the change's own tests pass first",
            };
            Finding::new(Rule::Inconclusive, message, pair.with.cure_or(next)).about(id)
        }))
    }

    /// Runs the proving tests again on both trees, whatever is stored. `None` if there are none, or if none of them
    /// turns out to test behaviour.
    fn repeat(&mut self, pair: &mut Pair) -> Result<Option<Showing>> {
        let proving = pair.proving();
        let Some(without) = pair.without.as_ref().filter(|_| !proving.is_empty()) else { return Ok(None) };
        let selection = match without.report.problem {
            Some(_) => Selection::covering(proving.iter().copied()),
            None => pair.narrowed_to(&proving),
        };
        // This order switches trees once, and catches a test that fails every other time.
        let mut unsteady = self.engine.confirm(&[without], &selection, &proving)?;
        let watched = self.watch(pair, &selection)?;
        let is_confirmed =
            |id: &&TestId| watched.report.problem.is_none() && watched.outcome(id) == Some(Outcome::Passed);
        // A failure there may be the probes' fault.
        if unsteady.is_empty() && !proving.iter().all(is_confirmed) {
            unsteady = match watched.was_watched {
                true => self.engine.confirm(&[&pair.with, &pair.with], &selection, &proving)?,
                false => proving.iter().copied().filter(|id| !is_confirmed(id)).collect(),
            };
            self.engine.forget(&pair.with)?;
        }
        if let Some(unsteady) = unsteady.first() {
            self.used_stored_failure = false;
            return Ok(Some(Err(flickers(Rule::Inconclusive, unsteady))));
        }
        let tests = Vec::from_iter(proving.into_iter().cloned());
        self.dismiss_text_only(pair, &tests, &watched)?;
        let proving = pair.proving();
        let Some(without) = pair.without.as_ref().filter(|_| !proving.is_empty()) else { return Ok(None) };
        // A parent test fails only because its subtests do.
        let sorted = BTreeSet::from_iter(proving.iter().copied());
        let is_leaf =
            |id: &&&TestId| sorted.range::<TestId, _>(**id..).nth(1).is_none_or(|next| !id.contains(next));
        let evidence = |id: &&TestId| Evidence {
            test: id.to_string(),
            message: without.report.result(id).map(|it| it.message.to_string()).unwrap_or_default(),
            from_console: pair.with.report.from_console,
        };
        Ok(Some(Ok(proving.iter().filter(is_leaf).map(evidence).collect())))
    }
}
