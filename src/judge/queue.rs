//! The cards of one repository, a file each, and who is there to judge or wait for them.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use chrono::TimeDelta;

use super::{Card, CardKind, Status, Summary, Verdict, ledger};
use crate::process;
use crate::store::{self, Derived, Lock};

const OPEN_FOR: TimeDelta = TimeDelta::days(1);
const KEPT_FOR: TimeDelta = TimeDelta::days(3);

pub(crate) struct Queue {
    folder: PathBuf,
}

impl Queue {
    pub(crate) fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("judge") }
    }

    fn file_of(&self, id: &str) -> PathBuf {
        self.folder.join("cards").join(id).with_extension("json")
    }

    fn waiter_of(&self, id: &str) -> PathBuf {
        self.folder.join("waiting").join(id)
    }

    fn ledger(&self) -> PathBuf {
        self.folder.join("gates.jsonl")
    }

    fn lock(&self) -> Result<Lock> {
        Lock::take(&self.folder.join("turn.lock"))
    }

    /// Tells hooks that a person is judging. A lock, unlike a heartbeat, ends the moment that its holder does.
    pub(super) fn attend(&self) -> Result<Lock> {
        let soon = Instant::now() + Duration::from_millis(500);
        process::until(soon, || Lock::take(&self.folder.join("attended.lock")))?
            .context("the judge is open in another terminal; use that one, or `git stdd judge list`")
    }

    pub(crate) fn is_attended(&self) -> bool {
        Lock::is_held(&self.folder.join("attended.lock"))
    }

    fn load(&self, file: &Path) -> Option<Card> {
        let mut card = Card::load(file)?;
        if card.status == Status::Open {
            card.is_awaited = Lock::is_held(&self.waiter_of(&card.id));
            if !card.is_awaited && (card.kind == CardKind::Permission || card.age() > OPEN_FOR) {
                card.status = Status::Expired;
            }
        }
        Some(card)
    }

    fn cards(&self) -> Vec<Card> {
        let whole =
            store::list(&self.folder.join("cards")).into_iter().filter(|path| path.extension().is_some());
        let mut cards: Vec<Card> = whole.filter_map(|path| self.load(&path)).collect();
        cards.sort_by_key(|card| (!card.is_awaited, card.created));
        cards
    }

    /// Lists the open cards: first those that hold an agent up, then the oldest.
    pub(crate) fn open_cards(&self) -> Vec<Card> {
        self.cards().into_iter().filter(|card| card.status == Status::Open).collect()
    }

    pub(crate) fn has_closed(&self, card: &Card) -> bool {
        self.load(&self.file_of(&card.id)).is_some_and(|known| known.status != Status::Open)
    }

    /// Files a card. If it has been filed before, returns the stored one instead.
    pub(crate) fn file(&self, card: Card) -> Result<Card> {
        let (card, _lock) = (card.masked(), self.lock()?);
        if let Some(known) = self.load(&self.file_of(&card.id)) {
            return Ok(known);
        }
        for old in self.cards().iter().filter(|old| old.age() > KEPT_FOR && old.news().is_none()) {
            store::remove(&self.file_of(&old.id))?;
            store::remove(&self.waiter_of(&old.id))?;
        }
        // The ledger comes first: a line that is repeated counts once, and one that is missed is lost.
        ledger::record(&self.ledger(), &card)?;
        card.save(&self.file_of(&card.id))?;
        Ok(card)
    }

    /// Files a card, and waits for its verdict while a person is there to give one.
    /// The caller passes on the feedback of a rejection.
    pub(crate) fn ask(&self, card: Card) -> Result<Card> {
        let _waiting = Lock::take(&self.waiter_of(&card.id))?;
        let mut card = self.file(card)?;
        while card.status == Status::Open && self.is_attended() && process::pause().is_ok() {
            card = self.load(&self.file_of(&card.id)).unwrap_or(Card { status: Status::Expired, ..card });
        }
        // A verdict given as the judge closed still counts.
        let last = self.change(&card.id, |card| {
            if card.verdict == Some(Verdict::Reject) {
                card.told = card.feedback();
            }
        })?;
        Ok(last.unwrap_or(card))
    }

    /// Edits a card under the queue's lock. Returns `None` if the card is gone.
    pub(super) fn change(&self, id: &str, edit: impl FnOnce(&mut Card)) -> Result<Option<Card>> {
        let _lock = self.lock()?;
        let Some(mut card) = self.load(&self.file_of(id)) else { return Ok(None) };
        let before = (card.verdict, card.comment.clone());
        edit(&mut card);
        let card = card.masked();
        if before != (card.verdict, card.comment.clone()) {
            ledger::record(&self.ledger(), &card)?;
        }
        card.save(&self.file_of(id))?;
        Ok(Some(card))
    }

    /// The feedback on these cards that their agent has yet to hear. It is handed out once.
    pub(crate) fn collect(&self, is_wanted: impl Fn(&Card) -> bool) -> Result<Vec<String>> {
        let mut news = Vec::new();
        for card in
            self.cards().iter().filter(|card| !card.is_awaited && card.news().is_some() && is_wanted(card))
        {
            self.change(&card.id, |card| {
                news.extend(card.news());
                card.told = card.feedback();
            })?;
        }
        Ok(news)
    }

    /// Closes the open cards, and says how many. Feedback on its way and the ledger stay.
    pub(crate) fn clear(&self) -> Result<usize> {
        let open = self.open_cards();
        for card in &open {
            self.change(&card.id, |card| card.status = Status::Expired)?;
        }
        Ok(open.len())
    }

    pub(crate) fn summary(&self) -> Result<Summary> {
        ledger::summarise(&self.ledger())
    }
}
