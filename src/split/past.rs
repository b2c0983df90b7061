//! What new commits take over from those that they replace: authors, messages, trailers and waivers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::facts::{Facts, Role};
use super::lineage::Lineage;
use super::old_message::{OldMessage, has_key, with_trailers};
use super::work::Work;
use crate::cycle::{Label, Message, WAIVER_TRAILER, Waiver};
use crate::git::{Author, Commit, Repo};

/// It is empty for uncommitted work.
#[derive(Default)]
pub(super) struct Past {
    commits: Vec<OldCommit>,
    /// For each piece, the old commits that it comes from, the one with the most lines in it first.
    pub(super) sources: Vec<Vec<usize>>,
    /// Each trailer, with the pieces whose commits get it.
    trailers: Vec<(String, BTreeSet<usize>)>,
}

struct OldCommit {
    author: Author,
    message: OldMessage,
    /// The pieces that its subject is about: its code if it has any, and otherwise all.
    core: BTreeSet<usize>,
}

impl Past {
    pub(super) fn read(repo: &Repo, commits: &[Commit], work: &Work, facts: &[Facts]) -> Result<Self> {
        let (lineage, mut past) = (Lineage::read(repo, commits)?, Self::default());
        let mut owned = vec![BTreeSet::new(); commits.len()];
        for (number, piece) in work.pieces.iter().enumerate() {
            let sources = by_count(lineage.sources(&work.files[piece.file], &piece.cut));
            for &source in &sources {
                owned[source].insert(number);
            }
            past.sources.push(sources);
        }
        for (number, (commit, own)) in commits.iter().zip(&owned).enumerate() {
            let (author, text) = repo.author_and_message(commit)?;
            let message = OldMessage::new(&text);
            let is_central = |&&it: &&usize| matches!(facts[it].role, Role::Code | Role::Test);
            let lead = own.iter().filter(is_central).map(|&it| facts[it].role).min();
            let lead = if message.label == Label::Red { Some(Role::Test) } else { lead };
            let core = BTreeSet::from_iter(
                own.iter().copied().filter(|&it| lead.is_none_or(|role| facts[it].role == role)),
            );
            // An empty commit speaks of those before it.
            let mut nearest = owned[..=number].iter().rev().chain(&owned[number..]);
            let near = nearest.find(|it| !it.is_empty()).cloned().unwrap_or_default();
            for trailer in &message.trailers {
                if has_key(trailer, WAIVER_TRAILER) {
                    let waivers = waivers(trailer, &commits[..=number], &owned, work, facts);
                    past.trailers.extend(waivers.unwrap_or_else(|| vec![(trailer.clone(), near.clone())]));
                } else if has_key(trailer, "Change-Id") {
                    // A review tool wants it on one commit only.
                    past.trailers.push((trailer.clone(), core.first().copied().into_iter().collect()));
                } else {
                    past.trailers.push((trailer.clone(), near.clone()));
                }
            }
            past.commits.push(OldCommit { author, message, core });
        }
        Ok(past)
    }

    /// The old commit that a piece mostly comes from, if its subject tells what it is for.
    pub(super) fn purpose_of(&self, piece: usize) -> Option<usize> {
        self.sources.get(piece)?.iter().copied().find(|&it| self.commits[it].message.is_telling)
    }

    fn sources_of(&self, pieces: &[usize]) -> Vec<usize> {
        let all = || pieces.iter().filter_map(|&it| self.sources.get(it));
        let mut sources = by_count(all().filter_map(|it| it.first().copied()).collect());
        let others = BTreeSet::from_iter(all().flatten().copied().filter(|it| !sources.contains(it)));
        sources.extend(others);
        sources
    }

    /// Whoever wrote most of these pieces.
    pub(super) fn author(&self, pieces: &[usize]) -> Option<&Author> {
        self.sources_of(pieces).first().map(|&it| &self.commits[it].author)
    }

    /// The message for these pieces. An old subject leads if most of what it was about is among them and it has the
    /// label `phase`, or no phase for `None`. Otherwise `ours` does. The other old messages follow in the body.
    pub(super) fn message(&self, pieces: &[usize], phase: Option<Label>, ours: String) -> String {
        let mut sources =
            Vec::from_iter(self.sources_of(pieces).into_iter().map(|it| (it, &self.commits[it])));
        sources.sort_by_key(|(number, _)| *number);
        let here = BTreeSet::from_iter(pieces.iter().copied());
        let share = |old: &OldCommit| old.core.intersection(&here).count();
        let is_whole =
            |old: &OldCommit| old.message.is_telling && 3 * share(old) >= 2 * old.core.len().max(1);
        let phase_of =
            |old: &OldCommit| Some(old.message.label).filter(|it| matches!(it, Label::Red | Label::Green));
        // Without its red, a green is an ordinary commit.
        let fits = |old: &OldCommit| {
            phase_of(old) == phase || phase_of(old) != Some(Label::Red) && phase != Some(Label::Red)
        };
        let leaders =
            sources.iter().filter(|(_, old)| is_whole(old) && fits(old) && self.is_main(old, pieces));
        let leader = leaders.min_by_key(|(_, old)| Reverse(share(old))).copied();
        let mut parts = match leader {
            None => vec![ours],
            Some((_, old)) if phase_of(old) == phase => {
                vec![old.message.subject.clone(), old.message.body.clone()]
            }
            Some((_, old)) => {
                let (label, words) = (
                    ours.strip_suffix(Message::new(&ours).without_type()),
                    Message::new(&old.message.subject),
                );
                vec![
                    format!("{}{}", label.unwrap_or_default(), words.without_type()),
                    old.message.body.clone(),
                ]
            }
        };
        for (number, old) in sources {
            let holds_first = old.core.first().is_some_and(|it| here.contains(it));
            if holds_first && leader.is_none_or(|(leader, _)| leader != number) {
                parts.extend(old.message.is_telling.then(|| {
                    format!("Was: {}.", old.message.subject.trim_end_matches('.')).replacen(':', "", 1)
                }));
                parts.push(old.message.body.clone());
            }
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// Whether an old commit's subject may stand for all these pieces: it wrote at least half of them, or of their cores.
    fn is_main(&self, old: &OldCommit, pieces: &[usize]) -> bool {
        let is_red = |it: &OldCommit| it.message.label == Label::Red;
        let rivals = self.sources_of(pieces).into_iter().map(|it| &self.commits[it]);
        let most = rivals
            .filter(|it| !is_red(it))
            .map(|it| pieces.iter().filter(|piece| it.core.contains(piece)).count())
            .max();
        is_red(old)
            || 2 * pieces.iter().filter(|piece| old.core.contains(piece)).count() >= most.unwrap_or_default()
    }

    /// Whether these pieces were committed as a red and a green.
    pub(super) fn had_phases(&self, pieces: &[usize]) -> bool {
        let labels =
            Vec::from_iter(self.sources_of(pieces).into_iter().map(|it| self.commits[it].message.label));
        labels.contains(&Label::Red) && labels.contains(&Label::Green)
    }

    /// Adds the trailers that these pieces had, and names their other authors.
    pub(super) fn credit(&self, message: &str, pieces: &[usize]) -> String {
        let own = self.trailers.iter().filter(|(_, owners)| pieces.iter().any(|it| owners.contains(it)));
        let (main, sources) = (self.author(pieces), self.sources_of(pieces));
        let others = sources.iter().map(|&it| &self.commits[it].author);
        let others = others.filter(|it| main.is_some_and(|main| !main.email.eq_ignore_ascii_case(&it.email)));
        let others = others.map(|it| format!("Co-authored-by: {} <{}>", it.name, it.email));
        with_trailers(message, own.map(|(trailer, _)| trailer.clone()).chain(others))
    }
}

/// Each of these once, the most frequent first, and the earliest first among equals.
fn by_count(all: Vec<usize>) -> Vec<usize> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    all.into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
    let mut sorted = Vec::from_iter(counts.keys().copied());
    sorted.sort_by_key(|it| Reverse(counts[it]));
    sorted
}

/// Finds the pieces that a waiver is about, among those of `commits`, which end with its own. One that names a
/// commit would name nothing after the split, so it becomes a waiver for each file of that commit.
fn waivers(
    trailer: &str,
    commits: &[Commit],
    owned: &[BTreeSet<usize>],
    work: &Work,
    facts: &[Facts],
) -> Option<Vec<(String, BTreeSet<usize>)>> {
    let waiver = Waiver::in_message(trailer).pop()?;
    let mut found: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for (commit, pieces) in commits.iter().zip(owned) {
        for &piece in pieces {
            let (delta, name) = (&work.file_of(piece).delta, &facts[piece].name);
            let is_about = |path: &Path| waiver.may_be_about(path, name);
            if waiver.names_commit(&commit.id.to_string()) {
                let renewed = format!("{WAIVER_TRAILER} {}", waiver.aimed_at(&delta.path.to_string_lossy())?);
                found.entry(renewed).or_default().insert(piece);
            } else if is_about(&delta.path) || is_about(&delta.old_path) {
                found.entry(trailer.to_owned()).or_default().insert(piece);
            }
        }
    }
    (!found.is_empty()).then(|| found.into_iter().collect())
}
