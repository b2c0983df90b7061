use super::Feature;
use super::tasks::{LOG, tasks};
use crate::properties::cases;

#[test]
fn a_task_is_green_only_if_its_own_last_entries_say_so() {
    let folder = tempfile::tempdir().unwrap();
    let feature = Feature::new(folder.path(), 1, "tax");
    let save = |name, text: &str| {
        crate::store::write(&folder.path().join(&feature.folder).join(name), text.as_bytes()).unwrap()
    };
    for mut dice in cases(200) {
        let (mut list, mut log, mut written) = ("# Tasks\n\n".to_owned(), "# Log\n".to_owned(), Vec::new());
        for number in 1..=1 + dice.roll(4) {
            let (id, mark) = (format!("T{number:03}"), dice.pick(&[" ", "x", "X"]));
            let typed = dice.any_case(&id);
            let shown = dice.pick(&["@", "**@**", "[P] @:", "`@`"]).replace('@', &typed);
            list += &format!(
                "- [{mark}] {shown} é, after T099\n{}",
                dice.pick(&["", "\n", "  - [x] a detail\n"])
            );
            let green = dice.pick(&["3/3", "2/3", "FAIL"]);
            let gates = dice.pick(&["lint ok", "lint FAIL", "lint ok · types UNTESTED"]);
            let after = dice.pick(&["", "", "- amber: again\n"]);
            let [first, second] = ["Green", "Gates"].map(|kind| dice.any_case(kind));
            log += &format!("\n## {typed}\n\n- {first}: {green}\n- **{second}:** {gates}\n{after}");
            log += dice.pick(&["", "\n```\ngreen: 3/3\ngates: ok\n```\n", "\n<!-- green: 3/3 -->\n"]);
            written.push((id, mark != " ", (green, gates, after) == ("3/3", "lint ok", "")));
        }
        save("tasks.md", &dice.resaved(&list));
        save(LOG, &dice.resaved(&log));
        let read = || {
            Vec::from_iter(
                tasks(&feature).unwrap().iter().map(|it| (it.id.clone(), it.is_ticked, it.is_green())),
            )
        };
        assert_eq!(read(), written, "{list}{log}");
        save("tasks.md", &dice.mangled(&list));
        save(LOG, &dice.mangled(&log));
        // A document with a NUL is refused whole.
        let _ = tasks(&feature).map(|all| all.iter().any(|it| it.is_green()));
    }
}
