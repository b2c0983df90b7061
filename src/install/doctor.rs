//! Whether a commit in this worktree would reach our hooks.
//!
//! It follows the files from git to us and starts only our launcher: running the hooks themselves
//! would run the project's formatters on the user's work.

use std::path::Path;

use anyhow::Result;

use super::{ENTRY_POINT, HOOKS, Hook, block, find_program, lefthook, plain, pre_commit, read};
use crate::cycle::Linter;
use crate::finding::{Finding, Rule, Severity};
use crate::gates::hook::{OFF_SWITCH, is_suspended};
use crate::git::Repo;
use crate::workflow::Checkup;
use crate::{config, process};

pub(crate) fn examine(repo: &Repo) -> Result<Checkup> {
    let (mut working, mut findings) = (Vec::new(), Vec::new());
    let folder = repo.git_path("hooks")?;
    let launcher = repo.launcher();
    let mut shell = process::command("/bin/sh");
    let starts = process::capture(shell.arg(&launcher).arg("--version").current_dir(&repo.root), b"")?;
    if is_suspended(repo) {
        let message = format!("the hooks are suspended by {OFF_SWITCH}");
        findings.push(Finding::new(Rule::Setup, message, format!("remove {OFF_SWITCH}")));
    } else if !starts.status.success() {
        let cause = if launcher.exists() {
            "cannot start git-stdd"
        } else {
            "do nothing, since this clone has not been set up"
        };
        findings.push(Finding::new(Rule::Setup, format!("the hooks {cause}"), "run `git stdd init`"));
    }
    let gate_alone = read(&repo.root.join(ENTRY_POINT)).contains(" gate || exit");
    for hook in HOOKS.iter().filter(|_| findings.is_empty()).collect::<Vec<_>>() {
        match route(repo, &folder, hook) {
            Ok(route) => working.push(format!("{} fires, through {route}", hook.name)),
            Err(_) if gate_alone && hook.name != "pre-commit" => {}
            Err(cause) if !hook.judges() => {
                let message = format!(
                    "{} does not fire, so what is staged while the editor is open is judged too: {cause}",
                    hook.name
                );
                let finding = Finding::new(Rule::Setup, message, "run `git stdd init` again");
                findings.push(finding.with_severity(Severity::Warning));
            }
            Err(cause) => findings.push(Finding::new(
                Rule::Setup,
                format!("{} does not fire: {cause}", hook.name),
                "run `git stdd init` in this worktree, with --hook=git if the project's hook manager is not installed",
            )),
        }
    }
    if repo.root.join(config::FILE).exists() && repo.is_ignored(config::FILE)? {
        let message =
            format!("git ignores {}, so `check` and `review` will not see these settings", config::FILE);
        let finding =
            Finding::new(Rule::Setup, message, format!("commit it with `git add --force {}`", config::FILE));
        findings.push(finding.with_severity(Severity::Warning));
    }
    let advise =
        |linter: Linter| Finding::new(Rule::Environment, linter.advice(), "or add both to its list of types");
    findings.extend(Linter::find(&repo.root).map(advise));
    Ok(Checkup { working, findings }.and(super::agents::examine(repo)?))
}

/// Reports that Lefthook has moved aside our commit-msg hook, which `gate --allow-red` counts on.
pub(crate) fn lost_commit_msg(repo: &Repo) -> Option<Finding> {
    let folder = repo.common_dir.join("hooks");
    let is_lost = read(&folder.join("commit-msg.old")).contains(block::START)
        && lefthook::is_its_script(&read(&folder.join("commit-msg")))
        && !calls_us(&read(&folder.join("commit-msg")), &HOOKS[1])
        && !calls_us(&lefthook::part(&lefthook::settings_text(&repo.root), &HOOKS[1]), &HOOKS[1]);
    let message = "Lefthook has moved our commit-msg hook aside, so nothing judges this commit";
    is_lost.then(|| Finding::new(Rule::Setup, message, "run `git stdd init` again"))
}

/// Whether this variable tells a hook manager to leave us out.
pub(crate) fn skips_our_hook(name: &str, value: &str) -> bool {
    match name {
        "HUSKY" | "LEFTHOOK" => value == "0" || value == "false",
        "SKIP" | "PREK_SKIP" | "LEFTHOOK_EXCLUDE" => value.contains("stdd"),
        _ => false,
    }
}

/// Names what calls us for this hook. `Err` says why nothing does.
fn route(repo: &Repo, folder: &Path, hook: &Hook) -> Result<String, String> {
    let path = folder.join(hook.name);
    let name = path.strip_prefix(&repo.root).unwrap_or(&path).display().to_string();
    let text = read(&path);
    if !plain::is_executable(&path) {
        let state = if path.exists() { "not executable" } else { "not there" };
        return Err(format!("git looks for {name}, which is {state}"));
    }
    let is_off = |names: &[&str]| {
        names.iter().any(|name| std::env::var(name).is_ok_and(|value| skips_our_hook(name, &value)))
    };
    let (through, script, is_ready) = if calls_us(&text, hook) {
        (name.as_str(), text, true)
    } else if folder.ends_with(".husky/_") {
        ("husky", read(&folder.with_file_name(hook.name)), folder.join("h").exists() && !is_off(&["HUSKY"]))
    } else if text.contains("lefthook") {
        let is_ready = find_program(repo, "lefthook").is_some() && !is_off(&["LEFTHOOK", "LEFTHOOK_EXCLUDE"]);
        ("Lefthook", lefthook::part(&lefthook::settings_text(&repo.root), hook), is_ready)
    } else if pre_commit::is_its_script(&text) {
        let older = read(&folder.join(format!("{}.legacy", hook.name)));
        (
            "pre-commit",
            read(&repo.root.join(pre_commit::settings(repo))) + &older,
            !is_off(&["SKIP", "PREK_SKIP"]),
        )
    } else {
        return Err(format!("{name} does not call git-stdd"));
    };
    let leaves = |line: &&str| line.starts_with("exit") || line.starts_with("exec ");
    let early_exit = script.lines().take_while(|line| !line.contains("stdd")).find(leaves);
    match early_exit {
        _ if !is_ready => Err(format!("{through} is switched off or not installed")),
        _ if !calls_us(&script, hook) => Err(format!("{through} is not set to call git-stdd")),
        Some(line) => Err(format!("{through} reaches `{line}` first")),
        None => Ok(through.to_owned()),
    }
}

fn calls_us(text: &str, hook: &Hook) -> bool {
    let subcommand = hook.arguments.split(' ').next().unwrap_or_default();
    let mut code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    code.any(|line| {
        let is_for_it = line.contains(subcommand) && line.contains("--note-tree") != hook.judges();
        hook.is_served_by(line) || line.contains("stdd") && is_for_it
    })
}
