use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::git::Repo;
use crate::report::text;
use crate::workflow::Reply;
use crate::workflow::team::{Role, channel};

/// Leave messages for the team's other roles, and see which are unread
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git stdd channel append qa2dev QA < message.md\n  git stdd channel unread developer"
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an entry, whose body is read from stdin, and print its path
    #[command(after_help = "Example:\n  echo 'The cart tests are ready' | git stdd channel append qa2dev QA")]
    Append {
        /// A channel's name, or its folder in .hats/shared/
        dir: PathBuf,
        /// Who is writing
        role: String,
    },
    /// Write a channel's INDEX.md again
    #[command(after_help = "Example:\n  git stdd channel index qa2dev")]
    Index {
        /// A channel's name, or its folder in .hats/shared/
        dir: PathBuf,
    },
    /// Turn a channel that is one file into a folder of entries
    #[command(after_help = "Example:\n  git stdd channel split .hats/shared/qa2dev.md")]
    Split {
        /// A channel's name, or its file in .hats/shared/
        file: PathBuf,
    },
    /// List the entries that a role has not read
    #[command(after_help = "Example:\n  git stdd channel unread developer --mark")]
    Unread {
        /// Who is reading
        role: String,
        /// Record them as read, in .hats/status.json
        #[arg(long)]
        mark: bool,
    },
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let repo = Repo::discover()?;
    let root = &repo.root;
    let (lines, own) = match &arguments.action {
        Action::Append { dir, role } => {
            // Before anyone types a body for nothing.
            let (folder, _) = (channel::resolve(root, dir)?, role.parse::<Role>()?);
            let body = crate::cli::piped()?;
            let path = channel::append(&repo, &folder, role, &body)?;
            let line = shown(root, dir, &folder).join(path.strip_prefix(&folder)?).display().to_string();
            (vec![line], json!({"path": path.strip_prefix(root)?.to_string_lossy()}))
        }
        Action::Index { dir } => {
            (Vec::new(), json!({"entries": channel::index(&repo, &channel::resolve(root, dir)?)?}))
        }
        Action::Split { file } => {
            let folder = channel::resolve(root, file)?;
            let done = channel::split(&repo, &folder)?;
            let name = shown(root, &file.with_extension(""), &folder).display().to_string();
            let (entries, archive) = (done.entries, &done.archive);
            let mut lines = vec![format!(
                "channel: {name}.md -> {name}/ ({entries} entries, original kept as {archive})"
            )];
            lines.extend(done.fenced.iter().map(|line| {
                format!("note: {name}/{archive}:{line}: this header is in a code fence, so starts no entry")
            }));
            (lines, json!({"path": folder.strip_prefix(root)?.to_string_lossy(), "entries": entries}))
        }
        Action::Unread { role, mark } => {
            let role = role.parse()?;
            let unread = if *mark { channel::mark_read(&repo, role)? } else { channel::unread(root, role)? };
            let mut lines = Vec::new();
            for entry in &unread {
                let line = entry.line.map(|line| format!(":{line}")).unwrap_or_default();
                lines.push(format!("{}{line} {}", entry.path.display(), text::shortened(&entry.header, 200)));
                lines.push(format!("  {}", text::shortened(&entry.opening, 90)));
            }
            lines.extend(unread.is_empty().then(|| "(nothing unread)".to_owned()));
            (lines, json!({"unread": serde_json::to_value(unread)?}))
        }
    };
    Ok(Reply::of_lines(lines, own))
}

/// The folder as it was typed, if that leads there from here; otherwise from the root.
fn shown<'p>(root: &Path, typed: &'p Path, folder: &'p Path) -> &'p Path {
    let leads_there = typed.canonicalize().is_ok_and(|real| real == folder);
    if leads_there { typed } else { folder.strip_prefix(root).unwrap_or(folder) }
}
