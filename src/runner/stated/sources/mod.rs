//! The places where projects write their test commands, a file for each.

pub(super) mod ci;
mod github;
mod gitlab;
mod job;
mod just;
mod make;
mod make_text;
mod nox;
pub(super) mod pyproject;
pub(super) mod script;
mod taskfile;
mod tox;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;

use super::task::{Step, Tree};
use crate::lang::Language;

/// Lists the commands with which a developer might start the tests in `dir`, the most usual first.
pub(super) fn entry_points(tree: &Tree<'_>, dir: &Path, language: Option<Language>) -> Vec<Step> {
    let is_defined = |command: &&str| {
        let words = Vec::from_iter(command.split(' ').map(str::to_owned));
        called(tree, dir, &BTreeMap::new(), &words[0], &words[1..]).is_some()
    };
    let defined =
        |list: &str| Vec::from_iter(list.split(", ").filter(is_defined).map(|it| Step::new(dir, it)));
    let mut steps = defined("make test, make tests, just test, task test");
    steps.extend(script::entry_points(tree, dir, language));
    if language == Some(Language::PYTHON) {
        steps.extend(defined(
            "poe test, pdm run test, hatch run test, hatch run test:test, hatch run test:run",
        ));
        steps.extend(defined("hatch test, tox, nox"));
    }
    steps.extend(defined("make check"));
    steps
}

/// Gives the steps of the task that a command calls, if the project defines it.
pub(super) fn called(
    tree: &Tree<'_>,
    dir: &Path,
    variables: &BTreeMap<String, String>,
    program: &str,
    arguments: &[String],
) -> Option<Vec<Step>> {
    match program {
        "make" | "gmake" => make::steps(tree, dir, variables, arguments),
        "just" => just::steps(tree, dir, arguments),
        "task" => taskfile::steps(tree, dir, arguments).or_else(|| pyproject::taskipy(tree, dir, arguments)),
        "tox" => tox::steps(tree, dir, arguments),
        "nox" => nox::steps(tree, dir, arguments),
        "poe" => pyproject::poe(tree, dir, arguments),
        "pdm" => pyproject::pdm(tree, dir, arguments),
        "hatch" => pyproject::hatch(tree, dir, arguments),
        _ => None,
    }
}
