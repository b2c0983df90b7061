use std::io::{IsTerminal, Read};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::statusline;
use crate::workflow::Reply;

/// Print Claude Code's status line, from its JSON on stdin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd statusline --width 80 < status.json")]
pub(super) struct Arguments {
    /// The columns to fit [default: COLUMNS, or the terminal's]
    #[arg(long)]
    width: Option<usize>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let stdin = std::io::stdin().lock();
    // The folder and the phase are known even without it.
    let input = (!stdin.is_terminal())
        .then(|| serde_json::from_reader(std::io::BufReader::new(stdin.take(1 << 20))).ok());
    let input: Value = input.flatten().unwrap_or_default();
    let line = statusline::line(&input, arguments.width);
    Ok(Reply::of_lines([&line], json!({"line": line})))
}
