//! `prove --by`.

use crate::support::{Output, Project, Shop};

impl Output {
    /// `path:line` of each finding with this rule.
    pub fn places(&self, rule: &str) -> Vec<String> {
        let json = self.json();
        let findings = json["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == rule);
        findings.map(|finding| format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"])).collect()
    }
}

#[test]
fn a_file_that_rides_along_is_named() {
    let project = Project::shell();
    project.fix_shell().proves_with(&["--by", "file"], "proven");
    project.write("other.sh", "echo 1\n").proves("proven");
    assert_eq!(project.proves_with(&["--by", "file"], "unguarded").places("unguarded"), ["other.sh:1"]);
}

#[test]
fn neighbouring_functions_are_tried_apart_and_inline_tests_stay() {
    let project = Project::cargo();
    project.append("Cargo.toml", "[lib]\ndoctest = false\n");
    project.write("src/lib.rs", "pub fn rate() -> u32 { 19 }\npub fn fee() -> u32 { 5 }\n").commit("start");
    project.write(
        "src/lib.rs",
        "pub fn rate() -> u32 { 7 }\npub fn fee() -> u32 { 6 }\n// A note.\n\npub fn tip() -> u32 { 3 }\n\n\
         pub fn toll() -> u32 { 4 }\n#[test]\nfn both() { assert_eq!(rate() + tip(), 10); }\n",
    );
    project.proves_with(&["--by", "file"], "proven");
    let by_hunk = project.proves_with(&["--by", "hunk"], "unguarded");
    assert_eq!(by_hunk.places("unguarded"), ["src/lib.rs:2", "src/lib.rs:7"]);
    project.stdd(&["prove", "--by", "hunk"]).says("tests notice 2 of 4 pieces").says("src/lib.rs:7");
}

#[test]
#[ignore = "needs pytest"]
fn a_new_file_is_cut_at_its_functions() {
    let project = Shop::python().project;
    project.write("tips.py", "def tip():\r\n    return 3\r\n\r\ndef toll():\r\n    return 4\r\n");
    project
        .append("tests/test_shop.py", "def test_tip():\n    from tips import tip\n    assert tip() == 3\n");
    assert_eq!(project.proves_with(&["--by", "hunk"], "unguarded").places("unguarded"), ["tips.py:4"]);
}

#[test]
fn a_removal_is_named_as_one() {
    let project = Project::shell();
    project.write("a.py", "def dead():\n    return 2\n\ndef kept():\n    return 3\n").commit("start");
    project
        .write("a.py", "def kept():\n    return 3\n")
        .proves_with(&["--by", "hunk"], "unguarded")
        .says("the removal of `dead`");
}
