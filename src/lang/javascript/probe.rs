//! Where a probe can stand without changing what a file means to the engine or to TypeScript.

use std::path::Path;

use crate::lang::region::ProbePlace;
use crate::lang::{Node, Source, parts};

/// These take effect as their block is entered, or never run at all. Some must stay next to each other.
const HOISTED: [&str; 9] = [
    "function_declaration",
    "generator_function_declaration",
    "function_signature",
    "interface_declaration",
    "type_alias_declaration",
    "ambient_declaration",
    "import_statement",
    "import_alias",
    "empty_statement",
];

pub(super) fn place(
    source: &Source,
    node: Node<'_>,
    parent: Node<'_>,
    usual: ProbePlace,
) -> Option<ProbePlace> {
    let ProbePlace::At(offset) = usual else { return Some(usual) };
    if offset != node.start_byte() {
        let body = node.child_by_field_name("body")?;
        return if body.named_child_count() == 0 { Some(usual) } else { at_the_start(source, body) };
    }
    let declared =
        if node.kind() == "export_statement" { node.child_by_field_name("declaration") } else { None };
    if parent.kind() == "module" || is_directive(node) || is_in_a_namespace(parent) {
        None
    } else if HOISTED.contains(&declared.unwrap_or(node).kind()) && !parent.kind().starts_with("switch") {
        at_the_start(source, parent)
    } else {
        before(source, node)
    }
}

fn at_the_start(source: &Source, block: Node<'_>) -> Option<ProbePlace> {
    let is_first = |it: &Node<'_>| !it.is_extra() && it.kind() != "hash_bang_line" && !is_directive(*it);
    match block.named_children().find(is_first) {
        Some(first) => before(source, first),
        None => parts(block).is_empty().then(|| ProbePlace::At(block.start_byte() + 1)),
    }
}

fn before(source: &Source, statement: Node<'_>) -> Option<ProbePlace> {
    let call = statement.named_child(0).filter(|it| it.kind() == "call_expression");
    // Older compilers want `super()` to be the first statement of a constructor.
    if let Some(call) =
        call.filter(|it| it.child_by_field_name("function").is_some_and(|it| it.kind() == "super"))
    {
        let first = call.child_by_field_name("arguments").and_then(|list| parts(list).first().copied());
        let value =
            first.and_then(|it| if it.kind() == "spread_element" { it.named_child(0) } else { Some(it) });
        let after = statement.next_sibling().map_or(statement.end_byte(), |next| next.start_byte());
        return Some(match value {
            Some(value) => ProbePlace::WithExpression(value.byte_range()),
            None if source.text(statement).ends_with(';') => ProbePlace::At(statement.end_byte()),
            None if source.bytes()[statement.end_byte()..after].contains(&b'\n') => ProbePlace::At(after),
            None => ProbePlace::At(statement.start_byte()),
        });
    }
    // TypeScript heeds a comment that gives types only if that starts a line, and nothing comes before its statement.
    let earlier = || std::iter::successors(statement.prev_sibling(), Node::prev_sibling);
    let gives_types = |it: Node<'_>| source.text(it).starts_with("/**") && source.text(it).contains('{');
    if !earlier().take_while(Node::is_extra).any(gives_types) || is_typescript(&source.path) {
        return Some(ProbePlace::At(statement.start_byte()));
    }
    let last = earlier().find(|it| !it.is_extra())?;
    let is_closed = last.kind().ends_with("function_declaration")
        || b";{:".contains(&source.bytes()[last.end_byte().checked_sub(1)?]);
    is_closed.then(|| ProbePlace::At(last.end_byte()))
}

fn is_typescript(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.to_string_lossy().contains("ts"))
}

/// Whether it is a string such as `"use strict"`, which counts only at the start of its block.
fn is_directive(statement: Node<'_>) -> bool {
    statement.kind() == "expression_statement"
        && statement.named_child(0).is_some_and(|it| it.kind() == "string")
}

/// A namespace may hold only types, and a probe would make a value of it.
fn is_in_a_namespace(block: Node<'_>) -> bool {
    let holders = ["module", "internal_module", "ambient_declaration"];
    block.kind() == "statement_block" && block.parent().is_some_and(|it| holders.contains(&it.kind()))
}
