//! One small feature, from the manager's spec to QA's proof, with the guard and the git hooks on.

use super::Agent;
use crate::support::Project;

const TASK: &str = ".hats/tasks/0001-tax-books-at-7";

impl Agent {
    #[track_caller]
    fn does(&self, commands: &[&str]) -> &Self {
        commands.iter().for_each(|command| drop(self.runs(command).exits(0)));
        self
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_feature_goes_through_every_role() {
    let project = Project::python().lean();
    project.write("shop.py", "def rate(kind):\n    return 19\n");
    project
        .write("test_own.py", "from shop import rate\n\ndef test_usual():\n    assert rate('toy') == 19\n");
    project.stdd(&["init", "--workflow", "team"]).exits(0);
    project.commit("chore: set up").git(&["switch", "--quiet", "--create", "work"]);
    let agent = Agent::in_place(project.clone());

    agent
        .takes("manager")
        .writes(".hats/shared/specs/tax.feature", "Feature: Tax\n  Scenario: Books\n    Then 7%\n");
    agent.does(&[
        "git stdd task new 'Tax books at 7%' 1 developer",
        "git add -A && git commit -m 'docs: spec'",
    ]);
    agent.takes("designer").writes(".hats/shared/designs/receipt.md", "Show the rate.\n");
    agent.does(&["git add -A && git commit -m 'docs: design'"]);
    agent.takes("cto").writes(".hats/shared/api.md", "`shop.rate(kind)` gives a percentage.\n");
    agent.does(&["git add -A && git commit -m 'docs: api'"]);

    agent.takes("qa").asks_to_read("shop.py").exits(2);
    agent.writes(".hats/qa/run-tests.sh", "exec python -m pytest .hats/qa \"$@\"\n");
    agent.writes(
        ".hats/qa/test_tax.py",
        "from shop import rate\n\ndef test_books():\n    assert rate('book') == 7\n",
    );
    agent.writes(".hats/shared/test-contract.md", "Books are taxed at 7.\n");
    agent.runs("echo hello | git stdd channel append dev2qa qa").exits(1).says("may not write to dev2qa");
    agent.runs("echo hello | git stdd channel append qa2dev cto").exits(1).says("cannot sign as cto");
    agent.does(&["echo 'One test is open' | git stdd channel append qa2dev QA"]);
    agent.runs("git add -A && git commit -m 'red: books are taxed at 7%'").exits(0).says("1 opened");

    agent.takes("developer").asks_to_read(".hats/qa/test_tax.py").exits(2);
    agent.is_prompted().remarks("role: developer. Unread entries: 1");
    agent.runs("git stdd channel unread developer --mark").says("One test is open");
    agent.writes(&format!("{TASK}/understanding.md"), "Books get the lower rate.\n");
    agent.does(&["git stdd task status 1 in_progress", "git add -A && git commit -m 'docs: start'"]);
    agent.runs("bash .hats/qa/run-tests.sh").exits(1);
    agent.replaces("shop.py", "19", "7 if kind in ('book', 'paper', 'bread') else 19");
    agent.writes(&format!("{TASK}/resolution.md"), "One condition.\n");
    agent.does(&["bash .hats/qa/run-tests.sh", "git stdd task status 1 done"]);
    agent.runs("git add -A && git commit -m 'green: books are taxed at 7%'").exits(0).says("1 closed");

    agent.takes("qa");
    project.proves("proven").by(&[".hats/qa/test_tax.py::test_books"]);
    agent.writes(".hats/shared/qa-report.md", "Falsified: test_books fails without the change.\n");
    agent.does(&["git add -A && git commit -m 'docs: report'"]).takes("solo");

    project.stdd(&["check", "--strict", "main..work"]).exits(0).says("0 errors, 0 warnings");
    project.stdd(&["doctor"]).exits(0);
    let roles = project.sh("git log --reverse --format='%(trailers:key=Hats-Role,valueonly)' main.. | xargs");
    assert_eq!(roles, "manager designer cto qa developer developer qa");
    assert_eq!(project.stdd(&["task", "next"]).stdout, "(nothing open)\n");
    assert!(!project.exists(".hats/bash-audit.jsonl"));
}
