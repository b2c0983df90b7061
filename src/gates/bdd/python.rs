//! What the two Python runners share: finding modules, and reading settings.

use std::collections::HashMap;
use std::path::Path;

use super::project::{self, Project};
use crate::lang::{Language, ini};

/// The files that `module` may be. A runner adds to the search path, so failing all else any folder may be on it.
pub(super) fn modules<'p>(project: &'p Project, importer: &Path, module: &str) -> Vec<&'p Path> {
    let mut found = project.imported(importer, module);
    if !module.starts_with('.') {
        let forms = Language::PYTHON.module_files(Path::new(&module.replace('.', "/")));
        let is_namesake = |path: &&Path| forms.iter().any(|form| path.ends_with(form));
        found.retain(is_namesake);
        if found.is_empty() {
            found.extend(project.files(Language::PYTHON).filter(is_namesake));
        }
    }
    found
}

/// The keys of the first of `sections` that an INI or TOML file has. Lists are joined by spaces.
pub(super) fn settings(path: &Path, sections: &[&str]) -> Option<HashMap<String, String>> {
    let text = project::read(path)?;
    if path.extension().is_some_and(|it| it == "toml") {
        let top = toml::Value::Table(text.parse().ok()?);
        let table =
            sections.iter().find_map(|it| it.split('.').try_fold(&top, |table, key| table.get(key)))?;
        let words = |value: &toml::Value| match value.as_array() {
            Some(items) => items.iter().filter_map(toml::Value::as_str).collect::<Vec<_>>().join(" "),
            None => value.as_str().unwrap_or_default().to_owned(),
        };
        return Some(table.as_table()?.iter().map(|(key, value)| (key.clone(), words(value))).collect());
    }
    let section = sections.iter().find(|it| text.lines().any(|line| line.trim_end() == format!("[{it}]")))?;
    let entry = |(key, value): (String, serde_json::Value)| {
        let words: Vec<&str> = value.as_array()?.iter().filter_map(serde_json::Value::as_str).collect();
        Some((key.strip_prefix(section)?.strip_prefix('.')?.to_owned(), words.join(" ")))
    };
    Some(ini(&text).into_iter().filter_map(entry).collect())
}

/// Whether the project has a module or a package of this name.
pub(super) fn is_local(project: &Project, name: &str) -> bool {
    let inside = project.files(Language::PYTHON).filter_map(|path| path.strip_prefix(&project.root).ok());
    inside.flat_map(Path::ancestors).any(|path| path.file_stem().is_some_and(|stem| stem == name))
}
