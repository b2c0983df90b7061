//! What Rust and Go share: their tests are programs, which we can build with probes or with mutants, and start again.

mod readers;
mod shared_build;
mod watch;
mod worker;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

pub(super) use self::worker::serve;
use super::contract::Run;
use super::report::Report;
use super::steps::{self, Action, Call, Observed, Tool};
use crate::lang::{Channel, Source, Visit};
use crate::process::{Finished, Launch, Launcher};
use crate::store;
use crate::test_id::TestId;

pub(super) struct Toolchain {
    pub(super) tool: Tool,
    /// Deals with one call. With a recorder, it starts the test programs through the launcher.
    pub(super) take: fn(&mut Run<'_>, &Call<'_>, Option<&mut Recorder<'_>>) -> Result<Action>,
}

/// A test program that a step started.
pub(super) trait TestProgram {
    /// `None` for a test that is only compiled.
    fn launch(&self) -> Option<&Launch>;

    /// Whether this test is one of its own, if there is such a test at all.
    fn holds(&self, id: &TestId) -> bool;

    /// The words that run only these of its tests; `None` if it can only be run whole.
    fn narrowed(&self, tests: &[&TestId]) -> Option<Vec<String>>;

    fn report(&self, run: &Run<'_>, finished: &Finished) -> Report;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The tests run as usual.
    Watch,
    /// Only the compiler's errors are wanted.
    Compile,
    /// The programs are built and noted, and none runs.
    Collect,
}

/// What a step is told, and tells us, beside its report.
pub(super) struct Recorder<'r> {
    pub(super) purpose: Purpose,
    pub(super) launcher: Launcher,
    /// The files that have probes. A file's number is its place here.
    pub(super) sources: &'r [Source],
    /// The folders of the files that hold mutants.
    pub(super) folders: BTreeSet<PathBuf>,
    pub(super) programs: Vec<Box<dyn TestProgram>>,
    /// The files, starts and ends of the code that every step so far has left out of its build.
    unbuilt: Option<BTreeSet<(usize, usize, usize)>>,
    log: PathBuf,
    choice: PathBuf,
}

impl<'r> Recorder<'r> {
    fn new(run: &Run<'_>, purpose: Purpose, sources: &'r [Source]) -> Result<Self> {
        let launcher = Launcher::install(run.scratch.join("launcher"))?;
        let (log, choice) = (launcher.log(), launcher.home().join("choice"));
        fs_err::write(&choice, "")?;
        let (folders, programs) = Default::default();
        Ok(Self { purpose, launcher, sources, folders, programs, unbuilt: None, log, choice })
    }

    fn channel(&self, file: usize) -> Channel<'_> {
        Channel { file, log: &self.log, choice: &self.choice }
    }

    pub(super) fn visits(&self) -> Vec<Visit> {
        let log = std::fs::read(&self.log).unwrap_or_default();
        log.as_chunks().0.iter().copied().map(Visit::read).collect()
    }

    fn clear_log(&self) -> Result<()> {
        Ok(fs_err::write(&self.log, "")?)
    }

    /// Says which code a step did not build, by the numbers of the files.
    pub(super) fn leave_out(&mut self, code: impl IntoIterator<Item = (usize, std::ops::Range<usize>)>) {
        let own = BTreeSet::from_iter(code.into_iter().map(|(file, range)| (file, range.start, range.end)));
        self.unbuilt = Some(self.unbuilt.as_ref().map_or(own.clone(), |earlier| earlier & &own));
    }
}

impl Drop for Recorder<'_> {
    /// The programs that the launcher kept are large.
    fn drop(&mut self) {
        let _ = store::remove(self.launcher.home());
    }
}

/// Runs the project's command, and records the reach of the files that the run watches.
pub(super) fn observe(run: &mut Run<'_>, command: &str, toolchain: &Toolchain) -> Result<Observed> {
    match run.watched.is_empty() {
        true => {
            steps::observe(run, command, &toolchain.tool, &mut |run, call| (toolchain.take)(run, call, None))
        }
        false => watch::observe(run, command, toolchain),
    }
}
