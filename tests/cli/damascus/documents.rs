//! The pipeline's documents as people keep them, and stages that were skipped.

use super::pipeline::{SPEC, TASKS, sections};
use crate::support::{Project, QUICK_SUITE};

const LIST: &str = "specs/001-tips/tasks.md";

fn specified() -> Project {
    let project = Project::python().lean();
    project.write(".stdd.toml", QUICK_SUITE).write("tip.py", "def tip():\n    return 0\n").commit("start");
    project.write(".prd/001_tips.md", sections()).write("specs/001-tips/spec.md", SPEC);
    project.write("specs/001-tips/plan.md", sections()).write(LIST, TASKS);
    project
}

#[test]
fn a_range_names_each_requirement_in_it() {
    let project = specified();
    project.write(
        "specs/001-tips/spec.md",
        "### FR-001–FR-004: Tips\n\n- FR-001: a\n- FR-002: b\n- FR-004: d\n",
    );
    for range in
        ["FR-001..FR-004", "FR-001–004", "FR-001 through FR-004", "fr-1…4", "**FR-001** - **FR-004**"]
    {
        project.write(LIST, format!("- [ ] T001 Round\n  - Satisfies: {range}\n")).step("lint").exits(0);
    }
    for text in ["FR-001 - 4 coins", "FR-004..FR-001", "FR-001..INV-004", "FR-001..FR-99999999999999999999"] {
        let lint = project.write(LIST, format!("- [ ] T001 {text}\n")).step("lint --json").exits(1);
        lint.says("spec.md:4 has FR-002, which no task").says("spec.md:1 has FR-003, which no task");
    }
}

#[test]
fn a_task_without_a_number_or_with_an_odd_box_keeps_quench_open() {
    let project = specified();
    let done = TASKS.replace("[ ]", "[x]");
    project.write("specs/001-tips/quench-log.md", "## T001–T002\n- green: 3/3\n- gates: ok\n");
    project.write(LIST, format!("{done}  - [ ] a detail\n\n## Checklist\n\n- [x] Reviewed\n"));
    project.step("status --skip temper").exits(0);
    project.is_at("hone");
    for (more, reason) in [
        ("- [ ] Log each tip", "tasks.md:9 has a task with no number: Log each tip"),
        ("- [x] Log each tip", "no number"),
        ("\n## Later\n- [ ] Log each tip", "no number"),
        ("- [~] T003 Log each tip", "T003 is open"),
    ] {
        project.write(LIST, format!("{done}{more}\n")).is_at("quench").says(reason);
    }
    let lint = project.write(LIST, "- [ ] T001 FR-001\n- [ ] Refuse debts, INV-001\n").step("lint").exits(1);
    lint.says("no number").says("INV-001, which no task satisfies");
}

#[test]
fn green_ticks_its_own_box_in_a_list_with_cr_line_ends() {
    let project = specified();
    let list = format!("\u{feff}An open box is `[ ]`.\r\r{}", TASKS.replace('\n', "\r"));
    project.write(LIST, &list).commit("docs: tips").step("status --start-from quench").exits(0);
    project.write("tests/test_tip.py", "from tip import tip\n\ndef test_fr_001():\n    assert tip() == 2\n");
    project.step("red T001").exits(0);
    project.step("amber T001").exits(0);
    project.replace("tip.py", "0", "2").step("green T001 --waive mutation=slow").exits(0);
    assert_eq!(project.read(LIST), list.replace("[ ] T001", "[x] T001"));
}

#[test]
fn a_document_in_utf16_is_refused_by_name() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for (path, command) in [
        (".prd/001_tips.md", "status"),
        ("specs/001-tips/plan.md", "lint"),
        (LIST, "drift --base-ref HEAD"),
        ("specs/001-tips/review.md", "status"),
        ("specs/001-tips/smithy-log.md", "status --resume"),
        (".damascus/addenda/temper.md", "status"),
        ("findings.md", "round temper --findings findings.md"),
    ] {
        let project = specified();
        project
            .write(path, wide("\u{feff}# Notes\r\n"))
            .step(command)
            .exits(2)
            .says(&format!("{path} is not UTF-8"));
    }
}

#[test]
fn a_dry_run_says_what_the_real_run_then_does() {
    let project = specified();
    project.sh("rm -r .prd");
    let dry = project.step("status --start-from temper --skip temper --resume --dry-run").exits(0);
    dry.says("001-tips: quench").says("RESUME: detected stage=quench");
    assert!(!project.exists("specs/001-tips/smithy-log.md"));
    project.step("status --start-from temper --skip temper --resume").says("001-tips: quench");
}

#[test]
fn lint_asks_for_nothing_of_a_skipped_stage() {
    let project = specified();
    project.sh("rm -r .prd specs/001-tips/plan.md");
    project.step("status --skip forge").exits(0);
    project.step("lint").exits(1).says("plan.md is missing").never_says(".prd");
    project.step("status --skip anvil").exits(0);
    project.step("lint").exits(0).says("anvil was skipped");
    project.replace(LIST, "INV-001", "nothing").step("lint").exits(0).says("INV-001, which no task");
}

#[test]
fn a_prd_and_a_folder_with_one_number_are_one_feature() {
    let project = specified();
    project.sh("mv .prd/001_tips.md .prd/001_first_idea.md");
    project.is_at("temper").says("001-tips");
    project.stdd(&["doctor"]).says("the feature 001-tips is at temper");
    project
        .write("specs/001-tips/plan.md", b"\xff\xfe#\0")
        .stdd(&["doctor"])
        .exits(1)
        .says("plan.md is not UTF-8");
}

#[test]
fn drift_from_the_start_sees_a_file_that_no_task_names() {
    let project = specified();
    project.commit("docs: tips").step("status --start-from quench").exits(0);
    let base = project.is_at("quench").json()["base"].as_str().unwrap().to_owned();
    let drift = || project.step(&format!("drift --base-ref {base}"));
    project.replace("tip.py", "0", "2").commit("feat: tips");
    drift().exits(0);
    project
        .write("stock.py", "left = 1\n")
        .append("specs/001-tips/spec.md", "\nMore.\n")
        .commit("feat: stock");
    drift().exits(1).says("stock.py has changed").never_says("tip.py");
    project.append(LIST, "  - Files: `stock.py`\n");
    drift().exits(0);
}
