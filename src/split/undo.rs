//! What a split replaced, kept so that it can be put back.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Rule};
use crate::git::{Commit, Position, Repo};
use crate::store::{self, Derived, Lock};

const MOST_KEPT: usize = 25;
const REASON: &str = "stdd split --undo";

/// Where the branch stood. It lies in a folder that is named after the split's last commit, beside the old index.
#[derive(Serialize, Deserialize)]
struct Record {
    branch: Option<String>,
    head: Option<String>,
}

impl Derived for Record {
    const VERSION: u32 = 1;
    const IS_DURABLE: bool = true;
}

fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("splits")
}

/// Takes the lock that is needed to write or remove a record.
pub(super) fn take_turn(repo: &Repo) -> Result<Lock> {
    Lock::take(&folder(repo).with_extension("lock"))
}

/// Keeps the branch and the index as they were before a split, and returns the folder that holds them.
pub(super) fn remember(repo: &Repo, start: &Position, tip: &Commit) -> Result<PathBuf> {
    store::keep_newest(&folder(repo), MOST_KEPT);
    let own = folder(repo).join(tip.id.to_string());
    repo.keep_index(start, tip.tree, &own)?;
    let head = start.head.as_ref().map(|head| head.id.to_string());
    Record { branch: start.branch.clone(), head }.save(&own.join("record.json"))?;
    Ok(own)
}

/// Returns the commits that were taken off the branch, and a note if a remote still has some.
pub(crate) fn undo(repo: &Repo) -> Result<(Vec<Commit>, Vec<Finding>)> {
    let undone = take_back(repo)?;
    let remotes = undone.first().map(|oldest| repo.remote_branches_with(oldest.id)).transpose()?;
    let note = |branch: String| {
        let message = format!("{branch} still has commits of this split");
        Finding::new(Rule::AlreadyPushed, message, "to replace them there, push with --force-with-lease")
    };
    Ok((undone, remotes.into_iter().flatten().map(note).collect()))
}

fn take_back(repo: &Repo) -> Result<Vec<Commit>> {
    let _turn = take_turn(repo)?;
    repo.refuse_operation_in_progress()?;
    let (settled, now) = (repo.settle_move()?, repo.position()?);
    let kept = |commit: &Commit| folder(repo).join(commit.id.to_string());
    // Whoever repeats an undo that was killed does not mean the split before that one.
    if let Some(tip) = settled.filter(|it| it.reason == REASON).and_then(|it| it.from) {
        let tip = repo.resolve(&tip)?;
        store::remove(&kept(&tip))?;
        return repo.commits_between(now.head.as_ref(), &tip);
    }
    let load = |commit: &Commit| Record::load(&kept(commit).join("record.json"));
    let ours = |commit: Commit| Some((load(&commit).filter(|it| it.branch == now.branch)?, commit));
    let mut found = now.head.iter().flat_map(|head| repo.first_parents(head)).take(1000).enumerate();
    let (record, tip) = match found.find_map(|(later, commit)| Some((later, ours(commit)?))) {
        None => bail!("there is no split to undo on this branch"),
        Some((0, split)) => split,
        Some((later, (_, tip))) => bail!(
            "{later} later commit{} would be lost; to give that up, first run `git reset {}`",
            if later == 1 { "" } else { "s" },
            tip.short_id()
        ),
    };
    if now.staged != tip.tree {
        bail!("what was staged since the split would be lost; first unstage it with `git reset`");
    }
    let head = record.head.map(|id| repo.resolve(&id)).transpose()?;
    let undone = repo.commits_between(head.as_ref(), &tip)?;
    let index = repo.kept_index(&kept(&tip), head.as_ref()).with_context(|| {
        let command =
            head.as_ref().map_or("update-ref -d HEAD".to_owned(), |it| format!("reset {}", it.short_id()));
        format!(
            "the index from before the split is damaged, so nothing was changed; \
             `git {command}` takes the commits back without it"
        )
    })?;
    repo.move_branch(&now, head.as_ref(), Some(&index), REASON)?;
    store::remove(&kept(&tip))?;
    Ok(undone)
}
