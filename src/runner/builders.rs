//! The commands with which a project may make an ignored file or folder.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::contract::Run;
use super::project::{Project, ending};
use super::shell::quote;
use super::{javascript, stated};
use crate::git::{Oid, Repo, has_secret_name};
use crate::lang::Language;

/// Folders that hold what a compiler or a bundler wrote.
const OUTPUTS: [&str; 11] =
    ["dist", "build", "out", "lib", "es", "esm", "cjs", "bin", ".next", ".output", "_build"];
const MOST_TRIED: usize = 3;

/// Whether an ignored path is named like a build of the project's code, which is never borrowed unasked.
pub(crate) fn is_build_output(path: &Path) -> bool {
    path.iter().any(|name| OUTPUTS.iter().any(|it| name == *it))
}

/// Keeps the package managers that a build calls from installing anything, or answering from a cache.
pub(crate) fn restrain_builds(run: &mut Run<'_>) {
    javascript::RESTRAINTS.iter().for_each(|(name, value)| run.environment.set(name, value));
}

/// How a task is known to make an output, from the surest way to the least sure.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    IsItsRule,
    IsTheBuild,
    NamesIt,
    MakesItsKind,
    /// It is code, and the project's build may write it anywhere.
    MayMakeIt,
}

/// Lists the tree's commands that may make `output`, likeliest first. They run at the root.
pub(crate) fn builders(repo: &Repo, tree: Oid, output: &Path) -> Result<Vec<String>> {
    static GENERATES: LazyLock<Regex> = crate::pattern!(
        r"(^|[:_-])(generate|gen|codegen|protos?|protobuf|sqlc|templ|mocks)($|[:_-])|^(prepare|postinstall)$"
    );
    static BUILDS: LazyLock<Regex> = crate::pattern!(r"^(build|compile|bundle|dist|all)($|[:_-])");
    static IS_ASIDE: LazyLock<Regex> =
        crate::pattern!(r"(?-u)\b(release|deploy|publish|docker|watch|dev|docs?)\b");
    static IS_SETTINGS: LazyLock<Regex> = crate::pattern!(r"local|conf|settings|secret|version|vendor");
    static REACHES_OUT: LazyLock<Regex> = crate::pattern!(
        r"(?-u)\b(deploy|publish|push|upload|docker|podman|install|download|sync|curl|wget|ssh|scp|sudo|migrate|watch|serve)\b|npm ci|\$\{?HOME|~/"
    );
    if has_secret_name(output) {
        return Ok(Vec::new());
    }
    let project = Project { repo, tree, files: repo.files(tree)? };
    let (name, is_built) =
        (output.file_name().unwrap_or_default().to_string_lossy(), is_build_output(output));
    let below = walkdir::WalkDir::new(repo.root.join(output)).max_depth(3).into_iter().flatten();
    let code = below.take(200).find_map(|entry| Language::of(entry.path()));
    let mut found = Vec::new();
    for (height, dir) in output.ancestors().skip(1).filter(|_| !output.starts_with("..")).enumerate() {
        let own = output.strip_prefix(dir).unwrap_or(output).to_string_lossy();
        let mut tasks = tasks(&project, dir, &own)?;
        let has = |file: &str| project.files.contains(dir.join(file));
        if code == Some(Language::GO) && has("go.mod") {
            tasks.extend(go_generate(&project, dir)?);
        } else if name.ends_with(".so") && has("setup.py") {
            let command = "python3 setup.py build_ext --inplace".to_owned();
            tasks.push(Task { title: own.to_string(), text: String::new(), command });
        }
        for Task { title, text, command } in tasks {
            let (generates, builds) = (GENERATES.is_match(&title), BUILDS.is_match(&title));
            let is_the_build = title == "build" || title == "compile";
            // These two fetch nothing, whatever their names say.
            let text = text.replace("svelte-kit sync", "").replace("astro sync", "");
            let sign = match () {
                () if REACHES_OUT.is_match(&text) => continue,
                () if title == own && (command.starts_with("make ") || builds || text.is_empty()) => {
                    Sign::IsItsRule
                }
                () if IS_ASIDE.is_match(&title) => continue,
                () if is_built && title == "build" => Sign::IsTheBuild,
                () if (generates || builds) && text.contains(&*name) => Sign::NamesIt,
                () if is_built && builds || !is_built && code.is_some() && generates => Sign::MakesItsKind,
                () if code.is_some() && is_the_build && !IS_SETTINGS.is_match(&name) => Sign::MayMakeIt,
                () => continue,
            };
            let place = if dir == Path::new("") { String::new() } else { format!("cd {} && ", quote(dir)) };
            found.push(((height, sign), place + &command));
        }
    }
    found.sort();
    found.dedup_by(|one, other| one.1 == other.1);
    Ok(found.into_iter().take(MOST_TRIED).map(|(_, command)| command).collect())
}

/// A script of `package.json`, or a rule of a Makefile or a justfile.
struct Task {
    title: String,
    /// All that it runs.
    text: String,
    command: String,
}

/// `wanted` is the path of the output, for which a Makefile may have a rule of its own.
fn tasks(project: &Project<'_>, dir: &Path, wanted: &str) -> Result<Vec<Task>> {
    let manifest: Value = serde_json::from_str(&project.read(dir.join("package.json"))?).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().cloned().unwrap_or_default();
    // Without node_modules, only Yarn can find a script's programs.
    let is_yarns = dir.ancestors().any(|it| project.repo.root.join(it).join(".pnp.cjs").exists());
    let mut found = Vec::from_iter(scripts.keys().map(|title| {
        let mut names = vec![title.clone(), format!("pre{title}"), format!("post{title}")];
        let text_of = |names: &[String]| {
            Vec::from_iter(names.iter().filter_map(|name| scripts.get(name)?.as_str())).join("\n")
        };
        let own = text_of(&names);
        names.extend(own.split_whitespace().filter(|word| *word != title).map(str::to_owned));
        let command = format!("{} run {}", if is_yarns { "yarn" } else { "npm" }, quote(title));
        Task { title: title.clone(), text: text_of(&names), command }
    }));
    for title in [wanted, "generate", "gen", "codegen", "proto", "protos", "build", "all"] {
        for command in ["make", "just"].map(|program| format!("{program} {}", quote(title))) {
            let text = stated::task_text(project, dir, &command)?;
            found.extend(text.map(|text| Task { title: title.to_owned(), text, command }));
        }
    }
    Ok(found)
}

fn go_generate(project: &Project<'_>, dir: &Path) -> Result<Option<Task>> {
    let mut text = String::new();
    for path in ending(&project.files, ".go").filter(|path| path.starts_with(dir)) {
        let source = project.read(path)?;
        text.extend(
            source.lines().filter(|line| line.starts_with("//go:generate ")).flat_map(|it| [it, "\n"]),
        );
    }
    Ok((!text.is_empty()).then(|| Task {
        title: "generate".to_owned(),
        text,
        command: "go generate ./...".to_owned(),
    }))
}
