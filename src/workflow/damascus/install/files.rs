//! The skills and agents of `plugin/damascus/`, embedded, as each harness reads them.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

static PLUGIN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/plugin/damascus");

pub(super) const CLAUDE: &str = ".claude";
const GEMINI: &str = ".gemini";
pub(super) const HARNESSES: [&str; 3] = [CLAUDE, ".agents", GEMINI];

/// Claude Code's tools, and Gemini CLI's for the same jobs.
const TOOLS: [(&str, &str); 6] = [
    ("Read", "read_file"),
    ("Grep", "grep_search"),
    ("Glob", "glob"),
    ("Edit", "replace"),
    ("Write", "write_file"),
    ("Bash", "run_shell_command"),
];

/// Lists a harness's files, by their paths from the root, with their texts.
pub(super) fn of(harness: &str) -> Vec<(PathBuf, String)> {
    let skills = PLUGIN.get_dir("skills").into_iter().flat_map(Dir::dirs);
    let files = skills.chain(PLUGIN.get_dir("agents")).flat_map(Dir::files);
    files
        .filter_map(|file| {
            let line = |line: &str| match line.strip_prefix("tools: ") {
                Some(tools) if harness == GEMINI => format!("tools: [{}]\n", for_gemini(tools)),
                _ => format!("{line}\n"),
            };
            Some((Path::new(harness).join(file.path()), file.contents_utf8()?.lines().map(line).collect()))
        })
        .collect()
}

fn for_gemini(tools: &str) -> String {
    let granted = TOOLS.iter().filter(|(name, _)| tools.split(", ").any(|tool| tool == *name));
    granted.map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}
