//! Finding the runner, and its flags, in `package.json`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use crate::lang::Language;
use crate::runner::detect::{Project, found, started_by};
use crate::runner::{Run, Runner, Suite, bun, command, jest, mocha, node_test, vitest};

static CALLS_SCRIPT: LazyLock<Regex> = crate::pattern!(
    r"\b(?:(?:npm|pnpm|yarn)\s+(?:run(?:-script)?\s+)?|bun\s+run\s+|node\s+--run\s+)(?:-s\s+|--silent\s+)?([\w:.-]+)(?:\s+--(?:\s|$))?"
);

fn manifest(project: &Project<'_>, dir: &Path) -> Result<Value> {
    Ok(serde_json::from_str(&project.read(dir.join("package.json"))?).unwrap_or_default())
}

pub(in crate::runner) fn detect(project: &Project<'_>) -> Result<Vec<Suite>> {
    let mut suites: Vec<Suite> = Vec::new();
    let mut dirs = project.folders_with("package.json");
    if dirs.is_empty() {
        dirs.push(Path::new("").to_owned());
    }
    for dir in dirs {
        let manifest = manifest(project, &dir)?;
        let mut own = from_script(&manifest, &dir);
        let is_covered = suites.iter().any(|outer| dir.starts_with(outer.dir()));
        if own.is_empty() && !is_covered && !delegates(&manifest) {
            own.extend(from_files(project, &manifest, &dir)?.map(|runner| found(runner, &dir, None)));
        }
        suites.extend(own);
    }
    Ok(suites)
}

/// The root of a monorepo leaves the tests to its packages, which are suites of their own.
fn delegates(manifest: &Value) -> bool {
    static FANS_OUT: LazyLock<Regex> =
        crate::pattern!(r"\b(turbo|lerna|nx|workspaces)\b|\s(-r|-ws?|--recursive|--filter|--workspace)\b");
    manifest["scripts"]["test"].as_str().is_some_and(|script| FANS_OUT.is_match(script))
}

/// The commands of a script, with the scripts that it calls written out.
fn steps(manifest: &Value, script: &str, depth: usize) -> Vec<String> {
    let mut all = Vec::new();
    static SEQUENCE: LazyLock<Regex> = crate::pattern!(r"^(?:run-[sp]|npm-run-all2?)\s+(.*)");
    // Quotes and loops have semicolons of their own.
    let is_flat = !script.contains(['"', '\'', '(']) && !script.contains("; do");
    let parts = script.split("&&").flat_map(|part| part.split(move |letter| letter == ';' && is_flat));
    for step in parts.map(str::trim).filter(|step| !step.is_empty()) {
        if let Some(list) = SEQUENCE.captures(step).filter(|_| depth < 5) {
            for pattern in list[1].split_whitespace().map(|word| word.trim_matches(['"', '\''])) {
                let is_named = |name: &str| {
                    name == pattern || pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start))
                };
                let scripts =
                    manifest["scripts"].as_object().into_iter().flatten().filter(|(name, _)| is_named(name));
                all.extend(
                    scripts
                        .flat_map(|(_, text)| steps(manifest, text.as_str().unwrap_or_default(), depth + 1)),
                );
            }
            continue;
        }
        let called = CALLS_SCRIPT.captures(step).and_then(|call| {
            let span = call.get(0)?;
            Some((&step[..span.start()], manifest["scripts"][&call[1]].as_str()?, &step[span.end()..]))
        });
        match called.filter(|_| depth < 5) {
            Some((before, inner, after)) => {
                all.extend(steps(manifest, &format!("{before}{inner} {after}"), depth + 1))
            }
            None => all.push(step.to_owned()),
        }
    }
    all
}

/// Linters are left out, and so are coverage wrappers, whose thresholds a selection cannot meet.
fn from_script(manifest: &Value, dir: &Path) -> Vec<Suite> {
    static BUILDS: LazyLock<Regex> =
        crate::pattern!(r"\b(tsc|tsup|tsdown|unbuild|rollup|esbuild|babel|swc|webpack|build|generate)\b");
    static COVERAGE: LazyLock<Regex> = crate::pattern!(r"\b(nyc|c8)\s.*?\b(mocha|node|jest|vitest)\s*(\s|$)");
    let script = |name: &str| manifest["scripts"][name].as_str().unwrap_or_default();
    static LINTS: LazyLock<Regex> =
        crate::pattern!(r"lint\b|^(npx )?(prettier|standard|xo|biome|tsd)\b|--noEmit");
    static PREPARES: LazyLock<Regex> = crate::pattern!(r"^(export|unset|cd|source|\.)\s");
    let (mut suites, mut builds, mut others) = (Vec::new(), Vec::new(), Vec::new());
    // The build and the runner each get a shell of their own, so both need the steps that set one up.
    let mut preparations: Vec<String> = Vec::new();
    for step in steps(manifest, &format!("{} && {}", script("pretest"), script("test")), 0) {
        match started_by(&step).into_iter().find(|runner| runner.language() == Some(Language::JavaScript)) {
            Some(runner) => {
                let call = COVERAGE.replace(&step, "$2 ").trim().to_owned();
                let mut suite = found(runner, dir, Some([&preparations[..], &[call]].concat().join(" && ")));
                suite.settings.build = (builds != preparations).then(|| builds.join(" && "));
                suites.push(suite);
            }
            None if PREPARES.is_match(&step) => {
                for list in [&mut preparations, &mut builds, &mut others] {
                    list.push(step.clone());
                }
            }
            None if LINTS.is_match(&step) => {}
            None => {
                builds.extend(BUILDS.is_match(&step).then(|| step.clone()));
                others.push(step);
            }
        }
    }
    let is_placeholder = script("test").is_empty() || script("test").starts_with("echo ");
    if suites.is_empty() && others != preparations && !is_placeholder && !delegates(manifest) {
        // A script that we cannot read most likely starts the runner that the project depends on.
        let runner = listed_runner(manifest).unwrap_or(&command::Plain);
        suites.push(Suite { is_guessed: true, ..found(runner, dir, Some(others.join(" && "))) });
    }
    suites
}

fn listed_runner(manifest: &Value) -> Option<&'static dyn Runner> {
    let installable: [&'static dyn Runner; 3] = [&vitest::Vitest, &jest::Jest, &mocha::Mocha];
    let is_listed = |runner: &&dyn Runner| {
        ["devDependencies", "dependencies"].iter().any(|key| !manifest[key][runner.name()].is_null())
    };
    installable.into_iter().find(is_listed)
}

/// With no test script: a runner among the dependencies, or one that a test file imports.
fn from_files(project: &Project<'_>, manifest: &Value, dir: &Path) -> Result<Option<&'static dyn Runner>> {
    static TEST_FILE: LazyLock<Regex> = crate::pattern!(r"(^|[/._-])(test|spec)s?[/._-].*[jt]sx?$");
    if let Some(runner) = listed_runner(manifest) {
        return Ok(Some(runner));
    }
    let scripts = ["js", "ts", "tsx"].into_iter().flat_map(|ending| project.ending(ending));
    let is_own = |path: &&Path| {
        path.starts_with(dir)
            && path
                .ancestors()
                .find(|outer| project.files.contains(outer.join("package.json")))
                .is_none_or(|it| it == dir)
    };
    for path in scripts.filter(|path| TEST_FILE.is_match(&path.to_string_lossy())).filter(is_own).take(10) {
        let text = project.read(path)?;
        let importable: [(&str, &'static dyn Runner); 3] =
            [("node:test", &node_test::NodeTest), ("bun:test", &bun::Bun), ("vitest", &vitest::Vitest)];
        if let Some((_, runner)) = importable.into_iter().find(|(module, _)| text.contains(module)) {
            return Ok(Some(runner));
        }
    }
    Ok(None)
}

/// The text of the scripts that a command such as `npm test` runs.
pub(in crate::runner) fn scripts_called_by(
    project: &Project<'_>,
    dir: &Path,
    command: &str,
) -> Result<String> {
    let manifest = manifest(project, dir)?;
    let called =
        CALLS_SCRIPT.captures_iter(command).filter_map(|call| manifest["scripts"][&call[1]].as_str());
    Ok(called.collect::<Vec<_>>().join("\n"))
}

/// The names of the tree's own packages. A copy of one in `node_modules` may be out of date.
pub(super) fn own_names(run: &Run<'_>) -> Vec<String> {
    let is_manifest = |path: &&Path| {
        path.as_os_str().as_encoded_bytes().ends_with(b"package.json")
            && !path.to_string_lossy().contains("fixture")
    };
    let name = |path: &Path| {
        let manifest: Value = serde_json::from_slice(&std::fs::read(run.root.join(path)).ok()?).ok()?;
        manifest["name"].as_str().map(str::to_owned)
    };
    run.files.paths().filter(is_manifest).filter_map(name).collect()
}
