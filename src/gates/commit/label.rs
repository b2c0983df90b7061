//! Whether what a commit's label claims is true.

use anyhow::Result;

use super::progress::Progress;
use super::{CommitGate, Judged, State};
use crate::change::Part;
use crate::config::Config;
use crate::cycle::Label;
use crate::engine::describe;
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::gates::lacking::{hints_at_absence, lacking_name};
use crate::gates::replay::{ask_for_stub, stub_for};
use crate::runner::Outcome;
use crate::test_id::{SourceTest, TestId};

pub(super) fn check(
    gate: &CommitGate<'_>,
    config: &Config,
    state: &State,
    progress: &Progress,
    judged: &Judged,
    changed: &[SourceTest],
) -> Result<Option<Finding>> {
    // A missing report has its own finding, and says nothing of the label.
    if gate.message.is_generated || gate.after.has_silent_run() {
        return Ok(None);
    }
    let finding = match gate.message.label {
        Label::Red if changed.is_empty() && supplies_a_name(gate, state)? => None,
        Label::Red => match red(gate, config, state, judged, changed) {
            None => red_for_want_of_a_name(gate, state, judged, changed)?,
            finding => finding,
        },
        Label::Green => green(gate, state, progress),
        Label::Refactor => refactor(gate, state, judged),
        Label::NoBehaviour | Label::Other => None,
    };
    Ok(finding.map(|finding| finding.known_as(gate.change.files.iter().map(|file| &file.delta.path))))
}

fn left_to_check(label: &str) -> Finding {
    let message = format!("the tests that would show `{label}` to be true did not fit hook_budget");
    Finding::new(Rule::LeftToCheck, message, "run `git stdd check`")
}

/// Says that the label cannot be verified, if a command that counts as one test is failing.
fn hidden_by_open_test(gate: &CommitGate<'_>, label: &str) -> Option<Finding> {
    let mut nameless = gate.after.runs.iter().filter(|run| run.report.from_console);
    let run = nameless.find(|run| run.report.with(Outcome::Failed).next().is_some())?;
    let message = format!(
        "`{label}` cannot be verified while another test is open, since {} counts as one test",
        run.suite
    );
    let next = "keep one test open at a time, or give each runner a [[suite]] of its own in .stdd.toml";
    Some(Finding::new(Rule::Inconclusive, message, next))
}

fn red(
    gate: &CommitGate<'_>,
    config: &Config,
    state: &State,
    judged: &Judged,
    changed: &[SourceTest],
) -> Option<Finding> {
    // A commit of stubs alone is a red if it lets a weak red's tests fail properly.
    let is_strengthened = |id| state.known_tests.get(id).is_none_or(|was| *was == Outcome::Broken);
    let is_own = |test: &SourceTest| judged.opened.contains(test) || changed.contains(test);
    let cases = state.open.iter().flat_map(|open| open.cases.iter().map(move |id| (open, id)));
    let results: Vec<_> = cases.filter_map(|(open, id)| Some((open, id, gate.after.result(id)?))).collect();
    let is_real = results.iter().any(|(open, id, result)| {
        result.outcome == Outcome::Failed && (is_own(&open.test) || judged.was_weak && is_strengthened(*id))
    });
    if let Some(most) =
        config.max_red.filter(|most| !judged.opened.is_empty() && state.open.len() as u64 > most.get())
    {
        let message = format!("{} tests are open, and max_red is {most}", state.open.len());
        let next = "make one test pass before you write the next";
        return Some(Finding::new(Rule::TooManyReds, message, next));
    } else if is_real {
        return None;
    } else if let Some((open, id, result)) = results.iter().find(|(open, ..)| is_own(&open.test)) {
        let message = format!("this red fails before it tests any behaviour: {}", describe(id, result));
        let next = ask_for_stub(&result.message);
        let weak = Finding::new(Rule::WeakRed, message, next).at(&open.test.path, None).about(&open.test);
        return Some(if awaits_qas_steps(gate, id) { weak.with_severity(Severity::Note) } else { weak });
    } else if gate.after.is_cut && changed.iter().any(|test| gate.after.cases(test).is_empty()) {
        return Some(left_to_check("red:"));
    }
    let next = "write a test that fails on the code as it is, or use another label, such as `test:`";
    let Some(test) = changed.first() else {
        let message = "labelled `red:`, but it adds or changes no test that fails";
        return Some(Finding::new(Rule::FalseRed, message, next));
    };
    if !state.open.is_empty()
        && gate.after.cases(test).is_empty()
        && let Some(doubt) = hidden_by_open_test(gate, "red:")
    {
        return Some(doubt);
    }
    let what = match gate.after.cases(test).first() {
        Some((_, result)) => result.outcome.verb(),
        None if gate.after.would_name(test) => "is not run by the test command",
        None => "does not fail",
    };
    let message = format!("labelled `red:`, but {test} {what}{}", and_more(changed.len()));
    Some(Finding::new(Rule::FalseRed, message, next).at(&test.path, None).about(test))
}

/// Whether the commit brings only scenarios for a team's QA to run. Whoever writes those may not write their steps.
fn awaits_qas_steps(gate: &CommitGate<'_>, id: &TestId) -> bool {
    let mut edits = gate.change.edits(Part::Test).chain(gate.change.edits(Part::Production));
    edits.all(|file| file.delta.path.extension().is_some_and(|it| it == "feature"))
        && gate.after.runs.iter().any(|run| run.suite.is_qas() && run.report.results.contains_key(id))
}

/// Whether a commit brings the stub that an open test lacked, and that test still fails.
fn supplies_a_name(gate: &CommitGate<'_>, state: &State) -> Result<bool> {
    let fails = |id| gate.after.outcome(id) == Some(Outcome::Failed);
    for open in state.open.iter().filter(|open| open.cases.iter().any(fails)) {
        let lacks = |tree| lacking_name(gate.test_index, tree, &open.test).map(|name| name.is_some());
        if lacks(gate.change.base)? && !lacks(gate.change.tip)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Reports a red whose failing tests all reach for an export or a program that is not there yet.
fn red_for_want_of_a_name(
    gate: &CommitGate<'_>,
    state: &State,
    judged: &Judged,
    changed: &[SourceTest],
) -> Result<Option<Finding>> {
    let mut finding = None;
    for open in state.open.iter().filter(|it| judged.opened.contains(&it.test) || changed.contains(&it.test))
    {
        let results = open.cases.iter().filter_map(|id| Some((id, gate.after.result(id)?)));
        for (id, result) in results.filter(|(_, result)| result.outcome == Outcome::Failed) {
            if !hints_at_absence(&result.message) {
                return Ok(None);
            }
            let Some(name) = lacking_name(gate.test_index, gate.change.tip, &open.test)? else {
                return Ok(None);
            };
            let message = format!("this red fails before it tests any behaviour: {}", describe(id, result));
            let weak = Finding::new(Rule::WeakRed, message, stub_for(&format!("`{name}`")));
            finding.get_or_insert(weak.at(&open.test.path, None).about(&open.test));
        }
    }
    Ok(finding)
}

fn green(gate: &CommitGate<'_>, state: &State, progress: &Progress) -> Option<Finding> {
    if progress.accounted.is_empty() {
        let next = "commit the failing test first as `red:`, or use another label, such as `feat:` or `fix:`";
        return Some(Finding::new(Rule::NothingOpen, "labelled `green:`, but no test is open", next));
    } else if progress.any_passed || progress.any_edited && state.open.len() < progress.accounted.len() {
        return None;
    } else if progress.any_untried && gate.after.is_cut {
        return Some(left_to_check("green:"));
    } else if state.open.len() > 1
        && let Some(doubt) = hidden_by_open_test(gate, "green:")
    {
        return Some(doubt);
    }
    let next = "make an open test pass, or use another label for a step on the way";
    let Some(open) = state.open.first() else {
        return Some(Finding::new(Rule::FalseGreen, "labelled `green:`, but it takes its red back", next));
    };
    let still = open.cases.iter().find_map(|id| Some(describe(id, gate.after.result(id)?)));
    let still = still.unwrap_or(format!("{} is still open", open.test));
    let message = format!("labelled `green:`, but no open test passes: {still}");
    Some(Finding::new(Rule::FalseGreen, message, next).at(&open.test.path, None).about(&open.test))
}

/// Reports a refactor that mends or loses a test. New failures have findings of their own.
fn refactor(gate: &CommitGate<'_>, state: &State, judged: &Judged) -> Option<Finding> {
    let mended = state.known_tests.iter().find(|(id, was)| **was == Outcome::Failed && gate.after.passed(id));
    let mended = judged.closed.first().map(ToString::to_string).or(mended.map(|(id, _)| id.to_string()));
    let (test, what) = match (mended, judged.lost.first()) {
        (Some(test), _) => (test, "failed before and passes now"),
        (None, Some(test)) => (test.clone(), "no longer runs"),
        (None, None) => return None,
    };
    let message = format!("labelled `refactor:`, but {test} {what}");
    let next = "use a label that claims a change, such as `green:`, `fix:` or `test:`";
    Some(Finding::new(Rule::FalseRefactor, message, next).about(&test))
}
