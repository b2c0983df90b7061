use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{ChangeArguments, ChangeContext, Format, Status};
use crate::engine::Shard;
use crate::finding::Finding;
use crate::gates::mutate::{self, Options};
use crate::report::merge::Stamp;
use crate::report::run::{Run, trees};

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
    /// Try only the Kth of N shares of the mutants; `git stdd report` merges them
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let context = ChangeContext::new(&arguments.change.request())?;
    let options = Options {
        reuse: super::reuse(arguments.fresh),
        jobs: arguments.jobs.get(),
        most: arguments.max.map(usize::from),
        budget: arguments.budget.map(|seconds| Duration::from_secs(seconds.get())),
        shard: arguments.shard.unwrap_or(Shard::WHOLE),
    };
    let mut score = context.run_gate(|engine, change| mutate::mutate(engine, change, &options))?;
    score.findings = context.finish(score.findings, None)?;
    mutate::sort(&mut score.findings);
    let ChangeContext { span, config, .. } = &context;
    let mut own = json!({"change": span.title, "mutants": score.mutants, "untried": score.untried, "trees": trees(span.base, span.tip)});
    if let Some(shard) = arguments.shard {
        let commit = span.commit.as_ref().map(|commit| commit.id);
        own["shard"] = json!(Stamp::new(shard, &(span.base, span.tip, commit, arguments.max, config)));
    }
    let holds = !score.findings.iter().any(Finding::is_error);
    super::report::print(&[Run::new("mutate", holds, &score.findings, own)], format)
}
