//! The pre-commit framework, and prek, which reads the same settings and some of its own.
//!
//! A hook with no `stages` runs at each stage that is installed. So we install none but `pre-commit`,
//! and wire a stage that the clone lacks as a plain hook.

use anyhow::{Result, ensure};

use super::block::{self, Section};
use super::{Edits, HOOKS, Hook, find_program, older, plain, read};
use crate::git::Repo;

pub(super) const YAML: &str = ".pre-commit-config.yaml";
const TOML: &str = "prek.toml";
/// The settings files, in the order in which prek looks for them. pre-commit reads only [`YAML`].
pub(super) const NAMES: [&str; 3] = [TOML, YAML, ".pre-commit-config.yml"];

/// The settings file that this clone's manager reads, or would read if it were there.
pub(super) fn settings(repo: &Repo) -> &'static str {
    let script = repo.git_path("hooks/pre-commit").map(|hook| read(&hook)).unwrap_or_default();
    let is_pre_commit = is_its_script(&script) && !script.contains("prek");
    NAMES.into_iter().find(|name| !is_pre_commit && repo.root.join(name).exists()).unwrap_or(YAML)
}

/// Whether prek's settings stand in a manifest. A settings file of ours would hide them.
fn is_in_manifest(repo: &Repo) -> bool {
    let has = |name: &str, table: &str| read(&repo.root.join(name)).contains(table);
    has("pyproject.toml", "[tool.prek") || has("Cargo.toml", ".metadata.prek")
}

pub(super) fn is_its_script(text: &str) -> bool {
    text.contains("hook-impl")
}

pub(super) fn wire(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    let name = settings(repo);
    let (path, folder) = (repo.root.join(name), repo.git_path("hooks")?);
    let theirs = block::removed(&edits.text_of(&path)?);
    let hooks: Vec<&Hook> = HOOKS.iter().filter(|hook| !hook.is_served_by(&theirs)).collect();
    let add = if name == TOML { with_toml_hooks } else { with_yaml_hooks };
    let wanted = add(&theirs, &hooks)?;
    // A TOML list that is written between brackets cannot be added to further down.
    if name == TOML && wanted.parse::<toml::Table>().is_err() || !path.exists() && is_in_manifest(repo) {
        return plain::wire(edits, &HOOKS);
    }
    edits.calls_entry_point = HOOKS[0].is_served_by(&theirs);
    let known = older::known_lines(|hooks| add("", hooks))?;
    edits.renew(&path, wanted, &(known + older::PRE_COMMIT_DEFAULTS))?;
    let programs: &[&str] = if name == YAML { &["pre-commit", "prek"] } else { &["prek"] };
    let can_install = programs.iter().any(|name| find_program(repo, name).is_some())
        && repo.setting("core.hooksPath")?.is_none();
    let mut rest = Vec::new();
    for hook in &HOOKS {
        match edits.source_of(&folder.join(hook.name)) {
            Some(source) if is_its_script(&read(&source)) => {}
            None if hook.name == "pre-commit" && can_install => edits.run(programs, "install -t pre-commit"),
            _ => rest.push(hook),
        }
    }
    plain::wire(edits, rest)
}

fn with_toml_hooks(original: &str, hooks: &[&Hook]) -> Result<String> {
    let table = |hook: &&Hook| {
        let lines = fields(hook, hooks).map(|(key, value)| format!("{key} = {value}\n"));
        format!("[[repos.hooks]]\n{}", lines.concat())
    };
    let tables: String = hooks.iter().map(table).collect();
    let text: String = original.split_inclusive('\n').filter(|line| line.trim() != "repos = []").collect();
    Ok(block::appended(&text, &format!("[[repos]]\nrepo = \"local\"\n{tables}")))
}

fn with_yaml_hooks(original: &str, hooks: &[&Hook]) -> Result<String> {
    let entry = |hook: &&Hook| {
        // None of our texts needs quotes in YAML.
        let plain =
            |value: toml::Value| value.as_str().map_or(value.to_string().replace('"', ""), str::to_owned);
        let lines = fields(hook, hooks).map(|(key, value)| format!("{key}: {}", plain(value)));
        format!("    - {}\n", lines.join("\n      "))
    };
    let item = format!("- repo: local\n  hooks:\n{}", hooks.iter().map(entry).collect::<String>());
    let text = original.replacen("repos: []", "repos:", 1);
    Ok(match Section::find(&text, 0..usize::MAX, "", "repos") {
        Some(repos) => {
            ensure!(
                repos.value.is_empty(),
                "cannot edit `repos` in the pre-commit settings, since it is written on one line; write it as a block"
            );
            block::inserted(&text, repos.end, repos.inner.unwrap_or(""), &item)
        }
        None => block::appended(&text, &format!("repos:\n{item}")),
    })
}

fn fields(hook: &Hook, others: &[&Hook]) -> [(&'static str, toml::Value); 8] {
    [
        ("id", format!("git-stdd-{}", hook.name).into()),
        ("name", format!("git stdd {}", hook.arguments).into()),
        ("entry", format!("sh -c '{}' --", hook.one_line("$1", others)).into()),
        ("language", "system".into()),
        ("stages", vec![hook.name].into()),
        ("always_run", true.into()),
        ("pass_filenames", (hook.name == "commit-msg").into()),
        ("verbose", hook.judges().into()),
    ]
}
