//! When an agent stops: its work is examined, and it is sent back at most twice.

mod cards;
mod check;

use std::time::Duration;

use anyhow::Result;

use self::check::{StopCheck, examine};
use super::event::{Event, worded};
use super::guard::awaiting;
use super::host::Answer;
use super::memory::Memory;
use super::project::Project;
use super::session::Session;
use super::visits::Visits;
use crate::change::Span;
use crate::cycle::TestIndex;
use crate::engine::Engine;
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::gates::replay::{Conclusion, replay};

const MOST_BLOCKS: u8 = 2;
/// Three of these fit the host's timeout.
const LONGEST_STAGE: Duration = Duration::from_secs(150);

/// Examines the work in each checkout that the agent wrote in, ending with the one where it is.
pub(super) fn stop(event: &Event, home: &Project) -> Result<Answer> {
    // Cursor also reports a turn that the user cut short.
    if event.payload["status"].as_str().is_some_and(|status| status != "completed") {
        return Ok(Answer::Pass);
    }
    let (visits, mut notices) = (Visits::of(event, home), Vec::new());
    for project in visits.elsewhere(home).iter().chain([home]) {
        let placed = |text: String| match project.root() == home.root() {
            true => text,
            false => format!("In {}, where files were edited too:\n{text}", project.root().display()),
        };
        match stop_in(event, project)? {
            Answer::Refuse(reason) => return Ok(Answer::Refuse(placed(reason))),
            Answer::Notice(notice) => notices.push(placed(notice)),
            _ => {}
        }
    }
    visits.forget()?;
    Ok(if notices.is_empty() { Answer::Pass } else { Answer::Notice(notices.join("\n\n")) })
}

fn stop_in(event: &Event, project: &Project) -> Result<Answer> {
    let session = Session::new(project, &event.session);
    session.once(event, |memory| {
        let news = project.queue().collect(|card| card.session == event.session)?;
        if !news.is_empty() {
            return Ok(Answer::Refuse(news.join("\n\n")));
        }
        let answer = match &project.problem {
            Some(problem) if memory.said.insert(problem.clone()) => Ok(Answer::Notice(format!(
                "git stdd: this was not checked, and no more work will be until this is mended: {problem}"
            ))),
            _ if !project.may_run() || project.checkout.is_merging() => Ok(Answer::Pass),
            _ => project.with_engine(|engine| judge(event, project, engine, memory)),
        };
        if !matches!(answer, Ok(Answer::Refuse(_))) {
            memory.turn.end();
            session.forget_calls()?;
        }
        answer
    })
}

fn judge(event: &Event, project: &Project, engine: &mut Engine<'_>, memory: &mut Memory) -> Result<Answer> {
    let Some(span) = memory.turn.work(engine.repo, &Session::new(project, &event.session))? else {
        cards::file_turn(event, project, None)?;
        return Ok(Answer::Pass);
    };
    let mut stop_check = None;
    if project.config.agent.stop_gate != Some(false) {
        let share = project.config.hook_budget().min(LONGEST_STAGE);
        // Work that cannot be examined is unproven, and nothing that the agent could be sent back for.
        stop_check = Some(examine(engine, &span, project.mutants(), share).unwrap_or_else(|error| {
            let finding = Finding::new(Rule::Inconclusive, format!("{error:#}"), "run `git stdd doctor`");
            StopCheck { findings: vec![finding], ..StopCheck::default() }
        }));
    }
    let mut findings = stop_check.as_ref().map(|it| it.findings.clone()).unwrap_or_default();
    if memory.turn.blocks < MOST_BLOCKS && findings.iter().any(Finding::is_error) {
        memory.turn.blocks += 1;
        let way_out =
            "If you cannot mend this, say so plainly and stop again: the work will be recorded as unproven.";
        return Ok(Answer::Refuse(format!("{}\n{way_out}", worded("this work is not finished", &findings))));
    }
    findings.extend(already_green(engine, memory, &span, stop_check.as_ref())?);
    let is_proven = stop_check.as_ref().is_none_or(|it| it.conclusion != check::Conclusion::Unproven);
    let work =
        cards::Work { repo: engine.repo, span: &span, stop_check: stop_check.as_ref(), findings: &findings };
    cards::file_turn(event, project, Some(work))?;
    memory.turn.settle(engine.repo, &span, is_proven)?;
    if is_proven && findings.is_empty() {
        return Ok(Answer::Pass);
    }
    let notice =
        worded(if is_proven { "on this work" } else { "this work is recorded as unproven" }, &findings);
    if findings.iter().any(|finding| finding.rule != Rule::NotRun) {
        memory.owed = vec![notice.clone()];
    }
    Ok(Answer::Notice(notice))
}

/// Warns of edited tests that pass and prove nothing, and that no edit of code followed.
fn already_green(
    engine: &mut Engine<'_>,
    memory: &Memory,
    span: &Span,
    stop_check: Option<&StopCheck>,
) -> Result<Option<Finding>> {
    if memory.edited.is_empty() {
        return Ok(None);
    }
    let (mut tests, change) = awaiting(&TestIndex::new(engine.classifier()), memory, span.tip)?;
    // One that was only reworked may well have been seen to fail.
    tests.retain(|test| test.names.is_empty() || change.touched().any(|it| it.test == *test && it.is_new));
    let proving = stop_check.map_or(&[][..], |it| &it.proving);
    tests.retain(|test| {
        !proving.iter().any(|name| name.contains(test.names.last().map_or("", String::as_str)))
    });
    let mut passing = replay(engine, span.tip, &tests)?;
    passing.retain(|it| it.conclusion == Conclusion::NotAGate);
    Ok(passing.first().map(|first| {
        let message = format!("{}{}, and was never seen to fail", first.headline, and_more(passing.len()));
        let finding =
            Finding::new(Rule::NotAGate, message, "if it records what already works, commit it as `test:`");
        finding.about(&first.test).with_severity(Severity::Warning)
    }))
}
