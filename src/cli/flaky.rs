use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use super::{ChangeArguments, ChangeContext};
use crate::finding::Rule;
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
    let errors = Vec::from_iter(stability.findings.iter().filter(|finding| finding.is_error()));
    let verdict = match (errors.iter().all(|error| error.rule == Rule::Inconclusive), errors.len()) {
        (_, 0) if stability.steady.is_empty() => "no new or changed test ran",
        (_, 0) => "stable",
        (true, _) => "inconclusive",
        (false, _) => "not stable",
    };
    let mut lines = vec![format!("{verdict}: {title}")];
    if !stability.steady.is_empty() {
        let tests = text::counted(stability.steady.len(), "test");
        lines.push(format!("  {tests} passed all {runs} runs; seed {seed}"));
    }
    lines.extend(stability.unshuffled.iter().map(|suite| format!("  the tests of {suite} kept their order")));
    let own = serde_json::json!({"change": title, "seed": seed, "runs": runs, "tests": stability.steady});
    Ok(Reply::of_lines(lines, own).with(stability.findings))
}
