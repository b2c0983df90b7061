//! Scripts: those that start a project's tests, and those that a command calls.

use std::path::Path;

use crate::lang::Language;
use crate::runner::stated::scope::Scope;
use crate::runner::stated::task::{Step, Tree, among};

const USUAL: &str = "scripts/test.sh scripts/test script/test bin/test test";
/// A file of these names may as well be a test, so it counts only if it starts a runner that we know.
const OTHERS: &str = "test.sh scripts/tests.sh scripts/run_tests.sh run-tests.sh run_tests.sh runtests.sh";

pub(super) fn entry_points(tree: &Tree<'_>, dir: &Path, language: Option<Language>) -> Vec<Step> {
    let names = USUAL.split(' ').chain(OTHERS.split(' ').filter(|_| language.is_some()));
    let command = |name: &str| {
        let entry = tree.project.files.get(&dir.join(name)).filter(|entry| entry.is_file())?;
        match entry.is_executable() {
            true => Some(format!("./{name}")),
            false => name.ends_with(".sh").then(|| format!("bash {name}")),
        }
    };
    names.filter_map(command).map(|text| Step::new(dir, text)).collect()
}

/// Lists the Python programs that may set the tests up and start them, as a Django library's does.
pub(in crate::runner::stated) fn python_runners(tree: &Tree<'_>, dir: &Path) -> Vec<Step> {
    let names = ["runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py"].into_iter();
    names
        .filter(|name| tree.has(&dir.join(name)))
        .map(|name| Step::new(dir, format!("python {name}")))
        .collect()
}

/// Gives `$0` with the arguments, and the text, of the shell script that a command runs.
pub(in crate::runner::stated) fn called(
    tree: &Tree<'_>,
    scope: &Scope,
    program: &str,
    arguments: &[String],
) -> Option<(Vec<String>, String)> {
    if among(program, "sh bash") {
        let at = arguments.iter().position(|it| !it.starts_with('-') && it != "pipefail")?;
        let rest = arguments[at..].to_vec();
        return match arguments[..at].iter().any(|it| it.ends_with('c') && !it.starts_with("--")) {
            true => Some((rest[1..].to_vec(), rest[0].clone())).filter(|it| !it.1.contains('\u{1}')),
            false => tree.text(&scope.path(&rest[0])?).map(|text| (rest, text)),
        };
    }
    let text = tree.text(&scope.path(program).filter(|_| program.contains('/'))?)?;
    let first = text.lines().next().unwrap_or_default();
    let is_shell =
        !first.starts_with("#!") || first.split(['/', ' ']).any(|it| among(it, "sh bash dash zsh"));
    is_shell.then(|| ([&[program.to_owned()], arguments].concat(), text))
}
