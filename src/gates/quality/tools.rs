//! The linter, type checker and coverage command that a project has set up.

use std::path::Path;

use crate::bom;
use crate::lang::Language;
use crate::runner::Run;

struct Project<'r> {
    run: &'r Run<'r>,
}

impl Project<'_> {
    /// A monorepo keeps its settings above its packages.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.run.suite.dir().ancestors()
    }

    fn has(&self, starts: &[&str]) -> bool {
        self.run.files.paths().any(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            starts.iter().any(|start| name.starts_with(start))
                && self.folders().any(|dir| path.parent() == Some(dir))
        })
    }

    fn says(&self, files: &[&str], words: &str) -> bool {
        let mut paths =
            self.folders().flat_map(|dir| files.iter().map(move |name| self.run.root.join(dir).join(name)));
        paths.any(|path| std::fs::read(path).is_ok_and(|it| String::from_utf8_lossy(&it).contains(words)))
    }

    fn script(&self, names: &[&str]) -> Option<String> {
        let text = std::fs::read_to_string(self.run.dir().join("package.json")).ok()?;
        let manifest: serde_json::Value = serde_json::from_str(bom::strip(&text)).ok()?;
        names
            .iter()
            .find(|name| manifest["scripts"][**name].is_string())
            .map(|name| format!("npm run --silent {name}"))
    }

    fn kind(&self) -> Option<Language> {
        let manifests = [
            ("package.json", Language::JavaScript),
            ("pyproject.toml", Language::Python),
            ("Cargo.toml", Language::Rust),
            ("go.mod", Language::Go),
        ];
        self.run.suite.runner.language().or(manifests.into_iter().find(|it| self.has(&[it.0])).map(|it| it.1))
    }
}

const PYTHON_SETTINGS: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

fn first(choices: &[(bool, &str)]) -> Option<String> {
    choices.iter().find(|choice| choice.0).map(|choice| choice.1.to_owned())
}

pub(super) fn linter(run: &Run<'_>) -> Option<String> {
    let project = Project { run };
    let says = |words| project.says(&PYTHON_SETTINGS, words);
    match project.kind()? {
        Language::Rust => Some("cargo clippy --workspace --all-targets -- -D warnings".to_owned()),
        Language::Go => first(&[(project.has(&[".golangci."]), "golangci-lint run"), (true, "go vet ./...")]),
        Language::Python => first(&[
            (project.has(&["ruff.toml", ".ruff.toml"]) || says("[tool.ruff"), "ruff check --no-fix ."),
            (project.has(&[".flake8"]) || says("[flake8]"), "flake8 --extend-exclude=.venv,venv"),
            (
                project.has(&[".pylintrc", "pylintrc"]) || says("[tool.pylint"),
                "pylint --recursive=y --ignore=.venv,venv .",
            ),
        ]),
        Language::JavaScript => project.script(&["lint"]).or(first(&[
            (project.has(&["biome.json"]), "biome check ."),
            (project.has(&["eslint.config.", ".eslintrc"]), "eslint ."),
            (project.has(&[".oxlintrc"]), "oxlint"),
        ])),
        Language::Java => None,
    }
}

pub(super) fn type_checker(run: &Run<'_>) -> Option<String> {
    let project = Project { run };
    let says = |words| project.says(&PYTHON_SETTINGS, words);
    let has_mypy = project.has(&["mypy.ini", ".mypy.ini"]) || says("[tool.mypy") || says("[mypy]");
    match project.kind()? {
        Language::Rust => Some("cargo check --workspace --all-targets".to_owned()),
        Language::Go => Some("go build -o /dev/null ./...".to_owned()),
        Language::Python => first(&[
            (
                has_mypy
                    && project.says(&["pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini"], "\nfiles"),
                "mypy",
            ),
            (has_mypy, "mypy ."),
            (project.has(&["pyrightconfig.json"]) || says("[tool.pyright"), "pyright"),
        ]),
        Language::JavaScript => project
            .script(&["typecheck", "type-check", "check-types", "check:types", "test:types"])
            .or(first(&[(project.has(&["tsconfig.json"]), "tsc --noEmit")])),
        Language::Java => None,
    }
}

/// A command that runs the tests again and leaves a report, where the tools for that are installed.
pub(super) fn coverage(run: &Run<'_>) -> Option<String> {
    let project = Project { run };
    let works = |probe: &str| run.build(probe).is_ok_and(|finished| finished.exit.succeeded());
    let own = |default: &str| run.suite.settings.command.clone().unwrap_or(default.to_owned());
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
        "vitest" => project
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
