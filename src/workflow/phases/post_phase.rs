//! After a phase: its verdict from the log, a report, and its status in the roadmap.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::log::Log;
use super::{Claim, Folder, Phase, Reply, TaskId, caution, fault, fix_plan, now, row};
use crate::finding::Finding;
use crate::store;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Complete,
    NeedsFixes,
    /// Nothing fails, and something is still to be shown.
    InProgress,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::NeedsFixes => "needs-fixes",
            Self::InProgress => "in-progress",
        }
    }
}

/// Ends a report, so that an edit to it shows.
fn signature(text: &str) -> String {
    format!("<!-- git stdd {:.16} -->\n", store::sha256(text))
}

fn history(log: &Log) -> String {
    let mut text =
        "| Timestamp | Plan | Task | Status | Claimed | Commit | Evidence |\n|---|---|---|---|---|---|---|\n"
            .to_owned();
    for line in &log.lines {
        let evidence = line.result.map(|_| line.evidence()).unwrap_or_default();
        text += &row(&[
            &format!("{:.19}", line.text("timestamp")),
            &line.id.plan.to_string(),
            &line.id.task.to_string(),
            line.text("status"),
            line.text("claimed"),
            &format!("{:.8}", line.text("commit")),
            &format!("{evidence} {}", line.text("warning")),
        ]);
    }
    text
}

impl Folder {
    pub(crate) fn post_phase(&self, phase: Phase) -> Result<Reply> {
        let entry = self.roadmap_entry(phase)?.with_context(|| self.no_such_phase(phase))?;
        let log = self.log(phase)?;
        if let Some(unread) = log.unread.first() {
            let line = unread.line.unwrap_or(1);
            bail!("{}:{line}: {}; {}", self.log_file().display(), unread.message, unread.next);
        }
        let results = log.results();
        let with =
            |result| Vec::from_iter(results.values().filter(|it| it.result == Some(result)).map(|it| it.id));
        let (passed, failed, skipped) = (with(Claim::Pass), with(Claim::Fail), with(Claim::Skip));
        let (mut unreported, mut has_unbuilt_plan) = (Vec::new(), false);
        for plan in self.main_plans(phase)? {
            let numbers =
                (1..).zip(plan.tasks()?).filter(|(_, task)| !task.is_checkpoint).map(|(number, _)| number);
            let ids = numbers.map(|task| TaskId { phase, plan: plan.number, task });
            let missing: Vec<TaskId> = ids.filter(|id| !results.contains_key(id)).collect();
            has_unbuilt_plan |= !plan.is_finished && !missing.is_empty();
            unreported.extend(missing);
        }
        let unfinished = |id: &TaskId, what: &str| {
            let TaskId { plan, task, .. } = id;
            let next = format!("once it is done, run `git stdd phases post-task {phase} {plan} {task} pass`");
            fault(format!("{id} {what}"), next)
        };
        let mut findings: Vec<Finding> =
            failed.iter().map(|id| unfinished(id, "failed, and has not passed since")).collect();
        findings.extend(unreported.iter().map(|id| unfinished(id, "is not in the log")));
        let fix_plans = self.open_fix_plans(phase)?;
        findings.extend(fix_plans.iter().map(|plan| fix_plan::unbuilt(phase, plan)));
        if findings.is_empty() && passed.is_empty() {
            findings.push(fault("no task has passed", "plan the phase, and build it"));
        }
        let verdict = match (failed.is_empty(), findings.is_empty()) {
            (false, _) => Verdict::NeedsFixes,
            (true, false) => Verdict::InProgress,
            (true, true) => Verdict::Complete,
        };
        let violations = log.lines.iter().filter(|line| line.result.is_none());
        for line in violations.clone() {
            let message = format!("{} broke the cycle: {}", line.id, line.text("warning"));
            findings.push(caution(message, "review its commits"));
        }

        let counts = [
            ("passed", passed.len()),
            ("failed", failed.len()),
            ("skipped", skipped.len()),
            ("unreported", unreported.len()),
            ("violations", violations.count()),
        ];
        let summary = counts.map(|(what, count)| format!("{count} {what}")).join(", ");
        let report = format!(
            "# Phase {phase} Execution Report\n\nGenerated: {}\n\n## Task Results\n\nThe phase is `{}`: {summary}.\n\n## Execution Log\n\n{}\n",
            now(),
            verdict.name(),
            history(&log)
        );
        let path = self.top(&format!("phase-{phase}-report.md"));
        let mut lines = vec![format!("phase {phase} is {}: {summary}", verdict.name())];
        lines.extend(self.set_aside(&path)?);
        store::write(&self.target(&path)?, (report.clone() + &signature(&report)).as_bytes())?;
        lines.push(format!("wrote {}", path.display()));
        // Work that was done without the log is not undone by its silence.
        let is_reopened = has_unbuilt_plan && !results.is_empty() || !fix_plans.is_empty();
        if verdict == Verdict::InProgress && entry.status == Verdict::Complete.name() && !is_reopened {
            lines.push("the roadmap already calls it complete, and was left so".to_owned());
        } else {
            self.set_status(&entry, verdict.name())?;
        }
        let mut facts = json!({"status": verdict.name(), "report": path.to_string_lossy()});
        counts.into_iter().for_each(|(what, count)| facts[what] = json!(count));
        Ok(Reply { lines, findings, facts })
    }

    /// Moves a report that is not purely ours out of the way, and says where to.
    fn set_aside(&self, path: &Path) -> Result<Option<String>> {
        let is_ours =
            |text: &String| text.rfind("<!--").is_some_and(|at| text[at..] == signature(&text[..at]));
        if self.read(path)?.is_none_or(|text| is_ours(&text)) {
            return Ok(None);
        }
        let mut names = (1..).map(|number| path.with_extension(format!("{number}.md")));
        let free = names.find(|name| self.root.join(name).symlink_metadata().is_err()).unwrap_or_default();
        fs_err::rename(self.root.join(path), self.root.join(&free))?;
        Ok(Some(format!("kept the earlier report as {}", free.display())))
    }
}
