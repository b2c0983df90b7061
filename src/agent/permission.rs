//! A request for permission, put to the person at the judge. With nobody there, the host asks as usual.

use anyhow::Result;
use serde_json::Value;

use super::event::Event;
use super::host::Answer;
use super::project::{Project, is_judge_off};
use crate::judge::{Card, CardKind, Verdict};

/// These ask for an answer or a choice, which only the host's own dialog can take.
const DIALOGS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

pub(super) fn ask(event: &Event, project: &Project) -> Result<Answer> {
    let (queue, tool) = (project.queue(), event.payload["tool_name"].as_str().unwrap_or("a tool"));
    if is_judge_off() || !queue.is_attended() || DIALOGS.contains(&tool) {
        return Ok(Answer::Pass);
    }
    let shown = |value: &Value| value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
    let subject =
        ["command", "file_path", "url"].iter().find_map(|key| event.input()[key].as_str()?.lines().next());
    let title = [tool].into_iter().chain(subject).collect::<Vec<_>>().join(": ");
    let card = |attempt: usize| {
        let identity = format!("{} {} {attempt}", event.agent, event.call_key());
        Card::new(CardKind::Permission, &event.session, project.root().to_owned(), &identity, title.clone())
    };
    // An answer holds for one request. Only a second delivery of that request shares its card.
    let fresh = (0..)
        .map(card)
        .find(|card| event.call_id().is_some() || !queue.has_closed(card))
        .unwrap_or_else(|| card(0));
    let card = match event.input().as_object() {
        Some(fields) => fields.iter().fold(fresh, |card, (name, value)| card.showing(name, shown(value))),
        None => fresh.showing("input", shown(event.input())),
    };
    let card = queue.ask(card.showing("folder", shown(&event.payload["cwd"])))?;
    Ok(match card.verdict {
        Some(Verdict::Approve) => Answer::Permit,
        Some(Verdict::Reject) => Answer::Refuse(card.feedback().unwrap_or_default()),
        None => Answer::Pass,
    })
}
