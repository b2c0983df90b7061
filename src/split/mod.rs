//! Planning and making commits from one big diff, or from a branch whose commits are no use as they are.

mod absorb;
mod apply;
mod branch;
mod caution;
mod cut;
mod evidence;
mod facts;
mod group;
mod lineage;
mod old_message;
mod outcome;
mod past;
mod plan;
mod scopes;
mod series;
mod subject;
mod undo;
mod verify;
mod version;
mod wording;
mod work;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use same_file::Handle;

pub(crate) use self::absorb::Absorption;
use self::apply::{Landing, Origin, Staging, Verified};
use self::branch::Branch;
use self::evidence::{Effort, Evidence};
use self::facts::Facts;
use self::group::Followers;
use self::outcome::CommitView;
pub(crate) use self::outcome::{HunkView, Outcome, Progress};
use self::past::Past;
use self::scopes::Scopes;
pub(crate) use self::undo::undo;
use self::wording::Phases;
use self::work::Work;
use crate::change::PathClassifier;
use crate::cycle::{Linter, Policy};
use crate::engine::{Engine, Reuse};
use crate::finding::Finding;
use crate::gates::Audit;
use crate::git::{Commit, Oid, Position, Repo};
use crate::{limit, process, store};

/// What is to be split.
#[derive(Clone, Copy)]
pub(crate) enum Input<'i> {
    Worktree,
    Staged,
    Range(&'i str),
}

pub(crate) struct Options {
    pub(crate) tdd: bool,
    pub(crate) applies: bool,
    pub(crate) jobs: usize,
    pub(crate) reuse: Reuse,
    /// Our commit hooks are on in this clone, so what they would refuse is refused.
    pub(crate) is_gated: bool,
    /// A key and a value for every new commit.
    pub(crate) trailer: Option<(&'static str, &'static str)>,
    pub(crate) audit: Audit,
}

/// The work, and the commits that are planned for it.
pub(crate) struct Split {
    start: Position,
    /// `None` for uncommitted work.
    branch: Option<Branch>,
    past: Past,
    work: Work,
    facts: Vec<Facts>,
    evidence: Evidence,
    scopes: Scopes,
    phases: Phases,
    planned: Vec<Planned>,
    followers: Followers,
    /// Somebody else has grouped the pieces.
    is_adopted: bool,
    cautions: Vec<Finding>,
    /// The ids that the files of the plan had while they were empty.
    ignored: Vec<String>,
}

#[derive(Clone)]
struct Planned {
    /// A message of our own wording is written anew whenever the pieces change.
    message: String,
    wording: Wording,
    pieces: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wording {
    Ours,
    Theirs,
}

/// Where the branch stands, once a move that was killed has been settled.
fn settled_position(repo: &Repo) -> Result<Position> {
    repo.refuse_operation_in_progress()?;
    repo.settle_move()?;
    repo.position()
}

fn read_work(classifier: &PathClassifier<'_>, base: Oid, tip: Oid) -> Result<(Work, Vec<Facts>)> {
    let mut facts = Vec::new();
    let work = Work::read(classifier, base, tip, |file, cut| facts.push(Facts::of(file, cut)))?;
    Ok((work, facts))
}

impl Split {
    /// Plans commits, and runs no test. The file that the plan is read from or printed to is no part of the work.
    pub(crate) fn plan(
        engine: &mut Engine<'_>,
        input: Input<'_>,
        plan_file: Option<&Path>,
        reuse: Reuse,
    ) -> Result<Self> {
        let (repo, classifier, start) = (engine.repo, engine.classifier(), settled_position(engine.repo)?);
        let (branch, mut tip) = match input {
            Input::Worktree => (None, repo.working_tree()?),
            Input::Staged => (None, start.staged),
            Input::Range(name) => {
                let branch = Branch::named(repo, name)?;
                let tip = repo.tree_of(branch.commits.last().or(branch.base.as_ref()))?;
                (Some(branch), tip)
            }
        };
        let ignored = if branch.is_none() {
            leave_out_plan(&classifier, start.staged, &mut tip, plan_file)?
        } else {
            Vec::new()
        };
        let parent = branch.as_ref().map_or(&start.head, |it| &it.base).as_ref();
        let (work, facts) = read_work(&classifier, repo.tree_of(parent)?, tip)?;
        let (past, cautions) = match branch.as_ref().map(|it| &it.commits[..]) {
            None => (Past::default(), caution::cautions(repo, &work, start.staged)?),
            Some(commits) if !facts.is_empty() => {
                (Past::read(repo, commits, &work, &facts)?, branch::already_pushed(repo, &commits[0])?)
            }
            Some(_) => Default::default(),
        };
        let mut split = Self {
            // Settings that are of no use for running tests are no reason not to plan.
            evidence: Evidence::gather(engine, &work, &facts, Effort::Stored, reuse).unwrap_or_default(),
            scopes: Scopes::read(repo, parent)?,
            phases: if Linter::find(&repo.root).is_some() { Phases::AfterAType } else { Phases::Alone },
            cautions: Policy::new(engine.config).finish(cautions)?,
            planned: Vec::new(),
            followers: Followers::default(),
            is_adopted: false,
            start,
            branch,
            past,
            work,
            facts,
            ignored,
        };
        split.group();
        Ok(split)
    }

    /// Runs the changed tests to see what they run and need, and plans again.
    pub(crate) fn study(&mut self, engine: &mut Engine<'_>, reuse: Reuse) -> Result<()> {
        self.evidence = Evidence::gather(engine, &self.work, &self.facts, Effort::Run, reuse)?;
        self.group();
        Ok(())
    }

    fn group(&mut self) {
        let (groups, followers) = group::group(&self.work, &self.facts, &self.evidence, &self.past);
        let unworded = |pieces| Planned { message: String::new(), wording: Wording::Ours, pieces };
        (self.planned, self.followers) = (groups.into_iter().map(unworded).collect(), followers);
    }

    /// The commit that the new ones stand on.
    fn parent(&self) -> Option<&Commit> {
        self.branch.as_ref().map_or(&self.start.head, |it| &it.base).as_ref()
    }

    fn commits(&self) -> Vec<Planned> {
        let placed = self.followers.place(self.planned.iter().map(|commit| &commit.pieces[..]));
        self.planned.iter().zip(placed).map(|(commit, pieces)| self.worded(commit, pieces)).collect()
    }

    /// The tree after each of these commits.
    fn prefixes(&self, repo: &Repo, commits: &[Planned]) -> Result<Vec<Oid>> {
        let prefix =
            |count: usize| self.work.tree(repo, commits[..count].iter().flat_map(|it| it.pieces.clone()));
        (1..=commits.len()).map(prefix).collect()
    }

    pub(crate) fn hunks(&self) -> Vec<HunkView> {
        HunkView::all(&self.work, &self.facts)
    }

    /// Before and after all of the work.
    pub(crate) fn ends(&self) -> (Oid, Oid) {
        (self.work.base, self.work.tip)
    }

    /// Opens the plan in git's editor, adopts the result, and returns where that is kept.
    pub(crate) fn edit(&mut self, repo: &Repo, may_resume: bool) -> Result<PathBuf> {
        let path = repo.git_path("STDD_SPLIT_PLAN")?;
        let stamp = format!("# This is for the work from {} to {}.", self.work.base, self.work.tip);
        // Somebody began a list for the same work, and has not given it up.
        let is_draft = |list: String| {
            list.contains(&stamp)
                && list.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#'))
        };
        if !may_resume || !std::fs::read_to_string(&path).is_ok_and(is_draft) {
            let list = plan::as_list(&self.commits(), &self.hunks());
            store::write(&path, format!("{list}{stamp}\n").as_bytes())?;
        }
        process::edit(&repo.sequence_editor()?, &path)?;
        self.adopt(&limit::DOCUMENT.read(&path)?, &path).map(|()| path)
    }

    /// Takes the plan from `file` in place of ours. A commit that was left as it was is still ours to reword.
    pub(crate) fn adopt(&mut self, written: &[u8], file: &Path) -> Result<()> {
        let mut theirs = plan::read(written, &self.hunks(), &self.ignored)
            .with_context(|| format!("cannot use the plan in {}", file.display()))?;
        let ours = self.commits();
        for commit in &mut theirs {
            commit.pieces.sort_unstable();
            let is_same = |it: &Planned| {
                it.wording == Wording::Ours && it.message == commit.message && it.pieces == commit.pieces
            };
            if ours.iter().any(is_same) {
                commit.wording = Wording::Ours;
            }
        }
        (self.planned, self.followers, self.is_adopted) = (theirs, Followers::default(), true);
        Ok(())
    }

    pub(crate) fn cautions(&self) -> &[Finding] {
        &self.cautions
    }

    pub(crate) fn untested(&self) -> Outcome {
        let commits =
            self.commits().iter().map(|it| CommitView::new(&self.work, &it.message, &it.pieces)).collect();
        let has_reach = (!self.is_adopted).then_some(!self.evidence.tests.is_empty());
        Outcome { commits, findings: self.cautions.clone(), has_reach, ..Outcome::default() }
    }

    fn landing(&self, options: &Options) -> Landing<'_> {
        let (staging, trailer) =
            if self.branch.is_some() { (Staging::Kept, None) } else { (Staging::Replaced, options.trailer) };
        Landing { start: &self.start, parent: self.parent(), staging, trailer }
    }

    /// Tests every commit and then, if asked to, makes them.
    pub(crate) fn carry_out(&mut self, engine: &mut Engine<'_>, options: &Options) -> Result<Outcome> {
        let mut cautions = self.cautions.clone();
        if self.planned.is_empty() {
            return Ok(self.untested());
        } else if options.applies && !caution::allow_applying(engine, &mut cautions)?
            || cautions.iter().any(Finding::is_error)
        {
            return Ok(Outcome { findings: cautions, ..self.untested() });
        } else if let Some(refusal) = self.try_messages(engine, options)? {
            return Ok(Outcome { findings: [vec![refusal], cautions].concat(), ..self.untested() });
        } else if !self.is_adopted {
            self.study(engine, options.reuse)?;
        }
        let (tested, findings) = verify::verify(engine, self, options)?;
        if findings.iter().any(Finding::is_error) {
            return Ok(Outcome { findings: [findings, cautions].concat(), ..self.untested() });
        }
        let view = |it: &verify::Tested| CommitView {
            summary: Some(it.summary.clone()),
            ..CommitView::new(&self.work, &it.message, &it.pieces)
        };
        let (commits, findings) = (tested.iter().map(view).collect(), [cautions, findings].concat());
        let mut outcome = Outcome { commits, findings, progress: Progress::Tested, ..self.untested() };
        if options.applies {
            let later = self.branch.iter().flat_map(|it| &it.later);
            let later = later.map(|old| Verified {
                message: old.message.clone(),
                tree: old.tree,
                origin: Origin::Old(old.clone()),
            });
            let commits = Vec::from_iter(tested.into_iter().map(|it| self.verified(it)).chain(later));
            self.landing(options).apply(engine, &commits, &mut outcome)?;
        }
        Ok(outcome)
    }

    /// An old commit that comes out the same is kept, with its date and its signature.
    fn verified(&self, verify::Tested { message, pieces, tree, .. }: verify::Tested) -> Verified {
        let mut old = self.branch.iter().flat_map(|it| &it.commits);
        let same = old.find(|old| old.tree == tree && old.message.trim() == message.trim());
        let origin =
            same.cloned().map_or_else(|| Origin::New(self.past.author(&pieces).cloned()), Origin::Old);
        Verified { message, tree, origin }
    }
}

/// Takes the untracked file that the plan is read from or printed to out of `tip`. Returns the ids that it had while it was empty.
fn leave_out_plan(
    classifier: &PathClassifier<'_>,
    staged: Oid,
    tip: &mut Oid,
    plan_file: Option<&Path>,
) -> Result<Vec<String>> {
    let streams = [Handle::stdout(), Handle::stdin()].into_iter();
    let own: Vec<Handle> =
        streams.chain(plan_file.filter(|it| it.is_file()).map(Handle::from_path)).flatten().collect();
    let is_plan = |path: &Path| {
        path.is_file() && !path.is_symlink() && Handle::from_path(path).is_ok_and(|it| own.contains(&it))
    };
    let (repo, mut ignored) = (classifier.repo, Vec::new());
    for delta in repo.diff(staged, *tip)? {
        if delta.old.is_none() && is_plan(&repo.root.join(&delta.path)) {
            *tip = repo.edit_tree(*tip, &[(delta.path.clone(), None)].into())?;
            ignored.push(work::id_while_empty(classifier, delta)?);
        }
    }
    Ok(ignored)
}
