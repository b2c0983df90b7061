//! Projects whose commit messages are linted.

use super::two_fixes;
use crate::support::{Project, Shop};

/// A hook that, like commitlint's usual settings, knows only some types.
const HOOK: &str = "#!/bin/sh\ngrep -qE '^(feat|fix|test|docs|chore)(\\(.*\\))?: ' \"$1\" || { echo unknown type; exit 1; }\n";
const SETTINGS: &str = "{\"extends\": [\"@commitlint/config-conventional\"]}\n";

#[test]
fn init_and_doctor_advise_a_form_that_the_linter_accepts_unless_it_knows_the_labels() {
    let project = Project::shell();
    project.write(".commitlintrc.json", SETTINGS);
    for command in ["init", "doctor"] {
        project.stdd(&[command]).says("commitlint (.commitlintrc.json)").says("test: red:");
    }
    project.write(".commitlintrc.json", r#"{"rules": {"type-enum": [2, "always", ["red", "green"]]}}"#);
    project.stdd(&["doctor"]).never_says("commitlint");
}

#[test]
fn tdd_puts_a_type_before_the_labels_whether_settings_or_a_hook_ask_for_one() {
    for has_settings in [true, false] {
        let shop = Shop::quick();
        if has_settings {
            shop.project.write(".commitlintrc.json", SETTINGS).start();
        } else {
            shop.project.script(".git/hooks/commit-msg", HOOK);
        }
        shop.play("fix; add $TESTS \"$RED\"").project.split(&["--tdd", "--apply"]).exits(0);
        assert_eq!(shop.project.subjects(), ["test: red: rate", "fix(shop): green: correct rate"]);
        assert_eq!(shop.check(&[]).exits(0).json()["commits"][0]["label"], "red");
    }
}

#[test]
fn split_asks_the_hooks_about_its_messages_before_any_test_runs() {
    let project = two_fixes();
    project.script(".git/hooks/commit-msg", "#!/bin/sh\necho name a ticket; exit 1\n");
    project.split(&["--apply"]).finds(&["hook-refused"], &[]).says("name a ticket");
    assert_eq!(project.read("../runs"), "");
}

#[test]
fn a_commit_whose_message_is_refused_runs_no_test_and_any_other_is_still_gated() {
    let project = two_fixes();
    project.write(".commitlintrc.json", SETTINGS).script(".git/hooks/commit-msg", HOOK);
    project.stdd(&["init"]).exits(0);
    project.sh("git add .; rm -f ../runs");
    project.run("git", &["commit", "--message", "red: half"]).exits(1).says("unknown type");
    assert_eq!(project.read("../runs"), "");
    project
        .write("half.sh", "echo 2\n")
        .run("git", &["commit", "-am", "fix: half"])
        .exits(1)
        .says("new-failure");
    project.write("half.sh", "echo 1\n").run("git", &["commit", "-am", "fix: half"]).exits(0);
}
