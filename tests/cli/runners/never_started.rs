//! Suites that end before their first test.

use crate::support::Project;

const NODE_TEST: &str = "require('node:test')('runs', () => {});\n";

/// `doctor` runs every suite that is found, and says what became of it.
fn doctor(project: &Project) -> crate::support::Output {
    project.commit("start").stdd(&["doctor"])
}

#[test]
#[ignore = "needs Node.js, pytest and Go: tests/run.sh"]
fn a_manifest_that_does_not_parse_is_named_with_its_error() {
    let node = || Project::node("node --test checks/a.js");
    let wrapped = node();
    wrapped.write(".stdd.toml", "[[suite]]\ncommand = \"npm run test\"\n");
    let go_mod = "module shop\n\nrequire (\n";
    for (project, file, text, error) in [
        (node(), "package.json", "{\"a\": 1,}", "package.json does not parse: trailing comma at line 1"),
        (node(), "web/package.json", "", "web/package.json does not parse: EOF"),
        (wrapped, "package.json", "{\n,}", "package.json does not parse: key must be a string at line 2"),
        (
            Project::cargo(),
            "Cargo.toml",
            "\n[package\n",
            "Cargo.toml does not parse: unclosed table, expected `]` at line 2",
        ),
        (
            Project::python(),
            "pyproject.toml",
            "[tool.pytes\n",
            "pyproject.toml does not parse: unclosed table",
        ),
        (Project::new(), "pom.xml", "<project>", "pom.xml does not parse"),
        (Project::go(), "go.mod", go_mod, "go.mod:4: syntax error"),
    ] {
        doctor(project.write("checks/a.js", NODE_TEST).write(file, text)).exits(1).says(error);
    }
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn a_byte_order_mark_or_a_manifest_that_the_command_never_reads_is_no_problem() {
    let project = Project::node("node --test checks/a.js");
    project
        .write("checks/a.js", NODE_TEST)
        .write("package.json", format!("\u{feff}{}", project.read("package.json")));
    doctor(&project).says("node:test runs in a sandbox: 1 ");
    Project::shell().write("package.json", "{,}").commit("break it").fix_shell().proves("proven");
}

#[test]
#[ignore = "needs Node.js, Jest and pytest: tests/run.sh"]
fn a_wrapper_or_a_runner_that_dies_before_any_test_has_not_failed() {
    for (script, said) in [
        ("node die.js && node --test", "is broken: Error: no settings"),
        ("python3 -c 'raise ValueError(1)' && pytest", "is broken: ValueError: 1"),
        ("echo Found 1 error. && false && pytest", "is broken: Found 1 error."),
        ("jest --config '{\"preset\": \"absent\"}'", "wrote no report"),
    ] {
        let project = Project::node("").on_path(crate::support::tool("python/bin"));
        project.write("die.js", "throw new Error('no settings');\n").write("scripts/run-tests.sh", script);
        doctor(&project).says(said).never_says(" fails: ");
    }
}

#[test]
fn a_make_rule_that_starts_no_runner_may_fail_by_its_exit_status() {
    let project = Project::shell();
    project.write("Makefile", "test:\n\tsh test.sh\nother:\n\tpytest\n");
    project.write(".stdd.toml", "[[suite]]\ncommand = \"make test\"\n").commit("use make");
    project.fix_shell().proves("proven");
}

#[test]
fn an_empty_report_from_a_command_that_fails_is_a_problem() {
    let project = Project::shell();
    project.write("test.sh", "echo '<testsuite/>' > out.xml; echo 'no licence'; exit 1\n");
    doctor(&project).exits(1).says("the build failed: no licence");
}
