//! The shell program that runs a command's steps in one shell, and notes how each of them ended.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::manager::Manager;
use super::results::{heading, is_selected};
use super::role::Role;
use super::steps::{Item, Step, Steps};
use super::syntax::Words;
use super::tree::Tree;
use crate::runner::contract::{Run, Runner};
use crate::runner::shell::quote;
use crate::secret;

/// How the steps are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Runners report to us, and a test step that fails does not keep the next from running.
    Observed,
    /// All the steps are one test, which ends at the first failure.
    AsOneTest,
}

/// Its status is that of the first test step that failed, unless another step ends it early.
const FUNCTIONS: &str = r#"git_stdd_note() { echo "{\"step\": $1, \"code\": $2}" >>"$GIT_STDD_SCRATCH/steps.jsonl"; }
git_stdd_end() { git_stdd_note "$1" "$2"; return "$2"; }
git_stdd_fail() { [ -f "$GIT_STDD_SCRATCH/failed" ] || echo "$1" >"$GIT_STDD_SCRATCH/failed"; }
"#;
const ENDING: &str = r#"! grep -qs '"status": *"withheld"' "$GIT_STDD_SCRATCH/tests.jsonl" || git_stdd_fail 1
[ -f "$GIT_STDD_SCRATCH/failed" ] || exit 0
read -r code <"$GIT_STDD_SCRATCH/failed"
exit "$code"
"#;

/// Whether the runners that a step starts report to us. With no known runner, any test step may start one.
fn is_observed(steps: &Steps, step: &Step) -> bool {
    step.role.reports() || step.role.is_test() && !steps.iter().any(|it| it.role.reports())
}

/// Whether a step may start more than one runner, as a shell file may. A runner in it whose tests fail exits with 0
/// and notes that, so that an old failure hides nothing that comes after it.
pub(super) fn may_hold_more(step: &Step) -> bool {
    let is_one_call = |runner: &Runner| runner.call.is_match(&step.text) && Words::of(&step.text).is_simple;
    !matches!(step.role, Role::Runner(runner) if is_one_call(runner))
}

/// Writes the program, and returns the command that runs it.
pub(super) fn write(run: &Run<'_>, tree: &Tree<'_>, steps: &Steps, mode: Mode) -> Result<String> {
    let manager = Manager::of(tree, run.suite.dir());
    let last_runner = steps.iter().enumerate().filter(|(_, it)| is_observed(steps, it)).last().map(|it| it.0);
    let (mut text, mut count) = (FUNCTIONS.to_owned(), 0);
    for item in &steps.0 {
        text += &match item {
            Item::Enter(exports, script) => {
                secret::learn_from_command(exports);
                let entry = script.as_ref().map(|script| manager.enter(run, tree, script));
                format!("(\n{}{}", keeping_node_options(exports), entry.unwrap_or_default())
            }
            Item::Leave => ":\n) || exit\n".to_owned(),
            Item::Step(step) => {
                let is_late = last_runner.is_some_and(|last| count > last);
                count += 1;
                let is_wanted = match step.role {
                    Role::LeftOut => false,
                    // No selected test can need what comes after the last runner, unless it clears up.
                    Role::Check | Role::Build if is_late => is_selected(run, step),
                    _ => true,
                };
                if is_wanted { step_text(run, manager, steps, step, count, mode) } else { String::new() }
            }
        };
    }
    let path = run.write_helper("steps.sh", &(text + ENDING))?;
    let usual = if manager == Manager::Bun && run.finds("bash") { "bash" } else { "/bin/sh" };
    let shell = run.environment.get("npm_config_script_shell").filter(|it| !it.is_empty());
    Ok(format!("exec {} {}", quote(shell.unwrap_or(usual.as_ref())), quote(path)))
}

fn step_text(
    run: &Run<'_>,
    manager: Manager,
    steps: &Steps,
    step: &Step,
    number: usize,
    mode: Mode,
) -> String {
    secret::learn_from_command(&step.text);
    tracing::debug!("step {number} is `{}`", secret::mask(&step.text));
    let mut text = String::new();
    if mode == Mode::Observed {
        text += "PATH=$GIT_STDD_SCRATCH/bin:$PATH\n";
        if steps.iter().nth(1).is_some() {
            text += &format!("printf '\\n%s\\n' {}\n", quote(heading(number, step)));
        }
        let goes_on = if may_hold_more(step) && !run.options.stops_early { "1" } else { "" };
        text += &format!("export GIT_STDD_GOES_ON={goes_on}\n");
        match is_observed(steps, step) {
            true => text += &format!("export GIT_STDD_STEP={number}\n"),
            false => text += "unset GIT_STDD_STEP\n",
        }
    }
    let mut command = launched(run, manager, step);
    if mode == Mode::AsOneTest {
        command = crate::runner::tap::asking_for_it(&command);
    }
    let runner = if let Role::Runner(runner) = step.role { runner } else { run.suite.runner };
    if mode == Mode::Observed && is_observed(steps, step) && runner.name() == "node:test" {
        // This reaches a `node` that is started by its path, or that runs a test file as a script.
        command = format!("(export NODE_OPTIONS=\"$GIT_STDD_REPORTER $NODE_OPTIONS\"\n{command}\n)");
    }
    let on_failure = match mode {
        _ if step.role.reports() && run.options.stops_early => "exit",
        Mode::Observed if step.role.is_test() => "git_stdd_fail $?",
        _ if step.role.is_test() || step.is_required => "exit",
        _ => ":",
    };
    text + &format!("git_stdd_note {number} null\n{command}\ngit_stdd_end {number} $? || {on_failure}\n")
}

/// A step's text, as its package manager would run it.
fn launched(run: &Run<'_>, manager: Manager, step: &Step) -> String {
    let (words, text) = (Words::of(&step.text), keeping_node_options(&step.text));
    let is_installed = |name: &str| {
        step.dir.ancestors().any(|outer| run.root.join(outer).join("node_modules/.bin").join(name).is_file())
    };
    let call = words.launched();
    // Berry has a shell of its own, which knows `**` and `run`, and may keep the packages in archives.
    let needs_berry = || {
        text.contains("**")
            || call.first() == Some(&"run")
            || step.dir.ancestors().any(|outer| run.root.join(outer).join(".pnp.cjs").is_file())
    };
    if manager == Manager::Berry && !words.changes_shell() && needs_berry() && run.finds("yarn") {
        format!("yarn exec {}", quote(format!("PATH=\"$GIT_STDD_SCRATCH/bin:$PATH\"; {text}")))
    } else if let ["nx", "affected", ..] = call {
        // Nx would ask git what has changed, and find nothing in a sandbox.
        text.replacen("nx affected", "nx run-many", 1)
    } else if words.is_simple
        && call.len() < words.call.len()
        && call.first().is_some_and(|it| is_installed(it))
    {
        // `npx` and its like would only take time to find what is on the path already.
        keeping_node_options(&[&words.assignments[..], &words.loader, call].concat().join(" "))
    } else {
        text
    }
}

/// Makes a command that sets `NODE_OPTIONS` add to ours, which loads our helper.
fn keeping_node_options(command: &str) -> String {
    static SETTING: LazyLock<Regex> =
        crate::pattern!(r#"\bNODE_OPTIONS=(?:"([^"$\\]*)"|'([^'"$]*)'|([^\s"'$\\;&]+))"#);
    if !command.contains("NODE_OPTIONS=") {
        return command.to_owned();
    }
    SETTING.replace_all(command, "NODE_OPTIONS=\"$$NODE_OPTIONS $1$2$3\"").into()
}
