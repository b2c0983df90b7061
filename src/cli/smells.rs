use anyhow::Result;

use super::{ChangeArguments, ChangeContext, Format, Status};
use crate::change::Request;
use crate::cycle::{Strictness, TestIndex};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::smells::smells;
use crate::report::text;
use crate::workflow::Reply;

/// Read the new and changed tests for signs that they cannot fail; runs nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd smells\n  git stdd smells --all")]
pub(super) struct Arguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// Every test in the working files
    #[arg(long, conflicts_with_all = ["change", "staged", "worktree"])]
    all: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let context =
        ChangeContext::new(&if arguments.all { Request::Everything } else { arguments.change.request() })?;
    let found = context.run_gate(|engine, change| smells(&TestIndex::new(engine.classifier()), change))?;
    // Here smells are what was asked for, so each one fails unless `[rules]` says otherwise.
    let findings = context.finish(found.findings, Some(Strictness::Everything))?;
    let title = &context.span.title;
    if format != Format::Text {
        let own = serde_json::json!({"change": title, "read": found.tests});
        return super::print("smells", format, Reply::new("", own).with(findings));
    }
    let count = findings.iter().filter(|it| it.severity != Severity::Note && it.rule != Rule::Waiver).count();
    let (smells, tests) = (text::counted(count, "smell"), text::counted(found.tests, "test"));
    let (title, listed) = (text::shortened(title, 100), text::all_findings(&findings));
    text::print(&format!("{smells} in {tests}: {title}\n{listed}"));
    Ok(Status::of(!findings.iter().any(Finding::is_error)))
}
