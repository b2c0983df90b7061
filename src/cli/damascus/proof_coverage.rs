use std::path::PathBuf;

use anyhow::Result;
use globset::Glob;

use super::PipelineContext;
use crate::workflow::damascus::Tagged;
use crate::workflow::damascus::revert_proof::check_coverage;

/// Check that a revert-proof report covers every production file that changed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus proof-coverage --base-ref HEAD~1 --report report.json")]
pub(super) struct Arguments {
    /// The top of the repository
    #[arg(long, default_value = ".")]
    repo: PathBuf,
    /// The commit before the fixes
    #[arg(long, value_name = "REF")]
    base_ref: String,
    /// The commit with them
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    fix_ref: String,
    /// What revert-proof wrote
    #[arg(long, value_name = "FILE")]
    report: PathBuf,
    /// Paths that need no proof; * crosses folders
    #[arg(long, value_name = "GLOB")]
    exempt_glob: Vec<Glob>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Tagged> {
    let Arguments { repo, base_ref, fix_ref, report, exempt_glob } = arguments;
    let context = PipelineContext::at(repo)?;
    Tagged::or_failure(check_coverage(&context.classifier(), [base_ref, fix_ref], report, exempt_glob))
}
