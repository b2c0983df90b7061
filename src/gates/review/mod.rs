//! The review: can a branch merge, and which of its lines need a person's eye?
//! It judges the net change, and runs single commits only where they make a claim.

mod changed;
mod evidence;
mod items;
mod lines;
mod sight;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub(crate) use self::evidence::{Evidence, Line};
pub(crate) use self::items::{items, rank};
pub(crate) use self::lines::{Tested, test_lines};
use super::commit::CommitGate;
use super::history::{self, Entry, Range, Scope};
use super::mutate::Effort;
use super::{Audit, signs, smells};
use crate::change::{Change, Part};
use crate::cycle::{Message, Policy, TestIndex, Waiver};
use crate::engine::{
    Baseline, Blame, Conditions, Engine, KnownTests, NO_RUNNER, Plan, Reuse, Shard, TreeResults,
};
use crate::finding::{Finding, Rule, Severity};
use crate::runner::{Outcome, Suite};
use crate::test_id::{Selection, SourceTest, TestId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Ready,
    Look,
    #[default]
    Blocked,
}

impl Verdict {
    pub(crate) fn of(findings: &[Finding]) -> Self {
        match findings.iter().map(|finding| finding.severity).min() {
            Some(Severity::Error) => Self::Blocked,
            Some(Severity::Warning) => Self::Look,
            _ => Self::Ready,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        ["ready", "look", "blocked"][self as usize]
    }
}

/// Whether the branch may merge. A waiver is shown, but is the way past strict mode, and so does not refuse.
pub(crate) fn holds(findings: &[Finding], is_strict: bool) -> bool {
    !findings
        .iter()
        .any(|it| it.is_error() || is_strict && it.severity == Severity::Warning && it.rule != Rule::Waiver)
}

pub(crate) struct Options {
    pub(crate) reuse: Reuse,
    pub(crate) jobs: usize,
    pub(crate) deadline: Option<Instant>,
    /// Each shard takes some of the changed files, and the first also takes all that is not about lines.
    pub(crate) shard: Shard,
    pub(crate) audit: Audit,
}

pub(crate) struct Review {
    /// One for each line or test. [`items`] groups them.
    pub(crate) findings: Vec<Finding>,
    pub(crate) lines: Vec<Line>,
    pub(crate) commits: Vec<Entry>,
    /// What the tests did at the tip.
    pub(crate) summary: String,
}

/// The rules of a single commit that the net change cannot show.
const OF_COMMITS: &[Rule] = &[
    Rule::FalseRed,
    Rule::FalseGreen,
    Rule::FalseRefactor,
    Rule::WeakRed,
    Rule::NothingOpen,
    Rule::TestOnlyGreen,
    Rule::TooManyReds,
    Rule::TestOpen,
    Rule::TestChanged,
    Rule::MendedFailure,
    Rule::Fixup,
    Rule::Waiver,
    Rule::PolicyChanged,
    Rule::Fence,
    Rule::TaskGate,
    Rule::TaskUnstarted,
];

pub(crate) fn review(engine: &mut Engine<'_>, range: &Range, options: &Options) -> Result<Review> {
    let (repo, test_index, is_first) =
        (engine.repo, TestIndex::new(engine.classifier()), options.shard.number == 1);
    let change = Change::new(&test_index.classifier, repo.tree_of(range.base.as_ref())?, range.end())?;
    let commits = repo.commits_between(range.base.as_ref(), &range.tip)?;
    let messages: String = commits.iter().flat_map(|commit| [&commit.message, "\n"]).collect();
    let is_exact_revert = change.is_exact_revert(&test_index.classifier, range.base.as_ref(), &messages)?;

    let effort =
        Effort { reuse: options.reuse, jobs: options.jobs, deadline: options.deadline, is_audited: true };
    let most = is_exact_revert.then_some(0);
    let Tested { lines, mut findings, after, .. } =
        test_lines(engine, &change, &suites(engine, &change)?, options.shard, effort, most)?;
    if is_exact_revert {
        let note = Finding::new(
            Rule::Exempt,
            "this is an exact revert, so its code and tests are not judged again",
            "check that the rollback is meant",
        );
        findings = Vec::from_iter(is_first.then_some(note));
    }
    let mut commits = Vec::new();
    if is_first {
        commits = claims(engine, range, options)?;
        let message = Message { is_exact_revert, ..Message::new("") };
        let gate = CommitGate {
            test_index: &test_index,
            commit: None,
            message: &message,
            change: &change,
            parents: &[change.base],
            base: None,
            end: None,
            after: &after,
            reuse: options.reuse,
        };
        findings.extend(of_tests(engine, &gate, &commits, options.deadline)?);
        if !is_exact_revert {
            findings.extend(of_text(&test_index, &change, &after, &findings)?);
        }
    }
    // A test that the change breaks can notice no mutant until it is mended.
    let broken = BTreeSet::from_iter(
        findings.iter().filter(|it| it.rule == Rule::NewFailure).filter_map(|it| it.test.clone()),
    );
    let waiting = lines.iter().filter(|line| line.tests.iter().any(|test| broken.contains(test)));
    let waiting = BTreeSet::from_iter(waiting.map(|it| (Some(&it.path), Some(it.line))));
    findings.retain(|it| it.rule != Rule::Survived || !waiting.contains(&(it.path.as_ref(), it.line)));
    let mut waivers = Waiver::in_message(&messages);
    waivers.extend(commits.iter().flat_map(|entry| entry.added.clone()));
    let policy = Policy::in_trees(engine.config, test_index.classifier, &[change.tip]).followed_by(&waivers);
    let mut findings = policy.finish(findings)?;
    if findings.iter().any(|it| it.rule == Rule::NoEvidence && it.is_error()) {
        findings.retain(|it| it.cause != evidence::NO_RESULTS);
    }
    findings.extend(commits.iter().flat_map(|entry| entry.findings.clone()));
    commits.retain(|entry| range.work.as_ref().is_none_or(|work| work.id.to_string() != entry.commit));
    Ok(Review { findings, lines, commits, summary: after.summary() })
}

fn paths_of(change: &Change) -> Vec<PathBuf> {
    change.files.iter().flat_map(|file| [file.delta.old_path.clone(), file.delta.path.clone()]).collect()
}

/// The suites that the change can affect. If it leaves none to be found, they are those of the base.
fn suites(engine: &Engine<'_>, change: &Change) -> Result<Vec<Suite>> {
    if change.is_invisible(&engine.classifier())? {
        return Ok(Vec::new());
    }
    let tree = if engine.suites(change.tip)?.is_empty() { change.base } else { change.tip };
    if engine.suites(tree)?.is_empty() && !change.paths_that_matter().is_empty() {
        bail!(NO_RUNNER);
    }
    engine.suites_affected(tree, &paths_of(change))
}

fn claims(engine: &mut Engine<'_>, range: &Range, options: &Options) -> Result<Vec<Entry>> {
    let Options { reuse, jobs, audit, .. } = *options;
    let mut entries = history::check(
        engine,
        range,
        history::Options { reuse, jobs, scope: Scope::Claims, shard: Shard::WHOLE, audit },
    )?;
    let work = range.work.as_ref().map(|work| work.id.to_string());
    for entry in &mut entries {
        entry.findings.retain(|finding| OF_COMMITS.contains(&finding.rule));
        entry
            .findings
            .iter_mut()
            .for_each(|finding| _ = finding.commit.take_if(|id| Some(&*id) == work.as_ref()));
    }
    Ok(entries)
}

/// The tests that the change breaks, weakens or takes away.
fn of_tests(
    engine: &mut Engine<'_>,
    gate: &CommitGate<'_>,
    commits: &[Entry],
    deadline: Option<Instant>,
) -> Result<Vec<Finding>> {
    let CommitGate { test_index, change, after, .. } = gate;
    let mut findings = after.remarks();
    if findings.is_empty() && change.edits(Part::Production).next().is_some() {
        findings.extend(after.idleness("this change"));
    }
    let said = BTreeSet::from_iter(
        commits.iter().flat_map(|entry| &entry.findings).filter_map(|it| Some((it.rule, it.test.as_ref()?))),
    );
    let opened = || commits.iter().flat_map(|entry| &entry.opened);
    let is_said = |rule, test: &SourceTest| said.contains(&(rule, &test.to_string()));
    let is_open = |id: &TestId| opened().any(|(test, _)| test.matches(id) && is_said(Rule::TestOpen, test));
    let baseline = Baseline { is_thorough: true, ..Baseline::new(Some(change), gate.parents, gate.reuse) };
    let own_tests = Selection::only(change.own_tests());
    for failure in engine.compare(after, &baseline, &is_open)? {
        let cause = if failure.blame == Blame::New { failure.id.unit.as_str() } else { "all" };
        let mut finding = failure.finding(test_index, change.tip)?.caused_by(cause);
        if finding.severity == Severity::Note
            && failure.result.outcome == Outcome::Broken
            && own_tests.includes(&failure.id)
        {
            finding.message =
                format!("tests that this change writes or edits never ran: {}", finding.message);
            finding.next = "make them run, since the changed lines cannot be judged without them".to_owned();
            (finding.rule, finding.severity) = (Rule::NeverRan, Severity::Warning);
        }
        findings.push(finding);
    }
    // A `red:` has declared what its tests now expect, and a breach of a lock is reported as that.
    let mut held = Vec::new();
    for (test, tree) in opened() {
        let now = test_index.fingerprint(change.tip, test)?;
        held.extend(
            test_index.fingerprint(*tree, test)?.filter(|it| it.holds_in(now.as_ref())).map(|_| test.clone()),
        );
    }
    let suites = if after.runs.is_empty() {
        Vec::new()
    } else {
        engine.suites_affected(change.base, &paths_of(change))?
    };
    let conditions = Conditions::new("before the change", gate.reuse.min(Reuse::IfPassing));
    let known_tests =
        engine.run(change.base, &Plan::whole(&suites), conditions)?.known_tests(&KnownTests::new());
    let mut weakened = gate.tampering(engine, &known_tests, &held, deadline)?;
    weakened.retain(|it| it.test.as_ref().is_none_or(|test| !said.contains(&(Rule::TestChanged, test))));
    Ok([findings, weakened].concat())
}

/// What only reading can show. A test that one of `said` is about is not named again.
fn of_text(
    test_index: &TestIndex<'_>,
    change: &Change,
    after: &TreeResults,
    said: &[Finding],
) -> Result<Vec<Finding>> {
    let mut findings = signs::find(test_index, change, after)?;
    for smell in
        smells::smells(test_index, change)?.findings.into_iter().filter(|it| it.severity != Severity::Note)
    {
        // The lines' own evidence says more than how a test is written.
        let is_style = [Rule::Internals, Rule::MockOnly, Rule::SnapshotOnly].contains(&smell.rule);
        if smell.test.is_none()
            || !said.iter().chain(&findings).any(|it| it.test == smell.test && it.rule != smell.rule)
        {
            let (severity, cause) = (
                if is_style { Severity::Note } else { smell.severity },
                smell.path.clone().unwrap_or_default(),
            );
            findings.push(smell.with_severity(severity).caused_by(cause));
        }
    }
    findings.retain(|it| {
        it.test.is_none()
            || !said.iter().any(|other| other.test == it.test && other.rule == Rule::TestWeakened)
    });
    Ok(findings)
}
