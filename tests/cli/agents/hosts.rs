//! Each host's own names and answers. `tests/hosts/` drives the real clients.

use serde_json::{Value, json};

use super::frozen::after_a_red;
use super::{Agent, TESTS};
use crate::support::Project;

fn with_passing_test(host: &'static str) -> Agent {
    let agent = Agent::new(Project::shell());
    agent.appends("test.sh", "true\n");
    agent.project.write("src/keep", "");
    Agent { host, ..agent }
}

#[test]
fn gemini_gives_relative_paths_and_hears_a_remark_after_the_edit() {
    let agent = with_passing_test("gemini");
    let send =
        |event, tool: &str, input: &Value| agent.send(event, json!({"tool_name": tool, "tool_input": input}));
    send("BeforeTool", "write_file", &json!({"file_path": ".stdd-off", "content": ""}))
        .refuses("turns the gates off");
    send("BeforeTool", "run_shell_command", &json!({"command": "touch ../.stdd-off", "dir_path": "src"}))
        .refuses(".stdd-off");
    send("BeforeTool", "read_file", &json!({"file_path": ".stdd.toml"})).is_silent();
    let edit =
        json!({"file_path": "double.sh", "old_string": "+", "new_string": "*", "instruction": "double"});
    send("BeforeTool", "replace", &edit).is_silent();
    send("AfterTool", "replace", &edit).remarks("not a gate");
    agent.send("SessionStart", json!({})).is_silent();
    agent
        .send("BeforeAgent", json!({"prompt": "go"}))
        .remarks("phase: green")
        .remarks("Claim only")
        .never_says("not a gate");
    agent.project.write("double.sh", "exit 1\n");
    agent.send("AfterAgent", json!({"prompt_response": "done"})).refuses("not finished");
}

#[test]
fn cursor_always_gets_an_answer() {
    let agent = with_passing_test("cursor");
    let send_as = |host, event: &str, mut fields: Value| {
        let common = json!({"hook_event_name": event, "conversation_id": "one", "cursor_version": "3.0", "workspace_roots": [agent.project.root]});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        Agent { host, ..Agent::in_place(agent.project.at("..")) }.feed(fields.to_string())
    };
    let send = |event, fields| send_as("cursor", event, fields);
    let tool = |name: &str, input| json!({"tool_name": name, "tool_input": input, "tool_use_id": "1"});
    for (event, fields) in [
        ("preToolUse", tool("Write", json!({"path": ".stdd-off", "contents": ""}))),
        ("preToolUse", tool("Delete", json!({"file_path": ".stdd.toml"}))),
        ("preToolUse", tool("Shell", json!({"command": "rm ../.stdd.toml", "working_directory": "src"}))),
        (
            "preToolUse",
            tool("ApplyPatch", json!("*** Begin Patch\n*** Delete File: .stdd.toml\n*** End Patch")),
        ),
        ("beforeShellExecution", json!({"command": "git commit -n"})),
    ] {
        let answer = send(event, fields).exits(2);
        assert_eq!(answer.json()["permission"], "deny");
        assert_eq!(answer.json()["agent_message"], answer.stderr.trim_end());
    }
    let edit = tool("StrReplace", json!({"path": "double.sh", "old_string": "+", "new_string": "*"}));
    // It runs the hooks in Claude's settings too.
    for host in ["cursor", "claude"] {
        assert_eq!(send_as(host, "preToolUse", edit.clone()).exits(0).json(), json!({"permission": "allow"}));
    }
    assert_eq!(agent.ledger()["red"], json!({"not-a-gate": 1}));
    assert!(send("postToolUse", edit).json()["additional_context"].to_string().contains("not a gate"));
    assert_eq!(send("preToolUse", tool("MCP:x", json!({}))).json(), json!({"permission": "allow"}));
    assert_eq!(send("beforeSubmitPrompt", json!({"prompt": "go"})).json(), json!({"continue": true}));
    assert!(send("sessionStart", json!({})).json()["additional_context"].to_string().contains("phase"));
    agent.project.write("double.sh", "exit 1\n");
    assert_eq!(send("stop", json!({"status": "aborted"})).json(), json!({}));
    assert!(
        send("stop", json!({"status": "completed"})).exits(0).json()["followup_message"]
            .to_string()
            .contains("not finished")
    );
}

/// Sends an event as Copilot does, to the hook that is wired for `agent.host`.
fn from_copilot(agent: &Agent, event: &str, mut fields: Value) -> Value {
    let project =
        agent.project.clone().with("COPILOT_CLI", "1").with("CLAUDE_PROJECT_DIR", &agent.project.root);
    fields["timestamp"] = json!("2026-01-05T09:00:00Z");
    let answer = Agent { project, ..agent.clone() }.send(event, fields).exits(0);
    if answer.stdout.is_empty() { Value::Null } else { answer.json() }
}

fn patch_of_the_frozen_test() -> String {
    let line = "def test_rate():";
    format!("*** Begin Patch\n*** Update File: {TESTS}\n@@\n-{line}\n+def rate_test():\n*** End Patch\n")
}

#[test]
fn copilots_fields_are_read_and_its_refusals_are_json() {
    let agent = after_a_red(&[]);
    let note = "*** Begin Patch\n*** Add File: notes.md\n+hello\n*** End Patch\n";
    for host in ["claude", "copilot"] {
        let ask = |tool: &str, input: Value| {
            let agent = Agent { host, ..agent.clone() };
            from_copilot(&agent, "PreToolUse", json!({"tool_name": tool, "tool_input": input}))
        };
        for (tool, input) in [
            ("Write", json!({"path": "notes.md", "file_text": "hello\n"})),
            ("Edit", json!({"path": TESTS, "old_str": "assert 5", "new_str": "assert 6"})),
            ("Edit", json!({"path": "shop.py", "old_str": "9"})),
            ("Edit", json!({"command": "view", "path": TESTS})),
            ("Edit", json!(note)),
            ("Edit", json!({"input": note})),
        ] {
            assert_eq!(ask(tool, input.clone()), Value::Null, "{input}");
        }
        for (tool, input) in [
            ("Write", json!({"path": TESTS, "file_text": ""})),
            ("Edit", json!({"path": TESTS, "old_str": "== seven()", "new_str": "== 19"})),
            ("Edit", json!({"path": TESTS, "old_str": " == seven()"})),
            ("Edit", json!(patch_of_the_frozen_test())),
        ] {
            let answer = ask(tool, input);
            assert_eq!(answer["permissionDecision"], "deny");
            assert!(answer["permissionDecisionReason"].to_string().contains("frozen"), "{answer}");
        }
    }
}

#[test]
fn copilot_is_answered_once_where_claude_is_wired_too() {
    let agent = Agent::new(Project::shell());
    let ask = |host| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": "git commit -n"}});
        from_copilot(&Agent { host, ..agent.clone() }, "PreToolUse", call)["permissionDecision"].take()
    };
    agent.project.stdd(&["init", "--claude", "--copilot"]).exits(0);
    assert_eq!([ask("claude"), ask("copilot")], [Value::Null, json!("deny")]);
    // Claude Code, started from Copilot's shell, is still itself.
    let inside = Agent { project: agent.project.clone().with("COPILOT_CLI", "1"), ..agent.clone() };
    inside.asks_to_run("git commit -n").refuses("--no-verify");
    agent
        .asks_to_write(".github/copilot/settings.json", "{\"disableAllHooks\": true}")
        .refuses("wires this guard");
    agent.asks_to_run("rm -r .github").refuses("wires this guard");

    agent.project.replace(".github/hooks/git-stdd.json", "{", "{\"disableAllHooks\": true,");
    assert_eq!(ask("claude"), "deny");
}

#[test]
fn opencodes_fields_are_read_and_its_plugin_is_protected() {
    let agent = Agent { host: "opencode", ..after_a_red(&[]) };
    agent.project.stdd(&["init", "--opencode"]).exits(0);
    let edit = |old: &str| json!({"filePath": TESTS, "oldString": old, "newString": "assert 6"});
    assert_eq!(agent.ask("edit", edit("assert 5")).exits(0).json(), json!({}));
    for (tool, input, reason) in [
        ("edit", edit("assert rate()"), "frozen"),
        ("apply_patch", json!({"patchText": patch_of_the_frozen_test()}), "frozen"),
        ("bash", json!({"command": "rm test_shop.py", "workdir": "tests"}), "frozen"),
        ("write", json!({"filePath": ".opencode/plugins/git-stdd.js", "content": ""}), "wires this guard"),
        ("bash", json!({"command": "rm -r .opencode"}), "wires this guard"),
    ] {
        let answer = agent.ask(tool, input).exits(0).json();
        assert!(answer["refusal"].to_string().contains(reason), "{tool}: {answer}");
    }
}
