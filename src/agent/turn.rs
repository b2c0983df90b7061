//! Where an agent's work began, so that it answers for that work and for nobody else's.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::session::Session;
use crate::change::Span;
use crate::git::{Commit, Oid, Repo};

const MOST_COMMITS: usize = 100;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Turn {
    /// The state of the files before the work that is still to be proven.
    start: Option<Mark>,
    /// The tree that needs no second look.
    settled: Option<String>,
    /// When the turn began, until it ends.
    began: Option<DateTime<Utc>>,
    is_unproven: bool,
    pub(super) blocks: u8,
}

#[derive(Serialize, Deserialize)]
struct Mark {
    head: Option<String>,
    tree: String,
    time: DateTime<Utc>,
}

impl Mark {
    fn new(repo: &Repo, tree: Oid) -> Result<Self> {
        let head = repo.head()?.map(|head| head.id.to_string());
        Ok(Self { head, tree: tree.to_string(), time: Utc::now() })
    }
}

impl Turn {
    /// Marks the files as they are now, since what changed between turns is the user's doing.
    pub(super) fn mark_start(&mut self, session: &Session<'_>) {
        // A turn that was cut short goes on, if it has written anything.
        let is_under_way = self.began.is_some_and(|began| session.writers_since(began.into()).0);
        if is_under_way || self.blocks > 0 || !session.project.may_run() {
            return;
        }
        let now =
            session.project.with_engine(|engine| Mark::new(engine.repo, engine.repo.working_tree()?)).ok();
        self.settled = now.as_ref().map(|now| now.tree.clone());
        self.is_unproven &=
            self.start.as_ref().zip(now.as_ref()).is_some_and(|(start, now)| start.head == now.head);
        if !self.is_unproven {
            self.start = now;
        }
    }

    pub(super) fn begin(&mut self, session: &Session<'_>) {
        self.mark_start(session);
        // The clock that stamps files lags a little.
        self.began.get_or_insert(Utc::now() - TimeDelta::milliseconds(10));
    }

    /// Returns the agent's work since the mark, or `None` if nothing has changed or somebody else changed it.
    pub(super) fn work(&self, repo: &Repo, session: &Session<'_>) -> Result<Option<Span>> {
        let (head, tip) = (repo.head()?, repo.working_tree()?);
        let committed = repo.tree_of(head.as_ref())?;
        // A tool that we do not hear of may have written, so silence alone excuses nobody.
        let (has_written, have_others) =
            self.began.map_or((true, false), |began| session.writers_since(began.into()));
        let since =
            self.start.as_ref().and_then(|start| Some((start, own_commits(repo, head.as_ref(), start)?)));
        let span = match since {
            _ if !has_written && have_others => return Ok(None),
            // To put the user's edits away is no work.
            Some((_, (_, 0))) if tip == committed => return Ok(None),
            Some((start, (first, _))) => {
                let (marked, before) = (repo.oid(start.tree.as_bytes())?, repo.tree_of(first.as_ref())?);
                // The marked tree is gone if the cache folder was cleaned meanwhile.
                Span::of_work(if repo.still_has(before, marked) { marked } else { before }, tip, first, head)
            }
            None if !has_written => return Ok(None),
            None => Span::of_work(committed, tip, None, None),
        };
        Ok(Some(span).filter(|span| span.base != tip && self.settled != Some(tip.to_string())))
    }

    /// Records that the work was examined. Unproven work is examined again when the agent next changes something.
    pub(super) fn settle(&mut self, repo: &Repo, work: &Span, is_proven: bool) -> Result<()> {
        (self.settled, self.is_unproven) = (Some(work.tip.to_string()), !is_proven);
        if is_proven {
            self.start = Some(Mark::new(repo, work.tip)?);
        }
        Ok(())
    }

    pub(super) fn end(&mut self) {
        (self.began, self.blocks) = (None, 0);
    }
}

/// Finds the last commit from before the mark, and counts those made or amended since.
/// Returns `None` after a checkout, a pull or a merge.
fn own_commits(repo: &Repo, head: Option<&Commit>, mark: &Mark) -> Option<(Option<Commit>, usize)> {
    let then = mark.head.as_ref().and_then(|id| repo.commit(repo.oid(id.as_bytes()).ok()?).ok());
    let known: Vec<Oid> =
        then.iter().flat_map(|then| repo.first_parents(then).take(MOST_COMMITS)).map(|it| it.id).collect();
    let mut count = 0;
    for commit in head.iter().flat_map(|head| repo.first_parents(head)) {
        if known.first() == Some(&commit.id) || count > 0 && known.contains(&commit.id) {
            return Some((Some(commit), count));
        } else if commit.parents.len() > 1 || commit.time < mark.time.timestamp() || count == MOST_COMMITS {
            return None;
        }
        count += 1;
    }
    (known.len() <= 1).then_some((None, count))
}
