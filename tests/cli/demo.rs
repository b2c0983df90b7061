use crate::support::Project;

#[test]
fn the_demo_shows_two_proofs_a_cycle_and_a_cheat() {
    let project = Project::new();
    let before = project.fingerprint();
    project
        .stdd(&["demo"])
        .exits(0)
        .says("proven: HEAD")
        .says("shipping_is_free_from_fifty")
        .says("unguarded: HEAD")
        .says("1 closed, proven")
        .says("error[test-changed]");
    assert_eq!(project.fingerprint(), before);
    assert!(project.sandboxes().is_empty());
}
