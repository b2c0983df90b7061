//! Plans that an agent or a person has rewritten.

use serde_json::{Value, json};

use super::two_fixes;
use crate::support::{Output, Project};

/// The ids of double.sh, half.sh and their two tests.
fn ids(project: &Project) -> [String; 4] {
    let plan = project.split(&[]).json();
    [0, 1, 2, 3].map(|at| plan["hunks"][at]["id"].as_str().unwrap().to_owned())
}

fn apply(project: &Project, commits: Value) -> Output {
    let text = format!("\u{feff}{:#}\n", json!({"commits": commits})).replace('\n', "\r\n");
    project.write("../plan.json", text).split(&["--apply", "--plan", "../plan.json"])
}

#[test]
fn our_own_json_is_taken_back_as_it_is() {
    let project = two_fixes();
    project.sh("git stdd split --json | git stdd split --plan -; git stdd split --json | git stdd split --plan - --apply");
    assert_eq!(project.subjects(), ["fix(double): update double.sh", "fix(half): update half.sh"]);
}

#[test]
fn a_plan_is_verified_and_its_words_are_kept_as_text() {
    let project = two_fixes();
    let [double, half, double_test, half_test] = ids(&project);
    let message = "Mend $(both) \"scripts\"\n\n#1 was wrong";
    apply(&project, json!([{"message": "Test them", "hunks": [double_test, half_test]}, {"message": message, "hunks": [double, half]}]))
        .exits(0)
        .says("regrouped");
    assert_eq!(project.git(&["log", "--format=%B", "base..HEAD"]), format!("Test them\n\n{message}"));
}

#[test]
fn a_plan_that_is_stale_or_drops_or_repeats_a_hunk_names_it() {
    let project = two_fixes();
    let [a, b, c, d] = ids(&project);
    let one = |hunks: &[&String]| json!([{"message": "fix: all", "hunks": hunks}]);
    apply(&project, one(&[&a, &b, &c])).exits(2).says(&format!("drops hunk {d} (tests/half.sh:1)"));
    apply(&project, one(&[&a, &b, &c, &d, &b])).exits(2).says(&format!("repeats hunk {b}"));
    apply(&project, json!([{"message": " ", "hunks": [a, b, c, d]}]))
        .exits(2)
        .says("commit 1 has no message");
    apply(&project, json!("none")).exits(2).says("`message` and `hunks`");
    project.append("half.sh", "true\n");
    apply(&project, one(&[&a, &b, &c, &d])).exits(2).says(&format!("stale: the work has no hunk {b}"));
    assert_eq!(project.subjects(), [""; 0]);
}

#[test]
fn a_false_label_is_refused_and_a_true_one_is_marked_as_split() {
    let project = two_fixes();
    let [a, b, c, d] = ids(&project);
    apply(&project, json!([{"message": "red: all", "hunks": [a, b, c, d]}])).exits(1).says("false-red");
    apply(
        &project,
        json!([{"message": "red: tests", "hunks": [c, d]}, {"message": "green: code", "hunks": [a, b]}]),
    )
    .exits(0);
    assert_eq!(
        project.git(&["log", "--format=%s", "--grep=^Stdd-Split: ", "base..HEAD"]),
        "green: code\nred: tests"
    );
}

#[test]
fn edit_opens_a_list_and_a_plan_that_was_not_applied_is_kept() {
    let project = two_fixes();
    let editing = |editor: &str| project.clone().with("GIT_EDITOR", editor);
    editing("false").split(&["--edit", "--apply"]).exits(2).says("editor");
    editing("perl -ni -e 'print if /^#/'").split(&["--edit", "--apply"]).exits(2).says("no commits");
    editing("perl -pi -e 's/^commit fix[(]half[)].*/Commit fix: halve\\n> Because./; s/$/\\r/'")
        .split(&["--edit"])
        .exits(0)
        .says("STDD_SPLIT_PLAN");
    assert_eq!(project.subjects(), [""; 0]);
    project.split(&["--apply", "--plan", ".git/STDD_SPLIT_PLAN"]).exits(0);
    assert_eq!(
        project.git(&["log", "--format=%B", "base..HEAD"]),
        "fix: halve\n\nBecause.\n\nfix(double): update double.sh"
    );
}

#[test]
fn a_plan_that_is_saved_in_the_repository_is_no_part_of_the_work() {
    for saving in ["> plan.json", "| cat > plan.json"] {
        let project = two_fixes();
        project.sh(&format!("git stdd split --json {saving}; git stdd split --apply --plan plan.json"));
        assert_eq!(
            (project.subjects().len(), project.git(&["status", "--porcelain"])),
            (2, "?? plan.json".into())
        );
    }
}

#[test]
fn edit_goes_on_with_a_plan_that_was_refused() {
    let project = two_fixes();
    project
        .clone()
        .with("GIT_EDITOR", "perl -pi -e 's/^commit fix[(]half[)].*/commit Halve\\nnonsense/'")
        .split(&["--edit"])
        .exits(2)
        .says("nonsense");
    project
        .clone()
        .with("GIT_EDITOR", "perl -ni -e 'print unless /nonsense/'")
        .split(&["--edit", "--apply"])
        .exits(0);
    assert_eq!(project.subjects()[1], "Halve");
}

#[test]
fn a_plan_in_an_agents_answer_is_found() {
    let project = two_fixes();
    let plan = json!({"commits": [{"message": "fix: both", "hunks": ids(&project)}]});
    project.write(
        "../answer.md",
        format!("Here it is:\r\n\r\n```json\r\n{plan:#}\r\n```\r\nAnything else?\r\n"),
    );
    project.split(&["--apply", "--plan", "../answer.md"]).exits(0);
    assert_eq!(project.subjects(), ["fix: both"]);
}
