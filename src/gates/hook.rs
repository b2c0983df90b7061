//! The git hooks. They judge the tree being committed, and leave the rest to `check`.

use anyhow::Result;

use super::Audit;
use super::commit::{CommitGate, State};
use crate::change::{Change, Part};
use crate::cycle::{Label, Linter, Lookback, MANIFEST, Manifest, Message, Open, Recent, TestIndex};
use crate::engine::{Baseline, Blame, Conditions, Engine, Failure, KnownTests, Plan, Reuse, TreeResults};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Caller, Commit, Oid, Repo, in_hook, noted_tree};
use crate::test_id::{SourceTest, TestId};

pub(crate) const OFF_SWITCH: &str = ".stdd-off";

/// Git gives the pre-commit hook no message, so alone it cannot know a red.
const WIRE_FOR_RED: &str = ". A `red:` needs the commit-msg hook: run `git stdd init`, or call \
    `git stdd commit-msg \"$1\"` from yours and give `gate` the flag --allow-red";

/// Which failing tests block in `gate`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocks {
    NewFailures,
    AnyFailure,
    /// `commit-msg` will judge them, by the label.
    Nothing,
}

pub(crate) struct Verdict {
    pub(crate) findings: Vec<Finding>,
    /// What was run and seen, on one line.
    pub(crate) summary: String,
}

/// The commit that git is about to make.
pub(crate) struct Pending<'p> {
    test_index: TestIndex<'p>,
    parents: Vec<Commit>,
    is_parent_certain: bool,
    change: Change,
    reuse: Reuse,
}

pub(crate) fn is_suspended(repo: &Repo) -> bool {
    repo.root.join(OFF_SWITCH).exists()
}

impl<'p> Pending<'p> {
    pub(crate) fn read(engine: &Engine<'p>, reuse: Reuse) -> Result<Self> {
        let (repo, caller) = (engine.repo, Caller::find());
        let (tree, head) = std::thread::scope(|scope| {
            let head = scope.spawn(|| repo.head());
            let tree = noted_tree::or_staged(repo);
            (tree, head.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let parents = match head? {
            Some(head) if caller == Caller::Amend => repo.parents(&head)?,
            head => head.into_iter().chain(repo.merge_heads()?).collect(),
        };
        let change = Change::new(&engine.classifier(), repo.unaided_merge(&parents)?, tree?)?;
        let test_index = TestIndex::new(engine.classifier());
        Ok(Self { test_index, parents, is_parent_certain: caller != Caller::Unknown, change, reuse })
    }

    /// The trees before and after the commit.
    pub(crate) fn trees(&self) -> (Oid, Oid) {
        (self.change.base, self.change.tip)
    }

    fn parent_trees(&self) -> Vec<Oid> {
        self.parents.iter().map(|parent| parent.tree).collect()
    }

    /// Runs the tests and reports their failures. The caller applies the policy to the findings.
    pub(crate) fn gate(&self, engine: &mut Engine<'_>, blocks: Blocks) -> Result<Verdict> {
        // A message that the linter refuses should cost no run of the tests.
        if blocks == Blocks::Nothing && in_hook() && Linter::find(&engine.repo.root).is_some() {
            return Ok(Verdict {
                findings: Vec::new(),
                summary: "the tests wait for the message".to_owned(),
            });
        }
        let recent = Recent::at(&self.test_index, self.parents.first(), Lookback::ByRecords)?;
        let (after, mut findings) = self.try_out(engine, &recent.open, blocks == Blocks::AnyFailure)?;
        if blocks == Blocks::Nothing {
            return Ok(Verdict { findings: Vec::new(), summary: after.summary() });
        }
        let parents = if blocks == Blocks::AnyFailure { Vec::new() } else { self.parent_trees() };
        let earlier = recent.open.first().map(|open| open.before);
        let baseline = Baseline { earlier, ..Baseline::new(Some(&self.change), &parents, self.reuse) };
        let is_open =
            |id: &TestId| blocks == Blocks::NewFailures && recent.open.iter().any(|open| open.covers(id));
        let mut failures = engine.compare(&after, &baseline, &is_open)?;
        let open = after.failures().filter(|(id, _)| is_open(id) && failures.iter().all(|it| it.id != **id));
        let open =
            open.map(|(id, it)| Failure { id: id.clone(), result: it.clone(), blame: Blame::Inherited });
        failures.extend(open.collect::<Vec<_>>());
        let may_be_red = blocks == Blocks::NewFailures
            && in_hook()
            && noted_tree::merged_heads().is_empty()
            && self.change.edits(Part::Test).next().is_some();
        for failure in failures {
            let mut finding = failure.finding(&self.test_index, self.change.tip)?;
            if failure.blame == Blame::New {
                finding.next = "make it pass, or leave it out of this commit".to_owned();
                finding.next += if may_be_red { WIRE_FOR_RED } else { "" };
            }
            findings.push(finding);
        }
        Ok(Verdict { findings, summary: after.summary() })
    }

    pub(crate) fn commit_msg(
        &self,
        engine: &mut Engine<'_>,
        mut message: Message,
        audit: Audit,
    ) -> Result<Verdict> {
        Manifest::in_tree(engine.repo, self.change.tip)?;
        if self.parents.len() > 1 {
            message.label = Label::Other;
        }
        message.is_exact_revert =
            self.change.is_exact_revert(&self.test_index.classifier, self.parents.first(), &message.text)?;
        let mut state = self.state_before(engine)?;
        let (after, mut findings) = self.try_out(engine, &state.open, false)?;
        findings.extend(audit(engine.repo, &message, self.change.base, self.change.tip)?);
        if let Some(parent) =
            self.parents.first().filter(|_| message.claims(Label::Refactor) && !after.is_cut)
        {
            let before = self.run_parent(engine, parent, &Plan::whole(after.suites()))?;
            state.known_tests = before.known_tests(&KnownTests::new());
        }
        let (test_index, change, parents) = (&self.test_index, &self.change, self.parent_trees());
        let gate = CommitGate {
            test_index,
            commit: None,
            message: &message,
            change,
            parents: &parents,
            base: None,
            end: None,
            after: &after,
            reuse: self.reuse,
        };
        let judged = gate.judge(engine, &mut state)?;
        judged.record.keep(engine.repo, change.tip)?;
        let mut findings = gate.verdict(engine.config, &judged, findings)?;
        self.point_to_unstaged_unlocks(engine.repo, &mut findings)?;
        if !self.is_parent_certain {
            leave_to_check(&mut findings);
        }
        Ok(Verdict { findings, summary: judged.summary(&after) })
    }

    /// `unlock` writes the manifest, which `git commit -a` leaves out for as long as it is untracked.
    fn point_to_unstaged_unlocks(&self, repo: &Repo, findings: &mut [Finding]) -> Result<()> {
        let staged = Manifest::in_tree(repo, self.change.tip)?;
        let unlocks = staged.waivers_in(&Manifest::in_checkout(&repo.root).unwrap_or_default());
        for finding in findings.iter_mut().filter(|it| unlocks.iter().any(|waiver| waiver.covers(it, true))) {
            finding.next = format!("its unlock is not staged; run `git add {MANIFEST}`, and commit again");
        }
        Ok(())
    }

    /// Runs the suites that the commit can affect. The findings say what could not be run.
    fn try_out(
        &self,
        engine: &mut Engine<'_>,
        open: &[Open],
        everything: bool,
    ) -> Result<(TreeResults, Vec<Finding>)> {
        let tip = self.change.tip;
        let (mut paths, mut documents) = self.change.paths_and_documents();
        // A merge is new code to each of its parents.
        if let [first, _, ..] = &self.parents[..] {
            let merged = Change::new(&engine.classifier(), first.tree, tip)?.paths_and_documents();
            paths.extend(merged.0);
            documents.extend(merged.1);
        }
        // A lone suite that runs anyway spares the search for what names the documents.
        if !documents.is_empty() && !everything && (paths.is_empty() || engine.suites(tip)?.len() > 1) {
            paths.extend(engine.classifier().named_among(tip, &documents)?);
        }
        if paths.is_empty() && !everything {
            return Ok(Default::default());
        }
        let suites = if everything { engine.suites(tip)? } else { engine.suites_affected(tip, &paths)? };
        let first: Vec<SourceTest> =
            self.change.own_tests().into_iter().chain(open.iter().map(|open| open.test.clone())).collect();
        let (after, left_over) = engine.run_within_budget(&self.change, &suites, &first, self.reuse)?;
        let mut findings = [after.remarks(), left_over].concat();
        if findings.is_empty() {
            findings.extend(after.idleness("this commit"));
        }
        Ok((after, findings))
    }

    /// Finds the open tests, by running on each parent those that history says may be open.
    fn state_before(&self, engine: &mut Engine<'_>) -> Result<State> {
        let mut state = State::default();
        for parent in &self.parents {
            let recent = Recent::at(&self.test_index, Some(parent), Lookback::ByRecords)?;
            let tests = recent.open.iter().chain(&recent.presumed_closed).map(|open| open.test.clone());
            let tests: Vec<SourceTest> = tests.collect();
            let suites = if tests.is_empty() { Vec::new() } else { engine.suites(parent.tree)? };
            let before = self.run_parent(engine, parent, &Plan::only(&suites, &tests))?;
            state.merge(State { known_tests: KnownTests::new(), ..State::from_history(recent, &before) });
        }
        Ok(state)
    }

    fn run_parent(&self, engine: &mut Engine<'_>, parent: &Commit, plan: &Plan) -> Result<TreeResults> {
        let conditions = Conditions::new("before the commit", self.reuse).within(engine.config.hook_budget());
        engine.run(parent.tree, plan, conditions)
    }
}

/// Lowers to warnings the errors that come from comparing with `HEAD`, which is the wrong parent in an amend.
fn leave_to_check(findings: &mut Vec<Finding>) {
    for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::TestChanged) {
        finding.next += "; if this amends the commit that froze it, which cannot be seen from here, run \
            `git reset --soft HEAD~` and commit again";
    }
    let certain = [Rule::NewFailure, Rule::NoReport, Rule::NoEvidence, Rule::TestChanged];
    let doubtful =
        findings.iter_mut().filter(|finding| finding.is_error() && !certain.contains(&finding.rule));
    if doubtful.map(|finding| finding.severity = Severity::Warning).count() > 0 {
        let message =
            "cannot tell whether this commit amends the last one, so its label is left to `git stdd check`";
        findings.push(Finding::new(Rule::LeftToCheck, message, "run `git stdd check`"));
    }
}
