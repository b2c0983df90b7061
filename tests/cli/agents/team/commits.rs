use super::{TASK, hats};
use crate::support::{Output, Project};

fn hooked(role: &str) -> Project {
    let project = hats().with_shell_suite();
    project.write(".hats/qa/run-tests.sh", "true\n").stdd(&["init"]).exits(0);
    project.commit("chore: set up").git(&["switch", "--quiet", "--create", "work"]);
    project.stdd(&["role", role]).exits(0);
    project
}

fn commit(project: &Project, message: &str) -> Output {
    project.run("sh", &["-c", "git add --all && git commit --quiet --message \"$0\"", message])
}

fn last_message(project: &Project) -> String {
    project.git(&["log", "-1", "--format=%B"])
}

fn rules(project: &Project, options: &[&str]) -> Vec<String> {
    let json = project.stdd(&[&["check", "--json", "main..work"], options].concat()).json();
    let findings = json["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    findings
        .map(|it| format!("{} {}", it["rule"].as_str().unwrap(), it["path"].as_str().unwrap_or("-")))
        .collect()
}

#[test]
fn a_commit_carries_its_role_and_keeps_to_its_fence() {
    let project = hooked("qa");
    commit(project.append(".hats/qa/notes.md", "more\n"), "docs: notes").exits(0);
    assert_eq!(last_message(&project), "docs: notes\n\nHats-Role: qa");

    project.append("README.md", "more\n").git(&["mv", ".hats/developer/notes.md", ".hats/qa/taken.md"]);
    commit(&project, "docs: more\n\nHats-Role: developer")
        .exits(1)
        .says("qa role may not write README.md")
        .says("developer/notes.md");
    project.stdd(&["gate"]).exits(1).says("error[fence]");
    project.git(&["mv", ".hats/qa/taken.md", ".hats/developer/notes.md"]);
    commit(&project.clone().with("HATS_ROLE", "Developer"), "docs: more").exits(0);
    assert_eq!(last_message(&project), "docs: more\n\nHats-Role: developer");

    commit(
        project.append("README.md", "again\n"),
        "docs: again\n\nStdd-Allow: fence README.md: the user asked",
    )
    .exits(0);
    project.stdd(&["role", "solo"]).exits(0);
    commit(project.append("README.md", "alone\n").append(".hats/qa/notes.md", "too\n"), "docs: alone")
        .exits(0);
    assert_eq!(last_message(&project), "docs: alone");
    assert_eq!(rules(&project, &[]), ["waiver -"]);
    assert_eq!(rules(&project, &["--squash"]), ["waiver -"]);
}

#[test]
fn check_finds_a_crossing_that_skipped_the_hooks() {
    let project = hooked("solo");
    project.append(".hats/qa/notes.md", "a\n").commit("docs: one\n\nhats-role: Developer");
    project.append("README.md", "b\n").commit("docs: two\n\nHats-Role: boss");
    project.append("README.md", "c\n").append(".hats/qa/notes.md", "c\n");
    project.commit("docs: squashed\n\nHats-Role: qa\n\nsecond\n\nHats-Role: developer");
    project.write(".hats/qa/read-allow", "*\n").commit("docs: four\n\nHats-Role: qa");
    let expected = ["fence .hats/qa/notes.md", "fence -", "fence .hats/qa/read-allow"];
    assert_eq!(rules(&project, &[]), expected);
    assert_eq!(rules(&project, &["--squash"]), expected);
    project.stdd(&["check", "main..work"]).exits(1);
}

#[test]
fn the_task_gates_hold_in_commits() {
    let (project, card) = (hooked("developer"), format!("{TASK}/task.md"));
    commit(project.replace(&card, "open", "Done"), "docs: done").exits(1).says("error[task-gate]");
    project.commit("docs: done\n\nHats-Role: developer");
    assert_eq!(rules(&project, &[]), [format!("task-gate {card}")]);
    project.git(&["reset", "--quiet", "main"]);
    project
        .write(format!("{TASK}/understanding.md"), "Clear.")
        .write(format!("{TASK}/resolution.md"), "Mended.");
    commit(&project, "docs: done").exits(0).says("warning[task-unstarted]");
}

#[test]
fn an_edited_a_replayed_and_an_empty_message_are_handled() {
    let project = hooked("qa");
    project.append(".hats/qa/notes.md", "more\n");
    project
        .clone()
        .with("GIT_EDITOR", "true")
        .run("git", &["commit", "--all"])
        .exits(1)
        .says("empty commit message");
    project.clone().with("GIT_EDITOR", "perl -0pi -e s/^/docs:x/").git(&["commit", "--all", "--verbose"]);
    project.git(&["commit", "--amend", "--no-edit"]);
    assert_eq!(last_message(&project), "docs:x\n\nHats-Role: qa");

    project.stdd(&["role", "developer"]).exits(0);
    project.run("git", &["commit", "--amend", "--no-edit"]).exits(1).says("error[fence]");
    let rewording = project
        .clone()
        .with("GIT_SEQUENCE_EDITOR", "perl -pi -e s/^pick/reword/")
        .with("GIT_EDITOR", "perl -0pi -e s/x/y/");
    rewording.git(&["rebase", "--interactive", "main"]);
    assert_eq!(last_message(&project), "docs:y\n\nHats-Role: qa");
    project.write(".hats/role", "boss").append("README.md", "more\n");
    commit(&project, "docs: more").exits(1).says("is not a role");
}

#[test]
fn split_signs_its_commits_and_takes_only_the_roles_own_work() {
    let project = hooked("developer");
    project.append("README.md", "more\n").append(".hats/qa/notes.md", "unseen\n");
    project.stdd(&["split", "--json", "--apply"]).exits(1).says("fence").never_says("unseen");
    project.git(&["add", "README.md"]);
    project.stdd(&["split", "--staged", "--apply"]).exits(0);
    assert!(last_message(&project).ends_with("\n\nHats-Role: developer"), "{}", last_message(&project));
}

#[test]
fn a_worktree_has_the_main_ones_role_until_it_takes_its_own() {
    let project = hooked("developer");
    project.git(&["worktree", "add", "--quiet", "../second"]);
    let second = project.at("../second");
    commit(second.append(".hats/qa/notes.md", "more\n"), "docs: notes").exits(1).says("the developer role");
    second.stdd(&["role", "qa"]).exits(0);
    commit(&second, "docs: notes").exits(0);
    assert_eq!(project.stdd(&["role"]).stdout, "developer\n");
    project.git(&["add", "--force", ".hats/role"]);
    project.stdd(&["doctor"]).says("git rm --cached .hats/role");
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn qas_go_tests_are_run_by_their_own_script_alone() {
    let shop = crate::support::Shop::go();
    let test = r#"package qa\nimport ("testing"; "example.invalid/shop")\nfunc TestRate(t *testing.T) { if shop.Rate() != 7 { t.Error() } }"#;
    shop.play("add .hats/qa/run-tests.sh 'exec go test ./.hats/qa'; git stdd init; commit 'chore: team'");
    commit(&shop.play(&format!("add .hats/qa/rate_test.go '{test}'")).project, "red: rate")
        .exits(0)
        .says("1 failing");
    commit(&shop.play("fix").project, "green: rate").exits(0).says("2 passed, 1 closed");
}

#[test]
fn a_script_that_counts_as_one_test_leaves_labels_in_doubt() {
    let project = hooked("qa");
    project.write(".hats/qa/run-tests.sh", "for test in .hats/qa/test_*.sh; do sh $test || exit 1; done\n");
    commit(project.write(".hats/qa/test_a.sh", "true\n"), "test: start").exits(0);
    project.stdd(&["doctor"]).says("QA's tests count as one");
    commit(project.write(".hats/qa/test_b.sh", "false\n"), "red: one").exits(0);
    commit(project.write(".hats/qa/test_c.sh", "false\n"), "red: two").exits(0).says("cannot be verified");
}
