//! pytest, through a plugin that the environment loads, so any command that starts it will do.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Report, Run, Runner, python};
use crate::lang::Language;

pub(super) struct Pytest;

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Python)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, uses_python: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r#"\bpy\.?test([\s"']|$)"#);
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        python::toolchain(checkout, dir)
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        run.write_helper("git_stdd_pytest.py", include_str!("assets/git_stdd_pytest.py"))?;
        let mut command = run.command_or(&format!("{} -m pytest", python::interpreter(run)));
        if run.suite.settings.command.is_none()
            && run.environment.get("VIRTUAL_ENV").is_none()
            && run.finds("pytest")
        {
            // It may belong to another Python. `-m` would have put the folder on the path.
            run.environment.prepend("PYTHONPATH", run.dir(), ":");
            "pytest".clone_into(&mut command);
        }
        let plain = run.environment.clone();
        run.environment.remove("PYTEST_CURRENT_TEST");
        run.environment.prepend("PYTEST_ADDOPTS", "-p git_stdd_pytest", " ");
        let (finished, report) = python::run(run, &command)?;
        if (report.results.is_empty() || report.from_console)
            && finished.output.contains("No module named 'git_stdd_pytest'")
        {
            // The command replaced PYTHONPATH, so nothing of ours can run inside it.
            run.environment = plain;
            let finished = run.test(&command)?;
            let mut report = super::console::as_one_test(run, &finished);
            report.stale.push("whatever is installed, since the command replaces PYTHONPATH".to_owned());
            return Ok(report);
        }
        Ok(report)
    }
}
