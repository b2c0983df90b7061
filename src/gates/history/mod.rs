//! The history check: every label is true, and no test was tampered with.
//! It derives everything from the commits, so it holds even if every hook was skipped.

mod range;
mod remarks;
mod trials;

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use self::range::Range;
use self::trials::Trials;
use super::Audit;
use super::commit::{CommitGate, State};
use super::prove::{self, Proof, Verdict};
use crate::change::{Change, Part};
use crate::config::Config;
use crate::cycle::{Label, Lookback, Message, Policy, Recent, TestIndex, Waiver};
use crate::engine::{Blame, Engine, KnownTests, Reuse, Shard, TreeResults};
use crate::finding::{Finding, Rule};
use crate::git::{Commit, Oid};
use crate::process;

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) reuse: Reuse,
    pub(crate) jobs: usize,
    /// Judge only the net change.
    pub(crate) squash: bool,
    pub(crate) shard: Shard,
    pub(crate) audit: Audit,
}

/// One line of the timeline.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) commit: String,
    pub(crate) subject: String,
    pub(crate) label: Label,
    pub(crate) merge: bool,
    /// It was cut out of finished work.
    pub(crate) split: bool,
    /// What was run and seen.
    pub(crate) summary: String,
    pub(crate) verdict: Option<Verdict>,
    /// The tests that prove it.
    #[serde(default)]
    pub(crate) tests: Vec<String>,
    /// The values of the trailers that would keep its waivers in a squash.
    #[serde(default)]
    pub(crate) waivers: Vec<String>,
    #[serde(skip)]
    pub(crate) findings: Vec<Finding>,
    /// Another shard judges it. Its only findings are those that take the tip to see.
    #[serde(skip)]
    pub(crate) is_elsewhere: bool,
}

/// A commit, ready to be judged.
struct Link {
    commit: Commit,
    parents: Vec<Commit>,
    message: Message,
    change: Change,
}

impl Link {
    fn entry(&self, is_elsewhere: bool) -> Entry {
        Entry {
            commit: self.commit.id.to_string(),
            subject: self.commit.subject().to_owned(),
            label: self.message.label,
            merge: self.parents.len() > 1,
            split: self.message.was_split(),
            summary: String::new(),
            verdict: None,
            tests: Vec::new(),
            waivers: Vec::new(),
            findings: Vec::new(),
            is_elsewhere,
        }
    }

    fn state_before(&self, states: &HashMap<Oid, State>) -> State {
        let mut state = State::default();
        for (index, parent) in self.parents.iter().enumerate() {
            let mut theirs = states[&parent.id].clone();
            // What one side deleted is rightly gone from the merge.
            theirs.known_tests.retain(|id, _| index == 0 || state.known_tests.contains_key(id));
            state.merge(theirs);
        }
        state
    }

    fn needs_proof(&self) -> bool {
        let changes_production = self.change.edits(Part::Production).next().is_some();
        self.parents.len() <= 1 && self.message.needs_proof() && changes_production
    }
}

pub(crate) fn check(engine: &mut Engine<'_>, range: &Range, options: Options) -> Result<Vec<Entry>> {
    let links = links(engine, range, options.squash)?;
    let (own, test_index) = (options.shard.block(links.len()), TestIndex::new(engine.classifier()));
    let Some(last) = links.last().filter(|_| !own.is_empty()) else { return Ok(Vec::new()) };
    let trials = Trials::new(&links, options);
    let (judged_here, mut outcomes) = trials.for_block(engine, &test_index, own.clone())?;
    let prove_link =
        |engine: &mut Engine<'_>, link: &Link| proof(engine, link, &outcomes[&link.commit.id], options.reuse);
    let mut proofs = engine.in_parallel(options.jobs, &links[own.clone()], prove_link)?.into_iter();

    let mut states: HashMap<Oid, State> = HashMap::new();
    // A test that the target has locked since the branch left it is locked on the branch too.
    let later =
        range.target.as_ref().filter(|target| range.base.as_ref().is_none_or(|base| base.id != target.id));
    let at_target = later.map(|it| Recent::at(&test_index, Some(it), Lookback::NothingFails)).transpose()?;
    let untried = TreeResults::default();
    for commit in trials::outside(&Vec::from_iter(&links)) {
        let mut state = State::at(&test_index, Some(&commit), outcomes.get(&commit.id).unwrap_or(&untried))?;
        at_target.iter().for_each(|recent| state.locks.join(recent.locks.clone()));
        states.insert(commit.id, state);
    }
    let base = engine.repo.tree_of(range.base.as_ref())?;
    let (mut entries, mut waivers) = (Vec::new(), Vec::new());
    for (index, link) in links.iter().enumerate() {
        let (Link { commit, message, change, .. }, mut state) = (link, link.state_before(&states));
        let mut entry = link.entry(!own.contains(&index));
        if !judged_here.contains(&index) {
            waivers.push(state.pass_over(&test_index, change, message)?);
            state.known_tests =
                outcomes.get(&commit.id).map(|it| it.known_tests(&KnownTests::new())).unwrap_or_default();
            states.insert(commit.id, state);
            entries.push(entry);
            continue;
        }
        let parents: Vec<Oid> = link.parents.iter().map(|parent| parent.tree).collect();
        let after = &outcomes[&commit.id];
        let gate = CommitGate {
            test_index: &test_index,
            commit: Some(commit.id),
            message,
            change,
            parents: &parents,
            base: Some(base),
            after,
            reuse: options.reuse,
        };
        let mut judged = gate.judge(engine, &mut state)?;
        judged.record.keep(engine.repo, commit.tree)?;
        entry.summary = judged.summary(after);
        let (mut of_runs, is_tip) = (after.remarks(), commit.id == last.commit.id);
        of_runs.retain(|it| it.rule == Rule::NoReport || is_tip);
        if judged.failures.iter().any(|it| matches!(it.blame, Blame::New | Blame::Untested(_)))
            && !outcomes.contains_key(&last.commit.id)
        {
            outcomes.extend(trials.run(engine, &[], std::slice::from_ref(&last.commit))?);
        }
        let at_tip = outcomes.get(&last.commit.id).unwrap_or(&untried);
        entry.findings = std::mem::take(&mut judged.findings);
        entry.findings.extend(remarks::failures(&test_index, link, &judged, at_tip)?);
        entry.findings.extend(of_runs);
        entry.findings.extend(remarks::for_reviewer(engine, link)?);
        entry.findings.extend(remarks::audited(engine, range, link, options)?);
        if let Some(proof) = (!entry.is_elsewhere).then(|| proofs.next()).flatten().flatten() {
            entry.findings.extend(proof_finding(link, &proof));
            (entry.verdict, entry.tests) = (Some(proof.verdict), proof.tests());
        }
        entries.push(entry);
        if is_tip {
            remarks::conclude(&test_index, &state, &judged, at_tip, last, &mut entries)?;
        }
        waivers.push(judged.waivers);
        states.insert(commit.id, state);
    }
    for (index, (entry, link)) in entries.iter_mut().zip(&links).enumerate() {
        entry.finish(engine.config, &test_index, [link.commit.tree, last.commit.tree], &waivers[index..])?;
    }
    Ok(entries)
}

impl Entry {
    /// Applies the policy, with the comments in `trees` and with `waivers`: its own, then those of each later commit.
    fn finish(
        &mut self,
        config: &Config,
        test_index: &TestIndex<'_>,
        trees: [Oid; 2],
        waivers: &[Vec<Waiver>],
    ) -> Result<()> {
        let (own, later) = (&waivers[0], &waivers[1..]);
        let policy = Policy::in_trees(config, test_index.classifier, &trees);
        // Another shard reports the waivers of its own commits.
        let policy = match self.is_elsewhere {
            true => policy.followed_by(waivers.iter().flatten()),
            false => policy.adding(own).followed_by(later.iter().flatten()),
        };
        let mut found = std::mem::take(&mut self.findings);
        found.retain(|finding| !self.is_elsewhere || finding.rule == Rule::TestOpen);
        let placed = |finding| Finding { commit: Some(self.commit.clone()), ..finding };
        let found = Vec::from_iter(found.into_iter().map(placed));
        self.waivers.extend(own.iter().filter(|_| !self.is_elsewhere).filter_map(Waiver::as_trailer));
        self.waivers
            .extend(found.iter().filter_map(|finding| policy.waiver_of(finding)?.for_squash(finding)));
        self.findings = policy.finish(found)?.into_iter().map(placed).collect();
        Ok(())
    }
}

fn links(engine: &Engine<'_>, range: &Range, squash: bool) -> Result<Vec<Link>> {
    let commits = engine.repo.commits_between(range.base.as_ref(), &range.tip)?;
    let link = |commit: Commit, parents: Vec<Commit>| {
        let change = Change::new(&engine.classifier(), engine.repo.unaided_merge(&parents)?, commit.tree)?;
        let mut message = Message::new(&commit.message);
        if parents.len() > 1 {
            message.label = Label::Other;
        }
        Ok(Link { commit, parents, message, change })
    };
    if squash && !commits.is_empty() {
        let messages: String = commits.iter().flat_map(|commit| ["\n", &commit.message]).collect();
        let net = Commit { message: format!("the net change\n{messages}"), ..range.tip.clone() };
        return Ok(vec![link(net, range.base.iter().cloned().collect())?]);
    }
    commits.into_iter().map(|commit| link(commit.clone(), engine.repo.parents(&commit)?)).collect()
}

fn proof(engine: &mut Engine<'_>, link: &Link, after: &TreeResults, reuse: Reuse) -> Result<Option<Proof>> {
    if !link.needs_proof() || after.has_silent_run() {
        return Ok(None);
    } else if after.runs.is_empty() {
        let finding = Finding::new(Rule::Unguarded, prove::NO_TESTS, "add a test");
        return Ok(Some(Proof::new(Verdict::Unguarded, vec![finding])));
    }
    match prove::prove(engine, &link.change, prove::Options { reuse, may_hollow: true }) {
        Err(error) if !process::interrupted() => {
            let finding =
                Finding::new(Rule::Inconclusive, format!("{error:#}"), "run `git stdd prove` on this commit");
            Ok(Some(Proof::new(Verdict::Inconclusive, vec![finding])))
        }
        proof => proof.map(Some),
    }
}

fn proof_finding(link: &Link, proof: &Proof) -> Option<Finding> {
    let mut finding = proof.findings.first().filter(|_| !proof.verdict.holds())?.clone();
    if proof.verdict == Verdict::Inconclusive {
        finding.message.insert_str(0, "the proof is inconclusive: ");
    }
    Some(finding.known_as(link.change.edits(Part::Production).map(|file| &file.delta.path)))
}
