//! What a path says of its file, by the conventions of languages and tools.
//!
//! No regular expressions here: compiling them would take longer than the rest of an agent's hook.

use std::path::Path;

use super::Part;
use crate::lang::Language;

const SCRIPTS: &str = "js ts cjs cts mjs mts";

/// `list` has its words apart by spaces.
fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A name's stem and its last ending.
fn halves(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}

/// What follows `start` and at most one dash or underscore.
fn after<'n>(name: &'n str, start: &str) -> Option<&'n str> {
    name.strip_prefix(start).map(|rest| rest.strip_prefix(['-', '_']).unwrap_or(rest))
}

pub(super) fn by_path(path: &Path) -> Part {
    let text = path.to_string_lossy();
    let is_readme = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
    let is_document = is_readme && !text.contains("fixtures/") && !text.contains("testdata/")
        || ["docs/", "doc/", "specs/", "spec/"].iter().any(|top| text.starts_with(top))
            && text.ends_with(".md")
        || [".github/", ".planning/", ".claude/", ".cursor/"].iter().any(|top| text.starts_with(top));
    // A numbered feature's folder has reports and bundles beside its documents.
    let is_numbered =
        |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit()) && rest.contains('/');
    let is_record =
        text.strip_prefix("specs/").is_some_and(is_numbered) && among(halves(&text).1, "json tsv");
    if is_harness(&text) {
        Part::Harness
    } else if let Some(below) = text.strip_prefix(".hats/") {
        let is_note = |name: &str| name == "read-allow" || name.ends_with(".md") && !name.contains('/');
        let is_qas = below.strip_prefix("qa/").is_some_and(|name| !is_note(name) && !is_manifest(path));
        if is_qas || below.ends_with(".feature") { Part::Test } else { Part::Other }
    } else if is_document || is_record {
        Part::Other
    } else if is_main_source_set(&text) {
        Part::Production
    } else if is_named_as_test(path) || is_test_support(&text) {
        Part::Test
    } else if is_manifest(path) || is_not_code(&text.to_lowercase()) {
        Part::Other
    } else {
        Part::Production
    }
}

/// Maven and Gradle ship all that is in one, whatever its name.
fn is_main_source_set(path: &str) -> bool {
    const FOLDERS: &str = "java kotlin scala groovy clojure resources webapp res assets";
    path.split_once("src/main/").is_some_and(|(above, below)| {
        !is_test_support(above) && below.split_once('/').is_some_and(|(folder, _)| among(folder, FOLDERS))
    })
}

fn is_harness(path: &str) -> bool {
    const NAMES: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml noxfile.py sitecustomize.py \
        usercustomize.py .mocharc bunfig.toml phpunit.xml phpunit.xml.dist .rspec junit-platform.properties .stdd.toml";
    let name = name_of(path);
    let (stem, ending) = halves(name);
    let mut words = stem.split('.');
    among(name, NAMES)
        || among(stem, "setupTests .mocharc") && !ending.is_empty()
        || words.next().is_some_and(|tool| among(tool, "jest vitest vite karma ava playwright"))
            && words.any(|word| among(word, "config setup workspace projects conf"))
        || after(name, "run").is_some_and(|rest| among(rest, "test.sh tests.sh test.py tests.py"))
        || [".cargo/config", ".cargo/config.toml", ".config/nextest.toml"]
            .iter()
            .any(|end| Path::new(path).ends_with(end))
}

/// Whether a runner would take this file for one that holds tests.
pub(crate) fn is_named_as_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = halves(&name);
    let ends = |marks: &[&str]| marks.iter().any(|mark| stem.ends_with(mark));
    let class = stem.strip_suffix("Test").or(stem.strip_suffix("Tests")).unwrap_or_default();
    stem.starts_with("test_") && among(ending, "py rb sh c cc cpp lua R")
        || stem.starts_with("test-") && among(ending, "js cjs mjs sh")
        || among(stem, "test tests") && (among(ending, "py sh rs") || among(ending, SCRIPTS))
        || ends(&[".test", "_test", "-test"]) && !ending.is_empty()
        || ends(&["_tests"]) && among(ending, "py rs")
        || ends(&[".spec", "_spec"])
            && (among(ending, "rb lua sh") || among(ending.trim_end_matches('x'), SCRIPTS))
        || name.ends_with(".test-d.ts")
        || among(ending, "bats feature t")
        || class.ends_with(|last: char| last.is_ascii_lowercase() || last.is_ascii_digit())
            && among(ending, "java kt scala cs php swift")
}

/// In a folder of tests, or a helper, fixture or snapshot of theirs.
pub(super) fn is_test_support(path: &str) -> bool {
    const FOLDERS: &str = "test tests __test__ __tests__ e2e fixtures __fixtures__ __snapshots__ __mocks__ golden \
        goldens proptest-regressions";
    const HELPERS: &str = "util utils helper helpers";
    let path = path.to_lowercase();
    let is_for_tests = |folder: &str| {
        among(folder, FOLDERS)
            || folder.len() > "_tests".len()
                && [".tests", "_tests", "-tests"].iter().any(|end| folder.ends_with(end))
            || after(folder, "test")
                .is_some_and(|rest| among(rest, HELPERS) || among(rest, "data support fixtures cases"))
    };
    let (stem, ending) = halves(name_of(&path));
    path.split_once('/').is_some_and(|(top, _)| among(top, "testing spec specs"))
        || path.rsplit('/').skip(1).any(is_for_tests)
        || among(ending, "snap golden ambr")
        || !ending.is_empty() && after(stem, "test").is_some_and(|rest| among(rest, HELPERS))
}

/// `path` is in lower case.
fn is_not_code(path: &str) -> bool {
    const PAPERS: &str =
        "readme license licence copying notice authors contributors changes changelog codeowners";
    const TOOL_SETTINGS: &str = "py.typed ruff.toml rustfmt.toml clippy.toml deny.toml typos.toml _typos.toml \
        mypy.ini biome.json biome.jsonc renovate.json renovate.jsonc stdd-precommit.sh";
    let name = name_of(path);
    let (stem, ending) = halves(name);
    let paper = name.strip_suffix(".txt").unwrap_or(name);
    let by_place = match path.split_once('/') {
        Some(("changes" | "news", below)) => {
            below == name && among(ending, "txt feature bugfix doc misc removal")
        }
        Some((top, _)) => among(
            top,
            "doc docs documentation example examples _examples benches benchmark benchmarks changelog.d",
        ),
        None => among(ending, "txt png jpg jpeg gif svg pdf cff"),
    };
    by_place
        || path.split('/').any(|part| part.starts_with('.'))
        || among(ending, "md mdx markdown rst adoc pyi")
        || stem.ends_with(".d") && among(ending, "ts cts mts")
        || !paper.contains('.') && paper.split(['-', '_']).next().is_some_and(|word| among(word, PAPERS))
        || among(stem, "eslint.config prettier.config commitlint.config stylelint.config")
            && !ending.is_empty()
        || among(stem, "mkdocs codecov lefthook") && among(ending, "yml yaml")
        || among(name, TOOL_SETTINGS)
}

pub(crate) fn is_lock_file(path: &Path) -> bool {
    const NAMES: &str = "bun.lockb go.sum package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pylock.toml";
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = halves(&name);
    let first = stem.split('.').next().unwrap_or(stem);
    among(&name, NAMES)
        || ending == "lock" && among(stem, "Cargo uv poetry pdm Pipfile yarn bun Gemfile composer mix")
        || among(ending, "txt in") && (first.contains("requirements") || first.contains("constraints"))
        || among(ending, "txt in pip lock")
            && path.parent().is_some_and(|folder| folder.ends_with("requirements"))
}

/// Says what a project depends on, or how it is built.
pub(crate) fn is_manifest(path: &Path) -> bool {
    const NAMES: &str = "Cargo.toml rust-toolchain rust-toolchain.toml pyproject.toml setup.py setup.cfg tox.ini Pipfile \
        MANIFEST.in package.json pnpm-workspace.yaml .babelrc go.mod go.work go.work.sum pom.xml build.gradle \
        build.gradle.kts settings.gradle settings.gradle.kts Gemfile composer.json GNUmakefile Makefile makefile \
        Justfile justfile CMakeLists.txt .gitattributes .gitmodules";
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = halves(&name);
    among(&name, NAMES)
        || ending == "json" && (stem.starts_with("tsconfig") || stem.starts_with("jsconfig"))
        || stem == "babel.config"
        || is_lock_file(path)
}

/// Whether a person would call this file source code, as opposed to data, styles or settings.
pub(crate) fn is_code(path: &Path) -> bool {
    const ENDINGS: &str = "c cc cpp cxx h hpp cs fs kt kts scala groovy clj swift m mm rb php pl pm lua ex exs \
        erl hs ml dart zig nim jl r sh bash vue svelte";
    let ending = path.extension().unwrap_or_default();
    Language::of(path).is_some() || among(&ending.to_string_lossy().to_lowercase(), ENDINGS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_sorted_by_convention() {
        let cases = [
            (Part::Production, "src/click/testing.py src/contest.py lib/latest.js column_spec.py"),
            (Part::Production, "src/main/java/test/Fixture.java app/words.txt license.go src/docs/page.ts"),
            (Part::Test, "tests/data/a.md a_test.go src/a.test.tsx test_a.py src/__snapshots__/a.snap"),
            (Part::Test, "src/test/java/TaxTest.java pkg/testdata/go.mod spec/tax_spec.rb app/tests.py"),
            (Part::Test, ".hats/qa/steps.py .hats/qa/data/a.md .hats/shared/specs/cart.feature"),
            (Part::Other, ".hats/qa/notes.md .hats/qa/package.json .hats/tasks/0001-mend-tests/task.md"),
            (Part::Harness, "tests/conftest.py jest.config.js web/.mocharc.yml scripts/run-tests.sh"),
            (Part::Other, "README.md docs/conf.py .github/workflows/test.yml Cargo.lock types/a.d.ts"),
            (
                Part::Other,
                "docs/specs/tax.md specs/001/spec.md specs/001-a/cases.json requirements-dev.txt LICENSE-MIT tests/README.md",
            ),
        ];
        for (part, paths) in cases {
            for path in paths.split(' ') {
                assert_eq!(by_path(Path::new(path)), part, "{path}");
            }
        }
    }
}
