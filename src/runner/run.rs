//! What a runner can do in its sandbox: start commands, exchange files with helpers, and check a report.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::contract::{Run, RunOptions};
use super::output::{self, last_lines};
use super::report::{Report, RunProblem};
use crate::lang::Source;
use crate::process::{Conversation, Exit, Finished, Limits};
use crate::test_id::{Selection, SourceTest};
use crate::{bom, secret};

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
        let RunOptions { memory, busy, .. } = self.options;
        let limits = Limits { time: self.timeout.saturating_sub(self.spent), memory, busy };
        let finished = self.environment.shell(&self.dir(), command, limits, &mut |bytes| {
            self.error_scanner.see(bytes);
            watch(bytes);
        })?;
        self.spent += started.elapsed();
        self.peak_memory = self.peak_memory.max(finished.peak_memory);
        self.transcript.iter_mut().for_each(|all| all.push((finished.exit, finished.output.clone())));
        Ok(finished)
    }

    /// Runs a build, which is timed apart from the tests.
    pub(crate) fn build(&self, command: &str) -> Result<Finished> {
        secret::learn_from_checkout(self.checkout);
        self.environment.shell(&self.dir(), command, self.build_timeout, &mut |_| {})
    }

    /// Starts a command that stays, and whose helper finds the pipes of the conversation in the scratch folder.
    pub(super) fn converse(&self, command: &str) -> Result<Conversation> {
        secret::learn_from_checkout(self.checkout);
        Conversation::start(self.environment.command(&self.dir(), command), self.scratch)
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

    /// Reads a file in the sandbox. One that cannot be read is empty.
    pub(super) fn read(&self, path: impl AsRef<Path>) -> String {
        bom::decode(&std::fs::read(self.root.join(path)).unwrap_or_default())
    }

    /// Parses a file in the sandbox, as it is now.
    pub(super) fn source(&self, path: &Path) -> Option<Source> {
        Source::parse(path, std::fs::read(self.root.join(path)).ok()?)
    }

    /// Whether the tree has a regular file here, which can be rewritten without following a link.
    pub(super) fn has_file(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|entry| entry.is_file())
    }

    pub(super) fn write_helper(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs_err::write(&path, text)?;
        Ok(path)
    }

    /// Reads the lines of JSON that our helpers left in a scratch file. A killed one leaves half a line.
    pub(super) fn records<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let text = self.read(self.scratch.join(name));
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

    /// Checks a report against the exit status, since a pass counts only where the two agree.
    pub(super) fn reconcile(&self, mut report: Report, finished: &Finished) -> Report {
        let (has_failures, output) = (report.failures().next().is_some(), &finished.output);
        let problem = match finished.exit {
            Exit::TimedOut => RunProblem::TimedOut(self.timeout.as_secs()),
            Exit::Code(0) if has_failures => {
                RunProblem::StatusDisagrees("exited with 0, though tests failed".into())
            }
            Exit::Code(0) => return report,
            _ if has_failures || report.results.is_empty() && output::found_no_tests(output) => {
                return report;
            }
            _ if report.results.is_empty() => RunProblem::BuildFailed(last_lines(output)),
            _ => RunProblem::FailedOutsideTests(last_lines(output)),
        };
        report.problem.get_or_insert(problem);
        report
    }

    /// Explains a run that never reached the runner, or whose runner never reported.
    pub(super) fn without_report(&self, finished: &Finished) -> Report {
        let detail = last_lines(&finished.output);
        Report::with_problem(match finished.exit {
            Exit::TimedOut => RunProblem::TimedOut(self.timeout.as_secs()),
            _ if output::lacks_program(finished) => RunProblem::NotInstalled(detail),
            _ => RunProblem::NoReport(detail),
        })
    }
}
