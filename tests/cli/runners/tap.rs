//! Commands that print TAP, and those that give no report at all.

use crate::support::Project;

fn with_command(command: &str) -> Project {
    let project = Project::new();
    project.write(".stdd.toml", format!("[[suite]]\ncommand = \"{command}\"\n"));
    project
}

const SHELL_CODE: &str = "rate() {\n  echo 19\n}\n";

#[test]
#[ignore = "needs bats"]
fn bats_names_its_tests_and_a_rename_proves_nothing() {
    let project = with_command("bats test");
    let test = |name: &str, rate| {
        format!("@test \"{name}\" {{\n  . ./shop.sh\n  [ \"$(rate 2>&-)\" -lt {rate} ]\n}}\n")
    };
    project.write("shop.sh", SHELL_CODE).write("test/shop.bats", test("is a share", 100)).commit("start");
    project.replace("shop.sh", "19", "7").append("test/shop.bats", &test("is low", 10));
    project.proves("proven").by(&["is low"]).never_says("counts as one test");
    project.commit("fix").sh("perl -pi -e s/rate/tax/ shop.sh test/shop.bats");
    project.proves("inconclusive");
}

#[test]
#[ignore = "needs Perl"]
fn prove_names_each_file_and_one_that_dies_hides_nothing() {
    let project = with_command("prove -l");
    let test = |checks: &str| format!("use Test::More;\nuse Shop;\n{checks}\ndone_testing;\n");
    project
        .write("lib/Shop.pm", "package Shop;\nsub rate { 19 }\n1;\n")
        .write("t/a.t", test("ok(Shop::gone(), 'is gone');"));
    project.write("t/b.t", test("ok(Shop::rate(), 'is set');")).commit("start");
    project.replace("lib/Shop.pm", "19", "7").write("t/c.t", test("is(Shop::rate(), 7, 'is low');"));
    project.proves("proven").by(&["t/c.t::is low"]);
    project.commit("fix").replace("lib/Shop.pm", "7", "8").git(&["add", "--all"]);
    project.stdd(&["gate"]).exits(1).says("t/c.t::is low");
}

#[test]
#[ignore = "needs the pinned runners"]
fn tape_and_ava_name_their_tests_and_a_missing_export_is_no_failure() {
    for (runner, script, end) in [("tape", "tape test.js", "t.end();"), ("ava", "ava", "")] {
        let project = Project::node(script);
        let test = |title: &str, check: &str| {
            format!("test('{title}', (t) => {{ t.true(true); t.true({check}); {end} }});\n")
        };
        let head = format!("const test = require('{runner}');\nconst shop = require('./shop');\n");
        project
            .write("shop.js", "exports.rate = () => 19;\n")
            .write("test.js", head + &test("is set", "shop.rate() > 0"));
        project
            .commit("start")
            .replace("shop.js", "19", "7")
            .append("test.js", &test("is low", "shop.rate() < 10"));
        project.proves("proven").by(&["is low"]);
        project.commit("fix").sh("perl -pi -e s/rate/tax/ shop.js test.js");
        project.proves("inconclusive");
    }
}

#[test]
fn tap_that_is_cut_short_skipped_or_contradicted_is_no_pass() {
    for script in [
        "echo 1..2; echo ok 1 a",
        "echo 1..1; echo 'ok 1 a # SKIP'",
        "echo 1..1; echo not ok 1 a",
        "echo 1..1; echo ok 1 a; exit 1",
    ] {
        let project = with_command("sh test.sh");
        project.write("shop.sh", SHELL_CODE).commit("start").replace("shop.sh", "19", "7");
        project.write(
            "test.sh",
            format!("grep -q 7 shop.sh || {{ echo 1..1; echo not ok 1 a; exit 1; }}\n{script}\n"),
        );
        project.proves("inconclusive");
    }
}

#[test]
fn a_failure_that_says_nothing_proves_a_change_only_if_the_test_uses_no_new_name() {
    let project = with_command("sh test.sh");
    let test = |name: &str| format!(". ./shop.sh\n[ \"$({name} 2>&-)\" = 7 ]\n");
    project.write("shop.sh", SHELL_CODE).write("test.sh", "true\n").commit("start");
    project.write("shop.sh", format!("{}fee() {{\n  echo 7\n}}\n", SHELL_CODE.replace("19", "7")));
    project.write("test.sh", test("rate")).proves("proven").says("have the command print TAP");
    project.write("test.sh", test("fee")).proves("inconclusive").says("may only lack the new name `fee`");
}
