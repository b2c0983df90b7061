use anyhow::Result;
use serde_json::json;

use crate::git::Repo;
use crate::judge::{self, Card, Queue};
use crate::redact::Output;
use crate::report::text::{counted, shortened};
use crate::workflow::Reply;

/// Review what agents are doing: their tests, permission requests and finished turns
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git stdd judge         in a second terminal, while an agent works\n  git stdd judge gates"
)]
pub(super) struct Arguments {
    #[arg(value_enum, default_value_t)]
    action: Action,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Action {
    /// Judge the cards in this terminal
    #[default]
    Open,
    /// Print the open cards
    List,
    /// Sum up the ledger: kill rates and recurring smells
    Gates,
    /// Close every open card without a verdict
    Clear,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let queue = Queue::new(&Repo::discover()?.state_dir());
    let (lines, own) = match arguments.action {
        Action::Open => {
            judge::open(&queue)?;
            (Vec::new(), json!({}))
        }
        Action::List => {
            let cards = queue.open_cards();
            let line = |card: &Card| {
                let waiting = if card.is_awaited { " (the agent is waiting)" } else { "" };
                format!("  {} {:10} {}{waiting}", card.id, card.kind.name(), shortened(&card.title, 200))
            };
            let object = |card: &Card| {
                let sections: Vec<_> = card
                    .sections
                    .iter()
                    .map(|it| json!({"heading": it.heading, "text": Output::from(&it.text).to_string()}))
                    .collect();
                json!({
                    "id": card.id, "kind": card.kind, "title": card.title, "sections": sections,
                    "created": card.created, "waiting": card.is_awaited,
                })
            };
            let lines = [counted(cards.len(), "open card")].into_iter().chain(cards.iter().map(line));
            (lines.collect(), json!({"cards": cards.iter().map(object).collect::<Vec<_>>()}))
        }
        Action::Gates => {
            let summary = queue.summary()?;
            (summary.lines(), serde_json::to_value(&summary)?)
        }
        Action::Clear => {
            let count = queue.clear()?;
            (vec![format!("cleared {}", counted(count, "card"))], json!({"cleared": count}))
        }
    };
    Ok(Reply::of_lines(lines, own))
}
