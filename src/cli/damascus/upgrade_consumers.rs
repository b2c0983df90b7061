use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Format, Status};
use crate::process;
use crate::report::text;
use crate::workflow::damascus::install::Harnesses;
use crate::workflow::damascus::install::consumers::{self, Mode, Outcome, UpgradeOptions};

/// Bring the skills and agents of several projects up to date
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("projects").required(true).multiple(true))]
#[command(after_help = "Example:\n  git damascus upgrade-consumers --scan-dir .. --dry-run")]
pub(super) struct Arguments {
    /// A project; may be repeated
    #[arg(long, value_name = "DIR", group = "projects")]
    repo: Vec<PathBuf>,
    /// Each folder in this one that holds .git or .claude
    #[arg(long, value_name = "DIR", group = "projects")]
    scan_dir: Option<PathBuf>,
    /// Only say which projects can be written to
    #[arg(long)]
    check: bool,
    /// Say how it would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave .agents and .gemini as they are
    #[arg(long)]
    claude_only: bool,
    /// Also install into projects that do not use the pipeline yet
    #[arg(long)]
    link_to_this_checkout: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let options = UpgradeOptions {
        mode: match (arguments.check, arguments.dry_run) {
            (true, _) => Mode::Check,
            (_, true) => Mode::DryRun,
            _ => Mode::Upgrade,
        },
        harnesses: if arguments.claude_only { Harnesses::Claude } else { Harnesses::Present },
        adopt: arguments.link_to_this_checkout,
    };
    let binary = std::env::current_exe()?;
    let scanned = arguments.scan_dir.as_deref().map(consumers::scan).transpose()?.unwrap_or_default();
    let mut all = Vec::new();
    for path in arguments.repo.iter().chain(&scanned) {
        anyhow::ensure!(!process::interrupted(), "interrupted");
        let consumer = consumers::upgrade(path, &options);
        if format == Format::Text {
            let status = json!(consumer.status);
            let word = status.as_str().unwrap_or_default();
            text::print(&format!("[{word}] {}\n", text::plain(&consumer.path)));
        }
        consumer.problems.iter().for_each(|problem| text::error(&format!("{}: {problem}", consumer.path)));
        all.push(consumer);
    }
    if format == Format::Json {
        let source = binary.parent().map(|folder| folder.to_string_lossy());
        text::print(&format!("{}\n", json!({"damascus_root": source, "consumers": all})));
    } else if all.is_empty() {
        text::print("no folder there holds .git or .claude\n");
    }
    Ok(Status::of(!all.iter().any(|it| matches!(it.status, Outcome::Failed | Outcome::VerifyFailed))))
}
