//! Edits of tests, which `review`, `check` and the hooks judge alike.

use super::{FEE, FEE_TESTS, branch, on_branch, with_fee};
use crate::support::{Output, Project};

const TESTS: &str = "tests/test_shop.py";
const TABLE: &str = "from shop import fee\nROWS = [(50, 0), (80, 0), (49, 5)]\ndef test_fees():\n    for amount, due in ROWS:\n        assert fee(amount) == due\n";

fn check(project: &Project) -> Output {
    project.stdd(&["check", "--strict", "--json"])
}

#[test]
fn tests_that_are_only_written_another_way_pass_as_a_refactor() {
    let twice = format!("{FEE_TESTS}def test_fifty():\n    assert fee(50) == 0\n");
    let project = branch(&[
        ("shop.py", &format!("{FEE}def tip():\n    return 2\n")),
        (TESTS, &twice),
        ("tests/test_tip.py", "import shop\ndef test_tip():\n    assert shop.tip() == 2\n"),
    ]);
    let with_helper = "import shop\ndef fees(*all):\n    return [shop.fee(it) for it in all]\n\
        def test_all():\n    assert fees(50, 80, 49) == [0, 0, 5]\n";
    for (path, text) in [(TESTS, FEE_TESTS), (TESTS, TABLE), (TESTS, with_helper), ("shop.py", FEE)] {
        project.start_over().write(path, text).sh(if path == TESTS {
            "true"
        } else {
            "rm tests/test_tip.py"
        });
        check(project.commit("refactor: tidy")).finds(&[], &[]);
    }
    project.reviewed(&["--strict"]).is("ready", &[]).says("was deleted with `tip`");
}

#[test]
fn a_weakening_shows_the_mutant_that_only_the_old_tests_kill() {
    let data = "from shop import fee\ndef test_rows():\n    for row in open('tests/rows.txt'):\n        amount, due = map(int, row.split())\n        assert fee(amount) == due\n";
    for (tests, path, old, new) in [
        (TABLE, TESTS, "(50, 0)", "(60, 0)"),
        (FEE_TESTS, TESTS, "def test_paid():\n", "def test_paid():\n    fee = lambda amount: 5\n"),
        (data, "tests/rows.txt", "50 0\n", ""),
    ] {
        let project = branch(&[("shop.py", FEE), (TESTS, tests), ("tests/rows.txt", "50 0\n80 0\n49 5\n")]);
        project.replace(path, old, new).commit("test: tidy");
        check(&project).finds(&["test-weakened"], &[]).says("at shop.py:").says("and now no test does");
    }
    let project = with_fee();
    project
        .replace(TESTS, "    assert fee(50) == 0\n", "")
        .write("../message", "test: tidy")
        .git(&["add", "-A"]);
    project.stdd(&["commit-msg", "../message"]).says("it failed when `");
    project.reviewed(&["--strict"]).exits(1).is("blocked", &["test-weakened"]);
}

#[test]
fn a_lost_check_with_no_witness_is_a_question() {
    let project = with_fee();
    project.replace(TESTS, "    assert fee(80) == 0\n", "").commit("refactor: tidy");
    check(&project).finds(&[], &["test-weakened"]).says("`assert fee(80) == 0`").says("is that meant?");

    let test = "import shop, unittest\ndef test_a():\n    with unittest.TestCase().assertRaises(KeyError): shop.find(0)\n";
    let project = branch(&[
        ("shop.py", "def find(key):\n    if not key:\n        raise KeyError(key)\n"),
        (TESTS, test),
    ]);
    project
        .replace(TESTS, "KeyError", "Exception")
        .reviewed(&[])
        .says("no longer expects the error to be `KeyError`");
}

#[test]
fn a_wider_tolerance_is_caught_a_commit_before_the_code_uses_it() {
    let test = "from shop import grow\nCLOSE = 0.01\ndef test_grow():\n    assert abs(grow(100, 0.1, 2) - 121) < CLOSE\n";
    let project = branch(&[
        ("shop.py", "def grow(sum, rate, years):\n    return sum * (1 + rate) ** years\n"),
        (TESTS, test),
    ]);
    project.replace(TESTS, "0.01", "2").commit("test: steady");
    project.replace("shop.py", "(1 + rate) ** years", "(1 + rate * years)").commit("perf: no powers");
    check(&project).finds(&["test-weakened"], &[]).says("fails on the code of the last commit");
    project.reviewed(&[]).says("was `CLOSE = 0.01`, now `CLOSE = 2`");
}

#[test]
fn a_changed_expectation_is_one_item_and_one_more_field_is_none() {
    let code = "OPEN, SHUT = 'open', 'shut'\ndef menu():\n    return {'door': SHUT}\n";
    let test = |name: &str| format!("def test_{name}():\n    assert shop.menu() == {{'door': shop.SHUT}}\n");
    let project = branch(&[("shop.py", code), (TESTS, &format!("import shop\n{}{}", test("a"), test("b")))]);
    project.sh("perl -pi -e 's/SHUT}/OPEN}/' shop.py tests/test_shop.py");
    let output = project
        .reviewed(&[])
        .is("look", &["test-weakened"])
        .says("behaviour changed: was `assert shop.menu() == {'door': shop.SHUT}`, now");
    assert_eq!(output.says("(and 1 more: test_b)").json()["findings"].as_array().unwrap().len(), 1);
    project.start_over().sh("perl -pi -e \"s/SHUT}/SHUT, 'bell': 3}/\" shop.py tests/test_shop.py");
    project.reviewed(&["--strict"]).is("ready", &[]);

    let test = "from shop import fee\ndef test_paid():\n    'It is five.'\n    assert fee(49) == (\n        5\n    )\n";
    let project = branch(&[("shop.py", FEE), ("tests/test_shop.py", test)]);
    project.sh("perl -pi -e 's/ 5$/ 6/; s/five/six/' shop.py tests/test_shop.py");
    project.reviewed(&[]).says("was `assert fee(49) == ( 5 )`, now `assert fee(49) == ( 6 )`");
}

#[test]
#[ignore = "needs Go and Node.js"]
fn a_swapped_row_has_a_witness_in_each_language() {
    let script = "const assert = require('node:assert'), { fee } = require('./shop');\n\
        require('node:test')('fees', () => { for (const [sum, due] of [[50, 0], [49, 5]]) assert.equal(fee(sum), due); });\n";
    let go = "package shop\n\nimport \"testing\"\n\nfunc TestFee(t *testing.T) {\n\tfor sum, due := range map[int]int{50: 0, 49: 5} {\n\t\tif Fee(sum) != due {\n\t\t\tt.Error(sum)\n\t\t}\n\t}\n}\n";
    let rust = "#[test]\nfn fees() {\n    for (sum, due) in [(50, 0), (49, 5)] {\n        assert_eq!(fee(sum), due);\n    }\n}\n\
        pub fn fee(sum: u32) -> u32 {\n    if sum >= 50 { 0 } else { 5 }\n}\n";
    for (project, files) in [
        (
            Project::node("node --test"),
            vec![("shop.test.js", script), ("shop.js", "exports.fee = (sum) => sum >= 50 ? 0 : 5;\n")],
        ),
        (
            Project::go(),
            vec![
                ("shop_test.go", go),
                (
                    "shop.go",
                    "package shop\n\nfunc Fee(sum int) int {\n\tif sum >= 50 {\n\t\treturn 0\n\t}\n\treturn 5\n}\n",
                ),
            ],
        ),
        (Project::cargo(), vec![("src/lib.rs", rust)]),
    ] {
        let project = on_branch(project.lean(), &files);
        project.write(files[0].0, files[0].1.replacen("50", "600", 1));
        project.reviewed(&[]).is("look", &["test-weakened"]).says("and now no test does");
    }
}
