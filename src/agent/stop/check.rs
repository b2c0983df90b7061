//! What is asked of work that an agent calls finished: quality, a proof, and a review with a few mutants.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::change::{Change, Part, Span};
use crate::config::Mode;
use crate::cycle::{LockState, Manifest, Message, Policy, Strictness, TestIndex, Waiver};
use crate::engine::{Conditions, Engine, KnownTests, Plan, Reuse, Shard, TreeResults};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::commit::{CommitGate, regressions};
use crate::gates::mutate::{Effort, Score};
use crate::gates::prove::{self, Verdict};
use crate::gates::review::{self, Tested};
use crate::gates::{quality, signs, smells};
use crate::process;
use crate::test_id::SourceTest;

#[derive(Default)]
pub(super) struct StopCheck {
    pub(super) findings: Vec<Finding>,
    /// The tests that fail without the work.
    pub(super) proving: Vec<String>,
    pub(super) score: Score,
    pub(super) conclusion: Conclusion,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Conclusion {
    Proven,
    /// Nothing is wrong, and no behaviour is claimed.
    NothingToProve,
    #[default]
    Unproven,
}

impl Conclusion {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::NothingToProve => "nothing-to-prove",
            Self::Unproven => "unproven",
        }
    }
}

/// Each of the three stages gets `share` of time, and what those before it left over.
pub(super) fn examine(
    engine: &mut Engine<'_>,
    span: &Span,
    mutants: usize,
    share: Duration,
) -> Result<StopCheck> {
    let change = Change::new(&engine.classifier(), span.base, span.tip)?;
    if change.is_invisible(&engine.classifier())? {
        return Ok(StopCheck { conclusion: Conclusion::NothingToProve, ..StopCheck::default() });
    }
    let (config, test_index, started) = (engine.config, TestIndex::new(engine.classifier()), Instant::now());
    let policy = || Policy::for_span(config, test_index.classifier, span);
    let mut stop_check = StopCheck::default();
    let late = |stage: &str| {
        let message = format!("{stage} did not fit hook_budget");
        Finding::new(Rule::LeftToCheck, message, format!("run `git stdd {stage}`"))
    };
    let mut findings = smells::smells(&test_index, &change)?.findings;

    let inspected = process::until(started + share, || inspect(engine, &test_index, &change))?;
    let is_inspected = inspected.is_some();
    match inspected {
        Some((of_tools, of_tests)) => {
            // The quality gate has settled how strict it is.
            let of_tools = policy()?.with_strictness(Strictness::Advisory).finish(of_tools)?;
            stop_check.findings = [of_tools, policy()?.finish(of_tests)?].concat();
        }
        None => findings.push(late("quality")),
    }
    if is_only_tidying(&test_index, span)? {
        stop_check.conclusion = Conclusion::NothingToProve;
    } else if !stop_check.findings.iter().any(Finding::is_error) {
        let options = prove::Options { reuse: Reuse::Any, may_hollow: true };
        match process::until(started + 2 * share, || prove::prove(engine, &change, options))? {
            Some(proof) if proof.verdict == Verdict::NothingToProve => {
                stop_check.conclusion = Conclusion::NothingToProve
            }
            Some(mut proof) => {
                if proof.verdict == Verdict::Proven {
                    stop_check.conclusion = Conclusion::Proven;
                }
                stop_check.proving = proof.evidence.into_iter().map(|evidence| evidence.test).collect();
                for unguarded in proof.findings.iter_mut().filter(|finding| finding.rule == Rule::Unguarded) {
                    unguarded.next += "; or, if it changes no behaviour, commit it as `refactor:`";
                }
                findings.extend(proof.findings);
            }
            None => findings.push(late("prove")),
        }
    }
    if !stop_check.proving.is_empty() && mutants > 0 {
        let effort = Effort {
            reuse: Reuse::Any,
            jobs: 1,
            deadline: Some(Instant::now() + share / 2),
            is_audited: true,
        };
        let suites = engine.suites_for(&change)?;
        let work = || review::test_lines(engine, &change, &suites, Shard::WHOLE, effort, Some(mutants));
        let tested = process::until(started + 3 * share, work)?;
        findings.extend(tested.is_none().then(|| late("review")));
        let Tested { mutants, findings: of_lines, .. } = tested.unwrap_or_default();
        stop_check.score.mutants = mutants;
        // A survivor may be harmless, so it holds the agent back only in strict mode.
        let severity = if config.mode == Mode::Strict { Severity::Error } else { Severity::Warning };
        let unnoticed = of_lines.into_iter().filter(|finding| finding.rule.broader() == Rule::Survived);
        findings.extend(unnoticed.map(|finding| finding.with_severity(severity)));
    }
    let comments = Waiver::added_by(&test_index.classifier, &change)?;
    for finding in review::items(policy()?.adding(&comments).finish(findings)?) {
        if !stop_check.findings.contains(&finding) {
            stop_check.findings.push(finding);
        }
    }
    stop_check.findings.retain(|finding| finding.severity != Severity::Note);
    let undermines = |finding: &Finding| {
        finding.is_error() || [Rule::TestWeakened, Rule::TestChanged].contains(&finding.rule)
    };
    if !is_inspected || stop_check.findings.iter().any(undermines) {
        stop_check.conclusion = Conclusion::Unproven;
    }
    Ok(stop_check)
}

/// Whether all of the work on the code is in commits whose labels claim no new behaviour. `check` asks no proof of those.
fn is_only_tidying(test_index: &TestIndex<'_>, span: &Span) -> Result<bool> {
    let (repo, commits) = (test_index.classifier.repo, span.commits(test_index.classifier.repo)?);
    let edits_code = |from, to| -> Result<bool> {
        Ok(Change::new(&test_index.classifier, from, to)?.edits(Part::Production).next().is_some())
    };
    let Some(last) = commits.last() else { return Ok(false) };
    for commit in commits.iter().filter(|commit| Message::new(&commit.message).needs_proof()) {
        if edits_code(repo.parent_tree(commit)?, commit.tree)? {
            return Ok(false);
        }
    }
    Ok(!edits_code(last.tree, span.tip)?)
}

/// Returns the findings of the quality gate's tools, and those about the tests. What was wrong before the work is no error.
fn inspect(
    engine: &mut Engine<'_>,
    test_index: &TestIndex<'_>,
    change: &Change,
) -> Result<(Vec<Finding>, Vec<Finding>)> {
    let quality::Inspection { mut findings, outcomes, .. } = quality::inspect(engine, change, false)?;
    findings.retain(|finding| finding.rule != Rule::TestsFail);
    for missing in findings.iter_mut().filter(|finding| finding.rule == Rule::NotRun) {
        (missing.severity, missing.next) =
            (Severity::Warning, "tell the user; `git stdd quality` shows more".to_owned());
    }
    if findings.iter().any(Finding::is_error) {
        let before =
            quality::inspect(engine, &Change::new(&test_index.classifier, change.base, change.base)?, false)?;
        let failed = |rule| before.findings.iter().any(|old| old.rule == rule && old.is_error());
        for finding in findings.iter_mut().filter(|finding| finding.is_error() && failed(finding.rule)) {
            finding.severity = Severity::Warning;
            finding.message.insert_str(0, "as before, ");
        }
    }
    Ok((findings, of_tests(engine, test_index, change, &outcomes)?))
}

fn of_tests(
    engine: &mut Engine<'_>,
    test_index: &TestIndex<'_>,
    change: &Change,
    after: &TreeResults,
) -> Result<Vec<Finding>> {
    let lock_state = LockState::read(test_index.classifier)?;
    let edited: Vec<_> = change.edits(Part::Test).chain(change.edits(Part::Harness)).collect();
    let mut findings = if edited.is_empty() { Vec::new() } else { lock_state.verify()? };
    let (parents, reuse) = (&[change.base], Reuse::Any);
    let is_open = |id: &_| lock_state.open.iter().any(|open| open.covers(id));
    findings.extend(regressions(engine, change, after, &is_open)?);
    let plan = Plan::whole(after.suites().filter(|_| !change.only_adds_tests()));
    let before = engine.run(change.base, &plan, Conditions::new("before the work", reuse))?;
    // What may happen to these has been settled by their fingerprints, or by an unlock.
    let mut held: Vec<SourceTest> = lock_state.held()?.into_iter().map(|held| held.test).collect();
    held.extend(lock_state.open.iter().map(|open| open.test.clone()));
    let earlier = Manifest::in_tree(engine.repo, change.base).unwrap_or_default().unlocks;
    held.extend(lock_state.locks.unlocks.iter().filter(|it| !earlier.contains(it)).map(|it| it.test.clone()));
    let gate = CommitGate {
        test_index,
        commit: None,
        message: &Message::new(""),
        change,
        parents,
        base: None,
        end: None,
        after,
        reuse,
    };
    findings.extend(gate.tampering(engine, &before.known_tests(&KnownTests::new()), &held, None)?);
    findings.extend(signs::find(test_index, change, after)?);
    Ok(findings)
}
