//! The keys of a manifest that say which code a package runs or offers. They are production, unlike the rest.

use std::path::Path;

use jsonc_parser::common::Ranged;
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::settings::settings;

/// The manifests that can name entry points.
pub(crate) const MANIFESTS: [&str; 4] = ["package.json", "pyproject.toml", "setup.cfg", "Cargo.toml"];
const OF_SCRIPTS: [&str; 7] = ["exports", "imports", "main", "module", "browser", "bin", "type"];
const OF_PYTHON: [&str; 5] = [
    "project.scripts",
    "project.gui-scripts",
    "project.entry-points",
    "tool.poetry.scripts",
    "tool.poetry.plugins",
];

fn is_below(key: &str, tables: &[&str]) -> bool {
    tables.iter().any(|it| key.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

/// The properties of a JSON object as they are written: the entry points, and the others.
fn properties(text: &str) -> Option<(Vec<&str>, Vec<&str>)> {
    // This parser has a limit on nesting.
    serde_json::from_str::<Value>(text).ok()?;
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value?;
    let (mut entries, mut others) = (Vec::new(), Vec::new());
    for property in &parsed.as_object()?.properties {
        let list = if OF_SCRIPTS.contains(&property.name.as_str()) { &mut entries } else { &mut others };
        list.push(text.get(property.start()..property.end())?);
    }
    Some((entries, others))
}

/// The manifest `new` with the entry points of `old`; `None` if they are the same, or either does not parse.
pub(crate) fn with_entry_points_of(path: &Path, new: &str, old: &str) -> Option<String> {
    if path.ends_with("package.json") {
        let ((before, _), (after, others)) = (properties(old)?, properties(new)?);
        // Within a property the order counts, since the first condition that holds wins.
        let meaning = |all: &[&str]| {
            let plain = all.iter().map(|it| it.split_whitespace().collect::<String>());
            std::collections::BTreeSet::from_iter(plain)
        };
        let differs = meaning(&before) != meaning(&after);
        return differs.then(|| format!("{{\n  {}\n}}\n", [others, before].concat().join(",\n  ")));
    } else if !path.ends_with("pyproject.toml") {
        return None;
    }
    let entries = |text: &str| {
        let mut entries = settings(path, text)?;
        entries.retain(|key, _| is_below(key, &OF_PYTHON) && !key.contains(".pytest11."));
        Some(entries)
    };
    if entries(old)? == entries(new)? {
        return None;
    }
    let (before, mut after) = (old.parse::<DocumentMut>().ok()?, new.parse::<DocumentMut>().ok()?);
    for (table, last) in OF_PYTHON.iter().filter_map(|key| key.rsplit_once('.')) {
        let former = table.split('.').chain([last]).try_fold(before.as_item(), |item, name| item.get(name));
        let table = table
            .split('.')
            .try_fold(after.as_item_mut(), |item, name| item.as_table_like_mut()?.get_mut(name));
        if let Some(table) = table.and_then(Item::as_table_like_mut) {
            table.remove(last);
            if let Some(value) = former.and_then(|it| it.clone().into_value().ok()) {
                table.insert(last, Item::Value(value));
            }
        }
    }
    Some(after.to_string())
}

/// Whether an edit of this manifest's entry points has no effect until the package is installed again.
pub(crate) fn takes_effect_when_installed(path: &Path) -> bool {
    path.ends_with("pyproject.toml")
}

/// The names under which a package's programs are installed.
pub(crate) fn programs(path: &Path, text: &str) -> Vec<String> {
    let name = |(key, value): (String, Value)| match key.rsplit_once('.').unwrap_or(("", &key)) {
        ("" | "project" | "package", "name") => value.as_str()?.rsplit('/').next().map(str::to_owned),
        ("bin" | "project.scripts" | "tool.poetry.scripts", name) => Some(name.to_owned()),
        (table, "name") => table.strip_prefix("bin.").map(str::to_owned),
        _ => None,
    };
    settings(path, text).unwrap_or_default().into_iter().filter_map(name).collect()
}

/// The files and folders that a manifest ships or starts, as patterns from its folder.
pub(crate) fn shipped(path: &Path, text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let module = |name: &str| name.trim().replace('.', "/").replace('-', "_");
    for (key, value) in settings(path, text).unwrap_or_default() {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let texts = items.iter().filter_map(|item| item.as_str().or(item["include"].as_str()));
        if path.ends_with("package.json") {
            let is_code = is_below(&key, &OF_SCRIPTS) && key != "type" && !key.ends_with(".types");
            // `./*` opens the whole package, and says nothing of any one file.
            let paths = texts.filter(|it| is_code && !it.trim_start_matches(['.', '/']).starts_with('*'));
            found.extend(paths.flat_map(|it| [it.to_owned(), format!("{it}.js")]));
        } else if key.contains(".pytest11") {
            continue;
        } else if is_below(&key, &OF_PYTHON) || key.starts_with("options.entry_points.") {
            let modules = texts.filter_map(|it| it.rsplit('=').next()?.split(':').next()).map(module);
            found.extend(modules.flat_map(|it| [format!("{it}.py"), format!("{it}/__init__.py")]));
        } else if ["project.name", "tool.poetry.name", "metadata.name"].contains(&key.as_str())
            || key.ends_with(".packages")
            || key.ends_with(".packages.find.include")
        {
            found.extend(texts.map(|it| module(it.trim_end_matches(['*', '.']))));
        }
    }
    found.retain(|pattern| !pattern.is_empty());
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_entry_points_go_back() {
        let back = |name: &str, new: &str, old: &str| with_entry_points_of(Path::new(name), new, old);
        let (old, new) = (r#"{"main": "a.js", "version": "1"}"#, r#"{"bin": "b.js", "version": "2"}"#);
        assert_eq!(
            back("package.json", new, old).unwrap(),
            "{\n  \"version\": \"2\",\n  \"main\": \"a.js\"\n}\n"
        );
        assert_eq!(back("package.json", "{\r\n\"main\":\"a.js\"}", old), None);
        let swapped = [
            r#"{"exports": {"node": "a", "default": "b"}}"#,
            r#"{"exports": {"default": "b", "node": "a"}}"#,
        ];
        assert!(back("package.json", swapped[0], swapped[1]).is_some());

        let project = |version: u8, function: &str| {
            format!("[project]\nversion = '{version}'\n[project.scripts]\nshop = 'shop:{function}'\n")
        };
        let mixed = back("pyproject.toml", &project(2, "new"), &project(1, "old")).unwrap();
        assert_eq!(mixed.parse::<toml::Table>().unwrap(), project(2, "old").parse().unwrap());
        assert_eq!(back("pyproject.toml", &project(2, "old"), &project(1, "old")), None);
    }
}
