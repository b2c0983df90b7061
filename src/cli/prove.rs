use anyhow::Result;

use super::{ChangeArguments, Format, Status};
use crate::change::{Change, Span};
use crate::config::Config;
use crate::finding::Severity;
use crate::gates::prove::prove;
use crate::git::Repo;
use crate::report::{self, json, progress, text};
use crate::trial::Lab;

/// Show whether a test fails without a change
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd prove              the uncommitted work, or else HEAD\n  \
    git stdd prove main..HEAD   this branch as one change")]
pub(super) struct Arguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    repo.require_writable()?;
    let config = Config::load(&repo.root)?;
    let span = Span::resolve(&repo, &arguments.change.request())?;
    let mut proof = {
        let progress = progress::start();
        let mut lab = Lab::new(&repo, &config, &progress);
        let change = Change::new(&lab.sorter(), span.base, span.tip)?;
        prove(&mut lab, &change, super::reuse(arguments.fresh))?
    };
    let holds = proof.verdict.holds();
    for (index, finding) in proof.findings.iter_mut().enumerate() {
        finding.commit = span.commit.as_ref().map(|commit| commit.id.to_string());
        if index == 0 && !holds {
            finding.severity = Severity::Error;
        }
    }
    match format {
        Format::Text => text::print(&report::proof::as_text(&span.title, &proof)),
        Format::Json => {
            let tests: Vec<&str> = proof.evidence.iter().map(|evidence| evidence.test.as_str()).collect();
            let own = serde_json::json!({"verdict": proof.verdict, "tests": tests, "evidence": proof.evidence, "change": span.title});
            json::print("prove", holds, &proof.findings, own);
        }
    }
    Ok(Status::of(holds))
}
