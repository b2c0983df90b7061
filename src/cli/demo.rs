use anyhow::Result;

use super::Format;
use crate::install::demo;
use crate::report::text;
use crate::workflow::Reply;

/// Try it on a small Rust repository in a temporary folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git stdd demo")]
pub(super) struct Arguments;

pub(super) fn run(format: Format) -> Result<Reply> {
    let mut steps = Vec::new();
    demo::play(&mut |scene| match format {
        Format::Text => {
            let story = text::paint(text::QUIET, &format!("# {}", scene.story));
            text::print(&format!("{story}\n$ git stdd {}\n{}\n", scene.command, scene.output));
        }
        _ => steps.push(scene),
    })?;
    Ok(Reply::new("", serde_json::json!({"steps": steps})))
}
