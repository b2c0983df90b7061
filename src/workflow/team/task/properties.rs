//! task.md, and the role file.

use std::path::Path;

use super::{Card, Status};
use crate::bom;
use crate::properties::{Dice, cases};
use crate::workflow::team::{Role, sessions};

const STATUSES: [Status; 4] = [Status::Open, Status::InProgress, Status::Blocked, Status::Done];

fn card(bytes: &[u8]) -> Card<'_> {
    Card { path: Path::new("task.md"), bytes }
}

/// With `@` where the status stands.
fn form(dice: &mut Dice) -> String {
    let above = dice.pick(&[
        "",
        "---\n",
        "```\nstatus: done\n```\n",
        "The status: done\n\n",
        "````\n```\nstatus: done\n```\n````\n",
        "<!--\nstatus: done\n-->\n",
    ]);
    let field = dice.pick(&[
        "status: @",
        "Status:@  ",
        "- **STATUS:** `@`",
        "**status**: @ (since é)",
        "status: \"@\"",
    ]);
    dice.resaved(&format!("{above}{field}\npriority: P2\n\n# Totals é\n\nstatus: blocked\n"))
}

#[test]
fn a_new_status_is_read_back_and_every_other_byte_stays() {
    for mut dice in cases(300) {
        let (form, old, new) = (form(&mut dice), STATUSES[dice.roll(4)], STATUSES[dice.roll(4)]);
        let text = form.replace('@', &dice.any_case(old.name()).replace('_', dice.pick(&["_", " ", "-"])));
        let card = card(text.as_bytes());
        let read = (card.status().unwrap(), card.priority().unwrap(), card.title());
        assert_eq!(read, (old, 2, Some("Totals é".to_owned())), "{text}");
        assert_eq!(String::from_utf8(card.with_status(new)).unwrap(), form.replace('@', new.name()));
    }
}

#[test]
fn a_status_can_be_set_in_any_mangled_card() {
    for mut dice in cases(1000) {
        let (text, new) = (form(&mut dice).replace('@', "open"), STATUSES[dice.roll(4)]);
        let mut bytes = dice.mangled(&text).into_bytes();
        bytes.insert(dice.roll(bytes.len() + 1), 0xff);
        let (old, shown) = (card(&bytes), bytes.escape_ascii());
        let _ = (old.title(), old.priority());
        let written = old.with_status(new);
        let is_text = !written.contains(&0);
        assert_eq!(card(&written).status().ok(), is_text.then_some(new), "{shown}");
    }
}

#[test]
fn a_role_file_names_one_role_or_is_refused() {
    for mut dice in cases(300) {
        let (role, other) = (Role::ALL[dice.roll(5)], Role::ALL[dice.roll(5)]);
        let note = dice.pick(&["", "\n", "# was qa\n", "not the developer\n"]);
        let text = format!("{note} {}\t\n{note}", dice.any_case(role.name()));
        assert_eq!(sessions::parse_file(bom::strip(&dice.resaved(&text))).unwrap(), Some(role), "{text}");
        assert_eq!(sessions::parse_file(&format!("{text}{other}")).is_ok(), role == other);
        // Damage must not lift the fences.
        let mangled = bom::decode(dice.mangled(&text).as_bytes());
        let is_blank = mangled.trim().is_empty();
        assert!(is_blank || !matches!(sessions::parse_file(&mangled), Ok(None)), "{mangled:?}");
    }
}
