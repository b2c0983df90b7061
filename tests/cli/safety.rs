//! The user's work is never touched, and no child outlives a run.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, Output, Project, eventually};

/// A stash, a branch, and staged, unstaged and untracked work.
fn busy() -> Project {
    let project = Project::shell();
    project.sh(
        "echo stashed >> double.sh; git stash -q; git branch side; echo staged > notes.md; git add notes.md",
    );
    project.append("notes.md", "unstaged\n").write("todo.md", "untracked\n").fix_shell();
    project
}

fn start(project: &Project) -> Child {
    project
        .command(BINARY)
        .args(["prove", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn children_are_gone(project: &Project) {
    let pids = project.read("../pids");
    assert!(!pids.is_empty());
    for pid in pids.lines() {
        let state = || std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let is_gone =
            || rustix::process::test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_err();
        eventually("the child is gone", || is_gone() || state().contains(") Z "));
    }
}

const SPAWN: &str = "sleep 600 & echo $! >> \"$OUTSIDE/pids\"\n";
const WAIT: &str = "if [ ! -e \"$OUTSIDE/go\" ]; then touch \"$OUTSIDE/waiting\"; wait; fi\n";

#[test]
fn a_run_leaves_everything_as_it_was_whatever_the_tests_do() {
    let project = busy();
    project.append("test.sh", "git add -A; echo litter > double.sh; rm notes.md\n");
    let before = project.fingerprint();
    project.proves("proven");
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn sigkill_in_mid_run_harms_nothing_and_the_next_run_works() {
    let project = busy();
    project.append("test.sh", SPAWN).append("test.sh", WAIT);
    let before = project.fingerprint();
    let mut child = start(&project);
    eventually("the test runs", || project.exists("../waiting"));
    child.kill().unwrap();
    child.wait().unwrap();
    children_are_gone(&project);
    assert_eq!(project.fingerprint(), before);
    project.write("../go", "").proves("proven");
}

#[test]
fn ctrl_c_ends_the_tests_and_gives_no_verdict() {
    let project = busy();
    project.append("test.sh", SPAWN).append("test.sh", WAIT);
    let child = start(&project);
    eventually("the test runs", || project.exists("../waiting"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Output::from(child.wait_with_output().unwrap()).exits(130).never_says("verdict");
    children_are_gone(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn no_child_survives_a_normal_end_even_in_a_session_of_its_own() {
    let project = busy();
    project
        .append("test.sh", SPAWN)
        .append("test.sh", &format!("setsid {SPAWN}sleep 0.1\n"))
        .proves("proven");
    children_are_gone(&project);
}

#[test]
fn no_child_survives_a_timeout() {
    let project = busy();
    project
        .append(".stdd.toml", "timeout = 1\n")
        .append("test.sh", "trap '' TERM\n")
        .append("test.sh", SPAWN);
    project.append("test.sh", WAIT).proves("inconclusive").says("timed out");
    children_are_gone(&project);
}

#[test]
fn two_runs_at_once_get_a_sandbox_each() {
    let project = busy();
    project.append("test.sh", "pwd >> \"$OUTSIDE/arrived\"; until [ $(sort -u \"$OUTSIDE/arrived\" | wc -l) = 2 ]; do sleep 0.05; done\n");
    project.append(".stdd.toml", "timeout = 60\n");
    let before = project.fingerprint();
    for child in [start(&project), start(&project)] {
        Output::from(child.wait_with_output().unwrap()).exits(0).says("\"proven\"");
    }
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn a_serial_suite_runs_one_at_a_time() {
    let project = busy();
    project.append(".stdd.toml", "serial = true\n");
    project.append("test.sh", "mkdir \"$OUTSIDE/port\" || exit 1; sleep 0.3; rmdir \"$OUTSIDE/port\"\n");
    for child in [start(&project), start(&project), start(&project)] {
        Output::from(child.wait_with_output().unwrap()).exits(0);
    }
}

#[test]
fn tests_in_a_hook_get_none_of_gits_variables() {
    let project = Project::shell();
    project.script(".git/hooks/pre-commit", "#!/bin/sh\ngit stdd prove --staged\n");
    project.git(&["worktree", "add", "-q", "../linked"]);
    let linked = project.at("../linked");
    linked.fix_shell().append(
        "test.sh",
        "mkdir fixture; cd fixture; git init -q; ! env | grep -E '^GIT_(DIR|INDEX|AUTHOR)'\n",
    );
    linked.run("git", &["commit", "-am", "fix"]).exits(0).says("proven");
    assert_eq!(linked.git(&["status", "--porcelain"]), "");
    assert_eq!(project.git(&["config", "core.bare"]), "false");
}

#[test]
fn tests_get_no_input_and_may_print_anything() {
    let project = Project::shell();
    project
        .append("test.sh", "cat; head -c 20000000 /dev/zero | tr '\\0' '\\377'; printf '\\0\\33['\n")
        .fix_shell();
    let mut child =
        project.command(BINARY).arg("prove").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    let output = Output::from(child.wait_with_output().unwrap()).exits(0);
    assert!(output.stdout.len() < 2000);
}

#[test]
fn a_sandbox_that_lost_its_link_never_acts_on_a_repository_around_it() {
    let project = Project::shell();
    project.sh("cd ../home; git init -q; echo precious > untracked");
    project.fix_shell().append("test.sh", "rm .git\n").proves("proven");
    assert_eq!(project.read("../home/untracked"), "precious\n");
}
