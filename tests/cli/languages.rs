//! What counts as a check, and where an import leads, in each language.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::Project;

/// The path and text of a file with one test, which has `body` after an assertion that stays.
fn test_file(ending: &str, number: usize, body: &str) -> (String, String) {
    let (name, start, end) = match ending {
        "py" => (format!("test_a{number}"), "def test_a():\n    assert total(2) == 4\n    ", ""),
        "js" => (format!("a{number}.test"), "test('a', () => {\nassert.equal(total(2), 4);\n", "});"),
        "rs" => (format!("a{number}"), "#[test]\nfn a() {\nassert_eq!(total(2), 4);\n", "}"),
        "go" => (
            format!("a{number}_test"),
            "package a\nfunc TestA(t *testing.T) {\nassert.Equal(t, 4, total(2))\n",
            "}",
        ),
        _ => {
            (format!("A{number}Test"), "class ATest { @Test void a() {\nassertEquals(4, total(2));\n", "} }")
        }
    };
    let body = if ending == "py" { body.replace('\n', "\n    ") } else { body.to_owned() };
    (format!("tests/{name}.{ending}"), format!("{start}{body}\n{end}\n"))
}

/// Those of these edits, from one body to another, that `check` calls a weakening.
fn weakenings<'e>(edits: &[(&'e str, &'e str, &'e str)]) -> Vec<(&'e str, &'e str, &'e str)> {
    let project = Project::shell();
    for side in [0, 1] {
        for (number, (ending, old, new)) in edits.iter().enumerate() {
            let (path, text) = test_file(ending, number, [old, new][side]);
            project.write(path, text);
        }
        project.commit("chore: tidy");
    }
    let result = project.stdd(&["check", "HEAD~1..HEAD", "--json"]).json();
    let findings = result["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == "test-weakened");
    let paths: BTreeSet<&str> = findings.filter_map(|it| it["path"].as_str()).collect();
    let is_named =
        |(number, edit): &(usize, &(&str, &str, &str))| paths.contains(&*test_file(edit.0, *number, "").0);
    edits.iter().enumerate().filter(is_named).map(|(_, edit)| *edit).collect()
}

#[test]
fn losing_any_way_to_fail_is_weakening() {
    let edits = [
        ("py", "if total(3) != 9:\n    pytest.fail('wrong')", ""),
        ("py", "if total(3) != 9:\n    self.fail('wrong')", "if total(3) != 9:\n    print('wrong')"),
        ("py", "if total(3) != 9:\n    raise AssertionError('wrong')", ""),
        ("py", "if total(3) != 9:\n    raise ValueError", ""),
        ("py", "if total(3) != 9:\n    pytest.fail()", "if total(3) != 6:\n    pytest.fail()"),
        ("py", "if total(3) != 9:\n    pytest.fail()", "if total(3) < 0:\n    pytest.fail()"),
        ("py", "if total(3) != 9:\n    pytest.fail()", "if False:\n    pytest.fail()"),
        ("py", "if total(3) == 9:\n    pass\nelse:\n    pytest.fail()", ""),
        (
            "py",
            "try:\n    total(-1)\n    pytest.fail()\nexcept ValueError:\n    pass",
            "try:\n    total(-1)\nexcept ValueError:\n    pass",
        ),
        ("py", "assert is_odd(3)", ""),
        ("js", "if (total(3) !== 9) assert.fail('wrong');", ""),
        ("js", "if (total(3) !== 9) { throw new Error('wrong'); }", ""),
        ("js", "t.is(total(3), 9);", ""),
        ("rs", "if total(3) != 9 { panic!(\"wrong\"); }", ""),
        ("rs", "match total(3) { 9 => {} _ => unreachable!() }", "total(3);"),
        ("rs", "let Some(_) = find(3) else { panic!() };", "find(3);"),
        ("go", "if total(3) != 9 { t.Fatal(\"wrong\") }", ""),
        ("go", "if total(3) != 9 {\nt.Log(\"oh\")\nt.FailNow()\n}", ""),
        ("go", "switch total(3) {\ncase 9:\ndefault:\nt.Errorf(\"wrong\")\n}", ""),
        ("go", "if total(3) != 9 { panic(\"wrong\") }", ""),
        ("java", "if (total(3) != 9) { fail(\"wrong\"); }", ""),
        ("java", "if (total(3) != 9) throw new AssertionError();", ""),
    ];
    assert_eq!(weakenings(&edits), edits);
}

#[test]
fn saying_the_same_in_another_way_is_not_weakening() {
    let edits = [
        ("py", "if total(3) != 9:\n    pytest.fail('wrong')", "assert total(3) == 9"),
        ("py", "assert total(3) == 9", "if total(3) != 9:\n    pytest.fail('wrong')"),
        ("py", "if not is_odd(3):\n    pytest.fail()", "assert is_odd(3)"),
        ("py", "if total(3) > 9:\n    pytest.fail()", "assert total(3) <= 9"),
        ("py", "if 3 not in odd():\n    pytest.fail()", "assert 3 in odd()"),
        ("py", "if find(3) is None:\n    pytest.fail()", "assert find(3) is not None"),
        ("py", "if total(3) != 9:\n    pytest.fail('a')", "if total(3) != 9:\n    raise AssertionError('b')"),
        (
            "py",
            "try:\n    total(-1)\n    pytest.fail()\nexcept ValueError:\n    pass",
            "with pytest.raises(ValueError):\n    total(-1)",
        ),
        ("py", "try:\n    total(1)\nexcept ValueError:\n    pytest.fail()", "total(1)"),
        ("py", "def fake(a):\n    if a:\n        raise OSError\nrun(fake)", "run(Mock(side_effect=OSError))"),
        ("py", "again = should_retry(3)", "again = should_retry(4)"),
        ("js", "if (total(3) !== 9) throw new Error('wrong');", "assert.strictEqual(total(3), 9);"),
        ("js", "try { total(-1); assert.fail(); } catch {}", "assert.throws(() => total(-1));"),
        ("rs", "if total(3) != 9 { panic!(); }", "assert_eq!(total(3), 9);"),
        ("rs", "if !is_odd(3) { panic!(); }", "assert!(is_odd(3));"),
        ("rs", "match find(3) { Ok(_) => {} Err(_) => panic!() }", "find(3).unwrap();"),
        ("rs", "find(3).unwrap();", "find(3);"),
        ("go", "if total(3) != 9 {\nt.Error(\"a\")\nt.FailNow()\n}", "if total(3) != 9 { t.Fatal(\"b\") }"),
        ("java", "if (total(3) != 9) { fail(); }", "assertEquals(9, total(3));"),
    ];
    assert_eq!(weakenings(&edits), []);
}

const SCRIPT_HELPER: &str = "export function same(a, b) { assert.equal(a, b); }\n";

/// A project whose test takes `same` from `module`.
fn importing(test: &str, module: &str) -> Project {
    let text = match test.rsplit('.').next().unwrap() {
        "py" => format!("from {module} import same\ndef test_a():\n    same(total(3), 9)\n"),
        "rs" => format!("use {module}::same;\n#[test]\nfn a() {{ same(total(3), 9); }}\n"),
        "go" => format!(
            "package a\nimport \"{module}\"\nfunc TestA(t *testing.T) {{ testutil.Same(t, total(3), 9) }}\n"
        ),
        _ => format!("import {{ same }} from '{module}';\ntest('a', () => same(total(3), 9));\n"),
    };
    let project = Project::new();
    project.write(test, text);
    project
}

#[test]
fn a_lock_covers_a_helper_wherever_its_import_leads() {
    let paths = "{ // with comments\n\"compilerOptions\": {\"baseUrl\": \"..\", \"paths\": {\"@kit/*\": [\"test/lib/*\"],}}}";
    let pythonpath = "[tool.pytest.ini_options]\npythonpath = [\"tests/lib\"]\n";
    type Files<'f> = &'f [(&'f str, &'f str)];
    let cases: [(&str, &str, &str, Files); 12] = [
        (
            "test/a.test.js",
            "#kit/a.js",
            "test/lib/a.js",
            &[("package.json", r##"{"imports": {"#kit/*": "./test/lib/*"}}"##)],
        ),
        (
            "test/a.test.js",
            "#kit",
            "test/lib/a.js",
            &[("package.json", r##"{"imports": {"#kit": {"node": "./test/lib/a.js"}}}"##)],
        ),
        (
            "test/a.test.ts",
            "@kit/a",
            "test/lib/a.ts",
            &[("tsconfig.json", r#"{"extends": "./config/base"}"#), ("config/base.json", paths)],
        ),
        (
            "test/a.test.ts",
            "kit",
            "test/lib/kit/index.ts",
            &[("tsconfig.json", r#"{"compilerOptions": {"baseUrl": "test/lib"}}"#)],
        ),
        ("test/a.test.mts", "./kit.mjs", "test/kit.mts", &[]),
        (
            "web/a.test.ts",
            "@shop/kit",
            "test-utils/src/index.ts",
            &[("test-utils/package.json", r#"{"name": "@shop/kit", "main": "dist/index.js"}"#)],
        ),
        (
            "web/a.test.js",
            "kit/same",
            "test-utils/a.js",
            &[("test-utils/package.json", r#"{"name": "kit", "exports": {"./same": "./a.js"}}"#)],
        ),
        (
            "api/tests/test_a.py",
            "shop.test_utils",
            "api/src/shop/test_utils.py",
            &[("api/pyproject.toml", "")],
        ),
        ("tests/test_a.py", "kit", "tests/lib/kit.py", &[("pyproject.toml", pythonpath)]),
        (
            "tests/test_a.py",
            "kit",
            "tests/lib/kit.py",
            &[("pytest.ini", "[pytest]\npythonpath = . tests/lib\n")],
        ),
        (
            "shop/tests/a.rs",
            "test_kit",
            "test-support/src/lib.rs",
            &[("test-support/Cargo.toml", "[package]\nname = \"test-kit\"\n")],
        ),
        (
            "api/a_test.go",
            "example.invalid/shop/testutil",
            "api/testutil/a.go",
            &[("api/go.mod", "module example.invalid/shop\n")],
        ),
    ];
    for (test, module, helper, settings) in cases {
        let text = match helper.rsplit('.').next().unwrap() {
            "py" => "def same(a, b):\n    assert (a, b)[0] == b\n",
            "rs" => "pub fn same(a: u8, b: u8) { assert_eq!(a, b); }\n",
            "go" => "package testutil\nfunc Same(t *testing.T, a, b int) { equal(a, b) }\n",
            _ => SCRIPT_HELPER,
        };
        let project = importing(test, module);
        settings.iter().for_each(|(path, text)| _ = project.write(path, text));
        project.write(helper, text).commit("start").stdd(&["lock", test]).exits(0);
        project.commit("test: lock").append(helper, "\n").stdd(&["verify"]).exits(0);
        let (head, body) = text.rsplit_once("(a, b)").unwrap();
        let output = project.write(helper, format!("{head}(b, b){body}")).stdd(&["verify"]);
        assert_eq!(output.code, Some(1), "{module} in {test}\n{output}");
    }
}

#[test]
fn a_lock_from_before_aliases_were_followed_still_holds() {
    let project = importing("test/a.test.js", "#kit");
    project.write("package.json", r##"{"imports": {"#kit": "./test/kit.js"}}"##);
    project.write("test/kit.js", format!("setUp();\n{SCRIPT_HELPER}")).write("test/other.js", SCRIPT_HELPER);
    project.commit("start").stdd(&["lock", "test/a.test.js"]).exits(0);
    project.replace("package.json", "kit.js", "other.js").stdd(&["verify"]).exits(1);
    project.git(&["checkout", "package.json"]);

    let mut manifest: Value = serde_json::from_str(&project.read(".stdd-locks.json")).unwrap();
    let digests = &mut manifest["locks"][0]["sha256"];
    let import = hex::encode(Sha256::digest("same from #kit"));
    *digests = serde_json::json!({"its own text": digests["its own text"], "helper `same`": import});
    project.write(".stdd-locks.json", manifest.to_string()).commit("test: lock").stdd(&["verify"]).exits(0);
}
