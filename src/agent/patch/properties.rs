use super::apply;
use crate::agent::effects::{Content, ToolEffects};
use crate::properties::{Dice, cases};

/// A file, what it becomes, and the hunks between them.
fn edit(dice: &mut Dice) -> (String, String, String) {
    let (mut old, mut new, mut hunks) = (String::new(), String::new(), String::new());
    let mut count = 0;
    let mut line = |dice: &mut Dice| {
        count += 1;
        format!("{}{count}\n", dice.pick(&["x = ", "    é ", "+", "-", "@@ ", "*** ", "\t"]))
    };
    for _ in 0..=dice.roll(4) {
        let untouched = line(dice);
        hunks += &if dice.flip() { format!("@@ {untouched}") } else { "@@\n".to_owned() };
        (old, new) = (old + &untouched, new + &untouched);
        let first = dice.pick(&[" ", "-"]);
        for sign in [vec![first], dice.several(4, |dice, _| dice.pick(&[" ", "-", "+"]))].concat() {
            let text = line(dice);
            old += if sign == "+" { "" } else { &text };
            new += if sign == "-" { "" } else { &text };
            hunks += &format!("{sign}{text}");
        }
    }
    (old, new, hunks + dice.pick(&["", "\n", "*** End of File\n"]))
}

#[test]
fn a_patch_between_two_files_makes_the_second_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    for mut dice in cases(300) {
        let (old, new, hunks) = edit(&mut dice);
        std::fs::write(folder.path().join("old one"), &old).unwrap();
        let added: String = new.lines().map(|line| format!("+{line}\n")).collect();
        let (moving, target) = if dice.flip() { ("*** Move to: moved\n", "moved") } else { ("", "old one") };
        let patch = dice.resaved(&format!(
            "*** Begin Patch\n*** Add File: added\n{added}*** Update File: old one\n{moving}{hunks}\
             *** Delete File: gone\n*** End Patch\n"
        ));
        let mut effects = ToolEffects::default();
        apply(&patch, folder.path(), &mut effects).unwrap();
        for name in ["added", target] {
            assert_eq!(effects.content(&folder.path().join(name)).text().as_ref(), Some(&new), "{patch}");
        }
        assert_eq!(effects.writes.len(), 3 + usize::from(target == "moved"), "{patch}");
        assert_eq!(effects.writes.last().unwrap().content, Content::Gone);
    }
}

#[test]
fn a_file_with_mangled_hunks_is_still_a_write() {
    let folder = tempfile::tempdir().unwrap();
    for mut dice in cases(500) {
        let (old, _, hunks) = edit(&mut dice);
        std::fs::write(folder.path().join("a"), old).unwrap();
        let (patch, mut effects) =
            (format!("*** Update File: a\n{}", dice.mangled(&hunks)), ToolEffects::default());
        apply(&patch, folder.path(), &mut effects).unwrap();
        assert!(effects.writes[0].path.ends_with("a"), "{patch}");
    }
}
