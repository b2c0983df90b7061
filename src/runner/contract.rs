//! What a runner is, and what it is given. These types refer to each other, so they share a file.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use super::manifest;
use super::output::ErrorScanner;
use super::project::Project;
use super::reach::Reach;
use super::report::{Report, RunProblem};
use super::shell::Environment;
use super::worker::{Assignment, Session};
use crate::config::{self, SuiteSettings};
use crate::git::Files;
use crate::lang::{Language, is_feature};
use crate::process::Exit;
use crate::test_id::{Selection, SourceTest};

const DEFAULT_TIMEOUT: u64 = 1800;

pub(crate) struct Runner {
    /// As the `runner` setting spells it.
    pub(super) name: &'static str,
    pub(super) platform: &'static Platform,
    /// Matches shell text that starts it.
    pub(super) call: LazyLock<Regex>,
    /// What tells it from the other runners of its platform, in a project that names no command.
    pub(super) signs: &'static [Sign],
    pub(super) run: fn(&mut Run<'_>) -> Result<Report>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    /// The project depends on this package.
    Dependency(&'static str),
    /// Its tests import this module.
    Import(&'static str),
}

/// What the runners for one kind of project share.
pub(super) struct Platform {
    pub(super) language: Option<Language>,
    pub(super) capabilities: Capabilities,
    /// The name of the file without which such a project cannot run.
    pub(super) manifest: &'static str,
    /// Finds the suites of such projects.
    pub(super) detect: fn(&Project<'_>, Runners) -> Result<Vec<Suite>>,
    /// The programs that every run uses.
    pub(super) programs: &'static [&'static str],
    /// Lists the other files of the toolchain, given the checkout and the suite's folder.
    pub(super) installed: fn(&Path, &Path) -> Vec<PathBuf>,
    pub(super) serve: Option<Serve>,
}

/// Starts a worker and holds the session with it. A suite that can have none gets no session.
pub(crate) type Serve = fn(&mut Run<'_>, Assignment<'_>, Session<'_>) -> Result<()>;

/// What the engine and the gates may ask of a runner.
#[derive(Clone, Copy)]
pub(crate) struct Capabilities {
    /// The names in its reports can be linked to the tests in the source.
    pub(crate) names_tests: bool,
    /// It runs a file's tests in the order of the source, so shuffling them means rewriting the file.
    pub(crate) follows_source_order: bool,
    /// It builds a test program for each crate, so nothing fails to load.
    pub(crate) builds_crates: bool,
    /// Its tests run in Python, with the project's virtual environment.
    pub(crate) uses_python: bool,
    /// It records the reach of the files of its language that a run watches.
    pub(crate) shows_reach: bool,
    /// It can be told which Gherkin scenarios to run.
    pub(super) selects_scenarios: bool,
}

impl Capabilities {
    pub(super) const NONE: Self = Self {
        names_tests: false,
        follows_source_order: false,
        builds_crates: false,
        uses_python: false,
        shows_reach: false,
        selects_scenarios: false,
    };
}

impl Runner {
    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn language(&self) -> Option<Language> {
        self.platform.language
    }

    pub(crate) fn capabilities(&self) -> Capabilities {
        self.platform.capabilities
    }

    /// Lists the files whose change may change a result with no change to the tree, such as a compiler.
    pub(crate) fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        let programs = self.platform.programs.iter().chain([&self.name]).flat_map(which::which);
        programs.chain((self.platform.installed)(checkout, dir)).collect()
    }

    pub(crate) fn serve(&self) -> Option<Serve> {
        self.platform.serve
    }

    /// Runs the tests. If none could run and a manifest does not parse, that is the run's problem.
    pub(super) fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let has_scenarios = run.selected().is_some_and(|all| all.iter().any(|it| is_feature(&it.path)));
        let wanted = run.selection;
        let is_widened = has_scenarios && !self.capabilities().selects_scenarios;
        run.selection = if is_widened { &Selection::All } else { wanted };
        let mut report = (self.run)(run)?;
        (run.selection, report.is_whole) = (wanted, report.is_whole || is_widened);
        let could_not_run =
            !report.has_verdicts() && (report.problem.is_some() || report.failures().count() > 0);
        let is_suspect = |name: &str| name == self.platform.manifest;
        if could_not_run
            && let Some(error) = manifest::first_error(run.files, run.root, run.suite.dir(), is_suspect)
        {
            return Ok(Report::with_problem(RunProblem::BuildFailed(error.into())));
        }
        Ok(report)
    }
}

/// The runners to choose from.
#[derive(Clone, Copy)]
pub(super) struct Runners {
    pub(super) all: &'static [&'static Runner],
    /// It stands in for any command that we do not know.
    pub(super) plain: &'static Runner,
}

impl Runners {
    pub(super) fn started_by(self, command: &str) -> Vec<&'static Runner> {
        let code =
            Vec::from_iter(command.lines().filter(|line| !line.trim_start().starts_with('#'))).join("\n");
        self.all.iter().copied().filter(|runner| runner.call.is_match(&code)).collect()
    }

    pub(super) fn named(self, name: &str) -> Option<&'static Runner> {
        self.all.iter().copied().find(|runner| runner.name == name)
    }

    /// Finds the first runner for this language that has a sign which the project shows.
    pub(super) fn showing(
        self,
        language: Language,
        is_shown: impl Fn(Sign) -> bool,
    ) -> Option<&'static Runner> {
        let mut runners = self.all.iter().copied().filter(|runner| runner.language() == Some(language));
        runners.find(|runner| runner.signs.iter().copied().any(&is_shown))
    }
}

#[derive(Clone)]
pub(crate) struct Suite {
    pub(crate) runner: &'static Runner,
    pub(crate) settings: SuiteSettings,
    pub(super) start: Start,
    /// We found the command among the project's files, where it may have been written for another machine.
    pub(super) is_detected: bool,
    /// The command starts a runner more than once.
    pub(super) has_several_steps: bool,
    pub(super) other_tests: Option<OtherTests>,
}

/// The test steps that a project states beside its runner's, such as a plain script.
#[derive(Clone)]
pub(super) struct OtherTests {
    /// Their files, or the commands of those that have none.
    pub(super) name: String,
    pub(super) command: String,
    /// They are CI's, and may need a program that no developer has.
    pub(super) is_from_ci: bool,
}

/// How we know that a suite's command starts its runner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// The command or the settings say so.
    Stated,
    /// A script that the command runs says so.
    Wrapped,
    /// The project uses that runner somewhere.
    Guessed,
}

impl Suite {
    /// For tests that script a suite's results.
    #[cfg(test)]
    pub(crate) fn of(runner: &'static Runner) -> Self {
        Self::new(runner, Path::new(""), None)
    }

    pub(super) fn new(runner: &'static Runner, dir: &Path, command: Option<String>) -> Self {
        let settings = SuiteSettings { dir: dir.to_owned(), command, ..SuiteSettings::default() };
        Self {
            runner,
            settings,
            start: Start::Stated,
            is_detected: false,
            has_several_steps: false,
            other_tests: None,
        }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.settings.dir
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout.map_or(DEFAULT_TIMEOUT, u64::from))
    }

    /// A limit long enough for a cold build, however short the tests' own limit is.
    pub(crate) fn build_timeout(&self) -> Duration {
        self.timeout().max(Duration::from_secs(2 * DEFAULT_TIMEOUT))
    }

    pub(crate) fn may_hold(&self, test: &SourceTest) -> bool {
        let language = self.runner.language();
        // A Go package or a JUnit class is no file, and has no language of its own. Any runner may run scenarios.
        let fits = language.is_none()
            || is_feature(&test.path)
            || Language::of(&test.path).is_none_or(|it| Some(it) == language);
        fits && (test.path.starts_with(self.dir()) || language.is_none())
    }

    /// Those of `paths` whose reach its runner can show.
    pub(crate) fn watchable(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let can_show = self.runner.capabilities().shows_reach;
        paths
            .iter()
            .filter(|path| can_show && Language::of(path) == self.runner.language())
            .cloned()
            .collect()
    }

    /// How to make its command report each test.
    pub(crate) fn way_to_a_report(&self) -> &'static str {
        const WAYS: [(&str, &str); 5] = [
            ("dotnet", "add the JunitXml.TestLogger package, and `--logger junit`"),
            ("phpunit", "add `--log-junit report.xml`"),
            ("ctest", "add `--output-junit report.xml`"),
            ("mix", "add the junit_formatter package"),
            ("swift", "add `--parallel --xunit-output report.xml`"),
        ];
        let command = self.settings.command.as_deref().unwrap_or_default();
        let known = WAYS.iter().find(|(program, _)| crate::lang::has_word(command, program));
        known.map_or("have the command print TAP, or write JUnit XML anywhere in the project", |(_, way)| way)
    }

    /// Whether it runs the tests of the team's QA role.
    pub(crate) fn is_qas(&self) -> bool {
        config::QA_SCRIPT.rsplit_once('/').is_some_and(|(folder, _)| self.identity().contains(folder))
    }

    /// Tells this suite from the others of its repository, in any tree.
    pub(crate) fn identity(&self) -> String {
        serde_json::json!([self.runner.name(), self.dir().to_string_lossy(), self.settings.command])
            .to_string()
    }
}

impl std::fmt::Display for Suite {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.runner.name())?;
        if self.dir() != Path::new("") {
            write!(out, " in {}", self.dir().display())?;
        }
        Ok(())
    }
}

/// How a trial departs from the project's own way of running its tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RunOptions {
    /// One failure is all that is wanted.
    pub(crate) stops_early: bool,
    /// In bytes. Tests that use more have timed out.
    pub(crate) memory: Option<u64>,
    /// Tests that keep a processor busy for longer have timed out.
    pub(crate) busy: Option<Duration>,
    pub(crate) shuffle: Option<Shuffle>,
    /// Code that can run without its types is run in spite of errors in them.
    pub(crate) skips_types: bool,
    /// Scenarios are only matched with their steps, where the runner can do that without running them.
    pub(crate) only_collects: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Shuffle {
    pub(crate) seed: u64,
    /// With an order and its reverse, each test has run before and after each other.
    pub(crate) is_reversed: bool,
}

impl Shuffle {
    /// The seed for a runner that makes its own order, and cannot reverse it.
    pub(super) fn own_seed(self) -> u64 {
        (self.seed.wrapping_mul(2) + u64::from(self.is_reversed)) % (1 << 63)
    }
}

/// What a runner is given: a prepared sandbox, and what to run in it.
pub(crate) struct Run<'a> {
    pub(crate) options: RunOptions,
    pub(crate) peak_memory: u64,
    /// If set, it gets how each test command ended and what it printed.
    pub(crate) transcript: Option<Vec<(Exit, String)>>,
    pub(crate) suite: &'a Suite,
    pub(crate) selection: &'a Selection,
    /// The files whose reach is wanted, all in the runner's language.
    pub(crate) watched: &'a [PathBuf],
    pub(crate) reach: Reach,
    pub(crate) files: &'a Files,
    /// The top of the sandbox's files.
    pub(crate) root: &'a Path,
    pub(crate) checkout: &'a Path,
    /// All the repository's worktrees, whose code no test may load.
    pub(crate) checkouts: &'a [PathBuf],
    /// An empty folder outside the tree, for reports and helpers.
    pub(crate) scratch: &'a Path,
    pub(crate) environment: Environment,
    /// For the tests, over all the commands that a runner needs.
    pub(crate) timeout: Duration,
    pub(crate) build_timeout: Duration,
    /// How long the tests have taken so far.
    pub(crate) spent: Duration,
    pub(crate) error_scanner: ErrorScanner,
    pub(crate) is_production: &'a dyn Fn(&Path) -> bool,
    pub(crate) untracked: &'a dyn Fn() -> Result<Vec<PathBuf>>,
}
