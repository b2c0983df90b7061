//! One feature from idea to done.

use crate::support::{Output, Project, QUICK_SUITE};

pub(super) const SPEC: &str =
    "# Tips\n\n- **FR-001 [DELTA]**: Tips round up.\n- **INV-001**: No tip is negative.\n";
pub(super) const TASKS: &str = "## Phase 1: Tips\n\n- [ ] T001 [US1] Round tips\n  - Files: `tip.py`\n  - Satisfies: FR-001\n\
    - [ ] T002 Refuse negative tips\n  - Files: `tip.py`\n  - Satisfies: INV-001\n";

pub(super) fn sections() -> String {
    let names = ["Requirements", "Entities", "Approach", "Structure", "Operations", "Norms", "Safeguards"];
    names.map(|name| format!("## {name}\n\nSomething.\n\n")).concat()
}

impl Project {
    /// The words of one command, apart by spaces.
    pub(super) fn step(&self, words: &str) -> Output {
        self.damascus(&words.split(' ').collect::<Vec<_>>())
    }

    pub(super) fn review(&self, words: &str, findings: &str) -> Output {
        self.write("../findings.md", findings).step(&format!("round {words} --findings ../findings.md"))
    }

    #[track_caller]
    pub(super) fn is_at(&self, stage: &str) -> Output {
        let status = self.step("status --json").exits(0);
        assert_eq!(status.json()["stage"], stage, "{status}");
        status
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_feature_goes_from_idea_to_done_and_cannot_jump_ahead() {
    let project = Project::python().lean();
    let hooks = "[pipeline]\nboard = 'echo $DAMASCUS_EVENT $DAMASCUS_STAGE >> ../board'\nsignal = 'false'\n";
    project
        .write(".stdd.toml", [QUICK_SUITE, hooks].concat())
        .write("conftest.py", "")
        .write("README.md", "Bills.\n");
    project.write("tests/test_old.py", "def test_old():\n    assert len('a') == 1\n").commit("chore: start");
    project.stdd(&["init"]).exits(0);
    let commit = |message: &str| project.sh(&format!("git add -A; git commit -qm '{message}'"));
    let (folder, clean) = ("specs/001-tips", "No findings.");

    project.is_at("forge");
    project.step("new tips").exits(0).says("`false` failed");
    project.step("lint").exits(1).says("nothing under Requirements");
    project.review("temper", clean).exits(1).says("is at forge");
    project
        .write(".prd/001_tips.md", sections() + "- [ASSUMED] Whole coins.\n")
        .is_at("anvil")
        .says("unconfirmed assumption");
    project.replace(".prd/001_tips.md", "[ASSUMED]", "[ASSUMED, confirmed]").step("lint").exits(0);
    project.write(format!("{folder}/spec.md"), SPEC).write(format!("{folder}/plan.md"), sections());
    project.write(format!("{folder}/tasks.md"), TASKS.replace("INV-001", "INV-0010"));
    project.review("temper", clean).exits(1).says("INV-001, which no task satisfies");
    project.write(format!("{folder}/tasks.md"), TASKS).is_at("temper");
    project.review("temper", "- [BLOCKING] (a, c) FR-001 — up to what?").exits(0);
    project.review("temper", clean).exits(0).says("A+ (");
    project.step("red T001").exits(1).says("is at temper");
    project.review("temper", "[NIT] (b) plan — wordy").exits(0).says("A++");

    project.is_at("quench");
    project.step("red T001").exits(1).says("not staged or committed");
    commit("docs: specify tips");
    project.step("red T002").exits(1).says("T001 comes before");
    project.step("red T001").exits(1).says("no test has been written");
    let test = "tests/test_tip.py";
    project.write(test, "from tip import tip\n\ndef test_fr_001_rounds_up():\n    assert tip(1.01) == 2\n");
    project.step("amber T001").exits(1).says("has not been red");
    project.step("red T001").exits(0);
    project.step("amber T001").exits(1).says("add a stub for `tip`");
    project.write("tip.py", "import math\n\ndef tip(amount):\n    return 0\n");
    project.step("green T001").exits(1).says("not locked");
    project.step("amber T001").exits(0);
    project.step("test-lock verify").exits(0);
    commit("red: tips round up");
    project.step("green T001").exits(1).says("in every run");
    project.replace(test, "== 2", "== 0").step("green T001").exits(1).says("MODIFIED");
    project.step("amber T001 --amend easier").exits(1).says("follows the spec");
    project.step("test-lock unlock --reason easier").exits(0);
    project.step("test-lock lock").exits(0);
    project.step("green T001").exits(1).says("no AMBER-AMEND");
    project.sh("rm .stdd-locks.json; git checkout -q .damascus");
    project.replace(test, "== 0", "== 2").replace("tip.py", "return 0", "return math.ceil(amount)");
    project.step("green T001").exits(0).says("stable-green 3/3");
    project.write("rogue.py", "x = 1").step("drift").exits(1).says("rogue.py").never_says("tip.py");
    project.sh("rm rogue.py");
    commit("green: tips round up");
    project.step("trace").exits(1).says("UNTESTED: INV-001");
    project.review("hone", clean).exits(1).says("T002 is open");

    project.append(test, "\ndef test_never_negative():  # INV-001\n    assert tip(-3) == 0\n");
    project.step("red t2").exits(0);
    project.step("amber T002").exits(0);
    project.replace("tip.py", "math.ceil(amount)", "0 if amount < 0 else math.ceil(amount)");
    project.step("green T002").exits(1).says("survived");
    project.step("green T002 --waive mutation=").exits(2).says("needs a reason");
    project
        .step("green T002 --waive mutation=equivalent")
        .exits(0)
        .says("mutation: WAIVED (equivalent)")
        .says("trace: 2 traced");

    project.review("hone", clean).exits(1).says("no review has seen");
    commit("feat: no tip is negative");
    project.step("drift").exits(0);
    project.replace("tip.py", "ceil", "floor").commit("fix: floor");
    project.review("hone", clean).exits(1).says("new-failure");
    project.git(&["reset", "-q", "--hard", "HEAD~1"]);
    project.step("units").exits(0).says("1 unit").says("T001");
    project
        .review("hone --grade B", "1. **[BLOCKING]** (b) tip.py — None crashes")
        .exits(0)
        .says("B (the judge's call)");
    project.replace("tip.py", "if amount <", "if amount is None or amount <");
    project
        .write("tests/test_none.py", "from tip import tip\n\ndef test_none():\n    assert tip(None) == 0\n");
    project.step("drift").exits(1).says("tip.py has changed");
    commit("fix: no amount gives no tip");
    project.review("hone", clean).exits(1).says("not proven");
    project.step(&format!("revert-proof --base-ref HEAD~1 --prod-file tip.py --test-cmd pytest --report-out {folder}/revert-proof-report.json")).exits(0);
    project.review("hone", clean).exits(0);
    project.step("finish").exits(1).says("is at hone");
    project.review("hone", clean).exits(0).says("A++");

    project.is_at("finish");
    project.step("finish").exits(1).says("README");
    project.append("README.md", "Tips round up.\n");
    project
        .step("finish --lesson name-it --title Rounding --stage forge --cue money --evidence round-1")
        .exits(0);
    project.is_at("done");
    project.step("finish").exits(1).says("finished already");
    commit("docs: finish tips");
    project.stdd(&["check", "HEAD~6..HEAD"]).exits(0);
    assert!(
        project.read("../board").starts_with("new forge\nround temper\n")
            && project.read("../board").ends_with("finish done\n")
    );

    project.step("new fees").exits(0);
    project.is_at("forge").says("when money: name-it").never_says("round-1");
}

#[test]
#[ignore = "needs pytest"]
fn a_tasks_test_may_share_its_name_with_anothers_in_another_file() {
    let (project, test) = (Project::python().lean(), "def test_empty():\n    assert len('') == 1\n");
    project.write("specs/001-tips/spec.md", SPEC).write("pytest.ini", "");
    project
        .write("specs/001-tips/tasks.md", "- [ ] T001 [P] FR-001\n- [ ] T002 [P] INV-001\n")
        .commit("start");
    project.step("status --start-from quench").exits(0);
    project.write("a/__tests__/test_tip.py", test).step("red T001").exits(0);
    project.step("red T002").exits(1).says("no test has been written for this task");
    project.write("a/__tests__/test_fee.py", test).step("red T002").exits(0).says("test_fee.py");
}

#[test]
#[ignore = "needs pytest"]
fn a_task_needs_a_test_of_its_own_and_may_correct_it_after_its_code() {
    let project = Project::python().lean();
    let (tasks, test) = ("specs/001-tips/tasks.md", "test_tip.py");
    project
        .write("specs/001-tips/spec.md", SPEC)
        .write(tasks, "- [ ] [P] T001 FR-001\n- [ ] T002 [P] INV-001\n");
    project
        .write("tip.py", "tip = 0\n")
        .write("pytest.ini", "")
        .commit("start")
        .step("status --start-from quench")
        .exits(0);
    project
        .write(test, "import tip\n\ndef test_fr_001():\n    assert tip.tip == 3\n")
        .step("red T001")
        .exits(0);
    project.step("red T002").exits(1).says("no test has been written for this task");
    project.step("amber T001 --amend early").exits(1).says("no locked tests to amend");
    project.step("amber T001").exits(0);
    project.write("tip.py", "tip = 2\n").replace(test, "3", "2").replace(tasks, "T001", "T001 two coins");
    project.step("amber T001 --amend miscounted").exits(0).says("AMBER-AMEND");
    project.step("green T001").exits(0);
}

#[test]
#[ignore = "needs pytest"]
fn a_gate_that_ran_in_part_is_not_logged_as_ok() {
    let project = Project::python().lean();
    project
        .write("specs/001-tips/spec.md", SPEC)
        .write("specs/001-tips/tasks.md", "- [ ] T001 FR-001\n- [ ] T002 INV-001\n");
    project.write(".stdd.toml", "[quality]\nlint = 'true'\ntypes = 'no-such-checker'\n");
    project.write("tip.py", "tip = 0\n").write("pytest.ini", "").commit("start");
    project.step("status --start-from quench").exits(0);
    project.write("test_tip.py", "import tip\n\ndef test_fr_001():\n    assert tip.tip == 3\n");
    project.step("red T001").exits(0);
    project.step("amber T001").exits(0);
    project.write("tip.py", "tip = 3\n").step("green T001").exits(0).says("types not run");
}
