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
use crate::runner::shell::quote;
use crate::runner::stated;
use crate::runner::virtualenv::{is_installed, project_environment};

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
    let mut defaults = Vec::new();
    for (dir, tests) in homes {
        defaults.extend(default_suite(
            project,
            runners,
            dir,
            &tests,
            configured.iter().any(|known| known == dir),
        )?);
    }
    let mut suites = with_stated_commands(project, runners, defaults)?;
    suites.extend(behave_suites(project, runners, &suites)?);
    for suite in &mut suites {
        suite.settings.serial = shares_database(project, suite.dir())?;
    }
    Ok(suites)
}

/// Finds a suite for each folder that has feature files and a `steps` folder, unless one of `others` runs behave.
/// Beside other tests it counts only where behave is installed.
fn behave_suites(project: &Project<'_>, runners: Runners, others: &[Suite]) -> Result<Vec<Suite>> {
    let Some(behave) = runners.named("behave") else { return Ok(Vec::new()) };
    let mut bases = Vec::new();
    for path in ending(&project.files, ".py") {
        let Some(base) = path.parent().filter(|it| it.ends_with("steps")).and_then(Path::parent) else {
            continue;
        };
        let has_features = || ending(&project.files, ".feature").any(|it| it.starts_with(base));
        if !bases.contains(&base) && has_features() && project.read(path)?.contains("(context") {
            bases.push(base);
        }
    }
    let runs_behave = |suite: &Suite| {
        suite.runner.name() == behave.name
            || suite.settings.command.as_ref().is_some_and(|it| behave.call.is_match(it))
    };
    let suite = |base: &Path| {
        let dir = project_around(project, base);
        let below = base.strip_prefix(dir).ok().filter(|it| *it != Path::new("features"));
        let command = below.map(|it| format!("behave {}", quote(Path::new(".").join(it))));
        let is_wanted = others.is_empty() || is_installed(project.repo, dir, "behave");
        (is_wanted && !others.iter().any(runs_behave)).then(|| Suite::new(behave, dir, command))
    };
    Ok(bases.into_iter().filter(|it| !it.starts_with(".hats")).filter_map(suite).collect())
}

/// The folder of the project that holds `path`.
fn project_around<'p>(project: &Project<'_>, path: &'p Path) -> &'p Path {
    let is_project = |dir: &&Path| PROJECT_FILES.iter().any(|name| project.files.contains(dir.join(name)));
    path.ancestors().skip(1).find(is_project).unwrap_or(Path::new(""))
}

/// Chooses the runner for a project that states no command.
fn default_suite(
    project: &Project<'_>,
    runners: Runners,
    dir: &Path,
    tests: &[&Path],
    is_configured: bool,
) -> Result<Option<Suite>> {
    let sample = tests.iter().take(if is_configured { 0 } else { 40 });
    let texts: Vec<String> = sample.map(|it| project.read(it)).collect::<Result<_>>()?;
    let holding: Vec<&String> =
        texts.iter().filter(|text| text.contains("def test") || text.contains("load_tests")).collect();
    // A script that happens to be called `test_something.py` makes no suite.
    if !is_configured && holding.is_empty() {
        return Ok(None);
    }
    let uses_django =
        project.files.contains(dir.join("manage.py")) || holding.iter().any(|it| it.contains("django.test"));
    let is_classic = |text: &&String| {
        !text.contains("pytest") && !text.contains("\ndef test") && (uses_django || text.contains("TestCase"))
    };
    // With no settings of its own, pytest can run Django's tests only if a `conftest.py` or a variable sets them up.
    let is_set_up = !uses_django || std::env::var_os("DJANGO_SETTINGS_MODULE").is_some();
    let names_pytest = is_set_up
        && PROJECT_FILES
            .iter()
            .any(|name| project.read(dir.join(name)).is_ok_and(|it| it.contains("pytest")))
        || ending(&project.files, "conftest.py").any(|path| path.starts_with(dir));
    let is_unittest = !is_configured && !names_pytest && holding.iter().all(is_classic);
    let shown = if is_unittest { Sign::Import("unittest") } else { Sign::Dependency("pytest") };
    let command = if is_unittest && uses_django { django_command(project, dir)? } else { None };
    Ok(runners.showing(Language::PYTHON, |sign| sign == shown).map(|runner| Suite::new(runner, dir, command)))
}

/// Starts Django where `dir` has no `manage.py`: with the tests' own settings, or through a `manage.py` further down.
fn django_command(project: &Project<'_>, dir: &Path) -> Result<Option<String>> {
    if project.files.contains(dir.join("manage.py")) {
        return Ok(None);
    }
    let below = |end| ending(&project.files, end).filter_map(|path| path.strip_prefix(dir).ok()?.to_str());
    let own = below(".py").filter(|path| {
        path.contains("test") && path.rsplit('/').next().is_some_and(|it| it.contains("settings"))
    });
    let mut candidates = Vec::from_iter(own);
    candidates.sort_by_key(|path| path.len());
    let manage = below("/manage.py").min_by_key(|path| path.len());
    if manage.is_none() && std::env::var_os("DJANGO_SETTINGS_MODULE").is_some() {
        return Ok(Some("python3 -m django test".to_owned()));
    }
    for path in candidates.into_iter().filter(|_| manage.is_none()) {
        let text = project.read(dir.join(path))?;
        if !text.contains("def test")
            && ["SECRET_KEY", "INSTALLED_APPS", "DATABASES"].iter().any(|it| text.contains(it))
        {
            let module = path.trim_end_matches(".py").trim_start_matches("src/").replace('/', ".");
            return Ok(Some(format!("python3 -m django test --settings {}", quote(module))));
        }
    }
    Ok(manage.map(|path| format!("python3 {} test", quote(path))))
}

fn with_stated_commands(project: &Project<'_>, runners: Runners, defaults: Vec<Suite>) -> Result<Vec<Suite>> {
    let homes = Vec::from_iter(defaults.iter().map(|suite| suite.dir().to_owned()));
    let stated =
        |dir: &Path, homes: &[PathBuf]| stated::suite(project, runners, Language::PYTHON, dir, homes);
    let mut suites = Vec::new();
    for default in defaults {
        // Tests that need no pytest still run where it is stated and not installed.
        let can_run = |found: &Suite| {
            found.runner.name() != "pytest"
                || default.runner.name() == "pytest"
                || is_installed(project.repo, default.dir(), "pytest")
        };
        suites.push(stated(default.dir(), &homes)?.filter(can_run).unwrap_or(default));
    }
    // One command at the top may run the tests of several packages, which share its environment.
    let top = Path::new("");
    let stands_alone = |suite: &Suite| {
        suite.is_detected
            || suite.dir() == top
            || project_environment(&project.repo.root, suite.dir()).is_some_and(|it| it.parent() != Some(top))
    };
    if !suites.is_empty()
        && !suites.iter().any(stands_alone)
        && let Some(whole) = stated::whole_suite(project, runners, Language::PYTHON)?
    {
        return Ok(vec![whole]);
    }
    Ok(suites)
}

/// Whether it is a Django project whose runs would all make the same test database on one server.
fn shares_database(project: &Project<'_>, dir: &Path) -> Result<bool> {
    let mut needs = String::new();
    if project.files.contains(dir.join("manage.py")) {
        let lists = [
            "pyproject.toml",
            "Pipfile",
            "requirements.txt",
            "requirements/base.txt",
            "requirements/local.txt",
        ];
        for path in dir.ancestors().flat_map(|dir| lists.map(|name| dir.join(name))) {
            needs += &project.read(path)?;
        }
    }
    Ok(["psycopg", "mysqlclient"].iter().any(|driver| needs.contains(driver)))
}
