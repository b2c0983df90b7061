//! Killed at any write, we leave the user's work whole, and the same command then finishes the job.
//!
//! The killing uses `ptrace` and `LD_PRELOAD`, as Linux and its C library have them.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod harness;

use serde_json::json;

use self::harness::Ordeal;
use crate::support::Project;

const TEST: &str = "def test_tip():\n    assert tip(1) == 2\n";

#[test]
fn prove() {
    let project = Project::shell();
    project.fix_shell();
    Ordeal::of("git-stdd prove", "git worktree list | wc -l").run(&project, 0);
}

#[test]
fn gate() {
    let project = Project::shell();
    project.fix_shell().proves("proven");
    project.write("double.sh", "echo 0\n").sh("git add .");
    Ordeal::of("git-stdd gate", "git-stdd status").run(&project, 1);
}

#[test]
fn lock_and_unlock() {
    let project = Project::new();
    project.write("tests/test_tip.py", TEST).commit("start");
    Ordeal::of("git-stdd lock tests/test_tip.py", "git-stdd verify").run(&project, 0);
    project.commit("test: lock");
    Ordeal::of("git-stdd unlock tests/test_tip.py --reason wrong", "git-stdd verify").run(&project, 0);
}

#[test]
fn the_pipelines_lock() {
    let project = Project::new();
    project.write("tests/test_tip.py", TEST).commit("start");
    Ordeal::of("git-damascus test-lock lock --task T001", "git-damascus test-lock verify").run(&project, 0);
}

#[test]
fn init_and_uninstall() {
    let project = Project::shell();
    project.write(".gitignore", "/target").write(".claude/settings.json", "{\"model\": \"any\"}\n");
    project.script(".git/hooks/pre-commit", "#!/bin/sh\necho theirs\n");
    project.script(".git/hooks/commit-msg", "#!/usr/bin/env perl\nexit 0;\n");
    // A hook that is no shell script is moved aside before ours takes its place.
    let unsettled = &["hooks/commit-msg"];
    Ordeal { unsettled, ..Ordeal::of("git-stdd init --claude", "git-stdd uninstall") }.run(&project, 0);
    Ordeal::of("git-stdd uninstall", "git-stdd uninstall").run(&project, 0);
}

#[test]
fn split_and_its_undo() {
    let project = Project::shell();
    project.fix_shell().proves("proven");
    // The index is then like neither the old commit nor the new one, so only the kept copy can bring it back.
    project.git(&["add", "double.sh"]);
    let unsettled = &["index.lock"];
    Ordeal { unsettled, ..Ordeal::of("git-stdd split --apply", "git-stdd split --undo") }.run(&project, 0);
    Ordeal { unsettled, ..Ordeal::of("git-stdd split --undo", "git show :double.sh") }.run(&project, 0);
}

#[test]
fn splitting_a_range_and_absorbing() {
    let project = Project::shell();
    project.fix_shell().write("a.md", "One\n").commit("wip");
    let unsettled = &["index.lock"];
    let ordeal = |command, sequel| Ordeal { unsettled, ..Ordeal::of(command, sequel) }.run(&project, 0);
    project.git(&["tag", "base", "HEAD~"]);
    project.write("a.md", "Two\n").git(&["add", "a.md"]);
    ordeal("git-stdd split base..HEAD --apply", "git-stdd split --undo");
    ordeal("git-stdd split --absorb base..HEAD --apply", "git-stdd split --undo");
    ordeal("git-stdd split --undo", "git show :a.md HEAD:a.md");
}

#[test]
fn the_agent_hook_and_the_ledger() {
    let project = Project::shell();
    project.stdd(&["init"]).exits(0);
    project.commit("chore: set up");
    let event = |name: &str| {
        let event = json!({"session_id": "one", "cwd": project.root, "hook_event_name": name});
        project.write("../event.json", event.to_string());
    };
    let hook = "git-stdd agent-hook claude < ../event.json";
    event("UserPromptSubmit");
    Ordeal::of(hook, "git-stdd judge list").run(&project, 0);
    project.write("double.sh", "echo 0\n");
    event("Stop");
    for _ in 0..2 {
        project.run("sh", &["-c", hook]).exits(2);
    }
    Ordeal::of(hook, "git-stdd judge gates | grep '1 unproven'; git-stdd judge list | grep -c unproven")
        .run(&project, 0);
}

#[test]
fn roles_tasks_and_channels() {
    let project = Project::new();
    project.write(".hats/shared/qa2dev.md", "# QA\n\n## [1] 2026-01-01T10:00 -- QA\n\nfirst\n");
    project.write(".hats/role", "manager\n").write("../body", "second\n").commit("start");
    Ordeal::of("git-stdd task new Totals", "git-stdd task next").run(&project, 0);
    Ordeal::of("git-stdd task status 1 blocked", "git-stdd task next").run(&project, 0);
    // A log is made before its first line is added.
    Ordeal { unsettled: &["role-history"], ..Ordeal::of("git-stdd role qa", "git-stdd role | head -1") }
        .run(&project, 0);
    let unread = "git-stdd channel unread developer | wc -l";
    // The old entries move into the folder, and are listed, before the new one is added.
    Ordeal { unsettled: &["INDEX.md"], ..Ordeal::of("git-stdd channel append qa2dev QA < ../body", unread) }
        .run(&project, 0);
    Ordeal::of("git-stdd channel unread developer --mark", unread).run(&project, 0);
}

#[test]
fn the_log_of_a_phase() {
    let project = Project::shell();
    let task = "<task type=\"auto\">\n<n>Double</n>\n<files>double.sh, test.sh</files>\n</task>\n";
    project
        .write(".planning/STATE.md", "# State\n")
        .write(".planning/ROADMAP.md", "## Phase 1: Tax — `pending`\n");
    project.write(".planning/phases/01-tax/01-01-PLAN.md", task).commit("docs: plan");
    project.fix_shell().commit("fix(01-01): double").proves("proven");
    project.write(".planning/execution-log.jsonl", r#"{"phase": 1, "plan": 1, "task": 1, "status": "fail"}"#);
    // Its trials are stored as those of `prove` are.
    Ordeal {
        within: ".planning",
        ..Ordeal::of("git-stdd phases post-task 1 1 1 pass", "git-stdd phases progress | head -1")
    }
    .run(&project, 0);
}

#[test]
fn a_document_is_synced_before_its_folders_and_derived_state_is_not() {
    let project = Project::shell();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/killed/syncs.c");
    project.run("cc", &["-shared", "-fPIC", source, "-o", "../syncs.so"]).exits(0);
    let watched = project.clone().with("LD_PRELOAD", project.outside.join("syncs.so"));
    let synced = |arguments: &[&str]| {
        watched.stdd(arguments).exits(0).stderr.replace(project.root.to_str().unwrap(), ".")
    };
    project.fix_shell();
    assert_eq!(synced(&["prove"]), "");
    assert_eq!(synced(&["spec", "new", "tax"]), "./docs/specs/.stdd-draft\n./docs/specs\n./docs\n.\n");
}
