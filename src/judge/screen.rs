//! Drawing the judge. Whatever came from a test or an agent goes through `plain`.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, List, ListState, Padding, Paragraph, Wrap};

use super::tui::View;
use super::{Card, CardKind};
use crate::report::text::plain;

/// From this many columns on, the queue is listed beside the card.
const WIDE: u16 = 120;
const KEYS: &str = "→/l approve  ←/h reject  c comment  s skip  u undo  ↑↓ scroll  q quit";

pub(super) fn draw(frame: &mut Frame<'_>, view: &mut View) {
    let rows = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)];
    let [top, middle, notice, keys] = Layout::vertical(rows).areas(frame.area());
    let mut heading = vec!["git stdd judge".bold(), format!("  {} open", view.cards.len()).into()];
    match view.cards.iter().filter(|card| card.is_awaited).count() {
        0 => {}
        count => heading.push(format!("  {count} waiting for you").yellow().bold()),
    }
    frame.render_widget(Line::from(heading), top);

    let side = if middle.width >= WIDE { middle.width / 3 } else { 0 };
    let [left, right] = Layout::horizontal([Constraint::Length(side), Constraint::Fill(1)]).areas(middle);
    let rows = view.cards.iter().map(|card| Line::from(vec![label(card), plain(&card.title).into()]));
    let list =
        List::new(rows).block(Block::bordered().title(" queue ")).highlight_style(Style::new().reversed());
    frame.render_stateful_widget(list, left, &mut ListState::default().with_selected(view.position()));
    match view.position() {
        Some(index) => view.scroll = draw_card(frame, right, view, index),
        None => {
            let text = Paragraph::new("Nothing to judge. While this is open, agents wait here for you.");
            frame.render_widget(text.wrap(Wrap { trim: true }).dim().block(framed()), right);
        }
    }

    if let Some(draft) = &view.draft {
        let line = Line::from(vec!["comment: ".bold(), plain(draft).into()]);
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
        let hidden = width.saturating_sub(notice.width.saturating_sub(1));
        frame.render_widget(Paragraph::new(line).scroll((0, hidden)), notice);
        frame.set_cursor_position((notice.x + (width - hidden), notice.y));
        frame.render_widget("enter save  esc cancel".dim(), keys);
    } else {
        frame.render_widget(plain(&view.notice), notice);
        frame.render_widget(KEYS.dim(), keys);
    }
}

fn framed() -> Block<'static> {
    Block::bordered().padding(Padding::horizontal(1))
}

fn label(card: &Card) -> Span<'static> {
    let colour = match card.kind {
        CardKind::Gate => Color::Cyan,
        CardKind::Permission => Color::Yellow,
        CardKind::Review => Color::Magenta,
    };
    format!(" {} ", card.kind.name()).fg(colour).bold()
}

/// Returns how far it is scrolled, which is never past its end.
fn draw_card(frame: &mut Frame<'_>, area: Rect, view: &View, index: usize) -> u16 {
    let card = &view.cards[index];
    let mut lines = vec![Line::from(plain(&card.title).bold())];
    lines.extend(
        (!card.comment.is_empty())
            .then(|| Line::from(format!("your comment: {}", plain(&card.comment)).yellow())),
    );
    for section in &card.sections {
        lines.extend([Line::default(), Line::from(plain(&section.heading).underlined())]);
        lines.extend(section.text.lines().map(|line| Line::from(plain(&line.replace('\t', "    ")))));
    }
    let text = Paragraph::new(lines).wrap(Wrap { trim: false });
    let inner = framed().inner(area);
    let height = u16::try_from(text.line_count(inner.width)).unwrap_or(u16::MAX);
    let scroll = view.scroll.min(height.saturating_sub(inner.height));

    let minutes = card.age().num_minutes();
    let when = match minutes {
        _ if card.is_awaited => "the agent is waiting ".yellow(),
        ..60 => format!("{minutes} min ago ").into(),
        _ => format!("{} h ago ", minutes / 60).into(),
    };
    let folder = plain(&card.root.file_name().unwrap_or_default().to_string_lossy());
    let place = format!("{} of {} · {folder} · ", index + 1, view.cards.len());
    let mut block = framed().title(Line::from(vec![label(card), place.into(), when]));
    if let below @ 1.. = height.saturating_sub(inner.height).saturating_sub(scroll) {
        block = block.title_bottom(Line::from(format!(" ↓ {below} more ").yellow()).right_aligned());
    }
    frame.render_widget(text.scroll((scroll, 0)).block(block), area);
    scroll
}
