//! Sorting by use, and choosing what to run by what could notice.

use crate::support::Project;

/// Writes `user`, which says `text`, and proves an edit of the file at `path`.
#[track_caller]
fn sorted(verdict: &str, cases: &[[&str; 3]]) {
    let project = Project::shell();
    for [path, user, text] in cases {
        project.write(path, "x = 1\n").write(user, text).commit("before").write(path, "x = 2\n");
        let output = project.stdd(&["prove", "--json"]);
        assert_eq!(output.json()["verdict"], verdict, "{path}, with {text:?}\n{output}");
    }
}

#[test]
fn what_the_program_uses_is_production() {
    sorted(
        "unguarded",
        &[
            ["app/fixtures/prices.py", "app/main.py", "from app.fixtures.prices import x"],
            ["app/ab_test.py", "app/main.py", "from . import ab_test"],
            ["benchmark/__init__.py", "tests/test_a.py", "import benchmark"],
            ["testing/a.py", "pyproject.toml", "[tool.setuptools]\npackages = ['testing']"],
            ["examples/cli.js", "package.json", r#"{"bin": {"a": "./examples/cli.js"}}"#],
            ["spec/api.json", "a.js", "load(path.join(__dirname, 'spec', 'api.json'))"],
            ["docs/help.md", "src/lib.rs", r#"const A: &str = include_str!("../docs/help.md");"#],
            ["examples/a.txt", "a.go", "package a\n//go:embed examples/*.txt\nvar f embed.FS\n"],
            ["license_keys.txt", "b.py", "open('license_keys.txt')"],
            [".defaults.js", "a.js", "require('./.defaults.js')"],
            ["src/tests/blood.js", "src/lab.js", "require('./tests/blood.js')"],
            ["app/prompts/a.md", "app/main.py", "(HERE / 'prompts' / f'{name}.md').read_text()"],
        ],
    );
}

#[test]
fn a_mention_makes_nothing_production_and_no_import_frees_a_test() {
    sorted(
        "nothing-to-prove",
        &[
            ["docs/a.md", "a.py", "App(docs_url='/docs')  # open('docs/a.md')\nx = d['docs']"],
            ["spec/other.json", "a.js", "load(path.join(__dirname, 'spec', 'api.json'))"],
            [
                "docs/help.md",
                "src/lib.rs",
                "#[cfg(test)]\nconst A: &str = include_str!(\"../docs/help.md\");",
            ],
            ["tests/helper.py", "a.py", "import tests.helper"],
        ],
    );
    let project = Project::shell();
    project.write("app/a_test.py", "def test_a():\n    assert 1 == f()\n").commit("before");
    project.stdd(&["lock", "app/a_test.py"]).exits(0);
    project.write("app/main.py", "import app.a_test\n").commit("import it");
    project.replace("app/a_test.py", "1 == ", "").proves("nothing-to-prove");
    project.stdd(&["verify"]).exits(1);
}

#[test]
fn a_packages_entry_points_are_reverted_and_its_dependencies_are_not() {
    let project = Project::shell();
    project.write("package.json", r#"{"main": "a.js", "version": "1"}"#).commit("before");
    project.write("package.json", r#"{"main": "b.js", "version": "2"}"#);
    project.append("test.sh", "grep -q '\"2\"' package.json\n").proves("unguarded");
    project.append("test.sh", "grep -q b.js package.json\n").proves("proven");
}

#[test]
fn the_gate_skips_only_documents_that_nothing_names() {
    let project = Project::shell();
    for (is_run, path, user, text) in [
        (false, "README.md", "pyproject.toml", "[project]\nreadme = 'README.md'"),
        (false, "docs/a.md", "a.py", "# See docs/a.md.\nx = 'https://example.invalid/docs/a'"),
        (true, "README.md", "tests/a.py", "open('README.md')"),
        (true, "docs/a.md", "pyproject.toml", "[tool.pytest.ini_options]\naddopts = '--doctest-glob=*.md'"),
        (
            true,
            "README.md",
            "package.json",
            r#"{"scripts": {"test": "npm run lint", "lint": "prettier -c ."}}"#,
        ),
        (true, "README.md", "a.rs", "#![doc = include_str!(env!(\"CARGO_PKG_README\"))]"),
        (true, "help.md", "a.py", "pages = os.listdir(HERE)"),
        (true, "words.txt", "a.py", ""),
        (true, "comments.py", "a.py", ""),
        (true, ".env.test", "a.py", ""),
    ] {
        project.write(path, "# one\n").write(user, text).commit("before");
        project.write(path, "# two\n").git(&["add", "-A"]);
        project.stdd(&["gate"]).exits(0).says(if is_run { "1 passed" } else { "no tests to run" });
        project.git(&["rm", "-qf", user]);
    }
}

#[test]
fn a_package_that_reaches_another_without_declaring_it_is_a_dependent() {
    let project = Project::new();
    let suite = |dir: &str| format!("[[suite]]\ndir = \"all/{dir}\"\ncommand = \"test -d .\"\n");
    project.write(".stdd.toml", suite("core") + &suite("till"));
    project.write("tsconfig.base.json", r#"{"compilerOptions": {"paths": {"@lib/*": ["all/core/src/*"]}}}"#);
    for (count, user, text) in [
        (1, "all/till/a.js", "require('./own')"),
        (2, "all/till/a.js", "require('../core/src/a.js')"),
        (2, "all/till/a.js", "join(\n  __dirname,\n  '..',\n  'core',\n)"),
        (2, "all/till/a.ts", "import a from '@lib/a'"),
        (2, "all/till/a.py", "sys.path.append(str(Path(__file__).parents[1] / 'core'))"),
    ] {
        project.write("all/core/src/a.js", "f(1)\n").write(user, text).commit("before");
        project.write("all/core/src/a.js", "f(2)\n").git(&["add", "-A"]);
        project.stdd(&["gate"]).exits(0).says(&format!("{count} passed"));
        project.write(user, "");
    }
    project.sh("ln -s ../core/src/a.js all/till/link.js");
    project.commit("link").write("all/core/src/a.js", "f(3)\n").git(&["add", "-A"]);
    project.stdd(&["gate"]).exits(0).says("2 passed");
}

#[test]
fn a_command_that_runs_another_copy_is_not_blamed_for_noticing_nothing() {
    let project = Project::shell();
    project.write("a.py", "x = 1 + 1\n").commit("before").write("a.py", "x = 1 + 2\n").proves("unguarded");
    let in_checkout = format!("cd '{}' && sh test.sh", project.root.display());
    project.replace(".stdd.toml", "sh test.sh", &in_checkout);
    project.proves("inconclusive").says("does not test the sandbox");
    project.stdd(&["mutate"]).exits(1).says("does not test the sandbox").never_says("no test fails");
    project.replace(".stdd.toml", "cd '", "sh -n double.sh && cd '");
    project.proves("inconclusive").says("does not test the sandbox");
    project.replace(".stdd.toml", "&& sh test.sh", "&& cd - && sh test.sh").proves("unguarded");

    let project = Project::shell();
    let project = project.clone().on_path(project.outside.join("bin"));
    project.script("../bin/double", "#!/bin/sh\necho $(($1 * 2))\n");
    project.write("test.sh", "[ \"$(double 3)\" = 6 ]\n").replace("double.sh", "+", "*");
    project.proves("inconclusive").says("an installed copy");
}

#[test]
#[ignore = "needs Python"]
fn an_annotation_needs_no_proof_but_has_one_if_a_test_reads_it() {
    let project = Project::python();
    project.write("a.py", "def f(n: str): pass\n").commit("before").replace("a.py", "str", "int");
    project
        .write("test_a.py", "import a\ndef test_f():\n    assert a.f(1) is None\n")
        .proves("nothing-to-prove");
    project.replace("test_a.py", "(1) is None", ".__annotations__['n'] is int").proves("proven");
}
