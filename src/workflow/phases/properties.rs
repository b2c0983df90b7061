//! Plans, the roadmap, the state and the log.

use serde_json::json;

use super::{Claim, Folder, Phase, TaskId, position};
use crate::properties::cases;

const FIRST: Phase = Phase::whole(1);

/// A project, and one of its files.
struct Document(tempfile::TempDir, &'static str);

impl Document {
    fn new(name: &'static str) -> Self {
        Self(tempfile::tempdir().unwrap(), name)
    }

    fn save(&self, text: &str) -> Folder {
        // A file with a NUL is refused whole, as UTF-16.
        let text = text.replace('\0', "");
        crate::store::write(&self.0.path().join(".planning").join(self.1), text.as_bytes()).unwrap();
        Folder::at(self.0.path())
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.0.path().join(".planning").join(self.1)).unwrap()
    }
}

#[test]
fn a_plans_tasks_and_lists_come_back_whatever_their_text_holds() {
    let document = Document::new("phases/01-tax/01-01-PLAN.md");
    for mut dice in cases(200) {
        let actions = ["a < b && c > d", "é İ", "return Vec<task>", "mention <n>", "write `</task>` last"];
        let written =
            dice.several(4, |dice, index| (format!("Step {index}"), dice.pick(&actions).to_owned()));
        let list = dice.pick(&[" [\"a, b\", c]", "\n  - \"a, b\"\n\n  - c", "\n- 'a, b'\n- c"]);
        let mut text = format!("---\n{}:{list}\n---\n", dice.any_case("must_haves"));
        for (name, action) in &written {
            let [task, n] = ["task", "n"].map(|tag| dice.any_case(tag));
            text += dice.pick(&["", "\n", "Each <task> is small.\n", "<!--\n<task>\n</task>\n-->\n"]);
            text += &format!(
                "<{task} type=\"auto\">\n <action>{action}</action>\n <{n}>{name}</{n}>\n</{task}>\n"
            );
        }
        let plan = document.save(&dice.resaved(&text)).plan(FIRST, 1).unwrap();
        let tasks = plan.tasks().unwrap();
        let read = tasks.iter().map(|task| (task.name().to_owned(), task.get("action").unwrap().to_owned()));
        assert_eq!(Vec::from_iter(read), written, "{text}");
        assert_eq!(plan.list("must_haves").unwrap(), ["a, b", "c"], "{text}");
        let unclosed = &text[..text.trim_end().rfind('\n').unwrap()];
        assert!(document.save(unclosed).plan(FIRST, 1).unwrap().tasks().is_err(), "{unclosed}");
        let _ = document.save(&dice.mangled(&text)).task(TaskId { phase: FIRST, plan: 1, task: 1 });
    }
}

#[test]
fn a_phases_new_status_is_read_back_and_every_other_byte_stays() {
    let document = Document::new("ROADMAP.md");
    for mut dice in cases(200) {
        let headings = dice.several(4, |dice, index| {
            let name = dice.pick(&["Tax", "É — and more", "Sign-in", "`done` items"]);
            let status = dice.pick(&["— `@`", "- @", "– **@**", "— `@` (soon)", "-- `@` ##"]);
            let body = dice.pick(&["", "\nPhase 9: prose\n", "\n```\n## Phase 8: a\n```\n"]);
            format!("## {} {}: {name} {status}\n{body}", dice.any_case("Phase"), index + 1)
        });
        let (form, chosen) = (dice.resaved(&headings.join("\n")), dice.roll(headings.len()));
        let folder = document.save(&form.replace('@', "pending"));
        let entries = folder.roadmap().unwrap();
        assert!(
            entries
                .iter()
                .map(|it| (it.number, &*it.status))
                .eq((1..=headings.len()).map(|it| (Phase::whole(it as u32), "pending"))),
            "{form}"
        );
        folder.set_status(&entries[chosen], "complete").unwrap();
        assert_eq!(
            document.text(),
            form.replacen('@', "pending", chosen).replacen('@', "complete", 1).replace('@', "pending")
        );

        let mangled = dice.mangled(&document.text()).replace('\0', "");
        let folder = document.save(&mangled);
        if let Some(entry) = folder.roadmap().unwrap().pop() {
            folder.set_status(&entry, "needs-fixes").unwrap();
            let changed =
                document.text().split('\n').zip(mangled.split('\n')).filter(|(new, old)| new != old).count();
            assert_eq!(changed, 1, "{mangled:?}");
        }
    }
}

#[test]
fn the_state_is_read_in_any_form_and_only_its_time_is_rewritten() {
    let document = Document::new("STATE.md");
    for mut dice in cases(200) {
        let (phase, style) = (dice.roll(30), dice.pick(&["## K: V", "**K:** V", "- K: V", "**K**: V"]));
        let fields = [("Current Phase", &*phase.to_string()), ("Status", "é"), ("Last Activity", "@ — a: b")]
            .map(|(key, value)| style.replace('V', value).replacen('K', &dice.any_case(key), 1));
        let (above, between) =
            (dice.pick(&["", "```\nCurrent Phase: 99\n```\n"]), dice.pick(&["\n", "\n\n"]));
        let form = dice.resaved(&format!("{above}{}", fields.join(between)));
        let folder = document.save(&form.replace('@', "2001-01-01 00:00:00"));
        assert_eq!(
            position(document.0.path()).unwrap().place().unwrap(),
            format!("phase {phase} (é)"),
            "{form}"
        );
        folder.update_state().unwrap();
        let (text, at) = (document.text(), form.find('@').unwrap());
        let time = &text[at..at + 19];
        assert!(time > "2002" && text == form.replace('@', time), "{form}\n{text}");
        document.save(&dice.mangled(&text)).update_state().unwrap();
    }
}

#[test]
fn the_log_gives_back_what_was_recorded_after_any_damage() {
    let document = Document::new("execution-log.jsonl");
    let claims = [Claim::Pass, Claim::Fail, Claim::Skip];
    for mut dice in cases(200) {
        let written = dice.several(5, |dice, _| claims[dice.roll(3)]);
        let line = |claim: &Claim| {
            let (key, status) = (dice.any_case("status"), dice.any_case(claim.name()));
            format!(
                "{}\n{}",
                json!({"phase": 1, "plan": "1", "task": 1, key: status}),
                dice.pick(&["", "\n"])
            )
        };
        let (text, id) =
            (String::from_iter(written.iter().map(line)), TaskId { phase: FIRST, plan: 1, task: 1 });
        let log = document.save(&dice.resaved(&text)).log(FIRST).unwrap();
        let last = written.iter().rfind(|claim| **claim != Claim::Skip).unwrap_or(&Claim::Skip);
        assert_eq!((log.lines.len(), log.results()[&id].result), (written.len(), Some(*last)), "{text}");

        let folder = document.save(&dice.mangled(text.trim_end()));
        folder.record(id, json!({"status": "fail"})).unwrap();
        assert_eq!(
            folder.log(FIRST).unwrap().results()[&id].result,
            Some(Claim::Fail),
            "{}",
            document.text()
        );
    }
}
