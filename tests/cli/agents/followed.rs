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
