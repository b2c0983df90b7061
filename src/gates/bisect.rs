//! One step of a bisection: is this commit good, apart from the tests that a `red:` left open?

use anyhow::Result;

use super::commit::{Blame, Inquiry, State};
use super::outcomes::{Outcomes, SuiteRun};
use super::{and_more, describe, require_installed};
use crate::cycle::{Open, Recent, TestIndex};
use crate::engine::{Engine, Reuse, TrialRequest};
use crate::git::Commit;
use crate::runner::{self, Outcome};
use crate::test_id::{Selection, SourceTest, TestId};

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Good,
    Bad,
    /// Its tests say neither.
    Skip,
}

/// Only tests whose names contain one of `wanted` count, or all if it is empty. Also returns the reason.
pub(crate) fn judge(
    engine: &mut Engine<'_>,
    commit: &Commit,
    wanted: &[String],
) -> Result<(Verdict, String)> {
    let mut after = Outcomes::default();
    for suite in runner::suites(engine.repo, commit.tree, &engine.config.suites)? {
        let (tree, selection) = (commit.tree, &Selection::All);
        let trial = engine.run(TrialRequest {
            suite: &suite,
            tree,
            selection,
            reuse: Reuse::Any,
            timeout: None,
            purpose: "to bisect",
        })?;
        require_installed(&suite, &trial)?;
        after.runs.push(SuiteRun::new(&suite, Selection::All, trial));
    }
    let recent = Recent::at(&TestIndex::new(engine.classifier()), Some(commit), false)?;
    let mut open = Vec::new();
    for candidate in State::from_history(recent, &after).open {
        open.extend(still_open(engine, commit, candidate, &after)?);
    }
    let is_wanted =
        |id: &TestId| wanted.is_empty() || wanted.iter().any(|name| id.to_string().contains(name));
    let is_excused =
        |id: &TestId| !is_wanted(id) || open.contains(id) || after.outcome(id) == Some(Outcome::Broken);
    let inquiry = Inquiry {
        tip: commit.tree,
        parents: &[],
        earlier: &[],
        loads_again: false,
        reuse: Reuse::Any,
        is_thorough: false,
    };
    let (failing, flaky): (Vec<_>, Vec<_>) =
        inquiry.failures(engine, &after, &is_excused)?.into_iter().partition(|it| it.blame == Blame::New);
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
fn still_open(engine: &mut Engine<'_>, commit: &Commit, open: Open, after: &Outcomes) -> Result<Vec<TestId>> {
    let mut cases = open.cases;
    let (repo, mut has_passed_red) = (engine.repo, false);
    let since = repo
        .first_parents(commit)
        .take_while(|it| !std::mem::replace(&mut has_passed_red, Some(it.id) == open.red));
    for earlier in since.skip(1) {
        for run in &after.runs {
            let own: Vec<&TestId> = cases.iter().filter(|id| run.report.results.contains_key(id)).collect();
            if own.is_empty() {
                continue;
            }
            let selection = &Selection::only(own.into_iter().map(SourceTest::covering));
            let order = TrialRequest {
                suite: &run.suite,
                tree: earlier.tree,
                selection,
                reuse: Reuse::Any,
                timeout: None,
                purpose: "since their red",
            };
            let report = engine.run(order)?.report;
            cases.retain(|id| report.outcome(id) != Some(Outcome::Passed));
        }
    }
    Ok(cases)
}
