use crate::support::Project;

#[test]
fn clean_removes_our_sandboxes_and_no_worktree_of_the_users() {
    let project = Project::shell();
    project.sh("git worktree add -q ../unmounted && mv ../unmounted ../away");
    project.fix_shell().proves("proven");
    assert_eq!(project.sandboxes().len(), 1);
    project.stdd(&["clean"]).exits(0).says("removed 1 sandbox ");
    assert!(project.sandboxes().is_empty() && !project.exists(".git/stdd/trials"));
    project.run("git", &["worktree", "list"]).says("unmounted").never_says("1/2/3");
    project.proves("proven");
}

#[test]
fn only_all_reaches_other_repositories_and_it_works_outside_one() {
    let project = Project::shell();
    project.git(&["clone", "-q", ".", "../other"]);
    project.fix_shell().proves("proven");
    project.at("../other").stdd(&["clean"]).exits(0).says("removed 0");
    assert_eq!(project.at("..").stdd(&["clean", "--all", "--json"]).exits(0).json()["removed"], 1);
}

#[test]
fn the_sandboxes_of_a_deleted_repository_are_evicted() {
    let project = Project::shell();
    project.git(&["clone", "-q", ".", "../other"]);
    project.at("../other").fix_shell().proves("proven");
    project.sh("rm -rf ../other; find ../home -name last-eviction -exec touch -t 202001010000 {} +");
    project.fix_shell().proves("proven");
    assert_eq!(project.sandboxes().len(), 1);
}
