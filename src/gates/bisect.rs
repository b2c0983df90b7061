//! One step of a bisection: is this commit good, apart from the tests that a `red:` left open?

use anyhow::Result;

use super::commit::State;
use crate::cycle::{Open, TestIndex};
use crate::engine::{Baseline, Blame, Conditions, Engine, Plan, Reuse, TreeResults, describe};
use crate::finding::and_more;
use crate::git::Commit;
use crate::runner::Outcome;
use crate::test_id::{SourceTest, TestId};

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Good,
    Bad,
    /// Its tests say neither.
    Skip,
}

/// Judges a commit and says why. Only tests whose names contain one of `wanted` count, or all if it is empty.
pub(crate) fn judge(
    engine: &mut Engine<'_>,
    commit: &Commit,
    wanted: &[String],
) -> Result<(Verdict, String)> {
    let after = engine.run_all(commit.tree, Conditions::new("to bisect", Reuse::Any))?;
    let mut open = Vec::new();
    for candidate in State::at(&TestIndex::new(engine.classifier()), Some(commit), &after)?.open {
        open.extend(still_open(engine, commit, candidate, &after)?);
    }
    let is_wanted =
        |id: &TestId| wanted.is_empty() || wanted.iter().any(|name| id.to_string().contains(name));
    let is_excused =
        |id: &TestId| !is_wanted(id) || open.contains(id) || after.outcome(id) == Some(Outcome::Broken);
    let failures = engine.compare(&after, &Baseline::new(None, &[], Reuse::Any), &is_excused)?;
    let (failing, flaky): (Vec<_>, Vec<_>) = failures.into_iter().partition(|it| it.blame == Blame::New);
    // A whole file or command that fails may hide any test in it.
    let hides = |id: &TestId| is_wanted(id) && (id.names.is_empty() || !open.contains(id));
    let passed = after.results().filter(|(id, _)| is_wanted(id) && after.passed(id)).count();
    let silent = after.runs.iter().find(|run| run.is_silent()).and_then(|run| run.report.problem.as_ref());
    Ok(if let Some(first) = failing.first() {
        (Verdict::Bad, describe(&first.id, &first.result) + &and_more(failing.len()))
    } else if let Some(first) = flaky.first() {
        (Verdict::Skip, format!("{} flickers", first.id))
    } else if let Some((id, result)) = after.failures().find(|(id, _)| hides(id)) {
        (Verdict::Skip, describe(id, result))
    } else if let Some(problem) = silent {
        (Verdict::Skip, problem.to_string())
    } else if passed == 0 {
        (Verdict::Skip, "no test that counts passes or fails here".to_owned())
    } else {
        (Verdict::Good, format!("{passed} passed, {} open", open.len()))
    })
}

/// Its failing cases that have not passed since their red. One that has is a regression, whatever the labels say.
fn still_open(
    engine: &mut Engine<'_>,
    commit: &Commit,
    open: Open,
    after: &TreeResults,
) -> Result<Vec<TestId>> {
    let mut cases = open.cases;
    let (repo, mut has_passed_red) = (engine.repo, false);
    let since = repo
        .first_parents(commit)
        .take_while(|it| !std::mem::replace(&mut has_passed_red, Some(it.id) == open.red));
    for earlier in since.skip(1) {
        let suites =
            after.runs.iter().filter(|run| cases.iter().any(|id| run.report.results.contains_key(id)));
        let tests = Vec::from_iter(cases.iter().map(SourceTest::covering));
        let plan = Plan::only(suites.map(|run| &run.suite), &tests);
        let then = engine.run(earlier.tree, &plan, Conditions::new("since their red", Reuse::IfPassing))?;
        cases.retain(|id| then.outcome(id) != Some(Outcome::Passed));
    }
    Ok(cases)
}
