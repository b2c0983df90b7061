use anyhow::Result;
use serde_json::json;

use super::ChangeContext;
use crate::change::Request;
use crate::gates::trace::{add_reach, trace};
use crate::report::text::shortened;
use crate::workflow::{Reply, spec};

/// Map each criterion of the specs to the tests that name it and ran
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd trace\n  git stdd trace tax-rate")]
pub(super) struct Arguments {
    /// Features, or Markdown files [default: all in docs/specs]
    specs: Vec<String>,
    /// Ignore stored results
    #[arg(long)]
    fresh: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let context = ChangeContext::new(&Request::Worktree)?;
    let criteria = spec::Criteria::read(&context.repo.root, &arguments.specs)?;
    let reuse = super::reuse(arguments.fresh);
    let (traced, findings) = context.run_gate(|engine, change| {
        let (mut traced, findings) = trace(
            engine,
            change.tip,
            criteria.wanted(),
            &|it, speaker| Ok(criteria.is_own(it, speaker)),
            reuse,
        )?;
        add_reach(engine, change.tip, &mut traced, reuse).map(|()| (traced, findings))
    })?;
    let findings = context.finish(findings, None)?;
    let mut lines = Vec::new();
    for spec in traced.chunk_by(|one, next| one.criterion.path == next.criterion.path) {
        lines.push(spec[0].criterion.path.display().to_string());
        for traced in spec {
            lines.push(format!("  {}  {}", traced.criterion.id, shortened(&traced.criterion.text, 100)));
            lines.extend(traced.tests.iter().map(|it| format!("    {} {}", it.test, it.outcome.verb())));
            lines.extend(traced.tests.is_empty().then(|| "    no test".to_owned()));
            lines.extend(traced.reach_in_words().iter().map(|line| format!("    {line}")));
        }
    }
    Ok(Reply::of_lines(lines, json!({"criteria": traced})).with(findings))
}
