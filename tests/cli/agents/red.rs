//! The red gate.

use serde_json::json;

use super::{Agent, FAILING, PASSING, TESTS, call, finish};
use crate::support::{Project, Shop};

#[test]
#[ignore = "needs pytest"]
fn a_test_that_fails_on_behaviour_lets_the_code_be_written() {
    let agent = Agent::in_shop("strict");
    agent.appends(TESTS, FAILING).is_silent();
    let before = agent.project.fingerprint();
    agent.asks_to_fix().is_silent();
    assert_eq!(agent.project.fingerprint(), before);
    agent.replaces("shop.py", "19", "7").is_silent();
    // It passes now, and has been seen to fail.
    agent.asks_to_edit("shop.py", "7", "3 + 4").is_silent();
    assert_eq!(agent.ledger()["red"], json!({"real-red": 1}));
    agent.project.stdd(&["judge", "list"]).says("real-red: tests/test_shop.py::test_rate");

    agent.appends(TESTS, "\ndef test_again():\n    assert rate() == 7\n");
    agent.asks_to_edit("shop.py", "7", "3 + 4").refuses("test_again passes").never_says("test_rate");
}

#[test]
#[ignore = "needs pytest"]
fn a_passing_test_holds_the_code_back_in_strict_mode_until_it_is_committed() {
    let agent = Agent::in_shop("strict");
    agent.appends(TESTS, PASSING).is_silent();
    for _ in 0..2 {
        agent.asks_to_fix().refuses("not a gate").refuses("`test:`");
    }
    agent.gets(2, "sed -i s/19/7/ shop.py\n rm shop.py\n echo 'x = 1' > new.py");
    agent.gets(
        0,
        "pytest > out.log\n echo x > README.md\n echo '# note' >> shop.py\n echo 'x = 1' > .venv/a.py",
    );
    assert_eq!(agent.ledger()["red"], json!({"not-a-gate": 1}));
    agent.project.sh("git commit -qam 'test: the rate is 19'");
    agent.asks_to_fix().is_silent();
}

#[test]
#[ignore = "needs pytest"]
fn a_passing_test_is_remarked_on_once_in_advisory_mode() {
    let agent = Agent::in_shop("advisory");
    agent.asks_to_run(&format!("cat >> {TESTS} <<'EOF'{PASSING}EOF")).is_silent();
    agent.project.append(TESTS, PASSING);
    let delivery = agent.payload(
        "PreToolUse",
        call("Edit", json!({"file_path": "shop.py", "old_string": "19", "new_string": "7"})),
    );
    let deliveries = [(); 2].map(|()| agent.start_with(delivery.as_bytes())).map(finish);
    for answer in deliveries.into_iter().chain([agent.feed(&delivery)]) {
        answer.remarks("not a gate");
    }
    assert_eq!(agent.project.read(".git/stdd/judge/gates.jsonl").lines().count(), 1);
    agent.asks_to_fix().is_silent();
}

#[test]
#[ignore = "needs pytest"]
fn a_broken_test_names_its_stub_and_is_replayed_after_it() {
    let agent = Agent::in_shop("strict");
    agent.appends(TESTS, "\ndef test_tax():\n    assert shop.tax() == 3\n");
    agent
        .asks_to_edit("shop.py", "def fee", "def tax():\n    return 0\n\ndef fee")
        .remarks("a stub for `tax`");
    agent.project.append("shop.py", "\ndef tax():\n    return 0\n");
    agent.asks_to_edit("shop.py", "return 0", "return 3").is_silent();
    assert_eq!(agent.ledger()["red"], json!({"weak-red": 1, "real-red": 1}));

    agent.project.replace("shop.py", "return 0", "return 3");
    agent.appends(TESTS, "\ndef test_toll():\n    assert shop.toll() == 2\n");
    agent.appends("shop.py", "\ndef toll():\n    return 2\n");
    agent.asks_to_fix().remarks("never seen to fail");
}

#[test]
#[ignore = "needs pytest"]
fn only_the_agent_that_edited_a_test_waits_for_it() {
    let agent = Agent::in_shop("strict");
    agent.project.append(TESTS, "\ndef test_of_the_user():\n    assert fee() > 0\n");
    agent.replaces(TESTS, "import shop", "import os\nimport shop");
    agent.asks_to_fix().is_silent();

    let helper = Agent { subagent: Some("helper"), ..agent.clone() };
    helper.appends(TESTS, PASSING);
    for other in [
        &agent,
        &Agent { session: "two", ..agent.clone() },
        &Agent { subagent: Some("other"), ..agent.clone() },
    ] {
        other.asks_to_fix().is_silent();
    }
    helper.asks_to_fix().refuses("not a gate");
    helper.send("SubagentStop", json!({})).is_silent();
    agent.asks_to_fix().refuses("test_rate passes");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_comes_with_its_code_is_replayed_without_it() {
    let agent = Agent::in_shop("strict");
    let patch = |value| {
        format!(
            "*** Update File: shop.py\n-    return 19\n+    return 7\n*** Add File: tests/test_new.py\n+import shop\n+def test_new():\n+    assert shop.rate() {value}"
        )
    };
    agent.asks_to_patch(&patch("> 0")).refuses("not a gate");
    agent.asks_to_patch(&patch("== 7")).is_silent();
    assert_eq!(agent.ledger()["red"], json!({"not-a-gate": 1, "real-red": 1}));
}

#[test]
fn inline_rust_tests_are_told_from_the_code_around_them() {
    let project = Shop::rust().project;
    project
        .write("src/lib.rs", "pub fn rate() -> u32 { 19 }\n#[cfg(test)]\nmod tests {\n}\n")
        .sh("rm src/tests.rs");
    let agent = Agent::new(project);
    agent
        .replaces("src/lib.rs", "tests {", "tests {\n#[test]\nfn rates() { assert_eq!(super::rate(), 19); }")
        .is_silent();
    agent.asks_to_edit("src/lib.rs", "{ 19 }", "{ 7 }").refuses("tests::rates passes");
    agent.replaces("src/lib.rs", "(), 19", "(), 7").is_silent();
    agent.asks_to_edit("src/lib.rs", "{ 19 }", "{ 7 }").is_silent();
    assert_eq!(agent.ledger()["red"], json!({"not-a-gate": 1, "real-red": 1}));
}

fn with_a_passing_test(project: Project, settings: &str) -> Agent {
    project.write(".stdd.toml", format!("mode = \"strict\"\n{settings}\n{}", project.read(".stdd.toml")));
    let agent = Agent::new(project);
    agent.appends("test.sh", "touch \"$OUTSIDE/ran\"\n");
    agent
}

#[test]
fn no_test_runs_when_the_gate_is_off_or_the_clone_is_not_set_up() {
    let edit = |agent: &Agent| agent.asks_to_edit("double.sh", "+", "*");
    let agent = with_a_passing_test(Project::shell(), "");
    agent.project.write(".planning/config.json", "{\"gates\": {\"enabled\": true}}");
    edit(&Agent::in_place(agent.project.clone().with("JUDGE_GATES", "0"))).is_silent();
    agent.project.write(".planning/config.json", "{\"gates\": {\"enabled\": false}}");
    edit(&agent).is_silent();
    agent.project.sh("rm -r .planning; mv .git/git-stdd-hook ..");
    edit(&agent).is_silent();
    agent.stops().is_silent();
    agent.is_prompted().remarks("git stdd init");
    assert!(!agent.project.exists("../ran"));
    agent.project.sh("mv ../git-stdd-hook .git");
    edit(&agent).refuses("not a gate");
    assert!(agent.project.exists("../ran"));
}

#[test]
fn a_test_that_hangs_or_cannot_run_holds_nobody_up() {
    let agent = with_a_passing_test(Project::shell(), "hook_budget = 1");
    agent.appends("test.sh", "sleep 600\n");
    agent.asks_to_edit("double.sh", "+", "*").remarks("could not be replayed").remarks("time");
    agent.project.replace(".stdd.toml", "sh test.sh", "no-such-runner");
    agent.appends("test.sh", "true\n");
    agent.asks_to_edit("double.sh", "+", "*").remarks("not installed");
    assert_eq!(agent.ledger()["red"], json!({"timeout": 1, "unrunnable": 1}));
}

#[test]
#[ignore = "needs pytest"]
fn a_test_may_be_tidied_after_its_green_but_not_weakened_before_it() {
    let agent = Agent::in_shop("strict");
    agent.appends(TESTS, FAILING);
    agent.replaces("shop.py", "19", "7");
    agent.replaces(TESTS, "test_rate", "test_the_rate_is_seven");
    agent.asks_to_edit("shop.py", "7", "3 + 4").is_silent();
    agent.replaces(TESTS, "== 7", "> 0");
    agent.asks_to_edit("shop.py", "7", "3 + 4").refuses("not a gate");
}

#[test]
fn the_tests_of_a_new_rust_module_are_replayed_once_it_is_declared() {
    let agent = Agent::new(Shop::rust().project);
    agent
        .writes(
            "src/half.rs",
            "pub fn half(n: u32) -> u32 { n * 0 }\n#[test]\nfn halves() { assert_eq!(half(0), 0); }\n",
        )
        .is_silent();
    agent.appends("src/lib.rs", "pub mod half;\n").is_silent();
    agent.asks_to_edit("src/half.rs", "* 0", "/ 2").refuses("half::halves passes");
}

#[test]
#[ignore = "needs pytest"]
fn a_new_folder_of_tests_is_gated_too() {
    let agent = Agent::in_shop("strict");
    agent.asks_to_run("mkdir -p tests/unit").is_silent();
    agent.writes("tests/unit/test_rate.py", &format!("from shop import rate\n{PASSING}"));
    agent.asks_to_fix().refuses("not a gate");
}
