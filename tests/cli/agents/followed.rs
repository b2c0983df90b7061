//! A feature of two tasks, built with the installed prompts' own commands, in strict mode and with every hook on.

use super::Agent;
use crate::support::{Output, Project, Shop};

impl Agent {
    fn with_workflow(project: Project, workflow: &str) -> Self {
        project.stdd(&["init", "--claude", "--workflow", workflow]).exits(0);
        let agent = Self::in_place(project);
        agent.commits("chore: set up");
        agent
    }

    #[track_caller]
    fn tries(&self, command: &str) -> Output {
        self.asks_to_run(command).exits(0);
        self.project.run("sh", &["-c", command])
    }

    #[track_caller]
    fn commits(&self, message: &str) -> Output {
        self.tries(&format!("git add . && git commit -m '{message}'")).exits(0)
    }

    /// Runs commands that a prompt gives word for word, once `values` have taken the places of its capitals.
    #[track_caller]
    fn follows(&self, prompt: &str, commands: &[&str], values: &[(&str, &str)]) -> Output {
        let text = self.project.read(&format!(".claude/{prompt}.md"));
        let mut last = None;
        for command in commands {
            assert!(text.contains(command), "{prompt} does not say `{command}`");
            let filled =
                values.iter().fold((*command).to_owned(), |it, (name, value)| it.replace(name, value));
            // Some take their text on stdin.
            last = Some(self.tries(&format!("printf '%s' \"$BODY\" | {filled}")).exits(0));
        }
        last.unwrap()
    }

    fn saying(&self, body: &str) -> Self {
        Self { project: self.project.clone().with("BODY", body), ..self.clone() }
    }
}

#[test]
#[ignore = "needs Python"]
fn the_gsd_prompts_take_a_phase_from_start_to_complete() {
    let agent = Agent::with_workflow(Shop::quick().project, "phases");
    let values = [("PHASE", "1"), ("PLAN", "1"), ("TITLE", "Rates"), ("NAME", "Shop")];
    let follows = |prompt: &str, commands: &[&str]| agent.follows(prompt, commands, &values);
    follows("commands/gsd/init-project", &["git stdd phases init", "git stdd doctor"]);
    follows(
        "commands/gsd/map-codebase",
        &["git stdd phases map-codebase", "git stdd phases commit-docs map the codebase"],
    );
    follows(
        "commands/gsd/new-project",
        &[
            "git stdd phases create-project NAME",
            "git stdd phases create-requirements",
            "git stdd phases create-domain-model",
            "git stdd phases create-roadmap",
            "git stdd phases init-state",
        ],
    );
    agent.replaces(".planning/ROADMAP.md", "[Name]", "Tax");
    follows("commands/gsd/new-project", &["git stdd phases commit-docs start the project"]);
    follows(
        "commands/gsd/discuss-phase",
        &[
            "git stdd phases phase-info PHASE",
            "git stdd phases save-context PHASE",
            "git stdd phases commit-docs discuss phase PHASE",
        ],
    );

    let task = "<task>\n<n>A rate</n>\n<files>shop.py, tests/test_shop.py</files>\n<test>It is right</test>\n\
        <verify>pytest</verify>\n<done>It shows</done>\n</task>\n";
    let plan = format!("---\nmust_haves:\n  - The rates are right\n---\n{task}{task}");
    agent.saying(&plan).follows(
        "agents/gsd-architect",
        &["git stdd phases load-phase-context PHASE", "git stdd phases create-plan PHASE PLAN TITLE"],
        &values,
    );
    follows(
        "commands/gsd/plan-phase",
        &[
            "git stdd phases validate-plans PHASE --strict",
            "git stdd phases pre-execute PHASE",
            "git stdd phases commit-docs plan phase PHASE",
        ],
    );
    let base = agent.project.git(&["rev-parse", "HEAD"]);

    for (number, test, old, new) in
        [("1", "rate() == 7", "19", "7"), ("2", "shop.tip() == 2", "return 0", "return 2")]
    {
        let step = |label| {
            let values = [
                &values[..],
                &[("TASK", number), ("red", label), ("WHAT SHOULD HAPPEN", test.split('(').next().unwrap())],
            ]
            .concat();
            agent.follows(
                "commands/gsd/tdd-workflow",
                &["git stdd phases commit-task PHASE PLAN TASK --label red WHAT SHOULD HAPPEN"],
                &values,
            )
        };
        agent.appends("tests/test_shop.py", &format!("\ndef test_task_{number}():\n    assert {test}\n"));
        if number == "2" {
            agent.appends("shop.py", "\ndef tip():\n    return 0\n");
        }
        step("red").says("1 opened");
        agent.replaces("shop.py", old, new);
        step("green").says("1 closed");
        let values = [&values[..], &[("TASK", number)]].concat();
        agent
            .follows(
                "commands/gsd/execute-phase",
                &["git stdd phases post-task PHASE PLAN TASK pass"],
                &values,
            )
            .says("cycle  kept");
    }
    follows(
        "commands/gsd/execute-phase",
        &[
            "git stdd phases write-summary PHASE PLAN",
            "git stdd phases commit-docs finish plan PLAN",
            "git stdd phases verify-phase PHASE --strict",
            "git stdd phases commit-docs build phase PHASE",
        ],
    );

    agent
        .follows(
            "agents/gsd-verifier",
            &["git stdd quality BASE..HEAD", "git stdd review BASE..HEAD"],
            &[("BASE", &base)],
        )
        .says("ready");
    follows(
        "commands/gsd/verify-work",
        &["git stdd phases write-uat PHASE", "git stdd phases post-phase PHASE"],
    )
    .says("phase 1 is complete: 2 passed");
    follows("commands/gsd/verify-work", &["git stdd phases commit-docs verify phase PHASE"]);
    assert_eq!(agent.project.git(&["status", "--porcelain"]), "");
}

const STEPS: &str = r#"import shop
from pytest_bdd import parsers, scenarios, then

scenarios("../shared/specs/NAME.feature")

@then(parsers.parse("the NAME is {due:d}"))
def _(due):
    assert shop.NAME() == due
"#;

impl Agent {
    /// Begins as the role's prompt says.
    #[track_caller]
    fn becomes(&self, role: &str) -> &Self {
        let start = [format!("git stdd role {role}"), format!("git stdd channel unread {role} --mark")];
        self.tries(&start[0]).exits(0);
        self.as_role(role, &[&start[1]], &[]);
        self
    }

    #[track_caller]
    fn as_role(&self, role: &str, commands: &[&str], values: &[(&str, &str)]) -> Output {
        self.saying("News").follows(&format!("commands/hats/{role}"), commands, values)
    }

    /// The manager's scenario for each name, and QA's script as its prompt gives it.
    fn with_scenarios(names: &[&str]) -> Self {
        let project = Project::python().with("PYTHONDONTWRITEBYTECODE", "1");
        project.write("shop.py", "NAME = 'Books'\n").write(".stdd.toml", "mode = \"strict\"\n");
        let agent = Self::with_workflow(project, "team");
        agent.becomes("manager");
        for name in names {
            let feature =
                format!("@{name}\nFeature: {name}\n  Scenario: The {name}\n    Then the {name} is 7\n");
            agent.writes(&format!(".hats/shared/specs/{name}.feature"), &feature);
            let values = [("Totals include tax", *name), ("cart", name)];
            agent.as_role("manager", &["git stdd task new \"Totals include tax\" 2 qa @cart"], &values);
        }
        agent.as_role("manager", &["git stdd channel append manager2team manager"], &[]);
        agent.commits("docs: the scenarios");
        let prompt = agent.becomes("qa").project.read(".claude/commands/hats/qa.md");
        let script = prompt.split("```").nth(1).unwrap().lines().skip(1).map(str::trim);
        agent.writes(".hats/qa/run-tests.sh", &Vec::from_iter(script).join("\n"));
        agent.commits("test: the script");
        agent
    }

    /// Takes the next task from QA's contract to QA's report.
    fn builds(&self, name: &str) {
        let base = self.project.git(&["rev-parse", "HEAD"]);
        let task = self.becomes("qa").as_role("qa", &["git stdd task next"], &[]).stdout.trim().to_owned();
        let values = [("DIR", &*task), ("BASE", &*base)];
        self.writes(&format!("{task}/understanding.md"), "It is 7.\n");
        self.appends(".hats/shared/test-contract.md", &format!("`shop.{name}()`\n"));
        self.as_role(
            "qa",
            &["git stdd task status DIR in_progress", "git stdd channel append qa2dev qa"],
            &values,
        );
        self.commits("docs: the contract");

        self.becomes("developer").appends("shop.py", &format!("\ndef {name}():\n    return 0\n"));
        self.commits(&format!("chore: stub {name}"));
        self.becomes("qa").writes(&format!(".hats/qa/test_{name}.py"), &STEPS.replace("NAME", name));
        self.commits(&format!("red: the {name} is 7")).says("1 opened");
        self.as_role("qa", &["git stdd channel append qa2dev qa"], &[]);
        self.commits("docs: hand over").says("1 still open");
        self.becomes("developer").replaces("shop.py", "return 0", "return 7");
        self.as_role(
            "developer",
            &["sh .hats/qa/run-tests.sh", "git stdd channel append dev2qa developer"],
            &[],
        );
        self.commits(&format!("green: the {name} is 7")).says("1 closed");

        self.becomes("qa")
            .as_role("qa", &["git stdd prove BASE..HEAD --json"], &values)
            .by(&[&format!("{name}.feature::The {name}")]);
        self.as_role("qa", &["git stdd review BASE..HEAD"], &values).says("ready");
        self.writes(&format!("{task}/resolution.md"), "Proven.\n");
        self.as_role("qa", &["git stdd task status DIR done"], &values);
        self.commits("docs: the report");
    }
}

#[test]
#[ignore = "needs pytest-bdd"]
fn the_hats_prompts_take_two_scenarios_from_the_manager_to_the_report() {
    let agent = Agent::with_scenarios(&["rate", "fee"]);
    agent.builds("rate");
    agent.builds("fee");
    assert_eq!(agent.tries("git stdd task next").stdout, "(nothing open)\n");
}

#[test]
#[ignore = "needs pytest-bdd"]
fn the_manager_commits_a_scenario_that_has_no_steps_yet_and_the_team_makes_it_pass() {
    let agent = Agent::with_scenarios(&["rate"]);
    agent.project.write(".hats/qa/test_rate.py", STEPS.replace("NAME", "rate"));
    agent.project.append("shop.py", "\ndef rate():\n    return 7\n").commit("feat: the rate");
    let base = agent.project.git(&["rev-parse", "HEAD"]);
    agent
        .becomes("manager")
        .appends(".hats/shared/specs/rate.feature", "  Scenario: The sign\n    Then it says Shop\n");
    agent.tries("git commit -am 'docs: a sign'").exits(1).says("label the commit `red:`");
    agent.commits("red: a sign").says("1 opened");
    let step = "\n@then('it says Shop')\ndef _():\n    assert shop.NAME == 'Shop'\n";
    agent.becomes("qa").appends(".hats/qa/test_rate.py", step);
    agent.commits("red: the steps of the sign");
    agent.becomes("developer").replaces("shop.py", "Books", "Shop");
    agent.commits("green: a sign").says("1 closed");
    agent.project.stdd(&["check", &format!("{base}..HEAD")]).exits(0).says("0 errors, 0 warnings");
}
