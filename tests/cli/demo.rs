use crate::support::Project;

#[test]
fn the_demo_shows_each_verdict_in_the_words_of_the_readme() {
    let project = Project::new();
    let before = project.fingerprint();
    let example = include_str!("../../README.md").split_once("```console\n").unwrap().1;
    let example = example.split_once("```").unwrap().0;
    assert!(include_str!("../../docs/getting-started.md").contains(example), "{example}");
    let mut demo = project
        .stdd(&["demo"])
        .exits(0)
        .says("look: 1 item to read")
        .says("ready: nothing to read")
        .says("proven: main..topic")
        .says("blocked: 1 item to read")
        .says("error[test-changed]");
    // The README reviews another project, so its range, places, counts and quoted code differ.
    let particulars = regex::Regex::new(r"`[^`]*`|\S*[./]\S+|\d+ (run, \d+ )?|\(and .*").unwrap();
    for words in example.lines().flat_map(|line| particulars.split(line)) {
        demo = demo.says(words.trim());
    }
    assert_eq!(project.fingerprint(), before);
    assert!(project.sandboxes().is_empty());
}
