//! What goes together, and what each commit is called.

use crate::support::Project;

/// Every commit passes as planned, with no help from regrouping.
#[track_caller]
fn splits_into(project: &Project, commits: &[&str]) {
    assert_eq!(project.split(&[]).exits(0).outline(), commits);
    let made = project.split(&["--apply"]).exits(0).never_says("regrouped");
    assert_eq!(made.outline(), commits);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
#[ignore = "needs the pinned runners"]
fn two_fixes_in_one_file_and_their_tests_side_by_side_are_two_commits() {
    let project = Project::python().lean();
    project.write(
        "cart.py",
        "def total(items):\n    return 0\n\n\ndef tax(sum):\n    return 0\n\n\ndef fee( ):\n    return 5\n",
    );
    project
        .write("test_cart.py", "from cart import fee\n\n\ndef test_fee():\n    assert fee() == 5\n")
        .start();
    project.write(
        "cart.py",
        "import math\n\n\ndef total(items):\n    return sum(items)\n\n\ndef tax(sum):\n    return math.ceil(sum / 10)\n\n\ndef fee():\n    return 5\n",
    );
    project.replace("test_cart.py", "import fee", "import fee, tax, total").write("README.md", "# Cart\n");
    project.append(
        "test_cart.py",
        "\n\ndef test_adds():\n    assert total([1]) == 1\n\n\ndef test_rounds():\n    assert tax(11) == 2\n",
    );
    splits_into(
        &project,
        &[
            "fix(cart): total adds | cart.py test_cart.py",
            "fix(cart): tax rounds | cart.py test_cart.py",
            "style: reformat cart.py | cart.py",
            "docs: add README.md | README.md",
        ],
    );
    assert!(project.git(&["show", "HEAD~3:test_cart.py"]).starts_with("from cart import fee, total\n"));
    assert!(!project.git(&["show", "HEAD~3:cart.py"]).contains("math"));
}

#[test]
fn a_new_rust_test_module_is_shared_out_and_a_new_module_comes_with_its_user() {
    let project = Project::cargo();
    project.append("Cargo.toml", "[lib]\ndoctest = false\n");
    project
        .write("src/lib.rs", "pub fn rate() -> u32 {\n    19\n}\n\npub fn fee() -> u32 {\n    4\n}\n")
        .start();
    project.write("src/bank.rs", "pub const LOW: u32 = 7;\n").write(
        "src/lib.rs",
        "mod bank;\n\npub fn rate() -> u32 {\n    bank::LOW\n}\n\npub fn fee() -> u32 {\n    5\n}\n\n\
         #[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn low() {\n        assert_eq!(rate(), 7);\n    }\n\n    \
         #[test]\n    fn five() {\n        assert_eq!(fee(), 5);\n    }\n}\n",
    );
    splits_into(
        &project,
        &["fix: correct rate (low) | src/bank.rs src/lib.rs", "fix: correct fee (five) | src/lib.rs"],
    );
    let first = project.git(&["show", "HEAD~:src/lib.rs"]);
    assert!(first.contains("fn low()") && !first.contains("fn five()"), "{first}");
}

#[test]
#[ignore = "needs the pinned runners"]
fn go_imports_come_and_go_with_the_code_that_uses_them() {
    let project = Project::go();
    let code = |imports: &str, [a, b, c]: [&str; 3]| {
        format!(
            "package shop\n\n{imports}\n\nfunc A() string {{\n\treturn {a}\n}}\n\nfunc B() string {{\n\treturn {b}\n}}\n\nfunc C() string {{\n\treturn {c}\n}}\n"
        )
    };
    project.write("shop.go", code("import \"fmt\"", ["\"a\"", "\"b\"", "fmt.Sprint(1)"]));
    project.write("shop_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\tif A() != \"a\" {\n\t\tt.Fail()\n\t}\n}\n").start();
    let imports = "import (\n\t\"fmt\"\n\t\"path\"\n\t\"strings\"\n)";
    project.write("shop.go", code(imports, ["strings.ToLower(\"A\")", "path.Base(\"b\")", "fmt.Sprint(1)"]));
    splits_into(&project, &["fix(shop): update A | shop.go", "fix(shop): update B | shop.go"]);
    project.start().replace("shop.go", "\t\"fmt\"\n", "").replace("shop.go", "fmt.Sprint(1)", "\"1\"");
    project.replace("shop.go", "Base(\"b\")", "Base(\"c\")");
    splits_into(&project, &["fix(shop): update B | shop.go", "fix(shop): update C | shop.go"]);
}

#[test]
#[ignore = "needs the pinned runners"]
fn a_new_file_of_script_tests_is_shared_out() {
    let project = Project::node("node --test");
    project.write("shop.js", "function rate() {\n  return 19;\n}\n\nmodule.exports = { rate };\n").start();
    project.write("shop.js", "function rate() {\n  return 7;\n}\n\nfunction fee() {\n  return 5;\n}\n\nmodule.exports = { rate, fee };\n");
    project.write(
        "shop.test.js",
        "const { describe, it } = require('node:test');\nconst assert = require('node:assert');\nconst { rate, fee } = require('./shop');\n\n\
         describe('shop', () => {\n  it('is low', () => {\n    assert.equal(rate(), 7);\n  });\n\n  it('is five', () => {\n    assert.equal(fee(), 5);\n  });\n});\n",
    );
    splits_into(
        &project,
        &["fix(shop): rate is low | shop.js shop.test.js", "feat(shop): fee is five | shop.js shop.test.js"],
    );
}

#[test]
fn a_dependency_comes_with_its_lock_file_and_its_first_user() {
    let project = Project::new();
    project.write("package.json", "{\n  \"dependencies\": {\n  }\n}\n").write("package-lock.json", "{}\n");
    project.write("a.js", "export const a = () => 1;\n").write("b.js", "export const b = () => 1;\n").start();
    project
        .replace("package.json", "  }", "    \"left-pad\": \"1.0.0\"\n  }")
        .write("package-lock.json", "{\"x\": 1}\n");
    project
        .write("a.js", "export const a = () => 2;\n")
        .write("b.js", "import pad from 'left-pad';\nexport const b = () => pad(1);\n");
    assert_eq!(
        project.split(&[]).outline(),
        ["fix(a): update a | a.js", "fix(b): update b | b.js package-lock.json package.json"]
    );
}

#[test]
fn a_rename_is_whole_and_a_new_parameter_comes_with_its_callers() {
    let project = Project::new();
    project.write("tax.py", "def vat(net):\n    return net\n\n\ndef duty(net):\n    return 0\n");
    project.write("cart.py", "from tax import vat\nimport tax\n\n\ndef total():\n    return vat(1)\n\n\ndef abroad():\n    return tax.duty(1)\n");
    project
        .write("old.py", "def help():\n    return 'a long enough text'\n")
        .write("main.py", "import old\n\nold.help()\n")
        .start();
    project
        .sh("perl -pi -e 's/vat/sales_tax/; s/duty[(]net[)]/duty(net, land)/; s/duty[(]1[)]/duty(1, 49)/' tax.py cart.py");
    project.sh("mv old.py usage.py; perl -pi -e s/old/usage/ main.py");
    assert_eq!(
        project.split(&[]).outline(),
        [
            "refactor(cart): rename vat to sales_tax | cart.py tax.py",
            "refactor(usage): move old.py to usage.py | main.py usage.py",
            "fix(cart): update abroad and duty | cart.py tax.py",
        ]
    );
}

#[test]
fn two_tests_of_unchanged_code_are_two_commits() {
    let project = Project::new();
    project.write("test_a.py", "def test_one():\n    assert f(1)\n").start();
    project.append(
        "test_a.py",
        "\ndef test_two_items():\n    assert f(2)\n\ndef test_three():\n    assert f(3)\n",
    );
    assert_eq!(
        project.split(&[]).outline(),
        ["test: add \"two items\" | test_a.py", "test: add \"three\" | test_a.py"]
    );
}

#[test]
fn a_repository_with_scopes_gets_only_its_own() {
    let project = Project::new();
    project
        .write("other.py", "X = 1\n")
        .start()
        .write("src/cart.py", "def total():\n    return 1\n")
        .commit("feat(checkout): total");
    project.replace("src/cart.py", "1", "2").replace("other.py", "1", "2");
    assert_eq!(
        project.split(&[]).outline(),
        ["fix: update X | other.py", "fix(checkout): update total | src/cart.py"]
    );
}

#[test]
fn a_hunk_keeps_its_id_when_others_are_edited() {
    let project = Project::new();
    project.write("a.py", "def a():\n    return 1\n\ndef b():\n    return 1\n").start().replace(
        "a.py",
        "b():\n    return 1",
        "b():\n    return 2",
    );
    let alone = project.split(&[]).json()["hunks"][0].clone();
    project.replace("a.py", "    return 1", "    print()\n    return 2");
    let after = project.split(&[]).json()["hunks"][1].clone();
    assert_eq!((&alone["id"], &alone["diff"]), (&after["id"], &"-    return 1\n+    return 2\n".into()));
    assert_eq!((&alone["line"], &after["line"]), (&5.into(), &6.into()));
}

#[test]
fn one_edit_in_many_places_is_one_commit_unless_each_has_its_own_test() {
    let project = Project::new();
    let each = |form: &str| ["one", "two", "three"].map(|name| form.replace("NAME", name)).concat();
    project.write("a.py", each("def NAME(x):\n    return x\n")).start();
    project.write("a.py", each("def NAME(x):\n    return x.strip()\n"));
    assert_eq!(project.split(&[]).outline(), ["fix(a): update one, two and three | a.py"]);
    project.write("test_a.py", each("def test_NAME():\n    assert NAME(' ') == ''\n"));
    assert_eq!(project.split(&[]).outline().len(), 3);
}

#[test]
fn a_scope_that_was_used_once_by_the_way_is_not_taken_up() {
    let project = Project::new();
    for (value, subject) in
        ["feat: total", "fix: total", "fix(typing): total", "fix: total"].iter().enumerate()
    {
        project.write("cart.py", format!("TOTAL = {value}\n")).commit(subject);
    }
    assert_eq!(project.write("cart.py", "TOTAL = 9\n").split(&[]).outline(), ["fix: update TOTAL | cart.py"]);
}

#[test]
#[ignore = "needs the pinned runners"]
fn dead_code_goes_with_its_test_though_a_new_test_takes_that_place() {
    let project = Project::python().lean();
    project.write("calc.py", "def add(a, b):\n    return a - b\n\n\ndef old():\n    return 1\n");
    project.write("test_calc.py", "import calc\n\n\ndef test_old():\n    assert calc.old() == 1\n").start();
    project.write("calc.py", "def add(a, b):\n    return a + b\n");
    project.write("test_calc.py", "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n");
    let made = project.split(&["--apply"]).finds(&[], &[]).never_says("regrouped");
    assert_eq!(
        made.outline(),
        [
            "fix(calc): correct add | calc.py test_calc.py",
            "refactor(calc): remove old | calc.py test_calc.py"
        ]
    );
}

#[test]
fn an_import_that_changes_its_meaning_goes_with_its_user() {
    let project = Project::new();
    project.write("u.py", "import os\nfrom time import time\n\ndef a():\n    return os.getcwd()\n\ndef c():\n    return time()\n").start();
    project.write("u.py", "import time\nfrom pathlib import Path\n\ndef a():\n    return Path.cwd()\n\ndef c():\n    return time.time()\n");
    project.split(&["--apply"]).exits(0);
    assert!(
        project
            .git(&["show", "HEAD~:u.py"])
            .starts_with("from time import time\nfrom pathlib import Path\n\n")
    );
}

#[test]
fn a_changed_type_comes_before_its_user_and_a_new_variant_brings_its_comma() {
    let project = Project::new();
    project
        .write("a.ts", "export function icon(s: Status) {\n  return s === 'open';\n}\n")
        .write("b.ts", "export type Status = 'open';\n");
    project.write("c.ts", "export enum Role {\n  Admin\n}\n").start();
    project.replace("a.ts", "'open'", "'late'").replace("b.ts", "'open'", "'open' | 'late'").replace(
        "c.ts",
        "Admin",
        "Admin,\n  Editor",
    );
    assert_eq!(
        project.split(&[]).outline(),
        [
            "refactor(b): adjust the types of Status | b.ts",
            "fix(a): update icon | a.ts",
            "feat(c): add Role.Editor | c.ts"
        ]
    );
}

#[test]
fn a_tested_fix_in_a_moved_file_follows_the_move() {
    let project = Project::new();
    project.write("calc.py", "def add(a, b):\n    return a + b\n\n\ndef mul(a, b):\n    return a - b\n");
    project.write("test_a.py", "from calc import add, mul\n").start();
    project.sh("mv calc.py arith.py; perl -pi -e 's/calc/arith/; s/a - b/a * b/' *.py");
    project.append("test_a.py", "\n\ndef test_mul():\n    assert mul(2, 3) == 6\n");
    assert_eq!(
        project.split(&[]).outline(),
        [
            "refactor(arith): move calc.py to arith.py | arith.py test_a.py",
            "fix(arith): correct mul | arith.py test_a.py"
        ]
    );
}

#[test]
fn a_namesake_in_another_package_attracts_neither_tests_nor_code() {
    let project = Project::cargo();
    project.write("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n");
    for name in ["git", "ls", "rc"] {
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[lib]\ndoctest = false\n");
        project.write(format!("crates/{name}/Cargo.toml"), manifest).write(
            format!("crates/{name}/src/lib.rs"),
            "pub fn parse() -> u32 {\n    colour() + 10\n}\n\nfn colour() -> u32 {\n    1\n}\n\npub fn width() -> u32 {\n    80\n}\n\n\
             #[test]\nfn test_parse() {\n    assert_eq!(parse(), 11);\n}\n",
        );
    }
    project.start();
    project.replace("crates/git/src/lib.rs", "    1\n", "    2\n").replace(
        "crates/git/src/lib.rs",
        "11",
        "12",
    );
    project.replace("crates/ls/src/lib.rs", "+ 10", "+ 20").replace("crates/ls/src/lib.rs", "11", "21");
    project.replace("crates/rc/src/lib.rs", "80", "parse()");
    splits_into(
        &project,
        &[
            "fix(git): correct colour (parse) | crates/git/src/lib.rs",
            "fix(ls): correct parse | crates/ls/src/lib.rs",
            "fix(rc): update width | crates/rc/src/lib.rs",
        ],
    );
}
