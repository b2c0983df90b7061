//! What the release a9c2636 stored still opens whole.
//!
//! Its programs wrote the files in `tests/fixtures/a9c2636/`, so never write them again with later ones.
//! `locks.rs` opens its lock manifest, and `their_hooks.rs` its hooks and `installed.json`.

use serde_json::{Value, json};

use crate::support::{Output, Project};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/a9c2636");
/// The commits before and after the split that the fixtures record.
const BASE: &str = "576015ce12fb4ed841ab545fbbbec386ee1f6547";
const TIP: &str = "f452d29d3516f7c308c22cc7e0c096db428c632b";

/// The repository that the fixtures were made in. Fixed dates give its commits the same ids.
fn project() -> Project {
    let date = "2026-01-05T09:00:00Z";
    let project = Project::new().with("GIT_AUTHOR_DATE", date).with("GIT_COMMITTER_DATE", date);
    project.with("FIXTURES", FIXTURES).with_shell_suite()
}

/// Copies what a folder of fixtures holds into a folder of the project.
fn restore(project: &Project, fixtures: &str, folder: &str) {
    project.sh(&format!("mkdir -p {folder}; cp -R \"$FIXTURES/{fixtures}/.\" {folder}"));
}

fn project_with(fixtures: &str) -> Project {
    let project = project();
    restore(&project, fixtures, ".");
    project
}

/// The commits that the old `split --apply` made.
fn after_the_split() -> Project {
    let project = project();
    project.fix_shell().commit("fix(double): update double.sh");
    project.write("notes.md", "working\n").commit("docs: add notes.md");
    assert_eq!(project.git(&["rev-parse", "HEAD~2", "HEAD"]), format!("{BASE}\n{TIP}"));
    restore(&project, "split", ".git/stdd/splits");
    project
}

#[track_caller]
fn assert_the_split_is_undone(project: &Project) {
    assert_eq!(project.git(&["rev-parse", "HEAD"]), BASE);
    assert_eq!(project.git(&["status", "--short"]), " M double.sh\nAM notes.md\n M test.sh");
    assert_eq!(project.git(&["show", ":notes.md"]), "staged only");
}

/// The JSON of a command that succeeds. Its words are apart by spaces.
#[track_caller]
fn answer(project: &Project, words: &str) -> Value {
    project.run("git", &Vec::from_iter(words.split(' ').chain(["--json"]))).exits(0).json()
}

fn before_writing(project: &Project, session: &str, path: &str) -> Output {
    let input = json!({"file_path": project.root.join(path), "content": "true\n"});
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": session, "cwd": project.root,
        "tool_name": "Write", "tool_input": input,
    });
    project.write("../event.json", event.to_string());
    project.run("sh", &["-c", "git stdd agent-hook claude < ../event.json"])
}

#[test]
fn settings_and_a_spec() {
    let project = project_with("spec");
    project.write("scripts/run-tests.sh", "sh test.sh\n").commit("chore: set up");
    project.fix_shell().proves("proven").by(&["bash scripts/run-tests.sh"]);
    before_writing(&project, "one", "src/fees.py").exits(2).says("docs/specs/fees.md");
    let criteria = &project.stdd(&["trace", "--json"]).json()["criteria"];
    assert_eq!(
        [&criteria[0]["id"], &criteria[1]["id"], &criteria[2]],
        [&json!("AC-1"), &json!("AC-2"), &Value::Null]
    );
    assert_eq!(criteria[1]["text"], "(a boundary, or bad input)");
}

#[test]
fn the_pipelines_documents_and_lock() {
    let project = project_with("pipeline");
    let status = answer(&project, "damascus status");
    assert_eq!([&status["feature"], &status["stage"]], ["001-tips", "quench"]);
    assert_eq!(status["missing"], json!(["T001 is open"]));
    assert_eq!(answer(&project, "damascus test-lock verify")["files"], 2);
    // Only our own key in the lock covers this file.
    project.fix_shell().run("git", &["damascus", "test-lock", "verify"]).exits(1).says("test.sh");
}

#[test]
fn a_note_is_kept_beside_new_ones() {
    let project = after_the_split();
    project.sh("git notes --ref stdd add --file \"$FIXTURES/note.txt\" HEAD~1");
    project.stdd(&["check", "--record", "HEAD~1..HEAD"]).exits(0);
    let note = |commit: &str| project.git(&["notes", "--ref", "stdd", "show", commit]);
    assert_eq!(note("HEAD~1"), "git-stdd: ok (1 passed, proven)");
    assert!(note("HEAD").starts_with("git-stdd: ok"));
}

#[test]
fn the_phases_documents_and_log() {
    let project = project_with("phases");
    let progress = answer(&project, "stdd phases progress");
    let phase = &progress["phases"][0];
    assert_eq!([&phase["phase"], &phase["plans"], &phase["finished"]], [1, 1, 1]);
    assert_eq!([&phase["status"], &progress["current"]["status"]], ["pending", "initialized"]);
    assert_eq!(progress["last_activity"], "2026-12-31 06:55:07");
    assert_eq!(answer(&project, "stdd phases validate-plans 1")["valid"], true);

    let report = answer(&project, "stdd phases post-phase 1");
    assert_eq!([&report["passed"], &report["failed"], &report["unreported"]], [1, 0, 0]);
    assert_eq!([&report["status"], &report["findings"]], [&json!("complete"), &json!([])]);
    // The failure that the pass mended is read too.
    project
        .sh("head -n 1 \"$FIXTURES/phases/.planning/execution-log.jsonl\" > .planning/execution-log.jsonl");
    assert_eq!(project.stdd(&["phases", "post-phase", "1", "--json"]).json()["status"], "needs-fixes");
}

#[test]
fn the_teams_roles() {
    let project = project_with("team");
    assert_eq!(answer(&project, "stdd role")["role"], "developer");
    let history = project.read(".hats/role-history");
    assert_eq!(answer(&project, "stdd role --history")["history"], json!(Vec::from_iter(history.lines())));
    before_writing(&project, "one", "double.sh").exits(2).says("qa");
    before_writing(&project, "two", "double.sh").exits(0);
}

#[test]
fn the_teams_tasks_channels_and_read_marks() {
    let project = project_with("team");
    assert_eq!(answer(&project, "stdd task next")["path"], ".hats/tasks/0001-totals-round-wrongly");
    let unread = |role: &str| {
        let entries = answer(&project, &format!("stdd channel unread {role}"));
        Vec::from_iter(entries["unread"].as_array().unwrap().iter().map(|it| it["opening"].clone()))
    };
    assert_eq!(unread("developer"), ["One more test"]);
    assert_eq!(unread("manager"), ["The cart tests are ready", "One more test"]);

    // Every field is read, and no line of an old index is taken for typed text.
    let indexes = || [".hats/tasks/INDEX.md", ".hats/shared/qa2dev/INDEX.md"].map(|path| project.read(path));
    let before = indexes();
    project.sh("git stdd task index; git stdd channel index qa2dev");
    assert_eq!(indexes(), before);
}

#[test]
fn the_judges_ledger_and_a_card() {
    let project = project();
    restore(&project, "judge", ".git/stdd/judge");
    let ledger = answer(&project, "stdd judge gates");
    assert_eq!(
        [&ledger["red"]["real-red"], &ledger["green"]["bites"], &ledger["stops"]["proven"]],
        [1, 1, 1]
    );
    assert_eq!([&ledger["killed"], &ledger["scored"], &ledger["unread"]], [3, 3, 0]);

    // A card stays open for only a day.
    let today = chrono::Utc::now().format("%FT%T").to_string();
    project.replace(".git/stdd/judge/cards/ac0fb0dc5319.json", "2026-12-31T06:55:08", &today);
    let card = &answer(&project, "stdd judge list")["cards"][0];
    assert_eq!([&card["kind"], &card["title"]], ["gate", "real-red: test_tip.py::test_tip"]);
    assert_eq!(card["sections"][0]["heading"], "Against the code as it stands");
    assert_eq!(card["sections"][1]["text"], "def test_tip():\n    assert tip(1) == 2");
}

#[test]
fn a_split_is_undone_with_what_only_its_pack_holds() {
    let project = after_the_split();
    assert_eq!(answer(&project, "stdd split --undo")["undone"].as_array().unwrap().len(), 2);
    assert_the_split_is_undone(&project);
}

#[test]
fn an_undo_that_was_killed_after_moving_the_branch_is_finished() {
    let project = after_the_split();
    restore(&project, "move", ".git/stdd/move");
    project.sh(&format!(
        "git unpack-objects < .git/stdd/splits/{TIP}/objects.pack
         ln .git/stdd/move/index .git/index.lock
         git update-ref HEAD {BASE}"
    ));
    project.stdd(&["split", "--undo"]).exits(0);
    assert!(!project.exists(".git/index.lock"));
    assert_the_split_is_undone(&project);
}

#[test]
fn the_status_line_that_init_replaced_comes_back() {
    let project = project();
    project.sh("mkdir -p .claude .git/stdd; cp \"$FIXTURES/status-line/settings.json\" .claude");
    project.sh("cp \"$FIXTURES/status-line/status-line.json\" .git/stdd");
    project.stdd(&["uninstall"]).exits(0);
    let settings: Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    assert_eq!(settings, json!({"statusLine": {"type": "command", "command": "echo mine"}}));
}

#[test]
fn a_lock_on_a_helper_that_the_program_imports_too_still_holds() {
    let project = Project::new().with("FIXTURES", FIXTURES);
    project.write("app/fixtures/prices.py", "def price():\n    return 1\n");
    project.write("app/main.py", "from app.fixtures.prices import price\n");
    project.write(
        "test_app.py",
        "from app.fixtures.prices import price\ndef test_price():\n    assert price() == 1\n",
    );
    restore(&project, "shared-helper", ".");
    project.stdd(&["verify"]).exits(0).says("1 locked");
    project.replace("app/fixtures/prices.py", "1", "2").stdd(&["verify"]).exits(1);
}
