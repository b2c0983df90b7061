//! The commands that take a feature through the stages.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::with_engine;
use crate::cycle::Policy;
use crate::engine::Reuse;
use crate::report::text::counted;
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline::{
    self, Ending, Feature, Gate, Grade, Lesson, Overrides, PipelineContext, Quench, Round, Stage,
};
use crate::{gates, store};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Say which stage a feature is at, what is missing, and what needs your call
    #[command(after_help = "Examples:\n  git damascus status\n  git damascus status tips --skip temper")]
    Status {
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
    },
    /// Start a feature: write its PRD, with the sections to fill in
    #[command(after_help = "Example:\n  git damascus new tips --idea 'round tips up'")]
    New {
        slug: String,
        /// The idea in the user's own words
        #[arg(long, value_name = "TEXT")]
        idea: Option<String>,
    },
    /// Check the PRD's sections and assumptions, and that every requirement has a task
    #[command(after_help = "Example:\n  git damascus lint")]
    Lint(Which),
    /// Record a round of review from the judge's findings, and compute its grade
    #[command(after_help = "Example:\n  git damascus round temper --findings findings.md\n\n\
        A finding is a line such as `- [BLOCKING] (a, c) PLACE — ISSUE`, with the critics who raised it.\n\
        The other tags are NIT, UNCONFIRMED, CARRIED and REJECTED. With none, write `No findings.`")]
    Round(RoundArguments),
    /// See a task's new test fail, for any reason
    #[command(after_help = "Example:\n  git damascus red T002")]
    Red(Task),
    /// See it fail on behaviour, and lock it
    #[command(after_help = "Example:\n  git damascus amber T002")]
    Amber {
        #[command(flatten)]
        task: Task,
        /// Lock again after the spec or the task has changed
        #[arg(long, value_name = "REASON")]
        amend: Option<String>,
    },
    /// Verify the lock, run every gate, and tick the task
    #[command(
        after_help = "Example:\n  git damascus green T002 --waive 'mutation=the survivor is equivalent'"
    )]
    Green {
        #[command(flatten)]
        task: Task,
        /// Leave out amber, suite, bdd-check, static, mutation or trace, and log why
        #[arg(long, value_name = "GATE=REASON", value_parser = waiver)]
        waive: Vec<(Gate, String)>,
    },
    /// Map each FR and INV of the spec to the tests that name it and ran
    #[command(after_help = "Example:\n  git damascus trace")]
    Trace(Which),
    /// Flag changes to code and tests that no spec or task accounts for
    #[command(after_help = "Example:\n  git damascus drift --base-ref main")]
    Drift {
        #[command(flatten)]
        which: Which,
        /// Where to start [default: the last commit that changed a spec]
        #[arg(long, value_name = "REF")]
        base_ref: Option<String>,
    },
    /// Cut the feature's committed diff into review units of at most 400 lines
    #[command(after_help = "Example:\n  git damascus units --base-ref main")]
    Units {
        #[command(flatten)]
        which: Which,
        /// Where the feature starts [default: before its documents were first committed]
        #[arg(long, value_name = "REF")]
        base_ref: Option<String>,
    },
    /// Close a feature whose reviews have passed, with at most one lesson for later ones
    #[command(after_help = "Example:\n  git damascus finish")]
    Finish(FinishArguments),
}

#[derive(clap::Args)]
pub(super) struct Which {
    /// Its number, its slug or both [default: the one that is unfinished]
    #[arg(long, value_name = "NAME")]
    feature: Option<String>,
}

impl Which {
    fn open(&self) -> Result<(PipelineContext, Feature)> {
        let context = PipelineContext::open()?;
        let feature = context.feature(self.feature.as_deref())?;
        Ok((context, feature))
    }
}

#[derive(clap::Args)]
pub(super) struct Task {
    /// As tasks.md numbers it, such as T002
    task: String,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub(super) struct RoundArguments {
    /// temper or hone
    #[arg(value_enum, hide_possible_values = true)]
    stage: Stage,
    #[command(flatten)]
    which: Which,
    /// The judge's deduplicated findings; - is stdin
    #[arg(long, value_name = "FILE")]
    findings: PathBuf,
    /// The judge's grade for a round that is not clean [default: the file's `Grade:` line, or the most that it can have]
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

#[derive(clap::Args)]
pub(super) struct FinishArguments {
    #[command(flatten)]
    which: Which,
    /// A map of the code that was updated
    #[arg(long, value_name = "PATH")]
    atlas: Option<PathBuf>,
    /// Why neither the README nor the changelog had to change
    #[arg(long, value_name = "REASON")]
    no_docs: Option<String>,
    /// What to do differently next time
    #[arg(long, value_name = "TEXT", requires_all = ["title", "stage", "cue", "evidence"])]
    lesson: Option<String>,
    /// The lesson's heading
    #[arg(long, value_name = "TEXT", requires = "lesson")]
    title: Option<String>,
    /// The stage that it is for
    #[arg(long, value_enum, requires = "lesson")]
    stage: Option<Stage>,
    /// When it applies
    #[arg(long, value_name = "TEXT", requires = "lesson")]
    cue: Option<String>,
    /// Where it was learnt
    #[arg(long, value_name = "TEXT", requires = "lesson")]
    evidence: Option<String>,
    /// How sure it is
    #[arg(long, value_parser = ["high", "medium", "low"], default_value = "low")]
    confidence: String,
}

fn waiver(text: &str) -> Result<(Gate, String), String> {
    let (gate, reason) = text.split_once('=').ok_or("a waiver needs a reason, as in `mutation=REASON`")?;
    Ok((Gate::from_str(gate.trim(), true)?, reason.to_owned()))
}

pub(super) fn run(command: Command) -> Result<Reply> {
    match command {
        Command::Status { name, which, skip, start_from, resume, dry_run } => {
            let overrides = Overrides { skip: &skip, start_from, resume, dry_run };
            pipeline::status(&PipelineContext::open()?, name.or(which.feature).as_deref(), &overrides)
        }
        Command::New { slug, idea } => new(&slug, idea.as_deref()),
        Command::Lint(which) => lint(&which),
        Command::Round(arguments) => round(&arguments),
        Command::Red(task) => quench("red", &task, |quench| quench.red()),
        Command::Amber { task, amend } => quench("amber", &task, |quench| quench.amber(amend.as_deref())),
        Command::Green { task, waive } => quench("green", &task, |quench| quench.green(&waive)),
        Command::Trace(which) => trace(&which),
        Command::Drift { which, base_ref } => drift(&which, base_ref.as_deref()),
        Command::Units { which, base_ref } => units(&which, base_ref.as_deref()),
        Command::Finish(arguments) => finish(&arguments),
    }
}

fn new(slug: &str, idea: Option<&str>) -> Result<Reply> {
    let context = PipelineContext::open()?;
    let repo = &context.repo;
    let author = repo.setting("user.name")?.map(|(_, name)| name).unwrap_or_default();
    let path = pipeline::scaffold(&repo.root, slug, idea, &author)?;
    let lines = [format!("wrote {}", path.display()), "next: fill in its seven sections".to_owned()];
    let findings = context.announce(&context.feature(path.to_str())?, "new", Stage::Forge, "");
    Ok(Reply::of_lines(lines, json!({"path": path})).with(findings))
}

fn round(arguments: &RoundArguments) -> Result<Reply> {
    let (context, feature) = arguments.which.open()?;
    let file = &arguments.findings;
    let findings = match file.to_str() {
        Some("-") => crate::bom::document(&crate::cli::piped()?, "standard input".as_ref())?,
        _ => store::read_document(file)?.with_context(|| format!("there is no {}", file.display()))?,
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
    let step = with_engine(&context, |engine| pipeline::round(engine, &feature, &round))?;
    context.conclude("round", &feature, "", step)
}

fn quench(command: &str, task: &Task, work: impl FnOnce(Quench<'_, '_>) -> Result<Reply>) -> Result<Reply> {
    let (context, feature) = task.which.open()?;
    let step = with_engine(&context, |engine| Quench::on(engine, &feature, &task.task, work))?;
    context.conclude(command, &feature, &task.task, step)
}

fn lint(which: &Which) -> Result<Reply> {
    let (_, feature) = which.open()?;
    pipeline::lint(&feature)
}

fn trace(which: &Which) -> Result<Reply> {
    let (context, feature) = which.open()?;
    let required = pipeline::requirements(&feature)?;
    ensure!(!required.is_empty(), "the spec of {} has no FR or INV to trace", feature.name);
    let tree = context.repo.working_tree()?;
    let (traced, findings) = with_engine(&context, |engine| {
        let (mut traced, findings) = pipeline::trace(engine, &feature, tree, required)?;
        gates::trace::add_reach(engine, tree, &mut traced, Reuse::Any).map(|()| (traced, findings))
    })?;
    let mut lines = Vec::new();
    for it in &traced {
        lines.push(match Vec::from_iter(it.tests.iter().map(|it| it.test.as_str())) {
            tests if tests.is_empty() => format!("UNTESTED: {}", it.criterion.id),
            tests => format!("{}: {}", it.criterion.id, tests.join(", ")),
        });
        lines.extend(it.reach_in_words().iter().map(|line| format!("  {line}")));
    }
    Ok(Reply::of_lines(lines, json!({"feature": feature.name, "criteria": traced})).with(findings))
}

fn units(which: &Which, base_ref: Option<&str>) -> Result<Reply> {
    let (context, feature) = which.open()?;
    let base = feature.base(&context.repo, base_ref)?;
    let units = pipeline::units(&context.classifier(), &feature, &base, &context.repo.resolve("HEAD")?)?;
    let mut lines = vec![format!("{} since {}", counted(units.len(), "unit"), base.short_id())];
    lines.extend((1..).zip(&units).map(|(number, unit)| format!("  {number}: {unit}")));
    Ok(Reply::of_lines(lines, json!({"feature": feature.name, "base": base.id.to_string(), "units": units})))
}

fn drift(which: &Which, base_ref: Option<&str>) -> Result<Reply> {
    let context = PipelineContext::open()?;
    let named = which.feature.as_deref().map(|name| context.feature(Some(name))).transpose()?;
    let findings =
        Policy::new(&context.config).finish(pipeline::drift(&context.classifier(), named, base_ref)?)?;
    let lines = findings.is_empty().then_some("OK: no drift");
    Ok(Reply::of_lines(lines, json!({})).with(findings))
}

fn finish(arguments: &FinishArguments) -> Result<Reply> {
    let (context, feature) = arguments.which.open()?;
    let FinishArguments { lesson, title, stage, cue, evidence, confidence, .. } = arguments;
    let [title, cue, evidence] = [title, cue, evidence].map(|text| text.as_deref().unwrap_or_default());
    let lesson = lesson.as_deref().zip(*stage).map(|(text, stage)| Lesson {
        title,
        stage,
        cue,
        text,
        evidence,
        confidence,
    });
    let ending = Ending { atlas: arguments.atlas.as_deref(), no_docs: arguments.no_docs.as_deref(), lesson };
    context.conclude("finish", &feature, "", pipeline::finish(&context.classifier(), &feature, &ending)?)
}
