//! From the results of shards to that of a single run.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::run::{Run, Trees};
use crate::engine::Shard;
use crate::finding::{Finding, Rule};
use crate::gates::history::Entry;
use crate::gates::mutate::{self, NONE_VIABLE, Tried};
use crate::gates::review::{self, Line, Verdict};
use crate::store;

/// The `shard` key of a result.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stamp {
    #[serde(flatten)]
    shard: Shard,
    /// The same in all the shards of one run.
    run: String,
}

impl Stamp {
    /// Makes the stamp of one shard. `job` is all that decides the result.
    pub(crate) fn new(shard: Shard, job: &impl std::fmt::Debug) -> Self {
        Self { shard, run: store::sha256(format!("{} {job:?}", env!("CARGO_PKG_VERSION"))) }
    }
}

/// Merges shards into one result for each command. Each run comes with the name of its file.
pub(crate) fn merge(mut runs: Vec<(String, Run)>) -> Result<Vec<Run>> {
    let mut tips = Vec::new();
    for (file, run) in &runs {
        tips.extend(run.key::<Option<Trees>>("trees")?.map(|trees| (file, trees.tip)));
    }
    if let Some([(one, _), (other, _)]) = tips.windows(2).find(|pair| pair[0].1 != pair[1].1) {
        bail!("{one} and {other} are about different code; run every job on the same commit");
    }
    runs.sort_by(|one, other| one.1.command.cmp(&other.1.command));
    let mut merged = Vec::new();
    while let Some((_, first)) = runs.first() {
        let count = runs.iter().take_while(|(_, run)| run.command == first.command).count();
        merged.push(one_command(runs.drain(..count).collect())?);
    }
    Ok(merged)
}

fn one_command(runs: Vec<(String, Run)>) -> Result<Run> {
    let mut shards = Vec::new();
    for (file, mut run) in runs {
        let stamp =
            run.key::<Option<Stamp>>("shard")?.unwrap_or(Stamp { shard: Shard::WHOLE, run: String::new() });
        ensure!(stamp.shard.is_valid(), "{file} names no shard that there can be");
        run.own.remove("shard");
        shards.push((stamp, file, run));
    }
    shards.sort_by_key(|(stamp, ..)| stamp.shard.number);
    for pair in shards.windows(2) {
        let [(one, one_file, run), (other, other_file, _)] = pair else { continue };
        ensure!(
            (&one.run, one.shard.of) == (&other.run, other.shard.of),
            "{one_file} and {other_file} are from different runs of {}: the range, the settings, the options, \
             the number of shards or the version of git-stdd differs",
            run.command
        );
        ensure!(one.shard != other.shard, "{one_file} and {other_file} are the same part of {}", run.command);
    }
    let (first, _, run) = shards.first().context("there is no result to report")?;
    let (count, command) = (first.shard.of, &run.command);
    let missing =
        (1..=count).filter(|number| !shards.iter().any(|(stamp, ..)| stamp.shard.number == *number));
    let missing: Vec<String> = missing.map(|number| format!("{number}/{count}")).collect();
    ensure!(missing.is_empty(), "the result of {command} lacks the shard {}", missing.join(", "));
    let mut rest: Vec<Run> = shards.into_iter().map(|(.., run)| run).collect();
    let mut whole = rest.remove(0);
    if !rest.is_empty() {
        match whole.command.as_str() {
            "review" => return join_lines(whole, rest),
            "check" => join_commits(&mut whole, rest)?,
            "mutate" => join_mutants(&mut whole, rest)?,
            other => bail!("{other} has no shards"),
        }
        whole.ok = !whole.findings.iter().any(Finding::is_error);
    }
    Ok(whole)
}

fn join_lines(mut whole: Run, rest: Vec<Run>) -> Result<Run> {
    let mut lines: Vec<Line> = whole.key("lines")?;
    for mut shard in rest {
        lines.extend(shard.key::<Vec<Line>>("lines")?);
        shard.findings.retain(|finding| !whole.findings.contains(finding));
        whole.findings.extend(shard.findings);
    }
    lines.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    review::rank(&mut whole.findings);
    whole.ok = review::holds(&whole.findings, whole.key("strict")?);
    whole.own.insert("verdict".to_owned(), json!(Verdict::of(&whole.findings)));
    whole.own.insert("lines".to_owned(), json!(lines));
    Ok(whole)
}

fn join_commits(whole: &mut Run, rest: Vec<Run>) -> Result<()> {
    let mut commits: Vec<Entry> = whole.key("commits")?;
    for shard in rest {
        commits.extend(shard.key::<Vec<Entry>>("commits")?);
        whole.findings.extend(shard.findings);
    }
    let places: HashMap<&String, usize> = commits.iter().map(|entry| &entry.commit).zip(0..).collect();
    whole.findings.sort_by_key(|it| (it.severity, it.commit.as_ref().and_then(|commit| places.get(commit))));
    whole.own.insert("commits".to_owned(), json!(commits));
    Ok(())
}

fn join_mutants(whole: &mut Run, rest: Vec<Run>) -> Result<()> {
    let mut mutants: Vec<Tried> = whole.key("mutants")?;
    let total = whole.key::<usize>("untried")?.saturating_add(mutants.len());
    for mut shard in rest {
        mutants.extend(shard.key::<Vec<Tried>>("mutants")?);
        // Every shard says what it finds of the change as a whole.
        shard.findings.retain(|finding| finding.rule == Rule::Survived || !whole.findings.contains(finding));
        whole.findings.extend(shard.findings);
    }
    mutants.sort_by_key(|mutant| mutant.index);
    let is_any_viable = mutants.iter().any(|mutant| mutant.result.is_viable());
    whole.findings.retain(|finding| finding.message != NONE_VIABLE || !is_any_viable);
    mutate::sort(&mut whole.findings);
    whole.own.insert("untried".to_owned(), total.saturating_sub(mutants.len()).into());
    whole.own.insert("mutants".to_owned(), json!(mutants));
    Ok(())
}
