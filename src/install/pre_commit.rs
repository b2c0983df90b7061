//! The pre-commit framework, and prek, which reads the same settings.

use anyhow::{Result, ensure};

use super::block::{self, Section};
use super::{Edits, HOOKS, Hook, read};

pub(super) const SETTINGS: &str = ".pre-commit-config.yaml";

pub(super) fn wire(edits: &mut Edits<'_>) -> Result<()> {
    let path = edits.repo.root.join(SETTINGS);
    edits.calls_entry_point = HOOKS[0].is_served_by(&read(&path));
    edits.change(&path, false, with_hooks)?;
    let folder = edits.repo.git_path("hooks")?;
    let installed = HOOKS.map(|hook| read(&folder.join(hook.name)));
    if !installed.iter().all(|text| text.contains("hook-impl")) {
        let programs =
            if installed[0].contains("prek") { ["prek", "pre-commit"] } else { ["pre-commit", "prek"] };
        edits.run(&programs, "install -t pre-commit -t commit-msg -t pre-merge-commit");
    }
    Ok(())
}

fn with_hooks(original: &str) -> Result<String> {
    let top = |text, key| Section::find(text, 0..usize::MAX, "", key);
    let hooks: String = HOOKS.iter().filter(|hook| !hook.is_served_by(original)).map(entry).collect();
    let item = format!("- repo: local\n  hooks:\n{hooks}");
    let text = original.replacen("repos: []", "repos:", 1);
    let text = match top(&text, "repos") {
        Some(repos) => {
            ensure!(
                repos.value.is_empty(),
                "cannot edit `repos` in {SETTINGS}, since it is written on one line; write it as a block"
            );
            block::inserted(&text, repos.end, repos.inner.unwrap_or(""), &item)
        }
        None => block::appended(&text, &format!("repos:\n{item}")),
    };
    let mut defaults = String::new();
    if top(original, "default_install_hook_types").is_none() {
        defaults += "default_install_hook_types: [pre-commit, commit-msg, pre-merge-commit]\n";
    }
    // A hook with no `stages` would otherwise start to run at the two that we add.
    if top(original, "default_stages").is_none() && !original.contains("commit-msg") {
        defaults += "default_stages: [pre-commit, pre-push, manual]\n";
    }
    Ok(if defaults.is_empty() { text } else { block::appended(&text, &defaults) })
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
        "  verbose: true".to_owned(),
    ];
    lines.iter().flat_map(|line| ["    ", line, "\n"]).collect()
}
