//! `flaky`.

use crate::support::{Project, Shop};

#[test]
fn one_flicker_fails_and_nothing_is_reused() {
    let project = Project::shell();
    project.stdd(&["flaky", "--worktree"]).exits(0).says("no new or changed test");
    project.append("test.sh", "echo >> \"$OUTSIDE/runs\"; [ $(wc -l < \"$OUTSIDE/runs\") != 5 ]\n");
    project.stdd(&["flaky", "--seed", "12"]).exits(0).says("stable").says("seed 12");
    project.stdd(&["flaky", "--json"]).finds(&["flaky"], &[]).says("passed 2 of 3 runs");
    assert_eq!(project.read("../runs").len(), 6);
    project.append("test.sh", "false\n").stdd(&["flaky", "--json"]).finds(&["tests-fail"], &[]);
}

/// `second` passes only after `first`, as they stand.
#[track_caller]
fn order_matters(shop: &Shop, tests: &str, runs: &str) {
    let project = &shop.project;
    shop.play("fix; add $TESTS \"$RED\"");
    project.stdd(&["flaky"]).exits(0).says("1 test passed all 3 runs");
    project.append(project.variables["TESTS"].to_str().unwrap(), tests);
    project.sh(shop.plain_command);
    project.stdd(&["flaky", "--json", "--seed", "1", "--runs", runs]).finds(&["flaky"], &[]).says("econd");
}

#[test]
fn rust_tests_are_shuffled() {
    let tests = "static SET: std::sync::OnceLock<()> = std::sync::OnceLock::new();\n\
        #[test] fn first() { SET.set(()).unwrap(); }\n#[test] fn second() { assert!(SET.get().is_some()); }\n";
    let mut shop = Shop::rust();
    shop.plain_command = "cargo test -q -- --test-threads=1";
    order_matters(&shop, tests, "6");
}

#[test]
#[ignore = "needs pytest"]
fn python_tests_are_shuffled() {
    let tests = "seen = []\ndef test_first():\n    seen.append(1)\ndef test_second():\n    assert seen\n";
    order_matters(&Shop::python(), tests, "2");
    let project = Project::python();
    let tests = "import unittest\nseen = []\nclass T(unittest.TestCase):\n    def test_a(self): seen.append(1)\n    def test_b(self): assert seen\n";
    project.write("test_a.py", tests).stdd(&["flaky", "--json"]).finds(&["flaky"], &[]).says("test_b");
}

#[test]
#[ignore = "needs Go and Node.js"]
fn go_and_script_tests_are_shuffled() {
    let tests = "var seen bool\nfunc TestFirst(t *testing.T) { seen = true }\nfunc TestSecond(t *testing.T) { if !seen { t.Fail() } }\n";
    order_matters(&Shop::go(), tests, "2");
    let tests =
        "let seen;\nit('first', () => { seen = true })\n// Then:\nit('second', () => { assert.ok(seen) })\n";
    order_matters(&Shop::script(), tests, "2");
}

#[test]
fn a_test_that_never_runs_is_not_stable() {
    let shop = Shop::rust();
    shop.play("add $TESTS '#[test] #[ignore] fn later() {}'");
    shop.project.stdd(&["flaky", "--json"]).finds(&["inconclusive"], &[]).says("is skipped");
}
