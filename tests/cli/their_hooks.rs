//! Whatever blocked a commit or a merge before `init` blocks it afterwards, and `uninstall` brings it back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::hooks::with_editor;
use crate::init::{commit, with_managers};
use crate::support::{Output, Project, tool};

/// Each of the project's checks refuses while `leaked.txt` is there.
const CHECK: &str = "test ! -e leaked.txt";

/// The same, but only under its own name and beside its own files.
const BY_NAME: &str = "#!/bin/sh\nname=${0##*/}\ncase $name in *.*) exit 0;; esac\n\
    find \"$(dirname \"$0\")/parts\" -type f | while read -r part; do sh \"$part\" || exit; done\n";

fn link_by_name(project: &Project, hook: &str) {
    project.script(".git/hooks/all", BY_NAME).write(".git/hooks/parts/leaks", CHECK);
    project.link(&format!(".git/hooks/{hook}"), "all");
}

/// The working files, the hooks and git's settings.
fn wiring(project: &Project) -> BTreeMap<PathBuf, (Vec<u8>, u32)> {
    let git = project.root.join(".git");
    let mut files = project.fingerprint();
    files.retain(|path, _| {
        !path.starts_with(&git) || path.starts_with(git.join("hooks")) || path.ends_with("config")
    });
    files
}

#[track_caller]
fn restores(project: &Project, before: &BTreeMap<PathBuf, (Vec<u8>, u32)>) {
    project.stdd(&["uninstall"]).exits(0);
    let now = wiring(project);
    let differing: Vec<_> =
        now.keys().chain(before.keys()).filter(|it| now.get(*it) != before.get(*it)).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

#[track_caller]
fn refuses_a_leak(project: &Project) {
    let output = commit(project.write("leaked.txt", ""), "docs: leak");
    project.git(&["rm", "-qf", "leaked.txt"]);
    output.exits(1).never_says("refused (");
}

/// Their check and ours both block, and an honest commit passes.
#[track_caller]
fn both_block(project: &Project) {
    commit(project, "ci: git-stdd").exits(0);
    refuses_a_leak(project);
    project.write("double.sh", "echo 0\n").git(&["add", "double.sh"]);
    with_editor(project, "commit", "git checkout HEAD double.sh", "feat: zero").exits(1).says("new-failure");
    project.git(&["reset", "-q", "--hard"]);
}

#[track_caller]
fn survives_init(project: &Project) {
    refuses_a_leak(project.commit("ci: hooks"));
    let before = wiring(project);
    project.stdd(&["init"]).exits(0);
    project.stdd(&["init"]).exits(0).says("nothing to change");
    both_block(project);
    restores(project, &before);
    refuses_a_leak(project);
}

#[test]
fn a_hook_keeps_its_name_its_neighbours_and_its_mode() {
    let perl = "#!/usr/bin/env perl\nuse FindBin qw($RealBin $RealScript);\n\
        exit(system('sh', \"$RealBin/../checks/$RealScript\") ? 1 : 0);\n";
    let two_languages =
        "#!/bin/sh\n'''exec' python3 \"$0\"\n'''\nimport os\nexit(os.path.exists('leaked.txt'))\n";
    let set_ups: [&dyn Fn(&Project); 5] = [
        &|it| link_by_name(it, "commit-msg"),
        &|it| _ = it.script(".git/hooks/pre-commit", perl).write(".git/checks/pre-commit", CHECK),
        &|it| {
            it.script("hooks/prepare-commit-msg", perl).write("checks/prepare-commit-msg", CHECK);
            it.git(&["config", "core.hooksPath", "hooks"]);
        },
        &|it| _ = it.script(".git/hooks/pre-commit", two_languages),
        &|it| {
            drop(
                it.script(".git/hooks/pre-commit", &format!("#!/bin/sh\n{CHECK}"))
                    .sh("chmod 700 .git/hooks/pre-commit"),
            )
        },
    ];
    for set_up in set_ups {
        let project = Project::shell();
        set_up(&project);
        survives_init(&project);
    }
}

#[test]
fn a_moved_hook_keeps_what_it_writes_and_outlives_an_edit_to_ours() {
    let project = Project::shell();
    project.script("hook", &format!("#!/bin/sh\necho ran >> \"$0.log\"\n{CHECK}\n"));
    project.link(".git/hooks/pre-commit", "../../hook").stdd(&["init"]).exits(0);
    commit(&project, "ci: git-stdd").exits(0);
    refuses_a_leak(&project);
    assert_eq!(project.read(".git/hooks/pre-commit.log"), "ran\nran\n");
    assert_eq!(project.sh("ls -d .git/hooks*"), ".git/hooks");
    project.append(".git/hooks/pre-commit", "echo mine\n").stdd(&["uninstall"]).exits(0);
    refuses_a_leak(&project);
    commit(&project, "ci: no git-stdd").exits(0).says("mine").never_says("git stdd");
}

#[test]
#[ignore = "needs husky: tests/run.sh"]
fn husky_scripts_still_block_however_they_end() {
    for (hook, script) in [
        ("pre-commit", format!("{CHECK} && true")),
        ("commit-msg", format!("{CHECK} && true # a comment\r\n")),
        ("commit-msg", format!("{CHECK} && cd .husky && shift\n")),
        ("commit-msg", format!("{CHECK} || false;exit\n")),
        ("commit-msg", format!("true &&exec {CHECK}\n")),
    ] {
        let project = with_managers();
        project.write(format!(".husky/{hook}"), script).sh("husky");
        survives_init(&project);
    }
    let project = with_managers();
    project.write(".husky/all", format!("case $0 in */commit-msg) {CHECK};; esac\n")).sh("husky");
    survives_init(project.link(".husky/pre-commit", "all").link(".husky/commit-msg", "all"));
}

#[test]
#[ignore = "needs husky: tests/run.sh"]
fn husky_8_scripts_still_block() {
    let project = with_managers().with("HUSKY_8", tool("node/node_modules/husky8/lib/bin.js"));
    project
        .sh(&format!("node \"$HUSKY_8\" install; node \"$HUSKY_8\" add .husky/pre-commit '{CHECK} && true'"));
    // Git ignores a script that cannot be run, and must go on doing so.
    survives_init(project.write(".husky/commit-msg", "#!/bin/sh\nexit 1\n"));
}

#[test]
#[ignore = "needs husky: tests/run.sh"]
fn husky_is_not_started_over_the_hooks_of_a_clone() {
    let project = with_managers();
    link_by_name(project.write(".husky/pre-commit", "true\n"), "pre-commit");
    survives_init(&project);
}

const LEFTHOOK: &str = "pre-commit:\n  commands:\n    mine:\n      run: echo mine\n";

#[test]
#[ignore = "needs lefthook: tests/run.sh"]
fn lefthook_moves_no_hook_of_the_clone_or_of_a_teammate() {
    let project = with_managers();
    project.write("lefthook.yml", LEFTHOOK).sh("lefthook install");
    link_by_name(&project, "commit-msg");
    survives_init(&project);

    project.stdd(&["init"]).exits(0);
    project.commit("ci: git-stdd").sh("git clone -q . ../teammate");
    let teammate = project.at("../teammate");
    link_by_name(&teammate, "commit-msg");
    teammate.sh("lefthook install");
    refuses_a_leak(&teammate);
}

#[test]
#[ignore = "needs lefthook: tests/run.sh"]
fn a_hook_that_the_clone_has_put_in_lefthooks_place_stays_there() {
    let project = with_managers();
    let settings = ["commit-msg", "pre-push"].map(|hook| LEFTHOOK.replace("pre-commit", hook)).concat();
    project.write("lefthook.yml", settings + LEFTHOOK).sh("lefthook install; rm .git/hooks/commit-msg");
    link_by_name(project.script(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n"), "commit-msg");
    survives_init(&project);
    assert_eq!(project.read(".git/hooks/pre-push"), "#!/bin/sh\nexit 1\n");
}

#[test]
#[ignore = "needs lefthook: tests/run.sh"]
fn the_gate_notices_when_lefthook_takes_over_commit_msg() {
    let project = with_managers();
    project.write("lefthook.yml", LEFTHOOK).stdd(&["init"]).exits(0);
    project.append("lefthook.yml", &format!("commit-msg:\n  commands:\n    leaks:\n      run: {CHECK}\n"));
    project.sh("lefthook install");
    commit(&project, "ci: more").exits(1).says("moved our commit-msg hook aside");
    project.stdd(&["init"]).exits(0);
    both_block(&project);
}

fn pre_commit_settings() -> String {
    format!(
        "repos:\n- repo: local\n  hooks:\n  - {{id: mine, name: mine, language: system, always_run: true, \
         pass_filenames: false, entry: {CHECK}}}\n"
    )
}

fn merge(project: &Project, file: &str) -> Output {
    project.git(&["checkout", "-qB", "side"]);
    project.write(file, "").commit("docs: side").git(&["checkout", "-q", "main"]);
    let output = project.run("git", &["merge", "--no-ff", "--no-edit", "side"]);
    project.git(&["reset", "-q", "--hard"]);
    output
}

#[test]
#[ignore = "needs pre-commit and prek: tests/run.sh"]
fn pre_commit_keeps_its_stages_whatever_files_it_hides() {
    for (program, filter) in [("pre-commit", "files: \\.py$\n"), ("prek", "exclude: ^\\.git/\n")] {
        let project = with_managers();
        project.write(".pre-commit-config.yaml", filter.to_owned() + &pre_commit_settings());
        project.sh(&format!("{program} install -t pre-merge-commit -t commit-msg -t prepare-commit-msg"));
        project.stdd(&["init"]).exits(0);
        both_block(project.commit("ci: hooks"));
        project.git(&["commit", "-qn", "--allow-empty", "-m", "red: not the message of the merge"]);
        merge(&project, "notes.md").exits(0).says("git stdd commit-msg: ok");
        project.sh("rm .git/hooks/commit-msg .git/hooks/prepare-commit-msg");
        merge(&project, "leaked.txt").exits(1);
    }
}

#[test]
#[ignore = "needs pre-commit: tests/run.sh"]
fn pre_commit_renames_no_hook_of_the_clone() {
    let project = with_managers();
    link_by_name(project.write(".pre-commit-config.yaml", "repos: []\n"), "commit-msg");
    survives_init(&project);
}

/// Does what the `init` of a9c2636 did: writes its files, runs the manager, and records the hooks that it adds.
fn wire_as_a9c2636(project: &Project, manager: &str, install: &str) {
    let path = format!("{}/tests/fixtures/a9c2636/hooks/{manager}.json", env!("CARGO_MANIFEST_DIR"));
    let files: BTreeMap<String, String> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    for (name, text) in &files {
        if text.starts_with("#!") {
            project.script(name, text)
        } else {
            project.write(name, text)
        };
    }
    let hooks = ["pre-commit", "commit-msg", "pre-merge-commit"].map(|hook| format!(".git/hooks/{hook}"));
    let absent: Vec<&String> = hooks.iter().filter(|hook| !project.exists(hook)).collect();
    project.sh(install);
    let mut journal: Value = serde_json::from_str(&project.read(".git/stdd/installed.json")).unwrap();
    for hook in absent.into_iter().filter(|hook| project.exists(hook)) {
        let sha256 = hex::encode(Sha256::digest(project.read(hook)));
        journal["data"][hook] = json!({"before": null, "sha256": sha256});
    }
    project.write(".git/stdd/installed.json", journal.to_string());
}

#[test]
#[ignore = "needs husky, lefthook and pre-commit: tests/run.sh"]
fn what_a9c2636_wired_is_removed_exactly_or_mended() {
    let managers = ["git", "husky", "lefthook", "pre-commit"];
    for (manager, is_mended) in managers.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let project = with_managers();
        project.write(".gitignore", ".stdd-off\n");
        let install = match manager {
            "git" => {
                link_by_name(&project, "pre-commit");
                ":"
            }
            "husky" => {
                project.write(".husky/pre-commit", format!("{CHECK} && true\n")).sh("husky");
                ":"
            }
            "lefthook" => {
                link_by_name(project.write("lefthook.yml", LEFTHOOK), "commit-msg");
                "lefthook install"
            }
            _ => {
                link_by_name(project.write(".pre-commit-config.yaml", pre_commit_settings()), "commit-msg");
                project.sh("pre-commit install -t pre-commit -t pre-merge-commit");
                "pre-commit install -t pre-commit -t commit-msg -t pre-merge-commit"
            }
        };
        let before = wiring(&project);
        if manager == "git" {
            project.sh("mv .git/hooks/pre-commit .git/hooks/pre-commit.before-stdd");
        }
        wire_as_a9c2636(&project, manager, install);
        if is_mended {
            project.stdd(&["doctor"]).exits(0).says("run `git stdd init` again");
            project.stdd(&["init"]).exits(0).never_says("kept your edits");
            let old_notices =
                project.run("grep", &["-r", "has not been run", ".", "--exclude=installed.json"]);
            old_notices.exits(1);
            both_block(&project);
            merge(&project, "leaked.txt").exits(i32::from(["lefthook", "pre-commit"].contains(&manager)));
            project.sh("git rm -q --ignore-unmatch leaked.txt");
            assert!(!project.read(".pre-commit-config.yaml").contains("default_stages"));
        }
        restores(&project, &before);
    }
}

#[test]
fn a_command_added_under_our_key_keeps_the_key() {
    let project = Project::shell();
    wire_as_a9c2636(&project, "lefthook", ":");
    let command = "    leaks:\n      run: ./leaks\n";
    project.append("lefthook.yml", command).stdd(&["uninstall"]).exits(0);
    assert_eq!(project.read("lefthook.yml"), format!("{LEFTHOOK}pre-merge-commit:\n  commands:\n{command}"));
}
