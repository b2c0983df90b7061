//! Running as much of a commit's suites as a hook has time for.

use std::time::Duration;

use anyhow::Result;

use super::outcomes::{Outcomes, SuiteRun};
use super::require_installed;
use crate::change::{Change, Part};
use crate::engine::{Engine, Reuse, Trial, TrialRequest};
use crate::git::Oid;
use crate::lang::Language;
use crate::runner::{Outcome, Report, RunProblem, Suite};
use crate::test_id::{Selection, SourceTest};

pub(super) struct Budget<'b, 'a> {
    pub(super) engine: &'b mut Engine<'a>,
    /// Builds are not counted: without them there is no evidence at all.
    pub(super) left: Duration,
    pub(super) reuse: Reuse,
}

impl Budget<'_, '_> {
    /// `first` are the touched and open tests. Also returns the suites that did not fit.
    pub(super) fn run(
        &mut self,
        change: &Change,
        suites: &[Suite],
        first: &[SourceTest],
    ) -> Result<(Outcomes, Vec<String>)> {
        let tree = change.tip;
        // What an earlier hook got done on this tree is kept under a selection that nobody else asks for.
        let cut_short = Selection::Only(Vec::new());
        let usual: Option<Duration> = suites.iter().map(|suite| self.engine.usual_duration(suite)).sum();
        let all_fit = usual.is_some_and(|usual| usual * 3 / 2 < self.left);
        let mut begun = Vec::new();
        for suite in suites {
            let own: Vec<SourceTest> = first.iter().filter(|test| suite.may_hold(test)).cloned().collect();
            let selection = Selection::only(own.clone());
            let is_known = self.engine.recall(suite, tree, &Selection::All, self.reuse).is_some();
            let trial = match self
                .engine
                .recall(suite, tree, &cut_short, self.reuse)
                .filter(|_| !is_known && !all_fit)
            {
                Some(trial) => Some((trial, true)),
                None if is_known || all_fit || own.is_empty() => None,
                None => Some(self.trial(suite, tree, &selection, "for the touched and open tests")?),
            };
            begun.push((own, trial));
        }
        let (mut outcomes, mut left_over) = (Outcomes::default(), Vec::new());
        for (suite, (own, trial)) in suites.iter().zip(begun) {
            let was_cut = trial.as_ref().is_some_and(|(_, is_cut)| *is_cut);
            let mut sofar = trial.map(|(trial, _)| trial).unwrap_or_default();
            let is_known = self.engine.recall(suite, tree, &Selection::All, self.reuse).is_some();
            let fits = self.engine.usual_duration(suite).is_none_or(|usual| usual < self.left);
            let next = if fits || is_known {
                Some(Selection::All)
            } else {
                Some(likely_tests(self.engine, change, suite)?)
                    .filter(|it| !it.is_empty())
                    .map(Selection::only)
            };
            if let Some(next) = next.filter(|_| !was_cut && (is_known || !self.left.is_zero())) {
                let (trial, is_cut) = self.trial(suite, tree, &next, "on the commit")?;
                if next == Selection::All && !is_cut {
                    outcomes.runs.push(SuiteRun::new(suite, next, trial));
                    continue;
                }
                let Report { results, problem, stale, inputs, .. } = trial.report;
                sofar.report.results.extend(results);
                sofar.report.stale.extend(stale);
                sofar.report.inputs.extend(inputs);
                // Files that are only named like tests may hold none.
                let problem = problem.filter(|it| !matches!(it, RunProblem::NoReport(_)));
                sofar.report.problem = sofar.report.problem.or(problem);
            }
            self.engine.store(suite, tree, &cut_short, &sofar)?;
            let finished = if was_cut { cut_short.clone() } else { Selection::only(own.clone()) };
            let mut run = SuiteRun::new(suite, finished, sofar);
            if run.report.failures().next().is_some() {
                run.to_repeat = to_repeat(&run, [own, likely_tests(self.engine, change, suite)?].concat());
            }
            outcomes.runs.push(run);
            outcomes.is_cut = true;
            left_over.push(suite.to_string());
        }
        Ok((outcomes, left_over))
    }

    /// Also says whether the budget ended it. What had finished by then still counts.
    fn trial(
        &mut self,
        suite: &Suite,
        tree: Oid,
        selection: &Selection,
        purpose: &str,
    ) -> Result<(Trial, bool)> {
        let timeout = Some(self.left).filter(|left| *left < suite.timeout());
        let mut trial =
            self.engine.run(TrialRequest { suite, tree, selection, reuse: self.reuse, timeout, purpose })?;
        require_installed(suite, &trial)?;
        if !trial.is_cached {
            self.left = self.left.saturating_sub(trial.duration);
        }
        let is_cut = timeout.is_some() && matches!(trial.report.problem, Some(RunProblem::TimedOut(_)));
        if is_cut {
            trial.report.problem = None;
            trial.report.results.retain(|id, result| match result.outcome {
                Outcome::TimedOut => false,
                // A file that does not load or compile is known not to, however soon the rest was stopped.
                outcome => outcome == Outcome::Broken || !id.names.is_empty(),
            });
        }
        Ok((trial, is_cut))
    }
}

/// What meets the failures of a run that began with these tests.
fn to_repeat(run: &SuiteRun, mut tests: Vec<SourceTest>) -> Selection {
    let failed = run.report.failures().map(|(id, _)| id).filter(|id| **id != run.own_id());
    tests.extend(failed.map(SourceTest::covering));
    if tests.is_empty() { Selection::All } else { Selection::only(tests) }
}

/// For a suite that will not fit: the test files named after the changed code.
fn likely_tests(engine: &Engine<'_>, change: &Change, suite: &Suite) -> Result<Vec<SourceTest>> {
    let stem = |path: &std::path::Path| {
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace("_test", "")
            .replace("test_", "")
            .split('.')
            .next()
            .map(str::to_owned)
    };
    let changed: Vec<_> = change.edits(Part::Production).map(|file| stem(&file.delta.path)).collect();
    let files = engine.repo.files(change.tip)?;
    let named = files.paths().filter(|path| Language::of(path).is_some() && changed.contains(&stem(path)));
    let tests = named
        .filter(|path| engine.classifier().part_by_path(path) == Part::Test)
        .map(|path| SourceTest { path: path.to_owned(), names: Vec::new() });
    Ok(tests.filter(|test| suite.runner.language().is_some() && suite.may_hold(test)).collect())
}
