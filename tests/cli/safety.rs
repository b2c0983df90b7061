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
        let state = || project.run("ps", &["-o", "stat=", "-p", pid]).stdout;
        let is_gone =
            || rustix::process::test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_err();
        eventually("the child is gone", || is_gone() || state().contains('Z'));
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
fn no_child_survives_a_normal_end_even_in_a_session_of_its_own() {
    let project = busy();
    project
        .append("test.sh", SPAWN)
        .append("test.sh", &format!("perl -MPOSIX -e 'setsid; exec @ARGV' {SPAWN}sleep 0.5\n"))
        .proves("proven");
    children_are_gone(&project);
}

/// A server that shares nothing with the test: its session and variables are its own, and its parent has ended.
/// Only Linux lets us adopt such a process, so the tests that use it run only there.
#[cfg(target_os = "linux")]
const DETACH: &str =
    "(setsid env -i sh -c 'sleep 600 >&- & echo $!; exec >&-; wait' 2>&- &) | cat >> \"$OUTSIDE/pids\"\n";

#[test]
#[cfg(target_os = "linux")]
fn a_detached_server_ends_with_its_test_and_with_us() {
    let project = Project::shell();
    project.fix_shell().append("test.sh", DETACH).proves("proven");
    children_are_gone(&project);
    project.append("test.sh", "touch \"$OUTSIDE/waiting\"; sleep 600\n");
    let mut child = start(&project);
    eventually("the test runs", || project.exists("../waiting"));
    child.kill().unwrap();
    child.wait().unwrap();
    children_are_gone(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_that_the_users_git_starts_is_left_running() {
    let project = Project::shell();
    project.script("../filter", &format!("#!/bin/sh\n[ -e \"$OUTSIDE/pids\" ] || {DETACH}cat\n"));
    project.sh("git config filter.agent.clean \"'$OUTSIDE/filter'\"");
    project.write(".gitattributes", "double.sh filter=agent\n").fix_shell().proves("proven");
    let pid = project.read("../pids");
    let state = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap();
    kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert!(!state.contains(") Z "), "{state}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_that_ends_leaves_the_server_of_a_parallel_job_running() {
    let project = Project::shell();
    // The first mutant's test waits with its server until a third has started, and so the second has been ended.
    let script = format!(
        "grep -q 'a + b \\* 2 - 1$' sum.py && exit\necho >> \"$OUTSIDE/started\"\n\
         mkdir \"$OUTSIDE/first\" || exit 0\n{DETACH}\
         until [ $(wc -l < \"$OUTSIDE/started\") -ge 3 ]; do sleep 0.05; done\n\
         grep -q ') S ' /proc/$(cat \"$OUTSIDE/pids\")/stat && touch \"$OUTSIDE/alive\"\n"
    );
    project.write("test.sh", script).append(".stdd.toml", "timeout = 60\n").commit("test: serve");
    project.write("sum.py", "def f(a, b):\n    return a + b * 2 - 1\n");
    project.stdd(&["mutate", "--jobs", "2", "--max", "3"]).says("3 mutants");
    assert!(project.exists("../alive"));
    children_are_gone(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn a_test_that_kills_its_whole_group_leaves_no_server_and_is_no_pass() {
    let project = Project::shell();
    project
        .fix_shell()
        .append("test.sh", DETACH)
        .append("test.sh", "kill -s KILL 0\n")
        .proves("inconclusive");
    children_are_gone(&project);
}

#[test]
fn a_job_cannot_open_our_terminal() {
    let project = Project::shell();
    let ask = "if (: < /dev/tty); then echo open; else echo none; fi >> \"$OUTSIDE/terminal\"";
    project.append(".stdd.toml", &format!("setup = '{ask}'\nbuild = '{ask}'\n")).commit("build: ask");
    project.fix_shell().append("test.sh", &format!("{ask}\n"));
    let line = format!("{ask}; git stdd prove");
    let (bsd, gnu) = (["-q", "/dev/null", "sh", "-c", &line], ["-qec", &line, "/dev/null"]);
    project.run("script", if cfg!(target_os = "macos") { &bsd } else { &gnu }).exits(0);
    let answers = project.read("../terminal");
    let (ours, of_jobs) = answers.split_once('\n').unwrap();
    assert_eq!(ours, "open");
    assert!(of_jobs.lines().count() >= 3 && of_jobs.lines().all(|it| it == "none"), "{answers}");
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
    project.fix_shell().append("test.sh", "rm -rf .git\n").proves("proven");
    assert_eq!(project.read("../home/untracked"), "precious\n");
}
