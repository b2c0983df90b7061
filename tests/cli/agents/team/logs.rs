use serde_json::{Value, json};

use super::{Agent, in_role};

fn logged(agent: &Agent) -> Vec<Value> {
    let text = agent.project.sh("cat .hats/logs/????-??-??.jsonl");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_debug_log_has_each_call_and_each_refusal() {
    let agent = in_role("developer");
    agent.asks_to_read("src/cart.ts").is_silent();
    assert!(!agent.project.exists(".hats/logs"));
    agent
        .project
        .write(".hats/debug", "")
        .write("../talk.jsonl", "{\"message\": {\"model\": \"spoken\"}}\n{}\n");
    let transcript = agent.project.outside.join("talk.jsonl");
    let input = json!({"pattern": "total", "path": "src"});
    agent
        .send("PreToolUse", json!({"tool_name": "Grep", "tool_input": input, "transcript_path": transcript}));
    agent.project.write(".hats/model", "named\r\n");
    agent.asks_to_read(".hats/qa/notes.md").exits(2);
    agent.asks_to_write(".hats/qa/notes.md", "").exits(2);

    let lines = logged(&agent);
    let fields =
        |index: usize, keys: &str| json!(keys.split(' ').map(|key| &lines[index][key]).collect::<Vec<_>>());
    assert_eq!(
        fields(0, "sid role tool pattern path model"),
        json!(["one", "developer", "Grep", "total", "src", "spoken"])
    );
    assert_eq!(fields(2, "event sid model"), json!(["read_block", null, "named"]));
    assert_eq!((lines.len(), &lines[4]["event"]), (5, &json!("write_block")));
    assert!(lines[2]["file"].as_str().unwrap().ends_with(".hats/qa/notes.md"));
}

#[test]
fn secrets_are_masked_in_both_logs() {
    let agent = in_role("developer");
    agent.project.write(".hats/debug", "");
    let forms = "figd_@ | sk-ant-@ | ghp_@ | github_pat_@ | xoxb-1-@ | AKIA@ | eyJhbGci.eyJzdWIi.@ | -H 'Authorization: Bearer @' \
        | DB_PASSWORD=@ | --token @ | '{\"api_key\": \"a @\"}' | postgres://me:@@db/x | AWS_SECRET_ACCESS_KEY='@' \
        | curl -u me:@ | mysql -p@";
    for form in forms.split(" | ") {
        let command = format!("tool {} .hats/qa/task-list.ts", form.replacen('@', "HUSH0123456789AB", 1));
        agent.ask("Bash", json!({"command": command, "description": command})).is_silent();
    }
    for log in [agent.project.sh("cat .hats/logs/*"), agent.project.read(".hats/bash-audit.jsonl")] {
        assert!(!log.contains("HUSH"), "{log}");
        assert_eq!(log.lines().filter(|line| line.contains("task-list.ts")).count(), 15, "{log}");
    }
}

#[test]
fn neither_log_holds_the_code_that_a_role_writes() {
    let qa = in_role("qa");
    qa.project.write(".hats/debug", "");
    qa.asks_to_run("cat > .hats/qa/a.ts <<'EOF' && node src/cart.ts\nexpect(a) === 4242\nEOF").is_silent();
    qa.asks_to_patch("*** Add File: .hats/qa/b.ts\n+expect(a) === 4242").is_silent();
    let logs = qa.project.sh("cat .hats/bash-audit.jsonl .hats/logs/*");
    assert!(logs.lines().count() == 3 && logs.contains("b.ts") && !logs.contains("=== 4242"), "{logs}");
}
