//! Planning and making commits from one big diff.

mod apply;
mod caution;
mod cut;
mod facts;
mod group;
mod plan;
mod scopes;
mod series;
mod subject;
mod undo;
mod verify;
mod version;
mod work;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use same_file::Handle;
use serde::Serialize;

use self::apply::Applied;
use self::cut::Cut;
use self::facts::Facts;
use self::group::Followers;
use self::scopes::Scopes;
pub(crate) use self::undo::undo;
use self::work::Work;
use crate::change::PathClassifier;
use crate::config::Config;
use crate::cycle::Policy;
use crate::engine::{Engine, Reuse};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Oid, Position, Repo};
use crate::{limit, process, redact, store};

pub(crate) struct Options {
    pub(crate) tdd: bool,
    pub(crate) applies: bool,
    pub(crate) jobs: usize,
    pub(crate) reuse: Reuse,
    /// Our commit hooks are on in this clone, so what they would refuse is refused.
    pub(crate) is_gated: bool,
    /// A key and a value for every commit.
    pub(crate) trailer: Option<(&'static str, &'static str)>,
}

/// The work, and the commits that are planned for it.
pub(crate) struct Split {
    start: Position,
    work: Work,
    facts: Vec<Facts>,
    scopes: Scopes,
    planned: Vec<Planned>,
    followers: Followers,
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

#[derive(Serialize)]
pub(crate) struct HunkView {
    pub(crate) id: String,
    path: String,
    /// In the new version, counted from 1.
    line: Option<usize>,
    kind: &'static str,
    name: String,
    diff: String,
}

#[derive(Serialize)]
pub(crate) struct CommitView {
    pub(crate) message: String,
    pub(crate) hunks: Vec<String>,
    /// What was run and seen, once it has been tested.
    pub(crate) summary: Option<String>,
    /// Its id, once it has been made.
    pub(crate) commit: Option<String>,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) commits: Vec<CommitView>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) is_verified: bool,
    pub(crate) is_applied: bool,
}

/// A commit that has been shown to pass.
struct Verified {
    message: String,
    pieces: Vec<usize>,
    tree: Oid,
    summary: String,
}

impl HunkView {
    pub(crate) fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let what = if self.kind == "lines" { self.name.as_str() } else { self.kind };
        format!("{}{line} {what}", self.path).trim_end().to_owned()
    }
}

impl Split {
    /// Plans commits for the work. The file that the plan is read from or printed to is no part of that work.
    pub(crate) fn plan(
        repo: &Repo,
        config: &Config,
        only_staged: bool,
        plan_file: Option<&Path>,
    ) -> Result<Self> {
        let streams = [Handle::stdout(), Handle::stdin()].into_iter();
        let own: Vec<Handle> =
            streams.chain(plan_file.filter(|it| it.is_file()).map(Handle::from_path)).flatten().collect();
        let is_plan = |path: &Path| {
            path.is_file() && !path.is_symlink() && Handle::from_path(path).is_ok_and(|it| own.contains(&it))
        };
        let classifier = PathClassifier { repo, paths: &config.paths };
        repo.refuse_operation_in_progress()?;
        repo.settle_move()?;
        let start = repo.position()?;
        let mut tip = if only_staged { start.staged } else { repo.working_tree()? };
        let mut ignored = Vec::new();
        for delta in repo.diff(start.staged, tip)? {
            if delta.old.is_none() && is_plan(&repo.root.join(&delta.path)) {
                tip = repo.edit_tree(tip, &[(delta.path.clone(), None)].into())?;
                ignored.push(work::id_while_empty(&classifier, delta)?);
            }
        }
        let (base, mut facts) = (repo.tree_of(start.head.as_ref())?, Vec::new());
        let work = Work::read(&classifier, base, tip, |file, cut| facts.push(Facts::of(file, cut)))?;
        let cautions = Policy::new(config).finish(caution::cautions(repo, &work, start.staged)?)?;
        let (groups, followers) = group::group(&work, &facts);
        let unworded = |pieces| Planned { message: String::new(), wording: Wording::Ours, pieces };
        let planned = groups.into_iter().map(unworded).collect();
        let scopes = Scopes::read(repo, start.head.as_ref())?;
        Ok(Self { start, work, facts, scopes, planned, followers, cautions, ignored })
    }

    /// Gives a commit these pieces, and a subject to match unless somebody else wrote its message.
    fn worded(&self, commit: &Planned, pieces: Vec<usize>) -> Planned {
        let message = match commit.wording {
            Wording::Ours => self.subject(&pieces),
            Wording::Theirs => commit.message.clone(),
        };
        Planned { message, pieces, wording: commit.wording }
    }

    fn commits(&self) -> Vec<Planned> {
        let placed = self.followers.place(self.planned.iter().map(|commit| &commit.pieces[..]));
        self.planned.iter().zip(placed).map(|(commit, pieces)| self.worded(commit, pieces)).collect()
    }

    pub(crate) fn hunks(&self) -> Vec<HunkView> {
        let view = |(piece, facts): (&work::Piece, &Facts)| {
            let file = &self.work.files[piece.file];
            let kind = match piece.cut {
                Cut::Whole if file.delta.new.is_none() => "deletion",
                Cut::Whole => "file",
                Cut::Rename => "rename",
                Cut::Mode => "mode",
                Cut::Lines(_) | Cut::Frame(_) | Cut::Entry { .. } => "lines",
            };
            let first = file.hunks_of(&piece.cut).into_iter().next().filter(|_| kind == "lines");
            let line = first.map(|hunk| {
                hunk.new.clone().find(|&it| !file.new.is_blank(it)).unwrap_or(hunk.new.start) + 1
            });
            let name = redact::code(&file.delta.path, &facts.name).to_owned();
            let diff = redact::code(&file.delta.path, &file.diff(&piece.cut)).to_owned();
            let path = file.delta.path.to_string_lossy().into_owned();
            HunkView { id: piece.id.clone(), path, line, kind, name, diff }
        };
        self.work.pieces.iter().zip(&self.facts).map(view).collect()
    }

    /// Before and after all of the work.
    pub(crate) fn trees(&self) -> (Oid, Oid) {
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
        (self.planned, self.followers) = (theirs, Followers::default());
        Ok(())
    }

    fn view(&self, message: &str, pieces: &[usize]) -> CommitView {
        let hunks = pieces.iter().map(|&piece| self.work.pieces[piece].id.clone()).collect();
        CommitView { message: message.to_owned(), hunks, summary: None, commit: None }
    }

    pub(crate) fn untested(&self) -> Outcome {
        let commits =
            self.commits().iter().map(|commit| self.view(&commit.message, &commit.pieces)).collect();
        Outcome { commits, findings: self.cautions.clone(), ..Outcome::default() }
    }

    /// Tests every commit and then, if asked to, makes them.
    pub(crate) fn carry_out(&self, engine: &mut Engine<'_>, options: &Options) -> Result<Outcome> {
        let mut cautions = self.cautions.clone();
        // Only moving the branch replaces the index.
        for lost in cautions.iter_mut().filter(|it| options.applies && it.rule == Rule::StagedOnly) {
            lost.severity = Severity::Error;
        }
        let cautions = Policy::new(engine.config).finish(cautions)?;
        if self.planned.is_empty() {
            return Ok(self.untested());
        } else if cautions.iter().any(Finding::is_error) {
            return Ok(Outcome { findings: cautions, ..self.untested() });
        } else if options.applies {
            engine.repo.require_identity()?;
        }
        let (verified, findings) = verify::verify(engine, self, options)?;
        if findings.iter().any(Finding::is_error) {
            return Ok(Outcome { findings: [findings, cautions].concat(), ..self.untested() });
        }
        let findings = [cautions, findings].concat();
        let tested = |it: &Verified| CommitView {
            summary: Some(it.summary.clone()),
            ..self.view(&it.message, &it.pieces)
        };
        let commits = verified.iter().map(tested).collect();
        let mut outcome = Outcome { commits, findings, is_verified: true, is_applied: false };
        if options.applies {
            match apply::apply(engine, &self.start, &verified, options.trailer)? {
                Applied::RefusedByHook(refusal) => outcome.findings.insert(0, refusal),
                Applied::Made(made) => {
                    outcome.is_applied = true;
                    for (view, commit) in outcome.commits.iter_mut().zip(made) {
                        (view.commit, view.message) =
                            (Some(commit.id.to_string()), commit.message.trim_end().to_owned());
                    }
                }
            }
        }
        Ok(outcome)
    }
}
