//! What a path says of its file, by the conventions of languages and tools, those that we cannot parse too.
//!
//! No regular expressions here: compiling them would take longer than the rest of an agent's hook.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Language;

const SCRIPTS: &str = "js ts cjs cts mjs mts";

/// Whether `word` is one of the words in `list`.
pub(crate) fn among(word: &str, list: &str) -> bool {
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

/// Whether `path` is in a source set that Maven and Gradle ship whole, whatever its files are named.
pub(crate) fn is_main_source_set(path: &str) -> bool {
    const FOLDERS: &str = "java kotlin scala groovy clojure resources webapp res assets";
    path.split_once("src/main/").is_some_and(|(above, below)| {
        !is_test_support(above) && below.split_once('/').is_some_and(|(folder, _)| among(folder, FOLDERS))
    })
}

pub(crate) fn is_harness(path: &str) -> bool {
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
        || [".cargo/config", ".cargo/config.toml", ".config/nextest.toml", "script/test", "scripts/test"]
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
pub(crate) fn is_test_support(path: &str) -> bool {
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
        || is_for_scenarios(&path)
        || !ending.is_empty() && after(stem, "test").is_some_and(|rest| among(rest, HELPERS))
}

/// Whether `path` is where behave or Cucumber looks for steps and hooks. Applications have `features` folders too.
fn is_for_scenarios(path: &str) -> bool {
    static PLACES: LazyLock<Regex> = crate::pattern!(
        r"(?x)(^|/)step[_-]definitions/ | (^|/)features/(steps/.*|environment)\.py$
            | ^features/(steps|support)/[^/]*\.([cm]?[jt]s|rb)$"
    );
    (path.contains("features/") || path.contains("definitions/")) && PLACES.is_match(path)
}

/// Whether `path`, in lower case, is a document or the settings of a tool that runs no test.
pub(crate) fn is_not_code(path: &str) -> bool {
    const TOOL_SETTINGS: &str = "py.typed ruff.toml rustfmt.toml clippy.toml deny.toml typos.toml _typos.toml \
        mypy.ini biome.json biome.jsonc renovate.json renovate.jsonc stdd-precommit.sh";
    let name = name_of(path);
    let (stem, ending) = halves(name);
    let by_place = match path.split_once('/') {
        Some(("changes" | "news", below)) => {
            below == name && among(ending, "txt feature bugfix doc misc removal")
        }
        Some((top, _)) => {
            among(top, "doc docs documentation example examples _examples benches benchmark benchmarks")
        }
        None => among(ending, "txt png jpg jpeg gif svg pdf cff"),
    };
    let is_of_change_notes = |part| among(part, "releasenotes changelog.d changelogs newsfragments news.d");
    by_place
        || path.split('/').rev().skip(1).any(is_of_change_notes)
            && (ending == "feature" || Language::of(Path::new(name)).is_none())
        || path.split('/').any(|part| part.starts_with('.'))
        || among(ending, "md mdx markdown rst adoc pyi")
        || stem.ends_with(".d") && among(ending, "ts cts mts")
        || is_paper(name.strip_suffix(".txt").unwrap_or(name))
        || among(stem, "eslint.config prettier.config commitlint.config stylelint.config")
            && !ending.is_empty()
        || among(stem, "mkdocs codecov lefthook") && among(ending, "yml yaml")
        || among(name, TOOL_SETTINGS)
}

/// Whether a name in lower case, with no ending, is one such as `readme` or `license-mit`.
fn is_paper(name: &str) -> bool {
    const PAPERS: &str = "readme license licence copying notice authors contributors contributing changes \
        changelog codeowners";
    !name.contains('.') && name.split(['-', '_']).next().is_some_and(|word| among(word, PAPERS))
        // `license_keys` is data, and `license_mit` is not.
        && name.split_once('_').is_none_or(|(_, rest)| rest.len() <= 3 || rest == "apache")
}

/// Whether `path` is in the folder of a forge, an editor, an agent or a workflow.
fn is_in_tool_folder(path: &str) -> bool {
    const FOLDERS: &str = ".github .gitlab .circleci .vscode .idea .devcontainer .husky .changeset .claude \
        .codex .cursor .gemini .planning .hats .stdd .damascus";
    path.split_once('/').is_some_and(|(top, _)| among(top, FOLDERS))
}

/// Whether a file is about the project and never part of its program, as a README or a dotfile is.
pub(crate) fn is_about_the_project(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    let name = name_of(&path);
    let (stem, ending) = halves(name);
    is_paper(stem) && among(ending, "md rst txt adoc")
        || is_paper(name)
        || name.starts_with('.')
        || is_in_tool_folder(&path)
        || ending == "pyi"
        || stem.ends_with(".d")
}

/// Whether a file is prose, a picture or a tool's notes, which no runner loads unless it is told to.
pub(crate) fn is_document(path: &Path) -> bool {
    let text = path.to_string_lossy().to_lowercase();
    let (_, ending) = halves(name_of(&text));
    let is_record = text.starts_with("specs/") && among(ending, "json tsv");
    !is_manifest(path)
        && !is_code(path)
        && (among(ending, "md markdown rst adoc txt png jpg jpeg gif svg pdf cff")
            || is_paper(name_of(&text))
            || is_in_tool_folder(&text)
            || is_record)
}

/// Whether a file lists paths for git or another tool, and reads none of them.
pub(crate) fn is_list_of_files(path: &Path) -> bool {
    let path = path.to_string_lossy();
    let name = name_of(&path);
    name.starts_with('.') && name.ends_with("ignore")
        || among(
            name,
            ".gitattributes .editorconfig MANIFEST.in mkdocs.yml .readthedocs.yaml .readthedocs.yml",
        )
}

/// Whether a manifest is mostly about other things than tests, such as which file is the README.
pub(crate) fn describes_a_package(path: &Path) -> bool {
    const NAMES: &str =
        "Cargo.toml pyproject.toml setup.cfg package.json GNUmakefile Makefile makefile Justfile justfile";
    among(name_of(&path.to_string_lossy()), NAMES)
}

/// Whether code builds, checks or releases the project, and is no part of its program.
pub(crate) fn is_tooling(path: &Path) -> bool {
    let path = path.to_string_lossy();
    let (stem, _) = halves(name_of(&path));
    path.split_once('/').is_some_and(|(top, _)| among(top, "scripts script tools ci hack xtask"))
        || stem.ends_with(".config")
        || among(&path, "gulpfile.js Gruntfile.js tasks.py fabfile.py magefile.go")
}

/// Whether a file is a template, a migration or a translation, which frameworks find by their folders.
pub(crate) fn is_found_by_folder(path: &str) -> bool {
    const FOLDERS: &str = "templates migrations locale locales translations i18n";
    let is_numbered = name_of(path).starts_with(|first: char| first.is_ascii_digit());
    let Some(at) = path.rsplit('/').skip(1).position(|folder| among(folder, FOLDERS)) else { return false };
    let above = path.rsplitn(at + 2, '/').last().unwrap_or_default();
    let (beside, file) = (format!("{above}/main.c"), Path::new(path));
    let is_checked = path.rsplit('/').take(at + 1).any(|it| it.starts_with("__") || it == "testdata")
        || among(halves(path).1, "snap golden");
    !is_test_support(&beside)
        && !is_not_code(&beside)
        && !is_checked
        && !is_about_the_project(file)
        && !is_manifest(file)
        && (!is_code(file) || is_numbered && path.ends_with(".py"))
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
        Justfile justfile .justfile Taskfile.yml Taskfile.yaml tox.toml hatch.toml CMakeLists.txt .gitattributes .gitmodules";
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = halves(&name);
    among(&name, NAMES)
        || ending == "json" && (stem.starts_with("tsconfig") || stem.starts_with("jsconfig"))
        || stem == "babel.config"
        || is_lock_file(path)
}

/// Whether this file says what a CI service runs, from which a suite's command may be taken.
pub(crate) fn is_workflow(path: &Path) -> bool {
    path.starts_with(".github/workflows") || path == Path::new(".gitlab-ci.yml")
}

/// Whether a person would call this file source code, as opposed to data, styles or settings.
pub(crate) fn is_code(path: &Path) -> bool {
    const ENDINGS: &str = "c cc cpp cxx h hpp cs fs kt kts scala groovy clj swift m mm rb php pl pm lua ex exs \
        erl hs ml dart zig nim jl r sh bash vue svelte";
    let ending = path.extension().unwrap_or_default();
    Language::of(path).is_some() || among(&ending.to_string_lossy().to_lowercase(), ENDINGS)
}

pub(crate) fn is_shell_script(path: &Path) -> bool {
    among(halves(&path.to_string_lossy()).1, "sh bash")
}

/// Whether this file makes its folder a package, as `__init__.py` does.
pub(crate) fn is_package_marker(path: &Path) -> bool {
    Language::says(path, |facts| facts.package_marker.is_some_and(|name| path.ends_with(name)))
}

/// Whether this file gives fixtures to the tests below it, as `conftest.py` does.
pub(crate) fn is_fixture_file(path: &Path) -> bool {
    Language::says(path, |facts| facts.fixture_file.is_some_and(|name| path.ends_with(name)))
}

/// Whether this file may be compiled into a native extension.
pub(crate) fn is_native_source(path: &Path) -> bool {
    among(halves(&path.to_string_lossy()).1, "c cc cpp h pyx rs")
}

/// `path` with `mark` between its stem and its ending.
pub(crate) fn test_beside(path: &Path, mark: &str) -> PathBuf {
    let [stem, ending] = [path.file_stem(), path.extension()].map(|it| it.unwrap_or_default().display());
    path.with_file_name(format!("{stem}{mark}.{ending}"))
}

/// The files of one of ripgrep's types. A type that we do not know may be any file.
pub(crate) fn ripgrep_glob(name: &str) -> &'static str {
    match name {
        "py" | "python" => "*.{py,pyi}",
        "js" => "*.{js,jsx,cjs,mjs,vue}",
        "ts" | "typescript" => "*.{ts,tsx,cts,mts}",
        "rust" => "*.rs",
        "go" => "*.go",
        _ => "*",
    }
}

/// Whether a file of code is likely to be copied, filled in or sent somewhere, and not run where it is.
pub(crate) fn is_served_as_text(path: &Path) -> bool {
    const FOLDERS: &str = "template scaffold skeleton boilerplate snippets stubs static assets public";
    let folders = path.parent().into_iter().flatten().map(|name| name.to_string_lossy().to_lowercase());
    folders.into_iter().any(|name| FOLDERS.split(' ').any(|start| name.starts_with(start)))
}

/// Whether this file decides only how something looks, which no unit test can be asked to notice.
pub(crate) fn is_appearance(path: &Path) -> bool {
    const ENDINGS: &str = "css scss sass less styl svg png jpg jpeg gif webp avif ico woff woff2 ttf otf";
    among(halves(&path.to_string_lossy().to_lowercase()).1, ENDINGS)
}
