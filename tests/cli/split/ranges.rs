//! `split RANGE` regroups commits that have been made.

use super::{paused_in, two_fixes};
use crate::support::{Output, Project, Shop};

/// The two fixes as an agent leaves them: first all the code, then the tests.
fn untidy() -> Project {
    let project = two_fixes();
    project.sh("git commit -qam wip --author 'Agent <agent@example.com>'");
    project.commit("fix tests");
    project
}

const TIDY: [&str; 2] = ["fix(double): update double.sh", "fix(half): update half.sh"];

#[test]
fn a_branch_is_regrouped_under_uncommitted_work_and_undone_even_after_its_old_commits_are_collected() {
    let project = untidy();
    project.sh("echo staged > a.md; git add a.md; echo more >> a.md; echo 'echo 9' > half.sh; echo b > b.md");
    let (before, tree) = (project.standing(), project.git(&["rev-parse", "HEAD^{tree}"]));
    project.stdd(&["split", "base..HEAD"]).exits(0).says("planned: 2 commits from 4 hunks");
    assert_eq!(project.standing(), before);
    project.split(&["base..HEAD", "--apply"]).exits(0);
    assert_eq!(project.subjects(), TIDY);
    assert_eq!(project.git(&["rev-parse", "HEAD^{tree}"]), tree);
    assert!(project.standing().lines().skip(1).eq(before.lines().skip(1)));
    project.sh("git reflog expire --expire=all --all; git gc -q --prune=now");
    project.stdd(&["split", "--undo"]).exits(0).says("its old commits again");
    assert_eq!(project.standing(), before);
    project.git(&["fsck"]);
}

#[test]
fn every_author_of_a_commit_is_named_in_it() {
    let project = two_fixes();
    project.sh(
        "git add double.sh; git commit -qm wip --author 'One <one@example.com>' --trailer 'Co-authored-by: Pair <pair@example.com>'
         git add tests/double.sh; git commit -qm wip --author 'Two <two@example.com>'
         git add .; git commit -qm wip --author 'Three <three@example.com>'",
    );
    project.split(&["base..HEAD", "--apply"]).exits(0);
    assert_eq!(
        project.git(&[
            "log",
            "--reverse",
            "--format=%an: %(trailers:key=Co-authored-by,valueonly,separator=%x2c)",
            "base.."
        ]),
        "One: Pair <pair@example.com>,Two <two@example.com>\nThree:"
    );
}

#[test]
fn a_message_that_tells_something_stays_with_its_change_and_a_tidy_branch_is_left_as_it_is() {
    let project = two_fixes();
    project.sh("git add half.sh; git commit -qm 'Halve exactly' -m 'It was rounded.' -m 'Fixes: #7'");
    project.commit("address review");
    project.split(&["base..HEAD", "--apply"]).exits(0);
    assert_eq!(project.message("HEAD~"), "Halve exactly\n\nIt was rounded.\n\nFixes: #7");
    assert_eq!(project.git(&["diff", "--name-only", "base", "HEAD~"]), "half.sh\ntests/half.sh");
    assert_eq!(project.message("HEAD"), TIDY[0]);
    let before = project.standing();
    project.stdd(&["split", "base..HEAD", "--apply"]).exits(0).says("kept: 2 commits");
    assert_eq!(project.standing(), before);
}

#[test]
fn a_waiver_follows_what_it_excuses_even_if_it_named_a_commit() {
    for target in ["shop.py", "$(git rev-parse --short HEAD)"] {
        let shop = Shop::quick();
        shop.play(&format!(
            "edit $CODE 19 20; add README.md Shop; commit wip
             commit 'more work' \"Stdd-Allow: unguarded {target}: the rate comes from the tax office\""
        ));
        shop.check(&[]).exits(0);
        shop.project.split(&["base..HEAD", "--apply"]).exits(0);
        assert!(shop.project.message("HEAD~").contains("unguarded shop.py: the rate comes"), "{target}");
        shop.check(&[]).exits(0);
    }
}

#[test]
fn a_red_and_its_green_stay_a_pair() {
    let shop = Shop::quick();
    shop.play("red; fix; green; add README.md Shop; commit wip");
    let pair = shop.project.git(&["rev-parse", "HEAD~"]);
    shop.project.split(&["base..HEAD", "--apply"]).exits(0);
    assert_eq!(shop.project.git(&["rev-parse", "HEAD~"]), pair);
    assert_eq!(shop.project.message("HEAD"), "docs: add README.md");
    shop.check(&[]).finds(&[], &[]).never_says("split-afterwards");
}

#[test]
fn commits_after_the_range_are_carried_over_as_they_are() {
    let project = untidy();
    project.write("a.md", "A\n").sh("git add a.md; git commit -qm wip --date 2020-01-01T00:00:00Z");
    let last = || project.git(&["log", "-1", "--format=%T %an %ad %B"]);
    let before = last();
    project.split(&["base..HEAD~", "--apply"]).exits(0);
    assert_eq!(
        (project.subjects(), last()),
        (Vec::from([TIDY[0], TIDY[1], "wip"].map(String::from)), before)
    );
}

#[test]
fn a_branch_that_ends_broken_is_refused() {
    let project = untidy();
    let before = project.write("half.sh", "echo 2\n").commit("wip").standing();
    project.split(&["base..HEAD", "--apply"]).exits(1).says("new-failure").says("end the range before it");
    assert_eq!(project.standing(), before);
}

#[test]
fn it_says_so_before_it_rewrites_what_a_remote_has() {
    let project = untidy();
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin base:refs/heads/old");
    project.split(&["base..HEAD"]).exits(0).never_says("already-pushed");
    project.git(&["push", "--quiet", "origin", "HEAD~:refs/heads/topic"]);
    project.split(&["base..HEAD"]).exits(0).says("already-pushed").says("origin/topic");
    let child = paused_in(&project, ".git/hooks/pre-commit", &["base..HEAD"]);
    project.write("../go", "");
    let made = child.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&made.stderr).contains("origin/topic has"), "{made:?}");
    assert_eq!(project.subjects(), TIDY);
}

#[test]
fn a_range_that_cannot_be_rewritten_is_refused_with_the_cure() {
    let side = "git switch -qc side base; echo a > a.md; git add a.md; git commit -qm a; git switch -q main";
    let cases = [
        ("git merge -q --no-edit side", "base..HEAD", "is a merge"),
        ("true", "base..side", "git switch"),
        ("true", "base", "base..HEAD"),
        ("true", "base..nowhere", "nowhere"),
        ("git rebase --exec false side || echo b > a.md", "base..HEAD", "a rebase is in progress"),
    ];
    for (script, range, cure) in cases {
        let project = untidy();
        project.sh(&format!("{side}; {script}"));
        let before = project.fingerprint();
        for absorb in [&[][..], &["--absorb"]] {
            project.split(&[&[range, "--apply"], absorb].concat()).exits(2).says(cure);
        }
        assert_eq!(project.fingerprint(), before, "{cure}");
    }
}

#[test]
fn a_branch_that_moves_meanwhile_is_left_alone() {
    for options in [&["base..HEAD"][..], &["base..HEAD", "--absorb"]] {
        let project = untidy();
        project.write("half.sh", "echo '1'\n");
        let child = paused_in(&project, ".git/hooks/pre-commit", options);
        project.git(&["commit", "--no-verify", "--allow-empty", "--message", "meanwhile"]);
        let before = project.standing();
        project.write("../go", "");
        Output::from(child.wait_with_output().unwrap()).exits(2).says("moved meanwhile");
        assert_eq!(project.standing(), before);
    }
}
