use anyhow::Result;
use serde_json::json;

use super::range::RangeOptions;
use super::{Format, Status};
use crate::engine::Engine;
use crate::finding::Finding;
use crate::gates::history::{self, Options, Range, Scope};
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
    /// Judge only the net change
    #[arg(long)]
    squash: bool,
    /// Write each commit's verdict to refs/notes/stdd
    #[arg(long, conflicts_with_all = ["squash", "shard"])]
    record: bool,
    #[command(flatten)]
    options: RangeOptions,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let (repo, given) = (Repo::discover()?, &arguments.options);
    let range = Range::resolve(&repo, arguments.range.as_deref())?;
    let (config, note) = given.settings(&repo, &range)?;
    let (scope, shard) = (if arguments.squash { Scope::Net } else { Scope::EachCommit }, given.shard());
    let options =
        Options { reuse: given.reuse(), jobs: given.jobs.get(), scope, shard, audit: team::commit::audit };
    let mut entries = history::check(&mut Engine::new(&repo, &config, &progress::start()), &range, options)?;
    for entry in entries.iter().filter(|_| arguments.record) {
        repo.write_note(repo.oid(entry.commit.as_bytes())?, &report::history::as_note(entry))?;
    }
    let mut findings: Vec<Finding> =
        note.into_iter().chain(entries.iter().flat_map(|entry| entry.findings.clone())).collect();
    findings.sort_by_key(|finding| finding.severity);
    entries.retain(|entry| !entry.is_elsewhere);
    let base = range.base.as_ref().map(|base| base.id.to_string());
    let trees = trees(repo.tree_of(range.base.as_ref())?, range.tip.tree);
    let mut own = json!({"range": range.title, "commits": entries, "base": base, "trees": trees});
    if given.shard.is_some() {
        own["shard"] = json!(Stamp::new(shard, &(base, range.tip.id, scope, &config)));
    }
    let holds = !findings.iter().any(Finding::is_error);
    super::report::print(&[Run::new("check", holds, &findings, own)], format)?;
    Ok(Status::of(holds || given.report_only))
}
