//! What a Python file imports, and where that leads.

use std::path::Path;

use super::Python;
use crate::lang::resolver::{Alias, Import, Resolver, Targets};
use crate::lang::settings::{settings, words_of_setting};
use crate::lang::{LanguageSupport, Node, Source};

pub(super) fn imports(source: &Source, node: Node<'_>) -> Vec<String> {
    if !matches!(node.kind(), "import_statement" | "import_from_statement") {
        return Vec::new();
    }
    let from = source.field(node, "module_name");
    let dot = if from.is_empty() || from.ends_with('.') { "" } else { "." };
    let joined = |item: Node<'_>| {
        format!("{from}{dot}{}", source.text(item.child_by_field_name("name").unwrap_or(item)))
    };
    let names = Vec::from_iter(node.children_by_field_name("name").map(joined));
    if names.is_empty() { vec![from.into_owned()] } else { names }
}

pub(super) fn resolve(resolver: &Resolver, import: &Import<'_>) -> Targets {
    let Import { folder, module, name, .. } = *import;
    let below = module.trim_start_matches('.').replace('.', "/");
    let dots = module.len() - below.len();
    let roots: Vec<&Path> = match dots {
        0 => folder.ancestors().chain([Path::new("src")]).collect(),
        _ => folder.ancestors().skip(dots - 1).take(1).collect(),
    };
    let stems = roots.iter().map(|root| root.join(&below)).flat_map(|stem| [stem.join(name), stem]);
    let nearby = stems.flat_map(|stem| Python.module_files(&stem)).collect();

    let has_name = !["", "*", module].contains(&name);
    let whole = if has_name { Path::new(&below).join(name) } else { below.into() };
    // The search path has no folder that is itself a package.
    let roots = roots.iter().filter(|root| dots > 0 || !resolver.is_file(&root.join("__init__.py")));
    let mut stems = Vec::from_iter(roots.map(|root| root.join(&whole)));
    if dots == 0 {
        stems.extend(resolver.aliased(import, &whole.to_string_lossy()));
    }
    // The last name may be a class or a function.
    let spare = whole.iter().count().saturating_sub(usize::from(dots == 0)).min(1);
    Targets { nearby, resolved: resolver.find(import, &stems, spare) }
}

/// A project's own folder, its `src`, pytest's `pythonpath`, and the package that has the project's name.
pub(super) fn aliases(path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Option<Vec<Alias>> {
    let (folder, file) = (path.parent()?, path.file_name()?.to_str()?);
    if file != "setup.py" && !Python.facts().settings_files.contains(&file) {
        return None;
    }
    let settings = settings(path, &read(path)?)?;
    let names_roots = |key: &str| key.ends_with(".pythonpath") || key.ends_with("packages.find.where");
    let named = settings.iter().filter(|it| names_roots(it.0)).flat_map(|it| words_of_setting(it.1));
    let roots = [""].into_iter().chain(named);
    let name = settings.get("project.name").and_then(|name| Some(name.as_str()?.replace('-', "_")));
    let alias = |scope: &Path, root: &str| Alias {
        scope: scope.to_owned(),
        pattern: "*".to_owned(),
        target: folder.join(root).join("*"),
    };
    // The other projects of a workspace import what is in `src`, or in the package of that name.
    let packages = name.iter().flat_map(|name| Alias::of_package(name, &folder.join(name)));
    Some(roots.map(|root| alias(folder, root)).chain([alias(Path::new(""), "src")]).chain(packages).collect())
}
