use std::path::PathBuf;

use anyhow::Result;

use super::Which;
use crate::workflow::Reply;
use crate::workflow::damascus::pipeline::{self, Ending, Lesson, Stage};

/// Close a feature whose reviews have passed, with at most one lesson for later ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git damascus finish")]
pub(super) struct Arguments {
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

pub(super) fn run(arguments: &Arguments) -> Result<Reply> {
    let (context, feature) = arguments.which.open()?;
    let Arguments { lesson, title, stage, cue, evidence, confidence, .. } = arguments;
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
