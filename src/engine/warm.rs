//! Trials in a worker, which keeps the sandbox to itself for a whole session.

use anyhow::Result;

use super::tidy::Inventory;
use super::{Conditions, Engine, Reuse, SuiteRun, Trial, TrialRequest};
use crate::process::Limits;
use crate::runner::{Assignment, Report, RunOptions, Worker};
use crate::test_id::TestId;

pub(crate) struct WarmRunner<'w> {
    pub(crate) worker: &'w mut dyn Worker,
    pub(crate) progress: &'w dyn Fn(&str),
    request: TrialRequest<'w>,
    /// `None` once an attempt has changed a file that cannot be put back.
    inventory: Option<Inventory<'w>>,
}

impl WarmRunner<'_> {
    /// See [`Worker::attempt`]. No attempt meets the files that an earlier one wrote in the tree.
    pub(crate) fn attempt(
        &mut self,
        mutant: Option<usize>,
        tests: &[&TestId],
        limits: Limits,
    ) -> Result<Option<SuiteRun>> {
        let report = self.tidily(|worker| worker.attempt(mutant, tests, limits))?.flatten();
        let failures = report.as_ref().map(|it| (it.failures().count(), &it.problem));
        tracing::info!("a worker tried mutant {mutant:?} on {} tests; failures: {failures:?}", tests.len());
        Ok(report.map(|report| SuiteRun::new(self.request, Trial { report, ..Trial::default() })))
    }

    /// Does `work`, and puts the files back. `None` if they are no longer as they were at the start.
    pub(crate) fn tidily<T>(&mut self, work: impl FnOnce(&mut dyn Worker) -> Result<T>) -> Result<Option<T>> {
        let Some(inventory) = &mut self.inventory else { return Ok(None) };
        let result = work(self.worker)?;
        if !inventory.restore() {
            self.inventory = None;
        }
        Ok(Some(result))
    }
}

impl Engine<'_> {
    /// Holds a session with a worker for the suite and the tree of `whole`, if that can have one.
    pub(crate) fn with_worker(
        &mut self,
        whole: &SuiteRun,
        assignment: Assignment<'_>,
        session: &mut dyn FnMut(&mut WarmRunner<'_>) -> Result<()>,
    ) -> Result<()> {
        let (suite, tree, needs) = (&whole.suite, whole.tree, self.needs(&whole.suite));
        // A build would have to run again for each mutant.
        let is_built = suite.settings.build.is_some() || !needs.builds.is_empty();
        let Some(serve) = suite.runner.serve().filter(|_| !is_built) else { return Ok(()) };
        let options = RunOptions { stops_early: true, ..RunOptions::default() };
        let conditions = Conditions::new("as a worker", Reuse::Never).with(options);
        let request = TrialRequest { suite, tree, selection: &whole.selection, conditions };
        let (repo, progress) = (self.repo, self.progress);
        let mutated = Vec::from_iter(assignment.mutants.iter().map(|mutant| mutant.path()));
        let work = self.work(request, &needs, &mut |run| {
            let (root, files) = (run.root, run.files);
            serve(run, assignment, &mut |worker| {
                let inventory = Some(Inventory::take(repo, root, files, &mutated));
                session(&mut WarmRunner { worker, progress, request, inventory })
            })?;
            Ok(Report::default())
        });
        work.map(drop)
    }
}
