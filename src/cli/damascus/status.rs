use anyhow::Result;
use serde_json::json;

use super::context::{PipelineContext, Which, names};
use super::{Format, Status, conclude};
use crate::finding::{Finding, Rule};
use crate::workflow::damascus::pipeline::{self, Feature, Stage, Standing};

/// Say which stage a feature is at, what is missing, and what needs your call
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git damascus status\n  git damascus status tips --skip temper")]
pub(super) struct Arguments {
    #[arg(value_name = "FEATURE", conflicts_with = "feature")]
    name: Option<String>,
    #[command(flatten)]
    which: Which,
    /// Pass over a stage from now on, and log that
    #[arg(long, value_enum, value_name = "STAGE")]
    skip: Vec<Stage>,
    /// Pass over every stage before this one, and log that
    #[arg(long, value_enum, value_name = "STAGE")]
    start_from: Option<Stage>,
    /// Log the stage that was found
    #[arg(long)]
    resume: bool,
    /// Log nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let (context, name) =
        (PipelineContext::open()?, arguments.name.as_ref().or(arguments.which.feature.as_ref()));
    let time = chrono::Local::now().format("%H:%M");
    let mut entries =
        Vec::from_iter(arguments.start_from.map(|stage| format!("OVERRIDE: started from {}", stage.name())));
    entries.extend(
        arguments.skip.iter().map(|stage| format!("BYPASS: {} skipped at {time} by user", stage.name())),
    );
    let feature = match Feature::choose(&context.classifier(), name.map(String::as_str))? {
        Ok(feature) => feature,
        Err(_) if !entries.is_empty() => context.feature(name.map(String::as_str))?,
        Err(several) => return Ok(without_feature(&several, format)),
    };
    let mut findings = Vec::new();
    if !arguments.dry_run {
        entries.iter().try_for_each(|entry| feature.log(entry))?;
    }
    let Standing { stage, missing, calls, skipped, rating } = Standing::of(&context.classifier(), &feature)?;
    if !arguments.dry_run && arguments.resume {
        feature.log(&format!("RESUME: detected stage={}", stage.name()))?;
    }
    if !arguments.dry_run && !entries.is_empty() {
        findings = pipeline::announce(&context.config, &feature, "skip", stage, "");
    }
    let (addendum, lessons) = pipeline::advice(&context.repo.root, stage)?;
    let (skipped, rating) =
        (Vec::from_iter(skipped.iter().map(|it| it.name().to_owned())), rating.map(|it| it.to_string()));
    let mut lines = vec![format!("{}: {}", feature.name, stage.name())];
    let unlogged = if arguments.dry_run { entries } else { Vec::new() };
    let added = addendum.iter().flat_map(|text| text.trim().lines()).map(str::to_owned).collect();
    let lists = [
        ("Needs your call", &calls),
        ("Missing", &missing),
        ("Skipped", &skipped),
        ("Would log", &unlogged),
        ("Addendum", &added),
        ("Experience", &lessons),
    ];
    for (title, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        lines.push(format!("{title}:"));
        lines.extend(list.iter().map(|line| format!("  {line}")));
    }
    lines.push(format!("next: {}", stage.next_step()));
    let own = json!({
        "feature": feature.name, "stage": stage.name(), "missing": missing, "needs_your_call": calls, "skipped": skipped,
        "rating": rating, "addendum": addendum, "experience": lessons, "next": stage.next_step(),
    });
    Ok(conclude("status", format, &lines, &findings, own))
}

fn without_feature(unfinished: &[Feature], format: Format) -> Status {
    if unfinished.is_empty() {
        let lines =
            ["forge: there is no feature yet".to_owned(), "next: run `git damascus new SLUG`".to_owned()];
        return conclude(
            "status",
            format,
            &lines,
            &[],
            json!({"feature": null, "stage": Stage::Forge.name()}),
        );
    }
    let call = format!("several features are unfinished; name one: {}", names(unfinished));
    let finding = Finding::new(Rule::Pipeline, &call, "run `git damascus status FEATURE`");
    conclude(
        "status",
        format,
        &["Needs your call:".to_owned()],
        &[finding],
        json!({"feature": null, "stage": null, "needs_your_call": [call]}),
    )
}
