//! pytest, through a plugin that the environment loads, so any command that starts it will do.

use std::path::Path;

use anyhow::Result;

use super::{PYTHON, interpreter, run_recorded, worker};
use crate::runner::console;
use crate::runner::contract::{Platform, Run, Runner, Sign};
use crate::runner::report::Report;

pub(in crate::runner) static PYTEST: Runner = Runner {
    name: "pytest",
    platform: &Platform {
        serve: Some(|run, mutants, session| worker::serve(run, command, mutants, session)),
        ..PYTHON
    },
    call: crate::pattern!(r#"\bpy\.?test([\s"']|$)"#),
    signs: &[Sign::Dependency("pytest")],
    run,
};

fn command(run: &mut Run<'_>) -> String {
    let mut command = run.command_or(&format!("{} -m pytest", interpreter(run)));
    if run.suite.settings.command.is_none()
        && run.environment.get("VIRTUAL_ENV").is_none()
        && run.finds("pytest")
    {
        // It may belong to another Python. `-m` would have put the folder on the path.
        run.environment.prepend("PYTHONPATH", run.dir(), ":");
        "pytest".clone_into(&mut command);
    }
    if run.suite.is_detected && run.suite.settings.command.is_some() {
        command = as_installed(run, &command);
    }
    command
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    let command = command(run);
    let plain = run.environment.clone();
    let (finished, report) = run_recorded(run, &command)?;
    if (report.results.is_empty() || report.from_console)
        && finished.output.contains("No module named 'git_stdd_pytest'")
    {
        // The command replaced PYTHONPATH, so nothing of ours can run inside it.
        run.environment = plain;
        let finished = run.test(&command)?;
        let mut report = console::as_one_test(run, &finished);
        report.stale.push("whatever is installed, since the command replaces PYTHONPATH".to_owned());
        return Ok(report);
    }
    Ok(report)
}

/// Starts pytest in the way that works here, which need not be the way that the project's CI does.
fn as_installed(run: &Run<'_>, command: &str) -> String {
    let module = format!("{} -m pytest", interpreter(run));
    let has_program = match run.environment.get("VIRTUAL_ENV") {
        Some(environment) if Path::new(environment).join("bin/pytest").exists() => return command.to_owned(),
        Some(_) => false,
        None => run.finds("pytest"),
    };
    if has_program {
        return command.replace(&module, "pytest");
    }
    let words = Vec::from_iter(command.split(' '));
    let is_program = |at: usize| words[at] == "pytest" && (at == 0 || !words[at - 1].starts_with('-'));
    Vec::from_iter((0..words.len()).map(|at| if is_program(at) { &module } else { words[at] })).join(" ")
}
