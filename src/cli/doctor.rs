use anyhow::Result;

use super::Format;
use crate::change::PathClassifier;
use crate::config::{Config, Workflow};
use crate::engine::Engine;
use crate::git::Repo;
use crate::install::{self, check_suites};
use crate::report::{progress, text};
use crate::workflow::damascus::pipeline;
use crate::workflow::team::layout;
use crate::workflow::{Checkup, Reply};

/// Check that the hooks fire, that the suite tests a sandbox's own code, and the team's folders
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd doctor\n  git stdd doctor --fix")]
pub(super) struct Arguments {
    /// Complete .hats/, and bring an older Hats layout up to date
    #[arg(long)]
    fix: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Reply> {
    let repo = Repo::discover()?;
    let config = Config::load(&repo.root)?;
    let is_team = config.workflow == Workflow::Team || layout::is_present(&repo.root);
    let mut fixed = Vec::new();
    if is_team && arguments.fix {
        let result = layout::fix(&repo, &mut fixed);
        // Shown at once, since what follows may fail or take long.
        if format == Format::Text {
            fixed.iter().for_each(|line| text::print(&format!("fixed: {}\n", text::plain(line))));
        }
        result?;
    }
    let hooks = install::examine(&repo)?;
    let team = if is_team { layout::examine(&repo)? } else { Default::default() };
    let is_pipeline = config.workflow == Workflow::Pipeline || repo.root.join(".prd").is_dir();
    let classifier = PathClassifier { repo: &repo, paths: &config.paths };
    let features = if is_pipeline { pipeline::examine(&classifier) } else { Default::default() };
    let suites = check_suites(&mut Engine::new(&repo, &config, &progress::start()), repo.working_tree()?)?;
    let Checkup { working, findings } = hooks.and(team).and(features).and(suites);
    let lines = working.iter().map(|line| format!("ok: {line}"));
    Ok(Reply::of_lines(lines, serde_json::json!({"working": working, "fixed": fixed})).with(findings))
}
