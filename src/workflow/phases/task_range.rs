//! Which commits are a task's. No subject has to name it.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::log::Log;
use super::plan::Scope;
use super::{Folder, Phase, TaskId};
use crate::cycle::{Label, Message};
use crate::gates::history::Range;
use crate::git::{Commit, Repo};

/// How far back a task's first commit is looked for.
pub(super) const WINDOW: usize = 50;

fn label(commit: &Commit) -> Label {
    Message::new(&commit.message).label
}

fn is_step(commit: &Commit) -> bool {
    matches!(label(commit), Label::Red | Label::Green | Label::Refactor)
}

/// The phase and the plan in a subject such as `feat(01-02): …`.
fn named_plan(commit: &Commit) -> Option<(Phase, u32)> {
    static SCOPE: LazyLock<Regex> = crate::pattern!(r"^\w+\(([\d.]+)-(\d+)\)");
    let found = SCOPE.captures(commit.subject())?;
    found[1].parse().ok().zip(found[2].parse().ok())
}

impl Folder {
    /// The task's commits up to `tip`, and whether any changes its files. They come after the plan was committed
    /// and after the last task passed; where neither is known, they are the latest cycle.
    pub(super) fn commits_of(
        &self,
        repo: &Repo,
        id: TaskId,
        scope: &Scope,
        log: &Log,
        tip: &Commit,
    ) -> Result<(Range, bool)> {
        let plan = self.plan(id.phase, id.plan)?.path;
        let has_plan = |tree| repo.entry(tree, &plan).is_ok_and(|entry| entry.is_some());
        let has_passed = |commit: &Commit| log.has_pass_at(commit, |other| other != id);
        let is_earlier = |commit: &Commit| {
            let adds_plan = has_plan(commit.tree) && !repo.parent_tree(commit).is_ok_and(has_plan);
            // `git add -A` in the middle of a cycle adds the plan too.
            adds_plan && !is_step(commit) || has_passed(commit)
        };
        let mut window: Vec<Commit> = repo.first_parents(tip).take(WINDOW).collect();
        let bound = window.iter().skip(1).position(is_earlier);
        window.truncate(bound.map_or(WINDOW, |at| at + 1));

        let touches = |commit: &Commit| -> Result<bool> {
            // The oldest commit of a shallow clone has no parent to compare with.
            let Ok(base) = repo.parent_tree(commit) else { return Ok(false) };
            let deltas = repo.diff(base, commit.tree)?;
            Ok(deltas.iter().any(|it| scope.holds(&it.path) || scope.holds(&it.old_path)))
        };
        let (mut oldest, mut is_over, mut has_cycle) = (0, false, false);
        for (at, commit) in window.iter().enumerate() {
            // The latest cycle starts after the green before it, or at its red.
            let is_red = label(commit) == Label::Red;
            is_over |= has_cycle && label(commit) == Label::Green;
            is_over |= at > 0 && !is_red && label(&window[at - 1]) == Label::Red;
            is_over |= !has_cycle && label(commit) == Label::Other && at == 0;
            has_cycle |= is_red || label(commit) == Label::Green;
            let is_own = match named_plan(commit) {
                Some(named) => named == (id.phase, id.plan),
                None if bound.is_none() && (is_over || !is_step(commit)) => false,
                None => is_step(commit) && scope.is_empty() || touches(commit)?,
            };
            oldest = if is_own { at } else { oldest };
        }
        let mut has_work = scope.is_empty();
        for commit in &window[..=oldest] {
            has_work = has_work || touches(commit)?;
        }
        let base = repo.parents(&window[oldest])?.into_iter().next();
        // Tasks share files, and what led up to another's pass is that one's work.
        Ok((Range::since(base, tip.clone(), id.to_string()), has_work && !has_passed(tip)))
    }
}
