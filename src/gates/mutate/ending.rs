//! What became of a mutant, and how a run of tests shows it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::SuiteRun;
use crate::finding::{Finding, Rule, Severity};
use crate::lang::{Mutant, Mutation};
use crate::process::Limits;
use crate::runner::{Outcome, RunProblem};
use crate::test_id::TestId;

/// Where suites disagree, the later of these stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MutantOutcome {
    /// Its code is for another system or processor, or for a feature that is off.
    Unbuilt,
    /// No test runs its code.
    Unrun,
    Survived,
    /// It does not compile or load.
    Unviable,
    /// Out of time or of memory.
    Timeout,
    Killed,
}

impl MutantOutcome {
    pub(crate) fn is_viable(self) -> bool {
        !matches!(self, Self::Unbuilt | Self::Unviable)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ending {
    pub(super) outcome: MutantOutcome,
    pub(super) killer: Option<TestId>,
    /// The audit has nothing more to ask of it.
    pub(super) is_certain: bool,
}

impl Ending {
    pub(super) fn likely(outcome: MutantOutcome) -> Self {
        Self { outcome, killer: None, is_certain: false }
    }

    pub(super) fn certain(outcome: MutantOutcome) -> Self {
        Self { is_certain: true, ..Self::likely(outcome) }
    }

    pub(super) fn is_survival(&self) -> bool {
        self.outcome == MutantOutcome::Survived
    }

    /// What a run of tests on a mutant shows, without the failures of the tests in `set_aside`.
    pub(super) fn of(run: &SuiteRun, mutation: &Mutation, set_aside: &BTreeSet<TestId>) -> Self {
        let (suite, report) = (&run.suite, &run.report);
        let failures = || report.failures().filter(|(id, _)| !set_aside.contains(*id));
        // A test that ends its process fails the run as a whole too, which says no more.
        let was_ended = matches!(report.problem, Some(RunProblem::StatusDisagrees(_)));
        let failures = || failures().filter(|(id, _)| !was_ended || **id != run.own_id());
        let with = |outcome| failures().filter(move |(_, result)| result.outcome == outcome);
        // A named test that breaks inside a function has loaded the mutant, and tripped over what it did.
        let has_loaded =
            mutation.in_function && !report.from_console && failures().all(|(id, _)| !id.names.is_empty());
        // Rust has nothing to load: a test program that was built, and is broken, has crashed.
        let has_run =
            suite.runner.capabilities().builds_crates && !report.from_console && report.problem.is_none();
        let tripped =
            with(Outcome::Broken).filter(|(_, result)| (has_loaded || has_run) && !result.is_unknown);
        let has_hung =
            matches!(report.problem, Some(RunProblem::TimedOut(_))) || with(Outcome::TimedOut).count() > 0;
        match with(Outcome::Failed).chain(tripped).next() {
            Some((killer, _)) if report.compile_errors.is_empty() => Self {
                killer: Some(killer.clone()),
                is_certain: report.from_console,
                outcome: MutantOutcome::Killed,
            },
            _ if has_hung => Self::certain(MutantOutcome::Timeout),
            _ if passes(run, set_aside) => Self::likely(MutantOutcome::Survived),
            _ => Self::certain(MutantOutcome::Unviable),
        }
    }
}

/// Whether some test passed, and nothing went wrong but the tests in `set_aside`.
pub(super) fn passes(run: &SuiteRun, set_aside: &BTreeSet<TestId>) -> bool {
    run.report.problem.is_none()
        && run.report.failures().all(|(id, _)| set_aside.contains(id))
        && run.report.with(Outcome::Passed).next().is_some()
}

/// The limits for a mutant's tests, which take `usual` and use `memory` bytes without it. A worker needs `start`
/// to come to the first of them.
pub(super) fn limits(usual: Duration, start: Duration, memory: u64) -> Limits {
    Limits {
        time: (usual + start) * 3 + Duration::from_secs(5),
        busy: Some(usual * 10 + start * 2 + Duration::from_secs(1)),
        memory: Some(memory * 4 + (1 << 30)),
    }
}

/// Tells a mutant from the others of its tree.
pub(super) fn key(mutant: &Mutant<'_>) -> String {
    let Mutation { range, to, .. } = &mutant.mutation;
    format!("{}:{range:?}:{to}", mutant.path().display())
}

pub(super) fn doubt(message: impl Into<String>, next: &str) -> Finding {
    Finding::new(Rule::Inconclusive, message, next).with_severity(Severity::Error)
}
