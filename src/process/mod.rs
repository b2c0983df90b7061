//! The only place that starts programs: short helpers, and supervised jobs that leave no child.

mod conversation;
mod exit;
#[cfg(any(target_os = "macos", test))]
mod family;
mod job;
mod keeper;
mod launch;
mod limits;
mod log;
#[cfg(any(target_os = "macos", test))]
mod procargs;
mod shell;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod table;
mod waiting;

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

pub(crate) use self::conversation::{Conversation, Heard};
pub(crate) use self::exit::Exit;
pub(crate) use self::job::{CUT, Finished, KEPT_BYTES, exchange, supervise};
pub(crate) use self::keeper::keep_if_asked;
pub(crate) use self::launch::{Launch, Launcher, launch_if_asked};
pub(crate) use self::limits::Limits;
use self::log::LogEntry;
pub(crate) use self::log::log_if_asked;
pub(crate) use self::shell::shell;
pub(crate) use self::system::{KERNEL, namespaces};
pub(crate) use self::table::ancestors;
pub(crate) use self::waiting::{catch_interrupts, interrupted, pause, unless, until, wait_for};

/// What `git rev-parse --local-env-vars` lists. A hook inherits these, and a git that is run with
/// them acts on the user's repository wherever it stands.
const REPOSITORY_VARIABLES: [&str; 16] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// `git commit` exports these to its hooks, and they would override a test fixture's own.
const COMMIT_VARIABLES: [&str; 5] =
    ["GIT_AUTHOR_DATE", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_NAME", "GIT_EDITOR", "GIT_REFLOG_ACTION"];

/// A command that knows nothing of the repository whose hook may have started us.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Whether a test must not inherit this variable.
pub(crate) fn is_git_variable(name: &OsStr) -> bool {
    let in_hook = std::env::var_os("GIT_INDEX_FILE").is_some();
    REPOSITORY_VARIABLES.iter().any(|known| name == *known)
        || in_hook && COMMIT_VARIABLES.iter().any(|known| name == *known)
}

/// Runs a short helper to its end.
pub(crate) fn capture(command: &mut Command, input: &[u8]) -> Result<Output> {
    let entry = LogEntry::start(command);
    let mut child = command
        .stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // A helper that stops reading says why in its exit status.
            scope.spawn(move || stdin.write_all(input));
        }
        let output = child.wait_with_output()?;
        entry.end(output.status.into());
        Ok(output)
    })
}

/// Opens a file with an editor's shell text, on our terminal.
pub(crate) fn edit(editor: &str, file: &std::path::Path) -> Result<()> {
    let mut command = Command::new("/bin/sh");
    let entry = LogEntry::start(command.args(["-c", &format!("{editor} \"$@\""), editor]).arg(file));
    let status = command.status()?;
    entry.end(status.into());
    if !status.success() {
        bail!("the editor `{editor}` failed, so nothing was changed");
    }
    Ok(())
}
