//! What a runner is given: a prepared sandbox, and a way to start commands in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{Report, RunProblem, Suite, console, last_lines};
use crate::git::Files;
use crate::process::{self, Exit, Finished, Limits};
use crate::secret;
use crate::test_id::{Selection, SourceTest};

/// All of a test's variables.
#[derive(Clone, Default)]
pub(crate) struct Environment(pub(crate) BTreeMap<OsString, OsString>);

impl Environment {
    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub(crate) fn prepend(&mut self, name: &str, value: impl Into<OsString>, separator: &str) {
        let mut value = value.into();
        if let Some(old) = self.get(name).filter(|old| !old.is_empty()) {
            value.extend([OsStr::new(separator), old]);
        }
        self.set(name, value);
    }

    /// Runs shell text in `folder`.
    pub(crate) fn shell(
        &self,
        folder: &Path,
        text: &str,
        limits: impl Into<Limits>,
        watch: &mut dyn FnMut(&[u8]),
    ) -> Result<Finished> {
        secret::learn_from_command(text);
        let mut command = process::command("/bin/sh");
        command.arg("-c").arg(text).current_dir(folder).env_clear().envs(&self.0).env("PWD", folder);
        process::supervise(command, limits, watch)
    }
}

/// How a trial departs from the project's own way of running its tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RunOptions {
    /// One failure is all that is wanted.
    pub(crate) stops_early: bool,
    /// In bytes. Tests that use more have timed out.
    pub(crate) memory: Option<u64>,
    pub(crate) shuffle: Option<Shuffle>,
    pub(crate) scope: CargoScope,
}

/// How much of a whole Cargo suite is wanted, once it is built. Other runners run it all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CargoScope {
    #[default]
    Everything,
    AllButDoctests,
    Doctests,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Shuffle {
    pub(crate) seed: u64,
    /// With an order and its reverse, each test has run before and after each other.
    pub(crate) is_reversed: bool,
}

pub(crate) struct Run<'a> {
    pub(crate) options: RunOptions,
    pub(crate) peak_memory: u64,
    /// If set, it gets how each test command ended and what it printed.
    pub(crate) transcript: Option<Vec<(Exit, String)>>,
    pub(crate) suite: &'a Suite,
    pub(crate) selection: &'a Selection,
    pub(crate) files: &'a Files,
    /// The top of the sandbox's files.
    pub(crate) root: &'a Path,
    pub(crate) checkout: &'a Path,
    /// An empty folder outside the tree, for reports and helpers.
    pub(crate) scratch: &'a Path,
    pub(crate) environment: Environment,
    /// For the tests, over all the commands that a runner needs.
    pub(crate) timeout: Duration,
    pub(crate) build_timeout: Duration,
    /// How long the tests have taken so far.
    pub(crate) spent: Duration,
    pub(crate) error_scanner: console::ErrorScanner,
    pub(crate) is_production: &'a dyn Fn(&Path) -> bool,
    pub(crate) untracked: &'a dyn Fn() -> Result<Vec<PathBuf>>,
}

impl Run<'_> {
    pub(crate) fn dir(&self) -> PathBuf {
        self.root.join(&self.suite.settings.dir).components().collect()
    }

    pub(crate) fn test(&mut self, command: &str) -> Result<Finished> {
        self.test_watched(command, &mut |_| {})
    }

    pub(super) fn test_watched(&mut self, command: &str, watch: &mut dyn FnMut(&[u8])) -> Result<Finished> {
        secret::learn_from_checkout(self.checkout);
        let started = Instant::now();
        let limits = Limits { time: self.timeout.saturating_sub(self.spent), memory: self.options.memory };
        let finished = self.environment.shell(&self.dir(), command, limits, &mut |bytes| {
            self.error_scanner.see(bytes);
            watch(bytes);
        })?;
        self.spent += started.elapsed();
        self.peak_memory = self.peak_memory.max(finished.peak_memory);
        self.transcript.iter_mut().for_each(|all| all.push((finished.exit, finished.output.clone())));
        Ok(finished)
    }

    /// Builds are timed apart from tests.
    pub(crate) fn build(&self, command: &str) -> Result<Finished> {
        secret::learn_from_checkout(self.checkout);
        self.environment.shell(&self.dir(), command, self.build_timeout, &mut |_| {})
    }

    pub(super) fn command_or(&self, default: &str) -> String {
        self.suite.settings.command.as_deref().unwrap_or(default).trim().to_owned()
    }

    pub(super) fn selected(&self) -> Option<&[SourceTest]> {
        match self.selection {
            Selection::All => None,
            Selection::Only(tests) => Some(tests),
        }
    }

    pub(crate) fn finds(&self, program: &str) -> bool {
        which::which_in(program, self.environment.get("PATH"), self.dir()).is_ok()
    }

    /// A path from a report as a path in the tree; `None` if it is outside or a dependency's.
    pub(crate) fn in_tree(&self, reported: &str) -> Option<PathBuf> {
        let clean = path_clean::clean(self.dir().join(reported));
        let path = clean.strip_prefix(self.root).ok()?;
        let is_dependency = path.iter().any(|name| name == "node_modules" || name == "site-packages");
        (!is_dependency).then(|| path.to_owned())
    }

    /// The unit for a file or folder that a report names.
    pub(super) fn unit(&self, reported: &str) -> String {
        match self.in_tree(reported) {
            Some(path) if path.as_os_str().is_empty() => ".".to_owned(),
            Some(path) => path.to_string_lossy().into_owned(),
            None => reported.to_owned(),
        }
    }

    pub(super) fn write_helper(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs_err::write(&path, text)?;
        Ok(path)
    }

    /// The lines of JSON that our helpers left in a scratch file. A killed one leaves half a line.
    pub(super) fn records<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let bytes = std::fs::read(self.scratch.join(name)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Adds where the run's Python and Node processes said that their code came from.
    pub(super) fn with_provenance(&self, mut report: Report) -> Report {
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        struct Seen {
            foreign: Vec<String>,
            stale: Vec<String>,
            inputs: Vec<String>,
        }
        for seen in self.records::<Seen>("provenance.jsonl") {
            report.problem = seen.foreign.into_iter().next().map(RunProblem::ForeignCode).or(report.problem);
            report.stale.extend(seen.stale);
            report.inputs.extend(seen.inputs);
        }
        for list in [&mut report.stale, &mut report.inputs] {
            list.sort();
            list.dedup();
        }
        report
    }

    /// For a run that never reached the runner, or whose runner never reported.
    pub(super) fn without_report(&self, finished: &Finished) -> Report {
        let detail = last_lines(&finished.output);
        Report::with_problem(match finished.exit {
            Exit::TimedOut => RunProblem::TimedOut(self.timeout.as_secs()),
            _ if console::lacks_program(finished) => RunProblem::NotInstalled(detail),
            _ => RunProblem::NoReport(detail),
        })
    }
}

/// Text as one word of a shell command.
pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let text = word.as_ref().to_string_lossy().replace('\0', "");
    shlex::try_quote(&text).map(Into::into).unwrap_or_default()
}

/// Shell text with `{file}` replaced, whether or not its author put it in quotes.
pub(crate) fn with_files(command: &str, files: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
    command.replace("\"{file}\"", "{file}").replace("'{file}'", "{file}").replace("{file}", &join(files))
}

pub(super) fn join(words: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// A command that is one call of a known program, so that we can add to its arguments.
pub(super) struct Direct {
    /// Shell text up to and including the program and its subcommand.
    pub(super) start: String,
    pub(super) arguments: Vec<String>,
}

impl Direct {
    /// Reads `A=1 cargo +nightly test --all` for the program `cargo` and the subcommand `test`.
    pub(super) fn parse(command: &str, program: &str, subcommand: &str) -> Option<Self> {
        if command.contains(['&', '|', ';', '<', '>', '$', '`', '\n', '*', '~']) {
            return None;
        }
        let words = shlex::split(command)?;
        let at = words.iter().position(|word| !word.contains('='))?;
        let end = at + words[at..].iter().take(3).position(|word| word == subcommand)? + 1;
        let assignments = words[..at].iter().filter_map(|word| word.split_once('='));
        let assignments: String =
            assignments.map(|(name, value)| format!("{name}={} ", quote(value))).collect();
        Path::new(&words[at])
            .ends_with(program)
            .then(|| Self { start: assignments + &join(&words[at..end]), arguments: words[end..].to_vec() })
    }
}
