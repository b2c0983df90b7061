//! The production lines that the tests of each criterion run. It bears on no verdict.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::Traced;
use crate::change::Part;
use crate::engine::{Conditions, Engine, Plan, Reuse};
use crate::git::Oid;
use crate::lang::Language;
use crate::runner::Reached;
use crate::test_id::{SourceTest, TestId};

/// Runs the traced tests again, watched, and fills in each `reach` that their runners can show.
pub(crate) fn add_reach(
    engine: &mut Engine<'_>,
    tree: Oid,
    traced: &mut [Traced],
    reuse: Reuse,
) -> Result<()> {
    let (classifier, files) = (engine.classifier(), engine.repo.files(tree)?);
    let is_code =
        |path: &&Path| Language::of(path).is_some() && classifier.part_by_path(path) == Part::Production;
    let watched = Vec::from_iter(files.paths().filter(is_code).map(Path::to_owned));
    let tests =
        BTreeSet::from_iter(traced.iter().flat_map(|it| &it.tests).map(|it| SourceTest::covering(&it.id)));
    let mut suites = engine.suites(tree)?;
    suites.retain(|suite| !suite.watchable(&watched).is_empty());
    let conditions = Conditions::new("to see what they reach", reuse).watching(&watched);
    let results = engine.run(tree, &Plan::only(&suites, &Vec::from_iter(tests)), conditions)?;
    for run in results.runs.iter().filter(|run| run.report.problem.is_none()) {
        let numbers = |traced: &Traced| {
            let is_own =
                |id: &TestId| traced.tests.iter().any(|it| id.contains(&it.id) || it.id.contains(id));
            BTreeSet::from_iter((0..run.reach.tests.len()).filter(|at| is_own(&run.reach.tests[*at].0)))
        };
        let mut seen = Vec::from_iter(traced.iter_mut().map(|it| (numbers(it), it)));
        seen.retain(|(numbers, _)| !numbers.is_empty());
        for (_, traced) in &mut seen {
            traced.reach.get_or_insert_default();
        }
        for path in watched.iter().filter(|path| !run.reach.callers(path).is_empty()) {
            for region in classifier.parse(tree, path)?.iter().flat_map(|source| source.regions()) {
                let start = region.range.start..region.range.start + 1;
                let Reached::By(visitors) = run.reach.seen_at(path, &start) else { continue };
                for (_, traced) in
                    seen.iter_mut().filter(|(own, _)| visitors.iter().any(|it| own.contains(it)))
                {
                    let name = path.to_string_lossy().into_owned();
                    traced.reach.get_or_insert_default().entry(name).or_default().insert(region.line);
                }
            }
        }
    }
    Ok(())
}

impl Traced {
    /// A line for each file that its tests reach, such as `reaches src/tax.py:3-5, 9`.
    pub(crate) fn reach_in_words(&self) -> Vec<String> {
        const MOST_FILES: usize = 5;
        const MOST_SPANS: usize = 12;
        let Some(files) = &self.reach else { return Vec::new() };
        let of_file = |(path, lines): (&String, &BTreeSet<usize>)| {
            let lines = Vec::from_iter(lines);
            let mut spans = lines.chunk_by(|one, next| **one + 1 == **next).map(|span| match span {
                [first, .., last] => format!("{first}-{last}"),
                _ => span[0].to_string(),
            });
            let shown = Vec::from_iter(spans.by_ref().take(MOST_SPANS)).join(", ");
            format!("reaches {path}:{shown}{}", if spans.next().is_some() { ", …" } else { "" })
        };
        let mut lines = Vec::from_iter(files.iter().take(MOST_FILES).map(of_file));
        lines.extend(
            (files.len() > MOST_FILES).then(|| format!("and more: --json lists all {} files", files.len())),
        );
        lines.extend(files.is_empty().then(|| "reaches no production line by itself".to_owned()));
        lines
    }
}
