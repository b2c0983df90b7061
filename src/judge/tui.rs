//! The judge in a terminal: which card is up, and what each key does.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::crossterm::execute;

use super::{Card, CardKind, Queue, Status, Verdict, screen};
use crate::process;

const REFRESH: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct View {
    pub(super) cards: Vec<Card>,
    /// The card that is up stays up when others arrive, so that no key lands on one unseen.
    current: Option<String>,
    pub(super) scroll: u16,
    /// The comment being typed.
    pub(super) draft: Option<String>,
    /// What the last key did.
    pub(super) notice: String,
    /// Cards as they were before each verdict or comment.
    history: Vec<Card>,
}

pub(crate) fn open(queue: &Queue) -> Result<()> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "the judge needs a terminal; `git stdd judge list` works without one"
    );
    let _attending = queue.attend()?;
    let mut terminal = ratatui::try_init()?;
    std::thread::spawn(end_with_terminal);
    let mut attend = || -> Result<()> {
        // Pasted text must not be taken for keys.
        execute!(std::io::stdout(), event::EnableBracketedPaste)?;
        let mut view = View::default();
        while !process::interrupted() {
            view.refresh(queue);
            terminal.draw(|frame| screen::draw(frame, &mut view))?;
            match event::poll(REFRESH)?.then(event::read).transpose()? {
                Some(Event::Key(key)) if !key.is_release() && view.is_left_with(key) => break,
                Some(Event::Key(key)) if !key.is_release() => view.press(queue, key)?,
                Some(Event::Paste(text)) => view.draft.iter_mut().for_each(|draft| *draft += &text),
                _ => {}
            }
        }
        Ok(())
    };
    let result = attend();
    // The terminal may be gone.
    let _ = execute!(std::io::stdout(), event::DisableBracketedPaste).and(ratatui::try_restore());
    result
}

/// Exits once the terminal closes. crossterm would read it for ever, and agents would wait for nobody.
fn end_with_terminal() {
    while rustix::termios::tcgetattr(std::io::stdin()).is_ok() {
        std::thread::sleep(REFRESH);
    }
    std::process::exit(0);
}

impl View {
    pub(super) fn position(&self) -> Option<usize> {
        self.cards.iter().position(|card| Some(&card.id) == self.current.as_ref())
    }

    fn refresh(&mut self, queue: &Queue) {
        self.cards = queue.open_cards();
        if self.position().is_none() && self.draft.is_none() {
            self.show(self.cards.first().map(|card| card.id.clone()));
        }
    }

    fn show(&mut self, id: Option<String>) {
        (self.current, self.scroll) = (id, 0);
    }

    fn is_left_with(&self, key: KeyEvent) -> bool {
        key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
            || key.code == KeyCode::Char('q') && self.draft.is_none()
    }

    fn press(&mut self, queue: &Queue, key: KeyEvent) -> Result<()> {
        let key = match key.code {
            // Some terminals send this for backspace.
            KeyCode::Char('h') if key.modifiers == KeyModifiers::CONTROL => KeyCode::Backspace,
            // Ctrl-L, to redraw the screen, must not grant a permission.
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => return Ok(()),
            code => code,
        };
        self.notice.clear();
        if let Some(draft) = &mut self.draft {
            match key {
                KeyCode::Char(letter) => draft.push(letter),
                KeyCode::Backspace => drop(draft.pop()),
                KeyCode::Esc => self.draft = None,
                KeyCode::Enter => self.comment(queue)?,
                _ => {}
            }
            return Ok(());
        }
        let up = self.position();
        match key {
            KeyCode::Right | KeyCode::Char('l') => self.decide(queue, Verdict::Approve)?,
            KeyCode::Left | KeyCode::Char('h') => self.decide(queue, Verdict::Reject)?,
            KeyCode::Char('c') => self.draft = up.map(|index| self.cards[index].comment.clone()),
            KeyCode::Char('s') => {
                self.show(up.map(|index| self.cards[(index + 1) % self.cards.len()].id.clone()))
            }
            KeyCode::Char('u') => self.undo(queue)?,
            KeyCode::Down | KeyCode::Char('j') => self.scroll = self.scroll.saturating_add(1),
            KeyCode::Up | KeyCode::Char('k') => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll = self.scroll.saturating_add(15),
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(15),
            _ => {}
        }
        Ok(())
    }

    fn decide(&mut self, queue: &Queue, verdict: Verdict) -> Result<()> {
        let Some(id) = &self.current else { return Ok(()) };
        queue.change(id, |card| {
            if card.status != Status::Open {
                self.notice = "too late: the agent has stopped waiting".to_owned();
                return;
            }
            self.history.push(card.clone());
            (card.status, card.verdict) = (Status::Decided, Some(verdict));
            let word = if verdict == Verdict::Approve { "approved" } else { "rejected" };
            self.notice = format!("{word}: {}", card.title);
        })?;
        Ok(())
    }

    /// Saves the typed comment. It reaches the agent even if its card has closed meanwhile.
    fn comment(&mut self, queue: &Queue) -> Result<()> {
        let (Some(id), Some(draft)) = (&self.current, self.draft.take()) else { return Ok(()) };
        queue.change(id, |card| {
            self.history.push(card.clone());
            card.comment = draft.trim().to_owned();
            self.notice = "comment saved; the agent will hear it".to_owned();
        })?;
        Ok(())
    }

    fn undo(&mut self, queue: &Queue) -> Result<()> {
        self.notice = "nothing to undo".to_owned();
        let Some(before) = self.history.pop() else { return Ok(()) };
        queue.change(&before.id, |card| {
            if card.kind == CardKind::Permission && card.verdict.is_some() {
                self.notice = "a permission's answer is final".to_owned();
                return;
            }
            (card.status, card.verdict, card.comment) =
                (before.status, before.verdict, before.comment.clone());
            self.notice = format!("undone: {}", card.title);
            self.show(Some(card.id.clone()));
        })?;
        Ok(())
    }
}
