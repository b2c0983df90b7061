//! A feature of two tasks, built with the commands that the installed prompts give, under strict hooks.

use super::pipeline::sections;
use crate::support::{Output, Project, QUICK_SUITE};

struct Follower {
    project: Project,
    /// Where a prompt is installed, with `@` for its name.
    prompts: &'static str,
}

impl Follower {
    fn new(project: Project, workflow: &str, prompts: &'static str) -> Self {
        project.append(".stdd.toml", "mode = \"strict\"\n").write("README.md", "Bills.\n");
        project
            .write("tests/test_old.py", "def test_old():\n    assert len('a') == 1\n")
            .commit("chore: start");
        project.stdd(&["init", "--claude", "--workflow", workflow]).exits(0);
        Self { project, prompts }
    }

    /// Runs a command that the prompt gives word for word, with its blanks filled in.
    #[track_caller]
    fn runs(&self, prompt: &str, command: &str, blanks: &[(&str, &str)]) -> Output {
        let text = self.project.read(&self.prompts.replace('@', prompt));
        assert!(text.contains(command), "{prompt} does not say `{command}`");
        let all = blanks.iter().chain(&[("FEATURE", "tips"), ("NNN-slug", "001-tips")]);
        let filled = all.fold(command.to_owned(), |command, (blank, value)| command.replace(blank, value));
        self.project.run("sh", &["-c", &filled])
    }

    #[track_caller]
    fn commits(&self, message: &str) -> String {
        self.project.git(&["add", "-A"]);
        self.project.run("git", &["commit", "-qm", message]).exits(0).says("commit-msg: ok");
        self.project.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    #[track_caller]
    fn reviews(&self, stage: &str, reply: &str) -> Output {
        let unit = if stage == "hone" { " --unit 1" } else { "" };
        let command = format!(
            "git damascus round {stage} --feature FEATURE{unit} --findings specs/NNN-slug/findings.md"
        );
        self.project.write("specs/001-tips/findings.md", reply);
        self.runs(stage, &command, &[]).exits(0)
    }
}

#[test]
fn the_spec_prompts_lead_from_criteria_to_a_ready_branch() {
    let project = Project::python().lean();
    project.write(".stdd.toml", QUICK_SUITE).write("docs/specs/old.md", "- AC-1: It was so.\n");
    project.write("tests/test_older.py", "def test_so():  # old AC-1\n    assert len('') == 0\n");
    let agent = Follower::new(project, "spec", ".claude/commands/stdd/@.md");
    let (project, code, tests) = (&agent.project, "src/tax_rate.py", "tests/test_tax_rate.py");
    agent.commits("chore: set up");
    let new = r#"git stdd spec new tax-rate --criterion "A book priced 100 is taxed 7" --criterion "A negative price is refused""#;
    agent.runs("spec", new, &[]).exits(0);
    let base = agent.commits("docs: specify the tax rate");
    agent.runs("spec", "git stdd trace", &[]).exits(1).says("no test of `tax-rate` names AC-1");
    agent.runs("tdd", "git stdd status", &[]).exits(0);

    project.write(tests, "from src.tax_rate import tax\n\ndef test_ac_1():\n    assert tax(100) == 7\n");
    project.write(code, "def tax(price):\n    return 0\n");
    agent.commits("red: a book is taxed");
    project.replace(code, "0", "price * 7 / 100");
    agent.commits("green: a book is taxed");
    project.append(tests, "\ndef test_ac_2():\n    assert [tax(-1), tax(0)] == [None, 0]\n");
    agent.commits("red: a negative price is refused");
    project.replace(code, "return", "return None if price < 0 else");
    agent.commits("green: a negative price is refused");

    agent.runs("tdd", "git stdd review BASE..HEAD", &[("BASE", &base)]).exits(0).says("ready");
    agent.runs("tdd", "git stdd trace", &[]).exits(0).says("test_ac_2 passes");
}

const FEATURE: &str = "tests/features/tips.feature";
const SCENARIO: &str =
    "Feature: Tips\n\n  @FR-001\n  Scenario: A tenth\n    When the bill is 30\n    Then the tip is 3\n";
const STEPS: &str = r#"from pytest_bdd import parsers, scenarios, then, when
from tip import tip

scenarios("features/tips.feature")

@when(parsers.parse("the bill is {bill:d}"), target_fixture="given")
def billed(bill):
    return tip(bill)

@then(parsers.parse("the tip is {due:d}"))
def tipped(given, due):
    assert given == due
"#;

#[test]
#[ignore = "needs pytest-bdd"]
fn the_pipelines_prompts_lead_from_an_idea_to_done() {
    let project = Project::python().lean().with("PYTEST_PLUGINS", "pytest_bdd.plugin");
    project.write("tests/features/older.feature", SCENARIO.replace("@FR-001", ""));
    project.write("conftest.py", "").write(".stdd.toml", "").append(".gitignore", ".pytest_cache\n");
    let agent = Follower::new(project, "pipeline", ".claude/skills/@/SKILL.md");
    let project = &agent.project;
    project.step("install").exits(0);
    agent.commits("chore: set up");

    agent.runs("forge", "git damascus new SLUG --idea IDEA", &[("SLUG", "tips"), ("IDEA", "Tips")]).exits(0);
    project.write(".prd/001_tips.md", sections()).write("specs/001-tips/plan.md", sections());
    project.write(
        "specs/001-tips/spec.md",
        "- **FR-001 [DELTA]**: A tenth.\n- **FR-002 [DELTA]**: At most 9.\n",
    );
    let task = |number| {
        format!(
            "- [ ] T00{number} Tips\n  - Files: `tip.py`, `tests/test_steps.py`\n  - Satisfies: FR-00{number}\n"
        )
    };
    project.write("specs/001-tips/tasks.md", task(1) + &task(2));
    agent.runs("anvil", "git damascus lint --feature FEATURE", &[]).exits(0);
    agent.reviews("temper", "- [BLOCKING] (a) FR-001 — of what?\n\nGrade: B\n").says("B (the judge's call)");
    agent.reviews("temper", "No findings.");
    agent.reviews("temper", "No findings.").says("A++");
    agent.commits("docs: specify tips");

    let step = |colour: &str, task| {
        agent
            .runs("quench", &format!("git damascus {colour} TASK --feature FEATURE"), &[("TASK", task)])
            .exits(0)
    };
    project.write(FEATURE, SCENARIO).write("tests/test_steps.py", STEPS);
    step("red", "T001");
    project.write("tip.py", "def tip(bill):\n    return 0\n");
    step("amber", "T001").says("A tenth");
    agent.commits("red: a tip is a tenth");
    project.replace("tip.py", "0", "bill / 10");
    step("green", "T001").says("bdd-check: ok (1 older unbound)");
    agent.commits("green: a tip is a tenth");
    project.append(FEATURE, "\n  Scenario: FR-002 A cap\n    When the bill is 200\n    Then the tip is 9\n");
    step("red", "T002").says("A cap");
    step("amber", "T002");
    agent.commits("red: a tip has a cap");
    project.replace("tip.py", "bill / 10", "min(bill / 10, 9)");
    step("green", "T002").says("2 traced");
    let built = agent.commits("green: a tip has a cap");
    let base = project.is_at("hone").json()["base"].as_str().unwrap().to_owned();
    agent.runs("quench", "git damascus trace --feature FEATURE", &[]).exits(0).says("reaches tip.py:1-2");
    agent.runs("quench", "git damascus drift --feature FEATURE --base-ref BASE", &[("BASE", &base)]).exits(0);

    agent.runs("hone", "git damascus units --feature FEATURE", &[]).exits(0).says("T001, T002");
    agent.reviews("hone", "- [BLOCKING] (b) tip.py — a refund gives a negative tip — tip(-10)\n\nGrade: A\n");
    project.write(
        "tests/test_refund.py",
        "from tip import tip\n\ndef test_refund():\n    assert tip(-10) == 0\n",
    );
    project.replace("tip.py", "(bill /", "(max(bill, 0) /");
    let fix = agent.commits("fix: a refund has no tip");
    let case = serde_json::json!({"base_ref": built, "fix_ref": fix, "production_files": ["tip.py"], "test_cmd": "pytest"});
    project.write("specs/001-tips/cases.json", format!("[{case}]"));
    let report = "specs/NNN-slug/revert-proof-report.json";
    let prove = format!("git damascus revert-proof --cases specs/NNN-slug/cases.json --report-out {report}");
    agent.runs("hone", &prove, &[]).exits(0);
    let cover = format!("git damascus proof-coverage --base-ref BEFORE_THE_FIXES --report {report}");
    agent.runs("hone", &cover, &[("BEFORE_THE_FIXES", &built)]).exits(0);
    agent.reviews("hone", "No findings.");
    agent.reviews("hone", "No findings.").says("A++");

    project.append("README.md", "Tips are a tenth.\n");
    agent.runs("smithy", "git damascus finish --feature FEATURE", &[]).exits(0);
    agent.commits("docs: finish tips");
    agent.runs("smithy", "git damascus status FEATURE", &[]).says("001-tips: done");
    project.step("test-lock verify").exits(0);
}
