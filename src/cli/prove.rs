use anyhow::Result;

use super::{ChangeArguments, ChangeContext, Format, Status};
use crate::gates::prove::{Grain, Options, by_pieces, prove};
use crate::report::run::{Run, trees};
use crate::report::{self, text};

/// Show whether a test fails without a change
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd prove              the uncommitted work, or else HEAD\n  \
    git stdd prove main..HEAD   this branch as one change")]
pub(super) struct Arguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// Also take each piece away on its own, and report those that no test notices
    #[arg(long, value_enum)]
    by: Option<Grain>,
    /// Give up where tests cannot load without the change's new names
    #[arg(long)]
    no_hollow: bool,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let context = ChangeContext::new(&arguments.change.request())?;
    let options = Options { reuse: super::reuse(arguments.fresh), may_hollow: !arguments.no_hollow };
    let (mut proof, pieces) = context.run_gate(|engine, change| match arguments.by {
        Some(grain) => by_pieces(engine, change, grain, options),
        None => Ok((prove(engine, change, options)?, Vec::new())),
    })?;
    proof.findings = context.finish(proof.demands(), None)?;
    let (holds, span) = (proof.holds(), context.span);
    if format != Format::Text {
        let own = serde_json::json!({
            "verdict": proof.verdict, "method": proof.method, "tests": proof.tests(), "evidence": proof.evidence,
            "change": span.title, "pieces": pieces, "trees": trees(span.base, span.tip),
        });
        return super::report::print(&[Run::new("prove", holds, &proof.findings, own)], format);
    }
    text::print(&report::proof::as_text(&span.title, &proof, &pieces));
    Ok(Status::of(holds))
}
