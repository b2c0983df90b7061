//! husky, whose hooks are tracked scripts in `.husky/`.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::plain::{self, Starter};
use super::{Edits, HOOKS, Hook, block};

/// `sh -e` goes on after a failed `a && b`, so lines that follow it must hand its status on.
const KEEP_STATUS: &str = "stdd_status=$?\n[ \"$stdd_status\" = 0 ] || exit \"$stdd_status\"\n";

pub(super) fn wire(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    let (scripts, hooks) = (repo.root.join(".husky"), repo.git_path("hooks")?);
    // Before version 9, git runs these scripts directly.
    let starter = if hooks == scripts { Starter::Git } else { Starter::Shell };
    for hook in &HOOKS {
        plain::wire_file(edits, &scripts, hook, starter, |text| with_lines(text, hook))?;
    }
    if !hooks.starts_with(&scripts) {
        // Starting husky would point git away from the hooks that this clone has now.
        plain::wire(edits, &HOOKS)?;
    } else if starter == Starter::Shell && !hooks.join("commit-msg").exists() {
        edits.run(&["husky"], "");
    }
    Ok(())
}

/// Adds our lines last, so that they run after any formatter, or first where that is not safe.
pub(super) fn with_lines(text: &str, hook: &Hook) -> String {
    // The line with which husky 8 starts the script again.
    let start = text.lines().position(|line| block::is_content(line) && line.contains("_/husky.sh"));
    let heading = start.map_or(usize::from(text.starts_with("#!")), |line| line + 1);
    let code: Vec<&str> = text.lines().skip(heading).filter(|line| block::is_content(line)).collect();
    // Git takes the tree of a merge before its hook runs, and of a commit before `prepare-commit-msg`.
    let may_wait = ["pre-commit", "commit-msg"].contains(&hook.name);
    if may_wait && !code.is_empty() && code.iter().all(|line| leaves_the_shell_as_it_was(line)) {
        block::in_script(text, usize::MAX, &format!("{KEEP_STATUS}{}", hook.lines()))
    } else {
        block::in_script(text, heading, &hook.lines())
    }
}

/// Whether a later line is sure to run, in the same folder and with the same arguments.
fn leaves_the_shell_as_it_was(line: &str) -> bool {
    // A script that fails refuses the commit, with or without our lines.
    static FAILURE: LazyLock<Regex> = crate::pattern!(r"\bexit +[1-9][0-9]?\b");
    let line = &FAILURE.replace_all(line, "false");
    let changes = ["exit", "exec", "return", "cd", "pushd", "shift", "set", "unset", "source", "eval"];
    let mut commands = line.split([';', '&', '|', '(', ')', '{', '}']);
    !line.split(|it: char| !it.is_alphanumeric()).any(|word| changes.contains(&word))
        && !commands.any(|command| command.split_whitespace().rev().skip(1).any(|word| word == "."))
        && !line.contains("<<")
        && !line.trim_end().ends_with('\\')
}
