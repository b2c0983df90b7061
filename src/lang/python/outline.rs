//! What a Python test module or `conftest.py` defines.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::lang::outline::{Bound, Outline};
use crate::lang::{Node, Source, parts, walk};

/// Names that pytest and unittest look up by themselves.
static CALLED_BY_RUNNER: LazyLock<Regex> = crate::pattern!(
    r"^(pytest_\w+|pytestmark|collect_ignore\w*|(async)?([sS]et[uU]p|[tT]ear[dD]own)\w*|load_tests|run|failureException|__(?:test|init|call|unittest_\w+)__)$"
);

pub(super) fn outline(source: &Source, outline: &mut Outline<'_>) {
    let mut blocks = vec![(source.root(), source.whole())];
    while let Some((block, scope)) = blocks.pop() {
        for statement in parts(block) {
            let definition = statement.child_by_field_name("definition").unwrap_or(statement);
            let range = statement.byte_range();
            let name = source.field(definition, "name");
            match definition.kind() {
                _ if outline.tests.contains(&range) => {}
                "import_statement" | "import_from_statement" => imports(source, statement, &scope, outline),
                "class_definition" if outline.holds_test(&range) => {
                    let Some(body) = definition.child_by_field_name("body") else { continue };
                    outline.code(None, range.start..body.start_byte(), &range);
                    // A class that inherits these tests depends on all of it.
                    outline.code(Some(&name), range.clone(), &(range.end..scope.end.max(range.end)));
                    blocks.push((body, range));
                }
                "function_definition" | "class_definition" => {
                    let header = source.text_at(&(range.start..definition.start_byte()));
                    let is_unasked = CALLED_BY_RUNNER.is_match(&name) || header.contains("autouse");
                    outline.code(Some(&*name).filter(|_| !is_unasked), range, &scope);
                }
                "if_statement" if source.field(statement, "condition").contains("__main__") => {}
                _ => {
                    let names = assigned(source, statement);
                    if names.is_empty() || names.iter().any(|name| CALLED_BY_RUNNER.is_match(name)) {
                        outline.code(None, range, &scope);
                    } else {
                        names.iter().for_each(|name| outline.code(Some(name), range.clone(), &scope));
                    }
                }
            }
        }
    }
}

/// Empty unless the statement only binds plain names.
fn assigned(source: &Source, statement: Node<'_>) -> Vec<String> {
    let assignment = statement.child(0).filter(|node| node.kind().ends_with("assignment"));
    let left = assignment.and_then(|node| node.child_by_field_name("left"));
    let targets = Vec::from_iter(left.into_iter().flat_map(walk));
    if targets.iter().any(|node| matches!(node.kind(), "attribute" | "subscript")) {
        return Vec::new();
    }
    targets.iter().filter(|node| node.kind() == "identifier").map(|node| source.text(*node).into()).collect()
}

fn imports(source: &Source, statement: Node<'_>, scope: &Range<usize>, outline: &mut Outline<'_>) {
    let from = source.field(statement, "module_name");
    if parts(statement).iter().any(|part| part.kind() == "wildcard_import") {
        outline.import(None, &from, "*", scope);
    }
    for item in statement.children_by_field_name("name") {
        let original = source.text(item.child_by_field_name("name").unwrap_or(item));
        let alias = source.field(item, "alias");
        let bound = if alias.is_empty() { &original } else { &alias };
        // Code that names `b` depends on `import a.b`.
        let name = bound.rsplit('.').next().unwrap_or_default();
        outline.import(Some(name), if from.is_empty() { &original } else { &from }, &original, scope);
    }
}

pub(super) fn could_resolve(source: &Source, name: &str) -> bool {
    let built_in = "abs all any bool dict float getattr hasattr int isinstance len list max min open range repr \
        round set sorted str sum tuple type zip AssertionError Exception KeyError TypeError ValueError \
        capsys monkeypatch tmp_path";
    let bound = || {
        let mut all = parts(source.root()).into_iter().flat_map(parts);
        Bound { by_glob: all.any(|part| part.kind() == "wildcard_import"), ..Bound::default() }
    };
    built_in.split_whitespace().any(|known| known == name)
        || name.starts_with("assert") && name.chars().nth(6).is_some_and(char::is_uppercase)
        || source.memo.bound.get_or_init(bound).by_glob
}
