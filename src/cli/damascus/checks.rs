//! The commands that read a feature, and write nothing.

use anyhow::{Result, ensure};
use serde_json::json;

use super::context::{PipelineContext, Which};
use super::{Format, Status, conclude};
use crate::engine::{Engine, Reuse};
use crate::gates::trace;
use crate::report::progress;
use crate::report::text::counted;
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

pub(super) fn lint(arguments: &Lint, format: Format) -> Result<Status> {
    let feature = PipelineContext::open()?.feature(arguments.which.feature.as_deref())?;
    let findings = pipeline::lint(&feature)?;
    let lines = Vec::from_iter(
        findings.is_empty().then(|| format!("OK: the documents of {} are in order", feature.name)),
    );
    Ok(conclude("lint", format, &lines, &findings, json!({"feature": feature.name})))
}

pub(super) fn trace(arguments: &Trace, format: Format) -> Result<Status> {
    let context = PipelineContext::open()?;
    let feature = context.feature(arguments.which.feature.as_deref())?;
    let required = pipeline::requirements(&feature)?;
    ensure!(!required.is_empty(), "the spec of {} has no FR or INV to trace", feature.name);
    let tree = context.repo.working_tree()?;
    let (traced, findings) = trace::trace(
        &mut Engine::new(&context.repo, &context.config, &progress::start()),
        tree,
        required,
        Reuse::Any,
    )?;
    let line = |it: &trace::Traced| match &it.tests[..] {
        [] => format!("UNTESTED: {}", it.criterion.id),
        tests => format!(
            "{}: {}",
            it.criterion.id,
            tests.iter().map(|it| it.test.as_str()).collect::<Vec<_>>().join(", ")
        ),
    };
    let lines: Vec<String> = traced.iter().map(line).collect();
    Ok(conclude("trace", format, &lines, &findings, json!({"feature": feature.name, "criteria": traced})))
}

pub(super) fn units(arguments: &Units, format: Format) -> Result<Status> {
    let context = PipelineContext::open()?;
    let feature = context.feature(arguments.which.feature.as_deref())?;
    let base = feature.base(&context.repo, arguments.base_ref.as_deref())?;
    let units = pipeline::units(&context.classifier(), &feature, &base, &context.repo.resolve("HEAD")?)?;
    let mut lines = vec![format!("{} since {}", counted(units.len(), "unit"), base.short_id())];
    lines.extend((1..).zip(&units).map(|(number, unit)| format!("  {number}: {unit}")));
    Ok(conclude(
        "units",
        format,
        &lines,
        &[],
        json!({"feature": feature.name, "base": base.id.to_string(), "units": units}),
    ))
}

pub(super) fn drift(arguments: &Drift, format: Format) -> Result<Status> {
    let context = PipelineContext::open()?;
    let named = arguments.which.feature.as_deref().map(|name| context.feature(Some(name))).transpose()?;
    let mut findings = pipeline::drift(&context.classifier(), named, arguments.base_ref.as_deref())?;
    context.config.weigh(&mut findings);
    let lines = Vec::from_iter(findings.is_empty().then(|| "OK: no drift".to_owned()));
    Ok(conclude("drift", format, &lines, &findings, json!({})))
}
