//! `split --absorb` folds fixes into the commits that they belong to.

use super::two_fixes;
use crate::support::{Project, Shop};

/// A branch with a commit for each of the two fixes.
fn tidy() -> Project {
    let project = two_fixes();
    project.sh(
        "git switch -qc topic; git add double.sh tests/double.sh
         git commit -qm 'fix: double' -m 'Refs: 1' --author 'One <one@example.com>' --date 2020-01-01T00:00:00Z",
    );
    project.commit("fix: half");
    project
}

#[test]
fn each_fix_goes_into_its_commit_and_the_rest_stays_with_the_reason() {
    let project = tidy();
    project.write("double.sh", "echo '4'\n").write("half.sh", "echo '1'\n");
    project.write("tests/empty.sh", ":\n").write("new.md", "New\n");
    let log = || project.git(&["log", "--format=%an %ad %B"]);
    let (before, messages) = (project.standing(), log());
    project.stdd(&["split", "--absorb"]).exits(0).says("planned: 2 of 4 hunks, rewriting 2 commits");
    assert_eq!((project.standing(), project.read("../runs")), (before.clone(), String::new()));
    project
        .stdd(&["split", "--absorb", "--apply"])
        .exits(0)
        .says("tests/empty.sh:1 stays uncommitted: no one commit of the branch wrote its lines");
    assert_eq!(
        project.git(&["show", "HEAD~:double.sh", "HEAD~:half.sh", "HEAD:half.sh"]),
        "echo '4'\necho 0\necho '1'"
    );
    assert_eq!(project.git(&["status", "--porcelain"]), " M tests/empty.sh\n?? new.md");
    assert_eq!((log(), project.read("../runs").lines().count()), (messages, 3));
    project.split(&["--undo"]).exits(0);
    assert_eq!(project.standing(), before);
}

#[test]
fn staged_absorbs_only_the_index() {
    let project = tidy();
    project.write("double.sh", "echo '4'\n").write("half.sh", "echo '1'\n").git(&["add", "half.sh"]);
    let first = project.git(&["rev-parse", "HEAD~"]);
    project.split(&["--absorb", "--staged", "--apply"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), " M double.sh");
    assert_eq!(project.git(&["rev-parse", "HEAD~"]), first);
}

#[test]
fn a_fix_that_needs_a_later_commit_stays_out_of_the_earlier_one() {
    let project = tidy();
    // This is 4 only once half.sh has been fixed.
    project.write("double.sh", "echo $((3 + $(sh half.sh)))\n");
    let before = project.standing();
    project.split(&["--absorb", "--apply"]).finds(&["not-absorbed"], &[]).says("fix: double");
    assert_eq!(project.standing(), before);
    project.write("half.sh", "echo '1'\n").split(&["--absorb", "--apply"]).finds(&[], &["not-absorbed"]);
    assert_eq!(project.git(&["status", "--porcelain"]), " M double.sh");
}

#[test]
fn a_fix_of_lines_from_two_commits_has_no_home() {
    let project = tidy();
    project.write("a.md", "One\n").commit("docs: one").append("a.md", "Two\n").commit("docs: two");
    let before = project.write("a.md", "1\n2\n").standing();
    project
        .stdd(&["split", "--absorb", "--apply"])
        .exits(0)
        .says("nothing to absorb")
        .says("docs: one")
        .says("docs: two");
    assert_eq!(project.standing(), before);
}

#[test]
fn a_fix_finds_its_lines_through_later_edits_and_a_rename() {
    let project = tidy();
    project.write("a.md", "One\nTwo\nThree\nFour\nFiev\n").commit("docs: count");
    project.sh("git mv a.md b.md; perl -0pi -e 's/^/Zero\\n/' b.md");
    project.commit("docs: from zero").replace("b.md", "Fiev", "Five");
    project.split(&["--absorb", "--apply"]).exits(0);
    assert_eq!(project.git(&["show", "HEAD~:a.md"]), "One\nTwo\nThree\nFour\nFive");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_frozen_test_is_never_edited_into_its_red() {
    let shop = Shop::quick();
    shop.play("red; fix; green; edit $TESTS '== 7' '< 8'");
    let before = shop.project.standing();
    shop.project.split(&["--absorb", "base..HEAD", "--apply"]).exits(0).says("froze");
    assert_eq!(shop.project.standing(), before);
    shop.play("git checkout -q .; edit $CODE 7 '3 + 4'")
        .project
        .split(&["--absorb", "base..HEAD", "--apply"])
        .exits(0);
    assert!(shop.project.git(&["show", "HEAD:shop.py"]).contains("3 + 4"));
    shop.check(&[]).finds(&[], &[]);
}

#[test]
fn a_fix_that_would_make_a_red_pass_stays_out_of_it() {
    let shop = Shop::quick();
    shop.play("edit $CODE 19 0; red; fix() { edit $CODE 'return 0' 'return 7'; }; fix");
    let before = shop.project.standing();
    shop.project.split(&["--absorb", "base..HEAD", "--apply"]).finds(&["not-absorbed"], &[]);
    assert_eq!(shop.project.standing(), before);
}
