//! What the gates concluded and people decided, a JSON object on each line. It is only ever added to.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Card, Verdict};
use crate::report::text::counted;
use crate::store;

const VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    /// A test was replayed before its code.
    Red,
    /// Mutants were tried on finished work.
    Green,
    Stop,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) stage: Stage,
    pub(crate) conclusion: String,
    /// The tests' names.
    pub(crate) claims: Vec<String>,
    pub(crate) killed: usize,
    pub(crate) scored: usize,
    pub(crate) smells: Vec<String>,
}

impl Entry {
    pub(crate) fn new(stage: Stage, conclusion: &str, claims: Vec<String>) -> Self {
        Self { stage, conclusion: conclusion.to_owned(), claims, killed: 0, scored: 0, smells: Vec::new() }
    }
}

/// A later line about a card replaces the earlier ones.
#[derive(Serialize, Deserialize)]
struct Line {
    version: u64,
    ts: DateTime<Utc>,
    card: String,
    #[serde(flatten)]
    entry: Entry,
    verdict: Option<Verdict>,
    comment: String,
}

#[derive(Default, Serialize)]
pub(crate) struct Summary {
    red: BTreeMap<String, usize>,
    green: BTreeMap<String, usize>,
    stops: BTreeMap<String, usize>,
    killed: usize,
    scored: usize,
    smells: BTreeMap<String, usize>,
    approved: usize,
    rejected: usize,
    /// Lines that could not be read, such as one cut short by a full disk.
    unread: usize,
}

impl Summary {
    pub(crate) fn lines(&self) -> Vec<String> {
        let tally = |title: &str, counts: &BTreeMap<String, usize>| {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let counts: Vec<String> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
            (!counts.is_empty()).then(|| format!("{title:11}{}", counts.join(", ")))
        };
        let Self { killed, scored, approved, rejected, unread, .. } = *self;
        let lines = [
            tally("red gates", &self.red),
            tally("mutation", &self.green),
            (scored > 0).then(|| {
                format!("kill rate  {:.0}% ({killed} of {scored})", 100.0 * killed as f64 / scored as f64)
            }),
            tally("smells", &self.smells),
            tally("stops", &self.stops),
            (approved + rejected > 0).then(|| format!("verdicts   {approved} approved, {rejected} rejected")),
            (unread > 0).then(|| format!("skipped    {} that could not be read", counted(unread, "line"))),
        ];
        let lines: Vec<String> = lines.into_iter().flatten().collect();
        if lines.is_empty() { vec!["no gates have been recorded yet".to_owned()] } else { lines }
    }
}

pub(super) fn record(file: &Path, card: &Card) -> Result<()> {
    let Some(entry) = card.entry.clone() else { return Ok(()) };
    let (verdict, comment) = (card.verdict, card.comment.clone());
    let line = Line { version: VERSION, ts: Utc::now(), card: card.id.clone(), entry, verdict, comment };
    store::append_line(file, &serde_json::to_string(&line)?)
}

pub(super) fn summarise(file: &Path) -> Result<Summary> {
    let (mut summary, mut latest) = (Summary::default(), BTreeMap::new());
    for text in store::read_text(file)?.unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
        let value: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        let version = value["version"].as_u64().unwrap_or(VERSION);
        ensure!(version == VERSION, "{} has version {version}, which needs a newer git-stdd", file.display());
        match serde_json::from_value::<Line>(value) {
            Ok(line) => drop(latest.insert(line.card.clone(), line)),
            Err(_) => summary.unread += 1,
        }
    }
    for Line { entry, verdict, .. } in latest.into_values() {
        let conclusions = match entry.stage {
            Stage::Red => &mut summary.red,
            Stage::Green => &mut summary.green,
            Stage::Stop => &mut summary.stops,
        };
        *conclusions.entry(entry.conclusion).or_default() += 1;
        summary.killed = summary.killed.saturating_add(entry.killed);
        summary.scored = summary.scored.saturating_add(entry.scored);
        entry.smells.into_iter().for_each(|smell| *summary.smells.entry(smell).or_default() += 1);
        summary.approved += usize::from(verdict == Some(Verdict::Approve));
        summary.rejected += usize::from(verdict == Some(Verdict::Reject));
    }
    Ok(summary)
}
