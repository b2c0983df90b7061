use std::path::PathBuf;

use anyhow::Result;
use globset::Glob;
use serde_json::json;

use super::context::PipelineContext;
use super::tagged::Tagged;
use super::{Format, Status};
use crate::change::Change;
use crate::report::text::counted;
use crate::workflow::damascus::revert_proof::{Cover, coverage};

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

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let context = PipelineContext::at(&arguments.repo)?;
    Ok(Tagged::or_failure(judge(&context, arguments))?.print("proof-coverage", format))
}

fn judge(context: &PipelineContext, arguments: &Arguments) -> Result<Tagged> {
    let (base, fix) = (context.repo.resolve(&arguments.base_ref)?, context.repo.resolve(&arguments.fix_ref)?);
    let change = Change::new(&context.classifier(), base.tree, fix.tree)?;
    let covers = coverage(&context.classifier(), &change, &arguments.report, &arguments.exempt_glob)?;
    let mut tagged = Tagged::default();
    for (path, cover) in covers.iter().map(|(path, cover)| (path.display(), cover)) {
        tagged.stdout.push(match cover {
            Cover::Red | Cover::RedUndated => format!("[COVERED:RED] {path}"),
            Cover::Exempt(reason) => format!("[EXEMPT]      {path} (reason: {reason})"),
            Cover::Uncovered(reason) => format!("[UNCOVERED]   {path} ({reason})"),
        });
        let warning = || format!("[WARN] the report does not say what content of {path} it proved");
        tagged.stderr.extend(matches!(cover, Cover::RedUndated).then(warning));
    }
    match covers.iter().filter(|(_, cover)| matches!(cover, Cover::Uncovered(_))).count() {
        0 => tagged
            .stdout
            .push(format!("OK: 100% of {} covered or exempt", counted(covers.len(), "production file"))),
        count => tagged.failure = Some(format!("{} with no proof", counted(count, "production file"))),
    }
    tagged.own = json!({"files": covers.iter().map(|(path, cover)| json!({"path": path.to_string_lossy(), "cover": cover})).collect::<Vec<_>>()});
    Ok(tagged)
}
