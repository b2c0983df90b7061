use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, damascus};
use crate::install::help::{self, Places};
use crate::workflow::Reply;

/// Write the man pages, which `--help` needs under git, and the bash, zsh and fish completions
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd install-help\n  git stdd install-help --prefix /usr/local")]
pub(super) struct Arguments {
    /// Write everything below DIR/share [default: where man, bash and fish look by themselves]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let places = arguments.prefix.as_deref().map_or_else(Places::of_user, Places::below)?;
    let files = help::install(&[Cli::command(), damascus::Cli::command()], &places)?;
    let lines = [
        format!("wrote the man pages to {}", places.pages.display()),
        format!("wrote the completions for bash, zsh and fish below {}", places.data.display()),
        format!("zsh needs this line in ~/.zshrc, before compinit: {}", places.zsh_line()?),
    ];
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    Ok(Reply::of_lines(lines, serde_json::json!({"files": files})))
}
