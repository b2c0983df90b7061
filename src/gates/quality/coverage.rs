//! Which lines ran, read from LCOV, Cobertura or Go's profile.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use serde::Serialize;

use super::statement::Statement;
use crate::bom;
use crate::lang::Source;

/// For each file, whether each line that can run did.
#[derive(Default)]
pub(super) struct Lines(BTreeMap<PathBuf, BTreeMap<usize, bool>>);

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Share {
    pub(crate) covered: usize,
    pub(crate) lines: usize,
    /// `None` if there are no lines.
    pub(crate) percent: Option<f64>,
}

impl FromIterator<bool> for Share {
    fn from_iter<T: IntoIterator<Item = bool>>(hits: T) -> Self {
        let count = |(covered, lines), hit| (covered + usize::from(hit), lines + 1);
        let (covered, lines): (usize, usize) = hits.into_iter().fold((0, 0), count);
        Self { covered, lines, percent: (lines > 0).then(|| 100.0 * covered as f64 / lines as f64) }
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.percent {
            // Rounded down, so that a miss never reads as the threshold itself.
            Some(percent) => {
                write!(out, "{:.1}% ({} of {})", (percent * 10.0).floor() / 10.0, self.covered, self.lines)
            }
            None => out.write_str("no lines"),
        }
    }
}

/// A file as the report names it, a line, and whether that ran.
type Hit = (String, usize, bool);

impl Lines {
    /// `locate` finds a reported file among the production code.
    pub(super) fn read(&mut self, report: &str, locate: &dyn Fn(&str) -> Option<PathBuf>) -> Result<()> {
        let report = bom::strip(report).trim_start();
        let (folders, hits) = match report.get(..1) {
            Some("<") => cobertura(report)?,
            _ if report.starts_with("mode:") => (Vec::new(), go_profile(report)),
            _ => (Vec::new(), lcov(report)),
        };
        if hits.is_empty() {
            bail!("it is neither LCOV nor Cobertura, or lists no lines");
        }
        for of_file in hits.chunk_by(|one, next| one.0 == next.0) {
            let name = &of_file[0].0;
            let mut names = folders.iter().map(|folder| format!("{folder}/{name}")).chain([name.clone()]);
            let Some(path) = names.find_map(|name| locate(&name)) else { continue };
            let lines = self.0.entry(path).or_default();
            of_file.iter().for_each(|(_, line, hit)| *lines.entry(*line).or_default() |= hit);
        }
        Ok(())
    }

    pub(super) fn overall(&self) -> Share {
        self.0.values().flat_map(BTreeMap::values).copied().collect()
    }

    /// The `changed` lines that can run, and whether each did. Most reports list only one line of a long statement,
    /// so a statement that is changed elsewhere counts once, at its first changed line.
    pub(super) fn among(
        &self,
        path: &Path,
        source: Option<&Source>,
        changed: &[RangeInclusive<usize>],
    ) -> BTreeMap<usize, bool> {
        let is_changed = |line: &usize| changed.iter().any(|lines| lines.contains(line));
        let listed = self.0.get(path);
        let mut found = BTreeMap::from_iter(
            listed.into_iter().flatten().filter(|it| is_changed(it.0)).map(|(line, hit)| (*line, *hit)),
        );
        for statement in source.map(Statement::all_in).unwrap_or_default() {
            let Some(&line) = statement.lines.iter().find(|line| is_changed(line)) else { continue };
            // No test has loaded a file that the report leaves out.
            let hit = listed.map_or(Some(false), |listed| statement.has_run(line, listed));
            if !statement.lines.iter().any(|it| found.contains_key(it)) {
                found.extend(hit.map(|hit| (line, hit)));
            }
        }
        found
    }
}

fn lcov(report: &str) -> Vec<Hit> {
    let mut file = "";
    let hit = |line| {
        let line = str::trim(line);
        file = line.strip_prefix("SF:").unwrap_or(file);
        let mut fields = line.strip_prefix("DA:")?.split(',').map(str::trim);
        Some((file.to_owned(), fields.next()?.parse().ok()?, fields.next()? != "0"))
    };
    report.lines().filter_map(hit).collect()
}

fn cobertura(report: &str) -> Result<(Vec<String>, Vec<Hit>)> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(report, options)?;
    let named = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
    let hit = |line: roxmltree::Node<'_, '_>| {
        let file = line.ancestors().find_map(|outer| outer.attribute("filename"))?;
        Some((file.to_owned(), line.attribute("number")?.parse().ok()?, line.attribute("hits")? != "0"))
    };
    let folders = named("source").filter_map(|source| Some(source.text()?.trim().to_owned()));
    Ok((folders.collect(), named("line").filter_map(hit).collect()))
}

fn go_profile(report: &str) -> Vec<Hit> {
    static BLOCK: LazyLock<Regex> = crate::pattern!(r"(?m)^(.+):(\d{1,7})\.\d+,(\d{1,7})\.\d+ \d+ (\d+)\r?$");
    let lines = |block: regex::Captures<'_>| {
        let [first, last] = [2, 3].map(|group| block[group].parse::<usize>().unwrap_or_default());
        (first..=last).map(|line| (block[1].to_owned(), line, &block[4] != "0")).collect::<Vec<_>>()
    };
    BLOCK.captures_iter(report).flat_map(lines).collect()
}
