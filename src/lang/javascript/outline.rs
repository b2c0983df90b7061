//! What a JavaScript or TypeScript test file defines.

use std::ops::Range;

use super::{Declares, declaration};
use crate::lang::outline::Outline;
use crate::lang::{Node, Source, parts, walk};

pub(super) fn outline(source: &Source, outline: &mut Outline<'_>) {
    let is_group = |call| matches!(declaration(source, call), Some((Declares::Group, _)));
    let mut pending = vec![(source.root(), source.whole())];
    while let Some((node, scope)) = pending.pop() {
        let range = node.byte_range();
        if outline.tests.contains(&range) {
            continue;
        } else if matches!(node.kind(), "program" | "statement_block") {
            let scope = if node.kind() == "program" { scope } else { range };
            pending.extend(parts(node).into_iter().map(|statement| (statement, scope.clone())));
        } else if outline.holds_test(&range) {
            // A group or a loop: what stands before its body decides whether and how the tests run.
            let holds = |inner: &Node<'_>| {
                inner.kind() == "statement_block" && outline.holds_test(&inner.byte_range())
            };
            let body = walk(node).find(holds);
            outline.code(None, range.start..body.map_or(range.end, |body| body.start_byte()), &range);
            pending.extend(body.map(|body| (body, range)));
        } else if !node.child(0).is_some_and(is_group) {
            statement(source, node, &scope, outline);
        }
    }
}

fn statement(source: &Source, node: Node<'_>, scope: &Range<usize>, outline: &mut Outline<'_>) {
    let inner = node.child_by_field_name("declaration").unwrap_or(node);
    let name = source.field(inner, "name");
    match inner.kind() {
        "import_statement" => imports(source, inner, scope, outline),
        "lexical_declaration" | "variable_declaration" => {
            parts(inner).into_iter().for_each(|declarator| variable(source, declarator, scope, outline));
        }
        _ if !name.is_empty() => outline.code(Some(&name), inner.byte_range(), scope),
        _ => match exported(source, node) {
            // A list of exports grows with each new helper, and each helper is followed by name.
            Some(name) if name == "exports" && !source.text(node).contains(['(', ':']) => {}
            Some(name) if name != "exports" => outline.code(Some(&name), node.byte_range(), scope),
            _ => outline.code(None, node.byte_range(), scope),
        },
    }
}

/// The `name` in `exports.name = …`, or `exports` itself.
fn exported(source: &Source, statement: Node<'_>) -> Option<String> {
    let target = source.field(statement.child(0)?, "left");
    let target = target.strip_prefix("module.").unwrap_or(&target);
    (target == "exports").then_some(target).or(target.strip_prefix("exports.")).map(str::to_owned)
}

fn imports(source: &Source, statement: Node<'_>, scope: &Range<usize>, outline: &mut Outline<'_>) {
    let module = statement.child_by_field_name("source").map(|it| source.unquoted(it)).unwrap_or_default();
    let Some(clause) = parts(statement).into_iter().find(|part| part.kind() == "import_clause") else {
        return outline.import(None, &module, "*", scope);
    };
    for part in parts(clause) {
        let items = if part.kind() == "identifier" { vec![part] } else { parts(part) };
        for item in items {
            let (original, alias) = (source.field(item, "name"), source.field(item, "alias"));
            let bound = if alias.is_empty() { source.text(item) } else { alias };
            let original = if original.is_empty() { part.kind() } else { &original };
            outline.import(Some(&bound), &module, original, scope);
        }
    }
}

fn variable(source: &Source, declarator: Node<'_>, scope: &Range<usize>, outline: &mut Outline<'_>) {
    let Some(pattern) = declarator.child_by_field_name("name") else { return };
    let required =
        declarator.child_by_field_name("value").filter(|value| source.field(*value, "function") == "require");
    let module = required.and_then(|call| parts(call.child_by_field_name("arguments")?).first().copied());
    let is_bound =
        |node: &Node<'_>| matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern");
    for bound in walk(pattern).filter(is_bound) {
        let name = source.text(bound);
        match module {
            Some(module) => {
                let key = bound.parent().map(|pair| source.field(pair, "key")).filter(|key| !key.is_empty());
                let original = if bound == pattern { "*".into() } else { key.unwrap_or(name.clone()) };
                outline.import(Some(&name), &source.unquoted(module), &original, scope);
            }
            None => outline.code(Some(&name), declarator.byte_range(), scope),
        }
    }
}
