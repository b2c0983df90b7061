//! What Rust test code defines.

use std::ops::Range;

use tree_sitter::Node;

use super::{blocks, inner_attributes, item_name};
use crate::lang::outline::{Bound, Outline};
use crate::lang::{Source, children, parts};

pub(super) fn outline(source: &Source, outline: &mut Outline<'_>) {
    let file = source.whole();
    for block in blocks(source) {
        let range = block.node.byte_range();
        // A module of helpers, or an `impl`, is reached from outside by its names.
        let scope =
            if block.node.parent().is_some() && outline.holds_test(&range) { range } else { file.clone() };
        for condition in children(block.node).into_iter().filter(|node| node.kind() == "inner_attribute_item")
        {
            outline.code(None, condition.byte_range(), &scope);
        }
        for item in block.items.iter().filter(|item| !item.is_test_function()) {
            let (name, body) = (item_name(source, item.node), item.node.child_by_field_name("body"));
            match (item.node.kind(), body) {
                ("use_declaration", _) => {
                    let tree = item.node.child_by_field_name("argument");
                    tree.into_iter().for_each(|tree| uses(source, tree, &scope, outline));
                }
                ("mod_item", None) => outline.import(Some(&name), &name, &name, &scope),
                ("mod_item", Some(body)) => {
                    outline.code(None, item.range.start..body.start_byte(), &item.range)
                }
                ("impl_item", _) if item.node.child_by_field_name("trait").is_none() => {}
                _ if !name.is_empty() => outline.code(Some(&name), item.range.clone(), &scope),
                // A macro call here most often declares more tests.
                _ => {}
            }
        }
    }
}

fn uses(source: &Source, tree: Node<'_>, scope: &Range<usize>, outline: &mut Outline<'_>) {
    let mut pending = vec![(tree, String::new())];
    while let Some((node, prefix)) = pending.pop() {
        let joined = |text: &str| format!("{prefix}{}", text.split_whitespace().collect::<String>());
        match node.kind() {
            "scoped_use_list" => {
                let prefix = joined(&source.field(node, "path")) + "::";
                pending.extend(node.child_by_field_name("list").map(|list| (list, prefix)));
            }
            "use_list" => pending.extend(parts(node).into_iter().map(|item| (item, prefix.clone()))),
            "use_wildcard" => outline.import(None, &joined(&source.text(node)), "*", scope),
            kind => {
                let path = joined(&if kind == "use_as_clause" {
                    source.field(node, "path")
                } else {
                    source.text(node)
                });
                let path = path.trim_end_matches("::self");
                let original = path.rsplit("::").next().unwrap_or(path);
                let alias = source.field(node, "alias");
                outline.import(Some(if alias.is_empty() { original } else { &alias }), path, original, scope);
            }
        }
    }
}

pub(super) fn could_resolve(source: &Source, name: &str) -> bool {
    let prelude = "assert assert_eq assert_ne matches panic format vec Some None Ok Err Vec String drop";
    let bound = || source.memo.bound.get_or_init(|| bound(source));
    prelude.split(' ').any(|known| known == name) || bound().by_glob || bound().names.contains(name)
}

fn bound(source: &Source) -> Bound {
    let has_production = source.inline_test_code().iter().any(|code| source.text_at(code).contains("cfg"))
        && inner_attributes(source).iter().all(|attribute| !attribute.contains("test"));
    let mut bound = Bound::default();
    for block in blocks(source) {
        for item in &block.items {
            if item.node.kind() == "use_declaration" {
                // An inline module's `super` is this file, whose names we can see.
                let text = source.text(item.node);
                bound.by_glob |= text.contains('*') && !(block.in_tests && text.contains("super::*"));
            } else if has_production && !block.in_tests && !item.is_for_tests() {
                bound.names.insert(item_name(source, item.node));
            }
        }
    }
    bound
}
