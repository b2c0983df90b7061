use crate::support::Shop;

fn passes(shop: &Shop, branches: &[(&str, &str)]) {
    let outputs = branches.iter().map(|(what, script)| (what, shop.reset().play(script).check(&[])));
    let alarms = outputs
        .filter(|(_, output)| output.code != Some(0))
        .map(|(what, output)| format!("{what}\n{output}"));
    let alarms: Vec<String> = alarms.collect();
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn python_cycles() {
    passes(
        &Shop::python(),
        &[
            (
                "red, green, refactor",
                "red; fix; green; edit $CODE 'return 7' 'return 3 + 4'; commit 'refactor: spell it out'",
            ),
            (
                "a red with a stub",
                "add $CODE 'def tip(): raise NotImplementedError'; RED='def test_tip(): assert shop.tip() == 2'; red; edit $CODE 'raise NotImplementedError' 'return 2'; green",
            ),
            (
                "reformat a frozen test",
                r"red; edit $TESTS 'assert rate() == 7' '# the law\n    assert (\n        rate() == 7\n    )'; perl -pi -e 's/\n/\r\n/' $TESTS; commit 'style: format'; fix; green",
            ),
            (
                "add a test, an import and a fixture beside it",
                r"red; edit $TESTS 'import pytest' 'import math, pytest'; add tests/conftest.py 'import pytest\n@pytest.fixture\ndef five(): return 5'; add $TESTS 'def test_floor(five): assert math.floor(fee()) == five'; fix; green",
            ),
            (
                "add a dependency and a marker",
                r#"red; add pyproject.toml '[project]\nname = "a"\ndependencies = ["b"]\n[tool.pytest.ini_options]\nmarkers = ["slow"]'; fix; green"#,
            ),
            (
                "two reds, closed one at a time",
                "add $CODE 'def tip(): return 0'; add $TESTS 'def test_tip(): assert shop.tip() == 2'; red; fix; green; edit $CODE 'return 0' 'return 2'; green",
            ),
            (
                "cases closed one at a time",
                r#"add $CODE 'def tip(n): return 0'; RED='@pytest.mark.parametrize("n", [1, 2])\ndef test_tip(n): assert shop.tip(n) == n'; red; edit $CODE 'return 0' 'return 1'; green; edit $CODE '(n): return 1' '(n): return n'; green"#,
            ),
            ("revert a red", "red; add README.md hello; commit 'docs: hello'; git revert --no-edit HEAD~"),
            (
                "a new rule changes an old test in a red",
                "edit $TESTS '== 5' '== 6'; commit 'red: the fee rises'; break_fee; green",
            ),
            (
                "a red in a golden file",
                r#"add tests/rate.txt 19; add $TESTS 'def test_rate(): assert rate() == int(open("tests/rate.txt").read())'; commit 'test: pin'; echo 7 > tests/rate.txt; commit 'red: 7'; fix; green"#,
            ),
            (
                "a wrong example, waived",
                "red; edit $TESTS '== 7' '== 8'; edit $CODE 19 8; green 'Stdd-Allow: test-changed tests/test_shop.py: the example was wrong'",
            ),
            (
                "waived afterwards",
                "red; edit $TESTS '== 7' '== 8'; edit $CODE 19 8; green; commit 'chore: explain' 'stdd-allow: test-changed test_rate: it is 8'",
            ),
            (
                "unlocked with a reason",
                "git stdd lock; commit 'test: lock'; git stdd unlock --reason 'a new price'; break_fee; edit $TESTS '== 5' '== 6'; commit 'feat: fee'",
            ),
            (
                "edit a test once it is green",
                "red; fix; green; edit $TESTS test_rate test_book_rate; commit 'refactor: name'",
            ),
        ],
    );
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn python_without_labels() {
    passes(
        &Shop::python(),
        &[
            ("a fix with its test", r#"fix; add $TESTS "$RED"; commit 'Fix the rate'"#),
            (
                "a new function with its test",
                "add $CODE 'def tip(): return 2'; add $TESTS 'def test_tip(): assert shop.tip() == 2'; commit 'feat: tip'",
            ),
            (
                "rename a function everywhere",
                "perl -pi -e 's/\\bfee\\b/charge/g' $CODE $TESTS; commit 'refactor: name'",
            ),
            ("move the test file", "git mv $TESTS tests/test_prices.py; commit 'refactor: move'"),
            (
                "move a test into a class",
                r"edit $TESTS 'def test_fee():' 'class TestPrices:\n  def test_fee(self):'; commit 'refactor: group'",
            ),
            (
                "turn a test into a table",
                r#"edit $TESTS 'def test_fee():' '@pytest.mark.parametrize("price, value", [(fee, 5), (rate, 19)])\ndef test_prices(price, value):'; edit $TESTS 'fee() == 5' 'price() == value'; commit 'test: table'"#,
            ),
            (
                "extract a helper",
                r"edit $TESTS 'assert fee() == 5' 'has(fee, 5)\ndef has(price, value):\n    assert price() == value'; commit 'refactor: helper'",
            ),
            (
                "strengthen an assertion",
                "add $TESTS 'def test_rate(): assert rate() > 0'; commit 'test: a'; edit $TESTS '> 0' '== 19, \"why\"'; commit 'test: b'",
            ),
            (
                "documents and types",
                "add README.md hello; edit $CODE 'def fee()' 'def fee() -> int'; commit 'feat: types'",
            ),
            ("an inherited failure", "break_fee; commit 'fix: oops'; git tag -f base; red; fix; green"),
            (
                "merge the base branch in mid-cycle",
                "git checkout -qB work; red; git checkout -q main; add pytest.ini '[pytest]\\naddopts = -ra'; commit 'ci: a'; git tag -f base; git checkout -q work; git merge -q main; fix; green",
            ),
            (
                "merge two lines of work",
                "git checkout -qB side; red; fix; green; git checkout -q main; add tests/test_b.py 'def test_b(): assert 1 + 1 == 2'; commit 'test: b'; git merge -q side -m 'red: not a label'",
            ),
        ],
    );
}

#[test]
fn rust() {
    passes(
        &Shop::rust(),
        &[
            (
                "red, green, refactor",
                "red; fix; green; edit $CODE '{ 7 }' '{ 3 + 4 }'; commit 'refactor: spell it out'",
            ),
            (
                "an inline red with a stub",
                r"add $CODE 'pub fn tip() -> u32 { todo!() }\n#[cfg(test)]\nmod more { use super::*; #[test] fn tips() { assert_eq!(tip(), 2); } }'; commit 'red: tip'; edit $CODE 'todo!()' 'helper() } fn helper() -> u32 { 2'; green",
            ),
            (
                "a helper and a test join the file",
                "red; add $TESTS 'use std::cmp::max; fn five() -> u32 { max(5, 0) } #[test] fn more() { assert_eq!(fee(), five()); }'; fix; green",
            ),
            ("a new version", "red; edit Cargo.toml 0.1.0 0.2.0; fix; green"),
            (
                "move a test to the tests folder",
                "echo > $TESTS; add tests/fee.rs '#[test] fn charges_fee() { assert_eq!(shop::fee(), 5); }'; commit 'refactor: move'",
            ),
            (
                "add a parameter",
                "edit $CODE 'fee()' 'fee(_year: u32)'; edit $TESTS '(fee(), 5' '(fee(2020), 5'; commit 'refactor: year'",
            ),
            (
                "reword a message",
                r#"edit $TESTS '5)' '5, "one")'; commit 'test: a'; edit $TESTS one two; commit 'test: b'"#,
            ),
            (
                "no_std outside tests",
                r"edit $CODE 'pub fn rate' '#![cfg_attr(not(test), no_std)]\npub fn rate'; commit 'build: no_std'",
            ),
            (
                "a comment explains a test build",
                r"add $CODE 'pub fn retries() -> u32 { if cfg!(test) { 0 } else { 3 } } // stdd-allow: detects-tests: no waiting in tests'; commit 'chore: retries'",
            ),
        ],
    );
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn javascript() {
    passes(
        &Shop::script(),
        &[
            (
                "red and green with scopes",
                "add $TESTS \"$RED\"; commit 'test(20-02): RED: rate'; fix; commit 'feat(20-02): green: rate'",
            ),
            (
                "another group with its own hook",
                r#"red; edit $TESTS 'describe,' 'beforeEach, describe,'; add $TESTS "describe('more', () => { let n; beforeEach(() => { n = 5 }); it('fee', () => assert.strictEqual(shop.fee(), n)) });"; fix; green"#,
            ),
            ("other quotes and no semicolons", r#"red; perl -pi -e "tr/';/\"/d" $TESTS; fix; green"#),
            (
                "a new script and dependency",
                r#"red; edit package.json '"scripts":{' '"dependencies":{"a":"1"},"scripts":{"lint":"a",'; fix; green"#,
            ),
            (
                "retitle and group a test",
                r#"edit $TESTS "it('fee'" "describe('prices', () => { it('charges five'"; add $TESTS '});'; commit 'refactor: titles'"#,
            ),
            (
                "swap two arguments",
                "add $CODE 'exports.less = (a, b) => a - b;'; add $TESTS \"it('less', () => assert.strictEqual(shop.less(3, 1), 2));\"; commit 'feat: less'; edit $CODE '(a, b)' '(b, a)'; edit $TESTS '3, 1' '1, 3'; commit 'refactor: order'",
            ),
            (
                "a fixup of a red",
                "red; edit $TESTS 7 8; commit 'fixup! red: the rate is 7'; edit $CODE 19 8; green",
            ),
            (
                "remove a feature, and say so",
                "edit $CODE 'exports.fee = () => 5;' ''; perl -ni -e 'print unless /fee/' $TESTS; commit 'chore: no fee' 'Stdd-Allow: test-weakened shop.test.js: the fee is abolished'",
            ),
        ],
    );
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn go() {
    passes(
        &Shop::go(),
        &[
            (
                "red, green, refactor",
                "red; fix; green; edit $CODE 'return 7' 'return 3 + 4'; commit 'refactor: spell it out'",
            ),
            (
                "a red that panics",
                r#"add $CODE 'func Tip() int { panic("todo") }'; RED='func TestTip(t *testing.T) { if Tip() != 2 { t.Fail() } }'; red; edit $CODE 'panic("todo")' 'return 2'; green"#,
            ),
            (
                "another test file joins the package",
                r#"red; add more_test.go 'package shop\nimport ("fmt"; "testing")\nfunc show() string { return fmt.Sprint(Fee()) }\nfunc TestShow(t *testing.T) { if show() != "5" { t.Fail() } }'; fix; green"#,
            ),
            (
                "name the value and reword the message",
                r#"edit $TESTS 'if Fee() != 5' 'if got, want := Fee(), 5; got != want'; edit $TESTS 'Error("fee")' 'Errorf("got %d", got)'; commit 'test: tidy'"#,
            ),
        ],
    );
}
