use std::path::PathBuf;

use anyhow::Result;

use super::{Format, Status, gate};
use crate::cycle::Message;
use crate::git::{Caller, Repo};
use crate::report::text;
use crate::store;

/// The commit-msg hook: check that the message's label is true
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echo 'red: books are taxed at 7%' > /tmp/message && git stdd commit-msg /tmp/message"
)]
pub(super) struct Arguments {
    /// The file with the commit message
    file: PathBuf,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    let typed = fs_err::read(&arguments.file)?;
    let message = Message::from_editor(&String::from_utf8_lossy(&typed), &repo.comment_mark()?);
    let kept = format!("{}\n", message.text.trim_end());
    let status =
        gate::as_hook("commit-msg", &repo, false, format, |pending, lab| pending.commit_msg(lab, message));
    // The next `git commit` overwrites git's own copy.
    let copy = repo.git_path("STDD_REFUSED_MSG");
    if let (false, Ok(copy)) = (matches!(status, Ok(Status::Holds)), copy)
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
