//! Other tools' skills that do the job of a stage.

use std::path::{Path, PathBuf};

use super::files::{CLAUDE, HARNESSES};
use crate::store;

/// Stages, and the skills that they replace. Each stage's prompt names the same.
type Replaced = &'static [(&'static str, &'static str)];

const SUPERPOWERS: Replaced = &[
    ("forge", "brainstorming"),
    ("anvil", "writing-plans"),
    ("quench", "test-driven-development, executing-plans, subagent-driven-development"),
    ("hone", "requesting-code-review, receiving-code-review"),
    ("smithy", "finishing-a-development-branch"),
];

const SPEC_KIT: Replaced = &[
    ("anvil", "speckit-specify, speckit-plan, speckit-tasks"),
    ("temper", "speckit-clarify, speckit-analyze, speckit-checklist"),
    ("quench", "speckit-implement"),
];

/// Tells the user which skills of the installed tools the pipeline replaces.
pub(crate) fn replaced_skills(root: &Path) -> Vec<String> {
    let tools = [
        ("superpowers", has_superpowers(root), SUPERPOWERS),
        ("spec-kit", root.join(".specify").is_dir(), SPEC_KIT),
    ];
    let mut lines = Vec::new();
    for (tool, _, replaced) in tools.into_iter().filter(|(_, is_installed, _)| *is_installed) {
        lines.push(format!("{tool} is installed, and stays as it is. Within the pipeline:"));
        lines.extend(replaced.iter().map(|(stage, skills)| format!("  {stage} replaces {skills}")));
    }
    lines
}

fn has_superpowers(root: &Path) -> bool {
    let home = std::env::home_dir();
    let personal =
        std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from).or(home.as_ref().map(|it| it.join(CLAUDE)));
    // The first that mentions the plugin decides, as in Claude Code.
    let settings = ["settings.local.json", "settings.json"].map(|name| root.join(CLAUDE).join(name));
    let is_enabled =
        settings.into_iter().chain(personal.map(|it| it.join("settings.json"))).find_map(|path| {
            let text = store::read_text(&path).ok()??;
            let all: serde_json::Value =
                jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok()?;
            let plugins = all["enabledPlugins"].as_object()?;
            let versions = plugins.iter().filter(|(name, _)| name.starts_with("superpowers@"));
            versions.map(|(_, is_on)| *is_on == true).max()
        });
    let marks = ["skills/using-superpowers", "skills/superpowers", "extensions/superpowers"];
    let is_copied_to =
        |top: &Path| HARNESSES.iter().any(|it| marks.iter().any(|mark| top.join(it).join(mark).is_dir()));
    is_enabled == Some(true) || is_copied_to(root) || home.is_some_and(|home| is_copied_to(&home))
}
