use anyhow::Result;

use super::{ChangeArguments, ChangeContext};
use crate::cycle::Strictness;
use crate::gates::quality::{Step, StepStatus, inspect};
use crate::report::text;
use crate::workflow::Reply;
use crate::workflow::phases::{Folder, domain_drift};

/// Run the project's linter, type checker and tests in a sandbox, and read their coverage
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd quality\n  git stdd quality --strict main..HEAD")]
pub(super) struct Arguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// Fail on lint and type errors too, and on a tool that is missing
    #[arg(long)]
    strict: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let context = ChangeContext::new(&arguments.change.request())?;
    let model = Folder::at(&context.repo.root).domain()?;
    let mut inspection = context.run_gate(|engine, change| {
        let mut inspection = inspect(engine, change, arguments.strict)?;
        if let Some(model) = &model {
            inspection.findings.extend(domain_drift::drift(engine.repo, change, model)?);
        }
        Ok(inspection)
    })?;
    // The gate has settled how strict it is.
    inspection.findings = context.finish(inspection.findings, Some(Strictness::Advisory))?;
    let line = |step: &Step| {
        let status = match step.status {
            StepStatus::Passed => "passed",
            StepStatus::Failed => "FAILED",
            StepStatus::NotRun => "not run",
        };
        format!("  {:9}{status:9}{}", step.name, text::shortened(&step.detail, 200))
    };
    let lines =
        [format!("quality: {}", context.span.title)].into_iter().chain(inspection.steps.iter().map(line));
    Ok(Reply::of_lines(lines, serde_json::to_value(&inspection)?).with(inspection.findings))
}
