//! Python's unittest, and runners built on its text runner, such as Django's.

use std::path::Path;

use anyhow::Result;

use super::{PYTHON, interpreter, run_recorded, worker};
use crate::lang::Language;
use crate::runner::contract::{Platform, Run, Runner, Sign};
use crate::runner::report::Report;
use crate::runner::shell::quote;

pub(in crate::runner) static UNITTEST: Runner = Runner {
    name: "unittest",
    platform: &Platform {
        serve: Some(|run, mutants, session| worker::serve(run, |run| command(run), mutants, session)),
        ..PYTHON
    },
    call: crate::pattern!(r"-m\s*unittest\b|\b(manage\.py|django-admin|-m\s*django)\s+test\b"),
    signs: &[Sign::Import("unittest")],
    run,
};

fn command(run: &Run<'_>) -> String {
    run.command_or(&format!("{} {}", interpreter(run), arguments(run)))
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    let command = command(run);
    Ok(run_recorded(run, &command)?.1)
}

/// Chooses the interpreter's arguments. Discovery enters packages only, so a plain `tests` folder has to be named.
fn arguments(run: &Run<'_>) -> String {
    let dir = run.dir();
    if dir.join("manage.py").is_file() {
        return "manage.py test".to_owned();
    }
    let is_test = |path: &&Path| {
        Language::of(path) == Some(Language::PYTHON)
            && path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("test_"))
    };
    let tests = run.files.paths().filter(is_test);
    let folders: Vec<&Path> =
        tests.filter_map(|path| path.strip_prefix(run.suite.dir()).ok()?.parent()).collect();
    let holds_all = |outer: &&Path| folders.iter().all(|it| it.starts_with(outer));
    let mut shared = folders.first().into_iter().flat_map(|first| first.ancestors()).filter(holds_all);
    let plain = shared.find(|folder| !dir.join(folder).join("__init__.py").exists());
    let start = quote(Path::new(".").join(plain.unwrap_or(Path::new(""))));
    let ends_in_test = run.files.paths().any(|path| path.to_string_lossy().ends_with("_test.py"));
    let pattern = quote(if ends_in_test { "*test*.py" } else { "test*.py" });
    format!("-m unittest discover -s {start} -p {pattern}")
}
