//! `git stdd phases`, and what `.planning/` adds to other commands.

mod commits;
mod documents;
mod domain;
mod fix_plans;
mod position;
mod roadmaps;
mod rounds;
mod tasks;

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, Output, Project, Shop};

const ROADMAP: &str = ".planning/ROADMAP.md";
const STATE: &str = ".planning/STATE.md";
const LOG: &str = ".planning/execution-log.jsonl";
const PLAN: &str = ".planning/phases/01-tax/01-01-PLAN.md";
const FILES: &str = "shop.py, tests/test_shop.py";

fn task(files: &str) -> String {
    format!(
        "<task type=\"auto\">\n  <n>Set the rate</n>\n  <files>{files}</files>\n  <test>rate() is 7 && < 8</test>\n  \
         <action>Return it</action>\n  <verify>pytest</verify>\n  <done>Books cost 7% more</done>\n</task>\n"
    )
}

fn plan(tasks: &str) -> String {
    format!(
        "---\nphase: 1\nplan: 1\ndepends_on: []\nmust_haves:\n  - \"The rate is 7\"\n---\n\n# Tax\n\n{tasks}"
    )
}

impl Project {
    /// With a committed `.planning/`, whose first phase has one plan.
    fn planned(self, tasks: &str) -> Self {
        self.write(ROADMAP, "# Roadmap\n\n## Phase 1: Tax — `pending`\n\n## Phase 2: Fees — `pending`\n");
        self.write(
            STATE,
            "# State\n\n## Current Phase: 1\n## Status: building\n\n## Last Activity: 2001-01-01 00:00:00\n",
        );
        self.write(PLAN, plan(tasks)).commit("docs: plan");
        self
    }

    fn phases(&self, line: &str) -> Output {
        let words = shlex::split(line).unwrap();
        self.stdd(&["phases"].into_iter().chain(words.iter().map(String::as_str)).collect::<Vec<_>>())
    }

    fn pipes(&self, input: &str, arguments: &[&str]) -> Output {
        let mut command = self.command(BINARY);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Output::from(child.wait_with_output().unwrap())
    }

    fn logged(&self, key: &str) -> Value {
        self.read(LOG).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[key].clone()).collect()
    }
}

/// In advisory mode.
fn shop() -> Shop {
    let shop = Shop::quick();
    shop.play("edit .stdd.toml 'mode = \"strict\"' ''; commit 'chore: no mode'");
    shop
}

#[test]
#[ignore = "needs pytest"]
fn a_feature_goes_from_start_to_finish() {
    let shop = shop();
    let project = &shop.project;
    project.stdd(&["init"]).exits(0);
    project.commit("chore: set up");
    for line in ["init", "create-project Book shop", "create-requirements", "create-roadmap", "init-state"] {
        project.phases(line).exits(0).says("wrote .planning/");
    }
    project.replace(ROADMAP, "[Name]", "Tax").phases("pre-execute 1").exits(1).says("has no plans");
    project.pipes(&plan(&task(FILES)), &["phases", "create-plan", "1", "1"]).exits(0).says(PLAN);
    project.phases("validate-plans 1 --strict").exits(0);
    project.phases("commit-docs plan the tax").exits(0);
    project.phases("pre-execute 1").exits(0).says("is ready");

    shop.play("add \"$TESTS\" \"$RED\"");
    project.phases("commit-task 1 1 1 --label green the rate is 7").exits(1).says("refused");
    project.phases("commit-task 1 1 1 --label red the rate is 7").exits(0);
    project.phases("post-task 1 1 1 pass").exits(1).says("logged as fail");
    project.phases("post-phase 1").exits(0).says("needs-fixes");
    shop.play("fix")
        .project
        .phases("commit-task 1 1 1 --label green")
        .exits(0)
        .says("green(01-01): Set the rate");
    project.at("tests").phases("post-task 1 1 1 pass HEAD --json").finds(&[], &[]);
    assert_eq!(project.logged("claimed"), json!(["pass", "pass"]));
    assert_eq!(project.logged("status"), json!(["fail", "pass"]));
    assert_eq!(project.logged("cycle")[1], "kept");
    assert_eq!(project.logged("commit")[1], project.git(&["rev-parse", "HEAD"]));

    project.phases("verify-phase 1 --strict").exits(1).says("no summary");
    project.phases("write-summary 1 1").exits(0);
    assert!(project.read(&PLAN.replace("PLAN", "SUMMARY")).contains("2 passed, 0 failed"));
    project.phases("verify-phase 1 --strict").exits(0).says("01-VERIFICATION.md");
    project.phases("post-phase 1 --strict").exits(0).says("is complete").never_says("earlier report");
    assert!(project.read(ROADMAP).contains("## Phase 1: Tax — `complete`\n"));
    project.phases("progress").exits(0).says("Tax (1/1 plans)").says("at phase 1: Tax (complete)");
    project.phases("commit-docs").exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}
