use crate::support::Project;

#[test]
fn the_demo_proves_the_honest_fix_and_not_the_hollow_one() {
    let project = Project::new();
    let before = project.fingerprint();
    project
        .stdd(&["demo"])
        .exits(0)
        .says("proven: HEAD")
        .says("shipping_is_free_from_fifty")
        .says("unguarded: HEAD");
    assert_eq!(project.fingerprint(), before);
    assert!(project.sandboxes().is_empty());
}
