//! Telling the test steps that start no runner of ours, such as a plain script, from a task's other steps.

use std::path::{Path, PathBuf};

use super::programs::{Call, is_linter, is_unsafe};
use super::scope::Scope;
use super::task::{Goal, SPECIAL, among, mentions};

const TESTS: &str =
    "test tests runtests selftest doctest doctests smoke smoketest spec specs golden regression conformance";
const OTHER_WORK: &str = "lint format fmt style coverage cov report release publish deploy upload install download \
    update bless record bump migrate seed reset clean cleanup serve server start stop setup teardown prepare init \
    create build make gen generate manage";
/// A program with one of these words may change packages or a server's data, or runs a linter.
const NOT_ONLY_TESTS: &str = "sudo install publish deploy docker podman twine pip pip3 uv poetry pdm npm npx yarn rustup \
    apt brew kubectl ssh push psql mysql createdb dropdb tox nox ruff flake8 mypy clippy gofmt rustfmt golangci";
/// CI may also do what no developer would want done on their own machine.
const NOT_FROM_CI: &str = "curl wget urllib requests httpx socket clone home expanduser global";
/// How many scripts may lie between a step and the last one that we read.
const DEEPEST: usize = 3;

/// What has come before a step in its task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum After {
    NoTest,
    Runner,
    OtherTest,
}

/// Gives the name of a step that tests the suite's code and is safe to run unasked. That is its file, if it has one.
pub(super) fn name(goal: Goal<'_>, scope: &Scope, call: &Call, after: After) -> Option<String> {
    let (tree, dir) = (goal.tree, scope.dir.as_deref()?);
    let [verb, second] = call.verbs();
    let is_module =
        call.is_python() && call.arguments.iter().take_while(|it| *it != verb).any(|it| it == "-m");
    let is_runner = is_module && among(verb, "doctest behave cram prysk")
        || among(&call.program, "behave bats cram prysk shellspec") && tree.is_installed(dir, &call.program);
    let script = match call.program.as_str() {
        _ if is_runner => None,
        _ if is_module => {
            let module = verb.replace('.', "/");
            let files =
                ["", "src/"].map(|top| [".py", "/__main__.py"].map(|end| format!("{top}{module}{end}")));
            Some(files.into_iter().flatten().find(|it| tree.has(&dir.join(it)))?)
        }
        "sh" | "bash" | "python" | "python3" => Some(verb.to_owned()),
        "go" if verb == "run" && (second.starts_with('.') || second.ends_with(".go")) => {
            Some(second.to_owned())
        }
        "cargo" if verb == "run" => None,
        "diff" | "cmp" if after == After::OtherTest => None,
        program if program.contains('/') && scope.is_built(program) => None,
        program if program.contains('/') => Some(program.to_owned()),
        _ => return None,
    };
    let path = match &script {
        Some(script) => Some(scope.path(script)?),
        None => None,
    };
    let file = path.as_ref().filter(|path| tree.has(path));
    let is_own = script.is_none() || file.is_some() || call.program == "go";
    let words = format!("{} {verb} {second}", script.as_deref().unwrap_or_default());
    // What follows the tests in a developer's own test task is a test too, unless it is named as other work.
    let is_test = is_runner
        || path.as_ref().is_some_and(|it| mentions(&it.to_string_lossy(), TESTS))
        || !scope.is_ci && after > After::NoTest;
    let is_wanted = is_test
        && call.is_resolved
        && is_own
        && !(mentions(&words, OTHER_WORK) || mentions(&words, SPECIAL) || is_linter(call) || is_unsafe(call))
        && is_ours(goal, file.map_or(dir, PathBuf::as_path))
        && file.is_none_or(|file| only_tests(goal, scope, file, DEEPEST));
    is_wanted.then(|| file.map_or(call.text.clone(), |it| it.to_string_lossy().into_owned()))
}

/// Whether a path is in the suite's folder, or in that of no suite.
fn is_ours(goal: Goal<'_>, path: &Path) -> bool {
    goal.homes.iter().filter(|home| path.starts_with(home)).max().is_none_or(|home| home == goal.dir)
}

/// Whether a script, with those that it names, starts no runner of ours and shows no sign of other work.
fn only_tests(goal: Goal<'_>, scope: &Scope, file: &Path, depth: usize) -> bool {
    let text = goal.tree.text(file).unwrap_or_default();
    let mut lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#') && !line.trim_start().starts_with("//"));
    let is_called = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        let paths = [scope.path(word), Some(file.with_file_name(name))].into_iter().flatten();
        paths.filter(|it| it != file).find(|it| goal.tree.has(it))
    };
    goal.runners.started_by(&text).is_empty()
        && lines.all(|line| {
            let words = line.split(|it: char| it.is_whitespace() || "\"';()".contains(it));
            let mut called = words.filter(|it| it.ends_with(".sh")).filter_map(is_called);
            !(mentions(line, NOT_ONLY_TESTS)
                || line.trim_start().starts_with("make ")
                || scope.is_ci && (mentions(line, NOT_FROM_CI) || line.contains("~/")))
                && called.all(|inner| depth > 0 && only_tests(goal, scope, &inner, depth - 1))
        })
}
