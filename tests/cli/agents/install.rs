//! `init`, `doctor` and `uninstall` for coding agents.

use serde_json::{Value, json};

use crate::support::Project;

pub(super) const ALL: [&str; 10] = [
    "init",
    "--both",
    "--codex",
    "--gemini",
    "--copilot",
    "--opencode",
    "--statusline",
    "--workflow",
    "spec",
    "--hook=git",
];
const CLAUDE: &str = ".claude/settings.json";
const THEIRS: &str = "\u{feff}{\r\n\t\"z\": 1.50,\r\n\t\"statusLine\": {\"type\": \"command\", \"command\": \"mine\"},\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"beep\"}]}]}\r\n}";

pub(super) fn settings(project: &Project, name: &str) -> Value {
    serde_json::from_str(project.read(name).trim_start_matches('\u{feff}')).unwrap()
}

fn with_their_settings() -> Project {
    let project = Project::shell();
    project.write(CLAUDE, THEIRS).write(".gemini/settings.json", "{\n  // dark\n  \"theme\": \"dark\"\n}\n");
    project.write(".cursor/commands/spec.md", "my own");
    project
}

#[test]
fn init_merges_can_be_repeated_and_is_undone_byte_for_byte() {
    let project = with_their_settings();
    let before = project.fingerprint();
    project.stdd(&[&ALL[..], &["--dry-run"]].concat()).exits(0).says("would write .codex/hooks.json");
    assert_eq!(project.fingerprint(), before);

    project.stdd(&ALL).exits(0).says("kept your .cursor/commands/spec.md").says("codex --add-dir");
    let merged = settings(&project, CLAUDE);
    assert_eq!(merged["hooks"]["Stop"][0]["hooks"][0]["command"], "beep");
    assert!(merged["hooks"]["Stop"][1].to_string().contains("agent-hook claude"));
    assert!(
        project.read(CLAUDE).starts_with("\u{feff}{\r\n\t\"z\": 1.50,")
            && project.read(".gemini/settings.json").contains("// dark")
    );
    assert_eq!(settings(&project, ".cursor/hooks.json")["version"], 1);
    assert!(project.read(".stdd.toml").starts_with("workflow = \"spec\"\n[[suite]]"));
    let gemini: toml::Table = toml::from_str(&project.read(".gemini/commands/stdd/tdd.toml")).unwrap();
    for path in [
        ".claude/commands/stdd/tdd.md",
        ".agents/skills/stdd-tdd/SKILL.md",
        ".cursor/commands/tdd.md",
        ".github/skills/stdd-tdd/SKILL.md",
        ".opencode/commands/stdd-tdd.md",
    ] {
        assert!(
            project.read(path).ends_with(gemini["prompt"].as_str().unwrap())
                && project.read(path).contains("red:"),
            "{path}"
        );
    }
    assert!(project.read(".cursor/rules/stdd.mdc").contains("alwaysApply: true\n---\n\nClaim only"));
    project.stdd(&ALL).exits(0).says("nothing to change");
    project
        .stdd(&["doctor"])
        .exits(0)
        .says("Codex is guarded")
        .says("Cursor is guarded")
        .says("Copilot CLI is guarded")
        .says("OpenCode is guarded")
        .never_says("outdated")
        .says("status line");

    project.stdd(&["uninstall"]).exits(0);
    assert_eq!(project.fingerprint(), before);
    assert!(!project.exists(".codex") && !project.exists(".agents") && !project.exists(".claude/rules"));
}

#[test]
fn uninstall_keeps_later_edits_and_brings_the_status_line_back() {
    let project = with_their_settings();
    project.stdd(&ALL).exits(0);
    project.replace(CLAUDE, "1.50", "2").append(".cursor/commands/tdd.md", "mine");
    project.stdd(&["init", "--claude", "--statusline", "--force"]).exits(0);
    project.stdd(&["uninstall"]).exits(0).says("kept .cursor/commands/tdd.md");
    let expected = json!({"z": 2, "statusLine": {"type": "command", "command": "mine"}, "hooks": {"Stop": [{"hooks": [{"command": "beep"}]}]}});
    assert_eq!(settings(&project, CLAUDE), expected);
}

#[test]
fn a_clone_without_our_records_can_uninstall_too() {
    let project = Project::shell();
    project.stdd(&ALL).exits(0);
    project.commit("chore: agents").git(&["clone", "-q", ".", "../clone"]);
    let clone = project.at("../clone");
    clone.stdd(&["uninstall"]).exits(0);
    assert_eq!(clone.sh("ls -A"), ".git\n.stdd.toml\ndouble.sh\ntest.sh");
}

#[test]
fn settings_that_do_not_parse_stop_init_before_it_writes() {
    for text in ["{\"a\": ", "[]", "{\"hooks\": 3}"] {
        let project = Project::shell();
        let before = project.write(CLAUDE, text).fingerprint();
        project.stdd(&ALL).exits(2).says("cannot edit .claude/settings.json");
        assert_eq!(project.fingerprint(), before);
    }
}

#[test]
fn codex_is_told_of_a_linked_worktrees_own_git_folder() {
    let project = Project::shell();
    project.git(&["worktree", "add", "-q", "../other"]);
    project
        .at("../other")
        .stdd(&["init", "--codex"])
        .says("/.git' --add-dir")
        .says("/.git/worktrees/other'\n");
}

#[test]
fn the_workflow_is_set_in_place() {
    let project = Project::new();
    project.write(".stdd.toml", "\u{feff}# ours\r\nworkflow = 'none' # for now\r\n");
    project.stdd(&["init", "--workflow", "spec"]).exits(0);
    assert_eq!(project.read(".stdd.toml"), "\u{feff}# ours\r\nworkflow = \"spec\" # for now\r\n");
    project.stdd(&["init", "--workflow", "spek"]).exits(2).says("spec");
}

#[test]
fn doctor_reports_hooks_that_would_not_fire() {
    let project = Project::shell();
    project.stdd(&ALL).exits(0);
    project.write(".claude/settings.local.json", "{\"disableAllHooks\": true}").replace(
        ".codex/hooks.json",
        "PreToolUse",
        "Never",
    );
    project.append(".cursor/hooks.json", "}");
    project
        .stdd(&["doctor"])
        .exits(1)
        .says("turn our hooks off")
        .says("Codex does not call us on PreToolUse")
        .says("Cursor cannot read");
}

#[test]
fn doctor_sees_our_hook_disabled_by_name() {
    let project = Project::shell();
    project.stdd(&ALL).exits(0);
    project.replace(".gemini/settings.json", "{", "{\"hooksConfig\": {\"disabled\": [\"git-stdd\"]},");
    project.stdd(&["doctor"]).exits(1).never_says("Gemini CLI is guarded");
}

#[test]
fn commands_that_the_user_built_round_ours_stay() {
    let project = Project::shell();
    let theirs = json!({
        "statusLine": {"type": "command", "command": "git stdd statusline | cut -c1-80"},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "beep; git-stdd agent-hook claude"}]}]},
    });
    project.write(CLAUDE, theirs.to_string()).stdd(&["uninstall"]).exits(0);
    project.stdd(&["init", "--claude", "--statusline", "--force"]).exits(0);
    project.append(CLAUDE, "\n").stdd(&["uninstall"]).exits(0);
    assert_eq!(settings(&project, CLAUDE), theirs);
}
