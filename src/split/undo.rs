//! What a split replaced, kept so that it can be put back.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Rule};
use crate::git::{Commit, Oid, Position, Repo};
use crate::store::{self, Derived, Lock};

const MOST_KEPT: usize = 25;
const REASON: &str = "stdd split --undo";

/// Where the branch stood. It lies in a folder that is named after the split's last commit, beside the old index.
#[derive(Serialize, Deserialize)]
struct Record {
    branch: Option<String>,
    head: Option<String>,
    /// Set if the split replaced commits, which are then in a pack there too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rewrite: Option<Rewrite>,
}

#[derive(Serialize, Deserialize)]
struct Rewrite {
    /// The tree that it left staged. `None` if it left the index alone.
    staged: Option<String>,
}

const OLD_COMMITS: &str = "commits.pack";

pub(crate) struct Undone {
    /// The commits that were taken off the branch.
    pub(crate) commits: Vec<Commit>,
    /// Whether others came back in their place.
    pub(crate) was_rewrite: bool,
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
/// `staged` is what the split puts in the index, if anything.
pub(super) fn remember(
    repo: &Repo,
    start: &Position,
    tip: &Commit,
    staged: Option<Oid>,
    rewrites: bool,
) -> Result<PathBuf> {
    store::keep_newest(&folder(repo), MOST_KEPT);
    let own = folder(repo).join(tip.id.to_string());
    if staged.is_some() {
        repo.keep_index(start, tip.tree, &own)?;
    }
    // Only the reflog leads to the old commits now, and that may be off or expire.
    if let Some(old) = start.head.as_ref().filter(|_| rewrites) {
        store::write(&own.join(OLD_COMMITS), &repo.pack(old.id, &[tip.id, tip.tree])?)?;
    }
    let head = start.head.as_ref().map(|head| head.id.to_string());
    let rewrite = rewrites.then(|| Rewrite { staged: staged.map(|it| it.to_string()) });
    Record { branch: start.branch.clone(), head, rewrite }.save(&own.join("record.json"))?;
    Ok(own)
}

/// Returns what was undone, and a note if a remote still has some of it.
pub(crate) fn undo(repo: &Repo) -> Result<(Undone, Vec<Finding>)> {
    let undone = take_back(repo)?;
    let remotes = undone.commits.first().map(|oldest| repo.remote_branches_with(oldest.id)).transpose()?;
    let note = |branch: String| {
        let message = format!("{branch} still has commits of this split");
        Finding::new(Rule::AlreadyPushed, message, "to replace them there, push with --force-with-lease")
    };
    Ok((undone, remotes.into_iter().flatten().map(note).collect()))
}

fn take_back(repo: &Repo) -> Result<Undone> {
    let _turn = take_turn(repo)?;
    repo.refuse_operation_in_progress()?;
    let (settled, now) = (repo.settle_move()?, repo.position()?);
    let kept = |commit: &Commit| folder(repo).join(commit.id.to_string());
    // Whoever repeats an undo that was killed does not mean the split before that one.
    if let Some(tip) = settled.filter(|it| it.reason == REASON).and_then(|it| it.from) {
        let tip = repo.resolve(&tip)?;
        let was_rewrite = kept(&tip).join(OLD_COMMITS).exists();
        store::remove(&kept(&tip))?;
        return Ok(Undone { commits: repo.commits_between(now.head.as_ref(), &tip)?, was_rewrite });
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
    let was_rewrite = record.rewrite.is_some();
    let staged = record.rewrite.map_or(Some(tip.tree.to_string()), |it| it.staged);
    if staged.as_ref().is_some_and(|it| *it != now.staged.to_string()) {
        let cure = staged
            .filter(|it| *it != tip.tree.to_string())
            .map(|tree| format!(" {tree} -- :/"))
            .unwrap_or_default();
        bail!("what was staged since the split would be lost; first unstage it with `git reset{cure}`");
    }
    if let Ok(pack) = std::fs::read(kept(&tip).join(OLD_COMMITS)) {
        repo.unpack(&pack).context("the commits from before the split are damaged, so nothing was changed; `git reflog` may still have them")?;
    }
    let head = record.head.map(|id| repo.resolve(&id)).transpose()?;
    let commits = repo.commits_between(head.as_ref(), &tip)?;
    let index =
        staged.map(|_| repo.kept_index(&kept(&tip), head.as_ref())).transpose().with_context(|| {
            let command = head
                .as_ref()
                .map_or("update-ref -d HEAD".to_owned(), |it| format!("reset {}", it.short_id()));
            format!(
                "the index from before the split is damaged, so nothing was changed; \
             `git {command}` takes the commits back without it"
            )
        })?;
    repo.move_branch(&now, head.as_ref(), index.as_ref(), REASON)?;
    store::remove(&kept(&tip))?;
    Ok(Undone { commits, was_rewrite })
}
