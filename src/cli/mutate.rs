use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use anyhow::Result;

use super::{ChangeArguments, Format, Status, Subject};
use crate::finding::Finding;
use crate::gates::mutate::{Options, mutate};
use crate::report::{self, json, text};

/// Make small mistakes in the changed lines, and list those that no test notices
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd mutate\n  git stdd mutate main..HEAD --jobs 4 --budget 300")]
pub(super) struct Arguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// How many sandboxes to use at once
    #[arg(long, short, default_value = "1")]
    jobs: NonZeroUsize,
    /// Try at most this many mutants, spread over the lines
    #[arg(long)]
    max: Option<NonZeroUsize>,
    /// Start no more mutants after this long
    #[arg(long, value_name = "SECONDS")]
    budget: Option<NonZeroU64>,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let subject = Subject::new(&arguments.change.request())?;
    let options = Options {
        reuse: super::reuse(arguments.fresh),
        jobs: arguments.jobs.get(),
        most: arguments.max.map(usize::from),
        budget: arguments.budget.map(|seconds| Duration::from_secs(seconds.get())),
    };
    let mut score = subject.study(|lab, change| mutate(lab, change, &options))?;
    subject.weigh(&mut score.findings)?;
    let holds = !score.findings.iter().any(Finding::is_error);
    match format {
        Format::Text => text::print(&report::score::as_text(&subject.span.title, &score)),
        Format::Json => {
            let own = serde_json::json!({"change": subject.span.title, "mutants": score.mutants, "untried": score.untried});
            json::print("mutate", holds, &score.findings, own);
        }
    }
    Ok(Status::of(holds))
}
