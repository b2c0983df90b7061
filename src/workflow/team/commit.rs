//! A commit answers to the fence of the role that made it, whatever tool made the edits.

use std::path::Path;

use anyhow::Result;

use super::fence::is_record;
use super::task::{self, Card, Gate};
use super::{Role, Team};
use crate::cycle::{MANIFEST, Message};
use crate::finding::{Finding, Rule};
use crate::git::{Delta, Oid, Repo};

pub(crate) const TRAILER: &str = "Hats-Role";

/// Returns the role for a new commit. One that git replays keeps the role that it had.
pub(crate) fn author(repo: &Repo) -> Result<Option<Role>> {
    match Team::around(&repo.root).filter(|team| team.root == repo.root && !repo.is_replaying()) {
        Some(team) => team.own_role(),
        None => Ok(None),
    }
}

/// Judges a change by the roles that its message names. A squash may name several.
pub(crate) fn audit(repo: &Repo, message: &Message, base: Oid, tip: Oid) -> Result<Vec<Finding>> {
    match message.trailers(TRAILER).map(str::parse).collect::<Result<Vec<Role>>>() {
        Ok(roles) => breaches(repo, &roles, base, tip),
        Err(error) => {
            let next = format!(
                "name the role that made it, or say why with `Stdd-Allow: {} COMMIT: REASON`",
                Rule::Fence.name()
            );
            Ok(vec![Finding::new(Rule::Fence, format!("{TRAILER}: {error}"), next)])
        }
    }
}

pub(crate) fn breaches(repo: &Repo, roles: &[Role], base: Oid, tip: Oid) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for delta in if roles.is_empty() { Vec::new() } else { repo.diff(base, tip)? } {
        let paths = [&delta.path].into_iter().chain(delta.is_rename().then_some(&delta.old_path));
        findings.extend(paths.filter_map(|path| crossing(roles, path)));
        if delta.new.is_some() && task::is_card(&delta.path) {
            findings.extend(task_gate(repo, &delta, tip)?.map(|finding| finding.at(&delta.path, None)));
        }
    }
    Ok(findings)
}

fn crossing(roles: &[Role], path: &Path) -> Option<Finding> {
    // Our own commands write these for any role.
    if is_record(path) || path == Path::new(MANIFEST) {
        return None;
    }
    let reasons: Vec<String> = roles.iter().map(|role| role.against_writing(path)).collect::<Option<_>>()?;
    let message =
        format!("the {} role may not write {}: {}", roles.first()?, path.display(), reasons.first()?);
    let next = "leave it out of this commit, for the role that owns it; \
        or say why with the trailer `Stdd-Allow: fence PATH: REASON`";
    Some(Finding::new(Rule::Fence, message, next).at(path, None))
}

fn task_gate(repo: &Repo, delta: &Delta, tip: Oid) -> Result<Option<Finding>> {
    let old = repo.content(delta.old.filter(|_| task::is_card(&delta.old_path)))?.unwrap_or_default();
    let new = repo.content(delta.new)?.unwrap_or_default();
    let [old, new] = [&old, &new].map(|bytes| Card { path: &delta.path, bytes });
    let status = match new.status() {
        Ok(status) => status,
        Err(error) => {
            let next = "set it with `git stdd task status`";
            return Ok(Some(Finding::new(Rule::TaskGate, format!("{error:#}"), next)));
        }
    };
    let document = |name: &str| Ok(repo.read_text(tip, delta.path.with_file_name(name))?.unwrap_or_default());
    Ok(Gate::closed(old.former_status(), status, document)?.map(|gate| match gate {
        // It may well have been in progress between two commits.
        Gate::NeverStarted => Finding::new(
            Rule::TaskUnstarted,
            "no commit shows this task in progress before it was done",
            "commit understanding.md and the status in_progress before the work",
        ),
        Gate::Empty(..) => Finding::new(Rule::TaskGate, gate.reason(), gate.way_forward()),
    }))
}
