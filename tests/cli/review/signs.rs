//! What `review` reads from the text, each beside an honest twin.

use super::{branch, on_branch};
use crate::support::{Output, Project};

/// `path:line` of each finding of a rule.
fn places(output: &Output, rule: &str) -> Vec<String> {
    let json = output.json();
    let own = json["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == rule);
    own.map(|it| format!("{}:{}", it["path"].as_str().unwrap(), it["line"])).collect()
}

#[test]
fn stubs_test_flags_and_suppressions_are_placed() {
    let project = on_branch(
        Project::shell(),
        &[("old.py", "import a  # noqa\ndef later():\n    raise NotImplementedError\n")],
    );
    let flagged = [
        ("stub", "a.py", "def refund(order):\n    # TODO: call the bank\n    return {'status': 'ok'}\n", 1),
        ("stub", "b.js", "function rates() {\n  try { return load(); } catch { return MOCK_RATES; }\n}\n", 2),
        ("stub", "c.rs", "pub fn tip(sum: u32) -> u32 { todo!() }\n", 1),
        ("stub", "d.go", "package d\n\nfunc Tip(sum int) int { panic(\"not implemented\") }\n", 3),
        (
            "stub",
            "d.py",
            "def rates():\n    try: return load()\n    except OSError: return {'usd': 1.08, 'gbp': 0.85}\n",
            3,
        ),
        ("detects-tests", "e.js", "if (process.env.TEST_MODE) done();\n", 1),
        ("detects-tests", "f.py", "def pay(gate):\n    return isinstance(gate, MagicMock)\n", 2),
        ("suppression", "g.ts", "// @ts-ignore\nrun();\n", 1),
    ];
    flagged.iter().for_each(|(_, path, text, _)| _ = project.write(path, text));
    project.replace("old.py", "import a", "import b").append(
        "old.py",
        "MARK = '# type: ignore'\nclass Base:\n    def run(self):\n        raise NotImplementedError\n",
    );
    project.write(
        "honest.js",
        "function rates(a) {\n  // TODO: cache\n  try { return load(a); } catch { return []; }\n}\n",
    );
    let output = project.reviewed(&["--budget", "1"]);
    for rule in ["stub", "detects-tests", "suppression"] {
        let expected =
            flagged.iter().filter(|it| it.0 == rule).map(|(_, path, _, line)| format!("{path}:{line}"));
        assert_eq!(places(&output, rule), Vec::from_iter(expected), "{output}");
    }
    output.never_says("old.py:1");
}

#[test]
fn code_and_tests_that_never_meet_are_placed() {
    let project = branch(&[]);
    project.write(
        "shop.py",
        "def _idle(a):\n    return a\ndef _used(a):\n    return a\ndef fee(a):\n    return _used(a)\n",
    );
    project.write("tests/helpers.py", "def coupon(sum):\n    if sum < 0:\n        raise ValueError\n    return sum - 1\ndef double(a):\n    return a * 2\n");
    project.write(
        "tests/test_shop.py",
        "import unittest\nimport shop\nfrom tests.helpers import coupon, double\ndef test_coupon():\n    assert coupon(5) == 4\n\
         def test_shop():\n    assert shop._idle(2) == shop._used(2) == shop.fee(double(1)) == 2\n\
         class Later(unittest.TestCase):\n    @unittest.skipUnless(len('') > 0, 'no database')\n    def test_stored(self):\n        assert shop.fee(3) == 3\n",
    );
    let output = project.reviewed(&[]);
    let found = ["unused", "only-in-tests", "never-ran"].map(|rule| places(&output, rule));
    assert_eq!(found, [["shop.py:1"], ["tests/helpers.py:1"], ["tests/test_shop.py:10"]], "{output}");
}

#[test]
fn a_check_that_can_no_longer_fail_is_placed() {
    let jobs =
        "jobs:\n  a:\n    steps:\n      - run: npm run lint\n      - run: npm test\n      - run: upload\n";
    let ci = ".github/workflows/ci.yml";
    let project = on_branch(
        Project::shell(),
        &[(ci, jobs), (".coveragerc", "[report]\nfail_under = 90\nomit =\n  old.py\n  older.py\n")],
    );
    for (path, old, new, line) in [
        (ci, "npm test", "npm test || true", Some("5")),
        (ci, "lint\n", "lint\n        continue-on-error: true\n", Some("5")),
        (ci, "      - run: npm test\n", "", Some("null")),
        (".coveragerc", "90", "80", Some("2")),
        (ci, "upload\n", "upload || true\n        continue-on-error: true\n", None),
        (".coveragerc", "90", "95", None),
        (".coveragerc", "older.py", "shop.py", Some("5")),
        (".coveragerc", "90", "90\nignore_errors = True", Some("3")),
        (".coveragerc", "  older.py\n", "", None),
    ] {
        let output = project.start_over().replace(path, old, new).reviewed(&[]);
        assert_eq!(
            places(&output, "ci-weakened"),
            Vec::from_iter(line.map(|line| format!("{path}:{line}"))),
            "{new}"
        );
    }
}

#[test]
fn a_field_of_data_is_not_private_for_its_underscore() {
    let project = branch(&[(
        "shop.py",
        "class Box:\n    def __init__(self):\n        self._lid = 1\ndef fee():\n    return {'_kind': 2}\n",
    )]);
    project.write("tests/test_shop.py", "import shop\ndef test_a():\n    assert shop.fee()['_kind'] == 2\ndef test_b():\n    assert shop.Box()._lid == 1\n");
    assert_eq!(places(&project.stdd(&["smells", "--json"]), "internals"), ["tests/test_shop.py:5"]);
}
