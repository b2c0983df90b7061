//! Reach, from probes in the watched files.
//!
//! The tests first run as usual, which gives their results. Where a program with several tests came to a probe, each
//! of them then runs in a process of its own. All that is logged meanwhile is that test's, whichever thread or child
//! ran it, and no cache that an earlier test filled can hide it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::readers;
use super::recorder::{Purpose, Recorder, TestProgram, Toolchain};
use crate::lang::{Source, Visit};
use crate::runner::contract::Run;
use crate::runner::reach::{Reach, Visitor};
use crate::runner::report::{Outcome, Report};
use crate::runner::steps::{self, Action, Observed};
use crate::store;
use crate::test_id::TestId;

/// A step's tests may take this long one by one, beside a multiple of what they took together.
const SPARE_TIME: Duration = Duration::from_secs(5);

/// Files and regions, by their numbers.
type Places = BTreeSet<(usize, usize)>;

fn places<'v>(visits: impl IntoIterator<Item = &'v Visit>) -> Places {
    visits.into_iter().map(|visit| (visit.file, visit.place)).collect()
}

/// Runs the project's command, and records the reach of the files that the run watches.
pub(in crate::runner) fn observe(
    run: &mut Run<'_>,
    command: &str,
    toolchain: &Toolchain,
) -> Result<Observed> {
    if run.watched.is_empty() {
        return steps::observe(run, command, &toolchain.tool, &mut |run, call| {
            (toolchain.take)(run, call, None)
        });
    }
    let watched = run.watched.iter().filter(|path| run.has_file(path)).filter_map(|path| run.source(path));
    let sources = Vec::from_iter(watched.filter(|source| source.first_error().is_none()));
    let readers = readers::find(run, &sources);
    let recorder = Recorder::new(run, Purpose::Watch, &sources)?;
    for (file, source) in sources.iter().enumerate() {
        let probed = source.probed(recorder.channel(file));
        fs_err::write(run.root.join(&source.path), probed.as_deref().unwrap_or(source.bytes()))?;
    }
    let copies = readers::redirect(run, &readers, &sources)?;
    let mut watch =
        Watch { recorder, reach: Reach::default(), visited: BTreeMap::new(), named: Report::default() };
    let observed = steps::observe(run, command, &toolchain.tool, &mut |run, call| {
        let (outside, spent) = (watch.recorder.visits(), run.spent);
        let action = (toolchain.take)(run, call, Some(&mut watch.recorder))?;
        if let Action::Tested(report, _) = &action {
            watch.note(Visitor::Shared, places(&outside));
            watch.attribute(report, outside.len(), run.spent - spent)?;
        }
        Ok(action)
    })?;
    // The suite's other tests, and whatever reads its coverage, come next.
    for source in sources.iter().chain(readers.iter().filter(|_| !copies.is_empty())) {
        fs_err::write(run.root.join(&source.path), source.bytes())?;
    }
    copies.iter().try_for_each(|copy| store::remove(copy))?;
    if matches!(&observed, Observed::Steps(report) if report.compile_errors.is_empty()) {
        run.reach = watch.finish();
        readers::add(&readers, &sources, &mut run.reach);
    }
    Ok(observed)
}

struct Watch<'w> {
    recorder: Recorder<'w>,
    reach: Reach,
    visited: BTreeMap<Visitor, Places>,
    /// The results so far, under the names that the report of all steps will give them.
    named: Report,
}

/// What a test ran, and how long it took.
type Trace = (Places, Duration);

impl Watch<'_> {
    fn note(&mut self, visitor: Visitor, places: Places) {
        self.visited.entry(visitor).or_default().extend(places);
    }

    /// Gives a step's visits, which start at `first` in the log, to its tests.
    fn attribute(&mut self, report: &Report, first: usize, took: Duration) -> Result<()> {
        let (programs, visits) = (std::mem::take(&mut self.recorder.programs), self.recorder.visits());
        let launches = Vec::from_iter(programs.iter().filter_map(|program| program.launch()));
        let built = launches.iter().map(|it| it.logged / Visit::SIZE).min().unwrap_or(visits.len());
        let (at_build, visits) = visits.split_at(built.min(visits.len()));
        self.note(Visitor::Load, places(at_build.iter().skip(first)));
        let mut by_process: BTreeMap<u32, Places> =
            launches.iter().map(|it| (it.process, Places::new())).collect();
        let mut of_children = Places::new();
        for visit in visits {
            by_process.get_mut(&visit.process).unwrap_or(&mut of_children).insert((visit.file, visit.place));
        }
        let mut ran = Vec::from_iter(report.results.iter().filter(|(_, it)| it.outcome != Outcome::Skipped));
        let order = BTreeMap::from_iter(std::mem::take(&mut self.recorder.order).into_iter().zip(0..));
        ran.sort_by_key(|(id, _)| order.get(*id).copied().unwrap_or(usize::MAX));
        let average = took / u32::try_from(ran.len()).unwrap_or(u32::MAX).max(1);
        let (mut traces, mut unexplained) = (BTreeMap::<&TestId, Trace>::new(), places(visits));
        let mut time = took * 3 + SPARE_TIME;
        for program in &programs {
            let own = Vec::from_iter(ran.iter().filter(|(id, _)| program.holds(id)));
            let in_process = program.launch().map(|it| &by_process[&it.process]);
            let all = in_process.map(|it| it | &of_children).unwrap_or_default();
            let is_plain =
                all.is_empty() || own.len() == 1 && (of_children.is_empty() || launches.len() == 1);
            let ids = Vec::from_iter(own.iter().map(|(id, _)| *id));
            let mut alone =
                if is_plain { Vec::new() } else { self.run_alone(&**program, &ids, &mut time)? }.into_iter();
            for (id, result) in own {
                let (seen, took, is_complete) = alone.next().unwrap_or((Places::new(), average, false));
                // A test that fails alone leans on others, and may have run anything that its program did.
                let is_complete = is_complete || result.outcome.is_failure() && !seen.is_empty();
                let trace = traces.entry(id).or_insert((Places::new(), took));
                trace.0.extend(if is_complete { seen } else { &seen | &all });
                unexplained.retain(|place| !trace.0.contains(place));
            }
        }
        // Some code runs only for tests in company, as when one finds what another has left in a cache.
        self.note(Visitor::Shared, unexplained);
        for (id, result) in ran {
            let name = self.named.unused_name(id.clone());
            self.named.add(name.clone(), result.clone());
            if let Some((seen, took)) = traces.remove(id) {
                let visitor = self.reach.add_test(name, took);
                self.note(visitor, seen);
            }
        }
        self.recorder.clear_log()
    }

    /// Gives each test's visits, its time and whether it passed, for as many as `time` allows.
    fn run_alone(
        &mut self,
        program: &dyn TestProgram,
        tests: &[&TestId],
        time: &mut Duration,
    ) -> Result<Vec<(Places, Duration, bool)>> {
        let Some(launch) = program.launch().filter(|_| !tests.is_empty()) else { return Ok(Vec::new()) };
        let idle = program.narrowed(&[]);
        let each = tests.iter().map(|test| program.narrowed(&[test]));
        let commands = match &idle {
            Some(idle) => Vec::from_iter([idle.clone()].into_iter().chain(each.flatten())),
            None if tests.len() == 1 => vec![launch.words.clone()],
            None => return Ok(Vec::new()),
        };
        self.recorder.clear_log()?;
        let turns = self.recorder.launcher.run_each(launch, &commands, *time)?;
        let (visits, mut start, mut traces) = (self.recorder.visits(), 0, Vec::new());
        for turn in &turns {
            let end = turn.logged / Visit::SIZE;
            traces.push((places(visits.get(start..end).unwrap_or_default()), turn.took, turn.has_passed));
            (start, *time) = (end, time.saturating_sub(turn.took));
        }
        if turns.len() < commands.len() {
            *time = SPARE_TIME.min(*time);
        }
        // With no test to run, a program still runs its `init` functions and its `TestMain`.
        if idle.is_some() && !traces.is_empty() {
            let (at_load, ..) = traces.remove(0);
            traces.iter_mut().for_each(|(seen, ..)| *seen = &*seen - &at_load);
            self.note(Visitor::Load, at_load);
        }
        Ok(traces)
    }

    fn finish(mut self) -> Reach {
        self.note(Visitor::Shared, places(&self.recorder.visits()));
        let (sources, mut reach): (&[Source], _) = (self.recorder.sources, self.reach);
        sources.iter().for_each(|source| reach.watch(source));
        let regions = Vec::from_iter(sources.iter().map(Source::regions));
        let mut visited = BTreeSet::new();
        for (visitor, places) in self.visited {
            for (file, region) in places.into_iter().filter(|(file, _)| *file < sources.len()) {
                reach.add_visit(&sources[file].path, region, visitor);
                visited.extend(regions[file].get(region).map(|it| (file, it.range.start, it.range.end)));
            }
        }
        for &(file, start, end) in self.recorder.unbuilt.iter().flatten() {
            // A test may build for itself what no step did.
            let mut inside = visited.range((file, start, 0)..(file, end, 0));
            if !inside.any(|it| it.2 <= end) {
                reach.add_unbuilt(&sources[file].path, start..end);
            }
        }
        reach
    }
}
