//! The team workflow: roles, their fences and their tasks.

mod advice;
mod commits;
mod feature;
mod fences;
mod logs;
mod roles;
mod shell;
mod tasks;
mod withheld;

use serde_json::json;

use super::Agent;
use crate::support::{Output, Project};

const TASK: &str = ".hats/tasks/0001-totals";

/// As Hats leaves a project: no settings of ours, and no hooks.
fn hats() -> Project {
    let project = Project::new();
    let files = ".hats/qa/cart.test.ts .hats/qa/run-tests.sh .hats/qa/notes.md .hats/developer/notes.md \
        .hats/shared/specs/cart.feature .hats/shared/api.md src/cart.ts src/data/rates.csv package.json README.md";
    for file in files.split_whitespace() {
        project.write(file, "text\n");
    }
    project.write(".gitignore", ".hats/role\n.hats/role-history\n");
    project.write(format!("{TASK}/task.md"), "status: open\npriority: 2\n\n# Totals\n");
    project.commit("chore: start");
    project
}

fn in_role(role: &str) -> Agent {
    let project = hats();
    project.write(".hats/role", format!("{role}\n"));
    Agent::in_place(project)
}

impl Agent {
    fn asks_to_read(&self, path: &str) -> Output {
        self.ask("Read", json!({"file_path": self.project.root.join(path)}))
    }

    /// Runs a command as a host does, if the guard lets it.
    #[track_caller]
    fn runs(&self, command: &str) -> Output {
        self.asks_to_run(command).exits(0);
        self.project.run("sh", &["-c", command])
    }

    #[track_caller]
    fn takes(&self, role: &str) -> &Self {
        self.runs(&format!("git stdd role {role}")).exits(0);
        self
    }

    /// Told from what the guard lets it do.
    fn side(&self) -> &'static str {
        match ["src/cart.ts", ".hats/qa/cart.test.ts"].map(|path| self.asks_to_read(path).code) {
            [Some(0), Some(0)] => "both",
            [Some(0), Some(2)] => "source",
            [Some(2), Some(0)] => "tests",
            _ => "neither",
        }
    }
}
