//! Whose a test is: which feature's, and which task's.

use serde_json::json;

use crate::support::{Project, QUICK_SUITE};

const TESTS: &str = "tests/test_shop.py";
const CODE: &str = "def tip(big):\n    if big:\n        return 9\n    return 2\n\ndef fee():\n    return 5\n";
const TIP: &str = "import shop\n\ndef test_fr_001_small():\n    assert shop.tip(False) == 2\n";
const FEE: &str = "\ndef test_fr_001_flat():\n    assert shop.fee() == 5\n";

fn shop() -> Project {
    let project = Project::python().lean();
    project.write(".stdd.toml", QUICK_SUITE).write("shop.py", CODE).commit("start");
    project
}

fn specify<'p>(project: &'p Project, feature: &str) -> &'p Project {
    project.write(format!("specs/{feature}/spec.md"), "- FR-001: It is right.\n");
    project.write(format!("specs/{feature}/tasks.md"), format!("- [ ] T001 FR-001 in {TESTS}\n"))
}

#[test]
fn a_test_from_before_the_feature_traces_it_only_by_saying_so() {
    let project = shop();
    project.write(TESTS, TIP).commit("test: tips");
    specify(&project, "002-fees").commit("docs: fees");
    project.step("trace").exits(1).says("UNTESTED: FR-001").says("test_fr_001_small may mean another");
    project.replace(TESTS, "False", "0").sh("mv tests/test_shop.py tests/test_fees.py");
    project.step("trace").exits(1);
    project.replace("tests/test_fees.py", "():", "():  # 002-fees FR-001").step("trace").exits(0);
}

#[test]
fn features_that_were_specified_together_keep_their_own_tests() {
    let project = shop();
    specify(specify(&project, "001-tips"), "002-fees").commit("docs: both");
    project.write(TESTS, TIP).write("specs/001-tips/quench-log.md", "## T001\n").commit("green: tips");
    project.step("trace --feature fees").exits(1).says("UNTESTED: FR-001");
    project.append(TESTS, FEE).write("specs/002-fees/quench-log.md", "## T001\n").commit("green: fees");
    project.step("trace --feature fees").exits(0).says("test_fr_001_flat").never_says("small");
    project.step("trace --feature tips").exits(0).says("test_fr_001_small").never_says("flat");
}

#[test]
fn in_a_squashed_history_the_tasks_say_whose_a_file_is() {
    let project = Project::python().lean();
    project.write(".stdd.toml", QUICK_SUITE).write("shop.py", CODE).write(TESTS, TIP);
    specify(&project, "001-tips").write("tests/test_old.py", format!("import shop\n{FEE}")).commit("all");
    project.step("trace").exits(0).says("test_fr_001_small").never_says("flat");
}

#[test]
#[ignore = "needs pytest"]
fn trace_shows_the_lines_that_a_requirements_tests_run() {
    let project = shop();
    specify(&project, "001-tips").append("specs/001-tips/spec.md", "- FR-001a: More.\n- FR-002: Else.\n");
    project.write(".stdd.toml", "").write("conftest.py", "").commit("docs: tips");
    project.write(TESTS, TIP).append(TESTS, &FEE.replace("001", "001a"));
    project.append(TESTS, "\ndef test_fr_002():\n    assert len('a') == 1\n");
    project.step("trace").exits(0).says("reaches shop.py:1-2, 4\n").says("reaches no production line");
    let traced = project.step("trace --json").json();
    let reach = [0, 1, 2].map(|at| traced["criteria"][at]["reach"].clone());
    assert_eq!(reach, [json!({"shop.py": [1, 2, 4]}), json!({"shop.py": [6, 7]}), json!({})]);
}

#[test]
#[ignore = "needs pytest"]
fn two_tasks_share_a_test_file_that_each_begins_by_breaking() {
    let project = Project::python().lean();
    project.write("conftest.py", "").write("specs/001-tips/spec.md", "- FR-001: a\n- FR-002: b\n");
    project.write("specs/001-tips/tasks.md", "- [ ] T001 FR-001\n- [ ] T002 FR-002\n").commit("start");
    project.step("status --start-from quench").exits(0);
    project.write(TESTS, "from shop import tip\n\ndef test_fr_001():\n    assert tip() == 2\n");
    project.step("red T001").exits(0);
    project.write("shop.py", "def tip():\n    return 0\n").step("amber T001").exits(0);
    project.replace("shop.py", "0", "2").step("green T001 --waive mutation=slow").exits(0);
    project.commit("green: tips").replace(TESTS, "import tip", "import fee, tip");
    project.step("red T002").exits(1).says("no test has been written");
    project.append(TESTS, "\ndef test_fr_002():\n    assert fee() == 5\n");
    project.step("red T002").exits(0).says("test_fr_002 cannot run");
    project.append("shop.py", "\ndef fee():\n    return 0\n").step("amber T002").exits(0).says("test_fr_002");
    project.replace("shop.py", "0", "5").step("green T002 --waive mutation=slow").exits(0).says("2 traced");
}

#[test]
fn an_amendment_after_an_unlock_locks_the_older_tests_again() {
    let project = shop();
    project.write("tests/test_old.py", format!("import shop\n{FEE}")).step("test-lock lock").exits(0);
    project.commit("test: fees");
    specify(&project, "001-tips").commit("docs: tips").step("status --start-from quench").exits(0);
    project.write(TESTS, TIP.replace('2', "3")).step("red T001").exits(0);
    project.step("amber T001").exits(0);
    project.commit("red: tips").append("specs/001-tips/tasks.md", "  - It is 4.\n");
    project.step("test-lock unlock --reason miscounted").exits(0);
    project.replace(TESTS, "3", "4").step("amber T001 --amend miscounted").exits(0);
    project.replace("tests/test_old.py", "5", "6").step("test-lock verify").exits(1).says("test_old.py");
}

#[test]
fn a_test_that_another_feature_logged_or_planned_is_not_counted() {
    let project = shop();
    specify(specify(&project, "001-tips"), "002-fees").commit("docs: both");
    project.step("status tips --start-from quench").exits(0);
    project.write(TESTS, TIP.replace('2', "3")).step("red T001 --feature tips").exits(0);
    project.step("trace --feature fees").exits(1).says("UNTESTED: FR-001");
    project.append("specs/001-tips/tasks.md", "  - Files: tests/test_more.py\n");
    project.write("tests/test_more.py", TIP).step("trace --feature fees").exits(1);
    project.step("trace --feature tips").exits(0).says("test_more.py");
}
