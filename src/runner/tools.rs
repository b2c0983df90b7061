//! The linter, type checker and coverage command that a project has set up.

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
    let python = |module: &str| {
        let source = if run.dir().join("src").is_dir() { "src" } else { "." };
        let measure = format!(
            "python3 -m coverage run --source={source} -m {module}; python3 -m coverage lcov -o lcov.info"
        );
        works("python3 -m coverage --version").then_some(measure)
    };
    match run.suite.runner.name() {
        "pytest" => python("pytest"),
        "unittest" => {
            python(&own("-m unittest").split_once("-m ").map_or("unittest".to_owned(), |it| it.1.to_owned()))
        }
        "cargo" => run
            .finds("cargo-llvm-cov")
            .then(|| "cargo llvm-cov --workspace --lcov --output-path lcov.info".to_owned()),
        "go" => Some("go test -coverpkg=./... -coverprofile=coverage.out ./...".to_owned()),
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
