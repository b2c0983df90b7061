//! Testing each planned commit, and moving or merging those that cannot pass where they stand.

use std::collections::VecDeque;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use super::facts::Role;
use super::old_message::with_trailers;
use super::series::{Point, Series};
use super::{Options, Planned, Split, Wording};
use crate::cycle::{Label, Message, SPLIT_TRAILER};
use crate::engine::Engine;
use crate::finding::{Finding, Rule, Severity};
use crate::git::Oid;

pub(super) const FALSE_LABELS: [Rule; 6] = [
    Rule::FalseRed,
    Rule::FalseGreen,
    Rule::FalseRefactor,
    Rule::TooManyReds,
    Rule::WeakRed,
    Rule::NothingOpen,
];

/// A commit that has been shown to pass.
pub(super) struct Tested {
    pub(super) message: String,
    pub(super) pieces: Vec<usize>,
    pub(super) tree: Oid,
    pub(super) summary: String,
}

/// Tests the planned commits. Returns them, or else findings with an error among them.
pub(super) fn verify(
    engine: &mut Engine<'_>,
    split: &Split,
    options: &Options,
) -> Result<(Vec<Tested>, Vec<Finding>)> {
    let series = Series::new(engine, split.work.base, &[split.work.tip], options.reuse)?
        .knowing(&split.evidence.at_tip);
    let start = series.start(engine, split.parent())?;
    // The messages may hold waivers.
    let commits = split.commits();
    let messages: String = commits.iter().flat_map(|commit| ["\n\n", &commit.message]).collect();
    let mut whole = series.step(engine, &start, split.work.tip, &format!("the work{messages}"))?.findings;
    for finding in whole.iter_mut().filter(|finding| finding.is_error()) {
        match finding.rule {
            Rule::NewFailure if split.branch.is_some() => {
                "make it pass in another commit, or end the range before it".clone_into(&mut finding.next)
            }
            Rule::NewFailure => {
                "make it pass, or stage the rest and use --staged; if it passes in your checkout, run `git stdd doctor`".clone_into(&mut finding.next)
            }
            Rule::NoReport | Rule::NoEvidence => {}
            _ if options.is_gated => {}
            _ => finding.severity = Severity::Warning,
        }
    }
    if whole.iter().any(Finding::is_error) {
        return Ok((Vec::new(), whole));
    }
    if options.jobs > 1 {
        let trees = split.prefixes(engine.repo, &commits[..commits.len() - 1])?;
        series.run_ahead(engine, &trees, options.jobs)?;
    }
    let mut search =
        Search { split, series, tdd: options.tdd, whole, start, done: Vec::new(), notes: Vec::new() };
    if let Some(false_label) = search.run(engine)? {
        return Ok((Vec::new(), vec![false_label]));
    }
    let Search { whole, done, notes, .. } = search;
    let tested: Vec<Tested> = done.into_iter().flat_map(|step| step.commits).collect();
    ensure!(
        tested.last().map(|last| last.tree) == Some(split.work.tip),
        "the commits do not add up to the work"
    );
    Ok((tested, [notes, whole].concat()))
}

/// A planned commit that has passed, as one commit or as a red and a green.
struct Done {
    planned: Planned,
    commits: Vec<Tested>,
    point: Point,
}

/// A planned commit that did not pass, and why.
struct Stuck {
    planned: Planned,
    subject: String,
    reason: Finding,
}

enum Attempt {
    Passed(Box<Done>),
    Failed(Box<Stuck>),
    /// Regrouping cannot make somebody's label true.
    Mislabelled(Box<Finding>),
}

struct Search<'s> {
    split: &'s Split,
    series: Series<'s>,
    tdd: bool,
    /// The findings of the work as a whole, which no grouping is to blame for.
    whole: Vec<Finding>,
    start: Point,
    done: Vec<Done>,
    notes: Vec<Finding>,
}

impl Search<'_> {
    /// Finds a place for every planned commit. Returns the finding that no regrouping can mend, if there is one.
    fn run(&mut self, engine: &mut Engine<'_>) -> Result<Option<Finding>> {
        let mut waiting: VecDeque<(Planned, Option<Finding>)> =
            self.split.planned.iter().map(|it| (it.clone(), None)).collect();
        let mut stuck: Vec<Stuck> = Vec::new();
        let mut has_advanced = false;
        loop {
            while let Some((planned, earlier)) = waiting.pop_front() {
                match self.attempt(engine, planned)? {
                    Attempt::Mislabelled(finding) => return Ok(Some(*finding)),
                    Attempt::Failed(failed) => stuck.push(*failed),
                    Attempt::Passed(done) => {
                        has_advanced |= !stuck.is_empty();
                        let subject = subject(&done.commits[done.commits.len() - 1].message).to_owned();
                        let moved = format!("moved \"{subject}\" later: before that,");
                        self.notes.extend(earlier.map(|reason| note(&moved, reason)));
                        self.done.push(*done);
                    }
                }
            }
            if stuck.is_empty() {
                return Ok(None);
            } else if !std::mem::take(&mut has_advanced)
                && let Some(finding) = self.merge(engine, &mut stuck)?
            {
                return Ok(Some(finding));
            }
            waiting.extend(stuck.drain(..).map(|it| (it.planned, Some(it.reason))));
        }
    }

    /// Commits the first that is stuck, together with as few of the others as we can find.
    fn merge(&mut self, engine: &mut Engine<'_>, stuck: &mut Vec<Stuck>) -> Result<Option<Finding>> {
        let mut best = None;
        for partner in 1..stuck.len() {
            if let Attempt::Passed(done) = self.attempt(engine, merged(stuck, &[0, partner]))? {
                best = Some((vec![0, partner], done));
                break;
            }
        }
        let (mut members, mut done) = match best {
            Some(pair) => pair,
            None => loop {
                let all = Vec::from_iter(0..stuck.len());
                match self.attempt(engine, merged(stuck, &all))? {
                    Attempt::Passed(done) => break (all, done),
                    Attempt::Mislabelled(finding) => return Ok(Some(*finding)),
                    // What came before is in the way. In the end this is the whole work, which passed.
                    Attempt::Failed(failed) => match self.done.pop() {
                        Some(last) => {
                            let subject = subject(&last.commits[0].message).to_owned();
                            stuck.insert(1, Stuck { planned: last.planned, subject, reason: failed.reason });
                        }
                        None => return Ok(Some(failed.reason.with_severity(Severity::Error))),
                    },
                }
            },
        };
        for spare in members.clone().into_iter().skip(1).rev() {
            let fewer: Vec<usize> = members.iter().copied().filter(|&member| member != spare).collect();
            if fewer.len() > 2
                && let Attempt::Passed(smaller) = self.attempt(engine, merged(stuck, &fewer))?
            {
                (members, done) = (fewer, smaller);
            }
        }
        let others: Vec<String> =
            members[1..].iter().map(|&it| format!("\"{}\"", stuck[it].subject)).collect();
        let what = format!("merged \"{}\" with {}: alone,", stuck[0].subject, others.join(" and "));
        self.notes.push(note(&what, stuck[0].reason.clone()));
        self.done.push(*done);
        members.into_iter().rev().for_each(|member| drop(stuck.remove(member)));
        Ok(None)
    }

    fn attempt(&self, engine: &mut Engine<'_>, planned: Planned) -> Result<Attempt> {
        static REFACTOR: LazyLock<Regex> = crate::pattern!("(?i)refactor");
        let groups = self.done.iter().map(|done| &done.planned.pieces[..]).chain([&planned.pieces[..]]);
        let mut placed = self.split.followers.place(groups);
        let mut commit = self.split.worded(&planned, placed.pop().unwrap_or_default());
        let (earlier, from) = (placed.concat(), self.point());
        let tree = self.split.work.tree(engine.repo, earlier.iter().chain(&commit.pieces).copied())?;
        let mut reached = self.series.step(engine, from, tree, &commit.message)?;
        if commit.wording == Wording::Ours && reached.findings.iter().any(|it| it.rule == Rule::FalseRefactor)
        {
            let mut code =
                commit.pieces.iter().map(|&it| &self.split.facts[it]).filter(|it| it.role == Role::Code);
            let kind = if code.all(|it| it.is_removal) { "chore" } else { "fix" };
            commit.message = REFACTOR.replace(&commit.message, kind).into_owned();
            reached = self.series.step(engine, from, tree, &commit.message)?;
        }
        let subject = subject(&commit.message).to_owned();
        let is_label = |finding: &&Finding| FALSE_LABELS.contains(&finding.rule);
        let empty = (tree == from.tree).then(|| Finding::new(Rule::Regrouped, "it changes nothing", ""));
        if let Some(reason) =
            reached.findings.iter().find(|it| !is_label(it) && self.is_flaw(it)).cloned().or(empty)
        {
            return Ok(Attempt::Failed(Box::new(Stuck { planned, subject, reason })));
        } else if let Some(finding) = reached.findings.iter().filter(is_label).find(|it| it.is_error()) {
            let message = format!("\"{subject}\" is {}", finding.message);
            return Ok(Attempt::Mislabelled(Box::new(Finding { message, ..finding.clone() })));
        }
        let wants_pair =
            self.tdd || commit.wording == Wording::Ours && self.split.past.had_phases(&commit.pieces);
        let pair = if wants_pair { self.red_and_green(engine, &earlier, &commit, tree)? } else { None };
        let (commits, point) = pair.unwrap_or_else(|| {
            let message = marked(&commit.message);
            (vec![Tested { message, pieces: commit.pieces, tree, summary: reached.summary }], reached.point)
        });
        Ok(Attempt::Passed(Box::new(Done { planned, commits, point })))
    }

    /// Where the commits that have passed so far end.
    fn point(&self) -> &Point {
        self.done.last().map_or(&self.start, |done| &done.point)
    }

    /// Makes a red and a green that end at `tree`, if the commit's tests fail on behaviour without its code.
    fn red_and_green(
        &self,
        engine: &mut Engine<'_>,
        earlier: &[usize],
        commit: &Planned,
        tree: Oid,
    ) -> Result<Option<(Vec<Tested>, Point)>> {
        let facts = &self.split.facts;
        let (tests, code): (Vec<usize>, Vec<usize>) =
            commit.pieces.iter().partition(|&&it| facts[it].in_tests);
        let has_code = code.iter().any(|&piece| matches!(facts[piece].role, Role::Code | Role::Import));
        let message = Message::new(&commit.message);
        if tests.is_empty() || !has_code || matches!(message.label, Label::Red | Label::Green) {
            return Ok(None);
        }
        let red_tree = self.split.work.tree(engine.repo, earlier.iter().chain(&tests).copied())?;
        let [red, green] = self.split.red_and_green(commit, &tests, &code);
        // A pair that comes out as it was committed was not split afterwards.
        let old = self.split.branch.as_ref().map_or(&[][..], |it| &it.commits);
        let was_committed = old.windows(2).any(|it| {
            [(red_tree, &red), (tree, &green)]
                .iter()
                .zip(it)
                .all(|((tree, message), old)| old.tree == *tree && old.message.trim() == *message)
        });
        let steps = [(red, tests, red_tree), (green, code, tree)];
        let (mut commits, mut point) = (Vec::new(), self.point().clone());
        for (message, pieces, tree) in steps {
            let reached = self.series.step(engine, &point, tree, &message)?;
            if reached.findings.iter().any(|it| FALSE_LABELS.contains(&it.rule) || self.is_flaw(it)) {
                return Ok(None);
            }
            let message = if was_committed { message } else { marked(&message) };
            commits.push(Tested { message, pieces, tree, summary: reached.summary });
            point = reached.point;
        }
        Ok(Some((commits, point)))
    }

    /// Whether a finding is the fault of this grouping. A test that is missing for a while counts too.
    fn is_flaw(&self, finding: &Finding) -> bool {
        let is_same = |known: &Finding| known.rule == finding.rule && known.test == finding.test;
        (finding.is_error() || finding.rule == Rule::TestWeakened && self.series.lasts(finding))
            && !self.whole.iter().any(is_same)
    }
}

fn subject(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

fn note(what: &str, reason: Finding) -> Finding {
    let message = format!("{what} {}", reason.message);
    Finding {
        test: reason.test,
        ..Finding::new(Rule::Regrouped, message, "to group them otherwise, use --edit or --plan")
    }
}

/// Merges planned commits. The first message that somebody wrote leads, and the others follow in its body.
fn merged(stuck: &[Stuck], members: &[usize]) -> Planned {
    let all = || members.iter().map(|&member| &stuck[member].planned);
    let written: Vec<&str> =
        all().filter(|it| it.wording == Wording::Theirs).map(|it| it.message.as_str()).collect();
    Planned {
        message: written.join("\n\n"),
        wording: if written.is_empty() { Wording::Ours } else { Wording::Theirs },
        pieces: all().flat_map(|planned| planned.pieces.clone()).collect(),
    }
}

/// Adds to a red's or a green's message the trailer that says that it was split afterwards.
fn marked(text: &str) -> String {
    let message = Message::new(text);
    if !matches!(message.label, Label::Red | Label::Green) || message.was_split() {
        return text.to_owned();
    }
    with_trailers(text, [format!("{SPLIT_TRAILER}: split afterwards; the test need not have come first")])
}
