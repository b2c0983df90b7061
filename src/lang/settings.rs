//! Manifests hold both dependencies and test settings, so they are sorted key by key.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A file's settings, by their dotted keys.
pub(crate) type Settings = BTreeMap<String, Value>;

/// The test settings of a manifest.
/// Empty for a file that does not parse: the runner will say what is wrong with it.
pub(crate) fn harness_settings(path: &Path, text: &str) -> Settings {
    static KEY: LazyLock<Regex> = crate::pattern!(
        r"(?x)^(tool\.pytest\. | (tool:)?pytest\. | project\.entry-points\.pytest11\.
            | (jest|mocha|vitest)(\.|$) | scripts\.(pre|post)?test
            | (test|bin)\.[^.]+\.(test|harness|required-features)$ | test\.[^.]+\.path$
            | lib\.(test|doctest|harness)$ | package\.autotests$ | profile\.(test|dev)\.(debug-assertions|overflow-checks)$
            | (tool\.tox\.)?(testenv|env_run_base|legacy_tox_ini)(\.(commands|set_?env|change_?dir)|$) | steps$
            | tool\.(poe\.tasks|pdm\.scripts|taskipy\.tasks)\.test | (tool\.hatch\.)?envs\.[^.]+\.scripts\.(test|run)
            | workspace\.(exclude|default-members)$ | recipe\.(test|check) | surefire)"
    );
    let Some(mut settings) = settings(path, text) else {
        // The tools read deeper than our parsers, so any line of such a file may be a setting.
        return Settings::from([("nested too deeply".to_owned(), text.replace("\r\n", "\n").into())]);
    };
    settings.retain(|key, _| KEY.is_match(key));
    settings
}

/// A manifest's test settings as lines of text, with the scripts and recipes that those start.
pub(crate) fn test_commands(path: &Path, text: &str) -> Vec<String> {
    let as_line = |(key, value): (&String, &Value)| format!("{key} {}", words_of_setting(value).join(" "));
    let mut lines = Vec::from_iter(harness_settings(path, text).iter().map(as_line));
    let mut others = settings(path, text).unwrap_or_default();
    others.retain(|key, _| key.starts_with("scripts.") || key.starts_with("recipe."));
    // A target starts those that it depends on.
    lines.extend(
        text.lines().filter(|it| it.starts_with("test:") || it.starts_with("check:")).map(str::to_owned),
    );
    loop {
        let is_started = |(key, _): &(String, Value)| {
            let name = key.split_once('.').map_or("", |it| it.1).split(':').next().unwrap_or_default();
            lines.iter().any(|line| super::has_word(line, name))
        };
        let started: Settings;
        (started, others) = others.into_iter().partition(is_started);
        if started.is_empty() {
            return lines;
        }
        lines.extend(started.iter().map(as_line));
    }
}

/// Every setting of a manifest; `None` if it nests deeper than we can read.
pub(super) fn settings(path: &Path, text: &str) -> Option<Settings> {
    let value = match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        _ if super::is_workflow(path) => return Some(steps(text)),
        "Taskfile.yml" | "Taskfile.yaml" => return Some(steps(text)),
        "Cargo.toml" | "pyproject.toml" | "tox.toml" | "hatch.toml" | "pytest.toml" | ".pytest.toml" => {
            toml::from_str(text).map_err(|error| error.message().to_owned())
        }
        "package.json" => serde_json::from_str(text).map_err(|error| error.to_string()),
        "setup.cfg" | "tox.ini" | "pytest.ini" | ".pytest.ini" => return Some(ini(text)),
        "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" | ".justfile" => {
            return Some(recipes(text));
        }
        "pom.xml" => return Some(surefire(text)),
        _ => Ok(Value::Null),
    };
    let mut settings = Settings::new();
    match value {
        Err(error) if error.contains("recursion") => return None,
        value => flatten("", value.unwrap_or_default(), &mut settings),
    }
    Some(settings)
}

/// The words of a setting that is a list or a string.
pub(super) fn words_of_setting(value: &Value) -> Vec<&str> {
    match value.as_array() {
        Some(items) => items.iter().filter_map(Value::as_str).collect(),
        None => value.as_str().unwrap_or_default().split_whitespace().collect(),
    }
}

/// Entries of a list such as `[[test]]` are keyed by their names.
fn flatten(key: &str, value: Value, settings: &mut Settings) {
    let below = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
    match value {
        Value::Object(table) => {
            table.into_iter().for_each(|(name, value)| flatten(&below(&name), value, settings));
        }
        Value::Array(list) if !list.is_empty() && list.iter().all(|entry| entry["name"].is_string()) => {
            for entry in list {
                flatten(&below(entry["name"].as_str().unwrap_or_default()), entry, settings);
            }
        }
        value => drop(settings.insert(key.to_owned(), value)),
    }
}

fn append(settings: &mut Settings, key: &str, words: &str) {
    let entry = settings.entry(key.to_owned()).or_insert(Value::Array(Vec::new()));
    if let Value::Array(list) = entry {
        list.extend(words.split_whitespace().map(Value::from));
    }
}

fn lines_without_comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']))
}

/// Each value's words, under `section.key`.
pub(super) fn ini(text: &str) -> Settings {
    let (mut settings, mut section, mut key) = (Settings::new(), "", String::new());
    for line in lines_without_comments(text) {
        if let Some(name) = line.trim_end().strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            section = name;
        } else if let Some((name, value)) =
            line.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t']))
        {
            key = format!("{section}.{}", name.trim());
            append(&mut settings, &key, value);
        } else {
            append(&mut settings, &key, line);
        }
    }
    settings
}

fn recipes(text: &str) -> Settings {
    let (mut settings, mut key) = (Settings::new(), String::new());
    for line in lines_without_comments(text) {
        if line.starts_with([' ', '\t']) {
            append(&mut settings, &key, line);
        } else {
            key = format!("recipe.{}", line.split(':').next().unwrap_or_default().trim());
        }
    }
    settings
}

/// Almost any line of a file of jobs that test can decide which command is taken from it.
fn steps(text: &str) -> Settings {
    let mut settings = Settings::new();
    let has_tests = ["test", "tox", "nox"].iter().any(|word| text.replace("latest", "").contains(word));
    for line in lines_without_comments(text).filter(|line| has_tests && !line.contains("uses:")) {
        append(&mut settings, "steps", line);
    }
    settings
}

fn surefire(text: &str) -> Settings {
    let mut settings = Settings::new();
    let Ok(document) = roxmltree::Document::parse(text) else { return settings };
    for node in document.descendants() {
        let name = node.tag_name().name();
        let is_plugin = |plugin: roxmltree::Node<'_, '_>| {
            plugin.children().any(|child| child.text() == Some("maven-surefire-plugin"))
        };
        if name == "configuration" && node.parent().is_some_and(is_plugin)
            || name == "skipTests"
            || name.starts_with("maven.test.")
        {
            append(&mut settings, "surefire", &text[node.range()]);
        }
    }
    settings
}
