//! The linter, type checker and coverage command that a project has set up.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::contract::Run;
use super::javascript;
use crate::lang::{Language, Project};

fn project<'r>(run: &'r Run<'_>) -> Project<'r> {
    Project { root: run.root, dir: run.suite.dir(), files: run.files }
}

fn language(run: &Run<'_>) -> Option<Language> {
    run.suite.runner.language().or_else(|| project(run).language())
}

pub(crate) fn linter(run: &Run<'_>) -> Option<String> {
    language(run)?.linter(&project(run))
}

pub(crate) fn type_checker(run: &Run<'_>) -> Option<String> {
    language(run)?.type_checker(&project(run))
}

/// A command that runs the tests again and leaves a report, where the tools for that are installed.
pub(crate) fn coverage(run: &Run<'_>) -> Option<String> {
    let works = |probe: &str| run.build(probe).is_ok_and(|finished| finished.exit.succeeded());
    let own = |default: &str| {
        javascript::runner_call(run).or(run.suite.settings.command.clone()).unwrap_or(default.to_owned())
    };
    // The stated command's filters hold here too, or tests that the project leaves out would run.
    let stated = run.suite.settings.command.as_deref().filter(|_| run.suite.is_detected);
    let python = |default: &str| {
        static START: LazyLock<Regex> =
            crate::pattern!(r"(?<before>^|[ ('])(python3? (?<program>-m \w+ ?|\S+\.py\b)|pytest\b)");
        let given = run.suite.settings.command.as_deref();
        let is_usable = |it: &&str| stated.is_some() || it.starts_with("python") && START.is_match(it);
        let measured =
            START.replace_all(given.filter(is_usable).unwrap_or(default), |found: &Captures<'_>| {
                let program = found.name("program").map_or("-m pytest", |it| it.as_str());
                format!(
                    "{}python3 -m coverage run --append --source=\"$STDD_SOURCE\" {program}",
                    &found["before"]
                )
            });
        let source = if run.dir().join("src").is_dir() { "src" } else { "." };
        let places = format!("export STDD_SOURCE=\"$PWD/{source}\" COVERAGE_FILE=\"$PWD/.coverage\"");
        let measure = format!("{places}; ({measured}); python3 -m coverage lcov -o lcov.info");
        works("python3 -m coverage --version").then_some(measure)
    };
    let one_step =
        stated.filter(|it| !run.suite.has_several_steps && !it.contains("cd ") && !it.contains("bash "));
    match run.suite.runner.name() {
        "pytest" => python("pytest"),
        "unittest" if run.dir().join("manage.py").is_file() => python("python3 manage.py test"),
        "unittest" => python("python3 -m unittest"),
        "cargo" => run.finds("cargo-llvm-cov").then(|| {
            let command = one_step.filter(|it| it.contains("cargo test")).unwrap_or("cargo test --workspace");
            command.replacen("cargo test", "cargo llvm-cov --lcov --output-path lcov.info", 1)
        }),
        "go" => {
            let command = one_step.filter(|it| it.contains("go test")).unwrap_or("go test ./...");
            Some(format!("{command} -coverpkg=./... -coverprofile=coverage.out"))
        }
        "jest" => Some(format!("{} --coverage --coverageReporters=lcovonly", own("jest"))),
        "bun" => Some(format!("{} --coverage --coverage-reporter=lcov", own("bun test"))),
        "vitest" => project(run)
            .says(&["package.json"], "@vitest/coverage-")
            .then(|| "vitest run --coverage.enabled --coverage.reporter=lcovonly".to_owned()),
        "node:test" => {
            let flags = "--test --experimental-test-coverage --test-reporter=lcov --test-reporter-destination=lcov.info";
            Some(own("node --test").replacen("--test", flags, 1))
        }
        "mocha" => run.finds("c8").then(|| format!("c8 --reporter=lcovonly {}", own("mocha"))),
        _ => None,
    }
}
