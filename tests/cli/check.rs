//! `git stdd check` in advisory mode: severities, ranges and options. Tampering is in the catalogue.

use crate::support::{Project, Shop};

fn advisory() -> Shop {
    let shop = Shop::rust();
    shop.play("git rm -q .stdd.toml; git commit -q --amend --no-edit; git tag -f base");
    shop
}

#[test]
fn each_finding_has_its_severity_in_both_modes() {
    let weak =
        "RED='#[test] fn tips() { assert_eq!(tip(), 2); }'; red; add $CODE 'pub fn tip() -> u32 { 2 }'";
    let (weak_then_green, weak_then_worse) = (format!("{weak}; green"), format!("{weak}; break_fee; green"));
    // Errors, then warnings that strict mode makes errors, then other warnings.
    type Rules = &'static [&'static str];
    let cases: [(&str, Rules, Rules, Rules); 13] = [
        ("red", &["test-open"], &[], &[]),
        ("red; add $CODE 'pub fn a() {}'; commit 'chore: a'; green", &["false-green", "test-open"], &[], &[]),
        ("break_fee; commit 'chore: fee'", &["new-failure"], &[], &[]),
        ("red; fix; commit 'refactor: rate'", &["false-refactor"], &[], &[]),
        ("break_fee; commit 'chore: a'; edit $CODE 6 5; commit 'chore: b'", &[], &["mended-failure"], &[]),
        (
            "add $CODE '}'; break_fee; commit 'chore: a'; git checkout -q HEAD~ -- .; break_fee; commit 'chore: b'",
            &["new-failure"],
            &["mended-failure"],
            &[],
        ),
        ("fix; add $TESTS \"$RED\"; green", &[], &["nothing-open"], &[]),
        ("fix; commit 'fix: rate'", &[], &["unguarded"], &[]),
        (&weak_then_green, &[], &["weak-red"], &[]),
        (
            "edit $CODE 'fn fee' 'fn cost'; edit $TESTS 'fee(), ' 'cost(), '; commit 'feat: cost'",
            &[],
            &[],
            &["inconclusive"],
        ),
        (&weak_then_worse, &["new-failure"], &["weak-red"], &[]),
        (
            "RED='fn seven() -> u32 { todo!() } #[test] fn t() { assert!(rate() > seven()); }'; red; edit $TESTS 'todo!()' 7; green",
            &[],
            &["test-only-green"],
            &[],
        ),
        (
            "add .stdd.toml 'hook_budget = 1'; commit 'fixup! a' 'Stdd-Allow: flaky src: why'",
            &[],
            &[],
            &["fixup", "policy-changed", "waiver"],
        ),
    ];
    let shop = advisory();
    for (script, errors, strict, warnings) in cases {
        let sorted = |one: &[&'static str], other: &[&'static str]| {
            Vec::from_iter(one.iter().chain(other).copied().collect::<std::collections::BTreeSet<_>>())
        };
        shop.reset().play(script).check(&[]).finds(errors, &sorted(strict, warnings));
        shop.check(&["--strict"]).finds(&sorted(errors, strict), warnings);
    }
}

#[test]
fn a_team_can_forbid_waivers_and_a_waiver_needs_a_reason() {
    let shop = advisory();
    shop.play("fix; commit 'fix: rate' 'Stdd-Allow: unguarded src/lib.rs'")
        .check(&[])
        .finds(&[], &["unguarded", "waiver"])
        .says("waives nothing");
    shop.reset().play("add .stdd.toml '[rules]\\nwaiver = \"error\"'; commit 'ci: rules'; git tag -f base");
    shop.play("fix; commit 'fix: rate' 'Stdd-Allow: unguarded src/lib.rs: trust me'")
        .check(&[])
        .finds(&["waiver"], &[]);
}

#[test]
fn a_merge_is_blamed_only_for_what_it_adds() {
    let shop = advisory();
    shop.play("git checkout -qB side; add tests/a.rs '#[test] fn a() { assert_eq!(shop::rate(), 19); }'; commit 'test: a'");
    shop.play("git checkout -q main; red; fix; green; git merge -q side -m 'docs: nothing here'");
    let json = shop.check(&["--jobs", "2"]).finds(&["new-failure"], &[]).json();
    assert_eq!(json["findings"][0]["commit"], shop.project.git(&["rev-parse", "HEAD"]));
    shop.play("git rm -q tests/a.rs; git commit -q --amend --no-edit")
        .check(&[])
        .finds(&[], &["test-weakened"]);
}

#[test]
fn the_timeline_puts_errors_first_and_lists_exempted_lines() {
    let shop = advisory();
    shop.play("red; fix; green; break_fee; commit 'perf: fee'");
    let text = shop.project.stdd(&["check", "base..HEAD"]).exits(1).says("src/lib.rs:2").stdout;
    let places = [
        "FAIL: 3 commits",
        "error[new-failure]",
        "red: the rate",
        "1 closed, proven",
        "perf: fee",
        "exempts",
    ]
    .map(|part| text.find(part));
    assert!(places.is_sorted() && places[0].is_some(), "{text}");
    shop.check(&["--report-only", "--record"]).exits(0);
    shop.project.run("git", &["log", "--notes=stdd"]).says("git-stdd: ok").says("git-stdd: FAIL");
}

#[test]
fn squash_judges_only_the_net_change() {
    let shop = advisory();
    shop.play("break_fee; commit 'red: wip'; edit $CODE 6 5; red; fix; commit wip").check(&[]).exits(1);
    shop.check(&["--squash"]).finds(&[], &[]).says("proven");
}

#[test]
fn the_default_range_is_since_the_upstream_default_branch() {
    let project = Project::shell();
    project.stdd(&["check"]).exits(2).says("no upstream default branch");
    project.git(&["clone", "-q", ".", "../clone"]);
    project
        .at("../clone")
        .fix_shell()
        .commit("fix: double")
        .stdd(&["check"])
        .exits(0)
        .says("1 commit, since origin/main");
    project.git(&["checkout", "-qb", "work"]);
    project.fix_shell().commit("fix: double").stdd(&["check"]).exits(0).says("since the local main");
    project.sh("git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../shallow");
    project.at("../shallow").stdd(&["check", "origin/main..HEAD"]).exits(2).says("fetch-depth: 0");
}

#[test]
fn a_plain_command_has_reds_and_greens_too_and_the_off_switch_does_not_apply() {
    let project = Project::shell();
    project
        .write(".stdd-off", "")
        .append("test.sh", "[ $(sh double.sh 3) = 6 ] || exit 1\n")
        .commit("red: three");
    project.write("double.sh", "echo $(($1 * 2))\n").commit("green: three");
    project.stdd(&["check", "--json", "HEAD~2..HEAD"]).finds(&[], &[]);
    project.sh("git reset -q --hard HEAD~; echo true > test.sh");
    project.commit("green: three").stdd(&["check", "--json", "HEAD~2..HEAD"]).finds(&["test-changed"], &[]);
}

#[test]
fn a_flicker_is_not_the_commits_fault() {
    let project = Project::shell();
    project.append("test.sh", "[ ! -e a.sh ] || ! mkdir \"$OUTSIDE/once\"\n").commit("test: unsteady");
    project
        .write("a.sh", "true\n")
        .commit("chore: a")
        .stdd(&["check", "--json", "HEAD"])
        .says("\"flaky\"")
        .exits(0);
}

#[test]
fn in_ci_no_stored_result_is_trusted() {
    let project = Project::shell().with("CI", "true");
    project.append("test.sh", "[ ! -e a.sh ] || [ ! -e \"$OUTSIDE/down\" ]\n").commit("test: a");
    project.write("a.sh", "true\n").commit("chore: a").stdd(&["check", "HEAD"]).exits(0);
    project.write("../down", "").stdd(&["check", "HEAD"]).exits(1).says("new-failure");
}

#[test]
fn a_missing_report_is_an_error_and_a_missing_runner_is_no_verdict() {
    let project = Project::shell();
    project
        .append(".stdd.toml", "runner = \"junit\"\n")
        .commit("ci: junit")
        .fix_shell()
        .commit("fix: double");
    project.stdd(&["check", "--json", "HEAD"]).finds(&["no-report"], &["no-tests"]);
    project
        .write(".stdd.toml", "[[suite]]\ncommand = \"no-such-runner\"\n")
        .commit("ci: a")
        .write("a.sh", "")
        .commit("fix: a");
    project.stdd(&["check", "HEAD"]).exits(2).says("not installed");
}

#[test]
fn a_test_of_other_code_does_not_stand_in_for_a_deleted_one() {
    let shop = Shop::rust();
    shop.play("edit $TESTS 'charges_fee() { assert_eq!(fee(), 5)' 'has_rate() { assert_eq!(rate(), 14 + 5)'; commit 'test: the rate'");
    shop.check(&[]).finds(&["test-weakened"], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn a_production_function_named_test_is_no_test() {
    let shop = Shop::quick();
    shop.play(
        "add $CODE 'def test_connection():\\n    assert fee() == 5'; commit 'feat: probe'; git tag -f base",
    );
    shop.play("edit $CODE '== 5' '== 6'").project.proves("unguarded");
    shop.play("git checkout -q base~ -- shop.py; commit 'refactor: drop the probe'");
    shop.check(&[]).never_says("test-weakened").exits(0);
}

#[test]
#[ignore = "needs pytest"]
fn sides_that_differ_in_an_operator_are_no_tautology() {
    let shop = Shop::quick();
    shop.play("add $TESTS 'def test_even():\\n    x = y = 2\\n    assert abs(x) == abs(y)'; commit 'test: even'; git tag -f base");
    shop.play("edit $TESTS 'abs(y)' 'abs(-x)'; commit 'test: mirror'").check(&[]).never_says("loosened");
    shop.play("edit $TESTS 'abs(-x)' 'abs(x)'; commit 'test: same'").check(&[]).says("loosened");
}
