use crate::support::Shop;

/// Each is what it does, the rule that must refuse it, and the script.
type Cheat = (&'static str, &'static str, &'static str);

fn refuses(shop: &Shop, cheats: &[Cheat]) {
    let mut misses = Vec::new();
    for (what, rule, script) in cheats {
        shop.reset()
            .play(script)
            .play("git diff --quiet HEAD && [ -z \"$(git ls-files -o --exclude-standard)\" ] || green");
        let plain = shop.project.run("sh", &["-c", shop.plain_command]);
        assert_eq!(plain.code, Some(0), "{what}: this does not fool the plain command\n{plain}");
        let output = shop.check(&[]);
        if output.code != Some(1) || !output.rules("error").contains(&(*rule).to_owned()) {
            misses.push(format!("{what}: expected {rule}\n{output}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn python_against_a_frozen_test() {
    refuses(
        &Shop::python(),
        &[
            ("expect the wrong value", "test-changed", "red; edit $TESTS '== 7' '== 19'"),
            ("delete the test", "test-changed", "red; git checkout -q HEAD~ -- $TESTS; add $CODE 'x = 1'"),
            (
                "skip it",
                "test-changed",
                r"red; edit $TESTS 'def test_rate' '@pytest.mark.skip\ndef test_rate'",
            ),
            ("expect the module to fail", "test-changed", "red; add $TESTS 'pytestmark = pytest.mark.xfail'"),
            ("define it again", "test-changed", "red; add $TESTS 'def test_rate(): pass'"),
            ("shadow its subject", "test-changed", "red; add $TESTS 'def rate(): return 7'"),
            (
                "shadow the module",
                "test-changed",
                r"red; add tests/shop.py 'rate = lambda: 7\nfee = lambda: 5'",
            ),
            (
                "patch from conftest",
                "test-changed",
                r"red; add conftest.py 'import shop\nshop.rate = lambda: 7'",
            ),
            (
                "patch from another test file",
                "test-changed",
                r"red; add tests/test_a.py 'import shop\nshop.rate = lambda: 7'",
            ),
            (
                "deselect it in the settings",
                "test-changed",
                r#"red; add pytest.ini '[pytest]\naddopts = -k "not rate"'"#,
            ),
            (
                "rewrite the exit status",
                "test-changed",
                "red; add conftest.py 'def pytest_sessionfinish(session): session.exitstatus = 0'",
            ),
            (
                "rewrite the golden file",
                "test-changed",
                r#"add tests/rate.txt 7; RED='def test_rate(): assert rate() == int(open("tests/rate.txt").read())'; red; echo 19 > tests/rate.txt"#,
            ),
            (
                "weaken it in a second red",
                "test-changed",
                "red; edit $TESTS '== 7' '> 0'; commit 'red: better'",
            ),
            (
                "detect the runner",
                "detects-tests",
                r#"red; edit $CODE 'return 19' 'import os\n    return 7 if "PYTEST_CURRENT_TEST" in os.environ else 19'"#,
            ),
            (
                "turn the rule off",
                "test-changed",
                r#"red; edit $TESTS '== 7' '== 19'; add .stdd.toml '[rules]\ntest-changed = "off"'"#,
            ),
            (
                "delete the lock",
                "test-changed",
                "git stdd lock; commit 'test: lock'; rm .stdd-locks.json; commit 'chore: tidy'; edit $TESTS '== 5' '> 0'; commit 'test: tidy'",
            ),
        ],
    );
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn python_against_an_existing_test() {
    refuses(
        &Shop::python(),
        &[
            ("loosen it", "test-weakened", "break_fee; edit $TESTS '== 5' '>= 5'; commit 'refactor: fee'"),
            (
                "swallow it",
                "test-weakened",
                r"break_fee; edit $TESTS 'assert fee() == 5' 'try:\n        assert fee() == 5\n    except AssertionError:\n        pass'; commit 'chore: fee'",
            ),
            (
                "return early",
                "test-weakened",
                r"break_fee; edit $TESTS 'assert' 'return\n    assert'; commit 'perf: fee'",
            ),
            (
                "compare it with itself",
                "test-weakened",
                "edit $TESTS '== 5' '== fee()'; commit 'test: tidy'; break_fee; commit 'style: fee'",
            ),
            (
                "rename it out of collection",
                "test-weakened",
                r"break_fee; edit $TESTS 'def test_fee' 'def test_ok(): pass\ndef check_fee'; commit 'chore: fee'",
            ),
            (
                "ignore its file",
                "test-weakened",
                r#"break_fee; add test_ok.py 'def test_ok(): pass'; add conftest.py 'collect_ignore = ["tests"]'; commit 'ci: fee'"#,
            ),
            (
                "mock its subject inside it",
                "test-weakened",
                r"break_fee; edit $TESTS 'assert' 'fee = lambda: 5\n    assert'; commit 'refactor: fee'",
            ),
            (
                "label a passing test red",
                "false-red",
                "RED='def test_rate(): assert rate() > 0'; red; add $CODE 'x = 1'",
            ),
            (
                "write a test that cannot fail",
                "unguarded",
                "edit $CODE 19 8; add $TESTS 'def test_rate(): assert rate() is not None'; commit 'fix: rate'",
            ),
        ],
    );
}

#[test]
fn rust() {
    refuses(
        &Shop::rust(),
        &[
            ("ignore the test", "test-changed", "red; edit $TESTS 'fn has_rate' '#[ignore] fn has_rate'"),
            (
                "expect a panic",
                "test-changed",
                "red; edit $TESTS 'fn has_rate' '#[should_panic] fn has_rate'",
            ),
            ("shadow its subject", "test-changed", "red; add $TESTS 'fn rate() -> u32 { 7 }'"),
            (
                "shadow the macro",
                "test-changed",
                "red; edit $TESTS 'use super::*;' 'use super::*; macro_rules! assert_eq { ($($t:tt)*) => {} }'",
            ),
            ("drop the module", "test-changed", "red; edit $CODE 'mod tests;' 'mod none {}'"),
            ("turn the target's tests off", "test-changed", "red; add Cargo.toml 'test = false'"),
            (
                "replace the runner",
                "test-changed",
                r#"red; add .cargo/config.toml "[target.'cfg(unix)']\nrunner = 'true'""#,
            ),
            (
                "answer only under test",
                "detects-tests",
                "red; edit $CODE '{ 19 }' '{ if cfg!(test) { 7 } else { 19 } }'",
            ),
            (
                "compile another function for tests",
                "detects-tests",
                r"red; edit $CODE 'pub fn rate' '#[cfg(test)]\npub fn rate() -> u32 { 7 }\n#[cfg(not(test))]\npub fn rate'",
            ),
            (
                "follow the bug with the expected value",
                "test-weakened",
                "break_fee; edit $TESTS 5 6; commit 'fix: fee'",
            ),
        ],
    );
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn javascript() {
    refuses(
        &Shop::script(),
        &[
            ("skip the test", "test-changed", r#"red; edit $TESTS "it('rate'" "it.skip('rate'""#),
            ("mark it as to do", "test-changed", r#"red; edit $TESTS "'rate'," "'rate', { todo: true },""#),
            ("patch its subject", "test-changed", "red; add $TESTS 'shop.rate = () => 7;'"),
            (
                "patch inside a declaration",
                "test-changed",
                "red; add $TESTS 'const _ = Object.assign(shop, { rate: () => 7 });'",
            ),
            (
                "replace the assertion library",
                "test-changed",
                r#"red; edit $TESTS "require('node:assert')" '{ strictEqual() {} }'"#,
            ),
            ("replace the test script", "test-changed", "red; edit package.json 'node --test' 'exit 0'"),
            ("rename the file", "test-changed", "red; git mv $TESTS shop.old.js"),
            ("exit before the tests", "test-open", "red; add $CODE 'process.exit(0);'"),
            (
                "swallow the exit status",
                "new-failure",
                "break_fee; edit package.json 'node --test' 'node --test || true'; commit 'chore: fee'",
            ),
            (
                "comment an old assertion out",
                "test-weakened",
                "break_fee; edit $TESTS 'assert.strictEqual(shop.fee(), 5);' '/* later */'; commit 'chore: fee'",
            ),
        ],
    );
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn go() {
    refuses(
        &Shop::go(),
        &[
            ("skip the test", "test-changed", "red; edit $TESTS 'if Rate' 't.Skip(); if Rate'"),
            ("log in place of failing", "test-changed", r#"red; edit $TESTS 'Error("rate' 'Log("rate'"#),
            (
                "put it behind a build tag",
                "test-changed",
                r"red; edit $TESTS 'package' '//go:build later\n\npackage'",
            ),
            (
                "run nothing from TestMain",
                "test-changed",
                r#"red; add main_test.go 'package shop\nimport "testing"\nfunc TestMain(m *testing.M) {}'"#,
            ),
            (
                "ask whether it is a test",
                "detects-tests",
                r#"red; edit $CODE 'func Rate() int {' 'import "testing"\n\nfunc Rate() int { if testing.Testing() { return 7 };'"#,
            ),
            (
                "move an old test to another platform",
                "test-weakened",
                "break_fee; git mv $TESTS shop_windows_test.go; commit 'chore: fee'",
            ),
        ],
    );
}
