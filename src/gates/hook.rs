//! The git hooks. They judge the tree being committed, and leave the rest to `check`.

use anyhow::Result;

use super::Audit;
use super::budget::Budget;
use super::commit::{Blame, Inquiry, State, Step};
use super::noted_tree;
use super::outcomes::{KnownTests, Outcomes, SuiteRun};
use crate::change::Change;
use crate::cycle::{Label, Manifest, Message, Open, Recent, TestIndex};
use crate::engine::{Engine, Reuse, TrialRequest};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Caller, Commit, Oid, Repo};
use crate::runner::{self, Suite};
use crate::test_id::{Selection, SourceTest};

pub(crate) const OFF_SWITCH: &str = ".stdd-off";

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
            (
                noted_tree::or_staged(repo),
                head.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let parents = match head? {
            Some(head) if caller == Caller::Amend => repo.parents(&head)?,
            head => head.into_iter().chain(repo.merge_heads()?).collect(),
        };
        let change = Change::new(&engine.classifier(), repo.unaided_merge(&parents)?, tree?)?;
        Ok(Self {
            test_index: TestIndex::new(engine.classifier()),
            parents,
            is_parent_certain: caller != Caller::Unknown,
            change,
            reuse,
        })
    }

    /// Before and after.
    pub(crate) fn trees(&self) -> (Oid, Oid) {
        (self.change.base, self.change.tip)
    }

    fn parent_trees(&self) -> Vec<Oid> {
        self.parents.iter().map(|parent| parent.tree).collect()
    }

    pub(crate) fn gate(&self, engine: &mut Engine<'_>, blocks: Blocks) -> Result<Verdict> {
        let recent = Recent::at(&self.test_index, self.parents.first(), true)?;
        let (after, mut findings) = self.try_out(engine, &recent.open, blocks == Blocks::AnyFailure)?;
        if blocks == Blocks::Nothing {
            return Ok(Verdict { findings: Vec::new(), summary: after.summary() });
        }
        let parents = if blocks == Blocks::AnyFailure { Vec::new() } else { self.parent_trees() };
        let earlier: Vec<Oid> = recent.open.first().map(|open| open.before).into_iter().collect();
        let inquiry = Inquiry {
            tip: self.change.tip,
            parents: &parents,
            earlier: &earlier,
            loads_again: false,
            reuse: self.reuse,
            is_thorough: false,
        };
        for mut failure in inquiry.failures(engine, &after, &|_| false)? {
            if blocks == Blocks::NewFailures && recent.open.iter().any(|open| open.covers(&failure.id)) {
                failure.blame = Blame::Inherited;
            }
            let mut finding = Step::blame(&self.test_index, self.change.tip, &failure)?;
            if failure.blame == Blame::New {
                finding.next = "make it pass, or leave it out of this commit".to_owned();
            }
            findings.push(finding);
        }
        engine.config.weigh(&mut findings);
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
        let mut state = self.state_before(engine)?;
        let (after, mut findings) = self.try_out(engine, &state.open, false)?;
        findings.extend(audit(engine.repo, &message, self.change.base, self.change.tip)?);
        if message.claims(Label::Refactor) && !after.is_cut {
            state.known_tests = self.known_tests_before(engine, &after)?;
        }
        let (test_index, change, parents) = (&self.test_index, &self.change, self.parent_trees());
        let step = Step {
            test_index,
            commit: None,
            message: &message,
            change,
            parents: &parents,
            base: None,
            after: &after,
            reuse: self.reuse,
        };
        let judged = step.judge(engine, &mut state)?;
        judged.record.keep(engine.repo, change.tip)?;
        let mut findings = step.verdict(engine.config, &judged, findings)?;
        if !self.is_parent_certain {
            leave_to_check(&mut findings);
        }
        Ok(Verdict { findings, summary: judged.summary(&after) })
    }

    /// Runs the suites that the commit can affect. The findings say what could not be run.
    fn try_out(
        &self,
        engine: &mut Engine<'_>,
        open: &[Open],
        everything: bool,
    ) -> Result<(Outcomes, Vec<Finding>)> {
        let mut paths = self.change.paths_that_matter();
        // A merge is new code to each of its parents.
        for parent in self.parents.iter().filter(|_| self.parents.len() > 1).take(1) {
            paths
                .extend(Change::new(&engine.classifier(), parent.tree, self.change.tip)?.paths_that_matter());
        }
        if paths.is_empty() && !everything {
            return Ok(Default::default());
        }
        let mut suites = runner::suites(engine.repo, self.change.tip, &engine.config.suites)?;
        if !everything {
            suites = runner::affected(engine.repo, self.change.tip, &suites, &paths)?;
        }
        let first: Vec<SourceTest> =
            self.change.own_tests().into_iter().chain(open.iter().map(|open| open.test.clone())).collect();
        let budget = engine.config.hook_budget();
        let (after, left_over) =
            Budget { engine, left: budget, reuse: self.reuse }.run(&self.change, &suites, &first)?;
        let mut findings = after.remarks();
        for suite in left_over {
            let message = format!(
                "the rest of {suite} does not fit hook_budget ({} s), and is left to `git stdd check`",
                budget.as_secs()
            );
            findings.push(Finding::new(Rule::LeftToCheck, message, "run `git stdd check` before you push"));
        }
        if findings.is_empty() {
            findings.extend(after.idleness("this commit"));
        }
        Ok((after, findings))
    }

    /// History says which tests may be open; a trial of the parent settles it.
    fn state_before(&self, engine: &mut Engine<'_>) -> Result<State> {
        let mut state = State::default();
        for parent in &self.parents {
            let recent = Recent::at(&self.test_index, Some(parent), true)?;
            let tests = recent.open.iter().chain(&recent.presumed_closed).map(|open| open.test.clone());
            let tests: Vec<SourceTest> = tests.collect();
            let suites = if tests.is_empty() {
                Vec::new()
            } else {
                runner::suites(engine.repo, parent.tree, &engine.config.suites)?
            };
            let mut before = Outcomes::default();
            for suite in &suites {
                let own: Vec<SourceTest> =
                    tests.iter().filter(|test| suite.may_hold(test)).cloned().collect();
                if !own.is_empty() {
                    self.run_parent(engine, suite, parent.tree, Selection::only(own), &mut before)?;
                }
            }
            state.merge(State { known_tests: KnownTests::new(), ..State::from_history(recent, &before) });
        }
        Ok(state)
    }

    fn known_tests_before(&self, engine: &mut Engine<'_>, after: &Outcomes) -> Result<KnownTests> {
        let mut before = Outcomes::default();
        for (run, parent) in
            after.runs.iter().flat_map(|run| self.parents.first().map(|parent| (run, parent)))
        {
            self.run_parent(engine, &run.suite, parent.tree, Selection::All, &mut before)?;
        }
        Ok(before.known_tests(&KnownTests::new()))
    }

    fn run_parent(
        &self,
        engine: &mut Engine<'_>,
        suite: &Suite,
        tree: Oid,
        selection: Selection,
        into: &mut Outcomes,
    ) -> Result<()> {
        let timeout = Some(engine.config.hook_budget());
        let trial = engine.run(TrialRequest {
            suite,
            tree,
            selection: &selection,
            reuse: self.reuse,
            timeout,
            purpose: "before the commit",
        })?;
        into.runs.push(SuiteRun::new(suite, selection, trial));
        Ok(())
    }
}

/// If this is an amend, the findings that compare it with `HEAD` are about the wrong parent.
fn leave_to_check(findings: &mut Vec<Finding>) {
    let doubtful = findings
        .iter_mut()
        .filter(|finding| finding.is_error() && ![Rule::NewFailure, Rule::NoReport].contains(&finding.rule));
    if doubtful.map(|finding| finding.severity = Severity::Warning).count() > 0 {
        let message = "cannot tell whether this commit amends the last one, so its label and locks are left to `git stdd check`";
        findings.push(Finding::new(Rule::LeftToCheck, message, "run `git stdd check`"));
    }
}
