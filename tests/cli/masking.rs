//! Secrets stay out of what we print and store, and verdicts do not notice.

use serde_json::json;

use crate::support::Project;

const TOKEN: &str = "made-up-4f9c1d7be2a85360";

/// Everything that we keep in git's folder.
fn stored(project: &Project) -> String {
    let entries = walkdir::WalkDir::new(project.root.join(".git/stdd")).into_iter().flatten();
    entries.filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect()
}

/// Its last commit breaks the test, which then prints this shell word.
fn failing_with(word: &str) -> Project {
    let project = Project::shell();
    project
        .write("test.sh", format!("[ \"$(sh double.sh 2)\" = 4 ] || {{ printf '%s\\n' {word}; exit 1; }}\n"));
    project.write(".gitignore", ".env\n").commit("test: say why");
    project.write("double.sh", "echo 5\n").commit("fix: five");
    project
}

#[test]
fn no_format_note_or_stored_result_holds_a_secret_that_a_test_prints() {
    let project = failing_with(
        r#""got $SHOP_TOKEN, $DB_PASSWORD, $(cat "$OUTSIDE/loaded"), $USE_AUTH $SSH_AUTH_SOCK""#,
    )
    .with("SHOP_TOKEN", TOKEN)
    .with("DB_PASSWORD", "hush\"<&>\\hush")
    .with("USE_AUTH", "true")
    .with("SSH_AUTH_SOCK", "/tmp/agent.1");
    project.write("api/.env", "\u{feff}export API_KEY='hush-of-a-file' # mine\r\n");
    project.write("../loaded", "hush-of-a-file");
    for format in ["text", "json", "markdown", "github", "sarif", "html"] {
        let output = project.stdd(&["check", "HEAD", "--record", "--format", format]).exits(1);
        output.says("***").says("true /tmp/agent.1").never_says("4f9c1d").never_says("hush");
    }
    for kept in [stored(&project), project.git(&["notes", "--ref=stdd", "show", "HEAD"])] {
        assert!(
            kept.contains("got ***, ***, ***,") && !kept.contains("4f9c1d") && !kept.contains("hush"),
            "{kept}"
        );
    }
}

#[test]
fn a_line_that_we_cut_short_keeps_no_start_of_a_secret() {
    let project = failing_with(r#""$(printf %0190d 0) $SHOP_TOKEN""#).with("SHOP_TOKEN", TOKEN);
    project.stdd(&["check", "HEAD", "--json"]).exits(1).says("000 ***").never_says("made-up");
}

#[test]
fn a_password_in_a_test_command_is_masked_in_the_command_and_in_its_output() {
    let project = failing_with(r#""got $PGPASSWORD""#);
    let command = "PGPASSWORD=hush-hush-1 sh test.sh";
    let arguments =
        ["revert-proof", "--base-ref", "HEAD~1", "--prod-file", "double.sh", "--test-cmd", command];
    let arguments = [&["damascus"], &arguments[..], &["--report-out", "../report.json"]].concat();
    project.run("git", &arguments).exits(1).says("got ***").never_says("hush");
    let report = project.read("../report.json");
    assert!(report.contains("got ***") && !report.contains("hush"), "{report}");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_test_named_after_a_secret_keeps_its_identity_and_its_stored_result() {
    let project = Project::python().with("SHOP_TOKEN", TOKEN);
    let test = "import os\nimport pytest\nfrom shop import header\n\n\n\
        @pytest.mark.parametrize('token', [os.environ['SHOP_TOKEN']])\n\
        def test_header(token):\n    open(os.environ['OUTSIDE'] + '/runs', 'a').write('.')\n    \
        assert header(token) == 'Bearer ' + token\n";
    project.write("pytest.ini", "[pytest]\npythonpath = .\n").write("test_shop.py", test);
    project.write("shop.py", "def header(token):\n    return 'Bearer ' + token\n").commit("feat: header");
    project.replace("shop.py", "Bearer", "Token").commit("fix: header");
    let runs_of_check = |project: &Project| {
        let output = project.write("../runs", "").stdd(&["check", "HEAD", "--json"]).exits(1);
        output.says("new-failure").says("test_header[***]").never_says("made-").never_says("85360");
        project.read("../runs").len()
    };
    let first = runs_of_check(&project);
    assert!(runs_of_check(&project) < first);
    assert!(stored(&project).contains("test_header") && !stored(&project).contains("85360"));
    assert_eq!(runs_of_check(&project.with("SHOP_TOKEN", "another-0123456789")), first);
}

#[test]
fn a_card_holds_no_secret() {
    let project = Project::shell().with("SHOP_TOKEN", TOKEN);
    project.stdd(&["init"]).exits(0);
    let reply = format!("I used {TOKEN} and `curl -u me:hush`.\n{}", "And so on. ".repeat(70));
    let event = json!({"session_id": "s", "cwd": project.root, "hook_event_name": "Stop", "last_assistant_message": reply});
    project.write("../event", event.to_string()).sh("git-stdd agent-hook claude < ../event");
    let kept = stored(&project);
    assert!(kept.contains("I used *** and") && !kept.contains(TOKEN) && !kept.contains("hush"), "{kept}");
}

#[test]
fn a_worker_s_secret_is_masked_though_it_comes_in_two_pieces() {
    let project = Project::shell().with("SHOP_TOKEN", TOKEN);
    let worker =
        "cat \"$STDD_CHECK_OUTPUT\" > ../seen; printf 'is made-up'; sleep 0.1; printf %s -4f9c1d7be2a85360";
    let check = "echo \"got $SHOP_TOKEN\"; false";
    let output = project.stdd(&["phases", "loop", "--until", check, "--max", "1", "--", "sh", "-c", worker]);
    output.exits(1).says("is ***").never_says("made-up");
    assert_eq!(project.read("../seen"), "got ***\n");
}

#[test]
fn the_log_shows_each_command_and_how_it_ended_without_its_secrets() {
    let project = Project::shell().with("SHOP_TOKEN", TOKEN);
    let command = format!("PGPASSWORD=hush-hush-1 echo {TOKEN}; kill -TERM $$");
    project.write(".stdd.toml", format!("[[suite]]\ncommand = \"{command}\"\n")).fix_shell();
    project.stdd(&["prove", "--json"]).never_says("/bin/sh -c");
    let logged = project.with("GIT_STDD_LOG", "1").stdd(&["prove", "--json", "--fresh"]);
    assert_eq!(logged.json()["command"], "prove");
    logged
        .says("`git ")
        .says("exited with 0 after ")
        .says("`/bin/sh -c PGPASSWORD=*** echo ***; kill -TERM $$` in /")
        .says("was ended by signal 15 after ")
        .never_says("hush")
        .never_says("4f9c1d");
}
