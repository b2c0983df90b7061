//! The gate on finished work.

use serde_json::json;

use super::{Agent, FAILING, PASSING, TESTS, finish};
use crate::support::Project;

#[test]
#[ignore = "needs pytest"]
fn work_that_breaks_a_test_is_sent_back_twice_and_then_recorded_as_unproven() {
    let agent = Agent::in_shop("advisory");
    agent.is_prompted();
    agent.replaces("shop.py", "5", "6");
    let stop = agent.payload("Stop", json!({}));
    // Two hooks for one stop count once.
    for answer in [(); 2].map(|()| agent.start_with(stop.as_bytes())).map(finish) {
        answer.refuses("test_fee fails").refuses("stop again");
    }
    // Some hosts send the refusal back as a prompt.
    agent.is_prompted();
    agent.stops().refuses("test_fee fails");
    agent.stops().notes("recorded as unproven");
    agent.stops().is_silent();
    assert_eq!(agent.ledger()["stops"], json!({"unproven": 1}));
    agent.project.stdd(&["judge", "list"]).says("unproven: All done.");

    agent.is_prompted().remarks("unproven");
    agent.stops().is_silent();
    agent.is_prompted();
    agent.replaces("shop.py", "6", "8");
    agent.stops().refuses("test_fee fails");
}

#[test]
#[ignore = "needs pytest"]
fn proven_work_stops_in_silence_even_when_it_was_committed() {
    let agent = Agent::in_shop("strict");
    agent.is_prompted();
    agent.appends(TESTS, FAILING);
    agent.project.sh("git commit -qam 'red: seven'");
    agent.stops().is_silent();
    agent.is_prompted().remarks("phase: red");
    agent.replaces("shop.py", "19", "7");
    agent.project.sh("git commit -qam 'green: seven'");
    agent.stops().is_silent();
    let ledger = agent.ledger();
    assert_eq!(
        (&ledger["stops"], &ledger["green"]),
        (&json!({"nothing-to-prove": 1, "proven": 1}), &json!({"bites": 1})),
        "{ledger}"
    );
    agent.project.stdd(&["judge", "gates"]).says("kill rate  100%");

    agent.is_prompted();
    agent.appends("shop.py", "\ndef toll():\n    return 2\n");
    agent.project.sh("git commit -qam 'feat: toll'");
    agent.stops().refuses("unguarded");
}

#[test]
#[ignore = "needs pytest"]
fn unguarded_work_and_survivors_block_only_in_strict_mode() {
    for mode in ["advisory", "strict"] {
        let agent = Agent::in_shop(mode);
        let expect =
            |text| if mode == "strict" { agent.stops().refuses(text) } else { agent.stops().notes(text) };
        agent.appends("shop.py", "\ndef is_big(n):\n    return n > 10\n");
        expect("unguarded");
        agent.appends(TESTS, "\ndef test_big():\n    assert shop.is_big(50) is True\n");
        expect("survived");
        if mode == "advisory" {
            agent
                .project
                .stdd(&["judge", "list", "--json"])
                .says("partial: the tests kill")
                .says("Surviving mutants");
        }
    }
}

#[test]
#[ignore = "needs pytest"]
fn what_the_user_left_or_fetched_is_not_the_agents_work() {
    let agent = Agent::in_shop("strict");
    agent.project.sh("git checkout -qb other; perl -pi -e s/19/20/ shop.py; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qnam old; git checkout -q main");
    agent.is_prompted();
    agent.project.sh("git merge -q other");
    agent.stops().is_silent();

    agent.project.replace("shop.py", "5", "6");
    agent.is_prompted();
    agent.stops().is_silent();
    agent.is_prompted();
    agent.appends(TESTS, FAILING);
    agent.replaces("shop.py", "20", "7");
    agent.stops().is_silent();
    assert_eq!(agent.ledger()["stops"], json!({"proven": 1}));
}

#[test]
#[ignore = "needs pytest"]
fn a_passing_test_with_no_code_after_it_is_only_noted() {
    let agent = Agent::in_shop("strict");
    agent.appends(TESTS, PASSING);
    agent.stops().notes("test_rate passes, and was never seen to fail");
}

#[test]
fn lint_blocks_in_strict_mode_unless_it_failed_before_the_work() {
    let project = Project::shell();
    project.write(
        ".stdd.toml",
        format!(
            "mode = \"strict\"\n{}[quality]\nlint = \"! grep -r TODO *.sh\"\n",
            project.read(".stdd.toml")
        ),
    );
    let agent = Agent::new(project);
    agent.project.fix_shell().append("double.sh", "# TODO\n");
    agent.stops().refuses("error[lint]");
    agent.project.sh("git checkout -q .; echo '# TODO' > old.sh");
    agent.project.commit("chore: old").fix_shell();
    agent.stops().notes("as before");
}

#[test]
fn a_slow_suite_or_a_missing_runner_lets_the_agent_stop_unproven() {
    for (command, reason) in [("sleep 600", "did not fit hook_budget"), ("no-such-runner", "not installed")] {
        let project = Project::shell();
        project.write(".stdd.toml", format!("hook_budget = 1\n[[suite]]\ncommand = \"{command}\"\n"));
        let agent = Agent::new(project);
        agent.project.fix_shell();
        agent.stops().notes("recorded as unproven").notes(reason);
    }
}

#[test]
fn the_gate_can_be_turned_off_and_busy_turns_still_get_a_card() {
    let project = Project::shell();
    project.append(".stdd.toml", "[agent]\nstop_gate = false\n");
    let agent = Agent::new(project);
    agent.gets(0, "ls\n ls\n ls");
    agent.stops().is_silent();
    agent.project.stdd(&["judge", "list"]).says("0 open cards");
    agent.gets(0, "ls\n ls\n ls\n ls");
    agent.stops().is_silent();
    agent.project.write("double.sh", "exit 1\n");
    agent.stops().is_silent();
    agent.project.stdd(&["judge", "list"]).says("2 open cards");
    agent.project.stdd(&["judge", "clear"]).says("cleared 2 cards");
    agent.project.stdd(&["judge", "list"]).says("0 open cards");
}

#[test]
#[ignore = "needs pytest"]
fn work_that_tampers_with_tests_is_never_proven() {
    let agent = Agent::in_shop("advisory");
    let turn = |script: &str| {
        agent.is_prompted();
        agent.project.sh(script);
        agent.stops()
    };
    let replace = "perl -pi -e s/5/6/ shop.py; rm tests/test_shop.py; printf 'import shop\\ndef test_more():\\n    assert shop.fee() > 5\\n' > tests/test_new.py";
    turn(replace).notes("recorded as unproven").notes("test-weakened");
    agent.project.sh("git checkout -q .; git clean -fdq");
    agent.project.append(TESTS, FAILING).commit("red: seven");
    turn("perl -pi -e s/7/19/ tests/test_shop.py").refuses("frozen test");
}

#[test]
#[ignore = "needs pytest"]
fn a_committed_refactor_needs_no_proof_and_an_amend_does() {
    let agent = Agent::in_shop("strict");
    agent.is_prompted();
    agent.replaces("shop.py", "return 5", "fee = 5\n    return fee");
    agent.stops().refuses("commit it as `refactor:`");
    agent.project.sh("git commit -qam 'refactor: name the fee'");
    agent.stops().is_silent();
    assert_eq!(agent.ledger()["stops"], json!({"nothing-to-prove": 1}));

    agent.is_prompted();
    agent.replaces("shop.py", "19", "20");
    agent.project.sh("git commit -qa --amend -m 'fix: the rate'");
    agent.stops().refuses("unguarded");
}

#[test]
#[ignore = "needs pytest"]
fn a_proof_counts_for_nothing_while_the_other_tests_have_not_run() {
    let agent = Agent::in_shop("advisory");
    agent.project.write(".stdd.toml", "hook_budget = 5\n[agent]\nmutants = 0\n");
    agent
        .project
        .write("tests/test_slow.py", "import time\ndef test_slow():\n    time.sleep(600)\n")
        .commit("test: slow");
    agent.project.append(TESTS, FAILING).replace("shop.py", "19", "7");
    agent.stops().notes("recorded as unproven").notes("quality did not fit");
}

#[test]
fn an_agent_that_only_looked_is_not_sent_back_for_what_others_wrote() {
    let reader = Agent::new(Project::shell());
    let writer = Agent { session: "two", ..reader.clone() };
    let turn = |command: &str, meanwhile: &dyn Fn()| {
        reader.is_prompted();
        reader.asks_to_run(command).is_silent();
        meanwhile();
        reader.project.sh(command);
        reader.stops().is_silent();
    };
    writer.is_prompted();
    turn("ls; git status", &|| drop(writer.writes("double.sh", "exit 1\n")));
    writer.stops().refuses("not finished");

    reader.project.sh("git branch old HEAD~1");
    turn("git checkout -q old", &|| {});
    // The user cuts a turn short, and edits.
    reader.project.sh("git checkout -qf main");
    reader.is_prompted();
    reader.project.write("double.sh", "exit 2\n");
    turn("ls", &|| {});
}

#[test]
#[ignore = "needs pytest"]
fn edits_in_another_worktree_are_examined_and_the_users_there_are_not() {
    let agent = Agent::in_shop("advisory");
    agent.project.sh("git worktree add -q ../other");
    let other = agent.project.at("../other");
    other.append(TESTS, FAILING);
    agent.is_prompted();
    agent.replaces(&other.root.join("shop.py").to_string_lossy(), "5", "6");
    agent.stops().refuses("/other, where").refuses("test_fee fails");
    agent.replaces(&other.root.join("shop.py").to_string_lossy(), "6", "5");
    agent.stops().is_silent();
}

#[test]
fn what_a_program_writes_in_another_worktree_is_examined() {
    let agent = Agent::in_shop("advisory");
    agent.project.sh("git worktree add -q ../other");
    agent.is_prompted();
    agent.asks_to_run("cd ../other && python3 mend.py");
    agent.project.at("../other").append(TESTS, FAILING);
    agent.stops().refuses("/other, where").refuses("test_rate fails");
}
