//! What cargo says in JSON: the targets of a workspace, and the errors of a build.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use crate::lang::Language;
use crate::process::Exit;
use crate::runner::contract::Run;
use crate::runner::output::{lacks_program, last_lines};
use crate::runner::report::RunProblem;
use crate::store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TargetKind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
}

#[derive(Clone)]
pub(super) struct Target {
    /// Cargo's id for its package.
    pub(super) package: String,
    pub(super) package_name: String,
    pub(super) package_dir: PathBuf,
    pub(super) name: String,
    pub(super) kind: TargetKind,
    /// The root file, as a path in the tree.
    pub(super) root: String,
    pub(super) has_tests: bool,
    pub(super) has_doctests: bool,
    pub(super) needs_features: bool,
    /// It does not say `harness = false`.
    pub(super) uses_libtest: bool,
    /// Its package is tested without `--workspace`.
    pub(super) is_default: bool,
}

#[derive(Clone, Default)]
pub(super) struct Workspace {
    /// The folder from which the compiler gives paths.
    pub(super) root: PathBuf,
    pub(super) targets: Vec<Target>,
}

impl TargetKind {
    /// As a manifest and Cargo's options spell it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Example => "example",
            Self::Bench => "bench",
        }
    }
}

impl Target {
    /// A target of the package `shop`, named after its root file.
    #[cfg(test)]
    pub(super) fn new(kind: TargetKind, root: &str) -> Self {
        let stem = Path::new(root).file_stem().unwrap().to_string_lossy();
        Self {
            package: String::new(),
            package_name: "shop".into(),
            package_dir: PathBuf::new(),
            name: if kind == TargetKind::Lib { "shop".into() } else { stem.into() },
            kind,
            root: root.into(),
            has_tests: true,
            has_doctests: false,
            needs_features: false,
            uses_libtest: true,
            is_default: true,
        }
    }

    pub(super) fn flag(&self) -> String {
        match self.kind {
            TargetKind::Lib => "--lib".to_owned(),
            kind => format!("--{}={}", kind.name(), self.name),
        }
    }

    pub(super) fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }
}

fn list_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The targets of a workspace, or why Cargo could not list them.
type Listing = Result<Workspace, RunProblem>;

/// Lists the targets. Cargo is not asked again while only the text of Rust files changes.
pub(super) fn list(run: &Run<'_>, cargo: &str, options: &str) -> Result<Listing> {
    thread_local! {
        static LAST: RefCell<Option<(String, Workspace)>> = const { RefCell::new(None) };
    }
    let is_rust = |path| Language::of(path) == Some(Language::RUST);
    let files = run.files.iter().map(|(path, entry)| (path, (!is_rust(path)).then_some(entry)));
    let key = store::sha256(format!("{cargo} {options} {:?} {:?}", run.dir(), Vec::from_iter(files)));
    // A build command may write sources of its own.
    if let Some((_, targets)) =
        LAST.with_borrow(Clone::clone).filter(|last| last.0 == key && run.suite.settings.build.is_none())
    {
        return Ok(Ok(targets));
    }
    let targets = ask(run, cargo, options)?;
    LAST.set(targets.as_ref().ok().map(|targets| (key, targets.clone())));
    Ok(targets)
}

fn ask(run: &Run<'_>, cargo: &str, options: &str) -> Result<Listing> {
    let finished = run.build(&format!("{cargo}metadata --no-deps --format-version=1 {options}"))?;
    let Some(metadata) = finished.output.lines().find_map(|line| serde_json::from_str::<Value>(line).ok())
    else {
        let is_missing = lacks_program(&finished) || finished.output.contains("rustup");
        let problem = if is_missing { RunProblem::NotInstalled } else { RunProblem::BuildFailed };
        return Ok(Err(problem(last_lines(&finished.output))));
    };
    let mut targets = Vec::new();
    for package in list_of(&metadata["packages"]) {
        let manifest_path = Path::new(text_of(&package["manifest_path"]));
        let manifest: toml::Table = run.read(manifest_path).parse().unwrap_or_default();
        for target in list_of(&package["targets"]) {
            let kind = match text_of(&target["kind"][0]) {
                "custom-build" => continue,
                "bin" => TargetKind::Bin,
                "test" => TargetKind::Test,
                "example" => TargetKind::Example,
                "bench" => TargetKind::Bench,
                _ => TargetKind::Lib,
            };
            targets.push(Target {
                package: text_of(&package["id"]).to_owned(),
                package_name: text_of(&package["name"]).to_owned(),
                package_dir: manifest_path.with_file_name(""),
                name: text_of(&target["name"]).to_owned(),
                uses_libtest: uses_libtest(&manifest, kind, text_of(&target["name"])),
                kind,
                root: run.unit(text_of(&target["src_path"])),
                has_tests: target["test"] == true,
                has_doctests: target["doctest"] == true,
                needs_features: !list_of(&target["required-features"]).is_empty(),
                is_default: list_of(&metadata["workspace_default_members"]).contains(&package["id"]),
            });
        }
    }
    Ok(Ok(Workspace { root: text_of(&metadata["workspace_root"]).into(), targets }))
}

fn uses_libtest(manifest: &toml::Table, kind: TargetKind, name: &str) -> bool {
    let is_named = |table: &&toml::Value| table.get("name").and_then(toml::Value::as_str) == Some(name);
    let table = manifest
        .get(kind.name())
        .and_then(|it| it.as_array().map_or(Some(it), |all| all.iter().find(is_named)));
    table.and_then(|table| table.get("harness")?.as_bool()).unwrap_or(true)
}

/// Whether a program with this root file can never be built as a test.
pub(super) fn is_bare_metal(main: &str) -> bool {
    static NO_STD: LazyLock<Regex> = crate::pattern!(r"(?m)^\s*#!\[no_std\]");
    NO_STD.is_match(main)
}

/// The members with such a program and no library, that plain `cargo test` leaves out.
pub(super) fn for_bare_metal(run: &Run<'_>, targets: &[Target]) -> BTreeSet<String> {
    let is_bare = |target: &&Target| {
        target.kind == TargetKind::Bin
            && target.has_tests
            && !target.is_default
            && !targets.iter().any(|it| it.package == target.package && it.kind == TargetKind::Lib)
            && is_bare_metal(&run.read(&target.root))
    };
    targets.iter().filter(is_bare).map(|target| target.package.clone()).collect()
}

pub(super) struct Build {
    pub(super) exit: Exit,
    pub(super) errors: Vec<CompileError>,
    /// The path of each test program, and the root file of its target.
    pub(super) programs: Vec<(String, String)>,
    /// What cargo printed beside its JSON.
    pub(super) text: String,
}

pub(super) struct CompileError {
    /// The root file of the target.
    pub(super) unit: String,
    pub(super) message: String,
    /// A file in the tree, and an offset in it.
    pub(super) place: Option<(PathBuf, usize)>,
    /// Where it is, and each call of a macro that led there.
    lines: Vec<(PathBuf, usize)>,
}

impl Build {
    pub(super) fn lines_with_errors(&self) -> Vec<(PathBuf, usize)> {
        self.errors.iter().flat_map(|error| error.lines.clone()).collect()
    }

    pub(super) fn run(run: &Run<'_>, command: &str) -> Result<Self> {
        let finished = run.build(&format!("{command} --message-format=json"))?;
        let mut build =
            Self { exit: finished.exit, errors: Vec::new(), programs: Vec::new(), text: String::new() };
        for line in finished.output.lines() {
            if !line.starts_with('{') {
                build.text.extend([line, "\n"]);
            } else if line.contains(r#""level":"error""#) {
                build.errors.extend(serde_json::from_str(line).ok().and_then(|it| compile_error(run, &it)));
            } else if line.contains(r#""executable":""#) {
                let record =
                    serde_json::from_str::<Value>(line).ok().filter(|it| it["profile"]["test"] == true);
                build.programs.extend(record.map(|it| {
                    (text_of(&it["executable"]).to_owned(), run.unit(text_of(&it["target"]["src_path"])))
                }));
            }
        }
        Ok(build)
    }
}

fn compile_error(run: &Run<'_>, record: &Value) -> Option<CompileError> {
    let message = &record["message"];
    let mut span =
        list_of(&message["spans"]).iter().find(|span| span["is_primary"] == true).unwrap_or(&Value::Null);
    let line = |span: &Value| {
        run.in_tree(text_of(&span["file_name"])).zip(span["line_start"].as_u64()?.try_into().ok())
    };
    let mut lines = Vec::from_iter(line(span));
    while span["expansion"].is_object() {
        span = &span["expansion"]["span"];
        lines.extend(line(span));
    }
    let offset = span["byte_start"].as_u64().and_then(|offset| usize::try_from(offset).ok());
    let code = message["code"]["code"].as_str().map(|code| format!("[{code}]")).unwrap_or_default();
    (message["level"] == "error").then(|| CompileError {
        unit: run.unit(text_of(&record["target"]["src_path"])),
        message: format!("error{code}: {}", text_of(&message["message"])),
        place: run.in_tree(text_of(&span["file_name"])).zip(offset),
        lines,
    })
}
