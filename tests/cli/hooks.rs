//! Real `git commit`s through plain hooks.

use crate::support::{BINARY, Output, Project, Shop};

fn wired() -> Shop {
    let shop = Shop::rust();
    shop.project.stdd(&["init"]).exits(0);
    shop.play("echo > .stdd.toml; commit 'ci: hooks'");
    shop
}

fn commit(project: &Project, message: &str, options: &[&str]) -> Output {
    project.git(&["add", "--all"]);
    project.run("git", &[&["commit", "--allow-empty", "-m", message], options].concat())
}

/// The gate alone, with no label to excuse a failure.
fn gated() -> Project {
    let project = Project::shell();
    project.script(".git/hooks/pre-commit", "#!/bin/sh\ngit stdd gate\n");
    project
}

#[test]
fn a_cycle_is_accepted_and_each_lie_on_the_way_is_refused() {
    let shop = wired();
    let project = &shop.project;
    commit(project, "red: nothing", &[]).exits(1).says("false-red");
    shop.play("add $TESTS \"$RED\"");
    commit(project, "feat: rate\n\nA long story.", &[])
        .exits(1)
        .says("new-failure")
        .says("git commit --edit --file");
    assert_eq!(project.read(".git/STDD_REFUSED_MSG"), "feat: rate\n\nA long story.\n");
    commit(project, "Red(rate): seven", &[]).exits(0).says("1 opened");
    project.stdd(&["status"]).says("phase: red").says("open: src/tests.rs::has_rate");

    commit(project.write("README.md", "hello\n"), "green: talk", &[]).exits(1).says("false-green");
    commit(project, "docs: talk", &[]).exits(0).says("no tests to run");
    shop.play("edit $TESTS 7 19");
    commit(project, "green: cheat", &[])
        .exits(1)
        .says("test-changed")
        .says("Stdd-Allow: test-changed src/tests.rs");
    shop.play("edit $TESTS 19 7; fix");
    commit(project, "refactor: rate", &[]).exits(1).says("false-refactor");
    commit(project, "green: seven", &[]).exits(0).says("1 closed");
    project.stdd(&["status"]).says("phase: green");
    project.stdd(&["check", "HEAD~3..HEAD"]).exits(0);
}

#[test]
fn a_weak_red_names_its_stub_and_loses_no_other_test() {
    let shop = wired();
    shop.play("add $TESTS '#[test] fn tips() { assert_eq!(tip(), 2); }'");
    commit(&shop.project, "red: tip", &[])
        .exits(0)
        .says("weak-red")
        .says("a stub for `tip`")
        .never_says("new-failure");
    shop.play("add $CODE 'pub fn tip() -> u32 { 0 }'");
    commit(&shop.project, "red: the stub", &[]).exits(0).never_says("weak-red");
    shop.play("edit $CODE '{ 0 }' '{ 2 }'; break_fee");
    commit(&shop.project, "green: tip", &[]).exits(1).says("charges_fee fails");
}

#[test]
fn an_amend_is_judged_against_the_real_parent() {
    let shop = wired();
    shop.play("red; edit $TESTS 7 8");
    commit(&shop.project, "red: eight", &[]).exits(1).says("test-changed");
    commit(&shop.project, "red: eight", &["--amend"]).exits(0);
    shop.play("edit $CODE 19 8");
    commit(&shop.project, "red: eight", &["--amend"])
        .exits(1)
        .says("false-red")
        .says("git commit --amend --edit");
    commit(&shop.project, "green: eight", &[]).exits(0);
    commit(&shop.project, "green: reworded", &["--amend"]).exits(0).never_says("nothing-open");
}

#[test]
fn where_the_caller_cannot_be_read_the_label_is_left_to_check() {
    let shop = wired();
    shop.project.write("../message", "red: nothing");
    // The shell that starts it in the background has gone, and with it every ancestor that we had.
    shop.play("(sleep 0.3; GIT_INDEX_FILE=.git/index git-stdd commit-msg ../message; echo $? > ../status) > ../said 2>&1 &");
    crate::support::eventually("the hook ends", || shop.project.read("../status") == "0\n");
    assert!(shop.project.read("../said").contains("cannot tell whether this commit amends"));
    // Hiding the caller must be no way past a frozen test.
    shop.play("red; edit $TESTS 7 19; git add -A; rm ../status; echo 'green: easy' > ../message");
    shop.play("(sleep 0.3; set +e; GIT_INDEX_FILE=.git/index git-stdd commit-msg ../message; echo $? > ../status) > ../said 2>&1 &");
    crate::support::eventually("the hook ends", || shop.project.read("../status").ends_with('\n'));
    assert_eq!(shop.project.read("../status"), "1\n");
    assert!(shop.project.read("../said").contains("git reset --soft"));
}

#[test]
fn messages_that_git_writes_are_accepted() {
    let shop = wired();
    shop.play(
        "red; edit $TESTS 7 8; git commit -qa --fixup HEAD; edit $CODE 19 8; git commit -qam 'green: eight'",
    );
    shop.play("git revert -n HEAD; git commit -q --no-edit; git revert -n HEAD; git commit -q --no-edit");
    assert!(shop.project.git(&["log", "-1", "--format=%s"]).contains("green: eight"));
}

#[test]
fn the_editors_comments_and_scissors_are_not_the_message() {
    let shop = wired();
    shop.play("git config core.commentChar ';'; add $TESTS \"$RED\"; git add -A");
    let editor = r"perl -0pi -e 's/^/; green: a hint\r\n\r\nred: seven\r\n/'";
    shop.project.clone().with("GIT_EDITOR", editor).run("git", &["commit", "-v"]).exits(0).says("1 opened");
}

#[test]
fn max_red_allows_one_test_at_a_time() {
    let shop = wired();
    shop.play("add .stdd.toml 'max_red = 1'; red; add $TESTS '#[test] fn again() { assert!(rate() < 8); }'");
    commit(&shop.project, "red: again", &[]).exits(1).says("too-many-reds");
}

#[test]
fn a_test_left_open_by_a_green_without_hooks_is_still_open() {
    let shop = wired();
    shop.play("add $TESTS '#[test] fn more() { assert_eq!(fee(), 6); }'; edit $TESTS 'fee(), 5' 'fee().min(5), 5'; red; fix; green; break_fee");
    commit(&shop.project, "green: the fee", &[]).exits(0).says("1 closed").never_says("nothing-open");
}

#[test]
fn the_gate_tests_exactly_what_is_being_committed() {
    let project = gated();
    project.write("double.sh", "echo 0\n").write("other.sh", "true\n").git(&["add", "other.sh"]);
    project.run("git", &["commit", "-am", "all"]).exits(1).says("new-failure");
    project.run("git", &["commit", "-m", "path", "--", "double.sh"]).exits(1);
    project.run("git", &["commit", "-m", "staged"]).exits(0);
    project.sh("git add double.sh; git show HEAD:double.sh > double.sh; echo : >> other.sh");
    project.run("git", &["commit", "-m", "staged"]).exits(1);
    project.run("git", &["commit", "-m", "path", "--", "other.sh"]).exits(0);
    assert_eq!(project.git(&["show", ":double.sh"]), "echo 0");
}

/// Runs git with an editor that runs `meanwhile`, as if in a second terminal, and then types `message`.
pub fn with_editor(project: &Project, arguments: &str, meanwhile: &str, message: &str) -> Output {
    let script = format!("unset GIT_INDEX_FILE GIT_EDITOR\n{meanwhile}\necho '{message}' > \"$1\"\n");
    project.write("../editor", script);
    project.run("sh", &["-c", &format!("GIT_EDITOR='sh ../editor' git {arguments}")])
}

#[test]
fn what_is_staged_while_the_editor_is_open_is_not_judged() {
    let project = Project::shell();
    project.stdd(&["init"]).exits(0);
    project.commit("ci: hooks").fix_shell().git(&["add", "test.sh"]);
    let second_commit = "git add double.sh; git commit -m 'red: refused'";
    for (arguments, meanwhile) in
        [("commit", "git add double.sh"), ("commit --amend", "git add double.sh"), ("commit", second_commit)]
    {
        with_editor(&project, arguments, meanwhile, "fix: three").exits(1).says("new-failure");
        project.git(&["reset", "-q", "double.sh"]);
    }
    with_editor(&project, "commit test.sh", "", "fix: three").exits(1).says("new-failure");
    with_editor(&project, "commit", "git add double.sh", "red: three").exits(0);
    with_editor(&project, "commit -a", "echo 'echo 0' > double.sh", "green: three").exits(0);
    project.git(&["add", "double.sh"]);
    with_editor(&project, "commit --no-verify", "", "feat: unchecked").exits(0).never_says("git stdd");
}

#[test]
fn a_formatters_work_is_judged_and_an_abandoned_commit_is_not() {
    let project = Project::shell();
    project.script(".git/hooks/pre-commit", "#!/bin/sh\ngit add double.sh\n").stdd(&["init"]).exits(0);
    project.commit("ci: hooks").fix_shell().git(&["add", "test.sh"]);
    with_editor(&project, "commit", "git reset -q double.sh", "fix: three").exits(0);
    project.write("other.sh", "true\n").git(&["add", "other.sh"]);
    with_editor(&project, "commit --amend", "exit 1", "").exits(1);
    project.sh("rm .git/hooks/prepare-commit-msg; echo 'echo 0' > double.sh");
    with_editor(&project, "commit --amend", "", "fix: three").exits(1).says("new-failure");
}

#[test]
fn a_merge_is_judged_as_git_made_it() {
    let project = Project::shell();
    project.sh(
        "git checkout -qb side; echo true > new.sh; git add .; git commit -qm side; git checkout -q main",
    );
    let spoil = "echo 'echo 0' > double.sh; git add double.sh";
    project.script(".git/hooks/pre-merge-commit", &format!("#!/bin/sh\n{spoil}\n")).stdd(&["init"]).exits(0);
    with_editor(&project, "merge --no-ff --edit side", spoil, "Merge side").exits(0);
    assert_eq!(project.git(&["show", "HEAD:double.sh"]), "echo $(($1 + 2))");
}

#[test]
#[ignore = "needs pytest"]
fn an_inherited_failure_is_listed_and_blocks_only_with_all() {
    let shop = Shop::quick();
    shop.play("rm .stdd.toml; git stdd init; commit 'chore: hooks'; add $TESTS \"$RED\"; commit oops; add a.sh true; git add .");
    let project = shop.project;
    project.stdd(&["gate"]).exits(0).says("as before");
    project.stdd(&["gate", "--all"]).exits(1);
    project.run("git", &["commit", "--amend", "-m", "still oops"]).exits(1);
}

#[test]
fn a_merge_of_two_passing_branches_that_fails_is_refused() {
    let project = Project::shell();
    project.sh("git checkout -qb side; echo 'test ! -e new.sh' >> test.sh; git commit -qam side; git checkout -q main");
    project.write("new.sh", "true\n").commit("new").stdd(&["init"]).exits(0);
    project.run("git", &["merge", "side"]).exits(1).says("new-failure");
    project.run("git", &["commit", "--no-edit"]).exits(1).says("new-failure");
}

#[test]
fn a_first_commit_and_a_project_without_tests_can_commit() {
    let project = Project::new();
    project.write("main.c", "int main;\n").stdd(&["init"]).exits(0);
    commit(&project, "feat: start", &[]).exits(0).says("no-tests");
    let project = Project::cargo();
    project.write("src/lib.rs", "#[test]\nfn t() { panic!() }\n").stdd(&["init"]).exits(0);
    commit(&project, "feat: start", &[]).exits(1).says("new-failure");
    commit(&project, "red: start", &[]).exits(0);
}

#[test]
fn both_hooks_share_one_trial_and_only_affected_suites_run() {
    let project = Project::new();
    for name in ["a", "b"] {
        project.append(
            ".stdd.toml",
            &format!("[[suite]]\ndir = \"{name}\"\ncommand = 'echo {name} >> \"$OUTSIDE/runs\"'\n"),
        );
        project.write(format!("{name}/code.sh"), "true\n");
    }
    project.stdd(&["init"]).exits(0);
    commit(project.commit("start").write("b/code.sh", ":\n"), "feat: b", &[]).exits(0);
    commit(project.write("a/README.md", "a\n"), "docs: a", &[]).exits(0);
    assert_eq!(project.read("../runs"), "b\n");
}

#[test]
fn a_long_suite_runs_its_touched_tests_and_leaves_the_rest_to_check() {
    let shop = wired();
    shop.play("add .stdd.toml 'hook_budget = 3'; add tests/slow.rs '#[test] fn slow() { std::thread::sleep(std::time::Duration::MAX) }'; commit 'test: slow'");
    shop.play("add $TESTS \"$RED\"");
    commit(&shop.project, "feat: rate", &[]).exits(1).says("has_rate fails");
    commit(&shop.project, "red: rate", &[]).exits(0).says("left to `git stdd check`");
    commit(&shop.play("fix").project, "green: rate", &[]).exits(0).says("1 closed");
}

#[test]
fn hooks_work_with_a_bare_path_and_block_when_the_binary_is_gone() {
    let shop = Shop::rust();
    let project = &shop.project;
    project.sh(&format!("cp '{BINARY}' ../git-stdd; ../git-stdd init"));
    shop.play("commit 'ci: hooks'; break_fee");
    let gui = project.clone().with("PATH", "/usr/bin:/bin:/usr/local/bin");
    commit(&gui, "fix: fee", &[]).exits(1).says("charges_fee fails");
    project.sh("rm ../git-stdd");
    commit(&gui, "fix: fee", &[]).exits(1).says("Install it again");
    commit(gui.write(".stdd-off", ""), "fix: fee", &[]).exits(0);
    assert_eq!(project.git(&["ls-files", ".stdd-off"]), "");
}

#[test]
fn a_long_suites_test_file_that_no_longer_compiles_stops_the_commit() {
    let shop = wired();
    shop.play("add .stdd.toml 'hook_budget = 2'; add tests/slow.rs '#[test] fn slow() { std::thread::sleep(std::time::Duration::from_secs(3)) }'");
    shop.play("add src/tax.rs 'pub fn tax() -> u8 { 1 }'; add $CODE 'pub mod tax;'; add tests/tax.rs 'use shop::tax::tax; #[test] fn taxes() { assert_eq!(tax(), 1); }'; commit 'feat: tax'");
    // The first commit runs out of time, so the second runs only the tests named after the code.
    for script in ["edit src/tax.rs 'fn tax' 'fn levy'", "edit src/tax.rs levy duty"] {
        let output = commit(&shop.play(script).project, "refactor: rename", &[]);
        output.exits(1).says("tests/tax.rs is broken").never_says("flaky");
    }
}
