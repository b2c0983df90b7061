use super::{branch, save};
use crate::support::{Project, Shop};

#[track_caller]
fn merges_to_a_single_run(project: &Project, command: &str, counts: &[usize]) -> serde_json::Value {
    let whole = project.stdd(&command.split(' ').chain(["--json"]).collect::<Vec<_>>());
    for count in counts {
        let shard =
            |number| save(project, &format!("{number}"), &format!("{command} --shard {number}/{count}"));
        let files: Vec<String> = (1..=*count).rev().map(shard).collect();
        let arguments = ["report", "--json"].into_iter().chain(files.iter().map(String::as_str));
        let merged = project.stdd(&arguments.collect::<Vec<_>>());
        assert_eq!((merged.code, merged.json()), (whole.code, whole.json()), "{count} shards");
    }
    whole.json()
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn what_one_commit_hands_to_the_next_crosses_the_shards() {
    let shop = Shop::quick();
    let docs = "add README.md more; commit 'docs: more'";
    let branches = [
        (format!("red; {docs}; edit $TESTS '== 7' '== 19'; green"), "test-changed"),
        (format!("red; {docs}; {docs}"), "test-open"),
        (format!("break_fee; commit 'chore: fee'; {docs}; {docs}"), "new-failure"),
        (
            format!("break_fee; commit 'chore: fee'; {docs}; edit $CODE 6 5; commit 'chore: back'"),
            "mended-failure",
        ),
        (
            format!(
                r#"red; edit $TESTS 'def test_rate' "import unittest\n@unittest.skip('later')\ndef test_rate"; commit 'test: later'; {docs}"#
            ),
            "test-open",
        ),
        (
            format!(
                "git stdd lock; commit 'test: lock'; git rm -q .stdd-locks.json; commit 'chore: tidy'; {docs}
                edit $TESTS '== 5' '> 0'; commit 'test: loosen'"
            ),
            "test-changed",
        ),
        (
            format!(
                "fix; commit 'fix: rate'; {docs}; commit 'docs: why' \"Stdd-Allow: unguarded $(git rev-parse HEAD~): by law\""
            ),
            "waiver",
        ),
        (
            format!(
                "git checkout -qB side; red; {docs}; git checkout -q main; add other.md x; commit 'docs: x'
                git merge -q --no-edit side; fix; green; add $TESTS 'del test_fee'; commit 'test: fewer'"
            ),
            "test-weakened",
        ),
    ];
    for (script, rule) in branches {
        let result = merges_to_a_single_run(&shop.reset().play(&script).project, "check base..HEAD", &[2, 6]);
        assert!(
            result["findings"].as_array().unwrap().iter().any(|it| it["rule"] == rule),
            "{script}\n{result}"
        );
    }
}

#[test]
fn a_shard_runs_only_its_own_commits_and_their_parent() {
    let project = Project::shell();
    project
        .append("test.sh", "cat step >> \"$OUTSIDE/runs\"\n")
        .write("step", "0")
        .commit("test: log")
        .git(&["tag", "base"]);
    for step in 1..=6 {
        project.write("step", step.to_string()).commit("chore: step");
    }
    project.stdd(&["check", "base..HEAD", "--fresh", "--shard", "2/3"]).exits(0).says("2 commits");
    assert_eq!(project.read("../runs"), "234");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn mutants_are_shared_out() {
    let project = branch().project;
    let whole = merges_to_a_single_run(&project, "mutate base..HEAD", &[3]);
    let count = |json: serde_json::Value| json["mutants"].as_array().unwrap().len();
    assert!(count(serde_json::from_str(&project.read("../2.json")).unwrap()) <= count(whole).div_ceil(3));
    merges_to_a_single_run(&project, "mutate base..HEAD --max 2", &[3]);
    let text = project.stdd(&["mutate", "base..HEAD", "--max", "2"]).stdout;
    assert_eq!(project.stdd(&["report", "../1.json", "../2.json", "../3.json"]).stdout, text);
}

#[test]
fn a_missing_or_mismatched_shard_is_refused() {
    let project = Project::shell();
    project.fix_shell().commit("fix: double").write("a.md", "a").commit("docs: a");
    let shard = |name: &str, options: &str| save(&project, name, &format!("check {options}"));
    let (one, two) = (shard("1", "HEAD~2..HEAD --shard 1/2"), shard("2", "HEAD~2..HEAD --shard 2/2"));
    project.write("../2.json", format!("\u{feff}{}", project.read("../2.json").replace('\n', "\r\n")));
    project.stdd(&["report", &one, &two]).exits(0).says("2 commits");
    project.stdd(&["report", &two]).exits(2).says("lacks the shard 1/2");
    project.stdd(&["report", &one, &two, &one]).exits(2).says("same part");
    for options in [
        "HEAD~..HEAD --shard 2/2",
        "HEAD~2..HEAD --shard 2/3",
        "HEAD~2..HEAD --strict --shard 2/2",
        "HEAD~2..HEAD",
    ] {
        project.stdd(&["report", &one, &shard("other", options)]).exits(2).says("different runs");
    }
    project
        .stdd(&["report", &one, &two, &save(&project, "other", "prove HEAD~")])
        .exits(2)
        .says("different code");
    project
        .write("../failed.json", project.stdd(&["check", "--json", "nowhere"]).stdout)
        .write("../cut.json", "{\"sch");
    project.stdd(&["report", &one, "../failed.json"]).exits(2).says("could not do its job");
    project.stdd(&["report", &one, "../cut.json"]).exits(2).says("cut.json");
    for wrong in ["0/2", "3/2", "1", "1/0"] {
        project.stdd(&["check", "--shard", wrong]).exits(2).says("K/N");
    }
}
