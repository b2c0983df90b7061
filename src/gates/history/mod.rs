//! The history check: every label is true, and no test was tampered with.
//! It derives everything from the commits, so it holds even if every hook was skipped.

mod link;
mod proofs;
mod range;
mod remarks;
mod trials;

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::link::{Link, links};
use self::proofs::{proof, proof_finding};
pub(crate) use self::range::Range;
use self::trials::Trials;
use super::Audit;
use super::commit::{CommitGate, State};
use super::prove::Verdict;
use crate::change::place_at_tip;
use crate::config::Config;
use crate::cycle::{Label, Lookback, Policy, Recent, TestIndex, Waiver};
use crate::engine::{Blame, Engine, KnownTests, Reuse, Shard, TreeResults};
use crate::finding::{Finding, Rule};
use crate::git::{Oid, Repo};
use crate::test_id::SourceTest;

/// What is tested and judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    EachCommit,
    /// The net change, as one commit.
    Net,
    /// The commits that make a claim, and those made while a test is open. Nothing is proved.
    Claims,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) reuse: Reuse,
    pub(crate) jobs: usize,
    pub(crate) scope: Scope,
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
    /// The tests that it opens, each with its tree.
    #[serde(skip)]
    pub(crate) opened: Vec<(SourceTest, Oid)>,
    /// The waivers and unlocks that it adds.
    #[serde(skip)]
    pub(crate) added: Vec<Waiver>,
}

pub(crate) fn check(engine: &mut Engine<'_>, range: &Range, options: Options) -> Result<Vec<Entry>> {
    let links = links(engine, range, options.scope)?;
    let (own, test_index) = (options.shard.block(links.len()), TestIndex::new(engine.classifier()));
    let Some(last) = links.last().filter(|_| !own.is_empty()) else { return Ok(Vec::new()) };
    let trials = Trials::new(&links, options);
    let (judged_here, mut outcomes) = match options.scope {
        Scope::Claims => trials.for_claims(engine, &test_index)?,
        _ => trials.for_block(engine, &test_index, own.clone())?,
    };
    let prove_link = |engine: &mut Engine<'_>, &at: &usize| {
        proof(engine, &links[at], &links[at + 1..], &outcomes[&links[at].commit.id], options.reuse)
    };
    let to_prove = Vec::from_iter(own.clone().filter(|_| options.scope != Scope::Claims));
    let mut proofs = engine.in_parallel(options.jobs, &to_prove, prove_link)?.into_iter();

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
        entry.findings =
            [remarks::for_reviewer(engine, link)?, remarks::audited(engine, range, link, options)?].concat();
        if !judged_here.contains(&index) {
            waivers.push(state.pass_over(&test_index, change, message, &mut entry.findings)?);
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
            end: Some(last.commit.tree),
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
        let remarked = std::mem::replace(&mut entry.findings, std::mem::take(&mut judged.findings));
        entry.opened = judged.opened.iter().map(|test| (test.clone(), commit.tree)).collect();
        entry.findings.extend(remarks::failures(&test_index, link, &judged, at_tip)?);
        entry.findings.extend(of_runs);
        entry.findings.extend(remarked);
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
        self.added.clone_from(own);
        self.follow_to_tip(test_index.classifier.repo, trees)
    }

    /// Moves each finding to where its line ends up, which is what a reviewer sees.
    fn follow_to_tip(&mut self, repo: &Repo, [own, tip]: [Oid; 2]) -> Result<()> {
        // An open test is looked up at the tip.
        let mut placed = Vec::from_iter(
            self.findings.iter_mut().filter(|it| it.path.is_some() && it.rule != Rule::TestOpen),
        );
        let deltas = if placed.is_empty() { Vec::new() } else { repo.diff(own, tip)? };
        for finding in &mut placed {
            let (path, line) = place_at_tip(
                repo,
                &deltas,
                finding.path.as_deref().unwrap_or_default().as_ref(),
                finding.line,
            )?;
            (finding.path, finding.line) = (Some(path.to_string_lossy().into_owned()), line);
        }
        Ok(())
    }
}
