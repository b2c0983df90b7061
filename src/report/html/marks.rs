//! What the results say of each changed line of production code.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::gates::mutate::{MutantOutcome, Tried};
use crate::gates::review::{Evidence, Line};
use crate::memo::grouped;
use crate::report::run::Run;

/// By path and line.
pub(super) type Marks = BTreeMap<String, BTreeMap<usize, Line>>;

/// Takes the lines of a review, or else what mutants show. A proof is of a whole change, and marks no line.
pub(super) fn gather(runs: &[Run]) -> Result<Marks> {
    let mut marks = Marks::new();
    for run in
        ["mutate", "review"].iter().flat_map(|command| runs.iter().filter(move |run| run.command == *command))
    {
        let lines = if run.command == "review" { run.key("lines")? } else { by_mutants(run)? };
        for line in lines {
            marks.entry(line.path.clone()).or_default().insert(line.line, line);
        }
    }
    Ok(marks)
}

fn by_mutants(run: &Run) -> Result<Vec<Line>> {
    let (mutants, untried): (Vec<Tried>, usize) = (run.key("mutants")?, run.key("untried")?);
    let line = |((path, line), own): ((&String, usize), Vec<&Tried>)| {
        let tests = Vec::from_iter(BTreeSet::from_iter(own.iter().filter_map(|it| it.test.clone())));
        let has = |outcome| own.iter().any(|it| it.result == outcome);
        let evidence = match (has(MutantOutcome::Survived), has(MutantOutcome::Unrun), tests.is_empty()) {
            (true, ..) | (_, true, false) => Evidence::Weak,
            (_, true, true) => Evidence::Unrun,
            (.., false) if untried == 0 => Evidence::Guarded,
            (.., false) => Evidence::Run,
            _ => Evidence::Unknown,
        };
        let survivors =
            own.iter().filter(|it| it.result == MutantOutcome::Survived).map(|it| it.mistake()).collect();
        Line { path: path.clone(), line, evidence, tests, survivors }
    };
    Ok(grouped(mutants.iter().map(|it| ((&it.path, it.line), it))).into_iter().map(line).collect())
}
