//! Running the tests on the changed lines, and on their mutants.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::changed::{Before, ChangedCode, new_lines};
use super::evidence::{Evidence, Line, Trials, untried};
use super::sight::Sight;
use crate::change::{Change, Changed, Part, Reader, Unread, is_code};
use crate::engine::{Engine, Shard, TreeResults};
use crate::finding::{Finding, Severity};
use crate::gates::mutate::{Baseline, Effort, Tried, Watched, try_each};
use crate::git::Repo;
use crate::lang::{Mutant, is_appearance};
use crate::memo::grouped;
use crate::runner::{Outcome, Suite};
use crate::test_id::Selection;

#[derive(Default)]
pub(crate) struct Tested {
    pub(crate) lines: Vec<Line>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) mutants: Vec<Tried>,
    /// The results of the unmutated tests.
    pub(crate) after: TreeResults,
}

/// Runs `suites` at the tip, and tries `most` mutants of the shard's files, or all, the riskiest lines first.
pub(crate) fn test_lines(
    engine: &mut Engine<'_>,
    change: &Change,
    suites: &[Suite],
    shard: Shard,
    effort: Effort,
    most: Option<usize>,
) -> Result<Tested> {
    let (repo, reader, before) = (engine.repo, Reader::new(engine.repo, change)?, Before::of(change));
    let is_written = |file: &&Changed| {
        file.kind == Part::Production
            && file.delta.new.is_some_and(|new| file.delta.old.is_none_or(|old| old.oid != new.oid))
    };
    let (files, mut tested, mut code) =
        (Vec::from_iter(change.edits(Part::Production).filter(is_written)), Tested::default(), Vec::new());
    for file in &files[shard.block(files.len())] {
        match reader.read(file) {
            Ok(source) => code.push(ChangedCode::new(repo, file, source, &before)?),
            Err(reason) => tested.add_unread(repo, &reader, file, reason)?,
        }
    }
    code.retain(|it| !it.lines.is_empty() || !it.mutants.is_empty());
    if code.is_empty() && shard.number > 1 {
        return Ok(tested);
    }
    let sources = Vec::from_iter(code.iter().map(|it| it.source));
    let paths = Vec::from_iter(sources.iter().map(|it| &*it.path));
    let (mut sight, own_tests) = (Sight::default(), Selection::only(change.own_tests()));
    for suite in suites {
        let watched =
            Watched::run(engine, (suite, &Selection::All), suites, change.tip, &paths, effort.reuse)?;
        let (whole, own) = (watched.whole.clone(), watched.paths.clone());
        if whole.report.with(Outcome::Broken).any(|id| own_tests.includes(id)) {
            sight.half_tested.extend(own.iter().cloned());
        }
        match Baseline::new(engine, watched, &sources, change.own_tests(), effort.reuse)? {
            Ok(Some(baseline)) => sight.baselines.push(baseline),
            Ok(None) if whole.flaw().is_none() && whole.stale_copy().is_none() => {}
            reason => {
                tested.findings.extend(reason.err());
                sight.blind.extend(own);
            }
        }
        tested.after.runs.push(whole);
    }
    let mutants = in_order_of_risk(&code, &sight, change, most);
    let results = try_each(engine, change, &sight.baselines, &mutants, effort, &mut tested.findings)?;
    if results.is_empty() && !mutants.is_empty() {
        sight = Sight { blind: paths.iter().map(|it| it.to_path_buf()).collect(), ..Sight::default() };
    }
    // What kept mutants from being judged is for the reviewer to weigh.
    tested.findings.iter_mut().filter(|it| it.is_error()).for_each(|it| it.severity = Severity::Warning);
    tested.mutants = results.into_iter().flatten().collect();
    for code in &code {
        let own = tested.mutants.iter().filter(|it| Path::new(&it.path) == code.source.path);
        let trials = Trials::new(code, &sight, own.map(|it| (it, mutants[it.index].mutation.is_undoing)));
        let (lines, findings) = trials.weigh();
        tested.lines.extend(lines);
        tested.findings.extend(findings);
    }
    tested.lines.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    Ok(tested)
}

/// Lines that none of the change's own tests runs come first, then those with many mutants, then those that few
/// tests run. Where only some mutants are wanted, each line gets one before any gets two.
fn in_order_of_risk<'m, 'c>(
    code: &'m [ChangedCode<'c>],
    sight: &Sight,
    change: &Change,
    most: Option<usize>,
) -> Vec<&'m Mutant<'c>> {
    let (own, mut ranked) = (Vec::from_iter(change.own_tests().iter().map(ToString::to_string)), Vec::new());
    for code in code.iter().filter(|it| !sight.blind.contains(&it.source.path)) {
        for (line, mutants) in
            BTreeMap::from_iter(grouped(code.mutants.iter().map(|it| (it.mutation.line, it))))
        {
            let tests = code.lines.get(&line).map(|it| sight.of(&code.source.path, it).1).unwrap_or_default();
            let is_aimed_at = tests.iter().any(|test| own.iter().any(|it| test.starts_with(it)));
            let risk = (is_aimed_at, std::cmp::Reverse(mutants.len()), tests.len());
            ranked.extend(mutants.into_iter().enumerate().map(|(at, it)| (most.map(|_| at), risk, it)));
        }
    }
    ranked.sort_by_key(|(round, risk, _)| (*round, *risk));
    ranked.into_iter().map(|(.., it)| it).take(most.unwrap_or(usize::MAX)).collect()
}

impl Tested {
    fn add_unread(&mut self, repo: &Repo, reader: &Reader, file: &Changed, reason: Unread) -> Result<()> {
        let (path, lines) = (&file.delta.path, new_lines(repo, file)?);
        let unknown = |line: &usize| Line {
            path: path.to_string_lossy().into(),
            line: *line,
            evidence: Evidence::Unknown,
            tests: Vec::new(),
            survivors: Vec::new(),
        };
        if is_appearance(path) || !reason.is_a_gap() && reader.was_unread(file, reason) {
            self.findings.push(reason.finding(file).caused_by("all"));
            return Ok(());
        }
        self.lines.extend(lines.iter().filter(|_| is_code(path) && reason.is_a_gap()).map(unknown));
        let next = format!(
            "read it, or see whether a test needs it with `git stdd prove --by file`; `Stdd-Allow: untried {}: REASON` waives this",
            path.display()
        );
        self.findings.push(untried(path, lines.first().copied(), &reason.explanation(), &next));
        Ok(())
    }
}
