//! Exit 2 with the cause and the cure: never a panic, and never a verdict.

use crate::support::Project;

#[track_caller]
fn refuses(project: &Project, arguments: &[&str], cause: &str, cure: &str) {
    let output = project.stdd(&[&["prove", "--json"], arguments].concat()).exits(2).says(cause).says(cure);
    assert_eq!((&output.json()["ok"], output.json().get("verdict")), (&false.into(), None));
    assert_eq!(output.stderr.matches("error:").count(), 1, "{output}");
}

#[test]
fn an_unknown_ref() {
    for name in ["nope", "nope..HEAD", "HEAD:test.sh", "^HEAD", "HEAD~9"] {
        refuses(&Project::shell(), &[name], "unknown commit", "git log");
    }
}

#[test]
fn no_repository_or_a_bare_one_or_no_commits() {
    let project = Project::shell();
    refuses(&project.at(".."), &[], "not a git repository", "git init");
    project.git(&["clone", "-q", "--bare", ".", "../bare"]);
    refuses(&project.at("../bare"), &[], "bare repository", "clone");
    refuses(&Project::new(), &[], "no commits yet", "add some code");
}

#[test]
fn a_shallow_history_without_the_parent() {
    let project = Project::shell();
    project.fix_shell().commit("fix").sh("git clone -q --depth 1 \"file://$PWD\" ../shallow");
    let shallow = project.at("../shallow");
    refuses(&shallow, &[], "shallow", "git fetch --deepen=1");
    shallow.git(&["fetch", "-q", "--deepen=1"]);
    shallow.proves("proven");
}

#[test]
fn unmerged_paths() {
    let project = Project::shell();
    project.sh("git checkout -qb side; echo a > double.sh; git commit -qam a; git checkout -q main; echo b > double.sh");
    project.commit("b").run("git", &["merge", "side"]).exits(1);
    refuses(&project, &[], "double.sh is unmerged", "git add");
    refuses(&project, &["--staged"], "double.sh is unmerged", "git add");
}

#[test]
fn no_runner_or_one_that_is_not_installed() {
    let project = Project::new();
    refuses(project.write("main.c", "int main;\n"), &[], "no test runner", "[[suite]]");
    refuses(
        project.write("package.json", r#"{"scripts": {"test": "vitest"}}"#),
        &[],
        "vitest: it is not installed",
        "install",
    );
    refuses(
        project.write(".stdd.toml", "[[suite]]\ncommand = \"no-such-runner\"\n"),
        &[],
        "no-such-runner",
        "install",
    );
}

#[test]
fn bad_settings() {
    let project = Project::shell();
    project.fix_shell();
    let cases: [(&[u8], &str, &str); 12] = [
        (b"[[suite]]\ndir = \"nope\"", "nope", "not a folder"),
        (b"mdoe = \"strict\"", "unknown key `mdoe`", "`mode`"),
        (b"[[suite]]\nCommand = \"x\"", "unknown key `Command`", "`command`"),
        (b"[rules]\nungarded = \"off\"", "unknown key", "`unguarded`"),
        (b"[suite]\ncommand = \"x\"", ".stdd.toml", "[[suite]]"),
        (b"command = \"x\"", "`command`", "[[suite]]"),
        (b"[[suite]]\nmode = \"strict\"", "`mode`", "above the first heading"),
        (b"mode = \"Loose\"", "line 1", "advisory"),
        (b"[[suite]]\ndir = \"../up\"", "../up", "below the root"),
        (b"[[suite]]\nrunner = \"pytset\"", "unknown runner", "`pytest`"),
        (b"[paths]\ntest = [\"a[\"]", "line 2", "glob"),
        (b"\xff\xfem\0", "not UTF-8", "save it"),
    ];
    for (settings, cause, cure) in cases {
        refuses(project.write(".stdd.toml", settings), &[], cause, cure);
    }
}

#[test]
fn settings_with_a_bom_and_crlf_work() {
    let project = Project::shell();
    project.write(
        ".stdd.toml",
        "\u{feff}# ours\r\n\r\n[[suite]]\r\ndir = \"./\"\r\ncommand = \"sh test.sh\"\r\n",
    );
    project.fix_shell().proves("proven");
}

#[test]
fn a_manifest_that_does_not_parse_is_named() {
    let project = Project::new();
    project
        .write("package.json", "{\"scripts\": {\"test\": \"node --test\",}}")
        .write("a.js", "exports.a = 1;\n");
    project.stdd(&["prove"]).exits(1).says("package.json does not parse: trailing comma");
}
