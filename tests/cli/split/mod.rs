//! `git stdd split`.

mod absorbing;
mod grouping;
mod linters;
mod plans;
mod property;
mod ranges;
mod reach;
mod safety;
mod verifying;

use std::process::Stdio;

use serde_json::Value;

use crate::support::{BINARY, Output, Project, eventually};

impl Project {
    fn split(&self, options: &[&str]) -> Output {
        self.stdd(&[&["split", "--json"], options].concat())
    }

    /// The subjects since `base`, oldest first.
    fn subjects(&self) -> Vec<String> {
        self.git(&["log", "--reverse", "--format=%s", "base..HEAD"]).lines().map(str::to_owned).collect()
    }

    fn message(&self, commit: &str) -> String {
        self.git(&["log", "-1", "--format=%B", commit])
    }

    /// Where the branch is, what is staged, and what the working files differ by.
    fn standing(&self) -> String {
        self.sh("git rev-parse HEAD; git ls-files --stage; git diff; git status --porcelain")
    }

    fn start(&self) -> &Self {
        self.commit("start").git(&["tag", "--force", "base"]);
        self
    }
}

impl Output {
    /// Each commit as its subject, and the sorted files of its hunks.
    fn outline(&self) -> Vec<String> {
        let json = self.json();
        let all = |key: &str| json[key].as_array().unwrap().iter();
        let path =
            |id: &Value| all("hunks").find(|hunk| hunk["id"] == *id).unwrap()["path"].as_str().unwrap();
        let line = |commit: &Value| {
            let paths: std::collections::BTreeSet<&str> =
                commit["hunks"].as_array().unwrap().iter().map(path).collect();
            let subject = commit["message"].as_str().unwrap().lines().next().unwrap();
            format!("{subject} | {}", Vec::from_iter(paths).join(" "))
        };
        all("commits").map(line).collect()
    }
}

/// Two scripts that are both wrong, a runner for `tests/`, and uncommitted fixes with their tests.
fn two_fixes() -> Project {
    let project = Project::new();
    project.write(".stdd.toml", "[[suite]]\ncommand = \"sh run-tests.sh\"\n");
    project.write(
        "run-tests.sh",
        "echo run >> \"$OUTSIDE/runs\"\nfor it in tests/*.sh; do sh \"$it\" || exit 1; done\n",
    );
    project
        .write("tests/empty.sh", "true\n")
        .write("double.sh", "echo 3\n")
        .write("half.sh", "echo 0\n")
        .start();
    project.write("double.sh", "echo 4\n").write("tests/double.sh", "[ \"$(sh double.sh)\" = 4 ]\n");
    project.write("half.sh", "echo 1\n").write("tests/half.sh", "[ \"$(sh half.sh)\" = 1 ]\n");
    project
}

/// Starts `--apply`, and returns once `script` has begun to wait for `../go`.
fn paused_in(project: &Project, script: &str, options: &[&str]) -> std::process::Child {
    project.script(
        script,
        "#!/bin/sh\ntouch \"$OUTSIDE/waiting\"; until [ -e \"$OUTSIDE/go\" ]; do sleep 0.05; done\n",
    );
    let child = project
        .command(BINARY)
        .args(["split", "--apply"])
        .args(options)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("it waits", || project.exists("../waiting"));
    child
}
