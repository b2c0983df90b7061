//! `git damascus status`: where a feature stands, and the user's choices to pass over stages.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::feature::Choice;
use super::{EXPERIENCE, Feature, PipelineContext, Progress, Reply, Stage};
use crate::change::PathClassifier;
use crate::finding::{Finding, Rule};
use crate::store;
use crate::workflow::Checkup;
use crate::workflow::markdown::{self, Role};

/// What the user asks to have logged.
pub(crate) struct Overrides<'o> {
    pub(crate) skip: &'o [Stage],
    pub(crate) start_from: Option<Stage>,
    pub(crate) resume: bool,
    pub(crate) dry_run: bool,
}

pub(crate) fn status(
    context: &PipelineContext,
    name: Option<&str>,
    overrides: &Overrides<'_>,
) -> Result<Reply> {
    let Overrides { skip, start_from, resume, dry_run } = *overrides;
    let time = chrono::Local::now().format("%H:%M");
    let mut entries =
        Vec::from_iter(start_from.map(|stage| format!("OVERRIDE: started from {}", stage.name())));
    entries.extend(skip.iter().map(|stage| format!("BYPASS: {} skipped at {time} by user", stage.name())));
    let feature = match Feature::choose(&context.classifier(), name)? {
        Choice::One(feature) => feature,
        _ if !entries.is_empty() => context.feature(name)?,
        Choice::NoneYet => {
            let text = "forge: there is no feature yet\nnext: run `git damascus new SLUG`";
            return Ok(Reply::new(text, json!({"feature": null, "stage": Stage::Forge.name()})));
        }
        Choice::Several(names) => {
            let call = format!("several features are unfinished; name one: {names}");
            let finding = Finding::new(Rule::Pipeline, &call, "run `git damascus status FEATURE`");
            let facts = json!({"feature": null, "stage": null, "needs_your_call": [call]});
            return Ok(Reply::new("Needs your call:", facts).with(vec![finding]));
        }
    };
    let Progress { stage, missing, calls, skipped, rating } =
        Progress::after(&context.classifier(), &feature, &entries)?;
    let is_skipping = !entries.is_empty() && !dry_run;
    entries.extend(resume.then(|| format!("RESUME: detected stage={}", stage.name())));
    let (logged, unlogged) = if dry_run { (Vec::new(), entries) } else { (entries, Vec::new()) };
    logged.iter().try_for_each(|entry| feature.log(entry))?;
    let findings = if is_skipping { context.announce(&feature, "skip", stage, "") } else { Vec::new() };
    let (addendum, lessons) = advice(&context.repo.root, stage)?;
    let (skipped, rating) =
        (Vec::from_iter(skipped.iter().map(|it| it.name().to_owned())), rating.map(|it| it.to_string()));
    let mut lines = vec![format!("{}: {}", feature.name, stage.name())];
    let is_built = [Stage::Quench, Stage::Hone].contains(&stage) && context.repo.head()?.is_some();
    let base = is_built.then(|| feature.base(&context.repo, None)).transpose()?;
    lines.extend(base.iter().map(|base| format!("base: {}", base.short_id())));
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
        "base": base.map(|base| base.id.to_string()),
    });
    Ok(Reply { lines, findings, facts: own })
}

/// For `doctor`: the stage of each feature, or what keeps its documents from being read.
pub(crate) fn examine(classifier: &PathClassifier<'_>) -> Checkup {
    let mut checkup = Checkup::default();
    for feature in Feature::all(&classifier.repo.root) {
        match Progress::of(classifier, &feature) {
            Ok(progress) => {
                checkup.working.push(format!("the feature {} is at {}", feature.name, progress.stage.name()))
            }
            Err(error) => {
                checkup.findings.push(Finding::new(Rule::Pipeline, format!("{error:#}"), "mend that file"))
            }
        }
    }
    checkup
}

/// Reads a stage's addendum, and a line for each lesson about it. Critics see these, so evidence is left out.
fn advice(root: &Path, stage: Stage) -> Result<(Option<String>, Vec<String>)> {
    let addendum = store::read_document(&root.join(format!(".damascus/addenda/{}.md", stage.name())))?;
    let lines = markdown::read(&root.join(EXPERIENCE))?.unwrap_or_default();
    let lesson = |entry: &[markdown::Line]| {
        let fields: Vec<(&str, &str)> = entry.iter().filter_map(|line| line.text.split_once(':')).collect();
        let field =
            |name: &str| Some(fields.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?.1.trim());
        field("stage").filter(|own| {
            own.split(|it: char| !it.is_alphabetic()).any(|word| word.eq_ignore_ascii_case(stage.name()))
        })?;
        let (cue, confidence) = (field("cue").unwrap_or("always"), field("confidence").unwrap_or("unknown"));
        Some(format!("when {cue}: {} (confidence {confidence})", field("lesson")?))
    };
    let lessons =
        lines.chunk_by(|_, next| !matches!(next.role, Role::Heading(_))).filter_map(lesson).collect();
    Ok((addendum.filter(|text| !text.trim().is_empty()), lessons))
}
