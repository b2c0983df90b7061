//! A new feature's PRD.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use heck::ToKebabCase;

use super::{Feature, SECTIONS};
use crate::store;

/// Comments, so that a section with only its hint is still empty.
const HINTS: [&str; 7] = [
    "What must it do? One line each, as `- FR-1: …` or `- NFR-1: …`",
    "The things that it deals with, and how they relate",
    "The way chosen, and the ways turned down",
    "The parts to add or change",
    "What happens, step by step, and on each failure",
    "The project's conventions that apply",
    "What must never happen, as `- Must-not (INV-001): …`",
];

/// Returns the PRD's path from the root.
pub(crate) fn scaffold(root: &Path, name: &str, idea: Option<&str>, author: &str) -> Result<PathBuf> {
    let slug = name.to_kebab_case();
    ensure!(!slug.is_empty() && !name.contains(['/', '\\']), "a slug is a word or two, such as `round-tips`");
    let features = Feature::all(root);
    if let Some(feature) = features.iter().find(|feature| feature.slug == slug) {
        bail!("the feature {} exists already; go on with it, or choose another slug", feature.name);
    }
    let number = features.last().map_or(1, |last| last.number.saturating_add(1));
    let quoted: String = idea.unwrap_or(name).lines().flat_map(|line| ["> ", line, "\n"]).collect();
    let mut text = format!(
        "# PRD {number:03}: {}\n\n- **Status**: draft\n- **Sequence**: {number:03}\n- **Author**: {author}\n- **Created**: {}\n\n{quoted}",
        slug.replace('-', " "),
        chrono::Local::now().date_naive()
    );
    text.extend(
        SECTIONS.iter().zip(HINTS).map(|(section, hint)| format!("\n## {section}\n\n<!-- {hint} -->\n")),
    );
    text += "\n## Open Questions\n\n## Assumptions\n";
    let path = Feature::new(root, number, &slug).prd;
    store::create(&root.join(&path), text.as_bytes())?;
    Ok(path)
}
