//! The suites of a tree: as the settings give them, or as its files suggest.

#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, bail};

use super::contract::{Runner, Start, Suite};
use super::project::Project;
use super::registry::{PLAIN, RUNNERS, recipe, runners};
use super::{cargo, javascript, junit, stated};
use crate::config::{self, QA_SCRIPT, SuiteSettings};
use crate::git::{Oid, Repo};
use crate::lang::Language;

const ENTRY_POINT: &str = "scripts/run-tests.sh";

/// Lists the suites of a tree. There are none if nothing is configured and nothing is found.
pub(crate) fn suites(repo: &Repo, tree: Oid, configured: &[SuiteSettings]) -> Result<Vec<Suite>> {
    let project = Project { repo, tree, files: repo.files(tree)? };
    let mut suites = if configured.is_empty() { detect(&project)? } else { Vec::new() };
    for settings in configured {
        suites.extend(complete(&project, settings)?);
    }
    if project.files.contains(QA_SCRIPT) && !suites.iter().any(Suite::is_qas) {
        suites.push(for_command(&project, Path::new(""), &format!("bash {QA_SCRIPT}"))?);
    }
    Ok(suites)
}

fn detect(project: &Project<'_>) -> Result<Vec<Suite>> {
    let Some(entry) = project.files.get(Path::new(ENTRY_POINT)) else {
        return detect_runners(project);
    };
    let command = if entry.is_executable() { ENTRY_POINT.to_owned() } else { format!("bash {ENTRY_POINT}") };
    Ok(vec![for_command(project, Path::new(""), &command)?])
}

fn detect_runners(project: &Project<'_>) -> Result<Vec<Suite>> {
    let mut suites = Vec::new();
    for siblings in runners().all.chunk_by(|one, next| one.platform.manifest == next.platform.manifest) {
        let platform = siblings[0].platform;
        let found = (platform.detect)(project, runners())?;
        // Python asks for itself, since one command may test several of its projects.
        let is_asked_here =
            [Language::RUST, Language::GO, Language::JAVASCRIPT].map(Some).contains(&platform.language);
        let found = if is_asked_here { stated::or_default(project, runners(), found)? } else { found };
        suites.extend(stated::with_other_tests(project, runners(), found)?);
    }
    if suites.is_empty() { (PLAIN.platform.detect)(project, runners()) } else { Ok(suites) }
}

/// Fills in what a `[[suite]]` leaves out.
fn complete(project: &Project<'_>, settings: &SuiteSettings) -> Result<Vec<Suite>> {
    let dir = &settings.dir;
    if !project.repo.root.join(dir).is_dir() && !project.files.paths().any(|path| path.starts_with(dir)) {
        bail!("dir = \"{}\" in {} is not a folder of this repository", dir.display(), config::FILE);
    }
    let detected = |keep: &dyn Fn(&Suite) -> bool| -> Result<Vec<Suite>> {
        let mut suites = detect(project)?;
        if !suites.iter().any(keep) {
            suites = detect_runners(project)?;
        }
        suites.retain(keep);
        Ok(suites)
    };
    let suites = match (settings.runner.as_deref().map(named).transpose()?, &settings.command) {
        (Some(runner), Some(command)) => {
            let has_several_steps = for_command(project, dir, command)?.has_several_steps;
            vec![Suite { has_several_steps, ..Suite::new(runner, dir, None) }]
        }
        (None, Some(_)) if settings.report.is_some() => vec![Suite::new(&junit::JUNIT, dir, None)],
        (None, Some(command)) => vec![for_command(project, dir, command)?],
        (Some(runner), None) => {
            match detected(&|suite| suite.dir() == dir && suite.runner.name() == runner.name())? {
                suites if !suites.is_empty() => suites,
                _ if runner.language().is_some() => vec![Suite::new(runner, dir, None)],
                _ => bail!("runner = \"{}\" in {} needs a `command`", runner.name(), config::FILE),
            }
        }
        (None, None) => detected(&|suite| suite.dir().starts_with(dir))?,
    };
    let merge = |suite: Suite| Suite {
        settings: SuiteSettings {
            command: settings.command.clone().or(suite.settings.command),
            build: settings.build.clone().or(suite.settings.build),
            dir: suite.settings.dir,
            serial: settings.serial || suite.settings.serial,
            ..settings.clone()
        },
        ..suite
    };
    Ok(suites.into_iter().map(merge).collect())
}

fn named(name: &str) -> Result<&'static Runner> {
    let plain = |name: &str| {
        let name = name.to_lowercase();
        name.split([' ', ':', '-']).next().unwrap_or_default().to_owned()
    };
    if let Some(runner) = RUNNERS.iter().find(|runner| plain(runner.name()) == plain(name)) {
        return Ok(*runner);
    }
    let names: Vec<&str> = RUNNERS.iter().map(|runner| runner.name()).collect();
    bail!(
        "unknown runner `{name}` in {}; did you mean `{}`? The runners are {}. {}",
        config::FILE,
        config::nearest(name, &names),
        names.join(", "),
        config::MAY_BE_TOO_OLD
    )
}

/// Finds the runner behind a command, looking into a script, a Makefile or `package.json` that it names.
fn for_command(project: &Project<'_>, dir: &Path, command: &str) -> Result<Suite> {
    let mut text = command.to_owned();
    let (mut found, mut start) = (runners().started_by(&text), Start::Stated);
    for _ in 0..3 {
        if found.is_empty() {
            if start != Start::Guessed {
                start =
                    if makes_something_else(project, dir, &text)? { Start::Guessed } else { Start::Wrapped };
            }
            text = expand(project, dir, &text)?;
            found = runners().started_by(&text);
        }
    }
    let command = Some(command.to_owned());
    let steps = text
        .split(['\n', ';', '&', '|'])
        .filter(|it| !it.contains("install") && !it.trim_end().ends_with(':'));
    let has_several_steps = steps.filter(|step| !runners().started_by(step).is_empty()).count() > 1;
    // Python's runners report in one form, so a command may start both.
    let is_python = found.iter().all(|runner| runner.capabilities().uses_python);
    Ok(match found[..] {
        [first, ..] if found.len() == 1 || is_python => {
            Suite { start, has_several_steps, ..Suite::new(first, dir, command) }
        }
        _ => Suite::new(&PLAIN, dir, command),
    })
}

/// Whether a command calls `make` for no rule that starts a runner, though another rule may.
fn makes_something_else(project: &Project<'_>, dir: &Path, command: &str) -> Result<bool> {
    let mut words = command.split_whitespace();
    if !words.any(|word| word == "make") {
        return Ok(false);
    }
    let makefile = project.read(dir.join("Makefile"))?;
    let mut recipes = words.filter_map(|target| recipe(&makefile, target));
    Ok(recipes.all(|text| runners().started_by(&text).is_empty()))
}

/// Gathers the text of the scripts and the Makefile that a command names.
fn expand(project: &Project<'_>, dir: &Path, command: &str) -> Result<String> {
    let is_script = |word: &str| {
        word.ends_with(".sh")
            || word.ends_with("/test") && project.files.contains(dir.join(word.trim_start_matches("./")))
    };
    let mut text = javascript::scripts_called_by(project, dir, command)?;
    text += &cargo::aliases_called_by(project, dir, command)?;
    for word in command.split_whitespace().filter(|word| is_script(word) || ["make", "just"].contains(word)) {
        let name = match word {
            "make" => "Makefile",
            "just" if project.files.contains(dir.join("justfile")) => "justfile",
            "just" => "Justfile",
            _ => word.trim_start_matches("./"),
        };
        text.extend(["\n", &project.read(dir.join(name))?]);
    }
    Ok(text)
}
