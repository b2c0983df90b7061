//! The hosts' settings as the release a9c2636 wrote them, in `tests/fixtures/a9c2636/agents/`.

use serde_json::json;

use super::install::settings;
use crate::support::Project;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/a9c2636/agents");
const CLAUDE: &str = ".claude/settings.json";
const FILES: [&str; 4] = [CLAUDE, ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json"];

fn wired_by_the_release() -> Project {
    let project = Project::shell().with("FIXTURES", FIXTURES);
    project.sh("cp -R \"$FIXTURES/.\" .");
    project
}

#[test]
fn doctor_names_them_and_a_plain_init_makes_them_what_it_would_write_today() {
    let (old, new) = (wired_by_the_release(), Project::shell());
    new.stdd(&["init", "--both", "--codex", "--gemini", "--statusline"]).exits(0);
    FILES.iter().fold(old.stdd(&["doctor"]), |it, name| it.says(&format!("{name} is outdated")));

    old.stdd(&["init"]).exits(0).says("approved them again");
    for name in FILES {
        assert_eq!(settings(&old, name), settings(&new, name), "{name}");
    }
    assert!(!old.exists(".claude/commands") && !old.exists(".github"));
    old.stdd(&["doctor"]).exits(0).never_says("outdated");
    old.stdd(&["init"]).exits(0).says("nothing to change");
}

#[test]
fn uninstall_removes_them_whole_before_and_after_the_upgrade() {
    for is_upgraded in [false, true] {
        let project = wired_by_the_release();
        if is_upgraded {
            project.stdd(&["init"]).exits(0);
        }
        project.stdd(&["uninstall"]).exits(0);
        assert_eq!(FILES.iter().find(|name| project.exists(name)), None);
    }
}

#[test]
fn the_upgrade_keeps_what_the_user_set_beside_our_hooks() {
    let project = wired_by_the_release();
    let mut edited = settings(&project, CLAUDE);
    let theirs = json!({"type": "command", "command": "lint"});
    edited["hooks"]["PostToolUse"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    edited["hooks"]["PreToolUse"][0]["matcher"] = json!("Bash|Edit");
    edited["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(90);
    edited["hooks"]["SessionEnd"][0]["hooks"][0]["command"] = json!("beep; git-stdd agent-hook claude");
    project.write(CLAUDE, format!("{edited:#}")).stdd(&["init"]).exits(0);

    let hooks = &settings(&project, CLAUDE)["hooks"];
    let matcher = &edited["hooks"]["PostToolUse"][0]["matcher"];
    assert_eq!(hooks["PostToolUse"][0], json!({"matcher": matcher, "hooks": [theirs]}));
    assert!(hooks["PostToolUse"][1].to_string().contains("Monitor|PowerShell"));
    assert!(hooks["PostToolUse"][1].to_string().contains(".venv"));
    assert_eq!(hooks["PreToolUse"][0]["matcher"], "Bash|Monitor|PowerShell|Edit");
    assert_eq!(hooks["Stop"][0]["hooks"][0]["timeout"], 90);
    assert_eq!(hooks["SessionEnd"], edited["hooks"]["SessionEnd"]);
}
