//! What a project has to tell one stage: its addendum, and the lessons of earlier features.

use std::path::Path;

use anyhow::Result;

use super::Stage;
use crate::store;
use crate::workflow::markdown::{self, Role};

pub(super) const EXPERIENCE: &str = ".damascus/experience.md";

/// The addendum, and a line for each lesson. Evidence is left out, since critics must not see it.
pub(crate) fn advice(root: &Path, stage: Stage) -> Result<(Option<String>, Vec<String>)> {
    let addendum = store::read_text(&root.join(format!(".damascus/addenda/{}.md", stage.name())))?;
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
