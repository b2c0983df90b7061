//! Git's settings, as they apply in the user's checkout.

use std::process::Command;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Repo, Run, fields, git_with_hooks};

impl Repo {
    /// Every setting's name and value in git's order, where a later one wins. They are read once.
    pub(super) fn settings(&self) -> impl DoubleEndedIterator<Item = (&str, &[u8])> {
        let read = || {
            let mut git = git_with_hooks(&self.git_dir, &self.root);
            git.args(["config", "-z", "--list"]).stdout_bytes().unwrap_or_default()
        };
        let entries = self.settings.get_or_init(read).split(|&byte| byte == 0);
        entries.filter_map(|entry| {
            let (name, value) = entry.split_once_str("\n").unwrap_or((entry, b"true"));
            Some((name.to_str().ok()?, value))
        })
    }

    pub(super) fn has_setting(&self, wanted: &str) -> bool {
        self.settings().any(|(name, _)| name == wanted)
    }

    /// The middle of each name like `section.MIDDLE.key`, with its value.
    pub(super) fn subsections(&self, section: &str, key: &str) -> Vec<(&str, &[u8])> {
        let (start, end) = (format!("{section}."), format!(".{key}"));
        let named = |(name, value)| Some((str::strip_prefix(name, &start)?.strip_suffix(&end)?, value));
        self.settings().filter_map(named).collect()
    }

    pub(crate) fn remote_addresses(&self) -> Vec<String> {
        let remotes = self.subsections("remote", "url");
        remotes.iter().map(|(_, address)| String::from_utf8_lossy(address).into_owned()).collect()
    }

    /// The hooks that are set in git's config, each with an event. They ignore `core.hooksPath`.
    pub(super) fn configured_hooks(&self) -> Vec<(&str, &[u8])> {
        self.subsections("hook", "event")
    }

    /// An empty event takes a configured hook off all of its events.
    pub(super) fn silence_configured_hooks(&self, git: &mut Command) {
        for (hook, _) in self.configured_hooks() {
            git.arg("-c").arg(format!("hook.{hook}.event="));
        }
    }

    /// A setting's scope (`local`, `global`, …) and value.
    pub(crate) fn setting(&self, name: &str) -> Result<Option<(String, String)>> {
        let mut git = git_with_hooks(&self.git_dir, &self.root);
        let found = git.args(["config", "--show-scope", "-z", "--get", name]).answer()?.unwrap_or_default();
        let mut texts = fields(&found).map(|field| String::from_utf8_lossy(field).into_owned());
        Ok(texts.next().map(|scope| (scope, texts.next().unwrap_or_default())))
    }

    /// What starts a comment in a commit message.
    pub(crate) fn comment_mark(&self) -> Result<String> {
        let last =
            self.settings().rfind(|(name, _)| ["core.commentchar", "core.commentstring"].contains(name));
        let mark = last.map(|(_, mark)| mark).filter(|mark| !mark.is_empty());
        Ok(mark.map_or("#".into(), String::from_utf8_lossy).into_owned())
    }
}
