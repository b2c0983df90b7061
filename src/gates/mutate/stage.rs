//! The selections of tests that a mutant meets, likeliest killers first, and what a trial of one shows.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Mutant, MutantOutcome};
use crate::change::{Change, Part};
use crate::engine::{Conditions, Engine, SuiteRun};
use crate::lang::{Language, Mutation, Ranges, Source};
use crate::runner::{CargoScope, Outcome, RunOptions, RunProblem, Suite};
use crate::test_id::{Selection, SourceTest};

/// For runs of the unmutated code, whose use of memory sets the mutants' limit.
pub(super) const WATCHING_MEMORY: RunOptions = RunOptions {
    stops_early: false,
    memory: Some(u64::MAX),
    shuffle: None,
    scope: CargoScope::Everything,
    skips_types: false,
};

/// An outcome, and the test that killed the mutant.
pub(super) type Ending = (MutantOutcome, Option<String>);

pub(super) struct Stage {
    pub(super) selection: Selection,
    pub(super) timeout: Duration,
}

impl Stage {
    fn new(selection: Selection, usual: Duration) -> Self {
        Self { selection, timeout: usual * 3 + Duration::from_secs(5) }
    }

    /// Returns this stage with enough time for a build in which the suite takes `usual`.
    pub(super) fn allowing(&self, usual: Duration) -> Self {
        let stage = Self::new(self.selection.clone(), usual);
        Self { timeout: stage.timeout.max(self.timeout), ..stage }
    }
}

/// What a run of the tests on a mutant shows.
pub(super) fn judge(run: &SuiteRun, mutation: &Mutation) -> Ending {
    let (suite, report) = (&run.suite, &run.report);
    let is_compiled = report.compile_errors.is_empty();
    // A named test that breaks inside a function has loaded the mutant, and tripped over what it did.
    let has_loaded =
        mutation.in_function && !report.from_console && !report.failures().any(|(id, _)| id.names.is_empty());
    // Rust has nothing to load: a test program that was built, and is broken, has crashed.
    let has_run =
        suite.runner.capabilities().builds_crates && !report.from_console && report.problem.is_none();
    let tripped =
        report.with(Outcome::Broken).filter(|id| (has_loaded || has_run) && !report.results[*id].is_unknown);
    match report.with(Outcome::Failed).chain(tripped).next() {
        Some(killer) if is_compiled => (MutantOutcome::Killed, Some(killer.to_string())),
        _ if matches!(report.problem, Some(RunProblem::TimedOut(_)))
            || report.with(Outcome::TimedOut).next().is_some() =>
        {
            (MutantOutcome::Timeout, None)
        }
        _ if run.passes() => (MutantOutcome::Survived, None),
        _ => (MutantOutcome::Unviable, None),
    }
}

/// The stages for the mutants of one file.
pub(super) fn plan(
    engine: &mut Engine<'_>,
    change: &Change,
    whole: &SuiteRun,
    conditions: Conditions<'_>,
    mutants: &[&Mutant<'_>],
) -> Result<Vec<Stage>> {
    let Some(first) = mutants.first() else { return Ok(Vec::new()) };
    if whole.report.is_whole {
        // A command that we cannot see into may spend its time on a rebuild, so make it do one.
        let end = first.source.bytes().len();
        let harmless = Mutant {
            mutation: Mutation { range: end..end, to: "\n".to_owned(), ..first.mutation },
            ..**first
        };
        let tree = harmless.tree(engine.repo, change.tip)?;
        let rebuilt = engine.run_suite(&whole.suite, tree, &Selection::All, conditions)?;
        return Ok(vec![Stage::new(Selection::All, whole.duration.max(rebuilt.duration))]);
    }
    let likely = likely_killers(engine, change, &whole.suite, mutants)?;
    // Tests in the mutated file need no other crate to be built.
    let inline: Vec<SourceTest> = likely.iter().filter(|test| test.path == first.path()).cloned().collect();
    let saves_builds = whole.suite.runner.capabilities().builds_crates;
    let mut choices = vec![if saves_builds { inline } else { Vec::new() }, likely];
    choices.dedup();
    let mut stages = Vec::new();
    for selection in choices.into_iter().filter(|tests| !tests.is_empty()).map(Selection::only) {
        if whole.report.with(Outcome::Passed).all(|id| selection.includes(id)) {
            break;
        }
        // Tests that lean on others would fail alone, and seem to kill every mutant.
        let alone = engine.run_suite(&whole.suite, change.tip, &selection, conditions)?;
        // Each survivor pays for every stage, so one that saves little is a loss.
        let is_worth_it = alone.duration * 3 < whole.duration * 2 || saves_builds && stages.is_empty();
        stages.extend((alone.passes() && is_worth_it).then(|| Stage::new(selection, whole.duration)));
    }
    stages.push(Stage::new(Selection::All, whole.duration));
    Ok(stages)
}

/// The change's own tests, those beside the code, and those that name a mutated function.
fn likely_killers(
    engine: &Engine<'_>,
    change: &Change,
    suite: &Suite,
    mutants: &[&Mutant<'_>],
) -> Result<Vec<SourceTest>> {
    let Some(source) = mutants.first().map(|mutant| mutant.source) else { return Ok(Vec::new()) };
    let mut items = source.briefly(Source::items);
    let places = Ranges::new(mutants.iter().map(|mutant| mutant.mutation.range.clone()));
    items.retain(|item| places.starting_in(&item.range).next().is_some());
    let names: BTreeSet<String> =
        items.into_iter().map(|item| item.name).filter(|name| name.len() > 1).collect();
    // Where crates are built, any file may hold tests, and each doctest takes a run of the compiler.
    let (mut tests, builds_crates) = (change.own_tests(), suite.runner.capabilities().builds_crates);
    let (files, classifier) = (engine.repo.files(change.tip)?, engine.classifier());
    let may_hold_tests = |path: &Path| builds_crates || classifier.part_by_path(path) == Part::Test;
    for (path, entry) in
        files.iter().filter(|(path, _)| Language::of(path) == Some(source.language) && may_hold_tests(path))
    {
        let bytes = if entry.is_file() { engine.repo.blob(entry.oid)? } else { Vec::new() };
        let is_named = names.iter().any(|name| bytes.contains_str(name));
        let Some(file) = is_named.then(|| Source::parse(path, bytes)).flatten() else {
            continue;
        };
        let is_likely = |range| path == source.path || !file.mentions(range).names.is_disjoint(&names);
        let all = file.tests();
        let likely = all.iter().filter(|test| is_likely(&test.range));
        tests.extend(likely.map(|test| SourceTest { path: path.to_owned(), names: test.names.clone() }));
    }
    tests.retain(|test| suite.may_hold(test) && !(test.is_doctest() && builds_crates));
    Ok(tests)
}
