//! What counts as production code, and what a revert keeps.

use crate::support::Project;

/// The shell suite notices nothing here, so a production edit is unguarded.
#[track_caller]
fn sorted(verdict: &str, cases: &[(&str, &str, &str)]) {
    let project = Project::shell();
    project.write("Cargo.toml", "[package]\nname = \"a\"\n");
    for (path, before, after) in cases {
        project.write(path, before).commit("before").write(path, after);
        let output = project.stdd(&["prove", "--json"]);
        assert_eq!(output.json()["verdict"], verdict, "{before:?} to {after:?}\n{output}");
    }
}

#[test]
fn comments_layout_and_types_are_not_production() {
    sorted(
        "nothing-to-prove",
        &[
            (
                "a.py",
                "def f(x):\n    return g(x,1)\n",
                "def f(x):\r\n    \"\"\"Why.\"\"\"\r\n    # so\r\n    return (g(\r\n  x, 1,\r\n    ))\r\n",
            ),
            (
                "a.py",
                "def f(x, y='a'):\n    z = 1\n",
                "from typing import Any\ndef f(x: int, y: Any = \"a\") -> None:\n    z: int = 1\n",
            ),
            ("a.py", "x = 1\n", "\u{feff}import typing as t\nif t.TYPE_CHECKING:\n    import b\nx = 1\n"),
            (
                "a.ts",
                "export function f(x, y) { return x.a }\n",
                "import type { B } from './b'\ninterface A { a: 1 }\nexport function f<T>(x: A, y?: B): T {\n  return (x as A).a!;\n}\n",
            ),
            ("a.js", "const f = x => ({'a': 'b'})\n", "/** Why. */\nconst f = (x) => ({ a: \"b\", });\n"),
            (
                "src/a.rs",
                "fn f() -> u8 { g(1) }\n",
                "/// Why.\n#[must_use]\nfn f() -> u8 {\n    g(\n1,\n) /* so */\n}\n",
            ),
            (
                "a.go",
                "package a\nimport \"b\"\nfunc f() { g(1); h() }\n",
                "package a\n\nimport (\n\t\"b\"\n)\n\n// Why.\nfunc f() {\n\tg(\n1,\n)\n\th()\n}\n",
            ),
            (
                "A.java",
                "class A { int f() { return 1; } }",
                "/** Why. */\nclass A {\n  @Override\n  int f() {\n    return (1);\n  }\n}\n",
            ),
            ("package.json", "{}", "{\"dependencies\": {\"a\": \"1\"}}"),
        ],
    );
}

#[test]
fn edits_that_only_look_like_layout_are_production() {
    sorted(
        "unguarded",
        &[
            ("a.py", "if x:\n    f()\n    g()\n", "if x:\n    f()\ng()\n"),
            ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
            ("a.py", "x = 'a\\n b'\n", "x = 'a\\n  b'\n"),
            ("a.py", "x = (1,)\n", "x = (1)\n"),
            ("a.py", "x = 1,\n", "x = 1\n"),
            ("a.py", "x = f'{a}'\n", "x = '{a}'\n"),
            ("a.py", "@dataclass\nclass A:\n    a: int\n", "@dataclass\nclass A:\n    a: int\n    b: int\n"),
            (
                "a.py",
                "from pydantic import M\nclass A(M):\n    a: int\n",
                "from pydantic import M\nclass A(M):\n    a: str\n",
            ),
            ("a.js", "function f() { return 1 }\n", "function f() { return\n1 }\n"),
            ("a.js", "x = `a ${b} c`\n", "x = `a ${b}  c`\n"),
            ("a.js", "x = [1,,]\n", "x = [1,]\n"),
            ("a.ts", "enum A { X, Y }\n", "enum A { Y, X }\n"),
            ("a.ts", "class A { constructor(a: 1) {} }\n", "class A { constructor(public a: 1) {} }\n"),
            ("src/a.rs", "fn f(x: u8) {}\n", "fn f(x: u16) {}\n"),
            (
                "src/a.rs",
                "#[cfg(any(test, unix))]\nfn f() { 1 }\n",
                "#[cfg(any(test, unix))]\nfn f() { 2 }\n",
            ),
            ("src/a.rs", "#[cfg(not(test))]\nfn f() { 1 }\n", "#[cfg(not(test))]\nfn f() { 2 }\n"),
            ("a.go", "package a\n//go:embed a\nvar x string\n", "package a\n//go:embed b\nvar x string\n"),
            ("news/views.py", "x = 1\n", "x = 2\n"),
            ("a.py", "@show.register\ndef _(x: int): pass\n", "@show.register\ndef _(x: str): pass\n"),
            ("a.lua", "x = 1\n", "x = 1 -- so\n"),
            ("a.rb", "x = 1\n", "# frozen_string_literal: true\nx = 1\n"),
            ("a.rb", "def a\n  <<~T\n    1\n  T\nend\n", "def a\n  <<~T\n    2\n  T\nend\n"),
        ],
    );
}

#[test]
fn tests_inside_production_files_are_tests() {
    sorted(
        "nothing-to-prove",
        &[
            (
                "src/lib.rs",
                "fn f() {}\n",
                "fn f() {}\n#[cfg(all(test, unix))]\nmod checks { fn helper() {} }\n",
            ),
            ("src/lib.rs", "fn f() {}\n", "#[tokio::test]\nasync fn t() {}\nfn f() {}\n"),
            (
                "src/lib.rs",
                "fn f() {}\n",
                "/// ```\n/// assert!(true);\n/// ```\nfn f() {}\n#[cfg(test)]\nmod helpers;\n",
            ),
            ("src/helpers/deep.rs", "fn f() { 1 }\n", "fn f() { 2 }\n"),
            (
                "a.py",
                "def f():\n    return 1\n",
                "def f():\n    '''\n    >>> f()\n    1\n    '''\n    return 1\n",
            ),
        ],
    );
}

#[test]
fn code_for_another_platform_is_inconclusive() {
    sorted(
        "inconclusive",
        &[
            ("a_windows.go", "package a\nvar x = 1\n", "package a\nvar x = 2\n"),
            ("a_windows_amd64.go", "package a\nvar x = 1\n", "package a\nvar x = 2\n"),
            (
                "a.go",
                "//go:build plan9\n\npackage a\nvar x = 1\n",
                "//go:build plan9\n\npackage a\nvar x = 2\n",
            ),
            ("src/a.rs", "#[cfg(not(unix))]\nfn f() { 1 }\n", "#[cfg(not(unix))]\nfn f() { 2 }\n"),
            (
                "a.py",
                "if sys.platform == 'win32':\n    x = 1\nelse:\n    x = 0\n",
                "if sys.platform == 'win32':\n    x = 2\nelse:\n    x = 0\n",
            ),
            ("a.js", "f()\n", "f()\nif (process.platform === 'win32') { g() }\n"),
        ],
    );
}

#[test]
fn latin1_letters_count_in_strings_and_not_in_comments() {
    let project = Project::shell();
    project.write("a.py", b"# caf\xe9\nx = '\xe9'\n").commit("before");
    project.write("a.py", b"# caf\xe8\nx = '\xe9'\n").proves("nothing-to-prove");
    project.write("a.py", b"# caf\xe9\nx = '\xe8'\n").proves("unguarded");
}

#[test]
fn settings_correct_the_sorting() {
    let project = Project::shell();
    project
        .append(".stdd.toml", "[paths]\nproduction = [\"prompts/**\"]\nother = [\"*.gen.sh\"]\n")
        .commit("settings");
    project.write("deep/a.gen.sh", "true\n").proves("nothing-to-prove");
    project.write("prompts/a.md", "Be brief.\n").proves("unguarded");
}

#[test]
fn a_revert_restores_every_kind_of_production_edit_and_keeps_the_rest() {
    let project = Project::shell();
    project.sh("mkdir folder tests; seq 50 > moved; echo x | tee gone mode file folder/in tests/data; printf '\\0\\1' > blob; ln -s gone link");
    project.write("requirements.txt", "a").commit("before");
    project.sh("mv moved renamed; rm -r gone file folder link; chmod +x mode; printf '\\0\\2' > blob; ln -s mode link");
    project
        .write("file/in", "y")
        .write("folder", "y")
        .write("added", "y")
        .write("tests/data", "y")
        .write("requirements.txt", "b");
    let before = project.git(&["rev-parse", "HEAD"]);
    let list = format!("[ -e added ] || git diff --cached --name-only {before} > \"$OUTSIDE/kept\"\n");
    project.append("test.sh", &list).proves("unguarded");
    assert_eq!(project.read("../kept"), "requirements.txt\ntest.sh\ntests/data\n");
}

#[test]
fn names_that_only_resemble_a_convention_are_production() {
    sorted(
        "unguarded",
        &[
            ("app/requirements/views.py", "x = 1\n", "x = 2\n"),
            ("a.py", "type(x).limit = 10\n", "type(x).limit = 20\n"),
            ("push_ios_client.go", "package a\nvar x = 1\n", "package a\nvar x = 2\n"),
        ],
    );
}

#[test]
fn a_test_below_src_main_is_a_test_outside_the_jvm() {
    sorted("nothing-to-prove", &[("src/main/window.test.ts", "it('a', f)\n", "it('a', g)\n")]);
}
