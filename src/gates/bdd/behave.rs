//! behave: it runs the features beside and below a `steps` folder, with the modules in that folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use heck::ToTitleCase;
use regex::{Captures, Regex};

use super::project::{Project, reachable};
use super::steps::{Definition, Pattern};
use super::{Run, Scope, python};
use crate::lang::{Call, Language, Value, Wiring};

pub(super) const NAME: &str = "behave";

static KEYWORD: LazyLock<Regex> = crate::pattern!(r"(?im)^[ \t]*(given|when|then|and|but) ");

const SETTINGS: [&str; 5] = ["behave.ini", ".behaverc", "setup.cfg", "tox.ini", "pyproject.toml"];

pub(super) fn language(project: &Project, feature: &Path) -> Option<String> {
    setting(project, feature, "lang")
}

/// behave alone takes a step's keyword in any case.
pub(super) fn as_gherkin(text: &str) -> String {
    KEYWORD
        .replace_all(text, |found: &Captures<'_>| found[1].to_lowercase().to_title_case() + " ")
        .into_owned()
}

fn setting(project: &Project, path: &Path, key: &str) -> Option<String> {
    let mut files = project.above(path).flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
    files.find_map(|file| python::settings(&file, &["behave", "tool.behave"])?.remove(key))
}

pub(super) fn runs(project: &Project) -> Vec<Run> {
    let bases: BTreeSet<&Path> = project.features.iter().flat_map(|path| project.above(path)).collect();
    bases.into_iter().filter_map(|base| run(project, base)).collect()
}

fn run(project: &Project, base: &Path) -> Option<Run> {
    let (steps, environment) = (base.join("steps"), base.join("environment.py"));
    let nested = setting(project, &steps, "use_nested_step_modules").unwrap_or_default().to_lowercase();
    let is_nested = ["true", "yes", "on", "1"].contains(&nested.as_str());
    let is_loaded = |path: &&Path| path.parent() == Some(&steps) || is_nested && path.starts_with(&steps);
    let mut start: Vec<&Path> = project.files(Language::PYTHON).filter(is_loaded).collect();
    if start.is_empty() || start.iter().any(|path| project.code(path).imports("pytest_bdd")) {
        return None;
    }
    start.push(&environment);
    let mut has_unseen = false;
    let files = reachable(start, |path| {
        let mut next = Vec::new();
        for import in &project.code(path).imports {
            let top = import.module.split('.').next().unwrap_or_default();
            let found = python::modules(project, path, &import.module);
            let is_foreign = !top.is_empty() && top != "behave" && !python::is_local(project, top);
            has_unseen |= is_foreign && (import.module.contains("steps") || top.starts_with("behav"));
            next.extend(found);
        }
        next
    });
    let default = project.code(&environment).calls.iter().rev().find_map(matcher).unwrap_or("parse");
    let uses_behave = |path: &&Path| is_loaded(path) || project.code(path).imports("behave");
    let own = files.into_iter().filter(uses_behave).flat_map(|path| definitions(project.code(path), default));
    let definitions = own.chain(has_unseen.then_some(Definition::UNSEEN)).collect();
    Some(Run { runner: NAME, place: Some(base.to_owned()), scope: Scope::All, definitions })
}

/// The language of patterns that a call switches to.
fn matcher(call: &Call) -> Option<&str> {
    match call.name.as_str() {
        "use_step_matcher" | "step_matcher" => {
            Some(call.argument(0, "name").and_then(Value::text).unwrap_or(""))
        }
        "use_step_matcher_for_cucumber_expressions" => Some("cucumber_expressions"),
        _ => None,
    }
}

fn definitions(code: &Wiring, default: &str) -> Vec<Definition> {
    let (mut found, mut current) = (Vec::new(), default);
    for call in &code.calls {
        current = matcher(call).unwrap_or(current);
        let is_method = call.callee.contains('.') && !call.callee.starts_with("behave.");
        let Some(argument) = call.positional.first().filter(|_| !is_method) else { continue };
        found.extend(Definition::by(&call.name, || match (current, argument.text()) {
            ("parse" | "cfparse", Some(format)) => Pattern::format(format, ""),
            ("re", Some(pattern)) => Pattern::regex(&format!("^(?:{pattern}$)")),
            ("re0", Some(pattern)) => Pattern::regex(&format!("^(?:{pattern})")),
            ("cucumber_expressions", Some(expression)) => Pattern::expression(expression),
            _ => Pattern::Unknown,
        }));
    }
    found
}
