use std::process::Stdio;

use super::{TASK, hats, in_role};
use crate::support::{BINARY, Project};

fn card() -> String {
    format!("{TASK}/task.md")
}

#[track_caller]
fn task(project: &Project, arguments: &[&str]) -> String {
    project.stdd(&[&["task"], arguments].concat()).exits(0).stdout.trim_end().to_owned()
}

#[test]
fn a_task_goes_from_new_to_done_through_its_gates() {
    let project = hats();
    let folder = task(&project.at("src"), &["new", "Größe: rounds  WRONGLY!", "1", "qa", "@cart"]);
    assert_eq!(folder, ".hats/tasks/0002-größe-rounds-wrongly");
    let text = "status: open\npriority: 1\nowner: qa\nspec: @cart\n\n# Größe: rounds WRONGLY!\n";
    assert_eq!(project.read(&format!("{folder}/task.md")), text);
    assert_eq!(task(&project.at("src"), &["next"]), folder);

    let set = |status: &str| project.at("src").stdd(&["task", "status", &folder, status]);
    set("in_progress").exits(1).says("understanding.md is empty");
    project.write(format!("{folder}/understanding.md"), "Half a cent is lost.");
    project.write(format!("{folder}/resolution.md"), "\u{feff}\r\n");
    set("done").exits(1).says("resolution.md is empty");
    project.write(format!("{folder}/resolution.md"), "Rounded once.");
    set("done").exits(1).says("open to done");
    set("In Progress").exits(0);
    task(&project, &["status", "2", "done"]);
    assert_eq!(task(&project, &["next"]), TASK);
    task(&project, &["status", "0001-totals", "blocked"]);
    assert_eq!(task(&project, &["next"]), "(nothing open)");
    assert_eq!(
        project.read(".hats/tasks/INDEX.md"),
        "# Tasks\n\n| # | status | pri | owner | title | spec |\n|---|---|---|---|---|---|\n\
         | `0001-totals` | blocked | 2 | unassigned | Totals | — |\n\
         | `0002-größe-rounds-wrongly` | done | 1 | qa | Größe: rounds WRONGLY! | @cart |\n"
    );
}

#[test]
fn next_takes_the_most_urgent_then_the_oldest_and_never_a_parked_one() {
    let project = hats();
    for (title, priority) in [("parked", "99"), ("later", "10"), ("as urgent", "2")] {
        task(&project, &["new", title, priority]);
    }
    for expected in ["0001-totals", "0004-as-urgent", "0003-later"] {
        assert_eq!(task(&project, &["next"]), format!(".hats/tasks/{expected}"));
        task(&project, &["status", expected, "blocked"]);
    }
    assert_eq!(task(&project, &["next"]), "(nothing open)");
}

#[test]
fn every_error_exits_with_1_and_changes_nothing() {
    let project = hats();
    project.write("src/task.md", "status: open\n");
    let before = project.fingerprint();
    for line in
        ["new", "new x soon", "status 1 finished", "status 7 done", "status src blocked", "frobnicate"]
    {
        project.stdd(&["task"].into_iter().chain(line.split(' ')).collect::<Vec<_>>()).exits(1);
    }
    assert!(project.fingerprint() == before);
    project
        .write(card(), "\n\nstatus: nearly\n")
        .stdd(&["task", "next"])
        .exits(1)
        .says("0001-totals/task.md:3");
    for (text, cause) in [("# Totals\n\n## Status\n\ndone\n", "task.md:3"), ("s\0t\0", "not UTF-8")] {
        project.write(card(), text).stdd(&["task", "next"]).exits(1).says(cause);
        project.stdd(&["task", "status", "1", "blocked"]).exits(1).says(cause);
    }
    project.write(card(), "priority: high\n").stdd(&["task", "next"]).exits(1).says("task.md:1: \"high\"");
}

#[test]
fn a_new_status_keeps_every_other_byte() {
    let project = hats();
    let forms: [&[u8]; 8] = [
        b"\xef\xbb\xbfstatus: @\r\npriority: 2\r\n\r\n# Caf\xe9\r\nstatus: open",
        b"# Totals\n\nSome prose.\n```\nstatus: done\n```\n\n- **Status:** @ (since Monday)\n",
        b"---\nSTATUS :\t\"@\"\n---",
        b"status:@",
        b"# Totals\n## Status: @\n",
        b"> Status: @\n",
        b"| Field | Value |\n|-|-|\n| Status | @ |\n",
        b"\n\n**status**: `@`  \n",
    ];
    for form in forms {
        let with = |word: &str| bstr::ByteSlice::replace(form, "@", word);
        project.write(card(), with("Open"));
        assert_eq!(task(&project, &["next"]), TASK);
        task(&project, &["status", TASK, "blocked"]);
        assert_eq!(std::fs::read(project.root.join(card())).unwrap(), with("blocked"));
    }
}

#[test]
fn a_title_leaves_neither_its_folder_nor_its_cell() {
    let project = hats();
    assert_eq!(
        task(&project, &["new", "../../x | <b>\nstatus: done", "3", "a|b\n"]),
        ".hats/tasks/0002-x-b-status-done"
    );
    assert_eq!(task(&project, &["new", "/.."]), ".hats/tasks/0003-task");
    assert_eq!(task(&project, &["new", &"é".repeat(300)]), format!(".hats/tasks/0004-{}", "é".repeat(40)));
    let row = "| open | 3 | a\\|b | ../../x \\| \\<b> status: done | — |\n";
    assert!(project.read(".hats/tasks/INDEX.md").contains(row), "{}", project.read(".hats/tasks/INDEX.md"));
}

#[test]
fn writers_at_once_share_no_number_and_a_removed_task_frees_none_in_use() {
    let project = hats();
    let start = |number| {
        project.command(BINARY).args(["task", "new", &format!("t{number}")]).stdout(Stdio::null()).spawn()
    };
    for writer in (0..12).map(start).collect::<Vec<_>>() {
        assert!(writer.unwrap().wait().unwrap().success());
    }
    assert_eq!(project.sh("ls .hats/tasks | cut -c1-4 | sort -u | grep -c 00"), "13");
    assert_eq!(project.read(".hats/tasks/INDEX.md").matches("| open |").count(), 13);
    project.sh("rm -r .hats/tasks/0001-*");
    assert_eq!(task(&project, &["new", "last"]), ".hats/tasks/0014-last");
}

#[test]
fn the_guard_judges_the_whole_task_after_any_edit() {
    let agent = in_role("developer");
    agent.asks_to_edit(&card(), "open", "in_progress").refuses("understanding.md is empty");
    agent.asks_to_edit(&card(), "open", "finished").refuses("task.md:1");
    agent.asks_to_edit(&card(), "Totals", "Totals\nstatus: done").is_silent();
    agent.asks_to_run(&format!("sed -i s/open/done/ {}", card())).refuses("git stdd task");
    agent.project.write(format!("{TASK}/resolution.md"), "Mended.");
    agent.replaces(&card(), "open", "blocked");
    agent.asks_to_edit(&card(), "blocked", "done").refuses("understanding.md is empty");
    agent.project.write(format!("{TASK}/understanding.md"), "Clear.");
    agent.asks_to_edit(&card(), "blocked", "done").is_silent();
    agent.replaces(&card(), "blocked", "open");
    agent.asks_to_edit(&card(), "open", "done").refuses("open to done");
    agent.asks_to_write(&card(), "Status: Done\r\n").refuses("open to done");

    let add = |name: &str, text: &str| format!("*** Add File: .hats/tasks/0002-new/{name}.md\n+{text}\n");
    let documents = add("understanding", "Clear.") + &add("resolution", "Mended.");
    agent.asks_to_patch(&(add("task", "status: done") + &documents)).refuses("open to done");
    agent.asks_to_patch(&(add("task", "status: in_progress") + &documents)).is_silent();
}

#[test]
fn text_typed_into_the_index_is_kept_in_any_clone() {
    let (project, index) = (hats(), ".hats/tasks/INDEX.md");
    task(&project, &["new", "Tips"]);
    project.replace(index, "| Totals |", "| Totals, after the audit |").append(index, "\nAsk legal.\n");
    project.sh("rm -r .git/stdd/generated");
    task(&project, &["status", "2", "blocked"]);
    project.replace(".hats/tasks/0002-tips/task.md", "# Tips", "# Gratuities");
    task(&project, &["index"]);
    let text = project.read(index);
    let (table, notes) = text.split_once("## Notes").unwrap();
    assert!(table.contains("| Gratuities |") && !text.contains("Tips"), "{text}");
    assert!(notes.contains("after the audit") && notes.ends_with("\nAsk legal.\n"), "{text}");
}

#[test]
fn a_card_with_cr_line_ends_and_no_number_is_a_task_like_any_other() {
    let (project, task) = (hats(), ".hats/tasks/refunds");
    let card = "priority: 1\rstatus: blocked\r\r#\u{a0}Refunds\r";
    project.write(format!("{task}/task.md"), card).write(format!("{task}/understanding.md"), b"\xff\xfe");
    project.stdd(&["task", "next"]).exits(0).says(TASK);
    project
        .stdd(&["task", "status", "refunds", "in_progress"])
        .exits(1)
        .says("understanding.md is not UTF-8");
    project.stdd(&["task", "status", "refunds", "open"]).exits(0);
    assert_eq!(project.read(&format!("{task}/task.md")), card.replace("blocked", "open"));
    project.stdd(&["task", "next"]).exits(0).says(task);
    assert!(project.read(".hats/tasks/INDEX.md").contains("| `refunds` | open | 1 | unassigned | Refunds |"));
}
