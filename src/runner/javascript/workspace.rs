//! Workspaces: which packages a root's script hands its tests to, and which of them use which.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::role::{FanOut, Role};
use super::syntax::{Words, program, unquoted};
use super::tree::{Tree, joined};

/// Reads a command in `dir` that may run the scripts of other packages.
pub(super) fn fan_out(tree: &Tree<'_>, dir: &Path, words: &Words<'_>) -> Option<FanOut> {
    let is_task_runner = |call: &&[&str]| {
        call.first().is_some_and(|it| ["turbo", "nx", "lerna", "wsrun"].contains(&program(it)))
    };
    let call = Some(words.launched()).filter(is_task_runner).unwrap_or(&words.call);
    let (tool, rest) = call.split_first().map(|(name, rest)| (program(name), rest))?;
    let (own, passed) = rest.split_at(rest.iter().position(|it| *it == "--").unwrap_or(rest.len()));
    let own = Vec::from_iter(own.iter().map(|word| unquoted(word)));
    let own = Vec::from_iter(own.iter().flat_map(|word| match word.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => vec![flag, value],
        _ => vec![word.as_str()],
    }));
    let (signs, choosing, excluding): (&[&str], &[&str], &[&str]) = match tool {
        "npm" => (&["-ws", "--ws", "--workspaces"], &["-w", "--workspace"], &[]),
        "pnpm" => (&["-r", "--recursive", "recursive"], &["-F", "--filter"], &[]),
        "yarn" => (&["workspaces"], &["workspace", "--include"], &["--exclude"]),
        "bun" => (&["--workspaces"], &["-F", "--filter"], &[]),
        "turbo" => (&[], &["-F", "--filter", "--scope"], &[]),
        "nx" => (&[], &["-p", "--projects"], &["--exclude"]),
        "lerna" | "wsrun" => (&[], &["--scope", "-p"], &["--ignore", "--exclude"]),
        _ => return None,
    };
    if !signs.is_empty() && !own.iter().any(|word| signs.contains(word) || choosing.contains(word)) {
        return None;
    }
    let (mut chosen, mut excluded, mut operands, mut flag) = (Vec::new(), Vec::new(), Vec::new(), "");
    for word in own {
        let is_value = !word.starts_with('-');
        let values = if tool == "nx" { word.split(',').collect() } else { vec![word] };
        match word.strip_prefix('!') {
            Some(pattern) => excluded.push(pattern),
            None if is_value && choosing.contains(&flag) => chosen.extend(values),
            None if is_value && excluding.contains(&flag) => excluded.extend(values),
            None if is_value => operands.extend(values),
            None => {}
        }
        // Only the flags of Nx take several values.
        flag = if is_value && tool == "nx" { flag } else { word };
    }
    let root = tree.package_around(dir);
    let mut packages = members(tree, root);
    // A filter that follows dependencies, changes or tags may choose any package.
    let is_open = |pattern: &&str| pattern.contains("...") || pattern.contains(['[', '^', ':']);
    let is_all = chosen.is_empty() || chosen.iter().any(is_open);
    packages.retain(|package| {
        let is_meant = |pattern: &&str| is_named(tree, root, package, pattern);
        (is_all || chosen.iter().any(is_meant)) && !excluded.iter().any(is_meant)
    });
    let is_task = |name: &&str| {
        !matches!(Role::named(name), Role::Unknown)
            || packages.iter().any(|it| tree.script(it, name).is_some())
    };
    let starts_program = operands.contains(&"exec") || !words.is_simple;
    let tasks = Vec::from_iter(operands.into_iter().filter(is_task).map(str::to_owned));
    let arguments = passed.get(1..).unwrap_or_default().join(" ");
    let has_own_tasks = tool == "nx"
        && (tree.json(&root.join("nx.json"))["plugins"].as_array().is_some_and(|all| !all.is_empty())
            || tree.files.paths().any(|path| path.ends_with("project.json")));
    (!starts_program && !tasks.is_empty()).then_some(FanOut { tasks, arguments, packages, has_own_tasks })
}

pub(super) fn fits(pattern: &str, text: impl AsRef<Path>) -> bool {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

/// Whether a filter means this package, by its name or its folder.
fn is_named(tree: &Tree<'_>, root: &Path, package: &Path, pattern: &str) -> bool {
    let manifest = tree.manifest(package);
    let name = manifest["name"].as_str().unwrap_or_default();
    let pattern = pattern
        .strip_prefix('{')
        .filter(|it| !it.contains(','))
        .map_or(pattern, |it| it.trim_end_matches('}'));
    let folder = joined(root, pattern);
    [name, program(name), program(&package.to_string_lossy())].iter().any(|it| fits(pattern, it))
        || package.ancestors().any(|outer| fits(&folder.to_string_lossy(), outer))
}

/// Lists the packages of the workspace whose root this is.
pub(super) fn members(tree: &Tree<'_>, root: &Path) -> Vec<PathBuf> {
    let (manifest, lerna) = (tree.manifest(root), tree.json(&root.join("lerna.json")));
    let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"], &lerna["packages"]];
    let listed = lists.into_iter().filter_map(|it| it.as_array()).flatten().filter_map(|it| it.as_str());
    let pnpm = yaml_rust2::YamlLoader::load_from_str(&tree.text(&root.join("pnpm-workspace.yaml")));
    let pnpm =
        pnpm.iter().flatten().filter_map(|it| it["packages"].as_vec()).flatten().filter_map(|it| it.as_str());
    let (mut wanted, mut unwanted) = (globset::GlobSetBuilder::new(), globset::GlobSetBuilder::new());
    for pattern in listed.chain(pnpm) {
        let set = if pattern.starts_with('!') { &mut unwanted } else { &mut wanted };
        let path = joined(root, pattern.trim_start_matches('!'));
        if let Ok(glob) = GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build() {
            set.add(glob);
        }
    }
    let (wanted, unwanted) = (wanted.build().unwrap_or_default(), unwanted.build().unwrap_or_default());
    let mut packages = if wanted.is_empty() { Vec::new() } else { tree.packages() };
    packages.retain(|dir| dir != root && wanted.is_match(dir) && !unwanted.is_match(dir));
    packages
}
