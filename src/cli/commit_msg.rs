use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Format, Status, gate};
use crate::cycle::Message;
use crate::git::{Caller, Repo, in_hook, noted_tree};
use crate::report::text;
use crate::workflow::team;
use crate::{limit, store};

/// The commit-msg hook: check that the message's label is true
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echo 'red: books are taxed at 7%' > /tmp/message && git stdd commit-msg /tmp/message"
)]
pub(super) struct Arguments {
    /// The file with the commit message
    file: OsString,
}

/// Finds the message's file. `name` is empty where pre-commit's `files` or `exclude` has filtered it out.
fn message_file(repo: &Repo, name: &OsString) -> Result<PathBuf> {
    if !name.is_empty() {
        return Ok(name.into());
    }
    ensure!(in_hook(), "name the file with the commit message");
    repo.git_path(if noted_tree::merged_heads().is_empty() { "COMMIT_EDITMSG" } else { "MERGE_MSG" })
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    let file = message_file(&repo, &arguments.file)?;
    let (typed, mark) = (limit::DOCUMENT.read(&file)?, repo.comment_mark()?);
    let read = |bytes: &[u8]| Message::from_editor(&String::from_utf8_lossy(bytes), &mark);
    let mut message = read(&typed);
    let kept = format!("{}\n", message.text.trim_end());
    let status = gate::as_hook("commit-msg", &repo, false, format, |pending, engine| {
        // An empty message is how a commit is called off.
        if let Some(role) = team::commit::author(&repo)?.filter(|_| !message.text.is_empty()) {
            let signed = repo.with_trailer(&typed, team::commit::TRAILER, role.name())?;
            fs_err::write(&file, &signed)?;
            message = read(&signed);
        }
        pending.commit_msg(engine, message, team::commit::audit)
    });
    // The next `git commit` overwrites git's own copy.
    if !matches!(status, Ok(Status::Holds))
        && let Ok(copy) = repo.git_path("STDD_REFUSED_MSG")
        && store::write(&copy, kept.as_bytes()).is_ok()
    {
        let amend = if Caller::find() == Caller::Amend { " --amend" } else { "" };
        let copy = copy.to_string_lossy();
        let copy = shlex::try_quote(&copy)?;
        text::print_to_stderr(&format!(
            "Your work is untouched. To reuse the message: git commit{amend} --edit --file {}\n",
            text::plain(&copy)
        ));
    }
    status
}
