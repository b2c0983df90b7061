use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use super::{ChangeArguments, ChangeContext};
use crate::finding::Finding;
use crate::gates::flaky::stability;
use crate::report::text;
use crate::workflow::Reply;

/// Run the new and changed tests several times, in shuffled order
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd flaky\n  git stdd flaky main..HEAD --runs 10")]
pub(super) struct Arguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// How often to run them
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u64).range(2..))]
    runs: u64,
    /// Repeat the orders of an earlier run [default: random]
    #[arg(long)]
    seed: Option<u64>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let context = ChangeContext::new(&arguments.change.request())?;
    let (runs, title) = (arguments.runs, &context.span.title);
    let seed = arguments.seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000);
    let mut stability = context.run_gate(|engine, change| stability(engine, change, runs, seed))?;
    stability.findings = context.finish(stability.findings, None)?;
    let steady =
        format!("  {} passed all {runs} runs; seed {seed}", text::counted(stability.steady.len(), "test"));
    let lines = match (stability.findings.iter().any(Finding::is_error), stability.steady.len()) {
        (true, _) => vec![format!("not stable: {title}"), steady],
        (false, 0) => vec![format!("no new or changed test ran: {title}")],
        (false, _) => vec![format!("stable: {title}"), steady],
    };
    let own = serde_json::json!({"change": title, "seed": seed, "runs": runs, "tests": stability.steady});
    Ok(Reply::of_lines(lines, own).with(stability.findings))
}
