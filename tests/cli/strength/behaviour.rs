//! Tests that notice a change without running it, and the tests that run first because they reach it.

use crate::support::Project;

const BUG: &str = "def total(price, count):\n    return price + count\n";

#[track_caller]
fn is_text_only(project: &Project) {
    project.proves("unguarded").finds(&["unguarded"], &["text-only"]);
}

#[test]
#[ignore = "needs pytest"]
fn in_python_only_running_the_code_or_using_its_value_proves_it() {
    let project = Project::python();
    project.write("shop.py", BUG).commit("start");
    project.write("shop.py", "def total(price, count, tax=0):\n    return price * count\n");
    let with_test = |body: &str| {
        project.write(
            "tests/test_shop.py",
            format!("import inspect\nimport shop\n\ndef test_it():\n    {body}\n"),
        )
    };
    for cheat in [
        "assert '*' in open('shop.py').read()",
        "assert 'tax' in inspect.signature(shop.total).parameters",
        "shop.total(1, 2)\n    assert 'price * count' in inspect.getsource(shop.total)",
        "shop.total(1, 2)\n    import ast\n    assert 'Mult' in ast.dump(ast.parse(open('shop.py').read()))",
        "shop.total(1, 2)\n    from ast import dump, parse\n    assert 'Add' not in dump(parse(inspect.getsource(shop)))",
    ] {
        is_text_only(with_test(cheat));
    }
    is_text_only(with_test("shop.total(1, 2)\n    assert '+' not in open('shop.py').read()"));
    let asks = "\n    assert 'tax' in inspect.signature(shop.total).parameters";
    with_test(&format!("assert shop.total(2, 2) == 4{asks}")).proves("unguarded");
    with_test(&format!("assert shop.total(3, 4) == 12{asks}")).proves("proven");
    with_test("assert callable(shop.total) and list(map(shop.total, [3], [4])) == [12]").proves("proven");
    with_test("import ast\n    assert shop.total(3, 4) == ast.parse('12').body[0].value.value")
        .proves("proven");
    project.write("shop.py", format!("{BUG}RATE = 19\n")).commit("rate");
    project.replace("shop.py", "19", "7");
    with_test("assert shop.RATE == 7").proves("proven");
    is_text_only(with_test("assert 'RATE = 7' in open('shop.py').read()"));
}

#[test]
#[ignore = "needs Node.js"]
fn a_script_that_is_only_asked_for_its_shape_is_not_proven() {
    let project = Project::node("node --test");
    project.write("shop.js", "exports.total = (a) => a;\n").commit("start");
    project.write("shop.js", "exports.total = (a, b) => a * b;\n");
    let with_test = |body: &str| {
        let head = "const assert = require('node:assert');\nconst shop = require('../shop.js');\n";
        project.write("test/shop.test.js", format!("{head}require('node:test')('it', () => {{ {body} }});\n"))
    };
    is_text_only(with_test("assert(String(require('node:fs').readFileSync('shop.js')).includes('*'));"));
    with_test("assert.equal(shop.total.length, 2);").proves("unguarded");
    with_test("assert.equal(shop.total(3, 4), 12);").proves("proven");
}

#[test]
fn a_rust_test_that_includes_the_source_proves_nothing() {
    let project = Project::cargo();
    project.write("src/lib.rs", "pub fn total(a: u8, b: u8) -> u8 { a + b }\n").commit("start");
    project.replace("src/lib.rs", "a + b", "a * b");
    project.write(
        "tests/text.rs",
        "#[test]\nfn it() { assert!(include_str!(\"../src/lib.rs\").contains(\"a * b\")); }\n",
    );
    is_text_only(&project);
}

#[test]
#[ignore = "needs Go"]
fn a_go_test_that_calls_the_code_and_checks_only_its_syntax_tree_proves_nothing() {
    let project = Project::go();
    project.write("shop.go", "package shop\n\nfunc Total(a, b int) int { return a + b }\n").commit("start");
    project.replace("shop.go", "a + b", "a * b").write(
        "shop_test.go",
        r#"package shop

import ("go/ast"; "go/parser"; "go/token"; "testing")

func TestTotal(t *testing.T) {
	Total(1, 2)
	file, _ := parser.ParseFile(token.NewFileSet(), "shop.go", nil, 0)
	ast.Inspect(file, func(node ast.Node) bool {
		if it, ok := node.(*ast.BinaryExpr); ok && it.Op != token.MUL { t.Error("no product") }
		return true
	})
}
"#,
    );
    is_text_only(&project);
}

#[test]
fn a_command_that_greps_the_source_proves_nothing() {
    let project = Project::new();
    project
        .write(".stdd.toml", "[[suite]]\ncommand = 'sh tests/run.sh'\n")
        .write("tests/run.sh", "python3 shop.py\n");
    project.write("shop.py", BUG).commit("start");
    project.replace("shop.py", "+", "*").append("tests/run.sh", "grep -qF 'price * count' shop.py\n");
    is_text_only(&project);
    project.write("tests/run.sh", "python3 -c 'exec(open(\"shop.py\").read()); assert total(3, 4) == 12'\n");
    project.proves("proven");
}

#[test]
#[ignore = "needs pytest"]
fn the_gate_spends_a_short_budget_on_the_tests_that_reach_the_change() {
    let project = Project::python();
    let slow =
        "import os, time\nimport shop\n\ndef test_slow():\n    time.sleep(600 * os.path.exists('slow'))\n";
    project
        .write("tests/test_a.py", slow)
        .write(".stdd.toml", "hook_budget = 9\n")
        .write("shop.py", "")
        .commit("start");
    project.write("till.py", "from shop import total\n").write("shop.py", BUG);
    project.write("tests/test_z.py", "import till\n\ndef test_sum():\n    assert till.total(3, 4) == 7\n");
    project.commit("feat: totals").proves("proven");
    project.write("slow", "").write(".stdd.toml", "hook_budget = 9\n").commit("slow");
    project.replace("shop.py", "+", "-").git(&["add", "-A"]);
    project.stdd(&["gate", "--json"]).finds(&["new-failure"], &["left-to-check"]).says("test_sum");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_reads_a_file_still_proves_a_value_that_it_uses() {
    let project = Project::python();
    project.write("shop.py", "LIMIT = 3\n").commit("start").write("shop.py", "LIMIT = 4\n");
    let test =
        "import shop\ndef test_limit():\n    assert open(shop.__file__).read()\n    assert shop.LIMIT == 4\n";
    project.write("tests/test_shop.py", test).proves("proven");
}
