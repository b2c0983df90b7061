//! When tests cannot work in a sandbox, we find what the checkout has, and bring it in or name the cure.

use crate::support::Project;

/// A fixed project whose tests start with these lines, and which has these ignored files.
fn needing(lines: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::shell();
    for (path, text) in files {
        project.write(path, text).append(".gitignore", &format!("{}\n", path.split('/').next().unwrap()));
    }
    let test = format!("echo run >> \"$OUTSIDE/runs\"\n{lines}\n{}", project.read("test.sh"));
    project.write("test.sh", test).commit("test: need more").fix_shell();
    project
}

#[test]
fn each_file_that_a_failure_names_is_borrowed_and_remembered() {
    let lines = "cat 'my data/rates.csv' || exit 1\ncat ../beside/fee || exit 1\necho > logs/out || exit 1";
    let project = needing(lines, &[("my data/rates.csv", "1"), ("unused.txt", "")]);
    project.write("../beside/fee", "1").sh("mkdir logs");
    project.proves("proven").says("the tests need my data").says("../beside/fee").never_says("unused");
    project.write("../runs", "").proves_with(&["--fresh"], "proven").never_says("the tests need");
    assert_eq!(project.read("../runs").lines().count(), 4);
    assert!(!project.exists("logs/out"));
}

#[test]
fn a_secret_that_is_read_in_silence_is_lent_only_if_it_helps_and_is_not_kept() {
    let lines = "[ -e .env ] && . ./.env\n[ -e .env.local ] && touch \"$OUTSIDE/local\"\n[ \"$API_TOKEN\" ] || exit 1";
    let project = needing(lines, &[(".env.local", ""), (".env.production", "")]);
    project
        .write(".env", "API_TOKEN=q8Zr41mmKx0p\n")
        .proves("proven")
        .says("the tests need .env,")
        .never_says(".env.");
    assert_eq!(project.sh("grep -rl q8Zr41 .git ../home || true"), "");
    project.sh("rm ../local");
    project.proves_with(&["--fresh"], "proven");
    assert!(!project.exists("../local"));
}

#[test]
fn a_test_that_fails_for_itself_borrows_nothing() {
    let project = needing("", &[(".env", "A=1\n")]);
    project.append("test.sh", "exit 1\n").proves("inconclusive").never_says("the tests need");
}

#[test]
fn a_stored_failure_does_not_outlast_the_file_that_mends_it() {
    let project = needing("cat rates.csv || exit 1", &[]);
    project.append(".gitignore", "rates.csv\n").sh("git add .");
    project.stdd(&["gate", "--all"]).exits(1);
    project.write("rates.csv", "").stdd(&["gate", "--all"]).exits(0);
}

fn built(scripts: &str) -> Project {
    let project = Project::node("").with_shell_suite();
    project.write("package.json", format!(r#"{{"scripts": {{{scripts}}}}}"#));
    project.write("test.sh", "[ \"$(sh dist/double.sh 2)\" = 4 ] || exit 1\n").commit("test: use the build");
    project.write("double.sh", "echo $(($1 * 2))\n").write("dist/double.sh", "echo $(($1 * 2))\n");
    project.append("test.sh", "[ \"$(sh dist/double.sh 3)\" = 6 ]\n");
    project
}

#[test]
#[ignore = "needs npm: tests/run.sh"]
fn a_missing_build_is_made_for_each_tree_and_never_borrowed() {
    let project = built(
        r#""build": "mkdir dist && cp double.sh dist", "build:site": "touch $OUTSIDE/ran; publish dist""#,
    );
    project.proves("proven").says("`npm run build` makes it");
    project.write("double.sh", "echo 0\n").proves("inconclusive");
    assert!(!project.exists("../ran"));
}

#[test]
#[ignore = "needs npm: tests/run.sh"]
fn a_build_that_we_cannot_make_gets_its_error_and_the_setting() {
    built("").proves("inconclusive").says("the sandbox lacks dist").says("build = ");
    let failing = r#""build": "node -e \"require('absent')\"""#;
    built(failing)
        .proves("inconclusive")
        .says("Error: Cannot find module 'absent'")
        .never_says("node:internal");
}

#[test]
fn generated_code_is_made_again_by_a_rule_and_without_one_shows_nothing() {
    for (output, recipe, verdict) in [
        ("rates_pb2.py", "cp $< $@", "proven"),
        ("table.py", "cp $< $@", "proven"),
        ("table.py", "curl -o $@ $$OUTSIDE", "inconclusive"),
    ] {
        let project = Project::shell();
        project.write(".gitignore", output).write("Makefile", format!("{output}: rates.proto\n\t{recipe}\n"));
        project.write("rates.proto", "1\n").write("test.sh", format!("cat {output}\n")).commit("start");
        project
            .write("rates.proto", "2\n")
            .write(output, "2\n")
            .append("test.sh", &format!("grep -qx 2 {output}\n"));
        project.proves(verdict);
    }
}

#[test]
fn the_gate_borrows_no_stale_build_whatever_its_name() {
    for output in ["rates_pb2.py", "compiled/table.py"] {
        let project = Project::shell();
        project.write(
            "build.sh",
            "mkdir -p compiled; cp rates.proto compiled/table.py; cp rates.proto rates_pb2.py\n",
        );
        project.write(".gitignore", "compiled\n*.py\n").write("Makefile", "build:\n\tsh build.sh\n");
        project.write("rates.proto", "1\n").write("test.sh", format!("grep -x 1 {output}\n")).commit("start");
        project.sh("make build && touch -t 202001010000 rates_pb2.py");
        project.write("rates.proto", "2\n").sh("git add -A");
        project.stdd(&["gate"]).exits(1).says("new-failure");
    }
}

#[test]
fn generated_code_that_is_older_than_the_change_is_no_evidence() {
    for (source, made) in [("rates.proto", "rates_pb2.py"), ("rates.pyx", "_rates.abi3.so")] {
        let project = Project::shell();
        project.write(".gitignore", made).write(made, "1").write(source, "1").commit("start");
        project.write(source, "2").sh(&format!("git add .; touch -t 202001010000 {made}"));
        project.stdd(&["gate"]).exits(1).says("error[no-evidence]").says(made);
        project.stdd(&["gate"]).exits(1);
        project.write(made, "2").stdd(&["gate"]).exits(0).never_says(made);
        project.commit("feat: two").write(source, "3").commit("feat: three").write(made, "3");
        project.stdd(&["check", "HEAD^"]).exits(1).says("error[no-evidence]");
        project.stdd(&["check", "HEAD~2..HEAD"]).exits(0).says("each commit generates its own");
        project.stdd(&["review", "HEAD~2..HEAD"]).never_says("no-evidence");
        project.sh(&format!("touch -t 202001010000 {made}"));
        project.stdd(&["review", "HEAD~2..HEAD"]).exits(1).says("error[no-evidence]");
    }
}

#[test]
fn old_generated_code_blocks_no_change_that_it_cannot_hide() {
    let project = Project::shell();
    project.write(".gitignore", "*.py").write("rates.proto", "1").write("fees.proto", "1").commit("start");
    project.sh("touch -t 202001010000 rates_pb2.py _version.py");
    project.write("fees.proto", "2").sh("git add .");
    project.stdd(&["gate"]).exits(0).says("rates_pb2.py, which may not be made from this rates.proto");
    // The test command makes the code itself.
    project.write("rates.proto", "2").append("test.sh", "cp rates.proto rates_pb2.py\n").sh("git add .");
    project.stdd(&["gate"]).exits(0).never_says("rates_pb2.py");
}
