//! Testing the commits of a branch with some fixes folded in, and telling their faults from those that were there.

use anyhow::Result;

use super::{Absorption, Fix};
use crate::engine::{Engine, Reuse};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::Audit;
use crate::git::{Commit, Oid};
use crate::split::Options;
use crate::split::series::{Reached, Series};
use crate::split::verify::FALSE_LABELS;

pub(super) struct Trial {
    reuse: Reuse,
    audit: Audit,
    jobs: usize,
}

#[derive(Default)]
pub(super) struct Passed {
    /// The new tree of each commit that changes, and what its tests did.
    pub(super) steps: Vec<(Oid, String)>,
    pub(super) remarks: Vec<Finding>,
}

impl Trial {
    pub(super) fn new(options: &Options) -> Self {
        Self { reuse: options.reuse, audit: options.audit, jobs: options.jobs }
    }

    /// The inner error says what the fixes harm.
    pub(super) fn run(
        &self,
        engine: &mut Engine<'_>,
        plan: &Absorption,
        fixes: &[Fix],
    ) -> Result<Result<Passed, String>> {
        let trees = match plan.trees(engine.repo, &plan.placed(fixes))? {
            Ok(trees) => trees,
            Err(commit) => return Ok(Err(format!("it does not fit the files of {}", plan.name(commit)))),
        };
        let old = &plan.branch.commits[plan.branch.commits.len() - trees.len()..];
        let new = self.judge(engine, old, &Vec::from_iter(trees.iter().map(|(_, tree)| *tree)))?;
        let is_fault = |it: &&Finding| it.is_error() || FALSE_LABELS.contains(&it.rule);
        let before = match new.iter().any(|step| step.findings.iter().any(|it| is_fault(&it))) {
            true => self.judge(engine, old, &Vec::from_iter(old.iter().map(|commit| commit.tree)))?,
            false => Vec::new(),
        };
        let mut passed = Passed::default();
        for (at, (step, (number, tree))) in new.into_iter().zip(trees).enumerate() {
            let is_last = at + 1 == old.len();
            for fault in step.findings.iter().filter(is_fault) {
                let is_old =
                    before[at].findings.iter().any(|it| it.rule == fault.rule && it.test == fault.test);
                // That nothing could be tested before either is no evidence for the fixes.
                if !is_old || is_last && [Rule::NoReport, Rule::NoEvidence].contains(&fault.rule) {
                    return Ok(Err(format!("with it, in {}, {}", plan.name(number), fault.message)));
                }
                let message = format!("as before, in {}, {}", plan.name(number), fault.message);
                passed.remarks.push(Finding {
                    message,
                    severity: Severity::Note,
                    rule: Rule::InheritedFailure,
                    ..fault.clone()
                });
            }
            let is_doubt = |it: &Finding| is_last && [Rule::NoTests, Rule::Inconclusive].contains(&it.rule);
            passed.remarks.extend(step.findings.into_iter().filter(is_doubt));
            passed.steps.push((tree, step.summary));
        }
        Ok(Ok(passed))
    }

    /// Judges the commits as if they had these trees.
    fn judge(&self, engine: &mut Engine<'_>, commits: &[Commit], trees: &[Oid]) -> Result<Vec<Reached>> {
        let (repo, mut steps) = (engine.repo, Vec::<Reached>::new());
        let parent = repo.parents(&commits[0])?.pop();
        let series = Series::new(engine, repo.tree_of(parent.as_ref())?, trees, self.reuse)?;
        let start = series.start(engine, parent.as_ref())?;
        series.run_ahead(engine, trees, self.jobs)?;
        for (commit, &tree) in commits.iter().zip(trees) {
            let from = steps.last().map_or(&start, |last| &last.point);
            let mut step = series.step(engine, from, tree, &commit.message)?;
            step.findings.extend((self.audit)(
                repo,
                &crate::cycle::Message::new(&commit.message),
                from.tree,
                tree,
            )?);
            steps.push(step);
        }
        Ok(steps)
    }
}
