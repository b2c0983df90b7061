//! JavaScript's runners. They share one way to run: the project's own script, step by step, with helpers that
//! each runner loads through the environment.

mod builds;
mod bun;
mod driver;
mod helpers;
mod manager;
mod package;
mod pnp;
mod prisma;
mod reach;
mod results;
mod role;
mod steps;
mod syntax;
mod tree;
mod worker;
mod workspace;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::driver::Mode;
use self::manager::Manager;
pub(super) use self::manager::RESTRAINTS;
pub(super) use self::package::scripts_called_by;
use self::reach::Probed;
use self::role::Role;
use self::steps::{Item, Steps};
use self::syntax::Words;
use self::tree::Tree;
use super::contract::{Capabilities, Platform, Run, Runner, Sign};
use super::report::Report;
use super::worker::{Assignment, Session};
use crate::bom;
use crate::lang::Language;

static NODE: Platform = Platform {
    capabilities: Capabilities { shows_reach: true, selects_scenarios: true, ..ANY_RUNTIME.capabilities },
    serve: Some(serve),
    ..ANY_RUNTIME
};

static ANY_RUNTIME: Platform = Platform {
    language: Some(Language::JAVASCRIPT),
    capabilities: Capabilities { names_tests: true, follows_source_order: true, ..Capabilities::NONE },
    manifest: "package.json",
    detect: package::detect,
    programs: &["node"],
    installed,
    serve: None,
};

pub(super) static VITEST: Runner = Runner {
    name: "vitest",
    platform: &NODE,
    call: crate::pattern!(r#"\bvitest(\.mjs)?([\s"');]|$)"#),
    signs: &[Sign::Dependency("vitest"), Sign::Import("vitest")],
    run,
};

pub(super) static JEST: Runner = Runner {
    name: "jest",
    platform: &NODE,
    call: crate::pattern!(
        r#"\b(jest(\.js)?|(react-scripts|craco|react-app-rewired)\s+test|wp-scripts\s+test-unit-js)([\s"');]|$)"#
    ),
    signs: &[Sign::Dependency("jest")],
    run,
};

pub(super) static MOCHA: Runner = Runner {
    name: "mocha",
    platform: &NODE,
    call: crate::pattern!(r#"\b_?mocha(\.js)?([\s"');]|$)"#),
    signs: &[Sign::Dependency("mocha")],
    run,
};

pub(super) static NODE_TEST: Runner = Runner {
    name: "node:test",
    platform: &NODE,
    call: crate::pattern!(r#"\b(node|tsx)\s+([^&|;\n]*\s)?--test([\s"');]|$)"#),
    signs: &[Sign::Import("node:test")],
    run,
};

pub(super) static BUN: Runner = Runner {
    name: "bun",
    platform: &ANY_RUNTIME,
    call: crate::pattern!(r#"\bbun\s+(--\S+\s+)*test([\s"');]|$)"#),
    signs: &[Sign::Import("bun:test")],
    run,
};

pub(super) static CUCUMBER: Runner = Runner {
    name: "cucumber-js",
    platform: &Platform { serve: None, ..NODE },
    call: crate::pattern!(r#"\bcucumber[-.]js([\s"');]|$)"#),
    signs: &[Sign::Dependency("@cucumber/cucumber")],
    run,
};

/// Lists the files of which an installation rewrites one, as does adding or removing a package.
fn installed(checkout: &Path, dir: &Path) -> Vec<PathBuf> {
    let records = ["", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
    dir.ancestors()
        .flat_map(|dir| records.map(|name| checkout.join(dir).join("node_modules").join(name)))
        .chain(dir.ancestors().map(|dir| checkout.join(dir).join(".pnp.cjs")))
        .collect()
}

fn sandbox_tree<'a>(run: &Run<'a>) -> Tree<'a> {
    let (root, runners) = (run.root, vec![&VITEST, &JEST, &MOCHA, &NODE_TEST, &BUN, &CUCUMBER]);
    Tree::new(run.files, runners, move |path| {
        bom::decode(&std::fs::read(root.join(path)).unwrap_or_default())
    })
}

fn steps_of(run: &Run<'_>, tree: &Tree<'_>) -> Steps {
    let default = match run.suite.runner.name() {
        "node:test" => "node --test",
        "bun" => "bun test",
        program => program,
    };
    Steps::of(tree, run.suite.dir(), &run.command_or(default))
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    let tree = sandbox_tree(run);
    let steps = steps_of(run, &tree);
    let probed = Probed::of(run, run.watched.iter().map(PathBuf::as_path));
    let steps = prepare(run, &tree, steps, &probed.paths(run))?;
    helpers::install_stand_ins(run)?;
    let command = driver::write(run, &tree, &steps, Mode::Observed)?;
    let finished = probed.during(run, |run| run.test(&command))?;
    let report = results::read(run, &steps, &finished)?;
    probed.read(run, &report);
    Ok(report)
}

fn serve(run: &mut Run<'_>, assignment: Assignment<'_>, session: Session<'_>) -> Result<()> {
    let tree = sandbox_tree(run);
    let probed = Probed::of(run, BTreeSet::from_iter(assignment.mutants.iter().map(|it| it.path())));
    let steps = prepare(run, &tree, steps_of(run, &tree), &probed.paths(run))?;
    worker::serve(run, steps, &tree, probed, assignment, session)
}

/// Prepares a run of any other command, which may start Node, and returns the shell text for it.
pub(super) fn as_one_test(run: &mut Run<'_>, command: String) -> Result<String> {
    let tree = sandbox_tree(run);
    let may_call = steps::script_names_in(&command).next().is_some();
    match may_call.then(|| Steps::of(&tree, run.suite.dir(), &command)).filter(Steps::are_all_scripts) {
        Some(steps) => {
            prepare(run, &tree, steps, &[]).and_then(|it| driver::write(run, &tree, &it, Mode::AsOneTest))
        }
        None => {
            manager::restrain(run, &tree);
            helpers::preload(run, &tree, &[]).map(|()| command)
        }
    }
}

/// Sets the run's variables, and adds the steps that its workspace needs.
fn prepare(run: &mut Run<'_>, tree: &Tree<'_>, own: Steps, watched: &[String]) -> Result<Steps> {
    let (dir, settings) = (run.suite.dir(), &run.suite.settings);
    let is_usual = settings.build.is_none() && (settings.command.is_none() || own.are_all_scripts());
    let steps = if is_usual { builds::around(tree, run.checkout, dir, own) } else { own };
    let steps = if settings.build.is_none() { prisma::before(tree, run.checkout, steps) } else { steps };
    manager::restrain(run, tree);
    pnp::lend_map(run)?;
    if steps.0.iter().any(|item| matches!(item, Item::Enter(_, Some(_)))) {
        Manager::of(tree, dir).prepare(run, tree)?;
    }
    helpers::preload(run, tree, watched)?;
    Ok(steps)
}

/// The step of the suite's command that starts its runner, so that flags can be added to it.
pub(super) fn runner_call(run: &Run<'_>) -> Option<String> {
    let steps = Steps::of(&sandbox_tree(run), run.suite.dir(), run.suite.settings.command.as_ref()?);
    let at = steps.iter().position(|step| matches!(step.role, Role::Runner(_)))?;
    let sets_up = |text: &&str| Words::of(text).changes_shell();
    let texts = Vec::from_iter(steps.iter().map(|step| step.text.as_str()));
    Some(Vec::from_iter(texts[..at].iter().copied().filter(sets_up).chain([texts[at]])).join(" && "))
}
