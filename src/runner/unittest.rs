//! Python's unittest, and runners built on its text runner, such as Django's.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::run::quote;
use super::{Report, Run, Runner, python};
use crate::lang::Language;

pub(super) struct Unittest;

impl Runner for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Python)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, uses_python: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r"-m\s*unittest\b|\bmanage\.py\s+test\b");
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        python::toolchain(checkout, dir)
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        run.write_helper("git_stdd_unittest.py", include_str!("assets/git_stdd_unittest.py"))?;
        run.environment.set("GIT_STDD_UNITTEST", "1");
        let command = run.command_or(&format!("{} {}", python::interpreter(run), arguments(run)));
        Ok(python::run(run, &command)?.1)
    }
}

/// Discovery enters packages only, so a plain `tests` folder has to be named.
fn arguments(run: &Run<'_>) -> String {
    let dir = run.dir();
    if dir.join("manage.py").is_file() {
        return "manage.py test".to_owned();
    }
    let is_test = |path: &&Path| {
        Language::of(path) == Some(Language::Python)
            && path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("test_"))
    };
    let folders: Vec<&Path> = run
        .files
        .paths()
        .filter(is_test)
        .filter_map(|path| path.strip_prefix(run.suite.dir()).ok()?.parent())
        .collect();
    let shared = folders
        .first()
        .and_then(|first| first.ancestors().find(|outer| folders.iter().all(|it| it.starts_with(outer))));
    let plain = shared
        .into_iter()
        .flat_map(Path::ancestors)
        .find(|folder| !dir.join(folder).join("__init__.py").exists());
    let start = quote(Path::new(".").join(plain.unwrap_or(Path::new(""))));
    let ends_in_test = run.files.paths().any(|path| path.to_string_lossy().ends_with("_test.py"));
    format!(
        "-m unittest discover -s {start} -p {}",
        quote(if ends_in_test { "*test*.py" } else { "test*.py" })
    )
}
