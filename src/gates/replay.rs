//! The red gate: do these tests fail on behaviour against the code as it stands?

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use super::lacking::{hints_at_absence, lacking_name};
use crate::cycle::TestIndex;
use crate::engine::{Conditions, Engine, NO_RUNNER, Plan, Reuse, SuiteRun, TreeResults, describe};
use crate::finding::Severity;
use crate::git::Oid;
use crate::redact::Output;
use crate::runner::{Outcome, TestResult};
use crate::test_id::{SourceTest, TestId};

/// What a replayed test shows. Of several tests or cases, the one that comes first here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Conclusion {
    RealRed,
    Timeout,
    WeakRed,
    /// It passes or is skipped.
    NotAGate,
    Unrunnable,
}

pub(crate) struct Replayed {
    pub(crate) test: SourceTest,
    /// As `headline` names it, less the arguments of a case.
    pub(crate) name: String,
    pub(crate) conclusion: Conclusion,
    /// What happened, on one line.
    pub(crate) headline: String,
    /// What the runner said.
    pub(crate) message: Output,
}

impl Conclusion {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::RealRed => "real-red",
            Self::Timeout => "timeout",
            Self::WeakRed => "weak-red",
            Self::NotAGate => "not-a-gate",
            Self::Unrunnable => "unrunnable",
        }
    }
}

impl Replayed {
    pub(crate) fn late(test: SourceTest, limit: Duration) -> Self {
        let headline = format!("{test} was not built and run within {} s", limit.as_secs());
        Self::without_result(test, Conclusion::Timeout, headline)
    }

    fn without_result(test: SourceTest, conclusion: Conclusion, headline: String) -> Self {
        Self { name: test.to_string(), test, conclusion, headline, message: Output::default() }
    }
}

/// Runs the tests on a tree, and returns them in the order of their conclusions.
pub(crate) fn replay(engine: &mut Engine<'_>, tree: Oid, tests: &[SourceTest]) -> Result<Vec<Replayed>> {
    let suites = engine.suites(tree)?;
    let conditions = Conditions::new("for the edited tests", Reuse::Any).within(engine.config.hook_budget());
    let outcomes = engine.run(tree, &Plan::only(&suites, tests), conditions)?;
    let remark = outcomes.remarks().into_iter().find(|remark| remark.severity != Severity::Note);
    let unrun = remark.map(|it| it.message).or(suites.is_empty().then(|| NO_RUNNER.to_owned()));
    let mut replayed: Vec<Replayed> =
        tests.iter().map(|test| conclude(&outcomes, test, unrun.as_ref())).collect();
    let index = TestIndex::new(engine.classifier());
    for red in replayed.iter_mut().filter(|it| it.conclusion == Conclusion::RealRed) {
        if hints_at_absence(&red.message)
            && let Some(name) = lacking_name(&index, tree, &red.test)?
        {
            (red.conclusion, red.message) = (Conclusion::WeakRed, format!("nothing is named {name}").into());
        }
    }
    replayed.sort_by_key(|it| it.conclusion);
    Ok(replayed)
}

fn conclude(outcomes: &TreeResults, test: &SourceTest, unrun: Option<&String>) -> Replayed {
    let mut results = outcomes.cases(test);
    if results.is_empty() {
        // The whole command stands for a test that its report cannot name.
        let nameless = |run: &&SuiteRun| !run.names_tests();
        results.extend(outcomes.runs.iter().filter(nameless).flat_map(|run| &run.report.results));
    }
    let conclusion = |(id, result): &(&TestId, &TestResult)| match result.outcome {
        Outcome::Failed => Conclusion::RealRed,
        Outcome::TimedOut => Conclusion::Timeout,
        Outcome::Broken => Conclusion::WeakRed,
        Outcome::Passed if !outcomes.passed(id) => Conclusion::Unrunnable,
        Outcome::Passed | Outcome::Skipped => Conclusion::NotAGate,
    };
    let test = test.clone();
    match results.into_iter().min_by_key(conclusion).filter(|_| unrun.is_none()) {
        Some(found @ (id, result)) => Replayed {
            name: SourceTest::covering(id).to_string(),
            conclusion: conclusion(&found),
            headline: describe(id, result),
            message: result.message.clone(),
            test,
        },
        None => {
            let headline = unrun.cloned().unwrap_or(format!("the test command does not run {test}"));
            Replayed::without_result(test, Conclusion::Unrunnable, headline)
        }
    }
}

/// The next step for a test that is broken with this message.
pub(crate) fn ask_for_stub(message: &Output) -> String {
    stub_for(&missing_name(message.unredacted()))
}

pub(super) fn stub_for(name: &str) -> String {
    format!("add a stub for {name} that returns a wrong value, so that an assertion fails")
}

/// What an import, compile or attribute error says is not there.
fn missing_name(message: &str) -> String {
    static NAME: LazyLock<Regex> = crate::pattern!(
        r#"(?x)(?:attribute|named|import\ name|keyword\ argument|find\ \w+|unresolved\ import|fixture|undefined:|name)\ [`'"]?([\w./:@-]+)
          | ([\w$]+)\)?\ is\ not\ (?:a\ function|a\ constructor|defined) | ([\w.]+)\ undefined"#
    );
    let found = NAME.captures(message).and_then(|found| found.iter().skip(1).flatten().next());
    found.map_or("what is missing".to_owned(), |name| format!("`{}`", name.as_str()))
}
