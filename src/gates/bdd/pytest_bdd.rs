//! pytest-bdd: a test module names its scenarios, and steps are fixtures, with the scope of fixtures.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::project::{Project, joined, reachable};
use super::steps::{Definition, Pattern};
use super::{Run, Scope, python};
use crate::lang::{Call, Language, Value};

/// In the order that pytest tries them.
const SETTINGS: [(&str, &[&str]); 7] = [
    ("pytest.toml", &["pytest"]),
    (".pytest.toml", &["pytest"]),
    ("pytest.ini", &["pytest"]),
    (".pytest.ini", &["pytest"]),
    ("pyproject.toml", &["tool.pytest.ini_options", "tool.pytest"]),
    ("tox.ini", &["pytest"]),
    ("setup.cfg", &["tool:pytest"]),
];

struct Settings<'p> {
    root: &'p Path,
    keys: HashMap<String, String>,
}

impl<'p> Settings<'p> {
    fn of(project: &'p Project, module: &'p Path) -> Self {
        let found = project.above(module).find_map(|root| {
            let keys =
                SETTINGS.iter().find_map(|(name, sections)| python::settings(&root.join(name), sections))?;
            Some(Self { root, keys })
        });
        found.unwrap_or(Self { root: &project.root, keys: HashMap::new() })
    }

    fn collects(&self, key: &str, default: &str, name: &str) -> bool {
        self.keys.get(key).map_or(default, String::as_str).split_whitespace().any(|pattern| {
            let pattern = pattern.rsplit('/').next().unwrap_or(pattern);
            name.starts_with(pattern) || glob::Pattern::new(pattern).is_ok_and(|it| it.matches(name))
        })
    }
}

pub(super) fn runs(project: &Project) -> Vec<Run> {
    let users = project.mentioning(Language::PYTHON, &["pytest_bdd"]);
    if users.is_empty() {
        return Vec::new();
    }
    // With `stacklevel`, a helper defines steps in whichever module calls it.
    let calls = users.iter().flat_map(|path| &project.code(path).calls);
    let injected: Vec<_> =
        calls.filter(|it| it.named.contains_key("stacklevel")).filter_map(definition).collect();
    let mut runs = Vec::new();
    for module in project.mentioning(Language::PYTHON, &["scenario", "import *"]) {
        let settings = Settings::of(project, module);
        let name = module.file_name().unwrap_or_default().to_string_lossy();
        if !settings.collects("python_files", "test_*.py *_test.py", &name) {
            continue;
        }
        let (files, _) = loaded(project, vec![module]);
        if !files.iter().any(|path| project.code(path).imports("pytest_bdd")) {
            continue;
        }
        let definitions: Rc<[_]> = [in_scope(project, module, &settings), injected.clone()].concat().into();
        for file in files {
            for (place, scope) in selections(&project.code(file).calls, file, &settings) {
                runs.push(Run { runner: "pytest-bdd", place, scope, definitions: definitions.clone() });
            }
        }
    }
    runs
}

fn selections(calls: &[Call], file: &Path, settings: &Settings<'_>) -> Vec<(Option<PathBuf>, Scope)> {
    let mut found = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let configured = settings.keys.get("bdd_features_base_dir").filter(|it| !it.is_empty());
        let base = match (call.named.get("features_base_dir"), configured) {
            (Some(given), _) => given.text().map(|it| settings.root.join(it)),
            (None, Some(configured)) => Some(settings.root.join(configured)),
            (None, None) => file.parent().map(Path::to_owned),
        };
        let place = |value: &Value| Some(joined(base.as_ref()?, value.text()?));
        match call.name.as_str() {
            "scenarios" => {
                let paths = call.positional.iter().flat_map(Value::items);
                found.extend(paths.map(|it| (place(it), Scope::EachName)));
            }
            // `partial(scenario, FILE)` gives a decorator that takes only the name.
            "partial" => {
                let is_feature = |it: &&Value| it.text().is_some_and(|path| path.ends_with(".feature"));
                let Some(feature) = call.positional.get(1).filter(is_feature) else { continue };
                let decorators = calls[index..].iter().filter(|it| it.decorates.is_some());
                let names = decorators.filter_map(|it| it.argument(0, "scenario_name")?.text());
                found.extend(names.map(|name| (place(feature), Scope::Named(name.to_owned()))));
            }
            "scenario" => {
                let is_lost = call.decorates.as_ref().is_some_and(|function| {
                    let is_redefined =
                        |later: &Call| later.decorates == call.decorates && later.name == call.name;
                    !settings.collects("python_functions", "test", function)
                        || calls[index + 1..].iter().any(is_redefined)
                });
                let Some(feature) = call.argument(0, "feature_name").filter(|_| !is_lost) else { continue };
                let name = call.argument(1, "scenario_name").and_then(Value::text);
                let scope = name.map_or(Scope::EachName, |name| Scope::Named(name.to_owned()));
                found.push((place(feature), scope));
            }
            _ => {}
        }
    }
    found
}

/// The files whose names `start` takes in, and whether some are outside the project.
fn loaded<'p>(project: &'p Project, start: Vec<&'p Path>) -> (BTreeSet<&'p Path>, bool) {
    let mut has_unseen = false;
    let files = reachable(start, |path| {
        let code = project.code(path);
        let globs = code.imports.iter().filter(|it| it.is_glob).map(|it| Some(it.module.as_str()));
        let mut next = Vec::new();
        for module in globs.chain(code.setting("pytest_plugins").map(Value::text)) {
            let found = module.map(|it| python::modules(project, path, it)).unwrap_or_default();
            has_unseen |= found.is_empty() && !matches!(module, Some("pytest_bdd" | "pytester" | "typing"));
            next.extend(found);
        }
        next
    });
    (files, has_unseen)
}

fn in_scope(project: &Project, module: &Path, settings: &Settings<'_>) -> Vec<Definition> {
    let conftests: Vec<PathBuf> = project.above(module).map(|it| it.join("conftest.py")).collect();
    let mut start: Vec<&Path> = conftests.iter().map(PathBuf::as_path).chain([module]).collect();
    let options: Vec<&str> =
        settings.keys.get("addopts").iter().flat_map(|it| it.split_whitespace()).collect();
    let plugins = options.windows(2).filter(|pair| pair[0] == "-p");
    start.extend(plugins.flat_map(|pair| python::modules(project, module, pair[1])));
    let (files, has_unseen) = loaded(project, start);
    // Hypothesis has a `given` too.
    let is_ours = |path: &Path, call: &Call| {
        let code = project.code(path);
        !call.callee.starts_with("hypothesis")
            && (call.callee != "given" || !code.imports("hypothesis.given"))
    };
    let calls = files.iter().flat_map(|path| project.code(path).calls.iter().filter(|it| is_ours(path, it)));
    calls.filter_map(definition).chain(has_unseen.then_some(Definition::UNSEEN)).collect()
}

fn definition(call: &Call) -> Option<Definition> {
    let argument = call.argument(0, "name")?;
    // A method of some object, such as `env.step(action)`, defines nothing.
    if call.decorates.is_none() && call.callee.contains('.') && !call.callee.contains("bdd.") {
        return None;
    }
    Definition::by(&call.name, || match argument {
        Value::Text(text) => Pattern::Exact(text.clone()),
        Value::Wrapped(parser, inner) => match (parser.as_str(), inner.text()) {
            ("parse" | "cfparse", Some(format)) => Pattern::format(format, "(?i)"),
            ("re", Some(pattern)) => Pattern::regex(&format!("^(?:{pattern})$")),
            ("string", Some(text)) => Pattern::Exact(text.to_owned()),
            _ => Pattern::Unknown,
        },
        _ => Pattern::Unknown,
    })
}
