//! Mutation: does a test fail when one token of the changed code is wrong?

mod audit;
mod baseline;
mod cold;
mod contest;
mod ending;
mod tryout;
mod warm;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use self::baseline::{Baseline, Watched};
use self::baseline::{affecting, flaw};
pub(crate) use self::contest::{Contest, Side};
pub(crate) use self::ending::MutantOutcome;
use self::ending::{Ending, doubt, key};
use self::tryout::Tryout;
use super::prove::ran_elsewhere;
use crate::change::{Change, Part, Reader};
use crate::engine::{Engine, Reuse, Shard};
use crate::finding::{Finding, Rule, Severity};
use crate::lang::{Mutant, Mutation, Source};
use crate::test_id::Selection;
use crate::{redact, store};

/// Merging shards drops this message if another shard had a viable mutant.
pub(crate) const NONE_VIABLE: &str =
    "no mutant that was tried is built here, compiles and loads, so nothing is known";

pub(crate) struct Options {
    pub(crate) reuse: Reuse,
    pub(crate) jobs: usize,
    pub(crate) most: Option<usize>,
    /// After this long, no more mutants are started.
    pub(crate) budget: Option<Duration>,
    pub(crate) shard: Shard,
}

/// How mutants are to be tried.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    pub(crate) reuse: Reuse,
    pub(crate) jobs: usize,
    /// No mutant is started after this.
    pub(crate) deadline: Option<Instant>,
    /// Without the audit, a survivor is only likely.
    pub(crate) is_audited: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) result: MutantOutcome,
    /// The test that killed it.
    pub(crate) test: Option<String>,
    /// Its whole lines, before and after.
    #[serde(default)]
    pub(crate) diff: [String; 2],
    /// Its place among all of the change's mutants, in the order of the code.
    #[serde(default)]
    pub(crate) index: usize,
}

#[derive(Default)]
pub(crate) struct Score {
    pub(crate) mutants: Vec<Tried>,
    pub(crate) untried: usize,
    pub(crate) findings: Vec<Finding>,
}

impl Score {
    /// A timeout is a kill, a mutant that no test runs is unnoticed, and one that does not build is neither.
    pub(crate) fn killed_and_unnoticed(&self) -> (usize, usize) {
        let count = |outcomes: &[MutantOutcome]| {
            self.mutants.iter().filter(|it| outcomes.contains(&it.result)).count()
        };
        (
            count(&[MutantOutcome::Killed, MutantOutcome::Timeout]),
            count(&[MutantOutcome::Survived, MutantOutcome::Unrun]),
        )
    }
}

impl Tried {
    /// Completes "no test fails when …".
    pub(crate) fn mistake(&self) -> String {
        let short = |text: &str| {
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            text.char_indices().nth(80).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
        };
        match self.to.as_str() {
            "" | ";" | "pass" => format!("`{}` is deleted", short(&self.from)),
            to => format!("`{}` becomes `{}`", short(&self.from), short(to)),
        }
    }

    fn new(index: usize, mutant: &Mutant<'_>, ending: &Ending) -> Self {
        let Mutation { range, line, to, .. } = &mutant.mutation;
        let bytes = mutant.source.bytes();
        let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        let before = text(bytes[..range.start].rsplit(|&byte| byte == b'\n').next());
        let after = text(bytes[range.end..].split(|&byte| byte == b'\n').next());
        let from = text(bytes.get(range.clone()));
        let diff = [&from, to].map(|middle| format!("{before}{middle}{}", after.trim_end()));
        let shown = |code: &str| redact::code(mutant.path(), code).to_owned();
        Self {
            path: mutant.path().to_string_lossy().into(),
            line: *line,
            from: shown(&from),
            to: shown(to),
            result: ending.outcome,
            test: ending.killer.as_ref().map(ToString::to_string),
            diff: diff.map(|line| shown(&line)),
            index,
        }
    }
}

pub(crate) fn mutate(engine: &mut Engine<'_>, change: &Change, options: &Options) -> Result<Score> {
    let (reader, mut score) = (Reader::new(engine.repo, change)?, Score::default());
    let (mut all, mut has_own_code) = (Vec::new(), false);
    for file in change.edits(Part::Production).filter(|file| file.delta.new.is_some()) {
        match reader.read(file) {
            Ok(source) => {
                let lines = file.production_lines(engine.repo)?;
                has_own_code |= !lines.is_empty();
                all.extend(source.mutations(&lines).into_iter().map(|mutation| Mutant { source, mutation }));
            }
            Err(reason) => {
                has_own_code |= reason.is_a_gap();
                score.findings.push(reason.finding(file));
            }
        }
    }
    if all.is_empty() {
        let next = "`git stdd prove --by hunk` works in any language";
        score.findings.extend(has_own_code.then(|| doubt("none of the changed code could be mutated", next)));
        return Ok(score);
    }
    score.untried = all.len();
    all.sort_by_cached_key(|it| (it.path(), it.mutation.range.start, key(it)));
    let mut chosen = spread(&all);
    chosen.truncate(options.most.unwrap_or(usize::MAX));
    let chosen = &chosen[options.shard.block(chosen.len())];
    if chosen.is_empty() {
        return Ok(score);
    }
    let mutants = Vec::from_iter(chosen.iter().map(|index| &all[*index]));
    let endings = try_on_each_suite(engine, change, &mutants, options, &mut score.findings)?;
    let tried =
        chosen.iter().zip(&endings).filter_map(|(at, it)| Some(Tried::new(*at, &all[*at], it.as_ref()?)));
    score.mutants = tried.collect();
    score.mutants.sort_by_key(|mutant| mutant.index);
    score.untried -= score.mutants.len();
    score.findings.extend(unnoticed(&score.mutants));
    if !endings.is_empty() && !score.mutants.iter().any(|mutant| mutant.result.is_viable()) {
        score.findings.push(doubt(NONE_VIABLE, "raise --max or --budget, or run `git stdd prove --by hunk`"));
    }
    Ok(score)
}

/// Gives each mutant's ending, or `None` for one that was not tried. The list is empty if no result could be
/// believed, and a finding then says why.
fn try_on_each_suite(
    engine: &mut Engine<'_>,
    change: &Change,
    mutants: &[&Mutant<'_>],
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Option<Ending>>> {
    let (suites, mut baselines) = (engine.suites_for(change)?, Vec::new());
    let sources = sources_of(mutants);
    let paths = Vec::from_iter(sources.iter().map(|it| &*it.path));
    for suite in &suites {
        if affecting(engine, suite, &suites, change.tip, &paths)?.is_empty() {
            continue;
        }
        let watched =
            Watched::run(engine, (suite, &Selection::All), &suites, change.tip, &paths, options.reuse)?;
        if let Some(reason) = flaw(engine, change, &watched.whole, options.reuse, findings)? {
            let next = "make the tests pass first; `git stdd doctor` shows whether they work in a sandbox";
            findings
                .push(doubt(format!("there is no passing baseline: {reason}"), watched.whole.cure_or(next)));
            return Ok(Vec::new());
        }
        match Baseline::new(engine, watched, &sources, change.own_tests(), options.reuse)? {
            Ok(baseline) => baselines.extend(baseline),
            Err(reason) => {
                findings.push(reason);
                return Ok(Vec::new());
            }
        }
    }
    if baselines.is_empty() {
        findings.push(doubt("there is no passing baseline: no test runs", "add a test"));
        return Ok(Vec::new());
    }
    let deadline = options.budget.and_then(|budget| Instant::now().checked_add(budget));
    let effort = Effort { reuse: options.reuse, jobs: options.jobs, deadline, is_audited: true };
    believed_endings(engine, change, &baselines, mutants, effort, findings)
}

/// The list is empty if nothing was noticed because the tests run some other copy of the code.
fn believed_endings(
    engine: &mut Engine<'_>,
    change: &Change,
    baselines: &[Baseline],
    mutants: &[&Mutant<'_>],
    effort: Effort,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Option<Ending>>> {
    let mut endings = endings(engine, baselines, mutants, effort, findings)?;
    let outcomes = BTreeSet::from_iter(endings.iter().flatten().map(|it| it.outcome));
    let runs = Vec::from_iter(baselines.iter().map(|it| &it.whole));
    if outcomes.last().is_some_and(|it| [MutantOutcome::Unrun, MutantOutcome::Survived].contains(it))
        && !baselines.iter().any(|it| it.reach.has_visits())
        && let Some(reason) = ran_elsewhere(engine, change, &runs, effort.reuse)?
    {
        findings.push(reason.with_severity(Severity::Error));
        endings.clear();
    }
    Ok(endings)
}

fn sources_of<'s>(mutants: &[&Mutant<'s>]) -> Vec<&'s Source> {
    BTreeMap::from_iter(mutants.iter().map(|it| (it.path(), it.source))).into_values().collect()
}

/// Tries mutants in their order, on baselines that the caller has made. `None` stands for one that was not tried.
/// The list is empty if no result could be believed, and a finding then says why.
pub(crate) fn try_each(
    engine: &mut Engine<'_>,
    change: &Change,
    baselines: &[Baseline],
    mutants: &[&Mutant<'_>],
    effort: Effort,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Option<Tried>>> {
    let endings =
        believed_endings(engine, change, baselines, mutants, effort, findings)?.into_iter().enumerate();
    Ok(endings.map(|(at, ending)| Some(Tried::new(at, mutants[at], &ending?))).collect())
}

fn endings(
    engine: &mut Engine<'_>,
    baselines: &[Baseline],
    mutants: &[&Mutant<'_>],
    effort: Effort,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Option<Ending>>> {
    let foreign =
        BTreeMap::from_iter(sources_of(mutants).into_iter().map(|it| (&*it.path, it.for_other_platforms())));
    let is_foreign =
        |it: &Mutant<'_>| foreign[it.path()].iter().any(|range| range.contains(&it.mutation.range.start));
    let mut endings = Vec::from_iter(mutants.iter().map(|it| {
        let is_tested = baselines.iter().any(|baseline| baseline.tests(it.path()));
        Some(Ending::certain(if is_tested || is_foreign(it) {
            MutantOutcome::Unbuilt
        } else {
            MutantOutcome::Unrun
        }))
    }));
    for baseline in baselines {
        let is_open = |at: &usize| {
            let is_alive = endings[*at].as_ref().is_some_and(|it| it.outcome <= MutantOutcome::Survived);
            is_alive && baseline.tests(mutants[*at].path()) && !is_foreign(mutants[*at])
        };
        let open = Vec::from_iter((0..mutants.len()).filter(is_open));
        let own = Vec::from_iter(open.iter().map(|at| mutants[*at]));
        let tryout = Tryout::new(engine, baseline, &own, effort.reuse, effort.deadline)?;
        for (at, ending) in open.into_iter().zip(tryout.finish(engine, effort, findings)?) {
            let both = endings[at].take().zip(ending);
            endings[at] = both.map(|(old, new)| std::cmp::max_by_key(old, new, |it| it.outcome));
        }
    }
    Ok(endings)
}

/// Puts findings in an order that does not depend on which shard found what.
pub(crate) fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| (it.severity, it.path.clone(), it.line, it.message.clone()));
}

/// A finding for each survivor, and one for each line that no test runs.
fn unnoticed(mutants: &[Tried]) -> Vec<Finding> {
    let with = |outcome| mutants.iter().filter(move |it| it.result == outcome);
    let unrun = BTreeSet::from_iter(with(MutantOutcome::Unrun).map(|it| (&it.path, it.line)));
    let unrun = unrun.into_iter().map(|(path, line)| {
        Finding::new(Rule::Unrun, "no test runs this code", "add a test that runs it")
            .at(Path::new(path), Some(line))
    });
    with(MutantOutcome::Survived).map(survivor).chain(unrun).collect()
}

fn survivor(mutant: &Tried) -> Finding {
    let message = format!("no test fails when {}", mutant.mistake());
    let next = "add a test that tells them apart; if none can, say so on the line with `stdd-allow: survived: REASON`";
    Finding::new(Rule::Survived, message, next).at(Path::new(&mutant.path), Some(mutant.line))
}

/// Orders the mutants' numbers so that every line gets one before any gets two, and any first few cover the
/// change evenly.
fn spread(mutants: &[Mutant<'_>]) -> Vec<usize> {
    let mut places: HashMap<(&Path, usize), (usize, usize)> = HashMap::new();
    for mutant in mutants {
        let next = places.len();
        places.entry((mutant.path(), mutant.mutation.line)).or_insert((next, 0));
    }
    let mut order = Vec::from_iter(0..mutants.len());
    order.sort_by_cached_key(|at| store::sha256(key(&mutants[*at])));
    let mut ranks = vec![(0, 0); mutants.len()];
    for &at in &order {
        let (place, taken) = places.entry((mutants[at].path(), mutants[at].mutation.line)).or_default();
        ranks[at] = (*taken, place.reverse_bits());
        *taken += 1;
    }
    order.sort_by_key(|at| ranks[*at]);
    order
}
