//! Go, where some comments are code.

mod mutation;
mod neutral;
mod probe;
mod switch;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::check::CheckKind;
use super::instrument::Instrumenter;
use super::outline::Outline;
use super::project::first;
use super::region::ProbePlace;
use super::resolver::{Alias, Import, Targets};
use super::smell::Sighting;
use super::surface::is_in_block;
use super::{
    Edit, Facts, Item, LanguageSupport, Neutral, Node, Project, Resolver, Role, Source, Surroundings, Test,
    Unit,
};
use super::{ancestors, children, is_trailing_comma, parts, platform, walk};

/// Only one of these may follow the system in a file's name.
const PROCESSORS: &str =
    "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm";

pub(super) struct Go;

impl LanguageSupport for Go {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["go"],
            manifest: "go.mod",
            unit: Unit::Folder,
            has_zero_values: true,
            test_handle: Some("t"),
            has_raw_backticks: true,
            mutation: &mutation::TABLE,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match (node.kind(), parent.kind()) {
            ("comment", _) if is_code(source, node) => Role::Text(source.text(node).trim_end().into()),
            ("comment" | "\n", _) => Role::Ignored,
            (";", holder) if holder != "for_clause" => Role::Ignored,
            (",", _) if is_trailing_comma(node) => Role::Ignored,
            ("interpreted_string_literal" | "raw_string_literal", _) => {
                Role::Text(source.literal(node.byte_range()))
            }
            ("parenthesized_expression" | "import_spec_list", _) => Role::Wrapper,
            ("(" | ")", "parenthesized_expression" | "import_spec_list") => Role::Ignored,
            _ => Role::Code,
        }
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        static NAME: LazyLock<Regex> = crate::pattern!(r"^(Test|Fuzz|Example)($|\P{Ll})");
        let test = |node: Node<'_>| {
            let name = source.field(node, "name");
            let is_function = matches!(node.kind(), "function_declaration" | "method_declaration");
            (is_function && NAME.is_match(&name) && name != "TestMain")
                .then(|| Test::new(vec![name.into_owned()], node.byte_range(), node))
        };
        let is_test_file = source.path.to_string_lossy().ends_with("_test.go");
        parts(source.root()).into_iter().filter(|_| is_test_file).filter_map(test).collect()
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        let file = source.whole();
        for node in children(source.root()) {
            let (name, range) = (source.field(node, "name"), node.byte_range());
            if outline.tests.contains(&range) {
                continue;
            } else if !name.is_empty() {
                outline.code(Some(&*name).filter(|name| !["init", "TestMain"].contains(name)), range, &file);
                continue;
            } else if source.text(node).starts_with("//go:build") {
                outline.code(None, range, &file);
                continue;
            }
            for spec in walk(node).filter(|inner| inner.kind().ends_with("_spec")) {
                let (name, path) = (source.field(spec, "name"), source.field(spec, "path").replace('"', ""));
                let bound = if name.is_empty() { path.rsplit('/').next().unwrap_or_default() } else { &name };
                let bound = Some(bound).filter(|name| !["_", "."].contains(name));
                match spec.kind() {
                    "import_spec" => outline.import(bound, &path, "*", &file),
                    // `var _ Interface = …` only asks the compiler a question.
                    _ if bound.is_none() && spec.child_by_field_name("type").is_some() => {}
                    _ => outline.code(bound, spec.byte_range(), &file),
                }
            }
        }
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        "len cap true false nil append min max string int panic".split(' ').any(|known| known == name)
    }

    fn failing_when_run(&self, text: &str, why: &str) -> Option<String> {
        Some(format!("{text}\nfunc init() {{\n\tprintln(\"Error:\", \"{why}\")\n\tpanic(1)\n}}\n"))
    }

    fn neutralise(
        &self,
        source: &Source,
        function: Node<'_>,
        neutral: Neutral,
        around: &Surroundings,
    ) -> Option<Edit> {
        Some(neutral::neutralise(source, function, neutral, around))
    }

    /// A `goto` would jump past a probe before its label.
    fn probe_place(
        &self,
        _source: &Source,
        node: Node<'_>,
        _parent: Node<'_>,
        usual: ProbePlace,
    ) -> Option<ProbePlace> {
        (node.kind() != "labeled_statement").then_some(usual)
    }

    fn instrumenter(&self) -> Option<&'static dyn Instrumenter> {
        Some(&probe::GoInstrumenter)
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        Some(neutral::result(source, function, Neutral::Empty, &Surroundings::default()))
    }

    fn other_platforms(&self, source: &Source) -> Vec<Range<usize>> {
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
        let suffixes: Vec<&str> = stem.strip_suffix("_test").unwrap_or(&stem).split('_').skip(1).collect();
        let has_processor = suffixes.last().is_some_and(|last| PROCESSORS.split(' ').any(|it| it == *last));
        // Other languages' names for a system mean nothing to Go.
        let by_name = suffixes.iter().rev().take(1 + usize::from(has_processor)).any(|suffix| {
            !matches!(*suffix, "win" | "nt" | "win32" | "macos" | "cygwin" | "wasi" | "wasm32")
                && platform::is_this_system(suffix) == Some(false)
        });
        let by_constraint = children(source.root())
            .into_iter()
            .any(|node| source.text(node).strip_prefix("//go:build ").is_some_and(excludes_this_system));
        if by_name || by_constraint { vec![source.whole()] } else { platform::other_branches(source) }
    }

    fn check(&self, source: &Source, node: Node<'_>, _in_test: bool) -> Option<CheckKind> {
        static ASSERTS: LazyLock<Regex> =
            crate::pattern!(r"^(require|is|qt|gomega)\.[A-Z]|^(Expect|Eventually|Consistently|So)\b");
        let callee = source.callee(node)?;
        match callee.rsplit_once('.').unwrap_or(("", &callee)) {
            ("", "panic") => Some(CheckKind::Crash),
            ("fmt", _) => None,
            (owner, "Error" | "Errorf" | "Fatal" | "Fatalf") if !["assert", "require"].contains(&owner) => {
                // `err.Error()` is there for its value, and `t.Error()` stands alone.
                let has_arguments = !source.text(node).ends_with("()");
                let is_statement = node.parent().is_some_and(|it| it.kind() == "expression_statement");
                is_statement.then_some(CheckKind::Failure).or(has_arguments.then_some(CheckKind::Incidental))
            }
            _ => source.check_by_name(node, Some(&ASSERTS)),
        }
    }

    fn passes_by_running(&self, _source: &Source, test: &Test) -> bool {
        !test.names.last().is_some_and(|name| name.starts_with("Test"))
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static CALL: LazyLock<Regex> = crate::pattern!(r"^\w+\.Skip(f|Now)?\(");
        source.skip_inside(test, &CALL)
    }

    fn is_public_type(&self, source: &Source, node: Node<'_>) -> bool {
        node.kind() == "type_spec"
            && source.field(node, "name").starts_with(char::is_uppercase)
            && !is_in_block(node)
    }

    fn runner_question<'l>(&self, line: &'l str, _next_line: &str) -> Option<&'l str> {
        static QUESTION: LazyLock<Regex> = crate::pattern!(
            r#"(testing\.Testing\(\)|flag\.Lookup\("test\.\w+"\)|os\.Args.*"(?:\.test|-test\.\w*)")"#
        );
        Some(QUESTION.captures(line)?.get(1)?.as_str())
    }

    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String> {
        let path = (node.kind() == "import_spec").then(|| node.child_by_field_name("path")).flatten();
        Vec::from_iter(path.map(|path| source.unquoted(path)))
    }

    fn module_files(&self, _stem: &Path) -> Vec<PathBuf> {
        // A package is a folder.
        Vec::new()
    }

    fn aliases(&self, path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Vec<Alias> {
        let text = if path.ends_with("go.mod") { read(path).unwrap_or_default() } else { String::new() };
        let name = text.lines().find_map(|it| it.trim().strip_prefix("module")?.split_whitespace().next());
        let Some(name) = name else { return Vec::new() };
        Alias::of_package(name.trim_matches('"'), &path.with_file_name("")).into()
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets {
        // The package's folder may be any end of its import path.
        let names = Vec::from_iter(Path::new(import.module));
        let folders = (0..names.len()).map(|from| PathBuf::from_iter(&names[from..]));
        Targets {
            nearby: folders.flat_map(|folder| package_files(resolver, &folder, false)).collect(),
            resolved: resolver.find(import, &resolver.aliased(import, import.module), 0),
        }
    }

    fn implicit_files(&self, resolver: &Resolver, folder: &Path) -> Vec<PathBuf> {
        package_files(resolver, folder, true)
    }

    fn restore(&self, source: &Source, function: &Item, _margin: &[u8], body: &[u8]) -> Option<Vec<u8>> {
        // The new body stays, as a function named `_`, so that what it uses is still in use.
        let name = source.function_at(function)?.child_by_field_name("name")?;
        let (before, after) = (function.range.start..name.start_byte(), name.end_byte()..function.range.end);
        Some([body, b"\n", &source.bytes[before], b"_", &source.bytes[after]].concat())
    }

    fn linter(&self, project: &Project<'_>) -> Option<String> {
        first(&[(project.has(&[".golangci."]), "golangci-lint run"), (true, "go vet ./...")])
    }

    fn type_checker(&self, _project: &Project<'_>) -> Option<String> {
        Some("go build -o /dev/null ./...".to_owned())
    }

    fn package_files(&self, resolver: &Resolver, folder: &Path) -> Vec<PathBuf> {
        package_files(resolver, folder, false)
    }
}

/// The `_test.go` files of a folder, or its other Go files.
fn package_files(resolver: &Resolver, folder: &Path, of_tests: bool) -> Vec<PathBuf> {
    let ends = |path: &Path, end: &str| path.as_os_str().as_encoded_bytes().ends_with(end.as_bytes());
    let is_wanted = |path: &&PathBuf| ends(path, ".go") && ends(path, "_test.go") == of_tests;
    resolver.files_in(folder).filter(is_wanted).cloned().collect()
}

fn excludes_this_system(constraint: &str) -> bool {
    let is_false = |term: &str| match term.trim().strip_prefix('!') {
        Some(name) => platform::is_this_system(name) == Some(true),
        None => platform::is_this_system(term.trim()) == Some(false),
    };
    !constraint.contains('(') && constraint.split("||").all(|all| all.split("&&").any(is_false))
}

/// Directives, cgo's preamble, and the expected output of an example.
fn is_code(source: &Source, comment: Node<'_>) -> bool {
    let text = source.text(comment);
    let next = std::iter::successors(comment.next_named_sibling(), Node::next_named_sibling)
        .find(|next| next.kind() != "comment");
    ["//go:", "// +build", "//export "].iter().any(|prefix| text.starts_with(prefix))
        || next.is_some_and(|next| source.text(next) == "import \"C\"")
        || next.is_none()
            && ancestors(comment).any(|outer| {
                outer.kind() == "function_declaration" && source.field(outer, "name").starts_with("Example")
            })
}
