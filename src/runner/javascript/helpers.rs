//! The helpers that a run's processes load, and the plan that tells them what to do.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::tree::Tree;
use crate::lang::{Language, is_feature};
use crate::runner::contract::Run;
use crate::runner::scenarios::{COLLECTED, UNDEFINED};
use crate::test_id::name_pattern;

const HELPERS: [(&str, &str); 19] = [
    ("bun-preload.cjs", include_str!("../assets/bun-preload.cjs")),
    ("cucumber-reporter.cjs", include_str!("../assets/cucumber-reporter.cjs")),
    ("jest-child.cjs", include_str!("../assets/jest-child.cjs")),
    ("jest.cjs", include_str!("../assets/jest.cjs")),
    ("mocha-child.cjs", include_str!("../assets/mocha-child.cjs")),
    ("mocha-plugin.mjs", include_str!("../assets/mocha-plugin.mjs")),
    ("mocha-reporter.cjs", include_str!("../assets/mocha-reporter.cjs")),
    ("node-reporter.mjs", include_str!("../assets/node-reporter.mjs")),
    ("node-tests.cjs", include_str!("../assets/node-tests.cjs")),
    ("node-worker.cjs", include_str!("../assets/node-worker.cjs")),
    ("preload.cjs", include_str!("../assets/preload.cjs")),
    ("probe.cjs", include_str!("../assets/probe.cjs")),
    ("realm.cjs", include_str!("../assets/realm.cjs")),
    ("runners.cjs", include_str!("../assets/runners.cjs")),
    ("serve.cjs", include_str!("../assets/serve.cjs")),
    ("support.cjs", include_str!("../assets/support.cjs")),
    ("vitest-reporter.mjs", include_str!("../assets/vitest-reporter.mjs")),
    ("vitest-tests.cjs", include_str!("../assets/vitest-tests.cjs")),
    ("vitest-worker.cjs", include_str!("../assets/vitest-worker.cjs")),
];

/// Loads our helper into every Node process that the run starts.
pub(super) fn preload(run: &mut Run<'_>, tree: &Tree<'_>, watched: &[String]) -> Result<()> {
    let plan = serde_json::json!({
        "checkouts": Vec::from_iter(run.checkouts.iter().map(|root| root.to_string_lossy())),
        "sandbox": run.root.to_string_lossy(),
        "packages": imported_copies(run, tree),
        "stopsEarly": run.options.stops_early,
        "skipsTypes": run.options.skips_types,
        "files": files(run),
        "names": names(run),
        "watched": watched,
        "scenarios": scenarios(run),
        "collected": run.options.only_collects.then_some(COLLECTED),
        "undefinedStep": UNDEFINED,
    });
    run.write_helper("plan.json", &plan.to_string())?;
    for (name, text) in HELPERS {
        run.write_helper(name, text)?;
    }
    let option = node_option(run, "--require", "preload.cjs");
    // A package manager that a step starts would replace `NODE_OPTIONS` with this setting.
    if run.environment.get("npm_config_node_options").is_some() {
        run.environment.prepend("npm_config_node_options", &option, " ");
    }
    run.environment.prepend("NODE_OPTIONS", &option, " ");
    if run.options.skips_types {
        run.environment.set("TS_NODE_TRANSPILE_ONLY", "true");
    }
    run.environment.set("GIT_STDD_PRELOAD", option);
    run.environment.set("GIT_STDD_SCRATCH", run.scratch);
    Ok(())
}

/// Writes the programs that stand in for `node` and `bun`, and what they need to narrow a run.
pub(super) fn install_stand_ins(run: &mut Run<'_>) -> Result<()> {
    fs_err::create_dir_all(run.scratch.join("bin"))?;
    for name in ["node", "bun"].into_iter().filter(|name| run.finds(name)) {
        let path = run.write_helper(&format!("bin/{name}"), include_str!("../assets/stand-in.sh"))?;
        fs_err::set_permissions(path, Permissions::from_mode(0o755))?;
    }
    for (name, lines) in [("files", files(run).map(|all| all.join("\n"))), ("names", names(run))] {
        lines.map(|lines| run.write_helper(name, &(lines + "\n"))).transpose()?;
    }
    run.environment.set("GIT_STDD_REPORTER", node_option(run, "--test-reporter", "node-reporter.mjs"));
    run.environment.remove("NODE_TEST_CONTEXT");
    Ok(())
}

fn node_option(run: &Run<'_>, name: &str, helper: &str) -> String {
    let quoted = run.scratch.join(helper).to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    format!("{name}=\"{quoted}\"")
}

/// The selected files, as absolute paths.
fn files(run: &Run<'_>) -> Option<Vec<String>> {
    let mut files =
        Vec::from_iter(run.selected()?.iter().map(|it| run.root.join(&it.path).to_string_lossy().into()));
    files.dedup();
    Some(files)
}

/// A pattern for the titles of the selected scenarios; `None` if all may be wanted.
fn scenarios(run: &Run<'_>) -> Option<String> {
    static PLACEHOLDER: LazyLock<Regex> = crate::pattern!(r"<[^<>]+>");
    let wanted = run.selected()?.iter().filter(|it| is_feature(&it.path) || it.names.is_empty());
    let pattern = |name: &String| PLACEHOLDER.replace_all(&name_pattern(name), ".*").into_owned();
    let patterns: Vec<String> = wanted.map(|it| it.names.first().map(pattern)).collect::<Option<_>>()?;
    Some(format!("^(?:{})( #[0-9]+)?$", patterns.join("|"))).filter(|pattern| pattern.len() < 20_000)
}

/// A pattern for the ends of the selected tests' full names; `None` if a whole file is wanted.
fn names(run: &Run<'_>) -> Option<String> {
    // Runners trim, escape or replace odd characters, so any text may stand for them.
    let pattern = |name: &String| {
        let is_odd = |it: char| it.is_control() || ['\u{2028}', '\u{2029}', '\u{fffd}'].contains(&it);
        let pattern = name_pattern(name.trim()).replace(is_odd, ".*");
        Vec::from_iter(pattern.split(".*").filter(|piece| !piece.is_empty())).join("[^]*")
            + if pattern.ends_with(".*") { "[^]*" } else { "" }
    };
    // A test may be declared by a helper, inside groups that its own file does not show.
    let patterns: Option<Vec<String>> =
        run.selected()?.iter().map(|test| test.names.last().map(pattern)).collect();
    // A title such as `fixes #12` has lost its number, which looks like the one that tells namesakes apart.
    Some(format!("(?:{})( #[0-9]+)?\\s*$", patterns?.join("|"))).filter(|pattern| pattern.len() < 20_000)
}

/// Lists the tree's packages that are also installed as copies, which may be out of date, and that its own code
/// imports. A release that only a dependency loads is that dependency's business.
fn imported_copies(run: &Run<'_>, tree: &Tree<'_>) -> Vec<String> {
    let dirs = tree.packages();
    let folders = dirs.iter().map(|dir| run.root.join(dir).join("node_modules"));
    let folders = Vec::from_iter(folders.filter(|folder| folder.is_dir()));
    let is_copy =
        |path: &Path| path.canonicalize().is_ok_and(|real| real.iter().any(|it| it == "node_modules"));
    let imported = |dir: &Path| {
        let manifest = tree.manifest(dir);
        let name =
            manifest["name"].as_str().filter(|name| folders.iter().any(|it| is_copy(&it.join(name))))?;
        let import = r#"(?:\b(?:require|import|from|resolve)\s*\(?\s*["'`]|node_modules/(?:\.bin/)?)"#;
        let import = Regex::new(&format!(r#"{import}{}["'`/]"#, regex::escape(name))).ok()?;
        // A package with `exports` reaches itself by its own name.
        let is_itself = |path: &Path| !manifest["exports"].is_null() && tree.package_around(path) == dir;
        let mut code = tree.files.paths().filter(|path| Language::of(path) == Some(Language::JAVASCRIPT));
        code.any(|path| !is_itself(path) && import.is_match(&tree.text(path))).then(|| name.to_owned())
    };
    dirs.iter().filter_map(|dir| imported(dir)).collect()
}
