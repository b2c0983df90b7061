//! Writing, reading and running shell commands.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process::{self, Finished, Limits};
use crate::secret;

/// All of a test's variables.
#[derive(Clone, Default)]
pub(crate) struct Environment(pub(crate) BTreeMap<OsString, OsString>);

impl Environment {
    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub(crate) fn prepend(&mut self, name: &str, value: impl Into<OsString>, separator: &str) {
        let mut value = value.into();
        if let Some(old) = self.get(name).filter(|old| !old.is_empty()) {
            value.extend([OsStr::new(separator), old]);
        }
        self.set(name, value);
    }

    /// Runs shell text in `folder`.
    pub(crate) fn shell(
        &self,
        folder: &Path,
        text: &str,
        limits: impl Into<Limits>,
        watch: &mut dyn FnMut(&[u8]),
    ) -> Result<Finished> {
        process::supervise(self.command(folder, text), limits, watch)
    }

    pub(super) fn command(&self, folder: &Path, text: &str) -> Command {
        secret::learn_from_command(text);
        let mut command = process::shell(text, &self.0);
        command.current_dir(folder).env("PWD", folder);
        command
    }
}

/// Quotes text as one word of a shell command.
pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let text = word.as_ref().to_string_lossy().replace('\0', "");
    shlex::try_quote(&text).map(Into::into).unwrap_or_default()
}

/// Replaces `{file}` in shell text, whether or not its author put it in quotes.
pub(crate) fn with_files(command: &str, files: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
    command.replace("\"{file}\"", "{file}").replace("'{file}'", "{file}").replace("{file}", &join(files))
}

pub(super) fn join(words: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
