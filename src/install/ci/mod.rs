//! The CI jobs that `init --ci` writes. docs/review.md shows the same two files.

use std::path::Path;

use super::{Edits, read};

const GITHUB_FOLDER: &str = ".github/workflows";
const GITHUB_JOBS: &str = ".github/workflows/stdd.yml";
const GITLAB_JOBS: &str = ".gitlab/stdd.yml";
const PIPELINE: &str = ".gitlab-ci.yml";
/// The line of each recipe that the guessed steps follow.
const SET_UP: &str = "# Install your project's toolchain and dependencies here, as for your own tests.\n";

struct Toolchain {
    /// For GitLab.
    image: &'static str,
    /// For GitHub: an action and its input, unless the runner's own tools will do.
    action: Option<(&'static str, &'static str)>,
    /// The first of these files that the project has gives the command.
    installers: &'static [(&'static str, &'static str)],
}

const TOOLCHAINS: [Toolchain; 6] = [
    Toolchain { image: "rust:1", action: None, installers: &[("Cargo.toml", "cargo fetch")] },
    Toolchain {
        image: "golang:1",
        action: Some(("actions/setup-go@v6", "go-version-file: go.mod")),
        installers: &[("go.mod", "go mod download")],
    },
    Toolchain {
        image: "python:3.13",
        action: Some(("actions/setup-python@v6", "python-version: \"3.13\"")),
        installers: &[
            ("uv.lock", "pip install uv && uv sync --locked"),
            ("poetry.lock", "pip install poetry && poetry install"),
            ("requirements-dev.txt", "pip install pytest -r requirements-dev.txt"),
            ("requirements.txt", "pip install pytest -r requirements.txt"),
            ("pyproject.toml", "pip install pytest -e ."),
            ("setup.py", "pip install pytest -e ."),
        ],
    },
    Toolchain {
        image: "node:24",
        action: Some(("actions/setup-node@v6", "node-version: 24")),
        installers: &[
            ("pnpm-lock.yaml", "corepack enable && pnpm install --frozen-lockfile"),
            ("yarn.lock", "corepack enable && yarn install --frozen-lockfile"),
            ("bun.lock", "npm install --global bun && bun install --frozen-lockfile"),
            ("package-lock.json", "npm ci"),
            ("package.json", "npm install"),
        ],
    },
    Toolchain {
        image: "maven:3-eclipse-temurin-21",
        action: None,
        installers: &[
            ("pom.xml", "mvn --batch-mode test-compile"),
            ("gradlew", "sh gradlew --no-daemon testClasses"),
        ],
    },
    Toolchain {
        image: "ruby:3.4",
        action: Some(("ruby/setup-ruby@v1", "ruby-version: \"3.4\"")),
        installers: &[("Gemfile", "bundle install")],
    },
];

struct Guess {
    toolchain: &'static Toolchain,
    manifest: &'static str,
    command: &'static str,
}

fn guesses(root: &Path) -> Vec<Guess> {
    let guess = |toolchain: &'static Toolchain| {
        let &(manifest, command) = toolchain.installers.iter().find(|(file, _)| root.join(file).is_file())?;
        Some(Guess { toolchain, manifest, command })
    };
    TOOLCHAINS.iter().filter_map(guess).collect()
}

/// Only the host's name counts, in an address of either form.
fn is_gitlab(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let host = rest.split('/').next().unwrap_or_default().rsplit('@').next().unwrap_or_default();
    host.split(':').next().is_some_and(|name| name.to_lowercase().contains("gitlab"))
}

pub(super) fn write(edits: &mut Edits<'_>) {
    let repo = edits.repo;
    if repo.root.join(PIPELINE).exists() || repo.remote_addresses().iter().any(|it| is_gitlab(it)) {
        for_gitlab(edits);
    } else {
        for_github(edits);
    }
}

fn for_github(edits: &mut Edits<'_>) {
    let repo = edits.repo;
    let workflows = std::fs::read_dir(repo.root.join(GITHUB_FOLDER)).into_iter().flatten().flatten();
    let ours = workflows.filter(|file| read(&file.path()).contains("/git-stdd@")).map(|it| it.file_name());
    if let Some(name) = ours.min() {
        edits.say(format!("{GITHUB_FOLDER}/{} runs git-stdd already", name.display()));
        return;
    }
    let guesses = guesses(&repo.root);
    let mut steps = String::new();
    for Guess { toolchain, command, .. } in &guesses {
        if let Some((action, input)) = toolchain.action {
            steps += &format!("      - uses: {action}\n        with:\n          {input}\n");
        }
        steps += &format!("      - run: {command}\n");
    }
    if add(edits, GITHUB_JOBS, include_str!("github.yml"), &steps, &guesses) {
        edits.say("make the job `report` a required check");
    }
}

fn for_gitlab(edits: &mut Edits<'_>) {
    let (root, pipeline) = (&edits.repo.root, edits.repo.root.join(PIPELINE));
    let (theirs, guesses) = (read(&pipeline), guesses(root));
    if theirs.contains("git-stdd/stdd.sh") {
        edits.say(format!("{PIPELINE} runs git-stdd already"));
        return;
    }
    // A job has one image, and so one toolchain.
    let (guess, others) = guesses.split_at(guesses.len().min(1));
    let (mut recipe, mut steps) = (include_str!("gitlab.yml").to_owned(), String::new());
    if let [Guess { toolchain, command, .. }] = guess {
        recipe = recipe.replace("buildpack-deps:trixie\n", &format!("{}\n", toolchain.image));
        steps = format!("    - {command}\n");
    }
    if add(edits, GITLAB_JOBS, &recipe, &steps, guess) {
        for Guess { manifest, .. } in others {
            edits.say(format!("in {GITLAB_JOBS}, also install what {manifest} needs"));
        }
        edits.say("for a comment on each merge request, set STDD_COMMENT_TOKEN for the environment stdd-comment alone");
    }
    if edits.source_of(&pipeline).is_none() {
        edits.write(pipeline, format!("include:\n  - local: {GITLAB_JOBS}\n"), false);
    } else if !theirs.contains(GITLAB_JOBS) {
        edits.say(format!(
            "add `- local: {GITLAB_JOBS}` under `include:` in your {PIPELINE}; the jobs run in the stage `test`"
        ));
    }
}

/// Plans to write a recipe and says what is left to fill in, unless the name is taken. Even `--force` leaves that file.
fn add(edits: &mut Edits<'_>, name: &str, recipe: &str, steps: &str, guesses: &[Guess]) -> bool {
    let path = edits.repo.root.join(name);
    if edits.source_of(&path).is_some() {
        edits.say(format!("kept your {name}; to have it written anew, move it away"));
        return false;
    }
    let text = recipe.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    edits.write(path, text.replace(SET_UP, &format!("{SET_UP}{steps}")), false);
    edits.say(format!("in {name}, replace OWNER with the account that hosts git-stdd"));
    edits.say(match Vec::from_iter(guesses.iter().map(|guess| guess.manifest)).join(" and ") {
        manifests if manifests.is_empty() => {
            format!("in {name}, add the steps that install your toolchain and dependencies")
        }
        manifests => {
            format!(
                "in {name}, check the steps that install your dependencies: they are guessed from {manifests}"
            )
        }
    });
    true
}
