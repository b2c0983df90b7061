//! What each changed test runs and needs. Reach shows what it runs, and a trial without some code what it needs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::facts::{Facts, Role};
use super::group::Units;
use super::work::Work;
use crate::cycle::TestIndex;
use crate::engine::{Conditions, Engine, Reuse, SuiteRun, TreeResults};
use crate::gates::mutate::Watched;
use crate::lang::Shape;
use crate::memo::grouped;
use crate::runner::{Outcome, Reach, Reached};
use crate::test_id::{Reported, Selection, SourceTest};

#[derive(Default)]
pub(super) struct Evidence {
    /// By the pieces of the tests that passed with all of the work.
    pub(super) tests: HashMap<usize, Seen>,
    /// The results of the last tree, where they were wanted for their reach.
    pub(super) at_tip: Vec<SuiteRun>,
}

/// What was seen of a test. Code is named by the first piece of its unit.
#[derive(Clone, Default)]
pub(super) struct Seen {
    pub(super) runs: BTreeSet<usize>,
    /// Code of which reach says nothing, such as a constant or a template.
    pub(super) may_run: BTreeSet<usize>,
    /// Code without which it does not pass.
    pub(super) needs: BTreeSet<usize>,
    /// Without some of that it does not get as far as the behaviour, so the behaviour is new.
    pub(super) lacks_a_name: bool,
    /// It passes without any of the changed code.
    pub(super) passes_either_way: bool,
}

impl Seen {
    pub(super) fn add(&mut self, other: &Self) {
        self.runs.extend(&other.runs);
        self.may_run.extend(&other.may_run);
        self.needs.extend(&other.needs);
        self.lacks_a_name |= other.lacks_a_name;
        self.passes_either_way &= other.passes_either_way;
    }
}

/// Whether tests may be run, or only stored results be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    Stored,
    Run,
}

struct Inquiry<'i, 'a> {
    engine: &'i mut Engine<'a>,
    work: &'i Work,
    units: Units,
    /// Each changed test, with its pieces.
    tests: BTreeMap<SourceTest, Vec<usize>>,
    effort: Effort,
    reuse: Reuse,
}

impl Evidence {
    /// What was seen of these pieces together. `None` if none of them is of a test that passed.
    pub(super) fn of(&self, pieces: &[usize]) -> Option<Seen> {
        let mut all = pieces.iter().filter_map(|piece| self.tests.get(piece));
        let mut seen = all.next()?.clone();
        all.for_each(|other| seen.add(other));
        Some(seen)
    }

    pub(super) fn gather(
        engine: &mut Engine<'_>,
        work: &Work,
        facts: &[Facts],
        effort: Effort,
        reuse: Reuse,
    ) -> Result<Self> {
        let mut evidence = Self::default();
        let code = BTreeSet::from_iter(
            (0..facts.len()).filter(|&it| facts[it].role == Role::Code).map(|it| work.path_of(it)),
        );
        if code.is_empty() || !facts.iter().any(|it| it.role == Role::Test) {
            return Ok(evidence);
        }
        let (suites, mut all) = (engine.suites_affected(work.tip, &work.paths())?, Vec::new());
        let code = Vec::from_iter(code);
        for suite in suites.iter().filter(|suite| suite.runner.capabilities().names_tests) {
            all.extend(match effort {
                Effort::Run => {
                    Some(Watched::run(engine, (suite, &Selection::All), &suites, work.tip, &code, reuse)?)
                }
                Effort::Stored => Watched::stored(engine, suite, &suites, work.tip, &code, reuse)?,
            });
        }
        if all.is_empty() {
            return Ok(evidence);
        }
        let tests = changed_tests(&TestIndex::new(engine.classifier()), work, facts)?;
        let mut inquiry = Inquiry { engine, work, units: Units::new(work, facts), tests, effort, reuse };
        for watched in all {
            let mut seen = inquiry.reach(&watched);
            inquiry.find_needs(&watched.whole, &mut seen)?;
            for (test, seen) in seen {
                for &piece in &inquiry.tests[&test] {
                    evidence
                        .tests
                        .entry(piece)
                        .and_modify(|it| it.add(&seen))
                        .or_insert_with(|| seen.clone());
                }
            }
            evidence.at_tip.push(watched.whole);
        }
        Ok(evidence)
    }
}

impl Inquiry<'_, '_> {
    /// The code that each changed test runs, for those that pass.
    fn reach(&self, watched: &Watched) -> BTreeMap<SourceTest, Seen> {
        let (results, reach) = (TreeResults::of(vec![watched.whole.clone()]), watched.reach());
        let (mut by_test, mut unseen) = (HashMap::<usize, BTreeSet<usize>>::new(), BTreeSet::new());
        for unit in &self.units.code {
            for reached in unit.iter().flat_map(|&piece| reached(self.work, piece, reach)) {
                match reached {
                    Reached::By(tests) => {
                        tests.into_iter().for_each(|it| by_test.entry(it).or_default().extend([unit[0]]))
                    }
                    Reached::Unknown | Reached::ForAll { .. } => unseen.extend([unit[0]]),
                    Reached::Unbuilt | Reached::Unrun => {}
                }
            }
        }
        let (numbers, cases_of) =
            (Reported::new(reach.tests.iter().map(|(id, _)| id).zip(0..)), results.cases_of_each());
        let mut found = BTreeMap::new();
        for test in self.tests.keys().filter(|_| watched.whole.names_tests()) {
            if cases_of(test).iter().any(|(id, _)| results.passed(id)) {
                let own = numbers.of(test);
                let runs =
                    own.iter().filter_map(|(_, number)| by_test.get(number)).flatten().copied().collect();
                let may_run = if own.is_empty() {
                    self.units.code.iter().map(|it| it[0]).collect()
                } else {
                    unseen.clone()
                };
                found.insert(test.clone(), Seen { runs, may_run, ..Seen::default() });
            }
        }
        found
    }

    /// Takes all the code away at once. Where that leaves a choice, it takes away one unit at a time.
    fn find_needs(&mut self, with: &SuiteRun, seen: &mut BTreeMap<SourceTest, Seen>) -> Result<()> {
        let all = Vec::from_iter(self.units.code.iter().map(|unit| unit[0]));
        let (reverted, mut doubts) = (self.without(with, &all, seen.keys())?, Vec::new());
        for (test, seen) in seen.iter_mut() {
            let suspects = &seen.runs | &seen.may_run;
            seen.needs = &self.units.named_by(&self.tests[test]) & &suspects;
            seen.lacks_a_name = !seen.needs.is_empty();
            match reverted.get(test) {
                Some(Outcome::Passed) => {
                    *seen = Seen {
                        needs: BTreeSet::new(),
                        lacks_a_name: false,
                        passes_either_way: true,
                        ..seen.clone()
                    }
                }
                // A test may need code that it never runs, such as a method that makes a type fit an interface.
                Some(Outcome::Broken) if seen.runs.is_empty() && seen.needs.is_empty() => {
                    doubts.extend(all.iter().map(|&unit| (unit, test.clone())))
                }
                Some(&outcome) if suspects.len() == 1 => {
                    (seen.needs, seen.lacks_a_name) = (suspects, outcome == Outcome::Broken)
                }
                _ => doubts.extend(suspects.difference(&seen.needs).map(|&unit| (unit, test.clone()))),
            }
        }
        for (unit, tests) in BTreeMap::from_iter(grouped(doubts)) {
            for (test, outcome) in self.without(with, &[unit], tests.iter())? {
                if let Some(seen) = seen.get_mut(&test).filter(|_| outcome != Outcome::Passed) {
                    seen.needs.insert(unit);
                    seen.lacks_a_name |= outcome == Outcome::Broken;
                }
            }
        }
        Ok(())
    }

    /// The worst outcome of each test without some units. A test has none if it goes with them, or cannot be loaded.
    fn without<'t>(
        &mut self,
        with: &SuiteRun,
        units: &[usize],
        tests: impl Iterator<Item = &'t SourceTest>,
    ) -> Result<BTreeMap<SourceTest, Outcome>> {
        let kept = self.units.without(units);
        let tests = Vec::from_iter(
            tests.filter(|test| self.tests[*test].iter().all(|it| kept.contains(it))).cloned(),
        );
        if tests.is_empty() {
            return Ok(BTreeMap::new());
        }
        let (tree, selection) = (self.work.tree(self.engine.repo, kept)?, Selection::only(tests.clone()));
        // Old code may hang where the new does not.
        let limit = with.duration * 10 + Duration::from_secs(30);
        let conditions = Conditions::new("without some of the work", self.reuse).within(limit);
        let run = match self.effort {
            Effort::Run => Some(self.engine.contrast(with, tree, &selection, conditions)?),
            Effort::Stored => self.engine.stored(&with.suite, tree, &selection, conditions)?,
        };
        let results = TreeResults::of(Vec::from_iter(run));
        let cases_of = results.cases_of_each();
        let outcome = |test: SourceTest| {
            let cases = cases_of(&test)
                .into_iter()
                .filter(|(id, it)| !id.names.is_empty() && it.outcome != Outcome::Skipped);
            let worst =
                cases.map(|(_, it)| it.outcome).max_by_key(|it| (it.is_failure(), *it == Outcome::Broken));
            Some((test, worst?))
        };
        Ok(tests.into_iter().filter_map(outcome).collect())
    }
}

/// What reach shows of each new line of a piece or, if it only takes lines away, of the place where they were.
fn reached(work: &Work, piece: usize, reach: &Reach) -> Vec<Reached> {
    let file = work.file_of(piece);
    let at = |place: Range<usize>| reach.at(&file.delta.path, &place);
    let mut found = Vec::new();
    for hunk in file.hunks_of(&work.pieces[piece].cut).into_iter().filter(|_| reach.knows(&file.delta.path)) {
        found.extend(hunk.new.clone().filter_map(|line| file.new.first_code(line)).map(at));
        if found.is_empty() {
            let before = (0..hunk.new.start).rev().find_map(|line| file.new.first_code(line));
            let function = file
                .new
                .owner(&(hunk.new.start.saturating_sub(1)..hunk.new.start))
                .map(|it| &file.new.blocks[it]);
            let is_inside =
                function.is_some_and(|it| it.shape == Shape::Function && hunk.new.start < it.lines.end);
            let head = function.and_then(|it| it.lines.clone().find_map(|line| file.new.first_code(line)));
            found.extend(head.into_iter().chain(before).filter(|_| is_inside).map(at));
        }
    }
    if found.is_empty() { vec![Reached::Unknown] } else { found }
}

/// The tests that the pieces are in, and those that read a table or a helper that a piece is in.
fn changed_tests(
    test_index: &TestIndex<'_>,
    work: &Work,
    facts: &[Facts],
) -> Result<BTreeMap<SourceTest, Vec<usize>>> {
    let mut found: BTreeMap<SourceTest, Vec<usize>> = BTreeMap::new();
    for file in work.files.iter().filter(|file| file.pieces.clone().any(|it| facts[it].role == Role::Test)) {
        let path: &Path = &file.delta.path;
        let Some(parsed) = test_index.file(work.tip, path)? else { continue };
        let mut tests = Vec::from_iter(parsed.tests.iter().filter(|test| !test.is_doctest()));
        tests.sort_by_key(|test| test.range.start);
        let in_blocks = file.pieces.clone().filter(|&it| facts[it].role == Role::Test);
        for (block, pieces) in grouped(in_blocks.filter_map(|it| Some((facts[it].new_block?, it)))) {
            let block = &file.new.blocks[block];
            let readers = if block.shape == Shape::Test { &[] } else { file.new.readers(block) };
            for around in readers.iter().map(|&it| &file.new.blocks[it]).chain([block]) {
                let span = file.new.span(&around.lines);
                let inside = &tests[tests.partition_point(|test| test.range.start < span.start)..];
                for test in inside.iter().take_while(|test| test.range.start < span.end) {
                    found
                        .entry(SourceTest { path: path.to_owned(), names: test.names.clone() })
                        .or_default()
                        .extend(&pieces);
                }
            }
        }
    }
    Ok(found)
}
