use std::num::NonZeroUsize;

use anyhow::Result;
use serde_json::json;

use super::{Format, Status};
use crate::config::Mode;
use crate::engine::{Engine, Shard};
use crate::finding::Finding;
use crate::gates::history::{self, Options, Range};
use crate::git::Repo;
use crate::report::merge::Stamp;
use crate::report::run::{Run, trees};
use crate::report::{self, progress};
use crate::workflow::team;

/// Check that a branch's labels are true and that no test was tampered with
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd check\n  git stdd check --report-only HEAD~20..HEAD")]
pub(super) struct Arguments {
    /// A..B, or one commit [default: since the merge base with the upstream default branch]
    range: Option<String>,
    /// How many sandboxes to use at once
    #[arg(long, short, default_value = "1")]
    jobs: NonZeroUsize,
    /// Judge only the net change
    #[arg(long, conflicts_with = "record")]
    squash: bool,
    /// Judge only the Kth of N shares of the commits; `git stdd report` merges them
    #[arg(long, value_name = "K/N", conflicts_with = "record")]
    shard: Option<Shard>,
    /// Exit with 0 whatever is found
    #[arg(long)]
    report_only: bool,
    /// Write each commit's verdict to refs/notes/stdd
    #[arg(long)]
    record: bool,
    /// Use strict mode, whatever the base's settings say
    #[arg(long)]
    strict: bool,
    /// Ignore stored results, as when CI is set
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover_writable()?;
    let range = Range::resolve(&repo, arguments.range.as_deref())?;
    let mut config = range.policy(&repo)?;
    if arguments.strict {
        config.mode = Mode::Strict;
    }
    let reuse = super::reuse(arguments.fresh || std::env::var_os("CI").is_some());
    let (squash, shard) = (arguments.squash, arguments.shard.unwrap_or(Shard::WHOLE));
    let options = Options { reuse, jobs: arguments.jobs.get(), squash, shard, audit: team::commit::audit };
    let mut entries = history::check(&mut Engine::new(&repo, &config, &progress::start()), &range, options)?;
    for entry in entries.iter().filter(|_| arguments.record) {
        repo.write_note(repo.oid(entry.commit.as_bytes())?, &report::history::as_note(entry))?;
    }
    let mut findings: Vec<Finding> = entries.iter().flat_map(|entry| entry.findings.clone()).collect();
    findings.sort_by_key(|finding| finding.severity);
    entries.retain(|entry| !entry.is_elsewhere);
    let base = range.base.as_ref().map(|base| base.id.to_string());
    let trees = trees(repo.tree_of(range.base.as_ref())?, range.tip.tree);
    let mut own = json!({"range": range.title, "commits": entries, "base": base, "trees": trees});
    if arguments.shard.is_some() {
        own["shard"] = json!(Stamp::new(shard, &(base, range.tip.id, squash, &config)));
    }
    let holds = !findings.iter().any(Finding::is_error);
    super::report::print(&[Run::new("check", holds, &findings, own)], format)?;
    Ok(Status::of(holds || arguments.report_only))
}
