use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::range::RangeOptions;
use super::{Format, Status};
use crate::config::Mode;
use crate::engine::Engine;
use crate::gates::history::Range;
use crate::gates::review::{self, Options, Review, Verdict};
use crate::git::Repo;
use crate::report::merge::Stamp;
use crate::report::progress;
use crate::report::run::{Run, trees};
use crate::workflow::team;

/// Say whether a branch can merge, and which of its lines need a person's eye
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git stdd review\n  git stdd review main..topic --format html > review.html"
)]
pub(super) struct Arguments {
    /// A..B, or one commit [default: the branch since its merge base, with the uncommitted work]
    range: Option<String>,
    /// Start no more mutants after this long; the riskiest lines come first
    #[arg(long, value_name = "SECONDS")]
    budget: Option<NonZeroU64>,
    #[command(flatten)]
    options: RangeOptions,
}

pub(super) fn run(Arguments { range, budget, options }: &Arguments, format: Format) -> Result<Status> {
    let deadline = budget.and_then(|seconds| Instant::now().checked_add(Duration::from_secs(seconds.get())));
    let repo = Repo::discover()?;
    let range =
        range.as_deref().map_or_else(|| Range::with_work(&repo), |name| Range::resolve(&repo, Some(name)))?;
    let (config, note) = options.settings(&repo, &range)?;
    let (reuse, jobs, shard) = (options.reuse(), options.jobs.get(), options.shard());
    let Review { mut findings, lines, commits, summary } = {
        let (progress, audit) =
            (progress::start_with(&format!("reviewing {}", range.title)), team::commit::audit);
        review::review(
            &mut Engine::new(&repo, &config, &progress),
            &range,
            &Options { reuse, jobs, deadline, shard, audit },
        )?
    };
    findings.extend(note);
    let (findings, is_strict) = (review::items(findings), config.mode == Mode::Strict);
    let (base, tip) = (repo.tree_of(range.base.as_ref())?, range.end());
    let mut own = json!({
        "range": range.title, "verdict": Verdict::of(&findings), "strict": is_strict, "summary": summary,
        "lines": lines, "commits": commits, "trees": trees(base, tip),
    });
    if options.shard.is_some() {
        own["shard"] = json!(Stamp::new(shard, &(base, tip, range.tip.id, &config)));
    }
    let holds = review::holds(&findings, is_strict);
    super::report::print(&[Run::new("review", holds, &findings, own)], format)?;
    Ok(Status::of(holds || options.report_only))
}
