//! Running as much of a commit's suites as a hook has time for.

use std::time::Duration;

use anyhow::Result;

use super::{Conditions, Engine, Reuse, SuiteRun, TreeResults, Trial, TrialRequest};
use crate::change::Change;
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::runner::{Outcome, Report, RunProblem, Suite};
use crate::test_id::{Selection, SourceTest};

/// What an earlier hook got done on a tree is stored under this selection, which nobody else asks for.
const CUT_SHORT: &Selection = &Selection::Only(Vec::new());

struct Budget<'b, 'a> {
    engine: &'b mut Engine<'a>,
    tree: Oid,
    /// The time that is left. Builds are not counted: without them there is no evidence at all.
    left: Duration,
    reuse: Reuse,
}

/// Some of a suite's results. Where the budget ended the run, what had finished by then still counts.
#[derive(Default)]
struct Partial {
    trial: Trial,
    is_cut: bool,
}

impl Engine<'_> {
    /// Runs as much of the suites as fits `hook_budget`, beginning with the tests in `first`.
    /// The findings name the suites that did not fit.
    pub(crate) fn run_within_budget(
        &mut self,
        change: &Change,
        suites: &[Suite],
        first: &[SourceTest],
        reuse: Reuse,
    ) -> Result<(TreeResults, Vec<Finding>)> {
        let allowed = self.config.hook_budget();
        let usual: Option<Duration> = suites.iter().map(|suite| self.usual_duration(suite)).sum();
        let all_fit = usual.is_some_and(|usual| usual * 3 / 2 < allowed);
        let mut budget = Budget { engine: self, tree: change.tip, left: allowed, reuse };
        let mut begun = Vec::new();
        for suite in suites {
            let own: Vec<SourceTest> = first.iter().filter(|test| suite.may_hold(test)).cloned().collect();
            let partial = if all_fit || budget.recall(suite, &Selection::All)?.is_some() {
                Partial::default()
            } else if let Some(trial) = budget.recall(suite, CUT_SHORT)? {
                Partial { trial, is_cut: true }
            } else if own.is_empty() {
                Partial::default()
            } else {
                budget.run(suite, &Selection::only(own.clone()), "for the touched and open tests")?
            };
            begun.push((own, partial));
        }
        let (mut runs, mut findings) = (Vec::new(), Vec::new());
        for (suite, (own, partial)) in suites.iter().zip(begun) {
            let (run, is_whole) = budget.finish(change, suite, own, partial)?;
            runs.push(run);
            if !is_whole {
                let seconds = allowed.as_secs();
                let message = format!(
                    "the rest of {suite} does not fit hook_budget ({seconds} s), and is left to `git stdd check`"
                );
                let next = "run `git stdd check` before you push";
                findings.push(Finding::new(Rule::LeftToCheck, message, next));
            }
        }
        Ok((TreeResults { runs, is_cut: !findings.is_empty() }, findings))
    }
}

impl Budget<'_, '_> {
    fn request<'r>(&self, suite: &'r Suite, selection: &'r Selection) -> TrialRequest<'r> {
        TrialRequest { suite, tree: self.tree, selection, conditions: Conditions::new("", self.reuse) }
    }

    fn recall(&self, suite: &Suite, selection: &Selection) -> Result<Option<Trial>> {
        self.engine.recall(self.request(suite, selection))
    }

    /// Runs the whole suite if it fits, or else the tests that are likely to matter. Says which it was.
    fn finish(
        &mut self,
        change: &Change,
        suite: &Suite,
        own: Vec<SourceTest>,
        begun: Partial,
    ) -> Result<(SuiteRun, bool)> {
        let mut sofar = begun.trial;
        let usual = self.engine.usual_duration(suite);
        let fits = !self.left.is_zero() && usual.is_none_or(|usual| usual < self.left)
            || self.recall(suite, &Selection::All)?.is_some();
        let (mut is_cut, mut tried) = (begun.is_cut, own.clone());
        if fits && !is_cut {
            let whole = self.run(suite, &Selection::All, "on the commit")?;
            if !whole.is_cut {
                return Ok((SuiteRun::new(self.request(suite, &Selection::All), whole.trial), true));
            }
            sofar = joined(sofar, whole.trial);
            // Nobody could know that it would not fit, so the likely tests get some more time, this once.
            self.left = self.engine.config.hook_budget() / 3;
        }
        if suite.runner.capabilities().names_tests {
            let known = self.engine.known_to_reach(suite, change);
            for mut tests in [known, self.engine.likely_to_reach(suite, change)?] {
                tests.retain(|test| !tried.contains(test));
                tried.extend(tests.iter().cloned());
                if !is_cut && !self.left.is_zero() && !tests.is_empty() {
                    let part =
                        self.run(suite, &Selection::only(tests), "for the tests of the changed code")?;
                    (sofar, is_cut) = (joined(sofar, part.trial), part.is_cut);
                }
            }
        }
        self.engine.store(self.request(suite, CUT_SHORT), &sofar)?;
        let finished = if begun.is_cut { CUT_SHORT.clone() } else { Selection::only(own) };
        let mut run = SuiteRun::new(self.request(suite, &finished), sofar);
        if run.report.failures().next().is_some() {
            run.to_repeat = to_repeat(&run, tried);
        }
        Ok((run, false))
    }

    fn run(&mut self, suite: &Suite, selection: &Selection, purpose: &str) -> Result<Partial> {
        let timeout = Some(self.left).filter(|left| *left < suite.timeout());
        let conditions = Conditions { timeout, ..Conditions::new(purpose, self.reuse) };
        let run = self.engine.run_suite(suite, self.tree, selection, conditions)?;
        run.require_runner()?;
        let mut trial = Trial::clone(&run);
        trial.report.results.remove(&run.own_id());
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
        Ok(Partial { trial, is_cut })
    }
}

/// The results of two runs of parts of a suite.
fn joined(earlier: Trial, later: Trial) -> Trial {
    let Report { results, problem, stale, inputs, .. } = later.report;
    let mut both = Trial { report: earlier.report, ..later };
    both.report.results.extend(results);
    both.report.stale.extend(stale);
    both.report.inputs.extend(inputs);
    // Files that are only named like tests may hold none.
    let problem = problem.filter(|it| !matches!(it, RunProblem::NoReport(_)));
    both.report.problem = both.report.problem.or(problem);
    both
}

/// The tests to run again in order to see the failures of a run that began with `tests`.
fn to_repeat(run: &SuiteRun, mut tests: Vec<SourceTest>) -> Selection {
    let failed = run.report.failures().map(|(id, _)| id).filter(|id| **id != run.own_id());
    tests.extend(failed.map(SourceTest::covering));
    if tests.is_empty() { Selection::All } else { Selection::only(tests) }
}
