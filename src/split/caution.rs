//! What the commits would leave out, though the user may expect it in them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::work::Work;
use crate::cycle::Policy;
use crate::engine::Engine;
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Entry, Oid, Repo};

pub(super) fn cautions(repo: &Repo, work: &Work, staged: Oid) -> Result<Vec<Finding>> {
    let later = repo.diff(staged, work.tip)?;
    let later: HashMap<&Path, Option<Entry>> = later.iter().map(|it| (&*it.old_path, it.new)).collect();
    let mut findings = Vec::new();
    for delta in repo.diff(work.base, staged)? {
        if let Some(&working) = later.get(&*delta.path)
            && is_lost(repo, delta.old, delta.new, working)?
        {
            let message = "this has staged changes that the working files lack, so no commit would hold them";
            let next = "to keep them, first run `git stdd split --staged --apply`; to give them up, `git add` the file";
            findings.push(Finding::new(Rule::StagedOnly, message, next).at(&delta.path, None));
        }
    }
    for path in repo.untracked_secrets()? {
        let message = "this untracked file looks like a secret, so it is left out";
        let next = "add it to .gitignore; if it belongs in a commit, `git add` it";
        findings.push(Finding::new(Rule::SecretFile, message, next).at(&path, None));
    }
    Ok(findings)
}

/// Whether the branch may move. Only that replaces the index, so it makes an error of what only the index has.
pub(super) fn allow_applying(engine: &Engine<'_>, cautions: &mut Vec<Finding>) -> Result<bool> {
    for lost in cautions.iter_mut().filter(|it| it.rule == Rule::StagedOnly) {
        lost.severity = Severity::Error;
    }
    *cautions = Policy::new(engine.config).finish(std::mem::take(cautions))?;
    if cautions.iter().any(Finding::is_error) {
        Ok(false)
    } else {
        engine.repo.require_identity().map(|()| true)
    }
}

/// Whether the working version of a file lacks something that its staged version brought.
fn is_lost(
    repo: &Repo,
    committed: Option<Entry>,
    staged: Option<Entry>,
    working: Option<Entry>,
) -> Result<bool> {
    let Some(staged) = staged.filter(|_| working != committed) else { return Ok(working == committed) };
    let has_its_mode = |entry: Option<Entry>| entry.is_some_and(|it| it.mode == staged.mode);
    if !staged.is_file() {
        return Ok(working != Some(staged));
    } else if committed.is_some() && !has_its_mode(committed) && !has_its_mode(working) {
        return Ok(true);
    }
    let others = [repo.content(committed)?, repo.content(working)?];
    let kept: HashSet<&[u8]> =
        others.iter().flatten().flat_map(|it| it.lines()).map(|it| it.trim()).collect();
    let staged = repo.blob(staged.oid)?;
    Ok(staged.lines().map(|it| it.trim()).any(|line| !line.is_empty() && !kept.contains(line)))
}
