//! cucumber-rs: a test program runs a path, from its package's folder, with the steps compiled into it.

use std::path::Path;
use std::rc::Rc;

use super::project::{self, Project, joined};
use super::steps::{Definition, Pattern};
use super::{Run, Scope};
use crate::lang::{Call, Language, Value};

pub(super) fn runs(project: &Project) -> Vec<Run> {
    let users = project.mentioning(Language::RUST, &["cucumber"]);
    let starts = users.iter().flat_map(|&file| project.code(file).calls.iter().map(move |call| (file, call)));
    let starts: Vec<_> = starts.filter(|(_, call)| !call.positional.is_empty() && is_start(call)).collect();
    if starts.is_empty() {
        return Vec::new();
    }
    let with_steps = project.mentioning(Language::RUST, &["cucumber", "#[given", "#[when", "#[then"]);
    let mut runs = Vec::new();
    for &(file, call) in &starts {
        let package = project.package(file, "Cargo.toml");
        if is_in_main(call) && is_main_replaced(package, file) {
            continue;
        }
        // Another program's steps are not linked in; a library's may be.
        let is_linked = |path: &&&Path| {
            **path == file || !starts.iter().any(|(other, call)| other == *path && is_in_main(call))
        };
        let calls = with_steps.iter().filter(is_linked).flat_map(|path| &project.code(path).calls);
        let definitions: Rc<[_]> = calls.filter_map(definition).collect();
        let path = call.positional.first().and_then(Value::text).filter(|it| !it.contains('*'));
        let place = path.map(|it| joined(package, it.trim_start_matches('/')));
        runs.push(Run { runner: "cucumber-rs", place, scope: Scope::All, definitions });
    }
    runs
}

fn is_in_main(call: &Call) -> bool {
    call.within.as_deref() == Some("main")
}

fn is_start(call: &Call) -> bool {
    let callee = call.callee.to_lowercase();
    let has_path = call.positional.first().is_some_and(|it| it.text().is_some());
    match call.name.as_str() {
        "run_and_exit" | "filter_run" | "filter_run_and_exit" => true,
        "run" if callee.contains("cucumber") || callee.contains("world::") => true,
        "run" => callee.ends_with("::run") && (has_path || is_in_main(call)),
        _ => false,
    }
}

/// Cargo ignores the `main` of a test unless the manifest says `harness = false`.
fn is_main_replaced(package: &Path, file: &Path) -> bool {
    let manifest = project::read(&package.join("Cargo.toml")).and_then(|it| it.parse::<toml::Table>().ok());
    let has_own_main = |manifest: toml::Table| {
        let mut targets = manifest.values().filter_map(toml::Value::as_array).flatten();
        targets.any(|it| it.get("harness").and_then(toml::Value::as_bool) == Some(false))
    };
    file.starts_with(package.join("tests")) && manifest.is_some_and(|it| !has_own_main(it))
}

fn definition(call: &Call) -> Option<Definition> {
    let is_method = call.callee.contains('.');
    // `bool::then` takes one argument; the builder's methods take a regex and a function.
    if call.name == "step" || is_method && call.positional.len() < 2 {
        return None;
    }
    let text = |name| call.named.get(name).and_then(Value::text);
    Definition::by(&call.name, || match (text("regex"), text("expr"), call.positional.first()) {
        (Some(pattern), ..) => Pattern::regex(pattern),
        (_, Some(expression), _) => Pattern::expression(expression),
        (.., Some(Value::Text(text))) if !is_method => Pattern::Exact(text.clone()),
        _ => Pattern::Unknown,
    })
}
