//! Whether a change takes a package from one version to another.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::SuiteRun;
use crate::change::is_lock_file;
use crate::git::{Oid, Repo};

/// A file in which the change upgrades or drops a borrowed package. Adding one changes no old entry.
pub(super) fn find(repo: &Repo, run: &SuiteRun, parents: &[Oid]) -> Result<Option<String>> {
    for file in &run.dependency_files {
        let wanted_in = |tree| repo.read_text(tree, file).map(|text| wanted(file, &text.unwrap_or_default()));
        let now = wanted_in(run.tree)?;
        for &parent in parents {
            if !wanted_in(parent)?.is_subset(&now) {
                return Ok(Some(file.clone()));
            }
        }
    }
    Ok(None)
}

/// An entry for each package that a manifest or a lock file asks for, and none for the project itself.
fn wanted(file: &str, text: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let Some(document) = serde_json::from_str::<Value>(text).ok().or_else(|| toml::from_str(text).ok())
    else {
        let is_list = Path::new(file).extension().is_some_and(|it| it != "lock" && it != "yaml");
        let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
        let entries =
            lines.filter(|it| is_list && !it.is_empty() || it.contains(|it: char| it.is_ascii_digit()));
        return entries.map(|line| line.trim_end_matches(',').to_owned()).collect();
    };
    add_entries(&document, "", is_lock_file(Path::new(file)), &mut found);
    found
}

/// `place` is the path of keys that leads to `value`.
fn add_entries(value: &Value, place: &str, is_lock: bool, found: &mut BTreeSet<String>) {
    const ABOUT_ITSELF: [&str; 6] = ["/version", "/name", "/packages//", "/_meta", "/metadata", "/revision"];
    let is_own = ["editable", "virtual"].iter().any(|it| value["source"].get(it).is_some());
    match value {
        _ if is_own || ABOUT_ITSELF.iter().any(|it| place.starts_with(it)) => {}
        Value::Array(items) => items.iter().for_each(|item| add_entries(item, place, is_lock, found)),
        Value::Object(table) if is_lock && table.contains_key("version") && is_package(place) => {
            found.insert(format!("{place} {} {}", value["name"], value["version"]));
        }
        Value::Object(table) => {
            table.iter().for_each(|(key, it)| add_entries(it, &format!("{place}/{key}"), is_lock, found));
        }
        _ if is_lock || place.to_lowercase().contains("dependenc") => {
            found.insert(format!("{place} {value}"));
        }
        _ => {}
    }
}

/// The top of a lock file, and npm's entry with no name, are the project's own.
fn is_package(place: &str) -> bool {
    !place.is_empty() && !place.ends_with('/')
}

#[cfg(test)]
mod tests {
    use super::wanted;

    #[test]
    fn only_another_version_of_another_package_is_an_upgrade() {
        let npm = r#"{"version":"1.0","packages":{"":{"version":"1.0"},"node_modules/a":{"version":"2.0"}}}"#;
        let uv = "[[package]]\nname='shop'\nversion='1.0'\nsource={editable='.'}\n[[package]]\nname='a'\nversion='2.0'";
        for (file, text) in [
            ("package-lock.json", npm),
            ("package.json", r#"{"version":"1.0","devDependencies":{"a":"^2.0"}}"#),
            ("pyproject.toml", "[project]\nversion='1.0'\ndependencies=['a>=2.0']"),
            ("uv.lock", uv),
            ("Pipfile.lock", r#"{"_meta":{"hash":"1.0"},"default":{"a":{"version":"==2.0"}}}"#),
            ("yarn.lock", "# 1.0\na@^2:\n  version \"2.0\"\n"),
            ("requirements/base.txt", "a==2.0 # since 1.0\r\n"),
        ] {
            let keeps = |old, new| wanted(file, text).is_subset(&wanted(file, &text.replace(old, new)));
            assert!(keeps("1.0", "1.1") && !keeps("2.0", "3.0"), "{file}");
        }
        assert!(wanted("requirements.txt", "a").is_subset(&wanted("requirements.txt", "b\n\na\n")));
        assert!(!wanted("requirements.txt", "a").is_subset(&wanted("requirements.txt", "a==2")));
    }
}
