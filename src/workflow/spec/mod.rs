//! Spec first: `docs/specs/FEATURE.md`, and a test, before a feature's code.

mod criteria;
mod new_source;
#[cfg(test)]
mod properties;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use heck::ToKebabCase;

pub(crate) use self::criteria::Criteria;
pub(super) use self::criteria::in_lines;
pub(crate) use self::new_source::NewSource;
use crate::store;

const FOLDER: &str = "docs/specs";

/// Gives `tax_rate`, `tax-rate` and `TaxRate` one spelling.
fn feature_name(text: &str) -> String {
    text.to_kebab_case()
}

/// Every spec, from the root, with the name of its feature.
fn specs(root: &Path) -> Vec<(PathBuf, String)> {
    let files = walkdir::WalkDir::new(root.join(FOLDER)).sort_by_file_name().into_iter().flatten();
    let spec = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(root).ok()?;
        let is_spec = path.extension()?.eq_ignore_ascii_case("md") && !file.path().is_dir();
        let name = path.strip_prefix(FOLDER).ok()?.with_extension("");
        is_spec.then(|| (path.to_owned(), feature_name(&name.to_string_lossy())))
    };
    files.filter_map(spec).collect()
}

/// Writes a new spec, and returns its path from the root.
pub(crate) fn create(root: &Path, name: &str, criteria: &[String]) -> Result<PathBuf> {
    ensure!(!name.contains(['/', '\\']), "a spec's name is not a path; give one such as `tax-rate`");
    let feature = feature_name(name.strip_suffix(".md").unwrap_or(name));
    ensure!(!feature.is_empty(), "a spec's name needs a letter or a digit");
    if let Some((path, _)) = specs(root).iter().find(|(_, other)| *other == feature) {
        bail!("{} exists already; edit it, or choose another name", path.display());
    }
    let mut criteria: Vec<String> = criteria.iter().map(|text| super::wording::one_line(text)).collect();
    ensure!(!criteria.contains(&String::new()), "a criterion is empty; say what a user would see");
    if criteria.is_empty() {
        criteria = ["(the usual case: given what, what happens?)", "(a boundary, or bad input)"]
            .map(Into::into)
            .into();
    }
    let list: String =
        (1..).zip(criteria).map(|(number, text)| format!("- [ ] AC-{number}: {text}\n")).collect();
    let mut title: Vec<char> = feature.replace('-', " ").chars().collect();
    title[0].make_ascii_uppercase();
    let title = String::from_iter(title);
    let text = format!("# {title}\n\n## Purpose\n\n## Acceptance criteria\n\n{list}\n## Out of scope\n");
    let path = Path::new(FOLDER).join(format!("{feature}.md"));
    store::create(&root.join(&path), text.as_bytes())?;
    Ok(path)
}
