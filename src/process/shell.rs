//! Running shell text with every variable that it is given, even those that the system's shell drops.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;

use super::system::DROPPED_BY_SHELL;

/// Holds shell text that sets the dropped variables again. Our scripts that stand in for a program run it too.
const RESTORE: &str = "GIT_STDD_RESTORE";

/// A command that runs `text` with these variables and no others.
pub(crate) fn shell(text: &str, variables: &BTreeMap<OsString, OsString>) -> Command {
    restoring(DROPPED_BY_SHELL, text, variables)
}

fn restoring(dropped: &[&str], text: &str, variables: &BTreeMap<OsString, OsString>) -> Command {
    let export = |(name, value): (&OsString, &OsString)| {
        let is_plain = |name: &&str| name.chars().all(|it| it == '_' || it.is_ascii_alphanumeric());
        let name =
            name.to_str().filter(is_plain).filter(|name| dropped.iter().any(|it| name.starts_with(it)))?;
        Some(format!("export {name}={};", shlex::try_quote(value.to_str()?).ok()?))
    };
    let exports: String = variables.iter().filter_map(export).collect();
    let mut command = Command::new("/bin/sh");
    command.env_clear().envs(variables).envs((!exports.is_empty()).then_some((RESTORE, exports)));
    match command.get_envs().any(|(name, _)| name == RESTORE) {
        true => command.arg("-c").arg(format!("eval \"${RESTORE}\"; {text}")),
        false => command.args(["-c", text]),
    };
    command
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_that_the_shell_drops_is_set_again() {
        let variables =
            [("LOST_PATH", "/it's a/$lib"), ("LOST_;", "no name")].map(|(a, b)| (a.into(), b.into()));
        let mut shell = super::restoring(&["LOST_"], "/usr/bin/printenv LOST_PATH", &variables.into());
        assert_eq!(shell.env_remove("LOST_PATH").output().unwrap().stdout, b"/it's a/$lib\n");
    }
}
