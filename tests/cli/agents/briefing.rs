//! The start of a session and of a turn.

use serde_json::json;

use super::Agent;
use crate::support::Project;

const RULES: &str = ".claude/rules/stdd/stdd.md";

#[test]
fn the_agent_hears_the_phase_and_the_open_tests() {
    let agent = Agent::new(Project::shell());
    agent.send("SessionStart", json!({})).remarks("phase: green").never_says("Claim only");
    Agent { host: "codex", ..agent.clone() }.send("SessionStart", json!({})).remarks("Claim only");
    agent.project.write("tests/test_a.py", "def test_a():\n    assert f()\n").commit("red: a");
    agent.is_prompted().remarks("phase: red").remarks("Open: tests/test_a.py::test_a");
}

#[test]
fn the_rules_mirror_follows_the_off_switch_and_spares_the_users_files() {
    let agent = Agent::new(Project::shell());
    let start = || agent.send("SessionStart", json!({})).exits(0);
    start();
    assert!(agent.project.read(RULES).contains("git stdd prove"));
    assert_eq!(agent.project.git(&["status", "--porcelain"]), "");
    agent.project.write(".stdd-off", "");
    start().is_silent();
    assert!(!agent.project.exists(".claude/rules/stdd"));

    agent.project.write(".claude/rules/stdd/mine.md", "mine");
    start();
    assert_eq!(agent.project.read(".claude/rules/stdd/mine.md"), "mine");
    agent
        .project
        .sh("rm -r .stdd-off .claude/rules; mkdir ../elsewhere; ln -s ../../elsewhere .claude/rules");
    start();
    assert!(!agent.project.exists("../elsewhere/stdd"));
}

#[test]
fn text_typed_into_the_rules_mirror_outlasts_a_new_session_and_the_off_switch() {
    let agent = Agent::new(Project::shell());
    let start = || agent.send("SessionStart", json!({})).exits(0);
    start();
    agent.project.append(RULES, "Ask legal.\n");
    for (script, has_rules) in [("true", true), ("touch .stdd-off", false), ("rm .stdd-off", true)] {
        agent.project.sh(script);
        start();
        let text = agent.project.read(RULES);
        assert_eq!((text.matches("Ask legal").count(), text.contains("git stdd prove")), (1, has_rules));
    }
}
