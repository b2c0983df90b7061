use anyhow::Result;
use serde_json::json;

use super::PipelineContext;
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline::{self, Stage};

/// Start a feature: write its PRD, with the sections to fill in
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus new tips --idea 'round tips up'")]
pub(super) struct Arguments {
    slug: String,
    /// The idea in the user's own words
    #[arg(long, value_name = "TEXT")]
    idea: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let context = PipelineContext::open()?;
    let repo = &context.repo;
    let author = repo.setting("user.name")?.map(|(_, name)| name).unwrap_or_default();
    let path = pipeline::scaffold(&repo.root, &arguments.slug, arguments.idea.as_deref(), &author)?;
    let lines = [format!("wrote {}", path.display()), "next: fill in its seven sections".to_owned()];
    let findings = context.announce(&context.feature(path.to_str())?, "new", Stage::Forge, "");
    Ok(Reply::of_lines(lines, json!({"path": path})).with(findings))
}
