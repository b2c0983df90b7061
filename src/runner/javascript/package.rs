//! Finding the runner, and its flags, in `package.json`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use crate::lang::Language;
use crate::runner::contract::{Run, Runner, Runners, Sign, Start, Suite};
use crate::runner::project::{Project, ending, folders_with};

static CALLS_SCRIPT: LazyLock<Regex> = crate::pattern!(
    r"\b(?:(?:npm|pnpm|yarn)\s+(?:run(?:-script)?\s+)?|bun\s+run\s+|node\s+--run\s+)(?:-s\s+|--silent\s+)?([\w:.-]+)(?:\s+--(?:\s|$))?"
);

pub(super) fn detect(project: &Project<'_>, runners: Runners) -> Result<Vec<Suite>> {
    let mut suites: Vec<Suite> = Vec::new();
    let mut dirs = folders_with(&project.files, "package.json");
    if dirs.is_empty() {
        dirs.push(Path::new("").to_owned());
    }
    for dir in dirs {
        let text = project.repo.read_text(project.tree, dir.join("package.json"))?;
        let Ok(manifest) = serde_json::from_str(text.as_deref().unwrap_or("{}")) else {
            // Its tests must not vanish. This command fails as it would for the user.
            suites.push(Suite::new(runners.plain, &dir, Some("npm test".to_owned())));
            continue;
        };
        let mut own = from_script(&manifest, &dir, runners);
        let is_covered = suites.iter().any(|outer| dir.starts_with(outer.dir()));
        if own.is_empty() && !is_covered && !delegates(&manifest) {
            own.extend(
                from_files(project, &manifest, &dir, runners)?.map(|runner| Suite::new(runner, &dir, None)),
            );
        }
        suites.extend(own);
    }
    Ok(suites)
}

/// Whether this is the root of a monorepo, which leaves the tests to its packages, which are suites of their own.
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
                let scripts = manifest["scripts"].as_object().into_iter().flatten();
                for (_, text) in scripts.filter(|(name, _)| is_named(name)) {
                    all.extend(steps(manifest, text.as_str().unwrap_or_default(), depth + 1));
                }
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

/// Makes a suite of each runner that the `test` script starts.
/// Linters are left out, and so are coverage wrappers, whose thresholds a selection cannot meet.
fn from_script(manifest: &Value, dir: &Path, runners: Runners) -> Vec<Suite> {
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
        let started = runners.started_by(&step);
        match started.into_iter().find(|runner| runner.language() == Some(Language::JAVASCRIPT)) {
            Some(runner) => {
                let call = COVERAGE.replace(&step, "$2 ").trim().to_owned();
                let mut suite =
                    Suite::new(runner, dir, Some([&preparations[..], &[call]].concat().join(" && ")));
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
        let runner = listed_runner(manifest, runners).unwrap_or(runners.plain);
        suites.push(Suite { start: Start::Guessed, ..Suite::new(runner, dir, Some(others.join(" && "))) });
    }
    suites
}

fn listed_runner(manifest: &Value, runners: Runners) -> Option<&'static Runner> {
    let is_listed =
        |name| ["devDependencies", "dependencies"].iter().any(|key| !manifest[key][name].is_null());
    runners.showing(Language::JAVASCRIPT, |sign| matches!(sign, Sign::Dependency(name) if is_listed(name)))
}

/// Finds the runner of a package with no test script: among its dependencies, or imported by a test file.
fn from_files(
    project: &Project<'_>,
    manifest: &Value,
    dir: &Path,
    runners: Runners,
) -> Result<Option<&'static Runner>> {
    static TEST_FILE: LazyLock<Regex> = crate::pattern!(r"(^|[/._-])(test|spec)s?[/._-].*[jt]sx?$");
    if let Some(runner) = listed_runner(manifest, runners) {
        return Ok(Some(runner));
    }
    let scripts = ["js", "ts", "tsx"].into_iter().flat_map(|end| ending(&project.files, end));
    let is_own = |path: &&Path| {
        let package = path.ancestors().find(|outer| project.files.contains(outer.join("package.json")));
        path.starts_with(dir) && package.is_none_or(|it| it == dir)
    };
    for path in scripts.filter(|path| TEST_FILE.is_match(&path.to_string_lossy())).filter(is_own).take(10) {
        let text = project.read(path)?;
        let is_imported =
            |module| text.split(['"', '\'']).any(|quoted| quoted.split('/').next() == Some(module));
        if let Some(runner) = runners
            .showing(Language::JAVASCRIPT, |sign| matches!(sign, Sign::Import(module) if is_imported(module)))
        {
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
    let manifest: Value = serde_json::from_str(&project.read(dir.join("package.json"))?).unwrap_or_default();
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
        let manifest: Value = serde_json::from_str(&run.read(path)).ok()?;
        manifest["name"].as_str().map(str::to_owned)
    };
    run.files.paths().filter(is_manifest).filter_map(name).collect()
}
