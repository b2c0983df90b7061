//! Finding the suites of JavaScript packages, each with the command that its project runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::manager::Manager;
use super::role::{FanOut, Role};
use super::steps::{Steps, script_names_in};
use super::tree::{Tree, joined};
use super::workspace::{fits, members};
use crate::lang::Language;
use crate::runner::contract::{Runner, Runners, Sign, Start, Suite};
use crate::runner::project::{Project, ending};
use crate::runner::stated;

/// What people call the script when `test` is missing, dead, or only lints.
const OTHER_NAMES: &str = "test:unit test:ci test:run test:once test-unit test-ci unit tests spec vitest jest mocha test:coverage coverage";

pub(super) fn detect(project: &Project<'_>, runners: Runners) -> Result<Vec<Suite>> {
    let own = runners.all.iter().copied().filter(|it| it.language() == Some(Language::JAVASCRIPT));
    let tree = Tree::new(&project.files, own.collect(), |path| project.read(path).unwrap_or_default());
    let mut dirs = tree.packages();
    if dirs.is_empty() {
        dirs.push(PathBuf::new());
    }
    let mut finder = Finder { project, tree: &tree, runners, suites: Vec::new(), settled: Vec::new() };
    for dir in &dirs {
        if !finder.settled.contains(dir) {
            finder.package(dir)?;
        }
    }
    Ok(finder.suites)
}

/// Finds the command that runs a package's tests, and its steps.
pub(super) fn test_script(tree: &Tree<'_>, dir: &Path) -> Option<(String, Steps)> {
    let usual = script(tree, dir, "test", "");
    if usual.as_ref().is_some_and(|(_, steps)| !is_dead(tree, steps)) {
        return usual;
    }
    let working = |name: &str| {
        script(tree, dir, name, "")
            .filter(|(_, steps)| steps.tests().any(|it| it.role.reports()) && !is_dead(tree, steps))
    };
    let in_ci =
        Vec::from_iter(scripts_in_ci(tree).iter().filter_map(|name| Some(working(name)?.0))).join(" && ");
    let in_ci = (!in_ci.is_empty()).then(|| (in_ci.clone(), Steps::of(tree, dir, &in_ci)));
    in_ci.or_else(|| OTHER_NAMES.split(' ').find_map(working)).or(usual)
}

/// Lists the test scripts that GitHub's workflows call, without those that may need a browser or a server.
fn scripts_in_ci(tree: &Tree<'_>) -> BTreeSet<String> {
    const SPECIAL: &str =
        "e2e integration live browser smoke bench screenshot visual acceptance system functional";
    let texts =
        tree.files.paths().filter(|path| path.starts_with(".github/workflows")).map(|path| tree.text(path));
    let names = texts.flat_map(|text| Vec::from_iter(script_names_in(&text).map(str::to_owned)));
    let is_ordinary = |name: &String| !SPECIAL.split(' ').any(|word| name.contains(word));
    names.filter(|name| matches!(Role::named(name), Role::Check)).filter(is_ordinary).collect()
}

/// Whether a script begins by giving its runner a settings file that is not there, and so can never pass.
fn is_dead(tree: &Tree<'_>, steps: &Steps) -> bool {
    static SETTINGS: LazyLock<Regex> =
        crate::pattern!(r"\s(?:-c|--config)[= ]+([[:word:]./-]+\.[cm]?[jt]s(?:on)?)(?:\s|$)");
    let first = steps.iter().find(|step| !matches!(step.role, Role::LeftOut));
    first.filter(|step| step.role.reports()).is_some_and(|step| {
        let path = SETTINGS.captures(&step.text).map(|found| joined(&step.dir, &found[1]));
        path.is_some_and(|path| !tree.files.contains(&path) && !path.iter().any(|it| it == "node_modules"))
    })
}

/// `None` if the package lacks the script, or if it tests nothing.
fn script(tree: &Tree<'_>, dir: &Path, name: &str, arguments: &str) -> Option<(String, Steps)> {
    tree.script(dir, name)?;
    let command = Manager::of(tree, dir).command(name, arguments);
    let steps = Steps::of(tree, dir, &command);
    let has_tests = steps.tests().next().is_some();
    has_tests.then_some((command, steps))
}

struct Finder<'f, 't> {
    project: &'f Project<'f>,
    tree: &'f Tree<'t>,
    runners: Runners,
    suites: Vec<Suite>,
    /// Packages whose tests the script of an outer one runs, or leaves out.
    settled: Vec<PathBuf>,
}

impl Finder<'_, '_> {
    fn package(&mut self, dir: &Path) -> Result<()> {
        let text = self.project.repo.read_text(self.project.tree, dir.join("package.json"))?;
        if serde_json::from_str::<Value>(text.as_deref().unwrap_or("{}")).is_err() {
            // Its tests must not vanish. This command fails as it would for the user.
            self.suites.push(Suite::new(self.runners.plain, dir, Some("npm test".to_owned())));
            return Ok(());
        }
        let Some((command, steps)) = test_script(self.tree, dir) else {
            if !self.suites.iter().any(|outer| dir.starts_with(outer.dir()))
                && let Some(suite) = self.without_script(dir)?
            {
                self.add(suite);
            }
            return Ok(());
        };
        let handed =
            steps.tests().filter_map(|it| if let Role::Packages(to) = &it.role { Some(to) } else { None });
        let handed = Vec::from_iter(handed);
        let inner = self.handed_suites(&handed);
        let has_own_tasks = handed.iter().any(|to| to.has_own_tasks);
        if !inner.is_empty() && handed.len() == steps.tests().count() && !has_own_tasks {
            // Each package is a suite of its own, so that a change runs only those that it can reach.
            self.settled.extend(members(self.tree, dir));
            self.settled.extend(inner.iter().map(|suite| suite.dir().to_owned()));
            self.suites.extend(inner);
            return Ok(());
        }
        let mut suite = self.suite(dir, command, &steps);
        let inner_runner = inner.iter().map(|it| it.runner).find(|it| it.language().is_some());
        if let Some(runner) = inner_runner.filter(|_| suite.runner.language().is_none()) {
            suite.runner = runner;
        }
        self.settled.extend(inner.iter().map(|suite| suite.dir().to_owned()));
        self.add(suite);
        Ok(())
    }

    fn add(&mut self, suite: Suite) {
        self.settled.extend(self.projects_of(&suite));
        self.suites.push(suite);
    }

    /// Finds the suite of a package that has no script for its tests.
    fn without_script(&self, dir: &Path) -> Result<Option<Suite>> {
        let tests = self.test_files(dir);
        let default = self.runner_by_files(dir, &tests).map(|runner| Suite::new(runner, dir, None));
        if default.is_none() && tests.is_empty() {
            return Ok(None);
        }
        let stated =
            stated::suite(self.project, self.runners, Language::JAVASCRIPT, dir, &self.tree.packages())?;
        // A root may list a runner only for the sake of its packages' scripts.
        let is_idle = |suite: &Suite| {
            tests.is_empty()
                && members(self.tree, dir).iter().any(|it| test_script(self.tree, it).is_some())
                && self.projects_of(suite).is_empty()
        };
        Ok(stated.or(default.filter(|suite| !is_idle(suite))))
    }

    fn suite(&self, dir: &Path, command: String, steps: &Steps) -> Suite {
        match steps.iter().find_map(|it| if let Role::Runner(runner) = it.role { Some(runner) } else { None })
        {
            Some(runner) => Suite::new(runner, dir, Some(command)),
            // A script that we cannot read most likely starts the runner that the project depends on or imports.
            None => {
                let used = self.listed_runner(dir).or_else(|| self.imported_runner(&self.test_files(dir)));
                let runner = used.unwrap_or(self.runners.plain);
                Suite { start: Start::Guessed, ..Suite::new(runner, dir, Some(command)) }
            }
        }
    }

    /// Makes a suite of each package in which these commands run a test script.
    fn handed_suites(&self, handed: &[&FanOut]) -> Vec<Suite> {
        let mut dirs = Vec::from_iter(handed.iter().flat_map(|to| &to.packages));
        dirs.sort();
        dirs.dedup();
        let suite = |dir: &PathBuf| {
            let reaching = handed.iter().filter(|to| to.packages.contains(dir));
            let scripts = reaching
                .flat_map(|to| to.test_tasks().filter_map(|it| script(self.tree, dir, it, &to.arguments)));
            let command = Vec::from_iter(scripts.map(|(command, _)| command)).join(" && ");
            (!command.is_empty())
                .then(|| self.suite(dir, command.clone(), &Steps::of(self.tree, dir, &command)))
        };
        dirs.into_iter().filter_map(suite).collect()
    }

    /// Lists the packages that a root's Jest or Vitest runs as its projects, and that have no other tests.
    fn projects_of(&self, root: &Suite) -> Vec<PathBuf> {
        static LIST: LazyLock<Regex> = crate::pattern!(
            r#"(?:\b(?:projects|workspace)["']?\s*:|defineWorkspace\(|\A|export default)\s*\[([^\]]*)"#
        );
        static QUOTED: LazyLock<Regex> = crate::pattern!(r#"["'`](!?)(?:<rootDir>/)?([^"'`]+)["'`]"#);
        let (dir, runner) = (root.dir(), root.runner.name());
        let is_settings = |path: &&Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let tool = name.split_once('.').map(|it| it.0);
            path.parent() == Some(dir)
                && (tool == Some(runner)
                    || [(Some("vite"), "vitest"), (Some("package"), "jest")].contains(&(tool, runner)))
        };
        let texts =
            Vec::from_iter(self.tree.files.paths().filter(is_settings).map(|path| self.tree.text(path)));
        let lists = texts.iter().flat_map(|text| LIST.captures_iter(text)).filter_map(|found| found.get(1));
        let patterns = Vec::from_iter(lists.flat_map(|list| QUOTED.captures_iter(list.as_str())));
        let is_listed = |package: &Path, sign: &str| {
            patterns.iter().filter(|it| &it[1] == sign).map(|it| joined(dir, &it[2])).any(|path| {
                let is_file = path.file_name().is_some_and(|it| it.to_string_lossy().contains(".config."));
                fits(&path.parent().filter(|_| is_file).unwrap_or(&path).to_string_lossy(), package)
            })
        };
        let is_same = |role: &Role| matches!(role, Role::Runner(it) if it.name() == runner);
        let mut packages = if patterns.is_empty() { Vec::new() } else { self.tree.packages() };
        packages.retain(|package| {
            is_listed(package, "")
                && !is_listed(package, "!")
                && test_script(self.tree, package).is_some_and(|(_, steps)| {
                    steps.iter().all(|step| is_same(&step.role) || matches!(step.role, Role::LeftOut))
                })
        });
        packages
    }

    fn listed_runner(&self, dir: &Path) -> Option<&'static Runner> {
        let manifest = self.tree.manifest(dir);
        let is_listed =
            |name| ["devDependencies", "dependencies"].iter().any(|key| !manifest[key][name].is_null());
        self.runners
            .showing(Language::JAVASCRIPT, |sign| matches!(sign, Sign::Dependency(name) if is_listed(name)))
    }

    /// Lists a few of a package's own test files.
    fn test_files(&self, dir: &Path) -> Vec<&Path> {
        static TEST_FILE: LazyLock<Regex> = crate::pattern!(r"(^|[/._-])(test|spec)s?[/._-].*[jt]sx?$");
        let scripts = ["js", "ts", "tsx"].into_iter().flat_map(|end| ending(&self.project.files, end));
        let is_own =
            |path: &&Path| path.starts_with(dir) && [dir, path].contains(&self.tree.package_around(path));
        Vec::from_iter(scripts.filter(|it| TEST_FILE.is_match(&it.to_string_lossy())).filter(is_own).take(10))
    }

    fn imported_runner(&self, tests: &[&Path]) -> Option<&'static Runner> {
        tests.iter().find_map(|path| {
            let text = self.tree.text(path);
            let is_imported =
                |module| text.split(['"', '\'']).any(|quoted| quoted.split('/').next() == Some(module));
            self.runners.showing(
                Language::JAVASCRIPT,
                |sign| matches!(sign, Sign::Import(module) if is_imported(module)),
            )
        })
    }

    /// Finds the runner of a package with no test script. Bun has one of its own, which needs no dependency.
    fn runner_by_files(&self, dir: &Path, tests: &[&Path]) -> Option<&'static Runner> {
        if Manager::of(self.tree, dir) == Manager::Bun {
            let bun = self.runners.started_by("bun test").pop();
            return self
                .imported_runner(tests)
                .or(self.listed_runner(dir))
                .or(bun.filter(|_| !tests.is_empty()));
        }
        self.listed_runner(dir).or_else(|| self.imported_runner(tests))
    }
}

/// The text of the scripts that a command such as `npm test` runs.
pub(in crate::runner) fn scripts_called_by(
    project: &Project<'_>,
    dir: &Path,
    command: &str,
) -> Result<String> {
    let manifest: Value = serde_json::from_str(&project.read(dir.join("package.json"))?).unwrap_or_default();
    let called = script_names_in(command).filter_map(|name| manifest["scripts"][name].as_str());
    Ok(called.collect::<Vec<_>>().join("\n"))
}
