//! Folding uncommitted fixes into the commits of the branch that they belong to.

mod homes;
mod trees;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use self::homes::{Homeless, Homes};
use self::trial::Trial;
use super::Options;
use super::apply::{Landing, Origin, Staging, Verified};
use super::branch::{Branch, already_pushed};
use super::caution;
use super::facts::Facts;
use super::group::{self, Followers};
use super::lineage::Lineage;
use super::outcome::{CommitView, HunkView, Outcome, Progress};
use super::work::Work;
use crate::change::Change;
use crate::cycle::{Label, Manifest, Message, Policy, TestIndex};
use crate::engine::Engine;
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Commit, Oid, Position, Repo};

/// Pieces that go together, each with the place of its commit on the branch.
type Fix = Vec<(usize, usize)>;

pub(crate) struct Absorption {
    start: Position,
    only_staged: bool,
    branch: Branch,
    work: Work,
    facts: Vec<Facts>,
    lineage: Lineage,
    followers: Followers,
    fixes: Vec<Fix>,
    /// Why the rest stays uncommitted.
    left: Vec<Finding>,
}

impl Absorption {
    /// Finds a commit of `range`, or else of the whole branch, for each fix. It runs no test.
    pub(crate) fn plan(engine: &Engine<'_>, range: Option<&str>, only_staged: bool) -> Result<Self> {
        let (repo, start) = (engine.repo, super::settled_position(engine.repo)?);
        let mut branch = range.map_or_else(|| Branch::current(repo), |name| Branch::named(repo, name))?;
        let own = branch.commits.len();
        branch.commits.append(&mut branch.later);
        let tip = if only_staged { start.staged } else { repo.working_tree()? };
        let (work, facts) = super::read_work(&engine.classifier(), repo.head_tree()?, tip)?;
        let (lineage, (groups, followers)) =
            (Lineage::read(repo, &branch.commits)?, group::fixes(&work, &facts));
        let (fixes, left) = Default::default();
        let mut plan = Self { start, only_staged, branch, work, facts, lineage, followers, fixes, left };
        let (test_index, mut all) = (TestIndex::new(engine.classifier()), Vec::new());
        for group in groups {
            match plan.homes().of_group(&group) {
                Ok(fix) if fix.iter().all(|(_, home)| *home < own) => all.push(fix),
                Ok(_) => plan.leave(&group, "a commit after the range wrote its lines"),
                Err(Homeless::Foreign) => {
                    plan.leave(&group, "no one commit of the branch wrote its lines or those around it")
                }
                Err(Homeless::Torn(commits)) => {
                    let names = Vec::from_iter(commits.into_iter().map(|it| plan.name(it)));
                    plan.leave(&group, &format!("it replaces lines of {}", names.join(" and ")));
                }
            }
        }
        for fix in all {
            match plan.objection(&test_index, &fix)? {
                Some(reason) => plan.leave(&pieces_of(&fix), &reason),
                None => plan.fixes.push(fix),
            }
        }
        Ok(plan)
    }

    fn homes(&self) -> Homes<'_> {
        Homes { work: &self.work, facts: &self.facts, lineage: &self.lineage }
    }

    fn name(&self, commit: usize) -> String {
        let commit = &self.branch.commits[commit];
        format!("{} \"{}\"", commit.short_id(), commit.subject())
    }

    fn leave(&mut self, pieces: &[usize], reason: &str) {
        let (hunk, rest) =
            (HunkView::of(&self.work, &self.facts, pieces[0]), crate::finding::and_more(pieces.len()));
        let message = format!("{}{rest} stays uncommitted: {reason}", hunk.place());
        let next = "commit it by itself, or with `git stdd split --apply`";
        self.left
            .push(Finding::new(Rule::NotAbsorbed, message, next).at(self.work.path_of(pieces[0]), hunk.line));
    }

    /// What speaks against a fix before any test has run.
    fn objection(&self, test_index: &TestIndex<'_>, fix: &Fix) -> Result<Option<String>> {
        let (repo, homes) = (test_index.classifier.repo, self.placed(std::slice::from_ref(fix)));
        let is_red = |commit: &Commit| Message::new(&commit.message).label == Label::Red;
        let frozen = |red: usize| {
            format!("it edits a test that {} froze, which only a commit of its own may do", self.name(red))
        };
        if homes.keys().any(|&it| Manifest::FILES.iter().any(|name| self.work.path_of(it) == Path::new(name)))
        {
            return Ok(Some("a change of the locks must show in a commit of its own".to_owned()));
        } else if let Some((_, &red)) =
            homes.iter().find(|(it, home)| self.facts[**it].in_tests && is_red(&self.branch.commits[**home]))
        {
            return Ok(Some(frozen(red)));
        }
        let trees = match self.trees(repo, &homes)? {
            Ok(trees) => trees,
            Err(commit) => return Ok(Some(format!("it does not fit the files of {}", self.name(commit)))),
        };
        for (number, tree) in trees.into_iter().filter(|(number, _)| is_red(&self.branch.commits[*number])) {
            let red = &self.branch.commits[number];
            for test in test_index.changed_tests(&Change::new(
                &test_index.classifier,
                repo.parent_tree(red)?,
                red.tree,
            )?)? {
                let (then, now) =
                    (test_index.fingerprint(red.tree, &test)?, test_index.fingerprint(tree, &test)?);
                if then.is_some_and(|then| !then.holds_in(now.as_ref())) {
                    return Ok(Some(frozen(number)));
                }
            }
        }
        Ok(None)
    }

    /// The commit of each piece of these fixes, and of each import or helper that they need.
    fn placed(&self, fixes: &[Fix]) -> BTreeMap<usize, usize> {
        let mut by_commit = vec![Vec::new(); self.branch.commits.len()];
        fixes.iter().flatten().for_each(|&(piece, home)| by_commit[home].push(piece));
        let placed = (0..).zip(self.followers.place(by_commit.iter().map(Vec::as_slice)));
        let homes = placed.flat_map(|(home, pieces)| pieces.into_iter().map(move |piece| (piece, home)));
        // No line can be replaced before it is there.
        homes
            .map(|(piece, home): (_, usize)| {
                (piece, self.homes().writers(piece).pop_last().map_or(home, |it| it.max(home)))
            })
            .collect()
    }

    /// The new tree of each commit from the first that changes. The inner error is a commit that some piece does not fit.
    fn trees(&self, repo: &Repo, homes: &BTreeMap<usize, usize>) -> Result<Result<Vec<(usize, Oid)>, usize>> {
        let (first, mut trees) = (homes.values().min().copied().unwrap_or(usize::MAX), Vec::new());
        for (number, commit) in self.branch.commits.iter().enumerate().skip(first) {
            let pieces = homes.iter().filter(|(_, home)| **home <= number).map(|(piece, _)| *piece);
            match trees::with_pieces(repo, &self.work, &self.lineage, (number, commit.tree), pieces)? {
                Some(tree) => trees.push((number, tree)),
                None => return Ok(Err(number)),
            }
        }
        Ok(Ok(trees))
    }

    pub(crate) fn hunks(&self) -> Vec<HunkView> {
        HunkView::all(&self.work, &self.facts)
    }

    /// Before and after all of the uncommitted work.
    pub(crate) fn ends(&self) -> (Oid, Oid) {
        (self.work.base, self.work.tip)
    }

    pub(crate) fn untested(&self, engine: &Engine<'_>) -> Result<Outcome> {
        let homes = self.placed(&self.fixes);
        let (first, by_home) = (
            homes.values().min().copied(),
            crate::memo::grouped(homes.iter().map(|(piece, home)| (*home, *piece))),
        );
        let view = |(number, commit): (usize, &Commit)| CommitView {
            was: Some(commit.id.to_string()),
            ..CommitView::new(
                &self.work,
                commit.message.trim_end(),
                by_home.get(&number).map_or(&[], Vec::as_slice),
            )
        };
        let commits =
            self.branch.commits.iter().enumerate().skip(first.unwrap_or(usize::MAX)).map(view).collect();
        let mut findings = caution::cautions(engine.repo, &self.work, self.start.staged)?;
        // The index keeps whatever it has of other files.
        let paths = BTreeSet::from_iter(
            homes.keys().map(|&it| &self.work.file_of(it).delta).flat_map(|it| [&*it.path, &*it.old_path]),
        );
        findings.retain(|it| {
            it.rule != Rule::StagedOnly
                || it.path.as_ref().is_some_and(|path| paths.contains(Path::new(path)))
        });
        findings.extend(
            first
                .map(|it| already_pushed(engine.repo, &self.branch.commits[it]))
                .transpose()?
                .into_iter()
                .flatten(),
        );
        findings.extend(self.left.iter().cloned());
        Ok(Outcome { commits, findings: Policy::new(engine.config).finish(findings)?, ..Outcome::default() })
    }

    /// Tests every commit that would change, leaves out the fixes that harm one, and rewrites the branch.
    pub(crate) fn carry_out(&mut self, engine: &mut Engine<'_>, options: &Options) -> Result<Outcome> {
        let mut outcome = self.untested(engine)?;
        if self.fixes.is_empty() || !caution::allow_applying(engine, &mut outcome.findings)? {
            return Ok(outcome);
        }
        let (fixes, trial) = (std::mem::take(&mut self.fixes), Trial::new(options));
        let (mut passed, mut harmful) = (trial.run(engine, self, &fixes)?.ok(), Vec::new());
        if passed.is_some() {
            self.fixes = fixes;
        } else {
            for fix in fixes {
                self.fixes.push(fix);
                match trial.run(engine, self, &self.fixes)? {
                    Ok(commits) => passed = Some(commits),
                    Err(reason) => harmful.extend(self.fixes.pop().map(|fix| (fix, reason))),
                }
            }
        }
        for (fix, reason) in harmful {
            self.leave(&pieces_of(&fix), &reason);
            let severity = if passed.is_some() { Severity::Warning } else { Severity::Error };
            self.left.last_mut().into_iter().for_each(|finding| finding.severity = severity);
        }
        let mut outcome = self.untested(engine)?;
        let Some(passed) = passed else { return Ok(outcome) };
        let old = &self.branch.commits[self.branch.commits.len() - passed.steps.len()..];
        let mut commits = Vec::new();
        for ((old, view), (tree, summary)) in old.iter().zip(&mut outcome.commits).zip(passed.steps) {
            view.summary = Some(summary);
            commits.push(Verified { message: old.message.clone(), tree, origin: Origin::Old(old.clone()) });
        }
        outcome.findings.extend(passed.remarks);
        outcome.progress = Progress::Tested;
        let (parent, staging) = (
            engine.repo.parents(&old[0])?.pop(),
            if self.only_staged { Staging::Kept } else { Staging::Merged { working: self.work.tip } },
        );
        Landing { start: &self.start, parent: parent.as_ref(), staging, trailer: None }.apply(
            engine,
            &commits,
            &mut outcome,
        )?;
        Ok(outcome)
    }
}

fn pieces_of(fix: &Fix) -> Vec<usize> {
    fix.iter().map(|(piece, _)| *piece).collect()
}
