use anyhow::Result;

use crate::config::Workflow;
use crate::git::Repo;
use crate::install::{self, Edits, InitOptions, Manager};
use crate::workflow::Reply;

/// Write settings, and wire the git hooks and coding agents in this clone
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd init --dry-run\n  git stdd init --claude --workflow spec")]
pub(super) struct Init {
    /// Where to wire the hooks [default: the project's hook manager, else git]
    #[arg(long, value_enum)]
    hook: Option<Manager>,
    /// Guard Claude Code, and give it our commands
    #[arg(long)]
    claude: bool,
    /// The same for Codex
    #[arg(long)]
    codex: bool,
    /// The same for Gemini CLI
    #[arg(long)]
    gemini: bool,
    /// The same for Cursor
    #[arg(long)]
    cursor: bool,
    /// The same for GitHub's Copilot CLI
    #[arg(long)]
    copilot: bool,
    /// The same for OpenCode
    #[arg(long)]
    opencode: bool,
    /// Short for --claude --cursor
    #[arg(long)]
    both: bool,
    /// The way of working, for .stdd.toml
    #[arg(long, value_enum, value_name = "NAME")]
    workflow: Option<Workflow>,
    /// Show our status line in Claude Code
    #[arg(long)]
    statusline: bool,
    /// Write a CI job that reviews each pull request, for GitHub or GitLab
    #[arg(long)]
    ci: bool,
    /// Show what would be done
    #[arg(long)]
    dry_run: bool,
    /// Write our hooks, prompts and scripts/stdd-precommit.sh again, even if they were edited
    #[arg(long)]
    force: bool,
}

/// Remove what `init` wrote, and restore what was there
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd uninstall --dry-run")]
pub(super) struct Uninstall {
    /// Show what would be done
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn init(arguments: &Init) -> Result<Reply> {
    let repo = Repo::discover_writable()?;
    let mut edits = Edits::new(&repo, arguments.force);
    let Init { claude, codex, gemini, cursor, copilot, opencode, both, .. } = *arguments;
    let agents = [
        ("claude", claude || both),
        ("codex", codex),
        ("gemini", gemini),
        ("cursor", cursor || both),
        ("copilot", copilot),
        ("opencode", opencode),
    ];
    let options = InitOptions {
        manager: arguments.hook,
        agents: agents.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(flag, _)| flag).collect(),
        workflow: arguments.workflow,
        status_line: arguments.statusline,
        ci: arguments.ci,
    };
    install::init(&mut edits, &options)?;
    carry_out("init", edits, arguments.dry_run)
}

pub(super) fn uninstall(arguments: &Uninstall) -> Result<Reply> {
    let repo = Repo::discover_writable()?;
    let mut edits = Edits::new(&repo, false);
    install::uninstall(&mut edits)?;
    if !arguments.dry_run {
        crate::engine::clean(Some(&repo), false)?;
    }
    carry_out("uninstall", edits, arguments.dry_run)
}

fn carry_out(command: &str, mut edits: Edits<'_>, dry_run: bool) -> Result<Reply> {
    let actions = edits.describe();
    if !dry_run {
        edits.apply(command == "init")?;
    }
    let mut reply = describe(&actions, &edits.advice, dry_run);
    if command == "init" && !dry_run {
        reply.lines.push("next: `git stdd doctor` checks the hooks and warms a sandbox".to_owned());
    }
    Ok(reply)
}

/// Lists what an installer did or would do, and then its advice.
pub(super) fn describe(actions: &[String], advice: &[String], dry_run: bool) -> Reply {
    let would = if dry_run { "would " } else { "" };
    let mut lines: Vec<String> = actions.iter().map(|action| format!("{would}{action}")).collect();
    lines.extend(actions.is_empty().then(|| "nothing to change".to_owned()));
    lines.extend_from_slice(advice);
    Reply::of_lines(lines, serde_json::json!({"actions": actions, "advice": advice}))
}
