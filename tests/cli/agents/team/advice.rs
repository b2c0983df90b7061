//! A role's next step stays on its side of the fence.

use crate::support::{Output, Project};

const TEST: &str = ".hats/qa/test_tax.py";

fn team() -> Project {
    let project = Project::python().lean();
    project.write("shop.py", "def rate():\n    return 19\n").write(".stdd.toml", "mode = \"strict\"\n");
    project.write(".hats/qa/run-tests.sh", "exec python -m pytest .hats/qa \"$@\"\n");
    project.write(TEST, "import shop\n\ndef test_usual():\n    assert shop.rate() > 1\n");
    project.stdd(&["init", "--workflow", "team"]).exits(0);
    project.commit("chore: set up");
    project
}

fn commit(project: &Project, role: &str, message: &str) -> Output {
    project.clone().with("HATS_ROLE", role).run("git", &["commit", "--all", "--message", message])
}

#[test]
#[ignore = "needs pytest"]
fn qa_is_never_told_to_write_code() {
    let project = team();
    project.append(TEST, "\ndef test_fee():\n    assert shop.fee() == 5\n");
    commit(&project, "solo", "red: a fee").exits(1).says("add a stub for `fee`");
    commit(&project, "qa", "red: a fee")
        .exits(1)
        .says("have the developer commit a stub")
        .never_says("add a stub");
    project.replace(TEST, "shop.fee()", "shop.rate()");
    commit(&project, "qa", "test: a fee").exits(1).says("label the commit `red:`").never_says("make it pass");
    commit(&project, "qa", "red: a fee").exits(0);
    project.replace(TEST, "== 5", "== 19");
    commit(&project, "qa", "test: bend").exits(1).says("restore it; if the test was wrong");
    project.sh("git restore .; rm .hats/cto/notes.md");
    let qa = project.clone().with("HATS_ROLE", "qa");
    qa.stdd(&["doctor"]).says("next: this is for the user: run `git stdd doctor --fix`");
    qa.stdd(&["status"]).says("next: hand over to the developer");
    qa.stdd(&["check", "HEAD~..HEAD"])
        .exits(1)
        .says("that is for the developer to mend")
        .never_says("make it pass");
}

#[test]
#[ignore = "needs pytest"]
fn only_qa_is_told_to_write_a_test() {
    let project = team();
    project.replace("shop.py", "19", "20");
    let [developer, manager] = ["developer", "manager"].map(|role| project.clone().with("HATS_ROLE", role));
    developer.stdd(&["prove"]).exits(1).says("have QA test the rest").says("channel append dev2qa developer");
    manager.stdd(&["prove"]).exits(1).says("that is for QA to test").never_says("add a test");
    for role in [developer, manager] {
        role.stdd(&["status"]).never_says("write a failing test");
    }
}
