//! The evidence for each changed line, from reach and mutants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changed::{Before, ChangedCode, ChangedLine, new_lines};
use crate::change::{Change, Changed, Part, Reader, Unread, is_code};
use crate::engine::{Engine, Shard, TreeResults};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::mutate::{Baseline, Effort, MutantOutcome, Tried, Watched, try_each};
use crate::git::Repo;
use crate::lang::{Mutant, is_appearance};
use crate::memo::grouped;
use crate::redact;
use crate::runner::{Reached, Suite};
use crate::test_id::Selection;

const MOST_TESTS: usize = 10;
/// With survivors in more of its functions than this, a file is one item.
const MOST_FUNCTIONS: usize = 2;

/// From the most to the least that is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Evidence {
    Guarded,
    Run,
    Weak,
    Unrun,
    Unknown,
}

impl Evidence {
    pub(crate) const ALL: [Self; 5] = [Self::Guarded, Self::Run, Self::Weak, Self::Unrun, Self::Unknown];

    pub(crate) fn name(self) -> &'static str {
        ["guarded", "run", "weak", "unrun", "unknown"][self as usize]
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) evidence: Evidence,
    /// Those that fail on its mutants, or else some that run it.
    pub(crate) tests: Vec<String>,
    /// The mistakes that no test notices.
    pub(crate) survivors: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Tested {
    pub(crate) lines: Vec<Line>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) mutants: Vec<Tried>,
    /// The results of the unmutated tests.
    pub(crate) after: TreeResults,
}

/// What reach shows of a line, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Visit {
    Unbuilt,
    Unrun,
    Unseen,
    AtLoad,
    Run,
}

struct Sight {
    baselines: Vec<Baseline>,
    /// The files whose tests gave no results that can be built on.
    blind: BTreeSet<PathBuf>,
}

impl Sight {
    /// How a line was visited, and by which tests.
    fn of(&self, path: &Path, line: &ChangedLine) -> (Visit, BTreeSet<String>) {
        let (mut visits, mut names) = (Vec::new(), BTreeSet::new());
        for place in &line.places {
            let by_suite = self.baselines.iter().filter(|it| it.tests(path)).map(|baseline| {
                let (reached, tests) = baseline.visits(path, place);
                names.extend(tests.iter().map(ToString::to_string));
                match reached {
                    Reached::By(_) | Reached::ForAll { at_load: false } => Visit::Run,
                    Reached::ForAll { at_load: true } => Visit::AtLoad,
                    Reached::Unknown => Visit::Unseen,
                    Reached::Unrun => Visit::Unrun,
                    Reached::Unbuilt => Visit::Unbuilt,
                }
            });
            visits.push(
                by_suite
                    .chain(self.blind.contains(path).then_some(Visit::Unseen))
                    .max()
                    .unwrap_or(Visit::Unrun),
            );
        }
        // Defining a function on one line is not running it.
        let visit = if visits.contains(&Visit::Run) { Some(Visit::Run) } else { visits.into_iter().min() };
        (visit.unwrap_or(Visit::Unseen), names)
    }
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
    let mut sight = Sight { baselines: Vec::new(), blind: BTreeSet::new() };
    for suite in suites {
        let watched =
            Watched::run(engine, (suite, &Selection::All), suites, change.tip, &paths, effort.reuse)?;
        let (whole, own) = (watched.whole.clone(), watched.paths.clone());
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
        sight = Sight { baselines: Vec::new(), blind: paths.iter().map(|it| it.to_path_buf()).collect() };
    }
    // What kept mutants from being judged is for the reviewer to weigh.
    tested.findings.iter_mut().filter(|it| it.is_error()).for_each(|it| it.severity = Severity::Warning);
    tested.mutants = results.into_iter().flatten().collect();
    let tried = std::mem::take(&mut tested.mutants);
    let by_line = grouped(
        tried.iter().map(|it| ((Path::new(&it.path), it.line), (it, mutants[it.index].mutation.is_undoing))),
    );
    for code in &code {
        let own = |line: usize| by_line.get(&(&*code.source.path, line)).map_or(&[][..], Vec::as_slice);
        tested.add_code(code, &sight, &own);
    }
    tested.lines.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    Ok(Tested { mutants: tried, ..tested })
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

fn untried(path: &Path, line: Option<usize>, why: &str, next: &str) -> Finding {
    let finding = Finding::new(Rule::Untried, format!("nothing is known of this code: {why}"), next);
    finding.at(path, line).caused_by(format!("{} {why}", path.display()))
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

    /// `tried` gives the mutants of a line that were tried, and whether each takes the edit back.
    fn add_code<'t>(
        &mut self,
        code: &ChangedCode<'_>,
        sight: &Sight,
        tried: &dyn Fn(usize) -> &'t [(&'t Tried, bool)],
    ) {
        let (path, first) = (&*code.source.path, self.findings.len());
        let planned = grouped(code.mutants.iter().map(|it| (it.mutation.line, ())));
        let name_at = |line| {
            code.item_at(line)
                .filter(|it| !it.1.name.is_empty())
                .map(|it| format!("`{}`", redact::code(path, it.1.called_as())))
        };
        let subject = |line| name_at(line).unwrap_or("this code".to_owned());
        for &line in planned.keys().filter(|line| {
            tried(**line).iter().any(|(it, is_undoing)| {
                *is_undoing && it.result <= MutantOutcome::Survived && it.result != MutantOutcome::Unbuilt
            })
        }) {
            if code.lines.get(&line).is_none_or(|it| sight.of(path, it).0 != Visit::Unrun) {
                let next = format!(
                    "add a test of {} that fails on the old code; if behaviour is the same, say so on the line with `stdd-allow: unguarded: REASON`",
                    subject(line)
                );
                let finding =
                    Finding::new(Rule::Unguarded, "no test fails when this edit is taken back", next);
                self.findings.push(Finding {
                    is_question: true,
                    ..finding.at(path, Some(line)).caused_by(path.to_string_lossy())
                });
            }
        }
        for (&number, line) in &code.lines {
            let (visit, visitors) = sight.of(path, line);
            let is_left = tried(number).len() < planned.get(&number).map_or(0, Vec::len);
            let own = tried(number)
                .iter()
                .filter(|(_, is_undoing)| !is_undoing || !code.undone_with_others.contains(&number));
            let with = |outcomes: &[MutantOutcome]| {
                Vec::from_iter(own.clone().filter(|(it, _)| outcomes.contains(&it.result)))
            };
            let (unnoticed, noticed) = (
                with(&[MutantOutcome::Survived, MutantOutcome::Unrun]),
                with(&[MutantOutcome::Killed, MutantOutcome::Timeout]),
            );
            let killers = BTreeSet::from_iter(noticed.iter().filter_map(|(it, _)| it.test.clone()));
            let is_unbuilt = visit == Visit::Unbuilt || !with(&[MutantOutcome::Unbuilt]).is_empty();
            let has_survivor = !with(&[MutantOutcome::Survived]).is_empty();
            // A compiled constant is in no statement, and is there for every test.
            let is_constant = code.item_at(number).is_some_and(|it| it.1.parameters.is_none())
                && sight.baselines.iter().any(|it| it.sees(path));
            let is_run =
                visit >= Visit::AtLoad || !noticed.is_empty() || visit == Visit::Unseen && is_constant;
            let evidence = match visit {
                _ if is_unbuilt && noticed.is_empty() => Evidence::Unknown,
                _ if is_run && !unnoticed.is_empty() => Evidence::Weak,
                _ if is_run && !killers.is_empty() && !is_left => Evidence::Guarded,
                _ if is_run => Evidence::Run,
                Visit::Unrun if !has_survivor => Evidence::Unrun,
                _ => Evidence::Unknown,
            };
            let survivors = Vec::from_iter(unnoticed.iter().filter(|_| evidence != Evidence::Unrun));
            let waiver = |rule: &str| format!("say why on the line with `stdd-allow: {rule}: REASON`");
            let finding = match (evidence, survivors.iter().find(|(_, is_undoing)| !is_undoing)) {
                _ if line.is_spared => None,
                (_, Some((mutant, _))) => {
                    let is_short = mutant.from.len() < 12;
                    let within = format!(" in `{}`", redact::code(path, &code.text_of(number)));
                    let next = format!(
                        "add a test of {} that tells the two apart; if none can, {}",
                        subject(number),
                        waiver("survived")
                    );
                    let finding = Finding::new(
                        Rule::Survived,
                        format!(
                            "no test fails when {}{}",
                            mutant.mistake(),
                            if is_short { &within } else { "" }
                        ),
                        next,
                    );
                    Some(finding.caused_by(format!("{} {}", path.display(), subject(number))))
                }
                (Evidence::Unrun, _) => {
                    let within = name_at(number).map(|name| format!(" in {name}")).unwrap_or_default();
                    let message =
                        format!("no test runs `{}`{within}", redact::code(path, &code.text_of(number)));
                    let next = format!(
                        "add a test of {} that comes to this line, or {}",
                        subject(number),
                        waiver("unrun")
                    );
                    Some(Finding::new(Rule::Unrun, message, next).caused_by(path.to_string_lossy()))
                }
                (Evidence::Unknown, _) if is_unbuilt => Some(untried(
                    path,
                    None,
                    "it is not built here",
                    &format!("read it, and test it where it is built; or {}", waiver("untried")),
                )),
                _ if sight.blind.contains(path) => Some(untried(
                    path,
                    None,
                    "its tests gave no results to build on",
                    "mend that first, and run this again",
                )),
                _ if is_left => {
                    let finding = Finding::new(
                        Rule::Untried,
                        "there was no time to try mistakes in this line",
                        "raise --budget, or share the work out with --jobs or --shard",
                    );
                    Some(finding.caused_by(path.to_string_lossy()))
                }
                (Evidence::Unknown, _) if survivors.is_empty() => Some(untried(
                    path,
                    None,
                    "we cannot see which tests run it",
                    &format!("read it, or {}", waiver("untried")),
                )),
                _ => None,
            };
            self.findings
                .extend(finding.map(|it| it.at(path, Some(number)).with_severity(Severity::Warning)));
            self.lines.push(Line {
                path: path.to_string_lossy().into(),
                line: number,
                evidence,
                tests: if killers.is_empty() { visitors } else { killers }
                    .into_iter()
                    .take(MOST_TESTS)
                    .collect(),
                survivors: survivors.iter().map(|(it, _)| it.mistake()).collect(),
            });
        }
        let mut survivors =
            Vec::from_iter(self.findings[first..].iter_mut().filter(|it| it.rule == Rule::Survived));
        if BTreeSet::from_iter(survivors.iter().map(|it| &it.cause)).len() > MOST_FUNCTIONS {
            survivors.iter_mut().for_each(|it| it.cause = path.to_string_lossy().into());
        }
    }
}
