//! godog: a package runs the `Paths` of its options, or `features`, from its own folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::project::{Project, joined};
use super::steps::{Definition, Pattern};
use super::{Run, Scope};
use crate::lang::{Call, Language, Value};

pub(super) fn runs(project: &Project) -> Vec<Run> {
    let mut users = project.mentioning(Language::GO, &["godog"]);
    users.retain(|path| project.code(path).imports("godog"));
    let is_test = |path: &&&Path| path.to_string_lossy().ends_with("_test.go");
    let has_paths = |path: &&&Path| project.code(path).setting("Paths").next().is_some();
    let packages: BTreeSet<&Path> = users
        .iter()
        .filter(|path| is_test(path) || has_paths(path))
        .filter_map(|path| path.parent())
        .collect();
    let mut runs = Vec::new();
    for package in packages {
        // The test files of another package cannot be imported.
        let linked = users.iter().filter(|path| path.parent() == Some(package) || !is_test(path));
        let definitions: Rc<[_]> =
            linked.flat_map(|path| &project.code(path).calls).filter_map(definition).collect();
        let own = users.iter().filter(|path| path.parent() == Some(package));
        let paths = own.flat_map(|path| project.code(path).setting("Paths"));
        let mut paths: Vec<Option<&str>> = paths.filter(|it| !is_command_line(it)).map(Value::text).collect();
        paths.extend(paths.is_empty().then_some(Some("features")));
        for path in paths {
            let place = path.map(|it| joined(package, it.split(':').next().unwrap_or(it)));
            runs.push(Run { runner: "godog", place, scope: Scope::All, definitions: definitions.clone() });
        }
    }
    runs
}

/// `flag.Args()` is empty in a plain `go test`.
fn is_command_line(value: &Value) -> bool {
    matches!(value, Value::Wrapped(name, _) if name == "Args")
}

fn definition(call: &Call) -> Option<Definition> {
    let [pattern, _handler] = &call.positional[..] else { return None };
    let text = match pattern {
        Value::Wrapped(name, inner) if name == "MustCompile" => inner.text(),
        other => other.text(),
    };
    Definition::by(&call.name, || text.map_or(Pattern::Unknown, Pattern::regex))
}
