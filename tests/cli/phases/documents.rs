//! Writing documents, and reading them as people and models write them.

use serde_json::json;

use super::{LOG, PLAN, ROADMAP, STATE, task};
use crate::support::Project;

#[test]
fn a_document_that_exists_is_kept_unless_forced() {
    let project = Project::new().planned(&task("a"));
    project.write("src/shop.py", "class Basket: pass\n").sh(&format!("rm {ROADMAP} {STATE}"));
    let commands = [
        ("create-project A", "PROJECT.md"),
        ("create-requirements", "REQUIREMENTS.md"),
        ("create-roadmap", "ROADMAP.md"),
        ("create-domain-model", "DOMAIN-MODEL.md"),
        ("init-state", "STATE.md"),
        ("map-codebase src", "codebase/DOMAIN-HINTS.md"),
        ("save-context 1", "phases/01-tax/01-CONTEXT.md"),
        ("research-phase 3", "phases/03-phase-3/03-RESEARCH.md"),
        ("create-plan 1 2 Fees", "phases/01-tax/01-02-PLAN.md"),
        ("create-fix-plan 1 1 Off by one", "phases/01-tax/01-01-FIX-PLAN.md"),
        ("write-summary 1 1", "phases/01-tax/01-01-SUMMARY.md"),
        ("write-uat 1", "phases/01-tax/01-UAT.md"),
        ("create-quick-plan 7 ../../The footer", "quick/007-the-footer/007-PLAN.md"),
        ("write-quick-summary 007", "quick/007-the-footer/007-SUMMARY.md"),
        ("pause", "CONTINUE-HERE.md"),
    ];
    for (line, path) in commands {
        let path = format!(".planning/{path}");
        project.phases(line).exits(0).says(&format!("wrote {path}"));
        project.write(&path, "mine").phases(line).exits(0).says(&format!("kept {path}"));
        assert_eq!(project.read(&path), "mine");
        project.phases(&format!("{line} --force")).exits(0).says(&format!("replaced {path}"));
        assert!(project.read(&path).contains("# "));
    }
    assert!(project.read(".planning/codebase/DOMAIN-HINTS.md").contains("| Basket | src/shop.py:1 |"));
    assert!(project.read(".planning/phases/01-tax/01-UAT.md").contains("| The rate is 7 | not tested |"));
    assert_eq!(project.phases("next-quick-number").stdout, "008\n");
    project.phases("load-phase-context 1").says("# Requirements").says("# Phase 1 Context").says("# Stack");
    project.phases("init").exits(1);
    project.pipes("other", &["phases", "create-plan", "1", "1"]).exits(1).says("--force");
    project.phases("read-plan 1 1").exits(0).says("Set the rate");
    project.phases("pre-execute 1").exits(1).says("01-02-PLAN.md:13: task 1 has not filled in its <test>");
}

#[test]
fn each_subcommand_has_an_example_that_parses() {
    let project = Project::new();
    let help = project.phases("-h").stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<&str> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help").collect();
    assert!(names.len() > 30);
    for name in names {
        let help = project.phases(&format!("{name} -h")).stdout;
        let example = help.lines().find_map(|line| line.strip_prefix("  git stdd phases ")).expect(name);
        // Outside a repository, a command that parses gets no further.
        project.at("..").phases(example.split(" <").next().unwrap()).says("not a git repository");
    }
}

#[test]
fn titles_and_links_cannot_lead_out_or_break_a_table() {
    let project = Project::new().planned(&task("a").replace("Set the rate", "a | b\nc\u{1b}[2J"));
    project.append(ROADMAP, "## Phase 3: ../../../out — `pending`\n");
    project.phases("save-context 3").exits(0).says(".planning/phases/03-out/03-CONTEXT.md");
    project.phases("write-summary 1 1").exits(0);
    assert!(project.read(&PLAN.replace("PLAN", "SUMMARY")).contains("| 1 | a \\| b c"));
    project.phases("read-plan 1 1").never_says("\u{1b}");
    project
        .write("../victim", "safe")
        .link(LOG, "../../victim")
        .phases("post-task 1 1 1 skip")
        .exits(1)
        .says("link");
    assert_eq!(project.read("../victim"), "safe");
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let answers = |spoil: &dyn Fn(String) -> String| {
        let project = Project::new().planned(&task("a").repeat(2));
        for path in [ROADMAP, STATE, PLAN] {
            project.write(path, spoil(project.read(path)));
        }
        [
            "progress",
            "discover-plans 1",
            "validate-plans 1",
            "extract-deliverables 1",
            "pre-execute 1",
            "phase-info 2",
        ]
        .map(|line| project.phases(&format!("{line} --json")).exits(0).stdout.to_lowercase())
    };
    let clean = answers(&|text| text);
    assert!(clean[2].contains("\"valid\":true") && clean[3].contains("books cost 7% more"));
    let spoilers: [&dyn Fn(String) -> String; 7] = [
        &|text| text.replace('\n', "\r").replace(' ', "\u{a0}"),
        &|text| text.replace("Return it", &format!("Quote\n<task> so:\n{}", task("b").replace("7%", "no"))),
        &|text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
        &|text| text.to_uppercase(),
        &|text| text.replace('\n', "  \n\n").replace('—', "-"),
        &|text| text.replace("— `pending`", "– **Pending**").replace("## Phase", "### Phase"),
        &|text| {
            text + "\nA <task> is small.\n<!--\n<task>\n-->\n```\n## Phase 1: Old — `complete`\n```\n#### Phase 1: risks\n"
        },
    ];
    for spoil in spoilers {
        assert_eq!(answers(spoil), clean);
    }
}

#[test]
fn rewriting_a_field_keeps_every_other_byte() {
    let project = Project::new().planned(&task("a"));
    project.write(LOG, r#"{"phase": "01", "plan": 1, "task": 1, "status": "pass"}"#);
    let cases = [
        ("## phase 01: A — `b` c - `Pending` (May)  ", "## phase 01: A — `b` c - `complete` (May)  "),
        ("## Phase 1: Tax", "## Phase 1: Tax — `complete`"),
    ];
    let file = |line: &str| {
        [b"\xef\xbb\xbf# A\r## Phase 10: \xe9 - `pending`\r\n", line.as_bytes(), b"\r\nend"].concat()
    };
    for (before, after) in cases {
        project.write(ROADMAP, file(before)).phases("post-phase 1").exits(0);
        assert_eq!(std::fs::read(project.root.join(ROADMAP)).unwrap(), file(after));
    }
    project.write(STATE, file("**Last activity:** 2001-01-01 - planned")).phases("update-state").exits(0);
    let state = std::fs::read(project.root.join(STATE)).unwrap();
    let time = String::from_utf8_lossy(&state).split("** ").nth(1).unwrap()[..19].to_owned();
    assert!(!time.starts_with("2001"));
    assert_eq!(state, file(&format!("**Last activity:** {time} - planned")));
    project.write(STATE, "Last activity: met legal\n").phases("update-state").exits(0);
    assert!(project.read(STATE).ends_with(" - met legal\n"), "{}", project.read(STATE));
}

#[test]
fn what_is_ambiguous_or_missing_is_named() {
    let project = Project::new();
    for line in
        ["progress", "update-state", "pause", "phase-info 1", "discover-plans 1", "create-domain-model"]
    {
        project.phases(line).exits(1).says("run `git stdd phases ");
    }
    let project = project.planned(&(task("a").replace("</task>", "") + &task("b")));
    project.phases("commit-task 1 1 1").exits(1).says("01-01-PLAN.md:11: this <task> has no </task>");
    project.append(ROADMAP, "## Phase 1: Again\n").phases("post-phase 1").exits(1).says("ROADMAP.md:6:");
    project.write(".planning/phases/1-other/a", "").phases("read-plan 1 1").exits(1).says("the same number");
}

#[test]
fn two_plans_of_one_number_are_named() {
    let project = Project::new().planned(&task("a"));
    project.write(PLAN.replace("PLAN", "old-PLAN"), task("b")).write("b", "b");
    project.phases("commit-task 1 1 1").exits(1).says("01-01-old-PLAN.md have the same number");
}

#[test]
fn a_list_in_brackets_may_go_over_several_lines() {
    let project = Project::new().planned("");
    project.write(PLAN, "---\ndepends_on: [\n  \"a]\",\n  2\n] # [why]\nmust_haves: [\n]\n---\n");
    assert_eq!(project.phases("discover-plans 1 --json").json()["plans"][0]["deps"], json!(["a]", "2"]));
    project.phases("validate-plans 1").says("no must_haves");
}

#[test]
fn plans_are_checked_task_by_task() {
    let project =
        Project::new().planned(&(task("a").repeat(5) + &task("a").replace("<verify>pytest</verify>", "")));
    project.phases("validate-plans 1").exits(0).says("task 6 has no <verify>").says("more than 5 tasks");
    project.write(PLAN, task("a")).phases("validate-plans 1 --strict").exits(1).says("no must_haves");
    project
        .write(PLAN, task("a").replace("test>", "notes>"))
        .phases("pre-execute 1")
        .exits(1)
        .says("no <test>");
    project
        .write(PLAN, task("a"))
        .write("dirty", "")
        .phases("pre-execute 1")
        .exits(0)
        .says("dirty is not committed");
    project
        .write(".planning/DOMAIN.md", "## Bounded contexts\n")
        .phases("pre-execute 1")
        .exits(1)
        .says("Ubiquitous");

    project.write(PLAN.replace("01-01", "01-02"), "depends_on: [1, \"01-03\"]\n");
    project
        .write(PLAN.replace("01-PLAN", "09-SUMMARY"), "")
        .write(PLAN.replace("01-01-PLAN", "1-1-summary"), "");
    let found = project.phases("discover-plans 1 --json").json();
    assert_eq!(
        (&found["incomplete"], &found["plans"][1]["deps"]),
        (&json!(["01-02-PLAN.md"]), &json!(["1", "01-03"]))
    );
    assert_eq!(project.phases("verify-phase 1 --json").exits(0).json()["complete"], false);
}

#[test]
fn a_plan_with_a_title_in_its_name_is_not_made_twice() {
    let project = Project::new().planned(&task("a.py"));
    project.sh(&format!("mv '{PLAN}' '{}'", PLAN.replace("-PLAN", "-tax-PLAN")));
    project.phases("create-plan 1 1").exits(0).says("01-01-tax-PLAN.md");
    assert!(!project.exists(PLAN));
}
