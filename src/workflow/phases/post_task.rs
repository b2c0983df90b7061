//! After a task: its claim is put to the tests and to the history check, and what they show is logged.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use super::fix_plan::BUILT;
use super::log::VIOLATION;
use super::{Claim, Folder, Reply, TaskId, caution};
use crate::change::Change;
use crate::config::{Config, Mode, Planning, SuiteSettings};
use crate::engine::{Engine, Reuse, Shard};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::history::{self, Options, Range};
use crate::gates::quality::{self, Step, StepStatus};
use crate::git::{Commit, Repo};
use crate::workflow::team;
use crate::{process, runner};

const FAILURES_BEFORE_FIX_PLAN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Cycle {
    Kept,
    Broken,
    NotChecked,
}

struct Verdict {
    result: Claim,
    ran: Vec<Step>,
    commands: Vec<String>,
    cycle: Cycle,
    findings: Vec<Finding>,
    /// Breaches of the cycle. They are kept apart, since `tddMode` decides their severity.
    violations: Vec<Finding>,
    /// The tasks of the fix plan that it builds.
    fixes: Vec<String>,
}

impl Verdict {
    fn untested(result: Claim) -> Self {
        Self {
            result,
            ran: Vec::new(),
            commands: Vec::new(),
            cycle: Cycle::NotChecked,
            findings: Vec::new(),
            violations: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// Runs the tests and the type checker, as `quality` would.
    fn of_tests(
        repo: &Repo,
        config: &Config,
        range: &Range,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Self> {
        let mut config = config.clone();
        (config.quality.lint, config.quality.coverage) = (Some(String::new()), Some(String::new()));
        let mut engine = Engine::new(repo, &config, progress);
        let change = Change::new(&engine.classifier(), repo.tree_of(range.base.as_ref())?, range.tip.tree)?;
        let inspection = quality::inspect(&mut engine, &change, false)?;
        let (commands, mut ran) = (inspection.commands(), inspection.steps);
        ran.retain(|step| step.name == "tests" || step.name == "types" && step.status != StepStatus::NotRun);
        let passes =
            ran.iter().filter(|step| step.name == "tests").all(|step| step.status == StepStatus::Passed);
        let severity = |step: &Step| if step.name == "tests" { Severity::Error } else { Severity::Warning };
        let findings =
            ran.iter().filter_map(|step| Some(step.finding.clone()?.with_severity(severity(step)))).collect();
        Ok(Self { ran, commands, findings, ..Self::untested(if passes { Claim::Pass } else { Claim::Fail }) })
    }

    /// Checks the task's commits. Whatever `check --strict` refuses breaks the cycle, except a mended failure.
    fn add_cycle(&mut self, engine: &mut Engine<'_>, range: &Range) -> Result<()> {
        let audit = team::commit::audit;
        let options = Options {
            reuse: Reuse::Any,
            jobs: 1,
            scope: history::Scope::EachCommit,
            shard: Shard::WHOLE,
            audit,
        };
        let entries = match history::check(engine, range, options) {
            Err(error) if !process::interrupted() => {
                let message = format!("the cycle could not be checked: {error:#}");
                let next = "run `git stdd check` on the task's commits";
                self.violations.push(Finding::new(Rule::Inconclusive, message, next));
                return Ok(());
            }
            entries => entries?,
        };
        let findings = entries.into_iter().flat_map(|entry| entry.findings);
        for finding in findings.filter(|it| it.severity != Severity::Note && it.rule != Rule::MendedFailure) {
            if !finding.is_error() {
                self.findings.push(finding);
            } else if [Rule::NewFailure, Rule::TestOpen].contains(&finding.rule) {
                // A test command may run only some files, and the check runs all.
                self.result = Claim::Fail;
                self.findings.push(finding);
            } else {
                self.violations.push(finding);
            }
        }
        self.cycle = if self.violations.is_empty() { Cycle::Kept } else { Cycle::Broken };
        Ok(())
    }
}

impl Folder {
    pub(crate) fn post_task(
        &self,
        repo: &Repo,
        id: TaskId,
        claim: Claim,
        named: Option<&str>,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Reply> {
        let ((_, scope), log) = (self.task(id)?, self.log(id.phase)?);
        let tip =
            named.or((claim == Claim::Pass).then_some("HEAD")).map(|name| repo.resolve(name)).transpose()?;
        let config = Config::load(&self.root)?;
        let is_strict = Planning::load(&self.root)?.hooks.is_tdd_strict()? || config.mode == Mode::Strict;
        let verdict = match &tip {
            Some(tip) if claim == Claim::Pass => {
                let (range, has_work) = self.commits_of(repo, id, &scope, &log, tip)?;
                let dirty = repo.uncommitted()?.into_iter().find(|path| scope.holds(path));
                if let Some(path) = dirty.filter(|_| named.is_none() || !has_work) {
                    let command = format!("git stdd phases commit-task {} {} {}", id.phase, id.plan, id.task);
                    bail!(
                        "{} is not committed, and only commits are tested; run `{command}` first",
                        path.display()
                    );
                }
                let mut verdict = self.judge(repo, config, &range, progress)?;
                verdict.fixes = self.fixes_built(repo, id, tip)?;
                if !has_work {
                    let message = format!("no commit since the last task changes the <files> of {id}");
                    let next = "name the task's last commit, or correct the plan";
                    verdict.findings.push(caution(message, next));
                }
                verdict
            }
            _ => Verdict::untested(claim),
        };
        let mut reply = self.conclude(id, claim, tip.as_ref(), verdict, is_strict)?;
        reply.findings.extend(log.unread.into_iter().map(|finding| finding.with_severity(Severity::Warning)));
        Ok(reply)
    }

    fn judge(
        &self,
        repo: &Repo,
        mut config: Config,
        range: &Range,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Verdict> {
        let mut verdict = Verdict::of_tests(repo, &config, range, progress)?;
        if verdict.result == Claim::Pass {
            if runner::suites(repo, range.tip.tree, &config.suites)?.is_empty() {
                let command =
                    Planning::load(&self.root)?.gates.test_command.map(|it| it.replace("{file}", ""));
                config.suites.push(SuiteSettings { command, ..SuiteSettings::default() });
            }
            config.mode = Mode::Strict;
            verdict.add_cycle(&mut Engine::new(repo, &config, progress), range)?;
        }
        Ok(verdict)
    }

    fn conclude(
        &self,
        id: TaskId,
        claim: Claim,
        tip: Option<&Commit>,
        verdict: Verdict,
        is_strict: bool,
    ) -> Result<Reply> {
        let Verdict { result, ran, commands, cycle, mut findings, violations, fixes } = verdict;
        let commit = tip.map(|tip| tip.id.to_string());
        let mut facts = json!({"status": result.name(), "claimed": claim.name(), "commit": commit, "ran": ran,
            "commands": commands, "cycle": cycle, BUILT: fixes});
        if let Some(types) = findings.iter().find(|finding| finding.rule == Rule::Types) {
            facts["warning"] = json!(types.message.lines().next());
        }
        let is_refused = is_strict && result == Claim::Pass && !violations.is_empty();
        let mut lines = vec![match result {
            _ if is_refused => format!("{id}: not logged, since the cycle must be kept in strict mode"),
            Claim::Fail if claim == Claim::Pass => format!("{id}: logged as fail, though pass was claimed"),
            _ => format!("{id}: logged as {}", result.name()),
        }];
        lines.extend(ran.iter().map(|step| format!("  {:7}{}", step.name, super::one_line(&step.detail))));
        match cycle {
            Cycle::Kept => lines.push("  cycle  kept".to_owned()),
            Cycle::Broken => lines.push("  cycle  broken".to_owned()),
            Cycle::NotChecked => {}
        }
        if is_refused {
            facts["status"] = json!(VIOLATION);
        } else {
            if let Some(first) = violations.first().filter(|_| cycle == Cycle::Broken) {
                let warning = format!("{}: {}", first.rule.name(), first.message);
                self.record(id, json!({"status": VIOLATION, "commit": commit, "warning": warning}))?;
            }
            self.record(id, facts.clone())?;
            if self.has(&self.state_file()) {
                self.update_state()?;
            }
        }
        let failures = self.log(id.phase)?.failures_in_a_row(id);
        if result == Claim::Fail && failures >= FAILURES_BEFORE_FIX_PLAN {
            lines.push(format!(
                "it has failed {failures} times; step back with `git stdd phases create-fix-plan {} {}`",
                id.phase, id.plan
            ));
        }
        facts["failures"] = json!(failures);
        let severity = if is_strict { Severity::Error } else { Severity::Warning };
        findings.extend(violations.into_iter().map(|finding| finding.with_severity(severity)));
        Ok(Reply { lines, findings, facts })
    }
}
