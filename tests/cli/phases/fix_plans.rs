//! A fix plan keeps its phase open until it is built.

use serde_json::json;

use super::{LOG, PLAN, ROADMAP, STATE, task};
use crate::support::Project;

const FIX: &str = ".planning/phases/01-tax/01-01-FIX-PLAN.md";

/// A complete phase, and then a fix plan.
fn reopened() -> Project {
    let project = Project::shell().planned(&task("double.sh, test.sh"));
    project.fix_shell().commit("fix: double");
    for line in ["post-task 1 1 1 pass", "write-summary 1 1", "post-phase 1 --strict", "commit-docs"] {
        project.phases(line).exits(0);
    }
    project.write(FIX, task("double.sh, test.sh")).commit("docs: a fix plan");
    project
}

#[test]
fn every_command_calls_the_phase_open() {
    let project = reopened();
    let named = "01-01-FIX-PLAN.md: nothing shows that this fix plan was built";
    project
        .phases("progress")
        .exits(0)
        .says("in-progress  Tax (1/2 plans)")
        .says("1: Tax (in-progress)")
        .says(named);
    project.write(STATE, "# State\n").pipes("{}", &["statusline"]).says("phase 1");
    project.phases("phase-info 1").says("Tax (in-progress)");
    project.phases("read-plan 1 1").says("01-01-FIX-PLAN.md");
    assert_eq!(project.phases("discover-plans 1 --json").json()["incomplete"], json!(["01-01-FIX-PLAN.md"]));
    project.phases("verify-phase 1 --strict").exits(1).says(named);
    project.phases("post-phase 1 --strict").exits(1).says(named);
    assert!(project.read(ROADMAP).contains("Tax — `in-progress`"));
}

#[test]
fn only_a_pass_with_new_work_in_its_files_builds_it() {
    let project = reopened();
    project.phases("post-task 1 1 1 pass").exits(0);
    project.phases("post-phase 1 --strict").exits(1);
    project
        .write("double.sh", "echo $((${1:-0} * 2))\n")
        .append("test.sh", "[ \"$(sh double.sh)\" = 0 ] || exit 1\n");
    project.commit("fix: nothing doubles to 0").phases("post-task 1 1 1 pass").exits(0);
    project.phases("post-phase 1 --strict").exits(0).says("is complete");
    project.replace(FIX, "Set the rate", "Another fault").phases("post-phase 1 --strict").exits(1);
}

#[test]
fn its_own_summary_or_another_tools_later_pass_closes_it() {
    let project = reopened();
    let summary = FIX.replace("PLAN", "SUMMARY");
    project.write(&summary, "Dropped.\n").phases("verify-phase 1 --strict").exits(0);
    project.sh(&format!("rm {}", PLAN.replace("PLAN", "SUMMARY")));
    project.phases("verify-phase 1 --strict").exits(1).says("01-01-PLAN.md: the plan has no summary");

    project.sh(&format!("rm {summary}"));
    for (commit, code) in [("HEAD~", 1), ("HEAD", 0)] {
        let commit = project.git(&["rev-parse", commit]);
        project.write(
            LOG,
            json!({"phase": 1, "plan": 1, "task": 1, "status": "pass", "commit": commit}).to_string(),
        );
        project.phases("post-phase 1 --strict").exits(code);
    }
}
