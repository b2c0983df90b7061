use crate::support::Project;

#[test]
fn the_demo_shows_each_verdict_and_the_readme_quotes_it() {
    let project = Project::new();
    let before = project.fingerprint();
    let example = include_str!("../../README.md").split_once("```console\n").unwrap().1;
    let (command, printed) = example.split_once("```").unwrap().0.split_once('\n').unwrap();
    project
        .stdd(&["demo"])
        .exits(0)
        .says(command)
        .says(printed)
        .says("look: 1 item to read")
        .says("ready: nothing to read")
        .says("proven: main..topic")
        .says("blocked: 1 item to read")
        .says("error[test-changed]");
    assert_eq!(project.fingerprint(), before);
    assert!(project.sandboxes().is_empty());
}
