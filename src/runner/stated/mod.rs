//! Finding the test command that a project states: in a Makefile, a justfile, a script, tox, nox, a task or its CI.
//!
//! Each of the `sources` gives steps of shell text. The `reader` follows them, and keeps what the tests need.

mod arguments;
mod command;
mod kept;
mod other_test;
mod programs;
mod reader;
mod scope;
mod sources;
mod task;
mod test_step;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::kept::{Kept, Role};
use self::reader::Reader;
use self::task::{Goal, MAY_NEED_SERVICES, SPECIAL, Step, TOP, Tree, UNRESOLVED, mentions, way};
use self::test_step::TestStep;
use super::contract::{OtherTests, Runners, Suite};
use super::project::{Project, ending};
use crate::lang::{Language, is_named_as_test};

/// Finds what the project runs to test its code of this language in `dir`. `homes` are the folders of all such suites.
///
/// The suite's command runs in `dir`. It has the stated variables, code generation and test steps, and no linter
/// or step that is unsafe to run unasked. It has no command where the stated one is the runner's default.
/// `npm test` and its like are not followed. With `None`, the platform's own default stands.
pub(super) fn suite(
    project: &Project<'_>,
    runners: Runners,
    language: Language,
    dir: &Path,
    homes: &[PathBuf],
) -> Result<Option<Suite>> {
    let tree = Tree { project, error: None.into() };
    let found = find(Goal { tree: &tree, runners, language: Some(language), dir, homes });
    tree.error.take().map_or(Ok(found.map(|it| it.0)), Err)
}

/// Finds a command at the top of the tree that runs every test of this language, whichever package it is in.
pub(super) fn whole_suite(
    project: &Project<'_>,
    runners: Runners,
    language: Language,
) -> Result<Option<Suite>> {
    let tree = Tree { project, error: None.into() };
    let goal = Goal { tree: &tree, runners, language: Some(language), dir: Path::new(""), homes: &[] };
    let found = find(goal).filter(|(_, tests)| covers(goal, tests, SPECIAL));
    tree.error.take().map_or(Ok(found.map(|it| it.0)), Err)
}

fn find(goal: Goal<'_>) -> Option<(Suite, Vec<TestStep>)> {
    let Goal { tree, dir, .. } = goal;
    let stated =
        |steps: Vec<Step>| steps.into_iter().find_map(|step| read(Reader::new(goal, false), &[step]));
    let found = dir.ancestors().find_map(|folder| stated(sources::entry_points(tree, folder, goal.language)));
    let found = found.or_else(|| in_ci(goal)).or_else(|| stated(sources::script::python_runners(tree, dir)));
    found.and_then(|(kept, tests)| {
        let is_default = matches!(&tests[..], [only] if only.is_default && starts_with_runner(&kept.text));
        let mut command = Some(command(&kept, dir));
        if goal.language == Some(Language::RUST) && tests.len() == 1 && !tests[0].is_filtered {
            command = for_workspace(&tree.text(&dir.join("Cargo.toml"))?, command?, is_default);
        } else if is_default {
            command = None;
        }
        let shown = command.as_deref().unwrap_or("the runner's default");
        tracing::info!("the project's own test command for ./{} is: {shown}", dir.display());
        let suite = Suite::new(tests.first()?.runner, dir, command);
        Some((Suite { is_detected: true, has_several_steps: tests.len() > 1, ..suite }, tests))
    })
}

/// Gives each suite the command that the project states for it, if there is one.
pub(super) fn or_default(
    project: &Project<'_>,
    runners: Runners,
    defaults: Vec<Suite>,
) -> Result<Vec<Suite>> {
    let homes = Vec::from_iter(defaults.iter().map(|suite| suite.dir().to_owned()));
    let stated =
        |default: Suite| match default.runner.language().filter(|_| default.settings.command.is_none()) {
            Some(language) => {
                Ok(suite(project, runners, language, default.dir(), &homes)?.unwrap_or(default))
            }
            None => Ok(default),
        };
    defaults.into_iter().map(stated).collect()
}

/// Gives each suite the test steps that the project states and that start no runner of ours.
pub(super) fn with_other_tests(
    project: &Project<'_>,
    runners: Runners,
    mut suites: Vec<Suite>,
) -> Result<Vec<Suite>> {
    let tree = Tree { project, error: None.into() };
    let homes = Vec::from_iter(suites.iter().map(|suite| suite.dir().to_owned()));
    for (suite, dir) in suites.iter_mut().zip(&homes) {
        let language = suite.runner.language();
        // A JavaScript package's script runs as written, with all of its steps.
        if language.is_some_and(|it| it != Language::JAVASCRIPT) {
            suite.other_tests = other_tests(Goal { tree: &tree, runners, language, dir, homes: &homes });
        }
    }
    tree.error.take().map_or(Ok(suites), Err)
}

/// Reads the first task, or else CI job, that tests the suite in any way.
fn other_tests(goal: Goal<'_>) -> Option<OtherTests> {
    let read = |steps: &[Step], is_ci: bool, lacks_services: bool| {
        let mut reader = Reader::new(goal, is_ci);
        (reader.scope.wants_other_tests, reader.lacks_services) = (true, lacks_services);
        let kept = reader.steps(steps).filter(|it| it.role == Role::Test && !it.text.contains(UNRESOLVED));
        let has_runner = !reader.tests.is_empty() || reader.is_refused;
        (has_runner || kept.is_some() && !is_ci).then_some(kept.map(|kept| (kept, reader.other_tests, is_ci)))
    };
    let mut tasks = goal.dir.ancestors().flat_map(|dir| sources::entry_points(goal.tree, dir, goal.language));
    let in_ci =
        || sources::ci::jobs(goal.tree).iter().find_map(|job| read(&job.steps, true, job.has_services));
    let (kept, names, is_from_ci) = tasks.find_map(|step| read(&[step], false, false)).or_else(in_ci)??;
    let mut command = command(&kept, goal.dir);
    // A script may count on `cargo test` having built the programs, and must never find those of another tree.
    if goal.language == Some(Language::RUST)
        && !["cargo build", "cargo run"].iter().any(|it| command.contains(it))
    {
        command = format!("cargo build --quiet && {command}");
    }
    tracing::info!("the project's other tests for ./{} are {command:?}", goal.dir.display());
    Some(OtherTests { name: names.join(", "), command, is_from_ci })
}

/// Finds the test command of a project in which we know no runner. It runs as written, unless a step must be left out.
pub(super) fn plain_command(project: &Project<'_>, runners: Runners) -> Result<Option<String>> {
    let (tree, dir) = (Tree { project, error: None.into() }, Path::new(""));
    let goal = Goal { tree: &tree, runners, language: None, dir, homes: &[] };
    let mut steps = sources::entry_points(&tree, dir, None).into_iter();
    let found = steps.find_map(|step| read(Reader::new(goal, false), &[step]));
    tree.error.take().map_or(Ok(found.map(|(kept, _)| command(&kept, dir))), Err)
}

/// Gives the text of all that a call such as `make proto` in `dir` would run, if the project defines that task.
pub(super) fn task_text(project: &Project<'_>, dir: &Path, command: &str) -> Result<Option<String>> {
    let tree = Tree { project, error: None.into() };
    let (mut waiting, mut texts) = (vec![Step::new(dir, command)], Vec::new());
    while let Some(Step { dir, text, .. }) = waiting.pop().filter(|_| texts.len() < 200) {
        let words = shlex::split(&text).unwrap_or_default();
        let call = words.split_first();
        match call
            .and_then(|(program, rest)| sources::called(&tree, &dir, &Default::default(), program, rest))
        {
            Some(steps) => waiting.extend(steps),
            None if texts.is_empty() => return tree.error.take().map_or(Ok(None), Err),
            None => {}
        }
        texts.push(text);
    }
    Ok(Some(texts[1..].join("\n")))
}

/// In a workspace whose top is a package, `cargo test` tests only that one. The others' tests count too, unless the
/// manifest says which are meant.
fn for_workspace(manifest: &str, command: String, is_default: bool) -> Option<String> {
    let is_whole = command.split(' ').any(|word| word == "--workspace" || word == "--all");
    match ["default-members", "[package]", "[workspace]"].map(|text| manifest.contains(text)) {
        [true, ..] => Some(command),
        _ if is_default => None,
        [_, true, true] if !is_whole => Some(command.replacen("cargo test", "cargo test --workspace", 1)),
        _ => Some(command),
    }
}

fn starts_with_runner(text: &str) -> bool {
    kept::is_simple(text) && !text.split(' ').next().unwrap_or_default().contains('=')
}

fn command(kept: &Kept, dir: &Path) -> String {
    match kept.text.contains(TOP) {
        true => {
            format!("export {TOP}=\"$(cd ./{} && pwd)\" && {}", way(dir, Path::new("")).display(), kept.text)
        }
        false => kept.text.clone(),
    }
}

fn read(mut reader: Reader<'_>, steps: &[Step]) -> Option<(Kept, Vec<TestStep>)> {
    let kept = reader.steps(steps)?;
    let is_usable = kept.role == Role::Test && !reader.is_refused && !kept.text.contains(UNRESOLVED);
    is_usable.then_some((kept, reader.tests))
}

/// Takes the first CI job that runs the whole suite, or else the jobs that run its folders between them.
fn in_ci(goal: Goal<'_>) -> Option<(Kept, Vec<TestStep>)> {
    let (mut parts, mut all) = (Vec::new(), Vec::<TestStep>::new());
    for job in sources::ci::jobs(goal.tree).iter() {
        let mut reader = Reader::new(goal, true);
        reader.lacks_services = job.has_services;
        let Some((kept, tests)) = read(reader, &job.steps) else { continue };
        if covers(goal, &tests, SPECIAL) {
            return Some((kept, tests));
        }
        let is_new = |place: &PathBuf| !all.iter().any(|test| test.places.contains(place));
        if tests.iter().any(|test| !test.is_filtered && test.places.iter().any(is_new)) {
            parts.push(kept);
            all.extend(tests);
        }
    }
    covers(goal, &all, &format!("{SPECIAL} {MAY_NEED_SERVICES}")).then(|| (Kept::sequence(parts, true), all))
}

/// Whether these steps run every test file of the suite, but for those in folders named with a word of `aside`.
fn covers(goal: Goal<'_>, tests: &[TestStep], aside: &str) -> bool {
    let whole = Vec::from_iter(tests.iter().filter(|test| !test.is_filtered));
    if whole.is_empty() || whole.iter().any(|test| test.places.is_empty()) {
        return !whole.is_empty();
    }
    let is_own = |path: &&Path| {
        let home = goal.homes.iter().filter(|home| path.starts_with(home)).max();
        let inner =
            path.strip_prefix(goal.dir).map(|it| it.with_file_name("").to_string_lossy().into_owned());
        home.is_none_or(|home| home == goal.dir || !home.starts_with(goal.dir))
            && inner.is_ok_and(|it| !mentions(&it, aside) && !mentions(&it, "docs scripts tools"))
    };
    let files = ending(&goal.tree.project.files, "").filter(|path| Language::of(path) == goal.language);
    let mut files = files.filter(|path| is_named_as_test(path)).filter(is_own);
    // Rust's tests may be in any file.
    goal.language != Some(Language::RUST)
        && files.all(|path| whole.iter().any(|test| test.places.iter().any(|place| path.starts_with(place))))
}
