use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Which;
use crate::store;
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline::{self, Grade, Round, Stage};

/// Record a round of review from the judge's findings, and compute its grade
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus round temper --findings findings.md\n\n\
    A finding is a line such as `- [BLOCKING] (a, c) PLACE — ISSUE`, with the critics who raised it.\n\
    The other tags are NIT, UNCONFIRMED, CARRIED and REJECTED. With none, write `No findings.`")]
pub(super) struct Arguments {
    /// temper or hone
    #[arg(value_enum, hide_possible_values = true)]
    stage: Stage,
    #[command(flatten)]
    which: Which,
    /// The judge's deduplicated findings; - is stdin
    #[arg(long, value_name = "FILE")]
    findings: PathBuf,
    /// The judge's grade for a round that is not clean [default: the most that it can have]
    #[arg(long)]
    grade: Option<Grade>,
    /// In hone, the unit that was reviewed
    #[arg(long, value_name = "N")]
    unit: Option<usize>,
    /// In temper, the one spec amendment that was reviewed
    #[arg(long, value_name = "SCR-NNN")]
    amendment: Option<String>,
    /// In hone, where the feature starts
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// The user's reason for a round past the cap
    #[arg(long, value_name = "REASON")]
    beyond_cap: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let (context, feature) = arguments.which.open()?;
    let file = &arguments.findings;
    let findings = match file.to_str() {
        Some("-") => crate::bom::decode(&crate::cli::piped()?),
        _ => store::read_text(file)?.with_context(|| format!("there is no {}", file.display()))?,
    };
    let round = Round {
        stage: arguments.stage,
        findings: &findings,
        grade: arguments.grade,
        unit: arguments.unit,
        amendment: arguments.amendment.as_deref(),
        base: arguments.base_ref.as_deref(),
        beyond_cap: arguments.beyond_cap.as_deref(),
    };
    let step = super::with_engine(&context, |engine| pipeline::round(engine, &feature, &round))?;
    context.conclude("round", &feature, "", step)
}
