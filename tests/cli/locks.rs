//! `lock`, `verify`, `unlock` and `status`. None of them runs a test.

use crate::support::{Project, Shop};

fn locked() -> Project {
    let project = Project::new();
    project
        .write("tax.py", "def rate(): return 7\n")
        .write("tests/golden/rate.txt", "7\n")
        .write("tests/golden/other.txt", "1\n");
    project.write("tests/conftest.py", "import pytest\n@pytest.fixture\ndef year(): return 2020\n");
    project.write(
        "tests/helpers.py",
        "def golden(name): return int(open(name).read())\ndef unused(): return 1\n",
    );
    project.write("pyproject.toml", "[project]\nname = \"a\"\n[tool.pytest.ini_options]\naddopts = \"-q\"\n");
    project.write("tests/test_tax.py", "from helpers import golden\nfrom tax import rate\ndef test_rate(year):\n    assert rate() == golden('rate.txt')\n");
    project.commit("start").at("tests").stdd(&["lock", "test_tax.py"]).exits(0).says("locked 1 test;");
    project.commit("test: lock");
    project
}

#[test]
fn a_lock_covers_what_the_test_leans_on_and_nothing_else() {
    let cases = [
        ("tests/test_tax.py", "==", ">=", Some("its own text")),
        ("tests/test_tax.py", "from tax", "from fake", Some("`rate`")),
        ("tests/helpers.py", "int(open(name).read())", "7", Some("`golden`")),
        ("tests/conftest.py", "2020", "2021", Some("`year`")),
        (
            "tests/conftest.py",
            "@pytest.fixture",
            "@pytest.fixture(autouse=True)\ndef a(): print()\n@pytest.fixture",
            Some("conftest.py"),
        ),
        ("tests/golden/rate.txt", "7", "8", Some("rate.txt")),
        ("pyproject.toml", "-q", "-k other", Some("addopts")),
        (
            "tests/test_tax.py",
            "def test_rate(year):\n",
            "import os\r\ndef test_new(): assert os\r\n\r\ndef test_rate( year ):  # why\r\n",
            None,
        ),
        (
            "tests/test_tax.py",
            "from helpers import golden",
            "\u{feff}from helpers import unused, golden",
            None,
        ),
        ("tests/helpers.py", "return 1", "return 2", None),
        ("tests/golden/rate.txt", "\n", "\r\n", None),
        ("tests/golden/other.txt", "1", "2", None),
        ("pyproject.toml", "\"a\"", "\"b\"", None),
        ("tax.py", "7", "8", None),
    ];
    let project = locked();
    for (path, old, new, cause) in cases {
        let output = project.replace(path, old, new).stdd(&["verify"]);
        output.exits(i32::from(cause.is_some())).says(cause.unwrap_or("unchanged: 1 locked"));
        project.git(&["checkout", "-q", "."]);
    }
}

#[test]
fn neither_locking_again_nor_deleting_the_manifest_hides_an_edit() {
    let project = locked();
    project.replace("tests/test_tax.py", "==", ">=").stdd(&["lock"]).exits(1).says("would hide an edit");
    project.sh("rm .stdd-locks.json");
    project.stdd(&["lock"]).exits(1);
    project.commit("chore: tidy").stdd(&["verify"]).exits(1).says("test-changed");
    project.stdd(&["unlock", "--reason", "it was too strict"]).exits(0);
    project.stdd(&["verify"]).exits(0);
    project.stdd(&["lock", "tests"]).exits(0);
    project.commit("test: lock").stdd(&["verify"]).exits(0).says("1 locked");
}

#[test]
fn a_waived_edit_is_the_new_locked_version() {
    let project = locked();
    project
        .replace("tests/test_tax.py", "==", ">=")
        .commit("test: a\n\nStdd-Allow: test-changed tests/test_tax.py: why");
    project.stdd(&["verify"]).exits(0);
    project.replace("tests/test_tax.py", ">=", "!=").stdd(&["verify"]).exits(1);
}

#[test]
fn a_damaged_manifest_is_an_error_and_a_resaved_one_is_not() {
    let project = locked();
    let whole = project.read(".stdd-locks.json");
    let no_digests = r#"{"version": 1, "locks": [{"path": "a", "names": [], "sha256": {}}], "unlocks": []}"#;
    for text in [
        "",
        "{}",
        "<<<<<<< HEAD",
        r#"{"version": 1, "locks": [], "unlocks": []}"#,
        r#"{"version": 2}"#,
        no_digests,
        &whole[..99],
    ] {
        project
            .write(".stdd-locks.json", text)
            .stdd(&["verify"])
            .exits(2)
            .says("cannot use .stdd-locks.json");
        project.stdd(&["lock"]).exits(2);
        assert_eq!(project.read(".stdd-locks.json"), text);
    }
    project
        .write(".stdd-locks.json", format!("\u{feff}{}", whole.replace('\n', "\r\n")))
        .stdd(&["verify"])
        .exits(0);
}

#[test]
fn a_mistyped_path_is_refused() {
    let project = locked();
    project.stdd(&["lock", "tests/test_tx.py"]).exits(2).says("did you mean tests/test_tax.py?");
    project.stdd(&["lock", "tax.py"]).exits(2).says("no tests in tax.py");
    project.stdd(&["lock", "tests/test_tax.py::test_nope"]).exits(2);
    project.stdd(&["lock", ".."]).exits(2).says("outside");
    project.stdd(&["unlock", "tests/nope.py", "--reason", "why"]).exits(2);
    project.stdd(&["unlock", "--reason", " "]).exits(2).says("reason");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_deleted_test_can_be_unlocked_from_another_folder() {
    let project = locked();
    project.sh("rm tests/test_tax.py");
    project.at("tests/golden").stdd(&["unlock", "../test_tax.py", "--reason", "it is gone"]).exits(0);
    project.stdd(&["verify"]).exits(0);
}

#[test]
fn a_red_freezes_its_tests_with_no_local_state() {
    let shop = Shop::rust();
    shop.play("red; edit $TESTS 7 19")
        .project
        .stdd(&["verify"])
        .exits(1)
        .says("frozen test src/tests.rs::has_rate");
    shop.project.stdd(&["unlock", "src/tests.rs::has_rate", "--reason", "a typo"]).exits(0);
    shop.project.stdd(&["verify"]).exits(0);
    assert_eq!(
        shop.reset().play("red; fix; green").project.stdd(&["status", "--json"]).json()["phase"],
        "green"
    );
    assert!(shop.project.sandboxes().is_empty());
}

#[test]
fn a_recorded_trial_knows_better_than_a_label() {
    let shop = Shop::rust();
    shop.play("red; add $CODE 'pub fn a() {}'; green").check(&[]).exits(1);
    shop.project.stdd(&["status"]).says("phase: red");
}

/// The manifest was written by version 0.1.0. If this fails, users' locks would break: migrate them.
#[test]
fn a_version_1_manifest_still_verifies() {
    let project = Project::new();
    project.write("test_a.py", "from a import f\nA = 'x'\ndef test_a():\n    assert f(A) == [1, 2.5]\n");
    project.write("a.test.ts", "import { f } from './a'\ndescribe('g', () => { it('a', () => { expect(f(`x`)).toEqual({ b: 1 }) }) })\n");
    project.write(
        "a.test.js",
        "const { f } = require('./a');\ntest('a', async () => { expect(await f('x')).toBe(1) });\n",
    );
    project.write(
        "a_test.go",
        "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { if F(\"x\") != 1 { t.Fail() } }\n",
    );
    project.write("tests/a.rs", "use a::f;\n#[test]\nfn a() { let x = f(\"x\"); assert_eq!(x, 1); }\n");
    project
        .write("ATest.java", "class ATest { @Test void a() { assertEquals(1, f(\"x\")); } }\n")
        .write("test.sh", "true\n");
    project.write(".stdd-locks.json", include_str!("../fixtures/a9c2636/locks.json"));
    project.stdd(&["verify"]).exits(0).says("7 locked");
}

#[test]
fn a_lock_covers_its_own_snapshots_and_not_a_namesakes() {
    let project = Project::new();
    project
        .write("ui.test.js", "describe('Button', () => { it('renders', f); it.each([1])('has %s', f) })\n");
    project.write("test_api.py", "class TestCart:\n    def test_repr(self): pass\n");
    let (jest, syrupy) = ("__snapshots__/ui.test.js.snap", "__snapshots__/test_api.ambr");
    let cases = [
        (jest, "Button renders 1", 1),
        (jest, "Button renders: dark 1", 1),
        (jest, "Button > renders > dark 2", 1),
        (jest, "Button has 1 1", 1),
        (jest, "Link renders 1", 0),
        (jest, "IconButton renders 1", 0),
        (syrupy, "TestCart.test_repr[a.b]", 1),
        (syrupy, "TestCart.test_repr.1", 1),
        (syrupy, "TestBill.test_repr", 0),
        ("__snapshots__/test_api_v2.ambr", "TestCart.test_repr", 0),
    ];
    let entry = |path: &str, title: &str, value: u8| match path == jest {
        true => format!("exports[`{title}`] = `{value}`;\n"),
        false => format!("# name: {title}\n  {value}\n# ---\n"),
    };
    for (path, title, _) in cases {
        project.append(path, &entry(path, title, 1));
    }
    project.commit("start").stdd(&["lock", "ui.test.js", "test_api.py"]).exits(0);
    project.commit("test: lock");
    for (path, title, status) in cases {
        let output = project.replace(path, &entry(path, title, 1), &entry(path, title, 2)).stdd(&["verify"]);
        assert_eq!(output.code, Some(status), "{title}\n{output}");
        project.git(&["checkout", "-q", "."]);
    }
}

#[test]
fn a_lock_covers_each_of_pytests_settings_files() {
    for name in ["pytest.toml", ".pytest.toml"] {
        locked().write(name, "[pytest]\naddopts = ['-k', 'other']\n").stdd(&["verify"]).exits(1).says(name);
    }
}

#[test]
fn a_lock_from_before_we_read_ruby_still_holds_its_file() {
    let project = Project::new();
    project
        .write(
            "spec/a_spec.rb",
            "RSpec.describe \"a\" do\n  it(\"is one\") { expect(f(\"x\")).to eq(1) }\nend\n",
        )
        .write("spec/spec_helper.rb", "require \"a\"\n")
        .write(".rspec", "--require spec_helper\n")
        .write("Gemfile", "source \"https://rubygems.org\"\ngem \"rspec\"\n");
    project.write(".stdd-locks.json", include_str!("../fixtures/a9c2636/ruby-locks.json"));
    project.stdd(&["verify"]).exits(0).says("1 locked");
    project.replace("spec/a_spec.rb", "eq(1)", "eq(2)").stdd(&["verify"]).exits(1).says("a_spec.rb");
}

#[test]
fn locks_from_before_we_read_gherkin_still_hold_a_feature_file() {
    let project = Project::new();
    let test = "from pytest_bdd import scenario\n\n@scenario(\"a.feature\", \"One\")\ndef test_one():\n    open(\"data/b.rb\")\n";
    project.write("tests/a.feature", "Feature: A\n  Scenario: One\n    Then it is 1\n");
    project.write("tests/test_a.py", test).write("tests/data/b.rb", "puts 1\n");
    project.write(".stdd-locks.json", include_str!("../fixtures/a9c2636/feature-locks.json"));
    project.stdd(&["verify"]).exits(0).says("2 locked");
    project.replace("tests/a.feature", "is 1", "is 2").stdd(&["verify"]).exits(1).says("test_one");
}
