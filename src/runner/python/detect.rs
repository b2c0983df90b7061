//! Finding Python projects, and the runner that each one uses.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::lang::Language;
use crate::runner::contract::{Runners, Sign, Suite};
use crate::runner::manifest::syntax_error;
use crate::runner::project::{Project, ending, folders_with};

const PROJECT_FILES: [&str; 5] = ["pyproject.toml", "setup.py", "setup.cfg", "manage.py", "requirements.txt"];

pub(super) fn detect(project: &Project<'_>, runners: Runners) -> Result<Vec<Suite>> {
    static TEST_FILE: LazyLock<Regex> = crate::pattern!(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$");
    let mut configured = Vec::new();
    for &name in Language::PYTHON.facts().settings_files {
        for dir in folders_with(&project.files, name) {
            let text = project.read(dir.join(name))?;
            // One that does not parse may have lost its settings, and pytest will refuse it.
            if name.contains("pytest")
                || ["[tool.pytest", "[pytest]", "[tool:pytest]"].iter().any(|it| text.contains(it))
                || syntax_error(name, &text).is_some()
            {
                configured.push(dir);
            }
        }
    }
    let projects: Vec<PathBuf> =
        PROJECT_FILES.iter().flat_map(|name| folders_with(&project.files, name)).collect();
    let mut homes: BTreeMap<&Path, Vec<&Path>> =
        configured.iter().map(|dir| (dir.as_path(), Vec::new())).collect();
    let is_test = |path: &&Path| {
        path.as_os_str().as_encoded_bytes().windows(4).any(|it| it == b"test")
            && TEST_FILE.is_match(&path.to_string_lossy())
    };
    for file in ending(&project.files, ".py").filter(is_test) {
        let nearest = |dirs: &[PathBuf]| file.ancestors().find(|dir| dirs.iter().any(|known| known == dir));
        let home = nearest(&configured).or(nearest(&projects)).unwrap_or(Path::new(""));
        homes.entry(home).or_default().push(file);
    }
    let mut suites = Vec::new();
    for (dir, tests) in homes {
        let is_configured = configured.iter().any(|known| known == dir);
        let sample = tests.iter().take(if is_configured { 0 } else { 40 });
        let texts: Vec<String> = sample.map(|it| project.read(it)).collect::<Result<_>>()?;
        let holding: Vec<&String> =
            texts.iter().filter(|text| text.contains("def test") || text.contains("load_tests")).collect();
        // A script that happens to be called `test_something.py` makes no suite.
        if !is_configured && holding.is_empty() {
            continue;
        }
        let is_classic = |text: &&String| {
            !text.contains("pytest") && !text.contains("\ndef test") && text.contains("TestCase")
        };
        let names_pytest = PROJECT_FILES
            .iter()
            .any(|name| project.read(dir.join(name)).is_ok_and(|it| it.contains("pytest")))
            || ending(&project.files, "conftest.py").any(|path| path.starts_with(dir));
        let is_unittest = !is_configured && !names_pytest && holding.iter().all(is_classic);
        let shown = if is_unittest { Sign::Import("unittest") } else { Sign::Dependency("pytest") };
        let runner = runners.showing(Language::PYTHON, |sign| sign == shown);
        suites.extend(runner.map(|runner| Suite::new(runner, dir, None)));
    }
    Ok(suites)
}
