//! Python, with its doctests.

mod modules;
mod mutation;
mod neutral;
mod outline;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::check::CheckKind;
use super::graft::{Content, Slot};
use super::outline::Outline;
use super::project::first;
use super::resolver::{Alias, Import, Targets};
use super::smell::Sighting;
use super::surface::is_in_block;
use super::{
    DOCTEST, Edit, Facts, Item, LanguageSupport, Neutral, Node, Project, Resolver, Role, Source,
    Surroundings, Test,
};
use super::{ancestors, children, is_trailing_comma, parts, walk};
use crate::store;

pub(super) struct Python;

const TOOL_SETTINGS: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

impl LanguageSupport for Python {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["py"],
            manifest: "pyproject.toml",
            settings_files: &[
                "pytest.ini",
                ".pytest.ini",
                "pytest.toml",
                ".pytest.toml",
                "pyproject.toml",
                "tox.ini",
                "setup.cfg",
            ],
            package_marker: Some("__init__.py"),
            fixture_file: Some("conftest.py"),
            is_interpreted: true,
            tests_are_told_by_name: true,
            keeps_unknown_escapes: true,
            negation: "not ",
            variable: "",
            empty_statement: "pass",
            last_comment: "\n\n#",
            mutation: &mutation::TABLE,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn body(&self, function: Node<'_>) -> Range<usize> {
        let body = function.child_by_field_name("body").unwrap_or(function);
        if function.kind() != "function_definition" {
            return body.byte_range();
        }
        let statements = parts(body);
        let is_docstring =
            |it: &Node<'_>| it.child_count() == 1 && it.child(0).is_some_and(|it| it.kind() == "string");
        let first = statements.get(usize::from(statements.first().is_some_and(is_docstring)));
        first.map_or(body.end_byte(), Node::start_byte)..body.end_byte()
    }

    fn is_inert(&self, statement: Node<'_>) -> bool {
        let only_annotates =
            |it: Node<'_>| it.kind() == "assignment" && it.child_by_field_name("right").is_none();
        ["global_statement", "nonlocal_statement", "case_clause"].contains(&statement.kind())
            || is_bare_string(statement)
            || statement.child(0).is_some_and(|it| it.kind() == "ellipsis" || only_annotates(it))
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match (node.kind(), parent.kind()) {
            ("comment", _) if node.start_byte() == 0 && source.text(node).starts_with("#!") => {
                Role::Text(source.text(node).trim_end().to_owned())
            }
            ("comment" | "line_continuation" | "pass_statement" | ";", _) => Role::Ignored,
            ("expression_statement", _) if is_bare_string(node) => Role::Ignored,
            ("string", _) => Role::Text(string(source, node)),
            ("parenthesized_expression", _) => Role::Wrapper,
            ("(" | ")", "parenthesized_expression" | "import_from_statement" | "with_clause") => {
                Role::Ignored
            }
            // `x[1,]` indexes with a tuple.
            (",", holder) if holder != "subscript" && is_trailing_comma(node) => Role::Ignored,
            _ if source.types_matter => Role::Code,
            // The grammar takes `type(x).limit = 1` for an alias.
            ("type_alias_statement", _) if source.field(node, "left").starts_with('(') => {
                Role::Text(source.text(node).split_whitespace().collect::<Vec<_>>().join(" "))
            }
            ("typed_parameter" | "typed_default_parameter" | "default_parameter", _) => Role::Wrapper,
            ("type" | "type_parameter" | "type_alias_statement" | "->", _)
            | (":", "typed_parameter" | "typed_default_parameter") => Role::Ignored,
            // In a class, an annotation may declare a field.
            (":", "assignment") if !is_class_field(parent) => Role::Ignored,
            (_, "module" | "block") if is_for_type_checkers(source, node) => Role::Ignored,
            _ => Role::Code,
        }
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let mut tests = Vec::new();
        for Named { node, parent, names, is_local } in definitions(source) {
            if let Some((range, code)) = docstring(node).and_then(|text| doctest(source, text)) {
                let names = [names.clone(), vec![DOCTEST.to_owned()]].concat();
                let line = source.line_at(range.start);
                tests.push(Test { names, range, line, digest: store::sha256(code) });
            }
            if node.kind() == "function_definition"
                && source.field(node, "name").starts_with("test")
                && !is_local
            {
                let decorated = Some(parent).filter(|outer| outer.kind() == "decorated_definition");
                if !decorated.is_some_and(|outer| has_decorator(source, outer, "fixture")) {
                    tests.push(Test::new(names, decorated.unwrap_or(node).byte_range(), node));
                }
            }
        }
        tests
    }

    fn slots(&self, source: &Source) -> Vec<Slot> {
        let slot = |Named { node, names, .. }: Named<'_>| {
            let key = names.join(".");
            if let Some(text) = docstring(node) {
                let has_tests = doctest(source, text).is_some();
                let content = Content::Documentation { has_tests, separator: Vec::new() };
                return Some(Slot { key, range: text.byte_range(), content });
            }
            let start = parts(body(node)?).first()?.start_byte();
            let before = source.margin(start);
            let separator = match before.trim_ascii() {
                b"" => [b"\n", before].concat(),
                _ if node.kind() == "module" => b"\n".to_vec(),
                _ => b"; ".to_vec(),
            };
            let content = Content::Documentation { has_tests: false, separator };
            Some(Slot { key, range: start..start, content })
        };
        definitions(source).into_iter().filter_map(slot).collect()
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        outline::outline(source, outline);
    }

    fn could_resolve(&self, source: &Source, name: &str) -> bool {
        outline::could_resolve(source, name)
    }

    fn failing_when_run(&self, text: &str, why: &str) -> Option<String> {
        Some(format!("{}raise RuntimeError(\"{why}\")\n", super::shebang(text)))
    }

    fn neutralise(
        &self,
        source: &Source,
        function: Node<'_>,
        neutral: Neutral,
        _around: &Surroundings,
    ) -> Option<Edit> {
        neutral::neutralise(source, function, neutral)
    }

    fn neutral_result(&self, _source: &Source, _function: Node<'_>) -> Option<String> {
        Some("None".to_owned())
    }

    fn types_matter(&self, source: &Source) -> bool {
        let readers = "pydantic fastapi typer msgspec sqlmodel sqlalchemy beartype typeguard cattrs strawberry \
            litestar singledispatch singledispatchmethod get_type_hints";
        let imports = parts(source.root()).into_iter().filter(|it| it.kind().starts_with("import_"));
        static THROUGH_ANOTHER_FILE: LazyLock<Regex> =
            crate::pattern!(r"(?m)^\s*(@[\w.]+\.register\s*$|class \w+\(.*(Model|Schema|Settings|Struct)\b)");
        // Compiling the pattern takes longer than parsing a file.
        let text = source.text_at(&source.whole());
        let may_match =
            [".register", "Model", "Schema", "Settings", "Struct"].iter().any(|it| text.contains(it));
        imports.flat_map(walk).any(|name| readers.split(' ').any(|it| it == source.text(name)))
            || may_match && THROUGH_ANOTHER_FILE.is_match(&text)
    }

    fn check(&self, source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
        static ASSERTS: LazyLock<Regex> = crate::pattern!(
            r"(?x)(^|\.)(raises|warns|deprecated_call|RaisesGroup|check_(call|output|returncode)|raise_for_status
                | (no_)?(fnmatch|re_match)_lines?)$"
        );
        match node.kind() {
            "assert_statement" => Some(CheckKind::Assertion),
            "raise_statement" => source.check_by_raising(node, in_test),
            "keyword_argument" => {
                (source.text(node).replace(' ', "") == "check=True").then_some(CheckKind::Incidental)
            }
            _ => source.check_by_name(node, Some(&ASSERTS)),
        }
    }

    fn passes_by_running(&self, source: &Source, test: &Test) -> bool {
        source.words(&test.range, &[]).iter().any(|word| word == "benchmark")
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r"^(@([\w.]+\.)?(skip\b|skip[iI]f\(\s*True\b)|pytestmark\s*=\s*pytest\.mark\.skip\b)"
        );
        static CALL: LazyLock<Regex> = crate::pattern!(r"^(pytest\.skip|self\.skipTest)\(");
        source.skip_beside(test, &MARK).or_else(|| source.skip_inside(test, &CALL))
    }

    fn is_public_type(&self, source: &Source, node: Node<'_>) -> bool {
        node.kind() == "class_definition"
            && !source.field(node, "name").starts_with('_')
            && !is_in_block(node)
    }

    fn runner_question<'l>(&self, line: &'l str, _next_line: &str) -> Option<&'l str> {
        static QUESTION: LazyLock<Regex> = crate::pattern!(
            r#"(PYTEST_(?:CURRENT_TEST|VERSION)|_called_from_test|["']_?(?:pytest|unittest)["']\s+(?:not\s+)?in\s|sys\.modules\S*["']_?(?:pytest|unittest)["']|["']test_?["']\s+in\s+(?:sys\.argv|\S*(?:co_name|co_filename|\.filename|\.function)))"#
        );
        Some(QUESTION.captures(line)?.get(1)?.as_str())
    }

    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String> {
        modules::imports(source, node)
    }

    fn module_files(&self, stem: &Path) -> Vec<PathBuf> {
        vec![stem.join("__init__.py"), stem.with_extension("py")]
    }

    fn aliases(&self, path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Vec<Alias> {
        modules::aliases(path, read).unwrap_or_default()
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets {
        modules::resolve(resolver, import)
    }

    fn implicit_files(&self, _resolver: &Resolver, folder: &Path) -> Vec<PathBuf> {
        folder.ancestors().flat_map(|it| ["conftest.py", "__init__.py"].map(|name| it.join(name))).collect()
    }

    fn restore(&self, source: &Source, function: &Item, old_margin: &[u8], body: &[u8]) -> Option<Vec<u8>> {
        let (text, margin) = (body, source.margin(function.body.start));
        let is_block = margin.trim_ascii().is_empty();
        let fits = margin == old_margin && is_block || !text.contains(&b'\n');
        (fits && !function.body.is_empty()).then(|| if text.is_empty() { b"pass" } else { text }.to_vec())
    }

    fn harness_files(&self) -> Vec<String> {
        vec!["sitecustomize.py".to_owned()]
    }

    fn usual_test(&self, _path: &Path, feature: &str) -> PathBuf {
        format!("tests/test_{}.py", feature.replace('-', "_")).into()
    }

    fn linter(&self, project: &Project<'_>) -> Option<String> {
        let says = |words| project.says(&TOOL_SETTINGS, words);
        first(&[
            (project.has(&["ruff.toml", ".ruff.toml"]) || says("[tool.ruff"), "ruff check --no-fix ."),
            (project.has(&[".flake8"]) || says("[flake8]"), "flake8 --extend-exclude=.venv,venv"),
            (
                project.has(&[".pylintrc", "pylintrc"]) || says("[tool.pylint"),
                "pylint --recursive=y --ignore=.venv,venv .",
            ),
        ])
    }

    fn type_checker(&self, project: &Project<'_>) -> Option<String> {
        let says = |words| project.says(&TOOL_SETTINGS, words);
        let has_mypy = project.has(&["mypy.ini", ".mypy.ini"]) || says("[tool.mypy") || says("[mypy]");
        let lists_files = project.says(&["pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini"], "\nfiles");
        first(&[
            (has_mypy && lists_files, "mypy"),
            (has_mypy, "mypy ."),
            (project.has(&["pyrightconfig.json"]) || says("[tool.pyright"), "pyright"),
        ])
    }
}

/// The module, a class or a function.
struct Named<'t> {
    node: Node<'t>,
    parent: Node<'t>,
    /// The classes and functions around it, then its own name.
    names: Vec<String>,
    /// It is inside a function.
    is_local: bool,
}

/// In source order. Expressions define nothing, and the guard has no time to go through them.
fn definitions(source: &Source) -> Vec<Named<'_>> {
    let may_define = |node: &Node<'_>| {
        let holders = ["block", "definition", "clause", "if_statement", "for_statement", "while_statement"];
        let kind = node.kind();
        holders
            .iter()
            .chain(&["try_statement", "with_statement", "match_statement"])
            .any(|it| kind.ends_with(it))
            || node.has_error()
    };
    let (mut found, root) = (Vec::new(), source.root());
    let mut pending = vec![Named { node: root, parent: root, names: Vec::new(), is_local: false }];
    while let Some(mut outer) = pending.pop() {
        let (parent, kind) = (outer.node, outer.node.kind());
        if matches!(kind, "function_definition" | "class_definition") {
            outer.names.push(source.field(parent, "name").into_owned());
        }
        let is_local = outer.is_local || kind == "function_definition";
        let inner = children(parent).into_iter().rev().filter(may_define);
        pending.extend(inner.map(|node| Named { node, parent, names: outer.names.clone(), is_local }));
        found.extend(body(parent).map(|_| outer));
    }
    found
}

fn body(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "module" => Some(node),
        "function_definition" | "class_definition" => node.child_by_field_name("body"),
        _ => None,
    }
}

fn is_bare_string(statement: Node<'_>) -> bool {
    statement.kind() == "expression_statement"
        && matches!(parts(statement)[..], [only] if only.kind() == "string"
            && parts(only).iter().all(|piece| piece.kind() != "interpolation"))
}

fn docstring(definition: Node<'_>) -> Option<Node<'_>> {
    parts(body(definition)?).first().copied().filter(|first| is_bare_string(*first))
}

/// The examples of a docstring with their expected output, without the prose.
fn doctest(source: &Source, docstring: Node<'_>) -> Option<(Range<usize>, String)> {
    let text = source.text(docstring);
    let mut in_example = false;
    let lines = text.trim_matches(['"', '\'']).lines().map(str::trim).filter(|line| {
        in_example = line.starts_with(">>>") || in_example && !line.is_empty();
        in_example
    });
    let code = lines.collect::<Vec<_>>().join("\n");
    (!code.is_empty()).then(|| (docstring.byte_range(), code))
}

/// The prefix and content, whichever quotes are round them.
fn string(source: &Source, node: Node<'_>) -> String {
    let (Some(open), Some(close)) = (node.child(0), children(node).last().copied()) else {
        return source.literal(node.byte_range());
    };
    let prefix = source.text(open).to_lowercase().replace(['"', '\'', 'u'], "");
    let inside = open.end_byte()..close.start_byte().max(open.end_byte());
    format!("{prefix}:{}", source.literal(inside))
}

fn is_class_field(assignment: Node<'_>) -> bool {
    ancestors(assignment).nth(2).is_some_and(|owner| {
        owner.kind() == "class_definition"
            && (owner.child_by_field_name("superclasses").is_some()
                || owner.parent().is_some_and(|outer| outer.kind() == "decorated_definition"))
    })
}

fn has_decorator(source: &Source, decorated: Node<'_>, name: &str) -> bool {
    parts(decorated).iter().filter(|part| part.kind() == "decorator").any(|decorator| {
        let text = source.text(*decorator);
        text.split('(').next().is_some_and(|callee| callee.trim_end().ends_with(name))
    })
}

fn is_for_type_checkers(source: &Source, statement: Node<'_>) -> bool {
    static TYPING: LazyLock<Regex> = crate::pattern!(
        r"(?x)^(from\s+(typing|typing_extensions|collections\.abc)\s+import
            | import\s+(typing|typing_extensions|collections\.abc)(\s+as\s+\w+)?\s*$
            | from\s+__future__\s+import\s+annotations\s*$
            | \w+\s*=\s*(\w+\.)?(TypeVar|ParamSpec)\(
            | \w+\s*:\s*(\w+\.)?TypeAlias\b
            | TYPE_CHECKING\s*=\s*False\s*$)"
    );
    match statement.kind() {
        "if_statement" => {
            let condition = source.field(statement, "condition");
            condition.rsplit('.').next() == Some("TYPE_CHECKING")
                && !condition.contains(' ')
                && statement.child_by_field_name("alternative").is_none()
        }
        "decorated_definition" => has_decorator(source, statement, "overload"),
        "expression_statement" if statement.child(0).is_some_and(is_bare_annotation) => true,
        "import_statement" | "import_from_statement" | "future_import_statement" | "expression_statement" => {
            // Compiling the pattern takes longer than parsing a file.
            let text = source.text(statement);
            let words = ["typing", "collections.abc", "__future__", "Type", "ParamSpec", "TYPE_CHECKING"];
            words.iter().any(|word| text.contains(word)) && TYPING.is_match(&text)
        }
        _ => false,
    }
}

fn is_bare_annotation(node: Node<'_>) -> bool {
    node.kind() == "assignment" && node.child_by_field_name("right").is_none() && !is_class_field(node)
}
