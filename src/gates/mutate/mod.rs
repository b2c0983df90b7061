//! Mutation: does a test fail when one token of the changed code is wrong?

mod baselines;
mod shared_build;
mod stage;
mod switch;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::baselines::Baselines;
use super::prove::ran_elsewhere;
use crate::change::{Change, Part, Reader};
use crate::engine::{Engine, Reuse, Shard};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Oid, Repo};
use crate::lang::{Mutation, Source, splice};
use crate::{redact, store};

/// Merging shards drops this message if another shard had a viable mutant.
pub(crate) const NONE_VIABLE: &str = "no mutant that was tried compiles and loads, so nothing is known";

pub(crate) struct Options {
    pub(crate) reuse: Reuse,
    pub(crate) jobs: usize,
    pub(crate) most: Option<usize>,
    /// After this long, no more mutants are started.
    pub(crate) budget: Option<Duration>,
    pub(crate) shard: Shard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MutantOutcome {
    Killed,
    Survived,
    /// Out of time or of memory.
    Timeout,
    /// It does not compile or load.
    Unviable,
}

#[derive(Serialize, Deserialize)]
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
    /// A timeout is a kill, and a mutant that does not build is neither.
    pub(crate) fn killed_and_survived(&self) -> (usize, usize) {
        let count = |outcomes: &[MutantOutcome]| {
            self.mutants.iter().filter(|it| outcomes.contains(&it.result)).count()
        };
        (count(&[MutantOutcome::Killed, MutantOutcome::Timeout]), count(&[MutantOutcome::Survived]))
    }
}

struct Mutant<'c> {
    source: &'c Source,
    mutation: Mutation,
    index: usize,
}

impl<'c> Mutant<'c> {
    fn path(&self) -> &'c Path {
        &self.source.path
    }

    fn key(&self) -> String {
        let Mutation { range, to, .. } = &self.mutation;
        format!("{}:{range:?}:{to}", self.path().display())
    }

    fn tree(&self, repo: &Repo, tip: Oid) -> Result<Oid> {
        let Mutation { range, to, .. } = self.mutation.clone();
        let bytes = splice(self.source.bytes(), vec![(range, to.into_bytes())]);
        repo.with_files(tip, &[(self.path(), Some(&bytes))])
    }

    fn tried(&self, (result, test): (MutantOutcome, Option<String>)) -> Tried {
        let Mutation { range, line, to, .. } = &self.mutation;
        let bytes = self.source.bytes();
        let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        let before = text(bytes[..range.start].rsplit(|&byte| byte == b'\n').next());
        let after = text(bytes[range.end..].split(|&byte| byte == b'\n').next());
        let from = text(bytes.get(range.clone()));
        let diff = [&from, to].map(|middle| format!("{before}{middle}{}", after.trim_end()));
        let shown = |code: &str| redact::code(self.path(), code).to_owned();
        Tried {
            path: self.path().to_string_lossy().into(),
            line: *line,
            from: shown(&from),
            to: shown(to),
            result,
            test,
            diff: diff.map(|line| shown(&line)),
            index: self.index,
        }
    }
}

pub(crate) fn mutate(engine: &mut Engine<'_>, change: &Change, options: &Options) -> Result<Score> {
    let (reader, mut score) = (Reader::new(engine.repo, change)?, Score::default());
    let (mut mutants, mut has_own_code) = (Vec::new(), false);
    for file in change.edits(Part::Production).filter(|file| file.delta.new.is_some()) {
        match reader.read(file) {
            Ok(source) => {
                let lines = file.production_lines(engine.repo)?;
                has_own_code |= !lines.is_empty();
                let mutations = source.mutations(&lines);
                mutants.extend(mutations.into_iter().map(|mutation| Mutant { source, mutation, index: 0 }));
            }
            Err(reason) => {
                has_own_code |= reason.is_a_gap();
                score.findings.push(reason.finding(file));
            }
        }
    }
    if mutants.is_empty() {
        let next = "`git stdd prove --by hunk` works in any language";
        score.findings.extend(has_own_code.then(|| doubt("none of the changed code could be mutated", next)));
        return Ok(score);
    }
    score.untried = mutants.len();
    mutants.sort_by_cached_key(|it| (it.path(), it.mutation.range.start, it.key()));
    mutants.iter_mut().enumerate().for_each(|(index, mutant)| mutant.index = index);
    spread(&mut mutants);
    mutants.truncate(options.most.unwrap_or(usize::MAX));
    let mutants: Vec<_> = mutants.drain(options.shard.block(mutants.len())).collect();
    if mutants.is_empty() {
        return Ok(score);
    }
    let suites = engine.suites_for(change)?;
    let mut baselines = match Baselines::run(engine, change, &suites, &mutants, options.reuse)? {
        Ok(baselines) => baselines,
        Err(reason) => {
            score.findings.push(reason);
            return Ok(score);
        }
    };
    // The shared build finds the kills first, so a budget that ended it would flatter the score.
    if options.budget.is_none() {
        baselines.try_in_shared_build(engine, &mutants)?;
    }
    let started = Instant::now();
    let numbered: Vec<(usize, &Mutant<'_>)> = (1..).zip(&mutants).collect();
    let outcomes = engine.in_parallel(options.jobs, &numbered, |engine, (number, mutant)| {
        let has_time = *number == 1 || options.budget.is_none_or(|budget| started.elapsed() < budget);
        baselines.outcome(engine, mutant, has_time, &format!("on mutant {number} of {}", mutants.len()))
    })?;
    score.mutants = mutants.iter().zip(outcomes).filter_map(|(it, ending)| Some(it.tried(ending?))).collect();
    score.mutants.sort_by_key(|mutant| mutant.index);
    score.untried -= score.mutants.len();
    score.findings.extend(baselines.spoilt_run());
    if !score.mutants.is_empty()
        && score.mutants.iter().all(|mutant| mutant.result == MutantOutcome::Survived)
        && let Some(reason) = ran_elsewhere(engine, change, &baselines.runs(), options.reuse)?
    {
        score.untried += std::mem::take(&mut score.mutants).len();
        score.findings.push(reason.with_severity(Severity::Error));
        return Ok(score);
    }
    let survivors = score.mutants.iter().filter(|it| it.result == MutantOutcome::Survived);
    score.findings.extend(survivors.map(survivor));
    if score.mutants.iter().all(|mutant| mutant.result == MutantOutcome::Unviable) {
        score.findings.push(doubt(NONE_VIABLE, "raise --max or --budget, or run `git stdd prove --by hunk`"));
    }
    Ok(score)
}

/// Puts findings in an order that does not depend on which shard found what.
pub(crate) fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| (it.severity, it.path.clone(), it.line, it.message.clone()));
}

fn doubt(message: impl Into<String>, next: &str) -> Finding {
    Finding::new(Rule::Inconclusive, message, next).with_severity(Severity::Error)
}

fn survivor(mutant: &Tried) -> Finding {
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let message = match mutant.to.as_str() {
        "" | ";" | "pass" => format!("no test fails when `{}` is deleted", one_line(&mutant.from)),
        to => format!("no test fails when `{}` becomes `{}`", one_line(&mutant.from), one_line(to)),
    };
    let next = "add a test that tells them apart; if none can, say so on the line with `stdd-allow: survived: REASON`";
    Finding::new(Rule::Survived, message, next).at(Path::new(&mutant.path), Some(mutant.line))
}

/// Orders the mutants so that every line gets one before any gets two, and any first few cover the
/// change evenly.
fn spread(mutants: &mut [Mutant<'_>]) {
    let mut places: HashMap<(&Path, usize), (usize, usize)> = HashMap::new();
    for mutant in mutants.iter() {
        let next = places.len();
        places.entry((mutant.path(), mutant.mutation.line)).or_insert((next, 0));
    }
    mutants.sort_by_cached_key(|mutant| store::sha256(mutant.key()));
    let mut ranks = vec![(0, 0); mutants.len()];
    for mutant in mutants.iter() {
        let (place, taken) = places.entry((mutant.path(), mutant.mutation.line)).or_default();
        ranks[mutant.index] = (*taken, place.reverse_bits());
        *taken += 1;
    }
    mutants.sort_by_key(|mutant| ranks[mutant.index]);
}
