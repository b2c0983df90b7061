//! The numbered criteria in specs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{FOLDER, feature_name, specs};
use crate::config;
use crate::gates::trace::{Criterion, Speaker, spelled_out, words};
use crate::workflow::markdown::{self, Line, Role};

pub(crate) struct Criteria {
    /// Those of every spec, each with the [`words`] of its id.
    all: Vec<(String, Criterion)>,
    chosen: Vec<PathBuf>,
}

impl Criteria {
    /// Each of `names` is a feature's, or a path from the current folder.
    pub(crate) fn read(root: &Path, names: &[String]) -> Result<Self> {
        let mut specs = specs(root);
        let chosen: Vec<PathBuf> =
            names.iter().map(|name| choose(root, &mut specs, name)).collect::<Result<_>>()?;
        ensure!(!specs.is_empty(), "there are no specs in {FOLDER}; write one with `git stdd spec new NAME`");
        let mut all = Vec::new();
        for (path, feature) in specs {
            let lines = markdown::read(&root.join(&path))?;
            let own =
                in_lines(&path, &feature, &lines.with_context(|| format!("cannot read {}", path.display()))?);
            ensure!(!own.is_empty() || !chosen.contains(&path), "{} has no criteria; {HOW}", path.display());
            all.extend(own.into_iter().map(|it| (words(&it.id), it)));
        }
        ensure!(!all.is_empty(), "the specs in {FOLDER} have no criteria; {HOW}");
        Ok(Self { all, chosen })
    }

    /// Those of the named specs, or of all if none was named.
    pub(crate) fn wanted(&self) -> Vec<Criterion> {
        let all = self.all.iter().map(|(_, it)| it);
        all.filter(|it| self.chosen.is_empty() || self.chosen.contains(&it.path)).cloned().collect()
    }

    /// Of several specs with one id, a test means the one that it names most closely.
    pub(crate) fn is_own(&self, criterion: &Criterion, speaker: &Speaker<'_>) -> bool {
        let id = words(&criterion.id);
        let features = Vec::from_iter(self.all.iter().filter(|it| it.0 == id).map(|it| words(&it.1.feature)));
        let names = |text: &str, feature: &str, then: &str| {
            // `tax-rate` is no mention of `tax`.
            let longer = features.iter().filter(|other| *other != feature && other.contains(feature));
            longer
                .fold(text.to_owned(), |rest, other| rest.replace(other, " and "))
                .contains(&[feature, then].concat())
        };
        let (said, path) = (&speaker.said, speaker.path());
        let [file, folders] =
            [path.file_name().unwrap_or_default(), path.as_os_str()].map(|it| words(&it.to_string_lossy()));
        let mut places = [(said, id.trim_start()), (&file, ""), (&folders, ""), (said, "")].into_iter();
        let closest = places.find(|(text, then)| features.iter().any(|feature| names(text, feature, then)));
        features.len() == 1
            || closest.is_some_and(|(text, then)| names(text, &words(&criterion.feature), then))
    }
}

const HOW: &str = "start a line, a list item or a table row with an id such as `AC-1`";

/// Finds the spec that `name` means. One that is kept elsewhere is added to `all`.
fn choose(root: &Path, all: &mut Vec<(PathBuf, String)>, name: &str) -> Result<PathBuf> {
    if let Some(file) = Path::new(name).canonicalize().ok().filter(|file| file.is_file()) {
        let path = file.strip_prefix(root).unwrap_or(&file).to_owned();
        if !all.iter().any(|(known, _)| *known == path) {
            all.push((path.clone(), feature_name(&path.file_stem().unwrap_or_default().to_string_lossy())));
        }
        return Ok(path);
    }
    let wanted = feature_name(name.strip_suffix(".md").unwrap_or(name));
    let features: Vec<&str> = all.iter().map(|(_, feature)| feature.as_str()).collect();
    match features.iter().position(|feature| *feature == wanted) {
        Some(index) => Ok(all[index].0.clone()),
        None if all.is_empty() => bail!("there is no spec `{name}`; write it with `git stdd spec new NAME`"),
        None => bail!("there is no spec `{name}`; did you mean `{}`?", config::nearest(&wanted, &features)),
    }
}

/// Finds the ids, and the ranges of them, that start a line of prose, an item, a heading or a row.
pub(in crate::workflow) fn in_lines(path: &Path, feature: &str, lines: &[Line]) -> Vec<Criterion> {
    static START: LazyLock<Regex> = crate::pattern!(
        r"(?i)^\W*(?:\d+[.)]\s*)?((?:AC|FR|INV)[\p{Pd}_ ]?[0-9]+(?:\.[0-9]+)*[a-z]?)\b[\s:.)\]\p{Pd}]*(.*)"
    );
    let (mut alone, mut in_ranges) = (Vec::new(), Vec::new());
    for line in lines.iter().filter(|line| line.role != Role::Code) {
        let Some(written) = START.captures(&line.text) else { continue };
        let criterion = |id: &str, text: &str| Criterion {
            id: id.to_owned(),
            text: text.trim().to_owned(),
            path: path.to_owned(),
            line: line.number,
            feature: feature.to_owned(),
        };
        let rest = &line.text[written.get(1).map_or(0, |id| id.start())..];
        let (spelled, list) = (spelled_out(rest), format!("{}, ", &written[1]));
        if rest.starts_with(&list) || !spelled.starts_with(&list) {
            alone.push(criterion(&written[1], &written[2]));
            continue;
        }
        for item in spelled.split(", ").map_while(|item| START.captures(item)) {
            in_ranges.push(criterion(&item[1], rest));
            if !item[2].is_empty() {
                break;
            }
        }
    }
    // A range may only be the heading of criteria that have lines of their own.
    let mut seen = HashSet::new();
    let mut criteria =
        Vec::from_iter(alone.into_iter().chain(in_ranges).filter(|it| seen.insert(words(&it.id))));
    criteria.sort_by_key(|it| it.line);
    criteria
}
