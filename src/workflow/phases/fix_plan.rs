//! Whether a fix plan has been built. It shares its number, and its tasks' results, with the plan that it mends.

use std::path::Path;

use anyhow::Result;

use super::folder::TOP;
use super::log::Line;
use super::plan::{Plan, Task};
use super::task_range::WINDOW;
use super::{Claim, Folder, Phase, TaskId, fault};
use crate::finding::Finding;
use crate::git::{Commit, Repo};
use crate::store;

/// The key under which a pass lists the fix plan's tasks that it built.
pub(super) const BUILT: &str = "fixes";

/// Names a task in the log, so that a later fix plan in the same file is not taken for the one that was built.
fn mark(task: &Task) -> String {
    format!(
        "{:.12}",
        store::sha256(super::one_line(&format!("{} {}", task.name(), task.get("test").unwrap_or_default())))
    )
}

pub(super) fn unbuilt(phase: Phase, plan: &Plan) -> Finding {
    let next = format!(
        "build it, and run `git stdd phases post-task {phase} {0} 1 pass`; or, if it was built or dropped, say so in {phase:02}-{0:02}-FIX-SUMMARY.md",
        plan.number
    );
    fault("nothing shows that this fix plan was built", next).at(&plan.path, None)
}

impl Folder {
    /// Whether each of a fix plan's tasks is in a pass of the plan that it mends.
    pub(super) fn is_built(&self, phase: Phase, fix: &Plan) -> Result<bool> {
        let log = self.log(phase)?;
        let passes = log.lines.iter().filter(|it| it.id.plan == fix.number && it.result == Some(Claim::Pass));
        let (ours, others): (Vec<&Line>, Vec<&Line>) = passes.partition(|line| line.texts(BUILT).is_some());
        let built: Vec<&str> = ours.iter().filter_map(|line| line.texts(BUILT)).flatten().collect();
        let mut tasks = fix.tasks().unwrap_or_default();
        tasks.retain(|task| !task.is_checkpoint);
        // Other tools' lines do not say what was built. One whose commit has the fix plan came after it.
        let follows = |line: &&Line| {
            let has_plan = || {
                let repo = Repo::open(&self.root)?;
                repo.entry(repo.resolve(line.text("commit"))?.tree, &fix.path)
            };
            line.text("commit").len() >= 7 && has_plan().is_ok_and(|entry| entry.is_some())
        };
        Ok(!tasks.is_empty() && tasks.iter().all(|task| built.contains(&&*mark(task)))
            || others.last().is_some_and(follows))
    }

    /// The marks of the fix plan's tasks whose files have changed since it was committed, and since the last pass.
    pub(super) fn fixes_built(&self, repo: &Repo, id: TaskId, tip: &Commit) -> Result<Vec<String>> {
        let Some(fix) = self.plans(id.phase)?.into_iter().find(|it| it.is_fix && it.number == id.plan) else {
            return Ok(Vec::new());
        };
        let log = self.log(id.phase)?;
        let has_plan =
            |commit: &Commit| repo.entry(commit.tree, &fix.path).is_ok_and(|entry| entry.is_some());
        let is_new =
            |commit: &Commit| !log.has_pass_at(commit, |_| true) && has_plan(commit) == has_plan(tip);
        let mut changed = Vec::new();
        for commit in repo.first_parents(tip).take(WINDOW).take_while(is_new) {
            // The oldest commit of a shallow clone has no parent to compare with.
            let Ok(base) = repo.parent_tree(&commit) else { break };
            changed.extend(repo.diff(base, commit.tree)?.into_iter().map(|delta| delta.path));
        }
        changed.retain(|path| !path.starts_with(Path::new(TOP)));
        let is_built = |task: &&Task| {
            let scope = self.scope(task.files());
            changed.iter().any(|path| scope.is_empty() || scope.holds(path))
        };
        Ok(fix.tasks()?.iter().filter(is_built).map(mark).collect())
    }

    /// The phase's fix plans that have not been built. No plan is read where there is none, since hooks call this.
    pub(super) fn open_fix_plans(&self, phase: Phase) -> Result<Vec<Plan>> {
        let is_fix =
            |path: &std::path::PathBuf| path.to_string_lossy().to_lowercase().ends_with("fix-plan.md");
        let plans = if self.phase_files(phase)?.iter().any(is_fix) { self.plans(phase)? } else { Vec::new() };
        Ok(plans.into_iter().filter(|plan| plan.is_fix && !plan.is_finished).collect())
    }

    /// The status to show for a phase that a document gives this one.
    pub(super) fn standing(&self, phase: Phase, written: &str) -> Result<String> {
        let is_open =
            super::roadmap::status_named(written) == "complete" && !self.open_fix_plans(phase)?.is_empty();
        Ok(if is_open { "in-progress" } else { written }.to_owned())
    }
}
