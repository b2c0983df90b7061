//! Whether a phase's plans are fit to be built, and whether they all have been.

use anyhow::Result;
use serde_json::json;

use super::folder::TOP;
use super::plan::Plan;
use super::{Draft, Folder, Phase, Reply, caution, fault, fix_plan, now};
use crate::finding::{Finding, Severity, and_more};
use crate::git::Repo;

const MOST_TASKS: usize = 5;

fn no_plans(phase: Phase) -> Finding {
    fault(format!("phase {phase} has no plans"), format!("run `git stdd phases create-plan {phase} 1`"))
}

/// Checks a plan's tasks. `needs` gives the tags that each must fill in, with the severity of leaving one out.
fn faults_of_tasks(plan: &Plan, needs: &[(&str, Severity)]) -> Vec<Finding> {
    let tasks = match plan.tasks() {
        Ok(tasks) => tasks,
        Err(error) => return vec![fault(error.to_string(), "pair each <task> with a </task>")],
    };
    let mut findings = Vec::new();
    if tasks.is_empty() {
        findings.push(fault("the plan has no <task>", "add one, or delete the plan").at(&plan.path, None));
    }
    for (number, task) in (1..).zip(&tasks).filter(|(_, task)| !task.is_checkpoint) {
        for &(tag, severity) in needs.iter().filter(|(tag, _)| task.get(tag).is_none()) {
            // Some tasks have nothing to test, but not all of a plan's.
            let is_optional =
                tag == "test" && !task.has(tag) && tasks.iter().any(|other| other.get(tag).is_some());
            let how = if task.has(tag) { "has not filled in its" } else { "has no" };
            let finding = fault(format!("task {number} {how} <{tag}>"), "write it in the plan");
            let severity = if is_optional { Severity::Warning } else { severity };
            findings.push(finding.at(&plan.path, Some(task.line)).with_severity(severity));
        }
    }
    findings
}

impl Folder {
    pub(crate) fn validate_plans(&self, phase: Phase) -> Result<Reply> {
        self.phase_folder(phase)?;
        let plans = self.plans(phase)?;
        let mut findings = Vec::from_iter(plans.is_empty().then(|| no_plans(phase)));
        for plan in &plans {
            findings.extend(faults_of_tasks(plan, &[("verify", Severity::Error), ("done", Severity::Error)]));
            match plan.list("depends_on").and(plan.list("must_haves")) {
                Ok(list) if list.is_empty() && !plan.is_fix => {
                    let next = "list them in its front matter";
                    findings.push(fault("the plan has no must_haves", next).at(&plan.path, None));
                }
                Ok(_) => {}
                Err(error) => findings.push(fault(error.to_string(), "mend its front matter")),
            }
            if let Some(extra) = plan.tasks().unwrap_or_default().get(MOST_TASKS) {
                let message = format!("the plan has more than {MOST_TASKS} tasks");
                findings.push(fault(message, "split it in two").at(&plan.path, Some(extra.line)));
            }
        }
        let verdict = if findings.is_empty() { "valid" } else { "not valid" };
        let text = format!("the plans of phase {phase} are {verdict} ({} checked)", plans.len());
        Ok(Reply::new(text, json!({"valid": findings.is_empty()})).with(findings))
    }

    pub(crate) fn pre_execute(&self, repo: &Repo, phase: Phase) -> Result<Reply> {
        let mut findings = Vec::new();
        if !self.has(&self.state_file()) {
            findings.push(fault("there is no STATE.md", "run `git stdd phases init-state`"));
        }
        if self.roadmap_entry(phase)?.is_none() {
            findings.push(fault(self.no_such_phase(phase), "add the phase to the roadmap"));
        }
        let plans = self.plans(phase)?;
        findings.extend(plans.is_empty().then(|| no_plans(phase)));
        let needs = [("test", Severity::Error), ("files", Severity::Warning), ("verify", Severity::Warning)];
        for plan in plans.iter().filter(|plan| !plan.is_finished) {
            findings.extend(faults_of_tasks(plan, &needs));
        }
        if let Some(path) = self.domain_files().pop() {
            for title in self.missing_domain_sections()? {
                findings.push(fault(format!("there is no `## {title}` section"), "add it").at(&path, None));
            }
        } else {
            findings.push(caution("there is no DOMAIN.md", "run `git stdd phases create-domain-model`"));
        }
        if !self.has(&self.top("TEST-STRATEGY.md")) {
            findings.push(caution("there is no TEST-STRATEGY.md", "write down how this project is tested"));
        }
        if self.has(&self.handoff_file()) {
            let next = "read it with `git stdd phases resume`, then delete it";
            findings.push(caution("earlier work left a handoff", next).at(&self.handoff_file(), None));
        }
        let dirty: Vec<_> = repo.uncommitted()?.into_iter().filter(|path| !path.starts_with(TOP)).collect();
        if let Some(first) = dirty.first() {
            let message = format!("{} is not committed{}", first.display(), and_more(dirty.len()));
            findings.push(caution(message, "commit it, so that no task is credited with it"));
        }
        let verdict = if findings.iter().any(Finding::is_error) { "not ready" } else { "ready" };
        Ok(Reply::new(format!("phase {phase} is {verdict}"), json!({})).with(findings))
    }

    pub(crate) fn verify_phase(&self, phase: Phase) -> Result<Reply> {
        let (folder, plans) = (self.phase_folder(phase)?, self.main_plans(phase)?);
        let unfinished = |plan: &Plan| {
            let next = format!("finish it, then run `git stdd phases write-summary {phase} {}`", plan.number);
            fault("the plan has no summary", next).at(&plan.path, None)
        };
        let mut findings: Vec<Finding> =
            plans.iter().filter(|plan| !plan.is_finished).map(unfinished).collect();
        let finished = plans.len() - findings.len();
        let mut text = format!("phase {phase}: {finished} of {} plans have a summary", plans.len());
        findings.extend(plans.is_empty().then(|| no_plans(phase)));
        findings.extend(self.open_fix_plans(phase)?.iter().map(|plan| fix_plan::unbuilt(phase, plan)));
        if findings.is_empty() {
            let record = format!("# Phase {phase} Verification\n\nEvery plan had a summary at {}.\n", now());
            let path = self.document(&folder, &format!("{phase:02}-VERIFICATION.md"));
            text = [vec![text], self.write(&path, &record, &Draft::IF_ABSENT)?.lines].concat().join("\n");
        }
        Ok(Reply::new(text, json!({"complete": findings.is_empty()})).with(findings))
    }
}
