//! Where a script's imports lead: by their paths, by `package.json`, and by `tsconfig.json`.

use std::path::{Path, PathBuf};

use path_clean::clean;
use serde_json::Value;

use crate::lang::resolver::{Alias, Import, Resolver, Targets};

/// Ends a circle of `extends`.
const MOST_EXTENDED: usize = 8;

pub(super) fn files(stem: &Path) -> Vec<PathBuf> {
    let text = stem.to_string_lossy();
    // TypeScript's imports name the file that the compiler will write.
    let bare = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|it| text.strip_suffix(it)).unwrap_or(&text);
    let endings = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];
    let stems = [PathBuf::from(bare), stem.join("index")];
    let files =
        stems.iter().flat_map(|stem| endings.map(|ending| format!("{}.{ending}", stem.display()).into()));
    [stem.to_owned()].into_iter().chain(files).collect()
}

pub(super) fn resolve(resolver: &Resolver, import: &Import<'_>) -> Targets {
    let Import { folder, module, .. } = *import;
    if module.starts_with('.') {
        let stem = clean(folder.join(module.strip_suffix(".js").unwrap_or(module)));
        let mock = stem.with_file_name("__mocks__").join(stem.file_name().unwrap_or_default());
        let endings = ["", ".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", "/index.js", "/index.ts"];
        let with_endings =
            |stem: &PathBuf| endings.map(|ending| clean(format!("{}{ending}", stem.display())));
        let nearest_folder = || stem.ancestors().find(|it| resolver.is_folder(it)).map(Path::to_owned);
        let resolved = resolver.find(import, &[folder.join(module)], 0).or_else(nearest_folder);
        return Targets { resolved, nearby: [&stem, &mock].into_iter().flat_map(with_endings).collect() };
    }
    let mut stems = resolver.aliased(import, module);
    // A bundler's alias, such as `@/billing/tax`, mostly mirrors the folders. A single bare word is a library.
    if module.contains('/') {
        let below = module.trim_start_matches(['@', '~', '#', '/']);
        stems.extend(folder.ancestors().flat_map(|root| [root.join(below), root.join("src").join(below)]));
    }
    Targets { resolved: resolver.find(import, &stems, 0), nearby: Vec::new() }
}

pub(super) fn aliases(path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Option<Vec<Alias>> {
    let json = |path: &Path| jsonc_parser::parse_to_serde_value(&read(path)?, &Default::default()).ok();
    match path.file_name()?.to_str()? {
        "package.json" => Some(of_package(path.parent()?, &json(path)?)),
        // A project may keep its aliases in `tsconfig.app.json` or `tsconfig.base.json`.
        name if name.ends_with(".json") && ["tsconfig", "jsconfig"].iter().any(|it| name.starts_with(it)) => {
            Some(of_compiler(path, &json))
        }
        _ => None,
    }
}

/// Every string in `value`. We do not know which conditions hold, so each may be the target.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(conditions) => {
            conditions.iter().filter(|it| it.0 != "types").flat_map(|it| strings(it.1)).collect()
        }
        _ => Vec::from_iter(value.as_str()),
    }
}

/// The entries of a map from patterns to targets.
fn entries(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    let entries = map.as_object().into_iter().flatten();
    entries.flat_map(|(key, value)| strings(value).into_iter().map(move |target| (key.as_str(), target)))
}

fn of_package(folder: &Path, manifest: &Value) -> Vec<Alias> {
    let alias = |scope: &Path, pattern: String, target: &str| Alias {
        scope: scope.to_owned(),
        pattern,
        target: folder.join(target),
    };
    let own = entries(&manifest["imports"]).map(|(key, target)| alias(folder, key.to_owned(), target));
    let mut found = Vec::from_iter(own);
    let Some(name) = manifest["name"].as_str() else { return found };
    let exported =
        entries(&manifest["exports"]).map(|(key, target)| (key.strip_prefix('.').unwrap_or(""), target));
    let main =
        [&manifest["exports"], &manifest["main"]].into_iter().filter_map(|it| Some(("", it.as_str()?)));
    // What a manifest names is often built from `src`, and is not in the tree.
    let usual = [("", ""), ("", "src"), ("/*", "*"), ("/*", "src/*"), ("/*", "")];
    let all = exported.chain(main).chain(usual);
    found.extend(all.map(|(below, target)| alias(Path::new(""), format!("{name}{below}"), target)));
    found
}

fn of_compiler(path: &Path, json: &dyn Fn(&Path) -> Option<Value>) -> Vec<Alias> {
    // The file and those that it extends, each with its folder. The first to set an option wins.
    let (mut chain, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop().filter(|_| chain.len() < MOST_EXTENDED) {
        let Some(settings) = json(&path).or_else(|| json(Path::new(&format!("{}.json", path.display()))))
        else {
            continue;
        };
        let folder = path.with_file_name("");
        pending.extend(strings(&settings["extends"]).into_iter().map(|base| clean(folder.join(base))));
        chain.push((folder, settings));
    }
    let option =
        |name: &str| chain.iter().find_map(|(folder, it)| Some((folder, it["compilerOptions"].get(name)?)));
    let base = option("baseUrl").and_then(|(folder, url)| Some(folder.join(url.as_str()?)));
    let alias =
        |pattern: &str, target| Alias { scope: path.with_file_name(""), pattern: pattern.to_owned(), target };
    let mut found = Vec::new();
    if let Some((folder, paths)) = option("paths") {
        let root = base.as_ref().unwrap_or(folder);
        found.extend(entries(paths).map(|(key, target)| alias(key, root.join(target))));
    }
    found.extend(base.map(|base| alias("*", base.join("*"))));
    found
}
