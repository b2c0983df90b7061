use crate::support::{Project, Shop};

#[track_caller]
fn first_bad(project: &Project, start: &str, tests: &str) -> String {
    let script = format!(
        "git bisect start {start} HEAD base >&2; git bisect run git stdd bisect-run {tests} >&2; \
         git log -1 --format=%s bisect/bad; git bisect reset >&2"
    );
    project.sh(&script)
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_bisection_passes_over_open_tests_and_finds_the_regression() {
    let shop = Shop::quick();
    // The `fix:` closes the test, though no label says so.
    shop.play(
        "red; for n in 1 2 3 4 5; do add README.md $n; commit 'docs: more'; done; fix; commit 'fix: rate'
        edit $CODE 7 8; commit 'chore: the culprit'; break_fee; commit 'chore: another'",
    );
    assert_eq!(first_bad(&shop.project, "", ""), "chore: the culprit");
    assert_eq!(first_bad(&shop.project, "--no-checkout", ""), "chore: the culprit");
    assert_eq!(first_bad(&shop.project, "", "test_fee"), "chore: another");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn what_says_neither_is_skipped() {
    let shop = Shop::quick();
    let step = |script: &str, tests: &[&str]| {
        shop.reset().play(script).project.stdd(&[&["bisect-run"], tests].concat())
    };
    step("red", &[]).exits(0).says("1 passed, 1 open");
    step("break_fee; red", &[]).exits(1).says("test_fee");
    step("red", &["test_rate"]).exits(125);
    step("true", &["test_absent"]).exits(125);
    step("RED='from shop import tip'; red", &[]).exits(125).says("is broken");
    step("add $CODE 'def ('; commit 'wip'", &[]).exits(125);
    step("git rm -qr tests; commit 'chore: no tests'", &[]).exits(125);
}

#[test]
fn our_own_trouble_ends_the_bisection() {
    let project = Project::shell();
    project.stdd(&["bisect-run"]).exits(0);
    project.stdd(&["bisect-run", "--frobnicate"]).exits(128);
    project.append("test.sh", "false\n").commit("red: more").stdd(&["bisect-run"]).exits(125);
    project.write(".stdd.toml", "[[suite]]\ncommand = \"no-such-runner\"\n").commit("chore: runner");
    project.stdd(&["bisect-run"]).exits(128).says("not installed");
}
