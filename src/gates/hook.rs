//! The git hooks. They judge the tree being committed, and leave the rest to `check`.

use anyhow::Result;

use super::Audit;
use super::budget::Budget;
use super::commit::{Blame, Inquiry, State, Step};
use super::noted_tree;
use super::outcomes::{Outcomes, Roster, SuiteRun};
use crate::change::Change;
use crate::cycle::{Catalog, Label, Manifest, Message, Open, Recent};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Caller, Commit, Oid, Repo};
use crate::runner::{self, Suite};
use crate::test_id::{Selection, SourceTest};
use crate::trial::{Lab, Order, Reuse};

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
    catalog: Catalog<'p>,
    parents: Vec<Commit>,
    is_parent_certain: bool,
    change: Change,
    reuse: Reuse,
}

pub(crate) fn is_suspended(repo: &Repo) -> bool {
    repo.root.join(OFF_SWITCH).exists()
}

impl<'p> Pending<'p> {
    pub(crate) fn read(lab: &Lab<'p>, reuse: Reuse) -> Result<Self> {
        let (repo, caller) = (lab.repo, Caller::find());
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
        let change = Change::new(&lab.sorter(), repo.unaided_merge(&parents)?, tree?)?;
        Ok(Self {
            catalog: Catalog::new(lab.sorter()),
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

    pub(crate) fn gate(&self, lab: &mut Lab<'_>, blocks: Blocks) -> Result<Verdict> {
        let recent = Recent::at(&self.catalog, self.parents.first(), true)?;
        let (after, mut findings) = self.try_out(lab, &recent.open, blocks == Blocks::AnyFailure)?;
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
        for mut failure in inquiry.failures(lab, &after, &|_| false)? {
            if blocks == Blocks::NewFailures && recent.open.iter().any(|open| open.covers(&failure.id)) {
                failure.blame = Blame::Inherited;
            }
            let mut finding = Step::blame(&self.catalog, self.change.tip, &failure)?;
            if failure.blame == Blame::New {
                finding.next = "make it pass, or leave it out of this commit".to_owned();
            }
            findings.push(finding);
        }
        lab.config.weigh(&mut findings);
        Ok(Verdict { findings, summary: after.summary() })
    }

    pub(crate) fn commit_msg(
        &self,
        lab: &mut Lab<'_>,
        mut message: Message,
        audit: Audit,
    ) -> Result<Verdict> {
        Manifest::in_tree(lab.repo, self.change.tip)?;
        if self.parents.len() > 1 {
            message.label = Label::Other;
        }
        let mut state = self.state_before(lab)?;
        let (after, mut findings) = self.try_out(lab, &state.open, false)?;
        findings.extend(audit(lab.repo, &message, self.change.base, self.change.tip)?);
        if message.claims(Label::Refactor) && !after.is_cut {
            state.roster = self.roster_before(lab, &after)?;
        }
        let (catalog, change, parents) = (&self.catalog, &self.change, self.parent_trees());
        let step = Step {
            catalog,
            commit: None,
            message: &message,
            change,
            parents: &parents,
            base: None,
            after: &after,
            reuse: self.reuse,
        };
        let judged = step.judge(lab, &mut state)?;
        judged.record.keep(lab.repo, change.tip)?;
        let mut findings = step.verdict(lab.config, &judged, findings)?;
        if !self.is_parent_certain {
            leave_to_check(&mut findings);
        }
        Ok(Verdict { findings, summary: judged.summary(&after) })
    }

    /// Runs the suites that the commit can affect. The findings say what could not be run.
    fn try_out(
        &self,
        lab: &mut Lab<'_>,
        open: &[Open],
        everything: bool,
    ) -> Result<(Outcomes, Vec<Finding>)> {
        let mut paths = self.change.paths_that_matter();
        // A merge is new code to each of its parents.
        for parent in self.parents.iter().filter(|_| self.parents.len() > 1).take(1) {
            paths.extend(Change::new(&lab.sorter(), parent.tree, self.change.tip)?.paths_that_matter());
        }
        if paths.is_empty() && !everything {
            return Ok(Default::default());
        }
        let mut suites = runner::suites(lab.repo, self.change.tip, &lab.config.suites)?;
        if !everything {
            suites = runner::affected(lab.repo, self.change.tip, &suites, &paths)?;
        }
        let first: Vec<SourceTest> =
            self.change.own_tests().into_iter().chain(open.iter().map(|open| open.test.clone())).collect();
        let budget = lab.config.hook_budget();
        let (after, left_over) =
            Budget { lab, left: budget, reuse: self.reuse }.run(&self.change, &suites, &first)?;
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
    fn state_before(&self, lab: &mut Lab<'_>) -> Result<State> {
        let mut state = State::default();
        for parent in &self.parents {
            let recent = Recent::at(&self.catalog, Some(parent), true)?;
            let tests = recent.open.iter().chain(&recent.presumed_closed).map(|open| open.test.clone());
            let tests: Vec<SourceTest> = tests.collect();
            let suites = if tests.is_empty() {
                Vec::new()
            } else {
                runner::suites(lab.repo, parent.tree, &lab.config.suites)?
            };
            let mut before = Outcomes::default();
            for suite in &suites {
                let own: Vec<SourceTest> =
                    tests.iter().filter(|test| suite.may_hold(test)).cloned().collect();
                if !own.is_empty() {
                    self.run_parent(lab, suite, parent.tree, Selection::only(own), &mut before)?;
                }
            }
            state.merge(State { roster: Roster::new(), ..State::from_history(recent, &before) });
        }
        Ok(state)
    }

    fn roster_before(&self, lab: &mut Lab<'_>, after: &Outcomes) -> Result<Roster> {
        let mut before = Outcomes::default();
        for (run, parent) in
            after.runs.iter().flat_map(|run| self.parents.first().map(|parent| (run, parent)))
        {
            self.run_parent(lab, &run.suite, parent.tree, Selection::All, &mut before)?;
        }
        Ok(before.roster(&Roster::new()))
    }

    fn run_parent(
        &self,
        lab: &mut Lab<'_>,
        suite: &Suite,
        tree: Oid,
        selection: Selection,
        into: &mut Outcomes,
    ) -> Result<()> {
        let timeout = Some(lab.config.hook_budget());
        let trial = lab.run(Order {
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
