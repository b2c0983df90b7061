//! What passes between a toolchain's steps and the code that watches them or serves mutants.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::lang::{Channel, Source, Visit};
use crate::process::{Finished, Launch, Launcher};
use crate::runner::contract::Run;
use crate::runner::report::Report;
use crate::runner::steps::{Action, Call, Tool};
use crate::store;
use crate::test_id::TestId;

pub(in crate::runner) struct Toolchain {
    pub(in crate::runner) tool: Tool,
    /// Deals with one call. With a recorder, it starts the test programs through the launcher.
    pub(in crate::runner) take: fn(&mut Run<'_>, &Call<'_>, Option<&mut Recorder<'_>>) -> Result<Action>,
}

/// A test program that a step started.
pub(in crate::runner) trait TestProgram {
    /// `None` for a test that is only compiled.
    fn launch(&self) -> Option<&Launch>;

    /// Whether this test is one of its own, if there is such a test at all.
    fn holds(&self, id: &TestId) -> bool;

    /// The words that run only these of its tests; `None` if it can only be run whole.
    fn narrowed(&self, tests: &[&TestId]) -> Option<Vec<String>>;

    fn report(&self, run: &Run<'_>, finished: &Finished) -> Report;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::runner) enum Purpose {
    /// The tests run as usual.
    Watch,
    /// Only the compiler's errors are wanted.
    Compile,
    /// The programs are built and noted, and none runs.
    Collect,
}

/// What a step is told, and tells us, beside its report.
pub(in crate::runner) struct Recorder<'r> {
    pub(in crate::runner) purpose: Purpose,
    pub(in crate::runner) launcher: Launcher,
    /// The files that have probes. A file's number is its place here.
    pub(in crate::runner) sources: &'r [Source],
    /// The folders of the files that hold mutants.
    pub(in crate::runner) folders: BTreeSet<PathBuf>,
    pub(in crate::runner) programs: Vec<Box<dyn TestProgram>>,
    /// The order in which the step ran its tests, where that is not the order of their names.
    pub(in crate::runner) order: Vec<TestId>,
    /// The files, starts and ends of the code that every step so far has left out of its build.
    pub(super) unbuilt: Option<BTreeSet<(usize, usize, usize)>>,
    pub(super) log: PathBuf,
    pub(super) choice: PathBuf,
}

impl<'r> Recorder<'r> {
    pub(super) fn new(run: &Run<'_>, purpose: Purpose, sources: &'r [Source]) -> Result<Self> {
        let launcher = Launcher::install(run.scratch.join("launcher"))?;
        let (log, choice) = (launcher.log(), launcher.home().join("choice"));
        fs_err::write(&choice, "")?;
        let (folders, programs, order) = Default::default();
        Ok(Self { purpose, launcher, sources, folders, programs, order, unbuilt: None, log, choice })
    }

    pub(super) fn channel(&self, file: usize) -> Channel<'_> {
        Channel { file, log: &self.log, choice: &self.choice }
    }

    pub(in crate::runner) fn visits(&self) -> Vec<Visit> {
        let log = std::fs::read(&self.log).unwrap_or_default();
        log.as_chunks().0.iter().copied().map(Visit::read).collect()
    }

    pub(super) fn clear_log(&self) -> Result<()> {
        Ok(fs_err::write(&self.log, "")?)
    }

    /// Says which code a step did not build, by the numbers of the files.
    pub(in crate::runner) fn leave_out(
        &mut self,
        code: impl IntoIterator<Item = (usize, std::ops::Range<usize>)>,
    ) {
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
