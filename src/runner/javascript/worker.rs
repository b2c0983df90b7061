//! A worker: the project's command, whose runner stops before its first test and then takes requests (`serve.cjs`).
//!
//! The mutated files hold probes while it starts, and never afterwards. So a probe that runs shows a copy that no
//! mutant can reach, such as a build's or one that a global set-up loaded, and its region is left to a cold run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::driver::{self, Mode};
use super::reach::Probed;
use super::role::Role;
use super::steps::{Item, Step, Steps};
use super::tree::Tree;
use super::{helpers, results};
use crate::process::{Conversation, Heard, Limits};
use crate::runner::contract::{Run, Runner};
use crate::runner::report::{Report, RunProblem};
use crate::runner::worker::{Assignment, Session, Worker};
use crate::test_id::TestId;

/// How long the runner has for its global tear-down.
const TIME_TO_END: Duration = Duration::from_secs(30);

struct NodeWorker<'w, 'r> {
    run: &'w mut Run<'r>,
    assignment: Assignment<'w>,
    command: String,
    probed: Probed,
    /// Its test files share one process, and it can run tests in any order.
    is_mocha: bool,
    conversation: Option<Conversation>,
    /// The mutant that is on disk.
    in_place: Option<usize>,
    /// The files that have been written since the last request.
    changed: BTreeSet<&'w Path>,
    /// The time that the last of them was given.
    written: SystemTime,
    /// The regions that have run in a copy.
    copied: BTreeSet<(PathBuf, usize)>,
}

/// `steps` have been prepared for the files that `probed` has.
pub(super) fn serve(
    run: &mut Run<'_>,
    mut steps: Steps,
    tree: &Tree<'_>,
    probed: Probed,
    assignment: Assignment<'_>,
    session: Session<'_>,
) -> Result<()> {
    let Some(runner) = sole_runner(&mut steps) else { return Ok(()) };
    helpers::install_stand_ins(run)?;
    run.environment.set("GIT_STDD_SERVES", "1");
    let mut worker = NodeWorker {
        command: driver::write(run, tree, &steps, Mode::Observed)?,
        run,
        assignment,
        probed,
        is_mocha: runner.name() == "mocha",
        conversation: None,
        in_place: None,
        changed: BTreeSet::new(),
        written: SystemTime::now(),
        copied: BTreeSet::new(),
    };
    worker.start()?;
    if worker.conversation.is_some() {
        session(&mut worker)?;
        worker.put(None)?;
    }
    worker.conversation.map_or(Ok(()), |mut it| it.ask("end", TIME_TO_END.into()).map(drop))
}

/// Finds the one runner that the steps start, and takes out the checks and builds that follow it. There is none if
/// a build comes first, since that may refuse a mutant.
fn sole_runner(steps: &mut Steps) -> Option<&'static Runner> {
    let runner = match Vec::from_iter(steps.iter().filter(|step| step.role.reports()))[..] {
        [step @ Step { role: Role::Runner(runner), .. }] if !driver::may_hold_more(step) => *runner,
        _ => return None,
    };
    let mut is_late = false;
    steps.0.retain(|item| {
        let Item::Step(step) = item else { return true };
        is_late |= step.role.reports();
        !(is_late && matches!(step.role, Role::Check | Role::Build))
    });
    let is_built = steps.iter().any(|step| matches!(step.role, Role::Build));
    (!is_built && runner.serve().is_some()).then_some(runner)
}

impl NodeWorker<'_, '_> {
    /// Leaves no conversation if the runner does not come to take requests.
    fn start(&mut self) -> Result<()> {
        self.conversation = None;
        self.put(None)?;
        self.conversation = self.probed.during(self.run, |run| {
            let mut conversation = run.converse(&self.command)?;
            Ok(matches!(conversation.hear(run.timeout.into())?, Heard::Line(_)).then_some(conversation))
        })?;
        self.changed.extend(self.assignment.mutants.iter().map(|it| it.path()));
        self.copied.extend(self.probed.take_visited(self.run)?);
        Ok(())
    }

    /// Puts a mutant on disk in place of the last one.
    fn put(&mut self, mutant: Option<usize>) -> Result<()> {
        if mutant == self.in_place {
            return Ok(());
        }
        let [old, new] = [self.in_place, mutant].map(|it| Some(self.assignment.mutants[it?]));
        let texts = old.map(|it| (it.path(), it.source.bytes().to_vec())).into_iter();
        for (path, text) in BTreeMap::from_iter(texts.chain(new.map(|it| (it.path(), it.bytes())))) {
            let file = self.run.root.join(path);
            fs_err::write(&file, text)?;
            // Some caches go by the time of a file, which is too coarse to tell two quick writes apart.
            self.written = SystemTime::now().max(self.written + Duration::from_secs(1));
            fs_err::OpenOptions::new().write(true).open(file)?.file().set_modified(self.written)?;
            self.changed.insert(path);
        }
        self.in_place = mutant;
        Ok(())
    }

    fn is_copied(&self, mutant: Option<usize>) -> bool {
        mutant.map(|number| self.assignment.mutants[number]).is_some_and(|mutant| {
            let own = self.assignment.reach.region_at(mutant.path(), &mutant.mutation.range);
            self.copied
                .iter()
                .any(|(path, region)| path == mutant.path() && own.is_none_or(|it| it == *region))
        })
    }

    /// Writes what the next request is about.
    fn describe(&mut self, tests: &[&TestId], repeats: bool) -> Result<()> {
        let absolute = |path: &Path| self.run.root.join(path).to_string_lossy().into_owned();
        let (asked, mut units) = (BTreeSet::from_iter(tests.iter().copied()), BTreeSet::new());
        let files = Vec::from_iter(
            tests.iter().filter(|id| units.insert(&id.unit)).map(|id| absolute(id.unit.as_ref())),
        );
        // A test that was not asked for may be one that always fails.
        let mut watched = self.assignment.reach.tests.iter().map(|(id, _)| id);
        let stops_early = self.is_mocha || watched.all(|id| !units.contains(&id.unit) || asked.contains(id));
        let request = serde_json::json!({
            "files": files,
            "tests": Vec::from_iter(tests.iter().filter(|_| self.is_mocha).map(|id| (absolute(id.unit.as_ref()), &id.names))),
            "changed": Vec::from_iter(std::mem::take(&mut self.changed).into_iter().map(absolute)),
            "stopsEarly": stops_early && !repeats,
            "repeats": repeats,
        });
        self.run.write_helper("request.json", &request.to_string())?;
        self.run.write_helper(results::RECORDS, "").map(drop)
    }

    fn start_again_if_ended(&mut self) -> Result<()> {
        if self.conversation.as_ref().is_some_and(Conversation::has_ended) { self.start() } else { Ok(()) }
    }
}

impl Worker for NodeWorker<'_, '_> {
    fn attempt(
        &mut self,
        mutant: Option<usize>,
        tests: &[&TestId],
        limits: Limits,
    ) -> Result<Option<Report>> {
        if self.is_copied(mutant) {
            return Ok(None);
        }
        self.start_again_if_ended()?;
        self.put(mutant)?;
        self.describe(tests, false)?;
        let heard = self.conversation.as_mut().map(|it| it.ask("run", limits)).transpose()?;
        self.copied.extend(self.probed.take_visited(self.run)?);
        let report = match heard {
            Some(Heard::TimedOut) => Some(Report::with_problem(RunProblem::TimedOut(limits.time.as_secs()))),
            Some(Heard::Line(code)) => code.parse().ok().and_then(|code| results::of_attempt(self.run, code)),
            Some(Heard::Ended) | None => None,
        };
        Ok(report.filter(|_| !self.is_copied(mutant)))
    }

    fn get_ready(&mut self, mutant: Option<usize>) -> Result<()> {
        if self.is_copied(mutant) {
            return Ok(());
        }
        self.start_again_if_ended()?;
        self.put(mutant)?;
        self.describe(&[], false)?;
        self.conversation.as_mut().map(|it| it.ask("run", self.run.timeout.into())).transpose().map(drop)
    }

    /// Each file has an isolate of its own, whose start costs more than most tests do. Its caches end with it.
    fn runs_whole_files(&self) -> bool {
        !self.is_mocha
    }

    fn cached_regions(&mut self, tests: &[&TestId], limits: Limits) -> Result<BTreeSet<(PathBuf, usize)>> {
        if !self.is_mocha {
            return Ok(BTreeSet::new());
        }
        self.start_again_if_ended()?;
        self.put(None)?;
        let paths = self.assignment.mutants.iter().map(|it| it.path());
        self.changed.extend(paths.clone());
        self.describe(tests, true)?;
        self.probed
            .during(self.run, |_| self.conversation.as_mut().map(|it| it.ask("run", limits)).transpose())?;
        self.changed.extend(paths);
        self.probed.take_visited_once(self.run)
    }
}
