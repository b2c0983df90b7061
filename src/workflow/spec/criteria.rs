//! The numbered criteria in specs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::{FOLDER, feature_name, specs};
use crate::config;
use crate::gates::trace::{Criterion, words};
use crate::workflow::markdown::{self, Line, Role};

/// The criteria of the named specs, or of all. A name is a feature's, or a path from the current folder.
pub(crate) fn criteria(root: &Path, names: &[String]) -> Result<Vec<Criterion>> {
    let mut all = specs(root);
    let chosen: Vec<PathBuf> =
        names.iter().map(|name| choose(root, &mut all, name)).collect::<Result<_>>()?;
    ensure!(!all.is_empty(), "there are no specs in {FOLDER}; write one with `git stdd spec new NAME`");
    let mut found = Vec::new();
    for (path, feature) in all {
        let own = in_lines(&path, &markdown::read(&root.join(&path))?.unwrap_or_default());
        ensure!(!own.is_empty() || !chosen.contains(&path), "{} has no criteria; {HOW}", path.display());
        found.extend(
            own.into_iter().map(|it| (words(&it.id), Criterion { feature: Some(feature.clone()), ..it })),
        );
    }
    ensure!(!found.is_empty(), "the specs in {FOLDER} have no criteria; {HOW}");
    let mut uses = std::collections::HashMap::new();
    found.iter().for_each(|(id, _)| *uses.entry(id.clone()).or_insert(0) += 1);
    let wanted = found.into_iter().filter(|(_, it)| chosen.is_empty() || chosen.contains(&it.path));
    Ok(wanted
        .map(|(id, it)| Criterion { feature: it.feature.clone().filter(|_| uses[&id] > 1), ..it })
        .collect())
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

/// Finds the ids that start a line of prose, an item, a heading or a row.
pub(in crate::workflow) fn in_lines(path: &Path, lines: &[Line]) -> Vec<Criterion> {
    static START: LazyLock<Regex> = crate::pattern!(
        r"(?i)^\W*(?:\d+[.)]\s*)?((?:AC|FR|INV)[\p{Pd}_ ]?[0-9]+(?:\.[0-9]+)*[a-z]?)\b[\s:.)\]\p{Pd}]*(.*)"
    );
    let mut criteria: Vec<Criterion> = Vec::new();
    let prose = lines.iter().filter(|line| line.role != Role::Code);
    for (line, found) in prose.filter_map(|line| Some((line.number, START.captures(&line.text)?))) {
        let id = found[1].to_owned();
        if !criteria.iter().any(|known| words(&known.id) == words(&id)) {
            let text = found[2].trim().to_owned();
            criteria.push(Criterion { id, text, path: path.to_owned(), line, feature: None });
        }
    }
    criteria
}
