//! pytest, through a plugin that the environment loads, so any command that starts it will do.

use anyhow::Result;

use super::{PYTHON, interpreter, run_recorded};
use crate::runner::console;
use crate::runner::contract::{Run, Runner, Sign};
use crate::runner::report::Report;

pub(in crate::runner) static PYTEST: Runner = Runner {
    name: "pytest",
    platform: &PYTHON,
    call: crate::pattern!(r#"\bpy\.?test([\s"']|$)"#),
    signs: &[Sign::Dependency("pytest")],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let mut command = run.command_or(&format!("{} -m pytest", interpreter(run)));
    if run.suite.settings.command.is_none()
        && run.environment.get("VIRTUAL_ENV").is_none()
        && run.finds("pytest")
    {
        // It may belong to another Python. `-m` would have put the folder on the path.
        run.environment.prepend("PYTHONPATH", run.dir(), ":");
        "pytest".clone_into(&mut command);
    }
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
