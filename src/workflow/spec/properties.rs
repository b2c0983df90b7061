use super::Criteria;
use crate::properties::cases;

#[test]
fn criteria_are_found_in_every_form_and_nowhere_else() {
    let folder = tempfile::tempdir().unwrap();
    let save =
        |text: &str| crate::store::write(&folder.path().join("docs/specs/tax.md"), text.as_bytes()).unwrap();
    let forms =
        ["@: é", "- @ é", "1. **@**: é", "### @ — é", "- [x] `@` é", "| a | b |\n|-|-|\n| @ | é |", "> @. é"];
    let lures =
        ["", "```\nAC-90: a\n```", "<!--\nAC-91: a\n-->", "~~AC-92: a~~", "See AC-93.", "ACME 94", "\n"];
    for mut dice in cases(200) {
        let (mut text, mut written) = ("# Tax".to_owned(), Vec::new());
        for number in 0..=dice.roll(5) {
            let kind = dice.pick(&["AC-", "FR-", "INV-1."]);
            let id = format!("{}{number}", dice.any_case(kind));
            text += &format!("\n\n{}\n\n{}", dice.pick(&lures), dice.pick(&forms).replace('@', &id));
            written.push((id, "é".to_owned(), text.lines().count()));
        }
        save(&dice.resaved(&text));
        let found = Criteria::read(folder.path(), &[])
            .unwrap()
            .wanted()
            .into_iter()
            .map(|it| (it.id, it.text, it.line));
        assert_eq!(Vec::from_iter(found), written, "{text}");
        save(&dice.mangled(&text));
        let _ = Criteria::read(folder.path(), &[]);
    }
}
