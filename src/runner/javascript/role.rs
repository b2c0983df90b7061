//! What one step of a script is for, as far as its words show.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::syntax::{Words, program, unquoted};
use super::tree::{Script, Tree};
use crate::runner::contract::Runner;

#[derive(Clone)]
pub(super) enum Role {
    /// It lints, checks types, installs or publishes.
    LeftOut,
    /// It prepares for the tests, or clears up after them.
    Chore,
    /// A chore that makes files from the code.
    Build,
    /// It tests, and gives no report.
    Check,
    Runner(&'static Runner),
    /// It runs the tests of other packages.
    Packages(FanOut),
    /// Its place in the script decides whether it is a chore or a check.
    Unknown,
}

impl Role {
    pub(super) fn is_test(&self) -> bool {
        matches!(self, Self::Check) || self.reports()
    }

    /// Whether it should start a runner that we can observe.
    pub(super) fn reports(&self) -> bool {
        matches!(self, Self::Runner(_) | Self::Packages(_))
    }

    /// What a script's or a file's name says that it is for.
    pub(super) fn named(name: &str) -> Self {
        let parts = Vec::from_iter(name.split(|it: char| !it.is_ascii_alphanumeric()).map(str::to_lowercase));
        let has = |words: &str| words.split(' ').any(|word| parts.iter().any(|part| part == word));
        if has("setup prepare seed migrate clean cleanup teardown stop kill reset") {
            Self::Chore
        } else if has("build compile generate codegen gen bundle transpile") {
            Self::Build
        } else if has("lint eslint format fmt prettier typecheck typechecks tsd audit deploy publish release")
            || has("type types typings") && has("check test")
        {
            Self::LeftOut
        } else if has("test tests spec specs unit integration e2e smoke check checks verify coverage") {
            Self::Check
        } else {
            Self::Unknown
        }
    }

    /// `dir` is where the command runs.
    pub(super) fn of(command: &str, tree: &Tree<'_>, dir: &Path) -> Self {
        static INSTALLS: LazyLock<Regex> = crate::pattern!(
            r"^(yarn( --\S+)*$|(npm|pnpm|yarn|bun)( -\S+)* (i|install|ci|add|update|audit|outdated|publish|dedupe)( |$)|playwright install|corepack |husky)"
        );
        const LINTERS: &str = "prettier standard semistandard ts-standard xo biome rome tsd attw publint knip \
            depcheck dprint oxfmt jshint jscs cspell sherif syncpack manypkg madge depcruise svelte-check flow \
            tstyche size-limit bundlesize aud audit-ci snyk nsp eclint editorconfig-checker";
        const CHORES: &str = "echo printf cd export unset source . rm rimraf del del-cli premove mkdir mkdirp cp cpy \
            cpx ncp copyfiles shx mv ln touch chmod cat sleep true : exit kill wait-on prisma drizzle-kit knex sequelize";
        const BUILDERS: &str =
            "tsc tsgo vue-tsc tsup tsdown unbuild rollup rolldown esbuild babel swc webpack tshy";
        const TESTERS: &str = "ava tap tape uvu jasmine karma playwright cypress qunit wtr borp lab pytest";
        let words = Words::of(command);
        let call = words.launched();
        let name = call.first().map_or("", |word| program(word));
        let is_among = |names: &str| names.split_whitespace().any(|it| it == name);
        let has = |word: &str| call.iter().skip(1).any(|it| *it == word);
        let is_alone = !command.contains("&&") && !command.contains([';', '\n']);
        let runner = tree.runners.iter().find(|runner| runner.call.is_match(command));
        let is_lint = name.ends_with("lint")
            || name.starts_with("eslint")
            || name.starts_with("markdownlint")
            || is_among(LINTERS)
            || runner.is_none()
                && ["codecov", "coveralls", "codeclimate"].iter().any(|it| command.contains(it))
            || is_among("next ng nuxi nuxt astro vue-cli-service expo")
                && (has("lint") || has("typecheck") || has("check"))
            || is_among("c8 nyc istanbul") && (has("check-coverage") || has("report"))
            || is_among("tsc tsgo vue-tsc") && emits_nothing(call, tree, dir);
        if is_alone && (is_lint || [&words.call[..], call].iter().any(|it| INSTALLS.is_match(&it.join(" "))))
        {
            return Self::LeftOut;
        } else if call.is_empty() || words.is_simple && is_among(CHORES) || has("--clearCache") {
            return Self::Chore;
        } else if words.is_simple && is_among(BUILDERS) {
            return Self::Build;
        } else if let Some(runner) = runner {
            return Self::Runner(runner);
        } else if is_among(TESTERS) {
            return Self::Check;
        } else if is_among("docker docker-compose podman") && !has("run") && !has("exec") {
            return Self::Chore;
        }
        let operands = Vec::from_iter(call.iter().copied().filter(|word| !word.starts_with('-'))).join(" ");
        let is_in_tests = ["test/", "tests/", "tests__/", "spec/", ".test.", ".spec."]
            .iter()
            .any(|it| operands.contains(it));
        match Self::named(&operands) {
            Self::LeftOut if is_in_tests || !is_alone => Self::Check,
            role => role,
        }
    }
}

/// A command that runs scripts in other packages, such as `pnpm -r test` or `turbo run build test`.
#[derive(Clone, Default)]
pub(super) struct FanOut {
    /// The names of the scripts.
    pub(super) tasks: Vec<String>,
    /// Shell text that is passed on to each script.
    pub(super) arguments: String,
    pub(super) packages: Vec<PathBuf>,
    /// It also runs tasks that are no package's scripts, as Nx does for its own projects and plugins.
    pub(super) has_own_tasks: bool,
}

impl FanOut {
    pub(super) fn to(script: &Script, arguments: &str) -> Self {
        Self {
            tasks: vec![script.name.clone()],
            arguments: arguments.to_owned(),
            packages: vec![script.dir.clone()],
            has_own_tasks: false,
        }
    }

    /// The scripts among its tasks that may be tests.
    pub(super) fn test_tasks(&self) -> impl Iterator<Item = &String> {
        self.tasks.iter().filter(|name| matches!(Role::named(name), Role::Check | Role::Unknown))
    }

    pub(super) fn tests(&self) -> bool {
        self.tasks.iter().any(|name| matches!(Role::named(name), Role::Check))
    }

    pub(super) fn role(self) -> Role {
        if self.tests() {
            return Role::Packages(self);
        }
        let mut roles = self.tasks.iter().map(|name| Role::named(name));
        roles.find(|role| !matches!(role, Role::LeftOut)).unwrap_or(Role::LeftOut)
    }
}

/// Whether a call of TypeScript's compiler only checks types.
fn emits_nothing(call: &[&str], tree: &Tree<'_>, dir: &Path) -> bool {
    let after = |flags: &[&str]| call.iter().position(|word| flags.contains(word)).map(|at| call.get(at + 1));
    if let Some(value) = after(&["--noEmit", "-noEmit", "--noemit"]) {
        return value != Some(&"false");
    }
    let project = after(&["-p", "--project", "-b", "--build"]).flatten().filter(|it| !it.starts_with('-'));
    has_no_emit(tree, &dir.join(project.map_or(String::new(), |it| unquoted(it))), 4)
}

/// `path` is a `tsconfig.json` or its folder.
fn has_no_emit(tree: &Tree<'_>, path: &Path, depth: usize) -> bool {
    let path = path_clean::clean(path);
    let file = if tree.files.contains(&path) { path } else { path_clean::clean(path.join("tsconfig.json")) };
    let settings = tree.json(&file);
    let holds_for = |other: &serde_json::Value| {
        other.as_str().is_some_and(|it| depth > 0 && has_no_emit(tree, &file.with_file_name(it), depth - 1))
    };
    let references = settings["references"].as_array().map_or(&[][..], Vec::as_slice);
    let only_refers = !references.is_empty() && settings["files"] == serde_json::json!([]);
    references.iter().all(|it| holds_for(&it["path"]))
        && settings["compilerOptions"]["noEmit"]
            .as_bool()
            .unwrap_or_else(|| only_refers || holds_for(&settings["extends"]))
}
