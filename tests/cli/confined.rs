//! Inside an agent's sandbox, where only the project and the temporary folder can be written.

use std::os::unix::process::CommandExt;

use crate::support::{BINARY, Output, Project};

const NOBODY: u32 = 65534;

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A project with a temporary folder of its own, which is reached through a link as on macOS.
fn with_temporary_folder(project: Project) -> Project {
    project.sh(&format!("mkdir ../tmp; ln -s tmp ../var; ln '{BINARY}' .. 2>/dev/null || cp '{BINARY}' .."));
    project.write("../home/.gitconfig", project.read("../home/.gitconfig") + "[safe]\ndirectory = *\n");
    project.clone().on_path(project.outside.clone()).with("TMPDIR", project.outside.join("var"))
}

/// Runs shell text as a user whom modes bind.
fn as_user(project: &Project, script: &str) -> Output {
    let mut shell = project.command("sh");
    if is_root() {
        project.sh(&format!("find .. ! -name git-stdd ! -name node_modules -exec chown -h {NOBODY} {{}} +"));
        shell.uid(NOBODY);
    }
    Output::from(shell.args(["-ec", script]).output().unwrap())
}

/// The same, while `folders` are read-only.
fn confined(project: &Project, folders: &str, script: &str) -> Output {
    as_user(project, &format!("chmod -R a-w {folders}; trap 'chmod -R u+w {folders}' EXIT; {script}"))
}

#[test]
fn a_commit_is_judged_beside_a_read_only_cache_and_clean_knows_both_places() {
    let project = with_temporary_folder(Project::shell());
    project.fix_shell();
    as_user(&project, "git stdd init; git add -A; git stdd prove").exits(0);
    confined(&project, "~", "git commit -m 'fix: double'; git stdd prove --fresh").exits(0).says("gate: ok");
    confined(&project, "~", "git stdd clean").exits(0).says("removed 1 sandbox ").says("1 read-only");
    project.write("double.sh", "echo 0\n");
    confined(&project, "~", "git commit -am 'fix: worse'").exits(1).says("refused");
    // Outside the agent's sandbox the temporary folder is another.
    as_user(&project, "mkdir ../other; TMPDIR=$OUTSIDE/other git stdd clean")
        .exits(0)
        .says("removed 2 sandboxes");
}

#[test]
fn verdicts_are_given_and_stored_where_the_git_folder_is_read_only_too() {
    let project = with_temporary_folder(Project::shell());
    project.append(".stdd.toml", "serial = true\n").append("test.sh", "echo >> \"$OUTSIDE/runs\"\n");
    project.commit("chore: count").git(&["switch", "-qc", "work"]);
    project.fix_shell().commit("fix: double");
    project.append("double.sh", "# Twice.\n");
    let run = |script: &str| confined(&project, "~ .git", script).exits(0);
    let runs_of_a_proof = || {
        run("rm -f ../runs; git stdd prove HEAD").says("proven");
        project.read("../runs").len()
    };
    let at_first = runs_of_a_proof();
    assert!(runs_of_a_proof() < at_first);
    for command in ["review main..HEAD", "check main..HEAD", "status", "verify", "split"] {
        run(&format!("git stdd {command}"));
    }
    run("git stdd doctor || true").says("sh test.sh").never_says("read-only");
    run("git stdd mutate HEAD || true").says("its language is not supported");
    run("git stdd clean").says("removed 1 sandbox ");
    assert_eq!(runs_of_a_proof(), at_first);
    confined(&project, "~ .git", "git stdd split --apply").exits(2).says("read-only");
}

#[test]
fn a_temporary_folder_that_others_could_have_prepared_is_refused() {
    let project = with_temporary_folder(Project::shell());
    project.fix_shell();
    for prepare in ["mkdir -m 700 ../real; ln -s ../real $ours", "mkdir -m 777 $ours"] {
        let script = format!("ours=../tmp/git-stdd-$(id -u); rm -rf $ours; {prepare}; git stdd prove");
        confined(&project, "~", &script).exits(2).says("not a folder that only you can open");
    }
    assert_eq!(project.sh("find ../real ../tmp -type f"), "");
    // Only root can make a file that is somebody else's.
    if is_root() {
        project.sh(
            "rm -r ../tmp/*; chmod 1777 ../tmp; mkdir ../tmp/node_modules; chown 4321 ../tmp/node_modules",
        );
        confined(&project, "~", "git stdd prove").exits(2).says("node_modules is another user's");
    }
}

#[test]
fn a_tool_whose_cache_is_read_only_gets_one_that_lasts() {
    let project = with_temporary_folder(Project::shell());
    let uses = "for cache in \"$GOCACHE\" \"$UV_CACHE_DIR\"; do mkdir -p \"$cache\" && echo >> \"$cache/used\" || exit 1; done\n";
    project.append("test.sh", uses).commit("test: use caches").fix_shell();
    let project = project.clone().with("UV_CACHE_DIR", project.outside.join("chosen"));
    confined(&project, "~", "git stdd prove; git stdd prove --fresh").exits(0).says("proven");
    assert_eq!(
        project.sh("find ../tmp -name used -exec cat {} ';'; echo ."),
        project.read("../chosen/used") + "."
    );
}

/// Codex forbids sending on, shutting down and setting up sockets. Linux can refuse calls in that way for a test.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_job_is_run_and_ended_where_socket_calls_are_forbidden() {
    let project = without_sockets(Project::shell());
    project.fix_shell().sh("../no-sockets git stdd prove");
    project
        .append(".stdd.toml", "timeout = 1\n")
        .write("test.sh", "echo $$ > \"$OUTSIDE/pid\"; exec sleep 300\n");
    project.run("sh", &["-c", "../no-sockets git stdd prove"]).exits(1).says("time");
    crate::support::eventually("the test has ended", || {
        project.run("sh", &["-c", "kill -0 $(cat ../pid)"]).code != Some(0)
    });
}

/// Node cannot tell there what its output is connected to. Only Linux can refuse calls in that way for a test.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
#[ignore = "needs Node"]
fn nodes_runner_names_its_tests_where_socket_calls_are_forbidden() {
    let project = without_sockets(Project::node("node --test"));
    let start =
        "const test = require('node:test'), assert = require('node:assert'), { double } = require('./a');\n";
    project
        .write("a.js", "exports.double = (x) => x + 2;\n")
        .write("a.test.js", start)
        .commit("feat: double");
    project
        .replace("a.js", "+", "*")
        .append("a.test.js", "test('three', () => assert.equal(double(3), 6));\n");
    project.run("sh", &["-c", "../no-sockets git stdd prove --json"]).exits(0).by(&["three"]);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn without_sockets(project: Project) -> Project {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/support/no_sockets.c");
    project.run("cc", &["-o", "../no-sockets", source]).exits(0);
    project
}
