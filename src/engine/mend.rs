//! Giving a sandbox what its tests lacked. Each clue is tried, and kept only if it changes what they do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::clues::is_portable;
use super::needs::Build;
use super::{Conditions, Engine, Trial, TrialRequest};
use crate::runner::{self, Outcome, is_build_output};
use crate::test_id::{Selection, TestId};

/// One missing thing may hide the next, up to this many times.
const MOST_ROUNDS: usize = 6;
/// With more failures than this, the whole selection is run again rather than each of them.
const MOST_NARROWED: usize = 50;
/// With more suspects than this, we do not find out which of them is needed.
const MOST_SORTED_OUT: usize = 6;

impl Engine<'_> {
    /// Returns the best trial that the checkout's files and the project's builds can give.
    pub(super) fn mend(&mut self, request: TrialRequest<'_>, mut trial: Trial) -> Result<Trial> {
        let (earlier, conditions) = (
            trial.needs.clone(),
            Conditions { purpose: "with what the sandbox lacked", ..request.conditions },
        );
        let request = TrialRequest { conditions, ..request };
        for _ in 0..MOST_ROUNDS {
            let better = match self.supply_named(request, &mut trial, MOST_ROUNDS)? {
                Some(better) => better,
                None => {
                    // A suspect that turns out to be needed may be a build too.
                    trial.clues.named = self.needed_suspects(request, &trial)?;
                    let Some(better) = self.supply_named(request, &mut trial, MOST_ROUNDS)? else { break };
                    better
                }
            };
            self.learn(request.suite, &better.needs)?;
            trial = better;
        }
        trial.notes.extend(trial.needs.news_since(&earlier));
        Ok(trial)
    }

    /// Builds or borrows what the failures name. If that does not help, `trial` gets the cure that is left.
    fn supply_named(
        &mut self,
        request: TrialRequest<'_>,
        trial: &mut Trial,
        depth: usize,
    ) -> Result<Option<Trial>> {
        let mut lendable = Vec::new();
        'paths: for path in trial.clues.named.clone() {
            // The settings say how this suite is built, and then we guess no other way.
            let is_stated = request.suite.settings.build.is_some();
            let builders =
                if is_stated { Vec::new() } else { runner::builders(self.repo, request.tree, &path)? };
            let mut cure = None;
            for command in builders {
                let mut needs = trial.needs.clone();
                // What a build of ours missed must be made before it.
                let place = trial.failed_build.unwrap_or(needs.builds.len());
                needs.builds.insert(place, Build { output: path.clone(), command: command.clone() });
                let mut attempt = self.trial(request, &needs)?;
                if attempt.failed_build.is_none()
                    && Symptoms::of(&attempt, trial) == Symptoms::of(trial, trial)
                {
                    continue 'paths;
                } else if attempt.failed_build.is_none() {
                    return Ok(Some(attempt));
                } else if depth > 0
                    && let Some(better) = self.supply_named(request, &mut attempt, depth - 1)?
                {
                    return Ok(Some(better));
                }
                let said = attempt.report.problem.map(|it| it.to_string()).unwrap_or_default();
                cure.get_or_insert(format!("mend `{command}`, since in the sandbox {said}; or "));
            }
            let (shown, cure) = (path.display(), cure.unwrap_or_default());
            if is_build_output(&path) {
                trial.cure = Some(format!(
                    "the sandbox lacks {shown}, which must be built for each tree: {cure}add \
                     `build = \"THE COMMAND THAT MAKES IT\"` under `[[suite]]` in .stdd.toml"
                ));
            } else if is_portable(&self.repo.root.join(&path)) {
                lendable.push(path);
                continue;
            } else {
                trial.cure = Some(format!(
                    "the sandbox lacks {shown}, which is too large to copy unasked: add `borrow = [\"{shown}\"]` to .stdd.toml"
                ));
            }
            trial.lacking.push(path.to_string_lossy().into());
        }
        if lendable.is_empty() {
            return Ok(None);
        }
        let attempt = self.trial(request, &trial.needs.with_files(&lendable))?;
        Ok(Some(attempt)
            .filter(|it| it.failed_build.is_none() && Symptoms::of(it, trial) != Symptoms::of(trial, trial)))
    }

    /// Runs the failing tests with all the suspects, then without each, to see which make a difference.
    fn needed_suspects(&mut self, request: TrialRequest<'_>, trial: &Trial) -> Result<Vec<PathBuf>> {
        let mut kept = trial.clues.suspects.clone();
        if kept.is_empty() {
            return Ok(Vec::new());
        }
        let failing = Vec::from_iter(trial.report.failures().map(|(id, _)| id));
        let is_narrow = trial.report.problem.is_none()
            && failing.len() <= MOST_NARROWED
            && trial.report.with(Outcome::Broken).next().is_none();
        let selection = if is_narrow { &Selection::covering(failing) } else { request.selection };
        let conditions = Conditions { seeks_clues: false, ..request.conditions };
        let mut symptoms_with = |files: &[PathBuf]| {
            let attempt =
                self.trial(TrialRequest { selection, conditions, ..request }, &trial.needs.with_files(files));
            attempt.map(|attempt| Symptoms::of(&attempt, trial))
        };
        let (before, with_all) = (Symptoms::of(trial, trial), symptoms_with(&kept)?);
        if with_all == before {
            return Ok(Vec::new());
        }
        // A test that flickers, or leans on another, also changes when nothing is added.
        let with_none = symptoms_with(&[])?;
        if with_all.passes <= with_none.passes && (with_none != before || with_all.passes < before.passes) {
            return Ok(Vec::new());
        }
        for suspect in trial.clues.suspects.iter().filter(|_| trial.clues.suspects.len() <= MOST_SORTED_OUT) {
            let rest = Vec::from_iter(kept.iter().filter(|it| *it != suspect).cloned());
            if !rest.is_empty() && symptoms_with(&rest)? == with_all {
                kept = rest;
            }
        }
        Ok(kept)
    }
}

/// What a trial did where an earlier one failed.
#[derive(PartialEq)]
struct Symptoms {
    problem: Option<String>,
    /// The messages lose their digits, which may be times or addresses.
    failures: BTreeMap<TestId, (Outcome, String)>,
    passes: usize,
}

impl Symptoms {
    fn of(trial: &Trial, earlier: &Trial) -> Self {
        let steady = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "");
        let is_watched = |id: &TestId| earlier.report.outcome(id).is_none_or(Outcome::is_failure);
        let failures = trial.report.failures().filter(|(id, _)| is_watched(id));
        Self {
            problem: trial.report.problem.as_ref().map(|it| steady(&format!("{it:?}"))),
            failures: failures
                .map(|(id, it)| (id.clone(), (it.outcome, steady(it.message.unredacted()))))
                .collect(),
            passes: trial.report.with(Outcome::Passed).filter(|id| is_watched(id)).count(),
        }
    }
}
