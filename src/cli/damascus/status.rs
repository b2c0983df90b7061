use anyhow::Result;

use super::{PipelineContext, Which};
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline::{self, Overrides, Stage};

/// Say which stage a feature is at, what is missing, and what needs your call
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git damascus status\n  git damascus status tips --skip temper")]
pub(super) struct Arguments {
    #[arg(value_name = "FEATURE", conflicts_with = "feature")]
    name: Option<String>,
    #[command(flatten)]
    which: Which,
    /// Pass over a stage from now on, and log that
    #[arg(long, value_enum, value_name = "STAGE")]
    skip: Vec<Stage>,
    /// Pass over every stage before this one, and log that
    #[arg(long, value_enum, value_name = "STAGE")]
    start_from: Option<Stage>,
    /// Log the stage that was found
    #[arg(long)]
    resume: bool,
    /// Log nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let Arguments { ref name, ref which, ref skip, start_from, resume, dry_run } = *arguments;
    let name = name.as_deref().or(which.feature.as_deref());
    pipeline::status(&PipelineContext::open()?, name, &Overrides { skip, start_from, resume, dry_run })
}
