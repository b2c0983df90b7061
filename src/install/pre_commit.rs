//! The pre-commit framework, and prek, which reads the same settings.
//!
//! A hook with no `stages` runs at each stage that is installed. So we install none but `pre-commit`,
//! and wire a stage that the clone lacks as a plain hook.

use anyhow::{Result, ensure};

use super::block::{self, Section};
use super::{Edits, HOOKS, Hook, find_program, older, plain, read};

pub(super) const SETTINGS: &str = ".pre-commit-config.yaml";

const PROGRAMS: [&str; 2] = ["pre-commit", "prek"];

pub(super) fn is_its_script(text: &str) -> bool {
    text.contains("hook-impl")
}

pub(super) fn wire(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    let (path, folder) = (repo.root.join(SETTINGS), repo.git_path("hooks")?);
    let theirs = block::removed(&edits.text_of(&path)?);
    edits.calls_entry_point = HOOKS[0].is_served_by(&theirs);
    edits.renew(&path, with_hooks(&theirs)?, &(with_hooks("")? + older::PRE_COMMIT_DEFAULTS))?;
    let can_install = PROGRAMS.iter().any(|name| find_program(repo, name).is_some())
        && repo.setting("core.hooksPath")?.is_none();
    let mut rest = Vec::new();
    for hook in &HOOKS {
        match edits.source_of(&folder.join(hook.name)) {
            Some(source) if is_its_script(&read(&source)) => {}
            None if hook.name == "pre-commit" && can_install => edits.run(&PROGRAMS, "install -t pre-commit"),
            _ => rest.push(hook),
        }
    }
    plain::wire(edits, rest)
}

fn with_hooks(original: &str) -> Result<String> {
    let hooks: String = HOOKS.iter().filter(|hook| !hook.is_served_by(original)).map(entry).collect();
    let item = format!("- repo: local\n  hooks:\n{hooks}");
    let text = original.replacen("repos: []", "repos:", 1);
    Ok(match Section::find(&text, 0..usize::MAX, "", "repos") {
        Some(repos) => {
            ensure!(
                repos.value.is_empty(),
                "cannot edit `repos` in {SETTINGS}, since it is written on one line; write it as a block"
            );
            block::inserted(&text, repos.end, repos.inner.unwrap_or(""), &item)
        }
        None => block::appended(&text, &format!("repos:\n{item}")),
    })
}

fn entry(hook: &Hook) -> String {
    let lines = [
        format!("- id: git-stdd-{}", hook.name),
        format!("  name: git stdd {}", hook.arguments),
        format!("  entry: sh -c '{}' --", hook.one_line("$1")),
        "  language: system".to_owned(),
        format!("  stages: [{}]", hook.name),
        "  always_run: true".to_owned(),
        format!("  pass_filenames: {}", hook.name == "commit-msg"),
        format!("  verbose: {}", hook.judges()),
    ];
    lines.iter().flat_map(|line| ["    ", line, "\n"]).collect()
}
