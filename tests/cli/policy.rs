//! Whose settings and locks a range is held to, and that every command weighs findings alike.

use crate::support::{Project, Shop};

#[test]
fn a_branch_is_held_to_the_mode_and_rules_that_its_target_has_now() {
    let project = Project::shell();
    project.sh("git switch -qc work");
    project.write("fee.sh", "echo 5\n").commit("feat: a fee");
    let check = || project.stdd(&["check", "--json", "main..work"]);
    let rules = check().exits(0).rules("warning");
    let settings = project.read(".stdd.toml");
    project.sh("git switch -q main");
    project.write(".stdd.toml", format!("mode = \"strict\"\n{settings}")).commit("chore: be strict");
    assert_eq!(check().exits(1).rules("error"), rules);
    let lowered = String::from_iter(rules.iter().map(|rule| format!("{rule} = \"off\"\n")));
    project.append(".stdd.toml", &format!("[rules]\n{lowered}")).commit("chore: relent");
    check().finds(&[], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn a_branch_is_held_to_a_lock_that_its_target_took_later() {
    let shop = Shop::python();
    shop.play(
        "git switch -qc work; break_fee; edit $TESTS 5 6; commit 'fix: the fee is 6'
         git switch -q main; git stdd lock $TESTS; commit 'test: lock the fee'",
    );
    let found = shop.project.stdd(&["check", "--json", "main..work"]).exits(1).rules("error");
    assert!(found.contains(&"test-changed".to_owned()), "{found:?}");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_stays_frozen_however_many_commits_follow() {
    let shop = Shop::python();
    shop.play(
        "red; for n in $(seq 60); do commit \"docs: note $n\"; done; edit $TESTS '== 7' '== 19'; git add -A",
    );
    shop.project.write("../message", "test: the rate is 19\n");
    shop.project.stdd(&["commit-msg", "../message"]).exits(1).says("frozen");
}

#[test]
#[ignore = "needs pytest"]
fn prove_honours_the_waiver_that_it_suggests() {
    let shop = Shop::python();
    shop.play(
        "add old.py 'def unused():\\n    return 1'; commit 'feat: old'
         add $TESTS \"$RED\"; fix; edit old.py 1 2; commit 'fix: the rate is 7'",
    );
    let prove = || shop.project.stdd(&["prove", "HEAD", "--by", "hunk", "--json"]);
    prove().finds(&["unguarded"], &[]);
    shop.play(
        "git commit -q --amend -m 'fix: the rate is 7' -m 'Stdd-Allow: unguarded old.py: nothing calls it'",
    );
    prove().finds(&[], &["waiver"]);
}
