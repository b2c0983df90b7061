//! Finding the test command that a project states: in a Makefile, a justfile, a script, tox, nox, a task or its CI.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::contract::{Runners, Suite};
use super::project::Project;
use crate::lang::Language;

/// Finds what the project runs to test its code of this language in `dir`. `homes` are the folders of all such suites.
///
/// The suite's command runs in `dir`. It has the stated variables, code generation and test steps, and no linter
/// or step that is unsafe to run unasked. It has no command where the stated one is the runner's default.
/// `npm test` and its like are not followed. With `None`, the platform's own default stands.
pub(super) fn suite(
    _project: &Project<'_>,
    _runners: Runners,
    _language: Language,
    _dir: &Path,
    _homes: &[PathBuf],
) -> Result<Option<Suite>> {
    Ok(None)
}

/// Gives each suite the command that the project states for it, if there is one.
pub(super) fn or_default(
    project: &Project<'_>,
    runners: Runners,
    defaults: Vec<Suite>,
) -> Result<Vec<Suite>> {
    let homes = Vec::from_iter(defaults.iter().map(|suite| suite.dir().to_owned()));
    let stated =
        |default: Suite| match default.runner.language().filter(|_| default.settings.command.is_none()) {
            Some(language) => {
                Ok(suite(project, runners, language, default.dir(), &homes)?.unwrap_or(default))
            }
            None => Ok(default),
        };
    defaults.into_iter().map(stated).collect()
}
