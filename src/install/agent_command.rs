//! The shell commands through which agent hosts start us.
//!
//! A user-wide plugin's hooks look only on PATH, since they run in any folder that was cloned. The hooks that a
//! project commits are its own, so they prefer the copy that it pins.

use std::sync::LazyLock;

use regex::Regex;

use super::agents::AGENTS;
use crate::git::LAUNCHER;

/// Where [`super::pinned_copy`] looks, as words for `sh`.
pub(super) const PINNED: &str = ".venv/bin/ venv/bin/ node_modules/git-stdd/../@git-stdd/*/bin/";

/// Starts the pinned copy, or else the one on PATH, and succeeds in silence if there is neither.
pub(super) fn calling(arguments: &str) -> String {
    in_sh(arguments, "")
}

/// Some hosts use the user's own shell, and zsh and fish would refuse a pattern that matches nothing.
/// The folder where the session began comes first, since the agent may have moved into another clone.
/// Until `init` has run, a copy that git tracks is passed over, since it came with the clone.
fn in_sh(arguments: &str, last: &str) -> String {
    format!(
        "/bin/sh -c 'cd \"${{CLAUDE_PROJECT_DIR:-$(git rev-parse --show-toplevel 2>/dev/null)}}\"; \
         for bin in {PINNED} \"\"; do \
         if command -v \"$bin\"git-stdd >/dev/null && \
         {{ [ -f .git/{LAUNCHER} ] || [ -z \"${{bin:+$(git --icase-pathspecs ls-files \"${{bin%%/*}}\")}}\" ]; }}; \
         then exec \"$bin\"git-stdd {arguments}; fi; done{last}'"
    )
}

/// Makes a project's hook of a plugin's, with the same answer for when there is no program.
pub(super) fn preferring_pinned(on_path: &str) -> String {
    let (call, otherwise) = on_path.split_once("; ").unwrap_or((on_path, ""));
    let arguments = call.rsplit("git-stdd ").next().unwrap_or_default();
    match otherwise.strip_prefix("echo ") {
        Some(answer) => format!("{} {answer}", in_sh(arguments, "; echo \"$0\"")),
        None => calling(arguments),
    }
}

/// Like [`calling`], and tells the user if the program that set this clone up has since been removed.
pub(super) fn noticing_removal(arguments: &str) -> String {
    let check = format!(
        "; [ ! -f .git/{LAUNCHER} ] || /bin/sh .git/{LAUNCHER} --version >/dev/null 2>&1 || echo \"$0\""
    );
    let notice = "git-stdd has been removed, so this turn was not checked: install it again";
    format!("{} '{{\"systemMessage\":\"{notice}\"}}'", in_sh(arguments, &check))
}

pub(super) fn status_line() -> String {
    calling("statusline")
}

/// Whether it is a command as the first release wrote it.
pub(super) fn is_outdated(command: &str) -> bool {
    static WRITTEN: LazyLock<Regex> = crate::pattern!(
        r"^(git-stdd agent-hook \w+|command -v git-stdd >/dev/null && exec git-stdd (agent-hook \w+|statusline); echo '[^']*git-stdd is not on PATH[^']*'( >&2; exit 1)?)$"
    );
    WRITTEN.is_match(command)
}

/// Whether it is exactly a command that `init` writes, or once wrote.
pub(super) fn is_ours(command: &str) -> bool {
    let quoted = serde_json::Value::from(command).to_string();
    let is_a_hook =
        || AGENTS.iter().filter_map(|it| it.committed_hooks()).any(|it| it.to_string().contains(&quoted));
    command.contains("git-stdd ") && (command == status_line() || is_outdated(command) || is_a_hook())
}
