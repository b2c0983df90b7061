//! The cards and ledger lines that a finished turn leaves.

use anyhow::Result;

use super::check::StopCheck;
use crate::agent::event::{Event, first_few};
use crate::agent::project::Project;
use crate::agent::session::Session;
use crate::change::Span;
use crate::finding::{Finding, Rule};
use crate::git::Repo;
use crate::judge::{Card, CardKind, Entry, Stage, Status};
use crate::report::text;

/// A turn that changed nothing gets a card from this many calls, or this long a reply.
const BUSY_CALLS: usize = 4;
const LONG_REPLY: usize = 700;
const SHOWN: usize = 30;

pub(super) struct Work<'w> {
    pub(super) repo: &'w Repo,
    pub(super) span: &'w Span,
    /// `None` where the settings turn the gate off.
    pub(super) stop_check: Option<&'w StopCheck>,
    pub(super) findings: &'w [Finding],
}

fn listed(lines: impl Iterator<Item = String>) -> String {
    first_few(&Vec::from_iter(lines), SHOWN, "\n")
}

fn messages<'f>(findings: impl Iterator<Item = &'f Finding>) -> String {
    listed(findings.map(|finding| format!("{}{}", text::plain(&finding.place()), finding.message)))
}

pub(super) fn file_turn(event: &Event, project: &Project, work: Option<Work<'_>>) -> Result<()> {
    let reply =
        ["last_assistant_message", "prompt_response"].iter().find_map(|key| event.payload[key].as_str());
    let (reply, calls) = (reply.unwrap_or_default().trim(), Session::new(project, &event.session).calls()?);
    if work.is_none() && calls.len() < BUSY_CALLS && reply.chars().count() < LONG_REPLY {
        return Ok(());
    }
    let tip = work.as_ref().map(|work| work.span.tip);
    let title = text::shortened(reply.lines().next().unwrap_or("a finished turn"), 100);
    let new = |kind, title| {
        Card::new(kind, &event.session, project.root().to_owned(), &format!("{tip:?} {reply}"), title)
    };
    let mut card = new(CardKind::Review, title);
    if let Some(Work { repo, span, stop_check, findings }) = work {
        if let Some(stop_check) = stop_check {
            let conclusion = stop_check.conclusion.name();
            card.title = format!("{conclusion}: {}", card.title);
            card = card.recording(Entry::new(Stage::Stop, conclusion, stop_check.proving.clone()));
            if let Some((title, entry)) = scored(stop_check) {
                let survivors = messages(findings.iter().filter(|it| it.rule.broader() == Rule::Survived));
                let mut gate = new(CardKind::Gate, title).recording(entry);
                gate.status = if survivors.is_empty() { Status::Expired } else { Status::Open };
                let gate = gate.with_evidence("Surviving mutants", survivors);
                project
                    .queue()
                    .file(gate.showing("The tests", first_few(&stop_check.proving, SHOWN, "\n")))?;
            }
        }
        let changed = repo.diff(span.base, span.tip)?.into_iter().map(|it| it.path.display().to_string());
        card = card.with_evidence("Findings", messages(findings.iter())).showing("Changed", listed(changed));
    }
    project.queue().file(card.showing("The agent says", reply.chars().take(20_000).collect())).map(drop)
}

/// Makes the title and the ledger's entry for a mutation score, if any mutant could be scored.
fn scored(stop_check: &StopCheck) -> Option<(String, Entry)> {
    let (killed, survived) = stop_check.score.killed_and_unnoticed();
    let conclusion = match (killed, survived) {
        (0, 0) => return None,
        (_, 0) => "bites",
        (0, _) => "rubber-stamp",
        _ => "partial",
    };
    let scored = killed + survived;
    let entry = Entry { killed, scored, ..Entry::new(Stage::Green, conclusion, stop_check.proving.clone()) };
    Some((format!("{conclusion}: the tests kill {killed} of {scored} mutants"), entry))
}
