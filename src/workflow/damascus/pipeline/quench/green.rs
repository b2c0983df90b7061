//! The gates that a task passes to be green.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::{LOCK_MARK, LOG, Quench, broken_lock, lock_mark};
use crate::change::{Change, Part};
use crate::cycle::{Policy, Strictness, TestIndex};
use crate::engine::{Reuse, Shard};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::quality::{self, StepStatus};
use crate::gates::{bdd, flaky, mutate};
use crate::store;
use crate::workflow::damascus::pipeline::{Reply, documents, refused, trace};
use crate::workflow::damascus::test_lock::TestLock;

const RUNS: u64 = 3;
const MOST_MUTANTS: usize = 30;

/// The gates that may be waived. The lock and stable green may not.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Gate {
    /// For a task with no test of its own
    Amber,
    Suite,
    BddCheck,
    Static,
    Mutation,
    Trace,
}

/// The text to log if the gate passes, and its findings.
type Verdict = (String, Vec<Finding>);

impl Quench<'_, '_> {
    pub(crate) fn green(mut self, waivers: &[(Gate, String)]) -> Result<Reply> {
        ensure!(
            waivers.iter().all(|(_, reason)| !reason.trim().is_empty()),
            "a waiver needs a reason, as in `--waive mutation=REASON`"
        );
        let waived = |gate: Gate| waivers.iter().find(|(own, _)| *own == gate).map(|(_, reason)| reason);
        let (id, test_index) = (self.task.id.clone(), TestIndex::new(self.engine.classifier()));
        let lock = TestLock::new(test_index.classifier, None)?;
        let amber = lock.read()?;
        if waived(Gate::Amber).is_none() && (self.task.entry("amber").is_none() || amber.is_none()) {
            let next = format!(
                "run `git damascus amber {id}`; or, if its code is written already, ask the user for `--waive amber=REASON`"
            );
            return Ok(refused(format!("the tests of {id} are not locked"), next));
        }
        let (mark, log) = (lock_mark(amber.as_ref())?, self.feature.read(LOG)?.unwrap_or_default());
        let is_ours = self.task.entry("amber").is_some_and(|entry| entry.contains(LOCK_MARK));
        if is_ours && !log.iter().any(|line| line.text.contains(&mark)) {
            let next =
                format!("amend the spec or the task, then run `git damascus amber {id} --amend REASON`");
            return Ok(refused("the tests were locked again with no AMBER-AMEND", next));
        }
        let violations = amber.map(|amber| lock.verify(&amber, true)).transpose()?.unwrap_or_default();
        if !violations.is_empty() {
            return Ok(broken_lock(&violations));
        }

        let whole = self.since_feature_began()?;
        let stability = flaky::stability(self.engine, &whole, RUNS, u64::from(std::process::id()))?;
        if !stability.findings.is_empty() || stability.steady.is_empty() && waived(Gate::Amber).is_none() {
            let none = Finding::new(Rule::Pipeline, "no test of this feature ran", "write one");
            let findings = if stability.findings.is_empty() { vec![none] } else { stability.findings };
            return Ok(self.log(&[("green", "FAILED stable-green".to_owned())])?.with(findings));
        }
        let start =
            self.noted("red", "from").map(|id| self.engine.repo.try_resolve(&id)).transpose()?.flatten();
        let change = Change::new(&test_index.classifier, start.map_or(whole.base, |it| it.tree), self.tree)?;
        let inspection = quality::inspect(self.engine, &change, false)?;
        let mut results = Vec::new();
        for gate in Gate::value_variants() {
            let name = gate.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
            let (result, mut findings) = match (gate, waived(*gate)) {
                (_, Some(reason)) => (format!("WAIVED ({reason})"), Vec::new()),
                (Gate::Amber, _) => continue,
                (Gate::Suite, _) => of_steps(&inspection, &["tests"], &[Rule::TestsFail]),
                (Gate::Static, _) => of_steps(&inspection, &["lint", "types"], &[Rule::Lint, Rule::Types]),
                (Gate::BddCheck, _) => {
                    let bindings = bdd::check(&self.feature.root, &[], Some((self.engine, self.tree)))?;
                    let result = if bindings.features.is_empty() { "no features" } else { "ok" };
                    // An idle scenario in a file that this feature has not touched is no fault of the task's.
                    let is_own = |it: &Finding| {
                        whole.files.iter().any(|file| it.path.as_deref() == file.delta.path.to_str())
                    };
                    let (own, older): (Vec<_>, Vec<_>) = bindings.findings.into_iter().partition(is_own);
                    (
                        if older.is_empty() {
                            result.to_owned()
                        } else {
                            format!("ok ({} older unbound)", older.len())
                        },
                        own,
                    )
                }
                (Gate::Mutation, _) => self.mutation(&change)?,
                (Gate::Trace, _) => self.trace()?,
            };
            let policy = Policy::in_trees(self.engine.config, test_index.classifier, &[self.tree]);
            findings = policy.with_strictness(Strictness::Advisory).finish(findings)?;
            findings.retain(Finding::is_error);
            if !findings.is_empty() {
                for finding in &mut findings {
                    finding.next += &format!("; or, with the user's leave, `--waive {name}=REASON`");
                }
                return Ok(self.log(&[("green", format!("FAILED {name}"))])?.with(findings));
            }
            results.push(format!("{name}: {result}"));
        }
        let stable =
            if stability.steady.is_empty() { "not run".to_owned() } else { format!("{RUNS}/{RUNS}") };
        let step = self.log(&[
            ("green", format!("diff {} · stable-green {stable}", self.size(&change)?)),
            ("gates", results.join(" · ")),
        ])?;
        self.tick()?;
        Ok(step)
    }

    fn mutation(&mut self, change: &Change) -> Result<Verdict> {
        let options = mutate::Options {
            shard: Shard::WHOLE,
            reuse: Reuse::Any,
            jobs: 1,
            most: Some(MOST_MUTANTS),
            budget: Some(Duration::from_secs(300)),
        };
        let mut score = mutate::mutate(self.engine, change, &options)?;
        let (killed, survived) = score.killed_and_unnoticed();
        score.findings.retain(|finding| finding.rule.broader() == Rule::Survived);
        let tried = killed + survived;
        let result = if tried == 0 { "not run".to_owned() } else { format!("{killed} of {tried} killed") };
        Ok((result, score.findings))
    }

    /// Traces this task's requirements, or all of them if it is the last task.
    fn trace(&mut self) -> Result<Verdict> {
        let mut required = documents::requirements(self.feature)?;
        let is_last = self.others.iter().all(|other| other.is_green());
        required.retain(|it| is_last || documents::names(&self.task.text, &it.id));
        if required.is_empty() {
            return Ok(("not run".to_owned(), Vec::new()));
        }
        let (traced, findings) = trace(self.engine, self.feature, self.tree, required)?;
        Ok((format!("{} traced", traced.len()), findings))
    }

    fn size(&self, change: &Change) -> Result<String> {
        let (mut added, mut removed) = (0, 0);
        for file in change.files.iter().filter(|file| file.kind != Part::Other) {
            for hunk in file.line_hunks(self.engine.repo)? {
                (added, removed) = (added + hunk.new.len(), removed + hunk.old.len());
            }
        }
        Ok(format!("+{added}/−{removed}"))
    }

    /// Ticks the task's box in tasks.md, and keeps every other byte.
    fn tick(&self) -> Result<()> {
        let file = fs_err::canonicalize(self.feature.root.join(self.feature.path("tasks.md")))?;
        let ticked = self.task.ticked_in(&fs_err::read(&file)?);
        if self.task.is_ticked { Ok(()) } else { store::write(&file, &ticked) }
    }
}

/// Makes one gate's verdict of some steps of `quality`. Each of their failures is an error.
fn of_steps(inspection: &quality::Inspection, names: &[&str], rules: &[Rule]) -> Verdict {
    let ran =
        inspection.steps.iter().any(|step| names.contains(&step.name) && step.status == StepStatus::Passed);
    let failed = inspection.findings.iter().filter(|finding| rules.contains(&finding.rule));
    let standing = match names.iter().find(|name| inspection.missed.contains(name)) {
        _ if !ran => "not run".to_owned(),
        Some(name) => format!("in part ({name} not run)"),
        None => "ok".to_owned(),
    };
    (standing, failed.map(|it| it.clone().with_severity(Severity::Error)).collect())
}
