//! The commands that read a feature, and write nothing.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{PipelineContext, Which};
use crate::cycle::Policy;
use crate::engine::Reuse;
use crate::gates::trace;
use crate::report::text::counted;
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline;

/// Check the PRD's sections and assumptions, and that every requirement has a task
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus lint")]
pub(super) struct Lint {
    #[command(flatten)]
    which: Which,
}

/// Map each FR and INV of the spec to the tests that name it and ran
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus trace")]
pub(super) struct Trace {
    #[command(flatten)]
    which: Which,
}

/// Cut the feature's committed diff into review units of at most 400 lines
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus units --base-ref main")]
pub(super) struct Units {
    #[command(flatten)]
    which: Which,
    /// Where the feature starts [default: before its documents were first committed]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
}

/// Flag code and tests that changed while no spec did
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus drift --base-ref main")]
pub(super) struct Drift {
    #[command(flatten)]
    which: Which,
    /// Where to start [default: the last commit that changed a spec]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
}

pub(super) fn lint(arguments: &Lint) -> Result<Reply> {
    let (_, feature) = arguments.which.open()?;
    let findings = pipeline::lint(&feature)?;
    let lines = findings.is_empty().then(|| format!("OK: the documents of {} are in order", feature.name));
    Ok(Reply::of_lines(lines, json!({"feature": feature.name})).with(findings))
}

pub(super) fn trace(arguments: &Trace) -> Result<Reply> {
    let (context, feature) = arguments.which.open()?;
    let required = pipeline::requirements(&feature)?;
    ensure!(!required.is_empty(), "the spec of {} has no FR or INV to trace", feature.name);
    let tree = context.repo.working_tree()?;
    let (traced, findings) =
        super::with_engine(&context, |engine| trace::trace(engine, tree, required, Reuse::Any))?;
    let lines = traced.iter().map(|it| match Vec::from_iter(it.tests.iter().map(|it| it.test.as_str())) {
        tests if tests.is_empty() => format!("UNTESTED: {}", it.criterion.id),
        tests => format!("{}: {}", it.criterion.id, tests.join(", ")),
    });
    Ok(Reply::of_lines(lines, json!({"feature": feature.name, "criteria": traced})).with(findings))
}

pub(super) fn units(arguments: &Units) -> Result<Reply> {
    let (context, feature) = arguments.which.open()?;
    let base = feature.base(&context.repo, arguments.base_ref.as_deref())?;
    let units = pipeline::units(&context.classifier(), &feature, &base, &context.repo.resolve("HEAD")?)?;
    let mut lines = vec![format!("{} since {}", counted(units.len(), "unit"), base.short_id())];
    lines.extend((1..).zip(&units).map(|(number, unit)| format!("  {number}: {unit}")));
    Ok(Reply::of_lines(lines, json!({"feature": feature.name, "base": base.id.to_string(), "units": units})))
}

pub(super) fn drift(arguments: &Drift) -> Result<Reply> {
    let context = PipelineContext::open()?;
    let named = arguments.which.feature.as_deref().map(|name| context.feature(Some(name))).transpose()?;
    let mut findings = pipeline::drift(&context.classifier(), named, arguments.base_ref.as_deref())?;
    findings = Policy::new(&context.config).finish(findings)?;
    let lines = findings.is_empty().then_some("OK: no drift");
    Ok(Reply::of_lines(lines, json!({})).with(findings))
}
