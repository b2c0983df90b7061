//! The review queue: cards that agents' hooks file, a person's verdicts on them, and the ledger.

mod card;
mod ledger;
mod queue;
mod screen;
mod tui;

pub(crate) use self::card::{Card, CardKind, Status, Verdict};
pub(crate) use self::ledger::{Entry, Stage, Summary};
pub(crate) use self::queue::Queue;
pub(crate) use self::tui::open;
