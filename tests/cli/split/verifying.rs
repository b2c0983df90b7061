//! Each commit is tested before it is made.

use super::two_fixes;
use crate::support::{Project, Shop};

#[test]
fn planning_runs_nothing_and_applying_runs_the_suite_once_for_each_commit_and_the_base() {
    let project = two_fixes();
    let before = project.fingerprint();
    project
        .stdd(&["split"])
        .exits(0)
        .says("planned: 2 commits from 4 hunks")
        .says("fix(half): update half.sh");
    assert_eq!((project.fingerprint(), project.read("../runs")), (before, String::new()));
    project.stdd(&["split", "--apply", "--jobs", "2"]).exits(0).says("made: 2 commits");
    assert_eq!(project.read("../runs").lines().count(), 3);
    assert_eq!(project.git(&["diff", "--name-only", "base", "HEAD~"]), "double.sh\ntests/double.sh");
    project.stdd(&["split", "--apply"]).exits(0).says("nothing to split");
}

#[test]
fn work_that_breaks_a_test_is_refused_and_so_is_work_that_no_test_can_check() {
    let project = two_fixes();
    project.write("half.sh", "echo 2\n");
    let before = project.fingerprint();
    assert_eq!(project.split(&["--apply"]).exits(1).rules("error"), ["new-failure"]);
    assert_eq!(project.fingerprint(), before);
    project.start().write("a.sh", "true\n").write("b.sh", "true\n");
    assert_eq!(project.split(&["--apply"]).exits(1).rules("error"), ["no-evidence"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_failure_that_the_work_inherits_does_not_stop_it() {
    let shop = Shop::python();
    shop.play("rm .stdd.toml; add $TESTS \"$RED\"; commit 'test: rate'; add a.py 'A = 1'");
    shop.project.split(&["--apply"]).exits(0).says("inherited-failure");
}

/// `a.sh` to `e.sh` hold 0 and become 1, under a test that syntax says nothing about.
fn numbers(condition: &str) -> Project {
    let project = Project::new();
    project.write(".stdd.toml", "[[suite]]\ncommand = \"sh test.sh\"\n");
    project.write("test.sh", format!("for it in a b c d e; do . ./$it.sh; done\n[ $(({condition})) = 1 ]\n"));
    project.sh("for it in a b c d e; do echo $it=0 > $it.sh; done");
    project.start().sh("perl -pi -e s/0/1/ ?.sh");
    project
}

fn letters(project: &Project) -> Vec<String> {
    let commits = project.git(&["rev-list", "--reverse", "base..HEAD"]);
    let files = |commit: &str| project.git(&["diff", "--name-only", &format!("{commit}~"), commit]);
    commits.lines().map(|commit| files(commit).replace(".sh", "").replace('\n', "")).collect()
}

#[test]
fn a_commit_that_cannot_pass_yet_is_moved_later() {
    let project = numbers("a <= c");
    project.stdd(&["split", "--apply"]).exits(0).says("moved \"fix(a): update a.sh\" later");
    assert_eq!(letters(&project), ["b", "c", "d", "e", "a"]);
}

#[test]
fn commits_that_need_each_other_are_merged_with_no_others() {
    let project = numbers("a == c && b == e");
    project
        .stdd(&["split", "--apply"])
        .exits(0)
        .says("merged \"fix(a): update a.sh\" with \"fix(c): update c.sh\"");
    assert_eq!(letters(&project), ["d", "ac", "be"]);
    let project = numbers("a == b && b == d && c <= a");
    project.split(&["--apply"]).exits(0);
    assert_eq!(letters(&project), ["e", "abd", "c"]);
}

#[test]
fn a_test_that_one_commit_mends_and_another_breaks_again_keeps_them_together() {
    let project = numbers("a == 1 && e == 0");
    // The one test fails at both ends, which is no evidence for the work as a whole.
    project
        .append(".stdd.toml", "[rules]\nno-evidence = \"off\"\n")
        .sh("git commit -qm rules .stdd.toml; git tag -f base");
    project.split(&["--apply"]).exits(0);
    assert!(
        letters(&project).iter().any(|files| files.starts_with('a') && files.ends_with('e')),
        "{:?}",
        letters(&project)
    );
}

#[test]
fn tdd_makes_a_pair_only_where_the_test_fails_on_behaviour_and_check_shows_it() {
    let shop = Shop::rust();
    shop.play(
        "fix; add $TESTS \"$RED\"; edit $CODE '#[cfg' 'pub fn tip() -> u32 { 1 }\\n#[cfg'
         add $TESTS '#[test]\\nfn tips() { assert_eq!(tip(), 1); }'",
    );
    shop.project.split(&["--tdd", "--apply"]).exits(0);
    assert_eq!(shop.project.subjects(), ["red: has rate", "green: has rate", "feat: add tip"]);
    let checked = shop.check(&[]).finds(&[], &[]).says("split-afterwards").json();
    assert_eq!(
        Vec::from_iter(checked["commits"].as_array().unwrap().iter().map(|it| &it["split"])),
        [true, true, false]
    );
    assert_eq!(
        shop.project.git(&["log", "--format=%(trailers:key=Stdd-Split,keyonly)", "-1", "HEAD~"]),
        "Stdd-Split"
    );
}

#[test]
fn with_our_hooks_on_a_red_is_made_and_what_they_would_refuse_is_refused() {
    let shop = Shop::rust();
    shop.project.stdd(&["init"]).exits(0);
    shop.project.start();
    shop.play("fix; add $TESTS \"$RED\"").project.split(&["--tdd", "--apply"]).exits(0);
    assert_eq!(shop.project.subjects(), ["red: has rate", "green: has rate"]);
    shop.play("edit $TESTS '#[test]' '#[test]\\n#[ignore]'")
        .project
        .split(&["--apply"])
        .exits(1)
        .says("test-weakened");
}

#[test]
fn a_project_without_tests_is_split_with_a_warning() {
    let project = Project::new();
    project.write("a.sh", "true\n").write("README.md", "A\n").split(&["--apply"]).finds(&[], &["no-tests"]);
    assert_eq!(project.git(&["log", "--format=%s"]), "docs: add README.md\nfeat(a): add a.sh");
}
