//! Roadmaps, states and plans as people keep them.

use serde_json::{Value, json};

use super::{LOG, PLAN, ROADMAP, STATE, plan, task};
use crate::support::Project;

const TICKED: &str = "# Roadmap\n\n<details>\n<summary>Shipped</summary>\n\n- [X] Phase 1: Tax (1/1 plans) — May\n\n</details>\n\n\
    - [x] **Phase 2: Fees** - five each\n- [ ] **Phase 3: Tips** - any\n- [ ] **Phase 2.1: Refunds** (INSERTED)\n\n\
    ### Phase 2: Fees\n- [ ] Phase 9: a step of its own\n\n### Phase 3: Tips\n\n### Phase 2.1: Refunds\n\n\
    ### Phase 4: Stock\n**Status**: Complete (May)\n\n### Phase 5: Returns\n\n### Phase 6: Gifts ✅\n\n\
    ## Progress\n\n| Phase | Plans | Status |\n|---|---|---|\n| 1-4. Shop | 4/4 | Blocked |\n| 5. Returns | 1/2 | In progress |\n";

fn statuses(project: &Project) -> String {
    let progress = project.phases("progress --json").exits(0).json();
    let line = |phase: &Value| format!("{}:{}", phase["phase"], phase["status"].as_str().unwrap());
    Vec::from_iter(progress["phases"].as_array().unwrap().iter().map(line)).join(" ")
}

#[test]
fn a_status_may_be_a_tick_a_field_or_a_cell() {
    let project = Project::new().planned(&task("a"));
    project.write(STATE, "# State\n");
    for end in ["\n", "\r\n", "\r"] {
        project.write(ROADMAP, TICKED.replace('\n', end));
        assert_eq!(
            statuses(&project),
            "1:complete 2:complete 2.1:pending 3:pending 4:complete 5:in-progress 6:complete"
        );
    }
    project
        .phases("progress")
        .says("at phase 2.1: Refunds (pending)")
        .says("complete     Tax (0/1 plans)\n")
        .never_says("warning");
    project.replace(ROADMAP, "### Phase 2: Fees", "### Phase 2: Fees — `pending`");
    project.phases("progress").says("ROADMAP.md:10: this box disagrees with phase 2's status, pending");
}

#[test]
fn post_phase_ticks_the_box_and_takes_the_tick_away() {
    let project = Project::new().planned(&task("a"));
    let roadmap = |mark, status| format!("- [{mark}] **Phase 1: Tax** - [x]\n\n## Phase 1: Tax{status}\n");
    let log = |status| json!({"phase": 1, "plan": 1, "task": 1, "status": status}).to_string();
    project.write(ROADMAP, roadmap("x", "")).phases("post-phase 1").says("was left so");
    project.write(ROADMAP, roadmap(" ", "")).write(LOG, log("pass")).phases("post-phase 1 --strict").exits(0);
    assert_eq!(project.read(ROADMAP), roadmap("x", ""));
    project.write(LOG, log("fail")).phases("post-phase 1").exits(0);
    assert_eq!(project.read(ROADMAP), roadmap(" ", " — `needs-fixes`"));

    project.write(ROADMAP, "- [x] Phase 1: Tax\n").phases("post-phase 1").exits(0);
    assert_eq!(statuses(&project), "1:needs-fixes");
}

#[test]
fn an_inserted_phase_is_one_of_its_own_in_every_command() {
    let project = Project::shell().planned(&task("a"));
    project.append(ROADMAP, "## Phase 1.10: Late\n## Phase 1.1: Urgent\n## Phase 1.2: Next\n");
    project.write(".planning/phases/01.1-urgent/01.1-01-PLAN.md", plan(&task("double.sh, test.sh")));
    project.phases("create-plan 1.10 1").exits(0).says("phases/01.10-late/01.10-01-PLAN.md");
    project.phases("commit-docs").exits(0);
    project.phases("pre-execute 01.1").exits(0).says("phase 1.1 is ready");
    project.fix_shell().phases("commit-task 1.1 1 1").exits(0).says("feat(01.1-01): Set the rate");
    project.phases("post-task 1.1 1 1 pass").exits(0).says("plan 01.1-01: logged as pass");
    assert_eq!(project.logged("phase"), json!([1.1]));
    project.phases("write-summary 1.1 1").exits(0).says("01.1-urgent/01.1-01-SUMMARY.md");
    project.phases("verify-phase 1.1 --strict").exits(0);
    project.phases("post-phase 1.1 --strict").exits(0).says("phase-1.1-report.md");
    for other in ["1", "1.10"] {
        project.phases(&format!("post-phase {other} --strict")).exits(1).says("0 passed");
    }
    assert_eq!(statuses(&project), "1:in-progress 1.1:complete 1.2:unknown \"1.10\":in-progress 2:pending");
    project.replace(STATE, "Phase: 1", "Phase: 1.2 of 5").phases("progress").says("at phase 1.2: Next");
}

#[test]
fn front_matter_is_read_as_yaml() {
    let project = Project::new().planned("");
    let front = "---\ntitle: not: yaml\ndepends_on: [01, 2.10] # why\nmust_haves:\n  truths:\n    - >\n      Totals\n      multiply\n    \
        - Books: taxed at 7%\n    - [A hint]\n  artifacts:\n    - path: shop.py\n      provides: 'it''s total'\n      min_lines: 9\n  \
        key_links:\n  - {from: shop.py, to: stock.py}\nwave: 1\n---\n";
    let found = project.write(PLAN, front).phases("extract-deliverables 1 --json").json();
    let texts = Vec::from_iter(found["deliverables"].as_array().unwrap().iter().map(|it| &it["text"]));
    assert_eq!(
        texts,
        ["Totals multiply", "Books: taxed at 7%", "shop.py — it's total", "shop.py — stock.py"]
    );
    assert_eq!(project.phases("discover-plans 1 --json").json()["plans"][0]["deps"], json!(["01", "2.10"]));
    project.replace(PLAN, "Books: taxed", "Books: taxed: ");
    project
        .phases("validate-plans 1 --strict")
        .exits(1)
        .says("01-01-PLAN.md:9: must_haves is not valid YAML");

    project.write(STATE, "---\ncurrent_phase: 2\nstatus: unknown\n---\n\nStatus: Ready to plan\n");
    project.phases("progress").says("at phase 2: Fees (Ready to plan)");
}

#[test]
fn a_plan_with_an_unusual_name_is_read_or_named() {
    let project = Project::new().planned(&task("a"));
    project.write(PLAN.replace("01-01", "02"), task("b")).write(PLAN.replace("01-01", "01-TEST"), "Notes.\n");
    assert_eq!(
        project.phases("discover-plans 1 --json").json()["incomplete"],
        json!(["01-01-PLAN.md", "02-PLAN.md"])
    );
    project.write(PLAN.replace("01-01", "01-02b"), task("c"));
    project.phases("post-phase 1").exits(1).says("01-02b-PLAN.md has no plan's number");
    project.phases("progress").exits(1).says("01-02b-PLAN.md has no plan's number").says("Fees");
}
